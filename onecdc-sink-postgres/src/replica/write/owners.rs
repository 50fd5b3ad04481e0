//! Rows that a change takes from another entry: from another recorder, or from its own recorder
//! under another name.

use std::collections::BTreeSet;

use onecdc_core::ledger::Write;
use onecdc_core::{Key, Table};
use onecdc_sql::Merge;
use sea_query::{Expr, PostgresQueryBuilder as Postgres, SelectStatement};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection, Row};
use uuid::Uuid;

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
    let former = other_owners(connection, work, |merge| merge.former_names()).await?;
    let former =
        Vec::from_iter(former.iter().map(|(at, it)| (at, it.id().0, &it.object, &it.parts)));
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

/// The stored sets that share a GUID with an entry that comes for the first time. Each is another
/// document's, or else this one's from before a new type took its type's name. Only 1C can tell.
pub(super) async fn doubtful_namesakes(
    connection: &mut PgConnection,
    staging: &Staging,
    work: &[Work<'_>],
) -> sqlx::Result<Vec<Key>> {
    let mut namesakes = other_owners(connection, work, |merge| merge.namesakes()).await?;
    if namesakes.is_empty() {
        return Ok(Vec::new());
    }
    let doubtful = staging.replica.schema.scalar::<Uuid>(
        "select namesake.id from unnest($1::bigint[], $2::uuid[]) as namesake (position, id)
         join onecdc_staged_changes as staged using (position)
         where not exists (select from @.onecdc_confirmations where entry_id = staged.entry_id)
            and namesake.id not in (select entry_id from onecdc_staged_changes)",
    );
    let (positions, ids): (Vec<_>, Vec<_>) = namesakes.iter().map(|it| (it.0, it.1.id().0)).unzip();
    let doubtful = doubtful.bind(positions).bind(ids).fetch_all(connection).await?;
    let doubtful = BTreeSet::from_iter(doubtful);
    namesakes.retain(|(_, key)| doubtful.contains(&key.id().0));
    Ok(namesakes.into_iter().map(|(_, key)| key).collect())
}

/// Runs a query of positions and keys for each table in which a change may meet other rows.
async fn other_owners(
    connection: &mut PgConnection,
    work: &[Work<'_>],
    query: impl Fn(&Merge) -> Option<SelectStatement>,
) -> sqlx::Result<Vec<(i64, Key)>> {
    let (mut queries, mut tables) = (Vec::new(), Vec::new());
    for Work { merge, .. } in work.iter().filter(|table| table.may_lose_rows) {
        if let Some(mut others) = query(merge) {
            queries.push(others.expr(tables.len() as i64).to_string(Postgres));
            tables.push(merge.target.declared);
        }
    }
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::raw_sql(AssertSqlSafe(queries.join(";"))).fetch_all(connection).await?;
    let owner = |row: &PgRow| {
        let table = tables[row.try_get::<i32, _>(row.len() - 1)? as usize];
        Ok((row.try_get(0)?, owner_in(row, table)?))
    };
    rows.iter().map(owner).collect()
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
