//! The records that make a replica safe against crashes, freezes and rival processes.

use std::any::Any;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, NaiveDateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[doc(no_inline)]
pub use crate::compat::ledger::*;
use crate::queue::Checkpoint;
use crate::watch::WatchStore;
use crate::{
    EntryId, Error, Inventory, Key, Kind, MessageNo, Metadata, Node, NodeName, Result, Sink,
    Transaction,
};

/// One source's bookkeeping, committed together with its rows.
///
/// A [`Sink`] that has none can use [`StateLedger`](crate::state::StateLedger). Every call that
/// takes a [`Lease`] fails with [`Kind::Fenced`] once the node has a later
/// holder.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// The tables that this ledger is about.
    fn sink(&self) -> &dyn Sink;

    /// Reads those tables, if the sink can.
    fn inventory(&self) -> Option<&dyn Inventory>;

    /// What a watcher keeps, if this ledger can.
    fn watch_store(&self) -> Option<&dyn WatchStore> {
        None
    }

    /// The last good `$metadata`. Fails if the replica belongs to a base at another address.
    async fn metadata(&self, address: &str) -> Result<Option<StoredMetadata>>;

    /// Keeps a freshly fetched `$metadata`, with the mismatches that it is known to leave. From
    /// then on, objects of any other version are [`Kind::Stale`].
    async fn store_metadata(
        &self,
        address: &str,
        stored: &StoredMetadata,
        metadata: &Metadata,
    ) -> Result<()>;

    /// Hears which `$metadata` this process works by, and so under which rules for personal data
    /// and subconto. It stores nothing.
    fn use_metadata(&self, _metadata: &Arc<Metadata>) {}

    /// Stores this process's rules, together with the work that a change of them causes. A ledger
    /// that keeps rules does so by itself before the first write.
    ///
    /// Fails with [`Kind::Config`] if another process has stored other rules
    /// since this one started. Its commits then fail with [`Kind::Fenced`].
    async fn adopt_rules(&self) -> Result<()> {
        Ok(())
    }

    /// Whether this process last found other rules stored than its own, and so must stand aside.
    fn is_superseded(&self) -> bool {
        false
    }

    /// Takes a node that nobody holds, or whose lease has run out, and raises its epoch.
    async fn acquire(&self, node: &Node, term: Duration) -> Result<Acquired>;

    /// Extends a lease, even one that has run out, unless the node has a later holder.
    async fn renew(&self, lease: Lease, term: Duration) -> Result<()>;

    /// Lets a standby take over at once.
    async fn release(&self, lease: Lease) -> Result<()>;

    /// Where the node stands. It must wait out any commit under this lease that can still land,
    /// even one that gave an error, or that commit's number would be selected again.
    async fn position(&self, lease: Lease) -> Result<Position>;

    /// Durably notes a step of the cycle.
    async fn record(&self, lease: Lease, note: &CycleStep) -> Result<()>;

    /// Keeps, for operators to see, an error that came under no lease: of one node, or of the source.
    async fn note_error(&self, _node: Option<&NodeName>, _error: &Error) -> Result<()> {
        Ok(())
    }

    /// Forgets the source's own error.
    async fn clear_error(&self) -> Result<()> {
        Ok(())
    }

    /// Notes the last committed stamp. Call it before asking 1C for what will be written.
    async fn mark(&self) -> Result<Watermark>;

    /// Likewise, before a selection. Its packet is on its way until the mark is dropped.
    async fn mark_packet(&self) -> Result<Watermark> {
        self.mark().await
    }

    /// Waits until every packet that is on its way now has been committed or can no longer be.
    ///
    /// A page that waits for this cannot be overwritten by a packet that is older than it.
    async fn yield_to_packets(&self) -> Result<()>;

    /// Waits until each node that is being read has been drained once more. The caller sets the
    /// time limit.
    async fn await_next_poll(&self) -> Result<()>;

    /// Starts a transaction that also writes the ledger.
    async fn begin(&self, write: Write) -> Result<Box<dyn Transaction>>;

    /// Those of `entries` that a commit later than `stamp` has put, deleted or parked.
    async fn confirmed_since(&self, stamp: Stamp, entries: &[EntryId]) -> Result<HashSet<EntryId>>;

    /// Some of the entries that are due to be read again. A page that applies one clears it.
    async fn rereads(&self) -> Result<Vec<Key>>;

    /// Asks for an entry to be read again, no sooner than after `delay`.
    async fn ask_for_reread(&self, key: &Key, delay: Duration) -> Result<()>;

    /// The objects that have tables, or that need a full load.
    async fn objects(&self) -> Result<Vec<ObjectState>>;

    /// Asks for a full load of every object that has tables.
    async fn ask_for_loads(&self) -> Result<()>;

    /// Takes back the request for a full load of an object, unless it was made after `time`.
    async fn withdraw_load_asked_by(&self, _object: &str, _time: DateTime<Utc>) -> Result<()> {
        Ok(())
    }

    /// Notes a finished load of all time, which answers the requests made up to `started`.
    async fn loaded(&self, object: &str, started: Stamp) -> Result<()>;

    /// Sets an object's [`ObjectState::since`].
    async fn loaded_since(&self, _object: &str, since: Option<NaiveDateTime>) -> Result<()> {
        since.map_or(Ok(()), |_| Err(Error::new(Kind::Config, "this ledger cannot keep `since`")))
    }

    /// Notes that packets carry these excluded objects, which therefore need a full load if they
    /// are ever included again.
    async fn note_withheld(&self, _objects: &[String]) -> Result<()> {
        Ok(())
    }

    /// Keeps, for operators to see, why an object's tables may differ from 1C; with no object, all
    /// tables. The doubt lasts until a later load of all time, or [`Ledger::verified`].
    async fn doubt(&self, _object: Option<&str>, _cause: &str) -> Result<()> {
        Ok(())
    }

    /// Notes that a comparison that began at `started` found the object equal to 1C.
    async fn verified(&self, _object: &str, _started: Stamp) -> Result<()> {
        Ok(())
    }
}

/// The `merged_on` of one commit, in microseconds since 1970. Stamps rise in commit order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub i64);

impl Stamp {
    /// As `merged_on` shows it.
    pub fn time(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }
}

impl From<DateTime<Utc>> for Stamp {
    fn from(time: DateTime<Utc>) -> Self {
        Self(time.timestamp_micros())
    }
}

/// RFC 3339, in UTC and of one length, so that stamps sort as text too.
impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.time().to_rfc3339_opts(SecondsFormat::Micros, true))
    }
}

/// The last stamp that was committed before a request to 1C.
#[derive(Debug, Clone)]
pub struct Watermark {
    /// That stamp.
    pub stamp: Stamp,
    _turn: Option<Arc<dyn Any + Send + Sync>>,
}

impl Watermark {
    /// A mark that holds nobody up.
    pub fn new(stamp: Stamp) -> Self {
        Self { stamp, _turn: None }
    }

    /// A mark that keeps `turn` until its last clone is dropped.
    pub(crate) fn holding(stamp: Stamp, turn: impl Any + Send + Sync) -> Self {
        Self { stamp, _turn: Some(Arc::new(turn)) }
    }
}

/// The right to read one node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lease {
    /// The node's `Ref_Key`.
    pub node: Uuid,
    /// Rises with each holder.
    pub epoch: i64,
}

/// The answer to [`Ledger::acquire`].
#[derive(Debug, Clone)]
pub enum Acquired {
    /// The node is ours.
    Leased(Lease),
    /// This other process reads it.
    HeldBy(String),
}

/// Where a node stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The last number committed or adopted.
    pub committed: Option<MessageNo>,
    /// 1C's `ReceivedNo` when last seen.
    pub received: Option<MessageNo>,
    /// How long ago a selection was announced whose end nobody saw.
    pub selecting_for: Option<Duration>,
}

/// A step of the cycle that must outlive the process.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CycleStep {
    /// A selection is about to be sent, and its packet is on its way.
    Selecting {
        /// 1C's `ReceivedNo`. The committed number rises to it.
        received: MessageNo,
        /// Whether to ask for full loads in the same commit, because of a gap.
        ask_for_loads: bool,
    },
    /// 1C's own reply has begun, so the selection has ended.
    Replied,
    /// The round succeeded.
    Done {
        /// The number that 1C confirmed as received, if any was acknowledged.
        acknowledged: Option<MessageNo>,
    },
    /// The round failed, and no packet is on its way.
    Failed {
        /// What is known of the selection.
        selection: Selection,
        /// What to show an operator. `None` for a mere stop.
        error: Option<String>,
    },
}

/// What a failed round knows of its selection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// It made none. An earlier one goes on settling.
    NotMade,
    /// It has ended, or was never sent.
    Ended,
    /// It may go on. Settling starts now.
    Lost,
}

/// What a transaction writes.
#[derive(Debug, Clone)]
pub enum Write {
    /// A packet. It commits only under `lease`, and moves the node's position to `no`. An entry
    /// that another commit confirmed after `mark` is applied and must be read again.
    #[non_exhaustive]
    Packet {
        /// The reader's lease.
        lease: Lease,
        /// The packet's number.
        no: MessageNo,
        /// Taken before the selection.
        mark: Watermark,
        /// Whether an object's first appearance asks for a full load.
        automatic_full_load: bool,
    },
    /// A page. It leaves alone every entry confirmed after `mark`, and takes no row from one.
    #[non_exhaustive]
    Page {
        /// Taken before the query.
        mark: Watermark,
        /// The progress of the job that read it. The page commits only under that job's lease.
        checkpoint: Option<Checkpoint>,
        /// For each of these entries that was confirmed after `mark`, the commit asks for the key
        /// beside it to be read again, even if the page has just put that.
        rivals: Arc<[(EntryId, Key)]>,
    },
}

impl Write {
    /// A [`Write::Packet`].
    pub fn packet(lease: Lease, no: MessageNo, mark: Watermark, automatic_full_load: bool) -> Self {
        Self::Packet { lease, no, mark, automatic_full_load }
    }

    /// A [`Write::Page`].
    pub fn page(mark: Watermark, checkpoint: Option<Checkpoint>) -> Self {
        Self::page_with_rivals(mark, checkpoint, Vec::new())
    }

    /// A [`Write::Page`] that must agree with other entries, such as a document's movements.
    pub fn page_with_rivals(
        mark: Watermark,
        checkpoint: Option<Checkpoint>,
        rivals: Vec<(EntryId, Key)>,
    ) -> Self {
        Self::Page { mark, checkpoint, rivals: rivals.into() }
    }

    /// Those of a [`Write::Page`]. A packet has none.
    pub fn rivals(&self) -> &[(EntryId, Key)] {
        match self {
            Self::Packet { .. } => &[],
            Self::Page { rivals, .. } => rivals,
        }
    }

    /// What rows get as their `exchange_message_no`.
    pub fn message_no(&self) -> MessageNo {
        match self {
            Self::Packet { no, .. } => *no,
            Self::Page { .. } => MessageNo(0),
        }
    }

    /// The last stamp committed before 1C was asked.
    pub fn since(&self) -> Stamp {
        let (Self::Packet { mark, .. } | Self::Page { mark, .. }) = self;
        mark.stamp
    }
}

/// A `$metadata` document as the ledger keeps it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StoredMetadata {
    /// The document.
    pub document: Bytes,
    /// How long ago it was fetched.
    pub age: Duration,
    /// Mismatches that fetching it again did not cure.
    pub mismatches: Vec<String>,
}

impl StoredMetadata {
    /// A document that was fetched `age` ago.
    pub fn new(document: Bytes, age: Duration, mismatches: Vec<String>) -> Self {
        Self { document, age, mismatches }
    }
}

/// What the ledger knows of one object.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectState {
    /// Its name in 1C.
    pub name: String,
    /// Whether a packet has ever carried it.
    pub is_in_feed: bool,
    /// Whether its tables were last prepared for an earlier `$metadata`.
    pub is_outdated: bool,
    /// Whether a full load is asked for.
    pub needs_load: bool,
    /// How long ago a load of all time last finished.
    pub loaded_ago: Option<Duration>,
    /// The date before which its loads have left history out.
    pub since: Option<NaiveDateTime>,
}
