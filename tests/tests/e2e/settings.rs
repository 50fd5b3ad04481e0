//! `onecdc.toml`, the variables, and the flags that every command takes.

use std::fs;

use onecdc_sim::{Base, ITEMS, NODE, ORDERS, PLAN, Request, Workload};
use onecdc_tests::{Program, Stand, binary};
use serde_json::{Value, json};

use crate::support::{
    ITEMS_TABLE, cells, drain, expect_no_packet, expect_one_error, feed_only, item, order,
};

#[tokio::test]
async fn a_wrong_setting_is_refused_with_its_line_and_no_secret() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    for (settings, words) in [
        ("pasword = \"hunter2\"", "line 7: unknown field `pasword`"),
        (
            "\npassword = \"${NO_SUCH_VARIABLE}\"",
            "line 8: the variable NO_SUCH_VARIABLE is not set",
        ),
        ("password = 4242424242", "line 7: expected text in quotes"),
        ("password = \"hunter2", "line 7"),
        ("password = \"${hunter2\"", "line 7: `${` must begin"),
        ("poll = \"soon\"", "line 7: \"soon\" is not a length of time"),
        ("poll = 0", "line 7"),
        ("poll = \"1M\"", "line 7: \"1M\" is not"),
        ("[sources]\nother = \"http://etl:hunter2@1c/base\"", "line 8: expected a table"),
        ("ca_file = \"C:\\Users\\ca.pem\"", "line 7: too few unicode value digits"),
        (
            "[sources.twin]\nurl = \"${BASE_URL}/\"\nnodes = [{ plan = \"ДляODATA\", node = \"cdc\" }]",
            "line 7: twin: onecdc may read the node ДляODATA/cdc too",
        ),
        ("[sources.twin]\nschema = \"onecdc\"", "line 7: the sources onecdc and twin share"),
        ("[sources.other]\nuser = \"odata\"", "line 7: other: it has no `url`"),
        ("[defaults]\npol = \"1s\"", "line 8: unknown field `pol`"),
        ("[source.other]", "line 7: unknown field `source`"),
    ] {
        let output = stand.with_settings(settings).run(&["sync"]).await.expect_code(2);
        expect_one_error(&output, &format!("onecdc.toml, {words}"));
        assert!(!output.stderr.contains("hunter2") && !output.stderr.contains("4242424242"));
    }
    assert_eq!(stand.base.stats().log.len(), 0);
    expect_no_packet(&stand).await;
}

#[tokio::test]
async fn a_wrong_variable_is_named() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    for name in ["MODE", "POLL_INTERVAL", "AUTOMATIC_FULL_LOAD", "FULL_LOAD_WORKERS", "LOG_LEVEL"] {
        let name = format!("ONECDC_{name}");
        expect_one_error(&stand.onecdc.with(&name, "maybe").run(&[]).await.expect_code(2), &name);
    }
    let misspelt = stand.onecdc.with("ONECDC_POL_INTERVAL", "5");
    drain(&misspelt).await.expect_log("Did you mean ONECDC_POLL_INTERVAL?");
}

#[tokio::test]
async fn a_file_saved_on_windows_takes_secrets_from_files_and_variables() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.require_login("Обмен", "a/b#c@d%41");
    stand.base.put(ITEMS, item("Стол"));
    let address = stand.server.address();
    let text = format!(
        "\u{feff}[database]\nurl = \"${{DATABASE_URL}}\"\n\
         [defaults]\nnodes = [{{ plan = \"ДляODATA\", node = \"cdc\" }}]\n\
         [sources.onecdc]\nurl = \"http://${{WHO}}:${{file:secret.txt}}@{address}/onecdc/\"\n"
    );
    let onecdc = stand.onecdc.configured(&text.replace('\n', "\r\n")).with("WHO", "Обмен");
    fs::write(onecdc.folder().join("secret.txt"), "\u{feff}a/b#c@d%41\r\n").unwrap();
    drain(&onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn with_no_schema_named_the_tables_go_to_the_default_one() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc.with("ONECDC_DB_SCHEMA", "")).await;
    assert_eq!(stand.db.count(r#"public."Catalog_Nomenklatura""#).await, 1);
}

#[tokio::test]
async fn logs_and_results_are_json_on_request() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ORDERS, order("2025-01-01T00:00:00", 2));
    let output = stand.onecdc.run(&["sync", "--json", "--log-format", "json"]).await.expect_code(0);
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(result["nodes"][0]["rows_changed"], 3);
    let line: Value = serde_json::from_str(output.stderr.lines().last().unwrap()).unwrap();
    assert_eq!((&line["packet"], &line["span"]["source"]), (&json!(1), &json!("onecdc")));

    let output = stand.onecdc.run(&["objects", "document_*", "--json"]).await.expect_code(0);
    let objects: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(objects.as_array().unwrap().len(), 1);
    assert_eq!(objects[0]["table"], "Document_ZakazKlienta");
    assert_eq!(objects[0]["is_in_feed"], true);
}

#[tokio::test]
async fn no_ack_stores_the_packet_and_leaves_it_in_1c() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).steps(20);
    let registered = stand.base.node(NODE).registered;
    stand.onecdc.run(&["sync", "--no-ack"]).await.expect_code(0);
    stand.expect_replicated().await;
    assert_eq!(stand.base.node(NODE).registered, registered);
    assert_eq!(stand.base.stats().requests(Request::Acknowledge), 0);
    drain(&stand.onecdc).await;
    assert_eq!(stand.base.node(NODE).registered, 0);
}

#[tokio::test]
async fn the_log_table_counts_rows_and_forgets_after_its_retention() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let log = "select type, message_no, inserted_row_count, updated_row_count
        from onecdc.onecdc_replicator_log order by id";
    let table = stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    stand
        .db
        .execute("update onecdc.onecdc_replicator_log set started_at = now() - interval '31d'")
        .await;
    stand.base.update(&table, item("Стол круглый"));
    drain(&stand.onecdc.with("ONECDC_LOG_RETENTION_DAYS", "0")).await;
    for (retention, code) in [("'40d'", 0), ("'never'", 0), ("40", 2)] {
        let settings = format!(
            "[database]\nurl = '${{DATABASE_URL}}'\nretention = {retention}\n\
             [sources.onecdc]\nurl = '${{BASE_URL}}'\nautomatic_full_load = false\n\
             nodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]"
        );
        stand.onecdc.configured(&settings).run(&["sync"]).await.expect_code(code);
    }
    assert_eq!(stand.db.rows(log).await, ["changes|1|1|0", "changes|2|0|1"]);

    stand.base.put(ITEMS, item("Стул"));
    drain(&stand.onecdc).await;
    assert_eq!(stand.db.rows(log).await, ["changes|2|0|1", "changes|3|1|0"]);
    assert_eq!(stand.db.count(ITEMS_TABLE).await, 2);
}

#[tokio::test]
async fn two_deployments_cannot_give_one_name_to_two_schemas() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    drain(&stand.with_nodes(&[], "schema = \"first\"")).await;
    let second = stand.with_nodes(&[], "schema = \"second\"");
    expect_one_error(&second.run(&["load", "--all"]).await.expect_code(2), "queue_schema");
    stand.db.execute("drop schema first cascade").await;
    drain(&second).await;
}

#[tokio::test]
async fn settings_with_nothing_to_do_are_refused() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.onecdc.configured("").run(&["sync"]).await.expect_code(2).expect_log("no source");
    let unused = stand.onecdc.configured("[defaults]\nexclude = [\"*.ИНН\"]");
    let unused = unused.with("ONECDC_ODATA_URL", &stand.server.url("onecdc"));
    unused.run(&["sync"]).await.expect_code(2).expect_log("line 1: [defaults] applies only");
    let misnamed = stand.with_nodes(&["nope"], "");
    misnamed.run(&["nodes"]).await.expect_code(3).expect_log("which 1C lacks");
}

#[tokio::test]
async fn a_commit_is_durable_whatever_the_database_defaults_to() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    let name = stand.db.text("select current_database()").await;
    stand.db.execute(&format!(
        "alter database {name} set synchronous_commit = off;
         alter table {ITEMS_TABLE} add durability text default current_setting('synchronous_commit')"
    )).await;
    let chair = stand.base.put(ITEMS, item("Стул"));
    drain(&stand.onecdc).await;
    assert_eq!(cells(&stand, "durability", ITEMS_TABLE, &chair).await, "local");
}

#[tokio::test]
async fn completions_need_no_settings_and_know_the_commands() {
    let Some(binary) = binary() else { return };
    let onecdc = Program::new(&binary).configured("not TOML");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = onecdc.run(&["completions", shell]).await.expect_code(0).stdout;
        assert!(script.contains("dead-letters") && script.contains("no-ack"), "{shell}");
    }
}
