//! The `FROM` of a canonical query, as one chain of joins.

use std::collections::BTreeSet;

use onecdc_sink_postgres::extension::identifier;

use crate::source::{Source, Stamps};
use crate::tokens::{Class, Phrase, Token};

/// Why a query is recomputed whole. It continues the words "because".
pub(crate) type Reason = String;

const NOT_A_TABLE: &str = "it reads a subquery or a function, or nests its joins";

/// One appearance of a source in a query.
pub(crate) struct Table {
    pub(crate) source: Source,
    pub(crate) stamps: Stamps,
    pub(crate) alias: String,
    /// `on (…)` or `using (…)`.
    pub(crate) condition: String,
    /// Whether the lineage must keep the rows that have no match in it. That is so for a left join,
    /// and for any join whose condition looks at such a table: if those rows were dropped, nothing
    /// would show that a change has made them match.
    pub(crate) is_optional: bool,
    /// For an optional table, one that is not. Its rows are redone when their matches change.
    pub(crate) parent: usize,
    /// Its identity, and then the columns that the result is computed from.
    pub(crate) kept: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Join {
    Inner,
    Left,
    /// A `NOT EXISTS`.
    Anti,
}

/// The tables so far, in the order in which they are joined.
pub(super) struct Chain<'a> {
    sources: &'a [Source],
    pub(super) tables: Vec<Table>,
    /// What a row must also meet, now that every optional table is joined with a left join.
    pub(super) checks: Vec<String>,
    /// For each table that is joined through columns with no index: its place, and those.
    pub(super) unindexed: Vec<(usize, Vec<String>)>,
    pub(super) has_cross_join: bool,
    pub(super) using_columns: Vec<String>,
}

impl<'a> Chain<'a> {
    pub(super) fn of(from: Phrase, sources: &'a [Source]) -> Result<Self, Reason> {
        let (tables, checks, unindexed, using_columns) = Default::default();
        let mut chain =
            Self { sources, tables, checks, unindexed, has_cross_join: false, using_columns };
        for mut item in from.split(",") {
            while item.eat("(") {}
            chain.cross_join(&mut item)?;
            while !item.is_empty() {
                if item.eat("CROSS JOIN") {
                    chain.cross_join(&mut item)?;
                } else if item.eat("JOIN") {
                    chain.join(&mut item, Join::Inner)?;
                } else if item.eat("LEFT JOIN") {
                    chain.join(&mut item, Join::Left)?;
                } else if item.eat("RIGHT JOIN") || item.eat("FULL JOIN") {
                    return Err("it has a right or a full join".into());
                } else if !item.eat(")") {
                    return Err(NOT_A_TABLE.into());
                }
            }
        }
        Ok(chain)
    }

    /// Adds the table of `NOT EXISTS (SELECT … FROM table WHERE condition)`.
    pub(super) fn anti_join(&mut self, mut table: Phrase, condition: Phrase) -> Result<(), Reason> {
        self.take_table(&mut table)?;
        if !table.is_empty() {
            return Err("its NOT EXISTS reads more than one table".into());
        }
        // Every matching pair would be lineage: for "no later row exists", half of all pairs.
        if inequalities(condition).any(|inequality| self.tables_in(inequality) > 1) {
            return Err("its NOT EXISTS compares two tables by an inequality".into());
        }
        self.link(Join::Anti, format!("on ({})", condition.text()), self.columns_in(condition));
        Ok(())
    }

    /// The columns that a phrase names, each with the place of its table.
    pub(super) fn columns_in(&self, phrase: Phrase) -> BTreeSet<(usize, String)> {
        let column = |(alias, column): (String, String)| {
            let place = self.tables.iter().rposition(|table| table.alias == alias)?;
            self.tables[place].source.columns.contains(&column).then_some((place, column))
        };
        phrase.qualified_names().filter_map(column).collect()
    }

    fn tables_in(&self, phrase: Phrase) -> usize {
        BTreeSet::from_iter(self.columns_in(phrase).into_iter().map(|(place, _)| place)).len()
    }

    fn cross_join(&mut self, rest: &mut Phrase) -> Result<(), Reason> {
        self.has_cross_join |= !self.tables.is_empty();
        self.take_table(rest)
    }

    fn join(&mut self, rest: &mut Phrase, join: Join) -> Result<(), Reason> {
        self.take_table(rest)?;
        let (is_on, is_using) = (rest.eat("ON"), rest.eat("USING"));
        let condition = rest.take_group().filter(|_| is_on != is_using).ok_or(NOT_A_TABLE)?;
        if is_on {
            self.link(join, format!("on ({})", condition.text()), self.columns_in(condition));
            return Ok(());
        }
        let names: Vec<_> = condition.tokens.iter().filter_map(Token::name).collect();
        let mut columns = BTreeSet::new();
        for (place, table) in self.tables.iter().enumerate() {
            let shared = names.iter().filter(|name| table.source.columns.contains(name));
            columns.extend(shared.map(|name| (place, name.clone())));
        }
        self.using_columns.extend(names);
        self.link(join, format!("using ({})", condition.text()), columns);
        Ok(())
    }

    /// Ties the last table to those before it.
    fn link(&mut self, join: Join, condition: String, columns: BTreeSet<(usize, String)>) {
        let last = self.tables.len() - 1;
        let places: BTreeSet<_> = columns.iter().map(|(place, _)| *place).collect();
        for &place in &places {
            let own = columns.iter().filter(|column| column.0 == place).map(|c| c.1.clone());
            let own: Vec<_> = own.collect();
            if !own.iter().any(|column| self.tables[place].source.indexed.contains(column)) {
                self.unindexed.push((place, own));
            }
        }
        let earlier = || places.iter().filter(|&&place| place < last).map(|&at| &self.tables[at]);
        let is_optional = join != Join::Inner || earlier().any(|table| table.is_optional);
        // Any would do. A row of the largest has the fewest rows of lineage.
        let size = |place: &usize| self.tables[*place].source.rows as i64;
        let parent = earlier().map(|table| table.parent).max_by_key(size).unwrap_or_default();

        let table = &mut self.tables[last];
        (table.condition, table.is_optional) = (condition, is_optional);
        table.parent = if is_optional { parent } else { last };
        let place = table.column("onecdc_place");
        match join {
            Join::Inner if is_optional => self.checks.push(format!("{place} is not null")),
            Join::Anti => self.checks.push(format!("{place} is null")),
            Join::Inner | Join::Left => {}
        }
    }

    fn take_table(&mut self, rest: &mut Phrase) -> Result<(), Reason> {
        let mut name = rest.take_if(is_name).ok_or(NOT_A_TABLE)?;
        let mut written = name.text.to_owned();
        if rest.eat(".") {
            name = rest.take_if(is_name).ok_or(NOT_A_TABLE)?;
            written = format!("{written}.{}", name.text);
        }
        let source = self.sources.iter().find(|source| source.written == written);
        let source = source.ok_or(NOT_A_TABLE)?.clone();
        let stamps = source.stamps().ok_or_else(|| format!("{} is a view", source.name))?.clone();
        let alias = rest.take_if(is_name).unwrap_or(name).name().unwrap_or_default();
        if self.tables.iter().any(|table| table.alias == alias) {
            return Err(format!("two of its tables go by the name {alias}"));
        }
        let (condition, kept) = ("on true".to_owned(), stamps.identity.clone());
        let (is_optional, parent) = (false, self.tables.len());
        self.tables.push(Table { source, stamps, alias, condition, is_optional, parent, kept });
        Ok(())
    }
}

impl Table {
    /// One of its columns, as the query would write it.
    pub(crate) fn column(&self, name: &str) -> String {
        format!("{}.{}", identifier(&self.alias), identifier(name))
    }
}

/// A name with a capital letter would be quoted.
pub(super) fn is_name(token: &Token) -> bool {
    let is_keyword = token.text.starts_with(|c: char| c.is_ascii_uppercase());
    token.class == Class::QuotedName || (token.class == Class::Word && !is_keyword)
}

/// The comparisons with `<` or `>` in them. PostgreSQL prints each in brackets of its own.
fn inequalities(condition: Phrase<'_>) -> impl Iterator<Item = Phrase<'_>> {
    let (mut open, mut found) = (vec![(0, false)], Vec::new());
    for (at, token) in condition.tokens.iter().enumerate() {
        match token.text {
            "(" => open.push((at, false)),
            ")" => found.extend(open.pop().filter(|group| group.1).map(|(start, _)| start..at)),
            text if text.starts_with(['<', '>']) => {
                open.last_mut().into_iter().for_each(|g| g.1 = true)
            }
            _ => {}
        }
    }
    found.extend(open.pop().filter(|group| group.1).map(|_| 0..condition.tokens.len()));
    found.into_iter().map(move |range| {
        let mut inequality = condition;
        inequality.tokens = &condition.tokens[range];
        inequality
    })
}
