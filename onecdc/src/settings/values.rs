//! Values as people write them.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{self, Deserialize, Deserializer};

const LONGEST: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

/// Text that no log or error may show, not even when it has the wrong type.
#[derive(Debug, Clone)]
pub(crate) struct Secret(SecretString);

/// A length of time above zero, such as `90s` or `15m`. A bare number is seconds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Interval(pub(crate) Duration);

/// An [`Interval`], or `never`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct IntervalOrNever(pub(crate) Option<Duration>);

/// An [`Interval`] of at least a day, or `forever`. What is older is deleted, so `6m` must not pass
/// for months, nor `90` for days.
#[derive(Debug, Clone, Copy)]
pub(crate) struct IntervalOrEver(pub(crate) Option<Duration>);

/// A number of bytes above zero, such as `8MB` or `1GiB`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Size(pub(crate) u64);

/// The day or the second that a date names.
#[derive(Debug, Clone, Copy)]
pub struct DateSpan {
    /// Its first moment.
    pub from: NaiveDateTime,
    /// The first moment after.
    pub until: NaiveDateTime,
}

/// A list, or one item without the brackets.
#[derive(Debug, Clone)]
pub(crate) struct List<T>(pub(crate) Vec<T>);

/// Anything that is written as text.
#[derive(Debug, Clone)]
pub(crate) struct Parsed<T>(pub(crate) T);

impl Secret {
    pub(crate) fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from);
        text.map(Self::from).map_err(|_| de::Error::custom("expected text in quotes"))
    }
}

impl FromStr for Interval {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let length = match text.trim().parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            // It could be minutes or months.
            Err(_) if text.trim().ends_with('M') => None,
            Err(_) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
        };
        let length = length.filter(|length| !length.is_zero() && *length <= LONGEST);
        length.map(Self).ok_or(format!(
            "{text:?} is not a length of time above zero, like \"90s\", \"15m\", \"2h\" or \"30d\""
        ))
    }
}

impl FromStr for IntervalOrNever {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let or_never = |problem| format!("{problem}, or \"never\"");
        match text.trim().to_lowercase().as_str() {
            "never" | "off" | "false" => Ok(Self(None)),
            _ => text.parse().map(|Interval(length)| Self(Some(length))).map_err(or_never),
        }
    }
}

impl FromStr for IntervalOrEver {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text.trim().to_lowercase().as_str(), text.parse()) {
            ("forever" | "for ever", _) => Ok(Self(None)),
            (_, Ok(Interval(length))) if length >= Duration::from_hours(24) => {
                Ok(Self(Some(length)))
            }
            _ => Err(format!(
                "{text:?} is not a day or longer, like \"90d\", \"6months\" or \"3y\", or \"forever\""
            )),
        }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = text.trim().parse().ok().map(|size: bytesize::ByteSize| size.as_u64());
        let bytes = bytes.filter(|bytes| *bytes > 0);
        bytes.map(Self).ok_or(format!("{text:?} is not a size, like \"8MB\" or \"1GiB\""))
    }
}

impl FromStr for DateSpan {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let (day, time) = text.trim().split_once([' ', 'T']).unwrap_or((text.trim(), ""));
        let days = ["%Y-%m-%d", "%d.%m.%Y", "%Y.%m.%d", "%Y/%m/%d", "%Y%m%d"];
        let days = days.iter().filter_map(|form| NaiveDate::parse_from_str(day, form).ok());
        // A year of two digits would be taken at its word.
        let day = days.into_iter().find(|day| (100..=9999).contains(&day.year()));
        let day = day.ok_or("write the date like 2024-01-31 or 31.01.2024")?;
        let (from, length): (NaiveDateTime, _) = match time.trim() {
            "" => (day.into(), TimeDelta::days(1)),
            time => {
                let time = time.parse::<NaiveTime>();
                let time = time.map_err(|_| "write the time like 18:00:00, with no zone")?;
                (day.and_time(time), TimeDelta::seconds(1))
            }
        };
        Ok(Self { from, until: from + length })
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(from)? {
            toml::Value::String(text) => text,
            toml::Value::Datetime(date) => date.to_string(),
            bare => bare.to_string(),
        };
        text.parse().map(Self).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Interval {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Parsed::deserialize(from).map(|Parsed(interval)| interval)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Parsed::deserialize(from).map(|Parsed(size)| size)
    }
}

impl<'de> Deserialize<'de> for DateSpan {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Parsed::deserialize(from).map(|Parsed(span)| span)
    }
}

impl<T: Clone> List<Parsed<T>> {
    pub(crate) fn values(&self) -> Vec<T> {
        self.0.iter().map(|Parsed(value)| value.clone()).collect()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: de::DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let items = match toml::Value::deserialize(from)? {
            toml::Value::Array(items) => items,
            only => vec![only],
        };
        let items: Result<_, _> = items.into_iter().map(T::deserialize).collect();
        items.map(Self).map_err(|error| de::Error::custom(error.message()))
    }
}

#[cfg(test)]
mod tests {
    use super::DateSpan;

    fn span(text: &str) -> Option<String> {
        text.parse().ok().map(|DateSpan { from, until }| format!("{from} to {until}"))
    }

    #[test]
    fn a_day_is_the_same_however_it_is_spelt() {
        for text in ["2024-01-31", "31.01.2024", " 31.1.2024", "2024/01/31", "20240131"] {
            let day = span(text).unwrap();
            assert_eq!(day, "2024-01-31 00:00:00 to 2024-02-01 00:00:00", "{text}");
        }
        let moment = span("31.01.2024 18:00").unwrap();
        assert_eq!(moment, "2024-01-31 18:00:00 to 2024-01-31 18:00:01");
    }

    #[test]
    fn an_ambiguous_date_is_refused() {
        for text in ["31.01.24", "01/02/2024", "2024-02-30", "2024-01-31 25:00", ""] {
            assert_eq!(span(text), None, "{text}");
        }
    }
}
