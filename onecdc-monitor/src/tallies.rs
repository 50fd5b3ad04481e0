//! Figures that other parts of the process keep for themselves.

use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

/// One metric with one label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    name: &'static str,
    label: &'static str,
    help: &'static str,
    only_rises: bool,
}

/// What `/metrics` reads whenever it is asked.
#[derive(Clone, Default)]
pub struct Tallies(Vec<Series>);

#[derive(Clone)]
struct Series {
    tally: Tally,
    owner: String,
    read: Arc<dyn Fn() -> u64 + Send + Sync>,
}

impl Tally {
    /// The counter `onecdc_<name>_total`.
    pub const fn counter(name: &'static str, label: &'static str, help: &'static str) -> Self {
        Self { name, label, help, only_rises: true }
    }

    /// The gauge `onecdc_<name>`.
    pub const fn gauge(name: &'static str, label: &'static str, help: &'static str) -> Self {
        Self { name, label, help, only_rises: false }
    }
}

impl Tallies {
    /// Adds the series whose label is `owner`.
    pub fn add(
        &mut self,
        tally: Tally,
        owner: &str,
        read: impl Fn() -> u64 + Send + Sync + 'static,
    ) {
        self.0.push(Series { tally, owner: owner.to_owned(), read: Arc::new(read) });
        self.0.sort_by_key(|series| series.tally.name);
    }
}

impl std::fmt::Debug for Tallies {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|series| (series.tally, &series.owner))).finish()
    }
}

impl Collector for Tallies {
    fn encode(&self, mut encoder: DescriptorEncoder) -> std::fmt::Result {
        for family in self.0.chunk_by(|one, next| one.tally == next.tally) {
            let Tally { name, label, help, only_rises } = family[0].tally;
            let kind = if only_rises { MetricType::Counter } else { MetricType::Gauge };
            let mut metric = encoder.encode_descriptor(name, help, None, kind)?;
            for Series { owner, read, .. } in family {
                let labels = [(label, owner.as_str())];
                let mut series = metric.encode_family(&labels)?;
                match only_rises {
                    true => series.encode_counter::<NoLabelSet, _, u64>(&read(), None)?,
                    false => series.encode_gauge(&(read() as f64))?,
                }
            }
        }
        Ok(())
    }
}
