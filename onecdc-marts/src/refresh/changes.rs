//! The rows that have changed since a mart last looked.
//!
//! Stamps rise in commit order. So a snapshot differs from an earlier one by the rows with later
//! stamps, and by the images that ended later and had begun by then.
//!
//! These statements are the same for each refresh, so their plans are kept.

use std::collections::BTreeMap;

use onecdc_core::Result;
use onecdc_query::sql::{identifier, list, literal};
use onecdc_sink_postgres::extension::Images;
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::session::Session;
use crate::algebra::{Changed, MAX_CHANGES};
use crate::failure::Explain;
use crate::home::Home;
use crate::plan::{Followed, Plan};
use crate::source::Source;

/// So many changes are never worth a build, however small the table seems.
const FEW_CHANGES: usize = 10_000;

/// For each followed source, by its qualified name, the last stamp that has been seen.
pub(super) type Positions = BTreeMap<String, String>;

/// How the followed sources stand in one snapshot.
pub(super) struct Heads<'a>(Vec<Head<'a>>);

struct Head<'a> {
    place: usize,
    source: &'a Source,
    followed: &'a Followed,
    stamp: String,
    /// `None` unless there are later stamps.
    seen: Option<String>,
    /// The qualified name of its images.
    images: Option<String>,
    /// Whether they tell all since `seen`.
    are_whole: bool,
}

pub(super) enum Changes {
    /// No row has been written.
    None,
    /// By the source's place, with the table of its images. A row counts only if a column that is
    /// read has changed.
    Listed(BTreeMap<usize, (Changed, String)>),
    /// They are too many, or their images are lost.
    Unknown,
}

impl<'a> Heads<'a> {
    /// With no positions, the sources are about to be read whole.
    pub(super) async fn read(
        home: &Home,
        plan: &'a Plan,
        seen: Option<&Positions>,
        session: &mut Session,
    ) -> Result<Self> {
        let marts = home.database.sql("@.onecdc_marts").0;
        let select = |(at, (place, followed)): (usize, (&usize, &Followed))| {
            let source = &plan.sources[*place];
            let (schema, table) = (&source.name.schema, &source.name.table);
            let stamp = match seen {
                Some(_) => "stamp".to_owned(),
                // A row that was given a later stamp by hand would be taken in twice.
                None => format!(
                    "case when (select max({}) from {}) > stamp then '-infinity' else stamp end",
                    source.stamp(),
                    source.storage()
                ),
            };
            let own = format!("{}.onecdc_source", identifier(schema));
            let (images, since, from) = match &followed.images {
                _ if source.is_mart() => {
                    let name = list([schema, table].map(|part| literal(part)));
                    let row = format!("{marts} where (schema_name, name) = ({name})");
                    ("images".into(), "images_since".into(), row)
                }
                Some(images) => (literal(images.table()), images.whole_since(), own),
                None => ("null".into(), "null".into(), own),
            };
            let seen = format!("($1::text[])[{}]::timestamptz", at + 1);
            format!(
                "select {place}, ({stamp})::text, stamp > {seen}, {images}::text,
                    case when stamp > {seen} then {since} <= {seen} end is true from {from}"
            )
        };
        let selects = Vec::from_iter(plan.followed.iter().enumerate().map(select));
        if selects.is_empty() {
            return Ok(Self(Vec::new()));
        }
        let seen = |place: usize| {
            let position = seen.and_then(|seen| seen.get(&plan.sources[place].qualified()));
            position.map_or("-infinity".to_owned(), String::clone)
        };
        let read = sqlx::query_as(AssertSqlSafe(selects.join(" union all ")));
        let read = read.bind(Vec::from_iter(plan.followed.keys().copied().map(seen)));
        let head = |(place, stamp, has_moved, images, are_whole): (i32, _, bool, _, _)| {
            let place = place as usize;
            let (source, followed) = (&plan.sources[place], &plan.followed[&place]);
            let seen = has_moved.then(|| seen(place));
            Head { place, source, followed, stamp, seen, images, are_whole }
        };
        let rows = read.fetch_all(session.connection()).await.explain()?;
        Ok(Self(rows.into_iter().map(head).collect()))
    }

    /// Where the mart stands once it has taken in the snapshot.
    pub(super) fn positions(&self) -> Positions {
        self.0.iter().map(|head| (head.source.qualified(), head.stamp.clone())).collect()
    }

    /// Sequential scans must be off, because a table that was just loaded has no statistics.
    pub(super) async fn changes(&self, session: &mut Session) -> Result<Changes> {
        let (mut listed, mut has_rows) = (BTreeMap::new(), false);
        for (head, seen) in self.0.iter().filter_map(|head| Some((head, head.seen.as_ref()?))) {
            let Some(images) = head.images.as_ref().filter(|_| head.are_whole) else {
                return Ok(Changes::Unknown);
            };
            let written = sqlx::query_as::<_, (bool, String, Option<Uuid>, bool)>(AssertSqlSafe(
                head.select(images),
            ));
            let written = written.bind(seen).fetch_all(session.connection()).await.explain()?;
            if written.iter().any(|row| row.3) {
                return Ok(Changes::Unknown);
            }
            has_rows |= !written.is_empty();
            let rows = written
                .into_iter()
                .filter_map(|(has_come, place, image, _)| Some((has_come, image?, place)));
            listed
                .extend(Changed::net(rows).map(|changed| (head.place, (changed, images.clone()))));
        }
        Ok(if has_rows { Changes::Listed(listed) } else { Changes::None })
    }

    /// Statements that delete the images which every mart has passed. Run them after the commit.
    pub(super) fn trim(&self, home: &Home) -> String {
        let trim = |head: &Head| {
            let passed = home.passed(&head.source.qualified());
            match &head.followed.images {
                Some(images) => images.trim(&passed),
                None => Some(Images::delete(head.images.as_ref()?, &passed)),
            }
        };
        self.0.iter().filter(|head| head.seen.is_some()).filter_map(trim).collect()
    }
}

impl Head<'_> {
    /// For each row that was written after `$1`: whether it came, its `ctid`, a digest of what is read
    /// of it if it counts, and whether it is one too many.
    fn select(&self, images: &str) -> String {
        let (source, seen) = (self.source, "$1::text::timestamptz");
        let (table, stamp, is_live) = (source.storage(), source.stamp(), source.is_live());
        let column = |name: &String| format!("{}::{}", identifier(name), source.type_of(name));
        let digest =
            format!("md5(row({})::text)::uuid", list(self.followed.columns.iter().map(column)));
        let written = |has_come, counts: &str, table: &str, stamp: &str| {
            format!(
                "(select {has_come}, ctid::text, case when {counts} then {digest} end,
                    row_number() over (order by {stamp} rows current row) = (table size)
                  from {table} where {stamp} > {seen} order by {stamp} limit (table size))"
            )
        };
        format!(
            "with size as (
                select least(greatest(reltuples / 3, {FEW_CHANGES}), {MAX_CHANGES})::integer
                from pg_class where oid = {}::regclass
             ) {} union all {}",
            literal(&table),
            written(true, is_live, &table, stamp),
            written(false, &format!("({stamp} > {seen}) is not true"), images, "onecdc_to")
        )
    }
}
