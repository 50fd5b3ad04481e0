//! What operators are told of marts.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use onecdc_sink_postgres::extension::identifier;
use serde::Serialize;

use crate::definition::Definition;
use crate::plan::{Plan, Prospect};
use crate::query::Shape;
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
    /// Indexes that would spare a refresh the scan of a table.
    pub advice: Vec<String>,
}

/// How a mart is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Strategy {
    /// Only the keys that a change touches are recomputed.
    Incremental,
    /// Its whole query is run, and the differences are written.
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
    /// The size of its lineage, if it is kept incrementally.
    pub lineage_bytes: Option<i64>,
}

from_row!(Status { name, refreshed_at, refresh_seconds, bytes, lineage_bytes });

impl Explanation {
    pub(crate) fn new(mart: &str, file: &Definition, prospect: &Prospect) -> Self {
        let (key, reads, advice) = Default::default();
        let (name, file, strategy) = (mart.to_owned(), file.path.clone(), Strategy::Waiting);
        let bare =
            |reason| Self { name, file, strategy, reason, key, reads, is_hourly: false, advice };
        match prospect {
            Prospect::Waiting(missing) => bare(format!("the table {missing} does not exist yet")),
            Prospect::Ready(plan) => bare(String::new()).of(plan),
        }
    }

    fn of(self, plan: &Plan) -> Self {
        let (strategy, reason) = match &plan.shape {
            Ok(_) => {
                (Strategy::Incremental, "it only joins, filters and groups tables with stamps")
            }
            Err(reason) => (Strategy::Whole, reason.as_str()),
        };
        Self {
            strategy,
            reason: reason.to_owned(),
            key: plan.key.iter().map(|&at| plan.columns[at].name.clone()).collect(),
            reads: plan.sources.iter().map(|source| source.name.to_string()).collect(),
            is_hourly: plan.is_unsteady,
            advice: plan.shape.as_ref().map(advice).unwrap_or_default(),
            ..self
        }
    }
}

fn advice(shape: &Shape) -> Vec<String> {
    let advise = |(place, columns): &(usize, Vec<String>)| {
        let table = &shape.tables[*place];
        let columns = columns.iter().map(|name| identifier(name)).collect::<Vec<_>>().join(", ");
        match table.stamps.is_mart {
            true => format!("in the file of {}: -- index: {columns}", table.source.name),
            false => format!("create index concurrently on {} ({columns});", table.source.written),
        }
    };
    let mut advice: Vec<_> = shape.unindexed.iter().map(advise).collect();
    advice.sort();
    advice.dedup();
    advice
}
