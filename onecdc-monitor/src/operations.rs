//! What both the commands and the page can ask and do.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use onecdc_core::queue::JobId;
use onecdc_core::runs::{RoutineState, Runs};
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::{Meter, Runtime, Source};
use onecdc_sink_postgres::{Database, HandlerKind, HandlerStatus, Replica, StoredLetter};

use crate::{Alerts, ListedRoutine, SourceStatus, Status};

/// Feeds need the other connections.
const STATUS_QUERIES_AT_ONCE: usize = 2;
/// Longer than a running process waits before it queues a failed automatic load again.
pub(crate) const FAILURES_SHOW_FOR: Duration = Duration::from_hours(2);
/// Each source costs a few queries, so a chain is sampled less often.
const PAUSE_PER_SOURCE: Duration = Duration::from_millis(50);
const SAMPLE_TIMEOUT: Duration = Duration::from_secs(20);

/// A runtime with its database and sources, as an operator handles them.
#[derive(Clone)]
pub struct Operations {
    pub(crate) database: Database,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) sources: Vec<MonitoredSource>,
    pub(crate) meters: Vec<Meter>,
    pub(crate) alerts: Option<Alerts>,
    left_out: Vec<SourceStatus>,
    handlers: Vec<String>,
}

/// One source and its replica.
#[derive(Clone)]
#[non_exhaustive]
pub struct MonitoredSource {
    /// The source.
    pub source: Arc<Source>,
    /// Its replica.
    pub replica: Replica,
}

impl MonitoredSource {
    /// `replica` must be the ledger of `source`.
    pub fn new(source: Arc<Source>, replica: Replica) -> Self {
        Self { source, replica }
    }

    /// See [`Source::retry`].
    pub async fn retry(&self, letters: impl IntoIterator<Item = &StoredLetter>) -> Result<()> {
        let keys = Vec::from_iter(letters.into_iter().map(|letter| letter.key.clone()));
        self.source.retry(keys).await
    }
}

impl Operations {
    /// `sources` are those of `runtime`, whose queue is `database`.
    pub fn new(database: Database, runtime: Arc<Runtime>, sources: Vec<MonitoredSource>) -> Self {
        Self {
            database,
            runtime,
            sources,
            meters: Vec::new(),
            alerts: None,
            left_out: Vec::new(),
            handlers: Vec::new(),
        }
    }

    /// Tells of these alerts if they are not delivered.
    #[doc(hidden)]
    #[must_use]
    pub fn with_alerts(self, alerts: Option<Alerts>) -> Self {
        Self { alerts, ..self }
    }

    /// Shows these sources too, which the runtime lacks.
    #[doc(hidden)]
    #[must_use]
    pub fn with_left_out(self, left_out: Vec<SourceStatus>) -> Self {
        Self { left_out, ..self }
    }

    /// Shows these marts and outputs even while no process runs them. Any other has been removed.
    #[must_use]
    pub fn with_handlers(self, handlers: Vec<String>) -> Self {
        Self { handlers, ..self }
    }

    /// Adds these to the metrics.
    #[doc(hidden)]
    #[must_use]
    pub fn with_meters(self, meters: Vec<Meter>) -> Self {
        Self { meters, ..self }
    }

    /// How everything stands, whichever processes do the work. It asks 1C nothing.
    pub async fn status(&self) -> Result<Status> {
        self.status_after(Duration::MAX).await
    }

    /// The status, for those who ask again and again, and must not hang.
    pub(crate) async fn sample(&self, watched_for: Duration) -> Result<Status> {
        let status = tokio::time::timeout(SAMPLE_TIMEOUT, self.status_after(watched_for)).await;
        status.unwrap_or_else(|_| {
            Err(Error::new(Kind::Timeout, "the database does not answer")
                .with_remedy("Check that its server is running, and is not overloaded"))
        })
    }

    pub(crate) fn pause_between_samples(&self, shortest: Duration) -> Duration {
        shortest.max(PAUSE_PER_SOURCE * self.sources.len() as u32)
    }

    async fn status_after(&self, watched_for: Duration) -> Result<Status> {
        let read = |MonitoredSource { source, replica }| async move {
            let replica = replica.status().await?;
            Ok::<_, Error>(SourceStatus::new(
                source.name(),
                source.settings(),
                &replica,
                watched_for,
            ))
        };
        let sources = stream::iter(self.sources.clone()).map(read).buffered(STATUS_QUERIES_AT_ONCE);
        let mut sources: Vec<_> = sources.try_collect().await?;
        sources.extend(self.left_out.iter().cloned());
        let mut jobs = self.database.given_up_jobs(FAILURES_SHOW_FOR).await?;
        jobs.retain(|job| self.source(&job.status.source).is_ok());
        jobs.extend(self.database.jobs(0).await?);
        let (routines, handlers) = (self.routines().await?, self.handlers().await?);
        let mut notices = self.database.notices().await?;
        notices.retain(|notice| match notice.owner.strip_prefix("imports.") {
            Some(import) => routines.iter().any(|routine| routine.name == import),
            None => handlers.iter().any(|handler| handler.name == notice.owner),
        });
        let processes = self.database.processes().await?;
        let undelivered = match self.alerts.as_ref().is_some_and(|it| it.receiver.is_some()) {
            true => self.database.undelivered_alerts().await?,
            false => None,
        };
        let (count, alert_error) = undelivered.unzip();
        let undelivered_alerts = count.unwrap_or_default() as u64;
        Ok(Status {
            sources,
            jobs,
            routines,
            handlers,
            notices,
            processes,
            undelivered_alerts,
            alert_error,
        })
    }

    pub(crate) async fn handlers(&self) -> Result<Vec<HandlerStatus>> {
        let mut handlers = self.database.handlers().await?;
        handlers.retain(|handler| {
            handler.worker.is_some()
                || handler.kind == HandlerKind::Embedded
                || self.handlers.contains(&handler.name)
        });
        let read = |it: MonitoredSource| async move { it.replica.python_handlers().await };
        let python = stream::iter(self.sources.clone()).map(read).buffered(STATUS_QUERIES_AT_ONCE);
        handlers.extend(python.try_concat().await?);
        Ok(handlers)
    }

    pub(crate) async fn ask_for_rebuild(&self, handler: &str) -> Result<()> {
        let mut is_found = self.database.ask_for_rebuild(handler).await?;
        for MonitoredSource { replica, .. } in &self.sources {
            is_found |= replica.ask_for_python_rebuild(handler).await?;
        }
        if is_found { Ok(()) } else { Err(no_handler(handler)) }
    }

    /// Forgets a Rust or Python program's handler that has stopped, and gives how it stood.
    pub async fn remove_handler(&self, name: &str) -> Result<HandlerStatus> {
        let handler = self.handlers().await?.into_iter().find(|it| it.name == name);
        let handler = handler.ok_or_else(|| no_handler(name))?;
        let refuse = |problem: &str, remedy| {
            Err(Error::new(Kind::Config, format!("{name} {problem}")).with_remedy(remedy))
        };
        if self.handlers.contains(&handler.name) {
            return refuse("is in the settings", "Remove it there, or remove its file");
        }
        if handler.worker.is_none() {
            let mut is_removed = self.database.remove_handler(name).await?;
            for MonitoredSource { replica, .. } in &self.sources {
                is_removed |= replica.remove_python_handler(name).await?;
            }
            if is_removed {
                return Ok(handler);
            }
        }
        refuse("is running", "Stop its process first. After a kill, wait for a minute")
    }

    /// The routines, with their next firings and last runs.
    pub async fn routines(&self) -> Result<Vec<ListedRoutine>> {
        let states = self.database.routine_states().await?;
        let last_runs = self.database.last_runs(None, 1).await?;
        let now = self.database.now().await?;
        let failed_runs = self.database.failed_runs(&self.runtime.routine_items(now)).await?;
        let unseen = RoutineState::new(now);
        let listed = self.runtime.schedules().map(|(name, schedule)| {
            let next = schedule.next_firing(states.get(name).unwrap_or(&unseen));
            let failed_runs = failed_runs.iter().filter(|(run, _)| run.routine == name);
            ListedRoutine {
                name: name.to_owned(),
                schedule: schedule.to_string(),
                next_firing_at: next
                    .map(|next| next.with_timezone(&schedule.zone()).fixed_offset()),
                last_run: last_runs.iter().find(|run| run.routine == name).cloned(),
                failed_runs: failed_runs.cloned().collect(),
            }
        });
        Ok(listed.collect())
    }

    /// See [`Runtime::cancel`].
    pub async fn cancel(&self, id: JobId) -> Result<()> {
        self.runtime.cancel(id).await
    }

    pub(crate) fn source(&self, name: &str) -> Result<MonitoredSource> {
        let monitored =
            self.sources.iter().find(|monitored| monitored.source.name() == name).cloned();
        monitored.ok_or_else(|| Error::new(Kind::NotFound, format!("there is no source {name}")))
    }
}

fn no_handler(name: &str) -> Error {
    Error::new(Kind::NotFound, format!("there is no handler {name}"))
}
