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

use std::{panic, thread};

use onecdc_core::{Error, Kind, Result};

pub use compiled::{Compiled, Options, Precondition, Purpose, raised_problem};
pub use file::read_text;

use crate::Model;

/// The deepest query within the limits needs more than the 2 MB that a thread usually has.
const STACK_BYTES: usize = 16 << 20;

/// A query, or a batch of them, whose syntax is right.
#[derive(Debug, Clone)]
pub struct Query(syntax::Batch);

impl Query {
    /// Reads the text as the console has it, or as a module does, with its quotes and `|`. An
    /// error gives the line and the column.
    pub fn parse(text: &str) -> Result<Self> {
        on_deep_stack(|| syntax::parse(text)).map(Self)
    }

    /// The SQL for one source. Unless it is only checked, all that it reads must be replicated.
    pub fn compile(&self, model: &Model, options: &Options) -> Result<Compiled> {
        on_deep_stack(|| resolve::compile(&self.0, model, options))
    }
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> mistake::Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| {
            Error::new(Kind::Unavailable, format!("no thread can start for the query: {error}"))
        })?;
        Ok(thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?)
    })
}
