//! Tries each spelling on a cell, the usual ones first.

use chrono::Datelike;
use chrono::format::{Parsed, parse_and_remainder};

use super::spelling::{Number, Spelling, date, full_moment, number, short_number, time};
use super::unusual;
use crate::Dialect;

/// The number in a cell, which may be empty.
pub(super) fn amount(cell: &str, dialect: &Dialect) -> Option<Number> {
    match classify(cell, dialect) {
        Spelling::Number(number) => Some(number),
        _ => None,
    }
}

/// `cell` is trimmed.
#[inline]
pub(super) fn classify(cell: &str, dialect: &Dialect) -> Spelling {
    if dialect.date_format.is_none() {
        if let Some(number) = short_number(cell.as_bytes(), dialect.decimal) {
            return Spelling::Number(number);
        } else if let Some(moment) = full_moment(cell.as_bytes()) {
            return Spelling::Moment(moment);
        }
    }
    classify_in_full(cell, dialect)
}

fn classify_in_full(cell: &str, dialect: &Dialect) -> Spelling {
    if let Some(format) = &dialect.date_format {
        let mut parsed = Parsed::new();
        if let Ok(rest) = parse_and_remainder(&mut parsed, cell, format.iter())
            && let Ok(day) = parsed.to_naive_date()
            && let Some(time) =
                parsed.to_naive_time().ok().filter(|_| rest.is_empty()).or(time(rest))
        {
            // `%Y` also takes the `24` of `01/02/24`, as the year 24.
            let is_cut = day.year() < 100 && !cell.contains(&format!("{:04}", day.year()));
            return if is_cut {
                Spelling::UnclearDate
            } else {
                Spelling::Moment(day.and_time(time))
            };
        }
    }
    let bytes = cell.as_bytes();
    if bytes.len() > 1 && bytes[0] == b'0' && bytes.iter().all(u8::is_ascii_digit) {
        return Spelling::Code;
    }
    if cell.starts_with(".  .") && bytes.iter().all(|byte| b". :".contains(byte)) {
        return Spelling::Blank;
    }
    let number = || number(cell, dialect.decimal).map(Spelling::Number);
    date(cell).or_else(number).unwrap_or_else(|| unusual::classify(cell, dialect))
}
