use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Batch;
use crate::extract::{QueryResult, RowQuery};
use crate::watch::{Grouping, Slice, Totals};
use crate::{Error, Key, Kind, Metadata, Object, Period, Result};

/// One 1C infobase.
#[async_trait]
pub trait ChangeSource: Send + Sync {
    /// Tells this base from others. It holds no secret.
    fn address(&self) -> String;

    /// Fetches `$metadata`. This can take a minute.
    async fn fetch_metadata(&self) -> Result<Bytes>;

    /// Understands a document that [`ChangeSource::fetch_metadata`] gave, now or long ago.
    async fn parse_metadata(&self, document: Bytes) -> Result<Arc<Metadata>>;

    /// Reads a node and its counters. Changes nothing.
    async fn node(&self, name: &NodeName) -> Result<Node>;

    /// Marks the node's changes with `no`, and returns once 1C's own reply has begun.
    ///
    /// Dropping the future does not stop 1C.
    async fn select(&self, node: &Node, no: MessageNo) -> Result<Arc<dyn Reply>, SelectError>;

    /// Removes the changes that a committed packet marked. Doing it twice is harmless.
    async fn acknowledge(&self, committed: Committed) -> Result<()>;

    /// How many rows of the object's own table lie in `period`. `None` if 1C will not count.
    async fn count(&self, object: &Object, period: Period, count: Count) -> Result<Option<u64>>;

    /// Reads entries in an order that repeats while the data stays the same. A page that is
    /// shorter than was asked for need not be the last.
    async fn page(&self, object: &Object, page: Page) -> Result<Arc<dyn Reply>>;

    /// Reads one entry.
    async fn lookup(&self, object: &Object, key: &Key) -> Result<Lookup>;

    /// [`ChangeSource::page`] for a caller that keeps only the tables and columns that `wanted`
    /// names. The others may come blank.
    async fn partial_page(
        &self,
        object: &Object,
        _wanted: &Object,
        page: Page,
    ) -> Result<Arc<dyn Reply>> {
        self.page(object, page).await
    }

    /// [`ChangeSource::lookup`] for such a caller.
    async fn partial_lookup(&self, object: &Object, _wanted: &Object, key: &Key) -> Result<Lookup> {
        self.lookup(object, key).await
    }

    /// Whether more than `rows` rows of the object's own table lie in `period`, found out with no
    /// count and no page of entries. `None` if the source has no such way.
    async fn has_more_rows(
        &self,
        _object: &Object,
        _period: Period,
        _rows: u64,
    ) -> Result<Option<bool>> {
        Ok(None)
    }

    /// Whether the object can be read by periods.
    async fn filters_by_date(&self, object: &Object) -> Result<bool> {
        Ok(object.date.is_some())
    }

    /// Checks a query against `metadata`. Nothing is sent before the result is read.
    fn rows(&self, _metadata: &Metadata, _query: &RowQuery) -> Result<QueryResult> {
        Err(Error::new(Kind::Rejected, "this source answers no queries"))
    }

    /// Lists rows of the object's own table, with at least these columns, and builds no record
    /// set. Each row comes alone, under the key of its entry. It fails as a page would.
    fn list(&self, _object: &Object, _columns: &[String], _slice: &Slice) -> Result<QueryResult> {
        Err(Error::new(Kind::Config, "this source cannot be watched"))
    }

    /// Reads many entries in few requests. That a key is not among them proves nothing. `None` if
    /// the source has no such way. Only the tables and columns of `wanted` need come.
    async fn find(
        &self,
        _object: &Object,
        _wanted: &Object,
        _keys: &[Key],
    ) -> Result<Option<Arc<dyn Reply>>> {
        Ok(None)
    }

    /// The register's totals over `period`, which may be cut short. `None` if 1C gives none.
    async fn totals(
        &self,
        _register: &Object,
        _grouping: &Grouping,
        _period: Period,
    ) -> Result<Option<Totals>> {
        Ok(None)
    }

    /// The register's balances after all of its records. `None` if 1C gives none.
    async fn balances(&self, _register: &Object, _grouping: &Grouping) -> Result<Option<Totals>> {
        Ok(None)
    }

    /// For how long it has had a request unanswered, in all. Watching paces itself by this.
    fn busy_for(&self) -> Duration {
        Duration::ZERO
    }

    /// How long its oldest request has gone unanswered. Jobs that only wait make room for others.
    fn waiting_for(&self) -> Duration {
        Duration::ZERO
    }
}

/// A packet or a page, which may still be arriving.
#[async_trait]
pub trait Reply: Send + Sync {
    /// Decodes it from its start, as often as asked, in bounded memory.
    ///
    /// The stream ends without an error only if the reply was whole. An entry that cannot be
    /// decoded is a [`Change::Park`](crate::Change::Park), not an error.
    fn changes(&self, metadata: Arc<Metadata>) -> BoxStream<'static, Result<Batch>>;

    /// Waits until all of it has arrived, and gives its size in bytes.
    async fn size(&self) -> Result<u64>;

    /// Exactly what the source sent, unless that may not be kept. Reading blocks while it arrives.
    fn bytes(&self) -> Option<Box<dyn std::io::Read + Send>> {
        None
    }

    /// Whether decoding has left entries out on purpose. Such a packet is not empty.
    fn has_withheld_entries(&self) -> bool {
        false
    }

    /// The objects of the entries that decoding has left out so far.
    #[doc(hidden)]
    fn withheld_objects(&self) -> Vec<String> {
        Vec::new()
    }

    /// How the entries of a page were chosen.
    fn paging(&self) -> Paging {
        Paging::ByServer
    }
}

/// How the entries of a page were chosen. Each way has an order of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Paging {
    /// By the server, which may send fewer than were asked for although more follow.
    #[default]
    ByServer,
    /// From a list of all the keys, because the server cannot page.
    ByKeyList {
        /// Whether the list ends with this page.
        is_last: bool,
    },
}

/// Why a selection gave no packet.
#[derive(Debug)]
pub enum SelectError {
    /// 1C is known not to be working on it.
    Ended(Error),
    /// 1C may still be marking changes that nobody will receive.
    Lost(Error),
}

impl From<SelectError> for Error {
    fn from((SelectError::Ended(error) | SelectError::Lost(error)): SelectError) -> Self {
        error
    }
}

/// Which rows to count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Count {
    /// All of them.
    All,
    /// Those that are neither marked for deletion nor inactive.
    Live,
}

/// Which entries to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// Only entries with a row in this period.
    pub period: Period,
    /// How many of them to pass over.
    pub skip: u64,
    /// How many to read at most.
    pub top: u64,
    /// Whether the page has failed before. The source may then look for entries that are to blame,
    /// and give them as parked.
    pub has_failed: bool,
}

impl Page {
    /// `top` entries of a period, after `skip`.
    pub fn new(period: Period, skip: u64, top: u64) -> Self {
        Self { period, skip, top, has_failed: false }
    }
}

/// What 1C says of one key.
pub enum Lookup {
    /// The entry, as a reply of one.
    Found(Arc<dyn Reply>),
    /// 1C itself says that there is no such entry.
    Gone,
    /// Something else answered "not found", or 1C failed on this key. That proves nothing.
    Unknown(Error),
}

/// The number of a packet.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct MessageNo(pub i64);

impl fmt::Display for MessageNo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A node as people name it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct NodeName {
    /// The exchange plan, without `ExchangePlan_`.
    pub plan: String,
    /// The node's `Code` or `Ref_Key`.
    pub node: String,
}

impl NodeName {
    /// The node of `plan` whose `Code` or `Ref_Key` is `node`.
    pub fn new(plan: &str, node: &str) -> Self {
        let plan = plan.trim();
        let plan = plan.strip_prefix("ExchangePlan_").unwrap_or(plan);
        Self { plan: plan.to_owned(), node: node.trim().to_owned() }
    }

    /// The node's `Ref_Key`, if it is named by that.
    pub fn key(&self) -> Option<Uuid> {
        Uuid::try_parse(self.node.trim_start_matches("guid").trim_matches('\'')).ok()
    }

    /// Whether it names the node of its plan that has this `Ref_Key` and `Code`.
    pub fn means(&self, key: Uuid, code: &str) -> bool {
        self.key() == Some(key)
            || (!code.is_empty() && code.to_lowercase() == self.node.to_lowercase())
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The watcher's node has no plan.
        let slash = if self.plan.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.plan, self.node)
    }
}

/// A node of an exchange plan: one queue of changed entries.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// The exchange plan, without `ExchangePlan_`.
    pub plan: String,
    /// Its `Ref_Key`.
    pub key: Uuid,
    /// Its `Code`.
    pub code: String,
    /// Its `Description`.
    pub description: String,
    /// Whether 1C says that it stands for the base itself. Not every server tells.
    pub is_own: bool,
    /// The number last selected.
    pub sent_no: MessageNo,
    /// The number last acknowledged.
    pub received_no: MessageNo,
}

impl Node {
    /// A node with no code, from which nothing was ever selected.
    pub fn new(plan: &str, key: Uuid) -> Self {
        Self {
            plan: plan.to_owned(),
            key,
            code: String::new(),
            description: String::new(),
            is_own: false,
            sent_no: MessageNo(0),
            received_no: MessageNo(0),
        }
    }
}

/// Proof that a packet is committed: the only thing that can be acknowledged.
#[derive(Debug)]
pub struct Committed {
    node: Node,
    no: MessageNo,
}

impl Committed {
    /// Awaits `commit`, which must store all of packet `no` durably, and gives proof if it did.
    pub async fn by<T, E>(
        node: &Node,
        no: MessageNo,
        commit: impl Future<Output = Result<T, E>>,
    ) -> Result<(Self, T), E> {
        let outcome = commit.await?;
        Ok((Self { node: node.clone(), no }, outcome))
    }

    /// The node that the packet came from.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// The packet's number.
    pub fn no(&self) -> MessageNo {
        self.no
    }
}
