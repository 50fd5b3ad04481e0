//! Which base a replica belongs to, and that base's last good `$metadata`.

use std::time::Duration;

use onecdc_core::ledger::StoredMetadata;
use onecdc_core::{Error, Kind, Metadata, Result};
use serde_json::json;
use sqlx::{Connection, PgConnection};

use super::lock_schema;
use crate::Replica;
use crate::failure::Explain;
use crate::schema::Schema;
use crate::tables::claim_tables;

pub(super) async fn read(replica: &Replica, address: &str) -> Result<Option<StoredMetadata>> {
    let stored = replica.schema.rows::<(String, Vec<u8>, f64, Vec<String>)>(
        "select address, document, extract(epoch from now() - fetched_at)::float8, mismatches
         from @.onecdc_source join @.onecdc_metadata on version = metadata_version",
    );
    let mut connection = replica.pool().acquire().await.explain()?;
    let stored = stored.fetch_optional(&mut *connection).await.explain()?;
    // Or each connection would keep buffers of the document's size.
    connection.shrink_buffers();
    let Some((owner, document, age, mismatches)) = stored else { return Ok(None) };
    check_owner(replica, &owner, address)?;
    let age = Duration::from_secs_f64(age.max(0.0));
    // After a move, fetching from the new address is what claims the replica for it.
    Ok((owner == address).then(|| StoredMetadata::new(document.into(), age, mismatches)))
}

pub(super) async fn store(
    replica: &Replica,
    address: &str,
    stored: &StoredMetadata,
    metadata: &Metadata,
) -> Result<()> {
    let (schema, version) = (&replica.schema, metadata.version().0);
    let mismatches: Vec<_> = stored.mismatches.iter().map(|text| text.replace('\0', "")).collect();
    let refresh = schema.query(
        "update @.onecdc_metadata set fetched_at = now(), mismatches = $2 where version = $1",
    );
    let refreshed =
        refresh.bind(version).bind(&mismatches).execute(replica.pool()).await.explain()?;
    if refreshed.rows_affected() == 0 {
        let keep = schema.query(
            "insert into @.onecdc_metadata values ($1, $2, now(), $3) on conflict do nothing",
        );
        let keep = keep.bind(version).bind(&stored.document[..]).bind(&mismatches);
        let mut connection = replica.pool().acquire().await.explain()?;
        keep.execute(&mut *connection).await.explain()?;
        connection.shrink_buffers();
    }

    let mut transaction = replica.pool().begin().await.explain()?;
    let lock = lock_schema(&mut transaction, schema).await.explain()?;
    check_owner(replica, lock.address.as_deref().unwrap_or(address), address)?;
    if lock.metadata_version == Some(version) && lock.address.as_deref() == Some(address) {
        return transaction.rollback().await.explain();
    }
    list_tables(&mut transaction, replica, metadata).await.explain()?;
    let switch = schema.query(
        "with earlier as (delete from @.onecdc_metadata where version <> $2)
         update @.onecdc_source set address = $1, metadata_version = $2",
    );
    switch.bind(address).bind(version).execute(&mut *transaction).await.explain()?;
    transaction.commit().await.explain()
}

fn check_owner(replica: &Replica, owner: &str, address: &str) -> Result<()> {
    if owner == address || replica.moved_from.as_deref() == Some(owner) {
        return Ok(());
    }
    Err(foreign_base(&replica.schema, owner))
}

pub(crate) fn foreign_base(schema: &Schema, owner: &str) -> Error {
    let message = format!("the schema {} holds another base, the one at {owner}", schema.name());
    Error::new(Kind::Config, message).with_remedy(format!(
        "Two bases would overwrite each other's rows, so give this one its own schema. If it is \
         the same base and has moved, set `moved_from` (or ONECDC_MOVED_FROM) to http://{owner}"
    ))
}

/// Names every table at once, so that who gets a contested name does not depend on which object
/// happens to change first.
async fn list_tables(
    connection: &mut PgConnection,
    replica: &Replica,
    metadata: &Metadata,
) -> sqlx::Result<()> {
    let objects = metadata.objects().iter();
    let tables: Vec<_> =
        objects.flat_map(|o| o.tables.iter().map(move |table| (o, table))).collect();
    let names = tables.iter().map(|(_, table)| table.name.as_str()).collect();
    let (identifiers, new_claims) = claim_tables(connection, &replica.schema, names).await?;
    new_claims.store(connection, &replica.schema).await?;

    let mut rows = Vec::new();
    for ((object, table), name_en) in tables.into_iter().zip(identifiers) {
        let fields: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
        let (name, owner, class) = (&table.name, &object.name, object.class());
        rows.push(json!({ "name": name, "name_en": name_en, "owner": owner, "class": class, "fields": fields }));
    }
    let list = replica.schema.query(include_str!("list_tables.sql"));
    list.bind(serde_json::Value::from(rows))
        .bind(replica.schema())
        .execute(connection)
        .await
        .map(drop)
}
