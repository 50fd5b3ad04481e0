//! The end of a program's standard error, without the secrets that it was given.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::secrets::Secrets;

const MOST_LINES: usize = 10;
const MOST_LINE_BYTES: usize = 300;

pub(crate) struct Tail {
    secrets: Secrets,
    lines: Mutex<VecDeque<String>>,
}

impl Tail {
    pub(crate) fn new(secrets: Secrets) -> Self {
        Self { secrets, lines: Mutex::default() }
    }

    pub(crate) fn add(&self, line: &str) {
        if line.is_empty() {
            return;
        }
        let mut line = self.secrets.hide_in(line);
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
