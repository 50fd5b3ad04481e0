//! ClickHouse for onecdc, through its HTTP interface.
//!
//! An [`Output`] is a handler that keeps a copy of followed tables in a [`Server`]'s database. An
//! [`ImportTarget`] replaces partitions there with the rows of files.

mod arithmetic;
mod binary;
mod failure;
mod import;
mod output;
mod server;
mod sql;
mod types;

#[doc(hidden)]
pub use import::ImportTarget;
pub use output::{Output, Partitioning};
pub use server::{Server, ServerBuilder};
