//! Runs: the jobs that one firing of a schedule, or one person, has queued together.

use std::collections::BTreeMap;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use crate::Result;
pub use crate::job::RunId;
use crate::job::{JobId, JobLease, NewJob};

/// The record of runs that a [`Queue`](crate::queue::Queue) keeps beside its jobs.
///
/// A *routine* is named work that runs again and again. The jobs of a run are its *items*. On each
/// source the runs of one routine take turns: the queue hands out no item while an earlier run
/// has an unfinished one there.
#[async_trait]
pub trait Runs: Send + Sync {
    /// The clock that all processes share.
    async fn now(&self) -> Result<DateTime<Utc>>;

    /// How these routines stand. One that is new is noted as first seen at `now`.
    async fn routines(
        &self,
        names: &[&str],
        now: DateTime<Utc>,
    ) -> Result<BTreeMap<String, RoutineState>>;

    /// Records a run and queues its items, together.
    ///
    /// For a schedule, it skips each source that has two unfinished runs. It gives `None` if
    /// another process has taken the firing, and may if waiting items make all of these needless.
    async fn start(&self, run: &NewRun) -> Result<Option<RunId>>;

    /// Adds items to the run of a running item. Adding one of the same source and name again
    /// changes nothing.
    async fn add_items(&self, lease: JobLease, items: &[NewJob]) -> Result<()>;

    /// The items of a run.
    async fn items(&self, run: RunId) -> Result<Vec<JobId>>;

    /// The unfinished items of a run, and those of earlier runs that they wait for.
    async fn backlog(&self, run: RunId) -> Result<Vec<JobId>>;
}

/// What is remembered of a routine. The schedule itself is not, so it can be edited freely.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoutineState {
    /// When a process first had it.
    pub first_seen: DateTime<Utc>,
    /// When its first run was started.
    pub first_run: Option<DateTime<Utc>>,
    /// Every firing up to this moment has been taken. It only rises.
    pub fired_through: Option<DateTime<Utc>>,
}

impl RoutineState {
    /// That of a routine that has never run.
    pub fn new(first_seen: DateTime<Utc>) -> Self {
        Self { first_seen, first_run: None, fired_through: None }
    }
}

/// A run to be started.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewRun {
    /// The routine's name.
    pub routine: String,
    /// Who starts it.
    pub starter: Starter,
    /// The time now.
    pub at: DateTime<Utc>,
    /// Its work. No two have one source and name.
    pub items: Vec<NewJob>,
}

impl NewRun {
    /// A run with these fields.
    pub fn new(routine: String, starter: Starter, at: DateTime<Utc>, items: Vec<NewJob>) -> Self {
        Self { routine, starter, at, items }
    }
}

/// Who starts a run.
#[derive(Debug, Clone)]
pub enum Starter {
    /// The routine's schedule. This takes every firing up to [`NewRun::at`].
    Schedule {
        /// The earliest of them.
        firing: DateTime<Utc>,
        /// [`RoutineState::fired_through`] as the caller saw it.
        fired_through: Option<DateTime<Utc>>,
    },
    /// The person with this name.
    Person(String),
}
