//! What the checks find.

use onecdc_core::{Error, Result};
use serde::Serialize;

/// How one check went.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The source, import, inbox or output, or `database`.
    pub subject: String,
    /// What was checked, in a word.
    pub check: &'static str,
    /// How it went.
    pub verdict: Verdict,
    /// What was found.
    pub detail: String,
    /// What to do.
    pub remedy: Option<String>,
}

/// Whether a check has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It has.
    Ok,
    /// It works, but may not be what was meant.
    Warning,
    /// It has not.
    Failed,
}

/// The checks of one source, import, inbox, output or database.
pub(super) struct Checks {
    subject: String,
    pub(super) made: Vec<Check>,
}

impl Checks {
    pub(super) fn of(subject: &str) -> Self {
        Self { subject: subject.to_owned(), made: Vec::new() }
    }

    /// Notes how a check went, and passes its value on to those that depend on it.
    pub(super) fn add<T>(
        &mut self,
        check: &'static str,
        outcome: Result<T>,
        if_ok: impl Into<String>,
    ) -> Option<T> {
        match &outcome {
            Ok(_) => self.pass(check, if_ok),
            Err(error) => self.add_problem(check, Verdict::Failed, error),
        }
        outcome.ok()
    }

    pub(super) fn pass(&mut self, check: &'static str, detail: impl Into<String>) {
        self.push(check, Verdict::Ok, detail.into(), None);
    }

    pub(super) fn warn(&mut self, check: &'static str, detail: impl Into<String>, remedy: &str) {
        self.push(check, Verdict::Warning, detail.into(), Some(remedy.to_owned()));
    }

    pub(super) fn add_problem(&mut self, check: &'static str, verdict: Verdict, error: &Error) {
        self.push(check, verdict, error.message().to_owned(), error.remedy().map(str::to_owned));
    }

    fn push(
        &mut self,
        check: &'static str,
        verdict: Verdict,
        detail: String,
        remedy: Option<String>,
    ) {
        self.made.push(Check { subject: self.subject.clone(), check, verdict, detail, remedy });
    }
}
