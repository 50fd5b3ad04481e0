//! Watching: finds changes by asking, for a base that has no exchange plan.
//!
//! A `watcher` gives each `object` its turn by a `schedule`. A turn cuts time into `window`s. It
//! compares a register's `totals`, lists `rows` where those differ or there are none, and reads the
//! `entries` that differ, with their `movements`. Those of the documents that a node has `fed` to
//! the replica, or that a `page` brings, are read too.

mod check;
mod entries;
mod estimate;
mod fed;
mod movements;
mod object;
mod page;
mod rows;
mod schedule;
mod source;
mod totals;
mod watcher;
mod window;

pub use estimate::Estimate;
pub(crate) use movements::is_recorder;
pub(crate) use rows::Columns;
pub(crate) use watcher::Pass;
