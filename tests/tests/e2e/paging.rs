//! Every key arrives, at a fair cost to 1C.

use chrono::{Datelike, Local};
use onecdc_sim::{Base, Behaviour, Fault, ITEMS, ORDERS, Record, Request, SALES, Times, Workload};
use onecdc_tests::{Output, Stand};

use crate::support::*;

const SMALL_PAGES: &str = "page_size = \"100KB\"\nrequests_per_second = 1000\n";

async fn load(stand: &Stand, object: &str) -> Output {
    stand.with_settings(SMALL_PAGES).run(&["load", object]).await
}

fn put_items(stand: &Stand, count: usize, name: fn(usize) -> String) {
    stand.base.history(|base| (0..count).for_each(|n| _ = base.put(ITEMS, item(&name(n)))));
}

#[tokio::test]
async fn history_arrives_whatever_the_server_can_do() {
    let variants: [fn(&mut Behaviour); 5] = [
        |_| {},
        |b| b.count = false,
        |b| (b.bom, b.gzip, b.iis_url_limits) = (true, true, true),
        |b| (b.memory_limit, b.memory_limit_on_flat_rows) = (Some(40), true),
        |b| (b.memory_limit, b.count, b.iis_replaces_errors) = (Some(40), false, true),
    ];
    for variant in variants {
        let Some(stand) = with_history(400).await else { return };
        stand.base.behave(variant);
        load(&stand, "*_*").await.expect_code(0);
        stand.expect_replicated().await;
    }
}

#[tokio::test]
async fn windows_spare_1c_from_skipping_and_stray_dates_cost_little() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let rows = 5000;
    Workload::new(&stand.base, 1).seed_sales(rows);
    load(&stand, SALES).await.expect_code(0);
    let usual = stand.base.stats();
    assert!(usual.rows_served < rows * 11 / 10 && usual.rows_skipped < rows, "{usual:?}");

    for day in ["0001-01-01T00:00:00", "0209-05-05T00:00:00", "3999-12-31T23:59:59"] {
        stand.base.history(|base| {
            let recorder = base.put(ORDERS, order(day, 0));
            base.put(SALES, record_set(&recorder, [Record::new().set("Period", day)]))
        });
    }
    stand.base.reset_stats();
    load(&stand, SALES).await.expect_code(0);
    stand.expect_objects_replicated(&[SALES]).await;
    // The count of requests varies with the random size of a page, so look at where they went.
    let history = Local::now().year() - 5..=Local::now().year() + 1;
    for request in stand.base.stats().log {
        let mut years = request.split("datetime'").skip(1).map(|date| date[..4].parse().unwrap());
        assert!(years.all(|year: i32| history.contains(&year)), "a needless cut: {request}");
    }
}

#[tokio::test]
async fn rows_that_tie_in_the_order_all_arrive() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.behave(|behaviour| behaviour.namesakes_tie = true);
    put_items(&stand, 900, |n| format!("Товар {:03}", n / 7));
    load(&stand, ITEMS).await.expect_code(0);
    stand.expect_objects_replicated(&[ITEMS]).await;
}

#[tokio::test]
async fn a_page_that_does_not_advance_stops_the_load() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.behave(|behaviour| behaviour.skip = false);
    put_items(&stand, 900, |n| n.to_string());
    expect_one_error(&load(&stand, ITEMS).await.expect_code(1), "$skip");
    assert!(stand.base.stats().requests(Request::Query) < 30);
}

#[tokio::test]
async fn filters_reach_a_server_that_leaves_a_plus_as_it_is() {
    let Some(stand) = with_history(1500).await else { return };
    stand.base.behave(|behaviour| behaviour.plus_ignores_filter = true);
    load(&stand, ORDERS).await.expect_code(0);
    stand.expect_objects_replicated(&[ORDERS]).await;
    let stats = stand.base.stats();
    assert!(stats.log.iter().any(|request| request.contains("Date ge datetime")));
    assert!(stats.entries_served < stand.base.keys(ORDERS).len() * 3 / 2);
}

#[tokio::test]
async fn passing_faults_are_survived_and_a_lasting_one_is_told() {
    let Some(stand) = with_history(300).await else { return };
    for fault in
        [Fault::pool_exhausted(), Fault::Cut { content_length: false }, Fault::lock_conflict()]
    {
        stand.base.inject(Request::Query, Times::Once, fault);
        load(&stand, ORDERS).await.expect_code(0);
        stand.expect_objects_replicated(&[ORDERS]).await;
    }
    stand.base.reset_stats();
    stand.base.inject(Request::Query, Times::Always, Fault::json_error(500, -1, "Ошибка СУБД"));
    load(&stand, ORDERS).await.expect_code(1).expect_log("Ошибка СУБД");
    assert!(stand.base.stats().requests(Request::Query) < 100);
}
