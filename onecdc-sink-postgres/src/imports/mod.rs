//! The journal of imports, and PostgreSQL as their target.

mod journal;
mod target;

pub use journal::ImportJournal;
pub use target::ImportTarget;
