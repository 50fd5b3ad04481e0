//! XLSX. Cells are spelled as a CSV file would spell them, so that both give the same table.

use std::fs::File;
use std::io::{Read, Seek};

use calamine::{Cell, DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use onecdc_core::{Error, Number, Result};

use super::classify::amount;
use super::layout::{Layout, Parts, too_many_merges};
use super::row::{MAX_CELLS, MAX_ROW_BYTES, Merge};
use super::{Row, Rows, header};
use crate::names::fold;
use crate::{Dialect, archive, bad_file};

/// Stands in a cell whose formula has no value.
const BARE_FORMULA: &str = "#FORMULA!";

/// Gives the rows of the right sheet to `read`.
pub(crate) fn read_workbook<T>(
    file: &File,
    max_unpacked_size: u64,
    dialect: &Dialect,
    read: impl FnOnce(&mut dyn Rows) -> Result<T>,
) -> Result<T> {
    // The two readers share the file's position, which each sets before it reads a part.
    let mut parts = Parts::open(archive::open(file, max_unpacked_size)?)?;
    let mut book = Xlsx::new(file).map_err(damaged)?;
    let name = choose_sheet(&mut book, &mut parts, dialect)?;
    read_sheet(&mut book, &mut parts, &name, dialect, max_unpacked_size, read)
}

fn choose_sheet(
    book: &mut Xlsx<impl Read + Seek>,
    parts: &mut Parts<impl Read + Seek>,
    dialect: &Dialect,
) -> Result<String> {
    let mut sheets = book.sheets_metadata().to_vec();
    if let Some(wanted) = &dialect.sheet {
        let found = sheets.into_iter().find(|sheet| fold(&sheet.name) == *wanted);
        let absent =
            || bad_file(format!("it has no sheet {wanted:?}")).with_remedy("Check `sheet`");
        return found.map(|sheet| sheet.name).ok_or_else(absent);
    }
    sheets.retain(|sheet| {
        sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet
    });
    if let [only] = &sheets[..] {
        return Ok(only.name.clone());
    }
    let (mut tables, mut notes) = (Vec::new(), Vec::new());
    for sheet in sheets {
        let mut sample = Vec::new();
        read_sheet(book, parts, &sheet.name, dialect, u64::MAX, |rows| {
            header::sample(rows, dialect, &mut sample, |_| {})
        })?;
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
    parts: &mut Parts<impl Read + Seek>,
    name: &str,
    dialect: &Dialect,
    bytes_left: u64,
    read: impl FnOnce(&mut dyn Rows) -> Result<T>,
) -> Result<T> {
    let outcome = parts.layout(name).and_then(|layout| {
        let mut cells = book.worksheet_cells_reader(name).map_err(damaged)?;
        let mark = if dialect.decimal == Some(b',') { "," } else { "." };
        let spelled = |cell: Cell<DataRef>| (cell.get_position(), spell(cell.get_value(), mark));
        let mut next_cell = || Ok(cells.next_cell().map_err(damaged)?.map(spelled));
        let ahead = next_cell()?;
        let next_cell = &mut next_cell;
        read(&mut Sheet { next_cell, ahead, layout, merges: Vec::new(), dialect, bytes_left })
    });
    outcome.map_err(|error| error.within(format_args!("sheet {name:?}")))
}

/// A cell's row and column, from 0, and its text.
type Placed = ((u32, u32), String);

struct Sheet<'a> {
    next_cell: &'a mut dyn FnMut() -> Result<Option<Placed>>,
    ahead: Option<Placed>,
    layout: Layout,
    /// The merged cells that have begun, each with the text that it gives to its later rows.
    merges: Vec<(Merge, String)>,
    dialect: &'a Dialect,
    /// A shared text takes its room again in each cell that shows it.
    bytes_left: u64,
}

impl Rows for Sheet<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        let Some(((current, _), _)) = self.ahead else { return Ok(false) };
        let line = u64::from(current) + 1;
        row.clear();
        (row.line, row.last_line, row.level) = (line, line, self.layout.level(line));
        while let Some(((_, place), text)) = self.ahead.take_if(|((at, _), _)| *at == current) {
            if !(row.cells.len()..MAX_CELLS).contains(&(place as usize)) {
                return Err(bad_file(format!("line {line}: a cell is out of place")));
            }
            put(row, place as usize, &text)?;
            self.ahead = (self.next_cell)()?;
        }
        while let Some((_, place)) = self.layout.bare_formulas.pop_if(|(at, _)| *at <= line) {
            row.bare_formula = Some(place.into());
            put(row, place.into(), BARE_FORMULA)?;
        }
        self.apply_merges(row)?;
        self.bytes_left = self.bytes_left.checked_sub(row.text.len() as u64).ok_or_else(|| {
            archive::too_large(format!("line {line}: its cells hold more text than the limit"))
        })?;
        Ok(true)
    }

    fn levels_from(&self, line: u64) -> (u8, u8) {
        self.layout.levels_from(line)
    }
}

impl Sheet<'_> {
    /// Text that is merged down belongs to each of its rows. A number would be counted again.
    fn apply_merges(&mut self, row: &mut Row) -> Result<()> {
        self.merges.retain(|(merge, _)| merge.last_line >= row.line);
        let is_blank = row.cells.is_empty();
        for (merge, text) in &self.merges {
            if !is_blank && row.cell(merge.place).is_empty() {
                put(row, merge.place, text)?;
            }
        }
        let mut held: usize = self.merges.iter().map(|(_, text)| text.len()).sum();
        while let Some(merge) = self.layout.merges.pop_if(|merge| merge.line <= row.line) {
            let cell = row.cell(merge.place);
            let goes_down = merge.line == row.line && merge.last_line > row.line;
            let text = if goes_down && amount(cell, self.dialect).is_none() { cell } else { "" };
            held += text.len();
            if self.merges.len() == MAX_CELLS || held > MAX_ROW_BYTES {
                return Err(too_many_merges());
            }
            if merge.last_line >= row.line {
                self.merges.push((merge, text.to_owned()));
            }
        }
        row.merges.extend(self.merges.iter().map(|(merge, _)| *merge));
        Ok(())
    }
}

fn put(row: &mut Row, place: usize, text: &str) -> Result<()> {
    if row.text.len() + text.len() > MAX_ROW_BYTES {
        return Err(bad_file(format!("line {}: a row is longer than 16 MB", row.line)));
    }
    if !text.is_empty() {
        row.set(place, text);
    }
    Ok(())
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
