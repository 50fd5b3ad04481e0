use std::sync::{Arc, OnceLock};
use std::time::Duration;

use chrono::{Local, NaiveDateTime};
use onecdc_core::ledger::{Ledger, ObjectState};
use onecdc_core::queue::Queue;
use onecdc_core::runs::Runs;
use onecdc_core::{ChangeSource, Error, Inventory, Kind, NodeName, Object, Period, Result, Shape};
use tokio::sync::{Notify, Semaphore};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::metadata_cache::MetadataCache;
use crate::observer::{Observation, Observer, Stage};
use crate::{Hours, Pattern};

/// One infobase and its replica, from [`Runtime::add_source`](crate::Runtime::add_source).
pub struct Source {
    pub(crate) name: String,
    pub(crate) base: Arc<dyn ChangeSource>,
    pub(crate) ledger: Arc<dyn Ledger>,
    pub(crate) settings: Settings,
    pub(crate) metadata: MetadataCache,
    pub(crate) shared: Arc<Shared>,
    /// A commit may have asked for a load or a re-read.
    pub(crate) committed: Notify,
    /// The latest runtime lacks it, so its jobs return to the queue.
    pub(crate) replaced: CancellationToken,
}

/// How one [`Source`] is read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The nodes to read, in parallel.
    pub nodes: Vec<NodeName>,
    /// Objects that are loaded, and then followed by asking, with no exchange plan.
    pub watch: Vec<Pattern>,
    /// How far back each poll compares a watched object that has dates. 45 days by default.
    pub recent: Duration,
    /// How often a watched object is compared over all time. A day by default.
    pub sweep: Duration,
    /// Loads, sweeps and comparisons leave out what is dated before this.
    pub since: Option<NaiveDateTime>,
    /// Automatic loads and sweeps run only in these hours.
    pub load_hours: Option<Hours>,
    /// Objects that are loaded up front, whether or not they ever change.
    pub load: Vec<Pattern>,
    /// Whether an object's first appearance in a packet, and a gap, start full loads. On by default.
    pub automatic_full_load: bool,
    /// How long after its last full load an independent information register is loaded again,
    /// since its changes may never appear in a packet. A day by default.
    pub rescan: Option<Duration>,
    /// The pause after an empty packet, and the least between two polls of a watched object. A minute by default.
    pub poll: Duration,
    /// The time within which 1C is assumed to end any selection. 15 minutes by default.
    pub settle: Duration,
    /// How long a silent process keeps a node or a job. 12 seconds by default.
    pub lease: Duration,
    /// How often `$metadata` is fetched when nothing suggests a change. An hour by default.
    pub metadata_refresh: Duration,
    /// How many jobs run on the base at once, over all processes. 2 by default.
    pub max_jobs: u32,
    /// How many windows of one load are read at once. 3 by default.
    pub parallel_windows: usize,
    /// The size in bytes that a page aims at. 8 MB by default.
    pub page_size: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            watch: Vec::new(),
            recent: Duration::from_hours(45 * 24),
            sweep: Duration::from_hours(24),
            since: None,
            load_hours: None,
            load: Vec::new(),
            automatic_full_load: true,
            rescan: Some(Duration::from_hours(24)),
            poll: Duration::from_secs(60),
            settle: Duration::from_secs(15 * 60),
            lease: Duration::from_secs(12),
            metadata_refresh: Duration::from_secs(3600),
            max_jobs: 2,
            parallel_windows: 3,
            page_size: 8_000_000,
        }
    }
}

impl Settings {
    /// Whether `watch` names the object with this name in 1C.
    pub fn watches(&self, object: &str) -> bool {
        self.watch.iter().any(|pattern| pattern.matches_object(object))
    }

    /// Whether the object is a watched register that has a recorder. Load it after the documents:
    /// otherwise their loads have its record sets read again.
    pub fn watches_movements(&self, object: &Object) -> bool {
        object.shape == Shape::RecordSet && self.watches(&object.name)
    }
}

/// What the sources of one process have in common. The turns bound its memory.
pub(crate) struct Shared {
    pub(crate) queue: Arc<dyn Queue>,
    pub(crate) job_queued: Notify,
    /// Packets that are staged while they still arrive. Each can hold a database connection for as
    /// long as its base stalls.
    pub(crate) arriving_packets: Semaphore,
    pub(crate) large_packets: Semaphore,
    /// Apart from packets, so that loads cannot starve the feed.
    pub(crate) pages: Semaphore,
    pub(crate) observer: OnceLock<Arc<dyn Observer>>,
    /// `$metadata` on its way to or from a ledger. No base is waited for during such a turn.
    pub(crate) documents: Semaphore,
}

impl Shared {
    pub(crate) fn new(queue: Arc<dyn Queue>) -> Self {
        Self {
            queue,
            job_queued: Notify::new(),
            arriving_packets: Semaphore::new(2),
            large_packets: Semaphore::new(2),
            pages: Semaphore::new(3),
            observer: OnceLock::new(),
            documents: Semaphore::new(2),
        }
    }

    pub(crate) fn tell(&self, source: &str, observation: Observation<'_>) {
        let is_stop = matches!(observation, Observation::Failure(Kind::Stopped));
        if let Some(observer) = self.observer.get().filter(|_| !is_stop) {
            observer.observe(source, observation);
        }
    }

    pub(crate) fn runs(&self) -> Result<&dyn Runs> {
        self.queue.runs().ok_or_else(|| Error::new(Kind::Config, "this job queue keeps no runs"))
    }
}

impl Source {
    /// Its name in logs and in the job queue.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it is read.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Its infobase.
    pub fn base(&self) -> &dyn ChangeSource {
        &*self.base
    }

    /// What the ledger knows of each object.
    pub async fn object_states(&self) -> Result<Vec<ObjectState>> {
        self.ledger.objects().await
    }

    /// What the ledger knows of one object, which may be nothing.
    pub(crate) async fn object_state(&self, object: &str) -> Result<ObjectState> {
        let states = self.ledger.objects().await?;
        Ok(states.into_iter().find(|state| state.name == object).unwrap_or_default())
    }

    /// Whether the object has been loaded, and no other load is asked for.
    pub(crate) async fn is_loaded(&self, object: &str) -> Result<bool> {
        let state = self.object_state(object).await?;
        Ok(state.loaded_ago.is_some() && !state.needs_load)
    }

    pub(crate) fn inventory(&self) -> Result<&dyn Inventory> {
        self.ledger
            .inventory()
            .ok_or_else(|| Error::new(Kind::Config, "the sink cannot be read back"))
    }

    /// The part of the object's history that `since` leaves.
    pub(crate) fn history(&self, object: &Object) -> Period {
        Period::ALL.since(self.settings.since.filter(|_| object.date.is_some()))
    }

    /// How long until `load_hours` begin. `None` while automatic loads may run.
    pub(crate) fn closed_to_loads_for(&self) -> Option<Duration> {
        self.settings.load_hours?.closed_for(Local::now().time())
    }

    pub(crate) fn tell(&self, observation: Observation<'_>) {
        self.shared.tell(&self.name, observation);
    }

    pub(crate) async fn timed<T>(&self, stage: Stage, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let outcome = work.await;
        self.tell(Observation::Stage(stage, began.elapsed()));
        outcome
    }

    /// Shows operators an error that came under no lease. It has been logged, so it can be lost.
    pub(crate) async fn note_error(&self, node: Option<&NodeName>, error: &Error) {
        self.tell(Observation::Failure(error.kind()));
        if error.kind() != Kind::Stopped {
            let note = self.ledger.note_error(node, error);
            let _ = tokio::time::timeout(Duration::from_secs(1), note).await;
        }
    }
}
