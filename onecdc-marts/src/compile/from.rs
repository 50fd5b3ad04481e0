//! `FROM`: tables, subqueries and joins.

use std::collections::BTreeSet;

use onecdc_query::sql::{identifier, list};

use super::expression::Scope;
use super::{Compiler, Named, Outcome, Rows, column_names, renamed, unknown, whole};
use crate::algebra::{Expr, Join, Node, Rel};
use crate::canonical::{Item, as_column, names_in, outer_aliases};
use crate::source::Source;
use crate::tokens::Phrase;

/// The columns that a query names, each with its alias. No other is read. `USING` gives no alias.
#[derive(Clone, Default)]
pub(super) struct Used(BTreeSet<(String, String)>);

impl Used {
    pub(super) fn with<'a>(mut self, phrases: impl IntoIterator<Item = Phrase<'a>>) -> Self {
        self.0.extend(phrases.into_iter().flat_map(Phrase::qualified_names));
        self
    }

    fn has(&self, alias: &str, name: &str) -> bool {
        [alias, ""].iter().any(|alias| self.0.contains(&((*alias).to_owned(), name.to_owned())))
    }

    fn names_of<'a>(&'a self, alias: &'a str) -> impl Iterator<Item = &'a String> {
        self.0.iter().filter(move |column| column.0 == alias).map(|column| &column.1)
    }
}

impl<'a> Compiler<'a> {
    /// Joins the items of a list in an order in which `conditions` link each to those before it.
    pub(super) fn from(
        &mut self,
        from: Phrase,
        conditions: &[Phrase],
        used: &Used,
    ) -> Outcome<Scope> {
        let mut left = Vec::new();
        for item in from.split(",") {
            left.push(self.item(item, used)?);
        }
        let mut scope = left.pop().ok_or_else(unknown)?;
        while !left.is_empty() {
            let is_linked = |other: &Scope| {
                conditions.iter().any(|it| scope.is_named_in(*it) && other.is_named_in(*it))
            };
            let next = left.remove(left.iter().position(is_linked).unwrap_or_default());
            scope = scope.joined(Join::Inner, next, Vec::new());
        }
        Ok(scope)
    }

    pub(super) fn named_by(&self, item: &Item) -> Option<&Named> {
        let [name] = item.name.tokens else { return None };
        self.named
            .iter()
            .rfind(|named| item.group.is_none() && Some(&named.name) == name.name().as_ref())
    }

    pub(super) fn source_of(&self, item: &Item) -> Option<(usize, &'a Source)> {
        self.sources.iter().enumerate().find(|(_, source)| source.is_written(item.relation()))
    }

    fn item(&mut self, mut text: Phrase, used: &Used) -> Outcome<Scope> {
        if let Some(join) = text.inside().filter(|inside| !inside.is_query()) {
            return self.join(join, used);
        }
        text.eat("LATERAL");
        let all = text;
        let item = Item::take(&mut text).filter(|_| text.is_empty()).ok_or_else(unknown)?;
        let alias = item.alias();
        // The names of its columns, and the places of those that are used.
        let choose = |names| {
            let names: Vec<String> = renamed(names, item.columns);
            let places =
                Vec::from_iter((0..names.len()).filter(|&at| used.has(&alias, &names[at])));
            (Vec::from_iter(places.iter().map(|&at| names[at].clone())), places)
        };
        if item.name.is_empty() && !item.group.is_some_and(Phrase::is_query) {
            return Err(whole(format!("gives a join the alias {alias}")));
        } else if item.group.is_some_and(|group| !outer_aliases(group).is_empty()) {
            return Err(whole(format!("joins {alias} with LATERAL")));
        }
        let mut key = Vec::new();
        let (names, rows) = match (item.group, self.named_by(&item).cloned()) {
            (Some(query), _) if item.name.is_empty() => {
                let (names, places) = choose(column_names(query)?);
                (names, self.subquery(&alias, query, &places)?)
            }
            (Some(_), _) => {
                let (names, _) = choose(names_in(item.columns));
                let rows =
                    self.copied(all, &names, &format!("reads the function {}", item.name.text()))?;
                (names, rows)
            }
            (None, Some(Named { columns, rows, .. })) => {
                let (Rows { rel, is_ordered }, (names, places)) =
                    (rows.ok_or_else(unknown)?, choose(columns));
                let own = Vec::from_iter(
                    places.iter().map(|&at| (self.column(), rel.columns[at].into())),
                );
                (names, Rows { rel: rel.map(own), is_ordered })
            }
            (None, None) => {
                let (place, source) = self.source_of(&item).ok_or_else(unknown)?;
                let Some(stamps) = source.stamps() else {
                    // A copy of a small one is cheap to compare, and keeps the joins to it incremental.
                    let reason = format!("reads {}, which has no stamps", source.name);
                    if !source.is_small || self.sources.iter().all(|it| it.stamps().is_none()) {
                        return Err(whole(reason));
                    }
                    let (names, _) = choose(source.columns.clone());
                    let rows = self.copied(all, &names, &reason)?;
                    return Ok(Scope::new(alias, names, key, rows));
                };
                key.extend(stamps.key.iter().filter(|_| item.columns.is_none()).cloned());
                let (names, places) = choose(source.columns.clone());
                let stored = places.iter().map(|&at| source.columns[at].clone()).collect();
                let columns = places.iter().map(|_| self.column()).collect();
                (
                    names,
                    Rows { rel: Rel::new(columns, Node::Table(place, stored)), is_ordered: false },
                )
            }
        };
        Ok(Scope::new(alias, names, key, rows))
    }

    /// These columns of an item that is read whole.
    fn copied(&mut self, item: Phrase, names: &[String], reason: &str) -> Outcome<Rows> {
        let columns = Vec::from_iter(names.iter().map(|_| self.column()));
        let named =
            names.iter().zip(&columns).map(|(name, it)| format!("{} as {it}", identifier(name)));
        let rel =
            self.as_text(item, [format!("select {} from ", list(named)), String::new()], columns)?;
        Ok(Rows { rel: self.recomputed_whole(rel, reason), is_ordered: false })
    }

    fn join(&mut self, text: Phrase, used: &Used) -> Outcome<Scope> {
        let (left, mut right) = text.split_once("JOIN").ok_or_else(unknown)?;
        let last = left.tokens.len().saturating_sub(1);
        let (word, left) = match left.word(last) {
            word @ ("LEFT" | "RIGHT" | "FULL" | "CROSS") => (word, left.slice(0..last)),
            _ => ("INNER", left),
        };
        let on = right.cut_clause("ON").map(Phrase::conjuncts).unwrap_or_default();
        let using = right.cut_clause("USING").map(|list| list.inside().ok_or_else(unknown));
        let using = names_in(using.transpose()?);
        if word == "LEFT" && self.is_idle(right, &on, used) {
            return self.item(left, used);
        }
        let mut used = used.clone().with(on.iter().copied());
        used.0.extend(using.iter().map(|name| (String::new(), name.clone())));
        let (mut left, mut right) = (self.item(left, &used)?, self.item(right, &used)?);
        if word == "RIGHT" {
            (left, right) = (right, left);
        }
        let (mut conditions, mut merged) = (Vec::new(), Vec::new());
        for name in using {
            let (one, other) =
                left.unqualified(&name).zip(right.unqualified(&name)).ok_or_else(unknown)?;
            conditions.push(Expr(format!("{one} = {other}")));
            let value = Expr(format!("coalesce({one}, {other})"));
            merged.push((name, if word == "FULL" { value.clone() } else { one }, value));
        }
        let mut scope = match word {
            "INNER" | "CROSS" => {
                let scope = left.joined(Join::Inner, right, conditions);
                on.into_iter().try_fold(scope, |scope, condition| self.filter(scope, condition))?
            }
            _ => {
                for condition in on {
                    conditions.push(self.across(&left, &right, condition)?);
                }
                left.joined(if word == "FULL" { Join::Full } else { Join::Left }, right, conditions)
            }
        };
        scope.merged.extend(merged);
        Ok(scope)
    }

    /// Whether a left join to this item changes nothing: it is not read, and matches by its key.
    fn is_idle(&self, mut text: Phrase, on: &[Phrase], used: &Used) -> bool {
        let Some(item) = Item::take(&mut text).filter(|it| text.is_empty() && it.columns.is_none())
        else {
            return false;
        };
        let (alias, source) =
            (item.alias(), self.source_of(&item).filter(|_| self.named_by(&item).is_none()));
        let Some((source, stamps)) = source.and_then(|(_, it)| Some((it, it.stamps()?))) else {
            return false;
        };
        let fixes = |column: &String, [own, other]: [Phrase; 2]| {
            as_column(own.uncast()).is_some_and(|it| it.0 == alias && it.1 == *column)
                && other.qualified_names().all(|it| it.0 != alias)
        };
        let is_fixed = |column| {
            on.iter()
                .filter_map(|it| it.sides())
                .any(|[a, b]| fixes(column, [a, b]) || fixes(column, [b, a]))
        };
        !stamps.key.is_empty()
            && stamps.key.iter().all(is_fixed)
            && used.names_of(&alias).next().is_none()
            && used.names_of("").all(|name| !source.columns.contains(name))
    }
}
