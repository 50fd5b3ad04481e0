//! Entries that cannot be stored are parked, and the rest goes on.

use onecdc_sim::{Base, Fault, ITEMS, NODE, ORDERS, Record, Request, SALES, Times, Type};
use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn an_unreadable_value_parks_its_entry_and_keeps_its_rows() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.alter(ITEMS, |items| items.attribute("Мест", Type::Int16));
    let keys = ["А", "Б", "В"].map(|name| stand.base.put(ITEMS, item(name).set("Цена", 5)));
    drain(&stand.onecdc).await;
    stand.base.update(&keys[0], Record::new().set("Цена", "12,5x"));
    stand.base.update(&keys[1], Record::new().set("Цена", 6).set("Мест", 40_000));
    stand.base.update(&keys[2], Record::new().set("Цена", 6).raw("Артикул", "a&#0;b"));
    stand.base.put(ITEMS, item("Г").set("Цена", 7));
    stand.onecdc.run(&["sync"]).await.expect_code(3).expect_log("new dead letters: 3");

    let prices = format!(r#"select "Tsena" from {ITEMS_TABLE} order by "Description""#);
    assert_eq!(stand.db.rows(&prices).await, ["5", "5", "5", "7"]);
    assert_eq!(stand.base.node(NODE).registered, 0);
    let listed = stand.onecdc.run(&["dead-letters", "list"]).await.expect_code(0).stdout;
    for words in [ITEMS, keys[0].guid(), "Цена", "Мест", "Артикул"] {
        assert!(listed.contains(words), "{words} is not in {listed}");
    }
    drain(&stand.onecdc).await;

    stand.base.update(&keys[0], Record::new().set("Цена", "12.5"));
    stand.base.delete(&keys[1]);
    drain(&stand.onecdc).await;
    assert_eq!(stand.db.count(OPEN_LETTERS).await, 1);
}

#[tokio::test]
async fn a_letter_can_be_shown_retried_and_dropped() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let keys = ["А", "Б"].map(|name| stand.base.put(ITEMS, item(name).set("Цена", "12,5x")));
    stand.onecdc.run(&["sync"]).await.expect_code(3);
    let letters = async |arguments: &[&str], code| {
        stand.onecdc.run(&[&["dead-letters"], arguments].concat()).await.expect_code(code).stdout
    };
    let listed: Value = serde_json::from_str(&letters(&["list", "--json"], 0).await).unwrap();
    assert!(letters(&["show", &listed[0]["id"].to_string()], 0).await.contains(">12,5x</d:Цена>"));

    stand.base.history(|base| base.update(&keys[0], Record::new().set("Цена", "12.5")));
    let left: Value =
        serde_json::from_str(&letters(&["retry", "--all", "--json"], 3).await).unwrap();
    assert_eq!(cells(&stand, r#""Tsena""#, ITEMS_TABLE, &keys[0]).await, "12.5");
    assert_eq!(left[0]["key"]["parts"][0], keys[1].guid());

    letters(&["drop", &left[0]["id"].to_string()], 0).await;
    letters(&["drop", &left[0]["id"].to_string()], 1).await;
    assert_eq!((stand.db.count(OPEN_LETTERS).await, stand.db.count(ITEMS_TABLE).await), (0, 1));
}

#[tokio::test]
async fn an_object_whose_first_entry_is_parked_is_loaded_like_any_other() {
    let Some(stand) = onecdc_tests::Stand::new(Base::trading()).await else { return };
    stand.base.history(|base| base.put(ITEMS, item("Стол")));
    stand.base.put(ITEMS, item("Стул").set("Цена", "12,5x"));
    stand.onecdc.run(&["sync"]).await.expect_code(3);
    assert_eq!((stand.db.count(OPEN_LETTERS).await, stand.db.count(ITEMS_TABLE).await), (1, 1));
}

/// Each alone, because any error of PostgreSQL's would have the packet checked again.
#[tokio::test]
async fn a_value_that_postgres_would_round_is_parked_even_just_after_a_start() {
    let priced = || item("Стол").set("Цена", "1.255");
    for (object, table, column, narrowed, record) in [
        (ITEMS, ITEMS_TABLE, "Tsena", "numeric(5, 2)", priced()),
        (ITEMS, ITEMS_TABLE, "Tsena", "bigint", priced()),
        (ORDERS, ORDERS_TABLE, "Date", "date", order("2025-01-01T12:00:00", 1)),
    ] {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        stand.base.put(object, Record::new());
        drain(&stand.onecdc).await;
        stand.db.execute(&format!(r#"alter table {table} alter "{column}" type {narrowed}"#)).await;
        stand.base.put(object, record);
        stand.base.put(object, Record::new());
        let selections = || stand.base.stats().requests(Request::Select);
        let before = selections();
        stand.onecdc.run(&["sync"]).await.expect_code(3);
        let counts = (stand.db.count(OPEN_LETTERS).await, stand.db.count(table).await);
        assert_eq!((counts, selections() - before), ((1, 2), 1), "{narrowed}");
    }
}

#[tokio::test]
async fn what_the_database_refuses_is_found_and_parked() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let first = stand.base.put(ORDERS, order("2025-01-01T00:00:00", 1));
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    stand
        .db
        .execute(&format!(
            r#"alter table {ITEMS_TABLE} alter "Description" type varchar(8),
               alter "Tsena" type numeric(5, 2), add check ("Ves" >= 0);
           alter table {GOODS_TABLE} add constraint few check ("LineNumber" < 3)"#
        ))
        .await;
    for number in 0..200 {
        stand.base.put(ITEMS, item(&format!("№ {number}")).set("Цена", "1.25"));
    }
    stand.base.put(ITEMS, item("Слишком длинно"));
    stand.base.put(ITEMS, item("Дорого").set("Цена", 1000));
    stand.base.put(ITEMS, item("Точно").set("Цена", "1.255"));
    stand.base.put(ITEMS, item("Легко").set("Вес", -1));
    stand.base.update(&first, order("2026-01-01T00:00:00", 3));
    stand.onecdc.run(&["sync"]).await.expect_code(3);
    assert_eq!((stand.db.count(OPEN_LETTERS).await, stand.db.count(ITEMS_TABLE).await), (5, 201));
    assert_eq!(cells(&stand, r#""Date""#, ORDERS_TABLE, &first).await, "2025-01-01 00:00:00");

    stand.db.execute(&format!(
        r#"alter table {ITEMS_TABLE} alter "Description" type varchar, alter "Tsena" type numeric,
               drop constraint "Catalog_Nomenklatura_Ves_check";
           alter table {GOODS_TABLE} drop constraint few"#
    )).await;
    stand.onecdc.run(&["dead-letters", "retry", "--all"]).await.expect_code(0);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn an_entry_with_no_usable_key_touches_no_row() {
    let Some(stand) = feed_only(Base::every_class()).await else { return };
    drain(&stand.onecdc).await;
    let keyless_set = format!(
        "<entry><category term=\"StandardODATA.{SALES}\"/><content><m:properties>\
         <d:RecordSet/></m:properties></content></entry>"
    );
    let strays = [
        entry(ITEMS, "not-a-guid", ""),
        keyless_set,
        format!("<at:deleted-entry ref=\"http://1c/odata/standard.odata/{ITEMS}()\"/>"),
        entry("Catalog_Неизвестный", "11111111-2222-3333-4444-555555555555", ""),
    ];
    stand.base.push_packet(packet(&strays.concat()));
    stand.onecdc.run(&["sync"]).await.expect_code(3);
    assert_eq!(stand.db.count(&format!("{OPEN_LETTERS} and xml <> ''")).await, strays.len());
    stand.expect_replicated().await;
    stand.onecdc.run(&["dead-letters", "retry", "--all"]).await.expect_code(3);
}

#[tokio::test]
async fn an_entry_on_which_1c_fails_holds_up_no_other_retry() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let keys = ["А", "Б", "В"].map(|name| stand.base.put(ITEMS, item(name).set("Цена", "x")));
    stand.onecdc.run(&["sync"]).await.expect_code(3);
    stand
        .base
        .history(|base| keys.iter().for_each(|key| _ = base.update(key, item("").set("Цена", 1))));
    stand.base.inject(Request::ByKey, Times::Once, Fault::xml_error(500, -1, "Ошибка СУБД"));
    stand.onecdc.run(&["dead-letters", "retry", "--all"]).await.expect_code(3).expect_log("СУБД");
    assert_eq!(stand.db.count(ITEMS_TABLE).await, 2);
}

#[tokio::test]
async fn a_deferred_constraint_is_checked_when_the_whole_packet_is_in() {
    let Some(stand) = feed_only(Base::every_class()).await else { return };
    drain(&stand.onecdc).await;
    stand
        .db
        .execute(&format!(
            r#"alter table {SALES_TABLE} add foreign key ("Recorder") references {ORDERS_TABLE}
           initially deferred"#
        ))
        .await;
    let recorder = stand.base.put(ORDERS, order("2025-01-01T00:00:00", 0));
    stand.base.put(SALES, record_set(&recorder, [Record::new()]));
    drain(&stand.onecdc).await;
    let unknown = stand.base.history(|base| base.put(ORDERS, order("2025-01-01T00:00:00", 0)));
    stand.base.put(SALES, record_set(&unknown, [Record::new()]));
    stand.onecdc.run(&["sync"]).await.expect_code(3).expect_log("foreign key");
}
