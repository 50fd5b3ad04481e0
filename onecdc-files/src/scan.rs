//! One pass over one file. All of it is read and encoded before the target's rows are touched.

use std::path::Path;
use std::sync::Arc;

use chrono::NaiveDate;
use futures::StreamExt;
use onecdc_core::import::{Encoded, FILE_DATE, Field, FieldType, Target};
use onecdc_core::{Error, Result};
use onecdc_io::Spool;

use crate::names::fold;
use crate::read::{Column, Heading, Row, Rows, Table};
use crate::{Dialect, bad_file};

/// Small enough to stay in the processor's cache.
const CHUNK_BYTES: usize = 64 << 10;
/// A day's file is mostly smaller, and only a few wait at a time.
const BYTES_IN_MEMORY: usize = 16 << 20;

/// What one pass over a file found.
pub(crate) enum Scan {
    /// Every cell fits the table as it is.
    Fits(Spooled),
    /// The table needs these columns made or widened first.
    Needs(Vec<Field>),
}

pub(crate) struct Spooled {
    pub(crate) doubt: Option<Error>,
    pub(crate) fields: Vec<Field>,
    pub(crate) encoded: Encoded,
}

/// Reads files for a table whose columns are `stored`.
pub(crate) struct Scanner {
    pub(crate) target: Arc<dyn Target>,
    pub(crate) dialect: Dialect,
    pub(crate) stored: Vec<Field>,
    pub(crate) day: Option<NaiveDate>,
}

impl Scanner {
    /// Most files fit, so the rows are encoded in the same pass that checks them.
    pub(crate) fn scan(&self, spool_dir: &Path, rows: &mut dyn Rows) -> Result<Scan> {
        let Self { target, dialect, .. } = self;
        let mut leave_out = |row: &Row, reason| tracing::debug!(row.line, ?reason, "left out");
        let mut table = Table::find(rows, dialect, &mut leave_out)?;
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for heading in &table.headings {
            let name = target.column_name(&heading.name);
            let stored = self
                .stored(&heading.name)
                .or_else(|| self.stored_as_part(heading, &table.headings));
            columns.push(Column::new(heading, stored.map(|field| field.kind), dialect));
            fields.push(stored.cloned().unwrap_or(Field { name, kind: FieldType::Unknown }));
        }

        let spool = Spool::with_memory(BYTES_IN_MEMORY, spool_dir);
        let (mut row, mut chunk, mut count, mut fits) = (Row::default(), Vec::new(), 0, true);
        while table.next(&mut row, &columns)? {
            for (column, field) in columns.iter_mut().zip(&fields) {
                match column.read(&row, dialect) {
                    Some(cell) if fits => target.encode(field.kind, cell, &mut chunk),
                    _ => fits = false,
                }
            }
            if fits {
                target.end_row(self.day, &mut chunk);
                count += 1;
            }
            if chunk.len() >= CHUNK_BYTES {
                spool.append(&chunk)?;
                chunk.clear();
            }
        }

        let needs = needs(&table, &columns, &fields)?;
        if !needs.is_empty() {
            return Ok(Scan::Needs(needs));
        }
        let bytes = spool.append(&chunk)? + chunk.len() as u64;
        let encoded = Encoded { rows: count, bytes, chunks: spool.chunks().boxed() };
        Ok(Scan::Fits(Spooled { doubt: table.doubt, fields, encoded }))
    }

    fn stored(&self, in_file: &str) -> Option<&Field> {
        let key = fold(&self.target.column_name(in_file));
        self.stored.iter().find(|field| fold(&field.name) == key)
    }

    /// A table that was made from one line of this header keeps the names of that line.
    fn stored_as_part(&self, heading: &Heading, all: &[Heading]) -> Option<&Field> {
        let is_own = |part: &&String| {
            let has_it = |other: &&Heading| other.parts.iter().any(|name| fold(name) == fold(part));
            all.iter().filter(has_it).count() == 1 && all.iter().all(|other| other.name != **part)
        };
        let mut stored =
            heading.parts.iter().rev().filter_map(|part| Some((part, self.stored(part)?)));
        stored.find(|(part, _)| is_own(part)).map(|(_, field)| field)
    }
}

/// The columns that must be made or widened, once `columns` have read every row.
pub(crate) fn needs(table: &Table, columns: &[Column], fields: &[Field]) -> Result<Vec<Field>> {
    let [comma, point] =
        [0, 1].map(|mark| columns.iter().any(|column| column.proven_marks()[mark]));
    // A sheet's own numbers say nothing of how its texts are spelled.
    let doubts = table
        .separator
        .map_or([false; 2], |separator| [!comma && (point || separator == b','), comma && !point]);
    let mut needs = Vec::new();
    for (column, Field { name, .. }) in columns.iter().zip(fields) {
        if fold(name) == FILE_DATE {
            return Err(bad_file(format!("the column name {FILE_DATE} is reserved")));
        }
        let kind = column.needs(doubts);
        let kind = kind.map_err(|error| error.within(format_args!("column {name:?}")))?;
        needs.extend(kind.map(|kind| Field { name: name.clone(), kind }));
    }
    Ok(needs)
}
