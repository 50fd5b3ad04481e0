//! The spool and the TLS set-up that the crates of onecdc share. It may change in any release.

mod spool;
pub mod tls;

pub use spool::Spool;

/// The words of the innermost cause. The outer errors of an HTTP client say little, and quote the URL.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
