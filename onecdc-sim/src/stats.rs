//! What a base was asked, and what that cost it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use crate::cost::Cost;
use crate::target::Request;

const LOGGED_REQUESTS: usize = 10_000;

/// Counters since the base was made or [`Base::reset_stats`](crate::Base::reset_stats).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Requests of each kind, refused ones included.
    pub by_kind: BTreeMap<Request, usize>,
    /// Entries, or flat rows, in replies to queries and reads by key.
    pub entries_served: usize,
    /// Rows in those replies: a record set counts for its rows, anything else for one.
    pub rows_served: usize,
    /// Rows that `$skip` made the server find and throw away, counted the same way.
    pub rows_skipped: usize,
    /// Queries that built record sets, as opposed to those of their flat rows.
    pub record_set_queries: usize,
    /// The work that all requests caused.
    pub cost: Cost,
    /// The most requests that were being worked on at once.
    pub most_concurrent: usize,
    /// Likewise, of queries alone.
    pub most_concurrent_queries: usize,
    /// Selections that arrived while another one of the same node had not yet been answered.
    pub overlapping_selections: usize,
    /// The arrival of every `SelectChanges`.
    pub selections: Vec<Exchange>,
    /// Every `NotifyChangesReceived` that took effect.
    pub acknowledgements: Vec<Exchange>,
    /// The last 10,000 requests, percent-decoded, from after `standard.odata/`.
    pub log: VecDeque<String>,
    /// The body of the last request that had one.
    pub last_body: Vec<u8>,
}

/// One selection or acknowledgement.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exchange {
    /// The node's `Code`.
    pub node: String,
    /// The `MessageNo` given.
    pub number: u64,
    /// When it happened.
    pub at: Instant,
}

impl Stats {
    /// The number of requests of one kind.
    pub fn requests(&self, kind: Request) -> usize {
        self.by_kind.get(&kind).copied().unwrap_or(0)
    }

    /// What the requests would have cost a real base, by the model of [`Cost`].
    pub fn seconds_of_1c(&self) -> f64 {
        self.cost.seconds()
    }

    pub(crate) fn note(&mut self, kind: Request, line: String) {
        self.cost.requests += 1;
        *self.by_kind.entry(kind).or_default() += 1;
        if self.log.len() == LOGGED_REQUESTS {
            self.log.pop_front();
        }
        self.log.push_back(line);
    }
}
