//! The `webhook` and `command` outputs, and the example of a handler.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use onecdc_tests::{Program, binary};
use serde_json::{Value, json};

use crate::probe::{PACKET, Shop, prices};

#[path = "../../../onecdc-cli/examples/handler.rs"]
#[allow(dead_code, reason = "its `main` reads the environment")]
mod example;

/// The shop, and the binary with one output that follows it.
async fn with_output(settings: &str) -> Option<(Shop, Program)> {
    let (binary, shop) = (binary()?, Shop::open().await?);
    let url = shop.db.url();
    let settings =
        format!("[database]\nurl = '{url}'\n[outputs.out]\ntables = ['shop.*']\n{settings}");
    shop.put(PACKET, &prices(), &["a|1.10000000000000000001", "b|2", "!c|-"]).await;
    Some((shop, Program::new(binary).configured(&settings)))
}

#[tokio::test]
async fn a_webhook_gets_a_refused_batch_again_under_the_same_key() {
    let (posts, count) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicUsize::new(0)));
    let received = posts.clone();
    let receive = move |headers: HeaderMap, body: String| async move {
        let header = |name: &str| headers[name].to_str().unwrap().to_owned();
        assert_eq!(header("authorization"), "Bearer hush");
        let body: Value = serde_json::from_str(&body).unwrap();
        received.lock().unwrap().push((header("idempotency-key"), body));
        match count.fetch_add(1, SeqCst) {
            1 => (StatusCode::BAD_GATEWAY, "no route to /hush"),
            _ => (StatusCode::OK, ""),
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let settings = format!(
        "webhook = 'http://{}/hush'\nbatch_rows = 2\nheaders.Authorization = 'Bearer hush'",
        listener.local_addr().unwrap()
    );
    let router = axum::Router::new().route("/hush", axum::routing::post(receive));
    tokio::spawn(axum::serve(listener, router).into_future());
    let Some((shop, onecdc)) = with_output(&settings).await else { return };

    let refused = onecdc.run(&["sync"]).await.expect_code(1).expect_log("answered 502");
    assert!(!refused.stderr.contains("hush"), "{}", refused.stderr);
    onecdc.run(&["sync"]).await.expect_code(0);
    onecdc.run(&["sync"]).await.expect_code(0);
    let posts = posts.lock().unwrap().clone();
    let [first, second, again] = &posts[..] else { panic!("{posts:?}") };
    assert!(second == again && first.0 != second.0, "{posts:?}");
    assert_eq!(first.1["name_in_1c"], "InformationRegister_Цены");
    assert_eq!(
        first.1["changes"][0]["row"].to_string(),
        r#"{"c0":"a","c1":1.10000000000000000001}"#
    );
    let deletion = &second.1["changes"][0];
    assert_eq!((&deletion["key"], &deletion["is_deleted"]), (&json!({"c0": "c"}), &json!(true)));

    // Nothing tells the receiver that the rows of a truncated table have left.
    onecdc.run(&["status"]).await.expect_code(0);
    shop.db.execute(&format!("truncate shop.{}", first.1["table"])).await;
    shop.put(PACKET, &prices(), &["d|4"]).await;
    onecdc.run(&["sync"]).await.expect_code(0);
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains("has started anew"), "{status}");
    shop.db.execute("update onecdc.onecdc_handlers set full_rebuild_is_required = true").await;
    onecdc.run(&["sync"]).await.expect_code(0);
    onecdc.run(&["status"]).await.expect_code(0);
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_gets_its_window_until_it_succeeds() {
    let script = r#"command = ["sh", "-c", """
        echo "$ONECDC_WINDOW_AFTER $ONECDC_WINDOW_UNTIL $(cat $ONECDC_WINDOW_FILE)" > window
        echo "$GREETING from $ONECDC_OUTPUT"; test -e ready"""]
        env.GREETING = "hello""#;
    let Some((shop, onecdc)) = with_output(script).await else { return };
    let rows_in_window = async || {
        let text = std::fs::read_to_string(onecdc.folder().join("window")).unwrap();
        let [after, until, tables] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
        let tables: Value = serde_json::from_str(tables).unwrap();
        assert_eq!((&tables[0]["after"], &tables[0]["until"]), (&json!(after), &json!(until)));
        let table = &tables[0]["table"];
        shop.db
            .count(&format!("shop.{table} where merged_on > '{after}' and merged_on <= '{until}'"))
            .await
    };
    let failed = onecdc.run(&["sync"]).await.expect_code(1);
    failed.expect_log("hello from outputs.out").expect_log("exit status: 1");
    std::fs::write(onecdc.folder().join("ready"), "").unwrap();
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(rows_in_window().await, 3);
    assert!(!onecdc.run(&["sync"]).await.expect_code(0).stderr.contains("hello"));
    shop.put(PACKET, &prices(), &["b|3"]).await;
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(rows_in_window().await, 1);
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_that_overruns_is_killed_with_its_children() {
    let script = r#"command = ["sh", "-c", "(sleep 2; touch late) & wait"]
        timeout = "200ms""#;
    let Some((_shop, onecdc)) = with_output(script).await else { return };
    onecdc.run(&["sync"]).await.expect_code(1).expect_log("it was killed after 200ms");
    tokio::time::sleep(std::time::Duration::from_millis(2500)).await;
    assert!(!onecdc.folder().join("late").exists());
}

#[tokio::test]
async fn wrong_settings_are_refused_with_their_line() {
    let Some(binary) = binary() else { return };
    for (settings, expected) in [
        ("tables = ['a.*']", "line 1: the output x needs exactly one of"),
        ("command = 'a'\nwebhook = 'b'", "line 1: the output x needs exactly one of"),
        ("command = 'a'", "line 1: outputs.x: `tables` is missing"),
        ("command = 'a'\ntables = ['sales']", "line 3: \"sales\" does not name a schema"),
        ("command = 'a'\ntables = ['a.*']\nbatch_rows = 1", "line 4: unknown field `batch_rows`"),
        ("command = 'a | b'\ntables = ['a.*']", "line 1: outputs.x: no shell reads `command`"),
        ("webhook = 'hush/in'\ntables = ['a.*']", "line 1: outputs.x: the webhook is not an http"),
        ("command = 'a'\ntables = ['a.*']\n[marts]", "line 4: the folder of marts"),
    ] {
        let onecdc = Program::new(&binary).configured(&format!("[outputs.x]\n{settings}"));
        onecdc.run(&["sync"]).await.expect_code(2).expect_log(expected);
    }
}

#[tokio::test]
async fn the_example_appends_each_change_to_its_file() {
    let Some(shop) = Shop::open().await else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("changes.jsonl");
    let journal =
        Arc::new(example::Journal { tables: "shop.*".parse().unwrap(), path: path.clone() });
    let follower = onecdc_runtime::Follower::new(Arc::new(shop.database.clone()), journal);
    for row in ["a|1", "!a|2"] {
        shop.put(PACKET, &prices(), &[row]).await;
        follower.catch_up(&Default::default()).await.unwrap();
    }
    let line = |line| {
        let change: Value = serde_json::from_str(line).unwrap();
        format!("{} {}", change["row"]["c1"], change["is_deleted"])
    };
    let text = std::fs::read_to_string(path).unwrap();
    assert_eq!(text.lines().map(line).collect::<Vec<_>>(), ["1 false", "2 true"]);
}
