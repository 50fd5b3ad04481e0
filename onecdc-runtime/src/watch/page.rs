//! Stores a page so that watching can go on from it: no document's movements stay older than the
//! document, whichever was loaded first, and no document looks changed that is not.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::ledger::{Watermark, Write};
use onecdc_core::queue::Checkpoint;
use onecdc_core::{Change, Entry, EntryId, Key, Object, Result, Row, Shape, Summary, Table, Value};

use super::check::Watched;
use super::fed::documents;
use super::movements::{is_recorder, set_of};
use super::rows::Columns;
use crate::Source;

impl Source {
    /// Commits the entries of one object that a query read after `mark`.
    pub(crate) async fn store_page(
        &self,
        mark: Watermark,
        checkpoint: Option<Checkpoint>,
        page: &[Change],
    ) -> Result<Summary> {
        let object = page.iter().find_map(Change::object).filter(|object| {
            self.settings.watches(&object.name)
                || (is_recorder(&object.name) && !self.settings.watch.is_empty())
        });
        let Some(object) = object else {
            return self.write_page(Write::page(mark, checkpoint), page).await;
        };
        let watched = self.watched()?;
        let registers = self.unfed_registers(&*self.metadata().await?).await?;
        let changed = watched.ask_for_movements(&registers, page).await?;

        // A document and its movements may be on their way at once. The later commit sees that.
        let mut rivals: Vec<(EntryId, Key)> = Vec::new();
        for register in &registers {
            if register.name == object.name {
                let sets = Vec::from_iter(page.iter().map(Change::key));
                rivals.extend(watched.recorders(register, &sets).await?);
            } else {
                let sets = changed.iter().filter_map(|document| set_of(register, document));
                rivals.extend(sets.map(|set| (set.id(), set)));
            }
        }
        let write = Write::page_with_rivals(mark, checkpoint, rivals);
        let summary = self.write_page(write, page).await?;
        let own = summary.tables.iter().find(|it| it.table == object.table().name);
        let is_all_written = own.is_some_and(|it| it.inserted + it.updated >= page.len() as u64);
        if object.shape == Shape::Item && !is_all_written {
            watched.note_unwritten_versions(object, page).await?;
        }
        Ok(summary)
    }
}

impl Watched<'_> {
    /// Asks for the stored movements of the page's new and changed documents, and gives those
    /// documents.
    async fn ask_for_movements(
        &self,
        registers: &[Arc<Object>],
        page: &[Change],
    ) -> Result<Vec<Key>> {
        let mut all = Vec::new();
        for (object, changes) in documents(page).into_iter().filter(|_| !registers.is_empty()) {
            let Ok(columns) = Columns::of(object, false) else { continue };
            // Nothing tells when a new document last changed, unless a node brings each change.
            let only_stored = self.source.object_state(&object.name).await?.is_in_feed;
            let suspects = changes.iter().map(|change| columns.suspect(change)).collect();
            let changed = self.sift(object, &columns, suspects, only_stored).await?;
            let changed = Vec::from_iter(changed.into_keys());
            for sets in self.movements(registers, &changed, &[]).await? {
                for key in &sets.stored {
                    self.source.ledger.ask_for_reread(key, Duration::ZERO).await?;
                }
            }
            all.extend(changed);
        }
        Ok(all)
    }

    /// A new `DataVersion` alone is not written to the row. The rest is compared, because the commit
    /// also leaves out an entry that another has just confirmed, perhaps with older values.
    async fn note_unwritten_versions(&self, object: &Arc<Object>, page: &[Change]) -> Result<()> {
        let keys = Vec::from_iter(page.iter().map(|change| change.key().clone()));
        let stored = self.inventory.entries_not_gone(object, &keys).await?;
        let stored: HashMap<_, _> = stored.iter().map(|entry| (&entry.key, entry)).collect();
        let unwritten = |change: &Change| {
            let Change::Put(entry) = change else { return None };
            let (stored, version) = (*stored.get(&entry.key)?, entry.get("DataVersion")?);
            (stored.get("DataVersion") != Some(version) && contents(stored) == contents(entry))
                .then(|| (change.id(), version.to_string()))
        };
        let versions = Vec::from_iter(page.iter().filter_map(unwritten));
        if versions.is_empty() {
            return Ok(());
        }
        self.store.store_data_versions(&versions).await
    }
}

/// The rows of each table, without `DataVersion`.
fn contents(entry: &Entry) -> Vec<BTreeSet<Vec<&Value>>> {
    fn values<'a>(table: &Table, row: &'a Row) -> Vec<&'a Value> {
        let cells = table.columns.iter().zip(&row.values);
        cells.filter(|(column, _)| !column.is_data_version()).map(|(_, value)| value).collect()
    }
    let tables = entry.object.tables.iter().zip(&entry.rows);
    tables.map(|(table, rows)| rows.iter().map(|row| values(table, row)).collect()).collect()
}
