//! A packet or a page, committed together with its state.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use futures::lock::{Mutex, OwnedMutexGuard};

use super::records::{STAMP, Store, encode};
use super::schema::{NodeRecord, ObjectRecord, Reread, reread_key, update_object};
use super::{StateStore, metadata, queue};
use crate::ledger::{Stamp, Write};
use crate::queue::{Checkpoint, Queue};
use crate::{
    Change, DeadLetter, Entry, EntryId, Error, Key, Kind, Object, Refusal, Result, Row, Sink,
    Summary, Transaction, Version, watch,
};

pub(super) const CONFIRMATIONS: &str = "confirmed/";

/// The last commit that wrote an entry or a movable row, and the entry that it gave that row to.
pub(super) type Confirmation = (Stamp, Option<Key>);
type Rows = (Box<dyn Transaction>, OwnedMutexGuard<()>);

/// What a write needs of its ledger.
pub(super) struct Backend {
    pub(super) sink: Arc<dyn Sink>,
    pub(super) store: Store,
    pub(super) separate_queue: Option<Arc<queue::StateQueue>>,
    pub(super) write_lock: Arc<Mutex<()>>,
}

pub(super) struct LedgerTransaction {
    ledger: Backend,
    write: Write,
    /// A packet goes to the sink as it comes.
    rows: Option<Rows>,
    /// A page waits for the lock, under which we know what it must leave alone.
    page: Vec<Change>,
    written: Vec<Written>,
    objects: BTreeMap<String, Version>,
}

struct Written {
    id: EntryId,
    key: Key,
    /// The keys of the confirmations of its rows, if those can pass to another entry.
    movable_rows: Vec<String>,
}

impl LedgerTransaction {
    pub(super) async fn begin(ledger: Backend, write: Write) -> Result<Self> {
        let mut rows = None;
        if let Write::Packet { .. } = write {
            rows = Some(begin_rows(&ledger, &write).await?);
        }
        let (page, written, objects) = (Vec::new(), Vec::new(), BTreeMap::new());
        Ok(Self { ledger, write, rows, page, written, objects })
    }

    fn wrote(&mut self, object: &Object, key: &Key, rows: &[Row]) {
        let table = object.table();
        let row_key = |row: &Row| {
            let mut key = Key::new(object, &row.project(&table.key));
            key.object.push_str(" row");
            entry_key(key.id())
        };
        let movable_rows = rows.iter().filter(|_| table.has_movable_rows()).map(row_key).collect();
        self.written.push(Written { id: key.id(), key: key.clone(), movable_rows });
        if !self.objects.contains_key(&object.name) {
            self.objects.insert(object.name.clone(), object.version);
        }
    }

    /// Writes what no later commit has confirmed. Gives the position of each change that it wrote.
    async fn write_page(
        &mut self,
        rows: &mut dyn Transaction,
        later: &HashMap<String, Confirmation>,
    ) -> Result<Vec<u64>> {
        let (mut positions, mut refusals) = (Vec::new(), Vec::new());
        let changes = std::mem::take(&mut self.page).into_iter();
        for ((mut change, mut written), at) in
            changes.zip(std::mem::take(&mut self.written)).zip(0..)
        {
            if later.contains_key(&entry_key(written.id)) {
                continue;
            }
            if let (Change::Put(entry), false) = (&mut change, written.movable_rows.is_empty()) {
                let mut keys = written.movable_rows.iter();
                entry.rows[0].retain(|_| keys.next().is_some_and(|key| !later.contains_key(key)));
                written.movable_rows.retain(|key| !later.contains_key(key));
            }
            match change.write_to(rows).await {
                Err(e) if e.kind() == Kind::BadEntry => {
                    refusals.push(Refusal::new(at, e.to_string()))
                }
                outcome => outcome?,
            }
            positions.push(at);
            self.written.push(written);
        }
        if refusals.is_empty() { Ok(positions) } else { Err(Error::refused(refusals)) }
    }

    /// Confirms what was written. Gives how many entries must be read again.
    async fn confirm(
        &mut self,
        state: &mut dyn StateStore,
        later: &HashMap<String, Confirmation>,
    ) -> Result<u64> {
        let (stamp, due_at) = (state.draw_stamp().await?, self.ledger.store.now());
        let (mut doubtful, confirmed) = (BTreeMap::new(), encode(&(stamp, None::<Key>))?);
        for batch in self.written.chunks(1000) {
            let mut records = Vec::new();
            for Written { id, key, movable_rows } in batch {
                records.push((entry_key(*id), Some(confirmed.clone())));
                for row in movable_rows {
                    records.push((row.clone(), Some(encode(&(stamp, key))?)));
                    let owner = later.get(row).and_then(|(_, owner)| owner.as_ref());
                    doubtful.extend(owner.map(|owner| (owner.id(), owner)));
                }
                if let Write::Page { .. } = self.write {
                    records.push((reread_key(*id), None));
                } else if later.contains_key(&entry_key(*id)) && !key.parts.is_empty() {
                    doubtful.insert(*id, key);
                }
            }
            state.set_many(records).await?;
        }
        for (&id, &key) in &doubtful {
            state.write(&reread_key(id), &Reread { key: key.clone(), due_at }).await?;
        }
        for (rival, key) in self.write.rivals() {
            if later.contains_key(&entry_key(*rival)) {
                state.write(&reread_key(key.id()), &Reread { key: key.clone(), due_at }).await?;
            }
        }
        Ok(doubtful.len() as u64)
    }

    /// Moves the node's position or the job's progress, unless its lease has a later holder.
    async fn advance(&mut self, state: &mut dyn StateStore) -> Result<()> {
        match (&self.write, &self.ledger.separate_queue) {
            (Write::Packet { lease, no, .. }, _) => {
                let mut node = NodeRecord::under(state, *lease).await?;
                node.committed = Some(*no).filter(|no| *no != watch::MESSAGE_NO).or(node.committed);
                node.save(state).await
            }
            (Write::Page { checkpoint: None, .. }, _) => Ok(()),
            (Write::Page { checkpoint: Some(at), .. }, None) => queue::checkpoint(state, at).await,
            (Write::Page { checkpoint: Some(at), .. }, Some(queue)) => {
                queue.checkpoint(&Checkpoint::new(at.lease)).await
            }
        }
    }
}

#[async_trait]
impl Transaction for LedgerTransaction {
    async fn put(&mut self, entry: &Entry) -> Result<()> {
        match &mut self.rows {
            Some((rows, _)) => rows.put(entry).await?,
            None => self.page.push(Change::Put(entry.clone())),
        }
        self.wrote(&entry.object, &entry.key, entry.rows.first().map_or(&[], Vec::as_slice));
        Ok(())
    }

    async fn delete(&mut self, object: &Arc<Object>, key: &Key) -> Result<()> {
        match &mut self.rows {
            Some((rows, _)) => rows.delete(object, key).await?,
            None => self.page.push(Change::Delete(object.clone(), key.clone())),
        }
        self.wrote(object, key, &[]);
        Ok(())
    }

    async fn park(&mut self, letter: &DeadLetter) -> Result<()> {
        match &mut self.rows {
            Some((rows, _)) => rows.park(letter).await?,
            None => self.page.push(Change::Park(letter.clone())),
        }
        self.written.push(Written {
            id: letter.id(),
            key: letter.key.clone(),
            movable_rows: vec![],
        });
        Ok(())
    }

    async fn commit(mut self: Box<Self>) -> Result<Summary> {
        let (mut rows, _write_lock) = match self.rows.take() {
            Some(rows) => rows,
            None => begin_rows(&self.ledger, &self.write).await?,
        };
        let (state, since) = (rows.lock_state().await?, self.write.since());
        self.advance(state).await?;
        metadata::check_versions(state, self.objects.values().copied().collect()).await?;
        let mut keys = Vec::new();
        if state.read(STAMP).await? > Some(since) {
            for written in &self.written {
                keys.extend(written.movable_rows.iter().cloned().chain([entry_key(written.id)]));
            }
            keys.extend(self.write.rivals().iter().map(|(rival, _)| entry_key(*rival)));
        }
        let later = state.confirmed_since(since, &keys).await?;
        let mut positions = None;
        if let Write::Page { .. } = self.write {
            positions = Some(self.write_page(&mut *rows, &later).await?);
        }
        let state = rows.lock_state().await?;
        let doubtful = self.confirm(state, &later).await?;
        // Parked entries count, or else a retry would make a table of them alone.
        let keyed = self.written.iter().map(|it| &it.key).filter(|key| !key.parts.is_empty());
        for name in BTreeSet::from_iter(self.objects.keys().chain(keyed.map(|key| &key.object))) {
            let write = &self.write;
            update_object(state, name, |object| note_appearance(write, object)).await?;
        }
        let summary = rows.commit().await.map_err(|error| renumber(error, positions))?;
        if let (Write::Page { checkpoint: Some(at), .. }, Some(queue)) =
            (&self.write, &self.ledger.separate_queue)
        {
            queue.checkpoint(at).await?;
        }
        Ok(Summary { doubtful, ..summary })
    }
}

impl dyn StateStore + '_ {
    pub(super) async fn confirmed_since(
        &mut self,
        stamp: Stamp,
        keys: &[String],
    ) -> Result<HashMap<String, Confirmation>> {
        let found = self.read_many::<Confirmation>(keys).await?;
        Ok(found.into_iter().filter(|(_, confirmation)| confirmation.0 > stamp).collect())
    }
}

pub(super) fn entry_key(id: EntryId) -> String {
    format!("{CONFIRMATIONS}{}", id.0.simple())
}

fn note_appearance(write: &Write, object: &mut ObjectRecord) {
    if let Write::Packet { automatic_full_load, no, .. } = *write
        && no != watch::MESSAGE_NO
    {
        if automatic_full_load && !object.is_in_feed && object.loaded_at.is_none() {
            // Any load answers this, even one that is already running.
            object.load_asked.get_or_insert_default();
        }
        object.is_in_feed = true;
    }
}

async fn begin_rows(ledger: &Backend, write: &Write) -> Result<Rows> {
    let write_lock = ledger.write_lock.clone().lock_owned().await;
    Ok((ledger.sink.begin(write.message_no()).await?, write_lock))
}

/// The sink counts only the changes that it was given, and our caller counts them all.
fn renumber(error: Error, positions: Option<Vec<u64>>) -> Error {
    let Some(positions) = positions.filter(|_| !error.refusals().is_empty()) else { return error };
    let renumbered = |refusal: &Refusal| {
        Some(Refusal::new(*positions.get(refusal.position as usize)?, &refusal.cause))
    };
    Error::refused(error.refusals().iter().filter_map(renumbered).collect())
}
