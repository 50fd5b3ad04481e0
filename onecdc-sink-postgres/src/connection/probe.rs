//! Checks of a server that come before any work.

use onecdc_core::{Error, Kind, Result};
use sqlx::{Connection, PgConnection, Row};

use crate::failure::{Explain, NEEDS_SESSIONS, code};
use crate::sql::run;

const OLDEST_VERSION: u32 = 12;
/// A busy pooler can give a client the same session twice by chance.
const ROUNDS: usize = 3;
/// PgBouncer's answer to `begin` in statement mode.
const PROTOCOL_VIOLATION: &str = "08P01";

pub(super) fn check_version(connection: &PgConnection) -> Result<()> {
    match connection.server_version_num().map(|number| number / 10_000) {
        Some(version) if version < OLDEST_VERSION => {
            let problem =
                format!("PostgreSQL {version} is too old: onecdc needs {OLDEST_VERSION} or later");
            Err(Error::new(Kind::Config, problem).with_remedy("Upgrade the server"))
        }
        _ => Ok(()),
    }
}

/// Refuses a pooler that lends a session for one transaction at a time. Such a pooler gives the
/// second client the session that the first has just used, or else moves the first to another.
pub(super) async fn check_sessions(
    first: &mut PgConnection,
    mut second: PgConnection,
) -> Result<()> {
    let refusal =
        |problem: &str| Err(Error::new(Kind::Config, problem).with_remedy(NEEDS_SESSIONS));
    match are_sessions_shared(first, &mut second).await {
        Ok(false) => second.close().await.explain(),
        Ok(true) => refusal("a pooler in transaction mode shares sessions between its clients"),
        Err(error) if code(&error) == PROTOCOL_VIOLATION && error.to_string().contains("mode") => {
            refusal(crate::failure::explain(error).message())
        }
        Err(error) => Err(error).explain(),
    }
}

async fn are_sessions_shared(
    first: &mut PgConnection,
    second: &mut PgConnection,
) -> sqlx::Result<bool> {
    let own = backend(first).await?;
    for _ in 0..ROUNDS {
        run(second, "begin").await?;
        let is_shared = backend(second).await? == own || backend(first).await? != own;
        run(second, "rollback").await?;
        if is_shared {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Not a prepared statement, which an older pooler would lose.
async fn backend(connection: &mut PgConnection) -> sqlx::Result<i32> {
    let rows = sqlx::raw_sql("select pg_backend_pid()").fetch_all(connection).await?;
    rows.first().ok_or(sqlx::Error::RowNotFound)?.try_get(0)
}
