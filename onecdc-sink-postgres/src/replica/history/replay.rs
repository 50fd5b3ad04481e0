//! Turns the versions of one entry's rows into its revisions.
//!
//! Only the start of a version counts. A row that merely left the table, as by `TRUNCATE`, has not
//! changed in 1C, so what comes back is compared with what it last was.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::NaiveDateTime;
use onecdc_core::Key;
use onecdc_core::namesakes;
use serde_json::Value;

use super::reader::VersionReader;
use super::revision::{Event, FieldChange, Revision, RowChange, RowVersion, text};
use crate::replica::versions::shortfalls::{Lack, Shortfall};

/// A row's table, and its key within its entry. The length sorts line 9 before line 10.
type Place = (usize, usize, String);
/// The rows that exist in 1C.
type Rows = BTreeMap<Place, Arc<RowVersion>>;

impl VersionReader {
    pub(super) fn replay(&self, mut states: Vec<RowVersion>) -> Vec<Revision> {
        // When a recorder's type gets another name, one commit ends a row and begins its twin.
        states.sort_by_key(|state| (state.valid_from, !state.is_gone));
        let states = Vec::from_iter(states.into_iter().map(Arc::new));
        let (mut rows, mut revisions) = (Rows::new(), Vec::new());
        for (index, commit) in states.chunk_by(|a, b| a.valid_from == b.valid_from).enumerate() {
            let arrival = if index == 0 { self.first_event(commit) } else { Event::Added };
            let (existed, date_before) = (!rows.is_empty(), self.earliest_date(&rows));
            let mut changes = Vec::new();
            for (place, state) in BTreeMap::from_iter(commit.iter().map(|it| (self.place(it), it)))
            {
                let after = (!state.is_gone).then(|| state.clone());
                let before = match &after {
                    Some(state) => rows.insert(place.clone(), state.clone()),
                    None => rows.remove(&place),
                };
                let fills_section = existed && before.is_none() && self.fills_section(state);
                changes.extend(self.compare(place, before, after).filter(|_| !fills_section));
            }
            let event = match (existed, !rows.is_empty()) {
                _ if changes.is_empty() => continue,
                (false, _) => arrival,
                (true, true) => Event::Changed,
                (true, false) => Event::Deleted,
            };
            if event == Event::Found {
                changes.iter_mut().for_each(|row| row.event = Event::Found);
            }
            let last = &commit[commit.len() - 1];
            revisions.push(Revision {
                key: self.key(last),
                at: last.valid_from,
                event,
                message_no: last.message_no,
                rows: changes,
                dates: [date_before, self.earliest_date(&rows)],
            });
        }
        revisions
    }

    /// What the first versions of an entry's rows tell: 1C may have had it all along.
    fn first_event(&self, commit: &[Arc<RowVersion>]) -> Event {
        let (stamp, own_rows) = (commit[0].valid_from, commit.iter().filter(|it| it.table == 0));
        let date = own_rows.filter_map(|state| self.date(state)).max();
        let was_lacking = self
            .shortfalls
            .iter()
            .any(|shortfall| shortfall.covers(stamp) && shortfall.lacks_entry(date));
        let is_history = commit[0].message_no == Some(0) || self.first_packets.contains(&stamp);
        match was_lacking {
            _ if commit.iter().all(|state| state.merged_on < Some(stamp)) => Event::Found,
            true if is_history => Event::Found,
            true => Event::AddedOrChanged,
            false => Event::Added,
        }
    }

    fn fills_section(&self, state: &RowVersion) -> bool {
        self.shortfalls_at(state).any(|shortfall| shortfall.lack == Lack::Section)
    }

    fn shortfalls_at(&self, state: &RowVersion) -> impl Iterator<Item = &Shortfall> {
        let (table, stamp) = (&self.stored.tables[state.table].name, state.valid_from);
        self.shortfalls
            .iter()
            .filter(move |shortfall| shortfall.table == *table && shortfall.covers(stamp))
    }

    /// `before`, with the values that it only lacked.
    fn completed(&self, mut before: Arc<RowVersion>, after: &RowVersion) -> Arc<RowVersion> {
        for shortfall in self.shortfalls_at(after) {
            let Lack::Column(name) = &shortfall.lack else { continue };
            // A new rule writes the row again, and leaves the column as empty as it was.
            let is_unfilled = before.get(name).is_null() && before.message_no == Some(0);
            if before.merged_on <= Some(shortfall.opened_at) || is_unfilled {
                Arc::make_mut(&mut before).values.insert(name.clone(), after.get(name).clone());
            }
        }
        before
    }

    fn compare(
        &self,
        (table, _, line): Place,
        before: Option<Arc<RowVersion>>,
        after: Option<Arc<RowVersion>>,
    ) -> Option<RowChange> {
        let (event, before) = match (before, &after) {
            (None, None) => return None,
            (None, Some(_)) => (Event::Added, None),
            (Some(before), None) => (Event::Deleted, Some(before)),
            (Some(before), Some(after)) => (Event::Changed, Some(self.completed(before, after))),
        };
        let states = [before, after];
        let stored = &self.stored.tables[table];
        let declared = &stored.declared;
        let is_told = |name: &&String| match stored.columns.iter().position(|it| it == *name) {
            Some(at) => {
                let column = &declared.columns[at];
                let names_row = declared.key.contains(&at) || declared.owner.contains(&at);
                !(names_row || column.is_derived || column.is_data_version())
            }
            None => true,
        };
        let field = |name: &String| {
            let value = |state: &Option<Arc<RowVersion>>| {
                state.as_ref().map_or(Value::Null, |it| it.get(name).clone())
            };
            let [from, to] = states.each_ref().map(value);
            let is_unpublished = |it: &Value| it.as_str().is_some_and(namesakes::is_unpublished);
            let is_renamed =
                event == Event::Changed && (is_unpublished(&from) || is_unpublished(&to));
            let name = self.field_name(table, name).to_owned();
            (from != to && !is_renamed).then_some(FieldChange { name, from, to })
        };
        // In the order of $metadata, and then what it no longer has.
        let all = states.iter().flatten().take(1).flat_map(|state| state.values.keys());
        let names = stored.columns.iter().chain(all.filter(|name| !stored.columns.contains(name)));
        let fields = Vec::from_iter(names.filter(is_told).filter_map(field));
        if event == Event::Changed && fields.is_empty() {
            return None;
        }
        let section = self.object().section_name(declared).map(str::to_owned);
        let line = Some(line).filter(|line| !line.is_empty());
        Some(RowChange { section, line, event, fields, states })
    }

    fn place(&self, state: &RowVersion) -> Place {
        let table = &self.stored.tables[state.table];
        let within = table.declared.key.iter().filter(|at| !table.declared.owner.contains(at));
        let line = Vec::from_iter(within.map(|&at| text(state.get(&table.columns[at])))).join(", ");
        (state.table, line.len(), line)
    }

    fn key(&self, state: &RowVersion) -> Key {
        let table = &self.stored.tables[state.table];
        let parts = table.declared.owner.iter().map(|&at| text(state.get(&table.columns[at])));
        Key { object: self.object().name.clone(), parts: parts.collect() }
    }

    fn earliest_date(&self, rows: &Rows) -> Option<NaiveDateTime> {
        rows.values().take_while(|row| row.table == 0).filter_map(|row| self.date(row)).min()
    }
}
