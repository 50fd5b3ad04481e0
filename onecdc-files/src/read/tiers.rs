//! Names the columns from the lines of a header.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use onecdc_core::Result;

use super::Row;
use super::row::address;
use super::words::{self, Measure};
use crate::bad_file;
use crate::names::{fold, tidy};

const MAX_COLUMNS: usize = 1000;

/// A column of the flat table.
#[derive(Debug, Clone)]
pub(crate) struct Heading {
    pub(crate) name: String,
    /// The cells that the name was joined from, top first.
    pub(crate) parts: Vec<String>,
    /// Its place in a row.
    pub(super) place: usize,
    /// Whether it holds the names of groups.
    pub(super) is_group: bool,
}

/// The cells of a header, line by line.
pub(super) struct Tiers(Vec<Vec<Span>>);

struct Span {
    places: RangeInclusive<usize>,
    name: String,
}

impl Heading {
    /// What a setting may call it: its name, or that of its lowest tier.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(self.parts.last()).map(String::as_str)
    }
}

impl Tiers {
    pub(super) fn new(rows: &[Row]) -> Result<Self> {
        rows.iter().try_for_each(|row| check_width(row.filled().count(), row.line))?;
        let has_merges = rows.iter().any(|row| !row.merges.is_empty());
        let span = |tier: usize, place: usize, cell: &str| {
            let merge = rows[tier].merges.iter().find(|merge| merge.place == place);
            // With no merges to tell, a name reaches over the unnamed cells that have names below.
            let is_named_below =
                |place| rows[tier + 1..].iter().any(|row| !row.cell(place).is_empty());
            let is_reached = |place: &usize| {
                rows[..=tier].iter().all(|row| row.cell(*place).is_empty())
                    && is_named_below(*place)
            };
            let last = match merge {
                Some(merge) => merge.last_place,
                None if has_merges || !is_named_below(place) => place,
                None => (place + 1..).take_while(is_reached).last().unwrap_or(place),
            };
            let name =
                tidy(cell.strip_suffix(" 00:00:00").filter(|_| rows.len() > 1).unwrap_or(cell));
            Span { places: place..=last, name }
        };
        let tier = |(tier, row): (usize, &Row)| {
            row.placed().map(|(place, cell)| span(tier, place, cell)).collect()
        };
        Ok(Self(rows.iter().enumerate().map(tier).collect()))
    }

    /// The places at which a name begins.
    pub(super) fn places(&self) -> BTreeSet<usize> {
        self.0.iter().flatten().map(|span| *span.places.start()).collect()
    }

    /// The places whose numbers are identifiers, such as `ИНН`, and no quantities.
    pub(super) fn codes(&self) -> BTreeSet<usize> {
        let is_code = |(_, name): &(usize, &str)| words::measure(name) == Measure::Identifier;
        self.places()
            .into_iter()
            .filter(|place| self.stack(*place).last().is_some_and(is_code))
            .collect()
    }

    /// The names above a place, top first, each with the place at which it begins.
    pub(super) fn stack(&self, place: usize) -> Vec<(usize, &str)> {
        let spans = self.0.iter().flatten().filter(|span| span.places.contains(&place));
        let mut stack = Vec::from_iter(spans.map(|span| (*span.places.start(), &*span.name)));
        stack.dedup_by_key(|(_, name)| *name);
        stack
    }

    /// A column for each place. Above `labels`, the upper tiers name groups and are not joined.
    pub(super) fn headings(&self, labels: &BTreeSet<usize>) -> Vec<Heading> {
        let heading = |place| {
            let stack = self.stack(place);
            let is_joined = |(tier, (start, _)): &(usize, &(usize, &str))| {
                tier + 1 == stack.len() || !labels.contains(start)
            };
            let parts = stack.iter().enumerate().filter(is_joined);
            let parts = Vec::from_iter(parts.map(|(_, (_, name))| (*name).to_owned()));
            Heading { name: parts.join(" "), parts, place, is_group: false }
        };
        self.places().into_iter().map(heading).collect()
    }
}

/// `line` is the header's last.
pub(super) fn check_names(headings: &[Heading], line: u64) -> Result<()> {
    check_width(headings.len(), line)?;
    let mut seen = HashSet::new();
    match headings.iter().find(|heading| !seen.insert(fold(&heading.name))) {
        Some(Heading { name, place, .. }) => Err(bad_file(format!(
            "line {line}: two columns are named {name:?}, the second in cell {}",
            address(*place, line)
        ))
        .with_remedy(
            "Rename one or, if the header has several lines, set `header_line` and `header_rows`",
        )),
        None => Ok(()),
    }
}

fn check_width(columns: usize, line: u64) -> Result<()> {
    if columns <= MAX_COLUMNS {
        return Ok(());
    }
    Err(bad_file(format!("line {line}: the header has more than {MAX_COLUMNS} columns")))
}
