//! How long a base has kept its callers waiting.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

/// When each wait began, oldest first.
#[derive(Default)]
pub(crate) struct Waits(Mutex<Vec<Weak<Instant>>>);

impl Waits {
    /// The wait lasts until the result is dropped.
    pub(crate) fn begin(&self) -> Arc<Instant> {
        let began = Arc::new(Instant::now());
        self.open().push(Arc::downgrade(&began));
        began
    }

    pub(crate) fn longest(&self) -> Duration {
        self.open().iter().find_map(Weak::upgrade).map_or(Duration::ZERO, |began| began.elapsed())
    }

    fn open(&self) -> MutexGuard<'_, Vec<Weak<Instant>>> {
        let mut waits = self.0.lock();
        waits.retain(|wait| wait.strong_count() > 0);
        waits
    }
}
