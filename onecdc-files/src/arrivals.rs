//! Tells the files that have been uploaded from those that still are.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use onecdc_core::import::FileVersion;

/// The files that a run has yet to load.
pub(crate) struct Arrivals {
    quiet: Duration,
    /// Each file's version, and when it is ready if it stays so.
    waiting: BTreeMap<String, (FileVersion, Instant)>,
}

impl Arrivals {
    pub(crate) fn new(quiet: Duration) -> Self {
        Self { quiet, waiting: BTreeMap::new() }
    }

    /// Notes a file that is known to have been as it is for `age`.
    pub(crate) fn add(&mut self, name: String, version: FileVersion, age: Duration, now: Instant) {
        self.waiting.insert(name, (version, now + self.quiet.saturating_sub(age)));
    }

    /// Forgets the files that are gone, and waits afresh for those that have changed.
    pub(crate) fn update(&mut self, listed: &BTreeMap<String, FileVersion>, now: Instant) {
        self.waiting.retain(|name, waiting| {
            let Some(&version) = listed.get(name) else { return false };
            if version != waiting.0 {
                *waiting = (version, now + self.quiet);
            }
            true
        });
    }

    /// Takes the files that were ready at the time of the last listing.
    pub(crate) fn take_ready(&mut self, listed_at: Instant) -> Vec<(String, FileVersion)> {
        let ready = self.waiting.extract_if(.., |_, (_, ready_at)| *ready_at <= listed_at);
        ready.map(|(name, (version, _))| (name, version)).collect()
    }

    /// When every file that waits may be ready. `None` if none does.
    pub(crate) fn ready_at(&self) -> Option<Instant> {
        self.waiting.values().map(|(_, ready_at)| *ready_at).max()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.waiting.keys().map(String::as_str)
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.waiting.contains_key(name)
    }
}
