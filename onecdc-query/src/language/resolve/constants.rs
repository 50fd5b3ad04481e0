//! Literals, `ЗНАЧЕНИЕ`, `ТИП` and enumerations.

use super::Compiler;
use super::plan::Rows;
use crate::language::compiled::Precondition;
use crate::language::mistake::Result;
use crate::language::syntax::{Expression, Name, Word, dotted};
use crate::language::value::{Empty, Type, Value};
use crate::sql::{list, literal};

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

/// Whether it is a member of one of the platform's enumerations, as the replica has it.
pub(super) fn is_system_member(text: &str) -> bool {
    SYSTEM.iter().flat_map(|it| it.2).any(|member| member.1.eq_ignore_ascii_case(text))
}

fn system(path: &[Name]) -> Option<&'static System> {
    let is_named = |text: &str| path.len() == 2 && text.to_lowercase() == path[0].key;
    SYSTEM.iter().find(|it| is_named(it.0) || is_named(it.1))
}

/// Whether a parameter of the type `hint` is the inside of `ЗНАЧЕНИЕ(…)`. As text it would match nothing.
pub(super) fn is_predefined(path: &[Name], hint: &Type) -> bool {
    let is_object = *hint != Type::Text && crate::Class::find(&path[0].text).is_some();
    system(path).is_some() || path.len() == 3 && (is_object || enumeration(path).is_some())
}

fn member(name: &str) -> Value {
    Value { is_member: true, ..literal_of(Type::Text, name) }
}

/// The enumeration's name, if the path begins with `Перечисление`.
pub(super) fn enumeration(path: &[Name]) -> Option<&Name> {
    path.get(1).filter(|_| {
        ["перечисление", "перечисления", "enum", "enums"].contains(&path[0].key.as_str())
    })
}

impl Compiler<'_> {
    pub(super) fn predefined(&mut self, path: &[Name]) -> Result<Value> {
        let (first, name) = (&path[0], &path[path.len() - 1]);
        let is_named = |text: &str, name: &Name| text.to_lowercase() == name.key;
        if let Some((.., members)) = system(path) {
            let found = members.iter().find(|it| is_named(it.0, name) || is_named(it.1, name));
            let mistake = name.at.mistake(format!("{first} has no member {name}"));
            return found
                .map(|it| member(it.1))
                .ok_or_else(|| mistake.suggesting(&name.text, members.iter().map(|it| it.0)));
        }
        let is_empty = name.word() == Some(Word::EmptyRef);
        match (path.len(), enumeration(path)) {
            (3, Some(owner)) => {
                let Some(members) = self.model.metadata().enumeration(&owner.text) else {
                    self.warn(owner.at.mistake(format!(
                        "{first}.{owner} is not published in OData, so its member is not checked"
                    )));
                    return Ok(literal_of(Type::Text, if is_empty { "" } else { &name.text }));
                };
                let mistake = name.at.mistake(format!("{first}.{owner} has no member {name}"));
                let found = members.iter().map(String::as_str).find(|it| is_named(it, name));
                return found
                    .or(is_empty.then_some(""))
                    .map(|it| Value { enumeration: Some(owner.key.clone()), ..member(it) })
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
                table if table.has_references() => Ok(Type::Reference(Some(table.object.clone()))),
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
                self.members(name)?;
                self.case.holds_member(&value, &name.key)
            }
            _ => format!("{} = {}", value.type_name(), literal(kind.stored_name())),
        })
    }

    pub(super) fn members(&self, enumeration: &Name) -> Result<&[String]> {
        self.model.metadata().enumeration(&enumeration.text).ok_or_else(|| {
            enumeration.at.mistake(format!("Перечисление.{enumeration} is not published in OData"))
        })
    }

    /// The members, if `path` names an enumeration.
    pub(super) fn enumeration_table(&self, path: &[Name]) -> Result<Option<Rows>> {
        let Some(name) = enumeration(path).filter(|_| path.len() == 2) else { return Ok(None) };
        let members = list(self.members(name)?.iter().map(|it| literal(it)));
        Ok(Some(Rows {
            sql: format!("select unnest(array[{members}]::text[]) as c0"),
            names: vec![crate::Name::new("Ссылка", "Ref")],
            values: vec![Value::null(Type::Text)],
        }))
    }
}

pub(super) const UNKNOWN_TARGET: &str = "the type of this reference is not known. Publish its object in OData; \
    for a parameter, write it like Справочник.Склады:GUID";
