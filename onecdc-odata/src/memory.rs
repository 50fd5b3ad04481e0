//! What a client remembers of its base between requests.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use onecdc_core::{Change, DeadLetter, Key};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::address::Resource;

const UNUSED_LIST_LASTS: Duration = Duration::from_secs(600);
const LONGEST_LASTS: Duration = Duration::from_secs(900);

/// One place in a list of entries.
#[derive(Clone)]
pub(crate) enum Listed {
    Key(Key),
    /// An entry whose very key cannot be read.
    Unreadable(Box<DeadLetter>),
}

/// The keys of all that a query matches, once they have been listed.
pub(crate) type KeyList = Option<Vec<Listed>>;

/// The lists of the scans that are under way.
#[derive(Default)]
pub(crate) struct KeyLists(Mutex<HashMap<Resource, (Vec<Listed>, Instant)>>);

impl Listed {
    pub(crate) fn of(change: &Change) -> Self {
        match change {
            Change::Park(letter) if letter.key.parts.is_empty() => {
                Self::Unreadable(letter.clone().into())
            }
            _ => Self::Key(change.key().clone()),
        }
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }
}

impl KeyLists {
    pub(crate) fn take(&self, query: &Resource) -> KeyList {
        let mut lists = self.0.lock();
        lists.retain(|_, (_, used)| used.elapsed() < UNUSED_LIST_LASTS);
        lists.remove(query).map(|(list, _)| list)
    }

    pub(crate) fn keep(&self, query: Resource, list: KeyList) {
        self.0.lock().extend(list.map(|list| (query, (list, Instant::now()))));
    }
}

/// For each option: whether it is refused, and until when that is believed.
type Verdicts = HashMap<String, (bool, Instant)>;

/// What one base is known to refuse and to accept.
#[derive(Default)]
pub(crate) struct Refusals {
    /// By entity set.
    pub(crate) known: Mutex<HashMap<Resource, Verdicts>>,
    /// Requests that fail together need one diagnosis.
    pub(crate) turn: tokio::sync::Mutex<()>,
}

/// The names of the kinds of subconto, and when each was learned.
pub(crate) type KindNames = tokio::sync::Mutex<HashMap<Uuid, (String, Instant)>>;

/// The most rows that a listing has lately brought at once. A server that cuts replies short cuts
/// them at one length, so a shorter reply is whole, and no request need show that.
#[derive(Default)]
pub(crate) struct LongestListing(Mutex<Option<(usize, Instant)>>);

impl LongestListing {
    /// Notes a reply, and tells whether the server has shown that it could have sent more.
    pub(crate) fn exceeds(&self, rows: usize) -> bool {
        let mut longest = self.0.lock();
        let exceeds = longest.is_some_and(|(most, at)| rows < most && at.elapsed() < LONGEST_LASTS);
        if !exceeds {
            *longest = Some((rows, Instant::now()));
        }
        exceeds
    }
}
