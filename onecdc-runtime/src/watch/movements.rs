//! Which record sets may have changed with their documents. `$metadata` does not say which
//! registers a document writes to, but the stored rows do. The totals find the rest.

use std::collections::HashSet;
use std::sync::Arc;

use onecdc_core::{Column, Key, Object, Result};

use super::check::Watched;

/// The record sets of some documents in one register.
pub(super) struct Movements {
    pub(super) register: Arc<Object>,
    pub(super) keys: Vec<Key>,
    /// Those of them that have rows in the replica.
    pub(super) stored: Vec<Key>,
}

impl Watched<'_> {
    /// Of each of `registers` in which one of `documents`, or of their `peers`, has rows.
    pub(super) async fn movements(
        &self,
        registers: &[Arc<Object>],
        documents: &[Key],
        peers: &[Key],
    ) -> Result<Vec<Movements>> {
        let mut found = Vec::new();
        if !documents.first().is_some_and(|key| is_recorder(&key.object)) {
            return Ok(found);
        }
        for register in registers {
            let sets =
                |keys: &[Key]| Vec::from_iter(keys.iter().filter_map(|it| set_of(register, it)));
            let keys = sets(documents);
            let asked = [keys.clone(), sets(peers)].concat();
            let stored = self.inventory.entries_not_gone(register, &asked).await?;
            if !stored.is_empty() {
                let stored: HashSet<_> = stored.into_iter().map(|entry| entry.key).collect();
                let stored = keys.iter().filter(|key| stored.contains(key)).cloned().collect();
                found.push(Movements { register: register.clone(), keys, stored });
            }
        }
        Ok(found)
    }
}

pub(crate) fn is_recorder(object: &str) -> bool {
    object.starts_with("Document_")
}

/// A register that only one type of document writes to has no `Recorder_Type`.
pub(super) fn set_of(register: &Object, document: &Key) -> Option<Key> {
    let part = |column: &Column| match column.name.as_str() {
        "Recorder_Type" => Some(document.object.clone()),
        "Recorder" | "Recorder_Key" => document.parts.first().cloned(),
        _ => None,
    };
    let parts = register.key_columns().map(part).collect::<Option<_>>()?;
    Some(Key { object: register.name.clone(), parts })
}

/// The reverse of [`set_of`].
pub(super) fn recorder_of(register: &Object, set: &Key) -> Option<Key> {
    let (mut object, mut reference) = (None, None);
    for (column, part) in register.key_columns().zip(&set.parts) {
        match column.name.as_str() {
            "Recorder_Type" => object = Some(part),
            "Recorder_Key" => (object, reference) = (column.target.as_ref(), Some(part)),
            "Recorder" => reference = Some(part),
            _ => return None,
        }
    }
    Some(Key { object: object?.clone(), parts: vec![reference?.clone()] })
}
