//! Handlers as operators see and steer them.

use chrono::{DateTime, Utc};
use onecdc_core::Result;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use crate::Database;
use crate::failure::Explain;

/// A handler as operators see it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HandlerStatus {
    /// Its name.
    pub name: String,
    /// What runs it.
    pub kind: HandlerKind,
    /// Whether it may run.
    pub is_enabled: bool,
    /// The patterns of its tables.
    pub tables: Vec<String>,
    /// Of a mart: all that it reads, also what has no stamps.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// Of a mart: the table that it reads, and that does not exist yet. Of a Python handler: its
    /// first table, if the source has none of them.
    pub waits_for: Option<String>,
    /// The process that runs it now.
    pub worker: Option<String>,
    /// When a run last succeeded. Of a Python handler: where its last window ended.
    pub last_run_at: Option<DateTime<Utc>>,
    /// Why its last run failed, with the remedy.
    pub last_error: Option<String>,
    /// For how long it has had work to do. Unless it is a Python handler, this says little while
    /// there is no `worker` to notice any.
    pub lag_seconds: f64,
    /// Whether it is known to have work to do.
    pub has_work: bool,
    /// Whether a rebuild is asked for or under way.
    pub is_rebuilding: bool,
    /// When its last rebuild ended.
    pub last_rebuild_at: Option<DateTime<Utc>>,
    /// How long that took.
    pub last_rebuild_seconds: Option<f64>,
}

/// What runs a handler.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HandlerKind {
    /// onecdc, for as long as the mart has a file.
    Mart,
    /// onecdc, for as long as the settings name the output.
    Output,
    /// A Rust program that is built on onecdc.
    Embedded,
    /// A `HandlerLoop` of the Python `onecdc`. Its name here is `python.SCHEMA.NAME`.
    Python,
}

impl Database {
    /// Every handler that has ever been taken up, by name. For those written in Python, see
    /// [`Replica::python_handlers`](crate::Replica::python_handlers).
    pub async fn handlers(&self) -> Result<Vec<HandlerStatus>> {
        let handlers = self.queue().scalar::<Json<HandlerStatus>>(include_str!("status.sql"));
        let handlers = handlers.fetch_all(self.pool()).await.explain()?;
        Ok(handlers.into_iter().map(|handler| handler.0).collect())
    }

    /// Makes a handler start again from nothing. `false` if there is none of that name.
    pub async fn ask_for_rebuild(&self, handler: &str) -> Result<bool> {
        let ask = self.queue().query(
            "update @.onecdc_handlers set full_rebuild_is_required = true, last_error = null
             where name = $1",
        );
        Ok(ask.bind(handler).execute(self.pool()).await.explain()?.rows_affected() > 0)
    }

    /// Forgets a handler, its cursors and its notices. If it runs again, it starts from nothing.
    /// `false` if there is none of that name, or if a process runs it.
    pub async fn remove_handler(&self, handler: &str) -> Result<bool> {
        let remove = self.queue().query(
            "with removed as (
                delete from @.onecdc_handlers
                where name = $1 and (lease_until > now()) is not true returning name
             ), withdrawn as (
                delete from @.onecdc_notices where owner in (table removed)
             )
             select from removed",
        );
        Ok(remove.bind(handler).execute(self.pool()).await.explain()?.rows_affected() > 0)
    }

    /// Stores [`HandlerStatus::inputs`] and [`HandlerStatus::waits_for`]. `false` if no process has
    /// taken the mart up yet.
    #[doc(hidden)]
    pub async fn describe_mart(
        &self,
        handler: &str,
        inputs: &[String],
        waits_for: Option<&str>,
    ) -> Result<bool> {
        let describe = self
            .queue()
            .query("update @.onecdc_handlers set inputs = $2, waits_for = $3 where name = $1");
        let describe = describe.bind(handler).bind(inputs).bind(waits_for);
        Ok(describe.execute(self.pool()).await.explain()?.rows_affected() > 0)
    }
}
