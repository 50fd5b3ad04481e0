//! A query's rows as text, batch by batch.

use onecdc_core::Value;

use crate::output::plain;

/// A longer value still shows whole, but does not widen its column for all rows.
const MAX_WIDTH: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Table,
    Csv,
    Json,
}

pub(super) struct Printer {
    format: Format,
    names: Vec<String>,
    /// The first batch sets them.
    widths: Vec<usize>,
    has_begun: bool,
}

impl Printer {
    pub(super) fn new(format: Format, names: Vec<String>) -> Self {
        Self { format, names, widths: Vec::new(), has_begun: false }
    }

    pub(super) fn rows(&mut self, rows: &[Vec<Value>]) -> String {
        let mut text = if self.has_begun { String::new() } else { self.header(rows) };
        for row in rows {
            text += &match self.format {
                Format::Table => self.table_line(row.iter().map(table_cell)),
                Format::Csv => Vec::from_iter(row.iter().map(csv_cell)).join(",") + "\n",
                Format::Json => {
                    let member = |(name, value): (&String, _)| {
                        format!("{}: {}", json_text(name), json_value(value))
                    };
                    let members = Vec::from_iter(self.names.iter().zip(row).map(member));
                    format!(
                        "{}\n  {{{}}}",
                        if self.has_begun { "," } else { "" },
                        members.join(", ")
                    )
                }
            };
            self.has_begun = true;
        }
        text
    }

    /// It is not printed after an error, so that a part of the JSON cannot pass for the whole.
    pub(super) fn end(mut self) -> String {
        match (self.format, self.has_begun) {
            (Format::Json, true) => "\n]\n".to_owned(),
            (Format::Json, false) => "[]\n".to_owned(),
            _ => self.rows(&[]),
        }
    }

    fn header(&mut self, rows: &[Vec<Value>]) -> String {
        match self.format {
            Format::Json => "[".to_owned(),
            Format::Csv => self.names.join(",") + "\n",
            Format::Table => {
                let width = |(place, name): (usize, &String)| {
                    let cells = rows
                        .iter()
                        .map(|row| table_cell(&row[place]).chars().count().min(MAX_WIDTH));
                    cells.fold(name.chars().count(), usize::max)
                };
                self.widths = self.names.iter().enumerate().map(width).collect();
                self.table_line(self.names.iter().cloned())
            }
        }
    }

    fn table_line(&self, cells: impl Iterator<Item = String>) -> String {
        let line = String::from_iter(
            cells.zip(&self.widths).map(|(cell, width)| format!("{cell:width$}  ")),
        );
        format!("{}\n", line.trim_end())
    }
}

fn table_cell(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        other => plain(&other.to_string()).replace(['\n', '\t'], " "),
    }
}

/// `NULL` is nothing, and empty text is `""`, as in PostgreSQL's own CSV.
fn csv_cell(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Text(text) | Value::Json(text) => text,
        other => return other.to_string(),
    };
    // A spreadsheet would take these for a formula, even in quotes.
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let text = if is_formula { format!("'{text}") } else { text.to_string() };
    // A Russian spreadsheet splits at semicolons.
    match text.is_empty() || text.contains([',', ';', '"', '\t', '\n', '\r']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}

fn json_value(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Boolean(_) | Value::Integer(_) | Value::Number(_) | Value::Json(_) => {
            value.to_string()
        }
        other => json_text(&other.to_string()),
    }
}

fn json_text(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
