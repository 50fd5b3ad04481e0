//! Hashes or erases the stored values of one column. Each row gets a new stamp, so that outputs
//! overwrite what they hold.

use chrono::{DateTime, Utc};
use onecdc_core::ColumnType;
use onecdc_core::names::{EXCHANGE_MESSAGE_NO, MERGED_ON};
use onecdc_core::rules::KeyedHash;
use serde::Deserialize;
use sqlx::{AssertSqlSafe, PgConnection, Row};

use crate::replica::inventory::read_value;
use crate::schema::identifier;
use crate::sql::run;

/// What a hashed text looks like, as a regular expression in SQL.
pub(super) const HASH: &str = "'^[0-9a-f]{64}$'";

/// A hash has the type of its column only if that is one of the first two.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ValueKind {
    Text,
    Uuid,
    Other,
}

pub(super) struct Rewrite<'a> {
    /// Qualified.
    pub(super) table: String,
    pub(super) column: &'a str,
    pub(super) holds: ValueKind,
    /// `None` for images, which keep the stamps that they had.
    pub(super) stamp: Option<DateTime<Utc>>,
}

impl Rewrite<'_> {
    /// The assignments that give a row the stamp `$1`, if there is one.
    fn restamping() -> String {
        format!(
            "{MERGED_ON} = coalesce($1, {MERGED_ON}),
             {EXCHANGE_MESSAGE_NO} = case when $1 is null then {EXCHANGE_MESSAGE_NO} else 0 end"
        )
    }

    /// The values come to this process, because the server's log could keep a key sent to it.
    pub(super) async fn hash(
        &self,
        connection: &mut PgConnection,
        key: &dyn KeyedHash,
        spares_hashes: bool,
    ) -> sqlx::Result<()> {
        let (table, column) = (&self.table, identifier(self.column));
        let (kind, sql_type) = match self.holds {
            ValueKind::Uuid => (ColumnType::Uuid, "uuid"),
            _ => (ColumnType::Text, "text"),
        };
        let is_clear = if spares_hashes { format!("!~ {HASH}") } else { "is not null".to_owned() };
        // The lock lets readers in, and keeps each row at its `ctid`.
        let open = format!(
            "lock table {table} in exclusive mode;
             declare clear no scroll cursor for
                select tableoid::bigint, ctid::text, {column}::text from {table} where {column} {is_clear}"
        );
        run(connection, &open).await?;
        let update = format!(
            "update {table} as stored
             set {column} = onecdc_hashed.hash::{sql_type}, {}
             from unnest($2::bigint[], $3::text[]::tid[], $4::text[]) as onecdc_hashed (part, place, hash)
             where stored.ctid = any ($3::text[]::tid[]) and stored.ctid = onecdc_hashed.place
                and stored.tableoid::bigint = onecdc_hashed.part",
            Self::restamping()
        );
        let mut done = 0;
        loop {
            let rows = sqlx::raw_sql("fetch 10000 from clear").fetch_all(&mut *connection).await?;
            if rows.is_empty() {
                tracing::info!("{table}.{column}: {done} stored values are hashed");
                return run(connection, "close clear").await;
            }
            if done > 0 && done % 100_000 == 0 {
                tracing::info!("hashing the stored values of {table}.{column}: {done} are done");
            }
            done += rows.len();
            let (mut parts, mut places, mut hashes) = (Vec::new(), Vec::new(), Vec::new());
            for row in rows {
                parts.push(row.try_get::<i64, _>(0)?);
                places.push(row.try_get::<String, _>(1)?);
                hashes.push(key.hash(&read_value(kind, row.try_get(2)?)).to_string());
            }
            let update = sqlx::query(AssertSqlSafe(update.as_str())).persistent(false);
            let update = update.bind(self.stamp).bind(parts).bind(places).bind(hashes);
            update.execute(&mut *connection).await?;
        }
    }

    pub(super) async fn erase(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let (table, column) = (&self.table, identifier(self.column));
        tracing::info!("{table}.{column} is emptied, and a full load fills it under the new rules");
        self.set(connection, "null").await
    }

    /// For a column that outputs were not given until now.
    pub(super) async fn restamp(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        self.set(connection, &identifier(self.column)).await
    }

    async fn set(&self, connection: &mut PgConnection, value: &str) -> sqlx::Result<()> {
        let (table, column) = (&self.table, identifier(self.column));
        let set = sqlx::query(AssertSqlSafe(format!(
            "update {table} set {column} = {value}, {} where {column} is not null",
            Self::restamping()
        )));
        set.bind(self.stamp).execute(connection).await.map(drop)
    }
}
