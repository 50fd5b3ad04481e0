//! Prometheus metrics. Counters are this process's own; gauges are those of all, from the database.

use std::sync::atomic::AtomicU64;

use chrono::{DateTime, Utc};
use onecdc_runtime::{Meter, Observation, Observer};
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::{HandlerState, Health, Status};

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;

pub(crate) struct Metrics {
    registry: Registry,
    packets: Family<Labels, Counter>,
    rows: Family<Labels, Counter>,
    errors: Family<Labels, Counter>,
    stages: Family<Labels, Histogram>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix("onecdc");
        let mut counter = |name, help| {
            let family = Family::<Labels, Counter>::default();
            registry.register(name, help, family.clone());
            family
        };
        let packets = counter("packets", "Packets committed");
        let rows = counter("rows", "Rows that packets and loads inserted, updated or flagged");
        let errors = counter("errors", "Failed polls and jobs");
        // From 10 ms to 11 minutes.
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.01, 4.0, 9));
        let stages = Family::new_with_constructor(buckets);
        registry.register("stage_duration_seconds", "The stages of a poll", stages.clone());
        Self { registry, packets, rows, errors, stages }
    }

    /// With no `status`, the database is out of reach.
    pub(crate) fn render(&self, status: Option<&Status>, meters: &[Meter]) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode_registry(&mut text, &self.registry);
        let _ = encode_registry(&mut text, &readings(meters));
        let _ = encode_registry(&mut text, &gauges(status));
        // The library writes OpenMetrics. The classic format, which every scraper and promtool
        // read, differs here only in naming a counter in full.
        let counters =
            text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));
        counters.fold(text.clone(), |text, name| {
            ["# HELP", "# TYPE"].into_iter().fold(text, |text, line| {
                text.replace(&format!("{line} {name} "), &format!("{line} {name}_total "))
            })
        })
    }
}

fn readings(meters: &[Meter]) -> Registry {
    let (mut registry, mut meters) = (Registry::with_prefix("onecdc"), Vec::from_iter(meters));
    meters.sort_by_key(|meter| meter.name);
    for family in meters.chunk_by(|one, next| one.name == next.name) {
        let (counters, gauges) = (Family::<Labels, Counter>::default(), Gauges::default());
        for Meter { label, read, .. } in family {
            counters.get_or_create(&vec![label.clone()]).inc_by(read());
            gauges.get_or_create(&vec![label.clone()]).set(read() as f64);
        }
        match family[0] {
            Meter { name, help, only_rises: true, .. } => registry.register(*name, *help, counters),
            Meter { name, help, .. } => registry.register(*name, *help, gauges),
        }
    }
    registry
}

impl Observer for Metrics {
    fn observe(&self, source: &str, observation: Observation<'_>) {
        let with = |name, value: &str| labels([("source", source), (name, value)]);
        match observation {
            Observation::Packet(node) => {
                let labels =
                    labels([("source", source), ("plan", &node.plan), ("node", &node.node)]);
                self.packets.get_or_create(&labels).inc();
            }
            Observation::Commit(summary) => {
                for table in &summary.tables {
                    let counts = [table.inserted, table.updated, table.flagged];
                    for (change, rows) in ["inserted", "updated", "flagged"].into_iter().zip(counts)
                    {
                        self.rows.get_or_create(&with("change", change)).inc_by(rows);
                    }
                }
            }
            Observation::Stage(stage, took) => {
                self.stages
                    .get_or_create(&with("stage", stage.as_str()))
                    .observe(took.as_secs_f64());
            }
            Observation::Failure(kind) => {
                _ = self.errors.get_or_create(&with("kind", kind.as_str())).inc()
            }
            _ => {}
        }
    }
}

fn gauges(status: Option<&Status>) -> Registry {
    let mut registry = Registry::with_prefix("onecdc");
    let mut gauge = |name, help| {
        let family = Gauges::default();
        registry.register(name, help, family.clone());
        family
    };
    let up = gauge("database_up", "Whether this process can read its database");
    up.get_or_create(&Labels::new()).set(status.is_some().into());
    let Some(status) = status else { return registry };

    let polled = gauge(
        "last_successful_poll_timestamp_seconds",
        "When the last successful poll of a node began, or 0",
    );
    let unacknowledged = gauge("unacknowledged_packets", "Packets committed and not acknowledged");
    let healthy = gauge("node_healthy", "0 while a node is failing, stalled or settling");
    let letters = gauge("dead_letters", "Open dead letters");
    let doubts =
        gauge("doubts", "Tables that may differ from 1C or the settings until a person acts");
    let object_polled = gauge(
        "object_poll_timestamp_seconds",
        "When the last successful poll of a watched object began, or 0",
    );
    let object_swept = gauge(
        "object_sweep_timestamp_seconds",
        "When a watched object was last compared over all time, or 0",
    );
    let seconds =
        |at: Option<DateTime<Utc>>| at.map_or(0, |at| at.timestamp_millis()) as f64 / 1000.0;
    for source in &status.sources {
        for it in &source.watched {
            let labels = labels([("source", &source.name), ("object", &it.object)]);
            object_polled.get_or_create(&labels).set(seconds(it.last_poll_at));
            object_swept.get_or_create(&labels).set(seconds(it.last_sweep_at));
        }
        doubts.get_or_create(&labels([("source", &source.name)])).set(source.doubts.len() as f64);
        letters.get_or_create(&labels([("source", &source.name)])).set(source.dead_letters as f64);
        for node in &source.nodes {
            let plan = node.status.plan.as_deref().unwrap_or_default();
            let labels = labels([("source", &source.name), ("plan", plan), ("node", &node.node)]);
            polled.get_or_create(&labels).set(seconds(node.status.last_poll_at));
            unacknowledged.get_or_create(&labels).set(node.status.unacknowledged_packets as f64);
            healthy.get_or_create(&labels).set((node.health < Health::Settling).into());
        }
    }
    let jobs = gauge("jobs", "Jobs that wait or run, or were lately given up");
    for job in status.jobs.iter().map(|job| &job.status) {
        jobs.get_or_create(&labels([("source", &job.source), ("state", job.state_name())])).inc();
    }
    let failed = gauge("last_run_failed_items", "Items that failed in a routine's last run");
    for routine in &status.routines {
        let items: i64 = routine.failed_runs.iter().map(|(_, failures)| failures).sum();
        failed.get_or_create(&labels([("routine", &routine.name)])).set(items as f64);
    }
    let lag = gauge("handler_lag_seconds", "For how long a handler has had work to do");
    let failing = gauge("handler_failing", "1 if the last run of a handler failed");
    for handler in &status.handlers {
        let labels = labels([("handler", &handler.name)]);
        lag.get_or_create(&labels).set(handler.lag_seconds);
        failing
            .get_or_create(&labels)
            .set((HandlerState::of(handler) == HandlerState::Failing).into());
    }
    let notices = gauge("notices", "Notices of a handler or an import that nobody has dismissed");
    let none = status.handlers.iter().map(|handler| (&handler.name, 0));
    let some = status.notices.iter().map(|notice| (&notice.owner, notice.total_of_owner));
    for (owner, total) in none.chain(some) {
        notices.get_or_create(&labels([("owner", owner)])).set(total as f64);
    }
    registry
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.into_iter().map(|(name, value)| (name, value.to_owned())).collect()
}
