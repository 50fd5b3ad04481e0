//! Numbered migrations of the service tables. A released migration is never edited.

use onecdc_core::{Error, Kind, Result};
use sqlx::{Connection, PgConnection};

use crate::failure::Explain;
use crate::schema::{Schema, identifier};
use crate::sql::run;

/// Tables that are migrated together. One schema can hold several components.
pub(crate) struct Component {
    pub(crate) name: &'static str,
    pub(crate) scripts: &'static [&'static str],
}

pub(crate) const QUEUE: Component = Component {
    name: "queue",
    scripts: &[
        include_str!("../../migrations/queue_001.sql"),
        include_str!("../../migrations/queue_002.sql"),
    ],
};
pub(crate) const HANDLERS: Component = Component {
    name: "handlers",
    scripts: &[
        include_str!("../../migrations/handlers_001.sql"),
        include_str!("../../migrations/handlers_002.sql"),
    ],
};
pub(crate) const IMPORTS: Component =
    Component { name: "imports", scripts: &[include_str!("../../migrations/imports_001.sql")] };

pub(crate) async fn apply(
    connection: &mut PgConnection,
    schema: &Schema,
    component: &Component,
) -> Result<()> {
    let applied = version(connection, schema, component).await.explain()?;
    if applied > component.scripts.len() {
        let message = format!("the schema {} was written by a newer onecdc", schema.name());
        return Err(Error::new(Kind::Config, message).with_remedy("Upgrade onecdc"));
    }
    if applied < component.scripts.len() {
        let migrated = migrate(connection, schema, component).await.explain();
        migrated.map_err(|error| error.within(format!("schema {}", schema.name())))?;
    }
    Ok(())
}

async fn migrate(
    connection: &mut PgConnection,
    schema: &Schema,
    component: &Component,
) -> sqlx::Result<()> {
    let mut transaction = connection.begin().await?;
    ensure_schema(&mut transaction, schema).await?;
    let create = schema.query(
        "create table if not exists @.onecdc_migrations (
            component text, version integer, applied_at timestamptz not null default now(),
            primary key (component, version))",
    );
    create.execute(&mut *transaction).await?;
    let applied = version(&mut transaction, schema, component).await?;
    for (script, version) in component.scripts.iter().zip(1i32..).skip(applied) {
        sqlx::raw_sql(schema.sql(script)).execute(&mut *transaction).await?;
        let record = schema.query("insert into @.onecdc_migrations values ($1, $2)");
        record.bind(component.name).bind(version).execute(&mut *transaction).await?;
    }
    transaction.commit().await
}

/// Creates a schema that is missing. Until `transaction` ends, no other caller passes for it.
pub(crate) async fn ensure_schema(
    transaction: &mut PgConnection,
    schema: &Schema,
) -> sqlx::Result<()> {
    // `if not exists` would still demand the right to create schemas.
    let lock =
        sqlx::query("select pg_advisory_xact_lock(hashtext('onecdc migration'), hashtext($1))");
    lock.bind(schema.name()).execute(&mut *transaction).await?;
    let find = sqlx::query("select from pg_namespace where nspname = $1").bind(schema.name());
    if find.fetch_optional(&mut *transaction).await?.is_none() {
        let create = format!("create schema {}", identifier(schema.name()));
        run(transaction, &create).await?;
    }
    Ok(())
}

async fn version(
    connection: &mut PgConnection,
    schema: &Schema,
    component: &Component,
) -> sqlx::Result<usize> {
    let find = "select from pg_tables where schemaname = $1 and tablename = 'onecdc_migrations'";
    if sqlx::query(find).bind(schema.name()).fetch_optional(&mut *connection).await?.is_none() {
        return Ok(0);
    }
    let count =
        schema.scalar::<i64>("select count(*) from @.onecdc_migrations where component = $1");
    Ok(count.bind(component.name).fetch_one(connection).await? as usize)
}
