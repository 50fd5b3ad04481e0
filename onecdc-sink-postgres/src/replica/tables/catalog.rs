//! What the database says of our tables. Users may have altered them.

use std::collections::{BTreeSet, HashMap};

use sqlx::PgConnection;
use sqlx::types::Json;

#[derive(Default)]
pub(super) struct Existing {
    pub(super) columns: HashMap<String, SqlType>,
    pub(super) primary_key: BTreeSet<String>,
    /// Columns that some index starts with.
    pub(super) indexed: BTreeSet<String>,
    pub(super) commented: BTreeSet<String>,
    pub(super) has_comment: bool,
}

pub(super) struct SqlType {
    /// As in `pg_type`.
    pub(super) name: String,
    /// The length or precision, packed as in `atttypmod`.
    pub(super) modifier: i32,
}

type Attribute = (String, String, String, i32, bool, bool, bool, bool);

/// Of these tables, whose names are qualified.
pub(super) async fn read(
    connection: &mut PgConnection,
    tables: &[String],
) -> sqlx::Result<HashMap<String, Existing>> {
    let attributes = sqlx::query_as::<_, Attribute>(include_str!("catalog.sql")).bind(tables);
    let mut existing = HashMap::<_, Existing>::new();
    for attribute in attributes.fetch_all(connection).await? {
        let (table, column, name, modifier, is_key, is_indexed, is_commented, has_comment) =
            attribute;
        let table = existing.entry(table).or_default();
        table.has_comment = has_comment;
        table.primary_key.extend(is_key.then(|| column.clone()));
        table.indexed.extend(is_indexed.then(|| column.clone()));
        table.commented.extend(is_commented.then(|| column.clone()));
        table.columns.insert(column, SqlType { name, modifier });
    }
    Ok(existing)
}

/// The fingerprint of tables that do not exist.
pub(super) const NO_TABLES: &str = "0";

/// For each group of tables, a digest of their columns and types.
pub(crate) async fn fingerprint(
    connection: &mut PgConnection,
    groups: &[Vec<String>],
) -> sqlx::Result<Vec<String>> {
    let digests = sqlx::query_scalar(
        "select coalesce((
            select sum(hashtextextended(concat_ws(' ', attrelid, attname, atttypid, atttypmod), 0))
            from pg_attribute where attnum > 0 and attrelid = any (array(
                select to_regclass(name)::oid from jsonb_array_elements_text(tables) as name
            ))
         ), 0)::text
         from jsonb_array_elements($1) with ordinality as each (tables, place) order by place",
    );
    digests.bind(Json(groups)).fetch_all(connection).await
}
