//! Reads again the record sets behind totals that differ.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::TryStreamExt;
use onecdc_core::watch::Slice;
use onecdc_core::{Change, Key, Object, Result};
use tokio_util::sync::CancellationToken;

use super::TotalsVerdict;
use crate::retry::unless_stopped;
use crate::{Load, Runtime, Source};

/// With more sets than this in one period, a load of that period is the cheaper repair.
const MOST_REREAD: usize = 300;

impl Runtime {
    /// Compares a register's totals, and reads again only the record sets that make them differ.
    /// Gives what it found at first and, if that was a difference, whether it is gone.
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
        for slice in &found.slices {
            let keys = unless_stopped(stop, source.differing_sets(register, slice)).await?;
            let step = format!("reading {} entries again", keys.len());
            let reread =
                unless_stopped(stop, source.announce(register, &step, source.reread(&keys)));
            // Only a load can flag what 1C will not say is gone.
            if keys.len() > MOST_REREAD || !reread.await?.is_empty() {
                let mut load = Load::new(&register.name);
                load.period = slice.period;
                let job = source.queue_load(&load).await?;
                source.announce(register, "loading", self.run_jobs(&[job], stop)).await?;
            }
        }
        let again = unless_stopped(stop, source.verify_totals(register)).await?;
        Ok((found, Some(again.differing == 0)))
    }
}

impl Source {
    /// The entries that have a row in the slice on one side only, or enough of them to need a load.
    async fn differing_sets(&self, register: &Arc<Object>, slice: &Slice) -> Result<Vec<Key>> {
        let table = register.table();
        let is_compared = |at: &usize| {
            let column = &table.columns[*at];
            !table.owner.contains(at) && !column.is_derived && !column.is_storage()
        };
        let columns =
            table.owner.iter().copied().chain((0..table.columns.len()).filter(is_compared));
        let columns = Vec::from_iter(columns);
        let mut ours = HashSet::new();
        let mut stored = self.inventory()?.own_rows(register, slice, &columns);
        while let Some(rows) = stored.try_next().await? {
            ours.extend(rows.into_iter().map(|row| row.values));
        }
        let names = Vec::from_iter(columns.iter().map(|&at| table.columns[at].name.clone()));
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
        keys.extend(ours.iter().map(|values| Key::new(register, &values[..table.owner.len()])));
        Ok(keys.into_iter().filter(|key| !key.parts.is_empty()).collect())
    }
}
