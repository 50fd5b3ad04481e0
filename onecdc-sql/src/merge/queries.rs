//! What a sink asks about staged changes before it merges them.

use onecdc_core::namesakes::{Meeting, Named};
use sea_query::{Asterisk, Expr, ExprTrait, Func, JoinType, Query, SelectStatement};

use super::{Merge, STAGED, all, staged};
use crate::POSITION;
use crate::target::STAGED_FLAG;

#[doc(hidden)]
impl Merge<'_> {
    /// Counts the staged rows that are stored.
    pub fn count_stored(&self) -> SelectStatement {
        self.stored_twins().expr(Expr::col(Asterisk).count()).take()
    }

    /// Counts the stored rows of the staged entries, under any name of their recorder's type.
    ///
    /// If a column numbers each entry's staged rows from 1, `lines` is that column, and the column
    /// of the staged keys that has the last number. The second count is then that of
    /// [`Merge::count_stored`], with no join.
    pub fn count_owned(&self, lines: Option<(usize, &str)>) -> SelectStatement {
        const COUNTS: &str = "counts";
        let declared = self.target.declared;
        let is_same = |columns: &[usize]| all(columns.iter().map(|&at| self.is_staged_owner(at)));
        let guid = declared.owning_document().map(|(guid, _)| [guid]);
        let is_staged = lines.map_or(all([Expr::val(false)]), |(line, last)| {
            let last = Expr::col((STAGED, last.to_owned()));
            is_same(&declared.owner).add(self.target.stored(line).between(Expr::val(1), last))
        });
        // A join would scan a table that has no statistics yet, as in its first load, for each page.
        let mut counts = Query::select();
        counts
            .from(self.target.table())
            .cond_where(is_same(guid.as_ref().map_or(&declared.owner, |it| it)));
        counts.expr_as(Expr::col(Asterisk).count(), "owned");
        counts.expr_as(Func::count(Expr::case(is_staged, 1)), "twins");
        let total = |count| {
            let total = Func::sum(Expr::col((COUNTS, count)));
            Func::coalesce([total.into(), Expr::val(0)]).cast_as("bigint")
        };
        // Most tabular sections are never used, and need no probe.
        let has_rows = Expr::exists(Query::select().expr(1).from(self.target.table()).take());
        let mut totals = self.select(self.keys);
        totals.join_lateral(JoinType::Join, counts, COUNTS, Expr::val(true));
        totals.exprs(["owned", "twins"].map(total)).and_where(has_rows).take()
    }

    /// Lists the stored values of this column that staged rows replace by others.
    pub fn replaced_values(&self, column: usize) -> SelectStatement {
        let stored = || self.target.stored(column);
        let differs = staged(column).is_null().or(staged(column).ne(stored()));
        self.stored_twins().expr(stored()).cond_where(all([stored().is_not_null(), differs])).take()
    }

    /// Lists the staged rows that are not flagged: the position, then this column or null.
    pub fn live_rows(&self, column: Option<usize>) -> SelectStatement {
        let mut live = self.select(self.rows);
        live.column((STAGED, POSITION)).expr(column.map_or(Expr::null(), staged));
        live.and_where(Expr::col((STAGED, STAGED_FLAG)).not()).take()
    }

    /// Lists the staged rows that another entry has now: the position, then that entry's key.
    pub fn taken_rows(&self) -> SelectStatement {
        let owner = &self.target.declared.owner;
        let is_same_owner = all(owner.iter().map(|&at| self.target.stored(at).eq(staged(at))));
        let mut taken = self.stored_twins();
        taken.distinct().column((STAGED, POSITION)).cond_where(is_same_owner.not());
        taken.exprs(owner.iter().map(|&column| self.target.stored(column))).take()
    }

    /// Lists the sets under other names of their recorder's type that [`Merge::flag`] would take
    /// away, each as a group. [`Merge::meeting`] reads a row.
    pub fn meetings(&self) -> Option<SelectStatement> {
        let (guid, type_name) = self.target.declared.owning_document()?;
        let mut own = Query::select();
        own.expr(1).from(self.target.table()).and_where_option(self.exists());
        own.cond_where(all([guid, type_name].map(|column| self.is_staged_owner(column))));
        let mut others = self.join_replaced();
        others.and_where(self.is_staged_owner(type_name).not()).and_where_option(self.exists());
        let [guid, sent] = [guid, type_name].map(|column| self.staged_owner(column));
        let meeting = [Expr::col((STAGED, POSITION)), guid, sent, self.target.stored(type_name)];
        others.exprs(meeting.clone()).add_group_by(meeting);
        Some(others.expr(Expr::case(Expr::exists(own), 1).finally(0)).take())
    }

    /// From the text of each value. `confirmed_at` is left to the caller.
    pub fn meeting<'t>(&self, row: impl IntoIterator<Item = &'t str>) -> Option<Meeting> {
        let [position, guid, sent, stored, is_sent_stored, ..] = Vec::from_iter(row)[..] else {
            return None;
        };
        let named = |type_name| Named::new(self.target.declared, guid, type_name);
        Some(Meeting {
            position: position.parse().ok()?,
            sent: named(sent),
            is_sent_stored: is_sent_stored == "1",
            stored: named(stored),
            confirmed_at: None,
        })
    }

    fn stored_twins(&self) -> SelectStatement {
        self.select(self.rows).inner_join(self.target.table(), self.same_key()).take()
    }
}
