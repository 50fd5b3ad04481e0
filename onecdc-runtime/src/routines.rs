//! Routines: named work that a schedule or a person starts, one recorded run at a time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, SubsecRound, Utc};
use onecdc_core::Result;
use onecdc_core::queue::NewJob;
use onecdc_core::runs::{NewRun, RoutineState, RunId, Starter};
use tokio_util::sync::CancellationToken;

use crate::Schedule;
use crate::retry::{Retries, rest, unless_stopped};
use crate::source::Shared;

const POLL: Duration = Duration::from_secs(1);

/// Work that runs again and again, for [`Runtime::add_routine`](crate::Runtime::add_routine).
pub trait Routine: Send + Sync {
    /// The items of one run, each for a [`Runner`](crate::Runner).
    ///
    /// This asks no server, so that none can hold up the rest. An item that finds more work adds it
    /// with [`Runs::add_items`](onecdc_core::runs::Runs::add_items).
    fn items(&self, context: &RunContext) -> Vec<NewJob>;
}

/// The same items each time.
impl Routine for Vec<NewJob> {
    fn items(&self, _: &RunContext) -> Vec<NewJob> {
        self.clone()
    }
}

/// What a [`Routine`] knows of the run that is being started.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RunContext {
    /// The routine's name.
    pub routine: String,
    /// The time now in the schedule's zone, to the second.
    pub local_time: NaiveDateTime,
    /// When the routine's first run was started, which may be this one.
    pub first_run: DateTime<Utc>,
}

#[derive(Clone)]
pub(crate) struct Routines {
    shared: Arc<Shared>,
    pub(crate) by_name: BTreeMap<String, (Schedule, Arc<dyn Routine>)>,
}

impl Routines {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, by_name: BTreeMap::new() }
    }

    pub(crate) async fn follow(self, stop: &CancellationToken) {
        let mut retries = Retries::default();
        while !self.by_name.is_empty() {
            match unless_stopped(stop, self.fire_due()).await {
                Ok(()) => retries.succeeded(),
                Err(error) => _ = retries.failed(&error.within("schedules")),
            }
            if !rest(stop, POLL).await {
                return;
            }
        }
    }

    pub(crate) async fn fire_due(&self) -> Result<()> {
        if !self.by_name.is_empty() {
            self.fire(self.shared.runs()?.now().await?).await?;
        }
        Ok(())
    }

    pub(crate) async fn fire(&self, now: DateTime<Utc>) -> Result<Vec<RunId>> {
        let names: Vec<_> = self.by_name.keys().map(String::as_str).collect();
        let mut started = Vec::new();
        for (name, state) in self.shared.runs()?.routines(&names, now).await? {
            let next = self.by_name.get(&name).and_then(|(when, _)| when.next_firing(&state));
            if let Some(firing) = next.filter(|firing| *firing <= now) {
                let starter = Starter::Schedule { firing, fired_through: state.fired_through };
                started.extend(self.start(&self.new_run(&name, &state, starter, now)).await?);
            }
        }
        // Only now, so that routines that fire together are ordered by their priorities.
        if !started.is_empty() {
            self.shared.job_queued.notify_one();
        }
        Ok(started)
    }

    pub(crate) fn new_run(
        &self,
        name: &str,
        state: &RoutineState,
        starter: Starter,
        at: DateTime<Utc>,
    ) -> NewRun {
        let (schedule, routine) = &self.by_name[name];
        let context = RunContext {
            routine: name.to_owned(),
            local_time: at.with_timezone(&schedule.zone()).naive_local().trunc_subsecs(0),
            first_run: state.first_run.unwrap_or(at),
        };
        let items = routine.items(&context);
        NewRun::new(context.routine, starter, at, items)
    }

    pub(crate) async fn start(&self, run: &NewRun) -> Result<Option<RunId>> {
        let started = self.shared.runs()?.start(run).await?;
        started.inspect(|id| tracing::info!("started run {id} of {}", run.routine));
        Ok(started)
    }
}
