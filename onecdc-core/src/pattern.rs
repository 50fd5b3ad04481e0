use std::fmt;
use std::str::FromStr;

use crate::names::preferred_table_name;
use crate::{Error, Kind};

/// A name in which `*` and `?` are wildcards. Letter case does not count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    lowercase: glob::Pattern,
}

impl Pattern {
    /// The pattern for one name, whatever characters it has.
    pub fn exact(name: &str) -> Self {
        let lowercase = glob::Pattern::escape(&name.to_lowercase()).parse().unwrap_or_default();
        Self { text: name.to_owned(), lowercase }
    }

    /// Whether it matches this name.
    pub fn matches(&self, name: &str) -> bool {
        self.lowercase.matches(&name.to_lowercase())
    }

    /// Whether it has no wildcard.
    pub fn is_literal(&self) -> bool {
        !self.text.contains(['*', '?', '['])
    }

    /// Whether it matches the object with this name in 1C, or that object's table.
    pub fn matches_object(&self, name: &str) -> bool {
        self.matches(name) || self.matches(&preferred_table_name(name))
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let wrong = |error: glob::PatternError| {
            Error::new(Kind::Config, format!("{text:?} is not a pattern: {}", error.msg))
        };
        let lowercase = text.trim().to_lowercase().parse().map_err(wrong)?;
        Ok(Self { text: text.trim().to_owned(), lowercase })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
