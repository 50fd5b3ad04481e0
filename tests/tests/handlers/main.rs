//! Handlers, and the outputs that are built on them.

mod following;
mod probe;
mod reading;
