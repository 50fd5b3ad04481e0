//! What must not grow while a fleet runs.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::database::Database;
use crate::stand::SCHEMA;

/// Each gauge, with the rise that is noise however small the gauge is.
const GAUGES: [(&str, f64); 6] = [
    ("megabytes of the spared process", 5.0),
    ("its open files and sockets", 8.0),
    ("database connections", 4.0),
    ("spool files", 2.0),
    ("rows of service tables", 100.0),
    ("relations in the catalog", 50.0),
];
const ALLOWED_GROWTH: f64 = 1.2;
/// `onecdc_confirmations` is not among them: like the replica, it has a row for each entry.
const SERVICE_TABLES: [&str; 8] = [
    "replicator_log",
    "jobs",
    "job_attempts",
    "runs",
    "rereads",
    "dead_letters",
    "errors",
    "cursors",
];

#[derive(Default)]
pub(super) struct Levels(Vec<[f64; GAUGES.len()]>);

impl Levels {
    pub(super) async fn sample(&mut self, pid: u32, spool: &Path, db: &Database) -> Result<()> {
        let status = fs::read_to_string(format!("/proc/{pid}/status"));
        let status = status.context("the spared process has ended")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let kilobytes: f64 = resident.context("no VmRSS")?.trim_end_matches("kB").trim().parse()?;
        let open = fs::read_dir(format!("/proc/{pid}/fd"))?.flatten();
        let open: Vec<_> = open.filter_map(|file| fs::read_link(file.path()).ok()).collect();
        // A spool has no name, so it shows only among the open files.
        let spools = open.iter().filter(|path| path.starts_with(spool)).count();
        let spools = spools + fs::read_dir(spool)?.count();

        let rows =
            SERVICE_TABLES.map(|name| format!("(select count(*) from {SCHEMA}.onecdc_{name})"));
        let counts = format!(
            "select (select count(*) from pg_stat_activity where application_name like 'onecdc%'),
                {}, (select count(*) from pg_class)",
            rows.join(" + ")
        );
        // This connection is among the victims.
        let Ok(counts) = db.try_rows(&counts).await else { return Ok(()) };
        let count = |at: usize| counts[0][at].as_deref().unwrap_or_default().parse::<f64>();
        let (megabytes, files) = (kilobytes * 1024.0 / 1e6, open.len() as f64);
        self.0.push([megabytes, files, count(0)?, spools as f64, count(1)?, count(2)?]);
        Ok(())
    }

    /// Compares each gauge's mean over the last third of the run with that over the second.
    pub(super) fn judge(&self) -> Result<String> {
        ensure!(self.0.len() >= 9, "the run was too short to tell what grows");
        let (mut report, mut is_level) = (String::new(), true);
        for (at, (name, noise)) in GAUGES.into_iter().enumerate() {
            let mean = |third: &[[f64; GAUGES.len()]]| {
                third.iter().map(|sample| sample[at]).sum::<f64>() / third.len() as f64
            };
            let means: Vec<_> = self.0.chunks(self.0.len().div_ceil(3)).map(mean).collect();
            is_level &= means[2] <= (means[1] * ALLOWED_GROWTH).max(means[1] + noise);
            writeln!(report, "{name}, by thirds of the run: {means:.1?}")?;
        }
        ensure!(is_level, "something grows:\n{report}");
        Ok(report)
    }
}
