//! Extracts: the result of one query, from any number of sources, in one table.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};

#[doc(no_inline)]
pub use crate::compat::extract::*;
use crate::queue::Checkpoint;
use crate::runs::RunId;
use crate::{Batch, Column, Object, Result, Value};

/// A query that yields flat rows. Its expressions are OData text, and are sent as they are.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RowQuery {
    /// An object, a tabular section, or a virtual table such as `AccumulationRegister_X/Balance`.
    pub set: String,
    /// The names and values of a virtual table's parameters.
    pub parameters: Vec<(String, String)>,
    /// Which rows to keep.
    pub filter: Option<String>,
    /// Which fields to read. With none, all.
    pub fields: Vec<String>,
}

/// What a [`RowQuery`] yields.
#[non_exhaustive]
pub struct QueryResult {
    /// Its one table has the key, if the rows have one, and at least the fields asked for. It is
    /// named after the table that the rows come from, followed by `/Function` if they are computed.
    pub object: Arc<Object>,
    /// One entry for each row. An entry that changes meanwhile can come twice.
    pub batches: BoxStream<'static, Result<Batch>>,
}

impl QueryResult {
    /// These rows of `object`.
    pub fn new(object: Arc<Object>, batches: BoxStream<'static, Result<Batch>>) -> Self {
        Self { object, batches }
    }
}

/// What becomes of a source's earlier rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// They stay.
    Append,
    /// They are deleted.
    Replace,
    /// They move to `<table>_history`.
    Archive,
}

/// Where the rows of an extract go.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// The table's schema.
    pub schema: String,
    /// The table's name.
    pub table: String,
    /// What becomes of earlier rows.
    pub mode: Mode,
}

impl Target {
    /// The table `schema.table`.
    pub fn new(schema: String, table: String, mode: Mode) -> Self {
        Self { schema, table, mode }
    }

    /// The name of the table that [`Mode::Archive`] moves rows to.
    pub fn history(&self) -> String {
        format!("{}_history", self.table)
    }
}

/// The rows that one run read from one source.
#[non_exhaustive]
pub struct ExtractedRows<'a> {
    /// The source's name.
    pub source: &'a str,
    /// The run.
    pub run: RunId,
    /// What each row holds.
    pub columns: Vec<Column>,
    /// In batches. They may be slow to come, and may end with an error.
    pub rows: BoxStream<'a, Result<Vec<Vec<Value>>>>,
    /// The [id](crate::rules::Rules::id) of the rules under which they were read.
    #[doc(hidden)]
    pub rules: Option<String>,
}

impl<'a> ExtractedRows<'a> {
    /// Rows with these fields.
    pub fn new(
        source: &'a str,
        run: RunId,
        columns: Vec<Column>,
        rows: BoxStream<'a, Result<Vec<Vec<Value>>>>,
    ) -> Self {
        Self { source, run, columns, rows, rules: None }
    }
}

/// A database that holds the tables of extracts, and the job queue.
#[async_trait]
pub trait ExtractStore: Send + Sync {
    /// Creates or widens the table, and commits the rows, the fate of the source's earlier rows
    /// and `done` together, or none of them. It counts the rows into `done`.
    ///
    /// It holds no connection and no lock while it waits for rows.
    async fn store(
        &self,
        target: &Target,
        extracted: ExtractedRows<'_>,
        done: Checkpoint,
    ) -> Result<u64>;
}

/// A query in 1C's language, which an extract runs on a source's replica and not on its base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rule {
    /// The query.
    pub text: String,
    /// Names, and values as a person writes them.
    pub parameters: Vec<(String, String)>,
}

impl Rule {
    /// This query, with these parameters.
    pub fn new(text: String, parameters: Vec<(String, String)>) -> Self {
        Self { text, parameters }
    }
}

/// What a [`Rule`] yields.
#[non_exhaustive]
pub struct RuleResult {
    /// What each row holds.
    pub columns: Vec<Column>,
    /// The tables and columns that the rows are made of, as in `$metadata`.
    pub reads: Vec<(String, String)>,
    /// In batches.
    pub rows: BoxStream<'static, Result<Vec<Vec<Value>>>>,
}

impl RuleResult {
    /// These rows.
    pub fn new(
        columns: Vec<Column>,
        reads: Vec<(String, String)>,
        rows: BoxStream<'static, Result<Vec<Vec<Value>>>>,
    ) -> Self {
        Self { columns, reads, rows }
    }
}

/// Runs [`Rule`]s.
#[async_trait]
pub trait RuleReader: Send + Sync {
    /// The result on this source's replica.
    async fn read(&self, source: &str, rule: &Rule) -> Result<RuleResult>;
}
