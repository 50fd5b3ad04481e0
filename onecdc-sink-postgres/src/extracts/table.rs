//! Creates and widens the table of an extract, and its history.

use std::collections::HashMap;
use std::time::Duration;

use onecdc_core::extract::{Mode, Target};
use onecdc_core::names::Claims;
use onecdc_core::{Column, ColumnType, Error, Kind, Result};
use sqlx::{Connection, PgConnection};

use crate::Database;
use crate::database::migrations::ensure_schema;
use crate::failure::{Explain, LOCK_NOT_AVAILABLE, code, explain};
use crate::publication::missing_replica_identity;
use crate::schema::{Schema, identifier, identifiers, literal};
use crate::sql::run;

const SERVICE_COLUMNS: [&str; 4] = ["source", "run_id", "extracted_on", "archived_on"];
const DEFINITIONS: &str =
    "source text not null, run_id bigint not null, extracted_on timestamptz not null default now()";
const ARCHIVED_ON: &str = ", archived_on timestamptz not null default now()";
/// Each holds all the values of those before it.
const NUMBERS: [&str; 4] = ["smallint", "integer", "bigint", "numeric"];
const TEXT: &str = "character varying";
const DDL_ATTEMPTS: u32 = 5;
const USED_BY_VIEW: &str = "0A000";

/// Quoted names, for statements.
pub(super) struct Layout {
    pub(super) table: String,
    pub(super) history: String,
    /// The columns that this source fills.
    pub(super) filled: String,
    /// The columns that any source does.
    pub(super) all: String,
}

/// The columns of a table, each with its type. Empty if there is no such table.
type Existing = HashMap<String, String>;

/// What the database lacks.
struct Plan {
    statements: Vec<String>,
    claims: Vec<(String, String)>,
}

pub(super) async fn prepare(
    database: &Database,
    target: &Target,
    columns: &[Column],
) -> Result<Layout> {
    let schema = Schema::new(&target.schema)?;
    let mut attempts = 0;
    loop {
        let mut connection = database.pool().acquire().await.explain()?;
        let outcome =
            try_prepare(&mut connection, database.queue(), &schema, target, columns).await;
        drop(connection);
        attempts += 1;
        match outcome {
            Ok(Some(layout)) => return Ok(layout),
            Ok(None) => {
                let problem = "the table exists, and is not an extract's";
                return Err(Error::new(Kind::Rejected, problem)
                    .with_remedy("Name another, or give it the columns `source` and `run_id`"));
            }
            Err(error) if code(&error) == LOCK_NOT_AVAILABLE && attempts < DDL_ATTEMPTS => {
                tokio::time::sleep(Duration::from_millis(300) * attempts).await;
            }
            Err(error) if code(&error) == USED_BY_VIEW => {
                return Err(Error::new(Kind::Rejected, explain(error).message()).with_remedy(
                    "This base needs a wider type in a column: drop the view for one run",
                ));
            }
            Err(error) => return Err(explain(error)),
        }
    }
}

/// `None` if the table is somebody else's.
async fn try_prepare(
    connection: &mut PgConnection,
    queue: &Schema,
    schema: &Schema,
    target: &Target,
    columns: &[Column],
) -> sqlx::Result<Option<Layout>> {
    match plan(connection, queue, schema, target, columns).await? {
        Some((_, plan)) if !plan.statements.is_empty() || !plan.claims.is_empty() => {}
        ready => return Ok(ready.map(|(layout, _)| layout)),
    }
    let mut transaction = connection.begin().await?;
    ensure_schema(&mut transaction, schema).await?;
    // While `ALTER TABLE` waits for a slow reader, every other reader waits behind it.
    run(&mut transaction, "set local lock_timeout = '1s'").await?;
    let Some((layout, plan)) = plan(&mut transaction, queue, schema, target, columns).await? else {
        return Ok(None);
    };
    run(&mut transaction, &plan.statements.join(";")).await?;
    let (names, claimed): (Vec<_>, Vec<_>) = plan.claims.into_iter().unzip();
    let claim = queue.query(
        "insert into @.onecdc_extract_columns select $1, $2, * from unnest($3::text[], $4::text[])",
    );
    let claim = claim.bind(&target.schema).bind(&target.table).bind(names).bind(claimed);
    claim.execute(&mut *transaction).await?;
    transaction.commit().await.map(|()| Some(layout))
}

async fn plan(
    connection: &mut PgConnection,
    queue: &Schema,
    schema: &Schema,
    target: &Target,
    columns: &[Column],
) -> sqlx::Result<Option<(Layout, Plan)>> {
    let claimed = queue.rows::<(String, String)>(
        "select source_name, identifier from @.onecdc_extract_columns
         where schema_name = $1 and table_name = $2",
    );
    let claimed = claimed.bind(&target.schema).bind(&target.table).fetch_all(&mut *connection);
    // No name in 1C has a space.
    let reserved = SERVICE_COLUMNS.map(|name| (format!("service {name}"), name.to_owned()));
    let mut claims = Claims::of_columns(claimed.await?.into_iter().chain(reserved));
    let new_claims = claims.claim(columns.iter().map(|column| column.name.as_str()));
    let mut plan = Plan { statements: Vec::new(), claims: new_claims };
    let names: Vec<_> = columns.iter().filter_map(|column| claims.get(&column.name)).collect();

    let table = schema.qualify(&target.table);
    let history = schema.qualify(&target.history());
    let wanted = names.iter().zip(columns);
    let wanted: Vec<_> =
        wanted.map(|(name, c)| (*name, sql_type(c.kind), Some(&*c.name))).collect();
    let mut existing = read(connection, &table).await?;
    if !plan.add(&table, &mut existing, "", &wanted) {
        return Ok(None);
    }
    plan.statements.extend(missing_replica_identity(&mut *connection, &table).await?);
    if target.mode == Mode::Archive {
        plan.statements.extend(missing_replica_identity(&mut *connection, &history).await?);
        // Columns that only other sources have are archived too: this one may have had them.
        let mut others: Vec<_> =
            existing.iter().map(|(name, kind)| (&**name, &**kind, None)).collect();
        others.sort_unstable();
        let mut archived = read(connection, &history).await?;
        if !plan.add(&history, &mut archived, ARCHIVED_ON, &[wanted, others].concat()) {
            return Ok(None);
        }
    }
    let filled = identifiers(["source", "run_id"].into_iter().chain(names));
    let all = identifiers(existing.keys().map(String::as_str));
    Ok(Some((Layout { table, history, filled, all }, plan)))
}

impl Plan {
    /// Makes `table` hold these names, types and comments, and updates `existing` to match. False
    /// if the table is somebody else's.
    fn add(
        &mut self,
        table: &str,
        existing: &mut Existing,
        more_definitions: &str,
        wanted: &[(&str, &str, Option<&str>)],
    ) -> bool {
        if existing.is_empty() {
            self.statements.push(format!("create table {table} ({DEFINITIONS}{more_definitions})"));
            self.statements.push(format!("alter table {table} replica identity full"));
            self.statements.push(format!("create index on {table} (source, run_id)"));
            let types = ["text", "bigint", "timestamp with time zone"].map(str::to_owned);
            existing.extend(SERVICE_COLUMNS.map(str::to_owned).into_iter().zip(types));
        } else if !existing.contains_key("source") || !existing.contains_key("run_id") {
            return false;
        }
        for &(name, kind, comment) in wanted {
            let column = identifier(name);
            match existing.get(name).map(|found| wider(found, kind)) {
                Some(None) => {}
                Some(Some(kind)) => {
                    self.statements.push(format!("alter table {table} alter {column} type {kind}"));
                    existing.insert(name.to_owned(), kind.to_owned());
                }
                None => {
                    self.statements.push(format!("alter table {table} add {column} {kind}"));
                    let comment = comment.map_or("null".to_owned(), literal);
                    self.statements
                        .push(format!("comment on column {table}.{column} is {comment}"));
                    existing.insert(name.to_owned(), kind.to_owned());
                }
            }
        }
        true
    }
}

/// The type that a column must change to. One that only a user can have given it is left alone.
fn wider(found: &str, wanted: &str) -> Option<&'static str> {
    use ColumnType::{Boolean, DateTime, Json, Uuid};
    let rank = |kind| NUMBERS.iter().position(|number| *number == kind);
    let is_ours =
        rank(found).is_some() || [Boolean, DateTime, Json, Uuid].map(sql_type).contains(&found);
    match (rank(found), rank(wanted)) {
        (Some(found), Some(wanted)) => (found < wanted).then_some(NUMBERS[wanted]),
        _ => (is_ours && found != wanted).then_some(TEXT),
    }
}

/// As `format_type` spells it.
fn sql_type(kind: ColumnType) -> &'static str {
    if kind == ColumnType::Text { TEXT } else { onecdc_query::sql::type_name(kind) }
}

async fn read(connection: &mut PgConnection, table: &str) -> sqlx::Result<Existing> {
    let columns = sqlx::query_as(
        "select attname::text, format_type(atttypid, atttypmod) from pg_attribute
         where attrelid = to_regclass($1) and attnum > 0 and not attisdropped",
    );
    Ok(columns.bind(table).fetch_all(connection).await?.into_iter().collect())
}
