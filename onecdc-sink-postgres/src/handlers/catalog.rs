//! Which tables a handler's patterns choose, and the last stamp of each.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use onecdc_core::handler::{TableName, TablePattern};
use onecdc_core::ledger::Stamp;
use onecdc_core::{Error, Kind, Result};
use sqlx::{AssertSqlSafe, PgPool, Row};

use crate::failure::Explain;
use crate::schema::{Schema, identifier};
use crate::{Database, Replica};

/// Each table takes a few locks, and a statement has room for only so many.
const TABLES_PER_STATEMENT: usize = 100;

/// A table that has stamps.
#[derive(Debug, Clone)]
pub(super) struct StampedTable {
    pub(super) name: TableName,
    pub(super) name_in_1c: Option<String>,
    /// The qualified name of the table that holds its rows.
    pub(super) storage: String,
    /// The key of a published table. A replica's is its primary key.
    pub(super) published_key: Option<Vec<String>>,
    /// Tells a published table from a dropped one of the same name.
    pub(super) created_at: Option<DateTime<Utc>>,
    /// Stamps rise in commit order, so no row with this stamp or an earlier one is yet to come.
    pub(super) head: Stamp,
}

/// Remembers each replica's chosen tables until its stamp moves.
#[derive(Default)]
pub(super) struct Catalog {
    pub(super) patterns: Vec<TablePattern>,
    replicas: HashMap<String, (Stamp, Vec<StampedTable>)>,
}

impl StampedTable {
    pub(super) fn matches(&self, pattern: &TablePattern) -> bool {
        let mut names = self.name_in_1c.iter().chain([&self.name.table]);
        names.any(|name| pattern.matches(&self.name.schema, name))
    }
}

impl Catalog {
    pub(super) fn new(patterns: &[TablePattern]) -> Self {
        Self { patterns: patterns.to_vec(), replicas: HashMap::new() }
    }

    pub(super) async fn tables(
        &mut self,
        database: &Database,
    ) -> Result<BTreeMap<TableName, StampedTable>> {
        let pool = database.pool();
        let mut tables = published(database).await.explain()?;
        tables.retain(|table| self.chooses(table));

        let schemas = sqlx::query_scalar(
            "select nspname::text
             from pg_class join pg_namespace on pg_namespace.oid = relnamespace
             where relname = 'onecdc_source' and has_schema_privilege(relnamespace, 'usage')",
        );
        let mut schemas: Vec<String> = schemas.fetch_all(pool).await.explain()?;
        schemas.retain(|schema| self.patterns.iter().any(|pattern| pattern.matches_schema(schema)));
        schemas.retain(|schema| !database.0.withheld_schemas.lock().contains(schema));
        let stamp =
            |schema: &String| format!("select stamp from {}.onecdc_source", identifier(schema));
        let stamps = stamps_of(pool, schemas.iter().map(stamp).collect()).await.explain()?;
        for (schema, stamp) in schemas.into_iter().zip(stamps) {
            if self.replicas.get(&schema).is_none_or(|(known, _)| *known != stamp) {
                let listed = self.list(pool, &Schema::new(&schema)?).await.explain()?;
                self.replicas.insert(schema.clone(), (stamp, listed));
            }
            tables.extend(self.replicas[&schema].1.iter().cloned());
        }
        Ok(tables.into_iter().map(|table| (table.name.clone(), table)).collect())
    }

    fn chooses(&self, table: &StampedTable) -> bool {
        self.patterns.iter().any(|pattern| table.matches(pattern))
    }

    async fn list(&self, pool: &PgPool, schema: &Schema) -> sqlx::Result<Vec<StampedTable>> {
        let names = schema.rows::<(String, String)>(
            "select object_full_name_en, object_full_name from @.onecdc_metadata_objects
             where to_regclass(quote_ident($1) || '.' || quote_ident(object_full_name_en))
                is not null",
        );
        let stamped = |(table, name_in_1c): (String, String)| StampedTable {
            storage: schema.qualify(&table),
            name: TableName::new(schema.name(), table),
            name_in_1c: Some(name_in_1c),
            published_key: None,
            created_at: None,
            head: Stamp::default(),
        };
        let names = names.bind(schema.name()).fetch_all(pool).await?.into_iter();
        let mut tables: Vec<_> = names.map(stamped).filter(|table| self.chooses(table)).collect();
        let head = |table: &StampedTable| head_of(&table.storage);
        let heads = stamps_of(pool, tables.iter().map(head).collect()).await?;
        tables.iter_mut().zip(heads).for_each(|(table, head)| table.head = head);
        Ok(tables)
    }
}

impl Replica {
    /// When a row of each table last changed, by the table's name in the database. A table with no
    /// rows is left out, and so is one that has yet to get its index of stamps.
    pub async fn last_changes(&self) -> Result<HashMap<String, DateTime<Utc>>> {
        let indexed = self.schema.scalar::<String>(
            "select distinct object_full_name_en::text from @.onecdc_metadata_objects
             join pg_index
                on indrelid = to_regclass(quote_ident($1) || '.' || quote_ident(object_full_name_en))
             join pg_attribute on (attrelid, attnum) = (indrelid, indkey[0])
             where attname = 'merged_on' and indisvalid",
        );
        let tables = indexed.bind(self.schema()).fetch_all(self.pool()).await.explain()?;
        let heads = tables.iter().map(|table| head_of(&self.schema.qualify(table))).collect();
        let heads = tables.into_iter().zip(stamps_of(self.pool(), heads).await.explain()?);
        let changed = heads.filter(|(_, head)| *head != Stamp::default());
        Ok(changed.map(|(table, head)| (table, head.time())).collect())
    }
}

fn head_of(storage: &str) -> String {
    format!("select max(merged_on) from {storage}")
}

async fn published(database: &Database) -> sqlx::Result<Vec<StampedTable>> {
    let published = database.queue().query(
        "select schema_name, table_name, storage, key, stamp, created_at
         from @.onecdc_published_tables
         where to_regclass(storage) is not null and not is_withheld",
    );
    let stamped = published.try_map(|row| {
        Ok(StampedTable {
            name: TableName { schema: row.try_get(0)?, table: row.try_get(1)? },
            name_in_1c: None,
            storage: row.try_get(2)?,
            published_key: Some(row.try_get(3)?),
            created_at: row.try_get(5)?,
            head: row.try_get::<DateTime<Utc>, _>(4)?.into(),
        })
    });
    stamped.fetch_all(database.pool()).await
}

/// The one stamp that each query gives.
async fn stamps_of(pool: &PgPool, queries: Vec<String>) -> sqlx::Result<Vec<Stamp>> {
    let mut stamps = Vec::new();
    for queries in queries.chunks(TABLES_PER_STATEMENT) {
        let all = AssertSqlSafe(format!("select array[({})]", queries.join("), (")));
        let found: Vec<Option<DateTime<Utc>>> = sqlx::query_scalar(all).fetch_one(pool).await?;
        stamps.extend(found.into_iter().map(|time| time.map(Stamp::from).unwrap_or_default()));
    }
    Ok(stamps)
}

/// Fails if one of these patterns, which match no table with stamps, matches one without.
pub(super) async fn refuse_unstamped(pool: &PgPool, patterns: &[TablePattern]) -> Result<()> {
    let schemas = sqlx::query_scalar::<_, String>("select nspname::text from pg_namespace");
    let mut schemas = schemas.fetch_all(pool).await.explain()?;
    schemas.retain(|schema| patterns.iter().any(|pattern| pattern.matches_schema(schema)));
    // A replica's table or a mart may have appeared since they were listed.
    let tables = sqlx::query_as::<_, (String, String)>(
        "select nspname::text, relname::text
         from pg_class join pg_namespace on pg_namespace.oid = relnamespace
         where nspname = any ($1) and nspname !~ '^(pg_|onecdc_|information_schema$)'
            and to_regnamespace(quote_ident('onecdc_' || nspname)) is null
            and relkind in ('r', 'p', 'v', 'm', 'f') and relname !~ '^onecdc_'
            and not exists (
                select from pg_attribute where attrelid = pg_class.oid and attname = 'merged_on'
            )
         order by 1, 2",
    );
    let tables = tables.bind(schemas).fetch_all(pool).await.explain()?;
    let is_chosen = |(schema, table): &&(String, String)| {
        patterns.iter().any(|pattern| pattern.matches(schema, table))
    };
    let Some((schema, table)) = tables.iter().find(is_chosen) else { return Ok(()) };
    Err(Error::new(
        Kind::Config,
        format!("{schema}.{table} has no stamps, so it cannot be followed"),
    )
    .with_remedy("Only sources' tables and marts have them: follow a mart that selects from it"))
}
