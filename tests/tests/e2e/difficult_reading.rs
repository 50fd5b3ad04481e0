//! Fields and entries that 1C cannot send, and errors that are not what their status suggests.

use onecdc_sim::{Base, Fault, ITEMS, Key, ORDERS, Record, Request, SALES, Times, Type, Workload};
use onecdc_tests::Stand;

use crate::support::*;

const FORBIDDEN: &str = "Код\u{1d}маркировки";
const DAY: &str = "2025-03-14T10:30:00";
const RATES: &str = "InformationRegister_КурсыВалют";
const POSTINGS: &str = "AccountingRegister_Хозрасчетный";

fn put_items(stand: &Stand, count: usize) -> Vec<Key> {
    stand.base.history(|base| (0..count).map(|n| base.put(ITEMS, item(&n.to_string()))).collect())
}

async fn letters(stand: &Stand) -> Vec<String> {
    stand.db.rows(&format!("select to_jsonb(onecdc_dead_letters) from {OPEN_LETTERS}")).await
}

/// Has a value storage in orders, their goods and their sales, amid `width` other attributes.
async fn excluded_storage_is_never_asked_for(width: usize) {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let names: Vec<_> = (0..width).map(|n| format!("ДополнительныйРеквизит{n}")).collect();
    let places = [(ORDERS, ""), (ORDERS, "Товары."), (SALES, "")];
    for (object, section) in places {
        let add = |own: onecdc_sim::Object, name: &String| {
            own.attribute(&format!("{section}{name}"), Type::String)
        };
        stand.base.alter(object, |own| {
            let (before, after) = names.split_at(width / 2);
            let own = before.iter().fold(own, add);
            after.iter().fold(own.attribute(&format!("{section}Скан"), Type::Storage), add)
        });
    }
    let filled = |n: usize| {
        let record = Record::new().set("Скан_Base64Data", "AAAA");
        names.iter().fold(record, |record, name| record.set(name, format!("{name} {n}")))
    };
    let orders: Vec<_> = stand.base.history(|base| {
        let put = |n| {
            let order = base.put(
                ORDERS,
                filled(n).set("Date", DAY).rows("Товары", [filled(n + 1), filled(n + 2)]),
            );
            base.put(SALES, record_set(&order, [n, n + 3].map(|n| filled(n).set("Period", DAY))));
            order
        };
        (0..12).map(put).collect()
    });
    stand.base.behave(|b| (b.storage_always_fails, b.iis_url_limits) = (true, true));
    let onecdc = stand.with_settings(&format!(
        "exclude = ['*.Скан']\n[extracts.rows]\nquery = '{ORDERS}'\n\
         [extracts.chosen]\nquery = '{ORDERS}'\nfields = {:?}",
        [&names[..], &["Ref_Key".to_owned()]].concat()
    ));
    onecdc.run(&["load", ORDERS, SALES]).await.expect_code(0);

    // A document that has left the period is read by its key.
    stand
        .base
        .history(|base| base.update(&orders[0], Record::new().set("Date", "2026-01-01T00:00:00")));
    onecdc.run(&["load", ORDERS, "--to", "2025-12-31"]).await.expect_code(0);
    onecdc.run(&["verify", ORDERS, SALES]).await.expect_code(0);
    for extract in ["rows", "chosen"] {
        onecdc.run(&["jobs", "run", extract]).await.expect_code(0);
        let table = format!("extracts.{extract}");
        assert_eq!(stand.db.count(&table).await, 12);
        let columns = (0..width).map(|n| format!(r#", "DopolnitelnyjRekvizit{n}""#));
        let columns = format!(r#""Ref_Key"{}"#, String::from_iter(columns));
        for (n, order) in orders.iter().enumerate() {
            let values = names.iter().map(|name| format!("|{name} {n}"));
            let expected = format!("{}{}", order.guid(), String::from_iter(values));
            assert_eq!(cells(&stand, &columns, &table, order).await, expected);
        }
    }
    let stats = stand.base.stats();
    assert!(
        stats.requests(Request::ByKey) > 0 && stats.requests(Request::Metadata) == 1,
        "{stats:?}"
    );
    for (object, section) in places {
        stand.base.alter(object, |own| own.without(&format!("{section}Скан")));
    }
    stand.expect_objects_replicated(&[ORDERS, SALES]).await;
}

#[tokio::test]
async fn an_excluded_field_is_not_asked_for() {
    excluded_storage_is_never_asked_for(0).await;
}

#[tokio::test]
async fn an_excluded_field_is_not_asked_for_though_no_url_can_name_all_the_others() {
    excluded_storage_is_never_asked_for(25).await;
}

#[tokio::test]
async fn a_storage_that_fails_parks_its_entry_but_one_that_always_does_stops_the_load() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.alter(ITEMS, |items| items.attribute("Скан", Type::Storage));
    stand.base.behave(|b| b.storage_fails = true);
    let keys = put_items(&stand, 40);
    let fill = |key| {
        stand.base.history(|base| base.update(key, Record::new().set("Скан_Base64Data", "AAAA")))
    };
    let onecdc = stand.with_settings("requests_per_second = 1000");
    fill(&keys[20]);
    onecdc.run(&["load", ITEMS]).await.expect_code(3);
    assert_eq!(stand.db.count(ITEMS_TABLE).await, 39);
    assert!(matches!(&letters(&stand).await[..], [letter] if letter.contains(keys[20].guid())));

    keys.iter().for_each(|key| _ = fill(key));
    onecdc.run(&["load", ITEMS]).await.expect_code(1).expect_log("хранилища значения");
}

#[tokio::test]
async fn documents_that_are_alone_in_their_windows_are_parked_only_if_others_can_be_read() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.alter(ORDERS, |orders| orders.attribute("Скан", Type::Storage));
    stand.base.behave(|b| b.storage_fails = true);
    let scan = |data| Record::new().set("Скан_Base64Data", data);
    let dated = |year| scan("AAAA").set("Date", format!("{year}-03-14T10:30:00"));
    let orders =
        stand.base.history(|base| [1990, 2010, 2024].map(|at| base.put(ORDERS, dated(at))));
    let onecdc = stand.with_settings("requests_per_second = 1000");
    onecdc.run(&["load", ORDERS]).await.expect_code(1).expect_log("хранилища значения");
    assert_eq!(letters(&stand).await, [""; 0]);

    stand.base.history(|base| base.update(&orders[0], scan("")));
    onecdc.run(&["load", ORDERS]).await.expect_code(3);
    assert_eq!((stand.db.count(ORDERS_TABLE).await, letters(&stand).await.len()), (1, 2));
}

#[tokio::test]
async fn an_overload_beside_an_excluded_storage_is_not_taken_for_a_refusal_of_filters() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).seed_sales(400);
    stand.base.alter(SALES, |sales| sales.attribute("Скан", Type::Storage));
    stand.base.behave(|b| (b.storage_always_fails, b.memory_limit) = (true, Some(60)));
    let onecdc = stand.with_settings("exclude = ['*.Скан']\nrequests_per_second = 1000");
    let output = onecdc.run(&["load", SALES]).await.expect_code(0);
    assert!(!output.stderr.contains("1C refuses"), "{}", output.stderr);
    assert_eq!(stand.base.stats().requests(Request::ByKey), 0);
    stand.base.alter(SALES, |sales| sales.without("Скан"));
    stand.expect_objects_replicated(&[SALES]).await;
}

#[tokio::test]
async fn one_item_with_a_forbidden_character_is_parked_and_the_rest_are_loaded() {
    let variants = [(vec![], false), (vec![("$orderby", 500)], false), (vec![], true)];
    for (refused, iis_replaces_errors) in variants {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        stand.base.behave(|b| {
            (b.refused_options, b.iis_replaces_errors) = (refused, iis_replaces_errors)
        });
        let bad = put_items(&stand, 600).swap_remove(333);
        stand.base.history(|base| base.update(&bad, Record::new().set("Артикул", FORBIDDEN)));
        let onecdc = stand.with_settings(&format!("[extracts.rows]\nquery = '{ITEMS}'"));
        onecdc.run(&["load", ITEMS]).await.expect_code(3);
        assert_eq!(stand.db.count(ITEMS_TABLE).await, 599);
        assert!(matches!(&letters(&stand).await[..], [letter] if letter.contains(bad.guid())));
        let requests = stand.base.stats().log.len();
        assert!(requests < 100, "{requests} requests");

        let verdict = onecdc.run(&["verify", ITEMS]).await.expect_code(3);
        assert!(verdict.stdout.contains(bad.guid()), "{}", verdict.stdout);
        onecdc.run(&["jobs", "run", "rows"]).await.expect_code(1).expect_log(bad.guid());

        stand.base.history(|base| base.update(&bad, Record::new().set("Артикул", "")));
        onecdc.run(&["load", ITEMS]).await.expect_code(0);
        stand.expect_objects_replicated(&[ITEMS]).await;
        assert_eq!(stand.db.count(OPEN_LETTERS).await, 0);
    }
}

#[tokio::test]
async fn an_entry_of_any_class_can_be_the_one_that_1c_cannot_send() {
    let Some(stand) = feed_only(Base::every_class()).await else { return };
    let constant = "Constant_ОсновнаяВалюта";
    stand.base.alter(ORDERS, |orders| orders.attribute("Товары.Марка", Type::String));
    let bad_order = stand.base.history(|base| {
        base.put(constant, Record::new().set("Value", FORBIDDEN));
        // The character is in the key itself.
        base.put(
            RATES,
            Record::new().set("Period", "2025-03-13T12:00:00").set("Валюта", FORBIDDEN),
        );
        let marked = [Record::new().set("Марка", FORBIDDEN)];
        let bad = base.put(ORDERS, order(DAY, 0).rows("Товары", marked));
        base.put(
            POSTINGS,
            record_set(&bad, [Record::new().set("Period", DAY).set("Содержание", FORBIDDEN)]),
        );
        bad
    });
    let onecdc = stand.with_settings("subconto = true");
    onecdc.run(&["load", constant, RATES, ORDERS, POSTINGS]).await.expect_code(3);
    let letters = letters(&stand).await;
    let of_the_order = letters.iter().filter(|letter| letter.contains(bad_order.guid())).count();
    assert_eq!((letters.len(), of_the_order), (4, 2), "{letters:?}");
    for (table, rows) in [
        (ORDERS_TABLE, 1),
        (r#"onecdc."InformationRegister_KursyValyut""#, 2),
        (
            r#"onecdc."AccountingRegister_Khozraschetnyj" where "ExtDimensionsDr" ? 'Контрагенты'"#,
            1,
        ),
    ] {
        assert_eq!(stand.db.count(table).await, rows, "{table}");
    }
}

#[tokio::test]
async fn a_second_whose_subconto_cannot_be_read_is_asked_for_once() {
    let Some(stand) = feed_only(Base::every_class()).await else { return };
    let model =
        stand.base.get(&stand.base.keys(POSTINGS)[0]).unwrap().section("RecordSet")[0].clone();
    let put = |rows: Vec<Record>| {
        let recorder = stand.base.put(ORDERS, Record::new());
        stand.base.put(POSTINGS, record_set(&recorder, rows));
    };
    put(vec![model.clone().composite("ExtDimensionDr1", FORBIDDEN, "Edm.String")]);
    // Several batches, of which the last has postings on both sides of that second.
    (0..30).for_each(|_| put(vec![model.clone(); 30]));
    let around = ["2025-03-14T01:00:00", "2025-03-14T23:00:00"];
    put(around.map(|at| model.clone().set("Period", at)).into());
    let onecdc = stand.with_settings("subconto = true\nautomatic_full_load = false");
    onecdc.run(&["sync"]).await.expect_code(3);
    let filled = r#"onecdc."AccountingRegister_Khozraschetnyj"
        where "ExtDimensionsDr" ? 'Контрагенты' and "Period"::time in ('01:00', '23:00')"#;
    assert_eq!(stand.db.count(filled).await, 2);
    assert_eq!(stand.base.stats().requests(Request::VirtualTable), 3);
}

#[tokio::test]
async fn a_conflict_page_is_quoted_and_tried_again() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    put_items(&stand, 5);
    let cause = "Client & server versions differ (8.3.24 - 8.3.25)";
    stand.base.inject(Request::Query, Times::Always, Fault::conflict(cause));
    let output = stand.onecdc.run(&["load", ITEMS]).await.expect_code(1);
    output.expect_log(cause).expect_log("The job stays queued");
    stand.base.clear_faults();
    stand.base.inject(Request::Query, Times::Once, Fault::conflict(cause));
    stand.onecdc.run(&["load", ITEMS]).await.expect_code(0);
    stand.expect_objects_replicated(&[ITEMS]).await;
}

#[tokio::test]
async fn row_level_security_is_reported_once_as_a_matter_of_rights() {
    let Some(stand) = with_history(100).await else { return };
    stand.base.alter(ORDERS, |orders| orders.restricted(true));
    let output = stand.onecdc.run(&["load", ORDERS, ITEMS]).await.expect_code(1);
    expect_one_error(&output, "no row-level limits");
    output.expect_log("недостаточно прав");
    assert_eq!(stand.base.stats().log.iter().filter(|line| line.starts_with(ORDERS)).count(), 1);
    stand.expect_objects_replicated(&[ITEMS]).await;
}

#[tokio::test]
async fn a_lack_of_rights_is_recognised_however_it_is_worded_and_nested() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    put_items(&stand, 5);
    let nested = |cause| {
        let xml = format!(
            "<exception xmlns=\"http://v8.1c.ru/8.2/virtual-resource-system\"><descr>Ошибка при \
             выполнении запроса</descr><inner><descr>{cause}</descr></inner></exception>"
        );
        Fault::reply(500, "application/xml", xml)
    };
    let causes = [
        "Access denied",
        "Доступ запрещён",
        "Access right violation",
        "Ограничение доступа к данным",
        "Ошибка в ограничении доступа к данным.",
    ];
    for cause in causes {
        for fault in [Fault::xml_error(500, -1, cause), nested(cause)] {
            stand.base.reset_stats();
            stand.base.inject(Request::Query, Times::Once, fault);
            let output = stand.onecdc.run(&["load", ITEMS]).await.expect_code(1);
            output.expect_log(cause).expect_log("no row-level limits");
            assert_eq!(stand.base.stats().requests(Request::Query), 1);
        }
    }
    stand.base.inject(Request::Query, Times::Once, nested("Access violation at address 0040"));
    stand.onecdc.run(&["load", ITEMS]).await.expect_code(0);
}

#[tokio::test]
async fn doctor_objects_and_the_first_load_say_that_subconto_are_missing() {
    for is_on in [false, true] {
        let Some(stand) = feed_only(Base::every_class()).await else { return };
        let onecdc = stand.with_settings(&format!("subconto = {is_on}"));
        let warns = async |command: &[&str]| {
            let output = onecdc.run(command).await;
            (output.stdout + &output.stderr).contains("`subconto = true`")
        };
        for command in [&["doctor"][..], &["objects"], &["load", POSTINGS]] {
            assert_eq!(warns(command).await, !is_on, "{command:?}");
        }
        assert!(!warns(&["load", POSTINGS, SALES]).await);
        for object in [POSTINGS, SALES] {
            let onecdc = stand.with_nodes(&[], &format!("subconto = {is_on}\nload = ['{object}']"));
            let said = onecdc.run(&["doctor"]).await.stdout;
            assert!(said.contains("objects tried can be read"), "{said}");
            assert_eq!(said.contains("`subconto = true`"), !is_on && object == POSTINGS, "{said}");
        }
    }
}
