//! SQL for the change of an operator's rows: those that came, with the sign 1, and those that left,
//! with -1. A row can be among both, and then cancels out.
//!
//! Only changes and present rows are read. What a table held before is the one less the other, which
//! is what makes two changed tables, and a self-join, come out right.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use onecdc_query::sql::{identifier, literal};

use super::expr::{all_of, leading};
use super::rows::named;
use super::{Col, Expr, Join, Node, Rel, Tables};

pub(crate) const SIGN: &str = "_sign";

/// A build is the better way for more changed rows of one table.
pub(crate) const MAX_CHANGES: usize = 500_000;

/// The rows that came to one table and those that left it, each as the text of an array. From
/// that the planner knows exactly how many there are, whatever the statistics say.
pub(crate) struct Changed([Option<String>; 2]);

/// The changes of one refresh.
pub(crate) struct Deltas<'a> {
    pub(crate) tables: Tables<'a>,
    /// By the source's place: `ctid`s, and the table of images in which those that left are.
    pub(crate) sources: BTreeMap<usize, (Changed, String)>,
    /// By the part's id: whole rows.
    pub(crate) parts: BTreeMap<Col, Changed>,
}

/// The `with` list of one statement.
struct Steps<'a> {
    deltas: &'a Deltas<'a>,
    list: Vec<String>,
    /// Each is true, or fails the statement. Within a step, the planner could leave one out.
    checks: Vec<Expr>,
}

impl Changed {
    /// Each row tells whether it came, what is read of it, and how to name it. Two that came and left
    /// and read alike are no change. `None` if nothing is left.
    pub(crate) fn net<K: Hash + Eq, N: AsRef<str>>(
        rows: impl IntoIterator<Item = (bool, K, N)>,
    ) -> Option<Self> {
        let mut alike = HashMap::<K, [Vec<N>; 2]>::new();
        for (has_come, image, name) in rows {
            alike.entry(image).or_default()[usize::from(!has_come)].push(name);
        }
        let array = |side: usize| {
            let names =
                alike.values().flat_map(|sides| sides[side].iter().skip(sides[1 - side].len()));
            let quoted = |name: &N| {
                format!("\"{}\"", name.as_ref().replace('\\', "\\\\").replace('"', "\\\""))
            };
            let items = Vec::from_iter(names.map(quoted));
            (!items.is_empty()).then(|| literal(&format!("{{{}}}", items.join(","))))
        };
        Some([0, 1].map(array)).filter(|arrays| arrays.iter().any(Option::is_some)).map(Self)
    }

    /// `from` gives the rows of one array, and is told whether those came.
    fn selects(&self, columns: &str, from: impl Fn(&str, bool) -> String) -> Vec<String> {
        let select = |(array, sign): (&Option<String>, i32)| {
            Some(format!(
                "select {columns}{sign} as {SIGN} from {}",
                from(array.as_ref()?, sign > 0)
            ))
        };
        self.0.iter().zip([1, -1]).filter_map(select).collect()
    }
}

impl Deltas<'_> {
    /// The start of a statement, in which `onecdc_delta` has the columns of `rel` and the sign.
    /// `None` if nothing under it has changed.
    pub(crate) fn with(&self, rel: &Rel) -> Option<String> {
        let mut steps = Steps { deltas: self, list: Vec::new(), checks: Vec::new() };
        let last = steps.of(rel)?;
        let (list, checks) = (leading(steps.list), all_of(&steps.checks));
        Some(format!("with {list}onecdc_delta as (select * from {last} where {checks})"))
    }

    /// Whether it can give other rows than before.
    pub(crate) fn touch(&self, rel: &Rel) -> bool {
        match &rel.node {
            Node::Table(place, _) => self.sources.contains_key(place),
            Node::Stored(part) => self.parts.contains_key(&part.id),
            Node::Text(text) if text.is_always_due() => true,
            Node::Text(text) if text.tables.iter().any(|it| self.sources.contains_key(it)) => true,
            _ => rel.inputs().into_iter().any(|input| self.touch(input)),
        }
    }
}

impl Steps<'_> {
    /// PostgreSQL computes a step that is read twice only once, and inlines the others.
    fn add(&mut self, terms: impl IntoIterator<Item = String>) -> Option<String> {
        let (name, terms) = (format!("onecdc_{}", self.list.len()), Vec::from_iter(terms));
        terms.first()?;
        self.list.push(format!("{name} as ({})", terms.join(" union all ")));
        Some(name)
    }

    fn of(&mut self, rel: &Rel) -> Option<String> {
        let (Deltas { tables, sources, parts }, columns) = (self.deltas, leading(&rel.columns));
        let terms = match &rel.node {
            Node::Table(place, names) => {
                let source = &tables.sources[*place];
                // Images can have wider types, and other collations.
                let column = |(name, column): (&String, _)| {
                    format!("{}::{} as {column}", identifier(name), source.type_of(name))
                };
                let columns = leading(names.iter().zip(&rel.columns).map(column));
                let ((changed, images), table) = (sources.get(place)?, source.storage());
                changed.selects(&columns, |places, have_come| {
                    format!(
                        "{} where ctid = any ({places}::tid[])",
                        if have_come { &table } else { images }
                    )
                })
            }
            Node::Stored(part) => {
                let table = &tables.parts[&part.id];
                parts
                    .get(&part.id)?
                    .selects(&columns, |rows, _| format!("unnest({rows}::{table}[])"))
            }
            Node::Text(_) => Vec::new(),
            Node::Map(input, values) => {
                let values = leading(named(values, rel));
                vec![format!("select {values}{SIGN} from {}", self.of(input)?)]
            }
            Node::Filter(input, conditions) => {
                vec![format!("select * from {} where {}", self.of(input)?, all_of(conditions))]
            }
            Node::Union(branches) => {
                branches.iter().filter_map(|it| Some(format!("table {}", self.of(it)?))).collect()
            }
            Node::Join(join, left, right, on) => {
                let (left, right) = ((&**left, self.of(left)), (&**right, self.of(right)));
                let mut terms = Vec::new();
                if *join == Join::Full {
                    terms.extend(self.join(Join::Left, &left, &right, on));
                    let lone = self.join(Join::Anti, &right, &left, on).into_iter();
                    terms.extend(lone.map(|term| self.padded(&format!("({term})"), left.0)));
                } else {
                    terms.extend(self.join(*join, &left, &right, on));
                }
                let term = |term| format!("select {columns}{SIGN} from ({term}) as t");
                terms.into_iter().map(term).collect()
            }
        };
        self.add(terms)
    }

    /// The change on the left against the present right, and then the change on the right against
    /// the earlier left.
    fn join(&mut self, join: Join, left: &Side, right: &Side, on: &[Expr]) -> Vec<String> {
        let tables = &self.deltas.tables;
        let mut terms =
            Vec::from_iter(left.1.iter().map(|it| tables.joined(join, it, right.0, on)));
        let Some(change) = &right.1 else { return terms };
        let (own, condition) = (leading(&left.0.columns), all_of(on));
        let mut earlier =
            vec![format!("select {own}1 as {SIGN} from ({}) as l", tables.rows(left.0))];
        earlier.extend(left.1.iter().map(|it| format!("select {own}-{SIGN} as {SIGN} from {it}")));
        let matched = |left: &str| {
            format!(
                "select {own}{}l.{SIGN} * r.{SIGN} as {SIGN} from {left} as l join {change} as r on {condition}",
                leading(&right.0.columns)
            )
        };
        if join == Join::Inner {
            terms.extend(earlier.iter().map(|rows| matched(&format!("({rows})"))));
            return terms;
        }

        let touched = earlier.iter().map(|rows| {
            format!("select * from ({rows}) as l where exists (select from {change} as r where {condition})")
        });
        let touched = Vec::from_iter(touched).join(" union all ");
        let touched = format!("select row_number() over () as _id, * from ({touched}) as l");
        let touched = self.add([touched]).unwrap_or_default();
        // Before, a row had `_net` matches fewer. So few have to be counted to tell if it had any.
        let counted = format!(
            "select {own}{SIGN}, _found, _net
             from {touched} as l join (
                select _id, sum(r.{SIGN}) as _net from {touched} as l join {change} as r on {condition}
                group by _id having sum(r.{SIGN}) <> 0
             ) as netted using (_id)
             cross join lateral (
                select count(*) as _found
                from (select from ({}) as r where {condition} limit greatest(_net, 0) + 2) as r
             ) as counted",
            tables.rows(right.0)
        );
        let counted = self.add([counted]).unwrap_or_default();
        if join == Join::Scalar {
            // A row with two matches, now or before, is one row or an error, and never two rows.
            // Only a build can tell which: under `CASE` the query may not need the value.
            self.checks.push(Expr(format!(
                "(select 1 from {counted}, (values (1), (2)) as twice
                  where greatest(_found, _found - _net) > 1) is null"
            )));
        }
        let flipped = format!(
            "select {own}{SIGN}, _found > 0 as _has from {counted} where (_found > 0) <> (_found > _net)"
        );
        let signed =
            |sign: &str| format!("select {own}{SIGN} * {sign} as {SIGN} from ({flipped}) as l");
        let lone = signed("case when _has then -1 else 1 end");
        match join {
            Join::Semi => terms.push(signed("case when _has then 1 else -1 end")),
            Join::Anti => terms.push(lone),
            Join::Mark(mark) => terms.push(format!(
                "select {own}_has = _is_new as {mark}, {SIGN} * _factor as {SIGN}
                 from ({flipped}) as l, (values (true, 1), (false, -1)) as marks (_is_new, _factor)"
            )),
            _ => terms.extend([matched(&touched), self.padded(&format!("({lone})"), right.0)]),
        }
        terms
    }

    /// With a null for each column of `other`.
    fn padded(&self, rows: &str, other: &Rel) -> String {
        self.deltas.tables.joined(Join::Left, rows, other, &[Expr("false".to_owned())])
    }
}

/// One side of a join, and the step that has its change.
type Side<'a> = (&'a Rel, Option<String>);
