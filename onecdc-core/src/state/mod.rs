//! A ledger and a job queue for any [`Sink`](crate::Sink) that can keep records under keys.
//!
//! The sink implements [`Transaction::lock_state`](crate::Transaction::lock_state) and the three
//! methods of [`StateStore`]. [`StateLedger::durable`] then commits each node's position, and each
//! load's progress, together with the rows.

mod ledger;
pub(crate) mod memory;
mod metadata;
mod namesakes;
pub(crate) mod queue;
mod records;
mod schema;
mod transaction;
mod watch;

pub use ledger::StateLedger;
#[doc(hidden)]
pub use {metadata::published_tables, namesakes::keep_namesakes, schema::ask_for_load};

pub use crate::sink::StateStore;
