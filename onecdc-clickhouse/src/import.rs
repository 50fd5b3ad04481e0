//! The tables of an import: one partition for each day.

use async_trait::async_trait;
use chrono::NaiveDate;
use onecdc_core::import::{
    Cell, Digits, Encoded, FILE_DATE, Field, FieldType, NO_VALUES_YET, Slot, Staged, Target,
    shorten,
};
use onecdc_core::{Error, Kind, Result};
use uuid::Uuid;

use crate::sql::{DURABLE, identifier, list, literal, statements};
use crate::types::{Type, WIDEST};
use crate::{Server, binary};

/// The decimals that a column can be, each of which holds those before it.
const ROOMS: [Digits; 4] = [
    Digits { whole: 18, scale: 4 },
    Digits { whole: 18, scale: 10 },
    Digits { whole: 18, scale: 20 },
    WIDEST,
];
/// A table's name is percent-encoded into a file's, with its database's and 42 bytes more.
const MAX_ENCODED_NAMES: usize = 213;
const STAGING: &str = "onecdc_staging_";

/// Holds the tables of one import in a [`Server`]'s database.
pub struct ImportTarget {
    server: Server,
    /// The comment of its tables.
    mark: String,
}

/// A table of its own for the rows of one slot.
struct Staging {
    server: Server,
    name: String,
    slot: Slot,
    is_empty: bool,
}

impl ImportTarget {
    /// The target of the import that has this name.
    pub fn new(server: Server, import: &str) -> Self {
        Self { server, mark: format!("onecdc: import {import}") }
    }
}

#[async_trait]
impl Target for ImportTarget {
    fn table_name(&self, in_file: &str) -> String {
        let encoded = |name: &str| -> usize {
            name.bytes().map(|b| if b.is_ascii_alphanumeric() || b == b'_' { 1 } else { 3 }).sum()
        };
        shorten(in_file, |name| {
            encoded(name) + encoded(self.server.database()) <= MAX_ENCODED_NAMES
        })
    }

    fn column_name(&self, in_file: &str) -> String {
        in_file.to_owned()
    }

    /// A worker that wakes after its successor has come here finds nothing to replace a day with.
    async fn open(&self) -> Result<()> {
        self.server.prepare().await?;
        for (name, comment) in self.server.tables(&format!("startsWith(name, '{STAGING}')")).await?
        {
            if comment == self.mark {
                drop_table(&self.server, &name).await?;
            }
        }
        Ok(())
    }

    async fn fields(&self, table: &str) -> Result<Option<Vec<Field>>> {
        let found = self.server.tables(&format!("name = {}", literal(table))).await?;
        let Some((_, comment)) = found.first() else { return Ok(None) };
        if *comment != self.mark {
            let message = format!("ClickHouse has a table {table} that is not this import's");
            return Err(Error::new(Kind::Rejected, message)
                .with_remedy("Rename that table or the files, or load into another database"));
        }
        let field = |(name, sql_type, comment): (String, String, String)| {
            let plain = [FieldType::Text, FieldType::Integer, FieldType::Date, FieldType::DateTime];
            let mut kinds = plain.into_iter().chain(ROOMS.map(FieldType::Decimal));
            let kind = kinds.find(|kind| column_type(*kind).nullable() == sql_type)?;
            let is_unknown = kind == FieldType::Text && comment == NO_VALUES_YET;
            Some(Field { name, kind: if is_unknown { FieldType::Unknown } else { kind } })
        };
        Ok(Some(self.server.columns(table).await?.into_iter().filter_map(field).collect()))
    }

    async fn widen(&self, table: &str, fields: &[Field]) -> Result<()> {
        let name = self.server.everywhere(table);
        let Some(stored) = self.fields(table).await? else {
            // In some versions a restart brings back replaced parts that have not been deleted yet.
            let sql = format!(
                "CREATE TABLE IF NOT EXISTS {name} ({FILE_DATE} Date, {}) ENGINE = {} \
                 PARTITION BY {FILE_DATE} ORDER BY tuple() \
                 SETTINGS {DURABLE}, old_parts_lifetime = 1 COMMENT {}",
                list(fields.iter().map(|field| definition(&field.name, field.kind))),
                self.server.engine("MergeTree"),
                literal(&self.mark),
            );
            return self.server.execute(&sql).await;
        };
        let change = |Field { name, kind }: &Field| match (
            stored.iter().find(|field| field.name == *name).map(|field| field.kind),
            *kind,
        ) {
            (None, kind) => format!("ADD COLUMN {}", definition(name, kind)),
            (Some(FieldType::Decimal(room)), FieldType::Decimal(more)) => {
                format!("MODIFY COLUMN {}", definition(name, FieldType::Decimal(room.union(more))))
            }
            (Some(_), kind) => format!("MODIFY COLUMN {}", definition(name, kind)),
        };
        self.server
            .execute(&format!("ALTER TABLE {name} {}", list(fields.iter().map(change))))
            .await
    }

    fn encode(&self, kind: FieldType, cell: Cell<'_>, out: &mut Vec<u8>) {
        out.push(matches!(cell, Cell::Empty).into());
        match (cell, kind) {
            (Cell::Empty, _) => {}
            (Cell::Text(text), _) => binary::string(text, out),
            (Cell::Number { units, scale }, FieldType::Decimal(room)) => {
                binary::scaled(units, scale, stored_digits(room), out);
            }
            (Cell::Number { units, .. }, _) => out.extend_from_slice(&(units as i64).to_le_bytes()),
            (Cell::Moment(moment), FieldType::Date) => binary::date32(moment.date(), out),
            (Cell::Moment(moment), _) => binary::date_time64(moment, out),
        }
    }

    fn end_row(&self, day: Option<NaiveDate>, out: &mut Vec<u8>) {
        out.extend_from_slice(&(day.unwrap_or_default().to_epoch_days() as u16).to_le_bytes());
    }

    async fn stage(&self, slot: &Slot, fields: &[Field], rows: Encoded) -> Result<Box<dyn Staged>> {
        let (server, name) = (self.server.clone(), format!("{STAGING}{}", Uuid::new_v4().simple()));
        // Replicas fetch the parts when they reach the table itself.
        let local = format!("ENGINE = MergeTree PARTITION BY {FILE_DATE} ORDER BY tuple()");
        let create = format!(
            "CREATE TABLE {} AS {} {} COMMENT {}",
            server.qualify(&name),
            server.qualify(&slot.table),
            if server.is_cluster() { &local } else { "" },
            literal(&self.mark),
        );
        server.execute(&create).await?;
        let column = |field: &Field| (field.name.clone(), column_type(field.kind).nullable());
        let day = (FILE_DATE.to_owned(), "Date".to_owned());
        let columns: Vec<_> = fields.iter().map(column).chain([day]).collect();
        server.insert(&name, &columns, rows.bytes, rows.chunks).await?;
        Ok(Box::new(Staging { server, name, slot: slot.clone(), is_empty: rows.rows == 0 }))
    }

    async fn run_script(&self, sql: &str) -> Result<()> {
        let session = Uuid::new_v4().to_string();
        for (line, statement) in statements(sql) {
            let outcome = self.server.execute_in_session(&session, statement).await;
            outcome.map_err(|error| error.within(format_args!("line {line}")))?;
        }
        Ok(())
    }
}

#[async_trait]
impl Staged for Staging {
    async fn replace(self: Box<Self>) -> Result<()> {
        let Self { server, name, slot, is_empty } = *self;
        let (table, staging) = (server.qualify(&slot.table), server.qualify(&name));
        let mut other_days: Vec<(String,)> = Vec::new();
        if slot.day.is_none() {
            let is_a_day = format!("{FILE_DATE} > '1970-01-01'");
            let sql = format!("SELECT DISTINCT {FILE_DATE} FROM {table} WHERE {is_a_day}");
            other_days = server.rows(&sql).await?;
        }
        let day = slot.day.unwrap_or_default();
        let own = match is_empty {
            true => format!("DROP PARTITION '{day}'"),
            false => format!("REPLACE PARTITION '{day}' FROM {staging}"),
        };
        let sql = if other_days.is_empty() || server.is_cluster() {
            let others = other_days.iter().map(|(day,)| format!("DROP PARTITION {}", literal(day)));
            format!("ALTER TABLE {table} {}", list([own].into_iter().chain(others)))
        } else {
            format!("EXCHANGE TABLES {table} AND {staging}")
        };
        server.execute(&sql).await?;
        drop_table(&server, &name).await
    }
}

async fn drop_table(server: &Server, name: &str) -> Result<()> {
    server.execute(&format!("DROP TABLE IF EXISTS {}", server.qualify(name))).await
}

fn definition(name: &str, kind: FieldType) -> String {
    let comment = if kind == FieldType::Unknown { NO_VALUES_YET } else { "" };
    format!("{} {} COMMENT {}", identifier(name), column_type(kind).nullable(), literal(comment))
}

fn column_type(kind: FieldType) -> Type {
    match kind {
        FieldType::Unknown | FieldType::Text => Type::String,
        FieldType::Integer => Type::Int64,
        FieldType::Decimal(digits) => {
            let room = ROOMS.into_iter().find(|room| room.holds(digits));
            Type::Decimal(stored_digits(room.unwrap_or(WIDEST)))
        }
        FieldType::Date => Type::Date32,
        FieldType::DateTime => Type::DateTime64,
    }
}

/// All of the 128 bits, so that sums and products have room too.
fn stored_digits(room: Digits) -> Digits {
    Digits { whole: room.whole.max(38 - room.scale), ..room }
}
