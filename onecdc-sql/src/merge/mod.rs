mod queries;

use std::collections::BTreeSet;

use onecdc_core::MessageNo;
use onecdc_core::names::{EXCHANGE_MESSAGE_NO, INSERTED_ON, IS_DELETED_OR_EMPTY, MERGED_ON};
use sea_query::{
    Asterisk, BinOper, Cond, DeleteStatement, Expr, ExprTrait, Func, InsertStatement, IntoTableRef,
    Query, SelectStatement, TableRef, UnionType, UpdateStatement,
};

use crate::target::{STAGED_FLAG, staged_name};
use crate::{Dialect, POSITION, Target};

const STAGED: &str = "staged";
const HAS_ROWS: &str = "has_rows";

/// The statements that bring one table in step with what is staged.
///
/// A writer stages an object's changes in two kinds of table: one with the keys of the entries
/// that were put or deleted, and one for each of the object's tables with the rows that were put.
/// Then it runs [`Merge::flag`], [`Merge::update`] and [`Merge::insert`] for each table, after
/// [`Merge::prepare_rows`], and [`Merge::keep_latest_rows`] where the table has movable rows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Merge<'a> {
    /// The table.
    pub target: Target<'a>,
    /// The staging table of its rows, from [`Target::create_staged_rows`].
    pub rows: &'a str,
    /// The staging table of its object's keys, from [`Target::create_staged_keys`].
    pub keys: &'a str,
    /// What `merged_on` becomes.
    pub stamp: Expr,
    /// What `exchange_message_no` becomes.
    pub no: MessageNo,
    /// If set, only the changes from the first position to the second take part.
    #[doc(hidden)]
    pub positions: Option<(Expr, Expr)>,
    /// Whether a row that only a load has written is stamped again though it has not changed.
    #[doc(hidden)]
    pub restamps_loaded_rows: bool,
    /// The positions of the changes that replace only the set under their own name of its
    /// recorder's type: see [`onecdc_core::namesakes`].
    #[doc(hidden)]
    pub namesakes: BTreeSet<i64>,
}

fn staged(column: usize) -> Expr {
    Expr::col((STAGED, staged_name(column)))
}

fn all(conditions: impl IntoIterator<Item = Expr>) -> Cond {
    conditions.into_iter().fold(Cond::all(), Cond::add)
}

impl<'a> Merge<'a> {
    /// A merge of all that is staged.
    pub fn new(
        target: Target<'a>,
        rows: &'a str,
        keys: &'a str,
        stamp: Expr,
        no: MessageNo,
    ) -> Self {
        let (positions, restamps_loaded_rows, namesakes) = Default::default();
        Self { target, rows, keys, stamp, no, positions, restamps_loaded_rows, namesakes }
    }

    /// Readies the staged rows for the statements that read them twice, if that takes anything.
    pub fn prepare_rows(&self) -> Option<String> {
        let Target { declared, dialect, .. } = self.target;
        let key = Vec::from_iter(declared.key.iter().copied().map(staged_name)).join(",");
        let (rows, copy) = (dialect.name(self.rows), dialect.name(&self.rows_again()));
        let is_page_of_sets = declared.owning_document().is_some() && self.is_by_query();
        match dialect {
            // It cannot read a temporary table twice in one statement.
            Dialect::MySql if declared.has_movable_rows() || is_page_of_sets => Some(format!(
                "create temporary table {copy} (index ({key})) select `{POSITION}`,{key} from {rows}"
            )),
            // It would compare each row with every other.
            Dialect::Sqlite if declared.has_movable_rows() => {
                let index = dialect.name(&format!("{}_key", self.rows));
                Some(format!("create index {index} on {rows} ({key})"))
            }
            _ => None,
        }
    }

    /// Whether the rows came from a load or from watching, and not from 1C's own packet.
    fn is_by_query(&self) -> bool {
        self.no <= MessageNo(0)
    }

    fn rows_again(&self) -> String {
        format!("{}{}", self.rows, if self.target.dialect == Dialect::MySql { "_copy" } else { "" })
    }

    /// Flags the rows of staged entries that are not among the staged rows, clears their
    /// resources, and notes when they were gone.
    pub fn flag(&self) -> UpdateStatement {
        let Target { declared, columns, gone_on, .. } = self.target;
        let stored = |column| self.target.stored(column);
        let resources =
            || (0..columns.len()).filter(|&column| declared.columns[column].is_resource);
        let is_live = self.target.stored_named(IS_DELETED_OR_EMPTY).not();
        let losses = resources().map(|at| stored(at).is_not_null()).chain(self.exists());
        let has_more_to_lose = losses.fold(is_live, Expr::or);
        let gone = gone_on.map(|name| {
            let first_time = Func::coalesce([self.target.stored_named(name), self.stamp.clone()]);
            (name.to_owned(), Expr::from(first_time))
        });

        // Unlike an anti-join, EXCEPT stays linear when the planner misjudges a staging table.
        let mut left = self.join_replaced();
        left.and_where(has_more_to_lose);
        for &column in &declared.key {
            left.expr_as(stored(column), staged_name(column));
        }
        let kept = self.select(self.rows).exprs(declared.key.iter().copied().map(staged)).take();
        left.union(UnionType::Except, kept);

        let mut flag = self.touch();
        flag.value(IS_DELETED_OR_EMPTY, true)
            .values(resources().map(|column| (columns[column].clone(), Expr::null())))
            .values(gone);
        let left = TableRef::SubQuery(left.into(), STAGED.into());
        if self.target.dialect != Dialect::Sqlite {
            return flag.from(left).cond_where(self.same_key()).to_owned();
        }
        // Unlike a join, this always finds the stored rows by their key.
        let key = Expr::tuple(declared.key.iter().copied().map(stored));
        flag.and_where(key.in_subquery(Query::select().column(Asterisk).from(left).take()))
            .to_owned()
    }

    /// Updates the stored rows that differ from staged ones in more than `DataVersion`.
    pub fn update(&self) -> UpdateStatement {
        let Target { declared, columns, .. } = self.target;
        let values = || (0..columns.len()).filter(|column| !declared.key.contains(column));
        let compared = || values().filter(|&column| !declared.columns[column].is_data_version());
        let flag = Expr::col((STAGED, STAGED_FLAG));
        let old = compared().map(|column| self.target.stored(column));
        let old = Expr::tuple(old.chain([self.target.stored_named(IS_DELETED_OR_EMPTY)]));
        let new = Expr::tuple(compared().map(staged).chain([flag.clone()]));
        let has_returned = self.exists().into_iter().map(Expr::not);
        let named = |name| self.target.stored_named(name);
        let is_only_loaded = self
            .restamps_loaded_rows
            .then(|| named(EXCHANGE_MESSAGE_NO).eq(0).and(named(INSERTED_ON).eq(named(MERGED_ON))));
        let differs = match self.target.dialect {
            Dialect::MySql => old.binary(BinOper::Custom("<=>"), new).not(),
            Dialect::Postgres | Dialect::Sqlite => {
                old.binary(BinOper::Custom("IS DISTINCT FROM"), new)
            }
        };
        let differs = has_returned.chain(is_only_loaded).fold(differs, Expr::or);
        self.touch()
            .values(self.target.gone_on.map(|name| (name.to_owned(), Expr::null())))
            .value(IS_DELETED_OR_EMPTY, flag)
            .values(values().map(|column| (columns[column].clone(), staged(column))))
            .from(self.rows.to_owned().into_table_ref().alias(STAGED))
            .cond_where(self.same_key().add_option(self.takes_part()))
            .and_where(differs)
            .to_owned()
    }

    /// Inserts the staged rows that are not stored. `are_all_new` spares it looking for them.
    pub fn insert(&self, are_all_new: bool) -> InsertStatement {
        let mut rows = self.select(self.rows);
        rows.exprs((0..self.target.columns.len()).map(staged)).column((STAGED, STAGED_FLAG));
        rows.exprs([Expr::val(self.no.0), self.stamp.clone(), self.stamp.clone()]);
        if !are_all_new {
            let mut twin = Query::select();
            twin.expr(1).from(self.target.table()).cond_where(self.same_key());
            rows.and_where(Expr::exists(twin).not());
        }
        let service = [IS_DELETED_OR_EMPTY, EXCHANGE_MESSAGE_NO, MERGED_ON, INSERTED_ON];
        let columns = self.target.columns.iter().cloned().chain(service.map(str::to_owned));
        let mut insert = Query::insert();
        insert.into_table(self.target.table()).columns(columns);
        insert.select_from(rows).expect("one value is selected for each column");
        insert
    }

    /// From the staged keys and the stored rows of their entries.
    fn join_replaced(&self) -> SelectStatement {
        let mut keys = self.select_keys();
        match self.target.dialect {
            // This fixes the order of the join, in which SQLite would scan the stored table.
            Dialect::Sqlite => keys.cross_join(self.target.table()).cond_where(self.is_replaced()),
            _ => keys.inner_join(self.target.table(), self.is_replaced()),
        };
        keys
    }

    /// From the staged keys, with what [`Merge::is_replaced`] must know of them.
    fn select_keys(&self) -> SelectStatement {
        let mut keys = self.select(self.keys);
        if self.target.declared.owning_document().is_none() || !self.is_by_query() {
            return keys;
        }
        // Inside the join, PostgreSQL prices this test once for each key, and so prefers to scan the
        // stored table. DISTINCT keeps it outside.
        let with_rows = Query::select().column(POSITION).from(self.rows_again()).take();
        keys.distinct().column((STAGED, Asterisk));
        keys.expr_as(Expr::col((STAGED, POSITION)).in_subquery(with_rows), HAS_ROWS);
        Query::select().from_subquery(keys, STAGED).take()
    }

    /// Whether the stored row belongs to the entry whose key is staged.
    fn is_replaced(&self) -> Cond {
        let declared = self.target.declared;
        let Some((guid, type_name)) = declared.owning_document() else {
            return all(declared.owner.iter().map(|&column| self.is_staged_owner(column)));
        };
        // Asked by key under a name that is no longer the type's, 1C finds nothing. So a page that
        // has no rows for a document says nothing of its rows under another name.
        let is_conclusive = self.is_by_query().then(|| Expr::col((STAGED, HAS_ROWS)));
        let is_one_document = (!self.namesakes.is_empty())
            .then(|| Expr::col((STAGED, POSITION)).is_not_in(self.namesakes.iter().copied()));
        let takes_other_names = is_conclusive.into_iter().chain(is_one_document).reduce(Expr::and);
        let is_named = takes_other_names.map(|takes| self.is_staged_owner(type_name).or(takes));
        all([self.is_staged_owner(guid)]).add_option(is_named)
    }

    /// Whether one column of the stored row's owner equals that part of the staged key.
    fn is_staged_owner(&self, column: usize) -> Expr {
        self.target.stored(column).eq(self.staged_owner(column))
    }

    fn staged_owner(&self, column: usize) -> Expr {
        let part = self.target.declared.owner.iter().position(|&own| own == column);
        staged(part.unwrap_or_default())
    }

    /// Whether the stored row exists in 1C, where the table tells.
    fn exists(&self) -> Option<Expr> {
        self.target.gone_on.map(|name| self.target.stored_named(name).is_null())
    }

    /// Unstages the rows that the entry with this key has now, and that would pass to another.
    #[doc(hidden)]
    pub fn leave_rows_with(&self, owner: impl IntoIterator<Item = Expr>) -> DeleteStatement {
        let columns = self.target.declared.owner.iter();
        let is_owner =
            columns.zip(owner).map(|(&column, value)| self.target.stored(column).eq(value));
        let mut twin = Query::select();
        twin.expr(1).from(self.target.table()).cond_where(all(is_owner));
        for &column in &self.target.declared.key {
            twin.and_where(self.target.stored(column).eq(self.own(column)));
        }
        self.unstage(twin)
    }

    /// Unstages the rows whose key a later entry has too. Only movable rows can need this.
    pub fn keep_latest_rows(&self) -> DeleteStatement {
        let position = Expr::col((self.rows.to_owned(), POSITION));
        let mut later = self.select(&self.rows_again());
        later.expr(1).and_where(Expr::col((STAGED, POSITION)).gt(position));
        let key = self.target.declared.key.iter();
        later.cond_where(all(key.map(|&column| staged(column).eq(self.own(column)))));
        self.unstage(later)
    }

    fn unstage(&self, witness: SelectStatement) -> DeleteStatement {
        Query::delete().from_table(self.rows.to_owned()).and_where(Expr::exists(witness)).to_owned()
    }

    /// A column of the staged row that is being unstaged.
    fn own(&self, column: usize) -> Expr {
        Expr::col((self.rows.to_owned(), staged_name(column)))
    }

    fn select(&self, staging: &str) -> SelectStatement {
        Query::select()
            .from_as(staging.to_owned(), STAGED)
            .and_where_option(self.takes_part())
            .take()
    }

    fn takes_part(&self) -> Option<Expr> {
        self.positions
            .clone()
            .map(|(first, last)| Expr::col((STAGED, POSITION)).between(first, last))
    }

    fn same_key(&self) -> Cond {
        let key = self.target.declared.key.iter();
        all(key.map(|&column| self.target.stored(column).eq(staged(column))))
    }

    fn touch(&self) -> UpdateStatement {
        Query::update()
            .table(self.target.table())
            .value(EXCHANGE_MESSAGE_NO, self.no.0)
            .value(MERGED_ON, self.stamp.clone())
            .to_owned()
    }
}
