//! XLSX. Cells are spelled as a CSV file would spell them, so that both give the same table.

use std::io::{Read, Seek};

use calamine::{Cell, DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use onecdc_core::{Error, Number, Result};

use super::{Row, Rows, fold, header};
use crate::{Dialect, bad_file};

/// As in Excel.
const MAX_COLUMNS: u32 = 16_384;

/// Gives the rows of the right sheet to `read`.
pub(crate) fn read_workbook<T>(
    file: impl Read + Seek,
    dialect: &Dialect,
    read: impl FnOnce(&mut dyn Rows) -> Result<T>,
) -> Result<T> {
    let mut book = Xlsx::new(file).map_err(damaged)?;
    let name = choose_sheet(&mut book, dialect)?;
    let outcome = read_sheet(&mut book, &name, dialect, read);
    outcome.map_err(|error| error.within(format_args!("sheet {name:?}")))
}

fn choose_sheet(book: &mut Xlsx<impl Read + Seek>, dialect: &Dialect) -> Result<String> {
    let sheets = book.sheets_metadata().to_vec();
    if let Some(wanted) = &dialect.sheet {
        let found = sheets.into_iter().find(|sheet| fold(&sheet.name) == *wanted);
        let absent =
            || bad_file(format!("it has no sheet {wanted:?}")).with_remedy("Check `sheet`");
        return found.map(|sheet| sheet.name).ok_or_else(absent);
    }
    let (mut tables, mut notes) = (Vec::new(), Vec::new());
    for sheet in sheets {
        if sheet.visible != SheetVisible::Visible || sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let mut sample = Vec::new();
        read_sheet(book, &sheet.name, dialect, |rows| header::sample(rows, dialect, &mut sample))?;
        match sample.iter().map(|row| row.filled().count()).max() {
            Some(1) => notes.push(sheet.name),
            Some(_) => tables.push(sheet.name),
            None => {}
        }
    }
    match if tables.is_empty() { &notes[..] } else { &tables[..] } {
        [] => Err(bad_file("it is empty")),
        [only] => Ok(only.clone()),
        several => Err(bad_file(format!("the sheets {several:?} all hold tables"))
            .with_remedy("Set `sheet` to the one to load")),
    }
}

fn read_sheet<T>(
    book: &mut Xlsx<impl Read + Seek>,
    name: &str,
    dialect: &Dialect,
    read: impl FnOnce(&mut dyn Rows) -> Result<T>,
) -> Result<T> {
    let mut cells = book.worksheet_cells_reader(name).map_err(damaged)?;
    let mark = if dialect.decimal == Some(b',') { "," } else { "." };
    let spelled = |cell: Cell<DataRef>| (cell.get_position(), spell(cell.get_value(), mark));
    let mut next_cell = || Ok(cells.next_cell().map_err(damaged)?.map(spelled));
    let ahead = next_cell()?;
    read(&mut Sheet { next_cell: &mut next_cell, ahead })
}

/// A cell's row and column, from 0, and its text.
type Placed = ((u32, u32), String);

struct Sheet<'a> {
    next_cell: &'a mut dyn FnMut() -> Result<Option<Placed>>,
    ahead: Option<Placed>,
}

impl Rows for Sheet<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        let Some(((current, _), _)) = self.ahead else { return Ok(false) };
        row.line = u64::from(current) + 1;
        row.cells.clear();
        while let Some(((_, column), text)) = self.ahead.take_if(|((at, _), _)| *at == current) {
            if !(row.cells.len() as u32..MAX_COLUMNS).contains(&column) {
                return Err(bad_file(format!("line {}: a cell is out of place", row.line)));
            }
            if !text.is_empty() {
                (row.cells.len() as u32..column).for_each(|_| row.cells.push_field(""));
                row.cells.push_field(&text);
            }
            self.ahead = (self.next_cell)()?;
        }
        Ok(true)
    }
}

fn spell(value: &DataRef, mark: &str) -> String {
    // Excel keeps 15 digits. The rest is the noise of binary fractions.
    let number = |value: f64| match Number::parse(&format!("{value:.14e}")) {
        Some(number) => number.as_str().replace('.', mark),
        None => value.to_string(),
    };
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => number(*value),
        DataRef::Bool(value) => value.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(serial) => match serial.as_datetime() {
            Some(moment) if (0.0..1.0).contains(&serial.as_f64()) => moment.time().to_string(),
            Some(moment) if serial.is_datetime() => moment.to_string(),
            _ => number(serial.as_f64()),
        },
    }
}

fn damaged(error: XlsxError) -> Error {
    bad_file(format!("the workbook cannot be read: {error}"))
}
