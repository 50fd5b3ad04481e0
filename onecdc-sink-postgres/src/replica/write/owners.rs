//! Rows that a change takes from another entry: from another recorder, or from its own recorder
//! under another name.

use std::collections::BTreeSet;

use onecdc_core::ledger::Write;
use onecdc_core::{Key, Table};
use sea_query::{Expr, PostgresQueryBuilder as Postgres};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::merge::{Work, run};
use super::staging::Staging;
use crate::replica::inventory::read_value;
use crate::replica::ledger::confirmed_since;

/// Makes each change count for the keys that its document had under other names, so that races,
/// confirmations and dead letters treat them all as one entry.
pub(super) async fn stage_former_names(
    connection: &mut PgConnection,
    work: &[Work<'_>],
) -> sqlx::Result<()> {
    let (mut queries, mut tables) = (Vec::new(), Vec::new());
    for Work { merge, .. } in work.iter().filter(|table| table.may_lose_rows) {
        if let Some(mut former) = merge.former_names() {
            queries.push(former.expr(tables.len() as i64).to_string(Postgres));
            tables.push(merge.target.declared);
        }
    }
    if queries.is_empty() {
        return Ok(());
    }
    let mut former = Vec::new();
    for row in sqlx::raw_sql(AssertSqlSafe(queries.join(";"))).fetch_all(&mut *connection).await? {
        let key = owner_in(&row, tables[row.try_get::<i32, _>(row.len() - 1)? as usize])?;
        former.push((row.try_get::<i64, _>(0)?, key.id().0, key.object, key.parts));
    }
    if former.is_empty() {
        return Ok(());
    }
    let stage = sqlx::query(
        "insert into onecdc_staged_changes (position, entry_id, object, key)
         select distinct on (2) (entry ->> 0)::bigint, (entry ->> 1)::uuid, entry ->> 2, entry -> 3
         from jsonb_array_elements($1) as entry
         where (entry ->> 1)::uuid not in (select entry_id from onecdc_staged_changes)",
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
