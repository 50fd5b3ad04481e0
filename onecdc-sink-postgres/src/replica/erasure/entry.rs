//! Erases one entry.
//!
//! Its rows stay at first, gone and with nothing but their keys, because that is how handlers learn
//! of a deletion. Each step can be repeated.

use std::collections::BTreeSet;
use std::slice;
use std::time::Duration;

use onecdc_core::handler::TableName;
use onecdc_core::names::{EXCHANGE_MESSAGE_NO, INSERTED_ON, IS_DELETED_OR_EMPTY, MERGED_ON};
use onecdc_core::{Error, Key, Kind, Metadata, Result, Table};
use serde::Serialize;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};
use tokio::time::Instant;

use super::all_tables;
use crate::failure::Explain;
use crate::replica::images::BY_HAND;
use crate::replica::lock::SchemaLock;
use crate::replica::tables::{StoredObject, describe_on};
use crate::replica::versions::Versioned;
use crate::replica::{Time, followed};
use crate::schema::{Schema, identifier, literal};
use crate::sql::{Statement, run};
use crate::{EntryName, Replica};

/// Keys made of these tell nothing about anybody.
const BLANK_KEY_PARTS: [&str; 7] =
    ["Ref_Key", "LineNumber", "Recorder", "Recorder_Key", "Recorder_Type", "Ref", "Ref_Type"];
/// Matches the dead letters and re-reads of an entry, under any name of its document's type.
const HAS_ITS_KEY: &str = "object = $1 and key @> $2 and (key = $2 or $3)";

/// What a purge of one entry takes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct EntryPurge {
    /// The entry.
    pub key: Key,
    /// Its rows in the replica.
    pub rows: u64,
    /// Their earlier versions.
    pub versions: u64,
    /// Its dead letters, open or closed.
    pub dead_letters: u64,
    /// Whether this repeats an earlier purge.
    pub was_purged: bool,
    /// The marts and outputs that get its deletion.
    pub handlers: Vec<String>,
    /// What in this database may hold its values and is left alone, in words.
    pub out_of_reach: Vec<String>,
}

impl EntryPurge {
    /// Whether the replica has never heard of the entry.
    pub fn is_unknown(&self) -> bool {
        self.rows + self.versions + self.dead_letters == 0 && !self.was_purged
    }
}

/// A table that may have rows of the entry.
struct EntryTable {
    name: TableName,
    qualified: String,
    /// The condition for those rows.
    is_its: String,
    /// The qualified name of its images, if they have the same condition.
    images: Option<String>,
    role: Role,
}

enum Role {
    /// Handlers follow it.
    Followed {
        gone_on: Option<String>,
        has_telling_key: bool,
    },
    SetAside,
    /// Only its images are left.
    Dropped,
}

/// All that may have rows of one entry.
struct EntryTables {
    stored: StoredObject,
    tables: Vec<EntryTable>,
    /// Those in which its rows cannot be told from others.
    unsearchable: Vec<String>,
}

impl Replica {
    /// Tells what [`Replica::purge`] would take, and changes nothing.
    pub async fn plan_purge(&self, metadata: &Metadata, entry: &EntryName) -> Result<EntryPurge> {
        let mut connection = self.pool().acquire().await.explain()?;
        self.survey(&mut connection, metadata, entry).await.explain()
    }

    /// Erases the entry's values from the replica, its versions and its dead letters, and keeps it
    /// from being stored again. Run the handlers next, and then [`Replica::finish_purge`].
    pub async fn purge(&self, entry: &EntryName) -> Result<()> {
        let erase = async {
            let (mut transaction, SchemaLock { stamp, .. }) = self.lock().await?;
            let found = self.entry_tables(&mut transaction, entry).await?;
            self.remember_purged(&mut transaction, entry, &found.stored.tables[0]).await?;
            for table in &found.tables {
                table.erase(&mut transaction, &found.stored, stamp).await?;
            }
            let (letters, rereads) =
                (self.letters_of(entry), self.schema.qualify("onecdc_rereads"));
            let forget = format!(
                "with rereads as (delete from {rereads} where {HAS_ITS_KEY}) delete from {letters}"
            );
            with_key(forget, entry).execute(&mut *transaction).await?;
            transaction.commit().await
        };
        erase.await.explain().map_err(|error| match error.kind() {
            Kind::BadEntry => Error::new(Kind::Rejected, error.message())
                .with_remedy("Nothing was erased. Let the columns of its tables hold NULL"),
            _ => error,
        })
    }

    /// Erases what had to wait for the handlers: rows that have left marts, and keys that are values
    /// themselves. Gives the handlers that it still waits for, after `patience` for running ones.
    ///
    /// It can ask marts for a rebuild, so run the handlers and call it again if any are behind.
    pub async fn finish_purge(&self, entry: &EntryName, patience: Duration) -> Result<Vec<String>> {
        let finish = async {
            let (deadline, mut behind) = (Instant::now() + patience, BTreeSet::new());
            let found = self.entry_tables(&mut *self.pool().acquire().await?, entry).await?;
            for table @ EntryTable { name, qualified, is_its, role, .. } in &found.tables {
                let Role::Followed { has_telling_key, .. } = role else { continue };
                let last = format!("select max({MERGED_ON}) from {qualified} where {is_its}");
                let last: Option<Time> =
                    sqlx::query_scalar(AssertSqlSafe(last)).fetch_one(self.pool()).await?;
                let erase = |deadline| {
                    self.database.erase_downstream(name.clone(), last.unwrap_or_default(), deadline)
                };
                let mut late = erase(deadline).await?;
                if late.is_empty() && *has_telling_key && last.is_some() {
                    self.delete_rows(table).await?;
                    late = erase(deadline).await?;
                }
                behind.extend(late);
            }
            sqlx::Result::Ok(behind.into_iter().collect())
        };
        finish.await.explain()
    }

    async fn delete_rows(&self, table: &EntryTable) -> sqlx::Result<()> {
        let (mut transaction, _) = self.lock().await?;
        // Somebody may have lifted the purge meanwhile.
        let EntryTable { qualified, is_its, .. } = table;
        let delete =
            format!("delete from {qualified} where {is_its} and {EXCHANGE_MESSAGE_NO} = {BY_HAND}");
        run(&mut transaction, &delete).await?;
        table.delete_images(&mut transaction).await?;
        self.database.rebuild_marts_of(&mut transaction, &table.name).await?;
        transaction.commit().await
    }

    async fn survey(
        &self,
        connection: &mut PgConnection,
        metadata: &Metadata,
        entry: &EntryName,
    ) -> sqlx::Result<EntryPurge> {
        let found = self.entry_tables(connection, entry).await?;
        let (mut rows, mut versions) = (0, 0);
        for EntryTable { qualified, is_its, images, role, .. } in &found.tables {
            let table = Some(qualified).filter(|_| !matches!(role, Role::Dropped));
            for (table, count) in [(table, &mut rows), (images.as_ref(), &mut versions)] {
                let Some(table) = table else { continue };
                let found =
                    sqlx::raw_sql(AssertSqlSafe(format!("select from {table} where {is_its}")));
                *count += found.execute(&mut *connection).await?.rows_affected();
            }
        }
        let letters = with_key(format!("select from {}", self.letters_of(entry)), entry);
        let dead_letters = letters.execute(&mut *connection).await?.rows_affected();

        let unsearchable = |table| format!("the table {table}, which has another key");
        let mut out_of_reach = Vec::from_iter(found.unsearchable.iter().map(unsearchable));
        for register in self.registers_of(connection, metadata, entry).await? {
            out_of_reach.push(format!(
                "its movements in {}, which are an entry of their own",
                register.name
            ));
        }
        let abandoned = self.database.queue().scalar::<String>(
            "select 'the mart ' || mart || ', which nothing refreshes: remove it with `onecdc marts drop`'
             from @.onecdc_published_tables, concat(schema_name, '.', table_name) as mart
             where to_regclass(storage) is not null and mart not in (select name from @.onecdc_handlers)",
        );
        out_of_reach.extend(abandoned.fetch_all(&mut *connection).await?);
        let keyless = self.schema.query(
            "select from @.onecdc_dead_letters where object = $1 and key = '[]' and xml is not null",
        );
        let keyless = keyless.bind(&entry.object.name).fetch_optional(&mut *connection).await?;
        if keyless.is_some() && entry.guid().is_none() {
            out_of_reach.push("the object's dead letters whose key could not be read".to_owned());
        }
        let tables = found.tables.into_iter().map(|table| table.name).collect();
        Ok(EntryPurge {
            key: entry.key(),
            rows,
            versions,
            dead_letters,
            was_purged: self.was_purged(connection, entry).await?,
            handlers: self.database.downstream(connection, tables).await?,
            out_of_reach,
        })
    }

    /// Its dead letters, for [`with_key`]. One whose key could not be read may still have its GUID.
    fn letters_of(&self, entry: &EntryName) -> String {
        let guid = entry.guid().map_or("null".to_owned(), literal);
        format!(
            "{} where {HAS_ITS_KEY} or object = $1 and key = '[]' and strpos(lower(xml), {guid}) > 0",
            self.schema.qualify("onecdc_dead_letters")
        )
    }

    async fn entry_tables(
        &self,
        connection: &mut PgConnection,
        entry: &EntryName,
    ) -> sqlx::Result<EntryTables> {
        let (schema, object) = (&self.schema, &entry.object);
        let stored = describe_on(connection, schema, object).await?;
        let existing = all_tables(connection, schema, &object.name).await?;
        let versioned = Versioned::list(connection, schema, Some(&object.name)).await?;
        let names =
            BTreeSet::from_iter(existing.iter().chain(versioned.iter().map(|it| &it.table)));
        let (mut tables, mut unsearchable) = (Vec::new(), Vec::new());
        for name in names {
            let declared = stored.tables.iter().find(|table| table.name == *name);
            let (like, qualified) = (declared.unwrap_or(&stored.tables[0]), schema.qualify(name));
            let listed = schema.scalar::<Option<String>>(
                "select gone_column from @.onecdc_metadata_objects where object_full_name_en = $1",
            );
            let role = match listed.bind(name).fetch_optional(&mut *connection).await? {
                _ if !existing.contains(name) => Role::Dropped,
                None => Role::SetAside,
                Some(gone_on) => {
                    let has_telling_key = declared.is_some_and(|it| has_telling_key(&it.declared));
                    Role::Followed { gone_on, has_telling_key }
                }
            };
            let mut images = None;
            if let Some(versioned) = versioned.iter().find(|it| it.table == *name)
                && versioned.images().state(connection).await?.has_storage
            {
                images = Some(versioned.images().qualified());
            }
            let sample = match (&role, &images) {
                (Role::Dropped, None) => continue,
                (Role::Dropped, Some(images)) => images,
                _ => &qualified,
            };
            let columns = like.naming_columns();
            let has_columns = sqlx::query_scalar::<_, bool>(
                "select count(*) = cardinality($2) from pg_attribute
                 where attrelid = to_regclass($1) and attname = any ($2)",
            );
            if !has_columns.bind(sample).bind(&columns).fetch_one(&mut *connection).await? {
                unsearchable.push(sample.clone());
                continue;
            }
            let is_its = match role {
                Role::Followed { .. } => like.belongs_to(slice::from_ref(&entry.parts)),
                // Its columns may have other types.
                _ => {
                    let is_part = |(column, part): (&&str, &String)| {
                        format!("to_jsonb({}) #>> '{{}}' = {}", identifier(column), literal(part))
                    };
                    Vec::from_iter(columns.iter().zip(&entry.parts).map(is_part)).join(" and ")
                }
            };
            let name = TableName::new(schema.name(), name);
            tables.push(EntryTable { name, qualified, is_its, images, role });
        }
        Ok(EntryTables { stored, tables, unsearchable })
    }
}

impl EntryTable {
    async fn erase(
        &self,
        connection: &mut PgConnection,
        stored: &StoredObject,
        stamp: Time,
    ) -> sqlx::Result<()> {
        let Self { qualified, is_its, .. } = self;
        match &self.role {
            Role::Dropped => {}
            Role::SetAside => {
                run(connection, &format!("delete from {qualified} where {is_its}")).await?
            }
            Role::Followed { gone_on, .. } => {
                let own = stored.tables.iter().find(|table| table.name == self.name.table);
                let owner =
                    own.iter().flat_map(|it| it.declared.owner.iter().map(|&at| &*it.columns[at]));
                let service = [IS_DELETED_OR_EMPTY, EXCHANGE_MESSAGE_NO, MERGED_ON, INSERTED_ON];
                let kept = Vec::from_iter(owner.chain(service).chain(gone_on.as_deref()));
                // Also those that a user added, or that 1C has dropped or retyped.
                let values = sqlx::query_as::<_, (String, String)>(
                    "select format(', %I = %s', attname, case when attnotnull then 'default' else 'null' end),
                        case when attnotnull then '' else format(' and %I is null', attname) end
                     from pg_attribute left join pg_index on indrelid = attrelid and indisprimary
                     where attrelid = $1::text::regclass and attnum > 0 and not attisdropped
                        and attgenerated = '' and attname <> all ($2) and (attnum = any (indkey)) is not true",
                );
                let values = values.bind(qualified).bind(kept).fetch_all(&mut *connection).await?;
                let (values, is_blank): (String, String) = values.into_iter().unzip();
                // A repeat must not move the stamp that it then waits for the handlers to pass.
                let is_erased = format!(
                    "{IS_DELETED_OR_EMPTY} and {EXCHANGE_MESSAGE_NO} = {BY_HAND}{is_blank}"
                );
                let gone = gone_on
                    .as_deref()
                    .map(identifier)
                    .map(|it| format!(", {it} = coalesce({it}, $1)"));
                let erase = sqlx::query(AssertSqlSafe(format!(
                    "update {qualified}
                     set {IS_DELETED_OR_EMPTY} = true, {MERGED_ON} = $1, {EXCHANGE_MESSAGE_NO} = {BY_HAND} {} {values}
                     where {is_its} and ({is_erased}) is not true",
                    gone.unwrap_or_default()
                )));
                erase.bind(stamp).persistent(false).execute(&mut *connection).await?;
            }
        }
        self.delete_images(connection).await
    }

    /// After any write to its rows, which leaves one more image.
    async fn delete_images(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let schema = Schema::unchecked(&self.name.schema);
        followed::discard(connection, &schema, Some(&self.name.table), 0).await?;
        let Some(images) = &self.images else { return Ok(()) };
        run(connection, &format!("delete from {images} where {}", self.is_its)).await
    }
}

/// Whether the key of a row can itself be personal data.
fn has_telling_key(table: &Table) -> bool {
    table.key.iter().any(|&at| !BLANK_KEY_PARTS.contains(&&*table.columns[at].name))
}

/// Binds the parameters of [`HAS_ITS_KEY`].
fn with_key(sql: String, entry: &EntryName) -> Statement {
    let statement = sqlx::query(AssertSqlSafe(sql)).persistent(false).bind(&entry.object.name);
    statement.bind(Json(&entry.parts)).bind(entry.object.table().owning_document().is_some())
}
