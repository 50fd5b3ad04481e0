use std::collections::HashMap;

use chrono::format::{Item, StrftimeItems};
use encoding_rs::Encoding;
use onecdc_core::import::{Digits, FieldType};
use onecdc_core::{Error, Kind, Result};

use crate::names::fold;

/// How files are written, where the files themselves do not tell.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Dialect {
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) separator: Option<u8>,
    pub(crate) decimal: Option<u8>,
    pub(crate) date_format: Option<Vec<Item<'static>>>,
    pub(crate) header_line: Option<u64>,
    pub(crate) sheet: Option<String>,
    pub(crate) header_rows: Option<usize>,
    pub(crate) quotes: Option<bool>,
    pub(crate) groups: Option<bool>,
    pub(crate) signatures: Option<bool>,
    pub(crate) totals: Option<Vec<String>>,
    pub(crate) zip_encoding: Option<&'static Encoding>,
    types: HashMap<String, FieldType>,
    empty: Vec<String>,
    non_additive: Vec<String>,
}

impl Dialect {
    /// The encoding of CSV files with no byte-order mark, such as `windows-1251`. UTF-8 by default.
    pub fn encoding(mut self, label: &str) -> Result<Self> {
        self.encoding = Some(encoding("encoding", label)?);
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
        self.types.extend(names.iter().map(|name| (fold(name), FieldType::Text)));
        self
    }

    /// States a column's type: `text`, `integer`, `decimal`, `date` or `timestamp`.
    pub fn column_type(mut self, column: &str, kind: &str) -> Result<Self> {
        let stated = match kind {
            "text" => FieldType::Text,
            "integer" => FieldType::Integer,
            "decimal" => FieldType::Decimal(Digits::default()),
            "date" => FieldType::Date,
            "timestamp" => FieldType::DateTime,
            _ => {
                return Err(wrong(format!(
                    "`types` has {kind:?} for {column:?}; try text, integer, decimal, date or timestamp"
                )));
            }
        };
        match self.types.insert(fold(column), stated) {
            Some(other) if other != stated => Err(wrong(format!("{column:?} is given two types"))),
            _ => Ok(self),
        }
    }

    /// How many lines the header has. By default they are counted.
    pub fn header_rows(mut self, rows: std::num::NonZeroUsize) -> Self {
        self.header_rows = Some(rows.get());
        self
    }

    /// Whether quotes enclose cells. By default they do, where that can be read only one way.
    pub fn quotes(mut self, quotes: bool) -> Self {
        self.quotes = Some(quotes);
        self
    }

    /// Whether a row can be a group of the rows below it. By default it can, with a notice
    /// where the outline may mean something else.
    pub fn groups(mut self, groups: bool) -> Self {
        self.groups = Some(groups);
        self
    }

    /// Whether last rows with no numbers that may be signatures are. By default they get a notice.
    pub fn signatures(mut self, signatures: bool) -> Self {
        self.signatures = Some(signatures);
        self
    }

    /// The words that begin totals, in place of the usual ones.
    pub fn totals(mut self, labels: &[String]) -> Self {
        self.totals = Some(labels.iter().map(|label| fold(label.trim_end_matches(':'))).collect());
        self
    }

    /// Columns that are not checked against totals.
    pub fn non_additive(mut self, names: &[String]) -> Self {
        self.non_additive = names.iter().map(|name| fold(name)).collect();
        self
    }

    /// Cells that stand for no value.
    pub fn empty(mut self, cells: &[String]) -> Self {
        self.empty = cells.to_vec();
        self
    }

    /// The encoding of the names in archives that are not in UTF-8.
    pub fn zip_encoding(mut self, label: &str) -> Result<Self> {
        self.zip_encoding = Some(encoding("zip_encoding", label)?);
        Ok(self)
    }

    pub(crate) fn stated_type(&self, column: &str) -> Option<FieldType> {
        self.types.get(&fold(column)).copied()
    }

    pub(crate) fn is_non_additive(&self, column: &str) -> bool {
        self.non_additive.contains(&fold(column))
    }

    pub(crate) fn means_empty(&self, cell: &str) -> bool {
        self.empty.iter().any(|empty| empty == cell)
    }
}

pub(crate) fn encoding(setting: &str, label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| wrong(format!("`{setting}` is {label:?}; try utf-8, windows-1251 or cp866")))
}

fn wrong(message: impl Into<String>) -> Error {
    Error::new(Kind::Config, message)
}
