//! The service tables of a replica: nodes, entries, objects and `$metadata`.

mod entries;
pub(super) mod metadata;
pub(super) mod nodes;
pub(super) mod objects;
mod watch;

pub(crate) use entries::confirmed_since;
pub(crate) use metadata::{foreign_base, list_tables};
pub(crate) use nodes::advance as advance_node;
