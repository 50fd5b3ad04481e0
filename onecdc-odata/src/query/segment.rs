//! Spells a key for a URL.

use onecdc_core::{ColumnType, Key, Object, Result, Value};

use crate::composite::{is_composite, is_type_name};
use crate::filter::literal;

/// The path segment that reads one entry.
pub(super) fn segment(object: &Object, key: &Key) -> Result<String> {
    let table = object.table();
    let pair = |(&index, value): (&usize, Value)| {
        let column = &table.columns[index];
        let text = match &value {
            Value::Text(name) if is_type_name(table, &column.name) => {
                literal(&full_type_name(name).as_str().into())
            }
            // We store `Recorder` as a GUID, but 1C declares it a string.
            Value::Uuid(_)
                if is_composite(table, &column.name) && column.kind == ColumnType::Uuid =>
            {
                format!("'{value}'")
            }
            _ => literal(&value),
        };
        let is_lone_reference = table.owner.len() == 1 && column.name == "Ref_Key";
        if is_lone_reference { text } else { format!("{}={text}", column.name) }
    };
    let pairs: Vec<_> = table.owner.iter().zip(key.values(object)?).map(pair).collect();
    Ok(format!("{}({})", object.name, pairs.join(",")))
}

fn full_type_name(short: &str) -> String {
    const PRIMITIVES: [&str; 9] =
        ["String", "Double", "Boolean", "DateTime", "Guid", "Binary", "Int16", "Int32", "Int64"];
    match short {
        _ if short.is_empty() || short.contains('.') => short.to_owned(),
        _ if PRIMITIVES.contains(&short) => format!("Edm.{short}"),
        _ => format!("StandardODATA.{short}"),
    }
}
