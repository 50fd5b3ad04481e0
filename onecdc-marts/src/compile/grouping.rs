//! `GROUP BY` and aggregates.

use std::collections::BTreeSet;

use super::expression::Scope;
use super::select::Values;
use super::{Compiler, Outcome, whole};
use crate::algebra::{Col, Expr, Measure, Part, Rel, Sums, Upkeep, group_by};
use crate::canonical::{Query, Select, as_column, column_at, outer_aliases};
use crate::tokens::Phrase;

/// One call of an aggregate function.
struct Call<'a> {
    text: Phrase<'a>,
    /// If it has no schema, and at most one plain argument: its name, and that.
    simple: Option<(&'a str, Option<Phrase<'a>>)>,
    filter: Option<Phrase<'a>>,
}

/// Figures that move by the difference, and each call's value in terms of them.
struct Moving {
    input: Rel,
    measures: Vec<(Col, Measure)>,
    values: Vec<Expr>,
}

impl Compiler<'_> {
    pub(super) fn is_grouped(&self, select: &Select, query: &Query) -> bool {
        let mut phrases =
            select.targets.iter().map(|target| target.0).chain(query.order).chain(select.windows);
        select.groups.or(select.having).is_some() || phrases.any(|it| !self.calls(it).is_empty())
    }

    /// Whether a subquery in the phrase has an aggregate of the outer rows, which groups those.
    pub(super) fn hides_aggregate(&self, phrase: Phrase) -> bool {
        let outer = outer_aliases(phrase);
        let is_outer = |call: Call| {
            let mut aliases = call.text.qualified_names().map(|name| name.0).peekable();
            aliases.peek().is_some() && aliases.all(|alias| outer.contains(&alias))
        };
        let mut starts = (0..phrase.tokens.len()).filter(|&at| phrase.word(at) == "SELECT");
        starts.any(|at| self.calls(phrase.skip(at)).into_iter().any(is_outer))
    }

    /// `later` are the phrases that are computed from the groups.
    pub(super) fn group(
        &mut self,
        mut scope: Scope,
        groups: &[Phrase],
        later: &[Phrase],
    ) -> Outcome<Scope> {
        let is_set = |it: &Phrase| {
            ["ROLLUP", "CUBE", "GROUPING", "DISTINCT", ""].contains(&it.bare().word(0))
        };
        if groups.iter().any(is_set) {
            return Err(whole("has grouping sets"));
        }
        let (mut keys, mut computed) = (Values::default(), Vec::new());
        for group in groups {
            let value = self.expression(&mut scope, *group)?;
            let is_constant = value.reads().is_empty();
            let key = self.name(&mut keys, value);
            computed.extend((!is_constant).then(|| (words(group.bare()), key.into())));
        }
        // Grouping by a table's primary key lets a query select its other columns.
        let is_group = |alias: &String, name: &String| {
            let column = Some((alias.clone(), name.clone()));
            groups.iter().any(|it| as_column(it.bare()) == column)
        };
        let is_fixed = |alias: &String| {
            scope
                .keys
                .iter()
                .any(|it| it.0 == *alias && it.1.iter().all(|name| is_group(alias, name)))
        };
        for (phrase, at) in
            later.iter().flat_map(|it| (0..it.tokens.len()).map(move |at| (*it, at)))
        {
            let column = column_at(phrase, at).filter(|(alias, _)| is_fixed(alias));
            let value = column
                .and_then(|it| scope.columns.iter().find(|own| (&own.0, &own.1) == (&it.0, &it.1)));
            if let Some((.., value)) = value {
                computed.push((
                    words(phrase.slice(at..at + 3)),
                    self.name(&mut keys, value.clone()).into(),
                ));
            }
        }

        let mut calls = Vec::<Call>::new();
        for call in later.iter().flat_map(|phrase| self.calls(*phrase)) {
            if calls.iter().all(|known| known.text.text() != call.text.text()) {
                calls.push(call);
            }
        }
        let (columns, rows) = (keys.columns(), self.column());
        let (rel, values) = match self.moving(scope.clone(), &keys, &calls, rows)? {
            Some(Moving { input, measures, values }) => {
                let shown =
                    Vec::from_iter(BTreeSet::from_iter(values.iter().flat_map(Expr::reads)));
                (self.sums(input, &columns, measures, &shown, Some(rows))?, values)
            }
            None if scope.is_ordered => {
                return Err(whole("aggregates the rows of an ordered subquery"));
            }
            None => self.recomputed(&mut scope, keys, &calls)?,
        };
        computed.extend(calls.iter().map(|call| words(call.text)).zip(values));
        computed.sort_by_key(|(words, _)| std::cmp::Reverse(words.len()));
        Ok(Scope {
            rel,
            is_ordered: false,
            aliases: scope.aliases,
            columns: Vec::new(),
            keys: Vec::new(),
            merged: Vec::new(),
            computed,
        })
    }

    /// One row for each value of `keys`. `shown` are the figures that are read.
    pub(super) fn sums(
        &mut self,
        input: Rel,
        keys: &[Col],
        mut measures: Vec<(Col, Measure)>,
        shown: &[Col],
        rows: Option<Col>,
    ) -> Outcome<Rel> {
        let types = self.types_of(&input)?.to_vec();
        for (key, _) in
            input.columns.iter().zip(types).filter(|it| keys.contains(it.0) && it.1 == "numeric")
        {
            measures.push((self.column(), Measure::Scales(*key)));
        }
        let (id, rows) = (self.column(), rows.unwrap_or_else(|| self.column()));
        let columns =
            keys.iter().copied().chain([rows]).chain(measures.iter().map(|it| it.0)).collect();
        let (shown, upkeep) = ([keys, shown].concat(), Upkeep::Sums(Sums { rows, measures }));
        Ok(Rel::stored(Part { id, input, keys: keys.to_vec(), columns, shown, upkeep }))
    }

    /// `None` unless every call is a count, an exact sum or average, or an extreme.
    fn moving(
        &mut self,
        mut scope: Scope,
        keys: &Values,
        calls: &[Call],
        rows: Col,
    ) -> Outcome<Option<Moving>> {
        let (mut arguments, mut of_calls) = (Values::default(), Vec::new());
        for call in calls {
            let Some((name @ ("count" | "sum" | "avg" | "min" | "max"), argument)) = call.simple
            else {
                return Ok(None);
            };
            let mut value = argument.map(|it| self.expression(&mut scope, it)).transpose()?;
            if let Some(filter) = call.filter {
                let filter = self.expression(&mut scope, filter)?;
                let kept = value.map_or("1".to_owned(), |value| value.0);
                value = Some(Expr(format!("case when {filter} then {kept} end")));
            }
            of_calls.push((name, value.map(|value| self.name(&mut arguments, value))));
        }
        let input = scope.rel.map(keys.0.iter().chain(&arguments.0).cloned());
        let types = self.types_of(&input)?.to_vec();

        let (mut measures, mut values) = (Vec::<(Col, Measure)>::new(), Vec::new());
        let mut measure = |wanted| match measures.iter().find(|it| it.1 == wanted) {
            Some((column, _)) => *column,
            None => measures.push_mut((self.column(), wanted)).0,
        };
        for call in of_calls {
            values.push(match call {
                (_, None) => rows.into(),
                ("count", Some(of)) => measure(Measure::Count(of)).into(),
                ("min", Some(of)) => measure(Measure::Min(of)).into(),
                ("max", Some(of)) => measure(Measure::Max(of)).into(),
                (name, Some(of)) => {
                    let kind =
                        input.columns.iter().zip(&types).find(|it| *it.0 == of).map(|it| &**it.1);
                    let scales = match kind {
                        Some("numeric") => Some(measure(Measure::Scales(of))),
                        Some("smallint" | "integer" | "bigint") => None,
                        _ => return Ok(None),
                    };
                    let count = measure(Measure::Count(of));
                    let sum = measure(Measure::Sum { of, count, scales });
                    Expr(match (name, kind) {
                        ("avg", _) => format!("{sum} / {count}"),
                        (_, Some("smallint" | "integer")) => format!("{sum}::bigint"),
                        _ => sum.to_string(),
                    })
                }
            });
        }
        Ok(Some(Moving { input, measures, values }))
    }

    /// A part that computes a touched group from its rows, and each call's value.
    fn recomputed(
        &mut self,
        scope: &mut Scope,
        keys: Values,
        calls: &[Call],
    ) -> Outcome<(Rel, Vec<Expr>)> {
        let mut results = Values::default();
        for call in calls {
            results.0.push((self.column(), self.expression(scope, call.text)?));
        }
        let is_plain = |call: &&Call| matches!(call.simple, Some(("count" | "min" | "max", _)));
        let causes =
            calls.iter().filter(|call| !is_plain(call)).min_by_key(|call| call.simple.is_some());
        let cause = causes.map_or("", |call| call.text.text());
        let reason = format!("computes {cause} over all rows, which cannot move by a difference");
        let tail = group_by(&keys.columns());
        let values = results.columns().into_iter().map(Expr::from).collect();
        Ok((self.part(scope.rel.clone(), keys, results, tail, &reason), values))
    }

    /// Those of this query, without those of its subqueries and those over a window.
    fn calls<'a>(&self, phrase: Phrase<'a>) -> Vec<Call<'a>> {
        let (mut calls, mut at) = (Vec::new(), 0);
        while let Some(token) = phrase.tokens.get(at) {
            let mut rest = phrase.skip(at + 1);
            // JSON_ARRAYAGG and JSON_OBJECTAGG are keywords.
            let is_aggregate = token.text.ends_with("AGG")
                || token.name().is_some_and(|name| self.traits.aggregates.contains(&name));
            let Some(arguments) = is_aggregate.then(|| rest.take_group()).flatten() else {
                at = phrase.step_over(at);
                continue;
            };
            let is_within = rest.eat("WITHIN GROUP") && rest.take_group().is_some();
            let filter =
                rest.eat("FILTER").then(|| rest.take_group()).flatten().map(|it| it.skip(1));
            if rest.word(0) == "OVER" {
                at += 1;
                continue;
            }
            let has_schema = phrase.word(at.wrapping_sub(1)) == ".";
            let is_simple = !is_within
                && !has_schema
                && arguments.word(0) != "DISTINCT"
                && [",", "ORDER BY"].iter().all(|words| arguments.split_once(words).is_none());
            let end = phrase.tokens.len() - rest.tokens.len();
            calls.push(Call {
                text: phrase.slice(if has_schema { at - 2 } else { at }..end),
                simple: is_simple
                    .then(|| (token.text, Some(arguments).filter(|it| it.text() != "*"))),
                filter,
            });
            at = end;
        }
        calls
    }
}

fn words(phrase: Phrase) -> Vec<String> {
    phrase.tokens.iter().map(|token| token.text.to_owned()).collect()
}
