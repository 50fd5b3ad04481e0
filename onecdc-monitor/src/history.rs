//! The last hour's throughput and lag, as this process has sampled them.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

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
    lag: f64,
}

impl History {
    pub(crate) fn add(&mut self, at: Instant, sources: &[SourceStatus]) {
        let mut total = Sample { at, rows_changed: 0, lag: 0.0 };
        for source in sources {
            let sample =
                Sample { at, rows_changed: source.rows_changed, lag: source.lag().unwrap_or(0.0) };
            total.rows_changed += sample.rows_changed;
            total.lag = total.lag.max(sample.lag);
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

    /// From the first sample to the last.
    pub(crate) fn span(&self) -> Duration {
        self.0.front().zip(self.0.back()).map_or(Duration::ZERO, |(first, last)| last.at - first.at)
    }

    /// Rows a minute, in at most this many equal steps, oldest first.
    pub(crate) fn throughput(&self, steps: usize) -> Vec<f64> {
        self.in_steps(steps, |samples| per_minute(samples[0], samples[samples.len() - 1]))
    }

    /// The worst lag in seconds, likewise.
    pub(crate) fn lag(&self, steps: usize) -> Vec<f64> {
        self.in_steps(steps, |samples| samples[1..].iter().map(|s| s.lag).fold(0.0, f64::max))
    }

    /// Rows a minute, over the last minute.
    pub(crate) fn recent_throughput(&self) -> f64 {
        let Some(&last) = self.0.back() else { return 0.0 };
        let first = self.0.iter().find(|old| last.at - old.at <= Duration::from_secs(60));
        first.map_or(0.0, |&first| per_minute(first, last))
    }

    /// Each step has at least two samples, and shares its first with the step before.
    fn in_steps(&self, steps: usize, measure: impl Fn(&[Sample]) -> f64) -> Vec<f64> {
        let samples = Vec::from_iter(self.0.iter().copied());
        let gaps = samples.len().saturating_sub(1);
        let steps = steps.min(gaps);
        (0..steps)
            .map(|at| measure(&samples[at * gaps / steps..=(at + 1) * gaps / steps]))
            .collect()
    }
}

fn per_minute(first: Sample, last: Sample) -> f64 {
    let seconds = (last.at - first.at).as_secs_f64().max(1.0);
    last.rows_changed.saturating_sub(first.rows_changed) as f64 * 60.0 / seconds
}
