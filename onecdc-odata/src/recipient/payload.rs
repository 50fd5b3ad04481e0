//! Checks a message against its object. 1C would ignore a misspelt field and report success.

use chrono::{DateTime, NaiveDate, NaiveTime};
use onecdc_core::delivery::Message;
use onecdc_core::{Column, ColumnType, Error, Kind, Object, Result, Table, Value};
use serde_json::Value as Json;
use uuid::Uuid;

use crate::composite::is_type_name;
use crate::write::Fields;

/// What 1C keeps for itself. Writing `Posted` would set the flag and make no movements.
const READ_ONLY: [&str; 4] = ["DataVersion", "Posted", "Predefined", "PredefinedDataName"];
/// 1C's dates end at the second.
const TO_THE_SECOND: &str = "%Y-%m-%dT%H:%M:%S";

/// A message, as 1C is to receive it.
#[derive(Debug)]
pub(super) struct Payload {
    pub(super) key: Uuid,
    pub(super) fields: Fields,
    /// Whether it neither clears `Posted` nor sets `DeletionMark`.
    pub(super) is_in_force: bool,
}

/// All that can be checked with no `$metadata`.
pub(super) fn parse(message: Message) -> Result<(Uuid, Fields)> {
    let json = message.json().map_err(|error| bad(format!("the message is not JSON: {error}")))?;
    let Json::Object(fields) = json else {
        return Err(bad("the message is not a JSON object").with_remedy("Send one entry in each"));
    };
    let key = fields.get("Ref_Key").ok_or_else(|| bad("the message has no Ref_Key"));
    let key = key.and_then(|key| {
        let guid = key.as_str().and_then(|text| Uuid::try_parse(text.trim()).ok());
        guid.filter(|guid| !guid.is_nil()).ok_or_else(|| bad("Ref_Key is empty or not a GUID"))
    });
    let remedy = "The sender must choose a GUID for each entry, and send it in every message";
    Ok((key.map_err(|error| error.with_remedy(remedy))?, fields))
}

impl Payload {
    pub(super) fn new(object: &Object, key: Uuid, message: &Fields) -> Result<Self> {
        // A folder's copy shows the attributes that only items have as null.
        let is_folder = message.get("IsFolder") == Some(&Json::Bool(true));
        let mut fields = Fields::new();
        for (name, value) in data(message).filter(|(_, value)| !(is_folder && value.is_null())) {
            let is_it = |table: &&Table| object.section_name(table) == Some(name);
            let value = match object.tables[1..].iter().find(is_it) {
                Some(section) => rows(section, value)?,
                None => cell(object.table(), name, value, &object.tables[1..])?,
            };
            fields.insert(name.clone(), value);
        }
        let flag = |name| fields.get(name).and_then(Json::as_bool);
        let is_in_force = flag("Posted") != Some(false) && flag("DeletionMark") != Some(true);
        fields.retain(|name, _| !READ_ONLY.contains(&name.as_str()));
        Ok(Self { key, fields, is_in_force })
    }
}

/// Leaves out annotations, such as those of an entry that was read from 1C as JSON. A reference
/// that is given only by `@odata.bind` is data, which must not be lost.
fn data(fields: &Fields) -> impl Iterator<Item = (&String, &Json)> {
    let is_annotation = |name: &str| match name.strip_suffix("@odata.bind") {
        Some(field) => fields.contains_key(&format!("{field}_Key")),
        None => name.starts_with("odata.") || name.contains('@'),
    };
    fields.iter().filter(move |(name, _)| !is_annotation(name))
}

fn rows(section: &Table, value: &Json) -> Result<Json> {
    let wrong = || bad(format!("{} is not an array of objects", section.name));
    let row = |(row, line): (&Json, u64)| {
        let mut fields = Fields::new();
        for (name, value) in data(row.as_object().ok_or_else(wrong)?) {
            let value = cell(section, name, value, &[]);
            fields.insert(name.clone(), value.map_err(|e| e.within(format_args!("row {line}")))?);
        }
        fields.remove("Ref_Key");
        // Users report that 1C answers a row with no number with a bare 500.
        fields.entry("LineNumber").or_insert_with(|| line.to_string().into());
        Ok(Json::Object(fields))
    };
    match value {
        Json::Null => Ok(Json::Array(Vec::new())),
        _ => value.as_array().ok_or_else(wrong)?.iter().zip(1..).map(row).collect(),
    }
}

fn cell(table: &Table, name: &str, value: &Json, sections: &[Table]) -> Result<Json> {
    let columns = table.columns.iter().filter(|column| !column.is_derived);
    let Some(column) = columns.clone().find(|column| column.name == name) else {
        let sections = sections.iter().filter_map(|s| s.name.get(table.name.len() + 1..));
        let known = columns.map(|column| column.name.as_str()).chain(sections);
        return Err(unknown(table, name, known));
    };
    if value.is_null() {
        return Ok(empty(table, column));
    }
    let wrong = |what: String| bad(format!("{}.{name} {what}", table.name));
    let json = convert(column.kind, value);
    let json = json.ok_or_else(|| wrong(format!("is not {}", expected(column.kind))))?;
    match json.as_str().and_then(|text| text.chars().find(|&letter| is_forbidden_in_xml(letter))) {
        Some(letter) => Err(wrong(format!("holds U+{:04X}", u32::from(letter)))
            .with_remedy("Remove it: 1C would store it, and then fail every packet of changes")),
        None => Ok(json),
    }
}

fn unknown<'a>(table: &Table, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    // No name in 1C is as long, and comparing takes time.
    let name: String = name.chars().take(100).collect();
    let annotated = name.split_once('@').map(|(field, _)| field);
    let wanted = annotated.unwrap_or(&name).to_lowercase();
    let distance = |known: &&str| {
        let known = known.to_lowercase();
        let spellings = [&known, known.trim_end_matches("_key")];
        spellings.map(|spelling| strsim::levenshtein(spelling, &wanted)).into_iter().min()
    };
    let nearest = known.min_by_key(distance).unwrap_or_default();
    bad(format!("{} has no field {name:?}", table.name)).with_remedy(match annotated {
        Some(_) => format!("Leave this annotation out. Give a reference as a GUID in {nearest}"),
        None => format!("Did you mean {nearest}?"),
    })
}

/// The value as 1C itself writes it in JSON. `None` if that takes a guess.
fn convert(kind: ColumnType, value: &Json) -> Option<Json> {
    let text = match value {
        _ if kind == ColumnType::Json => return Some(value.clone()),
        Json::String(_) if kind == ColumnType::Text => return Some(value.clone()),
        Json::String(text) => text.trim().to_owned(),
        Json::Number(_) | Json::Bool(_) => value.to_string(),
        Json::Null | Json::Array(_) | Json::Object(_) => return None,
    };
    let parsed = match kind {
        ColumnType::DateTime => {
            // 1C's dates have no zone, and what it would make of an offset is not known.
            let local = DateTime::parse_from_rfc3339(&text).map(|moment| moment.naive_local());
            let midnight = |_| text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN));
            match local.or_else(midnight) {
                Ok(moment) => kind.parse(&moment.format(TO_THE_SECOND).to_string()),
                Err(_) => kind.parse(&text.replacen(' ', "T", 1)),
            }
        }
        ColumnType::Uuid if text.is_empty() => Some(Uuid::nil().into()),
        ColumnType::Boolean => kind.parse(&text.to_lowercase()),
        _ => kind.parse(&text),
    };
    Some(match parsed? {
        Value::Boolean(flag) => flag.into(),
        Value::Integer(integer) if kind != ColumnType::Int64 => integer.into(),
        Value::Number(number) => Json::Number(number.as_str().parse().ok()?),
        Value::DateTime(moment) => moment.format(TO_THE_SECOND).to_string().into(),
        other => other.to_string().into(),
    })
}

fn expected(kind: ColumnType) -> String {
    match kind {
        ColumnType::DateTime => "a date like 2025-12-31T23:59:59".to_owned(),
        ColumnType::Number => "a number like 1234.5".to_owned(),
        _ => format!("a {kind}"),
    }
}

/// 1C has no null: each type has an empty value instead.
fn empty(table: &Table, column: &Column) -> Json {
    match column.kind {
        ColumnType::Text if is_type_name(table, &column.name) => "StandardODATA.Undefined".into(),
        ColumnType::Text => "".into(),
        ColumnType::Uuid => Uuid::nil().to_string().into(),
        ColumnType::Boolean => false.into(),
        ColumnType::DateTime => "0001-01-01T00:00:00".into(),
        ColumnType::Int16 | ColumnType::Int32 | ColumnType::Number => 0.into(),
        ColumnType::Int64 => "0".into(),
        ColumnType::Json => Json::Null,
    }
}

fn is_forbidden_in_xml(letter: char) -> bool {
    matches!(letter, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}')
}

fn bad(message: impl Into<String>) -> Error {
    Error::new(Kind::BadEntry, message)
}
