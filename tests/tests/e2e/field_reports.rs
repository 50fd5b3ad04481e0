//! Packets that broke other readers of 1C. Replies that fail are in `bad_input`.

use std::time::Duration;

use onecdc_sim::{Base, Fault, ITEMS, NODE, ORDERS, Record, Request, Times, Workload};
use onecdc_tests::{Stand, wait_until};

use crate::support::*;

const GUID: &str = "11111111-2222-3333-4444-555555555555";

#[tokio::test]
async fn a_record_that_moves_between_recorders_is_one_live_row() {
    let prices = "InformationRegister_ЦеныНоменклатуры";
    let Some(stand) = feed_only(Base::every_class()).await else { return };
    let orders = [(); 2].map(|()| stand.base.put(ORDERS, order("2025-01-01T00:00:00", 0)));
    let price = || Record::new().set("Period", "2025-01-01T00:00:00").set("Цена", 7);
    for (from, to) in [(1, 0), (0, 1), (1, 0)] {
        stand.base.transaction(|base| {
            base.put(prices, record_set(&orders[from], []));
            base.put(prices, record_set(&orders[to], [price()]));
        });
        drain(&stand.onecdc).await;
        let rows = r#"select "Recorder", "Tsena", is_deleted_or_empty
            from onecdc."InformationRegister_TsenyNomenklatury" where "Period" = '2025-01-01'"#;
        assert_eq!(stand.db.rows(rows).await, [format!("{}|7|f", orders[to].guid())]);
    }
}

#[tokio::test]
async fn a_composite_keeps_its_value_and_its_type() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let hidden = format!("UnavailableEntities.UnavailableEntity_{GUID}");
    let cases = [
        (GUID, "StandardODATA.Catalog_Контрагенты", format!("{GUID}|Catalog_Контрагенты|{GUID}")),
        ("1600", "Edm.Double", "1600|Double|NULL".to_owned()),
        ("", "StandardODATA.Undefined", "NULL|Undefined|NULL".to_owned()),
        ("по звонку", "Edm.String", "по звонку|String|NULL".to_owned()),
        (GUID, &hidden, format!("{GUID}|{hidden}|{GUID}")),
    ];
    let put = |(value, kind, _): &(&str, &str, String)| {
        stand.base.put(ORDERS, Record::new().composite("Основание", value, kind))
    };
    let keys = cases.each_ref().map(put);
    drain(&stand.onecdc).await;
    for (key, (.., expected)) in keys.iter().zip(&cases) {
        let columns = r#""Osnovanie", "Osnovanie_Type", "Osnovanie_Guid""#;
        assert_eq!(&cells(&stand, columns, ORDERS_TABLE, key).await, expected);
    }
}

#[tokio::test]
async fn a_packet_of_one_tombstone_flags_the_entry_and_is_acknowledged() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let key = stand.base.put(ORDERS, order("2025-01-01T00:00:00", 3));
    drain(&stand.onecdc).await;
    stand.base.delete(&key);
    drain(&stand.onecdc).await;
    assert_eq!((flagged(&stand, ORDERS_TABLE).await, flagged(&stand, GOODS_TABLE).await), (1, 3));
    assert_eq!((stand.base.node(NODE).received_no, stand.base.node(NODE).registered), (2, 0));
}

#[tokio::test]
async fn of_one_entry_twice_in_a_packet_the_later_wins() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let named = |name| entry(ITEMS, GUID, &format!("<d:Description>{name}</d:Description>"));
    stand.base.push_packet(packet(&(named("Раньше") + &named("Позже"))));
    drain(&stand.onecdc).await;
    assert_eq!(
        stand.db.text(&format!(r#"select "Description" from {ITEMS_TABLE}"#)).await,
        "Позже"
    );
}

#[tokio::test]
async fn extreme_values_and_odd_text_are_stored_exactly() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let digits = "1234567890123456789012345678.0123456789";
    let numbers = item("").set("Услуга", 1).set("Цена", digits).set("Вес", "-1.25E-7");
    let numbers = stand.base.put(ITEMS, numbers);
    let text = " a\u{1d}b&#29;c&amp;d&#10;e<![CDATA[<f>&amp;]]>  ";
    let text = stand.base.put(ITEMS, Record::new().raw("Description", text));
    let dates = ["0001-01-01 00:00:00", "0209-02-03 04:05:06", "3999-12-31 23:59:59"];
    let dated = dates.map(|date| stand.base.put(ORDERS, order(&date.replace(' ', "T"), 0)));
    drain(&stand.onecdc).await;

    let stored = cells(&stand, r#""Usluga", "Tsena", "Ves""#, ITEMS_TABLE, &numbers).await;
    assert_eq!(stored, format!("t|{digits}|-0.000000125"));
    let stored = cells(&stand, r#""Description""#, ITEMS_TABLE, &text).await;
    assert_eq!(stored, " a\u{1d}b\u{1d}c&d\ne<f>&amp;");
    for (key, date) in dated.iter().zip(dates) {
        assert_eq!(cells(&stand, r#""Date""#, ORDERS_TABLE, key).await, date);
    }
}

#[tokio::test]
async fn an_exhausted_session_pool_is_waited_out() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).steps(20);
    stand.base.inject(Request::Select, Times::Next(3), Fault::pool_exhausted());
    let running = stand.with_settings(BRISK).spawn(&["run"]);
    await_replicated(&stand).await;
    let log = running.log();
    assert_eq!(log.matches("poolSize").count(), 1, "{log}");
    assert!(!log.contains("settling"), "{log}");
}

#[tokio::test]
async fn large_slow_metadata_is_fetched_once() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let folder = stand.onecdc.folder();
    stand.base.save_recording(folder).unwrap();
    let document = std::fs::read_to_string(folder.join("metadata.xml")).unwrap();
    let enumeration =
        r#"<EnumType Name="Twice" UnderlyingType="Edm.Int32"><Member Name="A"/></EnumType>"#;
    let padding = enumeration.repeat(20_000_000 / enumeration.len());
    stand.base.set_metadata(document.replacen(
        "<EntityType ",
        &format!("{padding}<EntityType "),
        1,
    ));
    stand.base.inject(
        Request::Metadata,
        Times::Always,
        Fault::DelayBefore(Duration::from_secs(40)),
    );
    stand.base.put(ITEMS, item("Стол"));

    let onecdc = stand.with_settings("poll = \"100ms\"");
    drain(&onecdc).await;
    let _running = onecdc.spawn(&["run"]);
    wait_until("more polls", async || stand.base.stats().selections.len() > 6).await;
    assert_eq!(stand.base.stats().requests(Request::Metadata), 1);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_second_base_is_kept_out_of_a_schema_unless_the_first_has_moved() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    stand.base.put(ITEMS, item("Стул"));
    let moved = stand.onecdc.with("ONECDC_ODATA_URL", &stand.server.host("moved", &stand.base));
    for command in [&["sync"][..], &["load", ITEMS]] {
        expect_one_error(&moved.run(command).await.expect_code(2), "moved_from");
    }
    assert_eq!(stand.db.count(ITEMS_TABLE).await, 1);

    drain(&moved.with("ONECDC_MOVED_FROM", &stand.server.url("onecdc"))).await;
    stand.expect_replicated().await;
    drain(&moved).await;
    stand.onecdc.run(&["sync"]).await.expect_code(2);
}
