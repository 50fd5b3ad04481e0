//! One recorder's GUID under two names of a type: one document, or two?
//!
//! 1C calls a type otherwise while it is not published, and after it is renamed. But an exchange
//! between bases can also give one GUID to documents of two types, which are *namesakes*.

use std::collections::{BTreeMap, BTreeSet};

use crate::ledger::Stamp;
use crate::{Key, Table};

/// Whether this is how 1C calls a type while it is not published.
pub fn is_unpublished(type_name: &str) -> bool {
    type_name.starts_with("UnavailableEntities.")
}

/// Each type of document that 1C publishes, and the stamp since which it is known to.
pub type DocumentTypes = BTreeMap<String, Stamp>;

/// A record set's key, and the name of its recorder's type.
#[derive(Debug, Clone)]
pub struct Named {
    /// The key.
    pub key: Key,
    /// The part of it that names the type.
    pub type_name: String,
}

impl Named {
    /// The set in `table` of the recorder with this GUID.
    pub fn new(table: &Table, guid: &str, type_name: &str) -> Self {
        let is_guid = |column| table.owning_document().is_some_and(|(at, _)| at == column);
        let part = |&column| if is_guid(column) { guid } else { type_name }.to_owned();
        let key = Key { object: table.name.clone(), parts: table.owner.iter().map(part).collect() };
        Self { key, type_name: type_name.to_owned() }
    }
}

/// A change, and a stored set that has its recorder's GUID under another name.
#[derive(Debug, Clone)]
pub struct Meeting {
    /// Tells the change from others of its write.
    pub position: i64,
    /// The change's set.
    pub sent: Named,
    /// Whether rows are stored under that name too.
    pub is_sent_stored: bool,
    /// The other set.
    pub stored: Named,
    /// When 1C last confirmed the other set, if that is known. This write may do so too.
    pub confirmed_at: Option<Stamp>,
}

/// What a write does about its meetings. At any other position, the change replaces the other set.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Namesakes {
    /// The changes that leave the other sets alone.
    pub positions: BTreeSet<i64>,
    /// The sets to read again, because only 1C can tell whether both exist.
    pub doubtful: BTreeSet<Key>,
}

impl Namesakes {
    /// For a write that asked 1C after the stamp `since`, and commits at `now`.
    pub fn among(meetings: &[Meeting], types: &DocumentTypes, since: Stamp, now: Stamp) -> Self {
        let (mut namesakes, mut met) = (Self::default(), BTreeSet::new());
        let is_written = |meeting: &Meeting| meeting.confirmed_at == Some(now);
        for meeting in meetings {
            // Of two other sets, at most one can be this document's.
            let is_second = !met.insert(meeting.position);
            let are_both_known = meeting.is_sent_stored || is_written(meeting);
            if is_second || are_both_known || meeting.may_be_of_two_types(types) {
                namesakes.positions.insert(meeting.position);
            }
        }
        for meeting in meetings.iter().filter(|it| !it.is_sent_stored && !is_written(it)) {
            if namesakes.positions.contains(&meeting.position) {
                namesakes.doubtful.insert(meeting.stored.key.clone());
                // The name that was sent may be the former one.
                if meeting.confirmed_at > Some(since) {
                    namesakes.doubtful.insert(meeting.sent.key.clone());
                }
            }
        }
        namesakes
    }
}

impl Meeting {
    fn may_be_of_two_types(&self, types: &DocumentTypes) -> bool {
        let (sent, stored) = (&self.sent.type_name, &self.stored.type_name);
        if !is_unpublished(stored) {
            return types.contains_key(stored);
        }
        // A type has one such name, and only until it is published.
        let was_in_use_after = |&since: &Stamp| self.confirmed_at.is_none_or(|at| at > since);
        is_unpublished(sent) || types.get(sent).is_some_and(was_in_use_after)
    }
}
