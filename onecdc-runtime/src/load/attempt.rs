//! One attempt at a load: its scans, and the counts that tell whether they have missed anything.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use chrono::NaiveDateTime;
use onecdc_core::ledger::{ObjectState, Stamp, Watermark};
use onecdc_core::queue::{Checkpoint, Job, JobLease};
use onecdc_core::{Change, Count, Error, Kind, Object, Period, Result, Shape};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::{Advance, Destination, Load, Scan, Window, missing_subconto};
use crate::workers::{source_of, unreadable};
use crate::{Runner, Source};

/// The part of a job's progress that is not a window.
const STAGE: &str = "stage";
const MAX_SCANS: u32 = 4;

pub(crate) struct Loader(pub(crate) Vec<Arc<Source>>);

#[async_trait]
impl Runner for Loader {
    async fn run(&self, job: &Job) -> Result<()> {
        let source = source_of(&self.0, job)?;
        let mut load = Load::deserialize(&job.work.arguments).map_err(unreadable)?;
        let object = source.find_object(&load.object).await?;
        let is_of_all_time = object.date.is_none() || load.period == Period::ALL;
        let asked = if is_of_all_time { Period::ALL } else { load.period };
        load.period = asked.since(source.history(&object).from);
        let stage =
            job.progress.get(STAGE).map(Stage::deserialize).transpose().map_err(unreadable)?;
        if let Some(stage) = stage {
            // Its windows were cut under the `since` of its first attempt.
            load.period = asked.since(stage.since);
        }
        let is_empty = load.period.until.is_some_and(|until| load.period.from >= Some(until));
        if is_empty && load.is_automatic() {
            return Ok(());
        } else if is_empty && load.period != asked {
            return Err(Error::new(Kind::Config, "the whole period is before `since`")
                .with_remedy("Set an earlier `since`, which loads the difference"));
        } else if !is_of_all_time && load.period != asked {
            tracing::warn!("`since` leaves earlier dates out, so the load is {}", load.period);
        }
        let state = source.object_state(&object.name).await?;
        let (lease, parked, same_base) = (job.lease, AtomicU64::new(0), OnceCell::new());
        let began = Instant::now();
        let loading = Loading {
            source,
            object,
            load,
            is_of_all_time,
            state,
            lease,
            parked,
            same_base,
            began,
        };
        loading.run(job, stage).await.map_err(|error| error.within(&loading.object.name))
    }
}

/// One attempt at a load.
pub(super) struct Loading<'a> {
    pub(super) source: &'a Source,
    pub(super) object: Arc<Object>,
    /// With the period that `since` leaves of it.
    pub(super) load: Load,
    /// Whether that is all that `since` leaves of the object.
    pub(super) is_of_all_time: bool,
    /// What the ledger knew of the object when this attempt began.
    state: ObjectState,
    pub(super) lease: JobLease,
    /// The entries that this attempt has parked during its last scan.
    parked: AtomicU64,
    /// Set once this attempt has no reason to think that the base was replaced.
    pub(super) same_base: OnceCell<()>,
    began: Instant,
}

/// How far a load has come, apart from its windows.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Stage {
    /// The last stamp before the first scan. What was not confirmed since, the load has not met.
    pub(super) started: Stamp,
    /// The table's live rows before the first scan.
    pub(super) rows_before: u64,
    /// The number of this scan, from 1.
    pub(super) scan: u32,
    /// Live rows of the period before this scan, in 1C and in the replica.
    pub(super) counted: Option<u64>,
    pub(super) stored: u64,
    /// The first moment that it loads.
    #[serde(default)]
    pub(super) since: Option<NaiveDateTime>,
}

impl Loading<'_> {
    async fn run(&self, job: &Job, stage: Option<Stage>) -> Result<()> {
        let windows = job.progress.iter().filter(|(name, _)| *name != STAGE);
        let windows = windows.map(|(_, part)| Window::deserialize(part).map_err(unreadable));
        let mut windows = windows.collect::<Result<Vec<_>>>()?;
        let mut stage = match stage {
            Some(stage) => stage,
            None if self.is_answered().await? => return Ok(()),
            None if !self.prepare().await? => return self.leave_parked().await,
            None => self.begin(&mut windows).await?,
        };
        loop {
            Scan::new(self.source, &self.object.name, self)
                .run(std::mem::take(&mut windows))
                .await?;
            let needs_second_look = self.settle_unmet(self.load.period, stage).await?;
            if !needs_second_look && !self.is_short(stage).await? {
                break;
            }
            stage = self.begin_scan(Stage { scan: stage.scan + 1, ..stage }, &mut windows).await?;
        }
        self.settle_earlier(stage).await?;
        let (Period { from, until }, known) = (self.load.period, self.state.since);
        let reaches_further = from < known && until.is_none_or(|until| Some(until) >= known);
        if (self.is_of_all_time && from != known) || reaches_further {
            self.source.ledger.loaded_since(&self.object.name, from).await?;
        }
        if self.is_of_all_time {
            self.source.ledger.loaded(&self.object.name, stage.started).await?;
        }
        self.source.committed.notify_one();
        tracing::info!("loaded");
        Ok(())
    }

    async fn is_answered(&self) -> Result<bool> {
        if !self.load.is_only_if_wanted {
            return Ok(false);
        }
        let wanted = self.source.wanted_load(&*self.source.metadata().await?, &self.state);
        let is_wanted =
            wanted.is_some_and(|load| !self.is_of_all_time || load.period == Period::ALL);
        Ok(self.state.loaded_ago.is_some() && !is_wanted)
    }

    /// Tables change before the load's first stamp, so that it answers the request that this makes.
    /// `false` if no table can hold the object.
    async fn prepare(&self) -> Result<bool> {
        let prepare = |_| async {
            self.source.prepare(&self.source.find_object(&self.object.name).await?).await
        };
        self.source.with_metadata(prepare).await
    }

    /// The object's dead letter says what to do, and asks for a load once that is done.
    async fn leave_parked(&self) -> Result<()> {
        let ledger = &self.source.ledger;
        ledger.objects().await?;
        ledger.loaded(&self.object.name, ledger.mark().await?.stamp).await
    }

    async fn begin(&self, windows: &mut Vec<Window>) -> Result<Stage> {
        let ledger = &self.source.ledger;
        // This also dates the requests and doubts so far, so that the load answers them.
        let state = self.source.object_state(&self.object.name).await?;
        if let Some(gap) = missing_subconto(&self.object)
            && state.loaded_ago.is_none()
        {
            tracing::warn!("{gap}");
        }
        let started = ledger.mark().await?.stamp;
        let rows_before = self.stored_rows(self.source.history(&self.object)).await?;
        let since = self.load.period.from;
        let stage = Stage { started, rows_before, scan: 1, counted: None, stored: 0, since };
        self.begin_scan(stage, windows).await
    }

    async fn begin_scan(&self, mut stage: Stage, windows: &mut Vec<Window>) -> Result<Stage> {
        let (base, period) = (&self.source.base, self.load.period);
        let rows = base.count(&self.object, period, Count::All).await?;
        if rows.is_some() {
            stage.counted = base.count(&self.object, period, Count::Live).await?;
            stage.stored = self.stored_rows(period).await?;
        }
        self.parked.store(0, Relaxed);
        let whole = Window::whole(period, rows);
        let mut checkpoint = Checkpoint::new(self.lease);
        checkpoint.set.extend([(STAGE.to_owned(), json!(stage)), (whole.name(), json!(whole))]);
        checkpoint.expected_rows = rows.map(|rows| rows.saturating_mul(stage.scan.into()));
        self.source.shared.queue.checkpoint(&checkpoint).await?;
        windows.push(whole);
        Ok(stage)
    }

    /// Whether another scan may find more. An entry that moves between pages can be passed over,
    /// and only the feed or a count tells. Fails if rows are lacking that no scan finds.
    async fn is_short(&self, stage: Stage) -> Result<bool> {
        let (source, period) = (self.source, self.load.period);
        let Some(before) = stage.counted.filter(|_| source.ledger.inventory().is_some()) else {
            return Ok(false);
        };
        let now = source.base.count(&self.object, period, Count::Live).await?.unwrap_or(before);
        let state = source.object_state(&self.object.name).await?;
        let is_in_feed = state.is_in_feed || source.settings.watches(&self.object.name);
        // New entries can hide a missed one, but on a busy base they never stop coming.
        let expected = if is_in_feed || stage.scan > 1 { before.min(now) } else { now };
        let stored = self.stored_rows(period).await?;
        let parked = self.parked.load(Relaxed);
        let lacking = expected.saturating_sub(stored + parked);
        if lacking == 0 {
            return Ok(false);
        }
        let is_steady = before == now && stored == stage.stored;
        if stage.scan == 1 || (!is_steady && stage.scan < MAX_SCANS) {
            tracing::info!("1C counts {expected} rows and {stored} are stored: scanning again");
            return Ok(true);
        }
        let message =
            format!("1C counts {expected} rows, but {} scans stored {stored}", stage.scan);
        // Nobody knows how many rows a parked record set has, and no count of a busy base is exact.
        if (parked > 0 && self.object.shape == Shape::RecordSet) || lacking <= before.abs_diff(now)
        {
            tracing::warn!("{message}");
            return Ok(false);
        }
        if self.is_filled_by_feed(expected, parked).await? {
            return Ok(false);
        }
        Err(Error::new(Kind::Rejected, message).with_remedy(
            "The rows that came are stored, but the object is not loaded. Check that nothing \
             between 1C and onecdc drops rows, and that no two keys in 1C differ only in \
             trailing spaces. Then load it again",
        ))
    }

    /// What 1C has counted may be on its way through the feed.
    async fn is_filled_by_feed(&self, expected: u64, parked: u64) -> Result<bool> {
        let (source, period) = (self.source, self.load.period);
        source.await_feed(&self.object.name).await?;
        let now = source.base.count(&self.object, period, Count::Live).await?;
        Ok(self.stored_rows(period).await? + parked >= expected.min(now.unwrap_or(expected)))
    }

    pub(super) async fn stored_rows(&self, period: Period) -> Result<u64> {
        // Its key may have changed since this attempt began, and with that its table.
        let object = self.source.find_object(&self.object.name).await?;
        match self.source.ledger.inventory() {
            Some(inventory) => inventory.live_rows(&object, period).await,
            None => Ok(0),
        }
    }
}

#[async_trait]
impl Destination for Loading<'_> {
    async fn await_turn(&self) -> Result<()> {
        self.source.ledger.yield_to_packets().await
    }

    async fn take(&self, page: Option<(Watermark, &[Change])>, advance: Advance<'_>) -> Result<()> {
        let mut checkpoint = Checkpoint::new(self.lease);
        checkpoint.remove.extend(advance.from.iter().map(Window::name));
        checkpoint.set.extend(advance.to.iter().map(|window| (window.name(), json!(window))));
        checkpoint.rows = advance.rows;
        let Some((mark, changes)) = page else {
            return self.source.shared.queue.checkpoint(&checkpoint).await;
        };
        self.guard_new_entries(changes).await?;
        let summary = self.source.store_page(mark, Some(checkpoint), changes).await?;
        // An entry that an earlier page or the feed has just parked is not in the summary.
        let unreadable = changes.iter().filter(|change| matches!(change, Change::Park(_))).count();
        self.parked.fetch_add(summary.parked.max(unreadable as u64), Relaxed);
        if summary.doubtful > 0 {
            // If a recorder's type was withdrawn unseen, each of its sets would be read by key.
            self.source.metadata_since(self.began, Vec::new()).await?;
        }
        Ok(())
    }
}
