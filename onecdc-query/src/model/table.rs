use std::fmt;

use onecdc_core::names::IS_DELETED_OR_EMPTY;
use onecdc_core::{ColumnType, Error, Kind, Result};

use super::{Class, Column, Field, Name, Role};
use crate::sql::{literal, qualified};

/// An object's own table, or one of its tabular sections. It prints as `Документ.Заказ.Товары`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    /// Its object's class.
    pub(crate) class: Class,
    /// Its object's name without the class, as in `Заказ`.
    pub(crate) name: String,
    /// The tabular section that it is.
    pub(crate) section: Option<Name>,
    /// Its object's name in `$metadata`, as in `Document_Заказ`. Composites name their type so.
    pub object: String,
    /// Its own name in `$metadata`, as in `Document_Заказ_Товары`.
    pub(crate) declared_name: String,
    /// In the order of `$metadata`.
    pub(crate) fields: Vec<Field>,
    pub(super) schema: String,
    /// The names in the replica of the table and of its `gone_on`.
    pub(super) stored: Option<(String, String)>,
    /// Of its object. A view or a function follows a table or a column that is renamed, so SQL that
    /// was written before the last of these reads what is no longer kept up to date.
    pub(crate) retirements: i32,
}

impl Table {
    /// The field with this name, in either language and in any case.
    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name.matches(name))
    }

    /// The standard field with this English name, such as `Ref` or `Period`.
    pub(crate) fn standard(&self, english: &str) -> Option<&Field> {
        self.with_role(Role::Standard).find(|field| field.name.english == english)
    }

    /// Its dimensions, its resources and so on.
    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(move |field| field.role == role)
    }

    /// Whether references can point at its rows.
    pub(crate) fn has_references(&self) -> bool {
        self.section.is_none() && self.class.has_references()
    }

    /// Whether the replica has it.
    pub fn is_stored(&self) -> bool {
        self.stored.is_some()
    }

    /// Its name in the replica's schema, not quoted.
    pub(crate) fn stored_name(&self) -> Option<&str> {
        self.stored.as_ref().map(|stored| stored.0.as_str())
    }

    /// Fails unless the replica has it.
    pub(crate) fn require_stored(&self) -> Result<()> {
        if self.is_stored() {
            return Ok(());
        }
        Err(Error::new(Kind::NotFound, format!("{self} is not replicated")).with_remedy(format!(
            "Run `onecdc load {}`, and add it to the exchange plan or to `watch`",
            self.object
        )))
    }

    /// Fails unless the replica has this field of it, or of one of its virtual tables.
    pub(crate) fn require_field(&self, field: &Field) -> Result<()> {
        self.require_stored()?;
        if field.is_stored {
            return Ok(());
        }
        let mut remedy = format!("Take it out of `exclude`, or run `onecdc load {}`", self.object);
        if self.class == Class::AccountingRegister {
            remedy += ". The sides of a balance need the chart of accounts. Subconto and \
                       expanded balances also need `subconto = true`, and the chart of \
                       characteristic types that holds the kinds of subconto. Publish and load \
                       both charts. Expanded balances need every dimension, so `exclude` none";
        }
        let problem = format!("{self}.{} is not replicated", field.name);
        Err(Error::new(Kind::NotFound, problem).with_remedy(remedy))
    }

    /// What stands for it in `FROM`, before an alias. It has the rows that are gone too: add
    /// [`Table::is_shown`].
    pub(crate) fn relation(&self) -> String {
        match self.stored_name() {
            Some(name) if self.retirements == 0 => qualified(&self.schema, name),
            // Under the same names, only this tells whoever compares texts to make a view anew.
            Some(name) => format!("{} /* {} */", qualified(&self.schema, name), self.retirements),
            None => "(select where false)".to_owned(),
        }
    }

    /// The condition that 1C shows the row. It shows marked items, unposted documents and inactive
    /// records.
    pub(crate) fn is_shown(&self, alias: &str) -> String {
        match &self.stored {
            Some((_, gone_on)) => {
                format!("{} is null", Column::new(gone_on, ColumnType::DateTime).sql(alias))
            }
            None => "true".to_owned(),
        }
    }

    /// The condition that a register's record counts in its virtual tables.
    pub(crate) fn is_active(&self, alias: &str) -> String {
        format!("not {}", self.flag().sql(alias))
    }

    pub(crate) fn flag(&self) -> Column {
        Column { exists: self.is_stored(), ..Column::new(IS_DELETED_OR_EMPTY, ColumnType::Boolean) }
    }

    /// A condition that is true if the replica has all of the object from the date `from` on, or
    /// for all time, and otherwise raises an error that says why. It is evaluated once.
    pub(crate) fn guard(&self, from: Option<&str>) -> String {
        let function = qualified(&self.schema, "onecdc_require_loaded");
        let (object, from) = (literal(&self.object), from.unwrap_or("null"));
        format!("{function}({object}, {from}, {})", self.retirements)
    }

    /// The condition that joins this table, as `alias`, to a reference to it.
    pub(crate) fn is_target(&self, alias: &str, reference: &str) -> String {
        match self.standard("Ref") {
            Some(own) => {
                format!("{} = {reference} and {}", own.value.sql(alias), self.is_shown(alias))
            }
            None => "false".to_owned(),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class.russian(), self.name)?;
        self.section.iter().try_for_each(|section| write!(f, ".{section}"))
    }
}
