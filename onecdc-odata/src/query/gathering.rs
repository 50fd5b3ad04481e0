//! Entries that come in several requests, and those that 1C cannot send.

use std::collections::HashMap;

use onecdc_core::{Batch, Change, DeadLetter, EntryId, Error, Key, Page, Paging};

use crate::failure::{is_forbidden_character, may_be_requests_fault};
use crate::memory::Listed;
use crate::reply::AtomReply;

/// When this many entries fail and none can be read, the fault is not theirs.
pub(super) const MOST_FAILURES_WITH_NO_SUCCESS: usize = 8;

pub(crate) enum Contents {
    /// One reply, which may still be arriving.
    Reply(AtomReply),
    Gathered(Batch, Paging),
}

/// The entries that several requests have brought so far.
#[derive(Default)]
pub(super) struct Gathering {
    pub(super) entries: HashMap<EntryId, Change>,
    pub(super) mismatches: Vec<String>,
}

impl Gathering {
    pub(super) fn add(&mut self, batch: Batch) {
        self.entries.extend(batch.changes.into_iter().map(|change| (change.id(), change)));
        self.mismatches.extend(batch.mismatches);
        self.mismatches.sort();
        self.mismatches.dedup();
    }

    pub(super) fn park(&mut self, key: &Key, error: &Error) {
        self.entries.insert(key.id(), Change::Park(unsendable(key.clone(), error)));
    }

    /// The listed entries that were found, in the list's order.
    pub(super) fn into_batch(mut self, listed: &[Listed]) -> Batch {
        let change = |listed: &Listed| match listed {
            Listed::Key(key) => self.entries.remove(&key.id()),
            Listed::Unreadable(letter) => Some(Change::Park(*letter.clone())),
        };
        let mut batch = Batch::from(listed.iter().filter_map(change).collect::<Vec<_>>());
        batch.mismatches = self.mismatches;
        batch
    }
}

/// A web server may hide 1C's words behind a bare 400. A first 500 is more likely an overload.
pub(super) fn is_entrys_fault(error: &Error, page: Page) -> bool {
    may_be_requests_fault(error) && (error.status() == Some(400) || page.has_failed)
}

/// 1C quotes the value that has a forbidden character. It may be personal, so it is only evidence.
pub(crate) fn unsendable(key: Key, error: &Error) -> DeadLetter {
    let cause = if is_forbidden_character(error) {
        "1C cannot send it, because a value holds a character that XML forbids. Remove the \
         character in 1C, or name the field in `exclude`"
            .to_owned()
    } else {
        let words = error.message().trim_end_matches('.');
        format!("1C cannot send it: {words}. Correct it in 1C, or name the field in `exclude`")
    };
    DeadLetter::new(key, cause, error.message().to_owned().into())
}
