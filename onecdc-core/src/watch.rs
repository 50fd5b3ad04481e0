//! What watching needs: finding changes by asking, where no exchange plan registers them.
//!
//! The watcher holds the lease of a [`node`] that 1C does not have, and commits what it finds as
//! that node's packets, all numbered [`MESSAGE_NO`].

use std::collections::HashMap;

use async_trait::async_trait;
use chrono::{DateTime, NaiveDateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use crate::grouping::{Grouping, Totals};
use crate::{EntryId, MessageNo, Node, NodeName, Period, Result};

/// The `exchange_message_no` of the rows that watching writes. A packet with this number is fenced
/// by its lease, but it moves no node's position and puts no object in the feed.
pub const MESSAGE_NO: MessageNo = MessageNo(-1);

/// The node whose lease the watcher of a source holds.
pub fn node() -> Node {
    let mut node = Node::new("", Uuid::nil());
    node.code = "watch".to_owned();
    node
}

/// How reports and metrics name [`node`].
pub fn node_name() -> NodeName {
    NodeName::new("", &node().code)
}

/// The part of a ledger that a watcher keeps.
#[async_trait]
pub trait WatchStore: Send + Sync {
    /// How far each object that has ever been watched has come.
    async fn states(&self) -> Result<Vec<WatchState>>;

    /// Replaces the states of these objects.
    async fn store_states(&self, states: &[WatchState]) -> Result<()>;

    /// Whether a process holds the lease of [`node`].
    async fn has_watcher(&self) -> Result<bool>;

    /// Notes the `DataVersion` with which each of these entries was just committed. Its row may
    /// have an older one, because a change in that column alone is not written.
    async fn store_data_versions(&self, versions: &[(EntryId, String)]) -> Result<()>;

    /// What was noted for those of `entries` that no commit has put, deleted or parked since.
    async fn data_versions(&self, entries: &[EntryId]) -> Result<HashMap<EntryId, String>>;
}

/// How far the watching of one object has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WatchState {
    /// Its name in 1C.
    pub object: String,
    /// When the last successful poll began.
    pub polled_at: Option<DateTime<Utc>>,
    /// For how long that poll kept 1C busy.
    pub poll_seconds: f64,
    /// When a poll or a sweep last found a change.
    pub changed_at: Option<DateTime<Utc>>,
    /// When the last finished sweep began.
    pub swept_at: Option<DateTime<Utc>>,
    /// When the sweep that is under way began.
    pub sweep_began_at: Option<DateTime<Utc>>,
    /// That sweep has compared everything from this date on.
    pub swept_back_to: Option<NaiveDateTime>,
    /// Why its last poll failed, with the remedy.
    pub poll_error: Option<String>,
    /// Why the last step of its sweep failed, with the remedy.
    pub sweep_error: Option<String>,
}

impl WatchState {
    /// That of an object that has not been polled.
    pub fn new(object: &str) -> Self {
        Self { object: object.to_owned(), ..Self::default() }
    }
}

/// Some rows of an object's own table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slice {
    /// Only rows in this period.
    pub period: Period,
    /// Only rows in which this column has one of these references. The nil GUID stands for null.
    pub references: Option<(String, Vec<Uuid>)>,
}

impl From<Period> for Slice {
    fn from(period: Period) -> Self {
        Self { period, references: None }
    }
}
