//! Personal data is removed or hashed as it is decoded, so nothing further on can leak it.

mod clauses;
mod guarded;
mod mask;
mod rule;
mod undeclared;

use std::sync::{Arc, Weak};

use hmac::{Hmac, KeyInit};
use onecdc_core::rules::PersonalRules;
use onecdc_core::{ChangeSource, Error, Kind, Metadata, Object, Pattern, Result, Table};
use parking_lot::Mutex;

pub use rule::Rule;

use clauses::{Clause, Clauses, HashKey};
use guarded::Guarded;
use mask::Masks;

/// With a shorter key, a hash of something as guessable as a phone number protects little.
const SHORTEST_KEY_BYTES: usize = 16;

/// What to keep out of the replica. Sources that share one also share the memory that it takes.
#[derive(Default)]
pub struct Privacy {
    clauses: Clauses,
    /// The only objects to replicate, each with where it is named. With none, all.
    included: Vec<(Pattern, String)>,
    masks: Mutex<Vec<Weak<Masks>>>,
}

impl Privacy {
    /// Leaves out what `rule` names. Errors about the rule begin with `place`.
    pub fn exclude(&mut self, rule: Rule, place: &str) {
        self.clauses.0.push(Clause { rule, place: place.to_owned(), key: None });
    }

    /// From the first call on, leaves out every object that no such pattern matches. Extracts can
    /// still read those. Errors about the pattern begin with `place`.
    pub fn include(&mut self, pattern: Pattern, place: &str) {
        self.included.push((pattern, place.to_owned()));
    }

    /// Replaces the values of the columns that `rule` names by their HMAC-SHA-256, in hex. A GUID
    /// becomes a GUID of its first 16 bytes, and null stays null.
    pub fn hash(&mut self, rule: Rule, key: &[u8], place: &str) -> Result<()> {
        if !rule.has_member() {
            let problem = format!("{rule} names no column, and only columns can be hashed");
            return Err(Error::new(Kind::Config, problem).within(place));
        }
        let key = Some(Arc::new(hash_key(key).map_err(|error| error.within(place))?));
        self.clauses.0.push(Clause { rule, place: place.to_owned(), key });
        Ok(())
    }

    /// Fails if `key` is too short to hash with.
    pub fn check_key(key: &[u8]) -> Result<()> {
        hash_key(key).map(drop)
    }

    /// `base`, as if it did not publish the personal data.
    ///
    /// Its `$metadata` is refused if a rule takes a key, or has no wildcard and matches nothing.
    pub fn guard(self: &Arc<Self>, base: Arc<dyn ChangeSource>) -> Arc<dyn ChangeSource> {
        let has_rules = !self.clauses.0.is_empty() || !self.included.is_empty();
        if !has_rules { base } else { Arc::new(Guarded::new(base, self.clone())) }
    }

    fn excludes(&self, object: &Object, table: &Table) -> bool {
        self.clauses.excludes(&object.name, &table.name)
    }

    fn masks(&self, published: Arc<Metadata>) -> Result<Arc<Masks>> {
        let mut known = self.masks.lock();
        let is_same = |masks: &Arc<Masks>| Arc::ptr_eq(&masks.published, &published);
        if let Some(masks) = known.iter().filter_map(Weak::upgrade).find(is_same) {
            return Ok(masks);
        }
        let masks = Arc::new(Masks::new(self, published)?);
        known.retain(|masks| masks.strong_count() > 0);
        known.push(Arc::downgrade(&masks));
        Ok(masks)
    }
}

fn hash_key(key: &[u8]) -> Result<HashKey> {
    let keyed = Hmac::new_from_slice(key).ok().filter(|_| key.len() >= SHORTEST_KEY_BYTES);
    keyed.map(HashKey).ok_or_else(|| {
        Error::new(Kind::Config, "hashing needs a `hash_key` of 16 bytes or more")
            .with_remedy("`openssl rand -hex 32` makes one")
    })
}
