//! Stops a load, a repair or a sweep, if the base may have been emptied or replaced.
//!
//! It asks before the other base's entries are stored. Among those, the old ones may no longer be
//! most of the table when the work is tried again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use chrono::{NaiveDateTime, TimeDelta};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use onecdc_core::watch::Slice;
use onecdc_core::{Change, Entry, Error, Key, Kind, Object, Period, Result};

use crate::Source;

/// Losing fewer entries is no mass deletion, however small the table.
pub(crate) const FEWEST_IN_MASS_DELETION: u64 = 5;
/// How many stored entries tell whether this is still their base.
const SAMPLE: usize = 25;

/// How sure a refusal must be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Proof {
    /// 1C does not show most of the sample. That must do where no other guard follows.
    Likely,
    /// 1C says that most of it is gone, or four fifths if it is from a period, which is only a
    /// part of the table. A key that gets no answer proves nothing.
    Strong,
}

impl Source {
    /// Fails if 1C lacks most of a sample of the live entries.
    pub(crate) async fn guard_against_another_base(&self, object: &Arc<Object>) -> Result<()> {
        self.objection_to_base(object, Period::ALL, Proof::Likely).await?.map_or(Ok(()), Err)
    }

    /// The refusal, if 1C lacks most of a sample of the period's live entries.
    pub(crate) async fn objection_to_base(
        &self,
        object: &Arc<Object>,
        period: Period,
        proof: Proof,
    ) -> Result<Option<Error>> {
        let mut keys = sample(self.inventory()?.live_keys(object, period)).await?;
        let tried = keys.len();
        let least = match proof {
            Proof::Strong if period != Period::ALL => (tried * 4).div_ceil(5),
            _ => tried / 2 + 1,
        };
        let is_most = |count: usize| count as u64 >= FEWEST_IN_MASS_DELETION && count >= least;
        if !is_most(tried) {
            return Ok(None);
        }
        let metadata = self.metadata().await?;
        let found = or_no_answer(self.search(&metadata, object, &keys).await)?;
        let found: HashSet<_> = found.iter().filter(|it| exists(it)).map(Change::id).collect();
        keys.retain(|key| !found.contains(&key.id()));
        if !is_most(keys.len()) || self.has_renamed_type(object, &keys).await? {
            return Ok(None);
        }
        let mut lacking = keys.len();
        for key in &keys {
            match self.look_up(&metadata, key).await? {
                Ok(changes) if changes.iter().any(exists) => lacking -= 1,
                Err(cause) if cause.is_transient() => return Err(cause),
                Err(_) if proof == Proof::Strong => lacking -= 1,
                _ => {}
            }
            if !is_most(lacking) {
                return Ok(None);
            }
        }
        let entries = format!("{lacking} of the {tried} stored entries tried");
        Ok(Some(mass_deletion(&object.name, &entries)))
    }

    /// Whether 1C lists one of these stored entries under another name of a type. The base is then
    /// the same, but may not answer to the stored keys.
    pub(crate) async fn has_renamed_type(
        &self,
        object: &Arc<Object>,
        keys: &[Key],
    ) -> Result<bool> {
        let columns = Vec::from_iter(object.key_columns().map(|column| column.name.clone()));
        if !columns.iter().any(|name| name.ends_with("_Type")) {
            return Ok(false);
        }
        let stored: HashSet<_> = keys.iter().map(|key| untyped(object, key)).collect();
        let is_renamed =
            |it: &Change| stored.contains(&untyped(object, it.key())) && !keys.contains(it.key());
        let search = async {
            for period in self.periods_of(object, keys).await? {
                let mut batches = self.base.list(object, &columns, &Slice::from(period))?.batches;
                while let Some(batch) = batches.try_next().await? {
                    if batch.changes.iter().any(is_renamed) {
                        return Ok(true);
                    }
                }
            }
            Ok(false)
        };
        or_no_answer(search.await)
    }

    /// The narrowest periods in which 1C would list these stored entries.
    async fn periods_of(&self, object: &Arc<Object>, keys: &[Key]) -> Result<Vec<Period>> {
        if !self.base.filters_by_date(object).await? {
            return Ok(vec![Period::ALL]);
        }
        let entries = self.inventory()?.entries_not_gone(object, keys).await?;
        let date = |entry: &Entry| entry.rows[0].first()?.values[object.date?].as_date_time();
        let second = |from: NaiveDateTime| Period {
            from: Some(from),
            until: from.checked_add_signed(TimeDelta::seconds(1)),
        };
        Ok(BTreeSet::from_iter(entries.iter().filter_map(date)).into_iter().map(second).collect())
    }
}

/// An id is a digest, so the least ones are spread over the whole table.
pub(crate) async fn sample(mut batches: BoxStream<'_, Result<Vec<Key>>>) -> Result<Vec<Key>> {
    let mut sample = BTreeMap::new();
    while let Some(keys) = batches.try_next().await? {
        for key in keys {
            sample.insert(key.id(), key);
            if sample.len() > SAMPLE {
                sample.pop_last();
            }
        }
    }
    Ok(sample.into_values().collect())
}

/// Takes a request that this server refuses, or fails on, for one that has found nothing.
pub(crate) fn or_no_answer<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if !error.is_transient() || error.kind() == Kind::Failed => {
            tracing::debug!(%error, "no answer about the stored entries");
            Ok(T::default())
        }
        outcome => outcome,
    }
}

pub(crate) fn mass_deletion(object: &str, lacking: &str) -> Error {
    let message = format!("1C no longer lists {lacking}, which is most of the table");
    Error::new(Kind::Rejected, message).with_remedy(format!(
        "No row was flagged. If this is the right base and they are really gone, run \
         `onecdc load --allow-mass-deletion {object}`"
    ))
}

fn exists(change: &Change) -> bool {
    match change {
        Change::Put(entry) => !entry.rows[0].is_empty(),
        Change::Park(_) => true,
        Change::Delete(..) => false,
    }
}

/// The parts of a key that stay when a type is renamed.
pub(crate) fn untyped(object: &Object, key: &Key) -> Vec<String> {
    let parts = object.key_columns().zip(&key.parts);
    parts.filter(|it| !it.0.name.ends_with("_Type")).map(|it| it.1.clone()).collect()
}
