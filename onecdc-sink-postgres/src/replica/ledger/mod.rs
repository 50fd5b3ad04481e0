//! The service tables of a replica: nodes, objects and `$metadata`.

pub(super) mod metadata;
pub(super) mod nodes;
pub(super) mod objects;
mod watch;

pub(crate) use metadata::{foreign_base, list_tables};
pub(crate) use nodes::advance as advance_node;
