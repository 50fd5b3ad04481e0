//! Stops a repair or a sweep before its first write, if the base may have been emptied or replaced.
//!
//! A read by key has no guard. A load has one, but first stores the other base's entries, and
//! among those the old ones may no longer be most of the table when it is tried again.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures::TryStreamExt;
use onecdc_core::{Change, Key, Object, Period, Result};

use crate::Source;
use crate::load::{FEWEST_IN_MASS_DELETION, mass_deletion};

/// How many stored entries tell whether this is still their base.
const SAMPLE: usize = 25;

impl Source {
    /// Fails if 1C lacks most of a sample of the live entries. `listed` are keys that differ.
    pub(crate) async fn guard_against_another_base(
        &self,
        object: &Arc<Object>,
        listed: &[Key],
    ) -> Result<()> {
        let sample = self.sample(object, listed).await?;
        if (sample.len() as u64) < FEWEST_IN_MASS_DELETION {
            return Ok(());
        }
        let metadata = self.metadata().await?;
        let found = self.search(&metadata, object, &sample).await?;
        let found: HashSet<_> = found.iter().filter(|it| exists(it)).map(Change::id).collect();
        let mut lacking = 0;
        for key in sample.iter().filter(|key| !found.contains(&key.id())) {
            match self.look_up(&metadata, key).await? {
                Ok(changes) if changes.iter().any(exists) => {}
                Err(cause) if cause.is_transient() => return Err(cause),
                _ => lacking += 1,
            }
        }
        if lacking < FEWEST_IN_MASS_DELETION || lacking * 2 <= sample.len() as u64 {
            return Ok(());
        }
        let lacking = format!("{lacking} of the {} stored entries tried", sample.len());
        Err(mass_deletion(&object.name, &lacking))
    }

    /// Empty if 1C has listed a stored entry under another name of a type. The base is then the
    /// same, but may not answer to the stored keys.
    async fn sample(&self, object: &Arc<Object>, listed: &[Key]) -> Result<Vec<Key>> {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        listed.iter().for_each(|key| names.entry(untyped(object, key)).or_default().push(key));
        let mut sample = BTreeMap::new();
        let mut live = self.inventory()?.live_keys(object, Period::ALL);
        while let Some(keys) = live.try_next().await? {
            for key in keys {
                if names.get(&untyped(object, &key)).into_iter().flatten().any(|it| **it != key) {
                    return Ok(Vec::new());
                }
                // An id is a digest, so the least ones are spread over the whole table.
                sample.insert(key.id(), key);
                if sample.len() > SAMPLE {
                    sample.pop_last();
                }
            }
        }
        Ok(sample.into_values().collect())
    }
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
