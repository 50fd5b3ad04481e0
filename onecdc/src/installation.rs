//! The settings, opened: a database, and everything that works on it.

use std::sync::Arc;
use std::time::Duration;

use onecdc_core::{Backoff, Error, Result};
use onecdc_runtime::{CancellationToken, Report, Runtime, SyncOptions, unless_stopped};
use onecdc_sink_postgres::{Database, PrivateServer};
use tokio::sync::{Mutex, watch};

use crate::parts::{self, Parts};
use crate::{Replication, Settings};

pub(crate) const PRIVATE_FOLDER: &str = "onecdc-data";
const RECONNECT: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(30));

/// All that the [`Settings`] describe, connected to its database. Nothing runs until it is told to.
pub struct Installation {
    pub(crate) database: Database,
    pub(crate) url: String,
    server: Option<PrivateServer>,
    /// A reload replaces them.
    pub(crate) parts: watch::Sender<Arc<Parts>>,
    /// What the process was started with.
    pub(crate) first_settings: Arc<Settings>,
    pub(crate) reload_problem: Mutex<Option<ReloadProblem>>,
}

/// Why the last reload was not applied whole.
pub(crate) struct ReloadProblem {
    pub(crate) error: Error,
    /// The file is right, but only a restart can apply it.
    pub(crate) needs_restart: bool,
}

impl Installation {
    /// Connects, or starts the private PostgreSQL, and creates or migrates the service tables.
    pub async fn open(settings: Settings) -> Result<Self> {
        Self::open_until(settings, None).await
    }

    /// With `stop`, it waits until then for a database that is out of reach.
    pub(crate) async fn open_until(
        settings: Settings,
        stop: Option<&CancellationToken>,
    ) -> Result<Self> {
        let (bases, settings) = (parts::check(&settings)?, Arc::new(settings));
        let (url, server) = match &settings.database.url {
            Some(url) => (url.expose().to_owned(), None),
            None => start_private_server(&settings).await.map(|it| (it.url().into(), Some(it)))?,
        };
        let open = async || {
            let database =
                settings.database.builder(&url).spool_dir(settings.spool_dir()).connect().await?;
            let parts = Parts::open(settings.clone(), bases.clone(), &database, &url, None).await?;
            Ok::<_, Error>((database, parts))
        };
        let (mut failures, failure) = (0, watch::Sender::new(None));
        #[cfg(feature = "alerts")]
        if let Some(alerts) = settings.alerts()?.filter(|_| stop.is_some()) {
            tokio::spawn(onecdc_monitor::alert_while_starting(alerts, failure.subscribe()));
        }
        let opened = loop {
            let (error, stop) = match (open().await, stop) {
                (Err(error), Some(stop)) if error.is_transient() => (error, stop),
                (outcome, _) => break outcome,
            };
            if failures == 0 {
                tracing::warn!("{error}. Waiting for the database");
            }
            failures += 1;
            failure.send_replace(Some(error));
            let pause = tokio::time::sleep(RECONNECT.pause(failures, fastrand::f64()));
            if stop.run_until_cancelled(pause).await.is_none() {
                break Err(Error::stopped());
            }
        };
        match opened {
            Ok((database, parts)) => {
                failure.send_replace(None);
                let (parts, reload_problem) = (watch::Sender::new(parts.into()), Mutex::default());
                Ok(Self { database, url, server, parts, first_settings: settings, reload_problem })
            }
            Err(error) => stop_server(server).await.and(Err(error)),
        }
    }

    /// Leaves the database, and stops the private PostgreSQL unless another process uses it.
    pub async fn close(self) -> Result<()> {
        #[cfg(feature = "marts")]
        if let Some(marts) = self.marts() {
            marts.close().await;
        }
        self.database.close().await;
        stop_server(self.server).await
    }

    /// Reads every node once, does the jobs that are due, and then runs the handlers. What fails
    /// is in the report, and holds up nothing else.
    pub async fn sync(&self, options: SyncOptions, stop: &CancellationToken) -> Result<Report> {
        let parts = self.parts();
        parts.settings.check_spool_dirs()?;
        unless_stopped(stop, parts.adopt_rules()).await?;
        let mut report = parts.runtime.sync(options, stop).await;
        report.errors.extend(stop.run_until_cancelled(self.keep_views()).await.unwrap_or_default());
        report.errors.extend(self.catch_up(stop).await);
        Ok(report)
    }

    /// The database, with its jobs, runs and handlers.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// What starts, repairs and cancels work.
    pub fn runtime(&self) -> Arc<Runtime> {
        self.parts().runtime.clone()
    }

    /// The sources, by name.
    pub fn sources(&self) -> Vec<Replication> {
        self.parts().sources.clone()
    }

    /// Why some of several sources are left out: their schemas could not be opened.
    pub fn left_out(&self) -> Vec<Error> {
        self.parts().left_out.iter().map(|(_, error)| error.clone()).collect()
    }

    /// The marts, if the settings have any.
    #[cfg(feature = "marts")]
    pub fn marts(&self) -> Option<Arc<onecdc_marts::Marts>> {
        self.parts().marts.clone()
    }

    pub(crate) fn parts(&self) -> Arc<Parts> {
        self.parts.borrow().clone()
    }
}

/// Its folder is beside the settings, so that a run from elsewhere finds the same replica.
async fn start_private_server(settings: &Settings) -> Result<PrivateServer> {
    let offer_url = |error: Error| {
        let url = "To use a database of your own, set `url` in [database], or ONECDC_DB_URL";
        let remedy = Vec::from_iter(error.remedy().into_iter().chain([url])).join(". ");
        error.with_remedy(remedy)
    };
    let folder = settings.file.resolve(PRIVATE_FOLDER.as_ref());
    let server = PrivateServer::start(folder).await.map_err(offer_url)?;
    tracing::info!(
        "using a private PostgreSQL. While onecdc runs, connect with: psql \"$(cat '{}')\"",
        server.url_file().display()
    );
    Ok(server)
}

async fn stop_server(server: Option<PrivateServer>) -> Result<()> {
    futures::future::OptionFuture::from(server.map(PrivateServer::stop)).await.unwrap_or(Ok(()))
}
