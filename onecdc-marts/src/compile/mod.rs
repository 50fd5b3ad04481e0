//! Turns a query's canonical text into operators.
//!
//! Expressions are passed on as they are. A `SELECT` with anything that is not recognised here is kept
//! as text and recomputed whole, and the subqueries in it are still compiled.

mod expression;
mod from;
mod grouping;
mod select;
mod subquery;
mod whole;

use std::collections::{BTreeSet, HashMap};

use onecdc_query::sql::list;

use crate::algebra::{Col, Expr, Measure, Node, Rel, Tables};
use crate::canonical::{Item, Query, inner_query, names_in};
use crate::query::Traits;
use crate::source::Source;
use crate::tokens::{Phrase, tokenize};

const MAX_DEPTH: usize = 300;
const MAX_OPERATORS: usize = 20_000;

/// The types of the columns of some statements.
pub(crate) type Types = HashMap<String, Vec<String>>;

pub(crate) enum Stop {
    /// Why a query cannot be kept by its changes. It continues the word "it".
    Whole(String),
    TooLarge,
    /// Run this, add what it gives to the [`Types`], and compile again.
    NeedsTypes(String),
}

type Outcome<T> = Result<T, Stop>;

/// The rows of a whole query.
pub(crate) struct Compiled {
    pub(crate) rel: Rel,
    /// If it is only text, why.
    pub(crate) whole_because: Option<String>,
}

/// The rows of a query, with one column for each that was wanted.
#[derive(Clone)]
struct Rows {
    rel: Rel,
    /// Whether it has an `ORDER BY`, on which an outer query may rely.
    is_ordered: bool,
}

/// A query of a `WITH`. It is compiled once, so that all its readers see the same rows.
#[derive(Clone)]
struct Named {
    name: String,
    /// Those that are used.
    columns: Vec<String>,
    /// `None` inside text that is kept as it is.
    rows: Option<Rows>,
}

struct Compiler<'a> {
    sources: &'a [Source],
    traits: &'a Traits,
    types: &'a Types,
    named: Vec<Named>,
    /// The alias of the subquery that is being compiled.
    subject: Option<String>,
    columns: u32,
    queries: usize,
}

/// `wanted` are the places of the query's columns that the mart has.
pub(crate) fn compile(
    traits: &Traits,
    sources: &[Source],
    wanted: &[usize],
    types: &Types,
) -> Outcome<Compiled> {
    let tokens = tokenize(&traits.canonical).map_err(|_| unknown())?;
    if tokens.iter().any(|token| token.depth > MAX_DEPTH) {
        return Err(Stop::TooLarge);
    }
    let query = inner_query(Phrase::new(&traits.canonical, &tokens)).ok_or_else(unknown)?;
    let mut compiler = Compiler {
        sources,
        traits,
        types,
        named: Vec::new(),
        subject: None,
        columns: 0,
        queries: 0,
    };
    match compiler.operators(query, wanted) {
        Ok(rows) => Ok(Compiled { rel: rows.rel, whole_because: None }),
        Err(Stop::Whole(reason)) => Ok(Compiled {
            rel: compiler.query_as_text(query, wanted)?,
            whole_because: Some(format!("it {reason}")),
        }),
        Err(stop) => Err(stop),
    }
}

fn unknown() -> Stop {
    whole("is not a plain SELECT")
}

fn whole(reason: impl Into<String>) -> Stop {
    Stop::Whole(reason.into())
}

impl Compiler<'_> {
    fn column(&mut self) -> Col {
        self.columns += 1;
        Col(self.columns)
    }

    /// A sentence about the query that is being compiled.
    fn about(&self, reason: &str) -> String {
        match &self.subject {
            Some(alias) => format!("its part {alias} {reason}"),
            None => format!("it {reason}"),
        }
    }

    fn types_of(&self, rel: &Rel) -> Outcome<&[String]> {
        let types =
            rel.columns.iter().map(|column| format!("format_type(pg_typeof({column}), -1)"));
        let question = format!(
            "select array[{}]::text[] from (select) as one left join ({} limit 0) as t on true",
            list(types),
            format_args!("select * from ({}) as t", Tables::new(self.sources).rows(rel))
        );
        self.types.get(&question).map(Vec::as_slice).ok_or(Stop::NeedsTypes(question))
    }

    /// A subquery that names nothing of the outer one. It is a part of its own if it must be whole.
    fn subquery(&mut self, subject: &str, text: Phrase, wanted: &[usize]) -> Outcome<Rows> {
        let outer = self.subject.replace(subject.to_owned());
        let rows = match self.operators(text, wanted) {
            Err(Stop::Whole(reason)) => self.query_as_text(text, wanted).map(|rel| Rows {
                rel: self.recomputed_whole(rel, &reason),
                is_ordered: text.contains("ORDER"),
            }),
            rows => rows,
        };
        self.subject = outer;
        rows
    }

    fn operators(&mut self, text: Phrase, wanted: &[usize]) -> Outcome<Rows> {
        self.queries += 1;
        if self.queries > MAX_OPERATORS {
            return Err(Stop::TooLarge);
        }
        let (query, outer) = (Query::of(text).ok_or_else(unknown)?, self.named.len());
        let rows = self.declare(&query, text).and_then(|()| match query.branches() {
            Some(_) if query.limit.is_some() => Err(whole("has a LIMIT")),
            Some((operator, branches)) => self.combine(&query, operator, &branches, wanted),
            None => self.select(&query, wanted),
        });
        self.named.truncate(outer);
        rows.and_then(
            |rows| if rows.rel.size > MAX_OPERATORS { Err(Stop::TooLarge) } else { Ok(rows) },
        )
    }

    fn declare(&mut self, query: &Query, text: Phrase) -> Outcome<()> {
        if query.is_recursive {
            return Err(whole("has a WITH RECURSIVE"));
        }
        // A reader can rename the columns, or take whole rows.
        let renames = |item: &Item| item.relation().is_some() && item.columns.is_some();
        let needs_all = !query.with.is_empty()
            && (self.traits.has_whole_rows || Item::all(text).iter().any(renames));
        for (name, given, body) in &query.with {
            let end = body.tokens.last().map_or(0, |token| token.start);
            let later = text.tokens.iter().filter(|token| token.start > end);
            let mentioned = BTreeSet::from_iter(later.filter_map(|token| token.name()));
            let names = renamed(column_names(*body)?, *given);
            let is_wanted = |at: &usize| needs_all || mentioned.contains(&names[*at]);
            let wanted = Vec::from_iter((0..names.len()).filter(is_wanted));
            let rows = Some(self.subquery(name, *body, &wanted)?);
            let columns = wanted.iter().map(|&at| names[at].clone()).collect();
            self.named.push(Named { name: name.clone(), columns, rows });
        }
        Ok(())
    }

    /// `UNION`, `INTERSECT` and `EXCEPT`.
    fn combine(
        &mut self,
        query: &Query,
        operator: &str,
        branches: &[Phrase],
        wanted: &[usize],
    ) -> Outcome<Rows> {
        if let "INTERSECT ALL" | "EXCEPT ALL" = operator {
            return Err(whole(format!("has an {operator}")));
        }
        let all = Vec::from_iter(0..query.names().ok_or_else(unknown)?.len());
        let read = if operator == "UNION ALL" { wanted } else { &all };
        let subject = self.subject.clone().unwrap_or(operator.to_owned());
        let (mut rels, mut is_ordered) = (Vec::new(), query.order.is_some());
        for branch in branches {
            let rows = self.subquery(&subject, *branch, read)?;
            is_ordered |= rows.is_ordered;
            rels.push(rows.rel);
        }
        let columns = Vec::from_iter(read.iter().map(|_| self.column()));
        // A change in one branch must have the types of all together.
        let union = |casts: &[String], marks: &[Col]| {
            let branch = |(place, rel): (usize, &Rel)| {
                let values =
                    rel.columns.iter().zip(casts).map(|(it, cast)| Expr(format!("{it}{cast}")));
                let mark = |at| Expr(if at == place { "1" } else { "null::integer" }.to_owned());
                let values = values.chain((0..marks.len()).map(mark));
                rel.clone().map(columns.iter().chain(marks).copied().zip(values))
            };
            let branches = rels.iter().enumerate().map(branch).collect();
            Rel::new([&columns[..], marks].concat(), Node::Union(branches))
        };
        let types = self.types_of(&union(&vec![String::new(); columns.len()], &[]))?;
        let casts = Vec::from_iter(types.iter().map(|name| format!("::{name}")));
        if operator == "UNION ALL" {
            return Ok(Rows { rel: union(&casts, &[]), is_ordered });
        }
        let sides = if operator == "UNION" { 0 } else { branches.len() };
        let marks = Vec::from_iter((0..sides).map(|_| self.column()));
        let counts =
            Vec::from_iter(marks.iter().map(|mark| (self.column(), Measure::Count(*mark))));
        let shown = Vec::from_iter(counts.iter().map(|count| count.0));
        let mut rel = self.sums(union(&casts, &marks), &columns, counts, &shown, None)?;
        for (place, count) in shown.iter().enumerate() {
            let test = if operator == "EXCEPT" && place > 0 { "=" } else { ">" };
            rel = rel.filter(Expr(format!("{count} {test} 0")));
        }
        Ok(Rows { rel: rel.select(wanted.iter().map(|&at| columns[at])), is_ordered })
    }
}

fn column_names(query: Phrase) -> Outcome<Vec<String>> {
    Query::of(query).and_then(|query| query.names()).ok_or_else(unknown)
}

/// `names`, of which the first are replaced by those that an alias gives.
fn renamed(mut names: Vec<String>, given: Option<Phrase>) -> Vec<String> {
    names.iter_mut().zip(names_in(given)).for_each(|(name, given)| *name = given);
    names
}
