//! What starts a load, and what it may flag.

use onecdc_sim::{
    Base, CUSTOMERS, Fault, Gate, ITEMS, ORDERS, Record, Request, SALES, Times, Workload,
};
use onecdc_tests::{Stand, wait_until};

use crate::support::*;

#[tokio::test]
async fn an_object_is_loaded_when_it_first_shows_up_and_only_then() {
    let Some(stand) = with_history(100).await else { return };
    stand.base.put(CUSTOMERS, item("Заря"));
    drain(&stand.onecdc).await;
    assert_eq!(stand.base.stats().requests(Request::Query), 0);

    let automatic = stand.onecdc.without("ONECDC_AUTOMATIC_FULL_LOAD");
    stand.base.put(ITEMS, item("Стол"));
    drain(&automatic).await;
    stand.expect_objects_replicated(&[ITEMS]).await;
    stand.base.reset_stats();
    stand.base.put(ITEMS, item("Стул"));
    drain(&automatic).await;
    assert_eq!(stand.base.stats().requests(Request::Query), 0);
}

#[tokio::test]
async fn a_first_load_does_not_scan_its_table_for_each_page() {
    const ROWS: usize = 60_000;
    /// A scan may also walk a whole index.
    const READ: &str = "seq_tup_read + (select sum(idx_tup_read) from pg_stat_user_indexes as own
        where own.relid = pg_stat_user_tables.relid)";
    let Some(stand) = feed_only(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).seed_sales(ROWS);
    stand.with_nodes(&[], "page_size = '2MB'").run(&["load", SALES]).await.expect_code(0);
    // A session reports its counts when it ends.
    let count = async |counts: &str, table: &str| {
        let sql = format!("select {counts} from pg_stat_user_tables where relname = '{table}'");
        stand.db.text(&sql).await.parse::<usize>().unwrap()
    };
    let sales = "AccumulationRegister_Prodazhi";
    wait_until("the counts", async || count("n_tup_ins", sales).await == ROWS).await;
    for table in [sales, "onecdc_confirmations"] {
        let (rows, read) = (count("n_tup_ins", table).await, count(READ, table).await);
        assert!(read < 10 * rows, "{read} rows of {table} were scanned, and it has {rows}");
    }
}

#[tokio::test]
async fn patterns_and_the_flag_in_the_database_start_loads_with_no_exchange_plan() {
    let Some(stand) = with_history(100).await else { return };
    let onecdc = stand.with_nodes(&[], "load = [\"catalog_*\"]");
    drain(&onecdc).await;
    stand.expect_objects_replicated(&[ITEMS, CUSTOMERS]).await;

    stand.base.history(|base| base.put(ITEMS, item("Стол")));
    let wanted = "onecdc.onecdc_metadata_objects where full_load_is_required";
    stand
        .db
        .execute(&format!(
            "update onecdc.onecdc_metadata_objects set full_load_is_required = true
         where object_full_name = '{ITEMS}'"
        ))
        .await;
    assert_eq!(drain(&onecdc).await.stdout.matches("load ").count(), 1);
    stand.expect_objects_replicated(&[ITEMS]).await;
    assert_eq!(stand.db.count(wanted).await, 0);
    assert_eq!(
        stand
            .db
            .count(
                "onecdc.onecdc_replicator_log where type = 'full' and object like '%Номенклатура'"
            )
            .await,
        2
    );
    assert_eq!(stand.base.stats().requests(Request::Nodes), 0);
}

#[tokio::test]
async fn rows_that_are_gone_are_flagged_whether_or_not_1c_says_so() {
    for iis_replaces_errors in [false, true] {
        let Some(stand) = with_history(200).await else { return };
        stand.base.behave(|behaviour| behaviour.iis_replaces_errors = iis_replaces_errors);
        let load = ["load", "Catalog_*", ORDERS, "AccumulationRegister_Prodazhi"];
        stand.onecdc.run(&load).await.expect_code(0);
        for object in [ITEMS, ORDERS, SALES] {
            let keys = stand.base.keys(object);
            stand.base.history(|base| keys[..3].iter().for_each(|key| base.delete(key)));
        }
        let as_in_queries =
            ["load", "справочник.*", "Документ.ЗаказКлиента", "РегистрНакопления.Продажи"];
        stand.onecdc.run(&as_in_queries).await.expect_code(0);
        stand.expect_replicated().await;

        stand.base.reset_stats();
        stand.onecdc.run(&["verify", "--counts", "Catalog_*", "Document_*"]).await;
        assert_eq!(stand.base.stats().requests(Request::Metadata), 1);
    }
}

#[tokio::test]
async fn a_period_flags_only_its_own_and_not_what_moved_out() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let days = [
        "2025-01-31T23:59:59",
        "2025-02-01T00:00:00",
        "2025-02-28T23:59:59",
        "2025-02-10T00:00:00",
    ];
    let [earlier, gone, moved, _kept] =
        stand.base.history(|base| days.map(|day| base.put(ORDERS, order(day, 2))));
    let february = ["load", ORDERS, "--from", "01.02.2025", "--to", "2025-02-28"];
    stand.onecdc.run(&february).await.expect_code(0);
    assert_eq!(stand.db.count(ORDERS_TABLE).await, 3);
    stand.onecdc.run(&["load", ORDERS]).await.expect_code(0);

    stand.base.history(|base| {
        base.delete(&earlier);
        base.delete(&gone);
        base.update(&moved, Record::new().set("Date", "2025-06-01T00:00:00"));
    });
    stand.onecdc.run(&february).await.expect_code(0);
    let states =
        format!(r#"select "Date"::date, is_deleted_or_empty from {ORDERS_TABLE} order by 1"#);
    let expected = ["2025-01-31|f", "2025-02-01|t", "2025-02-10|f", "2025-06-01|f"];
    assert_eq!(stand.db.rows(&states).await, expected);
    assert_eq!(flagged(&stand, GOODS_TABLE).await, 2);
}

#[tokio::test]
async fn a_load_that_would_flag_most_of_a_table_asks_first() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let keys: Vec<_> = (0..20).map(|n| stand.base.put(ITEMS, item(&n.to_string()))).collect();
    drain(&stand.onecdc).await;
    stand.base.history(|base| keys[2..].iter().for_each(|key| base.delete(key)));
    expect_one_error(
        &stand.onecdc.run(&["load", ITEMS]).await.expect_code(1),
        "--allow-mass-deletion",
    );
    assert_eq!(flagged(&stand, ITEMS_TABLE).await, 0);

    // If a larger base's entries were stored, the next load would lose less than half.
    stand.base.history(|base| (0..30).for_each(|_| _ = base.put(ITEMS, item("Чужой"))));
    for _ in 0..2 {
        stand.onecdc.run(&["load", ITEMS]).await.expect_code(1).expect_log("--allow-mass-deletion");
    }
    assert_eq!((stand.db.count(ITEMS_TABLE).await, flagged(&stand, ITEMS_TABLE).await), (20, 0));
    stand.onecdc.run(&["load", "--allow-mass-deletion", ITEMS]).await.expect_code(0);
    assert_eq!(flagged(&stand, ITEMS_TABLE).await, 18);
}

#[tokio::test]
async fn a_base_that_shares_a_few_entries_or_refuses_one_key_is_still_another() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let keys: Vec<_> = (0..20).map(|n| stand.base.put(ITEMS, item(&n.to_string()))).collect();
    drain(&stand.onecdc).await;
    stand.base.history(|base| {
        keys[6..].iter().for_each(|key| base.delete(key));
        (0..30).for_each(|_| _ = base.put(ITEMS, item("Чужой")));
    });
    for _ in 0..2 {
        stand.base.inject(Request::ByKey, Times::Once, Fault::xml_error(400, 0, "Ошибка"));
        stand.onecdc.run(&["load", ITEMS]).await.expect_code(1).expect_log("--allow-mass-deletion");
    }
    assert_eq!((stand.db.count(ITEMS_TABLE).await, flagged(&stand, ITEMS_TABLE).await), (20, 0));
}

#[tokio::test]
async fn a_load_goes_on_if_some_entries_are_gone_or_1c_will_not_answer_by_key() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let put =
        |date, count| Vec::from_iter((0..count).map(|_| stand.base.put(ORDERS, order(date, 1))));
    let (_, recent) = (put("2020-01-01T00:00:00", 8), put("2025-01-01T00:00:00", 12));
    drain(&stand.onecdc).await;
    stand.base.history(|base| {
        recent[..8].iter().for_each(|key| base.delete(key));
        base.put(ORDERS, order("2025-01-01T00:00:00", 1));
    });
    stand.onecdc.run(&["load", ORDERS, "--from", "2025-01-01"]).await.expect_code(0);
    assert_eq!(flagged(&stand, ORDERS_TABLE).await, 8);

    stand.base.history(|base| base.put(ORDERS, order("2025-01-01T00:00:00", 1)));
    stand.base.inject(Request::ByKey, Times::Always, Fault::xml_error(400, 0, "Ошибка"));
    stand.base.behave(|behaviour| behaviour.filter = false);
    stand.onecdc.run(&["load", ORDERS]).await.expect_code(0);
    assert_eq!(stand.db.count(ORDERS_TABLE).await, 22);
}

#[tokio::test]
async fn a_swapped_base_flags_nothing_that_is_stored_before_since() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let old = [(); 6].map(|()| stand.base.put(ORDERS, order("2020-01-01T00:00:00", 1)));
    drain(&stand.onecdc).await;
    stand.base.history(|base| {
        old.iter().for_each(|key| base.delete(key));
        (0..10).for_each(|_| _ = base.put(ORDERS, order("2025-06-01T00:00:00", 1)));
    });
    let onecdc = stand.with_settings("since = '2025-01-01'");
    onecdc.run(&["load", ORDERS]).await.expect_code(1).expect_log("--allow-mass-deletion");
    assert_eq!((stand.db.count(ORDERS_TABLE).await, flagged(&stand, ORDERS_TABLE).await), (6, 0));
}

#[tokio::test]
async fn the_feed_beats_a_page_that_was_read_earlier() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let [edited, deleted] =
        stand.base.history(|base| ["А", "Б"].map(|name| base.put(ITEMS, item(name))));
    let gate = Gate::new();
    stand.base.inject(Request::Query, Times::Once, Fault::HoldAfter(gate.clone()));
    let loading = stand.onecdc.spawn(&["load", ITEMS]);
    gate.reached().await;
    stand.base.update(&edited, item("Новее"));
    stand.base.delete(&deleted);
    stand.onecdc.with("ONECDC_MODE", "once").run(&[]).await.expect_code(0);
    gate.release();
    loading.wait().await.expect_code(0);
    let names = format!(r#"select "Description" from {ITEMS_TABLE}"#);
    assert_eq!(stand.db.rows(&names).await, ["Новее"]);
}

#[tokio::test]
async fn one_bad_object_is_explained_flags_nothing_and_stops_no_other() {
    let Some(stand) = with_history(100).await else { return };
    stand.onecdc.run(&["load", ORDERS]).await.expect_code(0);
    let flagged_before = flagged(&stand, ORDERS_TABLE).await;
    let check = async |name: &str, code: i32, words: &str| {
        stand.base.history(|base| base.put(ITEMS, item(words)));
        let output = stand.onecdc.run(&["load", name, ITEMS]).await.expect_code(code);
        expect_one_error(&output, words);
        stand.expect_objects_replicated(&[ITEMS]).await;
        assert_eq!(flagged(&stand, ORDERS_TABLE).await, flagged_before);
    };
    check("Document_ЗаказКлиенту", 2, "Did you mean Document_ЗаказКлиента?").await;
    check("Документ.ЗаказКлиенту", 2, "Did you mean Document_ЗаказКлиента?").await;
    check("Document_ZakazKlienta_Tovary", 2, "name its owner, Document_ЗаказКлиента").await;
    stand.base.alter(ORDERS, |orders| orders.readable(false));
    check(ORDERS, 1, "the right to read").await;
    stand.base.alter(ORDERS, |orders| orders.readable(true).published(false));
    check(ORDERS, 1, "standard OData interface").await;
}

#[tokio::test]
async fn a_maintenance_page_is_never_an_empty_object() {
    let Some(stand) = with_history(50).await else { return };
    stand.onecdc.run(&["load", ITEMS]).await.expect_code(0);
    for request in [Request::Query, Request::Count] {
        stand.base.inject(request, Times::Always, Fault::html(200, "Идёт обновление"));
        stand.onecdc.run(&["load", ITEMS]).await.expect_code(1).expect_log("Идёт обновление");
        stand.expect_objects_replicated(&[ITEMS]).await;
    }
}

#[tokio::test]
async fn postings_get_their_subconto_from_the_feed_and_from_loads() {
    let postings = "AccountingRegister_Хозрасчетный";
    for (subconto_skip, command) in
        [(false, &["sync"][..]), (false, &["load", postings]), (true, &["load", postings])]
    {
        let Some(stand) = Stand::new(Base::every_class()).await else { return };
        stand.base.behave(|b| (b.subconto_skip, b.iis_url_limits) = (subconto_skip, true));
        let onecdc = stand.with_settings("subconto = true\nautomatic_full_load = false");
        onecdc.run(command).await.expect_code(0);
        let rows = r#"select * from onecdc."AccountingRegister_Khozraschetnyj""#;
        let posting = &stand.db.json(rows).await[0];
        let [customer, item] = [CUSTOMERS, ITEMS].map(|object| stand.base.keys(object).remove(0));
        let debit =
            serde_json::json!({"Контрагенты": {"value": customer.guid(), "type": CUSTOMERS}});
        assert_eq!(posting["ExtDimensionsDr"], debit);
        let (kind, credit) = posting["ExtDimensionsCr"].as_object().unwrap().iter().next().unwrap();
        assert!(uuid::Uuid::parse_str(kind).is_ok(), "{kind}");
        assert_eq!(credit["value"], item.guid());
        onecdc.run(&["verify", postings]).await.expect_code(0);
    }
}

#[tokio::test]
async fn loads_and_the_feed_agree_on_a_base_that_never_rests() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let mut trade = Workload::new(&stand.base, 5);
    trade.history(600);
    let trading = trade.spawn(100);
    let onecdc =
        stand.with_settings(&format!("{BRISK}page_size = \"60KB\"\nrequests_per_second = 1000"));
    let _running = onecdc.spawn(&["run"]);
    onecdc.run(&["load", "Catalog_*", ORDERS, SALES]).await.expect_code(0);
    drop(trading);
    await_replicated(&stand).await;
}

#[tokio::test]
async fn the_subconto_of_one_busy_second_are_read_once_and_a_flaw_parks_only_its_entry() {
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    let postings = "AccountingRegister_Хозрасчетный";
    let model =
        stand.base.get(&stand.base.keys(postings)[0]).unwrap().section("RecordSet")[0].clone();
    let put = |row: Record, lines: usize| {
        let recorder = stand.base.put(ORDERS, Record::new());
        stand.base.put(postings, record_set(&recorder, vec![row; lines]));
    };
    (0..100).for_each(|_| put(model.clone(), 30));
    put(model.clone().set("Сумма", "12,5x"), 1);
    put(model.set("ExtDimensionTypeDr1_Key", "not a GUID"), 1);
    stand
        .with_settings("subconto = true\nautomatic_full_load = false")
        .run(&["sync"])
        .await
        .expect_code(3);
    let filled =
        r#"onecdc."AccountingRegister_Khozraschetnyj" where "ExtDimensionsDr" ? 'Контрагенты'"#;
    assert_eq!((stand.db.count(filled).await, stand.db.count(OPEN_LETTERS).await), (3001, 2));
    assert_eq!(stand.base.stats().requests(Request::VirtualTable), 1);
}
