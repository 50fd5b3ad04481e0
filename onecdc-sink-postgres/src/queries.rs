//! Runs what was compiled from 1C's query language, in a transaction that cannot write.

use futures::channel::mpsc;
use futures::stream::{self, BoxStream};
use futures::{SinkExt, StreamExt, TryStreamExt};
use onecdc_core::{Column, ColumnType, Error, Kind, Result, Value};
use onecdc_query::language::{Compiled, Options, Purpose, raised_problem};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Executor, Row, ValueRef};

use crate::Database;
use crate::failure::{self, Explain};
use crate::handlers::decode;
use crate::sql::Statement;

/// A report scans much, so it takes none of the costs that a session sets for small packets. Its
/// reader may be slow, or gone: the server then notices, unless it is version 13 or on Windows.
const BEGIN: &str = "begin read only; set local random_page_cost to default; \
    set local idle_in_transaction_session_timeout = 0; \
    do $$ begin set local client_connection_check_interval = '1s'; \
    exception when undefined_object or invalid_parameter_value then end $$";
const BATCH_ROWS: usize = 1000;

#[doc(hidden)]
impl Database {
    /// The options that suit this database.
    pub async fn query_options(&self, purpose: Purpose) -> Result<Options> {
        let mut options = Options::new(purpose);
        options.knows_cyrillic =
            sqlx::query_scalar(Options::LOCALE_TEST).fetch_one(self.pool()).await.explain()?;
        Ok(options)
    }

    /// Fails unless the data meets them all.
    pub async fn test_preconditions(&self, compiled: &Compiled) -> Result<()> {
        for precondition in &compiled.preconditions {
            let test = sqlx::query_scalar::<_, bool>(AssertSqlSafe(precondition.sql.as_str()));
            if !test.persistent(false).fetch_one(self.pool()).await.map_err(explain)? {
                return Err(precondition.error.clone());
            }
        }
        Ok(())
    }

    /// Has PostgreSQL plan the query, and not run it.
    pub async fn plan_query(&self, compiled: &Compiled) -> Result<()> {
        let explained = bound(format!("explain {}", compiled.sql), &compiled.parameters);
        explained.execute(self.pool()).await.map(drop).map_err(explain)
    }

    /// The rows, in batches. The server waits while they are not taken.
    pub fn query_rows(&self, compiled: Compiled) -> BoxStream<'static, Result<Vec<Vec<Value>>>> {
        let (database, (mut sender, batches)) = (self.clone(), mpsc::channel(1));
        let read = async move {
            let outcome = async {
                database.test_preconditions(&compiled).await?;
                // If the stream is dropped, so is the session, and its query ends.
                let mut session = database.0.sessions.take_for_cursor().await?;
                session.connection.execute(BEGIN).await.explain()?;
                let rows = bound(compiled.sql, &compiled.parameters).fetch(&mut session.connection);
                let mut rows = rows
                    .map_err(explain)
                    .map(|row| values(&row?, &compiled.columns))
                    .chunks(BATCH_ROWS);
                while let Some(batch) = rows.next().await {
                    let batch = batch.into_iter().collect::<Result<_>>()?;
                    sender.send(Ok(batch)).await.map_err(|_| Error::stopped())?;
                }
                drop(rows);
                session.connection.execute("rollback").await.explain()?;
                session.recycle();
                Ok(())
            };
            if let Err(error) = outcome.await {
                sender.send(Err(error)).await.ok();
            }
        };
        stream::select(batches, stream::once(read).filter_map(|()| async { None })).boxed()
    }
}

fn bound(sql: String, parameters: &[Value]) -> Statement {
    let query = sqlx::query(AssertSqlSafe(sql)).persistent(false);
    parameters.iter().fold(query, |query, value| match value {
        Value::Uuid(guid) => query.bind(*guid),
        Value::Boolean(value) => query.bind(*value),
        Value::DateTime(moment) => query.bind(*moment),
        other => query.bind(other.to_string()),
    })
}

fn values(row: &PgRow, columns: &[Column]) -> Result<Vec<Value>> {
    let mut digits = String::new();
    let value = |(place, column): (usize, &Column)| {
        let raw = row.try_get_raw(place).explain()?;
        if raw.is_null() {
            return Ok(Value::Null);
        }
        // `jsonb` begins with the number of its format.
        let skipped = usize::from(column.kind == ColumnType::Json);
        let bytes = raw.as_bytes().ok().and_then(|bytes| bytes.get(skipped..));
        bytes.and_then(|bytes| decode::value(column.kind, bytes, &mut digits)).ok_or_else(|| {
            Error::new(
                Kind::Rejected,
                format!("{} has a value that is no {}", column.name, column.kind),
            )
        })
    };
    columns.iter().enumerate().map(value).collect()
}

/// Most errors here are the query's own, so trying again is of no use.
fn explain(error: sqlx::Error) -> Error {
    let Some(details) = failure::details(&error) else { return failure::explain(error) };
    let (message, code) = (details.message(), details.code());
    match (raised_problem(message), code) {
        (Some(problem), _) => Error::new(Kind::NotFound, problem),
        // The guard of a virtual table. A load may be under way.
        (_, "55000") => {
            Error::new(Kind::Unavailable, message).with_remedy(details.hint().unwrap_or_default())
        }
        (_, "0A000") if message.contains("FULL JOIN") => Error::new(
            Kind::Rejected,
            "ПОЛНОЕ СОЕДИНЕНИЕ without an equality of its two sides is not supported",
        ),
        (_, "42P01" | "42703" | "42501") => failure::explain(error),
        _ if ["0A", "21", "22", "42", "54"].iter().any(|class| code.starts_with(class)) => {
            Error::new(Kind::Rejected, format!("PostgreSQL: {message}"))
        }
        _ => failure::explain(error),
    }
}
