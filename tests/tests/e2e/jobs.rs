//! The job queue: resuming, cancelling and limits.

use std::time::Duration;

use onecdc_sim::{Base, Fault, Gate, Request, SALES, Times, Workload};
use onecdc_tests::{Process, Program, Stand, wait_until};
use serde_json::Value;

use crate::support::*;

const ROWS: usize = 4000;
const SETTINGS: &str = "page_size = \"100KB\"\nrequests_per_second = 1000\nlease = \"2s\"\n";

/// A load that has committed some pages, and whose next ones wait at the gate.
async fn halfway() -> Option<(Stand, Program, Process, Gate)> {
    let stand = Stand::new(Base::trading()).await?;
    Workload::new(&stand.base, 1).seed_sales(ROWS);
    let gate = Gate::new();
    stand.base.inject(Request::Query, Times::After(12), Fault::HoldBefore(gate.clone()));
    let onecdc = stand.with_nodes(&[], SETTINGS);
    let loading = onecdc.spawn(&["load", SALES]);
    wait_until("every window to wait", async || gate.arrivals() == 3).await;
    stand.base.clear_faults();
    Some((stand, onecdc, loading, gate))
}

async fn jobs(onecdc: &Program) -> Value {
    let listing = onecdc.run(&["jobs", "list", "--json"]).await.expect_code(0).stdout;
    serde_json::from_str::<Value>(&listing).unwrap()["jobs"].take()
}

#[tokio::test]
async fn a_killed_load_resumes_where_it_was() {
    for command in [&["load", SALES][..], &["run"]] {
        let Some((stand, onecdc, loading, _gate)) = halfway().await else { return };
        drop(loading);
        let stored = stand.db.count(SALES_TABLE).await;
        assert!((ROWS / 10..ROWS * 9 / 10).contains(&stored), "{stored}");
        stand.base.reset_stats();

        let _resumed = onecdc.spawn(command);
        wait_until("the load to end", async || jobs(&onecdc).await[0]["state"] == "done").await;
        stand.expect_objects_replicated(&[SALES]).await;
        let left = stand.db.count(SALES_TABLE).await - stored;
        // Pages overlap by one entry.
        assert!(stand.base.stats().rows_served < left * 11 / 10);
        let jobs = jobs(&onecdc).await;
        assert_eq!(
            (jobs.as_array().unwrap().len(), jobs[0]["attempt_count"].as_u64()),
            (1, Some(2))
        );
    }
}

#[tokio::test]
async fn a_cancelled_load_writes_no_more() {
    let Some((stand, onecdc, loading, gate)) = halfway().await else { return };
    let job = &jobs(&onecdc).await[0];
    assert_eq!(job["state"], "running");
    onecdc.run(&["jobs", "cancel", &job["id"].to_string()]).await.expect_code(0);
    let stored = stand.db.count(SALES_TABLE).await;
    gate.release();
    assert!(loading.wait().await.expect_code(1).stdout.contains("cancelled"));
    drain(&onecdc).await;
    assert_eq!(stand.db.count(SALES_TABLE).await, stored);
}

#[tokio::test]
async fn the_limit_on_a_base_holds_across_processes() {
    let Some(stand) = with_history(100).await else { return };
    stand.base.inject(
        Request::Query,
        Times::Always,
        Fault::DelayBefore(Duration::from_millis(300)),
    );
    let onecdc = stand.with_nodes(&[], "max_jobs = 1\nparallel_windows = 1");
    onecdc.run(&["objects"]).await.expect_code(0);
    let names = [onecdc_sim::ITEMS, onecdc_sim::CUSTOMERS, onecdc_sim::ORDERS, SALES];
    for process in names.map(|object| onecdc.spawn(&["load", object])) {
        process.wait().await.expect_code(0);
    }
    assert_eq!(stand.base.stats().most_concurrent, 1);
    stand.expect_replicated().await;
}
