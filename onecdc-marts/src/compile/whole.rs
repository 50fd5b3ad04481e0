//! Keeps a query as text, in which the subqueries that have stored parts read those.

use std::collections::BTreeMap;

use onecdc_query::sql::{identifier, list};

use super::{Compiler, Named, Outcome, Stop, column_names, unknown};
use crate::algebra::{Col, Node, Piece, Rel, Text, Upkeep};
use crate::canonical::{Item, as_column, declared_names, outer_aliases};
use crate::tokens::Phrase;

impl Compiler<'_> {
    pub(super) fn query_as_text(&mut self, query: Phrase, wanted: &[usize]) -> Outcome<Rel> {
        let all = Vec::from_iter(
            (0..wanted.iter().max().map_or(0, |last| last + 1)).map(|_| self.column()),
        );
        let columns = Vec::from_iter(wanted.iter().map(|&at| all[at]));
        let names = if all.is_empty() { String::new() } else { format!("({})", list(&all)) };
        let around = [format!("select {} from (", list(&columns)), format!(") as t {names}")];
        self.as_text(query, around, columns)
    }

    /// The phrase between two pieces of SQL, which together give these columns.
    pub(super) fn as_text(
        &mut self,
        phrase: Phrase,
        [before, after]: [String; 2],
        columns: Vec<Col>,
    ) -> Outcome<Rel> {
        let (mut text, outer) = (Text::default(), self.named.len());
        // What its own `WITH`s declare stays text, and hides outer queries of those names.
        let hidden = |name| Named { name, columns: Vec::new(), rows: None };
        self.named.extend(declared_names(phrase).into_iter().map(hidden));
        text.push(&before);
        let copied = self.copy(phrase, outer, &mut text);
        self.named.truncate(outer);
        text.push(&after);
        copied.map(|()| Rel::new(columns, Node::Text(text.into())))
    }

    /// Makes text a part, unless nothing can change it.
    pub(super) fn recomputed_whole(&mut self, input: Rel, reason: &str) -> Rel {
        if matches!(&input.node, Node::Text(text) if text.is_constant()) {
            return input;
        }
        let (head, tail, reason) = (list(&input.columns), String::new(), self.about(reason));
        let columns = input.columns.clone();
        let upkeep = Upkeep::Recompute { head, tail, reason };
        self.stored(input, Vec::new(), columns, upkeep)
    }

    /// `outer` tells how many of the named queries were declared outside the phrase.
    fn copy(&mut self, phrase: Phrase, outer: usize, text: &mut Text) -> Outcome<()> {
        let bare = (!phrase.is_query()).then(|| Item::take(&mut { phrase })).flatten();
        let items =
            Item::all(phrase).into_iter().chain(bare).filter(|item| item.relation().is_some());
        let items = BTreeMap::from_iter(items.map(|item| (item.head.tokens[0].start, item)));
        let mut at = 0;
        while let Some(token) = phrase.tokens.get(at) {
            text.push(phrase.space_before(at));
            text.is_unsteady |= self.unsteady_at(phrase, at).is_some();
            let inner = phrase.query_at(at);
            if let Some(inner) = inner
                && let Some(rows) = self.with_parts(inner)?
            {
                insert(text, rows);
                at += inner.tokens.len() + 2;
                continue;
            }
            text.searched.extend(inner.map(|inner| self.searched_in(inner)).unwrap_or_default());
            let item = items.get(&token.start);
            match item.map(|item| (item, self.named_by(item))) {
                Some((_, Some(Named { rows: Some(rows), .. }))) if rows.is_ordered => {
                    return Err(super::whole("relies on the order of a WITH"));
                }
                Some((item, Some(Named { rows: Some(rows), columns, .. }))) => {
                    insert(text, (rows.rel.clone(), columns.clone()));
                    if item.own_alias.is_none() {
                        text.push(&format!(" {}", token.text));
                    }
                    at += 1;
                    continue;
                }
                Some((_, Some(Named { name, .. })))
                    if self.named[outer..].iter().all(|it| it.name != *name) =>
                {
                    return Err(unknown());
                }
                Some((item, None)) => match self.source_of(item) {
                    Some((place, source)) if source.stamps().is_some() => {
                        _ = text.tables.insert(place)
                    }
                    _ => text.is_unstamped = true,
                },
                _ => {}
            }
            text.push(token.text);
            at += 1;
        }
        Ok(())
    }

    /// The columns of tables that a subquery compares with an outer row. It runs once for each.
    fn searched_in(&self, query: Phrase) -> Vec<(usize, String)> {
        let (outer, items) = (outer_aliases(query), Item::all(query));
        let searched = |[own, other]: [Phrase; 2]| {
            let (alias, name) = as_column(own.uncast())?;
            let (place, source) =
                self.source_of(items.iter().find(|item| item.alias() == alias)?)?;
            let is_linked = other.qualified_names().any(|it| outer.contains(&it.0));
            (is_linked && source.stamps().is_some()).then_some((place, name))
        };
        let groups = (0..query.tokens.len()).filter_map(|at| query.skip(at).take_group());
        let sides = groups.filter(|_| !outer.is_empty()).filter_map(Phrase::sides);
        sides.filter_map(|[one, other]| searched([one, other]).or(searched([other, one]))).collect()
    }

    /// The subquery's rows and names, if something in it is worth keeping apart.
    fn with_parts(&mut self, query: Phrase) -> Outcome<Option<(Rel, Vec<String>)>> {
        if !outer_aliases(query).is_empty() {
            return Ok(None);
        }
        let names = column_names(query)?;
        match self.operators(query, &Vec::from_iter(0..names.len())) {
            Ok(rows)
                if !rows.is_ordered
                    && rows.rel.parts().iter().any(|it| it.whole_because().is_none()) =>
            {
                Ok(Some((rows.rel, names)))
            }
            Ok(_) | Err(Stop::Whole(_)) => Ok(None),
            Err(stop) => Err(stop),
        }
    }
}

/// Adds these rows as a subquery, under these names.
fn insert(text: &mut Text, (rel, names): (Rel, Vec<String>)) {
    let column = |(column, name): (&Col, &String)| match name.is_empty() {
        true => column.to_string(),
        false => format!("{column} as {}", identifier(name)),
    };
    text.push(&format!("(select {} from (", list(rel.columns.iter().zip(&names).map(column))));
    text.pieces.push(Piece::Rows(rel));
    text.push(") as t)");
}
