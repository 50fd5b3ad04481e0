//! Code that follows the replica with cursors of its own.
//!
//! A [`Handler`] names its tables, and is given the [`Window`] of commits that it has not seen. A
//! database that can be followed implements [`HandlerStore`] and [`HandlerLease`].

mod pattern;
mod span;
mod store;
mod table;
mod window;

use std::time::Duration;

use async_trait::async_trait;

pub use pattern::TablePattern;
pub use span::{BatchSize, Cursor, Progress, RowBatch, Span};
pub use store::{HandlerClaim, HandlerLease, HandlerStore, PendingWork};
pub use table::{ChangedRow, FollowedColumn, FollowedTable, TableName};
pub use window::Window;

use crate::Result;
#[doc(no_inline)]
pub use crate::compat::handler::*;

/// Reacts to committed changes. It runs in one process at a time, and delays nothing else.
///
/// It sees each row's latest version at least once. Versions of one row come in order, but one
/// that was overwritten before it was read is skipped.
#[async_trait]
pub trait Handler: Send + Sync {
    /// Its row in `onecdc_handlers`. Under a new name it starts from nothing.
    fn name(&self) -> &str;

    /// The tables that it follows, including any that appear later. Asked before every run.
    fn tables(&self) -> Vec<TablePattern>;

    /// When it runs.
    fn options(&self) -> Options {
        Options::default()
    }

    /// Stands for whatever it depends on besides stamps, such as a file. Asked every few seconds,
    /// before [`Handler::tables`].
    ///
    /// A handler that has a revision runs when a process takes it up and whenever the revision
    /// changes, even if its window is empty.
    async fn revision(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Tries the way to its destination, and changes nothing there.
    async fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Deals with the changes in `window`.
    ///
    /// `Ok` moves its cursors to the window's end. After `Err`, a crash or cancellation, the window
    /// comes again with the same end, from wherever [`Window::save`] left each table. The future is
    /// dropped if the process stops or another takes over.
    async fn handle(&self, window: &Window) -> Result<()>;
}

/// When a [`Handler`] runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The least time from the start of one run to the start of the next. None by default.
    pub min_interval: Duration,
    /// Whether rows that a load wrote start a run, as they do by default. If not, they are in the
    /// window of the next run.
    pub wake_on_loads: bool,
    /// Whether its destination keeps a row until it is given that row's deletion. A table that
    /// starts anew gives none for its former rows, so operators then get a notice. Off by default.
    pub needs_deletions: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_interval: Duration::ZERO, wake_on_loads: true, needs_deletions: false }
    }
}

impl Options {
    /// Sets [`Options::min_interval`].
    #[must_use]
    pub fn with_min_interval(self, min_interval: Duration) -> Self {
        Self { min_interval, ..self }
    }

    /// Sets [`Options::wake_on_loads`].
    #[must_use]
    pub fn with_wake_on_loads(self, wake_on_loads: bool) -> Self {
        Self { wake_on_loads, ..self }
    }

    /// Sets [`Options::needs_deletions`].
    #[must_use]
    pub fn with_needs_deletions(self, needs_deletions: bool) -> Self {
        Self { needs_deletions, ..self }
    }
}
