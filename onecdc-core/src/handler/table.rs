use std::fmt;

use md5::{Digest, Md5};
use serde::ser::{Error as _, Serialize, Serializer};
use uuid::Uuid;

use crate::ledger::Stamp;
use crate::{ColumnType, Value};

/// A table under its names in the database.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    /// A source's schema, or `marts`.
    pub schema: String,
    /// The table.
    pub table: String,
}

/// A table as handlers see it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FollowedTable {
    /// Its names in the database.
    pub name: TableName,
    /// Its name in 1C. A mart has none.
    pub name_in_1c: Option<String>,
    /// All but the service columns.
    pub columns: Vec<FollowedColumn>,
    /// The columns that tell rows apart. Those of a mart can be null, which is a value like any.
    pub key: Vec<usize>,
}

/// One column of a [`FollowedTable`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FollowedColumn {
    /// Its name in the database.
    pub name: String,
    /// The type of its values. A `date` comes as its midnight, a `timestamptz` in UTC, a float as
    /// its shortest exact digits, an array as JSON, and any other type that 1C lacks as text.
    pub kind: ColumnType,
    /// The database's own type, such as `numeric(15,2)`, `date` or `double precision`.
    pub sql_type: String,
    /// Whether it can be null.
    pub is_nullable: bool,
    /// Its comment, which in a replica begins with its name in 1C.
    pub comment: Option<String>,
}

/// The latest version of one row.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedRow {
    /// One value for each of the table's columns.
    pub values: Vec<Value>,
    /// The commit that wrote it. A later version has a greater one.
    pub stamp: Stamp,
    /// Whether it is flagged in the replica, or has left its mart.
    pub is_deleted: bool,
    /// Whether a page wrote this version (a load, or a re-read by key), or a mart's first build.
    pub is_from_load: bool,
    /// Whether this is the row's first version.
    pub is_new: bool,
    /// Whether a page added the row although it is no history: its object was loaded already, and
    /// no packet is expected to bring it.
    pub is_new_in_1c: bool,
}

impl TableName {
    /// The table `schema.table`.
    pub fn new(schema: impl Into<String>, table: impl Into<String>) -> Self {
        Self { schema: schema.into(), table: table.into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.table)
    }
}

impl FollowedTable {
    /// A table with no name in 1C. `key` indexes `columns`.
    pub fn new(name: TableName, columns: Vec<FollowedColumn>, key: Vec<usize>) -> Self {
        Self { name, name_in_1c: None, columns, key }
    }

    /// Names one version of one row: the same whenever it is read, and different for any other.
    pub fn version_id(&self, row: &ChangedRow) -> Uuid {
        let mut digest = Md5::new_with_prefix(row.stamp.0.to_be_bytes());
        digest.update(self.name.to_string());
        for value in self.key.iter().map(|&column| &row.values[column]) {
            digest.update([0, u8::from(value.is_null())]);
            digest.update(value.to_string());
        }
        Uuid::from_bytes(digest.finalize().into())
    }

    /// The row as a JSON object, by column. Numbers keep all their digits.
    pub fn row_json<'a>(&'a self, row: &'a ChangedRow) -> impl Serialize + 'a {
        Fields(self.columns.iter().zip(&row.values))
    }

    /// The row's key, in the form of [`FollowedTable::row_json`].
    pub fn key_json<'a>(&'a self, row: &'a ChangedRow) -> impl Serialize + 'a {
        Fields(self.key.iter().map(|&column| (&self.columns[column], &row.values[column])))
    }
}

impl FollowedColumn {
    /// A nullable column with no comment.
    pub fn new(name: &str, kind: ColumnType, sql_type: &str) -> Self {
        let (name, sql_type) = (name.to_owned(), sql_type.to_owned());
        Self { name, kind, sql_type, is_nullable: true, comment: None }
    }
}

impl ChangedRow {
    /// A live row that a packet changed.
    pub fn new(values: Vec<Value>, stamp: Stamp) -> Self {
        Self {
            values,
            stamp,
            is_deleted: false,
            is_from_load: false,
            is_new: false,
            is_new_in_1c: false,
        }
    }
}

struct Fields<I>(I);

impl<'a, I: Iterator<Item = (&'a FollowedColumn, &'a Value)> + Clone> Serialize for Fields<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone().map(|(column, value)| (&column.name, Cell(value))))
    }
}

struct Cell<'a>(&'a Value);

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let verbatim = |json| serde_json::from_str::<&serde_json::value::RawValue>(json);
        match self.0 {
            Value::Null => serializer.serialize_none(),
            Value::Boolean(value) => serializer.serialize_bool(*value),
            Value::Integer(value) => serializer.serialize_i64(*value),
            Value::Text(text) => serializer.serialize_str(text),
            Value::Uuid(uuid) => uuid.serialize(serializer),
            Value::DateTime(_) => serializer.collect_str(self.0),
            Value::Number(number) => {
                verbatim(number.as_str()).map_err(S::Error::custom)?.serialize(serializer)
            }
            Value::Json(json) => verbatim(json).map_err(S::Error::custom)?.serialize(serializer),
        }
    }
}
