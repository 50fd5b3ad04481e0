use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use onecdc_core::extract::{ExtractStore, RuleReader};
use onecdc_core::ledger::Ledger;
use onecdc_core::queue::{Claim, JobId, JobStatus, MAX_FAILURES, Queue};
use onecdc_core::{ChangeSource, NodeName, Result};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use crate::extract::{self, Extractor};
use crate::feed::Reader;
use crate::load::{self, Loader};
use crate::maintenance::Maintenance;
use crate::reload::{self, Reloader};
use crate::routines::Routines;
use crate::source::Shared;
use crate::supervisor::supervise;
use crate::workers::Workers;
use crate::{Load, Observer, Runner, Settings, Source};

/// The work of one process.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) sources: Vec<Arc<Source>>,
    pub(crate) routines: Routines,
    pub(crate) shared: Arc<Shared>,
    runners: BTreeMap<String, Arc<dyn Runner>>,
    /// How many jobs may run at once on each source, over all processes.
    pub(crate) job_limits: Vec<(String, u32)>,
    workers: usize,
    extracts: Option<Arc<dyn ExtractStore>>,
    rule_reader: Option<Arc<dyn RuleReader>>,
}

impl Runtime {
    /// A runtime with no sources. Their ledgers must commit progress to this same queue.
    pub fn new(queue: Arc<dyn Queue>) -> Self {
        Self::sharing(Arc::new(Shared::new(queue)))
    }

    /// A runtime with no sources, to take this one's place in [`Runtime::run_latest`].
    #[must_use]
    pub fn successor(&self) -> Self {
        Self::sharing(self.shared.clone())
    }

    fn sharing(shared: Arc<Shared>) -> Self {
        Self {
            sources: Vec::new(),
            routines: Routines::new(shared.clone()),
            shared,
            runners: BTreeMap::new(),
            job_limits: Vec::new(),
            workers: 32,
            extracts: None,
            rule_reader: None,
        }
    }

    /// Adds a source. `ledger` is that of its replica, and of no other.
    pub fn add_source(
        &mut self,
        name: &str,
        base: Arc<dyn ChangeSource>,
        ledger: Arc<dyn Ledger>,
        settings: Settings,
    ) -> Arc<Source> {
        let source = Arc::new(Source {
            name: name.to_owned(),
            base,
            ledger,
            settings,
            metadata: Default::default(),
            shared: self.shared.clone(),
            committed: Notify::new(),
            replaced: CancellationToken::new(),
        });
        self.keep_source(source.clone());
        source
    }

    /// Adds a source of the runtime whose [successor](Runtime::successor) this is. Its work then
    /// goes on undisturbed.
    pub fn keep_source(&mut self, source: Arc<Source>) {
        self.limit_jobs(&source.name, source.settings.max_jobs);
        self.sources.push(source);
    }

    /// Runs the items of [`Extract`](crate::Extract)s too. `store` must commit to this same queue.
    pub fn store_extracts_in(&mut self, store: Arc<dyn ExtractStore>) {
        self.extracts = Some(store);
    }

    /// Runs the extracts that are made with [`Extract::of_rule`](crate::Extract::of_rule) too.
    pub fn read_rules_with(&mut self, reader: Arc<dyn RuleReader>) {
        self.rule_reader = Some(reader);
    }

    /// Runs jobs of this kind too.
    pub fn add_runner(&mut self, kind: &str, runner: Arc<dyn Runner>) {
        self.runners.insert(kind.to_owned(), runner);
    }

    /// Runs the jobs of `source`, which need not be an infobase, at most `limit` at once over all
    /// processes.
    pub fn limit_jobs(&mut self, source: &str, limit: u32) {
        self.job_limits.retain(|(name, _)| name != source);
        self.job_limits.push((source.to_owned(), limit));
    }

    /// How many jobs this process runs at once. 32 by default. Those whose base has kept them
    /// waiting for some seconds do not count.
    pub fn set_workers(&mut self, workers: usize) {
        self.workers = workers;
    }

    /// Tells `observer` of all work from now on. Only the first observer counts.
    pub fn report_to(&self, observer: Arc<dyn Observer>) {
        self.shared.observer.get_or_init(|| observer);
    }

    /// Reads every node, watches, fires every schedule and runs every job until `stop` is cancelled.
    /// Failures are logged and tried again, and one source's hold up no other.
    ///
    /// It returns once selections in flight have been answered and leases released. Dropping the
    /// future instead is as safe as a crash, and can make a node settle.
    pub async fn run(&self, stop: &CancellationToken) {
        Self::run_latest(watch::channel(Arc::new(self.clone())).1, stop).await;
    }

    /// Likewise, for a runtime that is replaced by its [successors](Runtime::successor). A source
    /// that is not kept finishes the packet in hand, and its jobs return to the queue.
    pub async fn run_latest(latest: watch::Receiver<Arc<Self>>, stop: &CancellationToken) {
        let sources = supervise(
            latest.clone(),
            |runtime| runtime.sources.clone(),
            |new, old| new.name == old.name || new.base.address() == old.base.address(),
            stop,
            |source, retire| follow_source(source, retire, stop.clone()),
        );
        let jobs = supervise(
            latest,
            |runtime| vec![runtime.clone()],
            |_, _| false,
            stop,
            |runtime, retire| {
                let (routines, workers) = (runtime.routines.clone(), runtime.workers(stop));
                async move { _ = tokio::join!(routines.follow(&retire), workers.follow(&retire)) }
            },
        );
        tokio::join!(sources, jobs);
    }

    /// Runs these jobs now, each until it ends or fails once, and gives how they stand. It waits
    /// for those that another process is running.
    pub async fn run_jobs(
        &self,
        jobs: &[JobId],
        stop: &CancellationToken,
    ) -> Result<Vec<JobStatus>> {
        Workers { keeps_hours: |_| false, ..self.workers(stop) }.finish(jobs, false).await
    }

    pub(crate) fn workers(&self, stop: &CancellationToken) -> Workers {
        let mut runners = self.runners.clone();
        runners.insert(load::KIND.to_owned(), Arc::new(Loader(self.sources.clone())));
        runners.insert(reload::KIND.to_owned(), Arc::new(Reloader(self.sources.clone())));
        if let Some(store) = self.extracts.clone() {
            let extractor = Extractor {
                sources: self.sources.clone(),
                store,
                rule_reader: self.rule_reader.clone(),
            };
            runners.insert(extract::KIND.to_owned(), Arc::new(extractor));
        }
        let term = self.sources.iter().map(|source| source.settings.lease).min();
        let term = term.unwrap_or(Settings::default().lease);
        let claim = Claim::new(self.job_limits.clone(), runners.keys().cloned().collect(), term);
        let (shared, stop) = (self.shared.clone(), stop.child_token());
        Workers {
            shared,
            runners,
            claim,
            limit: self.workers,
            max_failures: MAX_FAILURES,
            keeps_hours: |job| Load::of_job(job).is_some_and(|load| load.is_automatic()),
            stop,
            running: JoinSet::new(),
            sources: self.sources.clone(),
            sources_at_work: HashMap::new(),
        }
    }
}

/// Ends after `retire`, which `stop` implies. Only `stop` abandons a packet.
async fn follow_source(source: Arc<Source>, retire: CancellationToken, stop: CancellationToken) {
    let mut tasks = JoinSet::new();
    for node in &source.settings.nodes {
        let reader = Reader::new(&source, node, &retire).finishing_until(&stop);
        tasks.spawn(reader.follow().instrument(node_span(&source, node)));
    }
    if !source.settings.watch.is_empty() {
        let watcher = source.clone().follow_watched(retire.clone());
        tasks.spawn(watcher.instrument(source_span(&source)));
    }
    let maintenance = Maintenance::new(&source, false).follow(retire.clone());
    tasks.spawn(maintenance.instrument(source_span(&source)));
    let interrupt_jobs = async {
        retire.cancelled().await;
        if !stop.is_cancelled() {
            source.replaced.cancel();
        }
    };
    tokio::join!(tasks.join_all(), interrupt_jobs);
}

/// At the level of errors, so that whatever is logged says where it happened.
pub(crate) fn source_span(source: &Source) -> Span {
    tracing::error_span!("source", source = source.name)
}

pub(crate) fn node_span(source: &Source, node: &NodeName) -> Span {
    tracing::error_span!("node", source = source.name, node = node.node)
}
