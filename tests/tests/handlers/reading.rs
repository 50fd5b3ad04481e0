//! What a window holds.

use std::sync::Arc;

use onecdc_core::ColumnType::{Boolean, DateTime, Int16, Int32, Int64, Json, Number, Text, Uuid};
use onecdc_core::Kind;
use onecdc_core::handler::BatchSize;

use crate::probe::{LOAD, PACKET, Probe, Shop, prices, register};

#[tokio::test]
async fn a_handler_sees_each_change_once_and_tables_that_appear_later() {
    let Some(shop) = Shop::open().await else { return };
    let probe = Arc::default();
    assert!(shop.news(&probe).await.is_empty());
    shop.put(PACKET, &prices(), &["b|2", "a|1"]).await;
    assert_eq!(shop.news(&probe).await, ["a|1", "b|2"]);
    assert!(shop.news(&probe).await.is_empty());
    shop.put(PACKET, &prices(), &["a|1", "!b|2"]).await;
    shop.put(PACKET, &register("Catalog_New", &[Text]), &["new"]).await;
    assert_eq!(shop.news(&probe).await, ["new", "!b|2"]);

    let by_1c_name = Probe { name: "other", pattern: "SHOP.*_цены", ..Probe::default() };
    assert_eq!(shop.news(&Arc::new(by_1c_name)).await, ["a|1", "!b|2"]);
}

#[tokio::test]
async fn every_value_arrives_exactly() {
    let Some(shop) = Shop::open().await else { return };
    let object = register("All", &[Text, Uuid, Boolean, Int16, Int32, Int64, DateTime, Json]);
    let rows = [
        "a'\\ё|00000000-0000-0000-0000-000000000007|true|-32768|2147483647|-1|0001-01-01T00:00:00|[1.50]",
        "b|-|false|-|-|9223372036854775807|9999-12-31T23:59:59.000001|{\"a\":null}",
    ];
    shop.put(PACKET, &object, &rows).await;
    let probe = Arc::default();
    assert_eq!(shop.news(&probe).await, rows);

    let long = "1234567890123456789012345678.9012345678";
    let numbers = ["-10000.0001", "-0.5", "0", "0.00000001", "0.001", "7", "100000000", long];
    shop.put(PACKET, &register("Numbers", &[Number]), &numbers).await;
    assert_eq!(shop.news(&probe).await, numbers);
}

#[tokio::test]
async fn a_failed_run_resumes_inside_a_stamp_and_its_window_does_not_grow() {
    let Some(shop) = Shop::open().await else { return };
    let size = BatchSize::new(2, 4 << 20);
    let probe = Arc::new(Probe { size, ..Probe::default() });
    shop.put(LOAD, &prices(), &["a|1", "b'|1", "c|1"]).await;
    probe.fail_after(1);
    assert!(shop.catch_up(&probe).await.is_err());
    assert_eq!(probe.take(), ["a|1", "b'|1"]);
    let status = shop.database.handlers().await.unwrap().remove(0);
    assert_eq!(status.last_error.as_deref(), Some("out of order"));
    assert!(status.lag_seconds > 0.0 && status.last_run_at.is_none());

    shop.put(PACKET, &prices(), &["a|2"]).await;
    probe.fail_after(1);
    assert!(shop.catch_up(&probe).await.is_err());
    assert_eq!(probe.take(), ["c|1"]);
    probe.fail_after(1);
    assert_eq!(shop.news(&probe).await, ["a|2"]);
    let status = shop.database.handlers().await.unwrap().remove(0);
    assert_eq!((status.last_error, status.lag_seconds), (None, 0.0));
}

#[tokio::test]
async fn a_window_of_many_copies_has_every_row_in_order() {
    let Some(shop) = Shop::open().await else { return };
    shop.put(LOAD, &register("Many", &[Int64]), &["0"]).await;
    let fill = r#"insert into shop."Many" (c0, merged_on)
        select n, merged_on + n / 35000 * interval '1 microsecond'
        from shop."Many", generate_series(150000, 1, -1) as n"#;
    shop.db.execute(fill).await;
    let size = BatchSize::new(2999, 4 << 20);
    let seen = shop.news(&Arc::new(Probe { size, ..Probe::default() })).await;
    assert!(seen.into_iter().eq((0..=150_000).map(|n| n.to_string())));
}

#[tokio::test]
async fn a_table_without_stamps_is_refused() {
    let Some(shop) = Shop::open().await else { return };
    shop.db.execute("create schema reports; create table reports.stock (item text)").await;
    let probe = Arc::new(Probe { pattern: "reports.*", ..Probe::default() });
    let error = shop.catch_up(&probe).await.unwrap_err();
    assert_eq!(error.kind(), Kind::Config);
    assert!(error.message().contains("reports.stock has no stamps"), "{error}");
}
