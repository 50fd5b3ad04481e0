//! Dates relative to a run, such as `{today - 7d}`, in OData text.

use std::str::FromStr;

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, TimeDelta, Timelike, Weekday};
use onecdc_core::{Error, Kind, Result};

/// OData text in which `{now}`, `{today}`, `{month - 1mo}` and the like stand for date literals.
#[derive(Debug, Clone)]
pub struct Template(String);

impl Template {
    /// The text for a run that starts at `now`.
    pub(super) fn render(&self, now: NaiveDateTime) -> String {
        // Parsing has shown that it can be expanded.
        expand(&self.0, now, true).unwrap_or_else(|_| self.0.clone())
    }

    /// Likewise, with bare dates in place of OData's literals.
    pub(super) fn render_plain(&self, now: NaiveDateTime) -> String {
        expand(&self.0, now, false).unwrap_or_else(|_| self.0.clone())
    }
}

impl FromStr for Template {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().replace(['\r', '\n'], " ");
        expand(&text, NaiveDateTime::default(), true).map(|_| Self(text))
    }
}

fn expand(mut rest: &str, now: NaiveDateTime, is_odata: bool) -> Result<String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('{') {
        text.push_str(before);
        if let Some(after) = after.strip_prefix('{') {
            text.push('{');
            rest = after;
            continue;
        }
        let (inside, after) = after.split_once('}').ok_or_else(|| wrong(after))?;
        let moment = evaluate(inside, now).ok_or_else(|| wrong(inside))?.format("%FT%T");
        let is_bare = !is_odata || text.ends_with("datetime'");
        text += &if is_bare { moment.to_string() } else { format!("datetime'{moment}'") };
        rest = after;
    }
    Ok(text + rest)
}

fn evaluate(expression: &str, now: NaiveDateTime) -> Option<NaiveDateTime> {
    let expression = expression.replace(' ', "").to_lowercase();
    let (anchor, mut shifts) = expression.split_at(next_sign(&expression));
    let today = now.date();
    let first_of = |month| NaiveDate::from_ymd_opt(today.year(), month, 1);
    let mut moment = match anchor {
        "now" => now,
        "hour" => today.and_hms_opt(now.hour(), 0, 0)?,
        "today" => today.into(),
        "yesterday" => today.pred_opt()?.into(),
        "week" => today.week(Weekday::Mon).checked_first_day()?.into(),
        "month" => first_of(today.month())?.into(),
        "quarter" => first_of(today.month0() / 3 * 3 + 1)?.into(),
        "year" => first_of(1)?.into(),
        _ => return None,
    };
    while !shifts.is_empty() {
        let (shift, later) = shifts.split_at(1 + next_sign(&shifts[1..]));
        (moment, shifts) = (shifted(moment, shift)?, later);
    }
    (1..=9999).contains(&moment.year()).then_some(moment)
}

fn next_sign(text: &str) -> usize {
    text.find(['+', '-']).unwrap_or(text.len())
}

fn shifted(moment: NaiveDateTime, shift: &str) -> Option<NaiveDateTime> {
    let (count, unit) = shift.split_at(shift.find(char::is_alphabetic)?);
    let count: i32 = count.parse().ok()?;
    let seconds = |each: i64| moment.checked_add_signed(TimeDelta::seconds(each * count as i64));
    let months = |each: u32| {
        let months = Months::new(count.unsigned_abs().checked_mul(each)?);
        if count < 0 {
            moment.checked_sub_months(months)
        } else {
            moment.checked_add_months(months)
        }
    };
    // A bare `m` is left out: after `month` it reads as months, and after `now` as minutes.
    match unit {
        "s" => seconds(1),
        "min" => seconds(60),
        "h" => seconds(3600),
        "d" => seconds(24 * 3600),
        "w" => seconds(7 * 24 * 3600),
        "mo" => months(1),
        "y" => months(12),
        _ => None,
    }
}

fn wrong(expression: &str) -> Error {
    Error::new(Kind::Config, format!("{{{expression}}} is not a date")).with_remedy(
        "Start from now, hour, today, yesterday, week, month, quarter or year, and add or take \
         s, min, h, d, w, mo or y, like {today - 7d}. For a brace itself, write {{",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_worked_out_from_the_start_of_the_run() {
        let now = "2024-05-31T10:20:30".parse().unwrap();
        for (text, expected) in [
            ("{now}", "2024-05-31T10:20:30"),
            ("{ Today - 7d }", "2024-05-24T00:00:00"),
            ("datetime'{yesterday}'", "2024-05-30T00:00:00"),
            ("{today-3mo}", "2024-02-29T00:00:00"),
            ("{month+1mo-1s}", "2024-05-31T23:59:59"),
            ("{week}", "2024-05-27T00:00:00"),
            ("{quarter-1y}", "2023-04-01T00:00:00"),
            ("{hour-30min}", "2024-05-31T09:30:00"),
        ] {
            let rendered = text.parse::<Template>().unwrap().render(now);
            assert_eq!(rendered, format!("datetime'{expected}'"), "{text}");
        }
        assert_eq!("A eq '{{x}'".parse::<Template>().unwrap().render(now), "A eq '{x}'");
    }

    #[test]
    fn what_is_not_a_date_is_refused() {
        for text in ["{", "{}", "{сегодня}", "{month-1m}", "{now-}", "{now-д}", "{now-99999999y}"]
        {
            assert!(text.parse::<Template>().is_err(), "{text}");
        }
    }
}
