//! When each entry was last confirmed.

use std::collections::HashSet;

use onecdc_core::EntryId;
use onecdc_core::ledger::Stamp;
use sqlx::PgConnection;

use crate::schema::Schema;

pub(crate) async fn confirmed_since(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Stamp,
    entries: &[EntryId],
) -> sqlx::Result<HashSet<EntryId>> {
    let ids: Vec<_> = entries.iter().map(|id| id.0).collect();
    let confirmed = schema.scalar(
        "select entry_id from @.onecdc_confirmations where entry_id = any($1) and stamp > $2",
    );
    let confirmed = confirmed.bind(ids).bind(stamp.time()).fetch_all(connection).await?;
    Ok(confirmed.into_iter().map(EntryId).collect())
}
