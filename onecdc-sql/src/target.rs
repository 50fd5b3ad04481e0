use onecdc_core::names::{EXCHANGE_MESSAGE_NO, INSERTED_ON, IS_DELETED_OR_EMPTY, MERGED_ON};
use onecdc_core::{ColumnType, Table};
use sea_query::{
    ColumnDef, Expr, Index, IndexCreateStatement, IntoTableRef, TableCreateStatement, TableRef,
};

use crate::Dialect;

/// The staged column that says which change of the transaction a row came from.
pub const POSITION: &str = "position";
pub(crate) const STAGED_FLAG: &str = "is_flagged";

/// A table of 1C under its names in a database.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Target<'a> {
    /// Its schema, where the database has such.
    pub schema: Option<&'a str>,
    /// Its name.
    pub name: &'a str,
    /// The name of each of the declared columns.
    pub columns: &'a [String],
    /// As 1C declares it.
    pub declared: &'a Table,
    /// The name of its service column [`GONE_ON`](onecdc_core::names::GONE_ON), if it is to have
    /// one. By default it has none.
    pub gone_on: Option<&'a str>,
    /// The database that its types and statements are for. PostgreSQL by default.
    pub dialect: Dialect,
}

/// A staged column is named after its place, so no name of 1C's can collide with ours.
pub(crate) fn staged_name(column: usize) -> String {
    format!("c{column}")
}

impl<'a> Target<'a> {
    /// A table in no schema.
    pub fn new(name: &'a str, columns: &'a [String], declared: &'a Table) -> Self {
        Self { schema: None, name, columns, declared, gone_on: None, dialect: Dialect::Postgres }
    }

    /// The table, for statements of your own.
    pub fn table(&self) -> TableRef {
        match self.schema {
            Some(schema) => (schema.to_owned(), self.name.to_owned()).into_table_ref(),
            None => self.name.to_owned().into_table_ref(),
        }
    }

    /// The definition of one declared column.
    pub fn column(&self, column: usize) -> ColumnDef {
        let kind = self.declared.columns[column].kind;
        self.dialect.column(&self.columns[column], kind, self.width(column))
    }

    /// How many characters a text column holds, if there is a limit. A key of InnoDB has 3,072
    /// bytes, of which a character takes 4, and a value of any other type at most 36.
    pub fn width(&self, column: usize) -> Option<usize> {
        let Table { key, owner, columns, .. } = self.declared;
        let is_text = |at: &&usize| columns[**at].kind == ColumnType::Text;
        let share = |index: &Vec<usize>| {
            let texts = index.iter().filter(is_text).count();
            768_usize.saturating_sub(9 * (index.len() - texts)) / texts
        };
        let is_limited = self.dialect == Dialect::MySql && is_text(&&column);
        [key, owner]
            .into_iter()
            .filter(|index| is_limited && index.contains(&column))
            .map(share)
            .min()
    }

    /// Creates the table, with its service columns and primary key.
    pub fn create(&self) -> TableCreateStatement {
        let mut create = sea_query::Table::create();
        for column in 0..self.columns.len() {
            create.col(self.column(column));
        }
        let mut key = Index::create();
        for &column in &self.declared.key {
            key.col(self.columns[column].clone());
        }
        create
            .table(self.table())
            .col(ColumnDef::new(IS_DELETED_OR_EMPTY).boolean())
            .col(ColumnDef::new(EXCHANGE_MESSAGE_NO).big_integer())
            .col(self.dialect.stamp_column(MERGED_ON))
            .col(self.dialect.stamp_column(INSERTED_ON));
        if let Some(column) = self.gone_on_column() {
            create.col(column);
        }
        create.primary_key(&mut key).take()
    }

    /// The definition of [`Target::gone_on`], to add it to a table that lacks it.
    pub fn gone_on_column(&self) -> Option<ColumnDef> {
        self.gone_on.map(|name| self.dialect.stamp_column(name))
    }

    /// Creates an index, to which SQLite needs you to give a name.
    pub fn index<'n>(&self, columns: impl IntoIterator<Item = &'n str>) -> IndexCreateStatement {
        let mut index = Index::create();
        for column in columns {
            index.col(column.to_owned());
        }
        index.table(self.table()).take()
    }

    /// Creates a staging table whose columns are the position, the flag, then all declared ones.
    pub fn create_staged_rows(&self, name: &str) -> TableCreateStatement {
        self.create_staged(name, true, 0..self.columns.len())
    }

    /// Creates a staging table whose columns are the position, then the entry's key.
    pub fn create_staged_keys(&self, name: &str) -> TableCreateStatement {
        self.create_staged(name, false, self.declared.owner.iter().copied())
    }

    fn create_staged(
        &self,
        name: &str,
        has_flag: bool,
        columns: impl Iterator<Item = usize>,
    ) -> TableCreateStatement {
        let mut create = sea_query::Table::create();
        create.temporary().table(name.to_owned()).col(ColumnDef::new(POSITION).big_integer());
        if has_flag {
            create.col(ColumnDef::new(STAGED_FLAG).boolean());
        }
        for (place, column) in columns.enumerate() {
            let kind = match self.declared.columns[column].kind {
                ColumnType::Int16 | ColumnType::Int32 => ColumnType::Int64,
                kind => kind,
            };
            create.col(self.dialect.column(&staged_name(place), kind, self.width(column)));
        }
        create
    }

    pub(crate) fn stored(&self, column: usize) -> Expr {
        self.stored_named(&self.columns[column])
    }

    pub(crate) fn stored_named(&self, column: &str) -> Expr {
        Expr::col((self.name.to_owned(), column.to_owned()))
    }
}
