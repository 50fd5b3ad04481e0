//! What the statements of all modules share.

use std::time::Duration;

use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, PgConnection, Postgres};

pub(crate) type Statement = Query<'static, Postgres, PgArguments>;

/// Runs statements that take no parameters.
pub(crate) async fn run(connection: &mut PgConnection, sql: &str) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.map(drop)
}

/// Whether there is a table or a view of this quoted name.
pub(crate) async fn exists(connection: &mut PgConnection, name: &str) -> sqlx::Result<bool> {
    sqlx::query_scalar("select to_regclass($1) is not null").bind(name).fetch_one(connection).await
}

/// The time since a moment, which is zero if the server's clock has been set back.
pub(crate) fn age(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.max(0.0))
}

/// A message or a name without NUL, which PostgreSQL cannot store.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "")
}

/// Adds a value in the text format of `COPY`.
#[inline]
pub(crate) fn escape_for_copy(out: &mut Vec<u8>, text: &str) {
    for byte in text.bytes() {
        match byte {
            b'\\' => out.extend_from_slice(br"\\"),
            b'\t' => out.extend_from_slice(br"\t"),
            b'\n' => out.extend_from_slice(br"\n"),
            b'\r' => out.extend_from_slice(br"\r"),
            _ => out.push(byte),
        }
    }
}
