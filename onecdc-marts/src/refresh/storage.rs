//! The table behind a mart's view. A row that leaves the mart stays there, flagged, for followers.

use onecdc_core::{Error, Kind, Result};
use onecdc_query::sql::{identifier, list, literal};
use sqlx::FromRow;

use super::session::Session;
use crate::algebra::SIGN;
use crate::failure::Explain;
use crate::hashes::{hash, probed};
use crate::home::Home;
use crate::plan::Plan;

pub(super) struct Storage<'a> {
    pub(super) plan: &'a Plan,
    /// The qualified name of its table.
    pub(super) name: &'a str,
    /// That of the table for the rows that it replaces, if they are kept.
    pub(super) images: Option<&'a str>,
    /// What the rows that it writes are stamped with.
    pub(super) stamp: &'a str,
    pub(super) is_first_build: bool,
}

/// What a merge has written and found.
pub(super) struct Merged {
    rows: i64,
    /// A key that several rows have.
    duplicate: Option<String>,
    /// Whether each row that has left was there.
    pub(super) is_sound: bool,
}

impl Merged {
    pub(super) const NOTHING: Self = Self { rows: 0, duplicate: None, is_sound: true };

    /// How many rows. Fails if they must not be committed.
    pub(super) fn written(self) -> Result<i64> {
        let Some(duplicate) = self.duplicate else { return Ok(self.rows) };
        let problem = format!("the key is not unique: several rows have {duplicate}");
        Err(Error::new(Kind::Rejected, problem)
            .with_remedy("Add a column to `-- key:`, or group by the key"))
    }
}

impl Storage<'_> {
    /// With no indexes, which are quicker to build over the rows. Until there is a key, a
    /// publication lets it be updated only with a full replica identity.
    pub(super) async fn create(&self, session: &mut Session) -> Result<()> {
        let (name, query) = (self.name, &self.plan.sql);
        let create = format!(
            "create table {name} as select * from ({query}\n) as query with no data;
             alter table {name}
                replica identity full,
                add onecdc_id bigint generated always as identity,
                add onecdc_hash bigint not null,
                add onecdc_stamp timestamptz not null,
                add onecdc_is_deleted boolean not null default false,
                add onecdc_is_new boolean not null default false,
                add onecdc_is_from_load boolean not null default false"
        );
        session.run(create).await
    }

    pub(super) async fn index(&self, session: &mut Session) -> Result<()> {
        let name = self.name;
        let mut sql =
            format!("alter table {name} add primary key (onecdc_id), replica identity default;");
        let asked = self.plan.indexes.iter().map(|index| self.names("", index));
        for columns in asked.chain(["onecdc_hash".to_owned(), "onecdc_stamp".to_owned()]) {
            sql += &format!("create index on {name} ({columns});");
        }
        session.run(format!("{sql} analyze {name}")).await
    }

    pub(super) async fn create_images(&self, session: &mut Session, images: &str) -> Result<()> {
        let create = format!(
            "create table {images} as
                select onecdc_stamp as onecdc_to, onecdc_stamp, {} from {} with no data;
             alter table {images} replica identity full;
             create index on {images} (onecdc_to)",
            self.names("", &self.all()),
            self.name
        );
        session.run(create).await
    }

    /// Has the mart built anew after anybody else has written its rows. Purges delete flagged ones.
    pub(super) async fn watch_edits(&self, session: &mut Session, home: &Home) -> Result<()> {
        let watch = format!(
            "create or replace trigger onecdc_note_edit after insert or update or truncate on {name}
                when ({is_by_hand}) {note};
             create or replace trigger onecdc_note_delete after delete on {name}
                for each row when (not old.onecdc_is_deleted and {is_by_hand}) {note}",
            name = self.name,
            is_by_hand = "current_setting('onecdc.is_mart', true) is distinct from 'on'",
            note = home.database.sql("execute function @.onecdc_note_edited_mart()").0,
        );
        session.run(watch).await
    }

    /// Makes all its rows equal to `results`.
    pub(super) async fn merge(&self, session: &mut Session, results: &str) -> Result<Merged> {
        let steps = format!(
            "with counted as materialized (select *, 1 as count from ({}) as t),
             stored as (select *, ctid as onecdc_place from {})",
            self.hashed(&format!("({results}\n)"), ""),
            self.name
        );
        self.write(session, steps).await
    }

    /// Adds and removes the rows of `onecdc_delta`, which `with` defines.
    pub(super) async fn apply(&self, session: &mut Session, with: &str) -> Result<Merged> {
        let (places, own) = (list(self.places(&self.all())), self.names("", &self.all()));
        let steps = format!(
            r#"{with}, moved as materialized ({}), stored as materialized ({}), counted as materialized (
                select distinct on (image) hash, {places}, sum({SIGN}) over (partition by image) as count
                from (
                    select *, row({places})::text collate "C" as image from (
                        table moved
                        union all select onecdc_hash, {own}, 1 from stored where not onecdc_is_deleted
                    ) as t
                ) as t
             )"#,
            self.hashed("onecdc_delta", &format!(", {SIGN}")),
            probed(self.name, "moved as moved (onecdc_hash)"),
        );
        self.write(session, steps).await
    }

    /// Selects the hash of the key, the mart's columns by their places and in their types, and `more`.
    fn hashed(&self, rows: &str, more: &str) -> String {
        let (columns, places) = (&self.plan.columns, self.places(&self.all()));
        let typed = places
            .iter()
            .zip(columns)
            .map(|(place, it)| format!("{place}::{} as {place}", it.sql_type));
        format!(
            "select {} as hash, * from (select {}{more} from {rows} as t ({})) as t",
            hash(&self.places(&self.plan.key)),
            list(typed),
            list(&places)
        )
    }

    async fn write(&self, session: &mut Session, steps: String) -> Result<Merged> {
        let row = session.row(steps + &self.merging()).await?;
        let (rows, duplicate, is_sound) = FromRow::from_row(&row).explain()?;
        Ok(Merged { rows, duplicate, is_sound })
    }

    /// Flags the keys that an earlier table with the same key had, and this one lacks.
    pub(super) async fn inherit_deletions(&self, session: &mut Session, old: &str) -> Result<()> {
        let (name, stamp, key) = (self.name, literal(self.stamp), &self.plan.key);
        let inherit = format!(
            "insert into {name} ({columns}, onecdc_hash, onecdc_stamp, onecdc_is_deleted)
             select {columns}, onecdc_hash, {stamp}::timestamptz, true from (
                select {columns}, onecdc_hash from {old}
                except select {columns}, onecdc_hash from {name}
             ) as vanished",
            columns = self.names("", key),
        );
        session.run(inherit).await
    }

    /// Follows the steps `counted`, the rows that should be there, and `stored`, those that are.
    ///
    /// A full join is never a nested loop, so this stays linear however wrong the estimates are.
    /// Rows are compared byte by byte, which works for every type. They are written by `ctid`: a
    /// join on their id would be planned as a walk over its whole index.
    fn merging(&self) -> String {
        let Self { plan, name, is_first_build, .. } = self;
        let (all, key) = (self.all(), &plan.key);
        let (columns, stamp) =
            (self.names("", &all), format!("{}::timestamptz", literal(self.stamp)));
        let fresh = |columns: &[usize]| list(columns.iter().map(|at| format!("fresh.c{at}")));
        let imaged = self.images.map(|images| {
            format!(
                ", imaged as (
                    insert into {images} select {stamp}, onecdc_stamp, {columns} from {name}
                    where ctid = any (array(select onecdc_place from difference)) and not onecdc_is_deleted
                 )"
            )
        });
        let shown = |&at: &usize| {
            format!(
                "{}, quote_nullable(fresh.c{at})",
                literal(&format!(", {} = ", plan.columns[at].name))
            )
        };
        format!(
            ", fresh as not materialized (select * from counted where count > 0), difference as materialized (
                select fresh.*, stored.onecdc_place
                from fresh full join stored on stored.onecdc_hash = fresh.hash
                    and row({stored_key}) is not distinct from row({fresh_key})
                where case
                    when fresh.hash is null then not stored.onecdc_is_deleted
                    when stored.onecdc_is_deleted is not false then true
                    else not record_image_eq(row({stored_all}), row({fresh_all}))
                end
             ), flagged as (
                update {name} as stored
                set (onecdc_stamp, onecdc_is_deleted, onecdc_is_new, onecdc_is_from_load)
                    = ({stamp}, true, false, false)
                from difference as fresh
                where stored.ctid = fresh.onecdc_place and fresh.hash is null
             ), updated as (
                update {name} as stored
                set ({columns}, onecdc_stamp, onecdc_is_deleted, onecdc_is_new, onecdc_is_from_load)
                    = ({fresh_all}, {stamp}, false, false, false)
                from difference as fresh
                where stored.ctid = fresh.onecdc_place and fresh.hash is not null
             ), inserted as (
                insert into {name}
                    ({columns}, onecdc_hash, onecdc_stamp, onecdc_is_new, onecdc_is_from_load)
                select {fresh_all}, hash, {stamp}, true, {is_first_build}
                from difference as fresh where onecdc_place is null
             ) {imaged}
             select (select count(*) from difference), (
                select substr(concat({shown}), 3) from fresh
                group by hash, {fresh_key} having sum(count) > 1 limit 1
             ), not exists (select from counted where count < 0)",
            imaged = imaged.unwrap_or_default(),
            stored_key = self.names("stored.", key),
            stored_all = self.names("stored.", &all),
            fresh_key = fresh(key),
            fresh_all = fresh(&all),
            shown = list(key.iter().map(shown)),
        )
    }

    fn all(&self) -> Vec<usize> {
        (0..self.plan.columns.len()).collect()
    }

    fn places(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|at| format!("c{at}")).collect()
    }

    fn names(&self, prefix: &str, columns: &[usize]) -> String {
        let name = |&at: &usize| format!("{prefix}{}", identifier(&self.plan.columns[at].name));
        list(columns.iter().map(name))
    }
}
