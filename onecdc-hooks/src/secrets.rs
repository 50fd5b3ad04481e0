//! The secrets that a program is given, and that it may print.

use std::cmp::Reverse;
use std::ffi::OsString;

use reqwest::Url;

/// Hiding shorter values would hide ordinary words and numbers.
const FEWEST_BYTES: usize = 4;
/// A shorter path or query of a URL holds no token.
const FEWEST_PATH_BYTES: usize = 16;
/// A variable is taken for a secret if its name has one of these.
const SECRET_NAMES: [&str; 4] = ["PASSW", "TOKEN", "SECRET", "KEY"];

/// The longest first, since one may hold another.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// With those in the arguments, in these variables, and in the variables that the program inherits.
    pub(crate) fn and_found_in<'a>(
        self,
        arguments: &[OsString],
        variables: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut found = Vec::new();
        let given = variables.map(|(name, value)| (name.into(), value.into()));
        for (name, value) in std::env::vars_os().chain(given) {
            let (name, value) = (name.to_string_lossy().to_uppercase(), value.to_string_lossy());
            found.extend(in_url(&value));
            if SECRET_NAMES.iter().any(|part| name.contains(part)) {
                found.push(value.into_owned());
            }
        }
        for argument in arguments {
            // It can be a whole script.
            found.extend(argument.to_string_lossy().split([' ', '\n', '"', '\'']).flat_map(in_url));
        }
        self.and(found.iter().map(String::as_str))
    }

    /// With these values too.
    pub(crate) fn and<'a>(mut self, values: impl Iterator<Item = &'a str>) -> Self {
        let lines = values.flat_map(str::lines).filter(|line| line.len() >= FEWEST_BYTES);
        self.0.extend(lines.map(str::to_owned));
        self.0.sort_by_key(|secret| Reverse(secret.len()));
        self
    }

    pub(crate) fn hide_in(&self, line: &str) -> String {
        self.0.iter().fold(line.to_owned(), |line, secret| line.replace(secret, "***"))
    }
}

/// Its password. Of a web address also the path and the query, where Telegram has its token.
fn in_url(text: &str) -> Vec<String> {
    let Ok(url) = Url::parse(text) else { return Vec::new() };
    let is_web = matches!(url.scheme(), "http" | "https");
    let places = [url.path()].into_iter().chain(url.query());
    let parts = places.filter(|it| is_web && it.len() >= FEWEST_PATH_BYTES).chain(url.password());
    let decoded = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    parts.flat_map(|part| [part.to_owned(), decoded(part).into_owned()]).collect()
}
