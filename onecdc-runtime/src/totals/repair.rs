//! Reads again the record sets behind totals that differ.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::TryStreamExt;
use onecdc_core::watch::Slice;
use onecdc_core::{Change, Key, Object, Result};
use tokio_util::sync::CancellationToken;

use super::TotalsVerdict;
use crate::retry::unless_stopped;
use crate::watch::Columns;
use crate::{Runtime, Source};

/// With more sets than this in one period, a load of that period is the cheaper repair.
const MOST_REREAD: usize = 300;

impl Runtime {
    /// Compares a register's totals, and reads again only the record sets that make them differ.
    /// Gives what it found at first and, if that was a difference, whether it is gone. Refuses if
    /// 1C lacks most of the stored sets.
    pub async fn repair_totals(
        &self,
        source: &Source,
        register: &Arc<Object>,
        stop: &CancellationToken,
    ) -> Result<(TotalsVerdict, Option<bool>)> {
        unless_stopped(stop, source.prepare(register)).await?;
        let found = unless_stopped(stop, source.verify_totals(register)).await?;
        if found.differing == 0 {
            return Ok((found, None));
        }
        if unless_stopped(stop, source.hold_most(register, &found.slices)).await? {
            unless_stopped(stop, source.guard_against_another_base(register)).await?;
        }
        for slice in &found.slices {
            let keys = unless_stopped(stop, source.differing_sets(register, slice)).await?;
            let keys = (keys.len() <= MOST_REREAD).then_some(keys);
            self.read_again(source, register, keys, slice.period, stop).await?;
        }
        let again = unless_stopped(stop, source.verify_totals(register)).await?;
        Ok((found, Some(again.differing == 0)))
    }
}

impl Source {
    /// Whether these slices together hold most of the register's stored rows.
    async fn hold_most(&self, register: &Arc<Object>, slices: &[Slice]) -> Result<bool> {
        let (inventory, columns, mut held) = (self.inventory()?, [register.table().owner[0]], 0);
        for slice in slices {
            let mut stored = inventory.own_rows(register, slice, &columns);
            while let Some(rows) = stored.try_next().await? {
                held += rows.len() as u64;
            }
        }
        Ok(held * 2 > inventory.live_rows(register, self.history(register)).await?)
    }

    /// The entries that have a row in the slice on one side only, or enough of them to need a load.
    async fn differing_sets(&self, register: &Arc<Object>, slice: &Slice) -> Result<Vec<Key>> {
        let columns = Columns::of(register, false)?;
        let mut ours = HashSet::new();
        let mut stored = self.inventory()?.own_rows(register, slice, &columns.0);
        while let Some(rows) = stored.try_next().await? {
            ours.extend(rows.into_iter().map(|row| row.values));
        }
        let names = columns.names(register);
        let mut listed = self.base.list(register, &names, slice)?;
        let places =
            Vec::from_iter(names.iter().filter_map(|it| listed.object.table().position(it)));
        let mut keys = BTreeSet::new();
        while let Some(batch) = listed.batches.try_next().await? {
            for change in batch.changes {
                let row =
                    if let Change::Put(entry) = &change { entry.rows[0].first() } else { None };
                if !row.is_some_and(|row| ours.remove(&row.project(&places))) {
                    keys.insert(change.key().clone());
                }
            }
            if keys.len() > MOST_REREAD {
                break;
            }
        }
        let key_length = register.key_columns().len();
        keys.extend(ours.iter().map(|values| Key::new(register, &values[..key_length])));
        Ok(keys.into_iter().filter(|key| !key.parts.is_empty()).collect())
    }
}
