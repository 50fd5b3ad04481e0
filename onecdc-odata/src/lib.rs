//! A client for the standard OData interface of 1C:Enterprise. It needs no database.
//!
//! List what a base publishes:
//!
//! ```no_run
#![doc = include_str!("../examples/objects.rs")]
//! ```
//!
//! Query it:
//!
//! ```no_run
#![doc = include_str!("../examples/query.rs")]
//! ```
//!
//! Read a node's changes. What is acknowledged is gone from the node, so use one of your own. Only
//! one reader may use a node, and its selections must never overlap:
//!
//! ```no_run
#![doc = include_str!("../examples/changes.rs")]
//! ```

mod address;
mod atom;
mod changes;
mod client;
mod composite;
mod failure;
mod filter;
mod http;
mod memory;
mod metadata;
mod nodes;
mod packed;
mod query;
#[cfg(feature = "recipients")]
mod recipient;
mod reply;
mod source;
mod subconto;
mod waits;
mod write;

pub use atom::decode_feed;
pub use client::{Client, ClientBuilder};
pub use filter::{Field, Filter, field};
pub use metadata::parse_metadata;
pub use onecdc_core::{
    Change, ChangeSource, Committed, Entry, Error, Key, Kind, MessageNo, Metadata, Node, NodeName,
    Number, Object, Result, Value,
};
pub use query::Query;
#[cfg(feature = "recipients")]
pub use recipient::{ObjectRecipient, ServiceRecipient};
pub use write::Fields;
