//! What a successor does about the holder of a lease that has run out: a node's, a job's or a
//! handler's.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::time::{Instant, sleep};

use crate::Database;
use crate::failure::Explain;

/// A living process begins a statement every second: its watchdog's, if no other.
const SILENCE: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(100);

impl Database {
    /// Ends the sessions of those of `workers` that are frozen or cut off in a transaction, because
    /// no timeout frees every lock. A worker that is alive keeps its sessions: it learns that it has
    /// lost the lease, and ends those of that work itself.
    pub(crate) async fn evict(&self, workers: &[String]) {
        let others = workers.iter().filter(|worker| *worker != self.worker()).cloned().collect();
        if let Err(error) = self.end_silent_sessions(others).await.explain() {
            tracing::warn!(%error, "cannot end the sessions of a silent process");
        }
    }

    async fn end_silent_sessions(&self, mut workers: Vec<String>) -> sqlx::Result<()> {
        let (deadline, mut since) = (Instant::now() + SILENCE, None::<DateTime<Utc>>);
        while !workers.is_empty() {
            let is_last_look = Instant::now() >= deadline;
            let silent = sqlx::query_as::<_, (String, DateTime<Utc>)>(
                "select application_name, coalesce($2, now()) from pg_stat_activity
                 where application_name = any($1) and datname = current_database()
                 group by 1
                 having count(xact_start) > 0 and max(query_start) <= coalesce($2, 'infinity')",
            );
            let silent = silent.bind(&workers).bind(since).fetch_all(self.leases()).await?;
            since = silent.first().map(|(_, since)| *since);
            workers = silent.into_iter().map(|(worker, _)| worker).collect();
            if is_last_look {
                let end = sqlx::query(
                    "select pg_terminate_backend(pid) from pg_stat_activity
                     where application_name = any($1) and datname = current_database()",
                );
                return end.bind(workers).execute(self.leases()).await.map(drop);
            }
            if !workers.is_empty() {
                sleep(LOOK_EVERY).await;
            }
        }
        Ok(())
    }
}
