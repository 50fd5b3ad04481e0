//! Brings the tables in step with what is staged.

use std::iter::once;

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use onecdc_core::{MessageNo, Shape, Table, TableSummary};
use onecdc_sql::Merge;
use sea_query::{Expr, ExprTrait, PostgresQueryBuilder as Postgres};
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::staging::{StagedObject, Staging};
use crate::replica::tables::{StagingTable, row_count_column};

/// One staged table.
pub(super) struct Work<'a> {
    pub(super) merge: Merge<'a>,
    /// Its staging table, while that has not been made.
    pub(super) unmade: Option<&'a StagingTable>,
    /// How many rows are staged.
    rows: u64,
    /// How many of them are stored, once that is counted.
    stored: Option<u64>,
    /// What [`Merge::count_owned`] takes.
    lines: Option<(usize, String)>,
    /// Whether the staged entries may have stored rows that are not staged.
    pub(super) may_lose_rows: bool,
}

impl<'a> Work<'a> {
    pub(super) fn all(staging: &'a Staging, stamp: DateTime<Utc>) -> Vec<Self> {
        let Staging { objects, replica, no, .. } = staging;
        let stamp = Expr::val(stamp.to_rfc3339()).cast_as("timestamptz");
        let mut all = Vec::new();
        for StagedObject { stored, has_deletions, tables, .. } in objects {
            for (index, (table, buffer)) in stored.tables.iter().zip(tables).enumerate() {
                let (rows, keys) = (&table.staged_rows.name, &stored.staged_keys.name);
                let mut merge = Merge::new(table.target(), rows, keys, stamp.clone(), *no);
                merge.restamps_loaded_rows =
                    *no != MessageNo(0) && replica.restamps_loaded_rows_of(&merge.target);
                all.push(Self {
                    merge,
                    unmade: (!buffer.has_table()).then_some(&table.staged_rows),
                    rows: buffer.count,
                    stored: None,
                    lines: buffer.numbered_by.map(|line| (line, row_count_column(index))),
                    // An item's own row, and an independent record, can only leave by a deletion.
                    may_lose_rows: *has_deletions
                        || index > 0
                        || stored.object.shape == Shape::RecordSet
                        || table.declared.owning_document().is_some(),
                });
            }
        }
        all
    }

    /// Notes that so many rows were taken out of its staging table.
    pub(super) fn unstaged(&mut self, rows: u64) {
        self.rows -= rows;
        self.stored = self.stored.filter(|&stored| stored == 0 || rows == 0);
    }
}

/// Finds the tables that have no row to lose: the staged entries are new there, or every row that
/// they have there is staged again. That is the usual case, and far cheaper to see than to merge.
pub(super) async fn rule_out_losses(
    connection: &mut PgConnection,
    work: &mut [Work<'_>],
) -> sqlx::Result<()> {
    // Only a set of rows is sure to have an index on its owner. A lone row is lost by a deletion,
    // which no count would rule out.
    let is_set = |table: &Table| table.owner != table.key && !table.has_movable_rows();
    let may_lose_own =
        |table: &&mut Work| table.may_lose_rows && is_set(table.merge.target.declared);
    let mut tables = Vec::from_iter(work.iter_mut().filter(may_lose_own));
    if tables.is_empty() {
        return Ok(());
    }
    let probes = tables.iter().map(|Work { merge, lines, .. }| {
        merge.count_owned(lines.as_ref().map(|(line, last)| (*line, &**last))).to_string(Postgres)
    });
    // With misleading statistics, the planner would scan the table once for each entry.
    let [forbid, allow] = ["off", "default"].map(|to| format!("set local enable_seqscan = {to}"));
    let counts = count(connection, once(forbid).chain(probes).chain([allow]).collect()).await?;
    for (table, &[owned, twins]) in tables.iter_mut().zip(&counts) {
        table.stored = (owned == 0 || table.lines.is_some()).then_some(twins);
    }
    count_stored(connection, tables.iter_mut().map(|table| &mut **table).collect()).await?;
    for (table, [owned, _]) in tables.into_iter().zip(counts) {
        table.may_lose_rows = table.stored.unwrap_or(0) != owned;
    }
    Ok(())
}

/// Most packets hold only new rows of a table or only known ones, and need half the work. And an
/// anti-join planned for an empty table would rescan it as it fills.
async fn count_stored(
    connection: &mut PgConnection,
    mut tables: Vec<&mut Work<'_>>,
) -> sqlx::Result<()> {
    tables.retain(|table| table.rows > 0 && table.stored.is_none());
    let queries = tables.iter().map(|table| table.merge.count_stored().to_string(Postgres));
    let counts = count(connection, queries.collect()).await?;
    for (table, [stored]) in tables.into_iter().zip(counts) {
        table.stored = Some(stored);
    }
    Ok(())
}

/// Each query gives one row of `N` counts.
async fn count<const N: usize>(
    connection: &mut PgConnection,
    queries: Vec<String>,
) -> sqlx::Result<Vec<[u64; N]>> {
    let rows = match queries.is_empty() {
        true => Vec::new(),
        false => sqlx::raw_sql(AssertSqlSafe(queries.join(";"))).fetch_all(connection).await?,
    };
    let mut all = vec![[0; N]; rows.len()];
    for (counts, row) in all.iter_mut().zip(rows) {
        for (at, count) in counts.iter_mut().enumerate() {
            *count = row.try_get::<i64, _>(at)? as u64;
        }
    }
    Ok(all)
}

/// Two round trips, however many tables there are.
pub(super) async fn merge(
    connection: &mut PgConnection,
    work: &mut [Work<'_>],
) -> sqlx::Result<Vec<TableSummary>> {
    count_stored(connection, work.iter_mut().collect()).await?;
    let mut summaries = Vec::new();
    let (mut statements, mut counters) = (Vec::new(), Vec::<&mut u64>::new());
    summaries.extend(work.iter().map(|table| TableSummary::new(&table.merge.target.declared.name)));
    for (Work { merge, rows, stored, may_lose_rows, .. }, summary) in
        work.iter().zip(&mut summaries)
    {
        let stored = stored.unwrap_or(0);
        if *may_lose_rows {
            statements.push(merge.flag().to_string(Postgres));
            counters.push(&mut summary.flagged);
        }
        if stored > 0 {
            statements.push(merge.update().to_string(Postgres));
            counters.push(&mut summary.updated);
        }
        if stored < *rows {
            statements.push(merge.insert(stored == 0).to_string(Postgres));
            counters.push(&mut summary.inserted);
        }
    }
    for (counter, affected) in counters.into_iter().zip(run(connection, statements).await?) {
        *counter = affected;
    }
    Ok(summaries)
}

/// Sends the statements together, and gives the rows that each affected.
pub(super) async fn run(
    connection: &mut PgConnection,
    statements: Vec<String>,
) -> sqlx::Result<Vec<u64>> {
    let results = sqlx::raw_sql(AssertSqlSafe(statements.join(";\n"))).execute_many(connection);
    results.map_ok(|result| result.rows_affected()).try_collect().await
}
