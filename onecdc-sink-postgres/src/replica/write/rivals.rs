//! The entries that a page's rivals have put in doubt.

use onecdc_core::Key;
use sqlx::PgConnection;

use super::staging::Staging;
use crate::replica::entries::confirmed_since;

pub(super) async fn raced(
    connection: &mut PgConnection,
    staging: &Staging,
) -> sqlx::Result<Vec<Key>> {
    let Some(write) = staging.write.as_ref().filter(|write| !write.rivals().is_empty()) else {
        return Ok(Vec::new());
    };
    let ids = Vec::from_iter(write.rivals().iter().map(|(rival, _)| *rival));
    let newer = confirmed_since(connection, &staging.replica.schema, write.since(), &ids).await?;
    let raced = write.rivals().iter().filter(|(rival, _)| newer.contains(rival));
    Ok(raced.map(|(_, key)| key.clone()).collect())
}
