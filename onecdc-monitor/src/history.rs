//! The last hour's throughput and lag, as this process has sampled them.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use crate::SourceStatus;

const KEPT: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct History {
    pub(crate) total: Series,
    pub(crate) sources: HashMap<String, Series>,
}

#[derive(Default)]
pub(crate) struct Series(VecDeque<Sample>);

#[derive(Clone, Copy)]
struct Sample {
    at: Instant,
    rows_changed: u64,
    lag: Option<f64>,
}

/// One step of a plot.
pub(crate) struct Step {
    pub(crate) from: DateTime<Utc>,
    pub(crate) until: DateTime<Utc>,
    /// `None` where it is unknown.
    pub(crate) value: Option<f64>,
}

impl History {
    pub(crate) fn add(&mut self, at: Instant, sources: &[SourceStatus]) {
        let mut total = Sample { at, rows_changed: 0, lag: None };
        for source in sources {
            let sample = Sample { at, rows_changed: source.rows_changed, lag: source.lag() };
            total.rows_changed += sample.rows_changed;
            total.lag = total.lag.into_iter().chain(sample.lag).reduce(f64::max);
            self.sources.entry(source.name.clone()).or_default().push(sample);
        }
        self.total.push(total);
    }
}

impl Series {
    fn push(&mut self, sample: Sample) {
        self.0.retain(|old| sample.at - old.at <= KEPT);
        self.0.push_back(sample);
    }

    /// Rows a minute, in at most this many steps, oldest first.
    pub(crate) fn throughput(&self, steps: usize) -> Vec<Step> {
        self.in_steps(steps, |samples| Some(per_minute(samples[0], samples[samples.len() - 1])))
    }

    /// The worst lag that is known, in seconds, likewise.
    pub(crate) fn lag(&self, steps: usize) -> Vec<Step> {
        self.in_steps(steps, |samples| samples[1..].iter().filter_map(|s| s.lag).reduce(f64::max))
    }

    /// Rows a minute, over the last minute.
    pub(crate) fn recent_throughput(&self) -> f64 {
        let Some(&last) = self.0.back() else { return 0.0 };
        let first = self.0.iter().find(|old| last.at - old.at <= Duration::from_secs(60));
        first.map_or(0.0, |&first| per_minute(first, last))
    }

    /// Each step has at least two samples, and shares its first with the step before.
    fn in_steps(&self, steps: usize, measure: impl Fn(&[Sample]) -> Option<f64>) -> Vec<Step> {
        let samples = Vec::from_iter(self.0.iter().copied());
        let (gaps, now, instant) = (samples.len().saturating_sub(1), Utc::now(), Instant::now());
        let steps = steps.min(gaps);
        let step = |at: usize| {
            let (first, last) = (at * gaps / steps, (at + 1) * gaps / steps);
            let [from, until] = [first, last].map(|at| now - (instant - samples[at].at));
            Step { from, until, value: measure(&samples[first..=last]) }
        };
        (0..steps).map(step).collect()
    }
}

fn per_minute(first: Sample, last: Sample) -> f64 {
    let seconds = (last.at - first.at).as_secs_f64().max(1.0);
    last.rows_changed.saturating_sub(first.rows_changed) as f64 * 60.0 / seconds
}
