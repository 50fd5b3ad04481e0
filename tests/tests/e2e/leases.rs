//! Takeovers, settling and gaps.

use std::time::Duration;

use onecdc_core::ledger::{Acquired, Ledger};
use onecdc_core::{MessageNo, Node};
use onecdc_sim::{Base, Fault, Gate, ITEMS, NODE, PLAN, Request, Times, Workload};
use onecdc_sink_postgres::Replica;
use onecdc_tests::{Database, Process, SCHEMA, Signal, Stand, wait_until, wait_within};

use crate::support::*;

/// How long a standby with the default lease may take to read a node whose reader got `signal`.
async fn expect_takeover(signal: Signal, limit: Duration) {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    let onecdc = stand.with_settings("automatic_full_load = false");
    let mut reader = onecdc.spawn(&["run"]);
    let resting = "onecdc.onecdc_exchange_nodes where selecting_since is null";
    wait_until("an empty packet", async || {
        stand.base.stats().selections.len() == 2 && stand.db.count(resting).await == 1
    })
    .await;
    let standby = onecdc.spawn(&["run"]);
    standby.wait_for_log("standing by").await;
    onecdc.run(&["sync"]).await.expect_code(3);

    stand.base.put(ITEMS, item("Стул"));
    reader.signal(signal);
    let took =
        wait_within(limit, "a takeover", async || stand.base.stats().selections.len() > 2).await;
    eprintln!("a takeover after {signal:?} took {took:?}");
    await_replicated(&stand).await;
    reader.signal(Signal::CONT);
    if signal == Signal::STOP {
        reader.wait_for_log("standing by").await;
    }
}

#[tokio::test]
async fn a_standby_takes_over_from_a_killed_frozen_or_stopped_reader() {
    tokio::join!(
        expect_takeover(Signal::KILL, Duration::from_secs(20)),
        expect_takeover(Signal::STOP, Duration::from_secs(20)),
        expect_takeover(Signal::TERM, Duration::from_secs(2)),
    );
}

#[tokio::test]
async fn leases_of_many_bases_are_kept_together_and_a_locked_one_holds_up_no_other() {
    const BASES: usize = 12;
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let mut settings = format!(
        "[database]\nurl = '${{DATABASE_URL}}'\n\
         [defaults]\nlease = '4s'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\n"
    );
    for shop in 0..BASES {
        let url = stand.server.host(&format!("shop_{shop}"), &Base::trading());
        settings += &format!("[sources.shop_{shop}]\nurl = '{url}'\n");
    }
    let onecdc = stand.onecdc.configured(&settings);
    let says = async |process: &Process, words: &str| {
        wait_until(words, async || process.log().matches(words).count() >= BASES).await
    };
    let mut reader = onecdc.spawn(&["run"]);
    says(&reader, "reading the node").await;
    let standby = onecdc.spawn(&["run"]);
    says(&standby, "standing by").await;

    let mut lock = stand.db.pool().begin().await.unwrap();
    sqlx::query("select from shop_0.onecdc_exchange_nodes for update")
        .execute(&mut *lock)
        .await
        .unwrap();
    let since = stand.db.text("select clock_timestamp()").await;
    let others = (1..BASES).map(|shop| format!("table shop_{shop}.onecdc_exchange_nodes"));
    let others = format!("({}) nodes", others.collect::<Vec<_>>().join(" union all "));
    // One statement gives all of its rows one time.
    let together = format!(
        "(select from {others} having min(reader_heartbeat_at) > '{since}'
            and count(distinct reader_heartbeat_at) < count(*)) renewed"
    );
    wait_until("renewals in one statement", async || stand.db.count(&together).await == 1).await;
    drop(lock);

    reader.signal(Signal::TERM);
    says(&standby, "reading the node").await;
}

/// The newer process can take no job until the older one has given up its own.
async fn expect_older_rules_replaced_by(command: &[&str]) {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    let gate = Gate::new();
    stand.base.inject(Request::Query, Times::Once, Fault::HoldAfter(gate.clone()));
    // With the default lease: one that ran out on a slow machine would be fenced, not let go.
    let older = stand.with_settings("poll = '100ms'\nmax_jobs = 1").spawn(&["run"]);
    gate.reached().await;
    await_replicated(&stand).await;
    let rules = async || stand.db.text("select rules from onecdc.onecdc_source").await;
    let older_rules = rules().await;
    let newer = stand.with_settings(&format!(
        "max_jobs = 1\nexclude = ['{ITEMS}.Description']\n[reloads.again]\nobjects = ['{ITEMS}']"
    ));
    let newer = newer.spawn(command);
    wait_until("the newer rules", async || rules().await != older_rules).await;
    gate.release();
    newer.wait().await.expect_code(0);
    stand.base.put(ITEMS, item("Стул"));
    older.wait_for_log("stands aside").await;
    let held = "onecdc.onecdc_exchange_nodes where reader_owner is not null";
    wait_until("the node to be free", async || stand.db.count(held).await == 0).await;

    let selections = stand.base.stats().selections.len();
    let jobs = "onecdc.onecdc_jobs";
    let again = "state = 'waiting', attempts = 100, progress = '{}', finished_at = null";
    stand.db.execute(&format!("update {jobs} set {again} where id = 1")).await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    // One claim may have been on its way. Otherwise it would take the job again and again.
    assert_eq!(stand.db.count(&format!("{jobs} where attempts in (100, 101)")).await, 1);
    assert_eq!(stand.base.stats().selections.len(), selections);
    assert_eq!(stand.db.count("onecdc.onecdc_errors where node <> ''").await, 0);
}

#[tokio::test]
async fn a_process_with_older_rules_lets_go_of_the_node_and_takes_no_more_jobs() {
    tokio::join!(
        expect_older_rules_replaced_by(&["load", ITEMS]),
        expect_older_rules_replaced_by(&["jobs", "run", "again"]),
    );
}

#[tokio::test]
async fn after_a_lost_selection_the_node_settles() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    stand.base.inject(Request::Select, Times::Once, Fault::GatewayAfter(504));
    stand.onecdc.run(&["sync"]).await.expect_code(1);
    assert!(stand.onecdc.run(&["sync"]).await.expect_code(3).stdout.contains("settling"));
    assert_eq!(stand.base.stats().selections.len(), 1);

    let _running = stand.with_settings(BRISK).spawn(&["run"]);
    await_replicated(&stand).await;
    let selections = stand.base.stats().selections;
    assert!(selections[1].at - selections[0].at >= Duration::from_secs(2));
}

#[tokio::test]
async fn a_stop_awaits_the_selection_so_that_no_settling_follows() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    let gate = Gate::new();
    stand.base.inject(Request::Select, Times::Once, Fault::HoldBefore(gate.clone()));
    let mut running = stand.onecdc.spawn(&["run"]);
    gate.reached().await;
    running.signal(Signal::TERM);
    running.wait_for_log("waiting for 1C to end its selection").await;
    gate.release();
    running.wait().await.expect_code(0);
    drain(&stand.onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_late_acknowledgement_removes_nothing_that_was_not_committed() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    let late = Gate::new();
    stand.base.inject(Request::Acknowledge, Times::Once, Fault::HoldBefore(late.clone()));
    let onecdc = stand.with_settings(&format!("{BRISK}automatic_full_load = false"));
    let first = onecdc.spawn(&["run"]);
    late.reached().await;
    first.terminate().await.expect_code(0);

    stand.base.put(ITEMS, item("Стул"));
    stand.base.inject(Request::Select, Times::Once, Fault::Cut { content_length: true });
    onecdc.run(&["sync"]).await.expect_code(1);
    late.release();
    wait_until("the acknowledgement", async || stand.base.node(NODE).received_no == 1).await;
    drain(&onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn the_position_includes_a_commit_that_was_still_landing() {
    let Some(db) = Database::fresh().await else { return };
    let database = onecdc_sink_postgres::Database::builder(db.url()).connect().await.unwrap();
    let replica = Replica::open(&database, SCHEMA).await.unwrap();
    let node = Node::new("План", Default::default());
    let Ok(Acquired::Leased(lease)) = replica.acquire(&node, Duration::from_mins(1)).await else {
        panic!("nobody else holds the node");
    };
    let mut landing = db.pool().begin().await.unwrap();
    let advance = sqlx::query("update onecdc.onecdc_exchange_nodes set committed_no = 7");
    advance.execute(&mut *landing).await.unwrap();
    let land = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        landing.commit().await.unwrap();
    };
    let (position, ()) = tokio::join!(replica.position(lease), land);
    assert_eq!(position.unwrap().committed, Some(MessageNo(7)));
}

#[tokio::test]
async fn a_gap_is_told_and_healed_by_loads() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let mut trade = Workload::new(&stand.base, 1);
    trade.steps(30);
    drain(&stand.onecdc).await;
    trade.steps(30);
    stand.base.steal_packet(NODE);
    drain(&stand.onecdc).await.expect_log("another reader uses the node");
    stand.expect_replicated().await;

    trade.history(30);
    stand.base.set_counters(NODE, 0, 0);
    drain(&stand.onecdc).await.expect_log("1C was restored");
    stand.expect_replicated().await;
    assert!(!drain(&stand.onecdc).await.stderr.contains("gap"));
}

#[tokio::test]
async fn a_gap_that_starts_no_load_is_reported_until_the_tables_are_repaired() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    stand.base.put(ITEMS, item("Стул"));
    stand.base.steal_packet(NODE);
    drain(&stand.onecdc).await.expect_log("Run full loads");
    let status = stand.onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains(&format!("onecdc load {ITEMS}")), "{status}");
    stand.onecdc.run(&["load", ITEMS]).await.expect_code(0);
    stand.onecdc.run(&["status"]).await.expect_code(0);
}

#[tokio::test]
async fn a_node_that_is_made_anew_leaves_a_doubt_until_the_tables_are_repaired() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    stand.base.put(ITEMS, item("Стул"));
    stand.base.add_node(PLAN, NODE);
    let nodes = stand.onecdc.run(&["nodes", "--json"]).await.expect_code(0).stdout;
    let nodes: Vec<serde_json::Value> = serde_json::from_str(&nodes).unwrap();
    let is_new = |node: &&serde_json::Value| node["code"] == NODE && node["received_no"] == 0;
    let key = nodes.iter().find(is_new).unwrap()["key"].as_str().unwrap();
    let onecdc = stand.onecdc.with("ONECDC_QUEUE_GUID", key);
    drain(&onecdc).await.expect_log("was made anew");
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains(&format!("onecdc load {ITEMS}")), "{status}");
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    drain(&onecdc).await;
    onecdc.run(&["status"]).await.expect_code(0);
}

#[tokio::test]
async fn a_backlog_is_drained_without_waiting_for_the_next_poll() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    for number in 0..5 {
        let guid = format!("00000000-0000-0000-0000-00000000001{number}");
        stand.base.push_packet(packet(&entry(ITEMS, &guid, "")));
    }
    let running = stand.onecdc.with("ONECDC_POLL_INTERVAL", "3600").spawn(&[]);
    wait_until("five packets", async || stand.base.node(NODE).received_no == 5).await;
    running.terminate().await.expect_code(0);
}

#[tokio::test]
async fn nothing_is_lost_in_a_short_run_of_chaos() {
    let (Some(binary), Some(_)) = (onecdc_tests::binary(), onecdc_tests::database_server()) else {
        return;
    };
    onecdc_tests::chaos::run(&binary, 15, 1).await.unwrap();
}

#[tokio::test]
async fn no_error_of_a_gateway_passes_for_the_end_of_a_selection() {
    let foreign = "<Error><Message>Endpoint request timed out</Message></Error>";
    for fault in [Fault::reply(500, "text/xml", foreign), Fault::xml_error(504, -1, "Timed out")] {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        stand.base.inject(Request::Select, Times::Once, fault);
        stand.onecdc.run(&["sync"]).await.expect_code(1).expect_log("the node is left for 900 s");
        stand.onecdc.run(&["sync"]).await.expect_code(3);
    }
}
