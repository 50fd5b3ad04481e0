use std::collections::HashMap;

use onecdc_core::ColumnType;

/// What one source's replica has. Excluded tables and columns are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stored {
    /// The replica's schema.
    pub schema: String,
    /// The tables that exist, by their names in `$metadata`.
    pub tables: HashMap<String, StoredTable>,
}

/// A table of the replica.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StoredTable {
    /// Its name in the database.
    pub name: String,
    /// The name of its service column `gone_on`.
    pub gone_on: String,
    /// Of an object's own table: how often a table or a column of that object has made way for a
    /// new one of the same name.
    pub retirements: i32,
    /// The columns that exist, by their names in `$metadata`.
    pub columns: HashMap<String, StoredColumn>,
}

/// A column of the replica.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredColumn {
    /// Its name in the database.
    pub name: String,
    /// What it holds.
    pub kind: ColumnType,
}

impl StoredColumn {
    /// Whether it holds what `$metadata` declares. After a change of type it does not, until the
    /// table is altered. The Python `onecdc` made text columns for structures.
    pub(super) fn holds(&self, declared: ColumnType) -> bool {
        self.kind == declared
            || (self.kind.is_numeric() && declared.is_numeric())
            || (self.kind, declared) == (ColumnType::Text, ColumnType::Json)
    }
}
