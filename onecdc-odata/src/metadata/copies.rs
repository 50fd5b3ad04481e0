//! The bases of a chain run one configuration, so they share what is made from it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use onecdc_core::Result;
use parking_lot::Mutex;

/// One value for each key, for as long as somebody holds it.
pub(super) struct Copies<K, V>(Mutex<BTreeMap<K, Weak<V>>>);

impl<K: Ord, V> Copies<K, V> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// Others wait while it is made.
    pub(super) fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let mut copies = self.0.lock();
        if let Some(copy) = copies.get(&key).and_then(Weak::upgrade) {
            return Ok(copy);
        }
        let copy = Arc::new(make()?);
        copies.retain(|_, copy| copy.strong_count() > 0);
        copies.insert(key, Arc::downgrade(&copy));
        Ok(copy)
    }
}
