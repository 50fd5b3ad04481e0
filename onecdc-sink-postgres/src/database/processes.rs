//! `onecdc_processes`, through which running processes are asked to reload their settings.

use onecdc_core::Result;
use serde::Serialize;

use crate::Database;
use crate::failure::Explain;
use crate::sql::storable;

/// A process that runs until it is stopped.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ProcessStatus {
    /// Its name, as in leases.
    pub worker: String,
    /// Whether it has yet to answer a request to reload its settings.
    pub is_reloading: bool,
    /// Why it does not run by its settings file as it last read it, with the remedy.
    pub settings_error: Option<String>,
    /// Whether the file is right, and only a restart can apply it.
    pub needs_restart: bool,
}

#[doc(hidden)]
impl Database {
    /// The processes that are running.
    pub async fn processes(&self) -> Result<Vec<ProcessStatus>> {
        let running = self.queue().rows(
            "select worker, reloads_asked > reloads_answered, settings_error, needs_restart
             from @.onecdc_processes
             where worker in (select application_name from pg_stat_activity) order by worker",
        );
        let status = |(worker, is_reloading, settings_error, needs_restart)| ProcessStatus {
            worker,
            is_reloading,
            settings_error,
            needs_restart,
        };
        Ok(running.fetch_all(self.pool()).await.explain()?.into_iter().map(status).collect())
    }

    /// Asks all of them to reload their settings.
    pub async fn ask_for_reloads(&self) -> Result<()> {
        let ask = "update @.onecdc_processes set reloads_asked = reloads_asked + 1";
        self.queue().query(ask).execute(self.pool()).await.map(drop).explain()
    }

    /// How many reloads this process was asked for, and has answered. `None` if it is not listed.
    pub async fn reloads(&self) -> Result<Option<(i64, i64)>> {
        let own =
            "select reloads_asked, reloads_answered from @.onecdc_processes where worker = $1";
        self.queue().rows(own).bind(self.worker()).fetch_optional(self.pool()).await.explain()
    }

    /// Lists this process, and forgets those that have ended.
    pub async fn list_process(
        &self,
        answered: i64,
        settings_error: Option<String>,
        needs_restart: bool,
    ) -> Result<()> {
        let list = self.queue().query(
            "with ended as (
                delete from @.onecdc_processes
                where worker <> $1 and worker <> all (
                    select application_name from pg_stat_activity where application_name <> ''
                )
             )
             insert into @.onecdc_processes as own values ($1, 0, 0, $3, $4)
             on conflict (worker) do update
             set reloads_answered = greatest($2, own.reloads_answered), settings_error = $3,
                needs_restart = $4",
        );
        let list = list.bind(self.worker()).bind(answered);
        let list = list.bind(settings_error.as_deref().map(storable)).bind(needs_restart);
        list.execute(self.pool()).await.map(drop).explain()
    }
}
