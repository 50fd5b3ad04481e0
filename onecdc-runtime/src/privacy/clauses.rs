//! The rules of one source taken together, and the hash.

use std::collections::BTreeSet;
use std::sync::Arc;

use hmac::{Hmac, Mac};
use onecdc_core::rules::{KeyedHash, PersonalRules, Treatment};
use onecdc_core::{Column, Table, Value};
use sha2::Sha256;
use uuid::Uuid;

use super::Rule;

#[derive(Clone, Default)]
pub(super) struct Clauses(pub(super) Vec<Clause>);

#[derive(Clone)]
pub(super) struct Clause {
    pub(super) rule: Rule,
    pub(super) place: String,
    /// With none, what the rule names is excluded.
    pub(super) key: Option<Arc<HashKey>>,
}

pub(super) struct HashKey(pub(super) Hmac<Sha256>);

impl PersonalRules for Clauses {
    fn id(&self) -> String {
        let line = |Clause { rule, key, .. }: &Clause| {
            let key = key.as_ref().map(|key| key.key_id()).unwrap_or_default();
            format!("{} {key};", rule.to_string().to_lowercase())
        };
        self.0.iter().map(line).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn excludes(&self, object: &str, table: &str) -> bool {
        self.0.iter().any(|clause| clause.key.is_none() && clause.rule.takes_table(object, table))
    }

    fn treatment(&self, table: &str, column: &str, are_totals: bool) -> Treatment {
        let mut treatment = Treatment::Kept;
        for clause in self.0.iter().filter(|c| c.rule.takes_column(table, column, are_totals)) {
            match &clause.key {
                None => return Treatment::Excluded,
                // A composite's type says nothing of a person, and is needed to use the value.
                Some(_) if column.ends_with("_Type") => {}
                Some(key) => treatment = Treatment::Hashed(key.clone()),
            }
        }
        treatment
    }

    fn leaves_unhashed(&self, object: &str, section: &Table) -> bool {
        let hashing = || self.0.iter().filter(|it| it.key.is_some()).map(|it| &it.rule);
        let count = |rule: &Rule, table| rule.columns(table, section, false).len();
        let is_kept = |(at, column): (usize, &Column)| {
            let treatment = self.treatment(&section.name, &column.name, false);
            !section.key.contains(&at) && matches!(treatment, Treatment::Kept)
        };
        hashing().any(|rule| rule.takes_table(object, &section.name))
            && !self.excludes(object, &section.name)
            && section.columns.iter().enumerate().any(is_kept)
            // With a rule for this section's own columns, a person has chosen which of them to hash.
            && !hashing().any(|rule| count(rule, &section.name) > count(rule, object))
    }
}

impl KeyedHash for HashKey {
    /// No stored value has a NUL, so this is no value's hash.
    fn key_id(&self) -> String {
        self.hash(&"\0key".into()).to_string()
    }

    /// Users store these and work them out elsewhere, so this is part of the database format.
    fn hash(&self, value: &Value) -> Value {
        let digest = self.0.clone().chain_update(value.to_string()).finalize().into_bytes();
        match value {
            Value::Null => Value::Null,
            Value::Uuid(_) => Value::Uuid(Uuid::from_bytes(std::array::from_fn(|at| digest[at]))),
            _ => Value::Text(digest.iter().map(|byte| format!("{byte:02x}")).collect()),
        }
    }
}
