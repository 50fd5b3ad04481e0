//! Subqueries in expressions: `EXISTS`, `IN`, and those that give one value. Each becomes a join.

use super::expression::Scope;
use super::from::Used;
use super::{Compiler, Outcome, unknown, whole};
use crate::algebra::{Expr, Join, Rel};
use crate::canonical::{Query, Select, outer_aliases};
use crate::tokens::Phrase;

/// A condition on the rows of a subquery.
struct Test<'a> {
    query: Phrase<'a>,
    /// What stands before `IN`. `EXISTS` has nothing.
    values: Vec<Phrase<'a>>,
    is_negated: bool,
}

/// A subquery, apart from the outer one.
struct Detached {
    /// It begins with the columns that were asked for.
    rel: Rel,
    /// Its conditions that name the outer rows.
    on: Vec<Expr>,
}

impl<'a> Test<'a> {
    fn of(phrase: Phrase<'a>) -> Option<Self> {
        let mut rest = phrase.inside()?;
        if rest.eat("NOT") {
            return Self::of(rest).map(|test| Self { is_negated: !test.is_negated, ..test });
        }
        let (is_negated, values) = if rest.eat("EXISTS") {
            (false, Vec::new())
        } else {
            let tail = rest.cut_clause("IN").map(|tail| (false, tail));
            let (is_negated, tail) = tail.or_else(|| Some((true, rest.cut_clause("< > ALL")?)))?;
            let row = rest.inside().filter(|row| !row.is_query()).map(|row| row.split(","));
            let values = row.filter(|values| values.len() > 1).unwrap_or(vec![rest]);
            rest = tail;
            (is_negated, values)
        };
        Some(Self { query: rest.inside().filter(|query| query.is_query())?, values, is_negated })
    }
}

impl Compiler<'_> {
    /// Keeps the rows that meet one condition.
    pub(super) fn filter(&mut self, mut scope: Scope, condition: Phrase) -> Outcome<Scope> {
        // Here null counts as false, which `NOT IN` would not keep.
        match Test::of(condition).filter(|test| !test.is_negated || test.values.is_empty()) {
            Some(test) => {
                let (Detached { rel, on }, equalities) = self.matching(&mut scope, &test)?;
                let join = if test.is_negated { Join::Anti } else { Join::Semi };
                let on = [on, equalities.into_iter().map(equal).collect()].concat();
                Ok(Scope { rel: scope.rel.join(join, rel, on), ..scope })
            }
            None => {
                let condition = self.expression(&mut scope, condition)?;
                Ok(Scope { rel: scope.rel.filter(condition), ..scope })
            }
        }
    }

    /// The value of a subquery or a test that begins at this token, and how many tokens it has.
    pub(super) fn subquery_at(
        &mut self,
        scope: &mut Scope,
        phrase: Phrase,
        at: usize,
    ) -> Outcome<Option<(String, usize)>> {
        let Some(inside) = phrase.skip(at).take_group() else { return Ok(None) };
        let length = inside.tokens.len() + 2;
        if let Some(test) = Test::of(phrase.slice(at..at + length)) {
            return Ok(Some((self.test(scope, &test)?, length)));
        } else if !inside.is_query() {
            return Ok(None);
        } else if let word @ ("ARRAY" | "ANY" | "ALL") = phrase.word(at.wrapping_sub(1)) {
            return Err(whole(format!("has a subquery after {word}")));
        } else if Query::of(inside)
            .and_then(|query| query.names())
            .is_none_or(|names| names.len() != 1)
        {
            return Err(whole("compares a row with a subquery"));
        }
        let Detached { rel, on } = self.detach(scope, inside, 1)?;
        let value = rel.columns[0];
        scope.rel = scope.rel.clone().join(Join::Scalar, rel, on);
        Ok(Some((format!("({value})"), length)))
    }

    /// True, false or null.
    fn test(&mut self, scope: &mut Scope, test: &Test) -> Outcome<String> {
        let (Detached { rel, on }, equalities) = self.matching(scope, test)?;
        let mut mark = |rel: Rel, more: Vec<Expr>| {
            let mark = self.column();
            scope.rel = scope.rel.clone().join(Join::Mark(mark), rel, [on.clone(), more].concat());
            mark
        };
        let found = mark(rel.clone(), equalities.iter().cloned().map(equal).collect());
        let value = match &equalities[..] {
            [] => found.to_string(),
            [[own, listed]] => {
                let has_null =
                    mark(rel.clone().filter(Expr(format!("{listed} is null"))), Vec::new());
                let is_null = mark(rel, vec![Expr(format!("({own}) is null"))]);
                format!(
                    "case when {found} then true when not ({has_null} or {is_null}) then false end"
                )
            }
            _ => return Err(whole("has an IN of several columns under NOT or OR")),
        };
        Ok(format!("({}{value})", if test.is_negated { "not " } else { "" }))
    }

    /// Also gives each value before `IN`, with the column that it is compared with.
    fn matching(&mut self, scope: &mut Scope, test: &Test) -> Outcome<(Detached, Vec<[Expr; 2]>)> {
        let mut values = Vec::new();
        for value in &test.values {
            values.push(self.expression(scope, *value)?);
        }
        let detached = self.detach(scope, test.query, values.len())?;
        let pairs = values.into_iter().zip(&detached.rel.columns);
        let pairs = pairs.map(|(value, column)| [value, (*column).into()]).collect();
        Ok((detached, pairs))
    }

    fn detach(&mut self, outer: &Scope, text: Phrase, columns: usize) -> Outcome<Detached> {
        let (aliases, wanted) = (outer_aliases(text), Vec::from_iter(0..columns));
        if aliases.is_empty() {
            return Ok(Detached {
                rel: self.subquery("in a subquery", text, &wanted)?.rel,
                on: Vec::new(),
            });
        }
        let is_outer = |phrase: &Phrase| {
            phrase
                .tokens
                .windows(2)
                .any(|it| it[1].text == "." && it[0].name().is_some_and(|it| aliases.contains(&it)))
        };
        let query = Query::of(text).ok_or_else(unknown)?;
        let is_plain = |select: &Select| {
            let all = || select.targets.iter().map(|target| target.0);
            query.with.is_empty()
                && query.branches().is_none()
                && query.limit.is_none()
                && !self.traits.has_set_functions
                && !select.is_distinct
                && select.distinct_on.is_empty()
                && !self.is_grouped(select, &query)
                && !all().any(|target| target.contains("OVER"))
                && !all().take(columns).chain(select.from).any(|it| is_outer(&it))
        };
        let select = Select::of(query.body).filter(is_plain);
        let (select, from) = select.and_then(|it| it.from.map(|from| (it, from))).ok_or_else(|| {
            whole("has a subquery that depends on the outer row, and does more than join and filter")
        })?;
        let targets = Vec::from_iter(select.targets.iter().take(columns).map(|target| target.0));
        let used = Used::default().with(targets.iter().chain(&select.conditions).copied());
        let (linking, own): (Vec<_>, Vec<_>) =
            select.conditions.iter().partition(|it| is_outer(it));
        let mut inner = self.from(from, &own, &used)?;
        for condition in own {
            inner = self.filter(inner, condition)?;
        }
        let mut values = Vec::new();
        for target in targets {
            values.push((self.column(), self.expression(&mut inner, target)?));
        }
        let mut on = Vec::new();
        for condition in linking {
            on.push(self.across(outer, &inner, condition)?);
        }
        let linked =
            inner.rel.columns.iter().filter(|it| on.iter().any(|on| on.reads().contains(it)));
        values.extend(linked.map(|column| (*column, (*column).into())));
        Ok(Detached { rel: inner.rel.map(values), on })
    }
}

fn equal([one, other]: [Expr; 2]) -> Expr {
    Expr(format!("({one}) = {other}"))
}
