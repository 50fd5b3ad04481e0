//! Brings the tables in step with what is staged.

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use onecdc_core::{MessageNo, Shape, TableSummary};
use onecdc_sql::Merge;
use sea_query::{Expr, ExprTrait, PostgresQueryBuilder as Postgres};
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::staging::{StagedObject, Staging};

/// One staged table.
pub(super) struct Work<'a> {
    pub(super) merge: Merge<'a>,
    /// How many rows are staged.
    pub(super) rows: u64,
    /// An item's own row, and an independent record, can only leave by a deletion.
    pub(super) may_lose_rows: bool,
    /// Whether the table is known to hold no row of any staged entry.
    pub(super) is_all_new: bool,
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
                    rows: buffer.count,
                    may_lose_rows: *has_deletions
                        || index > 0
                        || stored.object.shape == Shape::RecordSet
                        || table.declared.owning_document().is_some(),
                    is_all_new: false,
                });
            }
        }
        all
    }
}

/// Notes the tables that hold no row of any staged entry. That is usual in a load, and one probe for
/// each entry then spares two more, and one for each row.
pub(super) async fn probe_entries(
    connection: &mut PgConnection,
    work: &mut [Work<'_>],
) -> sqlx::Result<()> {
    let is_probed = |Work { merge, may_lose_rows, .. }: &&mut Work| {
        merge.no == MessageNo(0) && *may_lose_rows && !merge.target.declared.has_movable_rows()
    };
    let probed = Vec::from_iter(work.iter_mut().filter(is_probed));
    let probes = probed.iter().map(|table| table.merge.count_known_entries().to_string(Postgres));
    let counts = count(connection, probes.collect()).await?;
    for (table, known) in probed.into_iter().zip(counts) {
        table.is_all_new = known == 0;
    }
    Ok(())
}

async fn count(
    connection: &mut PgConnection,
    queries: Vec<String>,
) -> sqlx::Result<std::vec::IntoIter<u64>> {
    let rows = match queries.is_empty() {
        true => Vec::new(),
        false => sqlx::raw_sql(AssertSqlSafe(queries.join(";"))).fetch_all(connection).await?,
    };
    let counts = rows.iter().map(|row| Ok(row.try_get::<i64, _>(0)? as u64));
    counts.collect::<sqlx::Result<Vec<_>>>().map(Vec::into_iter)
}

/// Two round trips, however many tables there are.
pub(super) async fn merge(
    connection: &mut PgConnection,
    work: &[Work<'_>],
) -> sqlx::Result<Vec<TableSummary>> {
    // Most packets hold only new rows of a table or only known ones, and need half the work. And
    // an anti-join planned for an empty table would rescan it as it fills.
    let counted = work.iter().filter(|table| table.rows > 0 && !table.is_all_new);
    let counts = counted.map(|table| table.merge.count_stored().to_string(Postgres)).collect();
    let mut counts = count(connection, counts).await?;

    let mut summaries = Vec::new();
    let (mut statements, mut counters) = (Vec::new(), Vec::<&mut u64>::new());
    summaries.extend(work.iter().map(|table| TableSummary::new(&table.merge.target.declared.name)));
    for (Work { merge, rows, may_lose_rows, is_all_new }, summary) in
        work.iter().zip(&mut summaries)
    {
        let stored = if *rows > 0 && !is_all_new { counts.next().unwrap_or(0) } else { 0 };
        if *may_lose_rows && !is_all_new {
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
