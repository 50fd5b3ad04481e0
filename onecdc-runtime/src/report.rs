//! What was asked of a node or of watching, and what came of it.

use std::time::Duration;

use onecdc_core::{Error, NodeName, Result, Summary};

use crate::{Observation, Source};

/// How far [`Runtime::sync`](crate::Runtime::sync) goes.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Whether to acknowledge packets. On by default.
    pub acknowledge: bool,
    /// Whether to read each node until it is empty, and not just one packet. It needs `acknowledge`.
    pub until_empty: bool,
    /// Whether to run the jobs that are due afterwards. On by default.
    pub jobs: bool,
    /// Whether to compare watched objects over all time, and not only their recent part.
    pub sweep: bool,
}

impl Default for SyncOptions {
    fn default() -> Self {
        Self { acknowledge: true, until_empty: false, jobs: true, sweep: false }
    }
}

/// What [`Runtime::sync`](crate::Runtime::sync) did on one node, or by watching: that has the node
/// [`watch::node_name`](onecdc_core::watch::node_name).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NodeReport {
    /// The node's source.
    pub source: String,
    /// The node.
    pub node: NodeName,
    /// Packets committed.
    pub packets: u64,
    /// Rows inserted, updated or flagged.
    pub rows_changed: u64,
    /// Entries that became dead letters.
    pub parked: u64,
    /// Why it read no further.
    pub ending: Ending,
}

impl NodeReport {
    pub(crate) fn new(source: &str, node: &NodeName) -> Self {
        let (source, node) = (source.to_owned(), node.clone());
        Self { source, node, packets: 0, rows_changed: 0, parked: 0, ending: Ending::Done }
    }
}

/// Why a node was read no further.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Ending {
    /// It was read as far as asked.
    Done,
    /// This other process reads it.
    HeldBy(String),
    /// An earlier selection may still be running in 1C, for at most this long.
    Settling(Duration),
    /// It failed.
    Failed(Error),
}

impl Source {
    /// Counts a committed packet, and wakes the work that it may have asked for.
    pub(crate) fn count_packet(&self, report: &mut NodeReport, summary: &Summary) {
        self.tell(Observation::Packet(&report.node));
        report.packets += 1;
        report.rows_changed += summary.rows_changed();
        report.parked += summary.parked;
        self.committed.notify_one();
    }

    /// How an attempt to hold a node ended. A failure is noted for operators.
    pub(crate) async fn ending(&self, node: &NodeName, outcome: Result<Ending>) -> Ending {
        // The node is well in the hands of a process with newer rules.
        if let Err(error) = &outcome
            && !self.is_superseded()
        {
            self.note_error(Some(node), error).await;
        }
        outcome.unwrap_or_else(Ending::Failed)
    }
}
