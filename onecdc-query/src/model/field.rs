use onecdc_core::ColumnType;

use super::Name;
use crate::sql::{self, EMPTY_DATE, EMPTY_REFERENCE, UNDEFINED, identifier, literal};

/// One field as 1C sees it, and the one to three columns that hold it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Field {
    /// Without OData's `_Key`.
    pub(crate) name: Name,
    /// Its type.
    pub(crate) kind: FieldType,
    /// What it is to its table.
    pub(crate) role: Role,
    /// Its value. That of a composite is text, except for a recorder, whose value is its GUID.
    pub(crate) value: Column,
    /// Of a composite: the name of its value's type, such as `Catalog_Склады`, `String`, `Double`
    /// or `Undefined`.
    pub(crate) type_name: Option<Column>,
    /// Of a composite other than a recorder: the GUID, if it holds a reference that is not empty.
    pub(crate) guid: Option<Column>,
    /// Whether it is in the table's key. There an empty value is stored as it is, and not as null.
    pub(crate) is_key: bool,
    /// Whether the replica has it. If not, it reads as null.
    pub(crate) is_stored: bool,
    /// What a null stands for, outside a key.
    pub(crate) null_means: NullMeans,
}

/// What 1C has where a field's text or reference is null.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NullMeans {
    Empty,
    /// Of a composite, only where its type is null.
    Null,
    /// A posting has `NULL` in a dimension that its account does not keep, and the replica stores
    /// that as it does an empty value.
    Either,
}

/// The type of a [`Field`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum FieldType {
    /// A string, or a member of an enumeration: `$metadata` does not tell them apart.
    Text,
    /// A number. Its column may be an integer one.
    Number,
    /// True or false.
    Boolean,
    /// A date with its time.
    Date,
    /// A GUID that refers to nothing.
    Uuid,
    /// A reference, with its target's name in `$metadata` if that is published.
    Reference(Option<String>),
    /// A value of one of several types, which `$metadata` does not list.
    Composite,
    /// A value storage, as base64.
    Storage,
    /// A description of types, or the subconto of a posting, as JSON.
    Structure,
}

/// What a [`Field`] is to its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The platform declares it: `Ссылка`, `Период` and so on.
    Standard,
    /// A register's dimension. In totals, also an account or a subconto.
    Dimension,
    /// A resource of an accumulation or accounting register.
    Resource,
    /// Any other field. `$metadata` does not tell the resources of other registers from these.
    Attribute,
    /// A sum in a virtual table.
    Total,
}

/// A column of the replica, or of a virtual table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Column {
    /// Its name in SQL, not quoted.
    pub(crate) name: String,
    /// What it holds.
    pub(crate) kind: ColumnType,
    pub(crate) exists: bool,
}

impl Column {
    /// One that a subquery selects under this name.
    pub(crate) fn new(name: impl Into<String>, kind: ColumnType) -> Self {
        Self { name: name.into(), kind, exists: true }
    }

    /// Its value in the row `alias`.
    pub(crate) fn sql(&self, alias: &str) -> String {
        if self.exists {
            format!("{alias}.{}", identifier(&self.name))
        } else {
            format!("null::{}", sql::type_name(self.kind))
        }
    }

    /// The empty value of its type. A structure has none.
    pub(crate) fn empty_value(&self) -> &'static str {
        match self.kind {
            ColumnType::Uuid => EMPTY_REFERENCE,
            ColumnType::Text => "''",
            ColumnType::Boolean => "false",
            ColumnType::DateTime => EMPTY_DATE,
            ColumnType::Json => "null",
            ColumnType::Int16 | ColumnType::Int32 | ColumnType::Int64 | ColumnType::Number => "0",
        }
    }
}

impl Field {
    /// A field of one column that a subquery selects.
    pub(crate) fn new(name: Name, kind: FieldType, role: Role, value: Column) -> Self {
        Self {
            name,
            kind,
            role,
            value,
            type_name: None,
            guid: None,
            is_key: false,
            is_stored: true,
            null_means: NullMeans::Empty,
        }
    }

    /// Its value, and then the type and the GUID of a composite.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column> {
        [&self.value].into_iter().chain(&self.type_name).chain(&self.guid)
    }

    pub(crate) fn columns_mut(&mut self) -> impl Iterator<Item = &mut Column> {
        [&mut self.value].into_iter().chain(&mut self.type_name).chain(&mut self.guid)
    }

    /// The column that joins it to its target's `Ссылка`, if it can hold a reference.
    pub(crate) fn reference(&self) -> Option<&Column> {
        match self.kind {
            FieldType::Reference(_) => Some(&self.value),
            FieldType::Composite => Some(self.guid.as_ref().unwrap_or(&self.value)),
            _ => None,
        }
    }

    /// Whether it is a recorder, or the document of a journal's line, if it is a composite.
    pub(crate) fn holds_document(&self) -> bool {
        self.role == Role::Standard && matches!(&*self.name.english, "Recorder" | "Ref")
    }

    /// Whether the replica stores its empty value as null.
    pub(crate) fn stores_empty_as_null(&self) -> bool {
        !self.is_key && matches!(self.value.kind, ColumnType::Uuid | ColumnType::Text)
    }

    /// Its value as 1C has it, with empty text or the empty reference in place of null. Take it
    /// before any outer join, whose null is a real one.
    pub(crate) fn restored(&self, alias: &str) -> String {
        let value = self.value.sql(alias);
        if self.stores_empty_as_null() {
            format!("coalesce({value}, {})", self.value.empty_value())
        } else {
            value
        }
    }

    /// Of a composite: the name of its value's type, which is never null.
    pub(crate) fn restored_type(&self, alias: &str) -> Option<String> {
        let name = self.type_name.as_ref()?.sql(alias);
        Some(format!("coalesce(nullif({name}, ''), {})", literal(UNDEFINED)))
    }

    /// The same field, after a subquery has selected its columns under their names.
    pub(crate) fn selected(&self) -> Self {
        let mut field = self.clone();
        field.columns_mut().for_each(|column| column.exists = true);
        field
    }
}
