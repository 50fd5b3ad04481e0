//! What needs a person. This one list makes `status` exit with 3, is the page's trouble, and is
//! what alerts tell.

use std::collections::HashSet;

use onecdc_core::queue::JobStatus;
use onecdc_sink_postgres::{HandlerKind, HandlerStatus, ListedJob};
use serde::{Deserialize, Serialize};

use crate::error_text::ErrorText;
use crate::{HandlerState, Health, SourceStatus, Status};

pub(crate) const STALLED: &str = "no poll has succeeded or failed for too long. Check that \
    `onecdc run` is running, and that 1C does not hang";
pub(crate) const SETTLING: &str = "a selection was lost, so the node is left alone until 1C has \
    ended it. Wait: reading goes on by itself";
pub(crate) const STARTING: &str =
    "it has not been read yet. Start `onecdc run`, and wait for its first poll or load";
pub(crate) const PARKED: &str =
    "entries are parked as dead letters. See `onecdc dead-letters list`";
pub(crate) const ABANDONED: &str = "it has work, and is not running. Start its Python process, or \
    forget it with `onecdc handlers remove`. After a kill, a new process waits 15 minutes for \
    the old one's lease";

/// Something that needs a person.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// What kind of thing is wrong.
    pub topic: Topic,
    /// The source, node, routine, handler or process.
    pub subject: String,
    /// The source that it belongs to, if any.
    pub source: Option<String>,
    /// The cause, and the remedy.
    pub text: String,
    /// The routine whose run or item it is about.
    #[serde(skip)]
    pub(crate) routine: Option<String>,
    /// Whether nothing of its source is read.
    #[serde(skip)]
    pub(crate) is_outage: bool,
}

/// What kind of thing is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// A source is not being read.
    Reading,
    /// A table may differ from 1C or from the settings.
    Doubt,
    /// Entries are parked.
    DeadLetters,
    /// A job has failed.
    Job,
    /// Items of a routine's run have failed, and no later run has ended well on their sources.
    Run,
    /// A process does not run by its settings file.
    Settings,
    /// A mart, an output or a Rust program's handler fails.
    Handler,
    /// A Python handler fails, or has work and is not running.
    PythonHandler,
    /// An output or an import has left a notice.
    Notice,
    /// Alerts are not delivered.
    Alerts,
}

impl Status {
    /// All that needs a person. With none, all is well.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.sources.iter().flat_map(SourceStatus::problems));
        for ListedJob { status: JobStatus { source, error, .. }, routine, .. } in &self.jobs {
            let Some(error) = error else { continue };
            let problem = Problem::new(Topic::Job, source, error).of(source);
            problems.push(Problem { routine: routine.clone(), ..problem });
        }
        for (run, failures) in self.routines.iter().flat_map(|routine| &routine.failed_runs) {
            let text = format!(
                "{failures} of {} items of a run failed. See `onecdc jobs show {}`",
                run.items, run.id
            );
            let problem = Problem::new(Topic::Run, &run.routine, &text);
            problems.push(Problem { routine: Some(run.routine.clone()), ..problem });
        }
        for process in &self.processes {
            let refused = |error| Problem::new(Topic::Settings, &process.worker, error);
            problems.extend(process.settings_error.as_deref().map(refused));
        }
        problems.extend(self.handlers.iter().flat_map(of_handler));
        for notices in self.notices.chunk_by(|a, b| a.owner == b.owner) {
            let (owner, total) = (&notices[0].owner, notices[0].total_of_owner);
            let rest = format!("{total} notices in all. See the table onecdc_notices");
            let texts = notices.iter().map(|notice| &notice.message);
            let texts = texts.chain((total > notices.len() as u64).then_some(&rest));
            problems.extend(texts.map(|text| Problem::new(Topic::Notice, owner, text)));
        }
        if let Some(error) = &self.alert_error {
            let text = format!("{} not delivered yet: {error}", self.undelivered_alerts);
            problems.push(Problem::new(Topic::Alerts, "alerts", &text));
        }
        problems
    }
}

impl SourceStatus {
    /// It has at least one unless it is healthy.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut note = |topic, subject: &str, text: &str| {
            problems.push(Problem::new(topic, subject, text).of(&self.name));
        };
        for node in &self.nodes {
            let text = node.status.last_error.as_deref().or(match node.health {
                Health::Stalled => Some(STALLED),
                Health::Settling => Some(SETTLING),
                Health::Starting => Some(STARTING),
                _ => None,
            });
            let subject =
                format!("{}, {}", self.name, node.status.code.as_ref().unwrap_or(&node.node));
            text.inspect(|text| note(Topic::Reading, &subject, text));
        }
        // While a base is down, hundreds of watched objects can fail for that one cause.
        let cause = |error: &String| ErrorText::new(error).cause();
        let of_nodes = self.nodes.iter().filter_map(|node| node.status.last_error.as_ref());
        let mut causes: HashSet<_> = of_nodes.map(cause).collect();
        let errors = self.watched.iter().map(|it| &it.error).chain([&self.error]).flatten();
        for error in errors.filter(|error| causes.insert(cause(error))) {
            note(Topic::Reading, &self.name, error);
        }
        self.doubts.iter().for_each(|doubt| note(Topic::Doubt, &self.name, doubt));
        if self.dead_letters > 0 {
            note(Topic::DeadLetters, &self.name, PARKED);
        }
        if problems.is_empty() && self.health != Health::Healthy {
            problems.push(Problem::new(Topic::Reading, &self.name, STARTING).of(&self.name));
        }
        let is_down = !self.nodes.iter().any(|node| node.is_read_at_all);
        for problem in &mut problems {
            problem.is_outage = is_down && problem.topic == Topic::Reading;
        }
        problems
    }
}

pub(crate) fn of_handler(handler: &HandlerStatus) -> Option<Problem> {
    let text = match HandlerState::of(handler) {
        HandlerState::Failing => handler.last_error.as_deref()?,
        HandlerState::Abandoned => ABANDONED,
        _ => return None,
    };
    let is_python = handler.kind == HandlerKind::Python;
    Some(Problem::new(
        if is_python { Topic::PythonHandler } else { Topic::Handler },
        &handler.name,
        text,
    ))
}

impl Problem {
    pub(crate) fn new(topic: Topic, subject: &str, text: &str) -> Self {
        Self {
            topic,
            subject: subject.to_owned(),
            source: None,
            text: text.to_owned(),
            routine: None,
            is_outage: false,
        }
    }

    pub(crate) fn of(self, source: &str) -> Self {
        Self { source: Some(source.to_owned()), ..self }
    }
}
