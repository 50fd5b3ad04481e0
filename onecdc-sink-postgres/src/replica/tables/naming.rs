//! Finds the rows of an entry, whatever its document's type is called.

use onecdc_core::Table;

use super::StoredTable;
use crate::schema::{identifier, literal};

/// The columns that tell which entry a row belongs to.
pub(crate) fn naming_columns(table: &Table) -> Vec<usize> {
    table.owning_document().map_or_else(|| table.owner.clone(), |(guid, _)| vec![guid])
}

impl StoredTable {
    /// [`naming_columns`], by their names in the database.
    pub(crate) fn naming_columns(&self) -> Vec<&str> {
        naming_columns(&self.declared).into_iter().map(|at| self.columns[at].as_str()).collect()
    }

    /// The condition that a row belongs to one of these entries, of which there is at least one.
    pub(crate) fn belongs_to(&self, entries: &[Vec<String>]) -> String {
        let list = |items: Vec<String>| format!("({})", items.join(", "));
        let entry = |parts: &Vec<String>| list(parts.iter().map(|part| literal(part)).collect());
        let columns = list(self.naming_columns().into_iter().map(identifier).collect());
        format!("{columns} in {}", list(entries.iter().map(entry).collect()))
    }
}
