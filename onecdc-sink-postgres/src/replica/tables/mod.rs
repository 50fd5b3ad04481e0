//! An object's tables: what they are called, what they are like, and how they must change.

mod backfill;
mod capacity;
mod catalog;
mod claims;
mod naming;
mod plan;
mod prepare;
mod recorded;

use std::collections::HashMap;
use std::sync::Arc;

use onecdc_core::{ColumnType, Object, Result, Table, Version};
use onecdc_sql::Target;
use sea_query::{ColumnDef, PostgresQueryBuilder};
use sqlx::PgConnection;

pub(crate) use capacity::Capacity;
pub(crate) use catalog::fingerprint;
pub(crate) use claims::{Names, claim_tables};
pub(crate) use naming::naming_columns;
pub(crate) use prepare::{Extent, prepare};

use crate::Replica;
use crate::failure::Explain;
use crate::schema::Schema;
use catalog::Existing;

/// An object's tables as they are in the database.
pub(crate) struct StoredObject {
    pub(crate) object: Arc<Object>,
    pub(crate) tables: Vec<StoredTable>,
    /// After each key come its entry's [counts of rows](row_count_column).
    pub(crate) staged_keys: StagingTable,
    /// Of the tables' columns and types, to notice when a user changes one.
    pub(crate) fingerprint: String,
    pub(crate) extent: Extent,
}

impl StoredObject {
    /// Enough to stage rows by, if every column has its declared type. `None` if no table can hold
    /// the object.
    pub(crate) fn assumed(schema: &Schema, object: &Arc<Object>) -> Option<Self> {
        prepare::check_limits(object).ok()?;
        let names = |table: &Table| Names {
            table: table.name.clone(),
            columns: table.columns.iter().map(|column| column.name.clone()).collect(),
            gone_on: None,
        };
        Some(Look::default().into_object(schema, object, object.tables.iter().map(names).collect()))
    }

    /// Whether what was staged by [`StoredObject::assumed`] suits these tables.
    pub(crate) fn is_as_assumed(&self) -> bool {
        self.tables.iter().zip(&self.object.tables).all(|(stored, declared)| {
            let mut columns = declared.columns.iter().zip(&stored.capacities);
            stored.declared == *declared
                && columns.all(|(column, capacity)| {
                    capacity.is_some_and(|capacity| capacity.holds_all(column.kind))
                })
        })
    }
}

pub(crate) struct StoredTable {
    schema: Schema,
    pub(crate) name: String,
    pub(crate) columns: Vec<String>,
    /// As declared, except that a structured value is text in a column made by Python.
    pub(crate) declared: Table,
    /// The name of its `gone_on`. `None` until it has one.
    pub(crate) gone_on: Option<String>,
    /// What each column can hold. `None` where the table or the column does not exist.
    pub(crate) capacities: Vec<Option<Capacity>>,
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
        let mut capacities = Vec::new();
        for (column, name) in declared.columns.iter_mut().zip(&names.columns) {
            let found = existing.and_then(|existing| existing.columns.get(name));
            if column.kind == ColumnType::Json && found.is_some_and(|found| found.name != "jsonb") {
                column.kind = ColumnType::Text;
            }
            capacities.push(found.and_then(|found| Capacity::of(found, column.kind)));
        }
        let (schema, staged_rows) = (schema.clone(), StagingTable::default());
        let has = |name: &String| existing.is_some_and(|found| found.columns.contains_key(name));
        let mut stored = Self {
            schema,
            gone_on: names.gone_on.filter(has),
            name: names.table,
            columns: names.columns,
            declared,
            capacities,
            staged_rows,
        };
        stored.staged_rows =
            StagingTable::new(table, |name| stored.target().create_staged_rows(name));
        stored
    }

    pub(crate) fn target(&self) -> Target<'_> {
        let mut target = Target::new(&self.name, &self.columns, &self.declared);
        (target.schema, target.gone_on) = (Some(self.schema.name()), self.gone_on.as_deref());
        target
    }

    pub(crate) fn qualified_name(&self) -> String {
        self.schema.qualify(&self.name)
    }

    /// The column that tells an entry's rows apart, if one integer does.
    pub(crate) fn line_number(&self) -> Option<usize> {
        let Table { key, owner, columns, .. } = &self.declared;
        let [line] = Vec::from_iter(key.iter().copied().filter(|at| !owner.contains(at)))[..]
        else {
            return None;
        };
        let is_integer =
            columns[line].kind.is_numeric() && columns[line].kind != ColumnType::Number;
        is_integer.then_some(line)
    }

    pub(crate) fn exists(&self) -> bool {
        self.declared
            .key
            .iter()
            .chain(&self.declared.owner)
            .all(|&at| self.capacities[at].is_some())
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

/// The column of the staged keys that tells how many rows each entry has in its object's `table`.
pub(crate) fn row_count_column(table: usize) -> String {
    format!("rows_{table}")
}

/// Looks at the object's tables, and changes nothing.
pub(crate) async fn describe(replica: &Replica, object: &Arc<Object>) -> Result<StoredObject> {
    let mut connection = replica.pool().acquire().await.explain()?;
    describe_on(&mut connection, &replica.schema, object).await.explain()
}

/// Likewise, within the caller's transaction.
pub(crate) async fn describe_on(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &Arc<Object>,
) -> sqlx::Result<StoredObject> {
    let (names, _) = claims::names(connection, schema, object).await?;
    Ok(Look::take(connection, schema, &names).await?.into_object(schema, object, names))
}

/// What the catalog says of an object's tables.
#[derive(Default)]
struct Look {
    fingerprint: String,
    existing: HashMap<String, Existing>,
}

impl Look {
    async fn take(
        connection: &mut PgConnection,
        schema: &Schema,
        names: &[Names],
    ) -> sqlx::Result<Self> {
        // First, so that a change between the two reads is noticed rather than missed.
        let qualified: Vec<_> = names.iter().map(|names| schema.qualify(&names.table)).collect();
        let fingerprint = fingerprint(connection, std::slice::from_ref(&qualified)).await?.concat();
        let existing = match fingerprint.as_str() {
            catalog::NO_TABLES => HashMap::new(),
            _ => catalog::read(connection, &qualified).await?,
        };
        Ok(Self { fingerprint, existing })
    }

    fn into_object(self, schema: &Schema, object: &Arc<Object>, names: Vec<Names>) -> StoredObject {
        let Self { fingerprint, existing } = self;
        let table = |(table, names): (&Table, Names)| {
            let existing = existing.get(&names.table);
            StoredTable::new(schema, table, names, existing)
        };
        let tables: Vec<_> = object.tables.iter().zip(names).map(table).collect();
        let staged_keys = StagingTable::new(object.table(), |name| {
            let mut create = tables[0].target().create_staged_keys(name);
            for table in 0..tables.len() {
                create.col(ColumnDef::new(row_count_column(table)).big_integer());
            }
            create
        });
        StoredObject {
            object: object.clone(),
            tables,
            staged_keys,
            fingerprint,
            extent: Extent::Whole,
        }
    }
}
