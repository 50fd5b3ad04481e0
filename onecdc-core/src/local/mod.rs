//! A ledger and a queue in one process's memory, for a [`Sink`](crate::Sink) that has neither.

mod ledger;
mod queue;
mod transaction;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub use ledger::LocalLedger;
pub use queue::LocalQueue;

/// Tells the time, which this crate never reads for itself.
type Clock = Arc<dyn Fn() -> Instant + Send + Sync>;

/// No update under these locks can be left half done, so a panic elsewhere does not spoil them.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
