//! The connections of one process, and the service tables that all of its sources share.

mod gathering;
pub(crate) mod hints;
pub(crate) mod migrations;
pub(crate) mod processes;
mod takeover;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::handler::TablePattern;
use onecdc_core::{Error, Kind, Result};
use sqlx::{Connection, PgConnection, PgPool};
use uuid::Uuid;

use crate::connection::sessions::Sessions;
use crate::connection::{Connector, LEASE_CONNECTIONS};
use crate::failure::Explain;
use crate::schema::Schema;
use gathering::Gatherer;
use hints::Hints;
use migrations::{Component, HANDLERS, QUEUE};

/// Marks our workers among the owners in `onecdc_exchange_nodes`, which Python readers use too.
pub(crate) const WORKER_PREFIX: &str = "onecdc-rs ";
const FEWEST_CONNECTIONS: u32 = 6;

/// One process's connections to PostgreSQL, shared by all of its sources, and the job queue.
#[derive(Clone)]
pub struct Database(pub(crate) Arc<Connections>);

pub(crate) struct Connections {
    connector: Arc<Connector>,
    /// For short statements.
    pool: PgPool,
    /// For staging and merging.
    pub(crate) sessions: Arc<Sessions>,
    /// Extracts take only some of the sessions, so that they cannot starve the feed.
    pub(crate) extract_turns: tokio::sync::Semaphore,
    pub(crate) hints: Hints,
    /// For the leases of nodes.
    pub(crate) gatherer: Gatherer,
    /// Keeps handlers' reads from taking all of the connections that feeds need too.
    pub(crate) reader_turns: tokio::sync::Semaphore,
    /// The replicas whose rules this process has failed to store. Its handlers pass them by.
    pub(crate) withheld_schemas: parking_lot::Mutex<HashSet<String>>,
    pub(crate) restamped: parking_lot::Mutex<Vec<TablePattern>>,
    /// Names this process in leases and, as `application_name`, on all of its connections.
    worker: String,
    default_schema: String,
    queue_schema: Schema,
    pub(crate) retention: Option<Duration>,
    pub(crate) spool_dir: PathBuf,
}

/// The first connection, before anything is created.
pub(crate) struct FirstConnection {
    pub(crate) connector: Arc<Connector>,
    pub(crate) connection: PgConnection,
    pub(crate) default_schema: String,
    pub(crate) queue_schema: Schema,
}

/// The settings of a [`Database`].
#[must_use]
pub struct DatabaseBuilder {
    url: String,
    queue_schema: Option<String>,
    max_connections: u32,
    retention: Option<Duration>,
    spool_dir: PathBuf,
}

impl Database {
    /// The database at `url`: `postgres://…`, or SQLAlchemy's `postgresql+psycopg2://…`.
    /// TLS is set there, with `sslmode` and `sslrootcert`. Of several hosts, the one that takes
    /// writes is used.
    pub fn builder(url: &str) -> DatabaseBuilder {
        let retention = Some(Duration::from_secs(30 * 24 * 3600));
        DatabaseBuilder {
            url: url.to_owned(),
            queue_schema: None,
            max_connections: 20,
            retention,
            spool_dir: std::env::temp_dir(),
        }
    }

    /// The schema in which the database puts a table that names none.
    pub fn default_schema(&self) -> &str {
        &self.0.default_schema
    }

    /// The connections for short statements, for a program's own queries.
    #[doc(hidden)]
    pub fn pool(&self) -> &PgPool {
        &self.0.pool
    }

    /// In these tables, a packet gives a new stamp to each row that only a load has written, even
    /// if no value differs. Ask for it where a handler skips history: a load can read a new entry
    /// before its packet comes, and the handler would never hear of it.
    #[doc(hidden)]
    pub fn restamp_loaded_rows(&self, tables: Vec<TablePattern>) {
        *self.0.restamped.lock() = tables;
    }

    /// Says goodbye on every idle connection.
    pub async fn close(&self) {
        let Connections { connector, pool, sessions, .. } = &*self.0;
        let closed = async { tokio::join!(pool.close(), connector.close(), sessions.close()) };
        let _ = tokio::time::timeout(Duration::from_secs(1), closed).await;
    }

    /// Whether a connection has gone silent, and has not been given up yet.
    #[doc(hidden)]
    pub fn is_stalled(&self) -> bool {
        self.0.connector.is_stalled()
    }

    /// The name of this process.
    #[doc(hidden)]
    pub fn worker(&self) -> &str {
        &self.0.worker
    }

    /// The schema of the job queue, and of the other tables that all sources share.
    pub(crate) fn queue(&self) -> &Schema {
        &self.0.queue_schema
    }

    /// Creates or migrates tables beside the job queue's.
    pub(crate) async fn migrate_component(&self, component: &Component) -> Result<()> {
        let mut connection = self.pool().acquire().await.explain()?;
        migrations::apply(&mut connection, self.queue(), component).await
    }

    pub(crate) fn leases(&self) -> &PgPool {
        &self.0.connector.leases
    }
}

impl DatabaseBuilder {
    /// The schema of the job queue. By default, the first existing schema of the role's
    /// `search_path`. That changes once a schema with the role's name is created, so name one.
    pub fn queue_schema(mut self, schema: &str) -> Self {
        self.queue_schema = Some(schema.to_owned());
        self
    }

    /// The most connections to open: 20 by default, and at least 6.
    pub fn max_connections(mut self, connections: u32) -> Self {
        self.max_connections = connections;
        self
    }

    /// How long to keep the log, finished jobs and closed dead letters: 30 days by default.
    /// `None` keeps them for ever.
    pub fn retention(mut self, retention: Option<Duration>) -> Self {
        self.retention = retention;
        self
    }

    /// Where the rows of extracts and of slow handlers wait. The system's temporary folder by default.
    pub fn spool_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spool_dir = folder.into();
        self
    }

    pub(crate) async fn open_first(&self, name: &str) -> Result<FirstConnection> {
        let (connector, mut connection) = Connector::open(&self.url, name).await?;
        let (default_schema, encoding): (String, String) = sqlx::query_as(
            "select coalesce(current_schema(), 'public')::text, getdatabaseencoding()::text",
        )
        .fetch_one(&mut connection)
        .await
        .explain()?;
        if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
            return Err(Error::new(Kind::Config, format!("the database's encoding is {encoding}"))
                .with_remedy("1C's text needs a database created with ENCODING 'UTF8'"));
        }
        let queue_schema = Schema::new(self.queue_schema.as_ref().unwrap_or(&default_schema))?;
        Ok(FirstConnection { connector, connection, default_schema, queue_schema })
    }

    /// Connects, and creates or migrates the queue's tables.
    pub async fn connect(self) -> Result<Database> {
        if self.max_connections < FEWEST_CONNECTIONS {
            return Err(Error::new(Kind::Config, "max_connections must be at least 6"));
        }
        let worker = worker_name();
        let FirstConnection { connector, connection: mut first, default_schema, queue_schema } =
            self.open_first(&worker).await?;
        migrations::apply(&mut first, &queue_schema, &QUEUE).await?;
        migrations::apply(&mut first, &queue_schema, &HANDLERS).await?;
        first.close().await.explain()?;

        // One is left for a listener.
        let shared = self.max_connections - LEASE_CONNECTIONS - 1;
        Ok(Database(Arc::new(Connections {
            pool: connector.pool(shared / 2),
            sessions: Sessions::new(connector.clone(), (shared - shared / 2) as usize),
            extract_turns: tokio::sync::Semaphore::new((shared / 8).max(1) as usize),
            hints: Hints::new(connector.pool(1)),
            gatherer: Gatherer::new(connector.leases.clone()),
            reader_turns: tokio::sync::Semaphore::new((shared / 4).max(1) as usize),
            withheld_schemas: Default::default(),
            restamped: Default::default(),
            connector,
            worker,
            default_schema,
            queue_schema,
            retention: self.retention,
            spool_dir: self.spool_dir,
        })))
    }
}

/// In ASCII and within 63 bytes, which is what `application_name` keeps.
fn worker_name() -> String {
    let host = gethostname::gethostname();
    let host: String =
        host.to_string_lossy().chars().filter(char::is_ascii_graphic).take(28).collect();
    format!("{WORKER_PREFIX}{host}:{}:{:08x}", std::process::id(), Uuid::new_v4().as_fields().0)
}
