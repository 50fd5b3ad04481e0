//! A composite field is two columns: `X` holds the value, and `X_Type` names its type.

use onecdc_core::Table;

pub(crate) fn is_composite(table: &Table, column: &str) -> bool {
    table.position(&format!("{column}_Type")).is_some()
}

pub(crate) fn is_type_name(table: &Table, column: &str) -> bool {
    column.strip_suffix("_Type").is_some_and(|value| table.position(value).is_some())
}
