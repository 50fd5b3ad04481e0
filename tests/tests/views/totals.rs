//! `onecdc verify --totals`.

use std::time::Duration;

use onecdc_sim::{Fault, ITEMS, Key, Object, Record, Request, Times, Type};
use onecdc_tests::{Program, wait_until};
use serde_json::{Value, json};

use crate::shop::*;

/// 1C rewrites a set, and registers no change.
fn rewrite(shop: &Shop, set: &Key, date: &str, rows: impl IntoIterator<Item = Record>) {
    let rows = rows.into_iter().map(|row| row.set("Period", date));
    shop.base.history(|base| base.update(set, Record::new().rows("RecordSet", rows)));
}

async fn differences(onecdc: &Program, register: &str) -> Vec<Value> {
    let output = onecdc.run(&["verify", "--totals", register, "--json"]).await.expect_code(3);
    serde_json::from_str::<Value>(&output.stdout).unwrap()[0]["examples"]
        .as_array()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn it_names_the_month_and_the_dimensions_cheaply_and_repairs_only_those() {
    let shop = Shop::new();
    for day in 0..120 {
        let date = format!("2026-0{}-{:02}T12:00:00", 1 + day % 4, 1 + day % 28);
        shop.post(STOCK, &date, (0..80).map(|line| shop.stock("Receipt", line % 2, 1)));
    }
    let set = shop.post(STOCK, "2026-03-05T00:00:00", [shop.stock("Receipt", 2, 10)]);
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    let cost = async |arguments: &[&str]| {
        shop.base.reset_stats();
        onecdc.run(arguments).await.expect_code(0);
        shop.base.stats()
    };
    let full = cost(&["verify", STOCK]).await.seconds_of_1c();
    let totals = cost(&["verify", "--totals", STOCK]).await.seconds_of_1c();
    assert!(totals < full / 8.0, "{totals} against {full} seconds of 1C");

    rewrite(&shop, &set, "2026-03-05T00:00:00", [shop.stock("Receipt", 2, 12)]);
    let expected = json!({
        "period": { "from": "2026-03-01T00:00:00", "until": "2026-04-01T00:00:00" },
        "dimensions": { "Номенклатура_Key": shop.items[2].guid(), "Склад_Key": shop.stores[0].guid() },
        "sums": { "ВНаличииReceipt": { "in_source": "12", "in_replica": "10" } },
    });
    assert_eq!(differences(&onecdc, STOCK).await, [expected]);
    let shown = onecdc.run(&["verify", "--totals"]).await.expect_code(3).stdout;
    assert!(
        shown.contains("from 2026-03-01 before 2026-04-01") && shown.contains(shop.items[2].guid()),
        "{shown}"
    );
    let repair = cost(&["verify", "--totals", "--repair", STOCK]).await;
    assert!(repair.rows_served < 200, "{} rows were read", repair.rows_served);
    stand.expect_objects_replicated(&[STOCK]).await;
}

#[tokio::test]
async fn what_leaves_the_grand_total_unchanged_is_found_too() {
    let (shop, mut random) = (Shop::new(), fastrand::Rng::with_seed(3));
    (0..10).for_each(|_| shop.trade(&mut random));
    let [january, february] = ["2026-01-15T00:00:00", "2026-02-15T00:00:00"];
    let in_store = |item, store: usize| {
        shop.stock("Receipt", item, 50).set("Склад_Key", shop.stores[store].guid())
    };
    let moved = shop.post(STOCK, january, [in_store(2, 0)]);
    let swapped = shop.post(STOCK, february, [in_store(0, 0), in_store(1, 1)]);
    let posted = shop.post(POSTINGS, january, [shop.posting(0, 1, 30)]);
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    let shown = onecdc.run(&["verify", "--totals"]).await.expect_code(0).stdout;
    assert_eq!(shown.matches("equal").count(), 4, "{shown}");

    rewrite(&shop, &moved, february, [in_store(2, 0)]);
    rewrite(&shop, &swapped, february, [in_store(0, 1), in_store(1, 0)]);
    assert_eq!(differences(&onecdc, STOCK).await.len(), 2 + 4);
    rewrite(&shop, &posted, january, [shop.posting(0, 2, 30)]);
    let found = differences(&onecdc, POSTINGS).await;
    let mut accounts =
        Vec::from_iter(found.iter().map(|it| it["dimensions"]["Account_Key"].as_str().unwrap()));
    accounts.retain(|it| shop.accounts[1..].iter().any(|account| account.guid() == *it));
    assert_eq!((found.len(), accounts.len()), (2, 2), "{found:?}");
    let deleted =
        shop.post(DEBTS, january, [Record::new().set("RecordType", "Expense").set("Долг", 9)]);
    sync(&onecdc).await;
    shop.base.history(|base| base.delete(&deleted));
    let long_ago = Record::new()
        .set("Period", "2001-05-05T00:00:00")
        .set("RecordType", "Receipt")
        .set("Долг", 1);
    let unseen =
        Record::new().set("Recorder_Key", uuid::Uuid::from_u128(9)).rows("RecordSet", [long_ago]);
    shop.base.history(|base| base.put(DEBTS, unseen));

    shop.base.behave(|it| it.dimensions = false);
    onecdc.run(&["verify", "--totals", "--repair"]).await.expect_code(0);
    stand.expect_objects_replicated(&[STOCK, POSTINGS, DEBTS]).await;
}

#[tokio::test]
async fn rows_that_have_left_the_only_stored_month_are_found() {
    let shop = Shop::new();
    let set = shop.post(STOCK, "2026-03-15T00:00:00", [shop.stock("Receipt", 0, 10)]);
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    shop.base.reset_stats();
    onecdc.run(&["verify", "--totals", STOCK]).await.expect_code(0);
    // The month, all time, and the balance.
    assert_eq!(shop.base.stats().requests(Request::VirtualTable), 3);

    for date in ["2026-05-15T00:00:00", "2026-01-15T00:00:00"] {
        rewrite(&shop, &set, date, [shop.stock("Receipt", 0, 10)]);
        assert_eq!(differences(&onecdc, STOCK).await.len(), 2);
        onecdc.run(&["verify", "--totals", "--repair", STOCK]).await.expect_code(0);
        stand.expect_objects_replicated(&[STOCK]).await;
    }
}

#[tokio::test]
async fn changes_that_are_on_their_way_are_no_difference_and_hide_none() {
    const DAY: &str = "2026-01-15T00:00:00";
    let shop = Shop::new();
    let set = shop.post(STOCK, DAY, [shop.stock("Receipt", 0, 10)]);
    let Some((stand, onecdc)) = shop.loaded("poll = '200ms'").await else { return };
    let _running = onecdc.spawn(&["run"]);
    let polled = "onecdc.onecdc_exchange_nodes where polled_at is not null";
    wait_until("a poll", async || stand.db.count(polled).await > 0).await;
    let trade = async {
        for item in 1.. {
            let item = uuid::Uuid::from_u128(item);
            shop.post(STOCK, DAY, [shop.stock("Receipt", 0, 1).set("Номенклатура_Key", item)]);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let verify = async {
        onecdc.run(&["verify", "--totals", STOCK]).await.expect_code(0);
        rewrite(&shop, &set, DAY, [shop.stock("Receipt", 0, 12)]);
        assert_eq!(differences(&onecdc, STOCK).await.len(), 1);
    };
    tokio::select! { () = trade => {}, () = verify => {} }
}

#[tokio::test]
async fn a_long_history_that_the_replica_lacks_is_not_asked_for_at_once() {
    let shop = Shop::new();
    shop.post(STOCK, "2026-01-15T00:00:00", [shop.stock("Receipt", 0, 1)]);
    let Some((stand, _)) = shop.loaded("since = '2025-01-01'").await else { return };
    let millions =
        Fault::Reply { status: 200, content_type: "text/plain", body: b"9000000".into() };
    shop.base.inject(Request::Count, Times::Always, millions);
    let verified = with_views(&stand, "").run(&["verify", "--totals", STOCK]).await;
    verified.expect_code(1).expect_log("not fully loaded");
    assert_eq!(shop.base.stats().requests(Request::VirtualTable), 0);
}

#[tokio::test]
async fn it_is_never_clean_for_having_compared_nothing() {
    let shop = Shop::new();
    shop.post(STOCK, "2026-01-15T00:00:00", [shop.stock("Receipt", 0, 1)]);
    shop.base.define(Object::new("AccountingRegister_Налоговый").resource("Сумма", Type::Number));
    let Some((_stand, onecdc)) = shop.loaded("").await else { return };
    let all = onecdc.run(&["verify", "--totals"]).await.expect_code(0);
    all.expect_log("Налоговый is left out").expect_log("no turnovers of it by account");
    onecdc.run(&["verify", "--totals", ITEMS]).await.expect_code(2).expect_log("no totals");
    onecdc
        .run(&["verify", "--totals", "Catalog_*"])
        .await
        .expect_code(3)
        .expect_log("nothing with totals");
    shop.base.behave(|it| it.turnovers = false);
    onecdc
        .run(&["verify", "--totals", STOCK])
        .await
        .expect_code(1)
        .expect_log("1C gives no totals");
}
