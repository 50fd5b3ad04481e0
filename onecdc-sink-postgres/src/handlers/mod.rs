//! Handlers' leases and cursors, and the reading of changed rows.

mod backlog;
mod catalog;
mod cursors;
pub(crate) mod decode;
mod layout;
mod lease;
mod notices;
mod read;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use onecdc_core::Result;
use onecdc_core::handler::{HandlerClaim, HandlerStore};
use serde::Serialize;
use sqlx::Row;
use sqlx::postgres::PgRow;

use crate::Database;
use crate::failure::Explain;
use lease::HeldLease;
pub use notices::Notice;

/// A handler as operators see it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HandlerStatus {
    /// Its name.
    pub name: String,
    /// Whether it may run.
    pub is_enabled: bool,
    /// The patterns of its tables.
    pub tables: Vec<String>,
    /// The process that runs it now.
    pub worker: Option<String>,
    /// When a run last succeeded.
    pub last_run_at: Option<DateTime<Utc>>,
    /// Why its last run failed, with the remedy.
    pub last_error: Option<String>,
    /// For how long it has had work to do. It says little while there is no `worker` to notice any.
    pub lag_seconds: f64,
    /// Whether a rebuild is asked for or under way.
    pub is_rebuilding: bool,
}

impl Database {
    /// Every handler that has ever been taken up, by name.
    pub async fn handlers(&self) -> Result<Vec<HandlerStatus>> {
        let handlers = self.0.queue_schema.query(
            "select name, enabled, coalesce(update_on, '{}')::text[],
                case when lease_until > now() then lease_owner end, last_run_at, last_error,
                greatest(extract(epoch from now() - behind_since), 0)::float8,
                full_rebuild_is_required or rebuild_started_at is not null
             from @.onecdc_handlers order by name",
        );
        let status = |row: PgRow| {
            Ok(HandlerStatus {
                name: row.try_get(0)?,
                is_enabled: row.try_get(1)?,
                tables: row.try_get(2)?,
                worker: row.try_get(3)?,
                last_run_at: row.try_get(4)?,
                last_error: row.try_get(5)?,
                lag_seconds: row.try_get(6)?,
                is_rebuilding: row.try_get(7)?,
            })
        };
        handlers.try_map(status).fetch_all(self.pool()).await.explain()
    }

    /// Makes a handler start again from nothing. `false` if there is none of that name.
    pub async fn ask_for_rebuild(&self, handler: &str) -> Result<bool> {
        let ask = self.0.queue_schema.query(
            "update @.onecdc_handlers set full_rebuild_is_required = true, last_error = null
             where name = $1",
        );
        Ok(ask.bind(handler).execute(self.pool()).await.explain()?.rows_affected() > 0)
    }
}

#[async_trait]
impl HandlerStore for Database {
    async fn take(&self, handler: &str, term: Duration) -> Result<HandlerClaim> {
        let (schema, leases) = (&self.0.queue_schema, self.leases());
        let hints = self.0.hints.subscribe();
        loop {
            let holder = schema.rows::<(i64, Option<String>, bool)>(include_str!("holder.sql"));
            let Some((epoch, owner, is_alive)) =
                holder.bind(handler).fetch_optional(leases).await.explain()?
            else {
                let register = schema.query(
                    "insert into @.onecdc_handlers (name, enabled) values ($1, true)
                     on conflict do nothing",
                );
                register.bind(handler).execute(leases).await.explain()?;
                continue;
            };
            match owner {
                Some(owner) if is_alive && owner != self.0.worker => {
                    return Ok(HandlerClaim::HeldBy(owner));
                }
                owner => self.evict(owner.as_slice()).await,
            }
            let take = schema.query(
                "update @.onecdc_handlers
                 set epoch = epoch + 1, lease_owner = $3, lease_heartbeat_at = now(),
                    lease_until = now() + make_interval(secs => $4)
                 where name = $1 and epoch = $2",
            );
            let take = take.bind(handler).bind(epoch).bind(&self.0.worker).bind(term.as_secs_f64());
            if take.execute(leases).await.explain()?.rows_affected() > 0 {
                let lease = HeldLease::open(self.clone(), handler, epoch + 1, hints).await?;
                return Ok(HandlerClaim::Seat(Arc::new(lease)));
            }
        }
    }
}
