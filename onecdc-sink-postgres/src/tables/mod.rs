//! An object's tables: what they are called, what they are like, and how they must change.

mod catalog;
mod claims;
mod plan;
mod room;

use std::sync::Arc;
use std::time::Duration;

use onecdc_core::{ColumnType, Error, Kind, Object, Result, Table, Version};
use sea_query::PostgresQueryBuilder;
use serde_json::json;
use sqlx::{AssertSqlSafe, PgConnection};

pub(crate) use catalog::fingerprint;
pub(crate) use claims::{Names, claim_tables};
pub(crate) use room::Room;

use crate::Replica;
use crate::failure::{Explain, LOCK_NOT_AVAILABLE, code, explain};
use crate::ledger::{ask_for_loads, lock_schema};
use crate::schema::Schema;
use crate::statements::Target;
use catalog::Existing;
use plan::{Declaration, Plan};

/// While `ALTER TABLE` waits for a slow reader, every other reader waits behind it.
const DDL_SETTINGS: &str = "set local lock_timeout = '1s'";
const DDL_ATTEMPTS: u32 = 5;

/// An object's tables as they are in the database.
pub(crate) struct StoredObject {
    pub(crate) object: Arc<Object>,
    pub(crate) tables: Vec<StoredTable>,
    pub(crate) staged_keys: StagingTable,
    /// Of the tables' columns and types, to notice when a user changes one.
    pub(crate) fingerprint: String,
}

pub(crate) struct StoredTable {
    schema: Schema,
    pub(crate) name: String,
    pub(crate) columns: Vec<String>,
    /// As declared, except that a structured value is text in a column made by Python.
    pub(crate) declared: Table,
    /// What each column can hold. `None` where the table or the column does not exist.
    pub(crate) rooms: Vec<Option<Room>>,
    pub(crate) staged_rows: StagingTable,
}

#[derive(Clone, Default)]
pub(crate) struct StagingTable {
    pub(crate) name: String,
    pub(crate) create: String,
}

impl StoredTable {
    fn new(schema: &Schema, table: &Table, names: Names, existing: Option<&Existing>) -> Self {
        let mut declared = table.clone();
        let mut rooms = Vec::new();
        for (column, name) in declared.columns.iter_mut().zip(&names.columns) {
            let found = existing.and_then(|existing| existing.columns.get(name));
            if column.kind == ColumnType::Json && found.is_some_and(|found| found.name != "jsonb") {
                column.kind = ColumnType::Text;
            }
            rooms.push(found.and_then(|found| Room::of(found, column.kind)));
        }
        let (schema, staged_rows) = (schema.clone(), StagingTable::default());
        let mut stored = Self {
            schema,
            name: names.table,
            columns: names.columns,
            declared,
            rooms,
            staged_rows,
        };
        stored.staged_rows =
            StagingTable::new(table, |name| stored.target().create_staged_rows(name));
        stored
    }

    pub(crate) fn target(&self) -> Target<'_> {
        let schema = Some(self.schema.name());
        Target { schema, name: &self.name, columns: &self.columns, declared: &self.declared }
    }

    pub(crate) fn qualified_name(&self) -> String {
        self.schema.qualify(&self.name)
    }

    pub(crate) fn exists(&self) -> bool {
        self.declared.key.iter().chain(&self.declared.owner).all(|&at| self.rooms[at].is_some())
    }
}

impl StagingTable {
    /// Named after its definition, so that sources with one configuration share it.
    fn new(table: &Table, create: impl Fn(&str) -> sea_query::TableCreateStatement) -> Self {
        let digest = Version::of(create(&table.name).to_string(PostgresQueryBuilder).as_bytes());
        let name = format!("onecdc_staged_{}", digest.0.simple());
        Self { create: create(&name).to_string(PostgresQueryBuilder), name }
    }
}

/// Looks at the object's tables, and changes nothing.
pub(crate) async fn describe(replica: &Replica, object: &Arc<Object>) -> Result<StoredObject> {
    let mut connection = replica.pool().acquire().await.explain()?;
    let (names, _) = claims::names(&mut connection, &replica.schema, object).await.explain()?;
    read(&mut connection, &replica.schema, object, names).await.explain()
}

/// Commits whatever DDL the object needs, together with the full load that it calls for.
pub(crate) async fn prepare(replica: &Replica, object: &Arc<Object>) -> Result<StoredObject> {
    let mut attempt = 1;
    loop {
        match try_prepare(replica, object).await {
            Ok(Some(stored)) => return Ok(stored),
            Ok(None) => return Err(Error::new(Kind::Stale, "$metadata has changed")),
            Err(error) if code(&error) == LOCK_NOT_AVAILABLE && attempt < DDL_ATTEMPTS => {
                tokio::time::sleep(Duration::from_secs(attempt.into())).await;
                attempt += 1;
            }
            Err(error) => return Err(explain(error)),
        }
    }
}

/// `None` if the object comes from an outdated `$metadata`.
async fn try_prepare(
    replica: &Replica,
    object: &Arc<Object>,
) -> sqlx::Result<Option<StoredObject>> {
    let schema = &replica.schema;
    let mut transaction = replica.pool().begin().await?;
    let connection = &mut *transaction;
    let lock = lock_schema(connection, schema).await?;
    if !lock.admits(object) {
        return Ok(None);
    }
    let (names, new_claims) = claims::names(connection, schema, object).await?;
    new_claims.store(connection, schema).await?;
    let existing = catalog::read(connection, schema, &names).await?;
    let recorded = catalog::declarations(connection, schema, object).await?;

    let mut plan = Plan::new(schema);
    for (table, names) in object.tables.iter().zip(&names) {
        plan.add(table, names, existing.get(&names.table), recorded.get(&table.name));
    }
    let is_known = !recorded.is_empty();
    let is_unchanged = |table: &Table| recorded.get(&table.name) == Some(&Declaration::of(table));
    let has_changed =
        recorded.len() != object.tables.len() || !object.tables.iter().all(is_unchanged);
    let needs_load = plan.has_retired() || (is_known && (has_changed || plan.has_added()));

    sqlx::raw_sql(DDL_SETTINGS).execute(&mut *connection).await?;
    for retired in plan.retire(connection).await? {
        tracing::warn!("{retired}");
    }
    sqlx::raw_sql(AssertSqlSafe(plan.sql())).execute(&mut *connection).await?;
    record(connection, schema, object, &names).await?;
    if needs_load {
        tracing::info!("{} has changed in 1C, and needs a full load", object.name);
        ask_for_loads(connection, schema, lock.stamp, Some(&object.name)).await?;
    }
    let stored = read(connection, schema, object, names).await?;
    transaction.commit().await?;
    Ok(Some(stored))
}

async fn read(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &Arc<Object>,
    names: Vec<Names>,
) -> sqlx::Result<StoredObject> {
    // First, so that a change between the two reads is noticed rather than missed.
    let qualified: Vec<_> = names.iter().map(|names| schema.qualify(&names.table)).collect();
    let fingerprint = fingerprint(connection, &[qualified]).await?.concat();
    let existing = catalog::read(connection, schema, &names).await?;
    let table = |(table, names): (&Table, Names)| {
        let existing = existing.get(&names.table);
        StoredTable::new(schema, table, names, existing)
    };
    let tables: Vec<_> = object.tables.iter().zip(names).map(table).collect();
    let staged_keys =
        StagingTable::new(object.table(), |name| tables[0].target().create_staged_keys(name));
    Ok(StoredObject { object: object.clone(), tables, staged_keys, fingerprint })
}

/// Notes in `onecdc_metadata_objects` what the tables now answer to.
async fn record(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &Object,
    names: &[Names],
) -> sqlx::Result<()> {
    let row = |(table, names): (&Table, &Names)| {
        let fields: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
        json!({
            "name": table.name, "name_en": names.table, "fields": fields,
            "fields_en": names.columns, "declaration": Declaration::of(table),
        })
    };
    let rows: serde_json::Value = object.tables.iter().zip(names).map(row).collect();
    let record = schema.query(include_str!("record.sql")).bind(rows).bind(&object.name);
    record.bind(object.class()).bind(object.version.0).execute(connection).await.map(drop)
}
