//! `onecdc backdated`. The closed period ends with March.

use onecdc_sim::{ORDERS, Object, Record, SALES, Type};
use onecdc_tests::{Program, Stand};
use serde_json::json;

use super::*;

const ASK: [&str; 3] = ["backdated", "--before", "01.04.2025"];

/// The change and the effect of each entry of `object`, by its GUID.
fn changes(answer: &Value, object: &str) -> Value {
    let entries = answer["entries"].as_array().unwrap().iter();
    let told = |it: &Value| {
        let guid = it["key"]["parts"][0].as_str().unwrap().to_owned();
        (guid, json!([it["change"], it["effect"]["Количество"]]))
    };
    Value::from_iter(entries.filter(|it| it["key"]["object"] == object).map(told))
}

async fn expect_nothing(onecdc: &Program) {
    assert_eq!(ask(onecdc, &ASK, 0).await["entries"], json!([]));
}

#[tokio::test]
async fn a_feed_catches_each_kind_of_change_with_its_effect() {
    let Some(stand) = Stand::new(base()).await else { return };
    catch_each_kind(&stand, &stand.with_settings(KEEP_ALL)).await;
}

#[tokio::test]
async fn a_watcher_catches_each_kind_of_change_with_its_effect() {
    let Some(stand) = Stand::new(base()).await else { return };
    catch_each_kind(&stand, &watching(&stand, KEEP_ALL)).await;
}

async fn catch_each_kind(stand: &Stand, onecdc: &Program) {
    let base = &stand.base;
    let [changed, moved_out, deleted, touched] =
        [1, 2, 4, 8].map(|it| post(base, None, MARCH, &[it]));
    let [moved_in, open] = [16, 32].map(|quantity| post(base, None, MAY, &[quantity]));
    sync(onecdc).await;
    expect_nothing(onecdc).await;

    post(base, Some(&changed), MARCH, &[100, 200]);
    post(base, Some(&moved_out), MAY, &[2]);
    post(base, Some(&deleted), MARCH, &[]);
    base.delete(&deleted);
    post(base, Some(&touched), MARCH, &[8]);
    post(base, Some(&moved_in), JANUARY, &[16]);
    post(base, Some(&open), MAY, &[33]);
    let added = post(base, None, JANUARY, &[64]);
    sync(onecdc).await;

    let answer = ask(onecdc, &ASK, 3).await;
    let expected = [
        (&changed, "changed", 299),
        (&moved_out, "moved_out", -2),
        (&deleted, "deleted", -4),
        (&moved_in, "moved_in", 16),
        (&added, "added", 64),
    ];
    let documents = expected.map(|(key, change, _)| (key.guid(), json!([change, null])));
    assert_eq!(changes(&answer, ORDERS), Value::from_iter(documents));
    let sales = expected.map(|(key, change, effect)| (key.guid(), json!([change, effect])));
    assert_eq!(changes(&answer, SALES), Value::from_iter(sales));
    assert_eq!(answer["totals"][SALES]["Сумма"].to_string(), "373.1");
    assert_eq!(answer["limits"], json!([]));
    let text = onecdc.run(&ASK).await.expect_code(3).stdout;
    assert!(text.contains("moved: Количество +373, Сумма +373.1"), "{text}");

    // Only a line changes, so the document's own row does not.
    let since = now(stand).await;
    base.update(&touched, Record::new().rows("Товары", [Record::new().set("Количество", 9)]));
    sync(onecdc).await;
    let answer = ask(onecdc, &[&ASK[..], &["--since", &since]].concat(), 3).await;
    assert_eq!(answer["entries"].as_array().unwrap().len(), 1);
    assert_eq!(changes(&answer, ORDERS), json!({touched.guid(): ["changed", null]}));
}

#[tokio::test]
async fn an_expense_counts_as_negative_and_an_inactive_record_not_at_all() {
    let Some(stand) = Stand::new(base()).await else { return };
    let stock = "AccumulationRegister_Остатки";
    stand.base.define(Object::new(stock).balances().resource("Количество", Type::Number));
    let order = post(&stand.base, None, MARCH, &[1]);
    let onecdc = stand.with_settings(&format!("{KEEP_ALL}load = ['*']"));
    sync(&onecdc).await;
    let record = |(date, kind, quantity, is_active): (&str, &str, u32, bool)| {
        let record = Record::new().set("Period", date).set("RecordType", kind);
        record.set("Количество", quantity).set("Active", is_active)
    };
    let records = [
        (MARCH, "Receipt", 1, true),
        (MARCH, "Expense", 10, true),
        (MARCH, "Receipt", 100, false),
        (MAY, "Receipt", 1000, true),
    ];
    let set = Record::new().refer("Recorder", &order).rows("RecordSet", records.map(record));
    stand.base.put(stock, set);
    sync(&onecdc).await;
    assert_eq!(changes(&ask(&onecdc, &ASK, 3).await, stock), json!({order.guid(): ["added", -9]}));
}

#[tokio::test]
async fn a_first_load_a_new_column_a_new_rule_and_an_earlier_since_are_no_changes() {
    let Some(stand) = Stand::new(base()).await else { return };
    let base = &stand.base;
    let [_, order] = [JANUARY, MARCH].map(|date| post(base, None, date, &[1]));
    base.update(&order, Record::new().set("Комментарий", "срочно"));
    base.steal_packet(onecdc_sim::NODE);
    let with = |settings: &str| {
        stand.with_settings(&format!("{KEEP_ALL}load = ['*']\n{FRESH_METADATA}{settings}"))
    };
    let onecdc = with("since = '2025-02-01'");
    sync(&onecdc).await;
    assert_eq!(stand.db.count(ORDERS_TABLE).await, 1);
    let limits = ask(&onecdc, &ASK, 0).await["limits"].to_string();
    assert!(limits.contains("`since`") && limits.contains(ORDERS), "{limits}");

    let onecdc = with("");
    sync(&onecdc).await;
    assert_eq!(stand.db.count(ORDERS_TABLE).await, 2);
    expect_nothing(&onecdc).await;

    base.alter(ORDERS, |it| {
        it.attribute("Склад", Type::String).attribute("Услуги.Часы", Type::Number)
    });
    let filled =
        Record::new().set("Склад", "Главный").rows("Услуги", [Record::new().set("Часы", 1)]);
    base.history(|base| base.update(&order, filled));
    sync(&onecdc).await;
    stand.expect_replicated().await;
    expect_nothing(&onecdc).await;

    let hash = |key: &str| format!("hash = ['*.Комментарий']\nhash_key = '{}'", key.repeat(16));
    for rules in [&hash("a"), &hash("b"), "exclude = ['*.Склад', '*.Услуги']", ""] {
        let onecdc = with(rules);
        sync(&onecdc).await;
        expect_nothing(&onecdc).await;
    }
    stand.expect_replicated().await;

    base.history(|base| base.update(&order, Record::new().set("Склад", "Другой")));
    onecdc.run(&["load", ORDERS]).await.expect_code(0);
    assert_eq!(
        changes(&ask(&onecdc, &ASK, 3).await, ORDERS),
        json!({order.guid(): ["changed", null]})
    );
}

#[tokio::test]
async fn a_write_of_an_entry_that_was_never_stored_is_listed_with_no_effect() {
    let Some(stand) = Stand::new(base()).await else { return };
    let order = post(&stand.base, None, JANUARY, &[1]);
    stand.base.steal_packet(onecdc_sim::NODE);
    let onecdc = stand.with_settings(KEEP_ALL);
    sync(&onecdc).await;
    post(&stand.base, Some(&order), JANUARY, &[2]);
    sync(&onecdc).await;
    let answer = ask(&onecdc, &ASK, 3).await;
    assert_eq!(changes(&answer, SALES), json!({order.guid(): ["added_or_changed", null]}));
    assert!(answer["limits"].to_string().contains("leave out the movements"), "{answer}");
}

#[tokio::test]
async fn what_is_not_known_is_said_and_is_no_empty_list() {
    let Some(stand) = Stand::new(base()).await else { return };
    let order = post(&stand.base, None, JANUARY, &[1]);
    let onecdc = stand.with_settings("");
    sync(&onecdc).await;
    let refused = onecdc.run(&ASK).await.expect_code(2);
    assert_eq!(refused.expect_log("no document or register keeps versions").stdout, "");

    let onecdc = stand.with_settings("keep_versions = ['Document_*']");
    sync(&onecdc).await;
    let refused = onecdc.run(&[&ASK[..], &["--since", "2025-04-10"]].concat()).await.expect_code(2);
    assert_eq!(refused.expect_log("earlier changes are not known").stdout, "");
    onecdc.run(&ASK).await.expect_code(0).expect_log(&format!("were not checked: {SALES}"));

    stand.base.update(&order, Record::new().set("СуммаДокумента", "12,5x"));
    onecdc.run(&["sync"]).await.expect_code(3);
    onecdc.run(&ASK).await.expect_code(0).expect_log("open dead letters");
}

#[cfg(unix)]
#[tokio::test]
async fn a_time_with_no_zone_is_local() {
    let Some(stand) = Stand::new(base()).await else { return };
    post(&stand.base, None, JANUARY, &[1]);
    let onecdc = stand.with_settings(KEEP_ALL).with("TZ", "<+05>-5");
    sync(&onecdc).await;
    for (since, expected) in [
        ("2100-01-01 12:00", "2100-01-01T07:00:00Z"),
        ("2100-01-01T12:00+03", "2100-01-01T09:00:00Z"),
    ] {
        assert_eq!(
            ask(&onecdc, &[&ASK[..], &["--since", since]].concat(), 0).await["since"],
            expected
        );
    }
}

#[tokio::test]
async fn a_record_that_another_document_takes_over_leaves_the_first() {
    let Some(stand) = Stand::new(base()).await else { return };
    let prices = "InformationRegister_Цены";
    let register = Object::new(prices).subordinate().periodic().resource("Цена", Type::Number);
    stand.base.define(register.key(&["Period"]));
    let [first, second] = [1, 2].map(|it| post(&stand.base, None, MARCH, &[it]));
    let set = |order: &Key, has_price: bool| {
        let price = has_price.then(|| Record::new().set("Period", MARCH).set("Цена", 5));
        stand.base.put(prices, Record::new().refer("Recorder", order).rows("RecordSet", price));
    };
    set(&first, true);
    let onecdc = stand.with_settings(KEEP_ALL);
    sync(&onecdc).await;
    set(&first, false);
    set(&second, true);
    sync(&onecdc).await;
    let expected = json!({first.guid(): ["deleted", null], second.guid(): ["added", null]});
    assert_eq!(changes(&ask(&onecdc, &ASK, 3).await, prices), expected);
}

#[tokio::test]
async fn an_object_that_was_loaded_later_or_dropped_is_named() {
    let Some(stand) = Stand::new(base()).await else { return };
    post(&stand.base, None, JANUARY, &[1]);
    let onecdc = stand.with_nodes(&[], KEEP_ALL);
    onecdc.run(&["load", ORDERS]).await.expect_code(0);
    let since = now(&stand).await;
    onecdc.run(&["load", SALES]).await.expect_code(0);
    let later = onecdc.run(&[&ASK[..], &["--since", &since]].concat()).await;
    later.expect_code(0).expect_log(&format!("their changes until then: {SALES}"));
    let known =
        format!("select onecdc.onecdc_known_moment('AccumulationRegister_Prodazhi', '{since}')");
    let refusal = stand.db.try_rows(&known).await.unwrap_err().to_string();
    assert!(refusal.contains("until then it lacked rows"), "{refusal}");

    let misspelt = stand.with_nodes(&[], "keep_versions = ['Document_*', 'Acumulation*']");
    misspelt.run(&["sync"]).await.expect_code(2).expect_log("would end");
    onecdc.run(&["objects", "drop", SALES, "--yes"]).await.expect_code(0);
    onecdc.run(&ASK).await.expect_code(0).expect_log(&format!("no table to check: {SALES}"));
}

#[tokio::test]
async fn a_moment_at_which_a_table_was_partly_loaded_is_refused() {
    const OWN: &str = "Document_ZakazKlienta";
    const SERVICES: &str = "Document_ZakazKlienta_Uslugi";
    let Some(stand) = Stand::new(base()).await else { return };
    let order = post(&stand.base, None, MARCH, &[1]);
    let expect = async |table: &str, arguments: &str, refusal: Option<&str>| {
        let known = format!("select onecdc.onecdc_known_moment('{table}', {arguments})");
        match (stand.db.try_rows(&known).await, refusal) {
            (Ok(_), None) => {}
            (Err(error), Some(refusal)) if error.to_string().contains(refusal) => {}
            (answer, _) => panic!("{known}: {answer:?}"),
        }
    };
    let with = |more: &str| stand.with_settings(&format!("{KEEP_ALL}{FRESH_METADATA}{more}"));
    let onecdc = with("automatic_full_load = false\nsince = '2025-02-01'");
    sync(&onecdc).await;
    expect(OWN, "now()", Some("it lacks rows")).await;
    onecdc.run(&["load", ORDERS]).await.expect_code(0);
    expect(OWN, "now()", Some("dated before 2025-02-01")).await;
    expect(OWN, "now(), '2025-02-01'", None).await;

    let before = format!("'{}', '2025-02-01'", now(&stand).await);
    stand.base.alter(ORDERS, |it| {
        it.attribute("Склад", Type::String).attribute("Услуги.Часы", Type::Number)
    });
    stand.base.update(&order, Record::new().rows("Услуги", [Record::new().set("Часы", 1)]));
    sync(&onecdc).await;
    onecdc.run(&["load", ORDERS]).await.expect_code(0);
    let during = "(select max(opened_at) from onecdc.onecdc_shortfalls where lacks = 'section'),
        '2025-02-01'";
    expect(SERVICES, during, Some("until then it lacked rows")).await;
    expect(OWN, during, Some("lacked values of Sklad")).await;
    expect("Document_ZakazKlienta_Tovary", during, None).await;
    expect(OWN, &before, None).await;
    expect(SERVICES, "now(), '2025-02-01'", None).await;

    with("automatic_full_load = false").run(&["load", ORDERS]).await.expect_code(0);
    let whole = format!("'{}'", now(&stand).await);
    onecdc.run(&["load", ORDERS]).await.expect_code(0);
    expect(OWN, "now()", Some("dated before 2025-02-01")).await;
    expect(OWN, &whole, None).await;
}
