//! Reads the entries that differ, and commits each document together with its movements.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::ledger::{Watermark, Write};
use onecdc_core::{Change, DeadLetter, Error, Key, Kind, Object, Period, Result, Value, watch};

use super::check::Check;
use super::rows::Changed;
use crate::Load;
use crate::reread::KEYS_PER_SEARCH;

/// What 1C said of some keys.
#[derive(Default)]
struct Answers {
    changes: Vec<Change>,
    unknown: Vec<(Key, Error)>,
}

impl Check<'_> {
    /// `peers` are other entries of the object.
    pub(super) async fn take_changed(&mut self, changed: Changed, peers: &[Key]) -> Result<()> {
        let (keys, watched) = (Vec::from_iter(changed.keys().cloned()), self.watched);
        for keys in keys.chunks(KEYS_PER_SEARCH) {
            let Some(began) = self.begin_reading() else { break };
            let mark = watched.source.ledger.mark().await?;
            let Answers { mut changes, unknown } = self.read(&self.object, keys, keys).await?;
            let version = |change: &Change| match change {
                Change::Put(entry) => entry.get("DataVersion").map(Value::to_string),
                Change::Park(letter) => changed.get(&letter.key)?.clone(),
                Change::Delete(..) => None,
            };
            let versions = changes.iter().filter_map(|it| Some((it.id(), version(it)?)));
            let versions = Vec::from_iter(versions);
            // No version is noted for these, so the next look tries them again.
            changes.extend(unknown.into_iter().map(|(key, cause)| {
                let cause = format!("1C lists it, but does not send it: {}", cause.message());
                Change::Park(DeadLetter::new(key, cause, Default::default()))
            }));
            changes.extend(self.read_movements(keys, peers).await?);
            self.commit(mark, changes).await?;
            if !versions.is_empty() {
                watched.store.store_data_versions(&versions).await?;
            }
            self.end_reading(began);
        }
        Ok(())
    }

    /// Stored entries that 1C did not list may be gone, or may have moved to another date.
    pub(super) async fn take_missing(&mut self, missing: Vec<Key>) -> Result<()> {
        let (source, mut unsettled) = (self.watched.source, None);
        for keys in missing.chunks(KEYS_PER_SEARCH) {
            let Some(began) = self.begin_reading() else { break };
            let mark = source.ledger.mark().await?;
            let Answers { mut changes, mut unknown } = self.read(&self.object, keys, keys).await?;
            let answered = Vec::from_iter(changes.iter().map(|change| change.key().clone()));
            changes.extend(self.read_movements(&answered, &[]).await?);
            self.commit(mark, changes).await?;
            unsettled = unknown.pop().or(unsettled);
            self.end_reading(began);
        }
        let Some((key, cause)) = unsettled else { return Ok(()) };
        let doubt = format!("1C would not tell whether {key} is gone ({})", cause.message());
        source.ledger.doubt(Some(&self.object.name), &doubt).await?;
        // Only two scans of all time can prove it.
        if self.is_sweep && source.history(&self.object) == Period::ALL {
            source.queue_load(&Load::automatic(&self.object.name)).await?;
        }
        Ok(())
    }

    /// Commits the movements of these documents, and not the documents.
    pub(super) async fn take_movements(&mut self, documents: &[Key]) -> Result<()> {
        for keys in documents.chunks(KEYS_PER_SEARCH) {
            let mark = self.watched.source.ledger.mark().await?;
            let changes = self.read_movements(keys, &[]).await?;
            self.commit(mark, changes).await?;
        }
        Ok(())
    }

    pub(super) async fn park(&mut self, letters: Vec<Change>) -> Result<()> {
        if letters.is_empty() {
            return Ok(());
        }
        self.commit(self.watched.source.ledger.mark().await?, letters).await
    }

    /// For how long 1C has been busy so far. `None` if the rest must wait for the next turn.
    fn begin_reading(&mut self) -> Option<Duration> {
        let busy_for = self.watched.source.base.busy_for();
        self.is_unfinished |= self.allowance.as_ref().is_some_and(|it| it.is_spent(busy_for));
        (!self.is_unfinished).then_some(busy_for)
    }

    fn end_reading(&mut self, began: Duration) {
        if let Some(allowance) = &mut self.allowance {
            allowance.spend(self.watched.source.base.busy_for() - began);
        }
    }

    /// Those of `keys` that 1C's filters do not bring are asked for one by one, if `needed`.
    async fn read(&self, object: &Arc<Object>, keys: &[Key], needed: &[Key]) -> Result<Answers> {
        let mut answers = Answers::default();
        let is_one_request = keys.len() == 1 && needed.len() == 1;
        if !is_one_request {
            answers.changes = self.watched.source.search(&self.metadata, object, keys).await?;
        }
        let found: HashSet<_> = answers.changes.iter().map(Change::id).collect();
        for key in needed.iter().filter(|key| !found.contains(&key.id())) {
            match self.look_up(key).await? {
                Ok(changes) => answers.changes.extend(changes),
                Err(cause) => answers.unknown.push((key.clone(), cause)),
            }
        }
        Ok(answers)
    }

    /// A lock conflict looks the same as an entry's own fault, but it passes.
    async fn look_up(&self, key: &Key) -> Result<Result<Vec<Change>>> {
        let look_up = || self.watched.source.look_up(&self.metadata, key);
        match look_up().await? {
            Err(cause) if cause.is_transient() => look_up().await,
            answer => Ok(answer),
        }
    }

    /// What cannot be read now is asked for again before the documents commit (invariant 11).
    async fn read_movements(&self, documents: &[Key], peers: &[Key]) -> Result<Vec<Change>> {
        let (ledger, mut changes) = (&self.watched.source.ledger, Vec::new());
        for sets in self.watched.movements(&self.registers, documents, peers).await? {
            let unread = match self.read(&sets.register, &sets.keys, &sets.stored).await {
                Ok(answers) => {
                    changes.extend(answers.changes);
                    answers.unknown.into_iter().map(|(key, _)| key).collect()
                }
                Err(error) if is_objects_fault(&error) => sets.stored,
                Err(error) => return Err(error),
            };
            for key in unread {
                ledger.ask_for_reread(&key, Duration::ZERO).await?;
            }
        }
        Ok(changes)
    }

    async fn commit(&mut self, mark: Watermark, changes: Vec<Change>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let source = self.watched.source;
        let write = Write::packet(self.lease, watch::MESSAGE_NO, mark, false);
        let summary = source.write_page(write, &changes).await?;
        source.count_packet(self.report, &summary);
        Ok(())
    }
}

/// Whether other objects may well be read, although this one cannot.
pub(super) fn is_objects_fault(error: &Error) -> bool {
    let is_wrong_login = error.status() == Some(401) && error.code().is_none();
    !is_wrong_login && (!error.is_transient() || matches!(error.kind(), Kind::Failed))
}
