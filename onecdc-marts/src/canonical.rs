//! The parts of a query as PostgreSQL writes it back: keywords in capitals, `*` and `group by 1` spelt
//! out, every column with its table, every operator and join in parentheses, and no alias that hides
//! one of an outer query.

use std::collections::BTreeSet;

use crate::tokens::{Phrase, Token};

/// What follows a `FROM` clause.
const AFTER_FROM: [&str; 12] = [
    "WHERE",
    "GROUP",
    "HAVING",
    "WINDOW",
    "ORDER",
    "LIMIT",
    "OFFSET",
    "FETCH",
    "FOR",
    "UNION",
    "INTERSECT",
    "EXCEPT",
];

/// A table, a function or a subquery in a `FROM`.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    /// Its name, with the schema if that is written. Empty for a subquery.
    pub(crate) name: Phrase<'a>,
    /// The subquery, or the function's arguments.
    pub(crate) group: Option<Phrase<'a>>,
    /// Both of those.
    pub(crate) head: Phrase<'a>,
    pub(crate) own_alias: Option<Token<'a>>,
    /// The names that it gives to the columns.
    pub(crate) columns: Option<Phrase<'a>>,
}

pub(crate) struct Query<'a> {
    /// Each with its name, the names that it gives to the columns, and its query.
    pub(crate) with: Vec<(String, Option<Phrase<'a>>, Phrase<'a>)>,
    pub(crate) is_recursive: bool,
    pub(crate) body: Phrase<'a>,
    pub(crate) order: Option<Phrase<'a>>,
    /// `OFFSET`, `LIMIT` and `FETCH`, with those words.
    pub(crate) limit: Option<Phrase<'a>>,
}

pub(crate) struct Select<'a> {
    pub(crate) is_distinct: bool,
    pub(crate) distinct_on: Vec<Phrase<'a>>,
    /// Each expression, with its name.
    pub(crate) targets: Vec<(Phrase<'a>, String)>,
    pub(crate) from: Option<Phrase<'a>>,
    pub(crate) conditions: Vec<Phrase<'a>>,
    pub(crate) groups: Option<Phrase<'a>>,
    pub(crate) having: Option<Phrase<'a>>,
    pub(crate) windows: Option<Phrase<'a>>,
}

impl<'a> Item<'a> {
    /// Takes it off the front.
    pub(crate) fn take(rest: &mut Phrase<'a>) -> Option<Self> {
        let start = *rest;
        let taken = |rest: &Phrase| start.slice(0..start.tokens.len() - rest.tokens.len());
        while rest.take_if(|token| token.is_name()).is_some() && rest.eat(".") {}
        let (name, group) = (taken(rest), rest.take_group());
        let head = Some(taken(rest)).filter(|head| !head.is_empty())?;
        rest.eat("WITH ORDINALITY");
        let own_alias = rest.take_if(|token| token.is_name());
        Some(Self { name, group, head, own_alias, columns: rest.take_group() })
    }

    pub(crate) fn alias(&self) -> String {
        let token = self.own_alias.or(self.name.tokens.last().copied());
        token.and_then(|token| token.name()).unwrap_or_default()
    }

    /// Its name, if it is a table, a view or a query of a `WITH`.
    pub(crate) fn relation(&self) -> Option<&'a str> {
        self.group.is_none().then(|| self.name.text())
    }

    /// All those in a phrase, its subqueries included, in the order of the text.
    pub(crate) fn all(phrase: Phrase<'a>) -> Vec<Self> {
        #[derive(Clone, Copy, PartialEq)]
        enum Clause {
            Other,
            Select,
            From,
        }
        let (mut items, mut clauses, mut is_due) = (Vec::new(), vec![Clause::Other], false);
        for (at, token) in phrase.tokens.iter().enumerate() {
            let (was_due, mut rest) = (std::mem::take(&mut is_due), phrase.skip(at));
            let Some(clause) = clauses.last_mut() else { break };
            match token.text {
                "LATERAL" | "ONLY" => is_due = was_due,
                "SELECT" => *clause = Clause::Select,
                "FROM" if *clause == Clause::Select => (*clause, is_due) = (Clause::From, true),
                "JOIN" | "," => is_due = *clause == Clause::From,
                word if AFTER_FROM.contains(&word) => *clause = Clause::Other,
                "(" if was_due && !{ rest }.take_group().is_some_and(Phrase::is_query) => {
                    clauses.push(Clause::From);
                    is_due = true;
                }
                ")" | "]" => _ = clauses.pop(),
                text => {
                    items.extend(was_due.then(|| Self::take(&mut rest)).flatten());
                    clauses.extend(matches!(text, "(" | "[").then_some(Clause::Other));
                }
            }
        }
        items
    }
}

/// The aliases that a subquery uses and does not declare: those of outer queries.
pub(crate) fn outer_aliases(phrase: Phrase) -> BTreeSet<String> {
    let items = Item::all(phrase);
    let starts = BTreeSet::from_iter(items.iter().map(|item| item.head.tokens[0].start));
    let declared = BTreeSet::from_iter(items.iter().map(Item::alias));
    let places = (0..phrase.tokens.len()).filter(|&at| !starts.contains(&phrase.tokens[at].start));
    let aliases = places.filter_map(|at| Some(column_at(phrase, at)?.0));
    aliases.filter(|alias| !declared.contains(alias)).collect()
}

/// The alias and the name of a column that begins at this token. A whole row's name is `*`.
pub(crate) fn column_at(phrase: Phrase, at: usize) -> Option<(String, String)> {
    let [alias, Token { text: ".", .. }, name] = phrase.tokens.get(at..at + 3)? else {
        return None;
    };
    let is_other = !alias.is_name()
        || phrase.word(at + 3) == "("
        || [":", ".", "COLLATE"].contains(&phrase.word(at.wrapping_sub(1)));
    let name = name.name().or((name.text == "*").then(|| "*".to_owned()));
    alias.name().zip(name).filter(|_| !is_other)
}

/// The same, if the phrase is a column and nothing more.
pub(crate) fn as_column(phrase: Phrase) -> Option<(String, String)> {
    column_at(phrase, 0).filter(|_| phrase.tokens.len() == 3)
}

/// The mart's own query, without the `select * from (…)` of the view that was made of it.
pub(crate) fn inner_query(mut view: Phrase<'_>) -> Option<Phrase<'_>> {
    view.cut_clause("FROM")?.take_group()
}

/// The names that all the `WITH`s in a phrase declare.
pub(crate) fn declared_names(phrase: Phrase) -> Vec<String> {
    let starts = (0..phrase.tokens.len()).filter(|&at| phrase.word(at) == "WITH");
    let queries = starts.filter_map(|at| Query::of(phrase.skip(at)));
    queries.flat_map(|query| query.with).map(|(name, ..)| name).collect()
}

pub(crate) fn names_in(list: Option<Phrase>) -> Vec<String> {
    let items = list.map(|list| list.split(",")).unwrap_or_default();
    items.iter().filter_map(|item| item.tokens.first()?.name()).collect()
}

impl<'a> Query<'a> {
    pub(crate) fn of(mut body: Phrase<'a>) -> Option<Self> {
        let (mut with, mut is_recursive) = (Vec::new(), false);
        let mut has_more = body.eat("WITH");
        while has_more {
            is_recursive |= body.eat("RECURSIVE");
            let (name, columns) =
                (body.take_if(|token| token.is_name())?.name()?, body.take_group());
            body.eat("AS").then_some(())?;
            let _ = body.eat("NOT MATERIALIZED") || body.eat("MATERIALIZED");
            with.push((name, columns, body.take_group()?));
            has_more = body.eat(",");
        }
        let limit = body.cut_at_any(&["OFFSET", "LIMIT", "FETCH"]);
        let order = body.cut_clause("ORDER BY");
        Some(Self { with, is_recursive, body, order, limit })
    }

    /// Its operator and its branches, if it is a `UNION` or the like.
    pub(crate) fn branches(&self) -> Option<(&'static str, Vec<Phrase<'a>>)> {
        let operators =
            ["UNION ALL", "UNION", "INTERSECT ALL", "INTERSECT", "EXCEPT ALL", "EXCEPT"];
        let operator = operators.into_iter().find(|words| self.body.split_once(words).is_some())?;
        let branches = self.body.split(operator).into_iter();
        Some((operator, branches.map(|branch| branch.inside().unwrap_or(branch)).collect()))
    }

    /// The names of its columns. One that has none gets an empty one.
    pub(crate) fn names(&self) -> Option<Vec<String>> {
        let mut body = self.body;
        if let Some((_, branches)) = self.branches() {
            Self::of(branches[0])?.names()
        } else if body.eat("VALUES") {
            Some(
                (1..=body.take_group()?.split(",").len()).map(|at| format!("column{at}")).collect(),
            )
        } else {
            Some(Select::of(body)?.targets.into_iter().map(|target| target.1).collect())
        }
    }
}

impl<'a> Select<'a> {
    pub(crate) fn of(mut rest: Phrase<'a>) -> Option<Self> {
        rest.eat("SELECT").then_some(())?;
        let distinct_on =
            if rest.eat("DISTINCT ON") { rest.take_group()?.split(",") } else { Vec::new() };
        let is_distinct = rest.eat("DISTINCT");
        let [windows, having, groups, condition, from] =
            ["WINDOW", "HAVING", "GROUP BY", "WHERE", "FROM"].map(|word| rest.cut_clause(word));
        let target = |mut value: Phrase<'a>| {
            let name = value.cut_clause("AS").unwrap_or(value).tokens.last().and_then(Token::name);
            (value, name.unwrap_or_default())
        };
        Some(Self {
            is_distinct,
            distinct_on,
            targets: rest.split(",").into_iter().map(target).collect(),
            from,
            conditions: condition.map(Phrase::conjuncts).unwrap_or_default(),
            groups,
            having,
            windows,
        })
    }
}
