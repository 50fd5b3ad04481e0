//! The columns by which a refresh looks rows up, and which should therefore have an index.

use std::collections::{BTreeMap, BTreeSet};

use super::{Col, Expr, Node, Rel};

/// One table, and columns that are searched together. Each has its expression, with `{}` for itself.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lookup {
    /// By the source's place.
    Source(usize, Vec<(String, String)>),
    /// By the part's id.
    Part(Col, Vec<(String, String)>),
}

pub(crate) fn lookups(root: &Rel) -> BTreeSet<Lookup> {
    let mut found = BTreeSet::new();
    for rel in root.all() {
        match &rel.node {
            Node::Join(_, left, right, on) => {
                for (own, other) in [(left, right), (right, left)] {
                    let is_of = |rel: &Rel, side: &Expr| {
                        side.reads().iter().any(|it| rel.columns.contains(it))
                    };
                    let own_side = |[one, another]: [Expr; 2]| match is_of(other, &another) {
                        true => Some(one),
                        false => is_of(other, &one).then_some(another),
                    };
                    let sides = on.iter().filter_map(Expr::sides).filter_map(own_side);
                    trace(own, sides.filter_map(|side| side.indexable()).collect(), &mut found);
                }
            }
            Node::Stored(part) if part.may_recompute() => {
                let keys = part.keys.iter().map(|key| (*key, "{}".to_owned()));
                trace(&part.input, keys.collect(), &mut found);
            }
            Node::Text(text) => {
                let lookup = |(place, name): &(usize, String)| {
                    Lookup::Source(*place, vec![(name.clone(), "{}".into())])
                };
                found.extend(text.searched.iter().map(lookup));
            }
            _ => {}
        }
    }
    found
}

/// Follows searched columns down to the tables that they come from.
fn trace(rel: &Rel, mut searched: BTreeMap<Col, String>, found: &mut BTreeSet<Lookup>) {
    searched.retain(|column, _| rel.columns.contains(column));
    if searched.is_empty() {
        return;
    }
    let place = |column: &Col| rel.columns.iter().position(|it| it == column).unwrap_or_default();
    match &rel.node {
        Node::Table(source, names) => {
            let named =
                searched.into_iter().map(|(column, how)| (names[place(&column)].clone(), how));
            found.insert(Lookup::Source(*source, named.collect()));
        }
        Node::Stored(part) => {
            let named = searched.into_iter().map(|(column, how)| (column.to_string(), how));
            found.insert(Lookup::Part(part.id, named.collect()));
        }
        Node::Map(input, values) => {
            let under = |(column, outer): (Col, String)| {
                let (column, inner) = values[place(&column)].indexable()?;
                Some((column, outer.replace("{}", &inner)))
            };
            trace(input, searched.into_iter().filter_map(under).collect(), found);
        }
        Node::Text(_) => {}
        _ => rel.inputs().into_iter().for_each(|input| trace(input, searched.clone(), found)),
    }
}
