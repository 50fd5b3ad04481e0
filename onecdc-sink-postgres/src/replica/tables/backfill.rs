//! Brings rows that were stored without `gone_on` up to date, from what the replica itself knows.

use std::cmp::Reverse;

use onecdc_core::ledger::Stamp;
use onecdc_core::names::{EXCHANGE_MESSAGE_NO, IS_DELETED_OR_EMPTY, MERGED_ON};
use onecdc_core::namesakes::{Meeting, Named, Namesakes};
use onecdc_core::{Object, Shape};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::{StoredObject, StoredTable};
use crate::replica::entries::{ask_for_rereads, confirmations};
use crate::replica::{Time, document_types};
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
/// Those that may be another document's stay, and are read again.
async fn undouble(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Time,
    table: &StoredTable,
) -> sqlx::Result<()> {
    let Some((guid, type_name)) = table.declared.owning_document() else { return Ok(()) };
    let [guid, type_name] = [guid, type_name].map(|at| column(table, at));
    let (name, gone_on) = (table.qualified_name(), gone_on(table));
    let doubled = sqlx::query_as::<_, (Uuid, String, Option<Time>)>(AssertSqlSafe(format!(
        "select {guid}, {type_name}::text, last_change from (
            select {guid}, {type_name}, max({MERGED_ON}) as last_change,
                count(*) over (partition by {guid}) as names
            from {name} where {gone_on} is null group by 1, 2
         ) as sets where names > 1"
    )));
    let doubled = doubled.fetch_all(&mut *connection).await?;
    if doubled.is_empty() {
        return Ok(());
    }
    let (recorders, meetings) = meetings(connection, schema, table, doubled).await?;
    let (types, now) = (document_types::read(connection, schema).await?, Stamp::from(stamp));
    // The older release may have stored them in either order.
    let Namesakes { positions, doubtful } =
        Namesakes::among(&meetings, &types, Stamp::default(), now);
    ask_for_rereads(connection, schema, &Vec::from_iter(doubtful)).await?;
    let replaced = meetings.into_iter().filter(|it| !positions.contains(&it.position));
    let (guids, type_names): (Vec<_>, Vec<_>) =
        replaced.map(|it| (recorders[it.position as usize], it.stored.type_name)).unzip();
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

/// As if the last set of each recorder had just come. A position is the place of its GUID.
async fn meetings(
    connection: &mut PgConnection,
    schema: &Schema,
    table: &StoredTable,
    doubled: Vec<(Uuid, String, Option<Time>)>,
) -> sqlx::Result<(Vec<Uuid>, Vec<Meeting>)> {
    let named = |(guid, type_name, changed_at): (Uuid, String, Option<Time>)| {
        let set = Named::new(&table.declared, &guid.to_string(), &type_name);
        (guid, changed_at.map(Stamp::from), set)
    };
    let mut sets = Vec::from_iter(doubled.into_iter().map(named));
    let ids = Vec::from_iter(sets.iter().map(|(.., set)| set.key.id()));
    let confirmed = confirmations(connection, schema, &ids).await?;
    for ((_, stamp, _), id) in sets.iter_mut().zip(ids) {
        *stamp = confirmed.get(&id).copied().max(*stamp);
    }
    sets.sort_by_key(|(guid, stamp, _)| (*guid, Reverse(*stamp)));
    let (mut recorders, mut meetings) = (Vec::new(), Vec::new());
    for sets in sets.chunk_by(|a, b| a.0 == b.0) {
        let (guid, _, last) = &sets[0];
        meetings.extend(sets[1..].iter().map(|(_, confirmed_at, earlier)| Meeting {
            position: recorders.len() as i64,
            sent: last.clone(),
            is_sent_stored: false,
            stored: earlier.clone(),
            confirmed_at: *confirmed_at,
        }));
        recorders.push(*guid);
    }
    Ok((recorders, meetings))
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
