//! The settings that decide what a source's tables hold. A ledger stores them with the tables.
//!
//! They answer by name, so they also apply to what is stored and no longer published.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::{Pattern, Table, Value, Version};

/// The columns that hold subconto: one for each side of a posting.
const SUBCONTO: [&str; 3] = ["ExtDimensionsDr", "ExtDimensionsCr", "ExtDimensions"];

/// The rules of one source.
#[derive(Clone, Default)]
pub struct Rules {
    /// Whether the subconto of postings are read.
    pub has_subconto: bool,
    /// What is personal.
    pub personal: Option<Arc<dyn PersonalRules>>,
    /// The only objects to replicate. With none, all.
    pub include: Vec<Pattern>,
}

/// Says which tables and columns hold personal data. All names are those in 1C.
pub trait PersonalRules: Send + Sync {
    /// The same text for the same rules and keys. It holds no secret.
    fn id(&self) -> String;

    /// Whether all of `table` is left out, which is `object`'s own or one of its sections.
    fn excludes(&self, object: &str, table: &str) -> bool;

    /// What becomes of a column whose rows are those of `table`, or totals of them.
    fn treatment(&self, table: &str, column: &str, are_totals: bool) -> Treatment;

    /// Whether a rule to hash matches the name of this section of `object`, and yet its columns are
    /// stored in the clear.
    fn leaves_unhashed(&self, object: &str, section: &Table) -> bool;
}

/// What becomes of a column's values.
#[derive(Clone)]
pub enum Treatment {
    /// They are stored as they are.
    Kept,
    /// They are not stored.
    Excluded,
    /// Their hashes are stored.
    Hashed(Arc<dyn KeyedHash>),
}

/// A hash function with its secret key.
pub trait KeyedHash: Send + Sync {
    /// Tells its key from others, and does not reveal it.
    fn key_id(&self) -> String;

    /// What is stored in place of `value`.
    fn hash(&self, value: &Value) -> Value;
}

impl Rules {
    /// Equal only for equal rules. It is stored, so its layout is part of the database format.
    pub fn id(&self) -> String {
        let personal = self.personal.as_ref().map(|rules| rules.id()).unwrap_or_default();
        let include = self.include.iter().map(|pattern| format!("+{pattern}").to_lowercase());
        let include = String::from_iter(BTreeSet::from_iter(include));
        let all = format!("{} {personal}{include}", self.has_subconto);
        Version::of(all.as_bytes()).0.simple().to_string()
    }

    /// Whether `include` lets this object be replicated.
    pub fn includes(&self, object: &str) -> bool {
        self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches_object(object))
    }

    /// See [`PersonalRules::excludes`].
    pub fn excludes(&self, object: &str, table: &str) -> bool {
        self.personal.as_ref().is_some_and(|rules| rules.excludes(object, table))
    }

    /// See [`PersonalRules::treatment`].
    pub fn treatment(&self, table: &str, column: &str, are_totals: bool) -> Treatment {
        let is_subconto = table.starts_with("AccountingRegister_") && SUBCONTO.contains(&column);
        match &self.personal {
            _ if is_subconto && !self.has_subconto => Treatment::Excluded,
            Some(rules) => rules.treatment(table, column, are_totals),
            None => Treatment::Kept,
        }
    }

    /// Whether that treatment is to hash the column.
    pub fn hashes(&self, table: &str, column: &str, are_totals: bool) -> bool {
        matches!(self.treatment(table, column, are_totals), Treatment::Hashed(_))
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rules").field(&self.id()).finish()
    }
}
