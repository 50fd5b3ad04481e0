//! Subqueries in expressions: `EXISTS`, `IN`, and those that give one value. Each becomes a join.

use std::collections::BTreeSet;

use super::expression::Scope;
use super::from::Used;
use super::{Compiler, Outcome, Stop, column_names, unknown, whole};
use crate::algebra::{Expr, Join, Rel};
use crate::canonical::{Item, Query, Select, outer_aliases};
use crate::tokens::Phrase;

const NULL_WHEN_EMPTY: [&str; 10] = [
    "sum",
    "avg",
    "min",
    "max",
    "string_agg",
    "array_agg",
    "json_agg",
    "jsonb_agg",
    "bool_and",
    "bool_or",
];

/// A condition on the rows of a subquery.
struct Test<'a> {
    query: Phrase<'a>,
    /// What stands before `IN`. `EXISTS` has nothing.
    values: Vec<Phrase<'a>>,
    is_negated: bool,
}

/// A subquery that names the outer row only in its `WHERE`.
struct Dependent<'a> {
    query: Query<'a>,
    select: Select<'a>,
    /// Those of the outer query that it uses.
    aliases: BTreeSet<String>,
    from: Phrase<'a>,
    targets: Vec<Phrase<'a>>,
    /// The conditions that name the outer row, and the others.
    links: Vec<Phrase<'a>>,
    own: Vec<Phrase<'a>>,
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
        } else if !column_names(inside).is_ok_and(|names| names.len() == 1) {
            return Err(whole("compares a row with a subquery"));
        }
        if let Some(value) = self.total(scope, inside)? {
            return Ok(Some((format!("({value})"), length)));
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
        let Some(dependent) = Dependent::of(text, columns)? else {
            let rel = self.subquery("in a subquery", text, &Vec::from_iter(0..columns))?.rel;
            return Ok(Detached { rel, on: Vec::new() });
        };
        let Dependent { query, select, links, targets, .. } = &dependent;
        if self.traits.has_set_functions || self.is_grouped(select, query) {
            return Err(too_dependent(text));
        }
        let (mut inner, mut values, mut on) = (self.rows_of(&dependent)?, Vec::new(), Vec::new());
        for target in targets {
            values.push((self.column(), self.expression(&mut inner, *target)?));
        }
        for link in links {
            on.push(self.across(outer, &inner, *link)?);
        }
        let linked =
            inner.rel.columns.iter().filter(|it| on.iter().any(|on| on.reads().contains(it)));
        values.extend(linked.map(|column| (*column, (*column).into())));
        Ok(Detached { rel: inner.rel.map(values), on })
    }

    /// If the subquery aggregates the rows that equal something of the outer one, its value. It is
    /// grouped by those, and joined.
    fn total(&mut self, outer: &mut Scope, text: Phrase) -> Outcome<Option<Expr>> {
        let Some(dependent) =
            Dependent::of(text, 1)?.filter(|it| self.is_grouped(&it.select, &it.query))
        else {
            return Ok(None);
        };
        let Dependent { select, aliases, links, targets, .. } = &dependent;
        let is_own = |side: &Phrase| !mentions(*side, aliases);
        let is_outer = |side: &Phrase| side.qualified_names().all(|it| aliases.contains(&it.0));
        let ordered = |[one, other]: [_; 2]| {
            [[one, other], [other, one]].into_iter().find(|[a, b]| is_own(a) && is_outer(b))
        };
        let sides = links.iter().map(|link| ordered(link.sides()?)).collect::<Option<Vec<_>>>();
        let sides = sides.filter(|_| {
            select.groups.or(select.having).is_none() && !self.traits.has_set_functions
        });
        let sides = sides.ok_or_else(|| too_dependent(text))?;

        let keys = Vec::from_iter(sides.iter().map(|sides| sides[0]));
        let rows = self.rows_of(&dependent)?;
        let (mut groups, mut on) = (self.group(rows, &keys, targets)?, Vec::new());
        for [own, other] in sides {
            on.push(equal([self.expression(outer, other)?, self.expression(&mut groups, own)?]));
        }
        // Only the aggregates are left to name. Over no rows they give null, but for a count.
        groups.computed.retain(|(words, _)| {
            self.traits.aggregates.contains(&words[0]) && words.get(1).is_some_and(|it| it == "(")
        });
        for (words, value) in &mut groups.computed {
            match words[0].as_str() {
                "count" => *value = Expr(format!("coalesce({value}, 0)")),
                name if NULL_WHEN_EMPTY.contains(&name) => {}
                _ => return Err(too_dependent(text)),
            }
        }
        groups.rel = outer.rel.clone().join(Join::Left, groups.rel, on);
        let value = self.expression(&mut groups, targets[0])?;
        outer.rel = groups.rel;
        Ok(Some(value))
    }

    /// Its `FROM`, under the conditions that do not name the outer row.
    fn rows_of(
        &mut self,
        Dependent { select, from, own, targets, .. }: &Dependent,
    ) -> Outcome<Scope> {
        let used = Used::default().with(targets.iter().chain(&select.conditions).copied());
        let rows = self.from(*from, own, &used)?;
        own.iter().try_fold(rows, |rows, condition| self.filter(rows, *condition))
    }
}

impl<'a> Dependent<'a> {
    /// `None` if the subquery does not name the outer row. Its first `columns` are read.
    fn of(text: Phrase<'a>, columns: usize) -> Outcome<Option<Self>> {
        let aliases = outer_aliases(text);
        if aliases.is_empty() {
            return Ok(None);
        }
        let query = Query::of(text).ok_or_else(unknown)?;
        let is_bare = query.with.is_empty() && query.branches().is_none() && query.limit.is_none();
        let select = Select::of(query.body)
            .filter(|it| is_bare && !it.is_distinct && it.distinct_on.is_empty());
        let (from, select) =
            select.and_then(|it| Some((it.from?, it))).ok_or_else(|| too_dependent(text))?;
        let targets = Vec::from_iter(select.targets.iter().take(columns).map(|target| target.0));
        if select.targets.iter().any(|target| target.0.contains("OVER"))
            || targets.iter().chain([&from]).any(|it| mentions(*it, &aliases))
        {
            return Err(too_dependent(text));
        }
        let (links, own) = select.conditions.iter().partition(|it| mentions(**it, &aliases));
        Ok(Some(Self { query, select, aliases, from, targets, links, own }))
    }
}

fn too_dependent(subquery: Phrase) -> Stop {
    let first =
        Item::all(subquery).into_iter().find_map(|item| item.relation()).unwrap_or("no table");
    whole(format!(
        "has a subquery over {first} that depends on the outer row, and is not a plain search or total"
    ))
}

fn mentions(phrase: Phrase, aliases: &BTreeSet<String>) -> bool {
    phrase
        .tokens
        .windows(2)
        .any(|it| it[1].text == "." && it[0].name().is_some_and(|it| aliases.contains(&it)))
}

fn equal([one, other]: [Expr; 2]) -> Expr {
    Expr(format!("({one}) = {other}"))
}
