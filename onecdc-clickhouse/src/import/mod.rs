//! The tables of an import: one partition for each day.

mod decimals;
mod staging;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use chrono::NaiveDate;
use onecdc_core::import::{
    Cell, Encoded, FILE_DATE, Field, FieldType, NO_VALUES_YET, Slot, Staged, Target, shorten,
};
use onecdc_core::{Error, Kind, Result};
use parking_lot::Mutex;
use uuid::Uuid;

use self::decimals::{NARROW, is_large, next_scale, room, scales, stored_digits, wide, with_rooms};
use self::staging::{STAGING, Spares};
use crate::sql::{self, DURABLE, SqlColumn, identifier, list, literal, statements};
use crate::types::{Type, WIDEST, decimal_digits};
use crate::{Server, arithmetic, binary};

/// The types of the first release that leave products little room.
const CRAMPED: &str = r"Decimal\(38, [12]0\)|Decimal\(76, 38\)";
const REMEDY: &str = "Use toFloat64() in such a query. Or round the numbers in the files and drop \
    the table, which is then loaded again";
/// A table's name is percent-encoded into a file's, with its database's and 42 bytes more.
const MAX_ENCODED_NAMES: usize = 213;

/// Holds the tables of one import in a [`Server`]'s database.
pub struct ImportTarget {
    server: Server,
    /// The comment of its tables.
    mark: String,
    spares: Spares,
    written: Mutex<HashSet<String>>,
    /// Whether one of those tables may have passed the size at which ClickHouse wraps around.
    may_wrap: AtomicBool,
}

impl ImportTarget {
    /// The target of the import that has this name.
    pub fn new(server: Server, import: &str) -> Self {
        Self {
            server,
            mark: format!("onecdc: import {import}"),
            spares: Spares::default(),
            written: Mutex::default(),
            may_wrap: AtomicBool::new(false),
        }
    }

    /// After a run, the subject and the message of a notice for each column that passes the size at
    /// which ClickHouse wraps around. `reported` are the subjects of the notices that stand.
    pub async fn wrapping_columns(&self, reported: &[String]) -> Result<BTreeMap<String, String>> {
        let cramped = format!("match(create_table_query, {})", literal(CRAMPED));
        let (cramped, mut notices) = (self.tables(&cramped).await?, BTreeMap::new());
        for table in self.tables("1").await? {
            let prefix = arithmetic::subject_prefix(&table);
            // A look reads all the numbers of a table.
            if cramped.contains(&table)
                || reported.iter().any(|subject| subject.starts_with(&prefix))
                || self.may_wrap.load(Relaxed) && self.written.lock().contains(&table)
            {
                let found = arithmetic::wrapping_columns(&self.server, &table, REMEDY).await?;
                notices.extend(found.into_iter().map(|(name, why)| (prefix.clone() + &name, why)));
            }
        }
        Ok(notices)
    }

    async fn alter(&self, table: &str, changes: &str) -> Result<()> {
        self.written.lock().insert(table.to_owned());
        self.may_wrap.store(true, Relaxed);
        self.drop_spares().await?;
        self.server.alter(table, changes).await
    }

    async fn tables(&self, condition: &str) -> Result<Vec<String>> {
        let ours =
            format!("comment = {} AND NOT startsWith(name, '{STAGING}')", literal(&self.mark));
        let tables = self.server.tables(&format!("{ours} AND {condition}")).await?;
        Ok(tables.into_iter().map(|(name, _)| name).collect())
    }

    /// An earlier release gave 38 digits after the point to any column that outgrew 128 bits, which
    /// left products no room. Each gets the scale that its values need.
    async fn mend(&self, table: &str) -> Result<()> {
        let fields = self.fields(table).await?.unwrap_or_default();
        let is_widest = |field: &&Field| field.kind == FieldType::Decimal(WIDEST);
        let names = Vec::from_iter(fields.iter().filter(is_widest).map(|field| &*field.name));
        let used =
            arithmetic::used_scales(&self.server, &self.server.qualify(table), &names).await?;
        let used = Vec::from_iter(used.into_iter().map(next_scale));
        let shared = arithmetic::shared_scale(scales(&fields).chain(used.clone()), NARROW.scale);
        let mended = names.into_iter().zip(used).filter(|(_, scale)| *scale < WIDEST.scale);
        let changes = list(mended.map(|(name, scale)| {
            let kind = column_type(wide(scale.max(shared))).nullable();
            tracing::info!("{table}.{name} becomes {kind}");
            format!("MODIFY COLUMN {} {kind}", identifier(name))
        }));
        if changes.is_empty() { Ok(()) } else { self.alter(table, &changes).await }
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
        self.drop_stagings().await?;
        let widest = literal(&Type::Decimal(WIDEST).to_string());
        for table in self.tables(&format!("position(create_table_query, {widest}) > 0")).await? {
            match self.mend(&table).await {
                // Its columns are then reported for their size.
                Err(error) if !error.is_transient() => {
                    tracing::warn!("the decimals of {table} cannot be mended: {error}");
                }
                mended => mended?,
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
        let field = |SqlColumn { name, sql_type, comment }| {
            let plain = [FieldType::Text, FieldType::Integer, FieldType::Date, FieldType::DateTime];
            let mut kinds = plain.into_iter().chain(decimal_digits(&sql_type).and_then(room));
            let kind = kinds.find(|kind| column_type(*kind).nullable() == sql_type)?;
            let is_unknown = kind == FieldType::Text && comment == NO_VALUES_YET;
            Some(Field { name, kind: if is_unknown { FieldType::Unknown } else { kind } })
        };
        Ok(Some(self.server.columns(table).await?.into_iter().filter_map(field).collect()))
    }

    async fn widen(&self, table: &str, fields: &[Field]) -> Result<()> {
        let name = self.server.everywhere(table);
        let stored = self.fields(table).await?;
        let fields = with_rooms(stored.as_deref().unwrap_or_default(), fields);
        let Some(stored) = stored else {
            // In some versions a restart brings back replaced parts that have not been deleted yet.
            let sql = format!(
                "CREATE TABLE IF NOT EXISTS {name} ({FILE_DATE} Date, {}) ENGINE = {} \
                 PARTITION BY {FILE_DATE} ORDER BY tuple() \
                 SETTINGS {DURABLE}, old_parts_lifetime = 1 COMMENT {}",
                list(fields.iter().map(definition)),
                self.server.engine("MergeTree"),
                literal(&self.mark),
            );
            return self.server.execute(&sql).await;
        };
        let change = |field: &Field| {
            let is_stored = stored.iter().any(|other| other.name == field.name);
            format!("{} COLUMN {}", if is_stored { "MODIFY" } else { "ADD" }, definition(field))
        };
        self.alter(table, &list(fields.iter().map(change))).await
    }

    fn encode(&self, kind: FieldType, cell: Cell<'_>, out: &mut Vec<u8>) {
        out.push(matches!(cell, Cell::Empty).into());
        if matches!(cell, Cell::Number { units, .. } if is_large(units, kind))
            && !self.may_wrap.load(Relaxed)
        {
            self.may_wrap.store(true, Relaxed);
        }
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
        self.written.lock().insert(slot.table.clone());
        let column = |field: &Field| (field.name.clone(), column_type(field.kind).nullable());
        let day = (FILE_DATE.to_owned(), "Date".to_owned());
        let columns: Vec<_> = fields.iter().map(column).chain([day]).collect();
        self.fill_staging(slot, &columns, rows).await
    }

    async fn close(&self) -> Result<()> {
        self.drop_spares().await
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

fn definition(field: &Field) -> String {
    let comment = if field.kind == FieldType::Unknown { NO_VALUES_YET } else { "" };
    sql::definition(&field.name, &column_type(field.kind).nullable(), comment)
}

fn column_type(kind: FieldType) -> Type {
    match kind {
        FieldType::Unknown | FieldType::Text => Type::String,
        FieldType::Integer => Type::Int64,
        FieldType::Decimal(room) => Type::Decimal(stored_digits(room)),
        FieldType::Date => Type::Date32,
        FieldType::DateTime => Type::DateTime64,
    }
}
