//! `since`, `include` and `load_hours`.

use std::time::Duration;

use onecdc_sim::{
    Base, CUSTOMERS, Fault, Gate, ITEMS, NODE, ORDERS, Record, Request, SALES, Times, Workload,
};
use onecdc_tests::{Program, Stand, wait_until};
use sqlx::types::chrono::Utc;

use crate::support::*;

async fn dates(stand: &Stand) -> [Vec<String>; 2] {
    let of = async |column: &str, table: &str| {
        let live = format!("{table} where not is_deleted_or_empty");
        stand.db.rows(&format!(r#"select "{column}"::date from {live} order by 1"#)).await
    };
    [of("Date", ORDERS_TABLE).await, of("Period", SALES_TABLE).await]
}

#[tokio::test]
async fn since_leaves_history_out_but_not_the_changes_of_what_is_stored() {
    for is_watched in [true, false] {
        let Some(stand) = Stand::new(Base::trading()).await else { return };
        let days = ["2023-06-01", "2024-06-01", "2025-06-01", "2025-07-01"];
        let [_, _, moved, _] =
            days.map(|day| posted_order(&stand.base, &format!("{day}T00:00:00")));
        stand.base.steal_packet(NODE);
        stand.base.set_counters(NODE, 0, 0);
        let since = |day: &str| match format!("since = '{day}'") {
            since if is_watched => watching(&stand, &[ORDERS, SALES], &since),
            since => stand.with_settings(&format!("{since}\nload = ['{ORDERS}', '{SALES}']")),
        };
        let sweep = async |onecdc: &Program| onecdc.run(&["sync", "--sweep"]).await.expect_code(0);
        let onecdc = since("2025-01-01");
        for _ in 0..2 {
            sweep(&onecdc).await;
            assert_eq!(dates(&stand).await, [&days[2..]; 2]);
        }
        onecdc.run(&["verify", ORDERS, SALES]).await.expect_code(0);
        onecdc.run(&["verify", "--counts", ORDERS, SALES]).await.expect_code(0);

        for day in ["2022-02-02", "2022-03-03"] {
            let date = format!("{day}T00:00:00");
            stand.base.update(&moved.0, Record::new().set("Date", &date));
            stand.base.put(SALES, record_set(&moved.0, [Record::new().set("Period", &date)]));
            sweep(&onecdc).await;
            assert_eq!(dates(&stand).await, [[day, days[3]]; 2]);
        }

        stand.base.reset_stats();
        since("2024-01-01").run(&["sync"]).await.expect_code(0);
        assert_eq!(dates(&stand).await, [["2022-03-03", days[1], days[3]]; 2]);
        assert_eq!(stand.base.stats().entries_served, 2, "{:#?}", stand.base.stats().log);
    }
}

#[tokio::test]
async fn a_load_under_a_later_since_renews_the_earlier_entries_that_are_stored_and_adds_none() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let at = |day: &str| posted_order(&stand.base, &format!("{day}T00:00:00"));
    let [changed, deleted, _] = ["2023-01-01", "2023-02-02", "2025-06-01"].map(at);
    let load = ["load", ORDERS, SALES];
    stand.with_nodes(&[], "").run(&load).await.expect_code(0);

    let onecdc = stand.with_nodes(&[], "since = '2025-01-01'");
    stand.base.transaction(|base| {
        [&changed.0, &changed.1].into_iter().for_each(|key| drop(base.update(key, Record::new())));
        [&deleted.0, &deleted.1].into_iter().for_each(|key| base.delete(key));
    });
    let unwanted = at("2023-03-03");
    let verified = onecdc.run(&["verify", ORDERS]).await;
    verified.expect_code(0).expect_log("2 rows before `since` were not compared");
    onecdc.run(&load).await.expect_code(0);
    [&unwanted.0, &unwanted.1].into_iter().for_each(|key| stand.base.delete(key));
    stand.expect_replicated().await;

    let earlier = onecdc.run(&["load", ORDERS, "--to", "2024-12-31"]).await;
    earlier.expect_log("the whole period is before `since`");
    let mistyped = stand.with_nodes(&[], "since = '2925-01-01'").run(&["sync"]).await;
    mistyped.expect_code(2).expect_log("in the future");
}

#[tokio::test]
async fn what_watching_passed_over_under_a_later_since_is_loaded_under_an_earlier_one() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let sync = async |settings| watching(&stand, &[ORDERS], settings).run(&["sync"]).await;
    sync("").await.expect_code(0);
    sync("since = '2025-01-01'").await.expect_code(0);
    stand.base.put(ORDERS, order("2024-06-01T00:00:00", 1));
    sync("").await.expect_code(0);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn verify_settles_no_doubt_about_history_that_it_has_not_compared() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    for day in ["2024-06-01", "2025-06-01", "2025-07-01"] {
        posted_order(&stand.base, &format!("{day}T00:00:00"));
    }
    let all = stand.with_nodes(&[], &format!("load = ['{SALES}']"));
    all.run(&["sync"]).await.expect_code(0);
    let later = stand.with_nodes(&[], &format!("load = ['{SALES}']\nsince = '2025-01-01'"));
    let delete = async |day: &str| {
        stand.db.execute(&format!(r#"delete from {SALES_TABLE} where "Period" = '{day}'"#)).await;
    };
    delete("2024-06-01").await;
    later.run(&["verify"]).await.expect_code(0).expect_log(&format!("onecdc load {SALES}"));
    later.run(&["status"]).await.expect_code(3);

    // After a load the ledger knows what is left out, so `verify` can vouch for the rest.
    later.run(&["load", SALES]).await.expect_code(0);
    delete("2025-06-01").await;
    later.run(&["verify", "--repair"]).await.expect_code(0);
    later.run(&["status"]).await.expect_code(0);
    all.run(&["sync"]).await.expect_code(0);
    stand.expect_objects_replicated(&[SALES]).await;
}

#[tokio::test]
async fn include_keeps_only_its_objects_and_one_that_joins_is_loaded() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).steps(60);
    let extract = format!(
        "[extracts.firms]\nsources = ['onecdc']\nquery = '{CUSTOMERS}'\ntable = 'reports.firms'\nmode = 'replace'"
    );
    let onecdc = stand.with_settings(&format!("include = ['Document_*', '{ITEMS}']\n{extract}"));
    drain(&onecdc).await;
    stand.expect_objects_replicated(&[ORDERS, ITEMS]).await;
    assert!(stand.db.try_rows(&format!("table {SALES_TABLE}")).await.is_err());
    assert_eq!((stand.base.node(NODE).registered, stand.db.count(OPEN_LETTERS).await), (0, 0));
    onecdc.run(&["status"]).await.expect_code(0);
    onecdc.run(&["load", SALES]).await.expect_code(2).expect_log("include");
    onecdc.run(&["jobs", "run", "firms"]).await.expect_code(0);
    assert_eq!(stand.db.count("reports.firms").await, stand.base.keys(CUSTOMERS).len());

    // The changes that were passed over are gone from the node.
    drain(&stand.with_settings(&format!("include = ['Document_*', '{ITEMS}', '{SALES}']"))).await;
    stand.expect_objects_replicated(&[ORDERS, ITEMS, SALES]).await;

    stand.with_settings("include = ['Documnet_*']").run(&["sync"]).await.expect_code(2);
}

/// The program whose `load_hours` are all day, except between so many seconds from now.
fn closed(stand: &Stand, objects: &[&str], from: u64, until: u64, settings: &str) -> Program {
    let [from, until] = [from, until].map(|at| (Utc::now() + Duration::from_secs(at)).format("%T"));
    watching(stand, objects, &format!("load_hours = '{until}-{from}'\n{settings}"))
        .with("TZ", "UTC")
}

#[tokio::test]
async fn outside_load_hours_only_polls_and_what_a_person_asks_for_reach_1c() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (old, _) = posted_order(&stand.base, &days_ago(300));
    let onecdc = closed(&stand, &[ORDERS], 0, 3600, &format!("{BRISK}sweep = '1s'"));
    onecdc.run(&["sync"]).await.expect_code(0).expect_log("waits for `load_hours`");
    assert_eq!(stand.base.stats().entries_served, 0);

    onecdc.run(&["load", ORDERS]).await.expect_code(0);
    stand.base.update(&old, Record::new().set("Комментарий", "задним числом"));
    let running = onecdc.spawn(&["run"]);
    for count in 2..5 {
        tokio::time::sleep(Duration::from_millis(500)).await;
        posted_order(&stand.base, &days_ago(1));
        wait_until("a poll", async || stand.db.count(ORDERS_TABLE).await == count).await;
    }
    assert_eq!(cells(&stand, r#""Kommentarij""#, ORDERS_TABLE, &old).await, "NULL");
    drop(running);

    let _running =
        closed(&stand, &[ORDERS], 3600, 7200, &format!("{BRISK}sweep = '1s'")).spawn(&["run"]);
    let comment = async || cells(&stand, r#""Kommentarij""#, ORDERS_TABLE, &old).await;
    wait_until("a sweep", async || comment().await != "NULL").await;
}

#[tokio::test]
async fn a_register_that_is_not_polled_until_load_hours_says_so() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    posted_order(&stand.base, &days_ago(1));
    let onecdc = closed(&stand, &[SALES], 0, 3600, "");
    onecdc.run(&["load", SALES]).await.expect_code(0);
    stand
        .db
        .execute("update onecdc.onecdc_metadata_objects set full_load_is_required = true")
        .await;
    let remedy = format!("`onecdc load {SALES}`");
    onecdc.run(&["sync", "--sweep"]).await.expect_code(1).expect_log(&remedy);
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains("waits for `load_hours`") && status.contains(&remedy), "{status}");
    for command in [&["load", SALES][..], &["sync"], &["status"]] {
        onecdc.run(command).await.expect_code(0);
    }
}

#[tokio::test]
async fn a_load_pauses_when_load_hours_end_and_resumes_when_they_begin() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).seed_orders(300, 1000);
    let gate = Gate::new();
    stand.base.inject(Request::Query, Times::After(4), Fault::HoldBefore(gate.clone()));
    let running =
        closed(&stand, &[ORDERS], 12, 15, "page_size = '60KB'\npoll = '1h'").spawn(&["run"]);
    running.wait_for_log("waits for `load_hours`").await;
    gate.release();
    running.wait_for_log("loaded").await;
    stand.expect_objects_replicated(&[ORDERS]).await;
    let is_whole =
        |line: &&String| line.starts_with(&format!("{ORDERS}?")) && !line.contains("$select");
    let pages = Vec::from_iter(stand.base.stats().log.iter().filter(is_whole).cloned());
    let repeated = pages.len() - std::collections::BTreeSet::from_iter(&pages).len();
    assert!(repeated <= 1, "{pages:#?}");
}
