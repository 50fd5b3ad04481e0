//! The end of a program's standard error, without the secrets that it was given.

use std::collections::VecDeque;

use parking_lot::Mutex;
use reqwest::Url;

const MOST_LINES: usize = 10;
const MOST_LINE_BYTES: usize = 300;
/// Hiding shorter values would hide ordinary words and numbers.
const FEWEST_SECRET_BYTES: usize = 4;
/// An inherited variable is taken for a secret if its name has one of these.
const SECRET_NAMES: [&str; 4] = ["PASSW", "TOKEN", "SECRET", "KEY"];

pub(crate) struct Tail {
    /// The longest first, since one may hold another.
    secrets: Vec<String>,
    lines: Mutex<VecDeque<String>>,
}

impl Tail {
    /// `given` are the values of the variables that the program gets besides those it inherits.
    pub(crate) fn new<'a>(given: impl Iterator<Item = &'a str>) -> Self {
        let mut secrets = Vec::new();
        let mut add = |value: &str, is_secret: bool| {
            secrets
                .extend(is_secret.then(|| value.lines().map(str::to_owned)).into_iter().flatten());
            if let Some(password) = Url::parse(value).ok().as_ref().and_then(Url::password) {
                let decoded = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
                secrets.extend([password.to_owned(), decoded.into_owned()]);
            }
        };
        given.for_each(|value| add(value, true));
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy().to_uppercase();
            add(&value.to_string_lossy(), SECRET_NAMES.iter().any(|part| name.contains(part)));
        }
        secrets.retain(|secret| secret.len() >= FEWEST_SECRET_BYTES);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets, lines: Mutex::default() }
    }

    pub(crate) fn add(&self, line: &str) {
        if line.is_empty() {
            return;
        }
        let hide = |line: String, secret: &String| line.replace(secret, "***");
        let mut line = self.secrets.iter().fold(line.to_owned(), hide);
        line.truncate(line.floor_char_boundary(MOST_LINE_BYTES));
        let mut lines = self.lines.lock();
        if lines.len() == MOST_LINES {
            lines.pop_front();
        }
        lines.push_back(line.replace(|c: char| c.is_control() && c != '\t', " "));
    }

    /// The remedy, and then the lines. They can hold rows' values, so alerts take only the first
    /// line of an error.
    pub(crate) fn after(&self, remedy: &str) -> String {
        self.lines.lock().iter().fold(remedy.to_owned(), |text, line| text + "\n" + line)
    }
}
