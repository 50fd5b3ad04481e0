//! The configuration changes while the feed runs.

use onecdc_sim::{Base, ITEMS, ORDERS, Object, Record, Type};
use onecdc_tests::{Stand, wait_until};

use crate::support::*;

async fn columns(stand: &Stand, table: &str, like: &str) -> Vec<String> {
    let query = format!(
        "select regexp_replace(attname, '_Old_....$', '_Old'), format_type(atttypid, atttypmod)
         from pg_attribute where attrelid = '{table}'::regclass and attname like '{like}'
         order by attnum"
    );
    stand.db.rows(&query).await
}

#[tokio::test]
async fn new_attributes_sections_and_objects_arrive_with_their_history() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let old = stand.base.put(ITEMS, item("Стол"));
    let _running = stand.with_settings(BRISK).spawn(&["run"]);
    await_replicated(&stand).await;

    // An update of the configuration fills new attributes without registering a change.
    for (name, kind, value) in [("ДопА", Type::Number, "1.5"), ("ДопБ", Type::Boolean, "true")]
    {
        stand.base.alter(ITEMS, |items| items.attribute(name, kind));
        stand.base.history(|base| base.update(&old, Record::new().set(name, value)));
        stand.base.put(ITEMS, item(name).set(name, value));
        await_replicated(&stand).await;
    }
    assert_eq!(columns(&stand, ITEMS_TABLE, "Dop%").await, ["DopA|numeric", "DopB|boolean"]);

    stand.base.alter(ITEMS, |items| items.attribute("Упаковки.Штук", Type::Int32));
    stand.base.define(Object::new("Catalog_Склады"));
    stand.base.put(ITEMS, item("Стул").rows("Упаковки", [Record::new().set("Штук", 4)]));
    stand.base.put("Catalog_Склады", item("Основной"));
    await_replicated(&stand).await;
}

#[tokio::test]
async fn a_change_that_no_packet_shows_is_noticed_in_time() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let old = stand.base.put(ITEMS, item("Стол"));
    let _running =
        stand.with_settings(&format!("{BRISK}metadata_refresh = \"1s\"")).spawn(&["run"]);
    await_replicated(&stand).await;
    stand.base.alter(ITEMS, |items| items.attribute("Цвет", Type::String));
    stand.base.history(|base| base.update(&old, Record::new().set("Цвет", "белый")));
    await_replicated(&stand).await;
}

#[tokio::test]
async fn what_is_removed_is_kept_and_no_longer_written() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let key = stand.base.put(ORDERS, order("2025-01-01T00:00:00", 2).set("Комментарий", "срочно"));
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    stand.base.alter(ORDERS, |orders| orders.without("Комментарий").without("Товары"));
    stand.base.remove(ITEMS);
    stand.base.update(&key, Record::new().set("СуммаДокумента", 9));
    drain(&stand.onecdc).await;

    let stored = cells(&stand, r#""Kommentarij", "SummaDokumenta""#, ORDERS_TABLE, &key).await;
    assert_eq!(stored, "срочно|9");
    assert_eq!((stand.db.count(GOODS_TABLE).await, stand.db.count(ITEMS_TABLE).await), (2, 1));
    let absent = "select object_full_name from onecdc.onecdc_metadata_objects
        where absent_from_metadata order by 1";
    assert_eq!(stand.db.rows(absent).await, [ITEMS, "Document_ЗаказКлиента_Товары"]);
}

#[tokio::test]
async fn a_changed_type_retires_its_column_and_reports_views() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let keys = ["А", "Б"].map(|name| stand.base.put(ITEMS, item(name).set("Вес", 2)));
    drain(&stand.onecdc).await;
    stand.db.execute(&format!(r#"create view weights as select "Ves" from {ITEMS_TABLE}"#)).await;
    stand.base.alter(ITEMS, |items| items.attribute("Вес", Type::String));
    stand.base.update(&keys[0], Record::new().set("Вес", "около 2"));
    drain(&stand.onecdc).await.expect_log("weights");
    assert_eq!(
        columns(&stand, ITEMS_TABLE, "Ves%").await,
        ["Ves_Old|numeric", "Ves|character varying"]
    );
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_whole_number_that_gains_a_fraction_is_stored() {
    let base = Base::trading();
    base.alter(ITEMS, |items| items.attribute("Вес", Type::Int64));
    let Some(stand) = Stand::new(base).await else { return };
    let key = stand.base.put(ITEMS, item("А").set("Вес", 2));
    drain(&stand.onecdc).await;
    stand.base.alter(ITEMS, |items| items.attribute("Вес", Type::Number));
    stand.base.update(&key, Record::new().set("Вес", "0.5"));
    drain(&stand.onecdc).await;
    assert_eq!(stand.db.count("onecdc.onecdc_dead_letters").await, 0);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_changed_key_retires_its_table() {
    let rates = "InformationRegister_КурсыВалют";
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    let versions = format!("keep_versions = ['{rates}']\n");
    drain(&stand.with_settings(&versions)).await;
    let onecdc = stand.with_settings(&format!("{versions}exclude = ['*.Курс']"));
    drain(&onecdc).await;
    stand.base.alter(rates, |rates| rates.dimension("Банк", Type::String));
    let rate = Record::new().set("Period", "2025-03-14T00:00:00").set("Валюта", "USD");
    stand.base.put(rates, rate.set("Банк", "ЦБ").set("Курс", 88));
    drain(&onecdc).await;
    let retired = "select oid::regclass from pg_class
        where relkind = 'r' and relname like 'InformationRegister_KursyValyut_Old_%'";
    let retired = stand.db.text(retired).await;
    assert_eq!(stand.db.count(&retired).await, 2);

    // What a rule keeps out is still reported there, and still hidden in its versions.
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    let name = retired.trim_start_matches("onecdc.");
    assert!(status.contains(&format!(r#"{name} drop "Kurs""#)), "{status}");
    assert_eq!(stand.db.count(&format!(r#"onecdc_versions.{name} where "Kurs" is null"#)).await, 2);
    drain(&stand.with_settings(&versions)).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_slow_reader_delays_a_new_column_and_blocks_nobody() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    let mut slow = stand.db.pool().begin().await.unwrap();
    sqlx::raw_sql(r#"select from onecdc."Catalog_Nomenklatura""#)
        .execute(&mut *slow)
        .await
        .unwrap();
    stand.base.alter(ITEMS, |items| items.attribute("Цвет", Type::String));
    stand.base.put(ITEMS, item("Стул"));
    let _running = stand.with_settings(BRISK).spawn(&["run"]);
    let waiting =
        "pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    wait_until("the alteration to wait", async || stand.db.count(waiting).await > 0).await;
    assert_eq!(stand.db.count(ITEMS_TABLE).await, 1);
    slow.commit().await.unwrap();
    await_replicated(&stand).await;
}
