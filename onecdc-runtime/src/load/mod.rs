//! Full loads: jobs that scan an object, then settle what the scan did not meet.

mod gone;
mod scan;
mod sizer;
mod subconto;
mod window;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use chrono::NaiveDateTime;
use onecdc_core::ledger::{ObjectState, Stamp, Watermark, Write};
use onecdc_core::queue::{Checkpoint, Job, JobId, JobLease, NewJob};
use onecdc_core::{Change, Count, Error, Kind, Metadata, Object, Period, Result, Shape};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(crate) use gone::{FEWEST_IN_MASS_DELETION, mass_deletion};
pub(crate) use scan::{Advance, Destination, Scan};
pub use subconto::missing_subconto;
pub(crate) use window::Window;

use crate::{Runner, Source};

pub(crate) const KIND: &str = "load";
/// The part of a job's progress that is not a window.
const STAGE: &str = "stage";
const MAX_SCANS: u32 = 4;
const AUTOMATIC_PRIORITY: i32 = 100;

/// A full load of one object, for [`Source::queue_load`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Load {
    /// The object's name in 1C.
    pub object: String,
    /// Only entries with a row in this period are read, and only such can be flagged as gone. An
    /// object with no date is loaded whole.
    pub period: Period,
    /// Whether it may flag most of the table as gone.
    pub allow_mass_deletion: bool,
    /// Its place in the queue. Lower runs first.
    pub priority: i32,
    /// The ledger asked for it, and another load may have answered them since.
    is_only_if_wanted: bool,
    /// No person asked for it, although the ledger did not either.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_automatic: bool,
}

impl Load {
    /// A load of all time.
    pub fn new(object: &str) -> Self {
        Self { object: object.to_owned(), ..Self::default() }
    }

    /// The load that a job does, if it does one.
    pub fn of_job(job: &NewJob) -> Option<Self> {
        Self::deserialize(&job.arguments).ok().filter(|_| job.kind == KIND)
    }

    pub(crate) fn wanted(object: &str) -> Self {
        Self { priority: AUTOMATIC_PRIORITY, is_only_if_wanted: true, ..Self::new(object) }
    }

    pub(crate) fn automatic(object: &str) -> Self {
        Self { priority: AUTOMATIC_PRIORITY, is_automatic: true, ..Self::new(object) }
    }

    /// Whether it keeps to `load_hours`.
    pub(crate) fn is_automatic(&self) -> bool {
        self.is_automatic || self.is_only_if_wanted
    }

    /// Its name in the job queue. Loads with one name are the same work.
    pub fn name(&self) -> String {
        let period =
            if self.period == Period::ALL { String::new() } else { format!(" {}", self.period) };
        let forced = if self.allow_mass_deletion { ", allowing mass deletion" } else { "" };
        format!("load {}{period}{forced}", self.object)
    }

    pub(crate) fn to_job(&self, source: &str) -> NewJob {
        NewJob::new(source, KIND, &self.name(), json!(self), self.priority)
    }
}

impl Source {
    /// Queues a load, or finds the same one waiting or running, with the progress that it has made.
    pub async fn queue_load(&self, load: &Load) -> Result<JobId> {
        let id = self.shared.queue.enqueue(&load.to_job(&self.name)).await?;
        self.shared.job_queued.notify_one();
        Ok(id)
    }

    /// The load that the ledger asks for, that a rescan is due for, or that an earlier `since` needs.
    pub(crate) fn wanted_load(&self, metadata: &Metadata, state: &ObjectState) -> Option<Load> {
        let object = metadata.object(&state.name)?;
        let is_rescanned = object.shape == Shape::Record
            && object.class() == "InformationRegister"
            && !self.is_watched(&object.name);
        let is_old = self.settings.rescan.is_some_and(|every| state.loaded_ago >= Some(every));
        let load = Load::wanted(&object.name);
        if state.needs_load || (is_rescanned && is_old) {
            return Some(load);
        }
        let period = Period { until: state.since, ..self.history(object) };
        (period.from < period.until).then_some(Load { period, ..load })
    }
}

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
        let states = source.ledger.objects().await?;
        let state = states.into_iter().find(|state| state.name == object.name).unwrap_or_default();
        let (lease, parked) = (job.lease, AtomicU64::new(0));
        let loading = Loading { source, object, load, is_of_all_time, state, lease, parked };
        loading.run(job, stage).await.map_err(|error| error.within(&loading.object.name))
    }
}

/// One attempt at a load.
struct Loading<'a> {
    source: &'a Source,
    object: Arc<Object>,
    /// With the period that `since` leaves of it.
    load: Load,
    /// Whether that is all that `since` leaves of the object.
    is_of_all_time: bool,
    /// What the ledger knew of the object when this attempt began.
    state: ObjectState,
    lease: JobLease,
    /// The entries that this attempt has parked during its last scan.
    parked: AtomicU64,
}

/// How far a load has come, apart from its windows.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Stage {
    /// The last stamp before the first scan. What was not confirmed since, the load has not met.
    started: Stamp,
    /// The table's live rows before the first scan.
    rows_before: u64,
    /// The number of this scan, from 1.
    scan: u32,
    /// Live rows of the period before this scan, in 1C and in the replica.
    counted: Option<u64>,
    stored: u64,
    /// The first moment that it loads.
    #[serde(default)]
    since: Option<NaiveDateTime>,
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
        let states = ledger.objects().await?;
        if let Some(gap) = missing_subconto(&self.object)
            && !states.iter().any(|own| own.name == self.object.name && own.loaded_ago.is_some())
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
        let states = source.ledger.objects().await?;
        let is_in_feed = source.is_watched(&self.object.name)
            || states.iter().any(|state| state.name == self.object.name && state.is_in_feed);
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

    async fn stored_rows(&self, period: Period) -> Result<u64> {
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
        if self.state.loaded_ago.is_some() {
            self.source.ask_for_watched_movements(changes).await?;
        }
        let write = Write::page(mark, Some(checkpoint));
        let summary = self.source.write_page(write, changes).await?;
        // An entry that an earlier page or the feed has just parked is not in the summary.
        let unreadable = changes.iter().filter(|change| matches!(change, Change::Park(_))).count();
        self.parked.fetch_add(summary.parked.max(unreadable as u64), Relaxed);
        Ok(())
    }
}

pub(crate) fn source_of<'a>(sources: &'a [Arc<Source>], job: &Job) -> Result<&'a Source> {
    let source = sources.iter().find(|source| source.name == job.work.source);
    source.map(Arc::as_ref).ok_or_else(|| Error::new(Kind::Config, "its source is not configured"))
}

pub(crate) fn unreadable(error: serde_json::Error) -> Error {
    Error::new(Kind::Rejected, format!("the job's record in the queue is damaged: {error}"))
}
