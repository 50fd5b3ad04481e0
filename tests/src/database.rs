//! A database of a test's own.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use sqlx::postgres::{PgPoolOptions, PgRow};
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgPool, Row};
use url::Url;

use crate::needs::database_server;

/// A new, empty database. Dropping this drops it, unless the test is failing.
pub struct Database {
    server: String,
    name: String,
    url: String,
    pool: PgPool,
}

impl Database {
    /// A database on the test server, or `None` if the test is to be skipped.
    pub async fn fresh() -> Option<Self> {
        Some(Self::create(&database_server()?).await.expect("creating a test database"))
    }

    /// A database on this server.
    pub async fn create(server: &str) -> Result<Self> {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        administer(server, [format!("create database {name}")]).await?;
        let mut url = Url::parse(server)?;
        url.set_path(&name);
        let pool = PgPoolOptions::new()
            .max_connections(3)
            .acquire_timeout(Duration::from_secs(10))
            .connect_lazy(url.as_str())?;
        Ok(Self { server: server.to_owned(), name, url: url.into(), pool })
    }

    /// Its `postgres://` URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Connections, for transactions and whatever else the helpers do not cover.
    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    /// Runs a dump through `psql`.
    pub fn restore(&self, dump: &Path) {
        let programs = onecdc_sink_postgres::server_programs().expect("PostgreSQL's programs");
        let beside_server = Some(programs.join("psql")).filter(|psql| psql.exists());
        let mut psql = Command::new(beside_server.unwrap_or("psql".into()));
        psql.args(["--set=ON_ERROR_STOP=1", "--file"]).arg(dump).arg(&self.url);
        let restored = psql.output().expect("running psql");
        assert!(restored.status.success(), "{}", String::from_utf8_lossy(&restored.stderr));
    }

    /// Runs one or more statements.
    pub async fn execute(&self, sql: &str) {
        self.rows(sql).await;
    }

    /// Each row as `psql -At` prints it, with `|` between values, except that NULL is `NULL`.
    pub async fn rows(&self, sql: &str) -> Vec<String> {
        let line = |row: Vec<Option<String>>| {
            row.iter().map(|cell| cell.as_deref().unwrap_or("NULL")).collect::<Vec<_>>().join("|")
        };
        let rows = self.try_rows(sql).await.unwrap_or_else(|error| panic!("{error}\nin: {sql}"));
        rows.into_iter().map(line).collect()
    }

    /// The only row, in the form of [`Database::rows`].
    pub async fn text(&self, sql: &str) -> String {
        let mut rows = self.rows(sql).await;
        assert_eq!(rows.len(), 1, "expected one row from: {sql}");
        rows.remove(0)
    }

    /// `select count(*) from <from>`, where `from` may go on with `where`.
    pub async fn count(&self, from: &str) -> usize {
        self.text(&format!("select count(*) from {from}")).await.parse().expect("a count")
    }

    /// Each row of a query as a JSON object. Numbers keep all their digits.
    pub async fn json(&self, query: &str) -> Vec<serde_json::Value> {
        let rows = self.rows(&format!("select to_jsonb(found) from ({query}) found")).await;
        rows.iter().map(|row| serde_json::from_str(row).expect("JSON from to_jsonb")).collect()
    }

    /// The text of every cell, or the error, as when a table does not exist yet.
    pub async fn try_rows(&self, sql: &str) -> sqlx::Result<Vec<Vec<Option<String>>>> {
        // The simple protocol sends every type as text.
        let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&self.pool).await?;
        let cells =
            |row: &PgRow| (0..row.len()).map(|index| row.try_get_unchecked(index)).collect();
        rows.iter().map(cells).collect()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if thread::panicking() {
            return eprintln!("kept the database {}", self.url);
        }
        let drop_database = || -> Result<()> {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let sql = format!("drop database {} with (force)", self.name);
            // It waits for every backend of the server, also for one that another test has left in a
            // silent `COPY`, and that test may share this thread.
            let deadline = "set statement_timeout = '3s'".to_owned();
            Ok(runtime.block_on(administer(&self.server, [deadline, sql]))?)
        };
        // A runtime cannot be blocked on from inside another.
        if let Ok(Err(error)) = thread::scope(|scope| scope.spawn(drop_database).join()) {
            eprintln!("could not drop the database {}: {error}", self.name);
        }
    }
}

/// Makes a throwaway server quick to commit and to log in to.
///
/// No test cuts the power, and on a busy disk one commit can outlast the short leases that tests use.
/// The usual 4,096 rounds of SCRAM would take much of an unoptimised build's time.
pub async fn speed_up(server: &str) -> Result<()> {
    let password = Url::parse(server)?.password().map(with_one_round).transpose()?;
    let login = password.map(|stored| format!("alter role current_user password '{stored}'"));
    let statements = ["alter system set fsync = off", "select pg_reload_conf()"];
    Ok(administer(server, statements.map(String::from).into_iter().chain(login)).await?)
}

/// The password as PostgreSQL stores it (RFC 5803). Before 16, it has no setting for the rounds.
fn with_one_round(password: &str) -> Result<String> {
    const SALT: &[u8] = b"onecdc";
    let sign = |key: &[u8], text: &[u8]| {
        Hmac::<Sha256>::new_from_slice(key).map(|it| it.chain_update(text).finalize().into_bytes())
    };
    let salted = sign(password.as_bytes(), &[SALT, &1_u32.to_be_bytes()].concat())?;
    let (stored, server) =
        (Sha256::digest(sign(&salted, b"Client Key")?), sign(&salted, b"Server Key")?);
    let [salt, stored, server] = [SALT, &stored, &server].map(|it| BASE64_STANDARD.encode(it));
    Ok(format!("SCRAM-SHA-256$1:{salt}${stored}:{server}"))
}

async fn administer(
    server: &str,
    statements: impl IntoIterator<Item = String>,
) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(server).await?;
    for sql in statements {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    }
    connection.close().await
}
