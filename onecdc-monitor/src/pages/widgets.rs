//! Small pieces that several pages share.

use chrono::{DateTime, Utc};
use maud::{Markup, Render, html};
use onecdc_core::queue::{JobState, JobStatus};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::words;
use crate::language::{phrase, say};
use crate::{HandlerState, Health};

/// A longer list is cut, and says so.
const MOST_ROWS: usize = 500;

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Good,
    Quiet,
    Warning,
    Bad,
}

impl Tone {
    pub(super) fn of(health: Health) -> Self {
        match health {
            Health::Healthy => Self::Good,
            Health::Starting => Self::Quiet,
            Health::DeadLetters | Health::InDoubt | Health::Settling => Self::Warning,
            Health::Stalled | Health::Failing => Self::Bad,
        }
    }

    pub(super) fn of_handler(state: HandlerState) -> Self {
        match state {
            HandlerState::Following => Self::Good,
            HandlerState::Disabled | HandlerState::NotRunning => Self::Quiet,
            HandlerState::Rebuilding | HandlerState::Waiting => Self::Warning,
            HandlerState::Abandoned | HandlerState::Failing => Self::Bad,
        }
    }

    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Quiet => "quiet",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

pub(super) fn badge(tone: Tone, text: impl std::fmt::Display) -> Markup {
    html! { span.badge.(tone.class()) { (text) } }
}

pub(super) fn job_state(job: &JobStatus) -> Markup {
    let tone = match job.state {
        JobState::Waiting if job.error.is_some() => Tone::Warning,
        JobState::Waiting | JobState::Cancelled => Tone::Quiet,
        JobState::Running | JobState::Done => Tone::Good,
        JobState::Failed => Tone::Bad,
    };
    badge(tone, words::term(job.state_name()))
}

pub(super) fn progress(job: &JobStatus) -> Markup {
    html! {
        @match job.expected_rows.filter(|_| job.state == JobState::Running) {
            Some(all) => { progress value=(job.rows) max=(all) {} " " (count(job.rows)) (say(" of ", " из ")) (count(all)) }
            None => (count(job.rows)),
        }
    }
}

pub(super) struct Button<'a> {
    label: &'a str,
    action: &'a str,
    fields: &'a [(&'a str, &'a str)],
    question: Option<&'a str>,
}

impl<'a> Button<'a> {
    pub(super) fn new(label: &'a str, action: &'a str, fields: &'a [(&'a str, &'a str)]) -> Self {
        Self { label, action, fields, question: None }
    }

    /// It acts only once this is confirmed.
    pub(super) fn asking(self, question: &'a str) -> Self {
        Self { question: Some(question), ..self }
    }
}

impl Render for Button<'_> {
    fn render(&self) -> Markup {
        html! {
            form method="post" action={ "/actions/" (self.action) } data-confirm=[self.question] {
                @for (name, value) in self.fields { input type="hidden" name=(name) value=(value); }
                button { (self.label) }
            }
        }
    }
}

/// For lists that can be endless.
pub(super) fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = Markup>,
    if_empty: &str,
) -> Markup {
    let mut rows = rows.into_iter();
    html! {
        (table_of_all(header, rows.by_ref().take(MOST_ROWS), if_empty))
        @if rows.next().is_some() { p.empty { (phrase!("Only the first {MOST_ROWS} are shown.", "Показаны только первые {MOST_ROWS}.")) } }
    }
}

pub(super) fn table_of_all(
    header: &[&str],
    rows: impl Iterator<Item = Markup>,
    if_empty: &str,
) -> Markup {
    let mut rows = rows.peekable();
    html! {
        @if rows.peek().is_none() {
            p.empty { (if_empty) }
        } @else {
            .scroll.card { table {
                thead { tr { @for title in header { th { (title) } } } }
                tbody { @for row in rows { (row) } }
            } }
        }
    }
}

/// It has only letters, digits and dashes, so it is the same in a link.
pub(super) fn row_id(kind: &str, name: &str) -> String {
    format!("{kind}-{}", segment(name).replace('%', "-"))
}

pub(super) fn segment(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

pub(super) fn source_path(name: &str) -> String {
    format!("/sources/{}", segment(name))
}

pub(super) fn source_link(name: &str) -> Markup {
    html! { a href=(source_path(name)) { (name) } }
}

/// With thin spaces between thousands.
pub(super) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{}\u{202f}{:03}", count(number / 1000), number % 1000),
    }
}

pub(super) fn duration(seconds: f64) -> String {
    let (number, unit) = match seconds.max(0.0) {
        short @ ..9.95 => (format!("{short:.1}").replace('.', say(".", ",")), say("s", "с")),
        ..120.0 => (format!("{seconds:.0}"), say("s", "с")),
        ..7200.0 => (format!("{:.0}", seconds / 60.0), say("min", "мин")),
        ..172_800.0 => (format!("{:.0}", seconds / 3600.0), say("h", "ч")),
        _ => (format!("{:.0}", seconds / 86_400.0), say("days", "дн.")),
    };
    format!("{number}\u{a0}{unit}")
}

pub(super) fn ago(moment: Option<DateTime<Utc>>) -> Markup {
    html! {
        @match moment {
            Some(moment) => time datetime=(moment.format("%FT%T%.3fZ")) title=(moment.format("%F %T UTC")) {
                (duration((Utc::now() - moment).as_seconds_f64())) "\u{a0}" (say("ago", "назад"))
            },
            None => (say("never", "никогда")),
        }
    }
}
