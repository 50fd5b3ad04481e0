//! 1C's query language: text, then a syntax tree, then names and types resolved into SQL.
//!
//! ```
//! use onecdc_query::language::{Options, Purpose, Query};
//! use onecdc_query::{Model, Stored};
//!
//! let model = Model::new(Default::default(), &Stored::default());
//! let options = Options::new(Purpose::Run).with_parameter("Цена", "7");
//! let compiled = Query::parse("ВЫБРАТЬ &Цена / 2 КАК Половина")?.compile(&model, &options)?;
//! assert_eq!(compiled.columns[0].name, "Половина");
//! assert_eq!(compiled.parameters.len(), 1);
//! # Ok::<(), onecdc_core::Error>(())
//! ```

mod compiled;
mod file;
mod mistake;
mod resolve;
mod syntax;
mod value;

use onecdc_core::Result;

pub use compiled::{Compiled, Options, Precondition, Purpose, raised_problem};
pub use file::read_text;

use crate::Model;

/// A query, or a batch of them, whose syntax is right.
#[derive(Debug, Clone)]
pub struct Query(syntax::Batch);

impl Query {
    /// Reads the text as the console has it, or as a module does, with its quotes and `|`. An
    /// error gives the line and the column.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self(syntax::parse(text)?))
    }

    /// The SQL for one source. Unless it is only checked, all that it reads must be replicated.
    pub fn compile(&self, model: &Model, options: &Options) -> Result<Compiled> {
        Ok(resolve::compile(&self.0, model, options)?)
    }
}
