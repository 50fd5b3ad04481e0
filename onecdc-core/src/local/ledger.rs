use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::lock::Mutex as Turnstile;
use uuid::Uuid;

use super::transaction::LocalTransaction;
use super::{LocalQueue, lock};
use crate::ledger::{
    Acquired, Lease, Ledger, Mark, Note, ObjectState, Position, Selection, Stamp, StoredMetadata,
    Write,
};
use crate::{
    EntryId, Error, Inventory, Key, Kind, MessageNo, Metadata, Node, Result, Sink, Transaction,
};

/// A [`Ledger`] for one process, under which packets and pages take turns.
///
/// Its books are forgotten when the process ends. After a restart it goes on from 1C's
/// `ReceivedNo` and loads each object again when it next appears. After a crash during a
/// selection, wait out `settle` before starting again: nothing remembers the selection.
#[derive(Clone)]
pub struct LocalLedger {
    pub(super) sink: Arc<dyn Sink>,
    pub(super) inventory: Option<Arc<dyn Inventory>>,
    pub(super) queue: Arc<LocalQueue>,
    pub(super) books: Arc<Mutex<Books>>,
    /// Held from a mark until its commit. Without it, confirmations settle the races.
    turns: Option<Arc<Turnstile<()>>>,
    write_lock: Arc<Turnstile<()>>,
}

#[derive(Default)]
pub(super) struct Books {
    pub(super) stamp: Stamp,
    pub(super) confirmed: HashMap<EntryId, Stamp>,
    pub(super) rereads: BTreeMap<Key, Instant>,
    pub(super) objects: BTreeMap<String, ObjectBook>,
    nodes: HashMap<Uuid, NodeBook>,
    metadata: Option<(StoredMetadata, Instant)>,
}

#[derive(Default)]
pub(super) struct ObjectBook {
    pub(super) is_in_feed: bool,
    pub(super) load_asked: Option<Stamp>,
    pub(super) loaded_at: Option<Instant>,
}

#[derive(Default)]
pub(super) struct NodeBook {
    pub(super) committed: Option<MessageNo>,
    epoch: i64,
    leased_until: Option<Instant>,
    received: Option<MessageNo>,
    selecting_since: Option<Instant>,
}

impl LocalLedger {
    /// Books for `sink`, whose jobs are on `queue`.
    pub fn new(sink: Arc<dyn Sink>, queue: Arc<LocalQueue>) -> Self {
        let (books, write_lock) = Default::default();
        Self { sink, inventory: None, queue, books, turns: Some(Arc::default()), write_lock }
    }

    /// Lets full loads find what is gone, at about 50 bytes of memory for each entry written.
    #[must_use]
    pub fn with_inventory(self, inventory: Arc<dyn Inventory>) -> Self {
        Self { inventory: Some(inventory), ..self }
    }

    /// Books that simulated processes share as real ones share a database: nobody takes turns.
    #[cfg(feature = "testing")]
    pub fn shared(sink: Arc<crate::testing::MemorySink>, queue: Arc<LocalQueue>) -> Self {
        Self { turns: None, ..Self::new(sink.clone(), queue).with_inventory(sink) }
    }

    pub(super) fn now(&self) -> Instant {
        (self.queue.clock)()
    }
}

impl Books {
    pub(super) fn node(&mut self, lease: Lease) -> Result<&mut NodeBook> {
        let node = self.nodes.get_mut(&lease.node).filter(|node| node.epoch == lease.epoch);
        node.ok_or_else(|| Error::new(Kind::Fenced, "the node has another reader"))
    }

    pub(super) fn draw_stamp(&mut self) -> Stamp {
        self.stamp.0 += 1;
        self.stamp
    }

    fn ask_for_loads(&mut self) {
        let stamp = self.draw_stamp();
        self.objects.values_mut().for_each(|object| object.load_asked = Some(stamp));
    }
}

#[async_trait]
impl Ledger for LocalLedger {
    fn sink(&self) -> &dyn Sink {
        &*self.sink
    }

    fn inventory(&self) -> Option<&dyn Inventory> {
        self.inventory.as_deref()
    }

    async fn metadata(&self, _address: &str) -> Result<Option<StoredMetadata>> {
        let stored = lock(&self.books).metadata.clone();
        Ok(stored.map(|(stored, at)| StoredMetadata { age: self.now() - at, ..stored }))
    }

    async fn store_metadata(&self, _: &str, stored: &StoredMetadata, _: &Metadata) -> Result<()> {
        let mut books = lock(&self.books);
        let old = books.metadata.replace((stored.clone(), self.now()));
        if old.is_some_and(|(old, _)| old.document != stored.document) {
            // A plain sink does not tell which of its tables changed.
            books.ask_for_loads();
        }
        Ok(())
    }

    async fn acquire(&self, node: &Node, term: Duration) -> Result<Acquired> {
        let mut books = lock(&self.books);
        let book = books.nodes.entry(node.key).or_default();
        if book.leased_until.is_some_and(|until| until > self.now()) {
            return Ok(Acquired::HeldBy("another reader in this process".to_owned()));
        }
        book.epoch += 1;
        book.leased_until = Some(self.now() + term);
        Ok(Acquired::Leased(Lease { node: node.key, epoch: book.epoch }))
    }

    async fn renew(&self, lease: Lease, term: Duration) -> Result<()> {
        lock(&self.books).node(lease)?.leased_until = Some(self.now() + term);
        Ok(())
    }

    async fn release(&self, lease: Lease) -> Result<()> {
        lock(&self.books).node(lease)?.leased_until = None;
        Ok(())
    }

    async fn position(&self, lease: Lease) -> Result<Position> {
        let mut books = lock(&self.books);
        let node = books.node(lease)?;
        let selecting_for = node.selecting_since.map(|since| self.now() - since);
        Ok(Position { committed: node.committed, received: node.received, selecting_for })
    }

    async fn record(&self, lease: Lease, note: &Note) -> Result<()> {
        let mut books = lock(&self.books);
        let node = books.node(lease)?;
        match *note {
            Note::Selecting { received, ask_for_loads } => {
                node.selecting_since = Some(self.now());
                node.received = Some(received);
                node.committed = node.committed.max(Some(received));
                if ask_for_loads {
                    books.ask_for_loads();
                }
            }
            Note::Done { acknowledged } => node.received = acknowledged.or(node.received),
            Note::Replied | Note::Failed { selection: Selection::Ended, .. } => {
                node.selecting_since = None;
            }
            Note::Failed { selection: Selection::Lost, .. } => {
                node.selecting_since = Some(self.now());
            }
            Note::Failed { selection: Selection::NotMade, .. } => {}
        }
        Ok(())
    }

    async fn mark(&self) -> Result<Mark> {
        let Some(turns) = &self.turns else { return Ok(Mark::new(lock(&self.books).stamp)) };
        let turn = turns.clone().lock_owned().await;
        Ok(Mark::holding(lock(&self.books).stamp, turn))
    }

    /// While a page has its turn, no packet is on its way.
    async fn yield_to_packets(&self) -> Result<()> {
        Ok(())
    }

    /// Only this process reads, so its caller knows better than we do when it has polled.
    async fn await_next_poll(&self) -> Result<()> {
        Ok(())
    }

    async fn begin(&self, write: Write) -> Result<Box<dyn Transaction>> {
        let write_lock = self.write_lock.clone().lock_owned().await;
        let rows = self.sink.begin(write.message_no()).await?;
        Ok(Box::new(LocalTransaction::new(self.clone(), write, rows, write_lock)))
    }

    async fn confirmed_since(&self, stamp: Stamp, entries: &[EntryId]) -> Result<HashSet<EntryId>> {
        let books = lock(&self.books);
        Ok(entries.iter().filter(|id| books.confirmed.get(id) > Some(&stamp)).copied().collect())
    }

    async fn rereads(&self) -> Result<Vec<Key>> {
        let books = lock(&self.books);
        let due = books.rereads.iter().filter(|(_, due)| **due <= self.now());
        Ok(due.map(|(key, _)| key.clone()).collect())
    }

    async fn ask_for_reread(&self, key: &Key, delay: Duration) -> Result<()> {
        lock(&self.books).rereads.insert(key.clone(), self.now() + delay);
        Ok(())
    }

    async fn objects(&self) -> Result<Vec<ObjectState>> {
        let state = |(name, book): (&String, &ObjectBook)| ObjectState {
            name: name.clone(),
            is_in_feed: book.is_in_feed,
            is_outdated: false,
            needs_load: book.load_asked.is_some(),
            loaded_ago: book.loaded_at.map(|at| self.now() - at),
        };
        Ok(lock(&self.books).objects.iter().map(state).collect())
    }

    async fn ask_for_loads(&self) -> Result<()> {
        lock(&self.books).ask_for_loads();
        Ok(())
    }

    async fn loaded(&self, object: &str, started: Stamp) -> Result<()> {
        let mut books = lock(&self.books);
        let book = books.objects.entry(object.to_owned()).or_default();
        book.load_asked = book.load_asked.filter(|&asked| asked > started);
        book.loaded_at = Some(self.now());
        Ok(())
    }
}
