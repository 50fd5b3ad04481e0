//! Values as people write them.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::de::{self, Deserialize, Deserializer};

const LONGEST: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

/// Text that no log or error may show, not even when it has the wrong type.
#[derive(Debug, Clone)]
pub(crate) struct Secret(SecretString);

/// A length of time above zero, such as `90s` or `15m`. A bare number is seconds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Interval(pub(crate) Duration);

/// A number of bytes above zero, such as `8MB` or `1GiB`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Size(pub(crate) u64);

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
            // Lower case, or `15M` would be fifteen months.
            Err(_) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
        };
        let length = length.filter(|length| !length.is_zero() && *length <= LONGEST);
        length.map(Self).ok_or(format!("{text:?} is not a length of time, like \"90s\" or \"15m\""))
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

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(from)? {
            toml::Value::String(text) => text,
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
