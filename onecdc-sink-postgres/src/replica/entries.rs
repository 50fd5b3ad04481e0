//! When each entry was last confirmed, and which must be read again.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use onecdc_core::ledger::Stamp;
use onecdc_core::{EntryId, Key};
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use crate::schema::Schema;

pub(crate) async fn confirmed_since(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Stamp,
    entries: &[EntryId],
) -> sqlx::Result<HashSet<EntryId>> {
    let confirmed = confirmations(connection, schema, entries).await?.into_iter();
    Ok(confirmed.filter(|(_, at)| *at > stamp).map(|(id, _)| id).collect())
}

pub(crate) async fn confirmations(
    connection: &mut PgConnection,
    schema: &Schema,
    entries: &[EntryId],
) -> sqlx::Result<HashMap<EntryId, Stamp>> {
    let confirmed = schema.rows::<(Uuid, DateTime<Utc>)>(
        "select entry_id, stamp from @.onecdc_confirmations where entry_id = any($1)",
    );
    let ids = Vec::from_iter(entries.iter().map(|id| id.0));
    let confirmed = confirmed.bind(ids).fetch_all(connection).await?;
    Ok(confirmed.into_iter().map(|(id, stamp)| (EntryId(id), stamp.into())).collect())
}

/// Nothing is asked for a purged entry.
pub(crate) async fn ask_for_rereads(
    connection: &mut PgConnection,
    schema: &Schema,
    keys: &[Key],
) -> sqlx::Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let entries = Vec::from_iter(keys.iter().map(|key| (key.id().0, &key.object, &key.parts)));
    let ask = schema.query(
        "insert into @.onecdc_rereads (entry_id, object, key, due_at)
         select distinct (entry ->> 0)::uuid, entry ->> 1, entry -> 2, now()
         from jsonb_array_elements($1) as entry
         where not exists (select from @.onecdc_purged where entry_id = (entry ->> 0)::uuid)
         on conflict (entry_id) do update set due_at = excluded.due_at",
    );
    ask.bind(Json(entries)).execute(connection).await.map(drop)
}
