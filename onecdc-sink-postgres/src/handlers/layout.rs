//! How a followed table's rows are selected.

use std::collections::HashMap;
use std::sync::Arc;

use onecdc_core::handler::{FollowedColumn, FollowedTable, TableName};
use onecdc_core::names::{EXCHANGE_MESSAGE_NO, INSERTED_ON, IS_DELETED_OR_EMPTY, MERGED_ON};
use onecdc_core::{ColumnType, Error, Kind, Result};
use serde::Deserialize;
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{PgPool, Row};

use super::catalog::StampedTable;
use super::new_in_1c;
use crate::failure::Explain;
use crate::schema::{Schema, identifier};

/// What a table says of each version of a row, as SQL.
pub(super) struct ServiceColumns {
    pub(super) stamp: &'static str,
    pub(super) is_from_load: &'static str,
    is_deleted: &'static str,
    is_new: &'static str,
}

const REPLICA: ServiceColumns = ServiceColumns {
    stamp: MERGED_ON,
    is_from_load: "exchange_message_no = 0",
    is_deleted: IS_DELETED_OR_EMPTY,
    is_new: "inserted_on = merged_on",
};
const PUBLISHED: ServiceColumns = ServiceColumns {
    stamp: "onecdc_stamp",
    is_from_load: "onecdc_is_from_load",
    is_deleted: "onecdc_is_deleted",
    is_new: "onecdc_is_new",
};

pub(super) struct Layout {
    pub(super) table: Arc<FollowedTable>,
    pub(super) storage: String,
    pub(super) service: &'static ServiceColumns,
    /// The stamp, the four flags, the table's columns, then those of `order` that are not among
    /// them.
    pub(super) select_list: String,
    /// The types of all of those but the stamp and the flags.
    pub(super) kinds: Vec<ColumnType>,
    /// The primary key, which orders the rows of one stamp: each name, and its place in `kinds`.
    pub(super) order: Vec<(String, usize)>,
    pub(super) key_shape: String,
}

/// A row of `columns.sql`.
struct Attribute {
    /// Its table's place among those asked for.
    table: usize,
    name: String,
    type_name: String,
    sql_type: String,
    is_nullable: bool,
    comment: Option<String>,
    place_in_key: Option<i32>,
}

/// What a replica's ledger says of a table. Those of format 1 say none of it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    gone_column: Option<String>,
    is_excluded: bool,
    excluded_columns: Vec<String>,
    generation: i32,
    /// SQL, where some rows may be so.
    #[serde(skip)]
    is_new_in_1c: Option<String>,
}

/// Leaves out the tables that have been dropped or excluded.
pub(super) async fn describe(pool: &PgPool, tables: &[&StampedTable]) -> Result<Vec<Layout>> {
    if tables.is_empty() {
        return Ok(Vec::new());
    }
    let storages: Vec<_> = tables.iter().map(|table| table.storage.as_str()).collect();
    let attribute = |row: PgRow| {
        Ok(Attribute {
            table: row.try_get::<i64, _>(0)? as usize - 1,
            name: row.try_get(1)?,
            type_name: row.try_get(2)?,
            sql_type: row.try_get(3)?,
            is_nullable: row.try_get(4)?,
            comment: row.try_get(5)?,
            place_in_key: row.try_get(6)?,
        })
    };
    let attributes = sqlx::query(include_str!("columns.sql")).bind(storages).try_map(attribute);
    let attributes = attributes.fetch_all(pool).await.explain()?;
    // After the columns, so that the ledger knows each of them.
    let mut listings = read_listings(pool, tables).await?;
    let mut layouts = Vec::new();
    for columns in attributes.chunk_by(|a, b| a.table == b.table) {
        let stamped = tables[columns[0].table];
        let listing = listings.remove(&stamped.name).unwrap_or_default();
        if !listing.is_excluded {
            layouts.push(Layout::new(stamped, columns, &listing)?);
        }
    }
    Ok(layouts)
}

async fn read_listings(
    pool: &PgPool,
    tables: &[&StampedTable],
) -> Result<HashMap<TableName, Listing>> {
    let mut by_schema = HashMap::<_, Vec<_>>::new();
    for table in tables {
        if let Some(name) = &table.name_in_1c {
            by_schema.entry(&table.name.schema).or_default().push(name);
        }
    }
    let mut listings = HashMap::new();
    for (schema, names) in by_schema {
        let schema = Schema::new(schema)?;
        let mut conditions = new_in_1c::conditions(pool, &schema, &names).await.explain()?;
        let read = schema.rows::<(String, Json<Listing>)>(
            "select object_full_name_en, to_jsonb(listed) - array['fields', 'fields_en', 'declaration']
             from @.onecdc_metadata_objects as listed where object_full_name = any($1)",
        );
        for (table, Json(mut listing)) in read.bind(names).fetch_all(pool).await.explain()? {
            listing.is_new_in_1c = conditions.remove(&table);
            listings.insert(TableName::new(schema.name(), table), listing);
        }
    }
    Ok(listings)
}

impl Layout {
    fn new(stamped: &StampedTable, attributes: &[Attribute], listing: &Listing) -> Result<Self> {
        let is_published = stamped.published_key.is_some();
        let is_hidden = |name: &str| {
            [IS_DELETED_OR_EMPTY, EXCHANGE_MESSAGE_NO, MERGED_ON, INSERTED_ON].contains(&name)
                || (is_published && name.starts_with("onecdc_"))
                || listing.gone_column.as_deref() == Some(name)
                || listing.excluded_columns.iter().any(|excluded| excluded == name)
        };
        let (hidden, shown): (Vec<_>, Vec<_>) = attributes.iter().partition(|a| is_hidden(&a.name));
        let service = if is_published { &PUBLISHED } else { &REPLICA };
        let ServiceColumns { stamp, is_deleted, is_from_load, is_new } = service;
        let is_new_in_1c = listing.is_new_in_1c.as_deref().unwrap_or("false");
        let mut select_list =
            format!("{stamp}, {is_deleted}, {is_from_load}, {is_new}, {is_new_in_1c}");
        let (mut columns, mut order) = (Vec::new(), Vec::new());
        let selected = shown.iter().chain(hidden.iter().filter(|it| it.place_in_key.is_some()));
        for Attribute { name, type_name, sql_type, is_nullable, comment, place_in_key, .. } in
            selected
        {
            let (kind, expression) = conversion(type_name, &identifier(name));
            select_list += &format!(", {expression}");
            order.extend(place_in_key.map(|place| (place, identifier(name), columns.len())));
            let mut column = FollowedColumn::new(name, kind, sql_type);
            (column.is_nullable, column.comment) = (*is_nullable, comment.clone());
            columns.push(column);
        }
        order.sort();
        let order: Vec<_> = order.into_iter().map(|(_, name, at)| (name, at)).collect();
        let kinds = columns.iter().map(|column| column.kind).collect();
        columns.truncate(shown.len());

        let place = |name: &String| columns.iter().position(|column| column.name == *name);
        let key: Option<Vec<_>> = match &stamped.published_key {
            Some(names) => names.iter().map(place).collect(),
            None => order.iter().map(|(_, at)| (*at < columns.len()).then_some(*at)).collect(),
        };
        let key = key.filter(|_| !order.is_empty()).ok_or_else(|| {
            Error::new(Kind::Rejected, format!("{} has no primary key", stamped.name))
                .with_remedy("Restore it: rows cannot be followed without one")
        })?;
        // A mart's deletions reach followers only while its key keeps its very types.
        let shape = |&at: &usize| match &columns[at] {
            FollowedColumn { name, sql_type, .. } if is_published => format!("{name} {sql_type}"),
            FollowedColumn { name, kind, .. } => format!("{name} {kind:?}"),
        };
        let generation = (listing.generation > 0).then(|| listing.generation.to_string());
        let generation =
            generation.or(stamped.created_at.map(|it| it.timestamp_micros().to_string()));
        let key_shape = key.iter().map(shape).chain(generation).collect::<Vec<_>>().join(", ");
        let mut table = FollowedTable::new(stamped.name.clone(), columns, key);
        table.name_in_1c = stamped.name_in_1c.clone();
        let (table, storage) = (Arc::new(table), stamped.storage.clone());
        Ok(Self { table, storage, service, select_list, kinds, order, key_shape })
    }
}

/// Even a column of the right type is cast, so that one retyped meanwhile cannot be misread.
fn conversion(type_name: &str, column: &str) -> (ColumnType, String) {
    let cast = |kind, sql_type: &str| (kind, format!("{column}::{sql_type}"));
    match type_name {
        "uuid" => cast(ColumnType::Uuid, "uuid"),
        "bool" => cast(ColumnType::Boolean, "boolean"),
        "int2" => cast(ColumnType::Int16, "int2"),
        "int4" => cast(ColumnType::Int32, "int4"),
        "int8" => cast(ColumnType::Int64, "int8"),
        "numeric" | "money" => cast(ColumnType::Number, "numeric"),
        // A direct cast would round to 15 digits.
        "float4" | "float8" => cast(ColumnType::Number, "text::numeric"),
        "timestamp" | "date" => cast(ColumnType::DateTime, "timestamp"),
        "timestamptz" => (ColumnType::DateTime, format!("{column} at time zone 'UTC'")),
        "json" | "jsonb" => cast(ColumnType::Json, "text"),
        array if array.starts_with('_') => (ColumnType::Json, format!("to_json({column})::text")),
        _ => cast(ColumnType::Text, "text"),
    }
}
