//! Input past a limit is refused, and leaves nothing behind.

use std::fs;

use onecdc_sim::{Base, ITEMS, ORDERS, SALES, Workload};
use onecdc_tests::{Stand, wait_until};
use sqlx::AssertSqlSafe;

use crate::support::*;

const GUID: &str = "11111111-2222-3333-4444-555555555555";

#[tokio::test]
async fn entities_are_never_expanded() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let entry = entry(ITEMS, GUID, "<d:Description>&a;</d:Description>");
    stand.base.push_packet(format!("<!DOCTYPE feed [<!ENTITY a \"aaaa\">]>{}", packet(&entry)));
    stand.onecdc.run(&["sync"]).await.expect_code(1);
    expect_no_packet(&stand).await;
}

#[tokio::test]
async fn endless_nesting_parks_its_entry() {
    let Some(stand) = feed_only(Base::every_class()).await else { return };
    let nested = ["<d:a>".repeat(200_000), "</d:a>".repeat(200_000)].concat();
    let chart = "ChartOfCharacteristicTypes_ВидыСубконто";
    stand.base.push_packet(packet(&entry(
        chart,
        GUID,
        &format!("<d:ValueType>{nested}</d:ValueType>"),
    )));
    stand.onecdc.run(&["sync"]).await.expect_code(3).expect_log("nested");
}

#[tokio::test]
async fn an_entry_of_forty_megabytes_is_stored_unless_the_limit_is_lower() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let key = stand.base.put(ITEMS, item("Скан").set("Артикул", "0123456789".repeat(4_000_000)));
    let strict = stand.with_settings("max_entry_size = \"30MB\"");
    expect_one_error(&strict.run(&["sync"]).await.expect_code(1), "max_entry_size");
    expect_no_packet(&stand).await;
    drain(&stand.with_settings("automatic_full_load = false")).await;
    assert_eq!(cells(&stand, r#"length("Artikul")"#, ITEMS_TABLE, &key).await, "40000000");
}

#[tokio::test]
async fn a_reply_with_no_room_fails_its_packet_and_leaves_no_spool() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).steps(1500);
    stand.base.behave(|behaviour| behaviour.chunked = true);
    let onecdc = stand.with_settings("spool_dir = \"spool\"\nmax_reply_size = \"2MB\"");
    let spool = onecdc.folder().join("spool");
    fs::create_dir(&spool).unwrap();
    expect_one_error(&onecdc.run(&["sync"]).await.expect_code(1), "max_reply_size");
    expect_no_packet(&stand).await;
    assert_eq!(fs::read_dir(&spool).unwrap().count(), 0);
    drain(&stand.onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn extracts_and_imports_need_no_temporary_folder_but_spool_dir() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let long = "я".repeat(100_000);
    stand.base.put(ITEMS, item("Стол").set("Артикул", &*long));
    let settings = format!(
        "spool_dir = 'spool'\n[extracts.all]\nquery = '{ITEMS}'\n\
         [imports.pos]\nfrom = 'in'\nquiet = '100ms'"
    );
    let onecdc = stand.with_settings(&settings).with("TMPDIR", "absent");
    for folder in ["spool", "in"] {
        fs::create_dir(onecdc.folder().join(folder)).unwrap();
    }
    fs::write(onecdc.folder().join("in/sales.csv"), format!("name;sum\n{long};1\n")).unwrap();
    for (routine, table) in [("all", "extracts.all"), ("pos", "pos.sales")] {
        onecdc.run(&["jobs", "run", routine]).await.expect_code(0);
        assert_eq!(stand.db.count(table).await, 1);
    }
}

#[tokio::test]
async fn a_large_packet_gives_whole_tables_to_its_objects_and_none_to_an_excluded_one() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    for _ in 0..12 {
        stand.base.put(ITEMS, item("Скан").set("Артикул", "я".repeat(500_000)));
    }
    Workload::new(&stand.base, 1).steps(200);
    let settings = format!("automatic_full_load = false\nexclude = ['{SALES}']");
    stand.with_settings(&settings).run(&["sync"]).await.expect_code(0);
    stand.expect_objects_replicated(&[ITEMS, ORDERS]).await;
    assert_eq!(stand.db.text(&format!("select to_regclass('{SALES_TABLE}') is null")).await, "t");
    for table in [ITEMS_TABLE, ORDERS_TABLE, GOODS_TABLE] {
        let finished = format!(
            "select count(*), col_description('{table}'::regclass, 1) is not null from pg_index
             where indrelid = '{table}'::regclass and pg_get_indexdef(indexrelid) like '%(merged_on)'"
        );
        assert_eq!(stand.db.text(&finished).await, "1|t", "{table}");
    }
}

#[tokio::test]
async fn a_large_packet_is_staged_while_its_table_is_still_being_made() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    drain(&stand.onecdc).await;
    stand.base.put(ITEMS, item("Скан").set("Артикул", "я".repeat(500_000)));
    let mut rival = stand.db.pool().begin().await.unwrap();
    let create = AssertSqlSafe(format!("create table {ITEMS_TABLE} ()"));
    sqlx::raw_sql(create).execute(&mut *rival).await.unwrap();
    let sync = stand.onecdc.spawn(&["sync"]);
    let staged = "pg_class where relname = 'onecdc_staged_changes'";
    wait_until("the packet to be staged", async || stand.db.count(staged).await > 0).await;
    rival.rollback().await.unwrap();
    sync.wait().await.expect_code(0);
    stand.expect_objects_replicated(&[ITEMS]).await;
}
