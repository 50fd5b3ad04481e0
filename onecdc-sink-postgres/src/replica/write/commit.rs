//! The part of a write that holds the schema's write lock. No `COPY` and no HTTP happens here.

use onecdc_core::ledger::Write;
use onecdc_core::{Error, Key, Kind, Result, Summary, TableSummary};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::merge::{Work, merge, rule_out_losses, run};
use super::owners::{settle_moves, settle_names};
use super::staging::{CHANGES, Staging};
use super::{purged, refusals, rivals, subconto};
use crate::connection::sessions::Session;
use crate::failure::Explain;
use crate::queue::store_checkpoint;
use crate::replica::entries::ask_for_rereads;
use crate::replica::ledger::advance_node;
use crate::replica::lock::{SchemaLock, lock_schema};
use crate::replica::tables::fingerprint;

/// A deferred constraint would fail at the commit, where no entry can be blamed for it.
const CHECK_DEFERRED: &str = "set constraints all immediate";

/// On an error the caller closes the connection, which rolls everything back.
pub(super) async fn commit(session: &mut Session, staging: &Staging) -> Result<Summary> {
    let connection = &mut session.connection;
    sqlx::raw_sql("begin").execute(&mut *connection).await.explain()?;
    check_staged(connection, staging).await?;
    let superseded = sqlx::raw_sql(
        "delete from onecdc_staged_changes as change using (
            select entry_id, max(position) as last from onecdc_staged_changes
            group by entry_id having count(*) > 1
         ) as repeated
         where change.entry_id = repeated.entry_id and position < last",
    );
    let mut withdrawn = superseded.execute(&mut *connection).await.explain()?.rows_affected();

    let schema = &staging.replica.schema;
    let lock = lock_schema(connection, schema).await.explain()?;
    staging.replica.check_rules(&lock)?;
    if !staging.objects.iter().all(|staged| lock.admits(&staged.stored.object)) {
        return Err(Error::new(Kind::Stale, "$metadata changed during the write"));
    }
    let mut work = Work::all(staging, lock.stamp);
    rule_out_losses(connection, &mut work).await.explain()?;
    let needed =
        work.iter_mut().filter(|table| table.may_lose_rows).filter_map(|it| it.unmade.take());
    let needed = Vec::from_iter(needed.map(|table| (&*table.name, &*table.create, 0)));
    session.stage(&needed).await.explain()?;
    let connection = &mut session.connection;
    let mut contested = settle_names(connection, staging, &mut work, lock.stamp).await.explain()?;
    if let Some(Write::Page { mark, .. }) = &staging.write {
        // A join would scan all confirmations while their statistics lag behind a load.
        let outraced = schema.query(
            "delete from onecdc_staged_changes where position in (
                select position from onecdc_staged_changes as staged
                where (select stamp from @.onecdc_confirmations where entry_id = staged.entry_id) > $1
             )",
        );
        let outraced = outraced.bind(mark.stamp.time()).execute(&mut *connection);
        withdrawn += outraced.await.explain()?.rows_affected();
    }
    withdrawn += purged::silence(connection, staging, &work).await.explain()?;
    if withdrawn > 0 {
        unstage_withdrawn(connection, staging, &mut work).await.explain()?;
    }

    for table in work.iter_mut().filter(|table| table.merge.target.declared.has_movable_rows()) {
        contested.extend(settle_moves(connection, staging, table).await.explain()?);
    }
    subconto::doubt_if_renamed(connection, schema, &work).await.explain()?;
    sqlx::raw_sql("savepoint staged").execute(&mut *connection).await.explain()?;
    let merge_all = async {
        let tables = merge(connection, &mut work).await?;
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
    let summary = write_ledger(connection, staging, &lock, tables, contested).await?;
    sqlx::raw_sql("commit").execute(connection).await.explain()?;
    Ok(summary)
}

/// Staging took several transactions. A pooler may have given each another server connection,
/// whose temporary tables hold none of these rows, or somebody else's.
async fn check_staged(connection: &mut PgConnection, staging: &Staging) -> Result<()> {
    let (first, end) = (staging.positions.start, staging.positions.end);
    let check = |(table, rows): (&str, u64)| {
        format!(
            "select count(*) = {rows} and bool_and(position >= {first} and position < {end}) is not false
             from {table};"
        )
    };
    let checks =
        sqlx::raw_sql(AssertSqlSafe(staging.staged_counts().map(check).collect::<String>()));
    let checks = checks.fetch_all(connection).await.explain()?;
    if checks.iter().all(|check| check.try_get(0).unwrap_or(false)) {
        return Ok(());
    }
    Err(Error::new(Kind::Rejected, "PostgreSQL does not hold the rows that this write staged").with_remedy(
        "Nothing was stored. onecdc needs whole sessions: connect directly, or through a pooler in \
         session mode, not transaction mode",
    ))
}

/// Unstages the keys and rows of the changes that no longer count.
async fn unstage_withdrawn(
    connection: &mut PgConnection,
    staging: &Staging,
    work: &mut [Work<'_>],
) -> sqlx::Result<()> {
    let unstage = |table: &str| {
        format!(
            "delete from {table} where position in
             (select position from {table} except select position from {CHANGES} where key is not null)"
        )
    };
    let work = Vec::from_iter(work.iter_mut().filter(|table| table.unmade.is_none()));
    let rows = work.iter().map(|table| table.merge.rows);
    let keys = staging.objects.iter().map(|staged| staged.stored.staged_keys.name.as_str());
    let statements = rows.chain(keys).map(unstage).collect();
    for (table, unstaged) in work.into_iter().zip(run(connection, statements).await?) {
        table.unstaged(unstaged);
    }
    Ok(())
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
        let mut refusals = Vec::new();
        for object in work.chunk_by_mut(|a, b| a.merge.keys == b.merge.keys) {
            refusals
                .extend(refusals::find(connection, object, &staging.positions).await.explain()?);
        }
        Result::Ok(refusals)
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
async fn write_ledger(
    connection: &mut PgConnection,
    staging: &Staging,
    lock: &SchemaLock,
    tables: Vec<TableSummary>,
    mut contested: Vec<Key>,
) -> Result<Summary> {
    let Staging { replica, write, no, began, .. } = staging;
    let (lease, since, automatic_full_load, checkpoint) = match write {
        Some(Write::Packet { lease, mark, automatic_full_load, .. }) => {
            (Some(*lease), Some(mark.stamp.time()), *automatic_full_load, None)
        }
        Some(Write::Page { checkpoint, .. }) => (None, None, false, checkpoint.as_ref()),
        None => (None, None, false, None),
    };
    let record = replica.schema.rows::<(i64, i64)>(include_str!("ledger.sql"));
    let (parked, doubtful) = (record.bind(lock.stamp).bind(no.0).bind(since))
        .bind(lease.map(|lease| lease.node.to_string()))
        .bind(automatic_full_load)
        .bind(checkpoint.map(|checkpoint| checkpoint.lease.id.0))
        .bind(Json(&tables))
        .bind(began.elapsed().as_secs_f64())
        .fetch_one(&mut *connection)
        .await
        .explain()?;
    // Only now, because a page has just cleared the requests for its own entries.
    let doubtful = doubtful as u64 + contested.len() as u64;
    contested.extend(rivals::raced(connection, staging).await.explain()?);
    ask_for_rereads(connection, &replica.schema, &contested).await.explain()?;
    if let Some(lease) = lease {
        advance_node(connection, replica, lease, *no).await?;
    }
    if let Some(checkpoint) = checkpoint {
        store_checkpoint(connection, &replica.database, checkpoint).await?;
    }
    let mut summary = Summary::default();
    (summary.tables, summary.parked, summary.doubtful) = (tables, parked as u64, doubtful);
    Ok(summary)
}
