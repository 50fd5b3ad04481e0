use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::{Clock, lock};
use crate::queue::{
    Checkpoint, Claim, Job, JobId, JobLease, JobState, JobStatus, NewJob, Outcome, Queue,
};
use crate::{Error, Kind, Result};

/// A [`Queue`] that is forgotten when the process ends.
pub struct LocalQueue {
    pub(super) clock: Clock,
    jobs: Mutex<BTreeMap<JobId, Slot>>,
}

struct Slot {
    job: Job,
    status: JobStatus,
    /// When a waiting job is due, a running job's lease ends, or a finished job finished.
    time: Instant,
}

impl LocalQueue {
    /// An empty queue. `clock` is usually `Instant::now`.
    pub fn new(clock: impl Fn() -> Instant + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { clock: Arc::new(clock), jobs: Mutex::default() })
    }

    fn under(&self, lease: JobLease, update: impl FnOnce(&mut Slot)) -> Result<()> {
        let mut jobs = lock(&self.jobs);
        let is_held =
            |slot: &&mut Slot| slot.job.lease == lease && slot.status.state == JobState::Running;
        let slot = jobs.get_mut(&lease.id).filter(is_held);
        slot.map(update).ok_or_else(|| Error::new(Kind::Fenced, "the job has another worker"))
    }

    pub(super) fn check(&self, lease: JobLease) -> Result<()> {
        self.under(lease, |_| ())
    }
}

impl Slot {
    fn is(&self, source: &str, name: &str) -> bool {
        self.status.source == source && self.status.name == name
    }

    fn is_active(&self) -> bool {
        matches!(self.status.state, JobState::Waiting | JobState::Running)
    }
}

#[async_trait]
impl Queue for LocalQueue {
    async fn enqueue(&self, work: &NewJob) -> Result<JobId> {
        let mut jobs = lock(&self.jobs);
        let is_twin = |slot: &Slot| slot.is(&work.source, &work.name);
        if let Some(twin) = jobs.values().find(|slot| is_twin(slot) && slot.is_active()) {
            return Ok(twin.status.id);
        }
        let id = JobId(jobs.keys().next_back().map_or(1, |last| last.0 + 1));
        jobs.retain(|_, slot| !is_twin(slot));
        let lease = JobLease { id, epoch: 0 };
        let job =
            Job { lease, work: work.clone(), run: None, progress: BTreeMap::new(), failures: 0 };
        let status = JobStatus {
            id,
            source: work.source.clone(),
            name: work.name.clone(),
            state: JobState::Waiting,
            rows: 0,
            expected_rows: None,
            error: None,
        };
        jobs.insert(id, Slot { job, status, time: (self.clock)() });
        Ok(id)
    }

    async fn claim(&self, claim: &Claim) -> Result<Option<Job>> {
        let (mut jobs, now) = (lock(&self.jobs), (self.clock)());
        let mut running = Vec::new();
        for slot in jobs.values_mut().filter(|slot| slot.status.state == JobState::Running) {
            if slot.time < now {
                slot.status.state = JobState::Waiting;
            } else {
                running.push(slot.status.source.clone());
            }
        }
        let has_room = |source: &String| {
            let busy = running.iter().filter(|other| *other == source).count();
            claim.sources.iter().any(|(name, limit)| name == source && busy < *limit as usize)
        };
        let is_due = |slot: &Slot| match &claim.only {
            Some(only) => only.contains(&slot.status.id),
            None => slot.time <= now,
        };
        let next = jobs
            .values_mut()
            .filter(|slot| slot.status.state == JobState::Waiting && is_due(slot))
            .filter(|slot| claim.kinds.contains(&slot.job.work.kind))
            .filter(|slot| has_room(&slot.status.source))
            .min_by_key(|slot| slot.job.work.priority);
        Ok(next.map(|slot| {
            slot.job.lease.epoch += 1;
            (slot.status.state, slot.time) = (JobState::Running, now + claim.term);
            slot.job.clone()
        }))
    }

    async fn renew(&self, lease: JobLease, term: Duration) -> Result<()> {
        self.under(lease, |slot| slot.time = (self.clock)() + term)
    }

    async fn checkpoint(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.under(checkpoint.lease, |Slot { job, status, .. }| {
            job.progress.retain(|part, _| !checkpoint.remove.contains(part));
            job.progress.extend(checkpoint.set.clone());
            if checkpoint.rows > 0 {
                job.failures = 0;
            }
            status.rows += checkpoint.rows;
            status.expected_rows = checkpoint.expected_rows.or(status.expected_rows);
        })
    }

    async fn finish(&self, lease: JobLease, outcome: &Outcome) -> Result<()> {
        let (state, error, pause) = match outcome {
            Outcome::Done => (JobState::Done, None, Duration::ZERO),
            Outcome::Interrupted => (JobState::Waiting, None, Duration::ZERO),
            Outcome::Retry(error, pause) => (JobState::Waiting, Some(error.clone()), *pause),
            Outcome::Failed(error) => (JobState::Failed, Some(error.clone()), Duration::ZERO),
        };
        self.under(lease, |slot| {
            slot.job.failures += u32::from(error.is_some());
            (slot.status.state, slot.status.error) = (state, error);
            slot.time = (self.clock)() + pause;
        })
    }

    async fn statuses(&self, ids: &[JobId]) -> Result<Vec<JobStatus>> {
        let jobs = lock(&self.jobs);
        Ok(ids.iter().filter_map(|id| Some(jobs.get(id)?.status.clone())).collect())
    }

    async fn given_up_ago(&self, source: &str, name: &str) -> Result<Option<Duration>> {
        let jobs = lock(&self.jobs);
        let has_failed = |slot: &&Slot| slot.status.state == JobState::Failed;
        let newest = jobs.values().rfind(|slot| slot.is(source, name));
        Ok(newest.filter(has_failed).map(|slot| (self.clock)() - slot.time))
    }
}
