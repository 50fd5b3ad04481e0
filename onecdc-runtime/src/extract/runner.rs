//! One item of an extract.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use onecdc_core::extract::{
    ExtractStore, ExtractedRows, QueryResult, Rule, RuleReader, RuleResult, Target,
};
use onecdc_core::queue::{Checkpoint, Job};
use onecdc_core::rules::Treatment;
use onecdc_core::{Change, Column, EntryId, Error, Kind, Metadata, Result, Table, Value};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::Arguments;
use crate::workers::{source_of, unreadable};
use crate::{Runner, Source};

/// The part of a job's progress that is committed with its rows, so that they land only once.
const STORED: &str = "stored";
/// The part that names the fields whose values it stored as hashes.
const HASHED: &str = "hashed";
/// The part that names the tables and columns whose values a rule read, and that were not hashes.
const READ: &str = "read";

pub(crate) struct Extractor {
    pub(crate) sources: Vec<Arc<Source>>,
    pub(crate) store: Arc<dyn ExtractStore>,
    pub(crate) rule_reader: Option<Arc<dyn RuleReader>>,
}

#[async_trait]
impl Runner for Extractor {
    async fn run(&self, job: &Job) -> Result<()> {
        if job.progress.contains_key(STORED) {
            return Ok(());
        }
        let source = source_of(&self.sources, job)?;
        let arguments = Arguments::deserialize(&job.work.arguments).map_err(unreadable)?;
        let began = Instant::now();
        // A rule reads only the replica, so it works while 1C is down.
        if arguments.rule.is_none() {
            source.refresh_old_metadata().await?;
        }
        // The job is then left to the process that has the newer rules.
        source.adopt_rules().await.map_err(|error| match source.is_superseded() {
            true => Error::new(Kind::Fenced, error.message()),
            false => error,
        })?;
        if let Some(rule) = &arguments.rule {
            return self.copy_rule(job, source, rule, &arguments.target).await;
        }
        let arguments = &arguments;
        let copy = |metadata| async move {
            let outcome = self.copy(job, source, &metadata, arguments, began).await;
            // The object or field may be new. If not, 1C is asked about it only once.
            if let Err(error) = &outcome
                && matches!(error.kind(), Kind::Config | Kind::NotFound)
            {
                let mismatch = vec![error.message().to_owned()];
                let settled = source.settle_mismatches(metadata.version(), began, mismatch).await;
                return settled.err().filter(|it| it.kind() == Kind::Stale).map_or(outcome, Err);
            }
            outcome
        };
        source.with_metadata(copy).await
    }
}

type Rows<'a> = BoxStream<'a, Result<Vec<Vec<Value>>>>;

impl Extractor {
    async fn copy(
        &self,
        job: &Job,
        source: &Source,
        metadata: &Arc<Metadata>,
        Arguments { query, target, .. }: &Arguments,
        began: Instant,
    ) -> Result<()> {
        let QueryResult { object, batches, .. } = source.base.rows(metadata, query)?;
        let kept = &kept_columns(object.table(), &query.fields);
        let columns: Vec<_> = kept.iter().map(|&at| object.table().columns[at].clone()).collect();
        let checked = batches.and_then(|batch| async move {
            source.settle_mismatches(metadata.version(), began, batch.mismatches).await?;
            Ok(batch.changes)
        });
        let mut seen = HashSet::new();
        let rows = checked.map(move |changes| new_rows(changes?, kept, &mut seen)).boxed();
        let origin = object.name.split('/').next().unwrap_or_default();
        let are_totals = object.name.contains('/');
        let fields = columns.iter().map(|column| column.name.clone());
        let hashed = fields.filter(|field| metadata.rules().hashes(origin, field, are_totals));
        let note = (HASHED, hashed.collect());
        self.store(job, source, metadata, target, (columns, rows), note).await
    }

    async fn copy_rule(
        &self,
        job: &Job,
        source: &Source,
        rule: &Rule,
        target: &Target,
    ) -> Result<()> {
        let no_reader = || Error::new(Kind::Rejected, "this program cannot run an extract's rule");
        let reader = self.rule_reader.as_ref().ok_or_else(no_reader)?;
        let metadata = source.metadata().await?;
        let RuleResult { columns, mut reads, rows, .. } = reader.read(&source.name, rule).await?;
        reads.retain(|(table, column)| {
            matches!(metadata.rules().treatment(table, column, false), Treatment::Kept)
        });
        self.store(job, source, &metadata, target, (columns, rows), (READ, json!(reads))).await
    }

    async fn store(
        &self,
        job: &Job,
        source: &Source,
        metadata: &Metadata,
        target: &Target,
        (columns, rows): (Vec<Column>, Rows<'_>),
        (part, note): (&str, serde_json::Value),
    ) -> Result<()> {
        let run = job.run.ok_or_else(|| Error::new(Kind::Rejected, "the job belongs to no run"))?;
        let mut done = Checkpoint::new(job.lease);
        done.set.insert(STORED.to_owned(), true.into());
        done.set.insert(part.to_owned(), note);
        let mut extracted = ExtractedRows::new(&source.name, run, columns, rows);
        extracted.rules = Some(metadata.rules().id());
        let rows = self.store.store(target, extracted, done).await?;
        tracing::info!(rows, "extracted");
        Ok(())
    }
}

/// The fields asked for, in that order, each composite with its other halves.
fn kept_columns(table: &Table, fields: &[String]) -> Vec<usize> {
    if fields.is_empty() {
        return (0..table.columns.len()).collect();
    }
    let names = fields.iter().flat_map(|name| ["", "_Type", "_Guid"].map(|end| name.clone() + end));
    let mut seen = HashSet::new();
    names.filter_map(|name| table.position(&name)).filter(|at| seen.insert(*at)).collect()
}

/// A row that cannot be read fails the item: nobody could tell that the table lacked it.
fn new_rows(
    changes: Vec<Change>,
    kept: &[usize],
    seen: &mut HashSet<EntryId>,
) -> Result<Vec<Vec<Value>>> {
    let mut rows = Vec::new();
    for change in changes {
        match change {
            Change::Put(entry) if entry.key.parts.is_empty() || seen.insert(entry.key.id()) => {
                rows.extend(entry.rows.iter().take(1).flatten().map(|row| row.project(kept)));
            }
            Change::Put(_) | Change::Delete(..) => {}
            Change::Park(letter) => {
                return Err(Error::new(Kind::BadEntry, letter.cause)
                    .within(letter.key)
                    .with_remedy("Correct it in 1C, or leave it out with `filter` or `fields`"));
            }
        }
    }
    Ok(rows)
}
