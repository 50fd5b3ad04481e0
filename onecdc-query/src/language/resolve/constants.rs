//! Literals, `ЗНАЧЕНИЕ`, `ТИП` and enumerations.

use super::Compiler;
use super::plan::Rows;
use crate::language::compiled::Precondition;
use crate::language::mistake::Result;
use crate::language::syntax::{Expression, Name, Word, dotted};
use crate::language::value::{Empty, Type, Value};
use crate::sql::literal;

pub(super) const EMPTY_GUID: &str = "00000000-0000-0000-0000-000000000000";

/// The platform's own enumerations in both languages, each with its members in Russian and as the
/// replica has them.
type System = (&'static str, &'static str, &'static [(&'static str, &'static str)]);
const SYSTEM: [System; 3] = [
    (
        "ВидДвиженияНакопления",
        "AccumulationRecordType",
        &[("Приход", "Receipt"), ("Расход", "Expense")],
    ),
    ("ВидДвиженияБухгалтерии", "AccountingRecordType", &[("Дебет", "Debit"), ("Кредит", "Credit")]),
    (
        "ВидСчета",
        "AccountType",
        &[("Активный", "Active"), ("Пассивный", "Passive"), ("АктивноПассивный", "ActivePassive")],
    ),
];

/// `text` is the value as PostgreSQL reads it.
pub(super) fn literal_of(kind: Type, text: &str) -> Value {
    let sql = format!("{}::{}", literal(text), kind.sql_name());
    constant(kind, text, sql)
}

pub(super) fn constant(kind: Type, text: &str, sql: String) -> Value {
    let is_empty = text.trim_end_matches(' ').is_empty() || text == EMPTY_GUID;
    let empty = if is_empty || !(kind.is_guid() || kind == Type::Text) {
        Empty::AsItself
    } else {
        Empty::Never
    };
    Value { known: Some(text.to_owned()), empty, ..Value::new(kind, sql) }
}

fn member(name: &str) -> Value {
    Value { is_member: true, ..literal_of(Type::Text, name) }
}

/// The enumeration's name, if the path begins with `Перечисление`.
fn enumeration(path: &[Name]) -> Option<&Name> {
    path.get(1).filter(|_| ["перечисление", "enum"].contains(&path[0].key.as_str()))
}

impl Compiler<'_> {
    pub(super) fn predefined(&mut self, path: &[Name]) -> Result<Value> {
        let (first, name) = (&path[0], &path[path.len() - 1]);
        let is_named = |text: &str, name: &Name| text.to_lowercase() == name.key;
        if let Some((.., members)) = SYSTEM
            .iter()
            .find(|it| path.len() == 2 && (is_named(it.0, first) || is_named(it.1, first)))
        {
            let found = members.iter().find(|it| is_named(it.0, name) || is_named(it.1, name));
            let mistake = name.at.mistake(format!("{first} has no member {name}"));
            return found
                .map(|it| member(it.1))
                .ok_or_else(|| mistake.suggesting(&name.text, members.iter().map(|it| it.0)));
        }
        let is_empty = name.word() == Some(Word::EmptyRef);
        match (path.len(), enumeration(path)) {
            (3, Some(_)) if is_empty => return Ok(member("")),
            (3, Some(owner)) => {
                let Some(members) = self.model.metadata().enumeration(&owner.text) else {
                    return Ok(literal_of(Type::Text, &name.text));
                };
                let mistake = name.at.mistake(format!("{first}.{owner} has no member {name}"));
                let found = members.iter().find(|it| is_named(it, name));
                return found
                    .map(|it| member(it))
                    .ok_or_else(|| mistake.suggesting(&name.text, members));
            }
            (3, None) => {}
            (4, None) if path[2].key == "точкамаршрута" || path[2].key == "routepoint" =>
            {
                return first.at.unsupported("ЗНАЧЕНИЕ of a route point");
            }
            _ => return first.at.wrong("write ЗНАЧЕНИЕ like ЗНАЧЕНИЕ(Справочник.Склады.Главный)"),
        }
        let (kind, table) = (self.named_type(&path[..2])?, self.object(path)?);
        if is_empty {
            return Ok(literal_of(kind, EMPTY_GUID));
        }
        let Some((key, field)) = table.standard("Ref").zip(table.standard("PredefinedDataName"))
        else {
            return name.at.wrong(format!("{table} publishes no names of predefined items"));
        };
        self.require(table, Some(field), name.at)?;
        let is_wanted =
            format!("{} = {}", self.case.lower(&field.value.sql("entry")), literal(&name.key));
        let from = format!(
            "from {} as entry where {is_wanted} and {}",
            table.relation(),
            table.is_shown("entry")
        );
        let problem = format!(
            "the replica of {table} has no predefined item {name}. Correct the name, or load the object"
        );
        let sql = format!("select exists (select {from})");
        if self.preconditions.iter().all(|known| known.sql != sql) {
            self.preconditions
                .push(Precondition { sql, error: name.at.not_replicated(problem).into() });
        }
        Ok(Value {
            empty: Empty::Never,
            ..Value::new(kind, format!("(select {} {from})", key.value.sql("entry")))
        })
    }

    /// `Число`, `Справочник.Склады` and the like.
    pub(super) fn named_type(&self, path: &[Name]) -> Result<Type> {
        let at = path[0].at;
        match (path, path[0].word()) {
            ([_], Some(Word::Boolean)) => Ok(Type::Boolean),
            ([_], Some(Word::Number)) => Ok(Type::Number),
            ([_], Some(Word::Date)) => Ok(Type::Date),
            ([_], Some(Word::String)) => Ok(Type::Text),
            ([_], Some(Word::Uuid)) => Ok(Type::Uuid),
            ([_, _], _) if enumeration(path).is_some() => Ok(Type::Text),
            ([_, _], _) => match self.object(path)? {
                table if table.class.has_references() => {
                    Ok(Type::Reference(Some(table.object.clone())))
                }
                table => at.wrong(format!("nothing refers to {table}, so it is not a type")),
            },
            _ => {
                let simple = [Word::Boolean, Word::Number, Word::Date, Word::String];
                let mistake = at.mistake(format!("{} is not a type", dotted(path)));
                Err(mistake.suggesting(&path[0].text, simple.into_iter().flat_map(Word::spellings)))
            }
        }
    }

    pub(super) fn type_literal(&self, path: &[Name]) -> Result<Value> {
        let kind = match (path, path[0].word()) {
            ([_], Some(Word::Null)) => Type::Null,
            ([_], Some(Word::Undefined)) => Type::Undefined,
            _ if enumeration(path).is_some() => {
                return path[0].at.wrong(
                    "ТИП of an enumeration is not supported: the replica has its members as text",
                );
            }
            _ => self.named_type(path)?,
        };
        Ok(literal_of(Type::Name, kind.stored_name()))
    }

    /// `ССЫЛКА`.
    pub(super) fn refs(&mut self, value: &Expression, target: &[Name]) -> Result<String> {
        let (kind, at, value) = (self.named_type(target)?, value.at, self.expression(value)?);
        Ok(match (&value.kind, enumeration(target)) {
            (Type::Reference(None), _) => return at.wrong(UNKNOWN_TARGET),
            (Type::Text, Some(_)) => {
                return at.wrong("ССЫЛКА of text to an enumeration is not supported: the replica has its members as text");
            }
            (_, Some(name)) => {
                let names = [name.key.clone(), format!("enum_{}", name.key)].map(|it| literal(&it));
                format!("{} in ({})", self.case.lower(&value.type_name()), names.join(", "))
            }
            _ => {
                format!("{} = {}", value.type_name(), literal(kind.stored_name()))
            }
        })
    }

    /// The members, if `path` names an enumeration.
    pub(super) fn enumeration_table(&self, path: &[Name]) -> Result<Option<Rows>> {
        let Some(name) = enumeration(path).filter(|_| path.len() == 2) else { return Ok(None) };
        let Some(members) = self.model.metadata().enumeration(&name.text) else {
            return name.at.wrong(format!("{} is not published in OData", dotted(path)));
        };
        let members = Vec::from_iter(members.iter().map(|it| literal(it))).join(", ");
        Ok(Some(Rows {
            sql: format!("select unnest(array[{members}]::text[]) as c0"),
            names: vec![crate::Name::new("Ссылка", "Ref")],
            values: vec![Value::null(Type::Text)],
        }))
    }
}

pub(super) const UNKNOWN_TARGET: &str = "the type of this reference is not known. Publish its object in OData; \
    for a parameter, write it like Справочник.Склады:GUID";
