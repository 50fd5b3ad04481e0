//! Real processes under constant writes, repeated loads and random faults.

mod fleet;
mod level;
mod soak;
mod watch;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use onecdc_sim::{
    Base, CUSTOMERS, Fault, ITEMS, NODE, ORDERS, Object, PLAN, Record, Request, SALES, Times,
    Workload,
};
use onecdc_sink_postgres::PrivateServer;
use tempfile::TempDir;
use tokio::time::sleep;

use self::fleet::Fleet;
pub use self::soak::soak;
use self::watch::Watch;
use crate::database::speed_up;
use crate::program::Program;
use crate::proxy::Proxy;
use crate::stand::{SCHEMA, Stand, summary};

const SECOND_NODE: &str = "CDC2";
const SETTINGS: &str = "poll = \"200ms\"\nsettle = \"2s\"\nlease = \"2s\"\npage_size = \"20KB\"";
const HISTORY_STEPS: usize = 600;
const STEPS_PER_SECOND: u32 = 20;
const DRAIN_LIMIT: Duration = Duration::from_secs(120);

/// Entries are added to both at once, and they stand at opposite ends of a packet, so one without
/// the other is part of a packet. No load is asked for them, so none can hide what the feed lost.
const TWINS: [&str; 2] = ["Catalog_Альфа", "Document_Омега"];

/// What a run that found nothing wrong went through.
#[derive(Debug, Default)]
pub struct Report {
    /// How many faults of each kind were dealt.
    pub faults: BTreeMap<&'static str, usize>,
    /// Packets acknowledged while faults were being dealt.
    pub packets: usize,
    /// Queries of pages.
    pub pages: usize,
    /// Times that the concurrent reader checked the replica.
    pub reads: usize,
    /// Rows that a doubtful packet took back from a page's newer version, until 1C settled it.
    pub doubtful_rows: usize,
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (kind, count) in &self.faults {
            writeln!(out, "{count:>6} × {kind}")?;
        }
        let Self { packets, pages, reads, doubtful_rows, .. } = self;
        write!(
            out,
            "{packets} packets, {pages} pages, {reads} concurrent reads, \
             {doubtful_rows} rows set back by a doubtful packet; the replica equals 1C"
        )
    }
}

/// Deals this many faults to three `onecdc run` processes on a PostgreSQL of their own.
///
/// The seed fixes the faults and the writes, but not their timing.
pub async fn run(binary: &Path, faults: usize, seed: u64) -> Result<Report> {
    let folder = TempDir::with_prefix("onecdc-chaos-")?;
    let mut postgres = Postgres { server: None, folder };
    let url = postgres.restart().await?;
    let outcome = trial(&mut postgres, &url, binary, faults, seed).await;
    postgres.stop().await?;
    outcome.with_context(|| format!("chaos with {faults} faults and seed {seed}"))
}

struct Postgres {
    server: Option<PrivateServer>,
    folder: TempDir,
}

impl Postgres {
    async fn restart(&mut self) -> Result<String> {
        self.stop().await?;
        let server = PrivateServer::start(&self.folder.path().join("postgres")).await?;
        speed_up(server.url()).await?;
        Ok(self.server.insert(server).url().to_owned())
    }

    async fn stop(&mut self) -> Result<()> {
        if let Some(server) = self.server.take() {
            server.stop().await?;
        }
        Ok(())
    }
}

async fn trial(
    postgres: &mut Postgres,
    url: &str,
    binary: &Path,
    faults: usize,
    seed: u64,
) -> Result<Report> {
    let stand = Stand::on(url, binary, two_node_base()).await?;
    let nodes = [NODE, SECOND_NODE];
    let onecdc = stand.with_nodes(&nodes, SETTINGS);
    let proxy = Proxy::start(stand.db.url()).await?;
    let base = &stand.base;
    let mut workload = Workload::new(base, seed);
    workload.history(HISTORY_STEPS);
    let history = base.snapshot();
    workload.steps(100);
    add_twins(base);
    // Creates the tables that the reader needs, and leaves the history for the hard times.
    let feed_only = stand.with_nodes(&nodes, &format!("{SETTINGS}\nautomatic_full_load = false"));
    drain(&feed_only, base).await?;
    ask_for_loads(&stand).await?;
    base.reset_stats();

    let mut watch = Watch::new(&stand, &history).await?;
    let mut report = Report::default();
    let mut fleet = Fleet::start(&onecdc.with("DATABASE_URL", proxy.url()), 3);
    let writing = workload.spawn(STEPS_PER_SECOND);
    let is_over = Cell::new(false);
    let dealing = async {
        let mut random = Rng::with_seed(seed);
        for dealt in 0..faults {
            // Loads stop early, so that the last of them does not repair what the feed lost.
            if dealt % 4 == 3 && dealt < faults * 3 / 4 {
                // This one may meet a cut connection or a lock; another will follow.
                ask_for_loads(&stand).await.ok();
            }
            // By turn and not by chance, so that a short run has these too. A silence is rare,
            // because little flows while it lasts.
            let kind = match dealt % 25 {
                12 => silence(&mut random, &proxy),
                2 | 5 | 9 | 21 => swap(&proxy),
                _ => deal(&mut random, &stand, &mut fleet, postgres).await?,
            };
            *report.faults.entry(kind).or_default() += 1;
            for _ in 0..random.u8(2..12) {
                add_twins(base);
                fleet.tend().await?;
                sleep(Duration::from_millis(100)).await;
            }
            if matches!(dealt % 25, 4 | 10) {
                await_packet(base, &mut fleet).await?;
            }
        }
        drop(writing);
        base.clear_faults();
        report.packets = base.stats().acknowledgements.len();
        fleet.stop().await?;
        drain(&onecdc, base).await?;
        is_over.set(true);
        Ok(())
    };
    let watching = async {
        while !is_over.get() {
            let began = Instant::now();
            watch.check().await?;
            // Checks grow with the base, and must leave a slow machine time for the faults.
            sleep(began.elapsed().max(Duration::from_millis(100))).await;
        }
        anyhow::Ok(())
    };
    let outcome = tokio::try_join!(dealing, watching);
    outcome.with_context(|| fleet.last_words())?;

    let differences = stand.differences().await;
    ensure!(differences.is_empty(), "the replica differs from 1C: {}", summary(&differences));
    ensure!(report.packets > 0, "nothing flowed while faults were dealt");
    ensure!(watch.reads > 0, "the replica was never read while faults were dealt");
    let pages = base.stats().requests(Request::Query);
    Ok(Report { pages, reads: watch.reads, doubtful_rows: watch.doubtful_rows, ..report })
}

/// Faults come by the clock, so on a slow machine they would leave no time for any packet.
async fn await_packet(base: &Base, fleet: &mut Fleet) -> Result<()> {
    let packets = || base.stats().acknowledgements.len();
    let (before, start) = (packets(), Instant::now());
    while packets() == before {
        ensure!(start.elapsed() < DRAIN_LIMIT, "no packet came after the faults had paused");
        fleet.tend().await?;
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// Both nodes take the customers, so that packets of the two race for them.
fn two_node_base() -> Base {
    let base = Base::trading();
    TWINS.into_iter().for_each(|twin| base.define(Object::new(twin)));
    base.add_node(PLAN, SECOND_NODE);
    base.restrict_node(NODE, &[ORDERS, SALES, CUSTOMERS, TWINS[0], TWINS[1]]);
    base.restrict_node(SECOND_NODE, &[ITEMS, CUSTOMERS]);
    base
}

fn add_twins(base: &Base) {
    base.transaction(|base| {
        let first = base.put(TWINS[0], Record::new());
        base.put(TWINS[1], Record::new().set("Ref_Key", first.guid()));
    });
}

async fn ask_for_loads(stand: &Stand) -> sqlx::Result<()> {
    let sql = format!(
        "update {SCHEMA}.onecdc_metadata_objects set full_load_is_required = true \
         where object_full_name in ('{ITEMS}', '{CUSTOMERS}', '{ORDERS}', '{SALES}')"
    );
    // A frozen process may hold these rows, and only this task can thaw it.
    let sql = format!("set local lock_timeout = '200ms'; {sql}");
    stand.db.try_rows(&sql).await.map(drop)
}

/// At a commit, the backend is left with the write lock.
fn silence(random: &mut Rng, proxy: &Proxy) -> &'static str {
    proxy.silence_at(["commit", "copy ", ""][random.usize(..3)]);
    "database connection gone silent"
}

fn swap(proxy: &Proxy) -> &'static str {
    proxy.swap_for(Duration::from_millis(500));
    "server connections swapped"
}

async fn deal(
    random: &mut Rng,
    stand: &Stand,
    fleet: &mut Fleet,
    postgres: &mut Postgres,
) -> Result<&'static str> {
    let inject = |kind, fault| stand.base.inject(kind, Times::Once, fault);
    let member = random.usize(..);
    // Well within `settle`, as the guarantees assume.
    let lateness = Duration::from_millis(random.u64(100..1000));
    Ok(match random.u8(..100) {
        0..20 => {
            fleet.kill(member);
            "kill -9"
        }
        20..36 => {
            fleet.freeze(member, Duration::from_millis(random.u64(200..5000)));
            "SIGSTOP"
        }
        36..46 => {
            fleet.terminate(member);
            "SIGTERM"
        }
        46..52 => {
            postgres.restart().await?;
            "PostgreSQL restarted"
        }
        52..60 => {
            let sql = "select pg_terminate_backend(pid) from pg_stat_activity \
                where datname = current_database() and pid <> pg_backend_pid()";
            stand.db.try_rows(sql).await?;
            "database connections cut"
        }
        60..68 => {
            inject(Request::Select, Fault::Late(lateness));
            "selection that outlives its connection"
        }
        68..76 => {
            let kind = [Request::Select, Request::Query, Request::Acknowledge][random.usize(..3)];
            let delay = if random.bool() { Fault::DelayBefore } else { Fault::DelayAfter };
            inject(kind, delay(lateness));
            "slow 1C"
        }
        _ => {
            let kinds = [Request::Select, Request::Acknowledge, Request::Query, Request::ByKey];
            let cut = Fault::Cut { content_length: random.bool() };
            let fault = random.choice([cut, Fault::DropBefore, Fault::DropAfter]);
            inject(kinds[random.usize(..kinds.len())], fault.context("there are faults")?);
            "connection to 1C cut"
        }
    })
}

async fn drain(onecdc: &Program, base: &Base) -> Result<()> {
    let start = Instant::now();
    loop {
        let output = onecdc.run(&["sync", "--until-empty"]).await;
        let left: usize = [NODE, SECOND_NODE].iter().map(|node| base.node(node).registered).sum();
        match output.code {
            Some(0) if left == 0 => return Ok(()),
            Some(3) if start.elapsed() < DRAIN_LIMIT => sleep(Duration::from_millis(500)).await,
            code => bail!("sync ended with {code:?} and {left} entries to go:\n{}", output.stderr),
        }
    }
}
