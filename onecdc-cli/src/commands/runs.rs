//! `onecdc jobs run`, `runs` and `show`, and the schedules in `jobs list`.

use std::collections::BTreeMap;
use std::env;

use onecdc::Installation;
use onecdc_core::queue::{JobState, JobStatus, Queue};
use onecdc_core::runs::{RunId, Runs};
use onecdc_core::{Error, Kind, Result};
use onecdc_monitor::ListedRoutine;
use onecdc_sink_postgres::{Attempt, ListedRun};
use serde::Serialize;

use super::dead_letters;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{cells, local, or_dash, table};

#[derive(Serialize)]
struct Record {
    #[serde(flatten)]
    run: ListedRun,
    jobs: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    #[serde(flatten)]
    status: JobStatus,
    attempts: Vec<Attempt>,
}

pub(super) async fn run(
    installation: &Installation,
    name: &str,
    context: &Context,
) -> Result<Exit> {
    let letters_before = dead_letters::open_letters(installation).await?;
    let variable = ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|name| env::var(name).ok());
    let person = format!("user {}", variable.as_deref().unwrap_or("unknown"));
    let run = installation.runtime().start_run(name, &person).await?;
    let items = installation.runtime().finish_run(run, &context.stop).await?;
    // After a stop, nobody expects the rest to run later.
    for item in &items {
        if matches!(item.state, JobState::Waiting | JobState::Running) {
            installation.database().cancel(item.id).await?;
        }
    }
    show(installation, run, context).await?;
    Ok(Exit::after_jobs(&items).max(dead_letters::exit_after(installation, &letters_before).await?))
}

pub(super) async fn show(
    installation: &Installation,
    id: RunId,
    context: &Context,
) -> Result<Exit> {
    let missing = || Error::new(Kind::NotFound, format!("there is no run {id}"));
    let run = installation.database().run(id).await?.ok_or_else(missing)?;
    let mut attempts = BTreeMap::<_, Vec<_>>::new();
    for attempt in installation.database().attempts(id).await? {
        attempts.entry(attempt.job).or_default().push(attempt);
    }
    let item = |status: JobStatus| Item {
        attempts: attempts.remove(&status.id).unwrap_or_default(),
        status,
    };
    let statuses =
        installation.database().statuses(&installation.database().items(id).await?).await?;
    let record = Record { run, jobs: statuses.into_iter().map(item).collect() };
    context.output.print(&record, describe_record);
    Ok(Exit::Done)
}

pub(super) async fn list(
    installation: &Installation,
    name: Option<&str>,
    count: u32,
    context: &Context,
) -> Result<Exit> {
    let runs = installation.database().last_runs(name, count).await?;
    let header = ["run", "name", "started by", "started", "ended", "rows", "items"];
    context.output.print_rows(&runs, header, |run| {
        let (started, ended) = (local(run.started_at), or_dash(run.finished_at.map(local)));
        cells([&run.id, &run.routine, &run.started_by, &started, &ended, &run.rows, &tally(run)])
    });
    Ok(Exit::Done)
}

pub(super) fn describe_routines(routines: &[ListedRoutine]) -> String {
    let row = |routine: &ListedRoutine| {
        let last = routine.last_run.as_ref();
        [
            routine.name.clone(),
            routine.schedule.clone(),
            or_dash(routine.next_firing_at.map(|next| next.format("%F %T %:z"))),
            or_dash(last.map(|run| run.id)),
            or_dash(last.map(tally)),
        ]
    };
    table(["name", "schedule", "next firing", "last run", "items"], routines.iter().map(row))
}

fn describe_record(Record { run, jobs }: &Record) -> String {
    let row = |Item { status, attempts }: &Item| {
        let last = attempts.last();
        let JobStatus { id, source, name, rows, error, .. } = status;
        let seconds = last.and_then(|last| last.duration_seconds);
        let seconds = or_dash(seconds.map(|seconds| format!("{seconds:.1}")));
        let (worker, error) = (or_dash(last.map(|last| &last.worker)), or_dash(error.as_ref()));
        let state = status.state_name();
        cells([id, source, name, &state, rows, &attempts.len(), &seconds, &worker, &error])
    };
    let header = ["id", "source", "job", "state", "rows", "attempts", "seconds", "worker", "error"];
    let ListedRun { id, routine, started_by, started_at, .. } = run;
    let (when, tally, items) =
        (local(*started_at), tally(run), table(header, jobs.iter().map(row)));
    format!("Run {id} of {routine}, started by {started_by} at {when}: {tally}\n\n{items}")
}

fn tally(run: &ListedRun) -> String {
    let ends = [(run.failures(), "failed"), (run.cancelled, "cancelled")];
    let ends = ends.iter().filter(|(count, _)| *count > 0);
    let rest: String = ends.map(|(count, end)| format!(", {count} {end}")).collect();
    format!("{} of {} done{rest}", run.done, run.items)
}
