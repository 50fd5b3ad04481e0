//! One `SELECT`, clause by clause.

use std::collections::BTreeSet;

use onecdc_query::sql::list;

use super::from::Used;
use super::{Compiler, Outcome, Rows, unknown, whole};
use crate::algebra::{Col, Expr, Part, Rel, Upkeep};
use crate::canonical::{Query, Select};
use crate::tokens::Phrase;

/// Expressions, each with the column that holds it.
#[derive(Clone, Default)]
pub(super) struct Values(pub(super) Vec<(Col, Expr)>);

impl Values {
    pub(super) fn columns(&self) -> Vec<Col> {
        self.0.iter().map(|value| value.0).collect()
    }

    fn of(columns: &[Col]) -> Self {
        Self(columns.iter().map(|column| (*column, (*column).into())).collect())
    }
}

impl Compiler<'_> {
    /// The column of `values` that holds this one. It is added if there is none.
    pub(super) fn name(&mut self, values: &mut Values, value: Expr) -> Col {
        let bare = value.bare();
        match values.0.iter().find(|known| known.1 == bare) {
            Some((column, _)) => *column,
            None => values.0.push_mut((self.column(), bare)).0,
        }
    }

    pub(super) fn select(&mut self, query: &Query, wanted: &[usize]) -> Outcome<Rows> {
        let select = Select::of(query.body).filter(|_| query.body.split_once("FOR").is_none());
        let select = select.ok_or_else(unknown)?;
        let from = select.from.ok_or_else(|| whole("has no FROM"))?;
        if self.traits.has_set_functions
            && (query.order.is_some() || !select.distinct_on.is_empty())
        {
            return Err(whole("sorts rows, and selects a function that returns several"));
        }
        let is_grouped = self.is_grouped(&select, query);
        if !is_grouped && select.targets.iter().any(|target| self.hides_aggregate(target.0)) {
            return Err(whole("has an aggregate of its rows in a subquery"));
        }
        // A function that returns several rows multiplies the others, read or not.
        let needs_all = select.is_distinct || self.traits.has_set_functions;
        let read =
            if needs_all { Vec::from_iter(0..select.targets.len()) } else { wanted.to_vec() };
        let is_cut = query.limit.is_some() || !select.distinct_on.is_empty();
        let order =
            query.order.filter(|_| is_cut).map(|order| order.split(",")).unwrap_or_default();
        let (sorted, directions): (Vec<_>, Vec<_>) = order.into_iter().map(direction).unzip();
        let targets = read.iter().map(|&at| select.targets[at].0);
        let outputs =
            Vec::from_iter(targets.chain(select.distinct_on.iter().chain(&sorted).copied()));
        let windows = Vec::from_iter(outputs.iter().flat_map(|it| windows_in(*it, select.windows)));
        let declared = select.windows.filter(|_| !windows.is_empty());
        let later = Vec::from_iter(outputs.iter().copied().chain(select.having).chain(declared));

        let used = Used::default()
            .with(later.iter().chain(&select.conditions).copied().chain(select.groups));
        let mut scope = self.from(from, &select.conditions, &used)?;
        for condition in &select.conditions {
            scope = self.filter(scope, *condition)?;
        }
        if is_grouped {
            let groups = select.groups.map(|groups| groups.split(",")).unwrap_or_default();
            scope = self.group(scope, &groups, &later)?;
            for condition in select.having.map(Phrase::conjuncts).unwrap_or_default() {
                scope = self.filter(scope, condition)?;
            }
        }
        if scope.is_ordered && (is_cut || !windows.is_empty()) {
            return Err(whole("may rely on the order of a subquery"));
        }

        let (mut values, mut columns) = (Values::default(), Vec::new());
        for output in &outputs {
            let value = self.expression(&mut scope, *output)?;
            columns.push(self.name(&mut values, value));
        }
        let all = values.columns();
        let mut rel = if windows.is_empty() {
            scope.rel.map(values.0)
        } else {
            let is_shared = |it: &&Phrase| {
                windows.iter().all(|others| {
                    others.iter().any(|other| other.bare().text() == it.bare().text())
                })
            };
            let mut keys = Values::default();
            for key in windows[0].iter().filter(is_shared) {
                let value = self.expression(&mut scope, *key)?;
                self.name(&mut keys, value);
            }
            let declared = declared.map(|it| self.expression(&mut scope, it)).transpose()?;
            let tail = declared.map(|it| format!("window {it}")).unwrap_or_default();
            let reason = "has window functions that share no PARTITION BY";
            self.part(scope.rel, keys, values, tail, reason)
        };

        let (distinct_on, sorted) = columns[read.len()..].split_at(select.distinct_on.len());
        let order =
            list(sorted.iter().zip(directions).map(|(it, direction)| format!("{it} {direction}")));
        let order = if order.is_empty() { order } else { format!("order by {order}") };
        if select.is_distinct {
            rel = self.sums(rel, &all, Vec::new(), &[], None)?;
        } else if !distinct_on.is_empty() {
            let keys = Vec::from_iter(BTreeSet::from_iter(distinct_on.iter().copied()));
            let head = format!("distinct on ({}) {}", list(distinct_on), list(&all));
            let upkeep = Upkeep::Recompute { head, tail: order.clone(), reason: String::new() };
            rel = self.stored(rel.select(all.clone()), keys, all.clone(), upkeep);
        }
        if let Some(limit) = query.limit {
            if limit.contains("SELECT")
                || (0..limit.tokens.len()).any(|at| self.unsteady_at(limit, at).is_some())
            {
                return Err(whole("has a LIMIT"));
            }
            let tail = format!("{order} {}", limit.text());
            rel = self.part(rel, Values::default(), Values::of(&all), tail, "has a LIMIT");
        }
        // A column that is selected twice must be there twice.
        let result = |at: &usize| {
            (self.column(), columns[read.iter().position(|it| it == at).unwrap_or_default()].into())
        };
        let rel = rel.map(Vec::from_iter(wanted.iter().map(result)));
        Ok(Rows { rel, is_ordered: query.order.is_some() || scope.is_ordered })
    }

    /// A part that gives `keys` and `results`, and is recomputed for the keys that a change touches.
    pub(super) fn part(
        &mut self,
        input: Rel,
        keys: Values,
        results: Values,
        tail: String,
        reason: &str,
    ) -> Rel {
        let reads = results
            .0
            .iter()
            .map(|it| &it.1)
            .flat_map(Expr::reads)
            .chain(Expr(tail.clone()).reads());
        let reads = Vec::from_iter(
            BTreeSet::from_iter(reads).into_iter().filter(|it| input.columns.contains(it)),
        );
        let own = keys.columns();
        let head = own
            .iter()
            .map(Col::to_string)
            .chain(results.0.iter().map(|(it, value)| format!("{value} as {it}")));
        let upkeep = Upkeep::Recompute { head: list(head), tail, reason: self.about(reason) };
        let columns = [own.clone(), results.columns()].concat();
        let input = input.map(keys.0.into_iter().chain(Values::of(&reads).0));
        self.stored(input, own, columns, upkeep)
    }

    /// A part all of whose columns are read.
    pub(super) fn stored(
        &mut self,
        input: Rel,
        keys: Vec<Col>,
        columns: Vec<Col>,
        upkeep: Upkeep,
    ) -> Rel {
        let shown = columns.clone();
        Rel::stored(Part { id: self.column(), input, keys, columns, shown, upkeep })
    }
}

/// An item of `ORDER BY`: its expression, and the words after that.
fn direction(mut item: Phrase<'_>) -> (Phrase<'_>, &str) {
    let words = item.cut_at_any(&["DESC", "NULLS", "USING"]);
    (item, words.map_or("", Phrase::text))
}

/// What each window in the phrase is partitioned by. Those of its subqueries are left out.
fn windows_in<'a>(phrase: Phrase<'a>, declared: Option<Phrase<'a>>) -> Vec<Vec<Phrase<'a>>> {
    let (mut windows, mut at) = (Vec::new(), 0);
    while at < phrase.tokens.len() {
        if phrase.word(at) == "OVER" {
            let mut rest = phrase.skip(at + 1);
            windows.push(partition(
                rest.take_group().unwrap_or(phrase.slice(at + 1..at + 2)),
                declared,
            ));
        }
        at = phrase.step_over(at);
    }
    windows
}

/// A window can begin with the name of one that is declared before it.
fn partition<'a>(mut window: Phrase<'a>, declared: Option<Phrase<'a>>) -> Vec<Phrase<'a>> {
    for mut other in declared.map(|it| it.split(",")).unwrap_or_default().into_iter().rev() {
        if other.word(0) == window.word(0) {
            other = other.skip(2);
            window = other.take_group().unwrap_or(window);
        }
    }
    for clause in ["ORDER BY", "ROWS", "RANGE", "GROUPS"] {
        window.cut_clause(clause);
    }
    if window.eat("PARTITION BY") { window.split(",") } else { Vec::new() }
}
