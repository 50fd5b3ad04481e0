//! Results, on standard output.

use std::fmt::Display;
use std::io::{self, Write};

use chrono::{DateTime, Local, Utc};
use comfy_table::{Table, presets};
use serde::Serialize;

/// Prints a command's result for people, or as JSON.
#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) is_json: bool,
}

impl Output {
    /// Prints `result` as JSON, or whatever `for_people` makes of it.
    pub(crate) fn print<T: Serialize>(self, result: &T, for_people: impl FnOnce(&T) -> String) {
        let text = match self.is_json {
            true => serde_json::to_string_pretty(result).unwrap_or_else(|error| error.to_string()),
            false => for_people(result),
        };
        // The reader may be `head`.
        writeln!(io::stdout(), "{}", text.trim_end()).ok();
    }

    /// Prints `items` as a JSON array, or as their texts one after another.
    pub(crate) fn print_each<T: Serialize>(self, items: &[T], describe: impl Fn(&T) -> String) {
        self.print(&items, |items| plain(&String::from_iter(items.iter().map(describe))));
    }

    /// Prints `rows` as a JSON array, or as a table with a `row` for each.
    pub(crate) fn print_rows<T: Serialize, const N: usize>(
        self,
        rows: &[T],
        header: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) {
        self.print(&rows, |rows| table(header, rows.iter().map(row)));
    }
}

pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    grid(header.map(str::to_uppercase).into(), rows.into_iter().map(Vec::from))
}

/// A row of a table, from values of any types.
pub(crate) fn cells<const N: usize>(values: [&dyn Display; N]) -> [String; N] {
    values.map(ToString::to_string)
}

/// A table with any number of columns, whose header is shown as it is.
pub(crate) fn grid(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header);
    table.add_rows(rows.map(|row| row.into_iter().map(|cell| plain(&cell.replace('\n', " ")))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// Text from 1C must not steer the terminal.
pub(crate) fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

/// A time by this machine's clock, to the second.
pub(crate) fn local(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%F %T").to_string()
}

/// A cell for a value that may be absent.
pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}
