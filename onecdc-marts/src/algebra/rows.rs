//! SQL for the rows that an operator gives now.

use std::collections::BTreeMap;

use onecdc_query::sql::{identifier, list};

use super::expr::all_of;
use super::{Col, Expr, Join, Node, Piece, Rel};
use crate::source::Source;

/// Where rows are stored.
pub(crate) struct Tables<'a> {
    pub(crate) sources: &'a [Source],
    /// The qualified name of each part's table, by its id. One with no table is computed.
    pub(crate) parts: BTreeMap<Col, String>,
}

impl<'a> Tables<'a> {
    pub(crate) fn new(sources: &'a [Source]) -> Self {
        Self { sources, parts: BTreeMap::new() }
    }

    pub(crate) fn rows(&self, rel: &Rel) -> String {
        let columns = list(&rel.columns);
        match &rel.node {
            Node::Table(place, names) => {
                let source = &self.sources[*place];
                let column =
                    |(name, column): (&String, _)| format!("{} as {column}", identifier(name));
                let columns = list(names.iter().zip(&rel.columns).map(column));
                format!("select {columns} from {} where {}", source.storage(), source.is_live())
            }
            Node::Stored(part) => match self.parts.get(&part.id) {
                Some(table) => format!("select {columns} from {table}"),
                None => format!("select {columns} from ({}) as t", part.compute(self, "true")),
            },
            Node::Text(text) => {
                let piece = |piece: &Piece| match piece {
                    Piece::Sql(sql) => sql.clone(),
                    Piece::Rows(rel) => self.rows(rel),
                };
                text.pieces.iter().map(piece).collect()
            }
            Node::Map(input, values) => {
                format!("select {} from ({}) as t", list(named(values, rel)), self.rows(input))
            }
            Node::Filter(input, conditions) => {
                format!("select * from ({}) as t where {}", self.rows(input), all_of(conditions))
            }
            Node::Join(join, left, right, on) => {
                let left = format!("({})", self.rows(left));
                format!("select {columns} from ({}) as t", self.joined(*join, &left, right, on))
            }
            Node::Union(branches) => {
                Vec::from_iter(branches.iter().map(|it| self.rows(it))).join(" union all ")
            }
        }
    }

    /// Joins any rows to those that `right` has now, and keeps all their columns.
    pub(super) fn joined(&self, join: Join, left: &str, right: &Rel, on: &[Expr]) -> String {
        let (rows, on) = (self.rows(right), all_of(on));
        let matches = format!("from ({rows}) as r where {on}");
        let joined = |word| format!("select * from {left} as l {word} join ({rows}) as r on {on}");
        match join {
            Join::Inner => joined("inner"),
            Join::Left => joined("left"),
            Join::Full => joined("full"),
            Join::Semi => format!("select * from {left} as l where exists (select {matches})"),
            Join::Anti => format!("select * from {left} as l where not exists (select {matches})"),
            Join::Mark(mark) => {
                format!("select *, exists (select {matches}) as {mark} from {left} as l")
            }
            Join::Scalar => {
                let value = right.columns[0];
                format!("select *, (select {value} {matches}) as {value} from {left} as l")
            }
        }
    }
}

pub(super) fn named<'a>(values: &'a [Expr], rel: &'a Rel) -> impl Iterator<Item = String> {
    values.iter().zip(&rel.columns).map(|(value, column)| format!("{value} as {column}"))
}
