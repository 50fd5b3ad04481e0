//! The previous image of a row: what it was, from which stamp and until which.
//!
//! Triggers save images, so every write leaves one, whoever makes it. A new row needs none. The
//! table and its images together therefore tell what it held at any stamp, and what any run of
//! stamps removed and added. All of this happens under the write lock.

use chrono::{DateTime, Utc};
use onecdc_core::ledger::Stamp;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::replica::lock::LOCK_SETTING;
use crate::schema::{Schema, identifiers, literal};
use crate::sql::run;

/// The `exchange_message_no` of a row that a person wrote: by hand, or by a purge.
pub(crate) const BY_HAND: i64 = -2;

pub(crate) const TRIGGERS: [&str; 6] = [
    "onecdc_draw_stamp",
    "onecdc_stamp_insert",
    "onecdc_stamp_update",
    "onecdc_image_update",
    "onecdc_image_delete",
    "onecdc_image_truncate",
];

/// What images are saved for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Versions,
    /// A write goes on even if it can leave none, because a mart can be built anew.
    Marts,
}

/// The images of one table. They have its columns, `onecdc_from` and `onecdc_to`.
#[derive(Clone, Copy)]
pub(crate) struct ImageTable<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) table: &'a str,
    /// The name of the table that holds them.
    pub(crate) storage: &'a str,
}

/// What is left of them: a user may have dropped their storage or a trigger.
pub(crate) struct ImageState {
    pub(crate) has_storage: bool,
    /// Whether writes leave them.
    pub(crate) is_saving: bool,
}

impl ImageTable<'_> {
    pub(crate) fn new_storage_name() -> String {
        format!("onecdc_images_{}", Uuid::new_v4().simple())
    }

    pub(crate) fn qualified(&self) -> String {
        self.schema.qualify(self.storage)
    }

    pub(crate) async fn state(&self, connection: &mut PgConnection) -> sqlx::Result<ImageState> {
        let state = sqlx::query_as(
            "select to_regclass($1) is not null, count(*) = cardinality($3) from pg_trigger
             where tgrelid = to_regclass($2) and tgname = any ($3) and tgenabled <> 'D'
                and (tgnargs = 0 or starts_with(encode(tgargs, 'escape'), $4))",
        );
        let state = state.bind(self.qualified()).bind(self.schema.qualify(self.table));
        let state = state.bind(TRIGGERS).bind(self.storage);
        let (has_storage, is_saving) = state.fetch_one(connection).await?;
        Ok(ImageState { has_storage, is_saving })
    }

    /// Creates their storage. An entry's images are found by the columns `owner`.
    pub(crate) async fn create(
        &self,
        connection: &mut PgConnection,
        owner: &[&str],
    ) -> sqlx::Result<()> {
        let storage = self.qualified();
        // It has no key, without which a publication would refuse deletes.
        let create = format!(
            "create table {storage} (onecdc_from timestamptz not null, onecdc_to timestamptz not null);
             alter table {storage} replica identity full;
             create index on {storage} (onecdc_to);
             comment on table {storage} is {}",
            literal(&format!("Earlier rows of {}", self.table))
        );
        run(connection, &create).await?;
        self.mirror(connection, &[]).await?;
        let owner = identifiers(owner.iter().copied());
        run(connection, &format!("create index on {storage} ({owner})")).await
    }

    /// Gives them each column of the table but those in `except`, in a type that holds its values
    /// of all times.
    pub(crate) async fn mirror(
        &self,
        connection: &mut PgConnection,
        except: &[String],
    ) -> sqlx::Result<()> {
        let alterations = sqlx::query_scalar::<_, String>(include_str!("images.sql"));
        let alterations = alterations.bind(self.schema.qualify(self.table)).bind(self.qualified());
        let alterations = alterations.bind(except).fetch_all(&mut *connection).await?;
        if alterations.is_empty() {
            return Ok(());
        }
        run(connection, &format!("alter table {} {}", self.qualified(), alterations.join(", ")))
            .await
    }

    /// From now on, every write leaves an image. None begins before `since`.
    pub(crate) async fn start(
        &self,
        connection: &mut PgConnection,
        since: DateTime<Utc>,
        purpose: Purpose,
    ) -> sqlx::Result<()> {
        let table = self.schema.qualify(self.table);
        let [draw, stamp, save] = ["onecdc_draw_stamp", "onecdc_stamp_row", "onecdc_save_images"]
            .map(|function| format!("execute function {}", self.schema.qualify(function)));
        let save = format!(
            "{save}({}, {}{})",
            literal(self.storage),
            literal(&Stamp::from(since).to_string()),
            if purpose == Purpose::Marts { ", 'marts'" } else { "" }
        );
        let is_by_hand = format!(
            "current_setting('{LOCK_SETTING}', true) is distinct from {}",
            literal(self.schema.name())
        );
        let definitions = [
            format!(
                "before insert or update or delete or truncate on {table} when ({is_by_hand}) {draw}()"
            ),
            format!("before insert on {table} for each row when ({is_by_hand}) {stamp}()"),
            format!(
                "before update on {table} for each row
                 when (new.merged_on is not distinct from old.merged_on or {is_by_hand}) {stamp}()"
            ),
            format!("after update on {table} referencing old table as replaced {save}"),
            format!("after delete on {table} referencing old table as replaced {save}"),
            // Triggers fire in the order of their names, so the stamp has been drawn.
            format!("before truncate on {table} {save}"),
        ];
        let create = |(name, definition)| format!("create trigger {name} {definition};");
        let create: String = TRIGGERS.into_iter().zip(definitions).map(create).collect();
        run(connection, &(self.drop_triggers() + &create)).await
    }

    /// Ends the images at `stamp`, with one of each row that the table has then.
    pub(crate) async fn stop(
        &self,
        connection: &mut PgConnection,
        since: DateTime<Utc>,
        stamp: DateTime<Utc>,
    ) -> sqlx::Result<()> {
        let (table, storage) = (self.schema.qualify(self.table), self.qualified());
        let columns = sqlx::query_scalar::<_, String>(
            "select string_agg(quote_ident(attname), ', ')
             from pg_attribute as own join pg_attribute as image using (attname)
             where own.attrelid = $1::text::regclass and image.attrelid = $2::text::regclass
                and own.attnum > 0 and not own.attisdropped",
        );
        let columns = columns.bind(&table).bind(&storage).fetch_one(&mut *connection).await?;
        let copy = sqlx::query(AssertSqlSafe(format!(
            "insert into {storage} (onecdc_from, onecdc_to, {columns})
             select greatest(merged_on, $1), $2, {columns} from {table}"
        )));
        copy.bind(since).bind(stamp).execute(&mut *connection).await?;
        run(connection, &self.drop_triggers()).await
    }

    pub(crate) fn drop_triggers(&self) -> String {
        let table = self.schema.qualify(self.table);
        TRIGGERS.map(|name| format!("drop trigger if exists {name} on {table};")).concat()
    }

    /// Deletes those that ended no later than `stamp`. It needs no lock.
    pub(crate) async fn trim(
        &self,
        connection: &mut PgConnection,
        stamp: DateTime<Utc>,
    ) -> sqlx::Result<()> {
        let trim = format!("delete from {} where onecdc_to <= $1", self.qualified());
        sqlx::query(AssertSqlSafe(trim)).bind(stamp).execute(connection).await.map(drop)
    }
}
