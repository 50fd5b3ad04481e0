//! Which base a replica belongs to, and that base's last good `$metadata`.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use onecdc_core::ledger::StoredMetadata;
use onecdc_core::{Error, Kind, Metadata, Object, Result};
use serde_json::json;
use sqlx::{Connection, PgConnection};

use crate::Replica;
use crate::failure::Explain;
use crate::replica::document_types;
use crate::replica::sections::note_unhashed;
use crate::replica::tables::claim_tables;
use crate::schema::Schema;
use crate::sql::{age, storable};

pub(crate) async fn read(replica: &Replica, address: &str) -> Result<Option<StoredMetadata>> {
    let stored = replica.schema.rows::<(String, Vec<u8>, f64, Vec<String>)>(
        "select address, document, extract(epoch from now() - fetched_at)::float8, mismatches
         from @.onecdc_source join @.onecdc_metadata on version = metadata_version",
    );
    let mut connection = replica.pool().acquire().await.explain()?;
    let stored = stored.fetch_optional(&mut *connection).await.explain()?;
    // Or each connection would keep buffers of the document's size.
    connection.shrink_buffers();
    let Some((owner, document, seconds, mismatches)) = stored else { return Ok(None) };
    check_owner(replica, &owner, address)?;
    // After a move, fetching from the new address is what claims the replica for it.
    Ok((owner == address).then(|| StoredMetadata::new(document.into(), age(seconds), mismatches)))
}

pub(crate) async fn store(
    replica: &Replica,
    address: &str,
    stored: &StoredMetadata,
    metadata: &Metadata,
) -> Result<()> {
    let (schema, version) = (&replica.schema, metadata.version().0);
    let mismatches: Vec<_> = stored.mismatches.iter().map(|text| storable(text)).collect();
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

    let (mut transaction, lock) = replica.lock().await.explain()?;
    check_owner(replica, lock.address.as_deref().unwrap_or(address), address)?;
    if lock.metadata_version == Some(version) && lock.address.as_deref() == Some(address) {
        return transaction.rollback().await.explain();
    }
    // Under other rules other tables are visible. Whoever has the stored rules lists them.
    let is_listed = lock.rules.as_ref().is_none_or(|stored| *stored == metadata.rules().id());
    if is_listed {
        list_tables(&mut transaction, replica, metadata, Some(lock.stamp)).await.explain()?;
    }
    let switch = schema.query(
        "with earlier as (delete from @.onecdc_metadata where version <> $2)
         update @.onecdc_source set address = $1, metadata_version = $2, is_listed = $3",
    );
    let switch = switch.bind(address).bind(version).bind(is_listed);
    switch.execute(&mut *transaction).await.explain()?;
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
/// happens to change first. `changed_at` is the stamp at which `$metadata` changed, if it did.
pub(crate) async fn list_tables(
    connection: &mut PgConnection,
    replica: &Replica,
    metadata: &Metadata,
    changed_at: Option<DateTime<Utc>>,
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
    let list = replica.schema.scalar(include_str!("list_tables.sql"));
    let list = list.bind(serde_json::Value::from(rows)).bind(replica.schema());
    if let (true, Some(stamp)) = (list.fetch_one(&mut *connection).await?, changed_at) {
        reload_typed_keys(connection, &replica.schema, metadata, stamp).await?;
    }
    document_types::store(connection, &replica.schema, metadata).await?;
    note_unhashed(connection, &replica.schema, metadata).await
}

/// When a type is published or withdrawn, 1C calls it otherwise in the keys that refer to it. A
/// recorder is still known by its GUID, unless its set waits to be read by key. A record of an
/// independent register has a new key, and only a load finds the old one gone.
async fn reload_typed_keys(
    connection: &mut PgConnection,
    schema: &Schema,
    metadata: &Metadata,
    stamp: DateTime<Utc>,
) -> sqlx::Result<()> {
    let is_typed = |object: &&Arc<Object>| object.key_columns().any(|c| c.name.ends_with("_Type"));
    let typed = metadata.objects().iter().filter(is_typed);
    let (names, are_by_guid): (Vec<_>, Vec<_>) =
        typed.map(|o| (o.name.as_str(), o.table().owning_document().is_some())).unzip();
    let ask = schema.query(
        "update @.onecdc_metadata_objects set full_load_is_required = true, full_load_asked_at = $3
         from unnest($1::text[], $2::boolean[]) as typed (name, is_by_guid)
         where object_full_name = name and declaration is not null and (
            not is_by_guid or name in (
                select object from @.onecdc_rereads
                union select object from @.onecdc_dead_letters where closed_at is null
            )
         )",
    );
    ask.bind(names).bind(are_by_guid).bind(stamp).execute(connection).await.map(drop)
}
