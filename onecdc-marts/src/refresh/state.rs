//! A mart's row in `onecdc_marts`.

use std::time::Duration;

use onecdc_core::Result;
use onecdc_query::sql::identifier;
use onecdc_sink_postgres::extension::MAX_IMAGES;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, FromRow, Postgres};
use uuid::Uuid;

use super::changes::Positions;
use super::session::Session;
use crate::failure::Explain;
use crate::home::Home;
use crate::indexes;
use crate::plan::Plan;
use crate::rows::from_row;

pub(super) struct State {
    pub(super) fingerprint: Option<Uuid>,
    pub(super) layout: Option<Uuid>,
    pub(super) key_layout: Option<String>,
    pub(super) storage: Option<String>,
    pub(super) parts: Vec<String>,
    pub(super) images: Option<String>,
    pub(super) positions: Json<Positions>,
    pub(super) build_seconds: Option<f64>,
    /// For the rows that this refresh writes.
    pub(super) next_stamp: String,
    /// Somebody may have dropped any of these.
    pub(super) has_view: bool,
    pub(super) has_storage: bool,
    pub(super) has_parts: bool,
    /// Whether they exist, and have not piled up.
    pub(super) has_usable_images: bool,
    /// Whether another mart follows it.
    pub(super) is_read: bool,
}

from_row!(State {
    fingerprint,
    layout,
    key_layout,
    storage,
    parts,
    images,
    positions,
    build_seconds,
    next_stamp,
    has_view,
    has_storage,
    has_parts,
    has_usable_images,
    is_read
});

/// A statement whose `$1` and `$2` are a mart's schema and name.
fn statement(home: &Home, mart: &str, sql: &'static str) -> Query<'static, Postgres, PgArguments> {
    sqlx::query(home.database.sql(sql)).bind(&home.schema).bind(mart)
}

/// Commits the mart's row, with a position in each table that it follows. That keeps other marts from
/// deleting the images that arise during its build.
pub(crate) async fn register(home: &Home, mart: &str, plan: &Plan) -> Result<()> {
    let start = |place: &usize| (plan.sources[*place].qualified(), "-infinity".to_owned());
    let positions = Json(Positions::from_iter(plan.followed.keys().map(start)));
    // It waits for a refresh that has the row only if it has something to write.
    let register = "with known as (
            update @.onecdc_marts set positions = $3 || positions
            where schema_name = $1 and name = $2 and positions <> $3 || positions
        )
        insert into @.onecdc_marts (schema_name, name, positions) select $1, $2, $3
        where not exists (select from @.onecdc_marts where schema_name = $1 and name = $2)
        on conflict do nothing";
    statement(home, mart, register)
        .bind(positions)
        .execute(home.database.pool())
        .await
        .explain()
        .map(drop)
}

/// Whether a build of it has ever committed, from any version of its file.
pub(crate) async fn was_built(home: &Home, mart: &str) -> Result<bool> {
    let find =
        "select from @.onecdc_marts where schema_name = $1 and name = $2 and storage is not null";
    Ok(statement(home, mart, find).fetch_optional(home.database.pool()).await.explain()?.is_some())
}

/// In a transaction of their own, which other marts need not wait for.
pub(super) async fn create_schemas(home: &Home) -> Result<()> {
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
    transaction.commit().await.explain()
}

/// Makes followers take the mart for a new one.
pub(super) async fn restart_followers(
    home: &Home,
    mart: &str,
    session: &mut Session,
) -> Result<()> {
    let renew = "update @.onecdc_published_tables set created_at = clock_timestamp()
        where schema_name = $1 and table_name = $2";
    statement(home, mart, renew).execute(session.connection()).await.explain().map(drop)
}

impl State {
    /// Locks the row. That fails if another refresh has committed since the snapshot was taken, so
    /// it is the database that keeps two processes from refreshing one mart.
    pub(super) async fn lock(
        home: &Home,
        mart: &str,
        session: &mut Session,
    ) -> Result<Option<Self>> {
        let lock = statement(home, mart, include_str!("lock.sql")).bind(home.view(mart));
        let lock = lock.bind(MAX_IMAGES as f32).try_map(|row| Self::from_row(&row));
        lock.fetch_optional(session.connection()).await.explain()
    }

    /// Whether followers may have rows for which a build by `plan` can give no deletions: its table
    /// was dropped or edited by hand, or has another key.
    pub(super) fn has_lost_keys(&self, plan: &Plan) -> bool {
        let is_untouched = self.has_storage && self.fingerprint.is_some();
        self.storage.is_some() && !(is_untouched && self.key_layout == Some(plan.key_layout()))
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
            .bind(&self.parts)
            .bind(&self.positions)
            .bind(&self.next_stamp)
            .bind(took.as_secs_f64())
            .bind(key)
            .bind(has_news)
            .bind(&self.images)
            .bind(Json(indexes::needed(plan)))
            .bind(self.build_seconds);
        store.execute(session.connection()).await.explain().map(drop)
    }
}

/// Drops all that there is of a mart. `false` if there is nothing.
pub(crate) async fn remove(home: &Home, mart: &str) -> Result<bool> {
    let mut session = Session::open(home).await?;
    session.run("begin; set local lock_timeout = '5s'").await?;
    let Some(State { storage, parts, images, .. }) = State::lock(home, mart, &mut session).await?
    else {
        return Ok(false);
    };
    let view = storage.iter().map(|_| format!("drop view if exists {};", home.view(mart)));
    let tables = storage
        .iter()
        .chain(&parts)
        .chain(&images)
        .map(|name| format!("drop table if exists {name};"));
    session.run(String::from_iter(view.chain(tables))).await?;
    let forget = "with published as (
            delete from @.onecdc_published_tables where schema_name = $1 and table_name = $2
        ), handler as (
            delete from @.onecdc_handlers where name = $1 || '.' || $2
        )
        delete from @.onecdc_marts where schema_name = $1 and name = $2";
    statement(home, mart, forget).execute(session.connection()).await.explain()?;
    session.end("commit").await.map(|()| true)
}
