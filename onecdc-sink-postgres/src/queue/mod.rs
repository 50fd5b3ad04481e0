//! The job queue: `onecdc_jobs` and `onecdc_job_attempts`.

pub(crate) mod alerts;
pub(crate) mod runs;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use onecdc_core::queue::{
    Checkpoint, Claim, Job, JobId, JobLease, JobState, JobStatus, MAX_FAILURES, NewJob, Outcome,
    Queue,
};
use onecdc_core::runs::{RunId, Runs};
use onecdc_core::{Error, Kind, Result};
use serde::Serialize;
use sqlx::postgres::{PgQueryResult, PgRow};
use sqlx::types::Json;
use sqlx::{PgConnection, Row};

use crate::Database;
use crate::failure::Explain;
use crate::sql::{age, storable};

/// Other processes wait while one claims.
const MOST_CLAIMED: usize = 32;

/// A job as operators see it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ListedJob {
    /// How it stands.
    #[serde(flatten)]
    pub status: JobStatus,
    /// The reload, extract or import that it is part of.
    pub routine: Option<String>,
    /// The object that it loads, if it is a load.
    pub object: Option<String>,
    /// Lower runs first.
    pub priority: i32,
    /// How often a worker has taken it.
    pub attempt_count: i64,
    /// The last of those workers.
    pub worker: Option<String>,
    /// When it was queued.
    pub queued_at: DateTime<Utc>,
    /// When it ended.
    pub finished_at: Option<DateTime<Utc>>,
}

impl Database {
    /// The jobs that wait or run, and the last `finished` others, oldest first.
    pub async fn jobs(&self, finished: u32) -> Result<Vec<ListedJob>> {
        let jobs = self.queue().query(
            "select * from @.onecdc_jobs where finished_at is null
             union all
             (select * from @.onecdc_jobs where finished_at is not null order by id desc limit $1)
             order by id",
        );
        jobs.bind(i64::from(finished)).try_map(listed).fetch_all(self.pool()).await.explain()
    }

    /// The jobs of no run that failed for good `within` this time, and whose work was not queued again.
    pub async fn given_up_jobs(&self, within: Duration) -> Result<Vec<ListedJob>> {
        let jobs = self.queue().query(include_str!("given_up_jobs.sql"));
        jobs.bind(within.as_secs_f64()).try_map(listed).fetch_all(self.pool()).await.explain()
    }

    /// Cancels a job that waits or runs, and gives its work. Its worker commits nothing more.
    pub async fn cancel(&self, job: JobId) -> Result<Option<NewJob>> {
        let cancel = self.queue().query(
            "with cancelled as (
                update @.onecdc_jobs set state = 'cancelled', finished_at = now()
                where id = $1 and finished_at is null returning *
             ), ended as (
                update @.onecdc_job_attempts set finished_at = now(), error = 'cancelled'
                where job_id in (select id from cancelled) and finished_at is null
             )
             select * from cancelled",
        );
        cancel.bind(job.0).try_map(|row| work(&row)).fetch_optional(self.pool()).await.explain()
    }

    pub(crate) async fn prune_jobs(&self, retention: Duration) -> Result<()> {
        let prune = self.queue().query(
            "with runs as (
                delete from @.onecdc_runs where id in (
                    select id from @.onecdc_run_totals
                    where finished_at < now() - make_interval(secs => $1)
                )
             )
             delete from @.onecdc_jobs
             where run_id is null and finished_at < now() - make_interval(secs => $1)",
        );
        prune.bind(retention.as_secs_f64()).execute(self.pool()).await.map(drop).explain()
    }

    async fn end_attempt(
        &self,
        lease: JobLease,
        state: &str,
        error: Option<&str>,
        pause: Duration,
    ) -> Result<()> {
        let finish = self.queue().query(
            "with finished as (
                update @.onecdc_jobs
                set state = $3, error = $4, failures = failures + ($4::text is not null)::integer,
                    due_at = now() + make_interval(secs => $5),
                    finished_at = case when $3 <> 'waiting' then now() end
                where id = $1 and attempts = $2 and state = 'running' returning id
             )
             update @.onecdc_job_attempts set finished_at = now(), error = $4
             where job_id in (select id from finished) and attempt = $2",
        );
        let finish = finish.bind(lease.id.0).bind(lease.epoch).bind(state);
        let finish = finish.bind(error.map(storable)).bind(pause.as_secs_f64());
        under_lease(finish.execute(self.pool()).await)
    }

    async fn requeue_abandoned(&self) -> sqlx::Result<()> {
        let silent = self.queue().scalar(
            "select distinct worker from @.onecdc_jobs where state = 'running' and lease_until < now()",
        );
        let silent: Vec<String> = silent.fetch_all(self.leases()).await?;
        if silent.is_empty() {
            return Ok(());
        }
        self.evict(&silent).await;
        let requeue = self.queue().query(
            "with requeued as (
                update @.onecdc_jobs
                set failures = failures + 1, error = 'its worker died or froze',
                    state = case when failures + 1 < $1 then 'waiting' else 'failed' end,
                    finished_at = case when failures + 1 >= $1 then now() end
                where id in (
                    select id from @.onecdc_jobs where state = 'running' and lease_until < now()
                    for update skip locked
                )
                returning id, attempts, error
             )
             update @.onecdc_job_attempts set finished_at = now(), error = requeued.error
             from requeued where job_id = id and attempt = attempts",
        );
        requeue.bind(MAX_FAILURES as i32).execute(self.leases()).await.map(drop)
    }
}

#[async_trait]
impl Queue for Database {
    async fn enqueue(&self, job: &NewJob) -> Result<JobId> {
        // Looking first spares a number, and a wait for the lock of a job that is being written.
        loop {
            let enqueue = self.queue().scalar(
                "with twin as (
                    select id from @.onecdc_jobs
                    where source = $1 and name = $2 and state in ('waiting', 'running')
                        and run_id is null
                 ), added as (
                    insert into @.onecdc_jobs (source, name, kind, arguments, priority)
                    select $1, $2, $3, $4, $5 where not exists (select from twin)
                    on conflict do nothing returning id
                 )
                 table twin union all table added",
            );
            let enqueue = enqueue.bind(&job.source).bind(&job.name).bind(&job.kind);
            let enqueue = enqueue.bind(&job.arguments).bind(job.priority);
            if let Some(id) = enqueue.fetch_optional(self.pool()).await.explain()? {
                return Ok(JobId(id));
            }
        }
    }

    async fn claim(&self, claim: &Claim) -> Result<Option<Job>> {
        Ok(self.claim_many(claim, 1).await?.pop())
    }

    /// In one statement, since on a busy process each waits its turn for a connection.
    async fn claim_many(&self, claim: &Claim, most: usize) -> Result<Vec<Job>> {
        self.requeue_abandoned().await.explain()?;
        let (sources, limits): (Vec<_>, Vec<_>) =
            claim.sources.iter().map(|(source, limit)| (source, *limit as i32)).unzip();
        let only = claim.only.as_ref().map(|ids| ids.iter().map(|id| id.0).collect::<Vec<_>>());
        let take = self.queue().query(
            "select * from @.onecdc_claim_jobs($1, make_interval(secs => $2), $3, $4, $5, $6, $7)",
        );
        let take = take.bind(self.worker()).bind(claim.term.as_secs_f64());
        let job = |row: PgRow| {
            let lease = JobLease { id: JobId(row.try_get("id")?), epoch: row.try_get("attempts")? };
            let mut job = Job::new(lease, work(&row)?);
            job.run = row.try_get::<Option<i64>, _>("run_id")?.map(RunId);
            job.progress = row.try_get::<Json<BTreeMap<_, _>>, _>("progress")?.0;
            job.failures = row.try_get::<i32, _>("failures")? as u32;
            Ok(job)
        };
        let take = take.bind(sources).bind(limits).bind(&claim.kinds).bind(only);
        take.bind(most.min(MOST_CLAIMED) as i32).try_map(job).fetch_all(self.pool()).await.explain()
    }

    async fn renew(&self, lease: JobLease, term: Duration) -> Result<()> {
        let renew = self.queue().query(
            "update @.onecdc_jobs set lease_until = now() + make_interval(secs => $3)
             where id = $1 and attempts = $2 and state = 'running'",
        );
        let renew = renew.bind(lease.id.0).bind(lease.epoch).bind(term.as_secs_f64());
        under_lease(renew.execute(self.leases()).await)
    }

    async fn checkpoint(&self, checkpoint: &Checkpoint) -> Result<()> {
        store_checkpoint(&mut *self.pool().acquire().await.explain()?, self, checkpoint).await
    }

    async fn finish(&self, lease: JobLease, outcome: &Outcome) -> Result<()> {
        let (state, error, pause) = match outcome {
            Outcome::Done => ("done", None, Duration::ZERO),
            Outcome::Interrupted => ("waiting", None, Duration::ZERO),
            Outcome::Retry(error, pause) => ("waiting", Some(error.as_str()), *pause),
            Outcome::Failed(error) => ("failed", Some(error.as_str()), Duration::ZERO),
        };
        self.end_attempt(lease, state, error, pause).await
    }

    async fn postpone(&self, lease: JobLease, pause: Duration) -> Result<()> {
        self.end_attempt(lease, "waiting", None, pause).await
    }

    async fn statuses(&self, jobs: &[JobId]) -> Result<Vec<JobStatus>> {
        let ids: Vec<_> = jobs.iter().map(|id| id.0).collect();
        let jobs = self.queue().query(
            "select id, source, name, state, row_count, expected_row_count, error
             from @.onecdc_jobs where id = any($1) order by id",
        );
        jobs.bind(ids).try_map(|row| status(&row)).fetch_all(self.pool()).await.explain()
    }

    async fn given_up_ago(&self, source: &str, name: &str) -> Result<Option<Duration>> {
        let newest = self.queue().scalar::<Option<f64>>(
            "select case when state = 'failed' then extract(epoch from now() - finished_at)::float8 end
             from @.onecdc_jobs where source = $1 and name = $2 order by id desc limit 1",
        );
        let seconds = newest.bind(source).bind(name).fetch_optional(self.pool()).await.explain()?;
        Ok(seconds.flatten().map(age))
    }

    async fn cancel(&self, job: JobId) -> Result<Option<NewJob>> {
        Self::cancel(self, job).await
    }

    async fn lone_job(&self, job: JobId) -> Result<Option<(NewJob, DateTime<Utc>)>> {
        let find = self.queue().query(
            "select * from @.onecdc_jobs where id = $1 and finished_at is null and run_id is null",
        );
        let find = find.bind(job.0).try_map(|row| Ok((work(&row)?, row.try_get("queued_at")?)));
        find.fetch_optional(self.pool()).await.explain()
    }

    fn runs(&self) -> Option<&dyn Runs> {
        Some(self)
    }
}

/// Checks the job's epoch too, so inside a page's transaction it fences the page.
pub(crate) async fn store_checkpoint(
    connection: &mut PgConnection,
    database: &Database,
    checkpoint: &Checkpoint,
) -> Result<()> {
    let Checkpoint { lease, remove, set, rows, expected_rows, .. } = checkpoint;
    let store = database.queue().query(
        "update @.onecdc_jobs
         set progress = (progress - $3::text[]) || $4, row_count = row_count + $5,
            expected_row_count = coalesce($6, expected_row_count),
            failures = case when $5 > 0 then 0 else failures end,
            error = case when $5 > 0 then null else error end
         where id = $1 and attempts = $2 and state = 'running'",
    );
    let store = store.bind(lease.id.0).bind(lease.epoch).bind(remove).bind(Json(set));
    let store = store.bind(*rows as i64).bind(expected_rows.map(|rows| rows as i64));
    under_lease(store.execute(connection).await)
}

fn under_lease(outcome: sqlx::Result<PgQueryResult>) -> Result<()> {
    match outcome.explain()?.rows_affected() {
        0 => Err(Error::new(Kind::Fenced, "the job was cancelled or has another worker")),
        _ => Ok(()),
    }
}

fn work(row: &PgRow) -> sqlx::Result<NewJob> {
    let (source, kind, name) = (row.try_get("source")?, row.try_get("kind")?, row.try_get("name")?);
    Ok(NewJob::new(source, kind, name, row.try_get("arguments")?, row.try_get("priority")?))
}

fn status(row: &PgRow) -> sqlx::Result<JobStatus> {
    let state = match row.try_get("state")? {
        "waiting" => JobState::Waiting,
        "running" => JobState::Running,
        "done" => JobState::Done,
        "cancelled" => JobState::Cancelled,
        _ => JobState::Failed,
    };
    let id = JobId(row.try_get("id")?);
    let mut status = JobStatus::new(id, row.try_get("source")?, row.try_get("name")?, state);
    status.rows = row.try_get::<i64, _>("row_count")? as u64;
    status.expected_rows = row.try_get::<Option<i64>, _>("expected_row_count")?.map(|n| n as u64);
    status.error = row.try_get("error")?;
    Ok(status)
}

fn listed(row: PgRow) -> sqlx::Result<ListedJob> {
    Ok(ListedJob {
        status: status(&row)?,
        routine: row.try_get("routine")?,
        object: work(&row)?.arguments["object"].as_str().map(str::to_owned),
        priority: row.try_get("priority")?,
        attempt_count: row.try_get("attempts")?,
        worker: row.try_get("worker")?,
        queued_at: row.try_get("queued_at")?,
        finished_at: row.try_get("finished_at")?,
    })
}
