//! Deletes what has outlived its retention.

use std::time::{Duration, Instant};

use onecdc_core::Result;

use crate::Replica;
use crate::failure::Explain;
use crate::replica::followed::{self, MAX_IMAGES};
use crate::replica::versions;

const PRUNE_EVERY: Duration = Duration::from_secs(3600);

impl Replica {
    /// Does nothing if it has run in the last hour.
    pub(crate) async fn prune(&self) -> Result<()> {
        let mut pruned_at = self.pruned_at.lock().await;
        if pruned_at.is_some_and(|at| at.elapsed() < PRUNE_EVERY) {
            return Ok(());
        }
        *pruned_at = Some(Instant::now());
        versions::trim(self).await.explain()?;
        let mut connection = self.pool().acquire().await.explain()?;
        followed::discard(&mut connection, &self.schema, None, MAX_IMAGES).await.explain()?;
        drop(connection);
        let Some(retention) = self.database.0.retention else { return Ok(()) };
        let prune = self.schema.query(
            "with letters as (
                delete from @.onecdc_dead_letters where closed_at < now() - make_interval(secs => $1)
             )
             delete from @.onecdc_replicator_log where started_at < now() - make_interval(secs => $1)",
        );
        prune.bind(retention.as_secs_f64()).execute(self.pool()).await.explain()?;
        self.database.prune_jobs(retention).await
    }
}
