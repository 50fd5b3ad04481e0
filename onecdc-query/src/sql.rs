//! Pieces of PostgreSQL's SQL.

use std::fmt::Display;

use onecdc_core::ColumnType;

/// The empty reference, as a key stores it.
pub(crate) const EMPTY_REFERENCE: &str = "'00000000-0000-0000-0000-000000000000'::uuid";
/// The empty date.
pub(crate) const EMPTY_DATE: &str = "'0001-01-01'::timestamp";
/// The name of the type of a composite that is not filled.
pub(crate) const UNDEFINED: &str = "Undefined";

/// A name, quoted.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A name in a schema, quoted.
pub fn qualified(schema: &str, name: &str) -> String {
    format!("{}.{}", identifier(schema), identifier(name))
}

/// Text, quoted so that `standard_conforming_strings` does not matter.
pub fn literal(text: &str) -> String {
    let text = text.replace('\'', "''");
    if text.contains('\\') {
        format!("E'{}'", text.replace('\\', "\\\\"))
    } else {
        format!("'{text}'")
    }
}

/// The type that holds such values, as PostgreSQL prints it.
pub fn type_name(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Uuid => "uuid",
        ColumnType::Text => "text",
        ColumnType::Boolean => "boolean",
        ColumnType::Int16 => "smallint",
        ColumnType::Int32 => "integer",
        ColumnType::Int64 => "bigint",
        ColumnType::Number => "numeric",
        ColumnType::DateTime => "timestamp without time zone",
        ColumnType::Json => "jsonb",
    }
}

/// With commas between them.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// ` <keyword> a, b`, or nothing if there are no items.
pub(crate) fn clause(keyword: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let items = list(items);
    if items.is_empty() { items } else { format!(" {keyword} {items}") }
}
