//! What operators are told of marts.

use std::collections::BTreeSet;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::definition::Definition;
use crate::indexes;
use crate::plan::{Plan, Readiness};
use crate::rows::from_row;

/// How a mart is kept, and why.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Its schema and name.
    pub name: String,
    /// Its file.
    pub file: PathBuf,
    /// How it is kept.
    pub strategy: Strategy,
    /// Why. It continues the word "because".
    pub reason: String,
    /// The columns of its key.
    pub key: Vec<String>,
    /// The tables, views and marts that it reads.
    pub reads: Vec<String>,
    /// Whether it is recomputed every hour too, because no table shows that it has changed.
    pub is_hourly: bool,
    /// Whether only a part of it is recomputed whole, and others are kept incrementally.
    pub has_incremental_parts: bool,
    /// Indexes that would spare a refresh the scan of a table, and that onecdc is told not to make.
    pub advice: Vec<String>,
    /// Those that it makes.
    pub indexes: Vec<String>,
}

/// How a mart is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Strategy {
    /// A refresh reads only what a change touches.
    Incremental,
    /// Its query, or a part of that, is run whole, and the differences are written.
    Whole,
    /// A table that it reads does not exist yet.
    Waiting,
}

/// What the database holds of a mart.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Its name in its schema.
    pub name: String,
    /// When a refresh last had anything to do.
    pub refreshed_at: Option<DateTime<Utc>>,
    /// How long that took.
    pub refresh_seconds: Option<f64>,
    /// The size of its rows and their indexes.
    pub bytes: Option<i64>,
    /// The size of what it stores besides: its parts, and its earlier rows.
    pub lineage_bytes: Option<i64>,
}

from_row!(Status { name, refreshed_at, refresh_seconds, bytes, lineage_bytes });

impl Explanation {
    pub(crate) fn new(
        mart: &str,
        file: &Definition,
        readiness: &Readiness,
        creates_indexes: bool,
    ) -> Self {
        let waiting = |reason| Self {
            name: mart.to_owned(),
            file: file.path.clone(),
            strategy: Strategy::Waiting,
            reason,
            key: Vec::new(),
            reads: Vec::new(),
            is_hourly: false,
            has_incremental_parts: false,
            advice: Vec::new(),
            indexes: Vec::new(),
        };
        match readiness {
            Readiness::Waiting(missing) if missing.to_string().starts_with("source.") => {
                waiting(format!(
                    "the table {missing} does not exist yet in any base that a line `-- sources:` names"
                ))
            }
            Readiness::Waiting(missing) => {
                waiting(format!("the table {missing} does not exist yet"))
            }
            Readiness::Ready(plan) => waiting(String::new()).of(plan, creates_indexes),
        }
    }

    fn of(self, plan: &Plan, creates_indexes: bool) -> Self {
        let of_parts = plan.parts.iter().filter_map(|part| part.whole_because());
        let mut reasons = Vec::from_iter(plan.whole_because.as_deref().into_iter().chain(of_parts));
        let mut said = BTreeSet::new();
        reasons.retain(|reason| said.insert(*reason));
        let (strategy, reason) = match reasons[..] {
            [] => {
                (Strategy::Incremental, "each part of it follows from the changed rows".to_owned())
            }
            _ => (Strategy::Whole, reasons.join(", and ")),
        };
        let needed = indexes::needed(plan).iter().map(|index| index.statement("")).collect();
        let (indexes, advice) =
            if creates_indexes { (needed, Vec::new()) } else { (Vec::new(), needed) };
        Self {
            strategy,
            reason,
            key: plan.key.iter().map(|&at| plan.columns[at].name.clone()).collect(),
            reads: plan.sources.iter().map(|source| source.name.to_string()).collect(),
            is_hourly: plan.is_unsteady(),
            has_incremental_parts: plan.rel.has_incremental_work(),
            advice,
            indexes,
            ..self
        }
    }
}
