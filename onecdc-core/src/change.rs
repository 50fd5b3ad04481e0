use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Error, Kind, Object, Result, Value};

/// What happened to one entry.
#[derive(Debug, Clone)]
pub enum Change {
    /// These are now all of its rows. Stored rows that it no longer has are flagged.
    Put(Entry),
    /// It is gone from 1C. Its rows are flagged.
    Delete(Arc<Object>, Key),
    /// It cannot be stored exactly. Its stored rows stay as they are.
    Park(DeadLetter),
}

/// What 1C changes as a unit, with all of its rows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entry {
    /// What it is an entry of.
    pub object: Arc<Object>,
    /// Which one.
    pub key: Key,
    /// The rows of each of the object's tables. No two rows of a table have the same key.
    pub rows: Vec<Vec<Row>>,
    /// The XML that it was read from, in case it must be parked.
    pub evidence: Bytes,
    /// The length of the XML that it no longer has.
    withheld_bytes: usize,
}

/// One row of a table.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Row {
    /// One value for each of the table's columns.
    pub values: Vec<Value>,
    /// Whether reports leave it out: marked for deletion, inactive, dropped or gone.
    pub is_flagged: bool,
}

/// Names one entry of one object. It is text, so that it outlives changes of `$metadata`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// The object's name in 1C.
    pub object: String,
    /// The values of [`Object::key_columns`], as [`Value`] displays them.
    pub parts: Vec<String>,
}

/// A digest of a [`Key`], for tables that hold one narrow row for each entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryId(pub Uuid);

/// An entry that could not be decoded or stored exactly.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The entry. It has no parts if its key could not be read.
    pub key: Key,
    /// Why it was parked.
    pub cause: String,
    /// Its XML as 1C sent it.
    pub evidence: Bytes,
    is_of_object: bool,
}

impl Change {
    /// The entry that changed.
    pub fn key(&self) -> &Key {
        match self {
            Self::Put(Entry { key, .. }) | Self::Delete(_, key) => key,
            Self::Park(letter) => &letter.key,
        }
    }

    /// Tells this change's entry from every other.
    pub fn id(&self) -> EntryId {
        match self {
            Self::Park(letter) => letter.id(),
            _ => self.key().id(),
        }
    }

    /// The object whose tables it writes to.
    pub fn object(&self) -> Option<&Arc<Object>> {
        match self {
            Self::Put(Entry { object, .. }) | Self::Delete(object, _) => Some(object),
            Self::Park(_) => None,
        }
    }

    /// The XML that it was read from. A deletion has none.
    pub fn evidence(&self) -> Bytes {
        match self {
            Self::Put(Entry { evidence, .. }) | Self::Park(DeadLetter { evidence, .. }) => {
                evidence.clone()
            }
            Self::Delete(..) => Bytes::new(),
        }
    }

    /// The same change without its XML, which no dead letter can then keep.
    #[must_use]
    pub fn without_evidence(mut self) -> Self {
        match &mut self {
            Self::Put(entry) => entry.withheld_bytes += std::mem::take(&mut entry.evidence).len(),
            Self::Park(letter) => letter.evidence = Bytes::new(),
            Self::Delete(..) => {}
        }
        self
    }

    /// About how many bytes 1C sent for it.
    pub fn size(&self) -> usize {
        match self {
            Self::Put(entry) => entry.evidence.len() + entry.withheld_bytes,
            _ => self.evidence().len(),
        }
    }

    /// The dead letter that stands in for this change.
    pub fn to_dead_letter(&self, cause: &str) -> DeadLetter {
        match self {
            Self::Park(letter) => DeadLetter { cause: cause.to_owned(), ..letter.clone() },
            _ => DeadLetter::new(self.key().clone(), cause, self.evidence()),
        }
    }
}

impl Entry {
    /// An entry with no evidence.
    pub fn new(object: Arc<Object>, key: Key, rows: Vec<Vec<Row>>) -> Self {
        Self { object, key, rows, evidence: Bytes::new(), withheld_bytes: 0 }
    }

    /// A value of its first own row, by the column's name in 1C.
    pub fn get(&self, column: &str) -> Option<&Value> {
        self.rows.first()?.first()?.values.get(self.object.table().position(column)?)
    }
}

impl Row {
    /// The values of some of its columns.
    pub fn project(&self, columns: &[usize]) -> Vec<Value> {
        columns.iter().map(|&column| self.values[column].clone()).collect()
    }
}

impl Key {
    /// The key with these values of [`Object::key_columns`].
    pub fn new<'a>(object: &Object, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let parts = values.into_iter().map(Value::to_string).collect();
        Self { object: object.name.clone(), parts }
    }

    /// Its values again. Fails if `object`'s key has changed since.
    pub fn values(&self, object: &Object) -> Result<Vec<Value>> {
        let parts = object.key_columns().zip(&self.parts);
        let values: Option<Vec<_>> = parts.map(|(column, part)| column.kind.parse(part)).collect();
        values.filter(|_| self.parts.len() == object.key_columns().len()).ok_or_else(|| {
            Error::new(Kind::BadEntry, format!("{self} does not fit the key of {}", object.name))
        })
    }

    /// Its digest.
    pub fn id(&self) -> EntryId {
        EntryId::of(&self.object, self.parts.iter().map(String::as_bytes))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.object, self.parts.join(", "))
    }
}

impl EntryId {
    /// Ids are stored, so this layout is part of the database format.
    fn of<'a>(object: &str, parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut digest = Md5::new_with_prefix(object);
        for part in parts {
            digest.update([0]);
            digest.update(part);
        }
        Self(Uuid::from_bytes(digest.finalize().into()))
    }
}

impl DeadLetter {
    /// A dead letter.
    pub fn new(key: Key, cause: impl Into<String>, evidence: Bytes) -> Self {
        Self { key, cause: cause.into(), evidence, is_of_object: false }
    }

    /// The letter of an object that cannot be stored at all. An object has one such, whatever the
    /// cause.
    pub fn of_object(object: &Object, cause: impl Into<String>) -> Self {
        Self { is_of_object: true, ..Self::new(Key::new(object, []), cause, Bytes::new()) }
    }

    /// The id of its entry or, with no usable key, of its evidence.
    pub fn id(&self) -> EntryId {
        if self.key.parts.is_empty() && !self.is_of_object {
            EntryId::of(&self.key.object, [self.cause.as_bytes(), &self.evidence])
        } else {
            self.key.id()
        }
    }
}

/// Consecutive changes of a [`Reply`](crate::Reply).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// In the reply's order.
    pub changes: Vec<Change>,
    /// Ways in which they disagree with the metadata, which may therefore be out of date. The
    /// same disagreement is always worded alike, and reported once in a reply.
    pub mismatches: Vec<String>,
}

impl From<Vec<Change>> for Batch {
    fn from(changes: Vec<Change>) -> Self {
        Self { changes, mismatches: Vec::new() }
    }
}
