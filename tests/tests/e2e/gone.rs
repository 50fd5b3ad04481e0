//! `gone_on` tells rows that 1C no longer has from those that are only marked or inactive.

use onecdc_sim::{Base, ITEMS, Key, ORDERS, Record, Request, SALES};
use onecdc_tests::Stand;

use crate::support::*;

const DAY: &str = "2025-01-01T00:00:00";

fn mark() -> Record {
    Record::new().set("DeletionMark", true)
}

async fn state(stand: &Stand, key: &Key) -> String {
    cells(stand, "is_deleted_or_empty, gone_on = merged_on", ITEMS_TABLE, key).await
}

#[tokio::test]
async fn a_marked_row_gets_a_new_stamp_when_it_is_gone_and_when_it_returns() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let key = stand.base.put(ITEMS, item("Стол").set("DeletionMark", true));
    let mut stamps = Vec::new();
    let mut expect = async |expected: &str| {
        drain(&stand.onecdc).await;
        assert_eq!(state(&stand, &key).await, expected);
        stamps.push(cells(&stand, "merged_on", ITEMS_TABLE, &key).await);
    };
    expect("t|NULL").await;
    let record = stand.base.get(&key).unwrap();
    stand.base.delete(&key);
    expect("t|t").await;
    stand.base.put(ITEMS, record);
    expect("t|NULL").await;
    assert!(stamps.is_sorted_by(|earlier, later| earlier < later), "{stamps:?}");
}

#[tokio::test]
async fn loads_and_verify_look_up_marked_rows_too() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let marked = || stand.base.put(ITEMS, item("Стол").set("DeletionMark", true));
    let (first, many) = (marked(), [(); 8].map(|()| marked()));
    stand.base.put(ITEMS, item("Стул"));
    drain(&stand.onecdc).await;

    stand.base.history(|base| base.delete(&first));
    let found = stand.onecdc.run(&["verify"]).await.expect_code(3).stdout;
    assert!(found.contains(first.guid()) && found.contains("add `--repair`"), "{found}");
    let repair = stand.onecdc.run(&["verify", "--repair"]).await.expect_code(0);
    repair.expect_log("reading 1 entry again");
    assert_eq!(state(&stand, &first).await, "t|t");

    // Deleting all that is marked is routine, and no mass deletion.
    stand.base.history(|base| many.iter().for_each(|key| base.delete(key)));
    stand.onecdc.run(&["load", ITEMS]).await.expect_code(0);
    assert_eq!(stand.db.count(&format!("{ITEMS_TABLE} where gone_on is null")).await, 1);
}

#[tokio::test]
async fn deleting_gone_rows_does_no_harm_and_deleting_marked_ones_is_reported() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let [gone, marked] = ["Стол", "Стул"].map(|name| stand.base.put(ITEMS, item(name)));
    drain(&stand.onecdc).await;
    stand.base.delete(&gone);
    stand.base.update(&marked, mark());
    drain(&stand.onecdc).await;

    stand.db.execute(&format!("delete from {ITEMS_TABLE} where gone_on is not null")).await;
    assert_eq!(stand.db.count(ITEMS_TABLE).await, 1);
    for command in ["verify", "status"] {
        stand.onecdc.run(&[command]).await.expect_code(0);
    }
    stand.db.execute(&format!("delete from {ITEMS_TABLE} where is_deleted_or_empty")).await;
    let status = stand.onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains(&format!("onecdc load {ITEMS}")), "{status}");
    stand.onecdc.run(&["verify", "--repair"]).await.expect_code(0);
    stand.onecdc.run(&["status"]).await.expect_code(0);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn an_upgrade_fills_in_what_is_certain_and_asks_1c_about_the_rest_later() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let base = &stand.base;
    let [deleted, marked, marked_and_deleted, shrunk, marked_and_shrunk] =
        [(); 5].map(|()| base.put(ORDERS, order(DAY, 2)));
    let sale = |is_active: bool| Record::new().set("Period", DAY).set("Active", is_active);
    base.put(SALES, record_set(&shrunk, [sale(false), sale(true), sale(false)]));
    drain(&stand.onecdc).await;
    for key in [&marked, &marked_and_deleted, &marked_and_shrunk] {
        base.update(key, mark());
    }
    drain(&stand.onecdc).await;
    [&deleted, &marked_and_deleted].into_iter().for_each(|key| base.delete(key));
    for key in [&shrunk, &marked_and_shrunk] {
        base.update(key, order(DAY, 1));
    }
    base.put(SALES, record_set(&shrunk, [sale(false)]));
    drain(&stand.onecdc).await;

    let tables = [ORDERS_TABLE, GOODS_TABLE, SALES_TABLE];
    forget_gone_on(&stand, &tables).await;
    let stamps = tables.map(|table| format!("select merged_on from {table}")).join(" union all ");
    let stamps = stamps + " order by 1";
    let before = stand.db.rows(&stamps).await;
    base.reset_stats();
    drain(&stand.onecdc).await;
    assert_eq!(stand.db.rows(&stamps).await, before);
    assert_eq!([Request::Query, Request::ByKey].map(|kind| base.stats().requests(kind)), [0, 0]);
    // One document with its two lines, and one line of another.
    let unsettled = stand.differences().await;
    assert!(unsettled.iter().all(|line| line.ends_with("has no gone_on")), "{unsettled:?}");
    assert_eq!(unsettled.len(), 4, "{unsettled:?}");

    stand.onecdc.run(&["load", ORDERS]).await.expect_code(0);
    assert_eq!(base.stats().requests(Request::ByKey), 1);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_users_own_column_of_that_name_keeps_its_name_and_data() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let key = stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    forget_gone_on(&stand, &[ITEMS_TABLE]).await;
    stand.db.execute(&format!("alter table {ITEMS_TABLE} add gone_on text default 'mine'")).await;
    stand.base.delete(&key);
    drain(&stand.onecdc).await;
    let stored = cells(&stand, "gone_on, onecdc_gone_on = merged_on", ITEMS_TABLE, &key).await;
    assert_eq!(stored, "mine|t");
}

#[tokio::test]
async fn a_mart_has_the_column_only_if_its_query_names_it() {
    for own_column in [false, true] {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        let [gone, kept] = ["Стол", "Стул"].map(|name| stand.base.put(ITEMS, item(name)));
        drain(&stand.onecdc).await;
        if own_column {
            forget_gone_on(&stand, &[ITEMS_TABLE]).await;
            stand.db.execute(&format!("alter table {ITEMS_TABLE} add gone_on text")).await;
        }
        let marts = [
            ("star", format!("select *, 1 as last from {ITEMS_TABLE}")),
            ("whole", format!("select * from {ITEMS_TABLE} limit 5")),
            ("named", format!(r#"select "Ref_Key", gone_on from {ITEMS_TABLE}"#)),
        ];
        let onecdc = with_marts(&stand, "", "Ref_Key", &marts);
        drain(&onecdc).await;
        stand.base.delete(&gone);
        stand.base.update(&kept, item("Шкаф"));
        drain(&onecdc).await;

        let having = "select table_name from information_schema.columns
            where table_schema = 'marts' and column_name like '%gone_on' order by 1";
        let expected: &[_] = if own_column { &["named", "star", "whole"] } else { &["named"] };
        assert_eq!(stand.db.rows(having).await, expected);
        let rows = r#"select "Description", is_deleted_or_empty, last from marts.star order by 1"#;
        assert_eq!(stand.db.rows(rows).await, ["Стол|t|1", "Шкаф|f|1"]);
    }
}
