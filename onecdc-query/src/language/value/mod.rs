//! A value of 1C's as SQL: its type, and the one to three expressions that hold it.

mod compare;
mod convert;
mod types;

pub(super) use compare::LetterCase;
pub(super) use types::{Choice, Type};

use super::compiled::RAISED;
use crate::sql::{EMPTY_REFERENCE, UNDEFINED, literal};
use crate::{Field, FieldType, NullMeans, Role};

/// Where a table stands among all those of a batch.
pub(super) type SourceId = usize;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Value {
    pub(super) kind: Type,
    /// It can stand as an operand. Of a composite it is text, or the GUID if that holds only
    /// references. See [`Value::exact`] before you use it.
    pub(super) sql: String,
    /// Of a composite. It is null just when `sql` is.
    pub(super) type_name: Option<String>,
    /// Of a composite whose `sql` is text. It may be null for an empty reference.
    pub(super) guid: Option<String>,
    pub(super) empty: Empty,
    /// The table to which a dot after it is joined.
    pub(super) origin: Option<SourceId>,
    /// Its text, where the query or a parameter spells it out.
    pub(super) known: Option<String>,
    /// It is an enumeration's member as the replica spells it, so case needs no folding.
    pub(super) is_member: bool,
    /// Of a member: its enumeration's name in lower case, unless that is the platform's own.
    pub(super) enumeration: Option<String>,
    /// It comes straight from the replica.
    pub(super) is_column: bool,
    pub(super) ambiguity: Ambiguity,
}

/// What its SQL cannot tell apart. That follows it through subqueries, unions and `ВЫБОР`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Ambiguity {
    /// Where it is empty, 1C may have `NULL`.
    pub(super) hides_null: bool,
    /// Of a composite: the query has put text into it, which may be an enumeration's member, or a
    /// reference with no known type.
    pub(super) hides_types: bool,
}

impl Ambiguity {
    /// That of a value which can be any of these.
    pub(super) fn of(values: &[Value]) -> Self {
        Self {
            hides_null: values.iter().any(|it| it.ambiguity.hides_null),
            hides_types: values.iter().any(|it| it.ambiguity.hides_types),
        }
    }
}

/// How `sql` holds the type's empty value. Restoring it hides a column from indexes and
/// statistics, so that is put off until it matters.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Empty {
    AsItself,
    Never,
    /// As null. After an outer join, only while this condition says that there is a row.
    AsNull(Option<String>),
}

impl Value {
    pub(super) fn new(kind: Type, sql: impl Into<String>) -> Self {
        let (sql, empty) = (sql.into(), Empty::AsItself);
        Self {
            kind,
            sql,
            type_name: None,
            guid: None,
            empty,
            origin: None,
            known: None,
            is_member: false,
            enumeration: None,
            is_column: false,
            ambiguity: Ambiguity::default(),
        }
    }

    pub(super) fn null(kind: Type) -> Self {
        let mut value = Self::new(kind.clone(), format!("null::{}", kind.sql_name()));
        if let Type::Composite(choice) = kind {
            value.type_name = Some("null::text".to_owned());
            value.guid = (!choice.has_only_references()).then(|| "null::uuid".to_owned());
        }
        value
    }

    pub(super) fn undefined() -> Self {
        Self::new(Type::Undefined, "''::text")
    }

    pub(super) fn condition(sql: impl AsRef<str>) -> Self {
        Self::new(Type::Boolean, format!("({})", sql.as_ref()))
    }

    pub(super) fn number(sql: impl AsRef<str>) -> Self {
        Self::new(Type::Number, format!("({})::numeric", sql.as_ref()))
    }

    /// A field of the row `alias`. `is_present` tells whether an outer join found that row.
    pub(super) fn of_field(field: &Field, alias: &str, is_present: Option<&str>) -> Self {
        let is_own =
            |names: &[&str]| field.role == Role::Standard && names.contains(&&*field.name.english);
        let kind = match &field.kind {
            FieldType::Text => Type::Text,
            FieldType::Number => Type::Number,
            FieldType::Boolean => Type::Boolean,
            FieldType::Date => Type::Date,
            FieldType::Uuid => Type::Uuid,
            FieldType::Reference(target) => Type::Reference(target.clone()),
            FieldType::Composite if field.guid.is_none() => Type::Composite(Choice::Documents),
            FieldType::Composite => Type::Composite(Choice::Any),
            FieldType::Storage => Type::Storage,
            FieldType::Structure => Type::Structure,
        };
        let column = field.value.sql(alias);
        let mut value = Self { is_column: true, ..Self::new(kind, column.clone()) };
        value.ambiguity.hides_null = field.null_means == NullMeans::Either;
        let has_nulls = field.null_means == NullMeans::Null;
        if field.stores_empty_as_null() && !has_nulls && value.kind != Type::Structure {
            value.empty = Empty::AsNull(is_present.map(str::to_owned));
        } else if is_own(&["Ref", "Recorder"]) {
            value.empty = Empty::Never;
        }
        match &value.kind {
            // A journal keeps its documents' GUIDs as text.
            Type::Composite(_) if is_own(&["Ref"]) && field.guid.is_some() => {
                value.kind = Type::Composite(Choice::Documents);
                value.sql = field.reference().map_or(column, |guid| guid.sql(alias));
                value.type_name = field.type_name.as_ref().map(|it| it.sql(alias));
            }
            Type::Composite(Choice::Documents) if field.is_key => {
                value.type_name = field.type_name.as_ref().map(|it| it.sql(alias));
            }
            Type::Composite(_) => {
                let type_name = field.type_name.as_ref().filter(|_| has_nulls);
                let has_type = type_name.map(|it| format!("{} is not null", it.sql(alias)));
                let is_present = has_type.as_deref().or(is_present);
                value.sql = when(is_present, &field.restored(alias));
                value.type_name = field.restored_type(alias).map(|name| when(is_present, &name));
                value.guid = field.guid.as_ref().map(|guid| guid.sql(alias));
                value.empty = Empty::AsItself;
            }
            Type::Number | Type::Structure | Type::Date
                if field.value.kind != value.kind.column_type() =>
            {
                value.sql = format!("{column}::{}", value.kind.sql_name());
            }
            _ => {}
        }
        value
    }

    /// Its value as 1C has it: null only where that is `NULL`.
    pub(super) fn exact(&self) -> String {
        let Empty::AsNull(is_present) = &self.empty else { return self.sql.clone() };
        let empty = if self.kind.is_guid() { EMPTY_REFERENCE } else { "''" };
        when(is_present.as_deref(), &format!("coalesce({}, {empty})", self.sql))
    }

    pub(super) fn restored(self) -> Self {
        match self.empty {
            Empty::AsNull(_) => Self { sql: self.exact(), empty: Empty::AsItself, ..self },
            _ => self,
        }
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &String> {
        [&self.sql].into_iter().chain(&self.type_name).chain(&self.guid)
    }

    /// A value of the same type, each of whose parts is made of this one's.
    pub(super) fn map(self, mut part: impl FnMut(&str) -> String) -> Self {
        let own = self.restored();
        let mut value = Self::new(own.kind, part(&own.sql));
        value.type_name = own.type_name.as_deref().map(&mut part);
        value.guid = own.guid.as_deref().map(&mut part);
        Self { ambiguity: own.ambiguity, ..value }
    }

    /// The same, with `NULL` in place of empty text, an empty reference and `НЕОПРЕДЕЛЕНО`.
    pub(super) fn null_if_empty(self) -> Self {
        let is_filled = format!("{} not in ('', {EMPTY_REFERENCE}::text)", self.as_text());
        let mut value = self.map(|part| when(Some(&is_filled), part));
        value.ambiguity.hides_null = false;
        value
    }

    /// The GUID by which to find what it refers to.
    pub(super) fn reference(&self) -> &str {
        self.guid.as_ref().unwrap_or(&self.sql)
    }

    pub(super) fn is_null(&self) -> String {
        match &self.empty {
            Empty::AsNull(None) => "false".to_owned(),
            Empty::AsNull(Some(is_present)) => format!("not ({is_present})"),
            _ => format!("{} is null", self.sql),
        }
    }

    /// `sql`, unless this value is `NULL`.
    pub(super) fn unless_null(&self, sql: &str) -> String {
        match self.empty {
            Empty::AsNull(None) => sql.to_owned(),
            _ if self.known.is_some() => sql.to_owned(),
            _ => format!("case when not ({}) then {sql} end", self.is_null()),
        }
    }

    /// The name of its type as a composite stores it, or null for `NULL`.
    pub(super) fn type_name(&self) -> String {
        match &self.type_name {
            Some(name) => name.clone(),
            None => self.unless_null(&format!("{}::text", literal(self.kind.stored_name()))),
        }
    }

    /// The one column that shows it in a result, and that column's type.
    pub(super) fn shown(&self) -> (String, Type) {
        let Type::Composite(Choice::Of(types)) = &self.kind else {
            return match (&self.kind, &self.type_name) {
                (Type::Undefined, _) => ("null::text".to_owned(), Type::Text),
                (_, Some(name)) => (when(Some(&is_defined(name)), &self.sql), self.kind.clone()),
                _ => (self.exact(), self.kind.clone()),
            };
        };
        let defined = Vec::from_iter(types.iter().filter(|kind| **kind != Type::Undefined));
        let is_defined = is_defined(&self.type_name());
        match defined[..] {
            [only] => (self.part_of_type(only), only.clone()),
            _ if defined.iter().all(|kind| kind.is_guid()) => {
                (format!("({})::uuid", when(Some(&is_defined), &self.sql)), Type::Uuid)
            }
            _ => (when(Some(&is_defined), &self.sql), Type::Text),
        }
    }
}

fn is_defined(type_name: &str) -> String {
    format!("{type_name} <> {}", literal(UNDEFINED))
}

pub(super) fn when(condition: Option<&str>, value: &str) -> String {
    condition
        .map_or(value.to_owned(), |condition| format!("case when {condition} then {value} end"))
}

/// A condition that fails with `problem` and then `detail`. `detail` must come from a row, or
/// PostgreSQL would fail while it plans.
pub(super) fn raise(problem: &str, detail: &str) -> String {
    format!("({} || {detail})::boolean", literal(&format!("{RAISED}{problem}")))
}
