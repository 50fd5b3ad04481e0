//! Asks for the entries that a page's rivals have put in doubt, in the page's own commit.

use sqlx::PgConnection;
use sqlx::types::Json;

use super::staging::Staging;
use crate::replica::ledger::confirmed_since;

/// Call it after the page has cleared the requests for its own entries.
pub(super) async fn ask_for_rereads(
    connection: &mut PgConnection,
    staging: &Staging,
) -> sqlx::Result<()> {
    let Some(write) = staging.write.as_ref().filter(|write| !write.rivals().is_empty()) else {
        return Ok(());
    };
    let schema = &staging.replica.schema;
    let ids = Vec::from_iter(write.rivals().iter().map(|(rival, _)| *rival));
    let newer = confirmed_since(connection, schema, write.since(), &ids).await?;
    if newer.is_empty() {
        return Ok(());
    }
    let raced = write.rivals().iter().filter(|(rival, _)| newer.contains(rival));
    let raced = Vec::from_iter(raced.map(|(_, key)| (key.id().0, &key.object, &key.parts)));
    let ask = schema.query(
        "insert into @.onecdc_rereads (entry_id, object, key, due_at)
         select distinct (entry ->> 0)::uuid, entry ->> 1, entry -> 2, now()
         from jsonb_array_elements($1) as entry
         where not exists (select from @.onecdc_purged where entry_id = (entry ->> 0)::uuid)
         on conflict (entry_id) do update set due_at = excluded.due_at",
    );
    ask.bind(Json(raced)).execute(connection).await.map(drop)
}
