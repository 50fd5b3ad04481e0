//! The connection of one refresh.

use std::time::Duration;

use onecdc_core::{Error, Kind, Result};
use onecdc_sink_postgres::extension::{SETTINGS, session_changed};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgPoolOptions, PgRow};
use sqlx::{AssertSqlSafe, Executor, PgConnection, PgPool, Postgres, Row};

use crate::failure::Explain;
use crate::home::Home;
use crate::source::Source;

/// Triggers tell edits of a mart by hand by the absence of the last.
const PLANNER_SETTINGS: &str = "set random_page_cost = 1.1; set work_mem = '64MB'; \
    set plan_cache_mode = force_generic_plan; set onecdc.is_mart = on";
/// Ends the query of a process that has gone. A server on Windows refuses it.
const NOTICE_DEPARTURE: &str = "set client_connection_check_interval = '1s'";
/// Well within the second for which replication waits to alter a table.
const WATCH_EVERY: Duration = Duration::from_millis(250);

/// Dropping it before [`Session::end`] closes the connection, which ends whatever it was doing.
pub(super) struct Session {
    connection: PoolConnection<Postgres>,
    is_clean: bool,
}

/// Connections under the process's own name, so that a successor can end them too.
pub(crate) fn connections(like: &PgPool, most: u32) -> PgPool {
    let pool = PgPoolOptions::new().after_connect(|connection, _| {
        Box::pin(async move {
            let _ = connection.execute(NOTICE_DEPARTURE).await;
            connection.execute(SETTINGS).await?;
            connection.execute(PLANNER_SETTINGS).await.map(drop)
        })
    });
    let pool = pool.max_connections(most).acquire_timeout(Duration::from_hours(24));
    pool.connect_lazy_with((*like.connect_options()).clone())
}

impl Session {
    pub(super) async fn open(home: &Home) -> Result<Self> {
        Ok(Self { connection: home.connections.acquire().await.explain()?, is_clean: false })
    }

    pub(super) fn connection(&mut self) -> &mut PgConnection {
        &mut self.connection
    }

    /// Takes one snapshot for all that follows. The locks come first, because a table that is
    /// replaced or truncated after a snapshot was taken looks empty to it.
    ///
    /// Fails unless it runs in `backend`, which is the one that [`give_way`] watches.
    pub(super) async fn begin(&mut self, sources: &[Source], backend: i32) -> Result<()> {
        let lock = |source: &Source| format!("lock {} in access share mode;", source.qualified());
        let locks: String = sources.iter().filter(|s| s.is_lockable()).map(lock).collect();
        let begin =
            format!("begin isolation level repeatable read; {locks} select pg_backend_pid()");
        let found: i32 = self.row(begin).await?.try_get(0).explain()?;
        if found == backend { Ok(()) } else { Err(session_changed()) }
    }

    /// With `commit` or `rollback`.
    pub(super) async fn end(&mut self, how: &'static str) -> Result<()> {
        self.connection.execute(how).await.explain()?;
        self.is_clean = true;
        Ok(())
    }

    /// Runs statements in a transaction of their own, which a crash may lose. They follow an index
    /// even where a table has no statistics yet.
    pub(super) async fn afterwards(&mut self, sql: &str) -> Result<()> {
        if !sql.is_empty() {
            self.is_clean = false;
            let settings = "set local synchronous_commit = off; set local enable_seqscan = off";
            self.run(format!("begin; {settings}; {sql}; commit")).await?;
            self.is_clean = true;
        }
        Ok(())
    }

    pub(super) async fn run(&mut self, sql: impl Into<String>) -> Result<()> {
        self.rows(sql.into()).await.map(drop)
    }

    pub(super) async fn rows(&mut self, sql: String) -> Result<Vec<PgRow>> {
        sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(self.connection()).await.explain()
    }

    /// The one row that these statements give.
    pub(super) async fn row(&mut self, sql: String) -> Result<PgRow> {
        self.rows(sql).await?.pop().ok_or(sqlx::Error::RowNotFound).explain()
    }

    pub(super) async fn backend(&mut self) -> Result<i32> {
        sqlx::query_scalar("select pg_backend_pid()").fetch_one(self.connection()).await.explain()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_clean {
            self.connection.close_on_drop();
        }
    }
}

/// Ends a backend as soon as somebody waits for it to let go of one of these tables. Replication does
/// to add a column, and it queues behind anybody else who does.
pub(crate) async fn give_way(backend: i32, tables: Vec<String>, pool: &PgPool) -> Error {
    loop {
        tokio::time::sleep(WATCH_EVERY).await;
        let end = sqlx::query(
            "select pg_terminate_backend($1) where exists (
                select from pg_locks
                where not granted and pid <> $1 and $1 = any (pg_blocking_pids(pid))
                    and relation in (select to_regclass(name) from unnest($2::text[]) as name)
             )",
        );
        if let Ok(Some(_)) = end.bind(backend).bind(&tables).fetch_optional(pool).await {
            return Error::new(Kind::Stale, "it gave way to a change of a table's structure");
        }
    }
}
