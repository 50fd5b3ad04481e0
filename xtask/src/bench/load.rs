//! A full load of a large register, and what it costs 1C.

use anyhow::{Result, ensure};
use onecdc_sim::{Base, SALES, Workload};
use onecdc_tests::Stand;

use super::contender::{Contender, Cost, live_rows};
use super::{Bench, floor, judge};

pub(super) async fn compare(bench: &Bench, rows: usize) -> Result<()> {
    let base = Base::trading();
    let sets = Workload::new(&base, 1).seed_sales(rows);
    println!("A full load of {rows} register rows in {sets} record sets");
    let mut python = None;
    if let Some(contender) = &bench.python {
        python = Some(load(bench, contender, &base, rows).await?.0);
    }
    let Some(contender) = &bench.ours else { return Ok(()) };
    let (mut costs, mut last) = (Vec::new(), None);
    for _ in 0..bench.repeat {
        drop(last.take());
        let (cost, stand) = load(bench, contender, &base, rows).await?;
        costs.push(cost);
        last = Some(stand);
    }
    let (Some(ours), Some(stand)) = (Cost::typical(costs), last) else { return Ok(()) };
    let fetched = base.stats().rows_served as f64 / rows as f64;
    judge("rows fetched for each that exists", fetched, "at most 1.1", fetched <= 1.1);
    if let Some(memory) = ours.memory {
        judge("megabytes", memory, "under 100", memory < 100.0);
    }
    let [fetch, parse] = floor::fetch_and_parse(&stand).await?;
    let copy = floor::copy(&stand.db).await?;
    let floors = ours.time.div_duration_f64(fetch + parse + copy);
    println!("  floor: {fetch:.2?} to fetch + {parse:.2?} to parse + {copy:.2?} to COPY");
    println!("  onecdc {ours}, {floors:.2} times the floor");
    let Some(python) = python else { return Ok(()) };
    let ratio = python.time.div_duration_f64(ours.time);
    let is_met = ratio >= 30.0 || floors <= 1.5;
    judge("times faster", ratio, "at least 30, or within 1.5 times the floor", is_met);
    if let (Some(ours), Some(python)) = (ours.seconds_of_1c, python.seconds_of_1c) {
        judge("seconds of 1C, to Python's", ours / python, "at most 1", ours <= python);
    }
    Ok(())
}

async fn load(
    bench: &Bench,
    contender: &Contender,
    base: &Base,
    rows: usize,
) -> Result<(Cost, Stand)> {
    let name = contender.name();
    let stand = contender.stand(&bench.database_server, base.clone()).await?;
    let cost = contender.load(&stand, SALES).await?;
    let found = live_rows(&stand.db, "true").await;
    ensure!(found == rows, "{name} loaded {found} rows of {rows}");
    let stats = base.stats();
    println!(
        "  {name} {cost}; {} requests, at most {} at once; {} entries with {} rows fetched; \
         {} rows skipped",
        stats.by_kind.values().sum::<usize>(),
        stats.most_concurrent,
        stats.entries_served,
        stats.rows_served,
        stats.rows_skipped,
    );
    Ok((cost, stand))
}
