//! Decodes Atom replies into changes, with no I/O of its own.

mod cursor;
mod entry;
mod feed;
mod layout;
mod locator;
mod properties;
mod recent;

use std::io::{BufReader, Read};
use std::sync::Arc;

use onecdc_core::{Batch, Metadata, Object, Result};

pub(crate) use feed::{Feed, WINDOW_BYTES, has_odata_root};
pub(crate) use layout::flag_column;

/// Real entries reach tens of megabytes.
pub(crate) const DEFAULT_MAX_ENTRY_BYTES: usize = 256 << 20;

/// How the mismatch ends that tells of a declared property which did not come.
pub(crate) const OMITTED: &str = "is omitted";

/// What a reply is about.
pub(crate) enum Subject {
    /// Any published object. What is not declared is not understood, and is parked.
    Any(Arc<Metadata>),
    /// This object, of which only some properties are wanted.
    Only(Arc<Object>),
}

/// Decodes a saved packet or page. An error ends the batches, and means that the reply was not
/// whole or not well formed.
pub fn decode_feed(
    reply: impl Read,
    metadata: Arc<Metadata>,
) -> impl Iterator<Item = Result<Batch>> {
    Feed::new(
        BufReader::with_capacity(WINDOW_BYTES, reply),
        Subject::Any(metadata),
        DEFAULT_MAX_ENTRY_BYTES,
    )
}
