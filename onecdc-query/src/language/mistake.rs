//! What is wrong with a query, and where.

use std::fmt;

use onecdc_core::{Error, Kind};

pub(super) type Result<T> = std::result::Result<T, Mistake>;

/// A place in the text as it was given, counted in letters from 1.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Position {
    pub(super) line: u32,
    pub(super) column: u32,
}

/// Two expressions are the same wherever they stand.
impl PartialEq for Position {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug, Clone)]
pub(super) struct Mistake {
    at: Position,
    kind: Kind,
    message: String,
}

impl Position {
    pub(super) fn mistake(self, message: impl Into<String>) -> Mistake {
        Mistake { at: self, kind: Kind::Config, message: message.into() }
    }

    /// The query is right, and a load may cure this.
    pub(super) fn not_replicated(self, cause: impl fmt::Display) -> Mistake {
        Mistake { at: self, kind: Kind::NotFound, message: cause.to_string() }
    }

    pub(super) fn wrong<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.mistake(message))
    }

    pub(super) fn unsupported<T>(self, what: impl fmt::Display) -> Result<T> {
        self.wrong(format!("{what} is not supported"))
    }
}

impl Mistake {
    /// One that was found in the text of a parameter, at the place where the query uses that.
    pub(super) fn moved(self, at: Position, parameter: &str) -> Self {
        Self { at, message: format!("{parameter}: {}", self.message), ..self }
    }

    /// Adds the one of `names` that is most like `wanted`, if any is like it or begins with it.
    pub(super) fn suggesting<S: AsRef<str>>(
        mut self,
        wanted: &str,
        names: impl IntoIterator<Item = S>,
    ) -> Self {
        let wanted: String = wanted.to_lowercase().chars().take(100).collect();
        let farthest = (wanted.chars().count() / 3).max(2);
        let with_distance = |name: S| {
            let key = name.as_ref().to_lowercase();
            let distance = strsim::osa_distance(&key, &wanted);
            (distance <= farthest || key.starts_with(&wanted)).then_some((distance, name))
        };
        if let Some((_, nearest)) =
            names.into_iter().filter_map(with_distance).min_by_key(|it| it.0)
        {
            self.message += &format!(". Did you mean {}?", nearest.as_ref());
        }
        self
    }
}

impl From<Mistake> for Error {
    fn from(Mistake { at, kind, message }: Mistake) -> Self {
        Self::new(kind, format!("line {}, column {}: {message}", at.line, at.column))
    }
}
