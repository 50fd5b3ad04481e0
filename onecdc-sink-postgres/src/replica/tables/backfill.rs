//! Brings rows that were stored without `gone_on` up to date, from what the replica itself knows.

use std::cmp::Reverse;
use std::collections::HashMap;

use onecdc_core::names::{EXCHANGE_MESSAGE_NO, IS_DELETED_OR_EMPTY, MERGED_ON};
use onecdc_core::{Key, Object, Shape};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::{StoredObject, StoredTable, published_types};
use crate::replica::Time;
use crate::schema::{Schema, identifier};

/// `tables` have just been given the column.
pub(super) async fn run(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Time,
    stored: &StoredObject,
    tables: &[String],
) -> sqlx::Result<()> {
    // The object's own table comes first, and its sections go by it.
    for (index, table) in stored.tables.iter().enumerate().filter(|(_, t)| tables.contains(&t.name))
    {
        let own = &stored.tables[0];
        let is_gone = if index == 0 {
            own_row_is_gone(&stored.object, own)
        } else {
            line_is_gone(own, table)
        };
        // Its last change flagged it, so `merged_on` need not move.
        let backfill = format!(
            "update {} as flagged set {} = coalesce({MERGED_ON}, $1)
             where {IS_DELETED_OR_EMPTY} and ({is_gone})",
            table.qualified_name(),
            gone_on(table),
        );
        sqlx::query(AssertSqlSafe(backfill)).bind(stamp).execute(&mut *connection).await?;
        if index == 0 && stored.object.shape == Shape::RecordSet {
            undouble(connection, schema, stamp, table).await?;
        }
    }
    Ok(())
}

/// A flagged row that is not marked or inactive is gone. One that is may be either.
fn own_row_is_gone(object: &Object, table: &StoredTable) -> String {
    let Some((flag, flags_when)) = object.flag_column() else { return "true".to_owned() };
    let unmarked = table
        .declared
        .position(flag)
        .map(|at| format!("{} is distinct from {flags_when}", column(table, at)));
    // A number in a register's row is null only once the row has left its set.
    let cleared = resources(table).take(1).map(|resource| format!("{resource} is null"));
    let signs = unmarked.into_iter().chain(cleared).chain(["false".to_owned()]);
    signs.collect::<Vec<_>>().join(" or ")
}

/// A flagged line is gone unless its owner is flagged too, and may still exist. Python stored an
/// empty section as a first line with no values, which never existed.
fn line_is_gone(own: &StoredTable, section: &StoredTable) -> String {
    let pairs = own.declared.owner.iter().zip(&section.declared.owner);
    let is_owner =
        pairs.map(|(&a, &b)| format!("own.{} = flagged.{}", column(own, a), column(section, b)));
    let declared = &section.declared;
    let values = (0..declared.columns.len()).filter(|at| !declared.key.contains(at));
    let is_first = declared.position("LineNumber").map(|at| format!("{} = 1", column(section, at)));
    let is_placeholder = values
        .map(|at| format!("{} is null", column(section, at)))
        .chain([is_first.unwrap_or("false".to_owned())]);
    format!(
        "{} or not exists (
            select from {} as own where {} and own.{IS_DELETED_OR_EMPTY} and own.{} is null
         )",
        is_placeholder.collect::<Vec<_>>().join(" and "),
        own.qualified_name(),
        is_owner.collect::<Vec<_>>().join(" and "),
        gone_on(own),
    )
}

/// Of the sets that one recorder has under several names of its type, keeps the last that 1C sent.
async fn undouble(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Time,
    table: &StoredTable,
) -> sqlx::Result<()> {
    let Some((guid, type_name)) = table.declared.owning_document() else { return Ok(()) };
    let is_guid_first = table.declared.owner[0] == guid;
    let [guid, type_name] = [guid, type_name].map(|at| column(table, at));
    let (name, gone_on) = (table.qualified_name(), gone_on(table));
    let doubled = sqlx::query_as::<_, (Uuid, String, Option<Time>)>(AssertSqlSafe(format!(
        "select {guid}, {type_name}::text, last_change from (
            select {guid}, {type_name}, max({MERGED_ON}) as last_change,
                count(*) over (partition by {guid}) as names
            from {name} where {gone_on} is null group by 1, 2
         ) as sets where names > 1 order by 1"
    )));
    let mut doubled = doubled.fetch_all(&mut *connection).await?;
    if doubled.is_empty() {
        return Ok(());
    }
    let key = |guid: &Uuid, type_name: &str| {
        let mut parts = vec![guid.to_string(), type_name.to_owned()];
        parts.rotate_left(usize::from(!is_guid_first));
        Key { object: table.declared.name.clone(), parts }
    };
    let id = |guid: &Uuid, type_name: &str| key(guid, type_name).id().0;
    let ids: Vec<_> = doubled.iter().map(|(guid, type_name, _)| id(guid, type_name)).collect();
    let confirmed = schema.rows::<(Uuid, Time)>(
        "select entry_id, stamp from @.onecdc_confirmations where entry_id = any($1)",
    );
    let confirmed: HashMap<_, _> =
        confirmed.bind(ids).fetch_all(&mut *connection).await?.into_iter().collect();
    doubled.sort_by_cached_key(|(guid, type_name, last_change)| {
        (*guid, Reverse(confirmed.get(&id(guid, type_name)).copied().max(*last_change)))
    });
    let published =
        sqlx::query_scalar(AssertSqlSafe(format!("select {}", published_types(schema))));
    let published: Vec<String> = published.fetch_one(&mut *connection).await?;
    let (mut guids, mut type_names) = (Vec::new(), Vec::new());
    for sets in doubled.chunk_by(|a, b| a.0 == b.0) {
        for (guid, type_name, _) in &sets[1..] {
            if published.contains(type_name) && published.contains(&sets[0].1) {
                // It may be another document's, which only 1C can tell.
                let key = key(guid, type_name);
                let ask = schema.query(
                    "insert into @.onecdc_rereads values ($1, $2, $3, now()) on conflict do nothing",
                );
                let ask = ask.bind(key.id().0).bind(&key.object).bind(Json(&key.parts));
                ask.execute(&mut *connection).await?;
            } else {
                guids.push(*guid);
                type_names.push(type_name);
            }
        }
    }
    if guids.is_empty() {
        return Ok(());
    }
    tracing::warn!(
        "{}: {} record sets were stored twice, and the earlier copies are now flagged",
        table.declared.name,
        guids.len()
    );
    let cleared: String = resources(table).map(|resource| format!(", {resource} = null")).collect();
    let flag = sqlx::query(AssertSqlSafe(format!(
        "update {name}
         set {IS_DELETED_OR_EMPTY} = true, {gone_on} = $1, {MERGED_ON} = $1,
            {EXCHANGE_MESSAGE_NO} = 0 {cleared}
         where {gone_on} is null
            and ({guid}, {type_name}) in (select * from unnest($2::uuid[], $3::text[]))"
    )));
    flag.bind(stamp).bind(guids).bind(type_names).execute(connection).await.map(drop)
}

fn resources(table: &StoredTable) -> impl Iterator<Item = String> {
    let columns = table.declared.columns.iter().zip(&table.columns);
    columns.filter(|(column, _)| column.is_resource).map(|(_, name)| identifier(name))
}

fn column(table: &StoredTable, at: usize) -> String {
    identifier(&table.columns[at])
}

fn gone_on(table: &StoredTable) -> String {
    identifier(table.gone_on.as_deref().unwrap_or_default())
}
