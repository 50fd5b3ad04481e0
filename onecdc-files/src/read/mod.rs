//! From a file's bytes to a header and rows of text, and from text to values.

mod column;
mod delimited;
mod header;
mod spelling;
#[cfg(test)]
mod tests;
mod workbook;

use csv::StringRecord;
use onecdc_core::Result;
use unicode_normalization::UnicodeNormalization;

pub(crate) use self::column::Column;
pub(crate) use self::delimited::Delimited;
pub(crate) use self::header::Table;
pub(crate) use self::workbook::read_workbook;

/// One line of a file, or one row of a sheet.
#[derive(Debug, Clone, Default)]
pub(crate) struct Row {
    /// From 1, as an editor shows it.
    pub(crate) line: u64,
    cells: StringRecord,
}

impl Row {
    pub(crate) fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", str::trim)
    }

    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim).filter(|cell| !cell.is_empty())
    }
}

pub(crate) trait Rows {
    /// Reads the next row into `row`. False at the end.
    fn next(&mut self, row: &mut Row) -> Result<bool>;

    /// What separates the cells of a text file.
    fn separator(&self) -> Option<u8> {
        None
    }
}

/// A name with single spaces, and with `й` as one character however macOS stored it.
pub(crate) fn tidy(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// What two spellings of one name have in common.
pub(crate) fn fold(name: &str) -> String {
    tidy(name).to_lowercase()
}
