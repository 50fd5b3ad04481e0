//! Everything that is configured, until stopped.

use futures::StreamExt;
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::{CancellationToken, Runtime, unless_stopped};
use tokio::sync::watch;

use crate::{Installation, Replication, Settings, signals};

/// Does what `onecdc run` does: waits for the database, runs until `stop`, and reloads the settings
/// on SIGHUP. [`Installation::run`] leaves signals alone.
pub async fn run(settings: Settings, stop: &CancellationToken) -> Result<()> {
    #[cfg(feature = "monitor")]
    settings.monitor.check()?;
    settings.check_spool_dirs()?;
    let mut hangups = signals::hangups()?;
    let installation = match Installation::open_until(settings, Some(stop)).await {
        Err(error) if error.kind() == Kind::Stopped => return Ok(()),
        opened => opened?,
    };
    let reload = async {
        while hangups.next().await.is_some() {
            // It has logged the outcome.
            let _ = installation.reload().await;
        }
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = installation.run(stop) => outcome,
        never = reload => never,
    };
    outcome.and(installation.close().await)
}

impl Installation {
    /// Runs the feeds, jobs, handlers, inboxes, monitor and alerts until `stop`, and answers
    /// [`ask_for_reload`](crate::ask_for_reload). It fails only for a mistake that waiting cannot
    /// cure, and returns once selections in flight have been answered.
    pub async fn run(&self, stop: &CancellationToken) -> Result<()> {
        // It answers for as long as a stop takes.
        #[cfg(feature = "monitor")]
        let _monitor = self.start_monitor().await?;
        match unless_stopped(stop, self.refuse_unnamed_nodes()).await {
            Err(error) if error.kind() == Kind::Stopped => return Ok(()),
            checked => checked?,
        }
        #[cfg(feature = "alerts")]
        let _alerts = self.start_alerts();
        let stop = &stop.child_token();
        let check = async {
            let mistake = stop.run_until_cancelled(self.mistake_that_stops_all()).await.flatten();
            mistake.inspect(|_| stop.cancel())
        };
        let runtimes = watch::Sender::new(self.runtime());
        let pass_runtimes_on = async {
            let mut parts = self.parts.subscribe();
            while parts.changed().await.is_ok() {
                runtimes.send_replace(self.runtime());
            }
        };
        let inboxes = async {
            #[cfg(feature = "rabbitmq")]
            onecdc_runtime::supervise(
                self.parts.subscribe(),
                |parts| parts.inboxes.clone(),
                // Two consumers of one queue would lose its order.
                |_, _| true,
                stop,
                crate::inboxes::NamedInbox::run,
            )
            .await;
        };
        let (mistake, ..) = tokio::join!(
            check,
            stop.run_until_cancelled(pass_runtimes_on),
            Runtime::run_latest(runtimes.subscribe(), stop),
            self.run_handlers(stop),
            stop.run_until_cancelled(self.follow_views()),
            inboxes,
            stop.run_until_cancelled(self.answer_reloads()),
        );
        mistake.map_or(Ok(()), Err)
    }

    /// Waiting cannot cure a plan with no node. The error lists the nodes to choose from. One of
    /// several sources only logs its error, and the others go on.
    async fn refuse_unnamed_nodes(&self) -> Result<()> {
        if let [Replication { source, .. }] = &self.sources()[..] {
            for unnamed in source.settings().nodes.iter().filter(|name| name.node.is_empty()) {
                source.base().node(unnamed).await.map_err(|error| error.within(source.name()))?;
            }
        }
        Ok(())
    }

    /// Some mistakes show only against `$metadata`. If they stop every source, waiting is no use.
    async fn mistake_that_stops_all(&self) -> Option<Error> {
        let (mut mistake, reloads) = (None, self.parts.subscribe());
        for Replication { source, .. } in self.sources() {
            let check = async { source.metadata().await.and(source.adopt_rules().await) };
            let error = check.await.err().filter(|error| error.kind() == Kind::Config)?;
            mistake.get_or_insert(error.within(source.name()));
        }
        mistake.filter(|_| matches!(reloads.has_changed(), Ok(false)))
    }
}
