//! Each mistake gives one clear error, commits nothing and acknowledges nothing.

use onecdc_sim::{Base, Fault, ITEMS, NODE_KEY, Request, Times, Workload};
use onecdc_tests::{Program, Stand};

use crate::support::{drain, expect_no_packet, expect_one_error, feed_only, item};

async fn busy_stand() -> Option<Stand> {
    let stand = feed_only(Base::trading()).await?;
    Workload::new(&stand.base, 1).steps(30);
    Some(stand)
}

async fn expect_refusal(stand: &Stand, onecdc: &Program, code: i32, words: &str) -> String {
    let output = onecdc.run(&["sync"]).await.expect_code(code);
    expect_one_error(&output, words);
    expect_no_packet(stand).await;
    output.stdout + &output.stderr
}

/// An address on which this test has just stopped listening.
fn closed_port() -> std::net::SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

#[tokio::test]
async fn a_cut_reply_is_not_stored_and_comes_again() {
    for content_length in [true, false] {
        let Some(stand) = busy_stand().await else { return };
        stand.base.inject(Request::Select, Times::Once, Fault::Cut { content_length });
        expect_refusal(&stand, &stand.onecdc, 1, "cut short").await;
        drain(&stand.onecdc).await;
        stand.expect_replicated().await;
    }
}

#[tokio::test]
async fn a_page_with_status_200_is_never_an_empty_reply() {
    for request in [Request::Nodes, Request::Metadata, Request::Select] {
        let Some(stand) = busy_stand().await else { return };
        stand.base.inject(request, Times::Always, Fault::html(200, "Идёт обновление"));
        expect_refusal(&stand, &stand.onecdc, 1, "Идёт обновление").await;
    }
}

#[tokio::test]
async fn a_wrong_password_is_told_once_and_never_shown() {
    let Some(stand) = busy_stand().await else { return };
    stand.base.require_login("Обмен", "пароль:1");
    let user = stand.onecdc.with("ONECDC_ODATA_USER", "Обмен").with("ONECDC_LOG_LEVEL", "debug");
    let wrong = user.with("ONECDC_ODATA_PASSWORD", "hunter2");
    let said = expect_refusal(&stand, &wrong, 1, "Check the user and the password").await;
    assert!(!said.contains("hunter2"), "{said}");
    assert_eq!(stand.base.stats().log.len(), 1, "more attempts could lock the account");

    let right = drain(&user.with("ONECDC_ODATA_PASSWORD", "пароль:1")).await;
    assert_eq!(right.stderr.matches("travels unencrypted").count(), 1);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn an_unreachable_base_or_database_is_named_without_its_password() {
    let Some(stand) = busy_stand().await else { return };
    let address = closed_port().to_string();
    for (variable, scheme) in [("ONECDC_ODATA_URL", "http"), ("ONECDC_DB_URL", "postgres")] {
        let onecdc = stand.onecdc.with(variable, &format!("{scheme}://etl:hunter2@{address}/x"));
        let said = expect_refusal(&stand, &onecdc, 1, &address).await;
        assert!(!said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn a_wrong_or_missing_node_is_answered_with_the_list_of_nodes() {
    let Some(stand) = busy_stand().await else { return };
    let wrong = stand.onecdc.with("ONECDC_QUEUE_GUID", "00000000-1111-2222-3333-444444444444");
    expect_refusal(&stand, &wrong, 2, NODE_KEY).await;
    let missing = stand.onecdc.with("ONECDC_QUEUE_GUID", "");
    expect_one_error(&missing.run(&[]).await.expect_code(2), NODE_KEY);
    assert!(missing.run(&["nodes"]).await.expect_code(0).stdout.contains(NODE_KEY));
    let plan = stand.onecdc.with("ONECDC_EXCHANGE_NAME", "НеТотПлан");
    expect_refusal(&stand, &plan, 1, "ExchangePlan_НеТотПлан").await;
}

#[tokio::test]
async fn the_words_of_1c_reach_the_user_in_every_format() {
    let Some(stand) = busy_stand().await else { return };
    let words = "Поле объекта не обнаружено";
    for fault in [
        Fault::xml_error(500, -1, words),
        Fault::json_error(500, -1, words),
        Fault::exception(500, "Ошибка запроса", words),
        Fault::base64_error(words),
    ] {
        stand.base.inject(Request::Select, Times::Once, fault);
        expect_refusal(&stand, &stand.onecdc, 1, words).await;
    }
}

#[tokio::test]
async fn a_character_that_stops_1c_is_explained() {
    let Some(stand) = busy_stand().await else { return };
    stand.base.put(ITEMS, item("Код\u{1d}маркировки"));
    expect_refusal(&stand, &stand.onecdc, 1, "remove the character").await;
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let Some(stand) = busy_stand().await else { return };
    let login = format!("http://{}/login", stand.server.address());
    stand.base.inject(Request::Nodes, Times::Once, Fault::Redirect(format!("{login}?t=hunter2")));
    let said = expect_refusal(&stand, &stand.onecdc, 1, &login).await;
    assert!(!said.contains("hunter2"), "{said}");
}
