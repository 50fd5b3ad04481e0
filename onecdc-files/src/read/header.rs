//! Finds the table in a file: its header below any title, and its rows above any total.

use std::collections::{HashSet, VecDeque};

use onecdc_core::Result;

use super::spelling::{Spelling, classify};
use super::{Row, Rows, fold, tidy};
use crate::{Dialect, bad_file};

/// How many rows are looked at to find the header.
const SAMPLE_ROWS: usize = 100;
const MAX_SAMPLE_BYTES: usize = 1 << 20;
const MAX_COLUMNS: usize = 1000;
const TOTALS: [&str; 3] = ["итого", "всего", "total"];

pub(crate) struct Table<'a> {
    /// Each column's place in a row, and its name.
    pub(crate) columns: Vec<(usize, String)>,
    rows: &'a mut dyn Rows,
    ahead: VecDeque<Row>,
    /// The places before the last column that have no name.
    gaps: Vec<usize>,
    width: usize,
}

impl<'a> Table<'a> {
    pub(crate) fn find(rows: &'a mut dyn Rows, dialect: &Dialect) -> Result<Self> {
        let mut ahead = Vec::new();
        sample(rows, dialect, &mut ahead)?;
        if ahead.is_empty() {
            return Err(bad_file("it is empty").with_remedy("A day with no rows needs a header"));
        }
        let position = position(&ahead, dialect).ok_or_else(|| {
            bad_file("no line looks like a header")
                .with_remedy("Add one, or set `header_line` or `separator`")
        })?;
        let header = &ahead[position];
        let names = header.cells.iter().map(tidy).enumerate();
        let columns: Vec<_> = names.filter(|(_, name)| !name.is_empty()).collect();
        let at_header = |cause| Err(bad_file(format!("line {}: {cause}", header.line)));
        let is_guessed = dialect.separator.is_none() && rows.separator() == Some(b',');
        if is_guessed && may_be_one_column(&ahead, position, dialect) {
            let cause = format!("line {} may be a header, or text with a comma", header.line);
            return Err(bad_file(cause).with_remedy("Set `separator` or `header_line`"));
        }
        if columns.len() > MAX_COLUMNS {
            return at_header(format!("the header has more than {MAX_COLUMNS} columns"));
        }
        let mut seen = HashSet::new();
        if let Some((_, name)) = columns.iter().find(|(_, name)| !seen.insert(fold(name))) {
            return at_header(format!("two columns are named {name:?}"));
        }
        let width = columns.last().map_or(0, |(place, _)| place + 1);
        let gaps = (0..width).filter(|place| header.cell(*place).is_empty()).collect();
        Ok(Self { columns, rows, ahead: ahead.split_off(position + 1).into(), gaps, width })
    }

    pub(crate) fn separator(&self) -> Option<u8> {
        self.rows.separator()
    }

    /// Reads the next row of data into `row`. False at the end.
    pub(crate) fn next(&mut self, row: &mut Row) -> Result<bool> {
        if !self.next_filled(row)? {
            return Ok(false);
        }
        if is_total(row) {
            return self.skip_signatures(row.line).map(|()| false);
        }
        self.check_shape(row).map_err(|error| error.within(format_args!("line {}", row.line)))?;
        Ok(true)
    }

    /// Only remarks of one cell may follow a total. Loading it among rows would double the sums.
    fn skip_signatures(&mut self, total_line: u64) -> Result<()> {
        let mut row = Row::default();
        while self.next_filled(&mut row)? {
            if row.filled().count() > 1 || self.columns.len() == 1 {
                return Err(bad_file(format!("line {total_line} is a total, but rows follow it"))
                    .with_remedy("Save the table without subtotals"));
            }
        }
        tracing::debug!(line = total_line, "left out the total");
        Ok(())
    }

    fn next_filled(&mut self, row: &mut Row) -> Result<bool> {
        match self.ahead.pop_front() {
            Some(ahead) => *row = ahead,
            None => return next_filled(self.rows, row),
        }
        Ok(true)
    }

    fn check_shape(&self, row: &Row) -> Result<()> {
        let (cells, width) = (row.cells.len(), self.width);
        // A sheet does not store its empty cells.
        if cells < width && self.separator().is_some() {
            return Err(bad_file(format!("the row has {cells} cells and the header {width}"))
                .with_remedy("The file may be cut short, or a cell with a line break unquoted"));
        }
        let mut unnamed = self.gaps.iter().copied().chain(width..cells);
        match unnamed.find(|place| !row.cell(*place).is_empty()) {
            Some(place) => Err(bad_file(format!("column {} has a value but no name", place + 1))
                .with_remedy("Name it, quote cells that hold the separator, or set `header_line`")),
            None => Ok(()),
        }
    }
}

/// Collects the first rows that are not blank, from `header_line` on.
pub(super) fn sample(rows: &mut dyn Rows, dialect: &Dialect, sample: &mut Vec<Row>) -> Result<()> {
    let (mut row, mut bytes) = (Row::default(), 0);
    while sample.len() < SAMPLE_ROWS && bytes < MAX_SAMPLE_BYTES && next_filled(rows, &mut row)? {
        if row.line >= dialect.header_line.unwrap_or(0) {
            bytes += row.cells.as_slice().len() + row.cells.len();
            sample.push(row.clone());
        }
    }
    Ok(())
}

/// The header is the first row that is not a caption, provided that it is made of names.
pub(super) fn position(sample: &[Row], dialect: &Dialect) -> Option<usize> {
    let widest = sample.iter().map(|row| row.filled().count()).max()?;
    if dialect.header_line.is_some() {
        return Some(0);
    }
    let values = |row: &Row| {
        row.filled().filter(|cell| !matches!(classify(cell, dialect), Spelling::Text)).count()
    };
    let is_caption = |position: usize| {
        let (row, next) = (&sample[position], sample.get(position + 1));
        let filled = row.filled().count();
        let is_label = |cell: &str| cell.ends_with(':') || cell.starts_with('#');
        let is_above_names = |next: &Row| next.filled().count() >= filled && values(next) == 0;
        let is_set_apart =
            next.is_some_and(|next| next.line > row.line + 1 && is_above_names(next));
        let is_remark = row.filled().any(is_label) || values(row) > 0 || is_set_apart;
        // `Склад:;Основной` is as wide as a table of two columns.
        let labels = Vec::from_iter(row.filled().map(|cell| cell.ends_with(':')));
        if labels == [true, false] && next.is_some_and(is_above_names) {
            return true;
        }
        filled < widest && (filled * 2 <= widest || (filled == 2 && is_remark))
    };
    let position = (0..sample.len()).find(|position| !is_caption(*position))?;
    // Years may name columns. Any other number or date is data.
    let is_name = |cell: &str| {
        let is_year = cell.parse().is_ok_and(|year: u16| (1990..2100).contains(&year));
        is_year || matches!(classify(cell, dialect), Spelling::Text)
    };
    sample[position].filled().all(is_name).then_some(position)
}

/// Where the separator is `;`, commas are not quoted, and one column shows no separator at all.
fn may_be_one_column(sample: &[Row], header: usize, dialect: &Dialect) -> bool {
    let (above, below) = (&sample[..header], &sample[header + 1..]);
    let has_value =
        |row: &Row| row.filled().any(|cell| !matches!(classify(cell, dialect), Spelling::Text));
    above.last().is_some_and(|caption| caption.line + 1 == sample[header].line)
        && above.iter().all(|row| row.cells.len() == 1)
        && !below.iter().any(has_value)
}

fn next_filled(rows: &mut dyn Rows, row: &mut Row) -> Result<bool> {
    while rows.next(row)? {
        if row.filled().next().is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_total(row: &Row) -> bool {
    let word = row.filled().next().unwrap_or("").trim_end_matches(':');
    let lower = || word.chars().flat_map(char::to_lowercase);
    // Total is also a brand, whose row has more words in it.
    let has_words = || row.filled().skip(1).any(|cell| cell.contains(char::is_alphabetic));
    TOTALS.iter().any(|total| total.len() == word.len() && lower().eq(total.chars()))
        && !(word.is_ascii() && has_words())
}
