//! Brings an object's tables in line with `$metadata`, in one transaction.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use onecdc_core::rules::Treatment;
use onecdc_core::{DeadLetter, Error, Kind, Object, Result, Table};
use serde_json::json;
use sqlx::{AssertSqlSafe, PgConnection};

use super::plan::{Declaration, Plan};
use super::recorded::{Recorded, recorded};
use super::{Look, Names, StoredObject, backfill, claims};
use crate::Replica;
use crate::failure::{Explain, LOCK_NOT_AVAILABLE, code, explain};
use crate::replica::lock::{SchemaLock, ask_for_loads};
use crate::replica::versions::shortfalls::{self, Lack};
use crate::replica::versions::{Prepared, follow_tables};
use crate::schema::Schema;

/// While `ALTER TABLE` waits for a slow reader, every other reader waits behind it.
const DDL_SETTINGS: &str = "set local lock_timeout = '1s'";
/// `CREATE INDEX` holds up no reader. Autovacuum yields to it only after `deadlock_timeout`.
const INDEX_SETTINGS: &str = "set local lock_timeout = '2s'";
const DDL_ATTEMPTS: u32 = 5;
/// Of a table, or of an index.
const TOO_MANY_COLUMNS: &str = "54011";
/// PostgreSQL's 1,600, less the service columns.
const MOST_COLUMNS: usize = 1595;
const MOST_KEY_PARTS: usize = 32;

/// How much of a new object is made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Whole,
    /// The first write only adds rows, so its versions and its indexes on `merged_on` need not hold
    /// up that packet. The object is then prepared again, before any other write.
    ForFirstWrite,
}

/// Commits whatever DDL the object needs, together with the full load that it calls for.
/// [`Kind::BadEntry`] means that no table can hold the object.
pub(crate) async fn prepare(
    replica: &Replica,
    object: &Arc<Object>,
    extent: Extent,
) -> Result<StoredObject> {
    check_limits(object)?;
    let mut attempt = 1;
    loop {
        let (mut transaction, lock) = replica.lock().await.explain()?;
        replica.check_rules(&lock)?;
        if !lock.admits(object) {
            return Err(Error::new(Kind::Stale, "$metadata has changed"));
        }
        match alter(&mut transaction, replica, &lock, object, extent).await {
            Ok(stored) => return transaction.commit().await.explain().map(|()| stored),
            Err(error) if code(&error) == LOCK_NOT_AVAILABLE && attempt < DDL_ATTEMPTS => {
                transaction.rollback().await.explain()?;
                tokio::time::sleep(Duration::from_secs(attempt.into())).await;
                attempt += 1;
            }
            // Columns that were dropped or set aside count too.
            Err(error) if code(&error) == TOO_MANY_COLUMNS => {
                return Err(Error::new(Kind::BadEntry, explain(error).message()).with_remedy(
                    "Name the fields that you do not need in `exclude`, or drop the table",
                ));
            }
            Err(error) => return Err(explain(error)),
        }
    }
}

pub(super) fn check_limits(object: &Object) -> Result<()> {
    object.tables.iter().try_for_each(|table| check_table(object, table))
}

fn check_table(object: &Object, table: &Table) -> Result<()> {
    let unfit = |count, what, most| {
        let problem = format!("{} has {count} {what}, and PostgreSQL takes {most}", table.name);
        Error::new(Kind::BadEntry, problem)
    };
    if table.key.len() > MOST_KEY_PARTS {
        let remedy = format!("Name {} in `exclude`", object.name);
        return Err(unfit(table.key.len(), "parts in its key", MOST_KEY_PARTS).with_remedy(remedy));
    }
    if table.columns.len() > MOST_COLUMNS {
        return Err(unfit(table.columns.len(), "fields", MOST_COLUMNS)
            .with_remedy("Name the fields that you do not need in `exclude`"));
    }
    Ok(())
}

async fn alter(
    connection: &mut PgConnection,
    replica: &Replica,
    lock: &SchemaLock,
    object: &Arc<Object>,
    extent: Extent,
) -> sqlx::Result<StoredObject> {
    let schema = &replica.schema;
    let (mut names, new_claims) = claims::names(connection, schema, object).await?;
    new_claims.store(connection, schema).await?;
    let mut look = Look::take(connection, schema, &names).await?;
    let recorded = recorded(connection, schema, object).await?;

    let mut plan = Plan::new(schema);
    for (table, names) in object.tables.iter().zip(&mut names) {
        let existing = look.existing.get(&names.table);
        names.choose_gone_on(existing);
        plan.add(table, names, existing, recorded.get(&table.name).map(|r| &r.declaration));
    }
    sqlx::raw_sql(DDL_SETTINGS).execute(&mut *connection).await?;
    for retired in plan.retire(connection, lock.stamp).await? {
        tracing::warn!("{retired}");
    }
    if let Some(sql) = plan.sql() {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut *connection).await?;
        look = Look::take(connection, schema, &names).await?;
    }
    let was_parked = record(connection, replica, object, &names).await?;
    if plan.has_retired() {
        let count = schema.query(
            "update @.onecdc_metadata_objects set retirements = retirements + 1
             where object_full_name = $1",
        );
        count.bind(&object.name).execute(&mut *connection).await?;
    }
    if !recorded.is_empty() {
        restart_handlers(connection, schema, &plan).await?;
    }
    if let Some(cause) =
        load_cause(object, &recorded, &plan).or(was_parked.then_some("it now fits"))
    {
        tracing::info!("{} needs a full load, because {cause}", object.name);
        ask_for_loads(connection, schema, lock.stamp, Some(&object.name)).await?;
    }
    let mut stored = look.into_object(schema, object, names);
    backfill::run(connection, schema, lock.stamp, &stored, &plan.given_gone_on).await?;
    note_shortfalls(connection, schema, lock.stamp, &stored, &plan).await?;
    let is_new = plan.created().count() == stored.tables.len();
    if is_new && extent == Extent::ForFirstWrite && postpone(connection, schema, object).await? {
        stored.extent = extent;
        return Ok(stored);
    }
    if let Some(sql) = plan.finishing_sql() {
        let sql = format!("{INDEX_SETTINGS}; {sql}; {DDL_SETTINGS}");
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut *connection).await?;
    }
    keep_versions(connection, schema, lock.stamp, &stored, &plan).await?;
    Ok(stored)
}

/// `false` if the object has had versions, which must follow its tables at once.
async fn postpone(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &Object,
) -> sqlx::Result<bool> {
    let postpone = schema.query(
        "update @.onecdc_metadata_objects set is_outdated = true
         where owner_name = $1 and not exists (select from @.onecdc_versions where object = $1)",
    );
    Ok(postpone.bind(&object.name).execute(connection).await?.rows_affected() > 0)
}

/// A table that is made again lacks the deletions of its former rows, so handlers must read it
/// from nothing.
async fn restart_handlers(
    connection: &mut PgConnection,
    schema: &Schema,
    plan: &Plan<'_>,
) -> sqlx::Result<()> {
    for table in plan.created() {
        let restart = schema.query(
            "update @.onecdc_metadata_objects set generation = generation + 1
             where object_full_name_en = $1",
        );
        restart.bind(table).execute(&mut *connection).await?;
    }
    Ok(())
}

/// Notes what the tables lack now that they have grown.
async fn note_shortfalls(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: DateTime<Utc>,
    stored: &StoredObject,
    plan: &Plan<'_>,
) -> sqlx::Result<()> {
    let (object, own) = (stored.object.name.as_str(), &stored.tables[0].name);
    for (table, column) in &plan.added {
        let lack = match column {
            Some(column) => Lack::Column(column.clone()),
            None if table == own => Lack::Entries,
            None if plan.creates(own) => continue,
            None => Lack::Section,
        };
        shortfalls::open(connection, schema, stamp, (object, table), &lack).await?;
    }
    Ok(())
}

async fn keep_versions(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: DateTime<Utc>,
    stored: &StoredObject,
    plan: &Plan<'_>,
) -> sqlx::Result<()> {
    let object = stored.object.name.as_str();
    let tables = Vec::from_iter(stored.tables.iter().map(|table| Prepared {
        table: &table.name,
        owner: table.naming_columns(),
        is_new: plan.creates(&table.name),
    }));
    follow_tables(connection, schema, stamp, (object, &stored.fingerprint), &tables).await
}

/// Why the object needs a full load after this plan, if it does.
fn load_cause(
    object: &Object,
    recorded: &HashMap<String, Recorded>,
    plan: &Plan,
) -> Option<&'static str> {
    let before = |table: &Table| recorded.get(&table.name).map(|before| &before.declaration);
    let is_same = |table: &Table| before(table) == Some(&Declaration::of(table));
    let has_no_more =
        |table: &Table| before(table).is_some_and(|b| b.covers(&Declaration::of(table)));
    let is_same_document = recorded.values().all(|before| before.version == Some(object.version.0));
    if recorded.is_empty() {
        plan.has_retired().then_some("its table does not match $metadata")
    } else if recorded.len() == object.tables.len() && object.tables.iter().all(is_same) {
        (plan.has_added() || plan.has_retired()).then_some("its table was altered or dropped")
    } else if is_same_document {
        (!object.tables.iter().all(has_no_more) || plan.has_added())
            .then_some("the settings have changed")
    } else {
        Some("it has changed in 1C")
    }
}

/// Notes in `onecdc_metadata_objects` what the tables now answer to. Tells whether the object as a
/// whole was parked until now.
async fn record(
    connection: &mut PgConnection,
    replica: &Replica,
    object: &Object,
    names: &[Names],
) -> sqlx::Result<bool> {
    let (schema, rules) = (&replica.schema, replica.rules.get());
    let row = |(table, names): (&Table, &Names)| {
        let fields: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
        let hashed =
            |(field, name): (&&String, &String)| match rules.treatment(&table.name, field, false) {
                Treatment::Hashed(key) => Some((name.clone(), key.key_id())),
                _ => None,
            };
        let hashed: HashMap<_, _> = fields.iter().zip(&names.columns).filter_map(hashed).collect();
        json!({
            "name": table.name, "name_en": names.table, "fields": fields,
            "fields_en": names.columns, "declaration": Declaration::of(table),
            "gone_column": names.gone_on, "hashed_columns": hashed,
        })
    };
    let rows: serde_json::Value = object.tables.iter().zip(names).map(row).collect();
    let record = schema.scalar(include_str!("record.sql")).bind(rows).bind(&object.name);
    let record = record.bind(object.class()).bind(object.version.0);
    record.bind(DeadLetter::of_object(object, "").id().0).fetch_one(connection).await
}
