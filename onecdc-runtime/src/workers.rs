//! Takes jobs from the queue and runs them under their leases.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::queue::{Claim, Job, JobId, JobState, JobStatus, NewJob, Outcome};
use onecdc_core::runs::{RunId, Runs};
use onecdc_core::{Backoff, Error, Kind, Result};
use tokio::task::{self, JoinSet};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::Source;
use crate::lease::{self, LONGEST_UNRENEWED, OnLoss};
use crate::observer::Observation;
use crate::retry::{Retries, rest, unless_stopped};
use crate::source::Shared;

const QUEUE_POLL: Duration = Duration::from_secs(1);
/// A job whose base is silent for this long makes room for another.
const STALL: Duration = Duration::from_secs(2);
/// A job that waits for `load_hours` is looked at this often, in case they have changed.
const LONGEST_POSTPONEMENT: Duration = Duration::from_secs(900);
const BACKOFF: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(600));

/// The code behind one kind of job.
#[async_trait]
pub trait Runner: Send + Sync {
    /// Does the job, or the part of it that `job.progress` says is left.
    ///
    /// The future is dropped on a stop or when the lease is lost, and a frozen process may wake
    /// after a successor has begun, so commit only together with a check of `job.lease`. An error
    /// that [`is_transient`](onecdc_core::Error::is_transient) is tried again later; any other fails
    /// the job.
    async fn run(&self, job: &Job) -> Result<()>;
}

pub(crate) struct Workers {
    pub(crate) shared: Arc<Shared>,
    pub(crate) runners: BTreeMap<String, Arc<dyn Runner>>,
    pub(crate) claim: Claim,
    pub(crate) limit: usize,
    /// The failures in a row at which a job is given up.
    pub(crate) max_failures: u32,
    /// Whether a job keeps to its source's `load_hours`. None does if a person has asked for it.
    pub(crate) keeps_hours: fn(&NewJob) -> bool,
    pub(crate) stop: CancellationToken,
    pub(crate) running: JoinSet<(JobId, Outcome)>,
    pub(crate) sources: Vec<Arc<Source>>,
    /// The source of each running job that has one.
    pub(crate) sources_at_work: HashMap<task::Id, Arc<Source>>,
}

impl Workers {
    /// Takes whatever is due until `retire`, which a stop implies, and then lets those jobs end.
    pub(crate) async fn follow(mut self, retire: &CancellationToken) {
        let mut retries = Retries::default();
        while !retire.is_cancelled() {
            match self.fill(None).await {
                Ok(_) => retries.succeeded(),
                Err(error) => _ = rest(retire, retries.failed(&error).min(self.claim.term)).await,
            }
            retire.run_until_cancelled(self.wait()).await;
        }
        while self.running.join_next().await.is_some() {}
    }

    /// Runs `jobs` until each has ended, in any process, or has failed once in this one. With
    /// `and_due`, also runs every other job that is due. Gives how they all stand.
    pub(crate) async fn finish(mut self, jobs: &[JobId], and_due: bool) -> Result<Vec<JobStatus>> {
        let mut seen: BTreeSet<_> = jobs.iter().copied().collect();
        let mut open = seen.clone();
        let queue = self.shared.queue.clone();
        let work = async {
            while !self.stop.is_cancelled() {
                for job in queue.statuses(&Vec::from_iter(open.clone())).await? {
                    let has_ended = !matches!(job.state, JobState::Waiting | JobState::Running);
                    if has_ended || self.is_superseded(&job.source) {
                        open.remove(&job.id);
                    }
                }
                if !open.is_empty() {
                    self.fill(Some(open.iter().copied().collect())).await?;
                }
                if and_due {
                    seen.extend(self.fill(None).await?);
                }
                if open.is_empty() && self.running.is_empty() {
                    break;
                }
                for (job, outcome) in self.wait().await {
                    if let Outcome::Retry(..) = outcome {
                        open.remove(&job);
                    }
                }
            }
            Result::Ok(())
        };
        let outcome: Result<()> = work.await;
        self.wind_down().await;
        match outcome {
            Err(error) if error.kind() != Kind::Stopped => Err(error),
            _ => queue.statuses(&Vec::from_iter(seen)).await,
        }
    }

    /// Runs the items of `run`, and those that they wait for, until each has ended.
    pub(crate) async fn finish_run(mut self, runs: &dyn Runs, run: RunId) -> Result<()> {
        self.max_failures = 1;
        let work = async {
            while !self.stop.is_cancelled() {
                let mut backlog = runs.backlog(run).await?;
                if self.sources.iter().any(|source| source.is_superseded()) {
                    let mut jobs = self.shared.queue.statuses(&backlog).await?;
                    jobs.retain(|job| !self.is_superseded(&job.source));
                    backlog = jobs.into_iter().map(|job| job.id).collect();
                }
                if backlog.is_empty() {
                    break;
                }
                self.fill(Some(backlog)).await?;
                self.wait().await;
            }
            Ok(())
        };
        let outcome = work.await;
        self.wind_down().await;
        outcome
    }

    /// Claims jobs while there is room for them, and gives their ids.
    async fn fill(&mut self, only: Option<Vec<JobId>>) -> Result<Vec<JobId>> {
        self.claim.only = only;
        let mut claimed = Vec::new();
        while self.room() > 0 && !self.stop.is_cancelled() {
            let mut claim = self.claim.clone();
            for source in self.sources.iter().filter(|source| source.is_superseded()) {
                claim.sources.retain(|(name, _)| *name != source.name);
            }
            let jobs = self.shared.queue.claim_many(&claim, self.room()).await?;
            if jobs.is_empty() {
                break;
            }
            claimed.extend(jobs.iter().map(|job| job.lease.id));
            jobs.into_iter().for_each(|job| self.start(job));
        }
        Ok(claimed)
    }

    /// Whether the jobs of this source are left to a process with newer rules.
    fn is_superseded(&self, name: &str) -> bool {
        self.sources.iter().any(|source| source.name == name && source.is_superseded())
    }

    fn start(&mut self, job: Job) {
        let Some(runner) = self.runners.get(&job.work.kind).cloned() else { return };
        // A job that fails at once must not be claimed again before its failure is seen.
        self.claim.only.iter_mut().for_each(|only| only.retain(|id| *id != job.lease.id));
        let span = tracing::error_span!("job", source = job.work.source, job = job.work.name);
        let (shared, term, stop) = (self.shared.clone(), self.claim.term, self.stop.clone());
        let source = self.sources.iter().find(|source| source.name == job.work.source).cloned();
        let is_last = job.failures + 1 >= self.max_failures;
        let replaced = source.as_ref().map(|source| source.replaced.clone()).unwrap_or_default();
        let keeping_hours = source.clone().filter(|_| (self.keeps_hours)(&job.work));
        let attempt = async move {
            let work = unless_stopped(&stop, unless_stopped(&replaced, runner.run(&job)));
            let outcome = tokio::select! {
                biased;
                Some(closed_for) = closing(keeping_hours.as_deref()) => {
                    postpone(&shared, &job, closed_for).await
                }
                outcome = attempt(&shared, &job, term, is_last, work) => outcome,
            };
            (job.lease.id, outcome)
        };
        let task = self.running.spawn(attempt.instrument(span)).id();
        self.sources_at_work.extend(source.map(|source| (task, source)));
    }

    /// If stalled jobs counted, a few hanging bases would take every place.
    fn room(&self) -> usize {
        let stalled = self.sources_at_work.values().filter(|s| s.base.waiting_for() >= STALL);
        self.limit.saturating_sub(self.running.len() - stalled.count())
    }

    /// Waits until there may be something to claim. Gives the attempts that have ended.
    async fn wait(&mut self) -> Vec<(JobId, Outcome)> {
        let mut next = tokio::select! {
            biased;
            Some(ended) = self.running.join_next_with_id() => Some(ended),
            () = self.stop.cancelled() => None,
            () = self.shared.job_queued.notified() => None,
            () = sleep(QUEUE_POLL) => None,
        };
        let mut attempts = Vec::new();
        while let Some(ended) = next {
            let task = ended.as_ref().map_or_else(task::JoinError::id, |(task, _)| *task);
            self.sources_at_work.remove(&task);
            attempts.extend(ended.ok().map(|(_, attempt)| attempt));
            next = self.running.try_join_next_with_id();
        }
        attempts
    }

    async fn wind_down(&mut self) {
        self.stop.cancel();
        while self.running.join_next().await.is_some() {}
    }
}

/// Waits until the source's `load_hours` are over, and gives how long until they begin again.
async fn closing(source: Option<&Source>) -> Option<Duration> {
    let source = source.filter(|source| source.settings.load_hours.is_some())?;
    while source.closed_to_loads_for().is_none() {
        sleep(QUEUE_POLL).await;
    }
    Some(source.closed_to_loads_for().unwrap_or_default())
}

/// Gives [`Outcome::Retry`], which ends a wait for the job, although nothing is held against it.
async fn postpone(shared: &Shared, job: &Job, closed_for: Duration) -> Outcome {
    let reason =
        format!("it waits for `load_hours`, {} min more", closed_for.as_secs().div_ceil(60));
    tracing::info!("{reason}");
    let pause = closed_for.min(LONGEST_POSTPONEMENT);
    // If this fails, the job is requeued when its lease runs out.
    if let Err(error) = shared.queue.postpone(job.lease, pause).await {
        tracing::debug!(%error, "cannot postpone a job");
    }
    Outcome::Retry(reason, pause)
}

async fn attempt(
    shared: &Shared,
    job: &Job,
    term: Duration,
    is_last: bool,
    work: impl Future<Output = Result<()>>,
) -> Outcome {
    tracing::debug!("started");
    let queue = &shared.queue;
    let on_loss = OnLoss::Drop { unrenewed_for: term.max(LONGEST_UNRENEWED) };
    let result = lease::hold(term, || queue.renew(job.lease, term), on_loss, work).await;
    if let Err(error) = &result {
        shared.tell(&job.work.source, Observation::Failure(error.kind()));
    }
    let outcome = match result {
        Ok(()) => Outcome::Done,
        Err(error) if matches!(error.kind(), Kind::Stopped | Kind::Fenced) => {
            tracing::info!("{error}");
            Outcome::Interrupted
        }
        Err(error) if error.is_transient() && !is_last => {
            tracing::error!("{error}. The job stays queued");
            Outcome::Retry(error.to_string(), BACKOFF.pause(job.failures + 1, fastrand::f64()))
        }
        Err(error) => {
            tracing::error!("{error}");
            Outcome::Failed(error.to_string())
        }
    };
    // If this fails, the job is requeued when its lease runs out.
    if let Err(error) = queue.finish(job.lease, &outcome).await {
        tracing::debug!(%error, "cannot record the end of a job");
    }
    outcome
}

/// The source that a [`Runner`] is to work on.
pub(crate) fn source_of<'a>(sources: &'a [Arc<Source>], job: &Job) -> Result<&'a Source> {
    let source = sources.iter().find(|source| source.name == job.work.source);
    source.map(Arc::as_ref).ok_or_else(|| Error::new(Kind::Config, "its source is not configured"))
}

pub(crate) fn unreadable(error: serde_json::Error) -> Error {
    Error::new(Kind::Rejected, format!("the job's record in the queue is damaged: {error}"))
}
