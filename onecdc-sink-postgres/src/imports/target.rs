//! Creates, widens and fills the tables of an import.

use std::io::Write;

use async_trait::async_trait;
use chrono::NaiveDate;
use futures::TryStreamExt;
use onecdc_core::import::{
    Cell, Digits, Encoded, FILE_DATE, Field, FieldType, NO_VALUES_YET, Slot, Staged, Target,
    shorten,
};
use onecdc_core::{Error, Kind, Result};
use sqlx::{AssertSqlSafe, PgConnection};

use crate::Database;
use crate::connection::sessions::Session;
use crate::failure::{Explain, LOCK_NOT_AVAILABLE, code, explain};
use crate::publication::missing_replica_identity;
use crate::schema::{Schema, identifier, literal};
use crate::sql::escape_for_copy;

const MAX_NAME_BYTES: usize = 63;
const SYSTEM_COLUMNS: [&str; 6] = ["cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"];
/// While `ALTER TABLE` waits for a slow reader, every other reader waits behind it.
const DDL_SETTINGS: &str = "set lock_timeout = '3s'";
/// The errors of `VACUUM`, or of a procedure that commits, beside another statement.
const MUST_RUN_ALONE: [&str; 2] = ["25001", "2D000"];
/// `numeric` holds more, but a file's numbers have no more.
const ANY_NUMBER: FieldType = FieldType::Decimal(Digits { whole: 38, scale: 38 });

/// Holds the tables of one import in a schema.
pub struct ImportTarget {
    database: Database,
    schema: Schema,
    /// The comment of its tables.
    mark: String,
}

/// A transaction that has deleted the old rows and copied the new.
struct Uncommitted(Session);

impl ImportTarget {
    /// The target of the import that has this name.
    pub fn new(database: &Database, import: &str, schema: &str) -> Result<Self> {
        let (schema, mark) = (Schema::new(schema)?, format!("onecdc: import {import}"));
        Ok(Self { database: database.clone(), schema, mark })
    }

    /// Runs statements as one transaction, in a session that ends with them. The settings are part
    /// of it, so that no pooler can part the two.
    async fn run(&self, settings: &str, sql: &str) -> Result<()> {
        let mut session = self.database.0.sessions.take().await?;
        match run_all(&mut session.connection, &format!("{settings};\n{sql}")).await {
            Err(error) if MUST_RUN_ALONE.contains(&code(&error).as_str()) => {
                execute(&mut session.connection, settings).await?;
                execute(&mut session.connection, sql).await
            }
            outcome => outcome.map_err(refusal),
        }
    }
}

#[async_trait]
impl Target for ImportTarget {
    fn table_name(&self, in_file: &str) -> String {
        shorten(in_file, |name| name.len() <= MAX_NAME_BYTES)
    }

    fn column_name(&self, in_file: &str) -> String {
        let is_system = SYSTEM_COLUMNS.contains(&in_file);
        if is_system { format!("{in_file}_") } else { self.table_name(in_file) }
    }

    async fn open(&self) -> Result<()> {
        // `if not exists` would still demand the right to create schemas.
        let find =
            sqlx::query("select from pg_namespace where nspname = $1").bind(self.schema.name());
        if find.fetch_optional(self.database.pool()).await.explain()?.is_none() {
            self.run("", &format!("create schema {}", identifier(self.schema.name()))).await?;
        }
        Ok(())
    }

    async fn fields(&self, table: &str) -> Result<Option<Vec<Field>>> {
        let columns = sqlx::query_as::<_, (Option<String>, String, String, Option<String>)>(
            "select obj_description(attrelid, 'pg_class'), attname::text,
                format_type(atttypid, atttypmod), col_description(attrelid, attnum)
             from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped
             order by attnum",
        );
        let columns = columns.bind(self.schema.qualify(table)).fetch_all(self.database.pool());
        let columns = columns.await.explain()?;
        let Some((mark, ..)) = columns.first() else { return Ok(None) };
        if mark.as_ref() != Some(&self.mark) {
            let message =
                format!("{}.{table} exists, and is not this import's", self.schema.name());
            return Err(Error::new(Kind::Rejected, message)
                .with_remedy("Rename that table or the files, or set `schema`"));
        }
        let field = |(_, name, sql_type, comment): (_, String, String, Option<String>)| {
            let kinds = [
                FieldType::Text,
                FieldType::Integer,
                ANY_NUMBER,
                FieldType::Date,
                FieldType::DateTime,
            ];
            let kind = kinds.into_iter().find(|kind| column_type(*kind) == sql_type)?;
            let is_unknown = kind == FieldType::Text && comment.as_deref() == Some(NO_VALUES_YET);
            let kind = if is_unknown { FieldType::Unknown } else { kind };
            (name != FILE_DATE).then_some(Field { name, kind })
        };
        Ok(Some(columns.into_iter().filter_map(field).collect()))
    }

    async fn widen(&self, table: &str, fields: &[Field]) -> Result<()> {
        let (stored, table) = (self.fields(table).await?, self.schema.qualify(table));
        let mut statements = Vec::new();
        if stored.is_none() {
            statements.push(format!("create table {table} ({FILE_DATE} date)"));
            statements.push(format!("create index on {table} ({FILE_DATE})"));
            statements.push(format!("comment on table {table} is {}", literal(&self.mark)));
        }
        let (mut changes, mut comments) = (Vec::new(), Vec::new());
        for Field { name, kind } in fields {
            let (column, sql_type) = (identifier(name), column_type(*kind));
            let old = stored.iter().flatten().find(|old| old.name == *name).map(|old| old.kind);
            match old.map(column_type) {
                None => changes.push(format!("add {column} {sql_type}")),
                Some(old) if old == sql_type => {}
                Some(_) => changes
                    .push(format!("alter {column} type {sql_type} using {column}::{sql_type}")),
            }
            if [old, Some(*kind)].contains(&Some(FieldType::Unknown)) {
                let comment = if *kind == FieldType::Unknown { NO_VALUES_YET } else { "" };
                comments
                    .push(format!("comment on column {table}.{column} is {}", literal(comment)));
            }
        }
        if !changes.is_empty() {
            statements.push(format!("alter table {table} {}", changes.join(", ")));
        }
        self.run(DDL_SETTINGS, &[statements, comments].concat().join(";")).await
    }

    fn encode(&self, _kind: FieldType, cell: Cell<'_>, out: &mut Vec<u8>) {
        match cell {
            Cell::Empty => out.extend_from_slice(br"\N"),
            Cell::Number { units, scale: 0 } => _ = write!(out, "{units}"),
            Cell::Number { units, scale } => _ = write!(out, "{units}e-{scale}"),
            Cell::Moment(moment) => _ = write!(out, "{moment}"),
            Cell::Text(text) => escape_for_copy(out, text),
        }
        out.push(b'\t');
    }

    fn end_row(&self, day: Option<NaiveDate>, out: &mut Vec<u8>) {
        match day {
            Some(day) => _ = writeln!(out, "{day}"),
            None => out.extend_from_slice(b"\\N\n"),
        }
    }

    async fn stage(
        &self,
        slot: &Slot,
        fields: &[Field],
        mut rows: Encoded,
    ) -> Result<Box<dyn Staged>> {
        let table = self.schema.qualify(&slot.table);
        if let Some(alter) =
            missing_replica_identity(self.database.pool(), &table).await.explain()?
        {
            self.run(DDL_SETTINGS, &alter).await?;
        }
        let mut session = self.database.0.sessions.take().await?;
        let of_day = slot.day.map(|day| format!("where {FILE_DATE} = '{day}'")).unwrap_or_default();
        // The lock lets readers and autovacuum in, and makes an earlier worker end first.
        let begin = format!(
            "begin; select pg_advisory_xact_lock(hashtext('onecdc import'), hashtext({}));
             delete from {table} {of_day}",
            literal(&table)
        );
        execute(&mut session.connection, &begin).await?;
        let columns: String = fields.iter().map(|field| identifier(&field.name) + ", ").collect();
        let copy = format!("copy {table} ({columns}{FILE_DATE}) from stdin");
        let mut copy = session.connection.copy_in_raw(&copy).await.map_err(refusal)?;
        while let Some(chunk) = rows.chunks.try_next().await? {
            copy.send(chunk).await.map_err(refusal)?;
        }
        copy.finish().await.map_err(refusal)?;
        Ok(Box::new(Uncommitted(session)))
    }

    async fn run_script(&self, sql: &str) -> Result<()> {
        let settings = format!(
            "reset temp_buffers; reset work_mem; reset plan_cache_mode; reset random_page_cost;
             set search_path = {}, public",
            identifier(self.schema.name())
        );
        self.run(&settings, sql).await
    }
}

#[async_trait]
impl Staged for Uncommitted {
    async fn replace(mut self: Box<Self>) -> Result<()> {
        execute(&mut self.0.connection, "commit").await?;
        self.0.recycle();
        Ok(())
    }
}

async fn execute(connection: &mut PgConnection, sql: &str) -> Result<()> {
    run_all(connection, sql).await.map_err(refusal)
}

async fn run_all(connection: &mut PgConnection, sql: &str) -> sqlx::Result<()> {
    // One result at a time, since a script may select any number of rows.
    let results = sqlx::raw_sql(AssertSqlSafe(sql)).fetch(connection);
    results.try_for_each(async |_| Ok(())).await
}

/// Here a statement that fails will fail again, unless the server is in trouble or busy.
fn refusal(error: sqlx::Error) -> Error {
    let code = code(&error);
    let is_transient =
        ["08", "40", "53", "57", "58", LOCK_NOT_AVAILABLE].iter().any(|c| code.starts_with(c));
    match error.as_database_error().filter(|_| !is_transient) {
        Some(error) => Error::new(Kind::Rejected, format!("PostgreSQL: {}", error.message())),
        None => explain(error),
    }
}

fn column_type(kind: FieldType) -> &'static str {
    match kind {
        FieldType::Unknown | FieldType::Text => "text",
        FieldType::Integer => "bigint",
        FieldType::Decimal(_) => "numeric",
        FieldType::Date => "date",
        FieldType::DateTime => "timestamp without time zone",
    }
}
