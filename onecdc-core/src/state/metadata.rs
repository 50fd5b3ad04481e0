//! Which base a replica belongs to, and that base's last good `$metadata`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::StateStore;
use super::namesakes::note_types;
use super::records::{damaged, encode};
use super::schema::{OBJECTS, ObjectRecord, REREADS, Reread, ask_for_load};
use crate::ledger::StoredMetadata;
use crate::{Error, Kind, Metadata, Object, Result, Table, Version};

const ADDRESS: &str = "address";
const METADATA: &str = "metadata";
/// The document in base64, and the JSON that lists its tables, each in numbered parts.
const DOCUMENT: &str = "document/";
const TABLES: &str = "tables/";
const PART_BYTES: usize = 1 << 19;

#[derive(Serialize, Deserialize)]
struct MetadataRecord {
    version: Uuid,
    fetched_at: SystemTime,
    mismatches: Vec<String>,
}

pub(super) async fn read(
    state: &mut dyn StateStore,
    address: &str,
    now: SystemTime,
) -> Result<Option<StoredMetadata>> {
    let is_owner = check_owner(state, address).await?;
    let record = state.read::<MetadataRecord>(METADATA).await?;
    let Some(record) = record.filter(|_| is_owner) else { return Ok(None) };
    let document = BASE64_STANDARD.decode(state.read_all::<String>(DOCUMENT).await?.concat());
    let document = document.map_err(|error| damaged(DOCUMENT, error))?;
    let age = now.duration_since(record.fetched_at).unwrap_or(Duration::MAX);
    Ok(Some(StoredMetadata::new(document.into(), age, record.mismatches)))
}

pub(super) async fn store(
    state: &mut dyn StateStore,
    address: &str,
    stored: &StoredMetadata,
    metadata: &Metadata,
    fetched_at: SystemTime,
) -> Result<()> {
    check_owner(state, address).await?;
    state.write(ADDRESS, &address).await?;
    let (version, mismatches) = (metadata.version().0, stored.mismatches.clone());
    let old = state.read::<MetadataRecord>(METADATA).await?;
    state.write(METADATA, &MetadataRecord { version, fetched_at, mismatches }).await?;
    if old.as_ref().is_some_and(|old| old.version == version) {
        return Ok(());
    }
    if old.is_some() {
        reload_changed(state, metadata).await?;
    }
    note_types(state, metadata).await?;
    let tables = metadata.objects().iter().flat_map(|object| &object.tables);
    let tables: Vec<_> = tables.map(|table| (&table.name, layout(table))).collect();
    write_parts(state, TABLES, &encode(&tables)?).await?;
    write_parts(state, DOCUMENT, &BASE64_STANDARD.encode(&stored.document)).await
}

/// Asks for loads of the objects whose stored rows no longer fit.
async fn reload_changed(state: &mut dyn StateStore, metadata: &Metadata) -> Result<()> {
    let old = BTreeMap::from_iter(tables(state).await?);
    let new = metadata.objects().iter().flat_map(|object| &object.tables);
    let has_other_types =
        !new.map(|table| &table.name).collect::<BTreeSet<_>>().into_iter().eq(old.keys());
    let rereads = state.read_all::<Reread>(REREADS).await?;
    for ObjectRecord { name, .. } in state.read_all::<ObjectRecord>(OBJECTS).await? {
        let Some(object) = metadata.object(&name) else { continue };
        // When a type is published or withdrawn, 1C calls it otherwise in keys. A recorder is still
        // known by its GUID, unless its set waits to be read by key.
        let has_other_keys = has_other_types
            && object.key_columns().any(|column| column.name.ends_with("_Type"))
            && (object.table().owning_document().is_none()
                || rereads.iter().any(|reread| reread.key.object == name));
        if has_other_keys || object.tables.iter().any(|t| old.get(&t.name) != Some(&layout(t))) {
            ask_for_load(state, &name).await?;
        }
    }
    Ok(())
}

/// The names of all tables of the stored `$metadata`, in its order. Fails with [`Kind::Stale`] if
/// `object` is from another document.
pub async fn published_tables(state: &mut dyn StateStore, object: &Object) -> Result<Vec<String>> {
    check_versions(state, vec![object.version]).await?;
    Ok(tables(state).await?.into_iter().map(|(name, _)| name).collect())
}

pub(super) async fn check_versions(state: &mut dyn StateStore, used: Vec<Version>) -> Result<()> {
    match state.read::<MetadataRecord>(METADATA).await? {
        Some(stored) if used.iter().any(|used| used.0 != stored.version) => {
            Err(Error::new(Kind::Stale, "$metadata has changed"))
        }
        _ => Ok(()),
    }
}

/// `false` if no base owns the replica yet.
async fn check_owner(state: &mut dyn StateStore, address: &str) -> Result<bool> {
    match state.read::<String>(ADDRESS).await? {
        Some(owner) if owner != address => {
            let message = format!("the replica holds another base, the one at {owner}");
            Err(Error::new(Kind::Config, message).with_remedy(format!(
                "Give this base a replica of its own. If it is the same base and has moved, delete \
                 the state record `{ADDRESS}`"
            )))
        }
        owner => Ok(owner.is_some()),
    }
}

async fn tables(state: &mut dyn StateStore) -> Result<Vec<(String, Uuid)>> {
    match state.read_all::<String>(TABLES).await?.concat() {
        text if text.is_empty() => Ok(Vec::new()),
        text => serde_json::from_str(&text).map_err(|error| damaged(TABLES, error)),
    }
}

/// Equal for tables with the same columns and key, in any order.
fn layout(table: &Table) -> Uuid {
    let columns = table.columns.iter().enumerate();
    let columns = columns.map(|(at, c)| (&c.name, (c.kind, table.key.contains(&at))));
    Version::of(encode(&BTreeMap::from_iter(columns)).unwrap_or_default().as_bytes()).0
}

async fn write_parts(state: &mut dyn StateStore, prefix: &str, mut text: &str) -> Result<()> {
    let old = state.list(prefix).await?.into_iter().map(|(key, _)| (key, None)).collect();
    state.set_many(old).await?;
    let mut number = 0;
    while !text.is_empty() {
        let (part, rest) = text.split_at(text.floor_char_boundary(PART_BYTES));
        state.write(&format!("{prefix}{number:06}"), &part).await?;
        (text, number) = (rest, number + 1);
    }
    Ok(())
}
