//! `onecdc imports`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use onecdc::{Settings, USUAL_FILE};
use onecdc_core::import::{Field, FieldType};
use onecdc_core::{Error, Kind, Result};
use onecdc_files::{LeftOut, Preview};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::output::{grid, plain, table};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show how a file would be read: its header, columns, first rows, and the rows left out
    Preview {
        /// A CSV, XLSX or ZIP file on this machine
        file: PathBuf,
        /// Read it with the settings of this import [default: the only one, if there is one]
        #[arg(long, value_name = "NAME")]
        import: Option<String>,
        /// How many rows to show
        #[arg(long, default_value_t = 10)]
        rows: usize,
    },
}

#[derive(Serialize)]
struct Shown {
    file: String,
    table: Option<String>,
    day: Option<String>,
    header_lines: Vec<u64>,
    columns: Vec<Column>,
    row_count: u64,
    rows: Vec<Vec<Option<String>>>,
    left_out: Vec<LeftOut>,
    notice: Option<String>,
    error: Option<String>,
}

#[derive(Serialize)]
struct Column {
    name: String,
    r#type: &'static str,
}

pub(super) async fn perform(command: Command, context: &Context) -> Result<Exit> {
    let Command::Preview { file, import, rows } = command;
    let has_file = context.config_file.is_some() || Path::new(USUAL_FILE).exists();
    let settings = if has_file { context.settings()? } else { Settings::default() };
    let import = settings.import_for_preview(import.as_deref())?;
    let reading = tokio::task::spawn_blocking(move || import.preview(&file, rows));
    let unreadable = |error| Error::new(Kind::BadEntry, format!("it cannot be read: {error}"));
    let previews = context.unless_stopped(async { reading.await.map_err(unreadable)? }).await?;
    let mut exit = Exit::Done;
    for Preview { file, error, .. } in &previews {
        exit.check(error.clone().map_or(Ok(()), |error| Err(error.within(file))));
    }
    let shown = Vec::from_iter(previews.into_iter().map(Shown::from));
    context.output.print(&shown, |shown| Vec::from_iter(shown.iter().map(describe)).join("\n"));
    Ok(exit)
}

impl From<Preview> for Shown {
    fn from(preview: Preview) -> Self {
        let type_name = |kind| match kind {
            FieldType::Unknown => "unknown",
            FieldType::Integer => "integer",
            FieldType::Decimal(_) => "decimal",
            FieldType::Date => "date",
            FieldType::DateTime => "timestamp",
            FieldType::Text => "text",
        };
        let column = |field: Field| Column { name: field.name, r#type: type_name(field.kind) };
        Self {
            file: preview.file,
            table: preview.table,
            day: preview.day.map(|day| day.to_string()),
            header_lines: preview.header_lines.into_iter().flatten().collect(),
            columns: preview.columns.into_iter().map(column).collect(),
            row_count: preview.row_count,
            rows: preview.rows,
            left_out: preview.left_out,
            notice: preview.doubt.map(|doubt| doubt.to_string()),
            error: preview.error.map(|error| error.to_string()),
        }
    }
}

fn describe(shown: &Shown) -> String {
    let mut text = match (&shown.table, &shown.day) {
        _ if shown.error.is_some() => format!("{} would fail.\n", shown.file),
        (Some(table), Some(day)) => format!("{} replaces {day} of {table}.\n", shown.file),
        (Some(table), None) => format!("{} replaces all of {table}.\n", shown.file),
        (None, _) => format!("{} has a name that the import passes over.\n", shown.file),
    };
    match shown.header_lines[..] {
        [] => {}
        [line] => _ = writeln!(text, "The header is on line {line}."),
        [first, .., last] => _ = writeln!(text, "The header is on lines {first} to {last}."),
    }
    let names = Vec::from_iter(shown.columns.iter().map(|column| column.name.clone()));
    if shown.error.is_some() && !names.is_empty() {
        _ = writeln!(text, "Its columns are {names:?}.");
    }
    if shown.error.is_none() {
        let types = shown.columns.iter().map(|column| [column.name.clone(), column.r#type.into()]);
        _ = writeln!(text, "\n{}", table(["column", "type"], types));
        let cells = |row: &Vec<Option<String>>| {
            row.iter().cloned().map(Option::unwrap_or_default).collect()
        };
        let rows = grid(names, shown.rows.iter().map(cells));
        let (count, first) = (shown.row_count, shown.rows.len());
        _ = writeln!(text, "\nRows: {count}. The first {first}:\n{rows}");
    }
    if !shown.left_out.is_empty() {
        let rows = shown
            .left_out
            .iter()
            .map(|row| [row.line.to_string(), row.reason.into(), row.text.clone()]);
        _ = writeln!(text, "\nLeft out:\n{}", table(["line", "reason", "cells"], rows));
    }
    shown.notice.iter().for_each(|notice| _ = writeln!(text, "\nNotice: {notice}."));
    plain(&text)
}
