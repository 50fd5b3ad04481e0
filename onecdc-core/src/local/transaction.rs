use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use futures::lock::OwnedMutexGuard;

use super::{LocalLedger, lock};
use crate::ledger::Write;
use crate::queue::Queue;
use crate::{
    DeadLetter, Entry, EntryId, Error, Key, Object, Refusal, Result, Summary, Transaction,
};

/// A sink's transaction, with the books kept around it.
pub(super) struct LocalTransaction {
    ledger: LocalLedger,
    write: Write,
    rows: Box<dyn Transaction>,
    objects: BTreeSet<String>,
    written: Vec<EntryId>,
    /// Entries that another commit confirmed after our mark.
    raced: Vec<Key>,
    /// For each change that a page left out, how many changes the sink had been given.
    left_out: Vec<u64>,
    _write_lock: OwnedMutexGuard<()>,
}

impl LocalTransaction {
    pub(super) fn new(
        ledger: LocalLedger,
        write: Write,
        rows: Box<dyn Transaction>,
        write_lock: OwnedMutexGuard<()>,
    ) -> Self {
        let (objects, written, raced, left_out) = Default::default();
        Self { ledger, write, rows, objects, written, raced, left_out, _write_lock: write_lock }
    }

    /// Whether the change goes to the sink: a page yields to whatever came after its mark.
    fn admits(&mut self, id: EntryId, key: &Key) -> bool {
        let has_raced = lock(&self.ledger.books).confirmed.get(&id) > Some(&self.write.since());
        match self.write {
            Write::Page { .. } if has_raced => {
                self.left_out.push(self.written.len() as u64);
                return false;
            }
            Write::Packet { .. } if has_raced && !key.parts.is_empty() => {
                self.raced.push(key.clone());
            }
            _ => {}
        }
        true
    }

    fn wrote(&mut self, id: EntryId, object: &str) {
        self.written.push(id);
        if !self.objects.contains(object) {
            self.objects.insert(object.to_owned());
        }
    }
}

#[async_trait]
impl Transaction for LocalTransaction {
    async fn put(&mut self, entry: &Entry) -> Result<()> {
        let id = entry.key.id();
        if self.admits(id, &entry.key) {
            self.rows.put(entry).await?;
            self.wrote(id, &entry.key.object);
        }
        Ok(())
    }

    async fn delete(&mut self, object: &Arc<Object>, key: &Key) -> Result<()> {
        if self.admits(key.id(), key) {
            self.rows.delete(object, key).await?;
            self.wrote(key.id(), &key.object);
        }
        Ok(())
    }

    async fn park(&mut self, letter: &DeadLetter) -> Result<()> {
        if self.admits(letter.id(), &letter.key) {
            self.rows.park(letter).await?;
            self.written.push(letter.id());
        }
        Ok(())
    }

    async fn commit(self: Box<Self>) -> Result<Summary> {
        let Self { ledger, write, rows, objects, written, raced, left_out, _write_lock } = *self;
        match &write {
            Write::Packet { lease, .. } => lock(&ledger.books).node(*lease).map(|_| ())?,
            Write::Page { checkpoint: Some(at), .. } => ledger.queue.check(at.lease)?,
            Write::Page { checkpoint: None, .. } => {}
        }
        let mut summary = rows.commit().await.map_err(|error| renumber(error, &left_out))?;
        summary.doubtful = raced.len() as u64;
        {
            let mut books = lock(&ledger.books);
            let stamp = books.draw_stamp();
            if ledger.inventory.is_some() {
                books.confirmed.extend(written.iter().map(|&id| (id, stamp)));
            }
            for name in objects {
                let object = books.objects.entry(name).or_default();
                if let Write::Packet { automatic_full_load, .. } = write {
                    if automatic_full_load && !object.is_in_feed && object.loaded_at.is_none() {
                        // Any load answers this, even one that is already running.
                        object.load_asked.get_or_insert_default();
                    }
                    object.is_in_feed = true;
                }
            }
            if let Write::Packet { lease, no, .. } = write {
                books.rereads.extend(raced.into_iter().map(|key| (key, ledger.now())));
                books.node(lease)?.committed = Some(no);
            } else {
                books.rereads.retain(|key, _| !written.contains(&key.id()));
            }
        }
        if let Write::Page { checkpoint: Some(checkpoint), .. } = &write {
            ledger.queue.checkpoint(checkpoint).await?;
        }
        Ok(summary)
    }
}

/// The sink counts only the changes that it was given, and our caller counts them all.
fn renumber(error: Error, left_out: &[u64]) -> Error {
    if error.refusals().is_empty() {
        return error;
    }
    let renumbered = error.refusals().iter().map(|Refusal { position, cause }| Refusal {
        position: position + left_out.partition_point(|given| given <= position) as u64,
        cause: cause.clone(),
    });
    Error::refused(renumbered.collect())
}
