//! One message. It leaves the company, so it holds no row's values.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error_text::{ErrorText, without_quoted};
use crate::problems::ABANDONED;
use crate::{Problem, Topic};

/// Telegram takes 4,096 characters.
const MOST_TEXT_CHARS: usize = 3500;
const MOST_PART_CHARS: usize = 600;
const MOST_NAMED_SUBJECTS: usize = 10;
const CORRECT_SETTINGS: &str = "Correct the settings, and run `onecdc settings reload`";
const SEE_STATUS: &str = "Run `onecdc status` for the whole text";

/// Tells that problems have begun, or that they are over.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alert {
    /// The same however often it is sent.
    pub id: String,
    /// What it tells.
    pub state: AlertState,
    /// All of it, as plain text for people.
    pub text: String,
    /// What it is about.
    pub problems: Vec<AlertedProblem>,
}

/// What an [`Alert`] tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AlertState {
    /// Its problems have lasted long enough.
    Problem,
    /// They are over.
    Over,
    /// Nothing: it is a sample.
    Test,
}

/// A [`Problem`], as an alert tells it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AlertedProblem {
    /// The source, routine, handler or process.
    pub subject: String,
    /// What is wrong.
    pub cause: String,
    /// What to do.
    pub remedy: String,
    /// When it was first seen.
    pub since: DateTime<Utc>,
}

impl AlertState {
    /// As in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Problem => "problem",
            Self::Over => "over",
            Self::Test => "test",
        }
    }
}

impl AlertedProblem {
    pub(crate) fn new(problem: &Problem, since: DateTime<Utc>) -> Self {
        let text = ErrorText::new(&problem.text);
        let (cause, remedy) = match problem.topic {
            // Notices quote cells and keys, and an exception can quote anything.
            Topic::Notice => ("it has left a notice".to_owned(), None),
            Topic::PythonHandler if problem.text != ABANDONED => {
                (format!("it raised {}", text.chain.split(':').next().unwrap_or_default()), None)
            }
            _ => (text.chain_without_values(), text.remedy),
        };
        // A doubt's remedy is a statement, whose quotes hold names.
        let remedy = match remedy {
            Some(remedy) if problem.topic != Topic::Doubt => without_quoted(remedy),
            None if problem.topic == Topic::Settings => CORRECT_SETTINGS.to_owned(),
            remedy => remedy.unwrap_or(SEE_STATUS).to_owned(),
        };
        let subject = problem.source.as_ref().unwrap_or(&problem.subject);
        Self {
            subject: one_line(subject),
            cause: one_line(&cause),
            remedy: one_line(&remedy),
            since,
        }
    }
}

impl Alert {
    pub(crate) fn new(
        state: AlertState,
        problems: Vec<AlertedProblem>,
        now: DateTime<Utc>,
    ) -> Self {
        let text = describe(state, &problems, now);
        Self { id: Uuid::new_v4().to_string(), state, text, problems }
    }

    pub(super) fn sample() -> Self {
        let text = "this is a sample from `onecdc alerts test`. Nothing needs to be done";
        let problem = Problem::new(Topic::Alerts, "alerts", text);
        Self::new(AlertState::Test, vec![AlertedProblem::new(&problem, Utc::now())], Utc::now())
    }

    /// What a webhook is sent.
    pub fn json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

/// Subjects with one cause share a paragraph. It has times, because a message can come late.
fn describe(state: AlertState, problems: &[AlertedProblem], now: DateTime<Utc>) -> String {
    let mut text = match (state, problems.len()) {
        (AlertState::Test, _) => "onecdc: a test".to_owned(),
        (AlertState::Problem, 1) => "onecdc: a problem".to_owned(),
        (AlertState::Problem, count) => format!("onecdc: {count} problems"),
        (AlertState::Over, 1) => "onecdc: a problem is over".to_owned(),
        (AlertState::Over, count) => format!("onecdc: {count} problems are over"),
    };
    let mut sorted = Vec::from_iter(problems);
    sorted.sort_by_key(|it| (&it.cause, &it.remedy));
    let mut left = problems.len();
    for alike in sorted.chunk_by(|a, b| (&a.cause, &a.remedy) == (&b.cause, &b.remedy)) {
        let named = alike.iter().take(MOST_NAMED_SUBJECTS).map(|it| it.subject.as_str());
        let mut subjects = Vec::from_iter(named).join(", ");
        if alike.len() > MOST_NAMED_SUBJECTS {
            subjects += &format!(" and {} more", alike.len() - MOST_NAMED_SUBJECTS);
        }
        let AlertedProblem { cause, remedy, .. } = alike[0];
        let since = alike.iter().map(|it| it.since).fold(now, DateTime::min);
        let [since, now] = [since, now].map(|time| time.format("%F %R UTC"));
        let paragraph = match state {
            AlertState::Over => {
                format!("\n\n{subjects}. It was: {cause}\nSince {since}, over by {now}")
            }
            _ => format!("\n\n{subjects}: {cause}\n{remedy}\nSince {since}"),
        };
        if text.chars().count() + paragraph.chars().count() > MOST_TEXT_CHARS {
            return text + &format!("\n\nAnd {left} more.");
        }
        text += &paragraph;
        left -= alike.len();
    }
    text
}

fn one_line(text: &str) -> String {
    text.chars().take(MOST_PART_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
