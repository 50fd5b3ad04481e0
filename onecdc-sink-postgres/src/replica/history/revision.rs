//! What one commit did to one entry.

use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, NaiveDateTime, Utc};
use onecdc_core::{Key, watch};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::replica::images::BY_HAND;

/// What one commit did to one entry. All names are those in 1C.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Revision {
    /// The entry.
    pub key: Key,
    /// When onecdc saw it.
    pub at: DateTime<Utc>,
    /// What became of the entry.
    pub event: Event,
    /// The `exchange_message_no` of its rows.
    pub message_no: Option<i64>,
    /// The rows that changed: the entry's own, then the lines of each section.
    pub rows: Vec<RowChange>,
    /// The entry's earliest date before and after. `None` while it does not exist.
    #[serde(skip)]
    pub(super) dates: [Option<NaiveDateTime>; 2],
}

/// What became of an entry or a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// It was already in 1C when onecdc first looked.
    Found,
    /// It came to exist.
    Added,
    /// 1C wrote it while the replica lacked such entries, so it may have existed before.
    AddedOrChanged,
    /// Some of it changed.
    Changed,
    /// It ceased to exist.
    Deleted,
}

/// What one commit did to one row.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RowChange {
    /// Its tabular section, if it is in one.
    pub section: Option<String>,
    /// What tells it from the entry's other rows: usually its line number.
    pub line: Option<String>,
    /// What became of it.
    pub event: Event,
    /// Of a row that came or went, all fields that have a value.
    pub fields: Vec<FieldChange>,
    /// The row before and after.
    #[serde(skip)]
    pub(super) states: [Option<Arc<RowVersion>>; 2],
}

/// One field's value before and after.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// The field.
    pub name: String,
    /// Its value before.
    pub from: Value,
    /// Its value after.
    pub to: Value,
}

/// One version of one row.
#[derive(Debug, Clone)]
pub(super) struct RowVersion {
    /// Its table's place among the object's.
    pub(super) table: usize,
    pub(super) valid_from: DateTime<Utc>,
    /// Earlier than `valid_from` for a row that was there when versions began.
    pub(super) merged_on: Option<DateTime<Utc>>,
    pub(super) message_no: Option<i64>,
    pub(super) is_flagged: bool,
    pub(super) is_gone: bool,
    /// By their names in the database.
    pub(super) values: Map<String, Value>,
}

impl RowVersion {
    pub(super) fn get(&self, column: &str) -> &Value {
        self.values.get(column).unwrap_or(&Value::Null)
    }
}

/// A value as people read it.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Revision {
    /// What brought it, in words.
    pub fn origin(&self) -> String {
        match self.message_no {
            Some(no @ 1..) => format!("packet {no}"),
            Some(no) if no == watch::MESSAGE_NO.0 => "watching".to_owned(),
            Some(BY_HAND) => "an edit in the database".to_owned(),
            _ => "a load".to_owned(),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Found => "first seen",
            Self::Added => "added",
            Self::AddedOrChanged => "added or changed",
            Self::Changed => "changed",
            Self::Deleted => "deleted",
        })
    }
}

/// Like `Товары, line 2: Цена 10 → 12, Сумма 20 → 24`.
impl fmt::Display for RowChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.iter().map(|line| match self.event {
            Event::Changed | Event::Found => format!("line {line}"),
            event => format!("line {line} {event}"),
        });
        let place = Vec::from_iter(self.section.iter().cloned().chain(line)).join(", ");
        let shown =
            |value: &Value| if value.is_null() { "empty".to_owned() } else { value.to_string() };
        let field = |FieldChange { name, from, to }: &FieldChange| match self.event {
            Event::Changed => format!("{name} {} → {}", shown(from), shown(to)),
            Event::Deleted => format!("{name} {}", shown(from)),
            Event::Found | Event::Added | Event::AddedOrChanged => format!("{name} {}", shown(to)),
        };
        let fields = Vec::from_iter(self.fields.iter().map(field)).join(", ");
        if place.is_empty() { f.write_str(&fields) } else { write!(f, "{place}: {fields}") }
    }
}
