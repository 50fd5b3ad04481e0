//! Erasing, together with the handlers that must hear of it.

use std::time::Duration;

use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::{CancellationToken, unless_stopped};
use onecdc_sink_postgres::{EntryName, GoneRows, ObjectDrop};

use crate::{Installation, Replication};

/// How long a purge waits for the handlers that another process runs.
const WAIT_FOR_HANDLERS: Duration = Duration::from_secs(30);

impl Installation {
    /// Erases an entry from its replica and from the marts, and sends outputs its deletion. Gives the
    /// handlers that have not taken that yet. Repeat it once they have.
    pub async fn purge(
        &self,
        Replication { replica, .. }: &Replication,
        entry: &EntryName,
        stop: &CancellationToken,
    ) -> Result<Vec<String>> {
        unless_stopped(stop, replica.purge(entry)).await?;
        let finish = async || {
            self.run_handlers_once(stop).await?;
            unless_stopped(stop, replica.finish_purge(entry, WAIT_FOR_HANDLERS)).await
        };
        // The first round may have asked marts for a rebuild.
        match finish().await? {
            behind if behind.is_empty() => Ok(behind),
            _ => finish().await,
        }
    }

    /// Deletes the gone rows that the replica's plan has found, and tells how many in each table.
    /// The marts that read them are refreshed.
    pub async fn purge_gone(
        &self,
        Replication { replica, .. }: &Replication,
        plan: &[GoneRows],
        stop: &CancellationToken,
    ) -> Result<Vec<u64>> {
        let mut deleted = Vec::new();
        for table in plan {
            deleted.push(unless_stopped(stop, replica.purge_gone(table)).await?);
        }
        if plan.iter().any(|table| table.rows > 0 && !table.marts.is_empty()) {
            self.run_handlers_once(stop).await?;
        }
        Ok(deleted)
    }

    /// Drops what the replica's plan has found. Fails while the object is being loaded, because the
    /// rest of that load would pass for the whole.
    pub async fn drop_object(
        &self,
        Replication { source, replica }: &Replication,
        plan: &ObjectDrop,
    ) -> Result<()> {
        let mut jobs = self.database.jobs(0).await?.into_iter();
        let load = jobs.find(|job| {
            job.status.source == source.name() && job.object.as_ref() == Some(&plan.object)
        });
        if let Some(load) = load {
            let problem = format!("{} has an unfinished load", plan.object);
            return Err(Error::new(Kind::Rejected, problem)
                .with_remedy(format!("First run `onecdc jobs cancel {}`", load.status.id.0)));
        }
        let dropped = Some((source.name().to_owned(), plan.object.clone()));
        // A schema or a view that is somebody else's is not in the way.
        let mut failed = self.keep_views_without(dropped).await.into_iter();
        let outcome = match failed.find(|error| error.kind() != Kind::Config) {
            Some(error) => Err(error),
            None => replica.drop_object(plan).await,
        };
        self.keep_views().await.iter().for_each(|error| tracing::warn!("{error}"));
        outcome
    }

    /// One that fails shows that in `status`, and holds up no other.
    async fn run_handlers_once(&self, stop: &CancellationToken) -> Result<()> {
        unless_stopped(stop, self.parts().adopt_rules()).await?;
        self.catch_up(stop).await.iter().for_each(|error| tracing::warn!("{error}"));
        Ok(())
    }
}
