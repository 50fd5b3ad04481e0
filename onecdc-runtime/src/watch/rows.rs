//! Lists rows in 1C, and finds the entries that differ from the replica. Of an item it lists only
//! the key and `DataVersion`. A register has no version, so all its columns are listed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use futures::TryStreamExt;
use onecdc_core::extract::QueryResult;
use onecdc_core::watch::Slice;
use onecdc_core::{Change, Error, Key, Kind, Object, Result, Row, Shape, Value};
use tokio::time::Instant;

use super::check::{Check, Watched};
use crate::another_base::untyped;

const KEYS_PER_QUERY: usize = 2000;
/// How many unchanged entries show which registers their object writes to.
const PEERS: usize = 20;

/// The compared columns of an object's own table, its entry's key first.
pub(crate) struct Columns(pub(crate) Vec<usize>);

/// A listed row that the replica does not have as it is.
pub(super) struct Suspect {
    key: Key,
    /// `None` if it could not be read.
    digest: Option<u64>,
    data_version: Option<String>,
}

/// Entries to read, each with the `DataVersion` that was listed for it.
pub(super) type Changed = BTreeMap<Key, Option<String>>;

/// What 1C has listed.
#[derive(Default)]
struct Listing {
    changed: Changed,
    /// The entries of all the suspects, cleared or not.
    suspected: HashSet<u64>,
    /// The same with no names of types, which change when an object is published.
    suspected_untyped: HashSet<u64>,
    /// Rows whose very key cannot be read.
    keyless: Vec<Change>,
    peers: Vec<Key>,
}

impl Columns {
    /// A value storage can hold a whole file, so only a sweep compares it.
    pub(crate) fn of(object: &Object, is_sweep: bool) -> Result<Self> {
        let table = object.table();
        let is_compared = |at: &usize| match object.shape {
            Shape::Item => table.columns[*at].is_data_version(),
            Shape::RecordSet | Shape::Record => {
                !table.columns[*at].is_derived && (is_sweep || !table.columns[*at].is_storage())
            }
        };
        let rest = (0..table.columns.len()).filter(|at| !table.owner.contains(at));
        let columns = Vec::from_iter(table.owner.iter().copied().chain(rest.filter(is_compared)));
        if object.shape == Shape::Item && columns.len() == table.owner.len() {
            return Err(Error::new(Kind::Config, "it cannot be watched without its DataVersion")
                .with_remedy("Take that column out of `exclude`, or the object out of `watch`"));
        }
        Ok(Self(columns))
    }

    pub(crate) fn names(&self, object: &Object) -> Vec<String> {
        self.0.iter().map(|&at| object.table().columns[at].name.clone()).collect()
    }

    /// A whole entry of the object, as if it had been listed.
    pub(super) fn suspect(&self, change: &Change) -> Suspect {
        Suspect::new(change, &self.0)
    }
}

impl Suspect {
    fn new(change: &Change, columns: &[usize]) -> Self {
        let entry = if let Change::Put(entry) = change { Some(entry) } else { None };
        let row = entry.and_then(|entry| entry.rows.first()?.first());
        Self {
            key: change.key().clone(),
            digest: row.map(|row| digest(row.project(columns))),
            data_version: entry.and_then(|entry| entry.get("DataVersion")).map(Value::to_string),
        }
    }
}

impl Check<'_> {
    /// Makes the slice equal to 1C. With `is_before_since`, it adds no entry.
    pub(super) async fn compare_rows(
        &mut self,
        slice: &Slice,
        is_before_since: bool,
    ) -> Result<()> {
        let (object, inventory) = (self.object.clone(), self.watched.inventory);
        let columns = Columns::of(&object, self.is_sweep)?;
        let (mut unmet, mut live_rows) = (HashSet::new(), 0);
        let mut stored = inventory.own_rows(&object, slice, &columns.0);
        while let Some(rows) = stored.try_next().await? {
            live_rows += rows.iter().filter(|row| !row.is_flagged).count();
            unmet.extend(rows.iter().map(|row| digest(&row.values)));
        }
        let listing = self.list(slice, &columns, &mut unmet, is_before_since).await?;

        let (mut missing, mut missing_rows) = (BTreeSet::new(), 0);
        let mut stored = inventory.own_rows(&object, slice, &columns.0);
        while !unmet.is_empty()
            && let Some(rows) = stored.try_next().await?
        {
            for Row { values, is_flagged } in rows {
                let key = || Key::new(&object, &values[..object.key_columns().len()]);
                if unmet.contains(&digest(&values)) && !listing.suspected.contains(&digest(key())) {
                    let is_renamed =
                        listing.suspected_untyped.contains(&digest(untyped(&object, &key())));
                    missing_rows += usize::from(!is_flagged && !is_renamed);
                    missing.insert(key());
                }
            }
        }
        if missing_rows * 2 > live_rows {
            // A window can lose most of its rows for better reasons, so the whole table decides.
            self.watched.source.guard_against_another_base(&object).await?;
        }
        self.park(listing.keyless).await?;
        self.take_changed(listing.changed, &listing.peers).await?;
        self.take_missing(Vec::from_iter(missing)).await
    }

    /// Takes the rows that 1C lists out of `unmet`.
    async fn list(
        &self,
        slice: &Slice,
        columns: &Columns,
        unmet: &mut HashSet<u64>,
        is_before_since: bool,
    ) -> Result<Listing> {
        let (source, names) = (self.watched.source, columns.names(&self.object));
        let (began, mut listing) = (Instant::now(), Listing::default());
        let QueryResult { object, mut batches, .. } =
            source.base.list(&self.object, &names, slice)?;
        let places = Vec::from_iter(names.iter().filter_map(|name| object.table().position(name)));
        while let Some(batch) = batches.try_next().await? {
            source.settle_mismatches(self.metadata.version(), began, batch.mismatches).await?;
            let mut suspects = Vec::new();
            for change in batch.changes {
                let suspect = Suspect::new(&change, &places);
                if suspect.key.parts.is_empty() {
                    listing.keyless.push(change);
                } else if !suspect.digest.is_some_and(|digest| unmet.remove(&digest)) {
                    listing.suspected.insert(digest(&suspect.key));
                    listing.suspected_untyped.insert(digest(untyped(&self.object, &suspect.key)));
                    suspects.push(suspect);
                } else if listing.peers.len() < PEERS {
                    listing.peers.push(suspect.key);
                }
            }
            let changed =
                self.watched.sift(&self.object, columns, suspects, is_before_since).await?;
            listing.changed.extend(changed);
        }
        Ok(listing)
    }
}

impl Watched<'_> {
    /// Clears the suspects whose version was seen before, and those that are stored as they are,
    /// as when a row is listed twice or the server ignores a filter.
    pub(super) async fn sift(
        &self,
        object: &Arc<Object>,
        columns: &Columns,
        suspects: Vec<Suspect>,
        only_stored: bool,
    ) -> Result<Changed> {
        let mut changed = Changed::new();
        for suspects in suspects.chunks(KEYS_PER_QUERY) {
            let mut suspects = Vec::from_iter(suspects);
            if object.shape == Shape::Item {
                let ids = Vec::from_iter(suspects.iter().map(|suspect| suspect.key.id()));
                let seen = self.store.data_versions(&ids).await?;
                suspects.retain(|it| {
                    it.data_version.is_none() || seen.get(&it.key.id()) != it.data_version.as_ref()
                });
            } else {
                // Only a purged entry, which is never stored, counts as confirmed after now.
                let (ledger, now) = (&self.source.ledger, self.source.ledger.mark().await?.stamp);
                let ids = Vec::from_iter(suspects.iter().map(|suspect| suspect.key.id()));
                let purged = ledger.confirmed_since(now, &ids).await?;
                suspects.retain(|it| !purged.contains(&it.key.id()));
            }
            let keys = BTreeSet::from_iter(suspects.iter().map(|suspect| suspect.key.clone()));
            let stored = self.inventory.entries_not_gone(object, &Vec::from_iter(keys)).await?;
            let rows = stored.iter().flat_map(|entry| &entry.rows[0]);
            let rows: HashSet<_> = rows.map(|row| digest(row.project(&columns.0))).collect();
            let stored: HashSet<_> = stored.iter().map(|entry| &entry.key).collect();
            suspects.retain(|it| !it.digest.is_some_and(|digest| rows.contains(&digest)));
            suspects.retain(|it| !only_stored || stored.contains(&it.key));
            changed.extend(suspects.iter().map(|it| (it.key.clone(), it.data_version.clone())));
        }
        Ok(changed)
    }
}

/// It is never stored, so it may change between builds.
fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
