//! Rewrites an expression over the columns of operators.

use std::collections::BTreeSet;

use super::{Compiler, Outcome, Rows, unknown, whole};
use crate::algebra::{Expr, Join, Rel};
use crate::canonical::column_at;
use crate::tokens::{Phrase, Token};

/// Keywords that read the clock or the session.
const UNSTEADY_KEYWORDS: [&str; 5] =
    ["CURRENT_", "LOCALTIME", "SESSION_USER", "SYSTEM_USER", "USER"];

/// The rows of a `SELECT` so far, and what its expressions can name.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) rel: Rel,
    pub(super) is_ordered: bool,
    pub(super) aliases: BTreeSet<String>,
    /// Each with its alias and its name.
    pub(super) columns: Vec<(String, String, Expr)>,
    /// The primary key of each alias that has one.
    pub(super) keys: Vec<(String, Vec<String>)>,
    /// The columns of `USING`: each name, what a later `USING` joins by, and its value.
    pub(super) merged: Vec<(String, Expr, Expr)>,
    /// After grouping: the tokens of each key and of each aggregate, longest first, and its value.
    pub(super) computed: Vec<(Vec<String>, Expr)>,
}

impl Scope {
    pub(super) fn new(alias: String, names: Vec<String>, key: Vec<String>, rows: Rows) -> Self {
        let columns = names.into_iter().zip(&rows.rel.columns);
        Self {
            columns: columns
                .map(|(name, column)| (alias.clone(), name, (*column).into()))
                .collect(),
            keys: Vec::from_iter((!key.is_empty()).then(|| (alias.clone(), key))),
            aliases: BTreeSet::from([alias]),
            rel: rows.rel,
            is_ordered: rows.is_ordered,
            merged: Vec::new(),
            computed: Vec::new(),
        }
    }

    pub(super) fn joined(mut self, join: Join, other: Self, on: Vec<Expr>) -> Self {
        self.is_ordered |= other.is_ordered;
        self.aliases.extend(other.aliases);
        self.columns.extend(other.columns);
        self.keys.extend(other.keys);
        self.merged.extend(other.merged);
        Self { rel: self.rel.join(join, other.rel, on), ..self }
    }

    pub(super) fn is_named_in(&self, phrase: Phrase) -> bool {
        phrase.qualified_names().any(|(alias, _)| self.aliases.contains(&alias))
    }

    /// The column that `USING` means by this name.
    pub(super) fn unqualified(&self, name: &str) -> Option<Expr> {
        let merged = self.merged.iter().rfind(|it| it.0 == name).map(|it| &it.1);
        merged.or(self.columns.iter().find(|it| it.1 == name).map(|it| &it.2)).cloned()
    }

    /// What begins at this token, if this scope has it, and how many tokens that takes.
    fn value_at(&self, phrase: Phrase, at: usize) -> Option<(String, usize)> {
        let is_start = ![".", ":"].contains(&phrase.word(at.wrapping_sub(1)));
        let is_end =
            |length| !["(", "[", ".", "OVER", "FILTER"].contains(&phrase.word(at + length));
        for (words, value) in self.computed.iter().filter(|_| is_start) {
            if (at..).zip(words).all(|(at, word)| phrase.word(at) == word) && is_end(words.len()) {
                return Some((format!("({value})"), words.len()));
            }
        }
        if let Some((alias, name)) = column_at(phrase, at) {
            let found = self.columns.iter().find(|it| it.0 == alias && it.1 == name)?;
            return Some((found.2.to_string(), 3));
        }
        let name = Some(phrase.tokens[at]).filter(Token::is_name)?.name()?;
        let is_column = is_start && is_end(1) && phrase.word(at.wrapping_sub(2)) != "EXTRACT";
        self.merged.iter().rfind(|it| is_column && it.0 == name).map(|it| (it.2.to_string(), 1))
    }
}

impl Compiler<'_> {
    /// Each subquery in it is joined to the scope's rows.
    pub(super) fn expression(&mut self, scope: &mut Scope, phrase: Phrase) -> Outcome<Expr> {
        let (mut sql, mut at) = (String::new(), 0);
        while at < phrase.tokens.len() {
            sql += phrase.space_before(at);
            let (text, length) = match scope.value_at(phrase, at) {
                Some(found) => found,
                None => match self.subquery_at(scope, phrase, at)? {
                    Some(found) => found,
                    None => (self.plain_token(phrase, at)?.to_owned(), 1),
                },
            };
            (sql, at) = (sql + &text, at + length);
        }
        Ok(Expr(sql))
    }

    /// The condition of a join between two scopes.
    pub(super) fn across(&mut self, one: &Scope, other: &Scope, phrase: Phrase) -> Outcome<Expr> {
        let mut both = one.clone().joined(Join::Inner, other.clone(), Vec::new());
        let size = both.rel.size;
        let condition = self.expression(&mut both, phrase)?;
        if both.rel.size > size {
            return Err(whole("has a subquery in the condition of a join"));
        }
        Ok(condition)
    }

    /// The name of what begins here, if it can answer differently when no table has changed.
    pub(super) fn unsteady_at(&self, phrase: Phrase, at: usize) -> Option<String> {
        let token = phrase.tokens[at];
        if UNSTEADY_KEYWORDS.iter().any(|start| token.text.starts_with(start)) {
            return Some(token.text.to_lowercase());
        }
        let name = token.name().filter(|_| phrase.word(at + 1) == "(")?;
        self.traits.unsteady_functions.contains(&name).then(|| format!("{name}()"))
    }

    fn plain_token<'a>(&self, phrase: Phrase<'a>, at: usize) -> Outcome<&'a str> {
        if let Some(name) = self.unsteady_at(phrase, at) {
            return Err(whole(format!("uses {name}, which can change when no table does")));
        }
        match (column_at(phrase, at), phrase.word(at)) {
            (Some((_, name)), _) if name == "*" => Err(whole("uses a whole row as a value")),
            (Some((alias, name)), _) => {
                Err(whole(format!("uses {alias}.{name} in a way that is not understood")))
            }
            (_, "GROUPING") => Err(whole("has grouping sets")),
            (_, "SELECT" | "VALUES") => Err(unknown()),
            (_, text) => Ok(text),
        }
    }
}
