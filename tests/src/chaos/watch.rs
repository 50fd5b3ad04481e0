//! A reader that checks the replica while it is being written.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use onecdc_sim::{ITEMS, ORDERS, SALES, Snapshot, VERSION};

use super::TWINS;
use crate::names::Names;
use crate::stand::{SCHEMA, Stand};

const LINES: &str = "Document_ЗаказКлиента_Товары";

/// A table, the key of an entry, and a line number, which is 0 for the entry's own row.
type Place = (String, String, u32);

#[derive(Clone, Copy, Debug)]
struct Seen {
    version: u64,
    kopecks: i64,
    is_flagged: bool,
    is_from_feed: bool,
}

type View = BTreeMap<Place, Seen>;

pub(super) struct Watch<'a> {
    stand: &'a Stand,
    query: String,
    last_history_version: u64,
    previous: View,
    pub(super) reads: usize,
    pub(super) doubtful_rows: usize,
}

impl<'a> Watch<'a> {
    pub(super) async fn new(stand: &'a Stand, history: &Snapshot) -> Result<Self> {
        let names = Names::read(&stand.db, SCHEMA).await?;
        let select = |object: &str, amount: &str| {
            let column = |field| names.column(object, field);
            let table = names.table(object).with_context(|| format!("{object} has no table"))?;
            let key = column("Ref_Key").or(column("Recorder")).context("a table has no key")?;
            let [line, version, amount] =
                ["LineNumber", VERSION, amount].map(|field| column(field).unwrap_or("0"));
            Ok(format!(
                "select '{object}', {key}, {line}, {version}, ({amount} * 100)::bigint, \
                 is_deleted_or_empty, exchange_message_no > 0 from {table}"
            ))
        };
        let tables =
            [ITEMS, LINES, SALES, TWINS[0], TWINS[1]].map(|object| select(object, "Сумма"));
        let selects = tables.into_iter().chain([select(ORDERS, "СуммаДокумента")]);
        Ok(Self {
            stand,
            // One statement, so one snapshot.
            query: selects.collect::<Result<Vec<_>>>()?.join(" union all "),
            last_history_version: living_versions(history).into_values().max().unwrap_or(0),
            previous: View::new(),
            reads: 0,
            doubtful_rows: 0,
        })
    }

    pub(super) async fn check(&mut self) -> Result<()> {
        // The reader's own connection is among the victims.
        let Ok(rows) = self.stand.db.try_rows(&self.query).await else { return Ok(()) };
        let view: View = rows.iter().map(|row| parse(row)).collect();
        check_whole_packets(&view)?;
        check_whole_entries(&view)?;
        self.check_versions(&view)?;
        self.check_flags(&view)?;
        self.previous = view;
        self.reads += 1;
        Ok(())
    }

    /// A packet that races a page is applied and then settled by a re-read, so the feed may briefly
    /// undo a page. Nothing may undo the feed, and no page another page.
    fn check_versions(&mut self, view: &View) -> Result<()> {
        for (place, before) in &self.previous {
            let now = view.get(place).with_context(|| format!("{place:?} has vanished"))?;
            if now.version < before.version {
                let is_doubtful = now.is_from_feed && !before.is_from_feed;
                ensure!(is_doubtful, "{place:?} went back from {before:?} to {now:?}");
                self.doubtful_rows += 1;
            }
        }
        Ok(())
    }

    /// A flagged row must not be the very version that lives in 1C. A doubtful packet can briefly
    /// drop the lines of a newer page, so lines count only if no packet ever carried them.
    fn check_flags(&self, view: &View) -> Result<()> {
        let living = living_versions(&self.stand.base.snapshot_of(&[ITEMS, ORDERS, SALES]));
        for (place @ (_, _, line), seen) in view.iter().filter(|(_, seen)| seen.is_flagged) {
            let counts = *line == 0 || seen.version <= self.last_history_version;
            let is_living = living.get(place) == Some(&seen.version);
            ensure!(!(counts && is_living), "{place:?} is flagged, but lives in 1C: {seen:?}");
        }
        Ok(())
    }
}

fn check_whole_packets(view: &View) -> Result<()> {
    for ((table, key, _), seen) in view {
        if TWINS.contains(&table.as_str()) && seen.is_from_feed {
            let has = |twin: &&str| view.contains_key(&((*twin).to_owned(), key.clone(), 0));
            ensure!(TWINS.iter().all(has), "part of a packet is visible: {table}({key}) is alone");
        }
    }
    Ok(())
}

fn check_whole_entries(view: &View) -> Result<()> {
    let live = || view.iter().filter(|(_, seen)| !seen.is_flagged);
    let mut sets = HashMap::<_, Vec<_>>::new();
    for ((table, key, line), seen) in live().filter(|((_, _, line), _)| *line > 0) {
        sets.entry((table.as_str(), key.as_str())).or_default().push((*line, *seen));
    }
    for (set, rows) in &sets {
        let version = rows[0].1.version;
        let is_whole =
            rows.iter().zip(1..).all(|((line, seen), n)| *line == n && seen.version == version);
        ensure!(is_whole, "part of {set:?} is visible: {rows:?}");
    }
    for ((_, key, _), order) in live().filter(|((table, ..), _)| table == ORDERS) {
        let lines = sets.get(&(LINES, key.as_str())).map_or(&[][..], Vec::as_slice);
        let is_whole = lines.iter().all(|(_, line)| line.version == order.version)
            && lines.iter().map(|(_, line)| line.kopecks).sum::<i64>() == order.kopecks;
        ensure!(is_whole, "order {key} is {order:?}, but its lines are {lines:?}");
    }
    Ok(())
}

fn parse(row: &[Option<String>]) -> (Place, Seen) {
    let text = |index: usize| row[index].as_deref().unwrap_or_default();
    let seen = Seen {
        version: text(3).parse().unwrap_or(0),
        kopecks: text(4).parse().unwrap_or(0),
        is_flagged: text(5) == "t",
        is_from_feed: text(6) == "t",
    };
    ((text(0).to_owned(), text(1).to_owned(), text(2).parse().unwrap_or(0)), seen)
}

fn living_versions(snapshot: &Snapshot) -> HashMap<Place, u64> {
    let rows = snapshot.tables.iter().flat_map(|(name, table)| {
        table.rows.iter().filter(|row| row.live).filter_map(move |row| {
            let field = |name: &str| row.fields.get(name);
            let key = field("Ref_Key").or(field("Recorder"))?.clone();
            let line = field("LineNumber").map_or(Some(0), |line| line.parse().ok())?;
            Some(((name.clone(), key, line), field(VERSION)?.parse().ok()?))
        })
    });
    rows.collect()
}
