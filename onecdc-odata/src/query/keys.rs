//! The cheap questions: which keys a query matches, and how many rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{FutureExt, TryStreamExt};
use onecdc_core::{Key, Kind, Object, Result, Shape, Table};

use super::refusals::{SELECT, SKIP, TOP};
use super::{Query, flat_set};
use crate::address::Resource;
use crate::failure::{gives_no_count, is_forbidden_character};
use crate::memory::Listed;

/// Enough rows to belong to several record sets.
const SAMPLE_ROWS: usize = 1000;

impl Query {
    /// The keys of the object's first few entries, whatever the query's filter.
    pub(super) async fn some_keys(&self) -> Result<BTreeSet<Key>> {
        let rows = &Self { filter: None, ..self.own_rows() };
        let list =
            || async move { rows.read_keys(rows.at_most(rows.unordered()?, SAMPLE_ROWS)).await };
        let listed = rows.adapting(|| list().boxed()).await?;
        Ok(listed.iter().filter_map(Listed::key).map(|key| self.entry_of_row(rows, key)).collect())
    }

    /// The rows of a record set have keys of their own, and their recorder's after them.
    pub(super) fn entry_of_row(&self, rows: &Self, row: &Key) -> Key {
        let columns = &rows.object.table().owner;
        let part = |column| row.parts.get(columns.iter().position(|own| own == column)?).cloned();
        Key { parts: self.object.table().owner.iter().filter_map(part).collect(), ..self.no_key() }
    }

    /// Whether more than `rows` rows match. `None` if that would take reading them all.
    pub(crate) async fn has_more_rows(&self, rows: u64) -> Result<Option<bool>> {
        let own = &self.own_rows();
        let ask = || async move {
            if own.refuses(TOP) || (rows > 0 && own.refuses(SKIP)) {
                return Ok(None);
            }
            let next = own.unordered()?.with(TOP, 1).skip(rows);
            match own.read_keys(next).await {
                Err(error) if is_forbidden_character(&error) => Ok(Some(true)),
                outcome => Ok(Some(!outcome?.is_empty())),
            }
        };
        own.adapting(|| ask().boxed()).await
    }

    /// 1C's count, where it gives one and that builds no record sets.
    pub(super) async fn count_if_able(&self) -> Result<Option<u64>> {
        if self.object.shape == Shape::RecordSet {
            return Ok(None);
        }
        let count = match self.count_matches().await {
            // A passing fault must not be taken for a server that does not count.
            Err(error) if error.kind() == Kind::Failed => self.count_matches().await,
            outcome => outcome,
        };
        match count {
            Err(error) if gives_no_count(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// This query or, for record sets, one of their flat rows, which 1C need not build.
    pub(super) fn own_rows(&self) -> Self {
        let mut rows = Self { fields: None, selection: None, ..self.clone() };
        if self.object.shape == Shape::RecordSet {
            let mut table = self.object.table().clone();
            table.name = flat_set(&self.object);
            let recorder = table.owner.iter().filter(|column| !table.key.contains(column));
            table.owner = table.key.iter().chain(recorder).copied().collect();
            let mut object = Object::new(Shape::Record, table);
            object.date = self.object.date;
            (rows.path, rows.object) = (Resource::new(&object.name), Arc::new(object));
        }
        rows
    }

    pub(super) async fn read_keys(&self, resource: Resource) -> Result<Vec<Listed>> {
        let select = Some(self.key_names()).filter(|_| !self.refuses(&self.key_label()));
        let reply = self.send(resource.with_some(SELECT, select)).await?;
        reply.changes_of(self.key_object()).map_ok(|change| Listed::of(&change)).try_collect().await
    }

    pub(super) fn key_names(&self) -> String {
        self.object.key_columns().map(|column| column.name.as_str()).collect::<Vec<_>>().join(",")
    }

    pub(super) fn key_label(&self) -> String {
        format!("{SELECT}={}", self.key_names())
    }

    pub(super) fn no_key(&self) -> Key {
        Key::new(&self.object, [])
    }

    /// Reads nothing of an entry but its key.
    pub(super) fn key_object(&self) -> Arc<Object> {
        let columns: Vec<_> = self.object.key_columns().cloned().collect();
        let key = Vec::from_iter(0..columns.len());
        let mut table = Table::new(&self.object.name, columns, key.clone(), key);
        table.ignored.push("RecordSet".to_owned());
        Arc::new(Object::new(Shape::Record, table))
    }
}
