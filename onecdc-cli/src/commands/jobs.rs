//! `onecdc jobs`.

use clap::Subcommand;
use onecdc::Installation;
use onecdc_core::Result;
use onecdc_core::queue::{JobId, JobState, JobStatus, Queue};
use onecdc_core::runs::RunId;
use onecdc_monitor::ListedRoutine;
use onecdc_sink_postgres::ListedJob;
use serde::Serialize;

use super::runs;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{cells, or_dash, table};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the schedules with their next firings, the jobs that wait or run, and the last that have ended
    List {
        /// How many ended jobs to show
        #[arg(long, default_value_t = 10, value_name = "N")]
        ended: u32,
    },
    /// Run a reload, extract or import now. It fails if any of its items does
    Run {
        /// Its name in the settings
        name: String,
    },
    /// List the last runs
    Runs {
        /// Only those of this reload, extract or import
        name: Option<String>,
        /// How many of each to show
        #[arg(long, default_value_t = 10, value_name = "N")]
        limit: u32,
    },
    /// Show a run's items: attempts, worker, rows, duration and error
    Show {
        /// The number that `jobs runs` shows
        run: i64,
    },
    /// Stop jobs that wait or run. What they have committed stays
    Cancel {
        /// The numbers that `jobs list` shows
        #[arg(required = true, value_name = "ID")]
        ids: Vec<i64>,
    },
}

#[derive(Serialize)]
struct Listing {
    routines: Vec<ListedRoutine>,
    jobs: Vec<ListedJob>,
}

pub(super) async fn perform(command: Command, context: &Context) -> Result<Exit> {
    let work = async |installation: &Installation| match command {
        Command::List { ended } => list(installation, ended, context).await,
        Command::Run { name } => runs::run(installation, &name, context).await,
        Command::Runs { name, limit } => {
            runs::list(installation, name.as_deref(), limit, context).await
        }
        Command::Show { run } => runs::show(installation, RunId(run), context).await,
        Command::Cancel { ids } => cancel(installation, &ids, context).await,
    };
    context.with_installation(work).await
}

pub(super) fn describe(jobs: &[JobStatus]) -> String {
    let row = |job: &JobStatus| cells([&job.source, &job.name, &rows(job), &job.state_name()]);
    table(["source", "job", "rows", "state"], jobs.iter().map(row))
}

async fn list(installation: &Installation, ended: u32, context: &Context) -> Result<Exit> {
    let mut jobs = installation.database().jobs(ended).await?;
    if let Some(pattern) = &context.only_sources {
        jobs.retain(|job| pattern.matches(&job.status.source));
    }
    context.output.print(
        &Listing { routines: installation.operations().routines().await?, jobs },
        describe_listing,
    );
    Ok(Exit::Done)
}

fn describe_listing(Listing { routines, jobs }: &Listing) -> String {
    let header =
        ["id", "source", "job", "priority", "state", "rows", "attempts", "worker", "error"];
    let row = |ListedJob { status, priority, attempt_count, worker, .. }: &ListedJob| {
        let JobStatus { id, source, name, error, .. } = status;
        let (state, rows) = (status.state_name(), rows(status));
        let (worker, error) = (or_dash(worker.as_ref()), or_dash(error.as_ref()));
        cells([id, source, name, priority, &state, &rows, attempt_count, &worker, &error])
    };
    let jobs = table(header, jobs.iter().map(row));
    if routines.is_empty() {
        jobs
    } else {
        format!("{}\n\n{jobs}", runs::describe_routines(routines))
    }
}

async fn cancel(installation: &Installation, ids: &[i64], context: &Context) -> Result<Exit> {
    let (mut exit, mut cancelled) = (Exit::Done, Vec::new());
    for id in ids.iter().copied().map(JobId) {
        cancelled.extend(exit.check(installation.runtime().cancel(id).await.map(|()| id)));
    }
    context
        .output
        .print(&installation.database().statuses(&cancelled).await?, |jobs| describe(jobs));
    Ok(exit)
}

fn rows(job: &JobStatus) -> String {
    match job.expected_rows.filter(|_| job.state != JobState::Done) {
        Some(expected) => format!("{} of {expected}", job.rows),
        None => job.rows.to_string(),
    }
}
