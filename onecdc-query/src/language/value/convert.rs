//! Into composites and out of them.

use super::{Ambiguity, Choice, Empty, Type, Value, is_defined, when};
use crate::sql::{EMPTY_REFERENCE, literal};

/// What OData may call a number in a composite.
const NUMBERS: &str = "('Double', 'Decimal', 'Int16', 'Int32', 'Int64')";
const NOT_TEXT: &str =
    "('Undefined', 'Boolean', 'DateTime', 'Double', 'Decimal', 'Int16', 'Int32', 'Int64')";

impl Value {
    /// The same value under a type that holds it.
    pub(crate) fn widened(self, kind: &Type) -> Self {
        if self.kind.is_always_null() || kind.is_always_null() {
            return Self::null(kind.clone());
        }
        let own = self.restored();
        let Type::Composite(choice) = kind else { return Self { kind: kind.clone(), ..own } };
        let holds_guid = own.kind.column_type() == onecdc_core::ColumnType::Uuid;
        let guid = if holds_guid { Some(own.sql.clone()) } else { own.guid.clone() };
        let mut value = Self::new(kind.clone(), own.sql.clone());
        value.type_name = Some(own.type_name());
        value.ambiguity = own.ambiguity;
        value.ambiguity.hides_types |= matches!(own.kind, Type::Text | Type::Reference(None));
        if !choice.has_only_references() {
            (value.sql, value.guid) = (own.as_text(), guid.or(Some("null::uuid".to_owned())));
        }
        value
    }

    /// All under one type.
    pub(crate) fn unified(values: Vec<Self>) -> Vec<Self> {
        let kind = values.iter().fold(Type::Null, |kind, value| kind.with(&value.kind));
        values.into_iter().map(|value| value.widened(&kind)).collect()
    }

    /// One value made of several, part by part.
    pub(crate) fn combined(values: Vec<Self>, combine: impl Fn(Vec<&str>) -> String) -> Self {
        let values = Self::unified(values);
        let Some(first) = values.first().cloned() else { return Self::null(Type::Null) };
        let mut parts = Vec::from_iter(values.iter().map(Self::parts));
        let value = first.map(|_| {
            combine(parts.iter_mut().filter_map(Iterator::next).map(String::as_str).collect())
        });
        Self { ambiguity: Ambiguity::of(&values), ..value }
    }

    /// As a composite stores it.
    pub(crate) fn as_text(&self) -> String {
        let value = self.exact();
        match self.kind {
            Type::Number => format!("trim_scale({value})::text"),
            Type::Date => format!("to_char({value}, 'YYYY-MM-DD\"T\"HH24:MI:SS')"),
            // `НЕОПРЕДЕЛЕНО` has no text, but among recorders it has a GUID of zeros.
            Type::Composite(Choice::Documents) if self.empty != Empty::Never => {
                let is_undefined = format!("not ({})", is_defined(&self.type_name()));
                format!("case when {is_undefined} then '' else {value}::text end")
            }
            _ if self.kind.sql_name() == "text" => value,
            _ => format!("{value}::text"),
        }
    }

    /// The condition that this composite holds a value of a simple type.
    pub(crate) fn holds(&self, kind: &Type) -> String {
        let name = self.type_name();
        let is_reference = || match &self.guid {
            Some(guid) => format!("({guid} is not null or {} = {EMPTY_REFERENCE}::text)", self.sql),
            None => "true".to_owned(),
        };
        match kind {
            Type::Number => format!("({name} in {NUMBERS})"),
            // The rest are members of enumerations.
            Type::Text => self.unless_null(&format!(
                "({name} = 'String' or {name} not in {NOT_TEXT} and not {})",
                is_reference()
            )),
            Type::Reference(None) => {
                self.unless_null(&format!("({name} <> 'String' and {})", is_reference()))
            }
            _ => format!("({name} = {})", literal(kind.stored_name())),
        }
    }

    /// What this composite holds if that is of this type, and otherwise null.
    pub(crate) fn part_of_type(&self, kind: &Type) -> String {
        let holds = self.holds(kind);
        match (kind, &self.guid) {
            (Type::Reference(_), Some(guid)) => {
                when(Some(&holds), &format!("coalesce({guid}, {EMPTY_REFERENCE})"))
            }
            (Type::Reference(_), None) => when(Some(&holds), &self.sql),
            // The cast stands outside, so that it never meets another type's text.
            _ => format!("({})::{}", when(Some(&holds), &self.as_text()), kind.sql_name()),
        }
    }

    /// `ВЫРАЗИТЬ`: the value if it is of this simple type, and otherwise `NULL`. `None` if it never is.
    pub(crate) fn narrowed(self, kind: &Type) -> Option<Self> {
        match &self.kind {
            Type::Null | Type::Unknown => Some(Self::null(kind.clone())),
            Type::Composite(choice) if choice.allows(kind) => {
                let empty = if self.empty == Empty::Never { Empty::Never } else { Empty::AsItself };
                Some(Self {
                    origin: self.origin,
                    empty,
                    ambiguity: Ambiguity { hides_types: false, ..self.ambiguity },
                    ..Self::new(kind.clone(), self.part_of_type(kind))
                })
            }
            own if own.is_like(kind) => Some(Self { kind: kind.clone(), ..self }),
            _ => None,
        }
    }

    /// `ТИПЗНАЧЕНИЯ`.
    pub(crate) fn type_of(&self) -> Self {
        let mut name = self.type_name();
        if self.guid.is_some() {
            name = format!("case when {name} in {NUMBERS} then 'Double' else {name} end");
        }
        Self::new(Type::Name, format!("coalesce({name}, 'Null')"))
    }
}
