//! The exit status.

use onecdc_core::queue::{JobState, JobStatus};
use onecdc_core::{Error, Kind};

pub(crate) const HELP: &str = "Exit status: 0 done; 1 failed; 2 wrong usage or settings; \
    3 done, but something needs a person.";

/// How a command ended, from best to worst: of several, the greatest counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    #[default]
    Done,
    NeedsPerson,
    Failed,
    WrongUsage,
}

impl Exit {
    /// Logs an error that ends a command, or one part of it.
    pub(crate) fn report(error: &Error) -> Self {
        tracing::error!("{error}");
        Self::of(error)
    }

    pub(crate) fn of(error: &Error) -> Self {
        if error.kind() == Kind::Config { Self::WrongUsage } else { Self::Failed }
    }

    /// The exit status of a command that ran these jobs. Their workers have logged any errors.
    pub(crate) fn after_jobs(jobs: &[JobStatus]) -> Self {
        if jobs.iter().all(|job| job.state == JobState::Done) { Self::Done } else { Self::Failed }
    }

    pub(crate) fn needs_person_if(is_needed: bool) -> Self {
        if is_needed { Self::NeedsPerson } else { Self::Done }
    }

    /// Notes how one more part of the command ended.
    pub(crate) fn add(&mut self, part: Self) {
        *self = part.max(*self);
    }

    /// The value of a part that succeeded. One that failed is reported, and the others go on.
    pub(crate) fn check<T>(&mut self, part: Result<T, Error>) -> Option<T> {
        part.map_err(|error| self.add(Self::report(&error))).ok()
    }

    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::WrongUsage => 2,
            Self::NeedsPerson => 3,
        }
    }
}
