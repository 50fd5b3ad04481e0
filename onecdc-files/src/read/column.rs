//! One column of one file: reads its cells as the table's type, and learns the type they need.

use chrono::NaiveTime;
use onecdc_core::import::{Cell, Digits, FieldType};
use onecdc_core::{Error, Result};

use super::spelling::{Spelling, classify};
use crate::{Dialect, bad_file};

/// What a 64-bit integer always holds. Anything longer is an account number or the like.
const INTEGER: Digits = Digits { whole: 18, scale: 0 };

/// The first line on which something was seen.
type Seen = Option<u64>;

#[derive(Debug, Default)]
pub(crate) struct Column {
    /// Its type in the table, if it is there.
    stored: Option<FieldType>,
    is_declared_text: bool,
    has_misfit: bool,
    digits: Digits,
    has_time: bool,
    number: Seen,
    moment: Seen,
    code: Seen,
    text: Seen,
    unclear_date: Seen,
    /// For a decimal comma, and for a decimal point.
    clear_mark: [Seen; 2],
    unclear_mark: [Seen; 2],
}

impl Column {
    pub(crate) fn new(stored: Option<FieldType>, is_declared_text: bool) -> Self {
        Self { stored, is_declared_text, ..Self::default() }
    }

    /// The cell as the stored type, or `None` if it does not fit.
    pub(crate) fn read<'a>(
        &mut self,
        cell: &'a str,
        line: u64,
        dialect: &Dialect,
    ) -> Option<Cell<'a>> {
        let value = match self.stored {
            _ if cell.is_empty() => Some(Cell::Empty),
            Some(FieldType::Text) => Some(Cell::Text(cell)),
            _ => self.note(classify(cell, dialect), line),
        };
        self.has_misfit |= value.is_none();
        value
    }

    fn note(&mut self, spelling: Spelling, line: u64) -> Option<Cell<'static>> {
        let see = |seen: &mut Seen| *seen = seen.or(Some(line));
        match spelling {
            Spelling::Number(number) => {
                see(&mut self.number);
                self.digits = self.digits.union(number.digits);
                if let Some(mark) = number.mark {
                    let marks = match number.is_mark_unclear {
                        true => &mut self.unclear_mark,
                        false => &mut self.clear_mark,
                    };
                    see(&mut marks[usize::from(mark == b'.')]);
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
                self.has_time |= moment.time() != NaiveTime::MIN;
                let fits = matches!(
                    (self.stored?, self.has_time),
                    (FieldType::DateTime, _) | (FieldType::Date, false)
                );
                return fits.then_some(Cell::Moment(moment));
            }
            Spelling::BlankDate => return Some(Cell::Empty),
            Spelling::Code => see(&mut self.code),
            Spelling::UnclearDate => see(&mut self.unclear_date),
            Spelling::Text => see(&mut self.text),
        }
        None
    }

    /// Whether a number in it can only have been written with a decimal comma.
    pub(crate) fn proves_decimal_comma(&self) -> bool {
        self.clear_mark[0].is_some() && self.text.is_none()
    }

    /// The first line that keeps a column with numbers or dates in it from being typed.
    pub(crate) fn stray_text(&self) -> Seen {
        self.text.filter(|_| self.moment.is_some() || self.digits.scale > 0)
    }

    /// The type that the table's column must be given, unless it holds every cell as it is.
    /// `doubts_commas`: nothing in the file says that a comma is its decimal mark.
    pub(crate) fn needs(&self, doubts_commas: bool) -> Result<Option<FieldType>> {
        let needed = match self.stored {
            Some(FieldType::Text) => return Ok(None),
            _ if self.is_declared_text => return Ok(Some(FieldType::Text)),
            None | Some(FieldType::Unknown) => self.first_type()?,
            Some(stored) => self.wider_type(stored)?,
        };
        if matches!(needed, FieldType::Integer | FieldType::Decimal(_)) {
            self.check_marks(doubts_commas)?;
        }
        Ok((self.has_misfit || self.stored.is_none()).then_some(needed))
    }

    fn first_type(&self) -> Result<FieldType> {
        let is_long = self.digits.scale == 0 && !INTEGER.holds(self.digits);
        Ok(match (self.number, self.moment, self.unclear_date) {
            _ if self.text.or(self.code).is_some() || is_long => FieldType::Text,
            (None, None, None) => FieldType::Unknown,
            (Some(_), None, None) => self.number_type(),
            (None, Some(_), None) => self.moment_type(),
            (None, _, Some(line)) => return Err(unclear_date(line)),
            (Some(_), _, _) => FieldType::Text,
        })
    }

    /// A stray word must not turn a column of sums into text. A code may do that to integers.
    fn wider_type(&self, stored: FieldType) -> Result<FieldType> {
        let refuse = |lines: &[Seen], what| match lines.iter().flatten().min() {
            Some(line) => Err(bad_file(format!("line {line} does not hold {what}"))
                .with_remedy("Correct the file or, if the column is text, list it in `text`")),
            None => Ok(()),
        };
        if matches!(stored, FieldType::Date | FieldType::DateTime) {
            refuse(&[self.text, self.code, self.number], "a date")?;
            return self
                .unclear_date
                .map_or(Ok(self.moment_type()), |line| Err(unclear_date(line)));
        }
        refuse(&[self.text, self.moment, self.unclear_date], "a number")?;
        if stored == FieldType::Integer && self.digits.scale == 0 {
            return self.first_type();
        }
        refuse(&[self.code], "a number, but a code with a leading zero")?;
        Ok(FieldType::Decimal(self.digits))
    }

    fn number_type(&self) -> FieldType {
        if INTEGER.holds(self.digits) {
            FieldType::Integer
        } else {
            FieldType::Decimal(self.digits)
        }
    }

    fn moment_type(&self) -> FieldType {
        if self.has_time { FieldType::DateTime } else { FieldType::Date }
    }

    fn check_marks(&self, doubts_commas: bool) -> Result<()> {
        let has = |mark: usize| self.clear_mark[mark].or(self.unclear_mark[mark]).is_some();
        let comma = self.unclear_mark[0].filter(|_| doubts_commas || has(1));
        let Some(line) = comma.or(self.unclear_mark[1].filter(|_| has(0))) else { return Ok(()) };
        Err(bad_file(format!("line {line} has a number like 1,234, which can be read two ways"))
            .with_remedy("Set `decimal` to \",\" or \".\""))
    }
}

fn unclear_date(line: u64) -> Error {
    bad_file(format!("line {line} has a date like 01/02/03, which can be read several ways"))
        .with_remedy("Set `date_format`, such as \"%d/%m/%Y\", or list the column in `text`")
}
