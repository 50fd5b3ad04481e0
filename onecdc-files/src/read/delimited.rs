//! CSV, with any separator.

use std::io::{self, Cursor, Read, Take};

use csv::{ErrorKind, Reader, ReaderBuilder, Terminator};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use onecdc_core::{Error, Result};

use super::{Row, Rows, header};
use crate::{Dialect, bad_file};

/// In order of preference: commas are also found inside numbers and names.
const SEPARATORS: [u8; 3] = *b"\t;,";
const HEAD_BYTES: u64 = 64 << 10;
const MAX_ROW_BYTES: u64 = 16 << 20;
/// A line put after the file. The parser forgives a quote that is never closed, but then this
/// line comes out inside a cell.
const END: &str = "\u{1}";

pub(crate) struct Delimited<'a> {
    reader: Reader<Take<Box<dyn Read + 'a>>>,
    separator: u8,
    encoding: &'static Encoding,
    records: u64,
}

impl<'a> Delimited<'a> {
    pub(crate) fn open(mut bytes: impl Read + 'a, dialect: &Dialect) -> Result<Self> {
        let raw = head(&mut bytes)?;
        let encoding = Encoding::for_bom(&raw).map_or(dialect.encoding, |(encoding, _)| encoding);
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
        if let [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] = start[..] {
            named = Some(separator);
            start.drain(..5);
        }
        let separator = named.unwrap_or_else(|| likeliest_separator(&start, line_end, dialect));
        Ok(Self::new(Cursor::new(start).chain(text), separator, line_end, encoding))
    }

    fn new(text: impl Read + 'a, separator: u8, line_end: u8, encoding: &'static Encoding) -> Self {
        let end = Cursor::new([&[line_end], END.as_bytes(), &[line_end]].concat());
        let text: Box<dyn Read> = Box::new(text.chain(end));
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .terminator(Terminator::Any(line_end))
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(HEAD_BYTES as usize)
            .from_reader(text.take(MAX_ROW_BYTES));
        Self { reader, separator, encoding, records: 0 }
    }
}

impl Rows for Delimited<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        self.records += 1;
        let first_line = self.reader.position().line().max(self.records);
        self.reader.get_mut().set_limit(MAX_ROW_BYTES);
        let outcome = self.reader.read_record(&mut row.cells);
        row.line = (self.reader.position().line() - 1).max(first_line);
        let text = row.cells.as_slice();
        let at = |line, error: Error| Err(error.within(format_args!("line {line}")));
        match outcome {
            _ if self.reader.get_ref().limit() == 0 => {
                at(first_line, bad_file("a row is longer than 16 MB, or a quote is never closed"))
            }
            Err(error) if matches!(error.kind(), ErrorKind::Utf8 { .. }) => {
                at(row.line, not_in(self.encoding))
            }
            Err(error) => Err(unreadable(error)),
            Ok(_) if text == END => Ok(false),
            Ok(_) if text.trim_end_matches(['\r', '\n']).ends_with(END) => {
                at(first_line, bad_file("a quote is never closed"))
            }
            Ok(_) if text.as_bytes().contains(&0) => {
                at(row.line, not_in(self.encoding).within("a NUL character"))
            }
            Ok(is_read) => Ok(is_read),
        }
    }

    fn separator(&self) -> Option<u8> {
        Some(self.separator)
    }
}

/// The separator under which a header has the most rows of its own length below it.
fn likeliest_separator(start: &[u8], line_end: u8, dialect: &Dialect) -> u8 {
    let mut best = (SEPARATORS[0], 0);
    for separator in SEPARATORS {
        let mut rows = Delimited::new(start, separator, line_end, UTF_8);
        let mut sample = Vec::new();
        // The start may end inside a quote or a letter. A real fault comes up again.
        let _ = header::sample(&mut rows, dialect, &mut sample);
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
    bytes.take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable::<io::Error>)?;
    Ok(head)
}

fn unreadable<E: std::fmt::Display>(error: E) -> Error {
    bad_file(format!("it cannot be read: {error}"))
}

fn not_in(encoding: &'static Encoding) -> Error {
    bad_file(format!("the text is not in {}", encoding.name()))
        .with_remedy("Set `encoding`: Excel and 1C on Russian Windows write \"windows-1251\"")
}
