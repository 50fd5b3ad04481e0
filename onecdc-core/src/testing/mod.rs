//! An in-memory sink, and the conformance suite that any sink can run.

mod conformance;
mod fixtures;
mod memory;

pub use conformance::{Subject, conform};
pub use memory::MemorySink;
