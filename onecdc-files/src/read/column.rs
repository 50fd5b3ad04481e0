//! One column of one file: reads its cells as the table's type, and learns the type they need.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use onecdc_core::import::{Cell, Digits, FieldType};
use onecdc_core::{Error, Result};

use super::classify::classify;
use super::row::{address, excerpt};
use super::spelling::{Number, Spelling};
use super::words::{self, Measure};
use super::{Heading, Row};
use crate::{Dialect, bad_file};

/// What a 64-bit integer always holds. Anything longer is an account number or the like.
const INTEGER: Digits = Digits { whole: 18, scale: 0 };
/// Excel's numbers for the days from 1927 to 2173.
const SERIAL_DAYS: std::ops::Range<f64> = 10_000.0..100_000.0;
/// How many numbers are searched for sums of each other.
pub(super) const KEPT_NUMBERS: usize = 5_000;

/// The first cell of some kind: its line, and the start of its text.
type Seen = Option<(u64, String)>;

#[derive(Debug, Default)]
pub(crate) struct Column {
    pub(super) name: String,
    pub(super) place: usize,
    pub(super) measure: Measure,
    pub(super) sum: Sum,
    /// The least and the greatest number.
    pub(super) range: (f64, f64),
    pub(super) digits: Digits,
    /// Its first numbers other than zero, with their lines.
    pub(super) first_numbers: Vec<(u64, f64)>,
    /// The line of a later number that is the sum of all above it.
    pub(super) late_sum: Option<u64>,
    /// Its type in the table, if it is there.
    stored: Option<FieldType>,
    stated: Option<FieldType>,
    pub(super) is_group: bool,
    /// Whether it is listed in `non_additive`.
    pub(super) is_excused: bool,
    /// How many of its cells were not empty.
    pub(super) filled: u64,
    /// Whether the first of them is text, as a header's would be.
    begins_with_text: bool,
    has_misfit: bool,
    has_time: bool,
    moments: u64,
    texts: u64,
    number: Seen,
    fraction: Seen,
    long: Seen,
    moment: Seen,
    code: Seen,
    text: Seen,
    lost: Seen,
    unclear_date: Seen,
    currency: Option<char>,
    other_currency: Seen,
    /// For a decimal comma, and for a decimal point.
    clear_mark: [Seen; 2],
    unclear_mark: [Seen; 2],
}

/// Of the numbers read so far.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) value: f64,
    pub(super) count: u64,
}

impl Column {
    pub(crate) fn new(heading: &Heading, stored: Option<FieldType>, dialect: &Dialect) -> Self {
        let is_excused = heading.names().any(|name| dialect.is_non_additive(name));
        Self {
            name: heading.name.clone(),
            place: heading.place,
            measure: if is_excused { Measure::Ratio } else { words::measure(&heading.name) },
            range: (f64::INFINITY, f64::NEG_INFINITY),
            stored,
            stated: heading.names().find_map(|name| dialect.stated_type(name)),
            is_group: heading.is_group,
            is_excused,
            ..Self::default()
        }
    }

    /// Its cell as the stored type, or `None` if it does not fit.
    pub(crate) fn read<'a>(&mut self, row: &'a Row, dialect: &Dialect) -> Option<Cell<'a>> {
        let cell = row.cell(self.place);
        if cell.is_empty() || dialect.means_empty(cell) {
            return Some(Cell::Empty);
        }
        self.filled += 1;
        let value = match self.stored {
            Some(FieldType::Text) => Some(Cell::Text(cell)),
            _ => self.note(cell, row.line, dialect),
        };
        self.has_misfit |= value.is_none();
        value
    }

    fn note(&mut self, cell: &str, line: u64, dialect: &Dialect) -> Option<Cell<'static>> {
        let see = |seen: &mut Seen| _ = seen.get_or_insert_with(|| (line, excerpt(cell)));
        let spelling = match (classify(cell, dialect), self.stated) {
            (Spelling::Number(number), Some(FieldType::Date | FieldType::DateTime)) => {
                serial_moment(number).map_or(Spelling::Number(number), Spelling::Moment)
            }
            (Spelling::Code, Some(FieldType::Integer | FieldType::Decimal(_))) => {
                let zeros = cell.len() - cell.trim_start_matches('0').len();
                classify(&cell[zeros.min(cell.len() - 1)..], dialect)
            }
            (spelling, _) => spelling,
        };
        match spelling {
            Spelling::Number(number) => {
                see(&mut self.number);
                self.add(number, line);
                if number.digits.scale > 0 {
                    see(&mut self.fraction);
                } else if !INTEGER.holds(number.digits) {
                    see(&mut self.long);
                }
                if let Some(mark) = number.mark {
                    let marks = match number.is_mark_unclear {
                        true => &mut self.unclear_mark,
                        false => &mut self.clear_mark,
                    };
                    see(&mut marks[usize::from(mark == b'.')]);
                }
                if number.currency.is_some_and(|own| *self.currency.get_or_insert(own) != own) {
                    see(&mut self.other_currency);
                }
                let room = match self.stored? {
                    FieldType::Integer => INTEGER,
                    FieldType::Decimal(room) => room,
                    _ => return None,
                };
                let cell = Cell::Number { units: number.units, scale: number.digits.scale };
                return room.holds(number.digits).then_some(cell);
            }
            Spelling::Moment(moment) => {
                see(&mut self.moment);
                self.moments += 1;
                self.has_time |= moment.time() != NaiveTime::MIN;
                let fits = matches!(
                    (self.stored?, self.has_time),
                    (FieldType::DateTime, _) | (FieldType::Date, false)
                );
                return fits.then_some(Cell::Moment(moment));
            }
            Spelling::Blank => {
                self.filled -= 1;
                return Some(Cell::Empty);
            }
            Spelling::Code => see(&mut self.code),
            Spelling::Lost => see(&mut self.lost),
            Spelling::UnclearDate => {
                see(&mut self.unclear_date);
                self.moments += 1;
            }
            Spelling::Text => {
                see(&mut self.text);
                self.texts += 1;
                self.begins_with_text |= self.filled == 1;
            }
        }
        None
    }

    fn add(&mut self, number: Number, line: u64) {
        let value = number.approximate();
        if self.first_numbers.len() < KEPT_NUMBERS {
            self.first_numbers.extend((number.units != 0).then_some((line, value)));
        } else if value > self.range.1 && (value - self.sum.value).abs() < value * 1e-6 {
            self.late_sum.get_or_insert(line);
        }
        self.sum = Sum { value: self.sum.value + value, count: self.sum.count + 1 };
        self.range = (self.range.0.min(value), self.range.1.max(value));
        self.digits = self.digits.union(number.digits);
    }

    /// Whether it has held numbers so far, and little else.
    pub(super) fn is_numeric(&self) -> bool {
        self.sum.count > self.texts + self.moments
            && self.code.is_none()
            && !self.is_group
            && self.stated != Some(FieldType::Text)
    }

    /// Whether it has held numbers so far, or nothing yet.
    pub(super) fn may_be_numeric(&self) -> bool {
        let is_text = self.is_group || [self.stored, self.stated].contains(&Some(FieldType::Text));
        self.is_numeric() || (self.filled == 0 && !is_text)
    }

    /// Whether a cell that is neither a number nor a date would fail it.
    pub(super) fn is_typed(&self) -> bool {
        self.is_numeric() || self.moments > self.texts
    }

    /// Whether a number in it can only have been written with a decimal comma, or with a point.
    pub(crate) fn proven_marks(&self) -> [bool; 2] {
        let is_telling = self.text.is_none() && self.measure != Measure::Identifier;
        self.clear_mark.each_ref().map(|mark| is_telling && mark.is_some())
    }

    /// The type that the table's column must be given, unless it holds every cell as it is.
    /// `doubts`: whether the rest of the file leaves a comma, and a point, unclear in `1,234`.
    pub(crate) fn needs(&self, doubts: [bool; 2]) -> Result<Option<FieldType>> {
        use FieldType::{Date, DateTime, Decimal, Integer, Text, Unknown};

        let stored = self.stored.filter(|stored| *stored != Unknown);
        let kind = match (stored, self.stated) {
            (Some(Text), None | Some(Text)) => return Ok(None),
            (_, Some(Text)) => return Ok(Some(Text)),
            (None, None) => self.likeliest_type()?,
            (Some(kind), None) | (None, Some(kind)) => kind,
            (Some(Integer), Some(kind @ (Integer | Decimal(_))))
            | (Some(kind @ Decimal(_)), Some(Integer | Decimal(_)))
            | (Some(Date), Some(kind @ (Date | DateTime)))
            | (Some(kind @ DateTime), Some(Date | DateTime)) => kind,
            (Some(_), Some(_)) => {
                return Err(bad_file("the table has it with another type than `types` states")
                    .with_remedy("Drop the table to load its files again, or correct `types`"));
            }
        };
        let needed = match kind {
            Integer | Decimal(_) => self.number_type(kind, doubts)?,
            Date | DateTime => self.moment_type(kind)?,
            Text | Unknown => kind,
        };
        let is_same = |stored| std::mem::discriminant(&stored) == std::mem::discriminant(&needed);
        Ok((self.has_misfit || !self.stored.is_some_and(is_same)).then_some(needed))
    }

    /// What most of its cells are. The others must then fit, or fail the file.
    fn likeliest_type(&self) -> Result<FieldType> {
        let (numbers, moments) = (self.sum.count, self.moments);
        let is_measure = matches!(self.measure, Measure::Amount | Measure::Balance);
        let has_codes = match self.measure {
            Measure::Identifier => [&self.code, &self.long, &self.fraction, &self.text]
                .iter()
                .any(|seen| seen.is_some()),
            _ => (self.code.is_some() || self.long.is_some()) && self.fraction.is_none(),
        };
        let is_serial = [self.range.0, self.range.1].iter().all(|day| SERIAL_DAYS.contains(day));
        Ok(match () {
            // The name of a group, such as the account 60.10, is no quantity.
            () if self.is_group && (moments == 0 || numbers + self.texts > 0) => FieldType::Text,
            () if numbers > 0 && is_measure => FieldType::Integer,
            () if has_codes && moments == 0 => FieldType::Text,
            () if self.texts > numbers + moments => FieldType::Text,
            () if moments > 0 && moments >= numbers => FieldType::Date,
            () if is_serial && words::names_a_date(&self.name) => {
                self.refuse(&[&self.number], "may hold Excel's number of a day")
                    .map_err(|error| self.advise(error, "date", "integer"))?;
                FieldType::Integer
            }
            () if numbers > 0 || self.lost.is_some() => FieldType::Integer,
            () => FieldType::Unknown,
        })
    }

    fn number_type(&self, least: FieldType, doubts: [bool; 2]) -> Result<FieldType> {
        let strays = [&self.text, &self.lost, &self.moment, &self.unclear_date];
        self.refuse(&strays, "does not hold a number")?;
        self.refuse(&[&self.code], "does not hold a number, but a code with a leading zero")?;
        self.refuse(&[&self.other_currency], "is in another currency than the lines above")?;
        if self.stated == Some(FieldType::Integer) {
            self.refuse(&[&self.fraction, &self.long], "does not hold an integer")?;
        }
        if least == FieldType::Integer && self.fraction.is_none() && self.measure != Measure::Amount
        {
            self.refuse(&[&self.long], "holds more than 18 digits, as a code does")
                .map_err(|error| self.advise(error, "text", "decimal"))?;
        }
        // As numbers, the accounts 60.1 and 60.10 would be one.
        if least == FieldType::Integer && self.measure == Measure::Identifier {
            self.refuse(&[&self.fraction], "holds a fraction, which may be a code")
                .map_err(|error| self.advise(error, "text", "decimal"))?;
        }
        let has =
            |mark: usize| self.clear_mark[mark].is_some() || self.unclear_mark[mark].is_some();
        let unclear = [(doubts[0] || has(1), 0), (doubts[1] || has(0), 1)];
        for (_, mark) in unclear.into_iter().filter(|(is_doubted, _)| *is_doubted) {
            self.refuse(
                &[&self.unclear_mark[mark]],
                "has a number like 1,234, which can be read two ways",
            )
            .map_err(|error| error.with_remedy("Set `decimal` to \",\" or \".\""))?;
        }
        let is_integer = least == FieldType::Integer && INTEGER.holds(self.digits);
        Ok(if is_integer { least } else { FieldType::Decimal(self.digits) })
    }

    fn moment_type(&self, least: FieldType) -> Result<FieldType> {
        self.refuse(&[&self.text, &self.lost, &self.code], "does not hold a date")?;
        self.refuse(&[&self.number], "does not hold a date").map_err(|error| {
            match self.stated {
                None => self.advise(error, "date", "text"),
                Some(_) => error,
            }
        })?;
        self.refuse(
            &[&self.unclear_date],
            "has a date like 01/02/03, which can be read several ways",
        )
        .map_err(|error| {
            error.with_remedy(
                "Set `date_format`, such as \"%d/%m/%Y\", with %y for a year of two digits, or list \
                 the column in `text`",
            )
        })?;
        Ok(if self.has_time { FieldType::DateTime } else { least })
    }

    /// Fails for the first of these cells, if there is any.
    fn refuse(&self, cells: &[&Seen], fault: &str) -> Result<()> {
        let Some((line, text)) = cells.iter().copied().flatten().min() else { return Ok(()) };
        let cell = address(self.place, *line);
        let mut remedy =
            "Correct the file, list the value in `empty`, or state the column's type in `types` or `text`".to_owned();
        if self.begins_with_text && self.text.as_ref().is_some_and(|(first, _)| first == line) {
            remedy += &format!(". If this line is the header, set `header_line = {line}`");
        }
        Err(bad_file(format!("line {line} {fault}: cell {cell} is {text:?}")).with_remedy(remedy))
    }

    fn advise(&self, error: Error, likely: &str, other: &str) -> Error {
        error.with_remedy(format!("Set `types = {{ {:?} = {likely:?} }}`, or {other:?}", self.name))
    }
}

/// Excel counts days from the end of 1899. The fraction is the time, to the second.
fn serial_moment(number: Number) -> Option<NaiveDateTime> {
    let days = Some(number.approximate()).filter(|days| SERIAL_DAYS.contains(days))?;
    let start = NaiveDate::from_ymd_opt(1899, 12, 30)?.and_time(NaiveTime::MIN);
    Some(start + TimeDelta::seconds((days * 86_400.0).round() as i64))
}
