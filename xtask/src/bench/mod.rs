//! onecdc, the Python product and the floor, side by side on one default PostgreSQL.

mod chain;
mod clickhouse;
mod contender;
mod feed;
mod floor;
mod full;
mod idle;
mod load;
mod marts;
mod packets;
#[cfg(unix)]
mod publish;
mod queries;
mod versions;
mod views;
mod watch;

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use self::contender::Contender;
use crate::postgres::with_server;
use crate::{install, shell};

static MISSED_TARGETS: AtomicUsize = AtomicUsize::new(0);

#[derive(Args)]
pub(crate) struct Options {
    /// What to measure [default: everything]
    scenarios: Vec<Scenario>,
    /// Leave out the Python product
    #[arg(long)]
    skip_python: bool,
    /// Leave out onecdc
    #[arg(long, conflicts_with = "skip_python")]
    skip_ours: bool,
    /// Another onecdc, such as the last release. `feed` and `idle` measure it too
    #[arg(long, value_name = "BINARY", conflicts_with = "skip_ours")]
    peer: Option<PathBuf>,
    /// Measure onecdc this many times, and report the median
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// The size of the packet; `big` also takes one ten times as large
    #[arg(long, default_value_t = 100)]
    megabytes: usize,
    /// The rows in the register that `load` reads
    #[arg(long, default_value_t = 500_000)]
    rows: usize,
    /// The fact rows under the marts of `marts`, `months` and `shops`
    #[arg(long, default_value_t = 1_000_000)]
    facts: usize,
    /// The fact rows in each group of `marts`
    #[arg(long, default_value = "25")]
    group_rows: std::num::NonZeroUsize,
    /// The rows that `clickhouse` catches up with; `imports` loads ten times as many
    #[arg(long, default_value_t = 1_000_000)]
    copied_rows: usize,
    /// The documents of `watch`, which also takes ten times as many
    #[arg(long, default_value_t = 100_000)]
    documents: usize,
    /// Measure this binary, and build nothing
    #[arg(long)]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scenario {
    /// A packet of new, of unchanged and of changed entries
    Feed,
    /// Time and memory on a packet ten times as large
    Big,
    /// A small packet into empty tables, and into tables of 5 million rows
    Full,
    /// A full load of a register
    Load,
    /// The RabbitMQ output beside a bare publisher
    #[cfg(unix)]
    Publish,
    /// 200 bases in one process, some of them hanging
    Chain,
    /// The statements that a reader and a standby send for 200 quiet bases
    Idle,
    /// A grouped mart against REFRESH MATERIALIZED VIEW
    Marts,
    /// Likewise with 12 groups, also over ten times the facts
    Months,
    /// A mart over twelve bases beside one over one
    Shops,
    /// A new ClickHouse output beside COPY piped into ClickHouse
    Clickhouse,
    /// A year of daily archives beside ClickHouse reading the files itself
    Imports,
    /// The packet of `feed` with versions of rows and without
    Versions,
    /// One entry's story and one day's backdated changes, among 10 million versions
    Stories,
    /// Balances and turnovers on ten times `--facts` movements, beside hand-written SQL
    Balances,
    /// Making the views of 3,000 objects
    Views,
    /// What `verify --totals` costs 1C on `--rows` movements, beside a full `verify`
    Totals,
    /// Five reports in 1C's language on ten times `--facts` movements, beside hand-written SQL
    Reports,
    /// How soon `query` answers with 20 MB of `$metadata`, while 1C is down
    Start,
    /// What polls and sweeps cost 1C, beside a load
    Watch,
    /// How busy `run` keeps a base with 500 watched objects, and how soon it sees a change
    Pace,
}

struct Bench {
    database_server: String,
    ours: Option<Contender>,
    peer: Option<Contender>,
    python: Option<Contender>,
    repeat: u16,
}

pub(crate) async fn run(options: Options) -> Result<()> {
    let Some(binary) = &options.binary else {
        // The simulator and the floor are inside this program, so it must be optimised too.
        let binary = shell::build_release(&["xtask"])?;
        let mut optimised = Command::new(shell::binary("release", "xtask")?);
        return shell::run(optimised.args(std::env::args_os().skip(1)).arg("--binary").arg(binary));
    };
    if cfg!(debug_assertions) {
        eprintln!("This xtask is not optimised, so the simulator and the floor are slow.");
    }
    let wants = |scenario| options.scenarios.is_empty() || options.scenarios.contains(&scenario);
    let has_python = !options.skip_python
        && [Scenario::Feed, Scenario::Full, Scenario::Load].into_iter().any(wants);
    let python = has_python.then(install::python_product).transpose()?.map(Contender::Python);
    let ours =
        (!options.skip_ours).then(|| binary.canonicalize()).transpose()?.map(Contender::Ours);
    let find = |peer: &PathBuf| peer.canonicalize().with_context(|| peer.display().to_string());
    let peer = options.peer.as_ref().map(find).transpose()?.map(Contender::Peer);
    with_server(async |url| {
        let bench =
            Bench { database_server: url.to_owned(), ours, peer, python, repeat: options.repeat };
        if wants(Scenario::Feed) {
            feed::compare(&bench, options.megabytes).await?;
        }
        if wants(Scenario::Big) {
            feed::scale(&bench, options.megabytes).await?;
        }
        if wants(Scenario::Full) {
            full::compare(&bench).await?;
        }
        if wants(Scenario::Load) {
            load::compare(&bench, options.rows).await?;
        }
        if wants(Scenario::Chain) && !options.skip_ours {
            chain::compare(url, &binary.canonicalize()?).await?;
        }
        if wants(Scenario::Idle) {
            idle::count(&bench).await?;
        }
        if wants(Scenario::Marts) && !options.skip_ours {
            let group_rows = options.group_rows.get();
            marts::small_groups(&bench, &binary.canonicalize()?, options.facts, group_rows).await?;
        }
        if wants(Scenario::Months) && !options.skip_ours {
            marts::large_groups(&bench, &binary.canonicalize()?, options.facts).await?;
        }
        if wants(Scenario::Shops) && !options.skip_ours {
            marts::many_bases(&bench, &binary.canonicalize()?, options.facts).await?;
        }
        #[cfg(unix)]
        if wants(Scenario::Publish) {
            publish::compare(&bench).await?;
        }
        let (binary, rows) = (&binary.canonicalize()?, options.copied_rows);
        if wants(Scenario::Clickhouse) && !options.skip_ours {
            clickhouse::catch_up::compare(&bench, binary, &install::test_servers()?, rows).await?;
        }
        if wants(Scenario::Imports) && !options.skip_ours {
            clickhouse::year::compare(&bench, binary, &install::test_servers()?, rows * 10).await?;
        }
        if wants(Scenario::Versions) && !options.skip_ours {
            versions::compare(&bench, binary, options.megabytes).await?;
        }
        if wants(Scenario::Stories) && !options.skip_ours {
            versions::ask(&bench, binary).await?;
        }
        if wants(Scenario::Balances) && !options.skip_ours {
            views::balances(&bench, binary, options.facts * 10).await?;
        }
        if wants(Scenario::Views) && !options.skip_ours {
            views::create(&bench, binary).await?;
        }
        if wants(Scenario::Totals) && !options.skip_ours {
            views::totals(&bench, binary, options.rows).await?;
        }
        if wants(Scenario::Reports) && !options.skip_ours {
            queries::reports(&bench, binary, options.facts * 10).await?;
        }
        if wants(Scenario::Start) && !options.skip_ours {
            queries::start(&bench, binary).await?;
        }
        if wants(Scenario::Watch) && !options.skip_ours {
            watch::compare(url, binary, options.documents).await?;
        }
        if wants(Scenario::Pace) && !options.skip_ours {
            watch::pace(url, binary).await?;
        }
        let missed = MISSED_TARGETS.load(Relaxed);
        ensure!(missed == 0, "targets missed: {missed}");
        Ok(())
    })
    .await
}

/// Prints a figure beside its target. After a miss the rest is measured, and then the run fails.
fn judge(what: &str, figure: f64, target: &str, is_met: bool) {
    MISSED_TARGETS.fetch_add(usize::from(!is_met), Relaxed);
    let verdict = if is_met { "met" } else { "MISSED" };
    println!("  {what}: {figure:.2} (target: {target}; {verdict})");
}
