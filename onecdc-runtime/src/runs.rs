//! What a program or a person does with routines: adds, starts and finishes their runs.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::future::join_all;
use onecdc_core::queue::{JobStatus, NewJob};
use onecdc_core::runs::{RoutineState, RunId, Starter};
use onecdc_core::{Error, Kind, Result};
use tokio_util::sync::CancellationToken;

use crate::{Routine, Runtime, Schedule};

impl Runtime {
    /// Adds a routine, in place of any with this name. The queue must keep [`Runs`](onecdc_core::runs::Runs).
    pub fn add_routine(&mut self, name: &str, schedule: Schedule, routine: Arc<dyn Routine>) {
        self.routines.by_name.insert(name.to_owned(), (schedule, routine));
    }

    /// The names of the routines, and their schedules.
    pub fn schedules(&self) -> impl Iterator<Item = (&str, &Schedule)> {
        self.routines.by_name.iter().map(|(name, (schedule, _))| (name.as_str(), schedule))
    }

    /// Each routine's name, paired with each item that a run would have at `now`.
    #[doc(hidden)]
    pub fn routine_items(&self, now: DateTime<Utc>) -> Vec<(&str, NewJob)> {
        let (state, mut pairs) = (RoutineState::new(now), Vec::new());
        for (name, _) in self.schedules() {
            let run = self.routines.new_run(name, &state, Starter::Person(String::new()), now);
            pairs.extend(run.items.into_iter().map(|item| (name, item)));
        }
        pairs
    }

    /// Starts a run of each routine with a firing due at `now` that no process has taken.
    /// [`Runtime::run`] does this every second, by the queue's clock.
    pub async fn fire_schedules(&self, now: DateTime<Utc>) -> Result<Vec<RunId>> {
        self.routines.fire(now).await
    }

    /// Starts a run for a person, on those of its sources that this runtime has. It first
    /// stores their rules, because a process with older ones may take the items.
    pub async fn start_run(&self, routine: &str, person: &str) -> Result<RunId> {
        let unknown = || {
            let known: Vec<_> = self.schedules().map(|(name, _)| name).collect();
            Error::new(Kind::Config, format!("nothing to run is named {routine}"))
                .with_remedy(format!("There are these: [{}]", known.join(", ")))
        };
        self.routines.by_name.get(routine).ok_or_else(unknown)?;
        let runs = self.shared.runs()?;
        let now = runs.now().await?;
        let state = runs.routines(&[routine], now).await?.remove(routine).ok_or_else(unknown)?;
        let mut run = self.routines.new_run(routine, &state, Starter::Person(person.into()), now);
        run.items.retain(|item| self.job_limits.iter().any(|(source, _)| *source == item.source));
        if run.items.is_empty() {
            return Err(Error::new(Kind::Config, format!("{routine} has none of these sources")));
        }
        let mut sources = self.sources.clone();
        sources.retain(|source| run.items.iter().any(|item| item.source == source.name));
        let adoptions = Vec::from_iter(sources.iter().map(|source| source.adopt_rules()));
        for (source, adopted) in sources.iter().zip(join_all(adoptions).await) {
            match adopted.map_err(|error| error.within(&source.name)) {
                Err(error) if error.is_transient() => return Err(error),
                // One source's mistake holds up no other.
                Err(error) => tracing::warn!("{error}"),
                Ok(()) => {}
            }
        }
        self.routines.start(&run).await?.ok_or_else(unknown)
    }

    /// Works on a run until all of its items have ended, here or in other processes, and gives how
    /// they stand. Somebody is waiting, so an item that fails here is not tried again.
    pub async fn finish_run(&self, run: RunId, stop: &CancellationToken) -> Result<Vec<JobStatus>> {
        let runs = self.shared.runs()?;
        self.workers(stop).finish_run(runs, run).await?;
        self.shared.queue.statuses(&runs.items(run).await?).await
    }
}
