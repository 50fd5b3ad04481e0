//! What the compiler is told, and what it gives.

use onecdc_core::{Column, Error, Value};

/// Begins the text that a query's SQL fails to cast, which is its only way to raise an error.
pub(super) const RAISED: &str = "onecdc: ";

/// What the SQL is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To be run, with its parameters bound.
    Run,
    /// Only to be planned. Parameters may be missing, and objects need not be replicated.
    Check,
    /// To define a mart, which has no order and cannot bind: parameters become quoted literals.
    Mart,
}

/// How to compile.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// What the SQL is for.
    pub purpose: Purpose,
    /// Names, and values as a person writes them. A name that comes again makes a list.
    pub parameters: Vec<(String, String)>,
    /// Whether the database's `lower` knows Cyrillic, as it does in any locale but `C`. If not, a
    /// slower way is taken. [`Options::LOCALE_TEST`] asks.
    pub knows_cyrillic: bool,
}

/// One `SELECT`, and what it needs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Compiled {
    /// The statement.
    pub sql: String,
    /// For `$1` and the rest. Bind a number as text.
    pub parameters: Vec<Value>,
    /// The columns of its result, under their whole names: PostgreSQL cuts long ones.
    pub columns: Vec<Column>,
    /// The objects that it names or that its dots read, as in `$metadata`.
    pub objects: Vec<String>,
    /// The tables and columns that it reads, as in `$metadata`. A table may come with no column.
    /// For a virtual table, they are those of its register.
    pub reads: Vec<(String, String)>,
    /// The tables and fields that the replica lacks, as in 1C. Only a check has any.
    pub not_replicated: Vec<String>,
    /// To be tested before it is run.
    pub preconditions: Vec<Precondition>,
    /// What the language allows, and is likely a slip.
    pub warnings: Vec<String>,
}

/// Something that only the data can tell, such as whether a predefined item exists.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Precondition {
    /// A `SELECT` of one boolean, with no parameters.
    pub sql: String,
    /// What is wrong if it gives false.
    pub error: Error,
}

impl Options {
    /// A `SELECT` of the value for [`Options::knows_cyrillic`].
    pub const LOCALE_TEST: &str = "select lower('Я') = 'я'";

    /// With no parameters.
    pub fn new(purpose: Purpose) -> Self {
        Self { purpose, parameters: Vec::new(), knows_cyrillic: true }
    }

    /// Adds a parameter.
    #[must_use]
    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        self.parameters.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// The problem, if this message of PostgreSQL's is one that a compiled query raised on purpose.
pub fn raised_problem(message: &str) -> Option<&str> {
    Some(message.split_once(&format!("\"{RAISED}"))?.1.trim_end_matches('"'))
}
