//! A changed row as a message.

use lapin::BasicProperties;
use onecdc_core::handler::{ChangedRow, FollowedTable};
use onecdc_core::{Error, Kind, Result};
use serde::Serialize;
use uuid::Uuid;

#[derive(Serialize)]
struct Body<'a, K, R> {
    id: Uuid,
    schema: &'a str,
    table: &'a str,
    name_in_1c: Option<&'a str>,
    stamp: String,
    is_deleted: bool,
    is_from_load: bool,
    key: K,
    row: R,
}

/// Replaces the contents of `buffer` with the body, and returns the properties that go with it.
pub(super) fn write(
    buffer: &mut Vec<u8>,
    table: &FollowedTable,
    row: &ChangedRow,
) -> Result<BasicProperties> {
    let body = Body {
        id: table.version_id(row),
        schema: &table.name.schema,
        table: &table.name.table,
        name_in_1c: table.name_in_1c.as_deref(),
        stamp: row.stamp.to_string(),
        is_deleted: row.is_deleted,
        is_from_load: row.is_from_load,
        key: table.key_json(row),
        row: table.row_json(row),
    };
    buffer.clear();
    serde_json::to_writer(buffer, &body)
        .map_err(|error| Error::new(Kind::BadEntry, format!("a row has no JSON form: {error}")))?;
    Ok(BasicProperties::default()
        .with_content_type("application/json".into())
        .with_message_id(body.id.to_string().into())
        .with_timestamp(row.stamp.time().timestamp().unsigned_abs()))
}
