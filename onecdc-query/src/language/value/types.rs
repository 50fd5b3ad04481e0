//! 1C's types.

use std::fmt;

use onecdc_core::ColumnType;

use crate::Class;
use crate::sql::UNDEFINED;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Type {
    Null,
    /// Of a parameter that a check was not given. It fits everywhere.
    Unknown,
    Undefined,
    Boolean,
    Number,
    Date,
    /// Also a member of an enumeration.
    Text,
    Uuid,
    /// With its object's name in `$metadata`, where that is known.
    Reference(Option<String>),
    Composite(Choice),
    /// What `ТИП` and `ТИПЗНАЧЕНИЯ` give.
    Name,
    /// `МоментВремени`, as text that sorts.
    Moment,
    Storage,
    Structure,
}

/// What a composite can hold.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Choice {
    Any,
    Documents,
    Of(Vec<Type>),
}

impl Choice {
    pub(crate) fn has_only_references(&self) -> bool {
        match self {
            Self::Any => false,
            Self::Documents => true,
            Self::Of(types) => types.iter().all(|kind| matches!(kind, Type::Reference(_))),
        }
    }

    pub(crate) fn allows(&self, kind: &Type) -> bool {
        match (self, kind) {
            (Self::Any, _) | (Self::Documents, Type::Reference(None)) => true,
            (Self::Documents, Type::Reference(Some(object))) => object.starts_with("Document_"),
            (Self::Documents, _) => false,
            (Self::Of(types), _) => types.iter().any(|own| own.is_like(kind)),
        }
    }
}

impl Type {
    /// The type that holds values of both.
    pub(crate) fn with(self, other: &Self) -> Self {
        let choices = |kind: &Self| match kind {
            Self::Composite(Choice::Of(types)) => Some(types.clone()),
            Self::Composite(_) => None,
            simple => Some(vec![simple.clone()]),
        };
        let are_documents = |kind: &Self| {
            *kind == Self::Composite(Choice::Documents)
                || choices(kind)
                    .is_some_and(|all| all.iter().all(|it| Choice::Documents.allows(it)))
        };
        match (&self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Null, _) => other.clone(),
            _ if self == *other || *other == Self::Null => self,
            _ if self.is_like(other) => Self::Reference(None),
            _ => Self::Composite(match choices(&self).zip(choices(other)) {
                Some((mut all, more)) => {
                    all.extend(Vec::from_iter(more.into_iter().filter(|it| !all.contains(it))));
                    Choice::Of(all)
                }
                None if are_documents(&self) && are_documents(other) => Choice::Documents,
                None => Choice::Any,
            }),
        }
    }

    /// Whether both may be one simple type. A reference with no known target may be any.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Composite(_), _) => false,
            (Self::Reference(None), kind) | (kind, Self::Reference(None)) => kind.is_guid(),
            _ => self == other,
        }
    }

    pub(crate) fn is_guid(&self) -> bool {
        matches!(self, Self::Uuid | Self::Reference(_))
    }

    pub(crate) fn is_always_null(&self) -> bool {
        matches!(self, Self::Null | Self::Unknown)
    }

    /// As a composite names it in the replica.
    pub(crate) fn stored_name(&self) -> &str {
        match self {
            Self::Null | Self::Unknown | Self::Composite(_) => "Null",
            Self::Undefined => UNDEFINED,
            Self::Boolean => "Boolean",
            Self::Number => "Double",
            Self::Date => "DateTime",
            Self::Text => "String",
            Self::Uuid => "Guid",
            Self::Reference(object) => object.as_deref().unwrap_or("UnavailableEntities"),
            Self::Name => "Type",
            Self::Moment => "PointInTime",
            Self::Storage => "ValueStorage",
            Self::Structure => "Structure",
        }
    }

    pub(crate) fn column_type(&self) -> ColumnType {
        match self {
            Self::Boolean => ColumnType::Boolean,
            Self::Number => ColumnType::Number,
            Self::Date => ColumnType::DateTime,
            Self::Uuid | Self::Reference(_) => ColumnType::Uuid,
            Self::Composite(choice) if choice.has_only_references() => ColumnType::Uuid,
            Self::Structure => ColumnType::Json,
            _ => ColumnType::Text,
        }
    }

    pub(crate) fn sql_name(&self) -> &'static str {
        match self.column_type() {
            ColumnType::DateTime => "timestamp",
            other => crate::sql::type_name(other),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null | Self::Unknown => "NULL",
            Self::Undefined => "НЕОПРЕДЕЛЕНО",
            Self::Boolean => "a boolean",
            Self::Number => "a number",
            Self::Date => "a date",
            Self::Text => "text",
            Self::Uuid => "a GUID",
            Self::Reference(None) => "a reference",
            Self::Reference(Some(object)) => {
                let (class, name) = object.split_once('_').unwrap_or_default();
                let class = Class::find(class).map_or(class, |class| class.russian());
                return write!(f, "a reference to {class}.{name}");
            }
            Self::Composite(_) => "a composite value",
            Self::Name => "a type",
            Self::Moment => "a point in time",
            Self::Storage => "a value storage",
            Self::Structure => "a structure",
        })
    }
}
