//! The model, traits and state machines of onecdc. Nothing here opens a socket or reads a clock.
//!
//! A [`ChangeSource`] yields [`Change`]s to the [`Object`]s that its [`Metadata`] describes. A
//! [`Sink`] stores them. A [`ledger::Ledger`] keeps the records that let several processes share the
//! work. A [`handler::Handler`] follows what has been stored.

mod backoff;
mod change;
mod compat;
mod error;
mod grouping;
mod job;
mod metadata;
mod number;
mod pager;
mod pattern;
mod period;
mod sink;
mod source;
mod value;
mod version;

pub mod cycle;
pub mod delivery;
pub mod extract;
pub mod handler;
pub mod ledger;
pub mod local;
pub mod names;
pub mod queue;
pub mod runs;
pub mod state;
#[cfg(feature = "testing")]
pub mod testing;
pub mod watch;

// Only the crates of onecdc meet through these, and they may change in any release.
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod namesakes;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub use {backoff::Backoff, pager::Pager, pager::Turn};

pub use change::{Batch, Change, DeadLetter, Entry, EntryId, Key, Row};
pub use error::{Error, Kind, Refusal, Result};
pub use metadata::{Column, Metadata, Object, Shape, Table};
pub use number::Number;
pub use pattern::Pattern;
pub use period::Period;
pub use sink::{Inventory, Sink, Summary, TableSummary, Transaction};
pub use source::{
    ChangeSource, Committed, Count, Lookup, MessageNo, Node, NodeName, Page, Paging, Reply,
    SelectError,
};
pub use value::{ColumnType, Value};
pub use version::Version;
