//! How the sources, routines and handlers of all processes stand.

use std::fmt;

use chrono::{DateTime, FixedOffset};
use onecdc_sink_postgres::{
    HandlerKind, HandlerStatus, ListedJob, ListedRun, Notice, ProcessStatus,
};
use serde::Serialize;

use crate::SourceStatus;

/// How everything stands.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Each source.
    pub sources: Vec<SourceStatus>,
    /// The jobs that wait or run, and the loads that were lately given up.
    pub jobs: Vec<ListedJob>,
    /// Reloads, extracts and imports.
    pub routines: Vec<ListedRoutine>,
    /// Marts, outputs and other handlers.
    pub handlers: Vec<HandlerStatus>,
    /// What those, and imports, say that a person must see to.
    pub notices: Vec<Notice>,
    /// The processes that run until they are stopped.
    pub processes: Vec<ProcessStatus>,
    /// How many alerts wait because their receiver fails.
    pub undelivered_alerts: u64,
    /// How it fails, with the remedy.
    pub alert_error: Option<String>,
}

/// A reload, an extract or an import.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ListedRoutine {
    /// Its name.
    pub name: String,
    /// Its schedule, in words.
    pub schedule: String,
    /// When it fires next, in its own zone.
    pub next_firing_at: Option<DateTime<FixedOffset>>,
    /// Its last run.
    pub last_run: Option<ListedRun>,
    /// Its runs with items that failed where no later run has ended well, and how many those are.
    #[serde(skip)]
    pub(crate) failed_runs: Vec<(ListedRun, i64)>,
}

/// How a handler is, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum HandlerState {
    /// A process runs it.
    Following,
    /// An operator has switched it off.
    Disabled,
    /// No process runs it.
    NotRunning,
    /// It starts again from nothing.
    Rebuilding,
    /// A table that it needs does not exist yet.
    Waiting,
    /// It is a Python handler that has work, and no process runs it.
    Abandoned,
    /// Its last run failed.
    Failing,
}

impl HandlerState {
    /// That of this handler.
    pub fn of(handler: &HandlerStatus) -> Self {
        match handler {
            HandlerStatus { is_enabled: false, .. } => Self::Disabled,
            HandlerStatus { last_error: Some(_), .. } => Self::Failing,
            HandlerStatus { kind: HandlerKind::Python, worker: None, has_work: true, .. } => {
                Self::Abandoned
            }
            HandlerStatus { waits_for: Some(_), .. } => Self::Waiting,
            HandlerStatus { worker: None, .. } => Self::NotRunning,
            HandlerStatus { is_rebuilding: true, .. } => Self::Rebuilding,
            _ => Self::Following,
        }
    }
}

impl fmt::Display for HandlerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Following => "following",
            Self::Disabled => "switched off",
            Self::NotRunning | Self::Abandoned => "not running",
            Self::Rebuilding => "rebuilding",
            Self::Waiting => "waiting",
            Self::Failing => "failing",
        })
    }
}
