//! `onecdc demo`.
#![cfg(unix)]

use onecdc_sim::{ITEMS, ORDERS, SALES};
use onecdc_tests::{Program, binary};

use crate::watched::client;

#[tokio::test]
async fn the_demo_tells_where_its_base_answers() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let demo = onecdc.spawn(&["demo", "--follow"]);
    demo.wait_for_log("the monitor is at ").await;
    // It must be stopped cleanly whatever is found, or its PostgreSQL would stay.
    let log = demo.log();
    let url = log.lines().find_map(|line| line.split("the simulated base is at ").nth(1));
    let metadata =
        async { client().get(format!("{}/$metadata", url?)).send().await.ok()?.text().await.ok() };
    let metadata = metadata.await;
    demo.terminate().await.expect_code(0);
    assert!(metadata.is_some_and(|metadata| metadata.contains(ITEMS)), "{log}");
}

#[tokio::test]
async fn the_demo_catches_a_backdated_change() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let shown = onecdc.run(&["demo"]).await.expect_code(0);
    let shown = shown.expect_log("customers built").expect_log("customers refreshed").stdout;
    let caught = shown.split("onecdc backdated --before").nth(1).unwrap();
    let listed =
        |object| caught.lines().filter(|it| it.contains(object) && it.contains("changed")).count();
    assert_eq!((listed(ORDERS), listed(SALES)), (1, 1), "{shown}");
    assert!(caught.contains(&format!("The totals of {SALES} moved: Количество")), "{shown}");
}
