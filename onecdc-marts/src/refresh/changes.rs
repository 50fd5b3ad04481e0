//! The rows that have changed since a mart last looked.
//!
//! Stamps rise in commit order. So a snapshot differs from an earlier one by the rows with later
//! stamps, and by the images that ended later and had begun by then.

use std::collections::BTreeMap;

use onecdc_core::Result;
use onecdc_sink_postgres::extension::{Images, identifier, literal};
use sqlx::Row;

use super::session::{Session, by_index};
use crate::algebra::{Changed, SIGN, list, net};
use crate::failure::Explain;
use crate::home::Home;
use crate::plan::{Followed, Plan};
use crate::source::Source;

/// A build is the better way for more changed rows of one table.
const MAX_ROWS: usize = 500_000;
/// So many changes are never worth a build, however small the table seems.
const FEW_ROWS: usize = 10_000;

/// For each followed source, by its qualified name, the last stamp that has been seen.
pub(super) type Positions = BTreeMap<String, String>;

/// How the followed sources stand in one snapshot.
pub(super) struct Heads<'a>(Vec<Head<'a>>);

struct Head<'a> {
    place: usize,
    source: &'a Source,
    followed: &'a Followed,
    stamp: String,
    /// As a literal.
    seen: String,
    has_moved: bool,
    /// The qualified name of its images, and whether they tell all since `seen`.
    images: Option<(String, bool)>,
}

pub(super) enum Changes {
    /// No row has been written.
    None,
    /// By the source's place. A row counts only if a column that is read has changed.
    Listed(BTreeMap<usize, Changed>),
    /// They are too many, or their images are lost.
    Unknown,
}

impl<'a> Heads<'a> {
    /// A source in which nothing has been `seen` is about to be read whole.
    pub(super) async fn read(
        home: &Home,
        plan: &'a Plan,
        seen: &Positions,
        session: &mut Session,
    ) -> Result<Self> {
        let marts = home.database.sql("@.onecdc_marts").0;
        let seen = |source: &Source| seen.get(&source.qualified()).map(|stamp| literal(stamp));
        let select = |(place, followed): (&usize, &Followed)| {
            let source = &plan.sources[*place];
            let (schema, table) = (&source.name.schema, &source.name.table);
            let (stamp, seen) = match seen(source) {
                Some(seen) => ("stamp".to_owned(), seen),
                // A row that was given a later stamp by hand would be taken in twice.
                None => {
                    let last = format!("select max({}) from {}", source.stamp(), source.storage());
                    (
                        format!("case when ({last}) > stamp then '-infinity' else stamp end"),
                        "stamp".to_owned(),
                    )
                }
            };
            let rest = match &followed.images {
                _ if source.is_mart() => format!(
                    "images, images_since <= {seen} from {marts} where (schema_name, name) = ({}, {})",
                    literal(schema),
                    literal(table)
                ),
                Some(it) => {
                    format!(
                        "{}, {} <= {seen} from {}.onecdc_source",
                        literal(it.table()),
                        it.whole_since(),
                        identifier(schema)
                    )
                }
                None => format!("null, false from {}.onecdc_source", identifier(schema)),
            };
            format!("select {place}, ({stamp})::text, stamp > {seen}, {rest}")
        };
        let selects = Vec::from_iter(plan.followed.iter().map(select));
        let mut heads = Vec::new();
        for row in session.rows(selects.join(" union all ")).await? {
            let place = row.try_get::<i32, _>(0).explain()? as usize;
            let (source, is_whole) =
                (&plan.sources[place], row.try_get::<Option<bool>, _>(4).explain()?);
            heads.push(Head {
                place,
                source,
                followed: &plan.followed[&place],
                stamp: row.try_get(1).explain()?,
                seen: seen(source).unwrap_or_default(),
                has_moved: row.try_get(2).explain()?,
                images: row
                    .try_get::<Option<String>, _>(3)
                    .explain()?
                    .map(|it| (it, is_whole == Some(true))),
            });
        }
        Ok(Self(heads))
    }

    /// Where the mart stands once it has taken in the snapshot.
    pub(super) fn positions(&self) -> Positions {
        self.0.iter().map(|head| (head.source.qualified(), head.stamp.clone())).collect()
    }

    pub(super) async fn changes(&self, session: &mut Session) -> Result<Changes> {
        let moved = self.0.iter().filter(|head| head.has_moved);
        let moved = moved.map(|head| Some((head, &head.images.as_ref().filter(|it| it.1)?.0)));
        let Some(moved) = moved.collect::<Option<Vec<_>>>() else { return Ok(Changes::Unknown) };
        let selects: String = moved.iter().map(|(head, images)| head.select(images)).collect();
        let (mut listed, mut has_rows) = (BTreeMap::new(), false);
        for ((head, images), row) in moved.iter().zip(session.rows(by_index(&selects)).await?) {
            if row.try_get(3).explain()? {
                return Ok(Changes::Unknown);
            }
            has_rows |= row.try_get::<bool, _>(2).explain()?;
            let places = [row.try_get(0).explain()?, row.try_get(1).explain()?];
            listed.extend(Changed::new(places, images).map(|changed| (head.place, changed)));
        }
        Ok(if has_rows { Changes::Listed(listed) } else { Changes::None })
    }

    /// Statements that delete the images which every mart has passed. Run them after the commit.
    pub(super) fn trim(&self, home: &Home, is_build: bool) -> String {
        let marts = home.database.sql("@.onecdc_marts").0;
        let trim = |head: &Head| {
            let name = literal(&head.source.qualified());
            let passed = format!("(select min((positions ->> {name})::timestamptz) from {marts})");
            match &head.followed.images {
                Some(images) => images.trim(&passed),
                None => Some(Images::delete(&head.images.as_ref()?.0, &passed)),
            }
        };
        self.0.iter().filter(|head| head.has_moved || is_build).filter_map(trim).collect()
    }
}

impl Head<'_> {
    /// Gives the two columns of [`net`], whether any row was written, and whether too many were.
    fn select(&self, images: &str) -> String {
        let Self { source, seen, .. } = self;
        let (table, stamp, is_live) = (source.storage(), source.stamp(), source.is_live());
        let column = |name: &String| format!("{}::{}", identifier(name), source.type_of(name));
        let image = format!("row({})::text", list(self.followed.columns.iter().map(column)));
        format!(
            "with size as (
                select least(greatest(reltuples / 3, {FEW_ROWS}), {MAX_ROWS})::integer as most
                from pg_class where oid = {}::regclass
             ), written as materialized ((
                select ctid as place, 1 as {SIGN}, {image} as image, {is_live} as counts
                from {table} where {stamp} > {seen} order by {stamp} limit (table size)
             ) union all (
                select ctid, -1, {image}, ({stamp} > {seen}) is not true
                from {images} where onecdc_to > {seen} order by onecdc_to limit (table size)
             ))
             select *, exists (table written),
                exists (select from written group by {SIGN} having count(*) = (table size))
             from ({}) as net;",
            literal(&table),
            net("written where counts")
        )
    }
}
