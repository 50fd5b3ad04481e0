//! Who can reach the monitor, and what it gives away.

use onecdc_sim::{Base, Fault, ITEMS, Record, Request, Times};
use onecdc_tests::Stand;

use crate::watched::{MONITOR, Watched};

#[tokio::test]
async fn nothing_listens_unasked_and_a_public_address_needs_a_token() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let running = stand.onecdc.spawn(&["run"]);
    running.wait_for_log("reading the node").await;
    assert!(!running.log().contains("monitor"));
    let public = stand.onecdc.with("ONECDC_MONITOR", "0.0.0.0:0");
    public.run(&["run"]).await.expect_code(2).expect_log("needs a token");
}

#[tokio::test]
async fn with_a_token_only_the_probes_are_open() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.onecdc.with("ONECDC_MONITOR", "0").with("ONECDC_MONITOR_TOKEN", "key:1");
    let site = Watched::start(&onecdc).await;
    for path in ["/", "/metrics", "/dead-letters"] {
        assert_eq!(site.code(site.get(path)).await, 401);
        assert_eq!(site.code(site.get(path).bearer_auth("key")).await, 401);
        assert_eq!(site.code(site.get(path).bearer_auth("key:1")).await, 200);
        assert_eq!(site.code(site.get(path).basic_auth("anyone", Some("key:1"))).await, 200);
    }
    assert_eq!(site.code(site.post("cancel", "id=1")).await, 401);
    assert_eq!(site.code(site.get("/health")).await, 200);
}

#[tokio::test]
async fn another_site_can_neither_act_nor_look() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let site = Watched::start(&stand.with_settings(MONITOR)).await;
    let reload = || site.post("reload", "source=onecdc&name=Catalog_Nomenklatura");
    for (header, value) in
        [("origin", "http://other.example"), ("origin", "null"), ("sec-fetch-site", "same-site")]
    {
        assert_eq!(site.code(reload().header(header, value)).await, 403);
    }
    assert_eq!(site.code(site.get("/").header("host", "other.example")).await, 403);
    assert_eq!(site.code(site.get("/actions/reload?source=onecdc")).await, 405);
    assert_eq!(stand.db.count("onecdc.onecdc_jobs").await, 0);

    stand.base.inject(Request::Query, Times::Always, Fault::html(503, "Обновление"));
    assert_eq!(site.code(reload().header("origin", &site.url)).await, 200);
    assert_eq!(site.code(site.post("cancel", "id=1")).await, 200);
    assert_eq!(stand.db.text("select state from onecdc.onecdc_jobs").await, "cancelled");
}

#[tokio::test]
async fn no_password_is_in_any_page_metric_log_or_error() {
    const SECRET: &str = "hunter2";
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.require_login("Обмен", SECRET);
    stand.base.put(ITEMS, Record::new().set("Description", "Стол"));
    stand.base.put(ITEMS, Record::new().set("Цена", "x"));
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (open, nobody) = (stand.server.address(), format!("etl:{SECRET}@{closed}"));
    let onecdc = stand.with_settings(&format!(
        r#"user = "Обмен"
        password = "{SECRET}"
        {MONITOR}
        [sources.refused]
        url = "http://wrong:{SECRET}@{open}/onecdc"
        [sources.unreachable]
        url = "http://{nobody}/base"
        [outputs.hook]
        webhook = "http://{nobody}/hook?token={SECRET}"
        tables = ["onecdc.*"]
        [outputs.bus]
        rabbitmq = "amqp://{nobody}/%2f"
        tables = ["onecdc.*"]
        [outputs.bi]
        clickhouse = "http://{nobody}/bi"
        tables = ["onecdc.*"]
        [imports.pos]
        from = "ftp://{nobody}/out"
        every = "1h"
        "#
    ));
    let onecdc = onecdc.with("ONECDC_LOG_LEVEL", "debug");
    let site = Watched::start(&onecdc).await;
    for handler in ["hook", "bus", "bi"] {
        site.await_text("/metrics", &format!("{handler}\"}} 1")).await;
    }
    let mut said = site.await_text("/", "cannot connect").await
        + &site.await_text("/runs/1", "class=\"error\"").await;
    for path in [
        "/metrics",
        "/jobs",
        "/runs",
        "/handlers",
        "/dead-letters",
        "/dead-letters/onecdc/1",
        "/sources/refused",
    ] {
        said += &site.text(path).await;
    }
    for command in
        [&["status"][..], &["status", "--json"], &["doctor"], &["jobs", "list"], &["nodes"]]
    {
        let output = onecdc.run(command).await;
        said += &(output.stdout + &output.stderr);
    }
    said += &site.process.log();
    assert!(said.contains("Check the user and the password"));
    let database: url::Url = stand.db.url().parse().unwrap();
    for secret in [SECRET].into_iter().chain(database.password()) {
        assert_eq!(said.lines().find(|line| line.contains(secret)), None);
    }
}
