//! CSV, with any separator.
//!
//! 1C quotes nothing, so a quote is part of the text unless it encloses a whole cell. CSV libraries
//! drop such quotes, or read on to the next one and swallow the rows between.

use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memchr2, memchr3};
use onecdc_core::{Error, Result};

use super::row::{MAX_CELLS, MAX_ROW_BYTES, address};
use super::{Row, Rows, header};
use crate::{Dialect, bad_file};

/// In order of preference: commas are also found inside numbers and names.
const SEPARATORS: [u8; 3] = *b"\t;,";
const HEAD_BYTES: u64 = 64 << 10;

pub(crate) struct Delimited<'a> {
    text: Box<dyn Read + 'a>,
    has_ended: bool,
    buffer: Vec<u8>,
    /// Where the next row begins in `buffer`, and its line.
    start: usize,
    line: u64,
    syntax: Syntax,
}

#[derive(Clone, Copy)]
struct Syntax {
    separator: u8,
    line_end: u8,
    quotes: Option<bool>,
    encoding: &'static Encoding,
}

/// What a quote at the start of a cell turns out to be.
enum Quote {
    /// The closing quote is at the first offset, and the cell ends at the second.
    Encloses(usize, usize),
    Text,
    Unclosed,
}

impl<'a> Delimited<'a> {
    pub(crate) fn open(mut bytes: impl Read + 'a, dialect: &Dialect) -> Result<Self> {
        let raw = head(&mut bytes)?;
        let marked = Encoding::for_bom(&raw).map(|(encoding, _)| encoding);
        let encoding = marked.or(dialect.encoding).unwrap_or(UTF_8);
        // Any bytes are valid in such an encoding, so nothing else would notice.
        let valid = Encoding::utf8_valid_up_to(&raw);
        if encoding.is_single_byte() && valid + 3 >= raw.len() && !raw[..valid].is_ascii() {
            return Err(not_in(encoding).with_remedy("It looks like UTF-8: remove `encoding`"));
        }
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|encoding| *encoding != UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(raw).chain(bytes));
        let mut start = head(&mut text)?;
        let line_end =
            if start.contains(&b'\n') || !start.contains(&b'\r') { b'\n' } else { b'\r' };
        // Excel's way of naming the separator. Its line end stays, to keep lines numbered.
        let mut named = dialect.separator;
        if let [b's', b'e', b'p', b'=', separator @ ..0x80, b'\r' | b'\n', ..] = start[..] {
            named = Some(separator);
            start.drain(..5);
        }
        let syntax =
            Syntax { separator: SEPARATORS[0], line_end, quotes: dialect.quotes, encoding };
        let separator = named.unwrap_or_else(|| likeliest_separator(&start, syntax, dialect));
        Ok(Self::new(Cursor::new(start).chain(text), Syntax { separator, ..syntax }))
    }

    fn new(text: impl Read + 'a, syntax: Syntax) -> Self {
        Self {
            text: Box::new(text),
            has_ended: false,
            buffer: Vec::new(),
            start: 0,
            line: 1,
            syntax,
        }
    }

    /// Doubles what is known of the next row. The last row is given a line end.
    fn read_more(&mut self) -> Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        if self.buffer.len() >= MAX_ROW_BYTES {
            return Err(bad_file("a row is longer than 16 MB, or a quote is never closed"));
        }
        let wanted =
            self.buffer.len().max(HEAD_BYTES as usize).min(MAX_ROW_BYTES - self.buffer.len());
        let read = (&mut self.text).take(wanted as u64).read_to_end(&mut self.buffer);
        self.has_ended = read.map_err(unreadable)? < wanted;
        if self.has_ended && self.buffer.last().is_some_and(|last| *last != self.syntax.line_end) {
            self.buffer.push(self.syntax.line_end);
        }
        Ok(())
    }

    fn read_row(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            row.clear();
            (row.line, row.last_line) = (self.line, self.line);
            let rest = &self.buffer[self.start..];
            match self.syntax.split(rest, row)? {
                Some(length) => {
                    (self.start, self.line) = (self.start + length, row.last_line + 1);
                    return Ok(true);
                }
                None if !self.has_ended => self.read_more()?,
                None if rest.is_empty() => return Ok(false),
                None => {
                    let cell = address(row.cells.len(), row.line);
                    return Err(bad_file(format!("a quote is never closed, in cell {cell}"))
                        .with_remedy("If quotes are part of the text, set `quotes = false`"));
                }
            }
        }
    }
}

impl Rows for Delimited<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        self.read_row(row).map_err(|error| error.within(format_args!("line {}", self.line)))
    }

    fn separator(&self) -> Option<u8> {
        Some(self.syntax.separator)
    }
}

impl Syntax {
    /// Reads the first row of `bytes`, and gives its length. `None` if it is not all there.
    fn split(self, bytes: &[u8], row: &mut Row) -> Result<Option<usize>> {
        let Some(end) = memchr3(self.line_end, b'"', 0, bytes) else { return Ok(None) };
        if bytes[end] != self.line_end {
            return self.split_quoted(bytes, row);
        }
        row.text.push_str(self.decode(&bytes[..end])?);
        let mut start = 0;
        // Cells are too short for a search of each to pay, so separators are marked 32 bytes at a time.
        for (block, chunk) in bytes[..end].chunks(32).enumerate() {
            let mut padded = [self.line_end; 32];
            padded[..chunk.len()].copy_from_slice(chunk);
            let mark = |(at, byte): (usize, &u8)| u32::from(*byte == self.separator) << at;
            let mut marks = padded.iter().enumerate().map(mark).fold(0, |all, own| all | own);
            while marks != 0 {
                let separator = block * 32 + marks.trailing_zeros() as usize;
                row.cells.push(start..separator);
                (start, marks) = (separator + 1, marks & (marks - 1));
            }
            check_width(row)?;
        }
        row.cells.push(start..end);
        check_width(row).map(|()| Some(end + 1))
    }

    fn split_quoted(self, bytes: &[u8], row: &mut Row) -> Result<Option<usize>> {
        let (mut start, mut broken_cell) = (0, None);
        loop {
            let (rest, place) = (&bytes[start..], row.cells.len());
            let indent = self.padding(rest);
            let is_quoted = rest.get(indent) == Some(&b'"') && self.quotes != Some(false);
            let end = match if is_quoted { self.quote(rest, indent) } else { Quote::Text } {
                Quote::Unclosed => return Ok(None),
                Quote::Encloses(closing, end) => {
                    let cell = self.decode(&rest[indent + 1..closing])?;
                    match cell.contains('"') {
                        true => row.set(place, &cell.replace("\"\"", "\"")),
                        false => row.set(place, cell),
                    }
                    let breaks = memchr_iter(self.line_end, cell.as_bytes()).count();
                    row.last_line += breaks as u64;
                    broken_cell = broken_cell.or((breaks > 0).then_some(place));
                    end
                }
                Quote::Text => {
                    let Some(end) = memchr2(self.separator, self.line_end, rest) else {
                        return Ok(None);
                    };
                    row.set(place, self.decode(&rest[..end])?);
                    end
                }
            };
            check_width(row)?;
            start += end + 1;
            if rest[end] == self.line_end {
                break;
            }
        }
        if memchr(0, &bytes[..start]).is_some() {
            return Err(not_in(self.encoding).within("a NUL character"));
        }
        match broken_cell {
            Some(place) if self.may_be_rows(&bytes[..start - 1], row, place) => {
                let (cell, last) = (address(place, row.line), row.last_line);
                Err(bad_file(format!(
                    "the quote in cell {cell} is closed on line {last}, so these may be one row or several"
                ))
                .with_remedy("Set `quotes = false` if quotes are part of the text, or else `quotes = true`"))
            }
            _ => Ok(Some(start)),
        }
    }

    fn quote(self, cell: &[u8], opening: usize) -> Quote {
        let mut next = opening + 1;
        while let Some(found) = memchr(b'"', &cell[next..]) {
            let closing = next + found;
            if cell.get(closing + 1) == Some(&b'"') {
                next = closing + 2;
                continue;
            }
            let end = closing + 1 + self.padding(&cell[closing + 1..]);
            return match cell.get(end) {
                None => Quote::Unclosed,
                Some(byte) if self.ends_cell(*byte) => Quote::Encloses(closing, end),
                Some(_) => Quote::Text,
            };
        }
        Quote::Unclosed
    }

    /// Whether the first and last lines of a row with a line break would be whole rows too.
    fn may_be_rows(self, bytes: &[u8], row: &Row, broken_cell: usize) -> bool {
        let is_whole =
            |line: &[u8]| memchr_iter(self.separator, line).count() + 1 == row.cells.len();
        let mut lines = bytes.split(|byte| *byte == self.line_end);
        // In prose, a space follows a comma.
        let is_bare =
            |pair: &[u8]| pair[0] == self.separator && (pair[1] != b' ' || pair[0] == b'\t');
        self.quotes.is_none()
            && row.text.as_bytes()[row.cells[broken_cell].clone()].windows(2).any(is_bare)
            && lines.next().is_some_and(is_whole)
            && lines.next_back().is_some_and(is_whole)
    }

    fn ends_cell(self, byte: u8) -> bool {
        byte == self.separator || byte == self.line_end
    }

    fn padding(self, bytes: &[u8]) -> usize {
        bytes.iter().take_while(|byte| b" \t\r".contains(byte) && !self.ends_cell(**byte)).count()
    }

    fn decode(self, bytes: &[u8]) -> Result<&str> {
        simdutf8::basic::from_utf8(bytes).map_err(|_| not_in(self.encoding))
    }
}

fn check_width(row: &Row) -> Result<()> {
    match row.cells.len() > MAX_CELLS {
        true => Err(bad_file(format!("the row has more than {MAX_CELLS} cells"))),
        false => Ok(()),
    }
}

/// The separator under which a header has the most rows of its own length below it.
fn likeliest_separator(start: &[u8], syntax: Syntax, dialect: &Dialect) -> u8 {
    let mut best = (SEPARATORS[0], 0);
    for separator in SEPARATORS {
        let mut rows = Delimited::new(start, Syntax { separator, ..syntax });
        let mut sample = Vec::new();
        // The start may end inside a quote or a letter. A real fault comes up again.
        let _ = header::sample(&mut rows, dialect, &mut sample, |_| {});
        // A first row of too many cells must be refused for that, not read as one cell.
        if sample.is_empty()
            && memchr_iter(separator, start).count() >= MAX_CELLS
            && !start.contains(&b'"')
        {
            return separator;
        }
        // A file with no header must be refused for that, not read as one column.
        let header = header::position(&sample, dialect).unwrap_or(0);
        let width = sample.get(header).map_or(0, |row| row.cells.len());
        let agreeing = sample[header..].iter().filter(|row| row.cells.len() == width).count();
        if width > 1 && agreeing >= 2 * best.1 {
            best = (separator, agreeing);
        }
    }
    best.0
}

fn head(bytes: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    Ok(head)
}

fn unreadable(error: io::Error) -> Error {
    bad_file(format!("it cannot be read: {error}"))
}

fn not_in(encoding: &'static Encoding) -> Error {
    bad_file(format!("the text is not in {}", encoding.name()))
        .with_remedy("Set `encoding`: Excel and 1C on Russian Windows write \"windows-1251\"")
}
