//! A query as a tree of operators, from which SQL is written for its rows and for their changes.
//!
//! Joins, filters and unions need no memory: their change follows from that of their inputs. Any other
//! operator is a [`Part`], whose result is stored.

mod delta;
mod expr;
mod lookups;
mod part;
mod rows;
mod sums;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use delta::{Changed, Deltas, MAX_CHANGES, SIGN};
pub(crate) use expr::{Col, Expr};
pub(crate) use lookups::{Lookup, lookups};
pub(crate) use part::{Part, Upkeep};
pub(crate) use rows::Tables;
pub(crate) use sums::{Measure, Sums, group_by};

/// Rows, among which duplicates count.
#[derive(Clone)]
pub(crate) struct Rel {
    pub(crate) columns: Vec<Col>,
    pub(crate) node: Node,
    /// How many operators its SQL has.
    pub(crate) size: usize,
}

#[derive(Clone)]
pub(crate) enum Node {
    /// A source with stamps, by its place, and its name for each column.
    Table(usize, Vec<String>),
    Stored(Arc<Part>),
    /// SQL that is run as it stands. Outside a part, its rows never change.
    Text(Arc<Text>),
    /// An expression for each column.
    Map(Arc<Rel>, Vec<Expr>),
    Filter(Arc<Rel>, Vec<Expr>),
    Join(Join, Arc<Rel>, Arc<Rel>, Vec<Expr>),
    /// Each branch has the union's columns.
    Union(Vec<Rel>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Join {
    Inner,
    Left,
    Full,
    /// The rows on the left that have a match.
    Semi,
    /// Those that have none.
    Anti,
    /// All of them, and in this column whether they have one.
    Mark(Col),
    /// A left join to one column, for which two matches are an error.
    Scalar,
}

#[derive(Default)]
pub(crate) struct Text {
    pub(crate) pieces: Vec<Piece>,
    /// The sources with stamps that its own SQL names.
    pub(crate) tables: BTreeSet<usize>,
    /// The columns of those that its subqueries compare with an outer row.
    pub(crate) searched: BTreeSet<(usize, String)>,
    /// Whether it reads a table with no stamps.
    pub(crate) is_unstamped: bool,
    /// Whether it can change with nothing in the database to show for it.
    pub(crate) is_unsteady: bool,
}

pub(crate) enum Piece {
    Sql(String),
    Rows(Rel),
}

impl Rel {
    pub(crate) fn new(columns: Vec<Col>, node: Node) -> Self {
        let mut rel = Self { columns, node, size: 1 };
        rel.size = rel.inputs().iter().fold(1, |size, input| input.size.saturating_add(size));
        rel
    }

    pub(crate) fn stored(part: Part) -> Self {
        Self::new(part.shown.clone(), Node::Stored(part.into()))
    }

    pub(crate) fn map(self, columns: impl IntoIterator<Item = (Col, Expr)>) -> Self {
        let (columns, values) = columns.into_iter().unzip();
        Self::new(columns, Node::Map(self.into(), values))
    }

    /// Keeps only these columns.
    pub(crate) fn select(self, columns: impl IntoIterator<Item = Col>) -> Self {
        self.map(columns.into_iter().map(|column| (column, column.into())))
    }

    pub(crate) fn join(self, join: Join, right: Self, on: Vec<Expr>) -> Self {
        Self::new(join.columns(&self, &right), Node::Join(join, self.into(), right.into(), on))
    }

    /// Applies the condition as early as it can, so that no join of changes is a cross product.
    pub(crate) fn filter(self, condition: Expr) -> Self {
        let reads = condition.reads();
        let has_all = |rel: &Rel| reads.iter().all(|column| rel.columns.contains(column));
        match self.node {
            Node::Join(join, left, right, on) if join != Join::Full && has_all(&left) => {
                Arc::unwrap_or_clone(left).filter(condition).join(join, (*right).clone(), on)
            }
            Node::Join(Join::Inner, left, right, on) if has_all(&right) => {
                let right = Arc::unwrap_or_clone(right).filter(condition);
                Arc::unwrap_or_clone(left).join(Join::Inner, right, on)
            }
            Node::Join(Join::Inner, left, right, mut on) => {
                on.push(condition);
                Self::new(self.columns, Node::Join(Join::Inner, left, right, on))
            }
            Node::Filter(input, mut conditions) => {
                conditions.push(condition);
                Self::new(self.columns, Node::Filter(input, conditions))
            }
            _ => Self::new(self.columns.clone(), Node::Filter(self.into(), vec![condition])),
        }
    }

    fn inputs(&self) -> Vec<&Self> {
        match &self.node {
            Node::Table(..) => Vec::new(),
            Node::Stored(part) => vec![&part.input],
            Node::Text(text) => text.inputs().collect(),
            Node::Map(input, _) | Node::Filter(input, _) => vec![input],
            Node::Join(_, left, right, _) => vec![left, right],
            Node::Union(branches) => branches.iter().collect(),
        }
    }

    /// It and all that is under it, each after its own inputs.
    pub(crate) fn all(&self) -> Vec<&Self> {
        let (mut all, mut next) = (Vec::new(), vec![self]);
        while let Some(rel) = next.pop() {
            all.push(rel);
            next.extend(rel.inputs());
        }
        all.reverse();
        all
    }

    /// Each once, after those that it reads.
    pub(crate) fn parts(&self) -> Vec<Arc<Part>> {
        let mut parts = Vec::<Arc<Part>>::new();
        for rel in self.all() {
            if let Node::Stored(part) = &rel.node
                && parts.iter().all(|known| known.id != part.id)
            {
                parts.push(part.clone());
            }
        }
        parts
    }

    /// Whether it does more with changes than to hand them to parts that are computed whole.
    pub(crate) fn has_incremental_work(&self) -> bool {
        match &self.node {
            Node::Map(input, _) | Node::Filter(input, _) => input.has_incremental_work(),
            Node::Join(..) | Node::Union(_) | Node::Table(..) => true,
            Node::Stored(_) | Node::Text(_) => {
                self.parts().iter().any(|it| it.whole_because().is_none())
            }
        }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &Text> {
        self.all().into_iter().filter_map(|rel| match &rel.node {
            Node::Text(text) => Some(&**text),
            _ => None,
        })
    }
}

impl Text {
    pub(crate) fn push(&mut self, sql: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Sql(last)) => *last += sql,
            _ => self.pieces.push(Piece::Sql(sql.to_owned())),
        }
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.tables.is_empty() && !self.is_always_due() && self.inputs().next().is_none()
    }

    pub(crate) fn is_always_due(&self) -> bool {
        self.is_unstamped || self.is_unsteady
    }

    fn inputs(&self) -> impl Iterator<Item = &Rel> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Rows(rel) => Some(rel),
            Piece::Sql(_) => None,
        })
    }
}

impl Join {
    fn columns(self, left: &Rel, right: &Rel) -> Vec<Col> {
        let added = match self {
            Self::Inner | Self::Left | Self::Full => right.columns.clone(),
            Self::Scalar => right.columns[..1].to_vec(),
            Self::Semi | Self::Anti => Vec::new(),
            Self::Mark(mark) => vec![mark],
        };
        [left.columns.clone(), added].concat()
    }
}
