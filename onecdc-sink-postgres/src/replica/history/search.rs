//! Finds the backdated changes of one object.

use std::fmt;
use std::sync::Arc;

use chrono::NaiveDateTime;
use onecdc_core::ledger::Stamp;
use onecdc_core::{Key, Result, Shape};
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::effect::{Effect, Terms, add_up};
use super::reader::VersionReader;
use super::revision::{Event, Revision, RowVersion, text};
use crate::failure::Explain;
use crate::replica::Time;
use crate::replica::versions::shortfalls::{Lack, Shortfall};
use crate::schema::{columns_of, identifier, literal};
use crate::sql::run;

/// A document, or one document's movements in one register.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct BackdatedEntry {
    /// Which.
    pub key: Key,
    /// A document's number.
    pub number: Option<String>,
    /// Its date in the closed period.
    pub date: NaiveDateTime,
    /// What became of it, all in all.
    pub change: Backdating,
    /// When onecdc last saw it change there.
    pub at: Time,
    /// On its register. A document has none, nor has what was [`Backdating::AddedOrChanged`].
    pub effect: Effect,
}

/// What became of an entry of a closed period.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Backdating {
    /// It did not exist before.
    Added,
    /// 1C wrote it, and the replica did not have it, so its earlier state is not known.
    AddedOrChanged,
    /// It is still in the period.
    Changed,
    /// It had a later date.
    MovedIn,
    /// It has a later date now.
    MovedOut,
    /// It no longer exists. Movements also end so when their document is unposted.
    Deleted,
}

impl fmt::Display for Backdating {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Added => "added",
            Self::AddedOrChanged => "added or changed",
            Self::Changed => "changed",
            Self::MovedIn => "moved in",
            Self::MovedOut => "moved out",
            Self::Deleted => "deleted",
        })
    }
}

/// For what is dated before `before`, and has changed after `since`.
pub(super) struct Search {
    pub(super) reader: VersionReader,
    pub(super) before: NaiveDateTime,
    pub(super) since: Time,
}

impl Search {
    pub(super) async fn run(&self, connection: &mut PgConnection) -> Result<Vec<BackdatedEntry>> {
        // A cursor is planned for its first rows, unless told that all will be read.
        let open = "set local cursor_tuple_fraction = 1; declare touched no scroll cursor for";
        run(connection, &format!("{open} {}", self.touched())).await.explain()?;
        let mut found = Vec::new();
        loop {
            let names = sqlx::query_scalar::<_, Json<Vec<String>>>("fetch 500 from touched");
            let names = names.persistent(false).fetch_all(&mut *connection).await.explain()?;
            if names.is_empty() {
                return run(connection, "close touched").await.explain().map(|()| found);
            }
            let names = Vec::from_iter(names.into_iter().map(|Json(name)| name));
            let stories = self.reader.revisions(connection, &names).await?;
            let (entries, terms): (Vec<_>, Vec<_>) =
                stories.iter().filter_map(|it| self.judge(it)).unzip();
            let effects = add_up(connection, &terms).await?;
            for (entry, effect) in entries.into_iter().zip(effects) {
                found.push(BackdatedEntry { effect, ..entry });
            }
        }
    }

    /// Selects the names of the entries that may count. Each part goes by an index on a stamp.
    fn touched(&self) -> String {
        let (tables, time) =
            (&self.reader.stored.tables, |time| literal(&Stamp::from(time).to_string()));
        let (own, since) = (&tables[0], time(self.since));
        let date = identifier(&own.columns[self.reader.object().date.unwrap_or_default()]);

        let mut parts = Vec::new();
        for (place, (table, versioned)) in tables.iter().zip(&self.reader.versioned).enumerate() {
            let Some(versioned) = versioned else { continue };
            let name = columns_of("it", &table.naming_columns());
            // Unlike `exists`, this is never planned as a join that reads the whole table.
            let has_own_row = |condition: &str| {
                let (own_name, own) =
                    (columns_of("own", &own.naming_columns()), own.qualified_name());
                format!(
                    "(select true from {own} as own where ({own_name}) = ({name}) and {condition} limit 1)"
                )
            };
            // If a document's date has changed too, its own row finds it.
            let is_before = |bound: NaiveDateTime| match place {
                0 => format!("it.{date} < timestamp '{bound}'"),
                _ => has_own_row(&format!("own.{date} < timestamp '{bound}'")),
            };
            let is_closed = is_before(self.before);
            // What a load brings into a shortfall is left out here, or it would all be read.
            let fills = |shortfall: &Shortfall| {
                let is_lacking = match shortfall.lack {
                    Lack::Entries => "true".to_owned(),
                    Lack::History(since) => is_before(since),
                    Lack::Section | Lack::Column(_) => return None,
                };
                let (start, end) = (
                    time(shortfall.opened_at),
                    shortfall.closed_at.map_or("'infinity'".to_owned(), time),
                );
                Some(format!("it.merged_on between {start} and {end} and {is_lacking}"))
            };
            let shortfalls =
                self.reader.shortfalls.iter().filter_map(fills).chain(["false".to_owned()]);
            let is_loaded = format!(
                "(it.exchange_message_no = 0 and it.inserted_on = it.merged_on and ({}))",
                Vec::from_iter(shortfalls).join(" or ")
            );
            let (images, rows) = (versioned.images().qualified(), table.qualified_name());
            let is_new = format!("it.merged_on > {since}");
            let was_stored = has_own_row("own.inserted_on < it.inserted_on");
            for (from, condition) in [
                (&images, format!("it.onecdc_to > {since}")),
                (&rows, format!("{is_new} and {is_loaded} is not true")),
                (&rows, format!("{is_new} and {is_loaded} and {was_stored}")),
            ] {
                parts.push(format!(
                    "select {name} from {from} as it where {condition} and {is_closed}"
                ));
            }
        }
        let name = Vec::from_iter(
            own.naming_columns().into_iter().map(|it| format!("{}::text", identifier(it))),
        );
        format!(
            "select jsonb_build_array({}) from ({}) as touched",
            name.join(", "),
            parts.join(" union ")
        )
    }

    /// What one entry's revisions did to the closed period, if anything.
    fn judge(&self, revisions: &[Revision]) -> Option<(BackdatedEntry, Terms)> {
        let is_early = |date: &NaiveDateTime| *date < self.before;
        let is_closed =
            |state: &&Arc<RowVersion>| self.reader.date(state).as_ref().is_some_and(is_early);
        let is_set = self.reader.object().shape == Shape::RecordSet;
        let counts = |revision: &&Revision| {
            // The records of one set can lie on both sides of the date.
            let mut states = revision.rows.iter().flat_map(|row| row.states.iter().flatten());
            revision.at > self.since
                && revision.event != Event::Found
                && revision.dates.iter().flatten().any(is_early)
                && (!is_set || states.any(|state| is_closed(&state)))
        };
        let counted = Vec::from_iter(revisions.iter().filter(counts));
        let (first, last) = (counted.first()?, counted.last()?);
        let change = match [first.dates[0], last.dates[1]].map(|date| date.as_ref().map(is_early)) {
            _ if first.event == Event::AddedOrChanged => Backdating::AddedOrChanged,
            [_, None] => Backdating::Deleted,
            [_, Some(false)] => Backdating::MovedOut,
            [None, Some(true)] => Backdating::Added,
            [Some(false), Some(true)] => Backdating::MovedIn,
            [Some(true), Some(true)] => Backdating::Changed,
        };
        let mut terms = Terms::new();
        let has_effect = is_set && change != Backdating::AddedOrChanged;
        for row in counted.iter().flat_map(|revision| &revision.rows).filter(|_| has_effect) {
            for (state, is_taken_away) in row.states.iter().zip([true, false]) {
                if let Some(state) = state.as_ref().filter(is_closed) {
                    self.count(state, is_taken_away, &mut terms);
                }
            }
        }
        let own_rows = revisions.iter().flat_map(|it| &it.rows).filter(|row| row.section.is_none());
        let latest = own_rows.flat_map(|row| row.states.iter().flatten()).next_back();
        let number = latest.map(|state| self.reader.field(state, "Number"));
        let entry = BackdatedEntry {
            key: last.key.clone(),
            number: number.filter(|number| !is_set && !number.is_null()).map(text),
            date: last.dates.into_iter().flatten().rfind(is_early)?,
            change,
            at: last.at,
            effect: Effect::default(),
        };
        Some((entry, terms))
    }

    fn count(&self, record: &RowVersion, is_taken_away: bool, terms: &mut Terms) {
        let is_negated = is_taken_away != (self.reader.field(record, "RecordType") == "Expense");
        for resource in self.reader.object().table().columns.iter().filter(|it| it.is_resource) {
            let terms = terms.entry(resource.name.clone()).or_default();
            let value = self.reader.field(record, &resource.name).as_number();
            let Some(value) = value.filter(|_| !record.is_flagged) else { continue };
            let digits = value.to_string();
            terms.push(match digits.strip_prefix('-') {
                _ if !is_negated => digits,
                Some(positive) => positive.to_owned(),
                None => format!("-{digits}"),
            });
        }
    }
}
