//! Runs and their routines: `onecdc_runs` and `onecdc_routines`.

use std::collections::BTreeMap;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use onecdc_core::Result;
use onecdc_core::queue::{JobId, JobLease, NewJob};
use onecdc_core::runs::{NewRun, RoutineState, RunId, Runs, Starter};
use serde::Serialize;
use serde_json::{Value as Json, json};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::under_lease;
use crate::Database;
use crate::failure::Explain;
use crate::sql::exists;

/// A run as operators see it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ListedRun {
    /// The run.
    pub id: RunId,
    /// Its routine.
    pub routine: String,
    /// `schedule`, or a person's name.
    pub started_by: String,
    /// When it was started.
    pub started_at: DateTime<Utc>,
    /// When its last item ended.
    pub finished_at: Option<DateTime<Utc>>,
    /// How many items it has.
    pub items: i64,
    /// How many of them have succeeded.
    pub done: i64,
    /// How many have failed, been cancelled or been skipped.
    pub failed: i64,
    /// How many of those a person has cancelled.
    pub cancelled: i64,
    /// The rows that they have read.
    pub rows: i64,
}

impl ListedRun {
    /// The items that have failed or been skipped, and that nobody has cancelled.
    pub fn failures(&self) -> i64 {
        self.failed - self.cancelled
    }
}

/// One attempt at a job.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The job.
    pub job: JobId,
    /// Its number, from 1.
    pub attempt: i64,
    /// The process that made it.
    pub worker: String,
    /// When it began.
    pub started_at: DateTime<Utc>,
    /// How long it took, once it has ended.
    pub duration_seconds: Option<f64>,
    /// Why it failed.
    pub error: Option<String>,
}

/// One script that an import ran after its files.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Script {
    /// Its file.
    pub name: String,
    /// How long it took.
    pub duration_seconds: f64,
    /// Why it failed.
    pub error: Option<String>,
}

impl Database {
    /// The scripts that a run has run, in their order.
    pub async fn scripts(&self, run: RunId) -> Result<Vec<Script>> {
        // The table appears with the first import.
        let mut connection = self.pool().acquire().await.explain()?;
        let table = self.queue().qualify("onecdc_import_scripts");
        if !exists(&mut connection, &table).await.explain()? {
            return Ok(Vec::new());
        }
        let scripts = self.queue().rows(
            "select script, extract(epoch from duration)::float8, error from @.onecdc_import_scripts
             where job_id in (select id from @.onecdc_jobs where run_id = $1) order by id",
        );
        let scripts = scripts.bind(run.0).fetch_all(&mut *connection).await.explain()?;
        let script = |(name, duration_seconds, error)| Script { name, duration_seconds, error };
        Ok(scripts.into_iter().map(script).collect())
    }

    /// The last `count` runs of a routine, or of each routine, oldest first.
    pub async fn last_runs(&self, routine: Option<&str>, count: u32) -> Result<Vec<ListedRun>> {
        let runs = self.queue().query(
            "select run.* from @.onecdc_routines, lateral (
                select * from @.onecdc_listed_runs where routine = name order by id desc limit $2
             ) as run
             where name = coalesce($1, name) order by id",
        );
        let runs = runs.bind(routine).bind(i64::from(count));
        runs.try_map(listed_run).fetch_all(self.pool()).await.explain()
    }

    /// The runs with items that failed or were skipped on a source where no later run has ended
    /// well, and how many such items each has. `items` are those that routines have now.
    #[doc(hidden)]
    pub async fn failed_runs(&self, items: &[(&str, NewJob)]) -> Result<Vec<(ListedRun, i64)>> {
        let (routines, sources, names): (Vec<_>, Vec<_>, Vec<_>) =
            items.iter().map(|(routine, item)| (*routine, &item.source, &item.name)).collect();
        let runs = self.queue().query(include_str!("failed_runs.sql"));
        let runs = runs.bind(routines).bind(sources).bind(names);
        let failed = |row: PgRow| {
            let failures = row.try_get("open_failures")?;
            Ok((listed_run(row)?, failures))
        };
        runs.try_map(failed).fetch_all(self.pool()).await.explain()
    }

    /// One run, unless it has been pruned.
    pub async fn run(&self, run: RunId) -> Result<Option<ListedRun>> {
        let find = self.queue().query("select * from @.onecdc_listed_runs where id = $1");
        find.bind(run.0).try_map(listed_run).fetch_optional(self.pool()).await.explain()
    }

    /// Every attempt at the items of a run.
    pub async fn attempts(&self, run: RunId) -> Result<Vec<Attempt>> {
        let attempts = self.queue().query(
            "select made.*, extract(epoch from made.finished_at - started_at)::float8 as duration_seconds
             from @.onecdc_job_attempts as made join @.onecdc_jobs on id = job_id
             where run_id = $1 order by job_id, attempt",
        );
        let attempt = |row: PgRow| {
            Ok(Attempt {
                job: JobId(row.try_get("job_id")?),
                attempt: row.try_get("attempt")?,
                worker: row.try_get("worker")?,
                started_at: row.try_get("started_at")?,
                duration_seconds: row.try_get("duration_seconds")?,
                error: row.try_get("error")?,
            })
        };
        attempts.bind(run.0).try_map(attempt).fetch_all(self.pool()).await.explain()
    }

    /// How the routines stand that any process has had.
    pub async fn routine_states(&self) -> Result<BTreeMap<String, RoutineState>> {
        let states = self.queue().query("select * from @.onecdc_routines");
        let state = |row: PgRow| {
            let mut state = RoutineState::new(row.try_get("first_seen_at")?);
            state.first_run = row.try_get("first_run_at")?;
            state.fired_through = row.try_get("fired_through")?;
            Ok((row.try_get("name")?, state))
        };
        Ok(states.try_map(state).fetch_all(self.pool()).await.explain()?.into_iter().collect())
    }

    async fn job_ids(&self, query: &'static str, run: RunId) -> Result<Vec<JobId>> {
        let ids = self.queue().scalar(query).bind(run.0).fetch_all(self.pool()).await.explain()?;
        Ok(ids.into_iter().map(JobId).collect())
    }
}

#[async_trait]
impl Runs for Database {
    async fn now(&self) -> Result<DateTime<Utc>> {
        sqlx::query_scalar("select now()").fetch_one(self.pool()).await.explain()
    }

    async fn routines(
        &self,
        names: &[&str],
        now: DateTime<Utc>,
    ) -> Result<BTreeMap<String, RoutineState>> {
        let states = self.routine_states().await?;
        if names.iter().all(|name| states.contains_key(*name)) {
            return Ok(states);
        }
        // In one order, or two processes that start together could deadlock.
        let note = self.queue().query(
            "insert into @.onecdc_routines (name, first_seen_at)
             select name, $2 from unnest($1::text[]) as name order by name on conflict do nothing",
        );
        note.bind(names).bind(now).execute(self.pool()).await.explain()?;
        self.routine_states().await
    }

    async fn start(&self, run: &NewRun) -> Result<Option<RunId>> {
        let (started_by, firing, fired_through) = match &run.starter {
            Starter::Schedule { firing, fired_through } => {
                ("schedule", Some(*firing), *fired_through)
            }
            Starter::Person(name) => (name.as_str(), None, None),
        };
        let start = self.queue().scalar(include_str!("start_run.sql"));
        let start = start.bind(&run.routine).bind(started_by).bind(run.at);
        let start = start.bind(firing).bind(fired_through).bind(as_json(&run.items));
        Ok(start.fetch_optional(self.pool()).await.explain()?.map(RunId))
    }

    async fn add_items(&self, lease: JobLease, items: &[NewJob]) -> Result<()> {
        let add = self.queue().query(
            "with parent as (
                select run_id, routine from @.onecdc_jobs
                where id = $1 and attempts = $2 and state = 'running' for share
             ), added as (
                insert into @.onecdc_jobs (run_id, routine, source, kind, name, arguments, priority)
                select run_id, routine, source, kind, name, coalesce(arguments, 'null'), priority
                from parent, jsonb_to_recordset($3)
                    as item (source text, kind text, name text, arguments jsonb, priority integer)
                on conflict do nothing
             )
             select from parent",
        );
        let add = add.bind(lease.id.0).bind(lease.epoch).bind(as_json(items));
        under_lease(add.execute(self.pool()).await)
    }

    async fn items(&self, run: RunId) -> Result<Vec<JobId>> {
        self.job_ids("select id from @.onecdc_jobs where run_id = $1 order by id", run).await
    }

    async fn backlog(&self, run: RunId) -> Result<Vec<JobId>> {
        let backlog = "select id from @.onecdc_jobs
             where finished_at is null and run_id <= $1 and (routine, source) in (
                select routine, source from @.onecdc_jobs where run_id = $1 and finished_at is null
             ) order by id";
        self.job_ids(backlog, run).await
    }
}

fn as_json(items: &[NewJob]) -> Json {
    let item = |NewJob { source, kind, name, arguments, priority, .. }: &NewJob| {
        json!({
            "source": source, "kind": kind, "name": name,
            "arguments": arguments, "priority": priority,
        })
    };
    items.iter().map(item).collect()
}

fn listed_run(row: PgRow) -> sqlx::Result<ListedRun> {
    Ok(ListedRun {
        id: RunId(row.try_get("id")?),
        routine: row.try_get("routine")?,
        started_by: row.try_get("started_by")?,
        started_at: row.try_get("started_at")?,
        finished_at: row.try_get("finished_at")?,
        items: row.try_get("items")?,
        done: row.try_get("done")?,
        failed: row.try_get("failed")?,
        cancelled: row.try_get("cancelled")?,
        rows: row.try_get("row_count")?,
    })
}
