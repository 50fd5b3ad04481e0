//! Functions of dates.

use chrono::NaiveDate;

use super::Compiler;
use super::constants::literal_of;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Expression, Word};
use crate::language::value::{Type, Value};

/// From the longest to the shortest, each with its length.
pub(super) const UNITS: [(Word, &str); 10] = [
    (Word::Year, "1 year"),
    (Word::HalfYear, "6 months"),
    (Word::Quarter, "3 months"),
    (Word::Month, "1 month"),
    (Word::TenDays, "10 days"),
    (Word::Week, "7 days"),
    (Word::Day, "1 day"),
    (Word::Hour, "1 hour"),
    (Word::Minute, "1 minute"),
    (Word::Second, "1 second"),
];

fn part(name: &str, date: &str) -> String {
    format!("date_part('{name}', {date})::integer")
}

/// 0, 1 or 2.
fn ten_days(date: &str) -> String {
    format!("(case when {0} > 20 then 2 else ({0} - 1) / 10 end)", part("day", date))
}

pub(super) fn period_start(date: &str, unit: Word) -> String {
    match unit {
        Word::HalfYear => format!(
            "(date_trunc('year', {date}) + ({} - 1) / 6 * interval '6 months')",
            part("month", date)
        ),
        Word::TenDays => {
            format!("(date_trunc('month', {date}) + {} * interval '10 days')", ten_days(date))
        }
        _ => format!("date_trunc('{}', {date})", unit.spellings()[1].to_lowercase()),
    }
}

fn period_end(date: &str, (unit, length): (Word, &str)) -> String {
    let end = format!("({} + interval '{length}' - interval '1 second')", period_start(date, unit));
    match unit {
        Word::TenDays => {
            let of_month = period_end(date, (Word::Month, "1 month"));
            format!("case when {} > 20 then {of_month} else {end} end", part("day", date))
        }
        _ => end,
    }
}

/// How many boundaries of `unit` lie before the date.
fn boundaries(date: &str, unit: Word) -> Option<String> {
    let months = format!("({} * 12 + {} - 1)", part("year", date), part("month", date));
    let seconds = |each: u32| format!("floor(date_part('epoch', {date})::bigint / {each}.0)");
    Some(match unit {
        Word::Year => part("year", date),
        Word::HalfYear => format!("{months} / 6"),
        Word::Quarter => format!("{months} / 3"),
        Word::Month => months,
        Word::TenDays => format!("({months} * 3 + {})", ten_days(date)),
        Word::Day => format!("{date}::date"),
        Word::Hour => seconds(3600),
        Word::Minute => seconds(60),
        Word::Second => seconds(1),
        _ => return None,
    })
}

fn unit(expression: &Expression) -> Result<(Word, &'static str)> {
    UNITS.into_iter().find(|unit| expression.word() == Some(unit.0)).ok_or_else(|| {
        let typed = expression.path().map_or("", |path| &path[0].text);
        let units = UNITS.iter().flat_map(|unit| unit.0.spellings());
        expression.at.mistake("expected a unit of time").suggesting(typed, units)
    })
}

impl Compiler<'_> {
    /// `None` unless it is a function of dates with this many arguments.
    pub(super) fn date_function(
        &mut self,
        function: Word,
        arguments: &[Expression],
        at: Position,
    ) -> Result<Option<Value>> {
        let mut date = |place: usize| self.typed(&arguments[place], &Type::Date);
        let moment = |sql| Value::new(Type::Date, sql);
        Ok(Some(match (function, arguments) {
            (
                Word::Year
                | Word::Quarter
                | Word::Month
                | Word::Day
                | Word::Hour
                | Word::Minute
                | Word::Second,
                [_],
            ) => Value::number(part(&function.spellings()[1].to_lowercase(), &date(0)?)),
            (Word::DayOfYear, [_]) => Value::number(part("doy", &date(0)?)),
            (Word::WeekDay, [_]) => Value::number(part("isodow", &date(0)?)),
            (Word::Week, [_]) => {
                let date = date(0)?;
                Value::number(format!(
                    "({} - {} + 13) / 7",
                    part("doy", &date),
                    part("isodow", &date)
                ))
            }
            (Word::BeginOfPeriod, [_, name]) => moment(period_start(&date(0)?, unit(name)?.0)),
            (Word::EndOfPeriod, [_, name]) => moment(period_end(&date(0)?, unit(name)?)),
            (Word::DateDiff, [_, _, name]) => {
                let unit = unit(name)?.0;
                let Some((from, to)) = boundaries(&date(0)?, unit).zip(boundaries(&date(1)?, unit))
                else {
                    return name.at.wrong("РАЗНОСТЬДАТ does not count weeks");
                };
                Value::number(format!("{to} - {from}"))
            }
            (Word::DateAdd, [_, name, count]) => {
                let (date, (unit, length)) = (date(0)?, unit(name)?);
                let is_cut =
                    matches!(unit, Word::TenDays | Word::Quarter | Word::HalfYear | Word::Year);
                let (whole, count) =
                    (if is_cut { "trunc" } else { "round" }, self.typed(count, &Type::Number)?);
                moment(format!("({date} + {whole}({count})::float8 * interval '{length}')"))
            }
            (Word::DateTime, _) if (3..=6).contains(&arguments.len()) => {
                self.date_literal(arguments, at)?
            }
            _ => return Ok(None),
        }))
    }

    fn date_literal(&mut self, arguments: &[Expression], at: Position) -> Result<Value> {
        let mut parts = [0_u32; 6];
        for (part, argument) in parts.iter_mut().zip(arguments) {
            let value = self.expression_like(argument, &Type::Number)?;
            if value.kind == Type::Unknown {
                return Ok(Value::null(Type::Date));
            }
            let number =
                value.known.filter(|_| value.kind == Type::Number).and_then(|it| it.parse().ok());
            *part =
                number.ok_or_else(|| argument.at.mistake("ДАТАВРЕМЯ takes only whole numbers"))?;
        }
        let [year, month, day, hour, minute, second] = parts;
        let date =
            NaiveDate::from_ymd_opt(year as i32, month, day).filter(|_| (1..=9999).contains(&year));
        let moment = date.and_then(|date| date.and_hms_opt(hour, minute, second));
        moment
            .map(|it| literal_of(Type::Date, &it.to_string()))
            .ok_or_else(|| at.mistake("there is no such date"))
    }
}
