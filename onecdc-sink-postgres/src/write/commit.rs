//! The part of a write that holds the schema's write lock. No `COPY` and no HTTP happens here.

use std::collections::BTreeSet;

use onecdc_core::ledger::Write;
use onecdc_core::{Error, Key, Kind, Result, Summary, TableSummary};
use sea_query::{Expr, PostgresQueryBuilder as Postgres};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::merge::{Work, merge, run};
use super::refusals;
use super::staging::{CHANGES, Staging};
use crate::failure::Explain;
use crate::inventory::read_value;
use crate::ledger::{SchemaLock, advance_node, confirmed_since, lock_schema};
use crate::queue::store_checkpoint;
use crate::tables::fingerprint;

/// A deferred constraint would fail at the commit, where no entry can be blamed for it.
const CHECK_DEFERRED: &str = "set constraints all immediate";

/// On an error the caller closes the connection, which rolls everything back.
pub(super) async fn commit(
    connection: &mut PgConnection,
    staging: &mut Staging,
) -> Result<Summary> {
    let superseded = sqlx::raw_sql(
        "delete from onecdc_staged_changes as earlier using onecdc_staged_changes as later
         where earlier.entry_id = later.entry_id and earlier.position < later.position",
    );
    let mut withdrawn = superseded.execute(&mut *connection).await.explain()?.rows_affected();

    sqlx::raw_sql("begin").execute(&mut *connection).await.explain()?;
    let schema = &staging.replica.schema;
    let lock = lock_schema(connection, schema).await.explain()?;
    if !staging.objects.iter().all(|staged| lock.admits(&staged.stored.object)) {
        return Err(Error::new(Kind::Stale, "$metadata changed during the write"));
    }
    if let Some(Write::Page { mark, .. }) = &staging.write {
        let outraced = schema.query(
            "delete from onecdc_staged_changes as staged using @.onecdc_confirmations as confirmed
             where confirmed.entry_id = staged.entry_id and confirmed.stamp > $1",
        );
        let outraced = outraced.bind(mark.stamp.time()).execute(&mut *connection);
        withdrawn += outraced.await.explain()?.rows_affected();
    }
    if withdrawn > 0 {
        unstage_withdrawn(connection, staging).await.explain()?;
    }

    let mut work = Work::all(&staging.objects, lock.stamp, staging.no);
    let mut contested = Vec::new();
    for table in work.iter_mut().filter(|table| table.merge.target.declared.has_movable_rows()) {
        contested.extend(settle_moves(connection, staging, table).await.explain()?);
    }
    sqlx::raw_sql("savepoint staged").execute(&mut *connection).await.explain()?;
    let merge_all = async {
        let tables = merge(connection, &work).await?;
        sqlx::raw_sql(CHECK_DEFERRED).execute(&mut *connection).await.map(|_| tables)
    };
    let tables = match merge_all.await.explain() {
        Err(error) if error.kind() == Kind::BadEntry => {
            return Err(blame(connection, staging, &mut work, error).await);
        }
        merged => merged?,
    };
    // The merge has locked the tables that it wrote, so this still holds at the commit.
    check_types(connection, staging).await?;
    let summary = keep_books(connection, staging, &lock, tables, contested).await?;
    sqlx::raw_sql("commit").execute(connection).await.explain()?;
    Ok(summary)
}

/// Unstages the keys and rows of the changes that no longer count.
async fn unstage_withdrawn(
    connection: &mut PgConnection,
    staging: &mut Staging,
) -> sqlx::Result<()> {
    let unstage = |table: &str| {
        format!(
            "delete from {table} where position in
             (select position from {table} except select position from {CHANGES})"
        )
    };
    let (mut statements, mut counts) = (Vec::new(), Vec::new());
    for staged in &mut staging.objects {
        statements.push(unstage(&staged.stored.staged_keys.name));
        counts.push(None);
        statements
            .extend(staged.stored.tables.iter().map(|table| unstage(&table.staged_rows.name)));
        counts.extend(staged.tables.iter_mut().map(|buffer| Some(&mut buffer.count)));
    }
    for (count, unstaged) in counts.into_iter().zip(run(connection, statements).await?) {
        count.into_iter().for_each(|count| *count -= unstaged);
    }
    Ok(())
}

/// Decides who gets rows that two entries claim. Gives the entries whose word on it is doubtful.
async fn settle_moves(
    connection: &mut PgConnection,
    staging: &Staging,
    table: &mut Work<'_>,
) -> sqlx::Result<Vec<Key>> {
    let mut unstage = vec![table.merge.keep_latest_rows().to_string(Postgres)];
    let mut contested = Vec::new();
    if let Some(write) = &staging.write {
        let declared = table.merge.target.declared;
        let taken = sqlx::raw_sql(AssertSqlSafe(table.merge.taken_rows().to_string(Postgres)));
        let mut owners = BTreeSet::new();
        for row in taken.fetch_all(&mut *connection).await? {
            let part = |(at, &column): (usize, &usize)| {
                let text = row.try_get_unchecked::<Option<&str>, _>(at + 1)?;
                Ok(read_value(declared.columns[column].kind, text).to_string())
            };
            let parts = declared.owner.iter().enumerate().map(part).collect::<sqlx::Result<_>>()?;
            owners.insert(Key { object: declared.name.clone(), parts });
        }
        let ids: Vec<_> = owners.iter().map(Key::id).collect();
        let newer =
            confirmed_since(connection, &staging.replica.schema, write.since(), &ids).await?;
        for owner in owners.into_iter().filter(|owner| newer.contains(&owner.id())) {
            if let Write::Page { .. } = write {
                let leave = table.merge.leave_rows_with(owner.parts.iter().map(Expr::val));
                unstage.push(leave.to_string(Postgres));
            } else {
                contested.push(owner);
            }
        }
    }
    table.rows -= run(connection, unstage).await?.iter().sum::<u64>();
    Ok(contested)
}

/// The error that names the entries that the database refuses.
async fn blame(
    connection: &mut PgConnection,
    staging: &Staging,
    work: &mut [Work<'_>],
    error: Error,
) -> Error {
    let search = async {
        sqlx::raw_sql("rollback to staged").execute(&mut *connection).await.explain()?;
        sqlx::raw_sql(CHECK_DEFERRED).execute(&mut *connection).await.explain()?;
        // If a column was narrowed since we looked, staging again finds the entries sooner.
        check_types(connection, staging).await?;
        let mut objects: Vec<_> = work.chunk_by_mut(|a, b| a.merge.keys == b.merge.keys).collect();
        refusals::find(connection, &mut objects, staging.next_position).await
    };
    match search.await {
        Ok(refusals) if refusals.is_empty() => Error::new(Kind::Rejected, error.message()),
        Ok(refusals) => Error::refused(refusals),
        Err(error) => error,
    }
}

async fn check_types(connection: &mut PgConnection, staging: &Staging) -> Result<()> {
    let stored = || staging.objects.iter().map(|staged| &staged.stored);
    let tables: Vec<Vec<_>> =
        stored().map(|object| object.tables.iter().map(|t| t.qualified_name()).collect()).collect();
    let now = fingerprint(connection, &tables).await.explain()?;
    match stored().zip(now).find(|(object, now)| object.fingerprint != *now) {
        Some((object, _)) => {
            Err(Error::new(Kind::Stale, format!("a table of {} was altered", object.object.name)))
        }
        None => Ok(()),
    }
}

/// Rows that others update are touched last, so that their locks are held for the least time.
async fn keep_books(
    connection: &mut PgConnection,
    staging: &Staging,
    lock: &SchemaLock,
    tables: Vec<TableSummary>,
    contested: Vec<Key>,
) -> Result<Summary> {
    let Staging { replica, write, no, began, .. } = staging;
    let (lease, since, automatic_full_load, checkpoint) = match write {
        Some(Write::Packet { lease, mark, automatic_full_load, .. }) => {
            (Some(*lease), Some(mark.stamp.time()), *automatic_full_load, None)
        }
        Some(Write::Page { checkpoint, .. }) => (None, None, false, checkpoint.as_ref()),
        None => (None, None, false, None),
    };
    let contested: Vec<_> =
        contested.iter().map(|key| (key.id().0, &key.object, &key.parts)).collect();
    let books = replica.schema.rows::<(i64, i64)>(include_str!("books.sql"));
    let (parked, doubtful) = (books.bind(lock.stamp).bind(no.0).bind(since))
        .bind(lease.map(|lease| lease.node.to_string()))
        .bind(automatic_full_load)
        .bind(checkpoint.map(|checkpoint| checkpoint.lease.id.0))
        .bind(Json(&tables))
        .bind(began.elapsed().as_secs_f64())
        .bind(Json(contested))
        .fetch_one(&mut *connection)
        .await
        .explain()?;
    if let Some(lease) = lease {
        advance_node(connection, replica, lease, *no).await?;
    }
    if let Some(checkpoint) = checkpoint {
        store_checkpoint(connection, &replica.database, checkpoint).await?;
    }
    let mut summary = Summary::default();
    (summary.tables, summary.parked, summary.doubtful) = (tables, parked as u64, doubtful as u64);
    Ok(summary)
}
