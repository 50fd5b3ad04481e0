//! From the syntax tree to SQL. Each expression becomes a typed [`Value`], and each query a
//! [`plan::Plan`]. `FROM` is written last, because dots add joins to it, and a virtual table is grouped
//! by the fields that were used.

mod batch;
mod conditions;
mod constants;
mod dates;
mod dots;
mod expressions;
mod from;
mod functions;
mod grouping;
mod like;
mod parameters;
mod paths;
mod plan;
mod query;
mod reads;
mod roles;
mod sections;
mod select;
mod source;
mod totals;
mod virtual_tables;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::compiled::{Compiled, Options, Precondition, Purpose};
use super::mistake::{Mistake, Position, Result};
use super::syntax::{Batch, Expression, Name};
use super::value::{LetterCase, SourceId, Value};
use crate::{Field, Model, Table};
use grouping::Grouping;
use source::Source;

/// The most SQL for one expression or query, in bytes. Some constructs repeat their operands, so
/// nesting multiplies it.
const MAX_SQL_BYTES: usize = 4 << 20;
/// The most for all of them together, which bounds the time and the memory.
const MAX_WRITTEN_BYTES: usize = 128 << 20;
const MAX_TABLES: usize = 5000;
const MAX_WARNINGS: usize = 20;

struct Compiler<'a> {
    model: &'a Model,
    options: &'a Options,
    case: LetterCase,
    sources: Vec<Source<'a>>,
    /// The innermost is last.
    scopes: Vec<Scope>,
    /// By their names in lower case.
    temporary_tables: BTreeMap<String, batch::Temporary>,
    /// The names of the `WITH` queries, each with what follows its `AS`.
    with: Vec<(String, String)>,
    /// How many copies of one expression PostgreSQL may make for the tables of the current query.
    copies: usize,
    aliases: usize,
    written_bytes: usize,
    bound: Vec<onecdc_core::Value>,
    objects: BTreeSet<String>,
    reads: BTreeSet<(String, String)>,
    not_replicated: BTreeSet<String>,
    preconditions: Vec<Precondition>,
    warnings: Vec<String>,
}

/// What the names of one `ВЫБРАТЬ` can mean.
#[derive(Default)]
struct Scope {
    sources: Vec<SourceId>,
    /// Set while expressions are over groups, and not over rows.
    grouping: Option<Grouping>,
    /// In `УПОРЯДОЧИТЬ` and `ИТОГИ`: expressions that stand for a selected column.
    selected: Vec<(Expression, Value)>,
    /// In `ГДЕ`: each mention of a tabular section.
    sections: Option<Vec<SourceId>>,
}

pub(super) fn compile(batch: &Batch, model: &Model, options: &Options) -> Result<Compiled> {
    let compiler = Compiler {
        model,
        options,
        case: LetterCase { knows_cyrillic: options.knows_cyrillic },
        sources: Vec::new(),
        scopes: Vec::new(),
        temporary_tables: BTreeMap::new(),
        with: Vec::new(),
        copies: 1,
        aliases: 0,
        written_bytes: 0,
        bound: Vec::new(),
        objects: BTreeSet::new(),
        reads: BTreeSet::new(),
        not_replicated: BTreeSet::new(),
        preconditions: Vec::new(),
        warnings: Vec::new(),
    };
    compiler.batch(batch)
}

impl Compiler<'_> {
    fn new_alias(&mut self) -> String {
        self.aliases += 1;
        format!("t{}", self.aliases)
    }

    fn scope(&mut self) -> &mut Scope {
        if self.scopes.is_empty() {
            self.scopes.push(Scope::default());
        }
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[innermost]
    }

    fn within<T>(&mut self, scope: Scope, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(scope);
        let outcome = work(self);
        self.scopes.pop();
        outcome
    }

    /// Does `work` out of sight of the enclosing queries' tables.
    fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::take(&mut self.scopes);
        let outcome = work(self);
        self.scopes = outer;
        outcome
    }

    fn count_bytes(&mut self, bytes: usize, at: Position) -> Result<()> {
        self.written_bytes += bytes;
        if bytes > MAX_SQL_BYTES || self.written_bytes > MAX_WRITTEN_BYTES {
            return at.wrong("the query is too complex: its SQL passes the limit of 4 MB");
        }
        if self.sources.len() > MAX_TABLES {
            return at.wrong(format!("the query reads more than the limit of {MAX_TABLES} tables"));
        }
        Ok(())
    }

    fn warn(&mut self, slip: Mistake) {
        let warning = onecdc_core::Error::from(slip).to_string();
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// The mistake of naming a member of `table`, which the query calls `title`, if `exclude` took it.
    fn excluded(&self, table: &Table, title: impl Display, name: &Name) -> Option<Mistake> {
        let problem = format!("{title}.{name} is not replicated: `exclude` leaves it out");
        self.model.excludes_member(table, &name.text).then(|| name.at.mistake(problem))
    }

    /// Notes that the query reads `table`, or this field of it.
    fn require(&mut self, table: &Table, field: Option<&Field>, at: Position) -> Result<()> {
        self.objects.insert(table.object.clone());
        self.note_read(table, field);
        let stored = field.map_or_else(|| table.require_stored(), |it| table.require_field(it));
        match (stored, field.filter(|_| table.is_stored())) {
            (Ok(()), _) => {}
            (Err(error), _) if self.options.purpose != Purpose::Check => {
                return Err(at.not_replicated(error));
            }
            (Err(_), Some(field)) => {
                _ = self.not_replicated.insert(format!("{table}.{}", field.name))
            }
            (Err(_), None) => _ = self.not_replicated.insert(table.to_string()),
        }
        Ok(())
    }
}
