//! Parameters. A person gives each as text, and its place in the query tells how to read that.

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use onecdc_core::ColumnType;
use serde_json::Value as Json;

use super::Compiler;
use super::constants::{EMPTY_GUID, constant, is_predefined, literal_of};
use super::plan::{Plan, Rows};
use crate::language::compiled::Purpose;
use crate::language::mistake::{Mistake, Position, Result};
use crate::language::syntax::{self, Braced, Expression, Form, Name, Word};
use crate::language::value::{Choice, Type, Value};

/// PostgreSQL takes 65,535.
const MAX_BOUND: usize = 60_000;
const MAX_TABLE_ROWS: usize = 1000;

fn key(name: &str) -> String {
    name.trim().trim_start_matches('&').to_lowercase()
}

impl<'a> Compiler<'a> {
    fn texts(&self, name: &Name) -> Vec<&'a str> {
        self.options
            .parameters
            .iter()
            .filter(|it| key(&it.0) == name.key)
            .map(|it| it.1.as_str())
            .collect()
    }

    /// The expressions whose parameters are all given.
    pub(super) fn given<'q>(&self, all: &'q [Braced]) -> Vec<&'q Expression> {
        let is_given = |it: &&Braced| it.parameters.iter().all(|name| !self.texts(name).is_empty());
        all.iter().filter(is_given).map(|it| &it.expression).collect()
    }

    /// A misspelt name would leave a condition in braces out, with no word.
    pub(super) fn refuse_misspelt_parameters(&mut self, mentioned: &[Name]) -> Result<()> {
        let unset = Vec::from_iter(mentioned.iter().filter(|name| self.texts(name).is_empty()));
        let is_unknown =
            |given: &&(String, String)| mentioned.iter().all(|name| name.key != key(&given.0));
        let Some((name, _)) = self.options.parameters.iter().find(is_unknown) else {
            return Ok(());
        };
        let at = unset.first().map_or(Position { line: 1, column: 1 }, |first| first.at);
        let mistake = at.mistake(format!("{name} is given, but the query has no such parameter"));
        if !unset.is_empty() && self.options.purpose != Purpose::Check {
            return Err(mistake.suggesting(name, unset.iter().map(|it| &it.text)));
        }
        self.warn(mistake);
        Ok(())
    }

    /// `None` if it is not given, which only a check allows.
    fn required(&self, name: &Name) -> Result<Option<Vec<&'a str>>> {
        match self.texts(name) {
            texts if !texts.is_empty() => Ok(Some(texts)),
            _ if self.options.purpose == Purpose::Check => Ok(None),
            _ => name.at.wrong(format!("the parameter &{name} has no value. Give it with --param, `// param:` in a mart, or `params` in an extract")),
        }
    }

    pub(super) fn parameter(&mut self, name: &Name, hint: &Type) -> Result<Value> {
        match self.required(name)?.as_deref() {
            None => Ok(Value::null(Type::Unknown)),
            Some([text]) => self.read(text, hint, name),
            Some(_) => {
                name.at.wrong(format!("&{name} is given several values, and only В takes a list"))
            }
        }
    }

    pub(super) fn list_parameter(&mut self, name: &Name, hint: &Type) -> Result<Vec<Value>> {
        let items = match self.required(name)? {
            None => return Ok(vec![Value::null(Type::Unknown)]),
            Some(texts) if texts.len() > 1 => texts,
            Some(texts) => {
                match texts[0].trim().strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
                    Some(inside) if inside.trim().is_empty() => Vec::new(),
                    Some(inside) => items_of(inside, name)?,
                    None if split(texts[0]).len() == 1 => texts,
                    // Only a text or a number could have the comma as its own.
                    None if hint.is_guid()
                        || *hint == Type::Date
                        || split(texts[0]).into_iter().all(has_guid) =>
                    {
                        items_of(texts[0], name)?
                    }
                    None => {
                        return name.at.wrong(format!(
                        "&{name} has a comma. Write a list as [a, b], one text in quotes, and a fraction with a point"
                    ));
                    }
                }
            }
        };
        items.into_iter().map(|text| self.read(text, hint, name)).collect()
    }

    /// Whether its value begins like a JSON array of objects.
    pub(super) fn is_table(&self, name: &Name) -> bool {
        let inside = self.texts(name).first().and_then(|text| text.trim().strip_prefix('['));
        inside.is_some_and(|inside| inside.trim_start().starts_with('{'))
    }

    /// A JSON array of objects. Its columns come in the order of the first object.
    pub(super) fn table_parameter(&mut self, name: &Name) -> Result<Option<Rows>> {
        let Some(texts) = self.required(name)? else { return Ok(None) };
        let wrong = || {
            name.at.mistake(format!(
                "&{name} is a table. Give it 1 to {MAX_TABLE_ROWS} rows with the same fields, as in [{{\"Код\": \"001\", \"Цена\": 5}}]"
            ))
        };
        let lines: Vec<Line> = serde_json::from_str(&texts.concat()).map_err(|_| wrong())?;
        let first = lines
            .first()
            .filter(|it| !it.0.is_empty() && lines.len() <= MAX_TABLE_ROWS)
            .ok_or_else(wrong)?;
        let names = Vec::from_iter(first.0.iter().map(|(name, _)| crate::Name::new(name, name)));
        if names.iter().any(|it| {
            it.russian.is_empty() || !it.russian.chars().all(|it| it.is_alphanumeric() || it == '_')
        }) {
            return Err(wrong());
        }
        let mut plans = Vec::new();
        for Line(cells) in &lines {
            let mut values = Vec::new();
            for column in &names {
                let cell = cells
                    .iter()
                    .find(|cell| cell.0 == column.russian && cells.len() == names.len());
                values.push(match &cell.ok_or_else(wrong)?.1 {
                    Json::Null => Value::null(Type::Null),
                    Json::String(text) if has_guid(text) || date(text).is_some() => {
                        self.read(text, &Type::Null, name)?
                    }
                    Json::String(text) => self.bind(Type::Text, text, name.at)?,
                    Json::Bool(value) => self.bind(Type::Boolean, &value.to_string(), name.at)?,
                    Json::Number(number) => self.read(&number.to_string(), &Type::Number, name)?,
                    _ => return Err(wrong()),
                });
            }
            plans.push(Plan { names: names.clone(), values, rest: String::new() });
        }
        Ok(Some(Plan::union(plans)))
    }

    fn read(&mut self, text: &str, hint: &Type, name: &Name) -> Result<Value> {
        let (trimmed, at) = (text.trim(), name.at);
        let within = |mistake: Mistake| mistake.moved(at, &format!("&{name}"));
        let expression = syntax::parse_expression(&format!("({trimmed}\n)")).ok();
        let is_constant = |it: &Expression| matches!(*it.form, Form::Number(_));
        match expression.as_ref().map(|it| (it, &*it.form)) {
            Some((_, Form::Text(inside))) if trimmed.starts_with('"') && trimmed.ends_with('"') => {
                let kind = if *hint == Type::Date || hint.is_guid() { hint } else { &Type::Text };
                return self.read_as(inside, kind, name);
            }
            Some((it, Form::Null | Form::Undefined)) if *hint != Type::Text => {
                return self.apart(|this| this.expression(it));
            }
            Some((_, Form::Type(path) | Form::Path(path))) if *hint == Type::Name => {
                return self.type_literal(path).map_err(within);
            }
            Some((_, Form::Predefined(path))) => return self.read_predefined(path, name),
            Some((_, Form::Path(path))) if is_predefined(path, hint) => {
                return self.read_predefined(path, name);
            }
            Some((it, Form::Call(function, all)))
                if function.word() == Some(Word::DateTime) && all.iter().all(is_constant) =>
            {
                return self.apart(|this| this.expression(it)).map_err(within);
            }
            _ => {}
        }
        if let Some((object, guid)) = typed_reference(trimmed).filter(|_| *hint != Type::Text) {
            let path = object.split_once(['.', '_']).map_or(vec![object], |it| vec![it.0, it.1]);
            let kind =
                self.named_type(&Vec::from_iter(path.into_iter().map(|it| Name::new(it, at))))?;
            return self.read_as(guid, &kind, name);
        }
        let kind = match hint {
            Type::Boolean
            | Type::Number
            | Type::Date
            | Type::Text
            | Type::Uuid
            | Type::Reference(_) => hint.clone(),
            Type::Name => {
                return at
                    .wrong(format!("&{name} must be a type here. Write it like Документ.Заказ"));
            }
            Type::Moment | Type::Storage | Type::Structure => {
                return at.unsupported(format!("{hint} as a parameter"));
            }
            Type::Composite(Choice::Documents) => Type::Reference(None),
            _ => guess(trimmed),
        };
        self.read_as(text, &kind, name)
    }

    fn read_predefined(&mut self, path: &[Name], name: &Name) -> Result<Value> {
        let (known, parameter) = (self.preconditions.len(), format!("&{name}"));
        let value = self.predefined(path).map_err(|it| it.moved(name.at, &parameter))?;
        for added in &mut self.preconditions[known..] {
            added.error = added.error.clone().within(&parameter);
        }
        Ok(value)
    }

    /// No text at all is the type's empty value.
    fn read_as(&mut self, text: &str, kind: &Type, name: &Name) -> Result<Value> {
        let trimmed = text.trim();
        let (spelled, example) = match kind {
            Type::Boolean => (boolean(trimmed).map(|it| it.to_string()), "ИСТИНА"),
            Type::Number => (ColumnType::Number.parse(trimmed).map(|it| it.to_string()), "1250.5"),
            Type::Date if trimmed.is_empty() => (Some("0001-01-01T00:00:00".to_owned()), ""),
            Type::Date => (
                date(trimmed).map(|it| it.format("%FT%T").to_string()),
                "2026-02-01 or 2026-02-01T23:59:59",
            ),
            _ if !kind.is_guid() => (Some(text.to_owned()), ""),
            _ if trimmed.is_empty() => (Some(EMPTY_GUID.to_owned()), ""),
            _ => (
                ColumnType::Uuid.parse(trimmed).map(|it| it.to_string()),
                "a GUID, or ЗНАЧЕНИЕ(Справочник.Склады.Главный)",
            ),
        };
        match spelled {
            Some(text) => self.bind(kind.clone(), &text, name.at),
            None => name.at.wrong(format!("&{name} must be {kind} here. Write it like {example}")),
        }
    }

    /// `text` is the value as the replica spells it.
    pub(super) fn bind(&mut self, kind: Type, text: &str, at: Position) -> Result<Value> {
        let value = kind.column_type().parse(text).filter(|_| !text.contains('\0'));
        let value = value.ok_or_else(|| at.mistake(format!("the parameter is not {kind}")))?;
        if self.options.purpose == Purpose::Mart {
            return Ok(literal_of(kind, text));
        }
        if self.bound.len() == MAX_BOUND {
            return at
                .wrong(format!("the parameters have more than the limit of {MAX_BOUND} values"));
        }
        self.bound.push(value);
        let through = if kind == Type::Number { "::text" } else { "" };
        let sql = format!("${}{through}::{}", self.bound.len(), kind.sql_name());
        Ok(constant(kind, text, sql))
    }
}

/// A JSON object, in its own order.
struct Line(Vec<(String, Json)>);

impl<'de> serde::Deserialize<'de> for Line {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        input.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> serde::de::Visitor<'de> for Line {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(
        mut self,
        mut map: A,
    ) -> std::result::Result<Self, A::Error> {
        while let Some(cell) = map.next_entry()? {
            self.0.push(cell);
        }
        Ok(self)
    }
}

/// A stray comma would add the empty value, which in `В ИЕРАРХИИ` means everything.
fn items_of<'t>(list: &'t str, name: &Name) -> Result<Vec<&'t str>> {
    let items = split(list);
    if items.contains(&"") {
        let problem = format!("&{name} has a comma with no value. Write an empty value as \"\"");
        return name.at.wrong(problem);
    }
    Ok(items)
}

/// At the commas that stand outside quotes and brackets.
fn split(list: &str) -> Vec<&str> {
    let (mut is_quoted, mut depth) = (false, 0_i32);
    let is_separator = move |letter| {
        match letter {
            '"' => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth -= 1,
            _ => {}
        }
        letter == ',' && !is_quoted && depth <= 0
    };
    list.split(is_separator).map(str::trim).collect()
}

/// A number with a leading zero is a code, and so text.
fn guess(text: &str) -> Type {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_code = digits.len() > 1 && digits.starts_with('0') && !digits.starts_with("0.");
    let is_plain = digits.bytes().all(|it| it.is_ascii_digit() || it == b'.');
    match Word::of(text) {
        Some(Word::True | Word::False) => Type::Boolean,
        _ if is_guid(text) => Type::Reference(None),
        _ if date(text).is_some() => Type::Date,
        _ if is_plain && !is_code && ColumnType::Number.parse(text).is_some() => Type::Number,
        _ => Type::Text,
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "истина" | "true" | "да" | "1" => Some(true),
        "ложь" | "false" | "нет" | "0" => Some(false),
        _ => None,
    }
}

fn date(text: &str) -> Option<NaiveDateTime> {
    let (day, time) = text.split_once(['T', ' ']).unwrap_or((text, "00:00"));
    let day = ["%Y-%m-%d", "%d.%m.%Y"]
        .iter()
        .find_map(|form| NaiveDate::parse_from_str(day, form).ok().filter(|_| day.len() == 10))?;
    let time = ["%H:%M:%S", "%H:%M"]
        .iter()
        .find_map(|form| chrono::NaiveTime::parse_from_str(time, form).ok())?;
    Some(day.and_time(time)).filter(|it| (1..=9999).contains(&it.year()) && it.nanosecond() == 0)
}

fn is_guid(text: &str) -> bool {
    text.len() == EMPTY_GUID.len() && ColumnType::Uuid.parse(text).is_some()
}

/// `Справочник.Склады:GUID`.
fn typed_reference(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(_, guid)| is_guid(guid))
}

fn has_guid(text: &str) -> bool {
    is_guid(text) || typed_reference(text).is_some()
}
