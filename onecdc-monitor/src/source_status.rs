//! Tells a quiet source from a stuck one.

use std::fmt;
use std::time::Duration;

use chrono::Utc;
use onecdc_core::{Error, NodeName, watch};
use onecdc_runtime::Settings;
use onecdc_sink_postgres::{NodeStatus, ReplicaStatus, WatchedObject};
use serde::Serialize;

/// A node is stalled after three polls and this long.
const POLL_ALLOWANCE: Duration = Duration::from_secs(10);
/// A watcher rests for long after a turn that has swept, or has read many changes.
const TURN_ALLOWANCE: Duration = Duration::from_secs(120);
/// A sweep is overdue after three times `sweep` and this long, since it may wait for the night.
const SWEEP_ALLOWANCE: Duration = Duration::from_hours(24);

/// How one source stands.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SourceStatus {
    /// Its name.
    pub name: String,
    /// That of its worst node, or worse for its own error, doubts or dead letters.
    #[serde(rename = "state")]
    pub health: Health,
    /// The first error of its nodes, or else its own, with the remedy.
    pub error: Option<String>,
    /// How many dead letters are open.
    pub dead_letters: u64,
    /// Rows that packets and loads have changed so far.
    pub rows_changed: u64,
    /// What may differ from 1C or from the settings until a person acts, each with what to do.
    pub doubts: Vec<String>,
    /// The nodes that its settings name. If it watches, the last is `watch`, which is as fresh as
    /// its least fresh object.
    pub nodes: Vec<WatchedNode>,
    /// The objects that it watches.
    pub watched: Vec<WatchedObject>,
}

/// A node that the settings name.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct WatchedNode {
    /// Its `Code` or `Ref_Key`, as the settings have it.
    pub node: String,
    /// How it is.
    #[serde(rename = "state")]
    pub health: Health,
    /// For how much longer it settles.
    pub settling_seconds: Option<f64>,
    /// What the ledger knows of it.
    #[serde(flatten)]
    pub status: NodeStatus,
    /// Whether it is read or, if it is `watch`, at least one of its objects.
    #[serde(skip)]
    pub(crate) is_read_at_all: bool,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Health {
    /// Polls succeed, whether or not they bring changes.
    Healthy,
    /// It has not been polled yet, and there has not been time to.
    Starting,
    /// It is healthy but for open dead letters.
    DeadLetters,
    /// Polls succeed, but its tables may differ from 1C or from the settings.
    InDoubt,
    /// A selection was lost, and the node is left alone for a while.
    Settling,
    /// No poll has succeeded for too long, and none has failed: 1C hangs, or no process runs.
    Stalled,
    /// The last poll failed.
    Failing,
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Healthy => "healthy",
            Self::Starting => "starting",
            Self::DeadLetters => "dead letters",
            Self::InDoubt => "in doubt",
            Self::Settling => "settling",
            Self::Stalled => "stalled",
            Self::Failing => "failing",
        })
    }
}

impl SourceStatus {
    /// `watched_for` is how long a node that was never polled has had.
    pub(crate) fn new(
        name: &str,
        settings: &Settings,
        replica: &ReplicaStatus,
        watched_for: Duration,
    ) -> Self {
        let watch = |name| WatchedNode::new(name, settings, replica, watched_for);
        let mut nodes: Vec<_> = settings.nodes.iter().map(watch).collect();
        let mut watched = replica.watched.clone();
        watched.retain(|it| settings.watches(&it.object));
        if !settings.watch.is_empty() {
            nodes.push(WatchedNode::of_watcher(&watched, settings, replica, watched_for));
        }
        let doubts =
            Vec::from_iter(replica.doubts.iter().cloned().chain(overdue_sweep(&watched, settings)));
        let polls = nodes.iter().map(|node| node.status.last_poll_at);
        let polls = polls.chain(watched.iter().map(|it| it.last_poll_at));
        let last_success = polls.chain([replica.metadata_at]).max().flatten();
        let own =
            replica.errors.iter().find(|e| e.node.is_empty() && Some(e.noted_at) > last_success);
        let own = own.map(|noted| noted.error.clone());
        let health = (nodes.iter().map(|node| node.health))
            .chain(own.is_some().then_some(Health::Failing))
            .chain(replica.metadata_at.is_none().then_some(Health::Starting))
            .chain((!doubts.is_empty()).then_some(Health::InDoubt))
            .chain((replica.dead_letters > 0).then_some(Health::DeadLetters));
        Self {
            name: name.to_owned(),
            health: health.max().unwrap_or(Health::Healthy),
            error: nodes.iter().find_map(|node| node.status.last_error.clone()).or(own),
            dead_letters: replica.dead_letters,
            rows_changed: replica.rows_changed,
            doubts,
            nodes,
            watched,
        }
    }

    /// A source that this process has left out, because its replica could not be opened.
    #[doc(hidden)]
    pub fn left_out(name: &str, settings: &Settings, error: &Error) -> Self {
        let unread = Self::new(name, settings, &ReplicaStatus::default(), Duration::MAX);
        Self { health: Health::Failing, error: Some(error.to_string()), ..unread }
    }

    /// The lag of its slowest node, in seconds.
    pub fn lag(&self) -> Option<f64> {
        self.nodes.iter().filter_map(|node| node.status.lag_seconds).reduce(f64::max)
    }
}

fn overdue_sweep(objects: &[WatchedObject], settings: &Settings) -> Option<String> {
    let age = |it: &WatchedObject| (Utc::now() - it.last_sweep_at?).to_std().ok();
    let longest = Some(settings.sweep * 3 + SWEEP_ALLOWANCE);
    let overdue = Vec::from_iter(objects.iter().filter(|it| age(it) > longest));
    Some(format!(
        "the sweep is overdue for {} watched objects, such as {}, so changes before `recent` may \
         be missing. Run `onecdc sync --sweep`, or widen `load_hours`",
        overdue.len(),
        overdue.first()?.object
    ))
}

impl WatchedNode {
    fn new(
        name: &NodeName,
        settings: &Settings,
        replica: &ReplicaStatus,
        watched_for: Duration,
    ) -> Self {
        let is_meant = |node: &&NodeStatus| {
            let code = node.code.as_deref().unwrap_or_default();
            node.plan.as_ref() == Some(&name.plan) && name.means(node.key.unwrap_or_default(), code)
        };
        // A node that was deleted and made again leaves its old row behind.
        let stored = replica.nodes.iter().filter(is_meant).max_by_key(|node| node.last_poll_at);
        let mut status = stored.cloned().unwrap_or_default();
        status.plan = Some(name.plan.clone());
        let noted = replica.errors.iter().find(|noted| noted.node == name.to_string());
        if let Some(noted) = noted.filter(|noted| Some(noted.noted_at) > status.last_poll_at) {
            status.last_error = Some(noted.error.clone());
        }
        Self::judge(name, status, settings.poll, settings, watched_for)
    }

    fn of_watcher(
        objects: &[WatchedObject],
        settings: &Settings,
        replica: &ReplicaStatus,
        watched_for: Duration,
    ) -> Self {
        let (name, key) = (watch::node_name(), Some(watch::node().key));
        let stored = replica.nodes.iter().find(|node| node.key == key);
        let mut status = stored.cloned().unwrap_or_default();
        (status.plan, status.last_packet_no) = (Some(name.plan.clone()), None);
        let polls = || objects.iter().filter_map(|it| it.last_poll_at);
        status.last_poll_at = polls().min();
        status.lag_seconds = objects.iter().filter_map(|it| it.lag_seconds).reduce(f64::max);
        let noted = replica.errors.iter().find(|noted| noted.node == name.to_string());
        let noted = noted.filter(|noted| Some(noted.noted_at) > polls().max());
        let errors = objects.iter().filter_map(|it| it.error.as_ref());
        status.last_error =
            noted.map(|noted| &noted.error).into_iter().chain(errors).next().cloned();
        let busy = objects.iter().map(|it| it.poll_seconds).sum();
        let round = settings.watch_round(Duration::try_from_secs_f64(busy).unwrap_or_default());
        let round = round + if status.worker.is_some() { TURN_ALLOWANCE } else { Duration::ZERO };
        // Before its first load has ended, the job tells whether anything moves.
        let waited = if status.lag_seconds.is_none() && status.worker.is_some() {
            Duration::ZERO
        } else {
            watched_for
        };
        let mut node = Self::judge(&name, status, round, settings, waited);
        let is_read = |it: &WatchedObject| {
            it.error.is_none() && it.lag_seconds.is_some_and(|lag| lag <= longest_lag(round))
        };
        node.is_read_at_all = noted.is_none() && objects.iter().any(is_read);
        if objects.iter().any(|it| it.last_poll_at.is_none()) {
            node.health = node.health.max(Health::Starting);
        }
        node
    }

    /// `poll` is the usual time between two of its polls.
    fn judge(
        name: &NodeName,
        status: NodeStatus,
        poll: Duration,
        settings: &Settings,
        watched_for: Duration,
    ) -> Self {
        let left = status.lost_selection_seconds.map(|age| settings.settle.as_secs_f64() - age);
        let settling_seconds = left.filter(|left| *left > 0.0);
        let health = if settling_seconds.is_some() {
            Health::Settling
        } else if status.last_error.is_some() {
            Health::Failing
        } else if status.lag_seconds.unwrap_or(watched_for.as_secs_f64()) > longest_lag(poll) {
            Health::Stalled
        } else if status.lag_seconds.is_none() {
            Health::Starting
        } else {
            Health::Healthy
        };
        let is_read_at_all = health == Health::Healthy;
        Self { node: name.node.clone(), health, settling_seconds, status, is_read_at_all }
    }
}

/// In seconds.
fn longest_lag(poll: Duration) -> f64 {
    (poll * 3 + POLL_ALLOWANCE).as_secs_f64()
}
