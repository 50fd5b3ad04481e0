//! Rows that a change takes from another entry: from another recorder, or from its own recorder
//! under another name.

use std::collections::BTreeSet;

use onecdc_core::ledger::{Stamp, Write};
use onecdc_core::names::MERGED_ON;
use onecdc_core::namesakes::{Meeting, Namesakes};
use onecdc_core::{Key, Table};
use sea_query::{Expr, ExprTrait, PostgresQueryBuilder as Postgres};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection, Row};
use uuid::Uuid;

use super::merge::{Work, run};
use super::staging::Staging;
use crate::replica::entries::{confirmations, confirmed_since};
use crate::replica::inventory::read_value;
use crate::replica::{Time, document_types};

/// Decides which changes replace the sets that have their recorder's GUID under another name. Gives
/// the entries that 1C must be asked about.
pub(super) async fn settle_names(
    connection: &mut PgConnection,
    staging: &Staging,
    work: &mut [Work<'_>],
    stamp: Time,
) -> sqlx::Result<Vec<Key>> {
    let mut meetings = meetings(connection, work).await?;
    if meetings.is_empty() {
        return Ok(Vec::new());
    }
    let (schema, now) = (&staging.replica.schema, Stamp::from(stamp));
    let ids = Vec::from_iter(meetings.iter().map(|meeting| meeting.stored.key.id()));
    let confirmed = confirmations(connection, schema, &ids).await?;
    let staged = sqlx::query_scalar("select entry_id from onecdc_staged_changes");
    let staged = BTreeSet::<Uuid>::from_iter(staged.fetch_all(&mut *connection).await?);
    for (meeting, id) in meetings.iter_mut().zip(ids) {
        meeting.confirmed_at = if staged.contains(&id.0) {
            Some(now)
        } else {
            confirmed.get(&id).copied().or(meeting.confirmed_at)
        };
    }
    let since = staging.write.as_ref().map_or(now, Write::since);
    let types = document_types::read(connection, schema).await?;
    let Namesakes { positions, doubtful } = Namesakes::among(&meetings, &types, since, now);
    for Work { merge, .. } in work {
        let is_own = |it: &&Meeting| it.sent.key.object == merge.target.declared.name;
        let met = meetings.iter().filter(is_own).map(|meeting| meeting.position);
        merge.namesakes = met.filter(|position| positions.contains(position)).collect();
    }
    meetings.retain(|meeting| !positions.contains(&meeting.position));
    stage_former_names(connection, &meetings).await?;
    Ok(Vec::from_iter(doubtful))
}

/// With the last change of each stored set, for one that has no confirmation, as Python's have not.
async fn meetings(connection: &mut PgConnection, work: &[Work<'_>]) -> sqlx::Result<Vec<Meeting>> {
    let (mut queries, mut merges) = (Vec::new(), Vec::new());
    for Work { merge, .. } in work.iter().filter(|table| table.may_lose_rows) {
        if let Some(mut query) = merge.meetings() {
            query.expr(Expr::col(MERGED_ON).max());
            queries.push(query.expr(merges.len() as i64).to_string(Postgres));
            merges.push(merge);
        }
    }
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    let mut meetings = Vec::new();
    for row in sqlx::raw_sql(AssertSqlSafe(queries.join(";"))).fetch_all(connection).await? {
        let merge = merges[row.try_get::<i32, _>(row.len() - 1)? as usize];
        let confirmed_at = row.try_get::<Option<Time>, _>(row.len() - 2)?.map(Stamp::from);
        let texts = (0..row.len() - 2).map(|at| row.try_get_unchecked::<&str, _>(at));
        let meeting = merge.meeting(texts.collect::<sqlx::Result<Vec<_>>>()?);
        meetings.extend(meeting.map(|meeting| Meeting { confirmed_at, ..meeting }));
    }
    Ok(meetings)
}

/// Makes each change count for the key that its document had under another name, so that races,
/// confirmations and dead letters treat both as one entry.
async fn stage_former_names(connection: &mut PgConnection, met: &[Meeting]) -> sqlx::Result<()> {
    let former = met.iter().map(|it| (it.position, &it.stored.key));
    let former = Vec::from_iter(former.map(|(at, it)| (at, it.id().0, &it.object, &it.parts)));
    let stage = sqlx::query(
        "insert into onecdc_staged_changes (position, entry_id, object, key)
         select distinct on (2) (entry ->> 0)::bigint, (entry ->> 1)::uuid, entry ->> 2, entry -> 3
         from jsonb_array_elements($1) as entry
         where (entry ->> 1)::uuid not in (select entry_id from onecdc_staged_changes)
         order by 2, 1 desc",
    );
    stage.bind(Json(former)).execute(connection).await.map(drop)
}

/// Decides who gets rows that two entries claim. Gives the entries whose word on it is doubtful.
pub(super) async fn settle_moves(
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
            owners.insert(owner_in(&row, declared)?);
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
    table.unstaged(run(connection, unstage).await?.iter().sum());
    Ok(contested)
}

/// The key that follows the position in a row of text.
fn owner_in(row: &PgRow, table: &Table) -> sqlx::Result<Key> {
    let part = |(at, &column): (usize, &usize)| {
        let text = row.try_get_unchecked::<Option<&str>, _>(at + 1)?;
        Ok(read_value(table.columns[column].kind, text).to_string())
    };
    let parts = table.owner.iter().enumerate().map(part).collect::<sqlx::Result<_>>()?;
    Ok(Key { object: table.name.clone(), parts })
}
