use std::time::Duration;

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use onecdc_core::delivery::{Message, Recipient, Undelivered};
use onecdc_odata::{Client, ObjectRecipient};
use onecdc_sim::{Base, Fault, Gate, ITEMS, ORDERS, Request, SALES, Server, Times, Type};
use onecdc_tests::wait_until;
use serde_json::json;
use tokio::time::sleep;

use crate::bus::{Bus, dead_messages, guid, inbox, named};

const TO_ITEMS: &str = "object = 'Catalog_Номенклатура'\nsettle = '2s'";

#[tokio::test]
async fn missing_queues_are_declared_and_a_document_is_written_posted_and_unposted() {
    let Some(mut bus) = Bus::new().await else { return };
    bus.name += "-новая";
    let settings =
        format!("object = '{ORDERS}'\npost = true\nca_file = '{}'", bus.addresses.ca_file);
    let onecdc = bus.stand.with_nodes(&[], &inbox(&bus.addresses.tls_url, &bus.name, &settings));
    let process = onecdc.spawn(&["run"]);
    process.wait_for_log("consuming").await;
    let (dead, mut arguments) = (format!("{}.dead", bus.name), FieldTable::default());
    arguments.insert("x-dead-letter-exchange".into(), AMQPValue::LongString("".into()));
    arguments.insert("x-dead-letter-routing-key".into(), AMQPValue::LongString((*dead).into()));
    bus.client.declare(&bus.name, arguments).await;
    assert_eq!(bus.client.waiting(&dead).await, 0);

    let sum = "1234567890123456789012.35";
    let order = format!(
        "\u{feff}{{\"Ref_Key\": \"{}\", \"Date\": \"2025-03-01\", \"Товары\": [{{\"Сумма\": {sum}}}]}}",
        guid(1)
    );
    bus.client.send(&bus.name, [&order, &order]).await;
    bus.wait_for(ORDERS, 1, "Posted", "true").await;
    bus.send([json!({ "Ref_Key": guid(1), "DeletionMark": true })]).await;
    bus.wait_for(ORDERS, 1, "DeletionMark", "true").await;
    let stored = bus.entry(ORDERS, 1).unwrap();
    assert_eq!(stored.text("Posted"), Some("false"));
    assert_eq!(stored.section("Товары")[0].text("Сумма"), Some(sum));
    assert_eq!(bus.stand.base.keys(ORDERS).len(), 1);
    process.terminate().await.expect_code(0).expect_log("3 applied, 0 retried and 0 dead-lettered");
    assert_eq!(bus.client.waiting(&bus.name).await, 0);
}

#[tokio::test]
async fn bad_messages_die_with_their_reasons_and_can_be_sent_back() {
    let Some(bus) = Bus::new().await else { return };
    let (onecdc, base) = (bus.with_inbox(&format!("{TO_ITEMS}\nprefetch = 1")), &bus.stand.base);
    base.refuse_writes(|entry| entry.text("Description") == Some("refused"));
    let cases = [
        (b"{\"Ref_Key\": \xff".to_vec(), "not JSON"),
        ("[".repeat(100_000).into(), "not JSON"),
        (json!({ "Description": "x" }).to_string().into(), "no Ref_Key"),
        (json!({ "Ref_Key": guid(1), "Объём": 5 }).to_string().into(), "no field \"Объём\""),
        (json!({ "Ref_Key": guid(4), "Склад@odata.bind": "x" }).to_string().into(), "in Склад_Key"),
        (named(2, "refused").to_string().into(), "Не удалось записать"),
    ];
    let properties = |index: usize| {
        let identified = BasicProperties::default().with_message_id(index.to_string().into());
        identified.with_expiration("600000".into())
    };
    let messages = cases.iter().enumerate().map(|(index, (body, _))| (body, properties(index)));
    bus.client.publish("", &bus.name, messages).await;
    base.alter(ITEMS, |items| {
        items.attribute("Срок", Type::Date).attribute("Склад", Type::Reference(ITEMS))
    });
    let mut good = named(3, "good");
    good["Срок"] = "2026-03-01T23:30:00.123+05:00".into();
    good["Склад@navigationLinkUrl"] = "x".into();
    good["@timestamp"] = "x".into();
    bus.send([good]).await;
    let _process = onecdc.spawn(&["run"]);
    bus.wait_for(ITEMS, 3, "Description", "good").await;
    let sent: serde_json::Value = serde_json::from_slice(&base.stats().last_body).unwrap();
    let date = "2026-03-01T23:30:00";
    assert_eq!(sent, json!({ "Ref_Key": guid(3), "Description": "good", "Срок": date }));

    let dead = dead_messages(&onecdc).await;
    assert_eq!(dead.len(), cases.len());
    for (message, (_, reason)) in dead.iter().zip(&cases) {
        assert!(message["cause"].as_str().unwrap().contains(reason), "{message}");
    }
    let listed = onecdc.run(&["inboxes", "list", "--json"]).await.expect_code(0).stdout;
    assert!(listed.contains("\"dead\": 6") && listed.contains("\"consumers\": 1"), "{listed}");

    base.refuse_writes(|_| false);
    base.alter(ITEMS, |items| items.attribute("Объём", Type::Number));
    onecdc.run(&["inboxes", "retry", "in", "absent"]).await.expect_code(1);
    onecdc.run(&["inboxes", "retry", "in", "5"]).await.expect_code(0);
    bus.wait_for(ITEMS, 2, "Description", "refused").await;
    // `$metadata` is asked for again only after a rest.
    let is_applied = async || {
        onecdc.run(&["inboxes", "retry", "in", "--all"]).await.expect_code(0);
        bus.entry(ITEMS, 1).is_some()
    };
    wait_until("the new field to be taken", is_applied).await;
    let queue = format!("{}.dead", bus.name);
    wait_until("the rest to die again", async || bus.client.waiting(&queue).await == 4).await;
    let dead = bus.client.drain(&queue).await;
    assert!(dead.iter().any(|message| message.data == cases[0].0));
    assert!(dead.iter().all(|message| message.properties.expiration().is_none()));
}

#[tokio::test]
async fn an_object_that_cannot_be_used_does_not_cost_a_download_for_each_try() {
    let server = Server::start().unwrap();
    let check = async |name: &str, object: &str| {
        let base = Base::trading();
        // The rest is five times as long.
        base.inject(Request::Metadata, Times::Once, Fault::DelayBefore(Duration::from_secs(1)));
        let client = Client::builder(&server.host(name, &base)).build().unwrap();
        let (recipient, body) = (ObjectRecipient::new(&client, object), named(1, "x").to_string());
        for _ in 0..10 {
            let outcome = recipient.deliver(Message::new(body.as_bytes())).await;
            assert!(matches!(outcome, Err(Undelivered::Passing(_))), "{object}");
        }
        assert_eq!(base.stats().requests(Request::Metadata), 1, "{object}");
    };
    tokio::join!(check("misspelt", "Catalog_Номенклатур"), check("keyless", SALES));
}

#[tokio::test]
async fn an_outage_uses_no_attempts_and_an_unrecognised_500_does() {
    let Some(bus) = Bus::new().await else { return };
    let (onecdc, base) = (bus.with_inbox(&format!("{TO_ITEMS}\nattempts = 2")), &bus.stand.base);
    let process = onecdc.spawn(&["run"]);
    let outages = [Fault::lock_conflict(), Fault::pool_exhausted(), Fault::html(503, "Down")];
    for (number, fault) in (1..).zip(outages) {
        base.inject(Request::Create, Times::Next(2), fault);
        let start = std::time::Instant::now();
        bus.send([named(number, "patient")]).await;
        bus.wait_for(ITEMS, number, "Description", "patient").await;
        assert!(start.elapsed() >= Duration::from_millis(750), "it retried with no pause");
    }
    base.inject(Request::Create, Times::Next(2), Fault::json_error(500, -1, "Деление на 0"));
    bus.send([named(9, "doomed")]).await;
    process.wait_for_log("a message went to").await;
    process.terminate().await.expect_log("3 applied, 7 retried and 1 dead-lettered");
    let reason = dead_messages(&onecdc).await[0]["cause"].to_string();
    assert!(reason.contains("attempt 2 of 2") && reason.contains("Деление на 0"), "{reason}");
}

#[tokio::test]
async fn a_write_that_lands_late_does_not_undo_a_later_message() {
    let Some(bus) = Bus::new().await else { return };
    bus.stand.base.inject(Request::Update, Times::Once, Fault::Late(Duration::from_millis(1500)));
    bus.send([named(1, "first"), named(1, "late"), named(1, "last"), named(2, "other")]).await;
    let _process = bus.with_inbox(TO_ITEMS).spawn(&["run"]);
    bus.wait_for(ITEMS, 2, "Description", "other").await;
    bus.wait_for(ITEMS, 1, "Description", "last").await;
    sleep(Duration::from_millis(1500)).await;
    assert_eq!(bus.entry(ITEMS, 1).unwrap().text("Description"), Some("last"));
}

#[tokio::test]
async fn prefetch_bounds_what_is_in_flight_and_a_standby_takes_over_what_was_not_acknowledged() {
    let Some(bus) = Bus::new().await else { return };
    let (onecdc, gate) = (bus.with_inbox(&format!("{TO_ITEMS}\nprefetch = 2")), Gate::new());
    bus.stand.base.inject(Request::Create, Times::Next(2), Fault::HoldAfter(gate.clone()));
    bus.send((1..=5).map(|number| named(number, "new"))).await;
    let first = onecdc.spawn(&["run"]);
    wait_until("two writes", async || gate.arrivals() == 2).await;
    let second = onecdc.spawn(&["run"]);
    second.wait_for_log("has another consumer").await;
    assert_eq!(bus.client.waiting(&bus.name).await, 3);

    drop(first);
    gate.release();
    bus.wait_for(ITEMS, 5, "Description", "new").await;
    second.terminate().await.expect_log("5 applied");
    assert_eq!(bus.stand.base.keys(ITEMS).len(), 5);
}

#[tokio::test]
async fn a_deleted_queue_is_declared_again() {
    let Some(bus) = Bus::new().await else { return };
    let process = bus.with_inbox(TO_ITEMS).spawn(&["run"]);
    process.wait_for_log("consuming").await;
    bus.client.channel.queue_delete(bus.name.as_str().into(), Default::default()).await.unwrap();
    wait_until("a second start", async || process.log().matches("consuming").count() == 2).await;
    bus.send([named(1, "again")]).await;
    bus.wait_for(ITEMS, 1, "Description", "again").await;
}

#[tokio::test]
async fn wrong_settings_are_refused_with_their_line() {
    let Some(bus) = Bus::new().await else { return };
    let url = &bus.addresses.url;
    for (settings, problem) in [
        (inbox(url, "q", ""), "exactly one of: object, http_service"),
        (inbox(url, "q", "http_service = 'hs/x'\npost = true"), "`post` needs `object`"),
        (inbox(url, "q", "object = 'x'\nprefetch = 0"), "nonzero"),
        (inbox(url, &"я".repeat(126), TO_ITEMS), "too long"),
        (inbox("mq:5672", "q", TO_ITEMS), "amqp://user:password@host"),
        (inbox(url, "q", TO_ITEMS).replace("'onecdc'", "'shop'"), "there is no source shop"),
    ] {
        let refused = bus.stand.with_nodes(&[], &settings).run(&["run"]).await;
        refused.expect_code(2).expect_log(problem).expect_log("onecdc.toml, line");
    }
}

#[tokio::test]
async fn looking_at_a_quorum_queue_of_dead_messages_destroys_none() {
    let Some(bus) = Bus::new().await else { return };
    let (onecdc, queue) = (bus.with_inbox(TO_ITEMS), format!("{}.dead", bus.name));
    let mut quorum = FieldTable::default();
    quorum.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    quorum.insert("x-delivery-limit".into(), AMQPValue::LongInt(2));
    bus.client.declare(&queue, quorum).await;
    let ids = ["a", "b", "c"];
    let identified = |id: &str| BasicProperties::default().with_message_id(id.into());
    bus.client.publish("", &bus.name, ids.map(|id| ("not JSON", identified(id)))).await;
    let process = onecdc.spawn(&["run"]);
    wait_until("three to die", async || bus.client.waiting(&queue).await == 3).await;
    process.terminate().await;
    let before = dead_messages(&onecdc).await;
    assert_eq!(Vec::from_iter(before.iter().map(|message| &message["id"])), ids);

    let looks: [(&[&str], _); 3] =
        [(&["dead", "in"], 0), (&["dead", "in", "--limit", "1"], 0), (&["retry", "in", "none"], 1)];
    for (look, code) in looks {
        for _ in 0..4 {
            onecdc.run(&[&["inboxes"], look].concat()).await.expect_code(code);
        }
        assert_eq!(dead_messages(&onecdc).await, before, "after {look:?}");
    }
}
