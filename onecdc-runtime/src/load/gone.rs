//! Settles the stored entries that a scan did not meet. Absence alone proves little.

use futures::stream::{BoxStream, StreamExt, TryStreamExt};
use onecdc_core::ledger::{Stamp, Write};
use onecdc_core::queue::Checkpoint;
use onecdc_core::{Change, Inventory, Key, Period, Result};

use super::attempt::{Loading, Stage};
use crate::another_base::{FEWEST_IN_MASS_DELETION, Proof, mass_deletion, or_no_answer, sample};

/// With more than this to look up, a second scan costs 1C less.
const MOST_LOOKUPS: u64 = 1000;

type Keys<'a> = BoxStream<'a, Result<Vec<Key>>>;
/// A batch of stored entries: how many there are, and those that nothing has confirmed.
type Unmet = (u64, Vec<Key>);

impl Loading<'_> {
    /// Reads again the stored entries that `since` keeps out of the scans.
    pub(super) async fn settle_earlier(&self, stage: Stage) -> Result<()> {
        let inventory = self.source.ledger.inventory().filter(|_| self.is_of_all_time);
        let Some((inventory, since)) = inventory.zip(self.load.period.from) else { return Ok(()) };
        let period = Period { from: None, until: Some(since) };
        let mut batches = self.unmet(inventory.existing_keys(&self.object, period), stage);
        while let Some((_, keys)) = batches.try_next().await? {
            self.source.reread_by_filter(Some(self.lease), &self.object.name, &keys).await?;
        }
        let stage =
            Stage { rows_before: stage.rows_before + self.stored_rows(period).await?, ..stage };
        self.settle_unmet(period, stage).await.map(drop)
    }

    /// Tells whether that takes a second scan.
    pub(super) async fn settle_unmet(&self, period: Period, stage: Stage) -> Result<bool> {
        let Some(inventory) = self.source.ledger.inventory() else { return Ok(false) };
        let existing = || inventory.existing_keys(&self.object, period);
        let (_, unmet) = self.count_unmet(existing(), stage).await?;
        if unmet == 0 {
            return Ok(false);
        }
        if !self.load.allow_mass_deletion && unmet >= FEWEST_IN_MASS_DELETION {
            self.guard(inventory, period, stage).await?;
        }

        // An entry that a period's scans miss may have moved out of it, unless its key is its date.
        let is_date_fixed =
            self.object.date.is_some_and(|date| self.object.table().owner.contains(&date));
        let can_scans_tell = period == Period::ALL || (is_date_fixed && period == self.load.period);
        let skips_lookups = can_scans_tell && unmet > MOST_LOOKUPS;
        if skips_lookups && stage.scan == 1 {
            return Ok(true);
        }
        let (mut batches, mut unsettled) = (self.unmet(existing(), stage), 0);
        while let Some((_, mut keys)) = batches.try_next().await? {
            if !skips_lookups {
                let unknown = self.source.reread_for(Some(self.lease), &keys).await?;
                keys = unknown.into_iter().map(|(key, _)| key).collect();
            }
            if can_scans_tell && stage.scan > 1 {
                self.flag(stage, keys).await?;
            } else {
                unsettled += keys.len();
            }
        }
        if unsettled > 0 && !can_scans_tell {
            let unknown = format!("1C would not tell whether {unsettled} entries are gone");
            if self.is_of_all_time {
                let doubt = format!("{unknown}, which only a load with no `since` can prove");
                self.source.ledger.doubt(Some(&self.object.name), &doubt).await?;
            } else {
                tracing::warn!("{unknown}: load all time");
            }
        }
        Ok(unsettled > 0 && can_scans_tell)
    }

    /// How many of these entries there are, and how many nothing has confirmed.
    async fn count_unmet(&self, keys: Keys<'_>, stage: Stage) -> Result<(u64, u64)> {
        let add = |(all, unmet), (count, keys): Unmet| async move {
            Ok((all + count, unmet + keys.len() as u64))
        };
        self.unmet(keys, stage).try_fold((0, 0), add).await
    }

    fn unmet<'a>(&'a self, keys: Keys<'a>, stage: Stage) -> BoxStream<'a, Result<Unmet>> {
        let sift = move |mut keys: Vec<Key>| async move {
            let ids: Vec<_> = keys.iter().map(Key::id).collect();
            let met = self.source.ledger.confirmed_since(stage.started, &ids).await?;
            let mut is_met = ids.iter().map(|id| met.contains(id));
            keys.retain(|_| is_met.next() == Some(false));
            Ok((ids.len() as u64, keys))
        };
        keys.and_then(sift).boxed()
    }

    /// A base that was emptied or swapped looks just like one in which nearly all was deleted.
    /// Entries that were marked do not count: people do delete those all at once.
    async fn guard(&self, inventory: &dyn Inventory, period: Period, stage: Stage) -> Result<()> {
        let (live, unmet) =
            self.count_unmet(inventory.live_keys(&self.object, period), stage).await?;
        if unmet < FEWEST_IN_MASS_DELETION {
            return Ok(());
        }
        let rows = self.stored_rows(period).await? as f64 * unmet as f64 / live as f64;
        if rows * 2.0 <= stage.rows_before as f64 {
            return Ok(());
        }
        let keys = self.unmet(inventory.live_keys(&self.object, period), stage);
        let keys = sample(keys.map_ok(|(_, keys)| keys).boxed()).await?;
        if self.source.has_renamed_type(&self.object, &keys).await? {
            return Ok(());
        }
        Err(mass_deletion(&self.object.name, &format!("{unmet} stored entries")))
    }

    /// Another base's entries would hide the loss of the old ones from the next load's guard. So
    /// 1C is asked about the old ones before the first page that brings a new entry.
    pub(super) async fn guard_new_entries(&self, page: &[Change]) -> Result<()> {
        let ledger = &self.source.ledger;
        let is_guarded = !self.load.allow_mass_deletion && ledger.inventory().is_some();
        if !is_guarded || self.same_base.initialized() {
            return Ok(());
        }
        let ids = Vec::from_iter(page.iter().map(Change::id));
        let known = ledger.confirmed_since(Stamp::default(), &ids).await?;
        if ids.iter().all(|id| known.contains(id)) {
            return Ok(());
        }
        self.same_base.get_or_try_init(|| self.check_base()).await.copied()
    }

    /// Tries each period that this load settles, if it could lose most of the table there.
    async fn check_base(&self) -> Result<()> {
        let object = self.source.find_object(&self.object.name).await?;
        let (period, history) = (self.load.period, self.source.history(&object));
        let holds_most = self.is_of_all_time
            || self.stored_rows(period).await? * 2 > self.stored_rows(history).await?;
        let settles_earlier = self.is_of_all_time && period != Period::ALL;
        let periods = [holds_most.then_some(period), settles_earlier.then_some(Period::ALL)];
        for period in periods.into_iter().flatten() {
            let objection = self.source.objection_to_base(&object, period, Proof::Strong).await;
            or_no_answer(objection)?.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Flags entries that two whole scans have missed, unless something has confirmed them since.
    async fn flag(&self, stage: Stage, keys: Vec<Key>) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let object = self.source.find_object(&self.object.name).await?;
        let changes: Vec<_> =
            keys.into_iter().map(|key| Change::Delete(object.clone(), key)).collect();
        let mut mark = self.source.ledger.mark().await?;
        mark.stamp = stage.started;
        self.source.ledger.yield_to_packets().await?;
        let write = Write::page(mark, Some(Checkpoint::new(self.lease)));
        self.source.write_page(write, &changes).await.map(drop)
    }
}
