//! The rows that have changed since a mart last looked.
//!
//! Stamps rise in commit order. So the rows that a snapshot has beyond the last stamp of an earlier
//! snapshot are exactly those that changed between the two.

use std::collections::BTreeMap;
use std::fmt;

use onecdc_core::Result;
use onecdc_sink_postgres::extension::literal;
use sqlx::Row;

use super::session::{Session, by_index};
use crate::failure::Explain;
use crate::plan::Plan;
use crate::source::{Source, Stamps};

/// The most rows or keys that are held in memory at once.
pub(super) const MAX_ROWS: usize = 1_000_000;
/// So many changes are never worth a build, however small the table seems.
const FEW_ROWS: usize = 10_000;

/// For each source with stamps, the last that has been seen.
pub(super) type Positions = BTreeMap<String, String>;

/// The `ctid`s of some rows of one table. It prints as an array.
#[derive(Debug, Clone, Default)]
pub(super) struct Places(pub(super) Vec<String>);

#[derive(Default)]
pub(super) struct Changes {
    rows: BTreeMap<String, Places>,
    /// Whether so much has changed that not all of it is listed.
    pub(super) are_many: bool,
    /// Where the mart stands once it has taken them in.
    pub(super) positions: Positions,
}

impl Changes {
    /// With no position in a table, it lists none of its rows.
    pub(super) async fn since(
        seen: &Positions,
        plan: &Plan,
        session: &mut Session,
    ) -> Result<Self> {
        let sources: Vec<_> = plan.sources.iter().filter_map(|s| Some((s, s.stamps()?))).collect();
        let select = |(source, Stamps { storage, column, .. }): &(&Source, &Stamps)| {
            let seen = literal(seen.get(&source.qualified()).map_or("infinity", String::as_str));
            let most = if plan.shape.is_ok() { MAX_ROWS } else { 1 };
            format!(
                "select (select coalesce(max({column}), '-infinity')::text from {storage}),
                    array(
                        select ctid::text from {storage} where {column} > {seen}
                        order by {column} limit onecdc_size.most
                    ),
                    most
                 from (
                    select least(greatest(reltuples / 3, {FEW_ROWS}), {most})::integer as most
                    from pg_class where oid = {}::regclass
                 ) as onecdc_size;",
                literal(storage)
            )
        };
        let found = session.rows(by_index(&sources.iter().map(select).collect::<String>())).await?;
        let mut changes = Self::default();
        for ((source, _), row) in sources.iter().zip(found) {
            let places = Places(row.try_get(1).explain()?);
            changes.are_many |= places.0.len() >= row.try_get::<i32, _>(2).explain()? as usize;
            changes.positions.insert(source.qualified(), row.try_get(0).explain()?);
            if !places.0.is_empty() {
                changes.rows.insert(source.qualified(), places);
            }
        }
        Ok(changes)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn of(&self, source: &Source) -> Option<&Places> {
        self.rows.get(&source.qualified())
    }
}

impl Places {
    pub(super) fn extend(&mut self, more: &Self) {
        self.0.extend_from_slice(&more.0);
    }
}

impl fmt::Display for Places {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{{\"{}\"}}'::tid[]", self.0.join("\",\""))
    }
}
