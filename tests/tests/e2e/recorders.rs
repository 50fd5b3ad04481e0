//! 1C calls a document's type otherwise while it is not published. A recorder keeps one set.

use onecdc_sim::{Base, Fault, Gate, Key, ORDERS, Record, Request, SALES, StaleType, Times};
use onecdc_tests::{Stand, wait_until};

use crate::support::*;

pub(crate) const DAY: &str = "2025-01-01T00:00:00";

pub(crate) fn sales(recorder: &Key, sums: &[&str]) -> Record {
    record_set(recorder, sums.iter().map(|sum| Record::new().set("Period", DAY).set("Сумма", sum)))
}

fn publish(stand: &Stand, is_published: bool) {
    stand.base.alter(ORDERS, |orders| orders.published(is_published));
}

pub(crate) async fn live(stand: &Stand) -> String {
    let totals = r#"select count(*), coalesce(sum("Summa"), 0)"#;
    stand.db.text(&format!("{totals} from {SALES_TABLE} where not is_deleted_or_empty")).await
}

/// A stand that has stored one set of two records while their recorder's type was hidden.
async fn with_hidden_recorder() -> Option<(Stand, Key)> {
    let stand = feed_only(Base::trading()).await?;
    let recorder = stand.base.history(|base| base.put(ORDERS, order(DAY, 1)));
    publish(&stand, false);
    stand.base.put(SALES, sales(&recorder, &["1", "2"]));
    drain(&stand.onecdc).await;
    Some((stand, recorder))
}

#[tokio::test]
async fn a_recorder_has_one_set_whatever_its_type_is_called() {
    let Some((stand, recorder)) = with_hidden_recorder().await else { return };
    for (is_published, sums, expected) in
        [(true, &["1", "2"][..], "2|3"), (false, &["5"], "1|5"), (true, &[], "0|0")]
    {
        publish(&stand, is_published);
        stand.base.put(SALES, sales(&recorder, sums));
        drain(&stand.onecdc).await;
        assert_eq!(live(&stand).await, expected);
        stand.expect_objects_replicated(&[SALES]).await;
    }
}

#[tokio::test]
async fn loads_and_repairs_survive_any_answer_to_a_former_name() {
    for answer in [StaleType::NoInstance, StaleType::EmptySet, StaleType::Found] {
        let Some((stand, recorder)) = with_hidden_recorder().await else { return };
        stand.base.behave(|behaviour| behaviour.stale_type = answer);
        for (is_published, command) in
            [(true, &["load", SALES][..]), (false, &["verify", "--repair"])]
        {
            publish(&stand, is_published);
            stand.onecdc.run(command).await.expect_code(0);
            stand.expect_objects_replicated(&[SALES]).await;
        }
        // A dead letter under the former name is retried after the set is stored under the new one.
        stand.base.put(SALES, sales(&recorder, &["x"]));
        stand.onecdc.run(&["sync"]).await.expect_code(3);
        publish(&stand, true);
        stand.base.history(|base| base.put(SALES, sales(&recorder, &["7"])));
        stand.onecdc.run(&["dead-letters", "retry", "--all"]).await.expect_code(0);
        drain(&stand.onecdc).await;
        assert_eq!(live(&stand).await, "1|7", "{answer:?}");
    }
}

#[tokio::test]
async fn a_load_after_a_type_is_published_asks_for_no_set_by_key() {
    let Some((stand, _)) = with_hidden_recorder().await else { return };
    publish(&stand, true);
    stand.onecdc.run(&["load", SALES]).await.expect_code(0);
    assert_eq!(live(&stand).await, "2|3");
    drain(&stand.onecdc).await;
    assert_eq!(stand.base.stats().requests(Request::ByKey), 0);
}

#[tokio::test]
async fn a_load_after_a_type_is_withdrawn_unseen_asks_for_few_sets_by_key() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    for _ in 0..300 {
        let recorder = stand.base.history(|base| base.put(ORDERS, order(DAY, 1)));
        stand.base.put(SALES, sales(&recorder, &["1"]));
    }
    drain(&stand.onecdc).await;
    publish(&stand, false);
    stand.base.behave(|behaviour| behaviour.page_cap = Some(20));
    stand.onecdc.run(&["load", SALES]).await.expect_code(0);
    drain(&stand.onecdc).await;
    assert_eq!(live(&stand).await, "300|300");
    let asked = stand.base.stats().requests(Request::ByKey);
    assert!(asked < 100, "{asked}");
}

#[tokio::test]
async fn an_older_page_under_the_former_name_does_not_undo_a_packet() {
    let Some((stand, recorder)) = with_hidden_recorder().await else { return };
    let gate = Gate::new();
    stand.base.inject(Request::Query, Times::Always, Fault::HoldAfter(gate.clone()));
    let onecdc = stand.with_settings("automatic_full_load = false");
    let loading = onecdc.spawn(&["load", SALES]);
    wait_until("a page to be on its way", async || gate.arrivals() > 0).await;
    stand.base.clear_faults();
    publish(&stand, true);
    stand.base.put(SALES, sales(&recorder, &["9"]));
    onecdc.with("ONECDC_MODE", "once").run(&[]).await.expect_code(0);
    gate.release();
    loading.wait().await.expect_code(0);
    assert_eq!(live(&stand).await, "1|9");
}

#[tokio::test]
async fn sets_that_were_already_doubled_are_repaired_without_asking_1c() {
    let Some((stand, recorder)) = with_hidden_recorder().await else { return };
    stand.db.execute(&format!("create table earlier as table {SALES_TABLE}")).await;
    publish(&stand, true);
    stand.base.put(SALES, sales(&recorder, &["3", "4"]));
    drain(&stand.onecdc).await;
    let double = format!(
        "delete from {SALES_TABLE} where is_deleted_or_empty; insert into {SALES_TABLE} table earlier"
    );
    stand.db.execute(&double).await;
    forget_gone_on(&stand, &[SALES_TABLE]).await;
    assert_eq!(live(&stand).await, "4|10");

    stand.base.reset_stats();
    drain(&stand.onecdc).await.expect_log("stored twice");
    stand.expect_objects_replicated(&[SALES]).await;
    assert_eq!(
        [Request::Query, Request::ByKey].map(|kind| stand.base.stats().requests(kind)),
        [0, 0]
    );
}

#[tokio::test]
async fn an_independent_record_whose_key_names_the_type_is_not_doubled() {
    let properties = "InformationRegister_Свойства";
    for answer in [StaleType::NoInstance, StaleType::Found] {
        let Some(stand) = Stand::new(Base::trading()).await else { return };
        stand.base.behave(|behaviour| behaviour.stale_type = answer);
        let register =
            onecdc_sim::Object::new(properties).dimension("Объект", onecdc_sim::Type::Composite);
        stand.base.define(register.resource("Вес", onecdc_sim::Type::Number));
        // Enough of them for the former names to look like a mass deletion.
        let documents =
            stand.base.history(|base| [(); 6].map(|()| base.put(ORDERS, order(DAY, 1))));
        let onecdc = stand.with_settings("metadata_refresh = '1ms'");
        for is_published in [false, true, false] {
            publish(&stand, is_published);
            for document in &documents {
                stand.base.put(properties, Record::new().refer("Объект", document).set("Вес", 1));
            }
            drain(&onecdc).await;
            stand.expect_objects_replicated(&[properties]).await;
        }
        // No packet has brought the new names, so the load alone replaces every entry.
        publish(&stand, true);
        onecdc.run(&["load", properties]).await.expect_code(0);
        stand.expect_objects_replicated(&[properties]).await;
    }
}
