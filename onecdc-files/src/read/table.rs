//! The flat table in a file: its detail rows, without titles, groups, totals and signatures.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use onecdc_core::{Error, Result};

use super::groups::Groups;
use super::lookahead::Lookahead;
use super::row::address;
use super::sums::{Loaded, setting_for_data};
use super::tiers::{self, Tiers};
use super::totals::{self, Totals};
use super::words::{self, Label};
use super::{Column, Heading, Row, Rows, footer, header, lost_outline};
use crate::{Dialect, bad_file};

/// Why a row is not loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Title,
    Units,
    ColumnNumbers,
    RepeatedHeader,
    Group,
    Subtotal,
    Total,
    Footer,
}

pub(crate) struct Table<'a> {
    pub(crate) headings: Vec<Heading>,
    pub(crate) header_lines: RangeInclusive<u64>,
    pub(crate) separator: Option<u8>,
    /// Why it may be misread, though it loads. A setting ends each doubt.
    pub(crate) doubt: Option<Error>,
    /// How much its first row looks like a group that has lost its outline.
    looks_of_group: f64,
    dialect: &'a Dialect,
    leave_out: &'a mut dyn FnMut(&Row, Reason),
    header: Vec<Row>,
    ahead: Lookahead<'a>,
    groups: Option<Groups>,
    totals: Totals,
    /// How many rows have been loaded.
    rows: u64,
    /// The places before the last column that have no name.
    gaps: Vec<usize>,
    width: usize,
    /// The last line of the row before, unless that was a subtotal.
    last_line: Option<u64>,
    /// The fault of a total that rows have followed, and no other total yet.
    early_total: Option<Error>,
    /// The places of identifiers, each with the one that is merged down there.
    codes: Vec<(usize, String)>,
}

impl<'a> Table<'a> {
    /// `leave_out` is told of each row that is neither the header nor data.
    pub(crate) fn find(
        rows: &'a mut dyn Rows,
        dialect: &'a Dialect,
        leave_out: &'a mut dyn FnMut(&Row, Reason),
    ) -> Result<Self> {
        let (mut header, separator) = (Vec::new(), rows.separator());
        header::sample(rows, dialect, &mut header, |row| leave_out(row, Reason::Title))?;
        let found = header::find(&header, separator, dialect)?;
        let mut body = header.split_off(found.end);
        header.drain(..found.start).for_each(|row| leave_out(&row, Reason::Title));
        header.iter().try_for_each(check_formulas)?;
        if header::is_units(&body, dialect) {
            leave_out(&body.remove(0), Reason::Units);
        }
        if header::is_numbering(&body, dialect) {
            leave_out(&body.remove(0), Reason::ColumnNumbers);
        }
        let header_lines = header[0].line..=header[header.len() - 1].last_line;

        let tiers = Tiers::new(&header)?;
        let places = tiers.places();
        let width = places.last().map_or(0, |place| place + 1);
        let mut groups = Groups::find(&mut body, rows, &tiers, dialect)?;
        let mut headings =
            tiers.headings(groups.as_ref().map_or(&BTreeSet::new(), |groups| &groups.labels));
        if let Some(groups) = &mut groups {
            headings.splice(..0, groups.add_columns(&tiers, &headings, &body, width));
        }
        tiers::check_names(&headings, *header_lines.end())?;
        Ok(Self {
            headings,
            last_line: Some(*header_lines.end()),
            header_lines,
            separator,
            doubt: None,
            looks_of_group: lost_outline::looks_of_group(&body),
            dialect,
            leave_out,
            header,
            ahead: Lookahead::new(rows, body),
            groups,
            totals: Totals::default(),
            rows: 0,
            gaps: (0..width).filter(|place| !places.contains(place)).collect(),
            width,
            early_total: None,
            codes: tiers.codes().into_iter().map(|place| (place, String::new())).collect(),
        })
    }

    /// Reads the next row of data into `row`. False at the end. `columns` have read all before it.
    pub(crate) fn next(&mut self, row: &mut Row, columns: &[Column]) -> Result<bool> {
        let loaded = Loaded { rows: self.rows, columns, dialect: self.dialect };
        while self.ahead.next(row)? {
            self.repeat_codes(row);
            let Some(reason) = self.reason_to_leave_out(row, loaded)? else {
                self.complete(row)
                    .map_err(|error| error.within(format_args!("line {}", row.line)))?;
                if self.doubt.is_none() && self.dialect.groups.is_none() {
                    let next = self.ahead.peek().filter(|_| self.rows == 0);
                    self.doubt = lost_outline::doubt_heading(row, next, self.dialect);
                }
                (self.rows, self.last_line) = (self.rows + 1, Some(row.last_line));
                return Ok(true);
            };
            (self.leave_out)(row, reason);
            self.last_line = (reason != Reason::Subtotal).then_some(row.last_line);
            if reason == Reason::Footer || (reason == Reason::Total && self.rows > 0) {
                while self.ahead.next(row)? {
                    (self.leave_out)(row, Reason::Footer);
                    let fits = footer::fits_columns(row, columns, self.dialect);
                    self.doubt_signature(row, fits && !words::begins_signature(row.label()));
                }
            }
        }
        if let Some(groups) = &mut self.groups {
            groups.close(0, loaded)?;
        }
        self.early_total.take().map_or(Ok(()), Err)?;
        self.totals.finish(loaded)?;
        let of_groups = match &mut self.groups {
            Some(groups) => groups.doubt.take().filter(|_| self.dialect.groups.is_none()),
            None if self.dialect.groups == Some(false) => None,
            // Even under a total that holds: one that a person has added counts the groups too.
            None => lost_outline::check_sums(columns, self.looks_of_group, self.dialect)?,
        };
        self.doubt = self.totals.doubt.take().or(of_groups).or(self.doubt.take());
        Ok(false)
    }

    fn doubt_signature(&mut self, row: &Row, is_doubtful: bool) {
        if is_doubtful && self.dialect.signatures.is_none() {
            let cause = format!("line {} has no numbers, and may be data or a signature", row.line);
            let remedy = "Set `signatures = false` to load such lines, or `true` to leave them out";
            self.doubt.get_or_insert(bad_file(cause).with_remedy(remedy));
        }
    }

    fn reason_to_leave_out(&mut self, row: &Row, loaded: Loaded) -> Result<Option<Reason>> {
        let Loaded { columns, dialect, .. } = loaded;
        if self.repeats_header(row) {
            return Ok(Some(Reason::RepeatedHeader));
        }
        if let Some(groups) = &mut self.groups {
            let is_repeated = groups.is_repeated_by(row, loaded);
            groups.close(row.level, loaded)?;
            let has_rows = self.ahead.peek().is_some_and(|next| next.level > row.level);
            if has_rows && groups.may_be_headed_by(row, dialect) {
                groups.open(row, loaded);
                self.totals.add_checkpoint(loaded);
                return Ok(Some(Reason::Group));
            }
            if is_repeated {
                return Ok(Some(Reason::Subtotal));
            }
        }
        let rest = self.ahead.rest();
        let is_data = |row: &Row| footer::is_data(row, columns, dialect);
        let is_end = || rest.is_some_and(|rest| !rest.iter().any(is_data));
        let is_last = rest.is_some_and(|rest| rest.iter().all(|row| row.filled().nth(1).is_none()));
        let label = self.totals.recognize(row, is_last, loaded)?;
        if label.is_some() {
            self.early_total = None;
        }
        Ok(match label {
            Some(Label::Total) if self.rows == 0 || is_end() => Some(Reason::Total),
            Some(Label::Total) => {
                let cause = format!("line {} is a total, but rows follow it", row.line);
                let remedy =
                    format!("Remove them or, if the line is data, set {}", setting_for_data(row));
                self.early_total = Some(bad_file(cause).with_remedy(remedy));
                Some(Reason::Subtotal)
            }
            Some(_) => Some(Reason::Subtotal),
            None if is_end() => {
                let last_rows = || rest.into_iter().flatten().chain([row]);
                let is_total = |row: &Row| totals::label(row, dialect) == Some(Label::Total);
                let likeness = footer::likeness(row, self.last_line, columns, dialect);
                // Under a subtotal, the sums have shown where the rows end.
                let goes_on = last_rows().any(|row| {
                    footer::fits_columns(row, columns, dialect)
                        && (self.last_line.is_some() || !words::begins_signature(row.label()))
                });
                let may_be = likeness > 0 && !last_rows().any(is_total);
                self.doubt_signature(row, may_be && (likeness < 3 || goes_on));
                let is_signature = dialect.signatures.unwrap_or(likeness > 1 && !goes_on);
                (may_be && is_signature).then_some(Reason::Footer)
            }
            None => None,
        })
    }

    /// As on each page of a printed form. In a table of one column, a value may be its name.
    fn repeats_header(&self, row: &Row) -> bool {
        let is_same = |tier: &Row| tier.placed().eq(row.placed()) && tier.filled().nth(1).is_some();
        self.header.iter().any(is_same)
    }

    /// The sheet repeats text that is merged down, but cannot tell a code from an amount.
    fn repeat_codes(&mut self, row: &mut Row) {
        for (place, code) in &mut self.codes {
            match row.merges.iter().find(|merge| merge.place == *place) {
                Some(merge) if merge.line == row.line => row.cell(*place).clone_into(code),
                Some(_) if row.cell(*place).is_empty() => row.set(*place, code),
                _ => code.clear(),
            }
        }
    }

    /// Checks a row of data, and adds its groups to it.
    fn complete(&self, row: &mut Row) -> Result<()> {
        check_formulas(row)?;
        let (cells, width) = (row.cells.len(), self.width);
        // A sheet does not store its empty cells.
        if cells < width && self.separator.is_some() {
            return Err(bad_file(format!("the row has {cells} cells and the header {width}"))
                .with_remedy("The file may be cut short, or a cell with a line break unquoted"));
        }
        let mut unnamed = self.gaps.iter().copied().chain(width..cells);
        if let Some(place) = unnamed.find(|place| !row.cell(*place).is_empty()) {
            let cell = address(place, row.line);
            return Err(bad_file(format!("column {} has a value but no name, in cell {cell}", place + 1))
                .with_remedy("Name it, quote cells that hold the separator, or set `header_line` and `header_rows`"));
        }
        match &self.groups {
            Some(groups) => groups.fill(row, self.dialect),
            None if self.dialect.groups != Some(false) => {
                lost_outline::check_merges(row, &self.headings, self.dialect)
            }
            None => Ok(()),
        }
    }
}

fn check_formulas(row: &Row) -> Result<()> {
    let Some(place) = row.bare_formula else { return Ok(()) };
    Err(bad_file(format!("cell {} holds a formula with no stored value", address(place, row.line)))
        .with_remedy("Open the workbook in a spreadsheet and save it, so that it is calculated"))
}
