//! Which objects need a full load: `onecdc_metadata_objects`, which users edit too.

use std::collections::HashMap;

use chrono::{DateTime, NaiveDateTime, Utc};
use onecdc_core::Result;
use onecdc_core::ledger::{ObjectState, Stamp};
use sqlx::PgExecutor;

use crate::Replica;
use crate::failure::Explain;
use crate::schema::Schema;
use crate::sql::{age, storable};

impl Replica {
    /// Takes back the request for a full load of an object. Its tables are then in doubt.
    pub async fn withdraw_load(&self, object: &str) -> Result<()> {
        withdraw_load(self, object, DateTime::<Utc>::MAX_UTC).await.explain()
    }

    /// The name in the database of each table that has been given one, by its name in 1C.
    pub async fn table_names(&self) -> Result<HashMap<String, String>> {
        let names = self.schema.rows::<(String, String)>(
            "select source_name, identifier from @.onecdc_name_claims where scope = 'object'",
        );
        Ok(names.fetch_all(self.pool()).await.explain()?.into_iter().collect())
    }
}

pub(crate) async fn states(replica: &Replica) -> sqlx::Result<Vec<ObjectState>> {
    type Listed = (String, bool, bool, bool, bool, Option<f64>, Option<NaiveDateTime>);
    let rows = replica.schema.rows::<Listed>(
        "select owner_name, bool_or(is_in_feed),
            bool_or((declaration is not null or is_adopted)
                and (is_outdated or object.metadata_version is distinct from source.metadata_version)),
            bool_or(full_load_is_required is true),
            bool_or(full_load_is_required is true and full_load_asked_at is null
                or doubt is not null and doubted_at is null),
            extract(epoch from now() - max(last_full_load_dt))::float8, max(since)
         from @.onecdc_metadata_objects as object, @.onecdc_source as source
         where owner_name is not null and absent_from_metadata is not true
            and (declaration is not null or is_adopted or full_load_is_required)
         group by owner_name order by owner_name",
    );
    let (mut states, mut has_new_requests) = (Vec::new(), false);
    for (name, is_in_feed, is_outdated, needs_load, is_new, seconds, since) in
        rows.fetch_all(replica.pool()).await?
    {
        let mut state = ObjectState::default();
        (state.name, state.is_in_feed, state.since) = (name, is_in_feed, since);
        (state.is_outdated, state.needs_load) = (is_outdated, needs_load);
        state.loaded_ago = seconds.map(age);
        states.push(state);
        has_new_requests |= is_new;
    }
    if has_new_requests {
        stamp_requests(replica).await?;
    }
    Ok(states)
}

/// A new request or doubt gets a stamp, so that a load that was already running does not clear it.
async fn stamp_requests(replica: &Replica) -> sqlx::Result<()> {
    let (mut transaction, lock) = replica.lock().await?;
    let stamp = replica.schema.query(
        "update @.onecdc_metadata_objects
         set full_load_asked_at = coalesce(full_load_asked_at, case when full_load_is_required then $1 end),
            doubted_at = coalesce(doubted_at, case when doubt is not null then $1 end)
         where full_load_is_required and full_load_asked_at is null
            or doubt is not null and doubted_at is null",
    );
    stamp.bind(lock.stamp).execute(&mut *transaction).await?;
    transaction.commit().await
}

pub(crate) async fn loaded(replica: &Replica, object: &str, started: Stamp) -> sqlx::Result<()> {
    let loaded = replica.schema.query(
        "with last_load as (
            select distinct on (object) * from @.onecdc_replicator_log
            where job_id is not null and finished_at >= $2 order by object, id desc
         )
         update @.onecdc_metadata_objects
         set full_load_is_required = full_load_is_required
                and (full_load_asked_at <= $2) is not true,
            full_load_asked_at = case when full_load_asked_at > $2 then full_load_asked_at end,
            last_full_load_dt = now(),
            (last_full_load_rows_modified, last_full_load_minutes) = (
                select coalesce(sum(inserted_row_count + updated_row_count + deleted_row_count), 0),
                    coalesce(extract(epoch from now() - min(started_at)) / 60, 0)
                from last_load where object = object_full_name
            )
         where owner_name = $1",
    );
    loaded.bind(object).bind(started.time()).execute(replica.pool()).await?;
    settle_doubts(replica, object, started).await
}

pub(crate) async fn loaded_since(
    replica: &Replica,
    object: &str,
    since: Option<NaiveDateTime>,
) -> sqlx::Result<()> {
    let set = replica
        .schema
        .query("update @.onecdc_metadata_objects set since = $2 where owner_name = $1");
    set.bind(object).bind(since).execute(replica.pool()).await.map(drop)
}

pub(crate) async fn doubt(
    on: impl PgExecutor<'_>,
    schema: &Schema,
    object: Option<&str>,
    cause: &str,
) -> sqlx::Result<()> {
    let doubt = schema.query(
        "update @.onecdc_metadata_objects set doubt = $2, doubted_at = null
         where object_full_name = owner_name
            and coalesce(owner_name = $1, declaration is not null or is_adopted)",
    );
    doubt.bind(object).bind(storable(cause)).execute(on).await.map(drop)
}

pub(crate) async fn settle_doubts(
    replica: &Replica,
    object: &str,
    started: Stamp,
) -> sqlx::Result<()> {
    let settle = replica.schema.query(
        "update @.onecdc_metadata_objects set doubt = null, doubted_at = null
         where owner_name = $1 and doubted_at <= $2",
    );
    settle.bind(object).bind(started.time()).execute(replica.pool()).await.map(drop)
}

pub(crate) async fn note_withheld(replica: &Replica, objects: &[String]) -> sqlx::Result<()> {
    let note = replica.schema.query(
        "insert into @.onecdc_metadata_objects as stored (
            object_full_name, object_name, owner_name, absent_from_metadata, is_excluded,
            full_load_is_required, merged_on
         )
         select name, name, name, true, true, true, now() from unnest($1::text[]) as name
         on conflict (object_full_name) do update set full_load_is_required = true
         where stored.absent_from_metadata and stored.full_load_is_required is not true",
    );
    note.bind(objects).execute(replica.pool()).await.map(drop)
}

pub(crate) async fn withdraw_load(
    replica: &Replica,
    object: &str,
    time: DateTime<Utc>,
) -> sqlx::Result<()> {
    let withdraw = replica.schema.query(
        "update @.onecdc_metadata_objects
         set full_load_is_required = false, full_load_asked_at = null,
            doubt = 'the load that it needed was cancelled', doubted_at = null
         where owner_name = $1 and full_load_is_required
            and coalesce(full_load_asked_at, now()) <= $2",
    );
    withdraw.bind(object).bind(time).execute(replica.pool()).await.map(drop)
}
