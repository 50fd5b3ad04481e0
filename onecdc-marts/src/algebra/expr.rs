//! Columns and expressions. No two columns of a query share a name, so none needs its table.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use crate::tokens::{Phrase, Token, tokenize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Col(pub(crate) u32);

/// SQL as PostgreSQL wrote it, over [`Col`]s.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Expr(pub(crate) String);

impl Col {
    fn named_by(token: &Token) -> Option<Self> {
        token.text.strip_prefix('_')?.parse().ok().map(Self)
    }
}

impl Expr {
    pub(crate) fn reads(&self) -> BTreeSet<Col> {
        tokenize(&self.0).unwrap_or_default().iter().filter_map(Col::named_by).collect()
    }

    /// Without the parentheses around it.
    pub(crate) fn bare(&self) -> Self {
        let tokens = tokenize(&self.0).unwrap_or_default();
        Self(Phrase::new(&self.0, &tokens).bare().text().to_owned())
    }

    /// Both sides, if it is an equality.
    pub(super) fn sides(&self) -> Option<[Self; 2]> {
        let tokens = tokenize(&self.0).ok()?;
        let sides = Phrase::new(&self.0, &tokens).sides()?;
        Some(sides.map(|side| Self(side.text().to_owned())))
    }

    /// Its one column, and itself with `{}` for that, if an index on it can serve it and can never
    /// make a write fail.
    pub(super) fn indexable(&self) -> Option<(Col, String)> {
        let tokens = tokenize(&self.0).ok()?;
        let phrase = Phrase::new(&self.0, &tokens).uncast();
        let texts = Vec::from_iter(phrase.tokens.iter().map(|token| token.text));
        let is_text = |text: &str| text.starts_with('\'') && !text.contains("{}");
        let (at, template) = match texts[..] {
            // A union casts each column, mostly to the type that it has.
            [_] | [_, ":", ":", ..] => (0, "{}".to_owned()),
            ["date_trunc", "(", unit, ":", ":", "text", ",", _, ")"] if is_text(unit) => {
                (7, format!("date_trunc({unit}, {{}})"))
            }
            ["COALESCE", "(", _, ",", empty, ":", ":", "uuid", ")"] if is_text(empty) => {
                (2, format!("coalesce({{}}, {empty})"))
            }
            _ => return None,
        };
        Some((Col::named_by(&phrase.tokens[at])?, template))
    }
}

impl From<Col> for Expr {
    fn from(column: Col) -> Self {
        Self(column.to_string())
    }
}

impl Display for Col {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "_{}", self.0)
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// With a comma after each.
pub(super) fn leading(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("{item}, ")).collect()
}

pub(super) fn all_of(conditions: &[Expr]) -> String {
    let conditions = Vec::from_iter(conditions.iter().map(|condition| format!("({condition})")));
    if conditions.is_empty() { "true".to_owned() } else { conditions.join(" and ") }
}
