//! Connections that keep their staging tables from one write to the next.

use std::collections::HashMap;
use std::sync::Arc;

use onecdc_core::{Error, Result};
use sqlx::{Connection, PgConnection};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use crate::connection::Connector;
use crate::failure::Explain;
use crate::sql::run;

/// Staged sizes vary too much for a cached plan, and a small packet should probe a large table
/// through its index, not scan it. A pooler's session may have had temporary tables, after which
/// their buffers cannot be resized.
const SETTINGS: &str = "discard temp; set work_mem = '32MB'; \
    set plan_cache_mode = force_custom_plan; set random_page_cost = 1.1; \
    do $$ begin set temp_buffers = '64MB'; exception when invalid_parameter_value then end $$";
/// Nothing vacuums a temporary table, and truncating one each time would churn the catalog.
const BYTES_BEFORE_TRUNCATE: usize = 256 * 1024;
/// A session with more staging tables is closed, which drops them.
const MAX_STAGING_TABLES: usize = 500;

pub(crate) struct Sessions {
    connector: Arc<Connector>,
    idle: Mutex<Vec<(PgConnection, Staged)>>,
    permits: Arc<Semaphore>,
    cursors: Arc<Semaphore>,
}

/// For each staging table of a session, the bytes written to it since it was last truncated.
type Staged = HashMap<String, usize>;

/// Dropping it closes the connection, which rolls back whatever it had begun.
pub(crate) struct Session {
    pub(crate) connection: PgConnection,
    staged: Staged,
    used: Vec<String>,
    home: Arc<Sessions>,
    _permit: OwnedSemaphorePermit,
    cursor_permit: Option<OwnedSemaphorePermit>,
}

impl Sessions {
    pub(crate) fn new(connector: Arc<Connector>, size: usize) -> Arc<Self> {
        let [permits, cursors] = [size, size / 2].map(|count| Semaphore::new(count).into());
        Arc::new(Self { connector, idle: Mutex::default(), permits, cursors })
    }

    /// A cursor's reader takes a second session to write, so cursors must never hold them all.
    pub(crate) async fn take_for_cursor(self: &Arc<Self>) -> Result<Session> {
        let permit = self.cursors.clone().acquire_owned().await.map_err(|_| Error::stopped())?;
        Ok(Session { cursor_permit: Some(permit), ..self.take().await? })
    }

    pub(crate) async fn take(self: &Arc<Self>) -> Result<Session> {
        let _permit = self.permits.clone().acquire_owned().await.map_err(|_| Error::stopped())?;
        let (connection, staged) = loop {
            let Some((mut connection, staged)) = self.idle.lock().await.pop() else {
                let mut connection = self.connector.connect().await?;
                run(&mut connection, SETTINGS).await.explain()?;
                break (connection, Staged::new());
            };
            if connection.ping().await.is_ok() {
                break (connection, staged);
            }
        };
        Ok(Session {
            connection,
            staged,
            used: Vec::new(),
            home: self.clone(),
            _permit,
            cursor_permit: None,
        })
    }

    pub(crate) async fn close(&self) {
        for (connection, _) in self.idle.lock().await.drain(..) {
            let _ = connection.close().await;
        }
    }
}

impl Session {
    /// Makes sure that staging tables exist, and notes that they must be emptied afterwards. Each
    /// is a name, the statement that creates it, and the bytes that it is about to get.
    pub(crate) async fn stage(&mut self, tables: &[(&str, &str, usize)]) -> sqlx::Result<()> {
        let missing = tables.iter().filter(|(table, ..)| !self.staged.contains_key(*table));
        let create = String::from_iter(missing.map(|(_, create, _)| format!("{create};")));
        if !create.is_empty() {
            run(&mut self.connection, &create).await?;
        }
        for &(table, _, bytes) in tables {
            *self.staged.entry(table.to_owned()).or_default() += bytes;
            if !self.used.iter().any(|used| used == table) {
                self.used.push(table.to_owned());
            }
        }
        Ok(())
    }

    /// Empties the staging tables in the background, then offers the session to the next writer.
    pub(crate) fn recycle(mut self) {
        self.cursor_permit.take();
        let mut sql = String::new();
        for table in self.used.drain(..) {
            let bytes = self.staged.entry(table.clone()).or_default();
            let is_bloated = *bytes > BYTES_BEFORE_TRUNCATE;
            sql += &format!("{} {table};", if is_bloated { "truncate" } else { "delete from" });
            *bytes = if is_bloated { 0 } else { *bytes };
        }
        tokio::spawn(async move {
            let Self { mut connection, staged, home, _permit, .. } = self;
            if staged.len() <= MAX_STAGING_TABLES && run(&mut connection, &sql).await.is_ok() {
                home.idle.lock().await.push((connection, staged));
            }
        });
    }
}
