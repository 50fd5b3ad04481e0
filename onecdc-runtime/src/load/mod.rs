//! Full loads: jobs that scan an object, then settle what the scan did not meet.

mod attempt;
mod gone;
mod scan;
mod sizer;
mod subconto;
mod window;

use onecdc_core::ledger::ObjectState;
use onecdc_core::queue::{JobId, NewJob};
use onecdc_core::{Metadata, Period, Result, Shape};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(crate) use attempt::Loader;
pub(crate) use scan::{Advance, Destination, Scan};
pub use subconto::missing_subconto;
pub(crate) use window::Window;

use crate::Source;

pub(crate) const KIND: &str = "load";
const AUTOMATIC_PRIORITY: i32 = 100;

/// A full load of one object, for [`Source::queue_load`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Load {
    /// The object's name in 1C.
    pub object: String,
    /// Only entries with a row in this period are read, and only such can be flagged as gone. An
    /// object with no date is loaded whole.
    pub period: Period,
    /// Whether it may flag most of the table as gone.
    pub allow_mass_deletion: bool,
    /// Its place in the queue. Lower runs first.
    pub priority: i32,
    /// The ledger asked for it, and another load may have answered them since.
    is_only_if_wanted: bool,
    /// No person asked for it, although the ledger did not either.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_automatic: bool,
}

impl Load {
    /// A load of all time.
    pub fn new(object: &str) -> Self {
        Self { object: object.to_owned(), ..Self::default() }
    }

    /// The load that a job does, if it does one.
    pub fn of_job(job: &NewJob) -> Option<Self> {
        Self::deserialize(&job.arguments).ok().filter(|_| job.kind == KIND)
    }

    pub(crate) fn wanted(object: &str) -> Self {
        Self { priority: AUTOMATIC_PRIORITY, is_only_if_wanted: true, ..Self::new(object) }
    }

    pub(crate) fn automatic(object: &str) -> Self {
        Self { priority: AUTOMATIC_PRIORITY, is_automatic: true, ..Self::new(object) }
    }

    /// Whether it keeps to `load_hours`.
    pub(crate) fn is_automatic(&self) -> bool {
        self.is_automatic || self.is_only_if_wanted
    }

    /// Its name in the job queue. Loads with one name are the same work.
    pub fn name(&self) -> String {
        let period =
            if self.period == Period::ALL { String::new() } else { format!(" {}", self.period) };
        let forced = if self.allow_mass_deletion { ", allowing mass deletion" } else { "" };
        format!("load {}{period}{forced}", self.object)
    }

    pub(crate) fn to_job(&self, source: &str) -> NewJob {
        NewJob::new(source, KIND, &self.name(), json!(self), self.priority)
    }
}

impl Source {
    /// Queues a load, or finds the same one waiting or running, with the progress that it has made.
    ///
    /// Any process may take it, so call [`Source::adopt_rules`] first if the rules may be new.
    pub async fn queue_load(&self, load: &Load) -> Result<JobId> {
        let id = self.shared.queue.enqueue(&load.to_job(&self.name)).await?;
        self.shared.job_queued.notify_one();
        Ok(id)
    }

    /// The load that the ledger asks for, that a rescan is due for, or that an earlier `since` needs.
    pub(crate) fn wanted_load(&self, metadata: &Metadata, state: &ObjectState) -> Option<Load> {
        let object = metadata.object(&state.name)?;
        let is_rescanned = object.shape == Shape::Record
            && object.class() == "InformationRegister"
            && !self.settings.watches(&object.name);
        let is_old = self.settings.rescan.is_some_and(|every| state.loaded_ago >= Some(every));
        let load = Load::wanted(&object.name);
        if state.needs_load || (is_rescanned && is_old) {
            return Some(load);
        }
        let period = Period { until: state.since, ..self.history(object) };
        (period.from < period.until).then_some(Load { period, ..load })
    }
}
