//! `onecdc doctor` names each mistake and its fix.

use onecdc_sim::{Base, Fault, ITEMS, NODE, ORDERS, PLAN, Record, Request, Times, Type};
use onecdc_tests::{Program, Stand};
use serde_json::Value;

const PLAN_OBJECT: &str = "ExchangePlan_ДляODATA";

/// Fails unless exactly one check fails, with this cause and this fix.
async fn expect(onecdc: &Program, cause: &str, fix: &str) {
    let output = onecdc.run(&["doctor", "--json"]).await.expect_code(1).stdout;
    let checks: Vec<Value> = serde_json::from_str(&output).unwrap();
    let failed: Vec<_> = checks.iter().filter(|check| check["verdict"] == "failed").collect();
    let says = |field: &str, words| failed[0][field].as_str().unwrap_or_default().contains(words);
    assert!(
        failed.len() == 1 && says("detail", cause) && says("remedy", fix),
        "{cause}: {failed:#?}"
    );
}

fn closed_port() -> std::net::SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

#[tokio::test]
async fn a_sound_setup_passes_and_nothing_is_changed() {
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    let said = stand.onecdc.run(&["doctor"]).await.expect_code(0).stdout;
    assert!(!said.contains("FAILED") && said.contains("21 of the 21 objects"), "{said}");
    let kinds = Vec::from_iter(stand.base.stats().by_kind.into_keys());
    assert_eq!(kinds, [Request::Metadata, Request::Nodes, Request::Query]);
    assert_eq!(stand.db.count("pg_class where relname like 'onecdc%'").await, 0);
}

#[tokio::test]
async fn mistakes_on_the_way_to_1c() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let at = |url: String| stand.onecdc.with("ONECDC_ODATA_URL", &url);
    let server = stand.server.address();
    expect(&at(format!("http://{}/trade", closed_port())), "cannot connect", "Check the address")
        .await;
    expect(&at(format!("https://{server}/onecdc")), "cannot connect", "try http://").await;
    expect(&at(format!("http://{server}/other")), "404", "Публикация на веб-сервере").await;
    let login = Fault::Redirect(format!("http://{server}/login"));
    stand.base.inject(Request::Metadata, Times::Once, login);
    expect(&stand.onecdc, "redirects", "final address").await;
    stand.base.inject(Request::Metadata, Times::Once, Fault::html(200, "Идёт обновление"));
    expect(&stand.onecdc, "Идёт обновление", "Check that 1C is up").await;
    stand.base.require_login("Обмен", "пароль");
    expect(&stand.onecdc, "401", "Администрирование → Пользователи").await;
}

#[tokio::test]
async fn mistakes_in_1c() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let base = &stand.base;
    expect(&stand.with_nodes(&["CDS"], ""), "has no node CDS", "code \"CDC\"").await;
    expect(&stand.with_settings("load = [\"Catalog_Номенклатуры\"]"), "no object", ITEMS).await;
    base.alter(ORDERS, |orders| orders.readable(false));
    expect(&stand.with_settings("load = [\"Document_*\"]"), ORDERS, "Общие → Роли").await;
    base.alter(ORDERS, |orders| orders.readable(true));
    base.inject(Request::Nodes, Times::Once, Fault::xml_error(401, 20, "Нет прав"));
    expect(&stand.onecdc, "Нет прав", "Чтение and Изменение").await;

    base.alter(PLAN_OBJECT, |plan| plan.attribute("ThisNode", Type::Boolean));
    let own = base.history(|base| base.put(PLAN_OBJECT, Record::new().set("ThisNode", true)));
    expect(&stand.onecdc, "own node has no code", "Планы обмена → ДляODATA").await;
    base.history(|base| base.update(&own, Record::new().set("Code", "MAIN")));
    expect(&stand.with_nodes(&["MAIN"], ""), "for the base itself", NODE).await;

    base.alter(PLAN_OBJECT, |plan| plan.published(false));
    expect(&stand.onecdc, "not among those published", &format!("ПланыОбмена.{PLAN});")).await;
    base.objects().iter().for_each(|name| base.alter(name, |object| object.published(false)));
    expect(&stand.onecdc, "no object is published", "УстановитьСостав").await;
}

#[tokio::test]
async fn mistakes_on_our_side() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    expect(&stand.with_settings("spool_dir = \"absent\""), "absent", "spool_dir").await;
    let nobody = closed_port();
    for (destination, cause, fix) in [
        ("command = [\"no-such-program\"]".to_owned(), "no program", "`command`"),
        (format!("webhook = \"http://{nobody}/\""), "cannot reach", "Check the URL"),
        (format!("clickhouse = \"http://{nobody}/bi\""), "ClickHouse", "it is running"),
        (format!("rabbitmq = \"amqp://{nobody}/%2f\""), "cannot connect", "RabbitMQ is running"),
    ] {
        let output = format!("[outputs.out]\ntables = [\"onecdc.*\"]\n{destination}");
        expect(&stand.with_settings(&output), cause, fix).await;
    }
    let database = |url: &str| stand.onecdc.with("ONECDC_DB_URL", url);
    expect(&database(&format!("postgres://{nobody}/dwh")), "unavailable", "server is running")
        .await;
    expect(&database(&format!("{}_x", stand.db.url())), "does not exist", "Create the database")
        .await;
    let read_only = format!("{}?options=-c%20default_transaction_read_only%3Don", stand.db.url());
    expect(&database(&read_only), "read-only", "primary server").await;

    stand.onecdc.run(&["sync"]).await.expect_code(0);
    let moved = stand.server.host("moved", &stand.base);
    expect(&stand.onecdc.with("ONECDC_ODATA_URL", &moved), "holds another base", "moved_from")
        .await;

    // A role that every server has, and that owns nothing.
    let guest = format!("{}?options=-c%20role%3Dpg_monitor", stand.db.url());
    let said = database(&guest).run(&["doctor"]).await.expect_code(1).stdout;
    assert!(said.contains("grant usage, create on schema \"onecdc\" to pg_monitor;"), "{said}");
}
