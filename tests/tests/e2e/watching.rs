//! Following a base that has no exchange plan.

use onecdc_sim::{
    Action, Base, CUSTOMERS, Fault, Gate, ITEMS, Key, NODE, ORDERS, Record, Request, SALES, Times,
    Type, Workload,
};
use onecdc_tests::{Output, Program, Stand, wait_until};

use crate::support::*;

const TRADE: &[&str] = &["Catalog_*", "Document_*", "AccumulationRegister_*"];

/// A base with this many orders over three years, which is loaded.
async fn loaded(orders: usize) -> Option<(Stand, Program)> {
    let stand = Stand::new(Base::trading()).await?;
    let mut trade = Workload::new(&stand.base, 1);
    for action in [[Action::AddItem; 30], [Action::AddCustomer; 30]].concat() {
        trade.perform(action);
    }
    trade.seed_orders(orders, 3 * 365);
    let onecdc = watching(&stand, TRADE, "automatic_full_load = false");
    poll(&stand, &onecdc).await;
    Some((stand, onecdc))
}

/// The base's statistics are then those of this poll.
async fn poll(stand: &Stand, onecdc: &Program) -> Output {
    stand.base.reset_stats();
    onecdc.run(&["sync"]).await.expect_code(0)
}

async fn sweep(stand: &Stand, onecdc: &Program) -> Output {
    stand.base.reset_stats();
    onecdc.run(&["sync", "--sweep"]).await.expect_code(0)
}

/// The requests that have asked for whole entries.
fn whole_reads(stand: &Stand) -> Vec<String> {
    let is_partial = |line: &String| {
        ["$select", "$count", "Turnovers", "_RecordType?", "$metadata"]
            .iter()
            .any(|part| line.contains(part))
    };
    stand.base.stats().log.into_iter().filter(|line| !is_partial(line)).collect()
}

#[tokio::test]
async fn every_class_is_loaded_and_then_its_changes_and_deletions_are_found() {
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    let onecdc = watching(&stand, EVERY_CLASS, "automatic_full_load = false\nrecent = '36500d'");
    poll(&stand, &onecdc).await;
    stand.expect_replicated().await;

    let stored = stand.base.snapshot().tables;
    let objects = stand.base.objects().into_iter().filter(|name| stored.contains_key(name));
    let keys: Vec<_> = objects.flat_map(|object| stand.base.keys(&object)).collect();
    keys.iter().for_each(|key| drop(stand.base.update(key, Record::new())));
    poll(&stand, &onecdc).await;
    stand.expect_replicated().await;
    for table in [ITEMS_TABLE, GOODS_TABLE, SALES_TABLE] {
        let numbers = format!("select distinct exchange_message_no from {table}");
        assert_eq!(stand.db.rows(&numbers).await, ["-1"], "{table}");
    }
    onecdc.run(&["verify"]).await.expect_code(0);

    // To lose all five would be a mass deletion.
    let kept = stand.base.keys("InformationRegister_ЗначенияСвойств").remove(0);
    keys.iter().filter(|key| **key != kept).for_each(|key| stand.base.delete(key));
    poll(&stand, &onecdc).await;
    stand.expect_replicated().await;
    assert_eq!(stand.base.stats().requests(Request::Select), 0);
}

#[tokio::test]
async fn an_entry_that_is_saved_with_no_change_is_read_once_and_keeps_its_stamp() {
    let Some((stand, onecdc)) = loaded(0).await else { return };
    let (order, _) = posted_order(&stand.base, &days_ago(3));
    let item = stand.base.keys(ITEMS).remove(0);
    poll(&stand, &onecdc).await;
    let stamps = async || {
        let tables = [ITEMS_TABLE, ORDERS_TABLE, GOODS_TABLE, SALES_TABLE];
        let tables = tables.map(|table| format!("select xmin::text, merged_on from {table}"));
        stand.db.rows(&format!("{} order by 1, 2", tables.join(" union "))).await
    };
    let before = stamps().await;

    stand.base.transaction(|base| (base.touch(&item), base.touch(&order)));
    for times in [1, 0] {
        sweep(&stand, &onecdc).await;
        for (object, key) in [(ITEMS, &item), (ORDERS, &order)] {
            let is_its = |line: &&String| line.starts_with(object) && line.contains(key.guid());
            assert_eq!(stand.base.stats().log.iter().filter(is_its).count(), times, "{object}");
        }
    }

    // A load must neither forget a version that was noted, nor leave a new one to the sweep.
    stand.base.touch(&item);
    onecdc.run(&["load", ITEMS, ORDERS]).await.expect_code(0);
    sweep(&stand, &onecdc).await;
    assert_eq!(whole_reads(&stand), [""; 0]);
    assert_eq!(stamps().await, before);
}

/// Orders that no poll compares, each with its record set.
fn old_orders(stand: &Stand) -> [(Key, Key); 3] {
    [300, 301, 302].map(|days| posted_order(&stand.base, &days_ago(days)))
}

/// Changes no total, but gives the movements another `VERSION`.
fn post_again(stand: &Stand, (order, set): &(Key, Key)) {
    [order, set].into_iter().for_each(|key| drop(stand.base.update(key, Record::new())));
}

#[tokio::test]
async fn the_load_command_reads_documents_before_their_watched_movements() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    old_orders(&stand);
    let onecdc = watching(&stand, &[ORDERS, SALES], "");
    onecdc.run(&["load", SALES, ORDERS]).await.expect_code(0);
    let log = stand.base.stats().log;
    let of_movements = log.iter().position(|line| line.starts_with(SALES));
    assert!(log.iter().rposition(|line| line.starts_with(ORDERS)) < of_movements, "{log:#?}");
    poll(&stand, &onecdc).await;
    assert_eq!(whole_reads(&stand), [""; 0]);
}

#[tokio::test]
async fn movements_that_were_loaded_before_their_documents_are_read_again_by_one_filter() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let orders = old_orders(&stand);
    poll(&stand, &watching(&stand, &[SALES], "")).await;
    post_again(&stand, &orders[0]);
    poll(&stand, &watching(&stand, &[ORDERS, SALES], "")).await;
    stand.expect_objects_replicated(&[ORDERS, SALES]).await;
    let reads = whole_reads(&stand);
    assert_eq!(reads.iter().filter(|line| line.starts_with(SALES)).count(), 1, "{reads:#?}");
}

/// The first `stored` of 30 documents are in the replica before the race.
async fn expect_overtaken_movements_read_again(is_typed: bool, stored: usize) {
    const STOCK: &str = "AccumulationRegister_Запасы";
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let register = onecdc_sim::Object::new(STOCK);
    let register = if is_typed { register } else { register.single_recorder(ORDERS) };
    stand.base.behave(|behaviour| behaviour.recorder_links = false);
    stand.base.define(register.resource("Количество", Type::Number));
    let post = |_| {
        let order = stand.base.put(ORDERS, order(&days_ago(300), 1));
        let set = match is_typed {
            true => Record::new().refer("Recorder", &order),
            false => Record::new().set("Recorder_Key", order.guid()),
        };
        let row = Record::new().set("Period", days_ago(300));
        (order, stand.base.put(STOCK, set.rows("RecordSet", [row])))
    };
    let (onecdc, gate) = (watching(&stand, &[ORDERS, STOCK], ""), Gate::new());
    let mut orders = Vec::from_iter((0..stored).map(post));
    if stored > 0 {
        onecdc.run(&["load", ORDERS]).await.expect_code(0);
    }
    orders.extend((stored..30).map(post));
    stand.base.inject(Request::Query, Times::Once, Fault::HoldAfter(gate.clone()));
    let loading = onecdc.spawn(&["load", STOCK]);
    gate.reached().await;
    orders.iter().for_each(|posted| post_again(&stand, posted));
    onecdc.run(&["load", ORDERS]).await.expect_code(0);
    gate.release();
    loading.wait().await.expect_code(0);
    // No stop can part a request from the page whose own transaction has made it.
    let requests = "onecdc.onecdc_rereads as request join onecdc.onecdc_confirmations as page
        using (entry_id) where request.xmin = page.xmin";
    assert!(stand.db.count(requests).await > 20, "{is_typed} {stored}");
    poll(&stand, &onecdc).await;
    stand.expect_objects_replicated(&[ORDERS, STOCK]).await;
}

#[tokio::test]
async fn movements_that_a_document_overtakes_on_their_way_are_read_again() {
    tokio::join!(
        expect_overtaken_movements_read_again(true, 0),
        expect_overtaken_movements_read_again(false, 0),
        expect_overtaken_movements_read_again(false, 20),
    );
}

#[tokio::test]
async fn a_poll_sees_the_recent_part_and_what_leaves_it_and_a_sweep_sees_the_rest() {
    let Some((stand, onecdc)) = loaded(0).await else { return };
    let [old, moved, deleted] = [300, 5, 6].map(|days| posted_order(&stand.base, &days_ago(days)));
    sweep(&stand, &onecdc).await;
    stand.expect_replicated().await;

    let sale = Record::new().set("Period", days_ago(200));
    stand.base.update(&moved.0, Record::new().set("Date", days_ago(200)));
    stand.base.put(SALES, record_set(&moved.0, [sale]));
    stand.base.transaction(|base| (base.delete(&deleted.0), base.delete(&deleted.1)));
    poll(&stand, &onecdc).await;
    stand.expect_replicated().await;

    stand.base.update(&old.0, Record::new().set("Комментарий", "задним числом"));
    poll(&stand, &onecdc).await;
    assert_eq!(cells(&stand, r#""Kommentarij""#, ORDERS_TABLE, &old.0).await, "NULL");
    sweep(&stand, &onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn totals_find_movements_that_were_rewritten_alone_and_a_quiet_sweep_reads_nothing_whole() {
    let Some((stand, onecdc)) = loaded(800).await else { return };
    sweep(&stand, &onecdc).await;
    assert_eq!(whole_reads(&stand), [""; 0]);
    assert!(!stand.base.stats().log.iter().any(|line| line.contains("_RecordType?")));

    let sets = stand.base.keys(SALES);
    let [item, customer] = [ITEMS, CUSTOMERS].map(|object| stand.base.put(object, Record::new()));
    let rewrite = |place: usize, field: &str, value: &str| {
        let mut rows = stand.base.get(&sets[place]).unwrap().section("RecordSet").to_vec();
        rows[0] = rows[0].clone().set(field, value);
        stand.base.update(&sets[place], Record::new().rows("RecordSet", rows));
    };
    rewrite(0, "Номенклатура_Key", item.guid());
    rewrite(1, "Контрагент_Key", customer.guid());
    rewrite(2, "Сумма", "0.01");
    sweep(&stand, &onecdc).await;
    stand.expect_replicated().await;
    let served = stand.base.stats().rows_served;
    assert!(served < 3000, "{served} rows were sent, and the register has 4000");

    // Every row now has another `VERSION`, which is neither a dimension nor a resource.
    stand.base.update(&sets[3], Record::new());
    sweep(&stand, &onecdc).await;
    assert_eq!(stand.differences().await.len(), 5);
    onecdc.run(&["verify", SALES]).await.expect_code(3);
    onecdc.run(&["verify", "--repair", SALES]).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn an_emptied_or_swapped_base_flags_nothing() {
    let Some((stand, onecdc)) = loaded(120).await else { return };
    let objects = [ITEMS, CUSTOMERS, ORDERS, SALES];
    objects.iter().flat_map(|object| stand.base.keys(object)).for_each(|it| stand.base.delete(&it));
    for strangers in [0, 120] {
        Workload::new(&stand.base, 2).seed_orders(strangers, 3 * 365);
        for command in [
            &["verify", "--repair"][..],
            &["verify", "--repair", "--counts", ITEMS],
            &["verify", "--repair", "--totals"],
            &["sync"],
            &["sync", "--sweep"],
        ] {
            onecdc.run(command).await.expect_code(1).expect_log("--allow-mass-deletion");
            for table in [ITEMS_TABLE, ORDERS_TABLE, GOODS_TABLE, SALES_TABLE] {
                assert_eq!(flagged(&stand, table).await, 0, "{table}");
            }
        }
    }
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains("--allow-mass-deletion"), "{status}");

    let allow = [&["load", "--allow-mass-deletion"][..], &objects].concat();
    onecdc.run(&allow).await.expect_code(0);
    sweep(&stand, &onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn an_object_that_cannot_be_read_is_shown_as_failing_and_the_others_go_on() {
    let Some((stand, onecdc)) = loaded(5).await else { return };
    stand.base.alter(CUSTOMERS, |customers| customers.readable(false));
    stand.base.alter(SALES, |sales| sales.restricted(true));
    stand.base.put(ITEMS, item("Стол"));
    posted_order(&stand.base, &days_ago(1));
    onecdc.run(&["sync"]).await.expect_code(1).expect_log("Нарушение прав доступа");
    stand.expect_objects_replicated(&[ITEMS, ORDERS]).await;
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    let failing = status.lines().filter(|line| line.contains("failing"));
    let failing = Vec::from_iter(failing.filter_map(|line| line.split_whitespace().nth(1)));
    assert_eq!(failing, ["watch", SALES, CUSTOMERS], "{status}");

    stand.base.alter(CUSTOMERS, |customers| customers.readable(true));
    stand.base.alter(SALES, |sales| sales.restricted(false));
    poll(&stand, &onecdc).await;
    stand.expect_replicated().await;
    onecdc.run(&["status"]).await.expect_code(0);
}

#[tokio::test]
async fn a_pattern_that_matches_nothing_is_refused() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = watching(&stand, &[ITEMS, "Documnet_*"], "");
    onecdc.run(&["sync"]).await.expect_code(2).expect_log("Documnet_* matches no object");
    onecdc.spawn(&["run"]).wait_for_log("Documnet_* matches no object").await;
    assert_eq!(stand.base.stats().requests(Request::Query), 0);
}

#[tokio::test]
async fn an_entry_that_cannot_be_stored_is_parked_and_not_read_again_until_it_changes() {
    let Some((stand, onecdc)) = loaded(0).await else { return };
    let wrong = stand.base.put(ITEMS, item("Стол").set("Цена", "12,5x"));
    stand.base.put(ITEMS, item("Стул"));
    onecdc.run(&["sync"]).await.expect_code(3);
    assert_eq!((stand.db.count(OPEN_LETTERS).await, stand.db.count(ITEMS_TABLE).await), (1, 31));
    stand.base.reset_stats();
    onecdc.run(&["sync"]).await;
    assert_eq!(whole_reads(&stand), [""; 0]);

    stand.base.update(&wrong, Record::new().set("Цена", "12.5"));
    poll(&stand, &onecdc).await;
    stand.expect_replicated().await;
    assert_eq!(stand.db.count(OPEN_LETTERS).await, 0);
}

#[tokio::test]
async fn a_new_attribute_and_a_new_object_are_followed() {
    let Some((stand, onecdc)) = loaded(5).await else { return };
    stand.base.alter(ITEMS, |items| items.attribute("Объём", Type::Number));
    stand.base.define(onecdc_sim::Object::new("Catalog_Склады"));
    stand.base.put("Catalog_Склады", item("Главный"));
    stand.base.put(ITEMS, item("Шкаф").set("Объём", 2));
    poll(&stand, &onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_node_and_watching_fill_one_replica() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.restrict_node(NODE, &[ORDERS, CUSTOMERS]);
    let onecdc = stand.with_settings(&format!("watch = ['{ITEMS}', '{SALES}', '{CUSTOMERS}']"));
    let mut trade = Workload::new(&stand.base, 1);
    for _ in 0..3 {
        trade.steps(40);
        sweep(&stand, &onecdc).await;
        stand.expect_replicated().await;
    }
    assert_eq!(stand.base.node(NODE).registered, 0);
}

#[tokio::test]
async fn watched_movements_follow_a_document_that_a_node_or_a_repair_brings() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.restrict_node(NODE, &[ORDERS]);
    Workload::new(&stand.base, 1).seed_orders(150, 1000);
    let onecdc = stand.with_settings(&format!("watch = ['{SALES}']\nload = ['{ORDERS}']"));
    poll(&stand, &onecdc).await;

    // Posting again changes no total, but gives the movements another `VERSION`.
    let order = Workload::new(&stand.base, 2).perform(Action::PostOrder);
    poll(&stand, &onecdc).await;
    stand.expect_objects_replicated(&[ORDERS, SALES]).await;
    let changed = format!("{SALES_TABLE} where exchange_message_no = -1");
    assert_eq!((stand.db.count(&changed).await, stand.base.node(NODE).registered), (5, 0));

    stand.base.restrict_node(NODE, &[]);
    assert_ne!(Workload::new(&stand.base, 3).perform(Action::PostOrder), order);
    onecdc.run(&["verify", "--repair", ORDERS]).await.expect_code(0);
    poll(&stand, &onecdc).await;
    stand.expect_objects_replicated(&[ORDERS, SALES]).await;
}

#[tokio::test]
async fn files_in_a_register_are_listed_a_few_at_a_time_and_only_by_a_sweep() {
    const FILES: &str = "InformationRegister_Файлы";
    let Some(stand) = Stand::new(Base::empty()).await else { return };
    let register = onecdc_sim::Object::new(FILES).dimension("Номер", Type::Int32);
    stand.base.define(register.resource("Файл", Type::Storage));
    let put = |number: u32, letter: &str| {
        let file =
            Record::new().set("Номер", number).set("Файл_Base64Data", letter.repeat(400_000));
        stand.base.put(FILES, file);
    };
    (0..50).for_each(|number| put(number, "A"));
    let onecdc = watching(&stand, &[FILES], "");
    poll(&stand, &onecdc).await;

    put(37, "B");
    poll(&stand, &onecdc).await;
    assert_eq!(whole_reads(&stand), [""; 0]);
    assert!(!stand.base.stats().log.iter().any(|line| line.contains("Base64")));
    sweep(&stand, &onecdc).await;
    assert!(stand.differences().await.is_empty());
    let top = |line: &String| line.split("$top=").nth(1)?.split('&').next()?.parse::<u32>().ok();
    let tops = Vec::from_iter(stand.base.stats().log.iter().filter_map(top));
    assert!(tops.len() > 2 && tops.iter().all(|top| *top <= 21), "{tops:?}");
}

#[tokio::test]
async fn a_standby_takes_over_the_watching_and_marts_follow() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let mart = [("names", format!(r#"select "Description" as name from {ITEMS_TABLE}"#))];
    let onecdc = with_marts(&stand, "", "name", &mart);
    let settings = watching(&stand, TRADE, &format!("{BRISK}sweep = '1s'\n[marts]"));
    let [from, to] = [&settings, &onecdc].map(|program| program.folder().join("onecdc.toml"));
    std::fs::copy(from, to).unwrap();
    let names = async || stand.db.try_rows("table marts.names").await.unwrap_or_default().len();

    stand.base.put(ITEMS, item("Стол"));
    let first = onecdc.spawn(&["run"]);
    wait_until("the load", async || names().await == 1).await;
    let second = onecdc.spawn(&["run"]);
    second.wait_for_log("standing by: the source is watched").await;
    stand.base.put(ITEMS, item("Стул"));
    wait_until("a poll", async || names().await == 2).await;

    drop(first);
    stand.base.put(ITEMS, item("Шкаф"));
    posted_order(&stand.base, &days_ago(500));
    wait_until("a sweep", async || names().await == 3 && stand.differences().await.is_empty())
        .await;
}
