//! What fits in a column. PostgreSQL would silently round or cut some of what does not.

use chrono::{NaiveTime, Timelike};
use onecdc_core::{ColumnType, Number, Value};

use super::catalog::SqlType;

/// Type modifiers include the length of a varlena header.
const HEADER: i32 = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Capacity {
    Any,
    Characters(usize),
    Digits {
        whole: i32,
        fraction: i32,
    },
    Integers {
        max: i64,
    },
    /// Times that are a multiple of this many nanoseconds past the second.
    Nanoseconds(u32),
    Days,
}

impl Capacity {
    /// `None` if the column's type is not `declared` or a narrower form of it.
    pub(super) fn of(column: &SqlType, declared: ColumnType) -> Option<Self> {
        use ColumnType::{Boolean, DateTime, Json, Text, Uuid};
        let size = (column.modifier >= HEADER).then(|| column.modifier - HEADER);
        Some(match (column.name.as_str(), declared) {
            ("uuid", Uuid) | ("bool", Boolean) | ("jsonb", Json) => Self::Any,
            ("varchar" | "text" | "bpchar", Text | Json) => {
                size.map_or(Self::Any, |length| Self::Characters(length as usize))
            }
            ("numeric", _) if declared.is_numeric() => size.map_or(Self::Any, |packed| {
                // The scale is an 11-bit signed number.
                let fraction = ((packed & 0x7ff) ^ 1024) - 1024;
                Self::Digits { whole: (packed >> 16) - fraction, fraction }
            }),
            ("int2", _) if declared.is_numeric() => Self::Integers { max: i16::MAX.into() },
            ("int4", _) if declared.is_numeric() => Self::Integers { max: i32::MAX.into() },
            ("int8", _) if declared.is_numeric() => Self::Integers { max: i64::MAX },
            ("timestamp", DateTime) => match u32::try_from(column.modifier) {
                Ok(places @ 0..6) => Self::Nanoseconds(10u32.pow(9 - places)),
                _ => Self::Any,
            },
            ("date", DateTime) => Self::Days,
            _ => return None,
        })
    }

    /// Whether it is no narrower than `declared`.
    pub(super) fn holds_all(self, declared: ColumnType) -> bool {
        match (self, declared) {
            (Self::Any, _) | (Self::Integers { .. }, ColumnType::Int16) => true,
            (Self::Integers { max }, ColumnType::Int32) => max >= i32::MAX.into(),
            (Self::Integers { max }, ColumnType::Int64) => max == i64::MAX,
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn holds(self, value: &Value) -> bool {
        self == Self::Any || self.fits_narrowed(value)
    }

    fn fits_narrowed(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Characters(length), Value::Text(text) | Value::Json(text)) => {
                text.chars().count() <= length
            }
            (Self::Digits { .. }, &Value::Integer(integer)) => {
                self.holds(&Number::from(integer).into())
            }
            (Self::Digits { whole, fraction }, Value::Number(number)) => {
                let (before, after) = number.digits();
                let count = |digits: &str| digits.len() as i32;
                let zeros_before = count(before) - count(before.trim_end_matches('0'));
                let zeros_after = count(after) - count(after.trim_start_matches('0'));
                let highest = if before.is_empty() { -zeros_after } else { count(before) };
                let lowest = if after.is_empty() { -zeros_before } else { count(after) };
                *number == Number::ZERO || (highest <= whole && lowest <= fraction)
            }
            (Self::Integers { max }, Value::Integer(integer)) => (!max..=max).contains(integer),
            (Self::Integers { .. }, Value::Number(number)) => {
                number.as_str().parse().is_ok_and(|integer| self.holds(&Value::Integer(integer)))
            }
            (Self::Nanoseconds(step), Value::DateTime(at)) => at.nanosecond().is_multiple_of(step),
            (Self::Days, Value::DateTime(at)) => at.time() == NaiveTime::MIN,
            _ => true,
        }
    }
}
