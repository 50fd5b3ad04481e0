//! A sink for SQLite: a [`Connection`] for [`SqlSink`], which knows the SQL.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::{Error, Kind, Result};
use onecdc_sql::{Connection, Dialect, SqlSink};
use parking_lot::Mutex;
use rusqlite::types::ValueRef;

/// Opens the replica in this file, or creates it.
pub async fn open(path: &Path) -> Result<SqlSink> {
    let path = path.to_owned();
    SqlSink::open(Dialect::Sqlite, move || {
        let path = path.clone();
        blocking(move || {
            let db = rusqlite::Connection::open(path)?;
            db.busy_timeout(Duration::from_secs(60))?;
            // People can then read while we write.
            db.pragma_update(None, "journal_mode", "wal")?;
            Ok(Sqlite(Arc::new(Mutex::new(db))))
        })
    })
    .await
}

struct Sqlite(Arc<Mutex<rusqlite::Connection>>);

#[async_trait]
impl Connection for Sqlite {
    async fn execute(&mut self, sql: &str) -> Result<u64> {
        let (db, sql) = (self.0.clone(), sql.to_owned());
        blocking(move || Ok(db.lock().execute(&sql, [])? as u64)).await
    }

    async fn query(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        let (db, sql) = (self.0.clone(), sql.to_owned());
        blocking(move || db.lock().prepare(&sql)?.query_map([], texts)?.collect()).await
    }
}

fn texts(row: &rusqlite::Row) -> rusqlite::Result<Vec<Option<String>>> {
    let text = |column| match row.get_ref(column)? {
        ValueRef::Integer(number) => Ok(Some(number.to_string())),
        _ => row.get(column),
    };
    (0..row.as_ref().column_count()).map(text).collect()
}

/// SQLite blocks its thread while it works or waits for a lock, so it gets one of its own.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> rusqlite::Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await.map_err(|_| Error::stopped())?;
    outcome.map_err(|error| {
        // The statement's text holds rows, which must stay out of the log.
        let cause = match error {
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            error => error.to_string(),
        };
        Error::new(Kind::Unavailable, format!("SQLite: {cause}"))
    })
}
