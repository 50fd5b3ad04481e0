//! The rows of `onecdc_cursors`.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use onecdc_core::handler::{Cursor, TableName};
use onecdc_core::ledger::Stamp;
use serde_json::json;

use crate::Database;

/// Where a handler stands in one table.
#[derive(Debug, Clone)]
pub(super) struct TableCursor {
    pub(super) key_shape: String,
    pub(super) after: Option<Cursor>,
    /// The end of the last window that was begun.
    pub(super) until: Stamp,
}

impl TableCursor {
    /// Whether that window has been finished.
    pub(super) fn is_at_end(&self) -> bool {
        self.after.as_ref().is_some_and(|after| after.key.is_none() && after.stamp >= self.until)
    }
}

pub(super) async fn load(
    database: &Database,
    handler: &str,
) -> sqlx::Result<HashMap<TableName, TableCursor>> {
    type Time = DateTime<Utc>;
    let rows = database.queue().rows::<(_, _, _, Option<Time>, _, Time)>(
        "select schema_name, table_name, key_shape, stamp, key, until
         from @.onecdc_cursors where handler = $1",
    );
    let rows = rows.bind(handler).fetch_all(database.pool()).await?.into_iter();
    let places = rows.map(|(schema, table, key_shape, stamp, key, until)| {
        let after = stamp.map(|stamp| Cursor { stamp: Stamp::from(stamp), key });
        (TableName { schema, table }, TableCursor { key_shape, after, until: Stamp::from(until) })
    });
    Ok(places.collect())
}

/// As `store.sql` takes them.
pub(super) fn to_json(places: &[(TableName, TableCursor)]) -> serde_json::Value {
    let row = |(name, TableCursor { key_shape, after, until }): &(TableName, TableCursor)| {
        json!({
            "schema_name": name.schema, "table_name": name.table, "key_shape": key_shape,
            "stamp": after.as_ref().map(|after| after.stamp.time()),
            "key": after.as_ref().map(|after| &after.key), "until": until.time(),
        })
    };
    places.iter().map(row).collect()
}
