//! Which record sets may have changed with their documents. `$metadata` does not say which
//! registers a document writes to, but the stored rows do. The totals find the rest.

use std::collections::HashSet;
use std::sync::Arc;

use onecdc_core::ledger::Stamp;
use onecdc_core::{Column, EntryId, Key, Object, Result};

use super::check::Watched;

/// How many record sets show which type of document writes to their register.
const SAMPLE: usize = 20;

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

    /// Each of `sets`, after each document that may be its recorder.
    pub(super) async fn recorders(
        &self,
        register: &Object,
        sets: &[&Key],
    ) -> Result<Vec<(EntryId, Key)>> {
        let (mut pairs, mut untyped) = (Vec::new(), Vec::new());
        for &set in sets {
            match recorder_of(register, set) {
                Some((Some(object), guid)) => pairs.push((document(object, guid), set.clone())),
                Some((None, guid)) => untyped.push((guid, set)),
                None => {}
            }
        }
        if !untyped.is_empty() {
            let guids = Vec::from_iter(untyped.iter().map(|(guid, _)| *guid));
            for object in self.possible_types(&guids).await? {
                for &(guid, set) in &untyped {
                    pairs.push((document(&object, guid), set.clone()));
                }
            }
        }
        Ok(pairs)
    }

    /// The types that these documents may have, if all have the same. To try every type for a
    /// large page would cost too much: it is the one that has some of them, or one not yet loaded.
    async fn possible_types(&self, guids: &[&str]) -> Result<Vec<String>> {
        let (ledger, metadata) = (&self.source.ledger, self.source.metadata().await?);
        let states = ledger.objects().await?;
        let state = |name: &str| states.iter().find(|state| state.name == name);
        let mut types = Vec::from_iter(metadata.objects().iter().map(|it| it.name.clone()));
        types.retain(|it| {
            is_recorder(it) && (self.source.settings.watches(it) || state(it).is_some())
        });
        if guids.len() <= SAMPLE {
            return Ok(types);
        }
        let sample = |object: &String| {
            let spread = guids.iter().step_by(guids.len() / SAMPLE);
            Vec::from_iter(spread.map(|guid| document(object, guid)))
        };
        let ids = Vec::from_iter(types.iter().flat_map(sample));
        let stored = ledger.confirmed_since(Stamp::default(), &ids).await?;
        types.retain(|it| match stored.is_empty() {
            true => state(it).is_none_or(|state| state.loaded_ago.is_none() || state.needs_load),
            false => sample(it).iter().any(|id| stored.contains(id)),
        });
        Ok(types)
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

/// The type and the GUID of a set's recorder. `$metadata` may not tell the type of a `Recorder_Key`.
fn recorder_of<'a>(register: &'a Object, set: &'a Key) -> Option<(Option<&'a str>, &'a str)> {
    let (mut object, mut guid) = (None, None);
    for (column, part) in register.key_columns().zip(&set.parts) {
        match column.name.as_str() {
            "Recorder_Type" => object = Some(part.as_str()),
            "Recorder_Key" => (object, guid) = (column.target.as_deref(), Some(part)),
            "Recorder" => guid = Some(part),
            _ => return None,
        }
    }
    Some((object, guid?))
}

fn document(object: &str, guid: &str) -> EntryId {
    Key { object: object.to_owned(), parts: vec![guid.to_owned()] }.id()
}
