//! Filters that are checked against `$metadata` and quoted as 1C wants.

use onecdc_core::{ColumnType, Error, Kind, Result, Table, Value};
use uuid::Uuid;

use crate::composite::is_composite;

/// A condition on the rows of a query. Start one with [`field`].
#[derive(Debug, Clone)]
pub struct Filter(Expression);

/// A field that is about to be compared.
#[derive(Debug, Clone)]
pub struct Field(String);

#[derive(Debug, Clone)]
enum Expression {
    Compare(String, &'static str, Value),
    RefersTo(String, String, Uuid),
    /// The values are distinct, so that halves of the list match disjoint rows.
    In(String, Vec<Value>),
    Join(&'static str, Box<[Expression; 2]>),
    AnyOf(Vec<Expression>),
    Not(Box<Expression>),
    Raw(String),
}

/// The field with this name in 1C.
pub fn field(name: &str) -> Field {
    Field(name.to_owned())
}

impl Field {
    fn compare(self, operator: &'static str, value: impl Into<Value>) -> Filter {
        Filter(Expression::Compare(self.0, operator, value.into()))
    }

    /// Equals `value`. Text is read as the field's type, so a GUID or a date can be given as text.
    pub fn eq(self, value: impl Into<Value>) -> Filter {
        self.compare("eq", value)
    }

    /// Differs from `value`.
    pub fn ne(self, value: impl Into<Value>) -> Filter {
        self.compare("ne", value)
    }

    /// Is less than `value`.
    pub fn lt(self, value: impl Into<Value>) -> Filter {
        self.compare("lt", value)
    }

    /// Is at most `value`.
    pub fn le(self, value: impl Into<Value>) -> Filter {
        self.compare("le", value)
    }

    /// Is greater than `value`.
    pub fn gt(self, value: impl Into<Value>) -> Filter {
        self.compare("gt", value)
    }

    /// Is at least `value`.
    pub fn ge(self, value: impl Into<Value>) -> Filter {
        self.compare("ge", value)
    }

    /// Equals one of `values`. A list too long for one URL is sent in several requests.
    pub fn is_in(self, values: impl IntoIterator<Item = impl Into<Value>>) -> Filter {
        let mut values: Vec<_> = values.into_iter().map(Into::into).collect();
        values.sort();
        values.dedup();
        Filter(Expression::In(self.0, values))
    }

    /// A composite field, such as `Recorder`, holds a reference to this entry of `object`.
    pub fn refers_to(self, object: &str, key: Uuid) -> Filter {
        Filter(Expression::RefersTo(self.0, object.to_owned(), key))
    }
}

impl Filter {
    /// OData text, sent unchecked. Never build it from text that you do not trust.
    pub fn raw(text: &str) -> Self {
        Self(Expression::Raw(text.to_owned()))
    }

    /// Both hold.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self(Expression::Join("and", Box::new([self.0, other.0])))
    }

    /// Either holds.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(Expression::Join("or", Box::new([self.0, other.0])))
    }

    /// One of `filters` holds. Unlike a chain of [`Filter::or`], it nests no parentheses.
    pub(crate) fn any_of(filters: impl IntoIterator<Item = Self>) -> Self {
        Self(Expression::AnyOf(filters.into_iter().map(|filter| filter.0).collect()))
    }

    /// The OData text, with `prefix` before each field.
    pub(crate) fn render(&self, table: &Table, prefix: &str) -> Result<String> {
        self.0.render(table, prefix)
    }

    /// Two shorter filters that share this one's rows between them, if there are such.
    pub(crate) fn halves(&self) -> Option<[Self; 2]> {
        Some(self.0.halves()?.map(Self))
    }
}

impl std::ops::Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        Self(Expression::Not(Box::new(self.0)))
    }
}

impl Expression {
    fn render(&self, table: &Table, prefix: &str) -> Result<String> {
        let compare = |name: &str, operator: &str, value| {
            Ok(format!("{prefix}{name} {operator} {}", literal(&operand(table, name, value)?)))
        };
        let nested = |inner: &Self| match inner {
            Self::Compare(..) | Self::RefersTo(..) => inner.render(table, prefix),
            _ => Ok(format!("({})", inner.render(table, prefix)?)),
        };
        match self {
            Self::Compare(name, operator, value) => compare(name, operator, value),
            Self::RefersTo(name, object, key) => {
                position(table, name)?;
                let object = literal(&object.as_str().into());
                Ok(format!("{prefix}{name} eq cast(guid'{key}', {object})"))
            }
            Self::In(_, values) if values.is_empty() => Ok("1 eq 0".to_owned()),
            Self::In(name, values) => {
                let each = values.iter().map(|value| compare(name, "eq", value));
                Ok(each.collect::<Result<Vec<_>>>()?.join(" or "))
            }
            Self::Join(word, sides) => {
                Ok(format!("{} {word} {}", nested(&sides[0])?, nested(&sides[1])?))
            }
            Self::AnyOf(each) => {
                Ok(each.iter().map(nested).collect::<Result<Vec<_>>>()?.join(" or "))
            }
            Self::Not(inner) => Ok(format!("not ({})", inner.render(table, prefix)?)),
            Self::Raw(text) => Ok(text.clone()),
        }
    }

    fn halves(&self) -> Option<[Self; 2]> {
        match self {
            Self::In(name, values) if values.len() > 1 => {
                let (first, second) = values.split_at(values.len() / 2);
                Some([first, second].map(|half| Self::In(name.clone(), half.to_vec())))
            }
            Self::Join("and", sides) => (0..2).find_map(|side| {
                let other = &sides[1 - side];
                let both = |half| Self::Join("and", Box::new([half, other.clone()]));
                Some(sides[side].halves()?.map(both))
            }),
            _ => None,
        }
    }
}

pub(crate) fn position(table: &Table, name: &str) -> Result<usize> {
    let declared = table.position(name).filter(|&at| !table.columns[at].is_derived);
    declared.ok_or_else(|| Error::new(Kind::Config, format!("{} has no field {name}", table.name)))
}

/// 1C silently matches nothing when a reference is compared with the wrong kind of literal.
fn operand(table: &Table, name: &str, value: &Value) -> Result<Value> {
    let kind = table.columns[position(table, name)?].kind;
    let wrong = |why: &str| Error::new(Kind::Config, format!("{}.{name} {why}", table.name));
    let is_composite = is_composite(table, name);
    match value {
        _ if is_composite && (kind == ColumnType::Uuid || matches!(value, Value::Uuid(_))) => {
            Err(wrong("can refer to several objects: compare it with `refers_to`"))
        }
        _ if is_composite || value.is_null() => Ok(value.clone()),
        _ => kind.parse(&value.to_string()).ok_or_else(|| wrong(&format!("takes a {kind}"))),
    }
}

pub(crate) fn literal(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Uuid(_) => format!("guid'{value}'"),
        Value::DateTime(_) => format!("datetime'{value}'"),
        Value::Text(text) | Value::Json(text) => format!("'{}'", text.replace('\'', "''")),
        Value::Boolean(_) | Value::Integer(_) | Value::Number(_) => value.to_string(),
    }
}
