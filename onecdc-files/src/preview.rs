//! How a file would be read, with no target.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;

use chrono::NaiveDate;
use onecdc_core::import::{Cell, Field, FieldType};
use onecdc_core::{Error, Number, Result};
use serde::Serialize;

use crate::package::{Member, Package};
use crate::read::{Column, Reason, Row, Rows, Table};
use crate::{Dialect, FilePattern, Import, bad_file, scan};

const MAX_LEFT_OUT: usize = 100_000;
const MAX_SHOWN_LETTERS: usize = 100;

/// What a file, or a member of an archive, would give to a table that does not exist yet.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Preview {
    /// Its name, or its path in the archive.
    pub file: String,
    /// The table that its name gives. `None` if the import would pass over this name.
    pub table: Option<String>,
    /// The day that its name gives.
    pub day: Option<NaiveDate>,
    /// The lines of its header, if one was found.
    pub header_lines: Option<RangeInclusive<u64>>,
    /// Its columns.
    pub columns: Vec<Field>,
    /// How many rows it has.
    pub row_count: u64,
    /// The first of them, spelled as in SQL.
    pub rows: Vec<Vec<Option<String>>>,
    /// The rows that are not loaded, up to 100,000.
    pub left_out: Vec<LeftOut>,
    /// What may be misread, though it would load.
    pub doubt: Option<Error>,
    /// Why it would fail. The rest is then what was found up to there.
    pub error: Option<Error>,
}

/// A row that is not loaded.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// From 1.
    pub line: u64,
    /// What the row is taken for.
    pub reason: &'static str,
    /// The start of its cells.
    pub text: String,
}

impl Import {
    /// Reads a local file as a run would, and keeps the first `rows` of each table in it.
    pub fn preview(&self, path: &Path, rows: usize) -> Result<Vec<Preview>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let open = |name: &str, pattern: &FilePattern| {
            let file = File::open(path)
                .map_err(|error| bad_file(format!("it cannot be opened: {error}")))?;
            Package::open(name, file, pattern, &self.dialect, self.max_unpacked_size)
        };
        let (mut package, mut members) =
            open(&name, &self.pattern).map_err(|error| error.within(&name))?;
        let is_passed_over = members.is_empty();
        if is_passed_over {
            let extension = path.extension().unwrap_or_default().to_string_lossy();
            (package, members) =
                open(&format!("20000101_file.{extension}"), &FilePattern::default())?;
        }
        if members.is_empty() {
            return Err(bad_file(format!("{name} is no CSV or XLSX file, and holds none")));
        }
        let preview = |member: Result<Member>| {
            let mut preview = Preview { file: name.clone(), ..Preview::default() };
            let outcome = member.and_then(|member| {
                preview.file = member.path.clone().unwrap_or(name.clone());
                if !is_passed_over {
                    (preview.table, preview.day) =
                        (Some(member.slot.table.clone()), member.slot.day);
                }
                // As in a run, the first pass learns the types.
                for shown in [None, Some(rows)] {
                    package.read(&member, &self.dialect, &self.spool_dir, |rows| {
                        preview.read(rows, &self.dialect, shown)
                    })?;
                }
                Ok(())
            });
            Preview { error: outcome.err(), ..preview }
        };
        Ok(members.into_iter().map(preview).collect())
    }
}

impl Preview {
    fn read(&mut self, rows: &mut dyn Rows, dialect: &Dialect, shown: Option<usize>) -> Result<()> {
        self.left_out.clear();
        let mut leave_out = |row: &Row, reason| {
            if self.left_out.len() < MAX_LEFT_OUT {
                self.left_out.push(LeftOut::new(row, reason));
            }
        };
        let mut table = Table::find(rows, dialect, &mut leave_out)?;
        self.header_lines = Some(table.header_lines.clone());
        if shown.is_none() {
            let unknown = |name: &String| Field { name: name.clone(), kind: FieldType::Unknown };
            self.columns = table.headings.iter().map(|heading| unknown(&heading.name)).collect();
        }
        let mut columns = Vec::new();
        for (heading, field) in table.headings.iter().zip(&self.columns) {
            columns.push(Column::new(heading, shown.map(|_| field.kind), dialect));
        }
        let mut row = Row::default();
        self.row_count = 0;
        while table.next(&mut row, &columns)? {
            let cells = columns.iter_mut().map(|column| column.read(&row, dialect));
            match self.rows.len() < shown.unwrap_or(0) {
                true => self.rows.push(
                    cells
                        .zip(&self.columns)
                        .map(|(cell, field)| spell(cell?, field.kind))
                        .collect(),
                ),
                false => cells.for_each(drop),
            }
            self.row_count += 1;
        }
        let needs = scan::needs(&table, &columns, &self.columns)?;
        if shown.is_none() {
            (self.columns, self.doubt) = (needs, table.doubt);
        }
        Ok(())
    }
}

impl LeftOut {
    fn new(row: &Row, reason: Reason) -> Self {
        let reason = match reason {
            Reason::Title => "above the header",
            Reason::Units => "units",
            Reason::ColumnNumbers => "numbers of columns",
            Reason::RepeatedHeader => "the header again",
            Reason::Group => "group",
            Reason::Subtotal => "subtotal",
            Reason::Total => "total",
            Reason::Footer => "below the table",
        };
        let letters = row.filled().flat_map(|cell| " | ".chars().chain(cell.chars()));
        Self { line: row.line, reason, text: letters.skip(3).take(MAX_SHOWN_LETTERS).collect() }
    }
}

fn spell(cell: Cell, kind: FieldType) -> Option<String> {
    Some(match cell {
        Cell::Empty => return None,
        Cell::Number { units, scale } => {
            Number::parse(&format!("{units}e-{scale}"))?.as_str().to_owned()
        }
        Cell::Moment(moment) if kind == FieldType::Date => moment.date().to_string(),
        Cell::Moment(moment) => moment.to_string(),
        Cell::Text(text) => text.to_owned(),
    })
}
