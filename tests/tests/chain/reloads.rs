//! `[reloads.*]`, and `jobs run`.

use std::time::Duration;

use onecdc_sim::{Base, Fault, ITEMS, Key, ORDERS, Record, Request, Times};
use onecdc_tests::{Stand, wait_until};
use sqlx::types::chrono::Local;

const COMMENTS: &str =
    r#"select "Kommentarij" from onecdc."Document_ZakazKlienta" order by "Date""#;

fn order(base: &Base, days_ago: u64) -> Key {
    let date = (Local::now() - Duration::from_hours(24 * days_ago)).format("%FT%T");
    base.history(|base| base.put(ORDERS, Record::new().set("Date", date).set("Комментарий", "v1")))
}

#[tokio::test]
async fn the_first_run_takes_all_history_and_later_ones_the_last_days() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let orders = [order(&stand.base, 400), order(&stand.base, 2)];
    let onecdc = stand.with_settings("[reloads.recent]\nobjects = ['Document_*']\nlast = '7d'");
    onecdc.run(&["jobs", "run", "recent"]).await.expect_code(0);
    assert_eq!(stand.db.rows(COMMENTS).await, ["v1", "v1"]);

    for order in &orders {
        stand.base.history(|base| base.update(order, Record::new().set("Комментарий", "v2")));
    }
    let run = onecdc.with("USER", "etl").run(&["jobs", "run", "recent", "--json"]).await;
    assert_eq!(stand.db.rows(COMMENTS).await, ["v1", "v2"]);
    let run: serde_json::Value = serde_json::from_str(&run.expect_code(0).stdout).unwrap();
    assert_eq!(run["started_by"], "user etl");
    let load = &run["jobs"][1];
    assert_eq!((&load["state"], &load["rows"]), (&"done".into(), &1.into()), "{run}");
    assert!(
        load["attempts"][0]["worker"].is_string()
            && load["attempts"][0]["duration_seconds"].is_number()
    );
}

#[tokio::test]
async fn a_run_fails_if_any_item_does_and_the_rest_is_still_done() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    order(&stand.base, 1);
    let onecdc =
        stand.with_settings(&format!("[reloads.r]\nobjects = ['Catalog_Нет', '{ORDERS}']"));
    let run = onecdc.run(&["jobs", "run", "r"]).await.expect_code(1);
    assert!(run.stdout.contains("no object named Catalog_Нет"), "{}", run.stdout);
    assert_eq!(stand.db.rows(COMMENTS).await, ["v1"]);

    stand.base.inject(Request::Metadata, Times::Always, Fault::html(503, "Обновление"));
    onecdc.run(&["jobs", "run", "r"]).await.expect_code(1).expect_log("Обновление");
    assert_eq!(stand.db.count("onecdc.onecdc_jobs where finished_at is null").await, 0);
    onecdc.run(&["jobs", "run", "typo"]).await.expect_code(2).expect_log("[r]");
}

#[tokio::test]
async fn a_running_process_fires_schedules_and_lists_their_next_firings() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings(&format!(
        "[reloads.often]\nobjects = '{ITEMS}'\nevery = '1s'\n\
         [reloads.later]\nobjects = '{ITEMS}'\ncron = '0 3 * * *'\nstart = 2999-05-01\n\
         end = '31.12.2999'\ntimezone = 'asia/omsk'"
    ));
    let _process = onecdc.spawn(&["run"]);
    let done = "select from onecdc.onecdc_run_totals where started_by = 'schedule' and done = 2";
    let has_run_twice = async || stand.db.try_rows(done).await.is_ok_and(|runs| runs.len() >= 2);
    wait_until("two runs", has_run_twice).await;
    let list = onecdc.run(&["jobs", "list"]).await.expect_code(0).stdout;
    assert!(list.contains("2999-05-01 03:00:00 +06:00"), "{list}");
    let runs = onecdc.run(&["jobs", "runs", "often"]).await.expect_code(0).stdout;
    assert!(runs.contains("2 of 2 done"), "{runs}");
}

#[tokio::test]
async fn a_loaded_independent_register_is_rescanned_after_a_day() {
    const RATES: &str = "InformationRegister_КурсыВалют";
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    let sync = |more| {
        let onecdc = stand.with_nodes(&[], more);
        async move { onecdc.run(&["sync"]).await.expect_code(0) }
    };
    stand.with_nodes(&[], "").run(&["load", RATES, ITEMS]).await.expect_code(0);
    stand.base.history(|base| base.put(RATES, Record::new().set("Валюта", "CNY")));
    let loads = async || stand.db.count("onecdc.onecdc_jobs").await;
    sync("").await;
    let age = "update onecdc.onecdc_metadata_objects
               set last_full_load_dt = last_full_load_dt - interval '25 hours'";
    stand.db.execute(age).await;
    sync("rescan = 'never'").await;
    assert_eq!(loads().await, 2);
    sync("").await;
    assert_eq!(loads().await, 3);
    stand.expect_objects_replicated(&[RATES]).await;
}
