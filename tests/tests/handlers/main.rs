//! Handlers, and the marts and outputs that are built on them.

mod following;
mod hooks;
mod marts;
mod probe;
mod reading;
