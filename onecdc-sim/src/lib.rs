//! A simulated 1C:Enterprise that serves the standard OData interface over HTTP on loopback.
//!
//! A [`Server`] hosts [`Base`]s on threads of its own, so every call here is synchronous and works
//! in plain and in async tests. The crate shares no code with the client: it must be able to
//! disagree with it.
//!
//! ```
//! use onecdc_sim::{Base, Fault, ITEMS, NODE, Record, Request, Server, Times, Type, Workload};
//!
//! let server = Server::start()?;
//! let base = Base::trading();
//! let url = server.host("trade", &base);
//! assert!(url.ends_with("/trade/odata/standard.odata"));
//!
//! // Writes are registered for the node `CDC` of the plan `ДляODATA`.
//! let chair = base.put(ITEMS, Record::new().set("Description", "Стул"));
//! assert_eq!(base.node(NODE).registered, 1);
//!
//! // The configuration can change while the base runs, and values can be nonsense.
//! base.alter(ITEMS, |items| items.attribute("Объём", Type::Number));
//! base.update(&chair, Record::new().set("Объём", "12,5x"));
//!
//! Workload::new(&base, 7).steps(100);
//! base.behave(|behaviour| behaviour.tombstones = false);
//! base.inject(Request::Acknowledge, Times::Once, Fault::DropAfter);
//!
//! assert!(!base.snapshot().tables[ITEMS].rows.is_empty());
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Get a base | [`Base::trading`], [`Base::every_class`], [`Base::empty`] |
//! | Serve given bytes | [`Base::canned`], [`Base::recording`], [`Base::push_packet`] |
//! | Change the configuration | [`Base::define`], [`Base::alter`], [`Base::remove`], [`Object`] |
//! | Write | [`Base::put`], [`Base::transaction`], [`Base::history`], [`Workload`] |
//! | Take writes from a client | [`Base::refuse_writes`], [`Base::serve`] |
//! | Limit packets | [`Throttle`] |
//! | Choose what 1C does where that is unknown | [`Base::behave`], [`Behaviour`] |
//! | Break things | [`Base::inject`], [`Fault`], [`Gate`], [`Base::set_counters`] |
//! | Check | [`Base::snapshot`], [`Base::node`], [`Base::stats`] |
//!
//! # Panics
//!
//! Naming an object, entry or node that the base lacks is a mistake in the calling test, and
//! panics. Requests never do.

mod accounts;
mod amount;
mod atom;
mod base;
mod behaviour;
mod configuration;
mod cost;
mod dispatch;
mod fault;
mod feed;
mod filter;
mod hit;
mod json;
mod metadata;
mod node;
mod object;
mod query;
mod record;
mod reply;
mod server;
mod service;
mod shape;
mod snapshot;
mod state;
mod stats;
mod store;
mod target;
mod throttle;
mod type_names;
mod virtual_tables;
mod workload;
mod write;
mod xml;

pub use base::Base;
pub use behaviour::{Behaviour, StaleType};
pub use configuration::{CUSTOMERS, ITEMS, NODE, NODE_KEY, ORDERS, PLAN, SALES};
pub use cost::Cost;
pub use fault::{Fault, Gate, Times};
pub use node::{NodeState, Packet};
pub use object::{Object, Type, VERSION};
pub use record::{Key, Record};
pub use server::Server;
pub use service::ServiceCall;
pub use snapshot::{Row, Snapshot, Table};
pub use state::Transaction;
pub use stats::{Exchange, Stats};
pub use target::Request;
pub use throttle::Throttle;
pub use workload::{Action, RunningWorkload, Workload};
