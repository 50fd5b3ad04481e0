//! Finds stored rows by the hash of their key.

use std::fmt::Display;

use onecdc_query::sql::list;

/// The hash that goes with PostgreSQL's equality. Unlike a key, it is short and never null.
pub(crate) fn hash(expressions: &[impl Display]) -> String {
    format!("hash_record_extended(row({}), 0)", list(expressions))
}

/// Selects the rows of `table` whose `onecdc_hash` is in `wanted`, with their `onecdc_place`.
/// `offset 0` makes it one probe of an index for each, however wrong the estimates are.
pub(crate) fn probed(table: &str, wanted: &str) -> String {
    format!(
        "select found.* from (select distinct onecdc_hash from {wanted}) as wanted cross join lateral (
            select *, ctid as onecdc_place from {table} where onecdc_hash = wanted.onecdc_hash offset 0
         ) as found"
    )
}
