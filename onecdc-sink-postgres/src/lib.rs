//! The PostgreSQL replica of onecdc.
//!
//! A [`Database`] is the connections of one process, and the job queue. A [`Replica`] is one
//! source's schema in it: a [`Sink`](onecdc_core::Sink) and a
//! [`Ledger`](onecdc_core::ledger::Ledger) that commit together. A [`PrivateServer`] is a
//! PostgreSQL for users who have none.

mod compat;
mod connection;
mod database;
#[doc(hidden)]
pub mod extension;
mod extracts;
mod failure;
mod handlers;
mod imports;
mod inspector;
mod private;
mod publication;
mod queries;
mod queue;
mod replica;
mod schema;
mod sql;
mod views;

pub use compat::statements;
pub use database::processes::ProcessStatus;
pub use database::{Database, DatabaseBuilder};
pub use handlers::{HandlerKind, HandlerStatus, Notice};
pub use private::PrivateServer;
pub use queue::ListedJob;
pub use queue::runs::{Attempt, ListedRun, Script};
pub use replica::Replica;
pub use replica::dead_letters::StoredLetter;
pub use replica::entry_name::EntryName;
pub use replica::erasure::{EntryPurge, GoneRows, ObjectDrop};
pub use replica::history::{
    Backdated, BackdatedEntry, Backdating, Effect, Event, FieldChange, Revision, RowChange, Story,
};
pub use replica::status::{NodeStatus, NotedError, ReplicaStatus, TableStatus, WatchedObject};
#[doc(hidden)]
pub use {
    imports::ImportJournal, imports::ImportTarget, inspector::Inspector, private::server_programs,
    queue::alerts::TakenAlert, queue::alerts::TrackedProblems, views::ViewSet,
};
