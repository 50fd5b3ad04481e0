use lapin::types::{AMQPValue, FieldTable};
use onecdc_sim::{CUSTOMERS, ITEMS, ORDERS, Record, SALES};
use serde_json::Value as Json;

use crate::bus::{Bus, body, guid, output};

const REBUILD: &str = "update onecdc_handlers set full_rebuild_is_required = true";

fn item(name: &str) -> Record {
    Record::new().set("Description", name)
}

fn names(messages: &[Json]) -> Vec<&str> {
    let mut names: Vec<_> =
        messages.iter().flat_map(|m| m["row"]["Description"].as_str()).collect();
    names.sort_unstable();
    names
}

#[tokio::test]
async fn each_version_is_one_exact_persistent_message_with_an_id_of_its_own() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "onecdc.Catalog_Nomenklatura").await;
    let (onecdc, base) = (bus.with_output(""), &bus.stand.base);
    let price = "12345678901234567890123456789.123456789";
    let chair = base.put(ITEMS, item("Стул \"Эко\"").set("Цена", price));
    onecdc.run(&["sync"]).await.expect_code(0);
    base.update(&chair, item("Стол"));
    onecdc.run(&["sync"]).await.expect_code(0);
    base.delete(&chair);
    onecdc.run(&["sync"]).await.expect_code(0);
    onecdc.run(&["sync"]).await.expect_code(0);
    bus.stand.db.execute(REBUILD).await;
    onecdc.run(&["sync"]).await.expect_code(0);

    let messages = bus.client.drain(&bus.name).await;
    let [put, changed, deleted, repeated] = &messages.iter().map(body).collect::<Vec<_>>()[..]
    else {
        panic!("{} messages came", messages.len());
    };
    assert_eq!((&put["schema"], &put["name_in_1c"]), (&"onecdc".into(), &ITEMS.into()));
    assert_eq!(put["key"]["Ref_Key"], chair.guid());
    assert_eq!(put["row"]["Description"], "Стул \"Эко\"");
    assert_eq!(put["row"]["Tsena"].to_string(), price);
    assert_eq!([put, changed, deleted].map(|m| m["is_deleted"] == true), [false, false, true]);
    assert!([put, changed, deleted].is_sorted_by(|a, b| a["stamp"].as_str() < b["stamp"].as_str()));
    assert!(put["id"] != changed["id"] && changed["id"] != deleted["id"]);
    assert_eq!(deleted, repeated);
    for message in &messages {
        assert_eq!(*message.properties.delivery_mode(), Some(2));
        assert_eq!(body(message)["id"], message.properties.message_id().clone().unwrap().as_str());
    }
}

#[tokio::test]
async fn history_is_sent_only_on_request_but_a_change_that_a_load_finds_always_is() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "#").await;
    let (onecdc, base) = (bus.with_output(""), &bus.stand.base);
    let old = base.history(|base| ["a", "b"].map(|name| base.put(ITEMS, item(name))));
    base.put(ITEMS, item("new"));
    onecdc.run(&["sync"]).await.expect_code(0);
    bus.stand.expect_objects_replicated(&[ITEMS]).await;
    assert_eq!(names(&bus.received().await), ["new"]);

    base.history(|base| base.update(&old[0], item("corrected")));
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["corrected"]);

    bus.stand.db.execute(REBUILD).await;
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["b", "corrected", "new"]);

    base.history(|base| base.put(ITEMS, item("loaded")));
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    bus.with_output("history = true").run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["loaded"]);
}

#[tokio::test]
async fn an_unroutable_or_refused_message_is_an_error_and_comes_again() {
    let Some(bus) = Bus::new().await else { return };
    let onecdc = bus.with_output("");
    bus.stand.base.put(ITEMS, item("kept"));
    let unroutable = "no queue takes the routing key onecdc.Catalog_Nomenklatura";
    onecdc.run(&["sync"]).await.expect_code(1).expect_log(unroutable);

    let mut full = FieldTable::default();
    full.insert("x-max-length".into(), AMQPValue::LongInt(1));
    full.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
    bus.client.channel.queue_delete(bus.name.as_str().into(), Default::default()).await.unwrap();
    bus.client.declare(&bus.name, full).await;
    bus.client.bind(&bus.name, "#").await;
    // A quorum queue takes one message more than its limit.
    let mut held = 0;
    while bus.client.offer(&bus.name, "{}").await {
        held += 1;
    }
    onecdc.run(&["sync"]).await.expect_code(1).expect_log("RabbitMQ refused a message");

    assert_eq!(bus.received().await.len(), held);
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["kept"]);
}

#[tokio::test]
async fn tls_needs_a_trusted_certificate_and_no_failure_shows_the_password() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "#").await;
    bus.stand.base.put(ITEMS, item("secure"));
    let sync = async |url: &str, settings: &str| {
        let onecdc = bus.stand.with_settings(&output(url, &bus.name, settings));
        onecdc.run(&["sync", "--log-level", "debug"]).await
    };
    let (url, tls_url) = (&bus.addresses.url, &bus.addresses.tls_url);
    let password = url::Url::parse(url).unwrap().password().unwrap().to_owned();
    for (url, remedy) in [
        (tls_url.clone(), "name its file in `ca_file`"),
        (url.replace('@', "x@"), "Check the user and the password"),
        (url.replace("%2f", "absent"), "Check the virtual host"),
    ] {
        let failed = sync(&url, "").await.expect_code(1).expect_log(remedy);
        assert!(!failed.stderr.contains(&password), "{}", failed.stderr);
    }
    sync(tls_url, &format!("ca_file = '{}'", bus.addresses.ca_file)).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["secure"]);
}

#[tokio::test]
async fn a_row_that_is_too_large_is_reported_and_the_others_go_on() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "#").await;
    let (onecdc, base) = (bus.with_output(""), &bus.stand.base);
    base.put(ITEMS, item("a").set("Ref_Key", guid(1)));
    let large = base.put(ITEMS, item(&"x".repeat(17 << 20)).set("Ref_Key", guid(2)));
    base.put(ITEMS, item("b").set("Ref_Key", guid(3)));
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["a", "b"]);

    base.put(ITEMS, item("c"));
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["c"]);
    let said = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(said.contains(&guid(2)) && said.contains("max_message_size"), "{said}");

    base.update(&large, item("small"));
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["small"]);
    onecdc.run(&["status"]).await.expect_code(0);
}

#[tokio::test]
async fn a_table_that_no_queue_takes_holds_up_no_other() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "onecdc.Catalog_Nomenklatura").await;
    let settings = output(&bus.addresses.url, &bus.name, "").replace("Номенклатура", "*");
    let (onecdc, base) = (bus.stand.with_settings(&settings), &bus.stand.base);
    base.put(CUSTOMERS, item("unroutable"));
    for name in ["first", "second"] {
        base.put(ITEMS, item(name));
        onecdc.run(&["sync"]).await.expect_code(1).expect_log("no queue takes");
        assert_eq!(names(&bus.received().await), [name]);
    }
}

#[tokio::test]
async fn a_new_entry_that_a_load_reads_before_its_packet_comes_is_published() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "#").await;
    let (onecdc, base) = (bus.with_output(""), &bus.stand.base);
    base.history(|base| base.put(ITEMS, item("old")));
    base.put(ITEMS, item("new"));
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(names(&bus.received().await), ["new"]);
}

#[tokio::test]
async fn a_new_entry_that_a_load_reads_before_the_watcher_is_published_and_history_is_not() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "#").await;
    let output = output(&bus.addresses.url, &bus.name, "").replace(ITEMS, "*");
    // A document's number, with that of a line. `sale` is a movement.
    let label = |message: &Json| match message["key"]["Ref_Key"].as_str() {
        Some(key) => {
            format!("{}.{}", &key[35..], message["key"]["LineNumber"].as_u64().unwrap_or(0))
        }
        None => "sale".to_owned(),
    };
    let load = async |since: &str| {
        let settings = format!("watch = ['{ORDERS}', '{SALES}']\nsince = '{since}'\n{output}");
        let onecdc = bus.stand.with_nodes(&[], &settings);
        onecdc.run(&["load", ORDERS, SALES]).await.expect_code(0);
        onecdc.run(&["sync"]).await.expect_code(0);
        let mut labels = Vec::from_iter(bus.received().await.iter().map(label));
        labels.sort();
        labels
    };
    let lines = |count: u32| {
        Record::new().rows("Товары", (1..=count).map(|it| Record::new().set("Количество", it)))
    };
    let put = |number, year: u32| {
        let (base, date) = (&bus.stand.base, format!("{year}-06-01T00:00:00"));
        let order = base.put(ORDERS, lines(1).set("Date", &date).set("Ref_Key", guid(number)));
        let sale = Record::new().set("Period", &date).set("Количество", 1);
        base.put(SALES, Record::new().refer("Recorder", &order).rows("RecordSet", [sale]));
        order
    };
    put(1, 2024);
    let known = put(2, 2025);
    assert_eq!(load("2025-01-01").await, [""; 0]);

    put(3, 2025);
    bus.stand.base.update(&known, lines(2));
    assert_eq!(load("2025-01-01").await, ["2.0", "2.1", "2.2", "3.0", "3.1", "sale"]);

    put(4, 2025);
    assert_eq!(load("2024-01-01").await, ["4.0", "4.1", "sale"]);
    bus.stand.expect_objects_replicated(&[ORDERS, SALES]).await;

    // As in a ledger of the first release, under a new output, which gets the changed rows too.
    bus.stand.db.execute("delete from onecdc.onecdc_shortfalls; delete from onecdc_cursors").await;
    put(5, 2025);
    assert_eq!(load("2024-01-01").await, ["2.0", "2.1", "5.0", "5.1", "sale"]);
}

#[tokio::test]
async fn a_packet_with_no_change_moves_no_stamp_where_history_is_sent() {
    let Some(bus) = Bus::new().await else { return };
    bus.client.bind(&bus.name, "#").await;
    let onecdc = bus.with_output("history = true");
    bus.stand.base.put(ITEMS, item("new"));
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    let stamps = "select merged_on from onecdc.\"Catalog_Nomenklatura\"";
    let loaded = bus.stand.db.rows(stamps).await;
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(bus.stand.db.rows(stamps).await, loaded);
    assert_eq!(names(&bus.received().await), ["new"]);
}
