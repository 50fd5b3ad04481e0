use chrono::format::{Item, StrftimeItems};
use encoding_rs::{Encoding, UTF_8};
use onecdc_core::{Error, Kind, Result};

use crate::read::fold;

/// How files are written, where the files themselves do not tell.
#[derive(Debug, Clone)]
#[must_use]
pub struct Dialect {
    pub(crate) encoding: &'static Encoding,
    pub(crate) separator: Option<u8>,
    pub(crate) decimal: Option<u8>,
    pub(crate) date_format: Option<Vec<Item<'static>>>,
    pub(crate) header_line: Option<u64>,
    pub(crate) sheet: Option<String>,
    text_columns: Vec<String>,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            encoding: UTF_8,
            separator: None,
            decimal: None,
            date_format: None,
            header_line: None,
            sheet: None,
            text_columns: Vec::new(),
        }
    }
}

impl Dialect {
    /// The encoding of CSV files with no byte-order mark, such as `windows-1251`. UTF-8 by default.
    pub fn encoding(mut self, label: &str) -> Result<Self> {
        self.encoding = encoding("encoding", label)?;
        Ok(self)
    }

    /// What separates cells. By default, whichever of tab, `;` and `,` makes a table.
    pub fn separator(mut self, separator: char) -> Result<Self> {
        if !separator.is_ascii() || "\"\r\n".contains(separator) {
            return Err(wrong("`separator` must be an ASCII character other than a quote"));
        }
        self.separator = Some(separator as u8);
        Ok(self)
    }

    /// The decimal mark, `,` or `.`. The other then separates thousands. By default, either.
    pub fn decimal(mut self, mark: char) -> Result<Self> {
        if !matches!(mark, ',' | '.') {
            return Err(wrong("`decimal` must be \",\" or \".\""));
        }
        self.decimal = Some(mark as u8);
        Ok(self)
    }

    /// One more spelling of dates, such as `%d/%m/%Y`. A time may follow it.
    pub fn date_format(mut self, format: &str) -> Result<Self> {
        let items = StrftimeItems::new(format).parse_to_owned();
        let wrong = |_| wrong(format!("`date_format` is {format:?}; write it like \"%d/%m/%Y\""));
        self.date_format = Some(items.map_err(wrong)?);
        Ok(self)
    }

    /// The line of the header, from 1. By default it is looked for.
    pub fn header_line(mut self, line: u64) -> Self {
        self.header_line = Some(line);
        self
    }

    /// The sheet to read in workbooks. By default, the only one that holds a table.
    pub fn sheet(mut self, name: &str) -> Self {
        self.sheet = Some(fold(name));
        self
    }

    /// Columns that are text whatever their values look like.
    pub fn text_columns(mut self, names: &[String]) -> Self {
        self.text_columns = names.iter().map(|name| fold(name)).collect();
        self
    }

    pub(crate) fn is_text(&self, column: &str) -> bool {
        self.text_columns.contains(&fold(column))
    }
}

pub(crate) fn encoding(setting: &str, label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| wrong(format!("`{setting}` is {label:?}; try utf-8, windows-1251 or cp866")))
}

fn wrong(message: impl Into<String>) -> Error {
    Error::new(Kind::Config, message)
}
