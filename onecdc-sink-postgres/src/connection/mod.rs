//! How every connection to PostgreSQL is made, set up and watched.

mod address;
mod link;
mod parameters;
mod probe;
mod relay;
pub(crate) mod sessions;
mod tls;
mod url;
mod watchdog;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use onecdc_core::Result;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, PgPool};
use tokio_util::task::AbortOnDropHandle;

use crate::failure::{CANNOT_CONNECT_NOW, Explain, code};
use crate::sql::run;
use link::Links;
use relay::Relay;
use watchdog::Watchdog;

pub(crate) const LEASE_CONNECTIONS: u32 = 2;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(30);
/// A commit holds the row of its lease. Waiting long for one would hold up every other lease.
const LEASE_SETTINGS: &str = "set lock_timeout = '1s'";

/// What every session relies on, whatever the defaults of the server, the database or the role.
pub const SETTINGS: &str = include_str!("settings.sql");

/// Opens the connections of one process. Once it is dropped, no more can be opened.
pub(crate) struct Connector {
    options: PgConnectOptions,
    /// For heartbeats and takeovers, which must not queue behind statements that wait for a lock.
    pub(crate) leases: PgPool,
    host_count: usize,
    watchdog: Watchdog,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Connector {
    /// Refuses a server that is too old or shares its sessions. Gives the first connection too.
    pub(crate) async fn open(url: &str, name: &str) -> Result<(Arc<Self>, PgConnection)> {
        let (destination, options) = url::parse(url)?;
        let (place, host_count) = (destination.to_string(), destination.hosts.len());
        let links = Arc::new(Links::default());
        let (options, relay) = Relay::start(destination, options, name, links.clone()).await?;
        let leases = pool(&options, LEASE_CONNECTIONS, LEASE_SETTINGS);
        let watchdog = Watchdog {
            links,
            pool: leases.clone(),
            options: options.clone(),
            name: name.to_owned(),
        };
        let _tasks = [relay, AbortOnDropHandle::new(tokio::spawn(watchdog.clone().run()))];
        let connector = Self { options, leases, host_count, watchdog, _tasks };
        let first = connector.probe().await.map_err(|error| error.within(place))?;
        Ok((Arc::new(connector), first))
    }

    /// Nothing is set before the checks: a pooler would hand the settings to its other clients.
    async fn probe(&self) -> Result<PgConnection> {
        let mut first = self.connect_bare().await?;
        probe::check_version(&first)?;
        probe::check_sessions(&mut first, self.connect_bare().await?).await?;
        run(&mut first, SETTINGS).await.explain()?;
        Ok(first)
    }

    pub(crate) async fn connect(&self) -> Result<PgConnection> {
        let mut connection = self.connect_bare().await?;
        run(&mut connection, SETTINGS).await.explain()?;
        Ok(connection)
    }

    /// The relay moves on to the next host after one that cannot take writes.
    async fn connect_bare(&self) -> Result<PgConnection> {
        for _ in 1..self.host_count {
            match self.options.connect().await {
                Err(error) if code(&error) == CANNOT_CONNECT_NOW => {}
                outcome => return outcome.explain(),
            }
        }
        self.options.connect().await.explain()
    }

    pub(crate) fn pool(&self, size: u32) -> PgPool {
        pool(&self.options, size, "")
    }

    /// Ends the backends of work that was cut short, so that none keeps a lock after we have gone.
    pub(crate) async fn close(&self) {
        if !self.watchdog.links.orphans.lock().is_empty() {
            self.watchdog.check().await;
        }
        self.leases.close().await;
    }

    /// Whether a connection waits for a server that is not working for it.
    pub(crate) fn is_stalled(&self) -> bool {
        self.watchdog.links.open().iter().any(|link| link.stalled_for().is_some())
    }
}

fn pool(options: &PgConnectOptions, size: u32, more_settings: &'static str) -> PgPool {
    let pool = PgPoolOptions::new().after_connect(move |connection, _| {
        let settings = sqlx::raw_sql(AssertSqlSafe(format!("{SETTINGS};{more_settings}")));
        Box::pin(async move { settings.execute(connection).await.map(drop) })
    });
    pool.max_connections(size).acquire_timeout(ACQUIRE_TIMEOUT).connect_lazy_with(options.clone())
}
