//! Which tables have versions, and how those follow their tables.

mod settings;
pub(crate) mod shortfalls;
mod view;

use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, PgConnection, Row};
use uuid::Uuid;

pub(crate) use settings::{OwnSettings, adopt, trim};
pub(crate) use view::{view_name, view_schema};

use crate::replica::Time;
use crate::replica::images::{ImageState, ImageTable, Purpose, TRIGGERS};
use crate::schema::{Schema, identifier};
use crate::sql::run;

/// A table that has versions, or once had: its row in `onecdc_versions`.
pub(crate) struct Versioned {
    schema: Schema,
    pub(crate) table: String,
    pub(crate) object: String,
    storage: String,
    started_at: Option<Time>,
    complete_since: Time,
    view_digest: Option<Uuid>,
    fingerprint: Option<String>,
    /// Whether its view, its images and its triggers were all there when it was listed.
    pub(crate) is_intact: bool,
}

/// One table of an object that has just been prepared.
pub(crate) struct Prepared<'a> {
    pub(crate) table: &'a str,
    /// The columns that tell whose a row is.
    pub(crate) owner: Vec<&'a str>,
    /// Whether it did not exist until now.
    pub(crate) is_new: bool,
}

impl Versioned {
    /// The tables of one object, or of all.
    pub(crate) async fn list(
        connection: &mut PgConnection,
        schema: &Schema,
        object: Option<&str>,
    ) -> sqlx::Result<Vec<Self>> {
        let listed = schema.query(include_str!("list.sql")).bind(object).bind(schema.name());
        let versioned = |row: PgRow| {
            Ok(Self {
                schema: schema.clone(),
                table: row.try_get(0)?,
                object: row.try_get(1)?,
                storage: row.try_get(2)?,
                started_at: row.try_get(3)?,
                complete_since: row.try_get(4)?,
                view_digest: row.try_get(5)?,
                fingerprint: row.try_get(6)?,
                is_intact: row.try_get(7)?,
            })
        };
        let listed = listed.bind(view_schema(schema)).bind(TRIGGERS);
        listed.try_map(versioned).fetch_all(connection).await
    }

    pub(crate) fn images(&self) -> ImageTable<'_> {
        ImageTable { schema: &self.schema, table: &self.table, storage: &self.storage }
    }

    /// Every change after this stamp is known. `None` if versions are no longer kept.
    pub(crate) fn known_since(&self) -> Option<Time> {
        Some(self.started_at?.max(self.complete_since))
    }

    async fn store(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let store = self.schema.query(
            "insert into @.onecdc_versions as stored values ($1, $2, $3, $4, $5, $6)
             on conflict (table_name) do update
             set images = $3, started_at = $4, view_digest = $6,
                complete_since = greatest(stored.complete_since, $5)",
        );
        let store = store.bind(&self.table).bind(&self.object).bind(&self.storage);
        let store = store.bind(self.started_at).bind(self.complete_since).bind(self.view_digest);
        store.execute(connection).await.map(drop)
    }

    async fn start(
        &mut self,
        connection: &mut PgConnection,
        owner: &[&str],
        since: Time,
    ) -> sqlx::Result<()> {
        let ImageState { has_storage, is_saving } = self.images().state(connection).await?;
        if has_storage && is_saving && self.started_at.is_some() {
            return Ok(());
        }
        let has_lost_rows = self.started_at.is_some();
        if has_lost_rows {
            let table = &self.table;
            tracing::warn!(
                "{table}, its images or its triggers were dropped: its versions begin anew"
            );
        }
        if has_lost_rows || !has_storage {
            self.complete_since = since;
        }
        if !has_storage {
            self.images().create(connection, owner).await?;
        }
        self.started_at = Some(since);
        self.images().start(connection, since, Purpose::Versions).await?;
        self.store(connection).await
    }

    /// What has been kept stays, since a mistake in the settings must not cost years of history.
    async fn stop(&mut self, connection: &mut PgConnection, stamp: Time) -> sqlx::Result<()> {
        let Some(since) = self.started_at.take() else { return Ok(()) };
        let state = self.images().state(connection).await?;
        if state.has_storage && state.is_saving {
            self.images().stop(connection, since, stamp).await?;
            tracing::warn!(
                "{} no longer gets versions. To remove those that it has, run: drop table {} cascade;",
                self.table,
                self.images().qualified()
            );
        } else {
            self.complete_since = stamp;
            run(connection, &self.images().drop_triggers()).await?;
        }
        self.store(connection).await?;
        self.update_view(connection).await
    }

    /// Removes all its versions. If the table comes back, they begin then.
    pub(crate) async fn destroy(
        &mut self,
        connection: &mut PgConnection,
        stamp: Time,
    ) -> sqlx::Result<()> {
        let (view, images) = (view_name(&self.schema, &self.table), self.images().qualified());
        run(connection, &format!("drop view if exists {view}; drop table if exists {images}"))
            .await?;
        self.forget(connection, stamp).await
    }

    async fn forget(&mut self, connection: &mut PgConnection, stamp: Time) -> sqlx::Result<()> {
        self.storage = ImageTable::new_storage_name();
        (self.started_at, self.complete_since, self.view_digest) = (None, stamp, None);
        self.store(connection).await
    }
}

/// Starts the versions that the stored settings ask for, and gives them the tables' new columns.
pub(crate) async fn follow_tables(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Time,
    (object, fingerprint): (&str, &str),
    tables: &[Prepared<'_>],
) -> sqlx::Result<()> {
    let mut listed = Versioned::list(connection, schema, Some(object)).await?;
    // Each process prepares each object that it writes, and mostly nothing has changed.
    let is_current = |it: &&Versioned| {
        it.started_at.is_some() && it.is_intact && it.fingerprint.as_deref() == Some(fingerprint)
    };
    if tables.iter().all(|own| listed.iter().filter(is_current).any(|it| it.table == own.table)) {
        return Ok(());
    }
    if let Some(wanted_since) = settings::wanted_since(connection, schema, object).await? {
        let was_postponed = listed.is_empty()
            && has_one_write(connection, schema, object, tables, wanted_since).await?;
        for Prepared { table, owner, is_new } in tables {
            if let Some(known) = listed.iter_mut().find(|known| known.table == *table) {
                known.start(connection, owner, stamp).await?;
                continue;
            }
            // A new table has had no rows since the settings asked for versions.
            let since = if *is_new || was_postponed { wanted_since } else { stamp };
            let mut new = Versioned {
                schema: schema.clone(),
                table: (*table).to_owned(),
                object: object.to_owned(),
                storage: ImageTable::new_storage_name(),
                started_at: None,
                complete_since: since,
                view_digest: None,
                fingerprint: None,
                is_intact: false,
            };
            new.start(connection, owner, since).await?;
            listed.push(new);
        }
        shortfalls::open_unless_loaded(connection, schema, object).await?;
    }
    if listed.is_empty() {
        return Ok(());
    }
    for versioned in &mut listed {
        versioned.update_view(connection).await?;
    }
    let note = schema.query("update @.onecdc_versions set fingerprint = $2 where object = $1");
    note.bind(object).bind(fingerprint).execute(connection).await.map(drop)
}

/// Whether the object's tables were created after `since`, and no row of them has been replaced.
async fn has_one_write(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &str,
    tables: &[Prepared<'_>],
    since: Time,
) -> sqlx::Result<bool> {
    let is_untouched = |Prepared { table, .. }: &Prepared| {
        let table = schema.qualify(table);
        format!(" and not exists (select from {table} where merged_on <> inserted_on)")
    };
    let check = sqlx::query_scalar(AssertSqlSafe(format!(
        "select exists (
            select from {} where object = $1 and lacks = 'entries' and opened_at > $2
         ) {}",
        schema.qualify("onecdc_shortfalls"),
        String::from_iter(tables.iter().map(is_untouched))
    )));
    check.bind(object).bind(since).persistent(false).fetch_one(connection).await
}

/// After a table, or its `column`, has been set aside as `new`: its versions go with it.
pub(crate) async fn follow_rename(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Time,
    (table, column): (&str, Option<&str>),
    new: &str,
) -> sqlx::Result<()> {
    let listed = Versioned::list(connection, schema, None).await?;
    let Some(mut old) = listed.into_iter().find(|known| known.table == table) else {
        return Ok(());
    };
    let (view, quoted) = (view_name(schema, table), identifier(new));
    if let Some(column) = column {
        let holders = sqlx::query_scalar::<_, String>(
            "select name from unnest($1::text[]) as name
             join pg_attribute on attrelid = to_regclass(name) and attname = $2",
        );
        let holders = holders.bind([old.images().qualified(), view]).bind(column);
        let rename =
            |name| format!("alter table {name} rename {} to {quoted};", identifier(column));
        let holders = holders.fetch_all(&mut *connection).await?;
        return run(connection, &String::from_iter(holders.into_iter().map(rename))).await;
    }
    run(connection, &format!("alter view if exists {view} rename to {quoted}")).await?;
    let mut set_aside = Versioned {
        schema: schema.clone(),
        table: new.to_owned(),
        object: old.object.clone(),
        storage: old.storage.clone(),
        fingerprint: None,
        ..old
    };
    set_aside.store(connection).await?;
    set_aside.update_view(connection).await?;
    old.forget(connection, stamp).await
}

/// After new rules for personal data: what they keep out of a table, they keep out of its versions.
pub(crate) async fn follow_rules(
    connection: &mut PgConnection,
    schema: &Schema,
) -> sqlx::Result<()> {
    let note = schema.query(
        "insert into @.onecdc_leftovers (schema_name, table_name, column_name, source)
         select schema_name, images, column_name, source
         from @.onecdc_leftovers join @.onecdc_versions using (table_name) where source = ''",
    );
    note.execute(&mut *connection).await?;
    for mut versioned in Versioned::list(connection, schema, None).await? {
        versioned.update_view(connection).await?;
    }
    Ok(())
}
