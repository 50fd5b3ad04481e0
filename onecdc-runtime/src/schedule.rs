//! When a routine fires. Time is always an argument.

use std::fmt;
use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, TimeDelta, TimeZone, Utc};
use chrono_tz::{GapInfo, Tz};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use onecdc_core::runs::RoutineState;
use onecdc_core::{Error, Kind, Result};

const DAY_SECONDS: i64 = 24 * 3600;
const LONGEST_INTERVAL: TimeDelta = TimeDelta::days(36_600);

/// The moments at which a [`Routine`](crate::Routine) fires.
///
/// A time of day that a clock change repeats fires once, and one that it leaves out fires at the
/// change. Hourly and shorter rhythms just go on.
#[derive(Debug, Clone)]
#[must_use]
pub struct Schedule {
    rhythm: Rhythm,
    zone: Tz,
    start: Option<NaiveDateTime>,
    end: Option<NaiveDateTime>,
}

#[derive(Debug, Clone)]
enum Rhythm {
    Never,
    Cron(Box<Cron>),
    Every(TimeDelta),
}

impl Schedule {
    /// It never fires: only people start runs. The zone is UTC until set.
    pub fn never() -> Self {
        Self { rhythm: Rhythm::Never, zone: Tz::UTC, start: None, end: None }
    }

    /// A cron line of five fields, or of six with the seconds first.
    pub fn cron(line: &str) -> Result<Self> {
        let wrong = |why: &dyn fmt::Display| {
            Error::new(Kind::Config, format!("{line:?} is not a usable cron line: {why}"))
                .with_remedy("Write minute, hour, day, month and weekday, like \"30 3 * * 1-5\"")
        };
        let fields: Vec<_> = line.split_whitespace().collect();
        let is_hourly = matches!(fields[..], ["@hourly"] | [.., "*" | "*/1" | "0-23", _, _, _]);
        // Under the first rule a repeated hour fires twice, and under the second once.
        let rule = if is_hourly { FixedTimeRule::SingleValue } else { FixedTimeRule::All };
        let parser = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true);
        let cron = parser.fixed_time_rule(rule).build().parse(&fields.join(" "));
        let cron = cron.map_err(|error| wrong(&error))?;
        if cron.find_next_occurrence(&DateTime::UNIX_EPOCH, true).is_err() {
            return Err(wrong(&"no date matches it"));
        }
        Ok(Self { rhythm: Rhythm::Cron(cron.into()), ..Self::never() })
    }

    /// An interval, counted from the start or, with none, from a first firing at once. Whole days
    /// keep their time of day.
    pub fn every(interval: Duration) -> Result<Self> {
        let interval = TimeDelta::from_std(interval).unwrap_or(TimeDelta::MAX);
        if !(TimeDelta::seconds(1)..=LONGEST_INTERVAL).contains(&interval) {
            return Err(Error::new(Kind::Config, "an interval is from a second to 100 years"));
        }
        Ok(Self { rhythm: Rhythm::Every(interval), ..Self::never() })
    }

    /// The zone of its times, and of the dates that its runs work out.
    pub fn in_zone(self, zone: Tz) -> Self {
        Self { zone, ..self }
    }

    /// It fires no earlier than this.
    pub fn starting(self, start: NaiveDateTime) -> Self {
        Self { start: Some(start), ..self }
    }

    /// It fires no later than this.
    pub fn ending(self, end: NaiveDateTime) -> Self {
        Self { end: Some(end), ..self }
    }

    /// Its zone.
    pub fn zone(&self) -> Tz {
        self.zone
    }

    /// The first firing that has not been taken. If it is past, it was missed and is due.
    pub fn next_firing(&self, state: &RoutineState) -> Option<DateTime<Utc>> {
        let just_before = |moment: DateTime<Utc>| moment - TimeDelta::microseconds(1);
        let start = self.start.and_then(|start| self.moment(start));
        let after = state.fired_through.unwrap_or(just_before(state.first_seen));
        let after = start.map_or(after, |start| after.max(just_before(start)));
        let next = match &self.rhythm {
            Rhythm::Never => return None,
            Rhythm::Cron(cron) => {
                let second = self.zone.timestamp_opt(after.timestamp(), 0).single()?;
                cron.find_next_occurrence(&second, false).ok()?.to_utc()
            }
            Rhythm::Every(interval) => {
                self.step_past(after, start.unwrap_or(state.first_seen), *interval)?
            }
        };
        self.end.is_none_or(|end| Some(next) <= self.moment(end)).then_some(next)
    }

    fn step_past(
        &self,
        after: DateTime<Utc>,
        first: DateTime<Utc>,
        interval: TimeDelta,
    ) -> Option<DateTime<Utc>> {
        if after < first {
            return Some(first);
        }
        let step = interval.num_microseconds()?;
        let first_on_wall = self.start.unwrap_or(first.with_timezone(&self.zone).naive_local());
        let firing = |steps: i64| {
            let offset = TimeDelta::microseconds(step.checked_mul(steps)?);
            match interval.num_seconds() % DAY_SECONDS {
                0 => self.moment(first_on_wall.checked_add_signed(offset)?),
                _ => first.checked_add_signed(offset),
            }
        };
        let passed = (after - first).num_microseconds()? / step;
        (passed..passed + 3).filter_map(firing).find(|firing| *firing > after)
    }

    /// The first moment at which the zone's clocks show this time or a later one.
    fn moment(&self, time: NaiveDateTime) -> Option<DateTime<Utc>> {
        let shown = self.zone.from_local_datetime(&time).earliest();
        Some(shown.or_else(|| GapInfo::new(&time, &self.zone)?.end)?.to_utc())
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rhythm {
            Rhythm::Never => f.write_str("by hand"),
            Rhythm::Cron(cron) => write!(f, "{cron} {}", self.zone),
            Rhythm::Every(interval) => {
                let seconds = interval.num_seconds();
                let units = [(DAY_SECONDS, "d"), (3600, "h"), (60, "m")];
                let fitting = units.into_iter().find(|(size, _)| seconds % size == 0);
                let (size, unit) = fitting.unwrap_or((1, "s"));
                write!(f, "every {}{unit}", seconds / size)
            }
        }
    }
}
