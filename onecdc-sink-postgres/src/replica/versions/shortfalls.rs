//! The times when a table lacked what 1C had all along. What fills such a shortfall is no change in 1C.
//!
//! They are noted whether or not the object has versions, which may begin in the middle of one.

use chrono::NaiveDateTime;
use onecdc_core::ledger::Stamp;
use sqlx::PgConnection;

use super::Time;
use crate::Replica;
use crate::schema::Schema;

/// What a table lacks until a load brings it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Lack {
    /// Whole entries. This is noted for the object's own table.
    Entries,
    /// Likewise, but only those dated before this, which `since` leaves out.
    History(NaiveDateTime),
    /// The lines of entries that are stored.
    Section,
    /// The values of this column.
    Column(String),
}

pub(crate) struct Shortfall {
    pub(crate) table: String,
    pub(crate) lack: Lack,
    pub(crate) opened_at: Time,
    pub(crate) closed_at: Option<Time>,
}

impl Shortfall {
    pub(crate) fn covers(&self, stamp: Time) -> bool {
        self.opened_at <= stamp && self.closed_at.is_none_or(|end| stamp <= end)
    }

    /// Whether it is a shortfall in which a whole entry of this date may be lacking.
    pub(crate) fn lacks_entry(&self, date: Option<NaiveDateTime>) -> bool {
        match self.lack {
            Lack::Entries => true,
            Lack::History(since) => date.is_some_and(|date| date < since),
            Lack::Section | Lack::Column(_) => false,
        }
    }
}

/// The caller holds the write lock, and asks for the load.
pub(crate) async fn open(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: Time,
    (object, table): (&str, &str),
    lack: &Lack,
) -> sqlx::Result<()> {
    let (lacks, column, date) = match lack {
        Lack::Entries => ("entries", None, None),
        Lack::History(since) => ("history", None, Some(since)),
        Lack::Section => ("section", None, None),
        Lack::Column(name) => ("column", Some(name), None),
    };
    let open = schema.query("insert into @.onecdc_shortfalls values ($1, $2, $3, $4, $5, $6)");
    let open = open.bind(object).bind(table).bind(lacks).bind(column).bind(date).bind(stamp);
    open.execute(connection).await.map(drop)
}

/// After a load that has left out what is dated before `since`, or nothing.
pub(crate) async fn move_history(
    replica: &Replica,
    object: &str,
    since: Option<NaiveDateTime>,
) -> sqlx::Result<()> {
    let moved = replica.schema.query(
        "with closed as (
            update @.onecdc_shortfalls set closed_at = (select stamp from @.onecdc_source)
            where object = $1 and closed_at is null and lacks = 'history'
         )
         insert into @.onecdc_shortfalls (object, table_name, lacks, dated_before, opened_at)
         select $1, object_full_name_en, 'history', $2, stamp
         from @.onecdc_metadata_objects, @.onecdc_source
         where object_full_name = $1 and object_full_name_en is not null and $2::timestamp is not null",
    );
    moved.bind(object).bind(since).execute(replica.pool()).await.map(drop)
}

/// For a table from before shortfalls were noted, whose first load is still to come.
pub(super) async fn open_unless_loaded(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &str,
) -> sqlx::Result<()> {
    let open = schema.query(
        "insert into @.onecdc_shortfalls (object, table_name, lacks, opened_at)
         select $1, object_full_name_en, 'entries', 'epoch' from @.onecdc_metadata_objects
         where object_full_name = $1 and last_full_load_dt is null
            and not exists (select from @.onecdc_shortfalls where object = $1 and lacks = 'entries')",
    );
    open.bind(object).execute(connection).await.map(drop)
}

/// After a whole load that began at `started`.
pub(crate) async fn close(replica: &Replica, object: &str, started: Stamp) -> sqlx::Result<()> {
    // In a table from before shortfalls were noted, only the time of the last load tells where
    // history ends, and this load is about to replace it.
    let note = replica.schema.query(
        "insert into @.onecdc_shortfalls (object, table_name, lacks, opened_at, closed_at)
         select $1, object_full_name_en, 'entries', 'epoch', last_full_load_dt
         from @.onecdc_metadata_objects
         where object_full_name = $1 and object_full_name_en is not null
            and not exists (select from @.onecdc_shortfalls where object = $1 and lacks = 'entries')",
    );
    note.bind(object).execute(replica.pool()).await?;
    // A load makes the table itself if it was dropped unknown to the process.
    let close = replica.schema.query(
        "update @.onecdc_shortfalls set closed_at = (select stamp from @.onecdc_source)
         where object = $1 and closed_at is null and lacks <> 'history'
            and (opened_at <= $2 or lacks = 'entries' and not exists (
                select from @.onecdc_metadata_objects where owner_name = $1
                    and full_load_is_required and (full_load_asked_at <= $2) is not true
            ))",
    );
    close.bind(object).bind(started.time()).execute(replica.pool()).await.map(drop)
}

pub(crate) async fn of_object(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &str,
) -> sqlx::Result<Vec<Shortfall>> {
    type Noted = (String, String, Option<String>, Option<NaiveDateTime>, Time, Option<Time>);
    let shortfalls = schema.rows::<Noted>(
        "select table_name, lacks, column_name, dated_before, opened_at, closed_at
         from @.onecdc_shortfalls where object = $1",
    );
    let shortfall = |(table, lacks, column, date, opened_at, closed_at): Noted| {
        let lack = match (column, date) {
            (Some(name), _) => Lack::Column(name),
            (_, Some(since)) => Lack::History(since),
            _ if lacks == "section" => Lack::Section,
            _ => Lack::Entries,
        };
        Shortfall { table, lack, opened_at, closed_at }
    };
    Ok(shortfalls.bind(object).fetch_all(connection).await?.into_iter().map(shortfall).collect())
}
