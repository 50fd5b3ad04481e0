//! A sheet's outline: each level of grouping becomes a column of the rows under it.

use std::collections::{BTreeSet, HashSet};
use std::mem;

use onecdc_core::{Error, Result};

use super::classify::classify;
use super::row::{MAX_ROW_BYTES, address};
use super::spelling::Spelling;
use super::sums::{Checkpoint, Loaded, has_amounts};
use super::tiers::Tiers;
use super::words::{self, Label};
use super::{Heading, Row, Rows, totals};
use crate::names::fold;
use crate::{Dialect, bad_file};

/// The most that is held in memory of a sheet whose groups are named below their rows.
const MAX_HELD_BYTES: usize = 128 << 20;
pub(super) const NOT_GROUPS: &str = "If every line is data, set `groups = false`";
const ACCEPT: &str = "Change the report or, if its preview is right, set `groups = true`";

pub(super) struct Groups {
    /// The outline level of the outermost groups.
    base: u8,
    depth: usize,
    /// Where the rows of groups hold their names and other text.
    pub(super) labels: BTreeSet<usize>,
    /// Where numbers are identifiers.
    codes: BTreeSet<usize>,
    /// Whether the header names each level, and then the rows.
    has_named_levels: bool,
    /// Whether a group has held the sums of its rows.
    has_sums: bool,
    /// The first sign that the outline means something else, or that its groups lose something.
    pub(super) doubt: Option<Error>,
    /// The cells of groups that have columns of their own.
    copied: Vec<Copied>,
    /// The groups that the next row may be in, outermost first.
    open: Vec<(Row, Checkpoint)>,
}

struct Copied {
    level: usize,
    from: usize,
    to: usize,
}

impl Groups {
    /// `body` holds the first rows under the header. If groups are named below their rows, it is
    /// given all the others, and each name is moved above.
    pub(super) fn find(
        body: &mut Vec<Row>,
        rows: &mut dyn Rows,
        tiers: &Tiers,
        dialect: &Dialect,
    ) -> Result<Option<Self>> {
        let is_total = |row: &Row| totals::label(row, dialect) == Some(Label::Total);
        // A total above all rows has no other group or total beside it.
        let is_group = |index: usize| {
            let (row, below) = (&body[index], &body[index + 1..]);
            let peer =
                below.iter().position(|next| next.level <= row.level).filter(|peer| *peer > 0);
            let has_rows =
                |peer: usize| below.get(peer + 1).is_some_and(|next| next.level > row.level);
            !totals::is_stated(row, dialect)
                && peer.is_some_and(|peer| is_total(&below[peer]) || has_rows(peer))
        };
        let first = (0..body.len()).find(|index| !is_total(&body[*index]) || is_group(*index));
        let Some(first) = first.filter(|_| dialect.groups != Some(false)) else { return Ok(None) };
        let (least, most) = rows.levels_from(body[first].line);
        if first == 0 && body[0].level > least && !raise_names(body, rows, dialect)? {
            return Ok(None);
        }
        let base = body[first].level;
        if most <= base {
            return Ok(None);
        }
        let mut labels = BTreeSet::from_iter(tiers.places().first().copied());
        for pair in body.windows(2).filter(|pair| pair[1].level > pair[0].level) {
            let texts = pair[0].placed().filter(|(_, cell)| is_label(cell, dialect));
            labels.extend(texts.map(|(place, _)| place));
        }
        let depth = usize::from(most - base);
        let named = labels.first().map_or(0, |first| tiers.stack(*first).len());
        let misnamed = "the outline has more levels than the header names, as with folders";
        Ok(Some(Self {
            base,
            depth,
            codes: tiers.codes(),
            has_named_levels: named == depth + 1,
            has_sums: false,
            doubt: (2..=depth).contains(&named).then(|| bad_file(misnamed).with_remedy(ACCEPT)),
            labels,
            copied: Vec::new(),
            open: Vec::new(),
        }))
    }

    /// Whether a row with rows under it is their group. A firm may be called `Итог`.
    pub(super) fn may_be_headed_by(&self, row: &Row, dialect: &Dialect) -> bool {
        totals::label(row, dialect) != Some(Label::Total)
            || (row.level >= self.base && !totals::is_stated(row, dialect))
    }

    /// The columns that groups add to `details`. Their places follow `width`.
    pub(super) fn add_columns(
        &mut self,
        tiers: &Tiers,
        details: &[Heading],
        body: &[Row],
        width: usize,
    ) -> Vec<Heading> {
        let mut taken =
            HashSet::<String>::from_iter(details.iter().map(|heading| fold(&heading.name)));
        let is_leaf =
            |index: &usize| body.get(index + 1).is_none_or(|next| next.level <= body[*index].level);
        let leaves = (0..body.len()).filter(is_leaf).map(|index| &body[index]);
        let leaves = Vec::from_iter(leaves.filter(|row| row.level > self.base));
        let first = self.labels.first().copied().unwrap_or(0);
        let mut headings = Vec::new();
        for level in 0..self.depth {
            let group = (0..body.len()).filter(|index| !is_leaf(index)).map(|index| &body[index]);
            let mut group =
                group.filter(|row| usize::from(row.level.saturating_sub(self.base)) == level);
            let own =
                group.find_map(|row| row.placed().find(|(place, _)| self.labels.contains(place)));
            let own = own.map_or(first, |(place, _)| place);
            for &from in &self.labels {
                let stack = tiers.stack(from);
                let name =
                    stack.get(level).filter(|(start, _)| *start == from && level + 1 < stack.len());
                // A column that rows leave empty is their group's already.
                let is_shared = leaves.iter().any(|row| !row.cell(from).is_empty());
                if name.is_none() && !(from == own && (is_shared || stack.is_empty())) {
                    continue;
                }
                let name = match name.filter(|(_, name)| taken.insert(fold(name))) {
                    Some((_, name)) => (*name).to_owned(),
                    None if from == own => format!("group_{}", level + 1),
                    None => format!("group_{} {}", level + 1, name.map_or("", |(_, name)| name)),
                };
                let place = width + headings.len();
                self.copied.push(Copied { level, from, to: place });
                headings.push(Heading { name, parts: Vec::new(), place, is_group: true });
            }
        }
        headings
    }

    /// Whether the row names a group again below its rows, with their sums.
    pub(super) fn is_repeated_by(&self, row: &Row, loaded: Loaded) -> bool {
        let is_same = |(group, _): &&(Row, Checkpoint)| {
            group.level == row.level && group.label() == row.label()
        };
        let same = self.open.iter().find(is_same);
        same.is_some_and(|(_, start)| start.compare(row, loaded).holds_sums())
    }

    /// Ends and checks the groups that a row of this level is not in.
    pub(super) fn close(&mut self, level: u8, loaded: Loaded) -> Result<()> {
        while let Some((mut group, start)) = self.open.pop_if(|(group, _)| group.level >= level) {
            // A group's name can be a number, as an account's is.
            let texts = group.filled().filter(|cell| is_label(cell, loaded.dialect)).count();
            if let Some(&place) = self.labels.first() {
                group.set(place, "");
            }
            let found = start.compare(&group, loaded);
            if let Some(fault) = found.fault {
                let remedy = "If the column does not add up, list it in `non_additive`";
                return Err(fault.with_remedy(format!("{remedy}. {NOT_GROUPS}")));
            }
            // People also fold rows of a plain list away, under a row like any other.
            let is_report = self.has_named_levels || self.has_sums || found.has_average;
            let has_numbers = has_amounts(&group, loaded);
            if found.equal == 0 && (texts > 1 || !is_report) && has_numbers {
                let cause =
                    format!("line {} heads a group, but holds no sum of its rows", group.line);
                let remedy = "Otherwise, list the columns of its numbers in `non_additive`";
                return Err(bad_file(cause).with_remedy(format!("{NOT_GROUPS}. {remedy}")));
            }
            let line = group.line;
            if let Some(place) = found.lost_ratio {
                let cause = format!("only a group has the number in {}", address(place, line));
                self.doubt.get_or_insert(bad_file(cause + ", so it is lost").with_remedy(ACCEPT));
            } else if has_numbers && !(found.has_amount || self.has_sums || self.has_named_levels) {
                let cause = format!("line {line} is left out, but may be a row of a price list");
                let remedy = format!("{NOT_GROUPS}, or else `groups = true`");
                self.doubt.get_or_insert(bad_file(cause).with_remedy(remedy));
            }
            self.has_sums |= found.is_striking || (found.equal > 0 && found.rows > 1);
        }
        Ok(())
    }

    pub(super) fn open(&mut self, row: &Row, loaded: Loaded) {
        self.open.push((row.clone(), Checkpoint::new(loaded)));
    }

    /// Gives a row the names of its groups, and their text for the cells that it leaves empty.
    pub(super) fn fill(&self, row: &mut Row, dialect: &Dialect) -> Result<()> {
        // What stands among the warehouses is a warehouse, even with no goods under it.
        if self.has_named_levels && row.level == self.base {
            for copied in self.copied.iter().filter(|copied| copied.level == 0) {
                let name = row.cell(copied.from).to_owned();
                row.set(copied.to, &name);
                row.set(copied.from, "");
            }
        }
        for (group, _) in self.open.iter().rev() {
            let level = usize::from(group.level.saturating_sub(self.base));
            let copied = || self.copied.iter().filter(|copied| copied.level == level);
            copied().for_each(|copied| row.set(copied.to, group.cell(copied.from)));
            for (place, cell) in group.placed() {
                let is_text = self.labels.first() == Some(&place)
                    || self.codes.contains(&place)
                    || is_label(cell, dialect);
                if is_text
                    && row.cell(place).is_empty()
                    && copied().all(|copied| copied.from != place)
                {
                    row.set(place, cell);
                }
            }
            if row.text.len() > MAX_ROW_BYTES {
                return Err(bad_file("with its groups, the row is longer than 16 MB"));
            }
        }
        Ok(())
    }
}

fn is_label(cell: &str, dialect: &Dialect) -> bool {
    !matches!(classify(cell, dialect), Spelling::Number(_) | Spelling::Blank | Spelling::Lost)
}

/// Moves each group's row from below its rows to above them. False if those are all subtotals.
fn raise_names(body: &mut Vec<Row>, rows: &mut dyn Rows, dialect: &Dialect) -> Result<bool> {
    let (mut row, mut bytes) = (Row::default(), 0);
    while rows.next_filled(&mut row)? {
        bytes += row.bytes();
        if bytes > MAX_HELD_BYTES {
            return Err(bad_file(
                "its groups end with their sums, and it is too large to turn over",
            )
            .with_remedy("Put the sums above the rows, or set `groups = false`"));
        }
        body.push(mem::take(&mut row));
    }
    name_subtotals(body, dialect);
    // The line at which each row's group begins, and the rows that no group has taken yet.
    let (mut starts, mut loose, mut has_names) = (Vec::new(), Vec::<(u8, u64)>::new(), false);
    for row in body.iter() {
        let mut start = row.line;
        if totals::label(row, dialect).is_some() {
            loose.retain(|(level, _)| *level <= row.level);
        }
        while let Some((_, first)) = loose.pop_if(|(level, _)| *level > row.level) {
            (start, has_names) = (first, true);
        }
        loose.push((row.level, start));
        starts.push(start);
    }
    let mut placed = Vec::from_iter(starts.into_iter().zip(mem::take(body)));
    placed.sort_by_key(|(start, row)| (*start, row.level));
    body.extend(placed.into_iter().map(|(_, row)| row));
    Ok(has_names)
}

/// Turns `Итого по Склад 1` below its rows into the group `Склад 1`, unless they have that name.
fn name_subtotals(body: &mut [Row], dialect: &Dialect) {
    let mut detail = None;
    for index in 0..body.len() {
        let row = &body[index];
        let first = row.placed().next();
        if totals::label(row, dialect).is_none() {
            detail = Some(index);
        } else if let Some(detail) = detail.map(|detail| &body[detail])
            && body[index - 1].level > row.level
            && let Some((place, label)) = first
            && let Some(name) = words::group_in_subtotal(label).map(str::to_owned)
            && !detail.filled().any(|cell| name.ends_with(cell) && is_label(cell, dialect))
        {
            body[index].set(place, &name);
        }
    }
}
