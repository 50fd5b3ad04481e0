//! Gives the monitor and the alerts what the latest settings describe.

use std::convert::Infallible;

use onecdc_core::Result;
use onecdc_monitor::{MonitoredSource, Operations, SourceStatus};
use onecdc_sink_postgres::Database;
use tokio::task::JoinSet;

use crate::Installation;
use crate::parts::Parts;

impl Installation {
    /// What tells how everything stands.
    pub fn operations(&self) -> Operations {
        self.parts().operations(&self.database)
    }

    /// It serves until the set is dropped.
    pub(crate) async fn start_monitor(&self) -> Result<JoinSet<Infallible>> {
        let mut task = JoinSet::new();
        if let Some(monitor) = self.first_settings.monitor.bind().await? {
            let (parts, database) = (self.parts.subscribe(), self.database.clone());
            task.spawn(monitor.serve_latest(move || parts.borrow().operations(&database).into()));
        }
        Ok(task)
    }

    /// They are sent until the set is dropped.
    #[cfg(feature = "alerts")]
    pub(crate) fn start_alerts(&self) -> JoinSet<Infallible> {
        let (parts, database) = (self.parts.subscribe(), self.database.clone());
        let latest = move || {
            let parts = parts.borrow().clone();
            parts.alerts.is_some().then(|| parts.operations(&database))
        };
        JoinSet::from_iter([onecdc_monitor::keep_alerting(latest)])
    }
}

impl Parts {
    fn operations(&self, database: &Database) -> Operations {
        let sources = self
            .sources
            .iter()
            .map(|it| MonitoredSource::new(it.source.clone(), it.replica.clone()));
        let left_out = self.left_out.iter().map(|(name, error)| {
            SourceStatus::left_out(name, &self.settings.sources[name.as_str()].settings(), error)
        });
        let handlers = self.marts().unwrap_or_default().into_iter().chain(self.outputs());
        let meters = self.outputs.iter().flat_map(|output| output.meters.clone());
        #[cfg(feature = "rabbitmq")]
        let meters = meters.chain(self.inboxes.iter().flat_map(|inbox| inbox.meters()));
        let operations = Operations::new(database.clone(), self.runtime.clone(), sources.collect());
        #[cfg(feature = "alerts")]
        let operations = operations.with_alerts(self.alerts.clone());
        operations
            .with_meters(meters.collect())
            .with_left_out(left_out.collect())
            .with_handlers(handlers.map(|handler| handler.name().to_owned()).collect())
    }
}
