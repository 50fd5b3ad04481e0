//! Compares the replica with 1C, and writes no row.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;
use onecdc_core::ledger::Watermark;
use onecdc_core::{
    Change, Count, Entry, EntryId, Error, Inventory, Key, Kind, Object, Period, Result,
};
use serde::Serialize;
use tokio::sync::Mutex;

use crate::Source;
use crate::load::{Advance, Destination, Scan, Window};

/// With more differences than this, a full load is the cheaper repair.
const MOST_EXAMPLES: usize = 1000;
const IDS_PER_QUERY: usize = 10_000;

/// How an object's replica compares with 1C.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The entries that 1C listed.
    pub entries: u64,
    /// Entries that only 1C has.
    pub missing: u64,
    /// Entries that only the replica has, and that it does not know to be gone.
    pub extra: u64,
    /// Entries that differ.
    pub differing: u64,
    /// Up to a thousand of those three kinds.
    pub examples: Vec<Example>,
}

/// One entry in which the replica and 1C disagree.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// The entry.
    pub key: Key,
    /// In what way.
    pub difference: Difference,
    /// Where in the entry, for one that differs.
    pub detail: Option<String>,
}

/// The ways in which the replica and 1C can disagree about an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Difference {
    /// Only 1C has it.
    Missing,
    /// Only the replica has it.
    Extra,
    /// Its rows differ.
    Differing,
}

/// The live rows of an object's own table.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// As 1C counts them.
    pub source: u64,
    /// As the replica does.
    pub replica: u64,
}

impl Verdict {
    /// All the entries in which the two disagree.
    pub fn differences(&self) -> u64 {
        self.missing + self.extra + self.differing
    }
}

impl Source {
    /// Reads all of `object`, from `since` on, and compares every cell, but `DataVersion`. Entries
    /// that the feed delivers meanwhile, or at its next poll, do not count.
    pub async fn verify(&self, object: &Arc<Object>) -> Result<Verdict> {
        let inventory = self.inventory()?;
        // This stamps any new doubt, which can then be settled.
        let state = self.object_state(&object.name).await?;
        let started = self.ledger.mark().await?.stamp;
        let comparison = Comparer { inventory, findings: Mutex::default() };
        let period = self.history(object);
        let whole = Window::whole(period, self.base.count(object, period, Count::All).await?);
        Scan::new(self, &object.name, &comparison).run(vec![whole]).await?;

        let mut findings = comparison.findings.into_inner();
        let entries = findings.met.len() as u64;
        let mut existing = inventory.existing_keys(object, period);
        while let Some(keys) = existing.try_next().await? {
            for key in keys {
                if !findings.met.contains(&key.id()) {
                    findings.suspect(key, Difference::Extra, None);
                }
            }
        }
        self.excuse_moved(inventory, &mut findings).await?;
        if !findings.suspects.is_empty() {
            self.await_feed(&object.name).await?;
        }
        for ids in Vec::from_iter(findings.suspects.keys().copied()).chunks(IDS_PER_QUERY) {
            self.ledger
                .confirmed_since(started, ids)
                .await?
                .iter()
                .for_each(|id| findings.clear(id));
        }
        let mut unchecked = 0;
        if period.from.is_some() {
            let earlier = Period { from: None, until: period.from };
            unchecked = inventory.live_rows(object, earlier).await?;
        }
        if unchecked > 0 {
            tracing::warn!("{}: {unchecked} rows before `since` were not compared", object.name);
        } else if period.from > state.since {
            // The ledger counts that history as loaded, and its rows may have been deleted by hand.
            tracing::warn!(
                "{0}: the history before `since` was not compared. If `status` doubts this \
                 object, run `onecdc load {0}`",
                object.name
            );
        } else if findings.suspects.is_empty() {
            self.ledger.verified(&object.name, started).await?;
        }
        let count =
            |kind| findings.suspects.values().filter(|found| **found == kind).count() as u64;
        Ok(Verdict {
            entries,
            missing: count(Difference::Missing),
            extra: count(Difference::Extra),
            differing: count(Difference::Differing),
            examples: findings.examples.into_values().collect(),
        })
    }

    /// Compares only the numbers of live rows. If they differ, it asks again after the next poll.
    pub async fn verify_counts(&self, object: &Arc<Object>) -> Result<Counts> {
        let period = self.history(object);
        let count = async || {
            let source = self.base.count(object, period, Count::Live).await?.ok_or_else(|| {
                Error::new(Kind::Rejected, "1C does not count it").with_remedy("Verify it in full")
            })?;
            Ok::<_, Error>(Counts {
                source,
                replica: self.inventory()?.live_rows(object, period).await?,
            })
        };
        let counts = count().await?;
        if counts.source == counts.replica {
            return Ok(counts);
        }
        self.await_feed(&object.name).await?;
        count().await
    }

    /// An entry that moves between pages is not met, although 1C has it.
    async fn excuse_moved(&self, inventory: &dyn Inventory, findings: &mut Findings) -> Result<()> {
        let metadata = self.metadata().await?;
        let mut extras = Vec::from_iter(findings.examples.values().cloned());
        extras.retain(|example| example.difference == Difference::Extra);
        for Example { key, .. } in extras {
            let mut found = self.look_up(&metadata, &key).await?.unwrap_or_default();
            found.retain(|change| matches!(change, Change::Put(_)) && *change.key() == key);
            findings.compare(inventory, &found).await?;
        }
        Ok(())
    }
}

struct Comparer<'a> {
    inventory: &'a dyn Inventory,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    met: HashSet<EntryId>,
    suspects: HashMap<EntryId, Difference>,
    examples: BTreeMap<EntryId, Example>,
}

#[async_trait]
impl Destination for Comparer<'_> {
    async fn await_turn(&self) -> Result<()> {
        Ok(())
    }

    async fn take(&self, page: Option<(Watermark, &[Change])>, _: Advance<'_>) -> Result<()> {
        let Some((_, changes)) = page else { return Ok(()) };
        self.findings.lock().await.compare(self.inventory, changes).await
    }
}

impl Findings {
    async fn compare(&mut self, inventory: &dyn Inventory, changes: &[Change]) -> Result<()> {
        let (mut stored, mut has_gone_rows) = (HashMap::new(), false);
        if let Some(object) = changes.iter().find_map(Change::object) {
            let keys: Vec<_> =
                changes.iter().filter(|c| c.object().is_some()).map(|c| c.key().clone()).collect();
            let existing = inventory.existing_entries(object, &keys).await?;
            has_gone_rows = existing.is_none();
            let entries = match existing {
                Some(entries) => entries,
                None => inventory.entries(object, &keys).await?,
            };
            stored.extend(entries.into_iter().map(|entry| (entry.key.id(), entry)));
        }
        for change in changes {
            let (id, key) = (change.id(), change.key().clone());
            self.met.insert(id);
            self.clear(&id);
            match (change, stored.get(&id)) {
                (Change::Put(entry), None) if entry.rows.iter().any(|rows| !rows.is_empty()) => {
                    self.suspect(key, Difference::Missing, None);
                }
                (Change::Put(entry), Some(stored)) => {
                    if let Some(detail) = first_difference(entry, stored, has_gone_rows) {
                        self.suspect(key, Difference::Differing, Some(detail));
                    }
                }
                (Change::Park(letter), _) => {
                    let detail = format!("it cannot be read: {}", letter.cause);
                    self.suspect(key, Difference::Differing, Some(detail));
                }
                (Change::Put(_) | Change::Delete(..), _) => {}
            }
        }
        Ok(())
    }

    fn suspect(&mut self, key: Key, difference: Difference, detail: Option<String>) {
        self.suspects.insert(key.id(), difference);
        if self.examples.len() < MOST_EXAMPLES {
            self.examples.insert(key.id(), Example { key, difference, detail });
        }
    }

    fn clear(&mut self, id: &EntryId) {
        self.suspects.remove(id);
        self.examples.remove(id);
    }
}

/// Names the place, but no value: values may be personal. Rows that have left the entry are no
/// difference, and if `stored` has such, any flagged row may be one.
fn first_difference(entry: &Entry, stored: &Entry, has_gone_rows: bool) -> Option<String> {
    for ((table, rows), stored) in entry.object.tables.iter().zip(&entry.rows).zip(&stored.rows) {
        let mut stored: HashMap<_, _> =
            stored.iter().map(|row| (row.project(&table.key), row)).collect();
        for row in rows {
            let Some(twin) = stored.remove(&row.project(&table.key)) else {
                return Some(format!("{} lacks a row", table.name));
            };
            let mut cells = table.columns.iter().zip(row.values.iter().zip(&twin.values));
            if let Some((column, _)) =
                cells.find(|(column, (a, b))| a != b && !column.is_data_version())
            {
                return Some(format!("{}.{} differs", table.name, column.name));
            }
            if row.is_flagged != twin.is_flagged {
                return Some(format!("{}.is_deleted_or_empty differs", table.name));
            }
        }
        if stored.values().any(|row| !(has_gone_rows && row.is_flagged)) {
            return Some(format!("{} has an extra row", table.name));
        }
    }
    None
}
