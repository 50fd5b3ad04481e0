//! A mart's row in `onecdc_marts`.

use std::time::Duration;

use onecdc_core::Result;
use onecdc_sink_postgres::extension::identifier;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, FromRow, Postgres};
use uuid::Uuid;

use super::changes::Positions;
use super::session::Session;
use crate::failure::Explain;
use crate::home::Home;
use crate::plan::Plan;
use crate::rows::from_row;

pub(super) struct State {
    pub(super) fingerprint: Option<Uuid>,
    pub(super) layout: Option<Uuid>,
    pub(super) key_layout: Option<String>,
    pub(super) storage: Option<String>,
    pub(super) lineage: Option<String>,
    pub(super) positions: Json<Positions>,
    /// For the rows that this refresh writes.
    pub(super) next_stamp: String,
    /// Somebody may have dropped any of these.
    pub(super) has_view: bool,
    pub(super) has_storage: bool,
    pub(super) has_lineage: bool,
}

from_row!(State {
    fingerprint,
    layout,
    key_layout,
    storage,
    lineage,
    positions,
    next_stamp,
    has_view,
    has_storage,
    has_lineage
});

/// A statement whose `$1` and `$2` are a mart's schema and name.
fn statement(home: &Home, mart: &str, sql: &'static str) -> Query<'static, Postgres, PgArguments> {
    sqlx::query(home.database.sql(sql)).bind(&home.schema).bind(mart)
}

/// Commits the mart's row and schemas, which other marts must not have to wait for.
pub(super) async fn register(home: &Home, mart: &str) -> Result<()> {
    let mut transaction = home.database.pool().begin().await.explain()?;
    let lock = sqlx::query("select pg_advisory_xact_lock(hashtext('onecdc marts'), hashtext($1))");
    lock.bind(&home.schema).execute(&mut *transaction).await.explain()?;
    for schema in [home.schema.clone(), home.storage_schema()] {
        // `if not exists` would still demand the right to create schemas.
        let find = sqlx::query("select from pg_namespace where nspname = $1").bind(&schema);
        if find.fetch_optional(&mut *transaction).await.explain()?.is_none() {
            let create = AssertSqlSafe(format!("create schema {}", identifier(&schema)));
            sqlx::raw_sql(create).execute(&mut *transaction).await.explain()?;
        }
    }
    // `on conflict` would wait for a refresh that has the row.
    let insert = "insert into @.onecdc_marts (schema_name, name) select $1, $2
        where not exists (select from @.onecdc_marts where schema_name = $1 and name = $2)";
    statement(home, mart, insert).execute(&mut *transaction).await.explain()?;
    transaction.commit().await.explain()
}

impl State {
    /// Locks the row. That fails if another refresh has committed since the snapshot was taken, so
    /// it is the database that keeps two processes from refreshing one mart.
    pub(super) async fn lock(
        home: &Home,
        mart: &str,
        session: &mut Session,
    ) -> Result<Option<Self>> {
        let lock = "select fingerprint, layout, key_layout, storage, lineage, positions,
                greatest(clock_timestamp(), stamp + interval '1 microsecond')::text as next_stamp,
                to_regclass(format('%I.%I', schema_name, name)) is not null as has_view,
                to_regclass(storage) is not null as has_storage,
                to_regclass(lineage) is not null as has_lineage
            from @.onecdc_marts where schema_name = $1 and name = $2 for update";
        let lock = statement(home, mart, lock).try_map(|row| Self::from_row(&row));
        lock.fetch_optional(session.connection()).await.explain()
    }

    /// If `has_news`, followers are told of the new stamp.
    pub(super) async fn store(
        &self,
        (home, mart, plan): (&Home, &str, &Plan),
        session: &mut Session,
        has_news: bool,
        took: Duration,
    ) -> Result<()> {
        let key: Vec<_> = plan.key.iter().map(|&at| plan.columns[at].name.as_str()).collect();
        let store = statement(home, mart, include_str!("store.sql"))
            .bind(self.fingerprint)
            .bind(self.layout)
            .bind(&self.key_layout)
            .bind(&self.storage)
            .bind(&self.lineage)
            .bind(&self.positions)
            .bind(&self.next_stamp)
            .bind(took.as_secs_f64())
            .bind(key)
            .bind(has_news);
        store.execute(session.connection()).await.explain().map(drop)
    }
}

/// Drops all that there is of a mart. `false` if there is nothing.
pub(crate) async fn remove(home: &Home, mart: &str) -> Result<bool> {
    let mut session = Session::open(home).await?;
    session.run("begin; set local lock_timeout = '5s'".to_owned()).await?;
    let Some(State { storage, lineage, .. }) = State::lock(home, mart, &mut session).await? else {
        return Ok(false);
    };
    let view = storage.iter().map(|_| format!("drop view if exists {};", home.view(mart)));
    let tables = storage.iter().chain(&lineage).map(|name| format!("drop table if exists {name};"));
    session.run(view.chain(tables).collect()).await?;
    let forget = "with published as (
            delete from @.onecdc_published_tables where schema_name = $1 and table_name = $2
        ), handler as (
            delete from @.onecdc_handlers where name = $1 || '.' || $2
        )
        delete from @.onecdc_marts where schema_name = $1 and name = $2";
    statement(home, mart, forget).execute(session.connection()).await.explain()?;
    session.commit().await.map(|()| true)
}
