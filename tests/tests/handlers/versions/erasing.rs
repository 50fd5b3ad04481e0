//! `onecdc purge` and `onecdc objects drop`.

use std::fs;
use std::sync::{Arc, Mutex};

use onecdc_sim::{Base, CUSTOMERS, Key, ORDERS, Object, Record, SALES, Type};
use onecdc_tests::{Program, Stand, wait_until};
use serde_json::json;

use super::*;

const CUSTOMERS_TABLE: &str = r#"onecdc."Catalog_Kontragenty""#;
const MARTS: [(&str, &str); 4] = [
    (
        "names",
        r#"-- key: name
        select "Description" as name, min("INN") as tax from onecdc."Catalog_Kontragenty"
        where not is_deleted_or_empty group by 1"#,
    ),
    ("taxes", "-- key: tax\nselect tax, count(*), max(name) from marts.names group by 1"),
    (
        "contacts",
        r#"-- key: id, line
        select "Ref_Key" as id, "LineNumber" as line, "Predstavlenie" as text, rank() over (order by "Predstavlenie")
        from onecdc."Catalog_Kontragenty_KontaktnayaInformatsiya""#,
    ),
    (
        "former_names",
        r#"-- key: name
        select distinct "Description" as name from onecdc_versions."Catalog_Kontragenty""#,
    ),
];

/// The changes that a webhook has got.
#[derive(Clone, Default)]
struct Received(Arc<Mutex<Vec<Value>>>);

impl Received {
    /// Also gives the settings of an output that sends these tables to it.
    async fn start(tables: &str) -> (Self, String) {
        let received = Self::default();
        let changes = received.0.clone();
        let receive = move |body: String| async move {
            let body: Value = serde_json::from_str(&body).unwrap();
            changes.lock().unwrap().extend(body["changes"].as_array().unwrap().clone());
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let router = axum::Router::new().route("/", axum::routing::post(receive));
        tokio::spawn(axum::serve(listener, router).into_future());
        (received, format!("[outputs.out]\nwebhook = 'http://{address}/'\ntables = {tables}\n"))
    }

    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn with_marts(onecdc: Program, marts: &[(&str, &str)]) -> Program {
    let folder = onecdc.folder().join("marts");
    fs::create_dir(&folder).unwrap();
    for (name, query) in marts {
        fs::write(folder.join(format!("{name}.sql")), query).unwrap();
    }
    onecdc
}

/// Each of its texts begins with `word`.
fn customer(word: &str, edit: u32) -> Record {
    let contact = |line| Record::new().set("Представление", format!("{word}-phone-{edit}-{line}"));
    (Record::new().set("Description", format!("{word}-name-{edit}")))
        .set("ИНН", format!("{word}-tax-{edit}"))
        .rows("КонтактнаяИнформация", (edit..4).map(contact))
}

/// Two customers with earlier versions, of whom the first is to be purged.
async fn two_customers(stand: &Stand, onecdc: &Program) -> Key {
    let keys = ["secret", "other"].map(|word| (word, stand.base.put(CUSTOMERS, customer(word, 1))));
    sync(onecdc).await;
    keys.iter().for_each(|(word, key)| _ = stand.base.update(key, customer(word, 2)));
    sync(onecdc).await;
    keys[0].1.clone()
}

async fn set_enabled(stand: &Stand, handler: &str, is_enabled: bool) {
    let set = format!(
        "update onecdc.onecdc_handlers set enabled = {is_enabled} where name = '{handler}'"
    );
    stand.db.execute(&set).await;
}

#[tokio::test]
async fn after_a_purge_no_dump_holds_the_entrys_text_and_1c_does_not_bring_it_back() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (received, output) = Received::start("['onecdc.Catalog_Kontragenty', 'marts.names']").await;
    let onecdc = with_marts(stand.with_settings(&format!("{KEEP_ALL}[marts]\n{output}")), &MARTS);
    let base = &stand.base;
    base.alter(CUSTOMERS, |it| {
        it.attribute("Прежнее", Type::String).attribute("Долг", Type::Number)
    });
    let key = two_customers(&stand, &onecdc).await;
    base.update(&key, Record::new().set("Прежнее", "secret-former"));
    sync(&onecdc).await;
    base.alter(CUSTOMERS, |it| it.without("Прежнее"));
    base.update(&key, Record::new().set("Долг", "secret-debt"));
    onecdc.run(&["sync", "--until-empty"]).await.expect_code(3);
    let before = dump(&stand);
    for text in ["secret-name-1", "secret-phone-2-3", "secret-former", "secret-debt"] {
        assert!(before.contains(text), "{text} was never stored");
    }

    let purge = ["purge", CUSTOMERS, key.guid()];
    onecdc.run(&purge).await.expect_code(2).expect_log("dead letters: 1").expect_log("--yes");
    assert!(dump(&stand).contains("secret-name-2"));
    received.take();
    let report = onecdc.run(&[&purge[..], &["--yes"]].concat()).await.expect_code(0).stdout;
    assert!(report.contains("Not reached") && report.contains("backups"), "{report}");
    let after = dump(&stand);
    expect_nowhere(&after, "secret-");
    assert!(after.contains("other-name-1") && after.contains("other-phone-2-3"));
    let sent =
        received.take().into_iter().map(|it| json!([it["key"], it["is_deleted"]]).to_string());
    let mut sent = Vec::from_iter(sent);
    sent.sort();
    let deletions =
        [json!([{"Ref_Key": key.guid()}, true]), json!([{"name": "secret-name-2"}, true])];
    assert_eq!(sent, deletions.map(|it| it.to_string()));
    assert_eq!(stand.db.rows("select * from marts.taxes").await, ["other-tax-2|1|other-name-2"]);
    onecdc.run(&["versions", CUSTOMERS, key.guid()]).await.expect_code(1).expect_log("was purged");

    base.update(&key, customer("secret", 3));
    sync(&onecdc).await;
    base.update(&key, Record::new().set("Долг", 1));
    sync(&onecdc).await;
    for command in
        [&["load", CUSTOMERS][..], &["verify", CUSTOMERS], &["verify", "--counts", CUSTOMERS]]
    {
        onecdc.run(command).await.expect_code(0);
    }
    expect_nowhere(&dump(&stand), "secret-");
    assert_eq!(received.take(), [] as [Value; 0]);

    stand.db.execute("delete from onecdc.onecdc_purged").await;
    onecdc.run(&["load", CUSTOMERS]).await.expect_code(0);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_watcher_does_not_bring_back_what_was_purged() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = watching(&stand, KEEP_ALL);
    let [order, _] = [987_654_321, 1].map(|quantity| post(&stand.base, None, JANUARY, &[quantity]));
    let key = two_customers(&stand, &onecdc).await;
    onecdc.run(&["purge", CUSTOMERS, key.guid(), "--yes"]).await.expect_code(0);
    let purged = ask(&onecdc, &["purge", ORDERS, order.guid(), "--yes"], 0).await;
    assert!(purged["out_of_reach"].to_string().contains(SALES), "{purged}");
    onecdc.run(&["purge", SALES, order.guid(), "--yes"]).await.expect_code(0);
    sync(&onecdc).await;
    stand.base.update(&key, customer("secret", 3));
    post(&stand.base, Some(&order), MARCH, &[987_654_321, 2]);
    sync(&onecdc).await;
    onecdc.run(&["verify"]).await.expect_code(0);
    let after = dump(&stand);
    expect_nowhere(&after, "secret-");
    expect_nowhere(&after, "987654321");
}

#[tokio::test]
async fn a_key_that_is_text_is_erased_once_outputs_have_its_deletion() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let rates = Object::new(RATES).periodic().dimension("Валюта", Type::String);
    stand.base.define(rates.resource("Курс", Type::Number));
    let (received, output) = Received::start("['onecdc.*']").await;
    let mart = "-- key: name\nselect \"Valyuta\" as name from onecdc.\"InformationRegister_Kursy\"";
    let onecdc = stand.with_settings(&format!("{KEEP_ALL}[marts]\n{output}"));
    let onecdc = with_marts(onecdc, &[("names", mart)]);
    let put = |rate: u32| {
        let record = Record::new().set("Period", JANUARY).set("Валюта", "secret, 'key'");
        stand.base.put(RATES, record.set("Курс", rate));
    };
    for rate in 1..=2 {
        put(rate);
        sync(&onecdc).await;
    }
    received.take();
    let purge = ["purge", RATES, "2025-01-15 10:00:00", "secret, 'key'", "--yes"];
    set_enabled(&stand, "outputs.out", false).await;
    assert_eq!(ask(&onecdc, &purge, 3).await["waiting_for"], json!(["outputs.out"]));
    set_enabled(&stand, "outputs.out", true).await;
    onecdc.run(&purge).await.expect_code(0);
    assert!(received.take().iter().any(|change| change["is_deleted"] == true));
    expect_nowhere(&dump(&stand), "secret");
    put(3);
    sync(&onecdc).await;
    onecdc.run(&["status"]).await.expect_code(0);
    expect_nowhere(&dump(&stand), "secret");
}

#[tokio::test]
async fn a_purge_that_is_killed_can_be_repeated_beside_a_running_process() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = with_marts(stand.with_settings(&format!("{KEEP_ALL}[marts]")), &MARTS);
    let key = two_customers(&stand, &onecdc).await;
    let purge = ["purge", CUSTOMERS, key.guid(), "--yes"];
    let running = onecdc.spawn(&["run"]);
    let held = "onecdc.onecdc_handlers where lease_until > now()";
    wait_until("the marts to run", async || stand.db.count(held).await == MARTS.len()).await;
    let waiting =
        "pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    // It is killed in the middle of its transaction, and then after it.
    for (table, erased) in
        [("onecdc_dead_letters in share mode", 0), ("onecdc_marts in exclusive mode", 1)]
    {
        let mut obstacle = stand.db.pool().begin().await.unwrap();
        let lock = sqlx::raw_sql(sqlx::AssertSqlSafe(format!("lock onecdc.{table}")));
        lock.execute(&mut *obstacle).await.unwrap();
        let killed = onecdc.spawn(&purge);
        let is_there = async || {
            stand.db.count(waiting).await > 0
                && stand.db.count("onecdc.onecdc_purged").await == erased
        };
        wait_until("the purge to wait", is_there).await;
        drop(killed);
        obstacle.rollback().await.unwrap();
        assert!(dump(&stand).contains("secret-"));
    }
    onecdc.run(&purge).await.expect_code(0);
    drop(running);
    expect_nowhere(&dump(&stand), "secret-");
}

#[tokio::test]
async fn gone_rows_are_deleted_only_when_old_and_passed_by_every_handler() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (received, output) = Received::start("['onecdc.Catalog_Kontragenty']").await;
    let mart = format!("-- key: id\nselect \"Ref_Key\" as id from {CUSTOMERS_TABLE}");
    let onecdc = stand.with_settings(&format!("{KEEP_ALL}[marts]\n{output}"));
    let onecdc = with_marts(onecdc, &[("ids", &mart)]);
    let [gone, marked] = [(); 2].map(|()| stand.base.put(CUSTOMERS, Record::new()));
    sync(&onecdc).await;
    set_enabled(&stand, "outputs.out", false).await;
    stand.base.delete(&gone);
    stand.base.update(&marked, Record::new().set("DeletionMark", true));
    sync(&onecdc).await;

    let purge = |age| ["purge", "--gone", "--older-than", age, "--yes"];
    onecdc.run(&purge("90")).await.expect_code(2);
    onecdc.run(&purge("90d")).await.expect_code(0);
    let held = ask(&onecdc, &purge("1ms"), 3).await;
    assert_eq!((&held["held_back"], &held["waiting_for"]), (&json!(1), &json!(["outputs.out"])));
    set_enabled(&stand, "outputs.out", true).await;
    received.take();
    sync(&onecdc).await;
    assert_eq!(received.take().len(), 2);
    onecdc.run(&purge("1ms")[..4]).await.expect_code(2).expect_log("nothing was changed");
    assert_eq!(stand.db.count(CUSTOMERS_TABLE).await, 2);

    assert_eq!(ask(&onecdc, &purge("1ms"), 0).await["rows"], 1);
    assert_eq!(stand.db.rows("select id from marts.ids").await, [marked.guid()]);
    stand.expect_replicated().await;
    onecdc.run(&["status"]).await.expect_code(0);
    let story = ask(&onecdc, &["versions", CUSTOMERS, gone.guid()], 0).await;
    assert_eq!(story["revisions"][1]["event"], "deleted");
}

#[tokio::test]
async fn a_dropped_object_leaves_nothing_and_comes_back_whole_unless_excluded() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = with_marts(stand.with_settings(&format!("{KEEP_ALL}[marts]")), &MARTS[..1]);
    post(&stand.base, None, JANUARY, &[1]);
    let key = two_customers(&stand, &onecdc).await;
    let drop = ["objects", "drop", CUSTOMERS, "--yes"];
    onecdc.run(&drop).await.expect_code(1).expect_log("marts.names reads");
    fs::remove_file(onecdc.folder().join("marts/names.sql")).unwrap();
    onecdc.run(&["marts", "drop", "names"]).await.expect_code(0);
    stand.db.execute(&format!("create view mine as table {CUSTOMERS_TABLE}")).await;
    onecdc.run(&drop).await.expect_code(1).expect_log("Nothing was dropped");
    stand.db.execute("drop view mine").await;
    onecdc.run(&drop[..3]).await.expect_code(2).expect_log("unless you name it in `exclude`");

    assert_eq!(ask(&onecdc, &drop, 0).await["tables"].as_array().unwrap().len(), 2);
    sync(&onecdc).await;
    expect_nowhere(&dump(&stand), "-name-");
    onecdc.run(&drop).await.expect_code(1).expect_log("has nothing of");
    stand.base.touch(&key);
    sync(&onecdc).await;
    stand.expect_replicated().await;
    let story = ask(&onecdc, &["versions", CUSTOMERS, key.guid()], 0).await;
    assert_eq!(story["revisions"].as_array().unwrap().len(), 1);

    let excluded = format!("exclude = ['{CUSTOMERS}', 'AccumulationRegister_*']");
    let onecdc = stand.with_settings(&format!("{KEEP_ALL}{excluded}"));
    sync(&onecdc).await;
    onecdc.run(&["status"]).await.expect_code(3);
    onecdc.run(&drop).await.expect_code(0);
    // No object of its class is left to translate the name by.
    onecdc.run(&["objects", "drop", "РегистрНакопления.Продажи", "--yes"]).await.expect_code(0);
    stand.base.touch(&key);
    sync(&onecdc).await;
    onecdc.run(&["status"]).await.expect_code(0);
    expect_nowhere(&dump(&stand), "-name-");
    assert_eq!(stand.db.count(ORDERS_TABLE).await, 1);
}

#[tokio::test]
async fn an_object_that_is_dropped_beside_its_watcher_comes_back_with_known_versions() {
    let Some(stand) = Stand::new(base()).await else { return };
    post(&stand.base, None, JANUARY, &[1]);
    let onecdc = watching(&stand, &format!("{KEEP_ALL}poll = '200ms'"));
    let _running = onecdc.spawn(&["run"]);
    let known = "select onecdc.onecdc_known_moment('AccumulationRegister_Prodazhi', now())";
    let is_known = async || stand.db.try_rows(known).await.is_ok();
    wait_until("the first load", is_known).await;
    let drop = ["objects", "drop", SALES, "--yes"];
    wait_until("the drop", async || onecdc.run(&drop).await.code == Some(0)).await;
    wait_until("the next load", is_known).await;
    assert_eq!(stand.db.count(r#"onecdc."AccumulationRegister_Prodazhi""#).await, 1);
}

#[tokio::test]
async fn a_purged_record_stays_out_when_a_type_in_its_key_is_renamed() {
    let Some(stand) = Stand::new(base()).await else { return };
    let notes = "InformationRegister_Заметки";
    let register = onecdc_sim::Object::new(notes).dimension("Объект", onecdc_sim::Type::Composite);
    stand.base.define(register.resource("Текст", onecdc_sim::Type::String));
    let [secret, _] = ["тайна", "новость"].map(|text| {
        let order = post(&stand.base, None, MARCH, &[1]);
        stand.base.put(notes, Record::new().refer("Объект", &order).set("Текст", text));
        order
    });
    let onecdc = stand.with_nodes(&[], FRESH_METADATA);
    onecdc.run(&["load", notes]).await.expect_code(0);
    onecdc.run(&["purge", notes, secret.guid(), ORDERS, "--yes"]).await.expect_code(0);
    stand.base.alter(ORDERS, |orders| orders.published(false));
    onecdc.run(&["load", notes]).await.expect_code(0);
    let dump = dump(&stand);
    assert!(dump.contains("новость") && dump.contains("UnavailableEntity"));
    expect_nowhere(&dump, "тайна");
}

#[tokio::test]
async fn a_repeated_purge_moves_no_stamp_and_a_purged_dead_letter_fails_no_load() {
    let Some(stand) = Stand::new(base()).await else { return };
    let [stored, parked] =
        ["1", "1e40"].map(|price| stand.base.put(ITEMS, Record::new().set("Цена", price)));
    let (onecdc, table) = (stand.with_nodes(&[], ""), r#"onecdc."Catalog_Nomenklatura""#);
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    let narrow = format!(
        r#"delete from {table} where "Tsena" > 1; alter table {table} alter "Tsena" type numeric(5)"#
    );
    stand.db.execute(&narrow).await;
    onecdc.run(&["load", ITEMS]).await.expect_code(3);

    let mut stamps = Vec::new();
    for key in [&parked, &stored, &stored] {
        onecdc.run(&["purge", ITEMS, key.guid(), "--yes"]).await.expect_code(0);
        stamps.push(stand.db.text(&format!("select max(merged_on) from {table}")).await);
    }
    assert!(stamps[0] != stamps[1] && stamps[1] == stamps[2], "{stamps:?}");
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
}
