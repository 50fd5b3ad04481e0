//! A full load of a large register, and what it costs 1C.

use anyhow::{Result, ensure};
use onecdc_sim::{Base, SALES, Workload};

use super::contender::{Contender, Cost, live_rows};
use super::{Bench, judge};

pub(super) async fn compare(bench: &Bench, rows: usize) -> Result<()> {
    let base = Base::trading();
    let sets = Workload::new(&base, 1).seed_sales(rows);
    println!("A full load of {rows} register rows in {sets} record sets");
    let mut python = None;
    if let Some(contender) = &bench.python {
        python = Some(load(bench, contender, &base, rows).await?);
    }
    let Some(contender) = &bench.ours else { return Ok(()) };
    let mut costs = Vec::new();
    for _ in 0..bench.repeat {
        costs.push(load(bench, contender, &base, rows).await?);
    }
    let Some(ours) = Cost::typical(costs) else { return Ok(()) };
    if let Some(python) = python {
        let ratio = python.time.div_duration_f64(ours.time);
        judge("times faster", ratio, "at least 10", ratio >= 10.0);
    }
    if let Some(memory) = ours.memory {
        judge("megabytes", memory, "at most 200", memory <= 200.0);
    }
    let fetched = base.stats().rows_served as f64 / rows as f64;
    judge("rows fetched for each that exists", fetched, "at most 1.1", fetched <= 1.1);
    Ok(())
}

async fn load(bench: &Bench, contender: &Contender, base: &Base, rows: usize) -> Result<Cost> {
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
    Ok(cost)
}
