//! Images for marts.
//!
//! A table with versions has them already. Any other gets a table `onecdc_changes_…`, which the marts
//! empty as they pass. Either way a mart must know when images are lost, so each removal is noted.

use std::time::Duration;

use onecdc_core::handler::TableName;
use onecdc_core::{Error, Kind, Result};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::Database;
use crate::failure::{Explain, LOCK_NOT_AVAILABLE, code};
use crate::replica::images::{ImageTable, Purpose, TRIGGERS};
use crate::replica::lock::lock_schema;
use crate::schema::{Schema, literal};
use crate::sql::run;

/// When more are waiting for a mart, they are deleted, and the mart is built anew.
pub const MAX_IMAGES: usize = 1_000_000;
const PREFIX: &str = "onecdc_changes_";
/// The feed waits meanwhile. Autovacuum gives way after a second.
const DDL_SETTINGS: &str = "set local lock_timeout = '2s'";
const DDL_ATTEMPTS: u32 = 4;

/// The images of a replica's table, as a mart reads them. They have `onecdc_to`, and its columns.
#[derive(Debug, Clone)]
pub struct Images {
    schema: Schema,
    name: String,
    qualified: String,
    /// Whether they have the wanted columns, and whether their removal is noted.
    has_columns: bool,
    is_guarded: bool,
}

impl Images {
    /// `None` unless every write to these columns of the table leaves one.
    pub async fn of(
        connection: &mut PgConnection,
        table: &TableName,
        columns: &[String],
    ) -> sqlx::Result<Option<Self>> {
        let found = Self::find(connection, table, columns).await?;
        Ok(found.filter(|images| images.has_columns && images.is_guarded))
    }

    /// Their qualified name.
    pub fn table(&self) -> &str {
        &self.qualified
    }

    /// SQL for the stamp after which none has been removed or altered.
    pub fn whole_since(&self) -> String {
        format!("(select whole_since from {})", self.listed())
    }

    /// Statements that delete those which ended by `stamp`, unless they are versions.
    pub fn trim(&self, stamp: &str) -> Option<String> {
        // Having that row first, it then waits for nothing, and so is in no deadlock.
        let lock = format!("select from {} for update;", self.listed());
        self.name.starts_with(PREFIX).then(|| lock + &Self::delete(&self.qualified, stamp))
    }

    /// Likewise for any table of images, but for those that somebody else is deleting.
    pub fn delete(images: &str, stamp: &str) -> String {
        format!(
            "delete from {images} where ctid = any (array(
                select ctid from {images} where onecdc_to <= {stamp} for update skip locked
             ));"
        )
    }

    fn listed(&self) -> String {
        format!("{} where images = {}", self.schema.qualify("onecdc_followed"), literal(&self.name))
    }

    async fn find(
        connection: &mut PgConnection,
        table: &TableName,
        columns: &[String],
    ) -> sqlx::Result<Option<Self>> {
        let schema = Schema::unchecked(&table.schema);
        let found =
            sqlx::query_as(include_str!("followed.sql")).bind(&table.schema).bind(&table.table);
        let found =
            found.bind(TRIGGERS).bind(columns).bind(PREFIX).fetch_optional(connection).await?;
        Ok(found.map(|(name, has_columns, is_guarded): (String, bool, bool)| Self {
            qualified: schema.qualify(&name),
            schema,
            name,
            has_columns,
            is_guarded,
        }))
    }
}

#[doc(hidden)]
impl Database {
    /// Makes sure that [`Images::of`] finds some.
    pub async fn keep_images(&self, table: &TableName, columns: &[String]) -> Result<()> {
        let mut attempt = 1;
        loop {
            let mut transaction = self.pool().begin().await.explain()?;
            match keep(&mut transaction, table, columns).await {
                Ok(true) => return transaction.commit().await.explain(),
                Ok(false) => {
                    return Err(Error::new(Kind::Rejected, "the table cannot keep images"));
                }
                Err(error) if code(&error) == LOCK_NOT_AVAILABLE && attempt < DDL_ATTEMPTS => {
                    transaction.rollback().await.explain()?;
                    tokio::time::sleep(Duration::from_secs(attempt.into())).await;
                    attempt += 1;
                }
                Err(error) => return Err(error).explain(),
            }
        }
    }

    /// Ends the images that were kept for marts, of all tables but these, which are qualified.
    pub async fn end_images_except(&self, followed: &[String]) -> Result<()> {
        let end = async {
            let schemas = sqlx::query_scalar::<_, String>(
                "select distinct nspname::text from pg_class join pg_namespace on pg_namespace.oid = relnamespace
                 where starts_with(relname::text, $1) and relkind = 'r' and pg_has_role(relowner, 'usage')",
            );
            for name in schemas.bind(PREFIX).fetch_all(self.pool()).await? {
                let schema = Schema::unchecked(&name);
                let mut transaction = self.pool().begin().await?;
                let mut ended = list(&mut transaction, &schema, None).await?;
                ended.retain(|(table, _)| !followed.contains(&schema.qualify(table)));
                if !ended.is_empty() {
                    run(&mut transaction, DDL_SETTINGS).await?;
                    for (table, storage) in &ended {
                        let own = ImageTable { schema: &schema, table, storage };
                        let is_saving = own.state(&mut transaction).await?.is_saving;
                        let tables = [Some(storage), is_saving.then_some(table)];
                        for table in tables.into_iter().flatten().map(|it| schema.qualify(it)) {
                            // This makes autovacuum give way, and holds up no writer.
                            let lock = format!("lock {table} in share update exclusive mode");
                            run(&mut transaction, &lock).await?;
                        }
                    }
                    lock_schema(&mut transaction, &schema).await?;
                    // This can wait, and the feed cannot.
                    run(&mut transaction, "set local lock_timeout = '50ms'").await?;
                }
                for (table, storage) in &ended {
                    let own = ImageTable { schema: &schema, table, storage };
                    if own.state(&mut transaction).await?.is_saving {
                        run(&mut transaction, &own.drop_triggers()).await?;
                    }
                    destroy(&mut transaction, &schema, storage).await?;
                }
                transaction.commit().await?;
            }
            sqlx::Result::Ok(())
        };
        end.await.explain()
    }
}

/// `false` for a table that is partitioned, or whose schema is of an older format.
async fn keep(
    connection: &mut PgConnection,
    table: &TableName,
    columns: &[String],
) -> sqlx::Result<bool> {
    let schema = Schema::unchecked(&table.schema);
    let qualified = schema.qualify(&table.table);
    let can = sqlx::query_scalar::<_, bool>(
        "select relkind = 'r' and not relhassubclass and to_regclass($2) is not null
         from pg_class where oid = $1::text::regclass",
    );
    let can = can.bind(&qualified).bind(schema.qualify("onecdc_followed"));
    if !can.fetch_one(&mut *connection).await? {
        return Ok(false);
    }
    let stamp = lock_schema(connection, &schema).await?.stamp;
    run(connection, DDL_SETTINGS).await?;
    let found = Images::find(connection, table, columns).await?;
    let found = found.filter(|found| found.has_columns || !found.name.starts_with(PREFIX));
    let name =
        found.as_ref().map_or(format!("{PREFIX}{}", Uuid::new_v4().simple()), |it| it.name.clone());
    let own = ImageTable { schema: &schema, table: &table.table, storage: &name };
    let storage = own.qualified();
    match &found {
        Some(found) if found.has_columns => {}
        // A person has added a column since its versions last followed it.
        Some(_) => {
            let others = sqlx::query_scalar(
                "select attname::text from pg_attribute where attrelid = $1::text::regclass and attname <> all ($2)",
            );
            let others = others.bind(&qualified).bind(columns).fetch_all(&mut *connection).await?;
            own.mirror(connection, &others).await?;
        }
        None => {
            let create = format!(
                "create table {storage} as select now() as onecdc_from, now() as onecdc_to, * from {qualified} with no data;
                 alter table {storage} replica identity full;
                 create index on {storage} (onecdc_to);
                 comment on table {storage} is {}",
                literal(&format!("Earlier rows of {}, until marts have seen them", table.table))
            );
            run(connection, &create).await?;
            own.start(connection, stamp, Purpose::Marts).await?;
        }
    }
    for (_, former) in
        list(connection, &schema, Some(&table.table)).await?.iter().filter(|it| it.1 != name)
    {
        destroy(connection, &schema, former).await?;
    }
    if !found.is_some_and(|found| found.is_guarded) {
        let note = format!("execute function {}()", schema.qualify("onecdc_note_lost_images"));
        let guard = |(event, rows)| {
            format!(
                "create or replace trigger onecdc_note_{event} after {event} on {storage} {rows} {note};"
            )
        };
        let lost = "referencing old table as lost";
        let guards = [("update", lost), ("delete", lost), ("truncate", "")].map(guard);
        run(connection, &guards.concat()).await?;
        let list = schema.query(
            "with dropped as (
                delete from @.onecdc_followed
                where table_name = $2 and to_regclass(format('%I.%I', $4::text, images)) is null
             )
             insert into @.onecdc_followed values ($1, $2, $3)
             on conflict (images) do update set whole_since = $3",
        );
        let list = list.bind(&name).bind(&table.table).bind(stamp).bind(schema.name());
        list.execute(connection).await?;
    }
    Ok(true)
}

/// Deletes all the images that wait only for marts: those of one table, or of any that has more than
/// `allowed`. The marts that had not seen them are then built anew.
pub(crate) async fn discard(
    connection: &mut PgConnection,
    schema: &Schema,
    table: Option<&str>,
    allowed: usize,
) -> sqlx::Result<()> {
    for (_, storage) in list(connection, schema, table).await? {
        let storage = schema.qualify(&storage);
        let discard =
            format!("delete from {storage} where exists (select from {storage} offset {allowed})");
        run(connection, &discard).await?;
    }
    Ok(())
}

/// Each table, or the one, with the name of the images that it has only for marts.
async fn list(
    connection: &mut PgConnection,
    schema: &Schema,
    table: Option<&str>,
) -> sqlx::Result<Vec<(String, String)>> {
    let listed = schema.rows(
        "select table_name, images from @.onecdc_followed
         where starts_with(images, $1) and coalesce(table_name = $2, true)
            and to_regclass(format('%I.%I', $3::text, images)) is not null",
    );
    listed.bind(PREFIX).bind(table).bind(schema.name()).fetch_all(connection).await
}

async fn destroy(
    connection: &mut PgConnection,
    schema: &Schema,
    storage: &str,
) -> sqlx::Result<()> {
    run(connection, &format!("drop table if exists {}", schema.qualify(storage))).await?;
    let forget = schema.query("delete from @.onecdc_followed where images = $1");
    forget.bind(storage).execute(connection).await.map(drop)
}
