use std::fmt;

use chrono::{Datelike, NaiveDateTime, Timelike};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Number;

/// The type of a column, as `$metadata` declares it. The set is closed, so that a sink can match it
/// in full: any other type of 1C's is text or JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    /// A reference, or a UUID attribute.
    Uuid,
    /// A string, an enumeration's member, base64 data, or either half of a composite.
    Text,
    /// True or false.
    Boolean,
    /// A 16-bit integer.
    Int16,
    /// A 32-bit integer.
    Int32,
    /// A 64-bit integer.
    Int64,
    /// An exact decimal. 1C calls it `Edm.Double`.
    Number,
    /// A date and time with no zone.
    DateTime,
    /// A structured value, such as a type description.
    Json,
}

/// One cell.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// A [`ColumnType::Uuid`].
    Uuid(Uuid),
    /// A [`ColumnType::Text`].
    Text(CompactString),
    /// A [`ColumnType::Boolean`].
    Boolean(bool),
    /// Any of the integer types.
    Integer(i64),
    /// A [`ColumnType::Number`].
    Number(Number),
    /// A [`ColumnType::DateTime`].
    DateTime(NaiveDateTime),
    /// A [`ColumnType::Json`], as compact text with sorted keys.
    Json(CompactString),
}

impl ColumnType {
    /// Reads a value as 1C and [`Value`]'s `Display` spell it. `None` unless it is read exactly.
    pub fn parse(self, text: &str) -> Option<Value> {
        Some(match self {
            Self::Uuid => Value::Uuid(Uuid::try_parse(text).ok()?),
            Self::Text => Value::Text(text.into()),
            Self::Boolean => Value::Boolean(match text {
                "true" | "1" => true,
                "false" | "0" => false,
                _ => return None,
            }),
            Self::Int16 => Value::Integer(i16::try_from(integer(text)?).ok()?.into()),
            Self::Int32 => Value::Integer(i32::try_from(integer(text)?).ok()?.into()),
            Self::Int64 => Value::Integer(integer(text)?),
            Self::Number => Value::Number(Number::parse(text)?),
            Self::DateTime => Value::DateTime(date_time(text)?),
            Self::Json => Value::json(&serde_json::from_str(text).ok()?),
        })
    }

    /// Whether the values are integers or decimals.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Int16 | Self::Int32 | Self::Int64 | Self::Number)
    }
}

fn integer(text: &str) -> Option<i64> {
    text.parse().ok().or_else(|| Number::parse(text)?.as_str().parse().ok())
}

/// Years 1 to 9999, to the microsecond, with no leap second: what databases hold exactly.
fn date_time(text: &str) -> Option<NaiveDateTime> {
    let moment: NaiveDateTime = text.parse().ok()?;
    let nanos = moment.nanosecond();
    let is_exact = nanos.is_multiple_of(1000) && nanos < 1_000_000_000;
    (is_exact && (1..=9999).contains(&moment.year())).then_some(moment)
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Uuid => "GUID",
            Self::Text => "string",
            Self::Boolean => "boolean",
            Self::Int16 => "16-bit integer",
            Self::Int32 => "32-bit integer",
            Self::Int64 => "64-bit integer",
            Self::Number => "number",
            Self::DateTime => "date",
            Self::Json => "structure",
        })
    }
}

impl Value {
    /// A structured value.
    pub fn json(value: &serde_json::Value) -> Self {
        Self::Json(value.to_string().into())
    }

    /// Whether there is no value.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The text, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The date, if this is one.
    pub fn as_date_time(&self) -> Option<NaiveDateTime> {
        if let Self::DateTime(moment) = self { Some(*moment) } else { None }
    }
}

/// As 1C spells the value. `Null` is empty.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Uuid(uuid) => uuid.fmt(f),
            Self::Text(text) | Self::Json(text) => f.write_str(text),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::DateTime(moment) => write!(f, "{}T{}", moment.date(), moment.time()),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Uuid> for Value {
    fn from(uuid: Uuid) -> Self {
        Self::Uuid(uuid)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<NaiveDateTime> for Value {
    fn from(moment: NaiveDateTime) -> Self {
        Self::DateTime(moment)
    }
}
