//! One pass over one file. All of it is read and encoded before the target's rows are touched.

use std::io::{Read, Seek, Write};
use std::sync::Arc;

use chrono::NaiveDate;
use futures::{StreamExt, stream};
use onecdc_core::Result;
use onecdc_core::import::{Encoded, FILE_DATE, Field, FieldType, Target};
use tempfile::SpooledTempFile;

use crate::read::{Column, Row, Rows, Table, fold};
use crate::{Dialect, bad_file, blocking, no_room};

const CHUNK_BYTES: usize = 1 << 20;
const BYTES_IN_MEMORY: usize = 16 << 20;

/// What one pass over a file found.
pub(crate) enum Scan {
    /// Every cell fits the table as it is.
    Fits(Spooled),
    /// The table needs these columns made or widened first.
    Needs(Vec<Field>),
}

pub(crate) struct Spooled {
    fields: Vec<Field>,
    rows: u64,
    bytes: u64,
    spool: SpooledTempFile,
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
    pub(crate) fn scan(&self, rows: &mut dyn Rows) -> Result<Scan> {
        let Self { target, dialect, .. } = self;
        let mut table = Table::find(rows, dialect)?;
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (place, own) in &table.columns {
            let name = target.column_name(own);
            let key = fold(&name);
            if key == FILE_DATE {
                return Err(bad_file(format!("the column name {FILE_DATE} is reserved")));
            }
            let stored = self.stored.iter().find(|field| fold(&field.name) == key);
            columns
                .push((*place, Column::new(stored.map(|field| field.kind), dialect.is_text(own))));
            fields.push(stored.cloned().unwrap_or(Field { name, kind: FieldType::Unknown }));
        }

        let mut spool = SpooledTempFile::new(BYTES_IN_MEMORY);
        let (mut row, mut chunk, mut count, mut fits) = (Row::default(), Vec::new(), 0, true);
        while table.next(&mut row)? {
            for ((place, column), field) in columns.iter_mut().zip(&fields) {
                match column.read(row.cell(*place), row.line, dialect) {
                    Some(cell) if fits => target.encode(field.kind, cell, &mut chunk),
                    _ => fits = false,
                }
            }
            if fits {
                target.end_row(self.day, &mut chunk);
                count += 1;
            }
            if chunk.len() >= CHUNK_BYTES {
                spool.write_all(&chunk).map_err(no_room)?;
                chunk.clear();
            }
        }

        let doubts_commas = table.separator() == Some(b',')
            && !columns.iter().any(|(_, column)| column.proves_decimal_comma());
        let mut needs = Vec::new();
        for ((_, column), Field { name, .. }) in columns.iter().zip(&fields) {
            let place = |error: onecdc_core::Error| error.within(format_args!("column {name:?}"));
            let Some(kind) = column.needs(doubts_commas).map_err(place)? else { continue };
            if let Some(line) = column.stray_text() {
                tracing::warn!("column {name:?} becomes text because of line {line}");
            }
            needs.push(Field { name: name.clone(), kind });
        }
        if !needs.is_empty() {
            return Ok(Scan::Needs(needs));
        }
        let bytes =
            spool.write_all(&chunk).and_then(|()| spool.stream_position()).map_err(no_room)?;
        spool.rewind().map_err(no_room)?;
        Ok(Scan::Fits(Spooled { fields, rows: count, bytes, spool }))
    }
}

impl Spooled {
    pub(crate) fn into_parts(self) -> (Vec<Field>, Encoded) {
        let next_chunk = |mut spool: SpooledTempFile| {
            blocking(move || {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                (&mut spool).take(CHUNK_BYTES as u64).read_to_end(&mut chunk).map_err(no_room)?;
                Ok((!chunk.is_empty()).then_some((chunk, spool)))
            })
        };
        let chunks = stream::try_unfold(self.spool, next_chunk).boxed();
        (self.fields, Encoded { rows: self.rows, bytes: self.bytes, chunks })
    }
}
