//! The rules for personal data change while tables are full and processes run.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use onecdc_sim::{Base, CUSTOMERS, Fault, ITEMS, Key, NODE, Object, Record, Request, Times, Type};
use onecdc_tests::{Program, Stand, wait_until};

use crate::support::*;

const TABLE: &str = r#"onecdc."Catalog_Kontragenty""#;
const CLEAR: &str = "7707083893";
/// printf 7707083893 | openssl dgst -sha256 -hmac 0123456789abcdef
const HASHED: &str = "736d290482cfec9d05718d2fc41b7c7c9dfab78fe170b7ba8b4183b678372a31";
const HASH: &str = "hash = ['*.ИНН']\nhash_key = '0123456789abcdef'\n";

fn customer(base: &Base) -> Key {
    let contact = Record::new().set("Представление", format!("+{CLEAR}"));
    base.put(CUSTOMERS, item("Ромашка").set("ИНН", CLEAR).rows("КонтактнаяИнформация", [contact]))
}

async fn with_customer() -> Option<(Stand, Key)> {
    let stand = Stand::new(Base::trading()).await?;
    let key = customer(&stand.base);
    drain(&stand.onecdc).await;
    stand.base.reset_stats();
    Some((stand, key))
}

async fn stored(stand: &Stand) -> Vec<String> {
    stand.db.rows(&format!(r#"select "INN" from {TABLE} order by 1"#)).await
}

/// The settings of an output, and all that it is sent.
async fn webhook(tables: &str) -> (String, Arc<Mutex<String>>) {
    let sent = Arc::new(Mutex::new(String::new()));
    let received = sent.clone();
    let receive = async move |body: String| received.lock().unwrap().push_str(&body);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let router = axum::Router::new().fallback(receive);
    tokio::spawn(axum::serve(listener, router).into_future());
    (format!("[outputs.hook]\nwebhook = 'http://{address}'\ntables = ['{tables}']\n"), sent)
}

/// Runs the statements that `status` names, after which it must be content.
async fn obey_status(stand: &Stand, onecdc: &Program) -> usize {
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    let statements: Vec<_> = status.lines().filter_map(|line| line.split_once("run: ")).collect();
    for (_, statement) in &statements {
        stand.db.execute(statement).await;
    }
    onecdc.run(&["status"]).await.expect_code(0);
    statements.len()
}

#[tokio::test]
async fn a_new_hash_rule_hashes_what_is_stored_without_asking_1c() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.alter(CUSTOMERS, |them| them.attribute("Карта", Type::Uuid));
    let keys = [(); 2].map(|()| customer(&stand.base));
    stand.base.update(&keys[0], Record::new().set("Карта", keys[1].guid()));
    let (output, sent) = webhook("onecdc.Catalog_Kontragenty").await;
    drain(&stand.with_settings(&output)).await;
    stand.base.delete(&keys[1]);
    drain(&stand.with_settings(&output)).await;
    sent.lock().unwrap().clear();
    stand.base.reset_stats();

    let rules = HASH.replace("'*.ИНН'", "'*.ИНН', '*.Карта'");
    // Another rule comes later, and hashes nothing twice.
    for more in ["", "exclude = ['*.Артикул']\n"] {
        drain(&stand.with_settings(&format!("{rules}{more}{output}"))).await;
        assert_eq!(stored(&stand).await, [HASHED; 2]);
    }
    assert_eq!(stand.base.stats().requests(Request::Query), 0);
    let sent = sent.lock().unwrap().clone();
    assert_eq!((sent.matches(HASHED).count(), sent.contains(CLEAR)), (2, false), "{sent}");
    stand.with_settings(&rules).run(&["verify"]).await.expect_code(0);
}

#[tokio::test]
async fn a_table_that_was_made_under_a_hash_rule_is_not_hashed_twice() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    customer(&stand.base);
    drain(&stand.with_settings(HASH)).await;
    drain(&stand.with_settings(&format!("{HASH}exclude = ['*.Артикул']"))).await;
    assert_eq!(stored(&stand).await, [HASHED]);
}

#[tokio::test]
async fn a_new_key_or_no_rule_leaves_no_hash_of_the_old_key() {
    let Some((stand, _)) = with_customer().await else { return };
    let gone = customer(&stand.base);
    drain(&stand.with_settings(HASH)).await;
    stand.base.delete(&gone);
    drain(&stand.with_settings(HASH)).await;

    let rekeyed = stand.with_settings(&HASH.replace("0123", "3210"));
    rekeyed.run(&["load", onecdc_sim::ITEMS]).await.expect_code(0);
    let status = rekeyed.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains("has emptied a column"), "{status}");
    drain(&rekeyed).await;
    rekeyed.run(&["status"]).await.expect_code(0);
    let values = stored(&stand).await;
    assert!(values[0].len() == 64 && values[0] != HASHED && values[1] == "NULL", "{values:?}");
    rekeyed.run(&["verify"]).await.expect_code(0);
    drain(&stand.onecdc).await;
    assert_eq!(stored(&stand).await, [CLEAR, "NULL"]);
}

#[tokio::test]
async fn clear_values_that_the_first_release_left_among_hashes_are_hashed() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let keys = [(); 2].map(|()| customer(&stand.base));
    let onecdc = stand.with_settings(HASH);
    drain(&onecdc).await;
    let as_released = format!(
        r#"update {TABLE} set "INN" = '{CLEAR}' where "Ref_Key" = '{}';
           update onecdc.onecdc_source set rules = null;
           update onecdc.onecdc_metadata_objects set hashed_columns = '{{}}'"#,
        keys[0].guid()
    );
    stand.db.execute(&as_released).await;
    let untouched = cells(&stand, "merged_on", TABLE, &keys[1]).await;
    drain(&onecdc).await;
    assert_eq!(stored(&stand).await, [HASHED; 2]);
    assert_eq!(cells(&stand, "merged_on", TABLE, &keys[1]).await, untouched);
}

#[tokio::test]
async fn a_hash_that_cannot_be_stored_is_refused_before_any_selection() {
    let Some((stand, _)) = with_customer().await else { return };
    stand.db.execute(&format!(r#"alter table {TABLE} alter "INN" type varchar(12)"#)).await;
    for command in ["sync", "run"] {
        stand.with_settings(HASH).run(&[command]).await.expect_code(2).expect_log("64 characters");
    }
    assert_eq!(stand.base.stats().requests(Request::Select), 0);
    assert_eq!(stored(&stand).await, [CLEAR]);
}

#[tokio::test]
async fn a_process_with_older_rules_stores_nothing_more_and_stands_aside() {
    let Some((stand, _)) = with_customer().await else { return };
    let older = stand.with_settings(BRISK).spawn(&["run"]);
    older.wait_for_log("reading the node").await;
    let newer = stand.with_settings(&format!("{BRISK}{HASH}"));
    newer.run(&["load", CUSTOMERS]).await.expect_code(0);

    customer(&stand.base);
    older.wait_for_log("stands aside").await;
    assert_eq!(
        (stored(&stand).await, stand.base.node(NODE).registered),
        (vec![HASHED.to_owned()], 1)
    );
    let _newer = newer.spawn(&["run"]);
    wait_until("the newer process to take over", async || stored(&stand).await == [HASHED; 2])
        .await;
}

#[tokio::test]
async fn commands_that_only_look_leave_the_stored_rules_alone() {
    let Some((stand, _)) = with_customer().await else { return };
    drain(&stand.with_settings(HASH)).await;
    for command in [&["status"][..], &["objects"], &["verify"], &["jobs", "list"], &["doctor"]] {
        stand.onecdc.run(command).await;
        assert_eq!(stored(&stand).await, [HASHED], "{command:?}");
    }
}

#[tokio::test]
async fn a_process_of_the_first_release_can_no_longer_write() {
    let Some((stand, _)) = with_customer().await else { return };
    for table in [
        "source set stamp = stamp",
        "exchange_nodes set epoch = epoch",
        "handlers set epoch = epoch",
        "jobs set state = state",
    ] {
        let write = format!(
            "set local application_name = 'onecdc-rs host:1'; update onecdc.onecdc_{table}"
        );
        let refusal = stand.db.try_rows(&write).await.unwrap_err().to_string();
        assert!(refusal.contains("stop this process"), "{refusal}");
    }
}

#[tokio::test]
async fn no_output_gets_what_is_excluded_and_status_says_how_to_remove_it() {
    let Some((stand, key)) = with_customer().await else { return };
    stand.base.update(&key, item("Лютик"));
    let (output, sent) = webhook("onecdc.*").await;
    let rules = "exclude = ['*.ИНН', '*.КонтактнаяИнформация']\n";
    let onecdc = stand.with_settings(&format!("{BRISK}{rules}{output}"));
    let _running = onecdc.spawn(&["run"]);
    wait_until("the change to be sent", async || sent.lock().unwrap().contains("Лютик")).await;
    let sent = sent.lock().unwrap().clone();
    assert!(![CLEAR, "INN", "gone_on"].iter().any(|text| sent.contains(text)), "{sent}");
    assert_eq!(obey_status(&stand, &onecdc).await, 2);
    assert_eq!(stand.base.stats().requests(Request::Query), 0, "excluding needs no load");
}

#[tokio::test]
async fn a_mart_that_reads_an_excluded_column_passes_it_to_no_output() {
    for command in ["sync", "run"] {
        let Some((stand, _)) = with_customer().await else { return };
        let (output, sent) = webhook("marts.*").await;
        let marts = [
            ("taxes", format!(r#"select "Ref_Key" as id, "INN" from {TABLE}"#)),
            ("copy", "select * from marts.taxes".to_owned()),
            ("whole", format!(r#"select "Ref_Key" as id, to_jsonb(it) from {TABLE} as it"#)),
            ("names", format!(r#"select "Ref_Key" as id, "Description" from {TABLE}"#)),
        ];
        let with_marts = |settings: &str| with_marts(&stand, settings, "id", &marts);
        drain(&with_marts("")).await;
        let onecdc = with_marts(&format!("{BRISK}exclude = ['*.ИНН']\n{output}"));
        let complaint = "Catalog_Kontragenty.INN, which is excluded";
        if command == "sync" {
            onecdc.run(&["sync"]).await.expect_code(1).expect_log(complaint);
        } else {
            let running = onecdc.spawn(&["run"]);
            running.wait_for_log(complaint).await;
            wait_until("a mart to be sent", async || !sent.lock().unwrap().is_empty()).await;
            running.terminate().await.expect_code(0);
        }
        let so_far = std::mem::take(&mut *sent.lock().unwrap());
        assert!(so_far.contains("Ромашка") && !so_far.contains(CLEAR), "{so_far}");

        drain(&with_marts(&output)).await;
        assert_eq!(sent.lock().unwrap().matches(CLEAR).count(), 3);
    }
}

#[tokio::test]
async fn what_is_no_longer_excluded_is_loaded() {
    for rule in ["*.ИНН", "*.КонтактнаяИнформация", CUSTOMERS, ITEMS] {
        let Some((stand, key)) = with_customer().await else { return };
        let contact = Record::new().set("Представление", "новый");
        stand
            .base
            .update(&key, Record::new().set("ИНН", 1).rows("КонтактнаяИнформация", [contact]));
        stand.base.put(ITEMS, item("Стол"));
        drain(&stand.with_settings(&format!("exclude = ['{rule}']"))).await;
        assert!(!stand.differences().await.is_empty(), "{rule}");

        let log = drain(&stand.onecdc).await.stderr;
        assert!(!log.contains("changed in 1C"), "{log}");
        stand.expect_replicated().await;
        stand.onecdc.run(&["status"]).await.expect_code(0);
    }
}

#[tokio::test]
async fn a_column_that_is_included_again_reaches_outputs_for_every_row() {
    let Some((stand, _)) = with_customer().await else { return };
    let (output, sent) = webhook("onecdc.Catalog_Kontragenty").await;
    drain(&stand.with_settings(&format!("exclude = ['*.ИНН']\n{output}"))).await;
    assert!(!sent.lock().unwrap().contains(CLEAR));
    drain(&stand.with_settings(&output)).await;
    assert!(sent.lock().unwrap().contains(CLEAR));
}

#[tokio::test]
async fn switching_subconto_says_that_the_settings_have_changed() {
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    drain(&stand.onecdc).await;
    drain(&stand.with_settings("subconto = true")).await.expect_log("the settings have changed");
    // They would go stale beside postings that change.
    drain(&stand.onecdc).await;
    assert_eq!(obey_status(&stand, &stand.onecdc).await, 2);
}

#[tokio::test]
async fn what_extracts_and_dead_letters_held_before_a_rule_is_not_forgotten() {
    let Some((stand, _)) = with_customer().await else { return };
    let extract = format!("[extracts.all]\nquery = '{CUSTOMERS}'\nmode = 'archive'");
    for _ in 0..2 {
        stand.with_settings(&extract).run(&["jobs", "run", "all"]).await.expect_code(0);
    }
    let refused =
        stand.base.put(CUSTOMERS, item("Лютик").set("ИНН", CLEAR).set("DeletionMark", "x"));
    stand.onecdc.run(&["sync"]).await.expect_code(3);
    stand.base.delete(&refused);

    let onecdc = stand.with_settings(&format!("{HASH}{extract}"));
    drain(&onecdc).await;
    onecdc.run(&["jobs", "run", "all"]).await.expect_code(0);
    assert_eq!(obey_status(&stand, &onecdc).await, 1);
    assert_eq!(stand.db.rows(r#"select "INN" from extracts.all"#).await, [HASHED]);
    for table in ["extracts.all_history", "onecdc.onecdc_dead_letters"] {
        assert_eq!(
            stand.db.count(&format!("{table} as kept where kept::text ~ '{CLEAR}'")).await,
            0
        );
    }

    // One letter has it in its key, and another in a property that `$metadata` does not declare.
    let phones = "InformationRegister_Телефоны";
    stand.base.define(
        Object::new(phones).dimension("Номер", Type::String).attribute("Звонков", Type::Int32),
    );
    stand.base.put(phones, Record::new().set("Номер", CLEAR).set("Звонков", "x"));
    onecdc.run(&["sync"]).await.expect_code(3);
    let declared = "select convert_from(document, 'utf8') from onecdc.onecdc_metadata";
    stand.base.set_metadata(stand.db.text(declared).await);
    stand.base.alter(ITEMS, |items| items.attribute("Визы.Номер", Type::String));
    stand.base.put(ITEMS, item("Стол").rows("Визы", [Record::new().set("Номер", CLEAR)]));
    onecdc.run(&["sync"]).await.expect_code(3);
    let telling = format!("onecdc.onecdc_dead_letters as kept where kept::text ~ '{CLEAR}'");
    assert_eq!(stand.db.count(&telling).await, 2);
    let id = format!("select entry_id from {telling} and object = '{phones}'");
    let digest =
        format!("onecdc.onecdc_confirmations where entry_id = '{}'", stand.db.text(&id).await);
    let rules = format!("{HASH}exclude = ['{phones}', '*.Визы.Номер']");
    stand.with_settings(&rules).run(&["sync"]).await.expect_code(0);
    assert_eq!((stand.db.count(&telling).await, stand.db.count(&digest).await), (0, 0));
}

#[tokio::test]
async fn a_short_hash_key_is_blamed_on_its_own_line() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings("hash = ['*.ИНН']\n\nhash_key = 'short'");
    onecdc.run(&["sync"]).await.expect_code(2).expect_log("onecdc.toml, line 9");
}

#[tokio::test]
async fn rules_that_cannot_be_stored_keep_the_source_from_outputs() {
    let Some((stand, _)) = with_customer().await else { return };
    let (output, sent) = webhook("onecdc.*").await;
    let wrong = format!("exclude = ['*.ИНН', '{CUSTOMERS}.Ref_Key']\n{output}");
    stand.with_settings(&wrong).run(&["sync"]).await.expect_code(2);
    assert_eq!(*sent.lock().unwrap(), "");
    drain(&stand.with_settings(&format!("exclude = ['*.ИНН']\n{output}"))).await;
    assert!(sent.lock().unwrap().contains("Ромашка"));
}

#[tokio::test]
async fn an_extract_that_was_read_under_older_rules_is_not_stored() {
    let Some((stand, _)) = with_customer().await else { return };
    let extract = format!("[extracts.all]\nquery = '{CUSTOMERS}'");
    stand.base.inject(Request::Query, Times::Once, Fault::DelayAfter(Duration::from_secs(8)));
    let older = stand.with_settings(&extract).spawn(&["jobs", "run", "all"]);
    wait_until("its query", async || stand.base.stats().requests(Request::Query) > 0).await;
    stand.with_settings(HASH).run(&["sync"]).await.expect_code(0);
    older.wait().await.expect_log("stands aside");
    assert_eq!(stand.db.count("extracts.all").await, 0);
}

#[tokio::test]
async fn guids_that_an_extract_hashed_are_not_taken_for_clear_ones() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.alter(CUSTOMERS, |them| them.attribute("Карта", Type::Uuid));
    let key = customer(&stand.base);
    stand.base.update(&key, Record::new().set("Карта", key.guid()));
    let with = |more: &str| {
        let rules = HASH.replace("ИНН", "Карта");
        stand.with_settings(&format!("{rules}{more}\n[extracts.all]\nquery = '{CUSTOMERS}'"))
    };
    with("").run(&["jobs", "run", "all"]).await.expect_code(0);
    let onecdc = with("exclude = ['*.Артикул']");
    drain(&onecdc).await;
    onecdc.run(&["status"]).await.expect_code(0);

    // The first release noted nothing of what it hashed.
    stand.db.execute("update onecdc.onecdc_jobs set progress = progress - 'hashed'").await;
    drain(&with("")).await;
    let status = with("").run(&["status"]).await.expect_code(3).stdout;
    let (_, keep) = status.lines().find_map(|line| line.split_once("runs, run: ")).unwrap();
    stand.db.execute(keep).await;
    with("").run(&["status"]).await.expect_code(0);
}

#[tokio::test]
async fn a_new_hash_rule_leaves_no_clear_value_in_marts_or_for_new_outputs() {
    let Some((stand, _)) = with_customer().await else { return };
    let (output, sent) = webhook("marts.*").await;
    let marts = [
        ("taxes", format!(r#"select "INN" as id, count(*) from {TABLE} group by 1"#)),
        ("copy", "select * from marts.taxes".to_owned()),
    ];
    let with_marts = |settings: &str| with_marts(&stand, settings, "id", &marts);
    drain(&with_marts(&output)).await;
    sent.lock().unwrap().clear();
    drain(&with_marts(&format!("{HASH}{output}"))).await;
    let told = std::mem::take(&mut *sent.lock().unwrap());
    assert_eq!(told.matches(r#""is_deleted":true"#).count(), 2, "{told}");

    drain(&with_marts(&format!("{HASH}{}", output.replace("outputs.hook", "outputs.new")))).await;
    let told = sent.lock().unwrap().clone();
    assert!(told.contains(HASHED) && !told.contains(CLEAR), "{told}");
    for table in stand.db.rows("select storage from onecdc.onecdc_published_tables").await {
        assert_eq!(stand.db.rows(&format!("select id from {table}")).await, [HASHED]);
    }
}

#[tokio::test]
async fn keys_from_a_column_that_a_mart_no_longer_reads_go_once_every_output_has_their_deletion() {
    let Some((stand, _)) = with_customer().await else { return };
    let (output, sent) = webhook("marts.*").await;
    let keyed_by = |column: &str, settings: &str| {
        let query = format!(r#"select "{column}" as id, count(*) from {TABLE} group by 1"#);
        with_marts(&stand, settings, "id", &[("taxes", query)])
    };
    let kept = async || {
        let storage = stand.db.text("select storage from onecdc.onecdc_published_tables").await;
        stand.db.count(&format!("{storage} where id = '{CLEAR}'")).await
    };
    drain(&keyed_by("INN", &output)).await;
    let long_ago = "update onecdc.onecdc_handlers set lease_heartbeat_at = '2000-01-01'";
    stand.db.execute(long_ago).await;
    drain(&keyed_by("Description", "")).await;
    assert_eq!(kept().await, 1);
    for _ in 0..2 {
        drain(&keyed_by("Description", &output)).await;
    }
    assert_eq!(sent.lock().unwrap().matches(r#""is_deleted":true"#).count(), 1);
    assert_eq!(kept().await, 0);
}

#[tokio::test]
async fn a_mart_that_a_new_rule_breaks_passes_its_old_rows_to_no_output() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол").set("Цена", 21));
    let mart =
        [("twice", format!(r#"select "Ref_Key" as id, "Tsena" * 2 as sum from {ITEMS_TABLE}"#))];
    drain(&with_marts(&stand, "", "id", &mart)).await;
    let (output, sent) = webhook("marts.*").await;
    let settings = HASH.replace("ИНН", "Цена") + &output;
    with_marts(&stand, &settings, "id", &mart).run(&["sync"]).await.expect_code(1);
    assert_eq!(*sent.lock().unwrap(), "");
}
