use onecdc_sim::{Fault, Gate, ITEMS, Request, Times};
use onecdc_tests::wait_until;
use serde_json::json;

use crate::bus::{Bus, inbox, named};

#[tokio::test]
#[allow(deprecated, reason = "ring is the provider that the workspace uses")]
async fn the_monitor_counts_messages_both_ways() {
    let Some(bus) = Bus::new().await else { return };
    let queue = format!("{}-in", bus.name);
    bus.client.declare(&queue, Default::default()).await;
    bus.client.bind(&bus.name, "#").await;
    bus.stand.base.inject(Request::Create, Times::Once, Fault::lock_conflict());
    bus.stand.base.inject(Request::Update, Times::Once, Fault::HoldBefore(Gate::new()));
    let messages = [named(1, "applied"), json!("dead"), named(1, "held")];
    bus.client.send(&queue, messages.map(|json| json.to_string())).await;
    let inbox = inbox(&bus.addresses.url, &queue, &format!("object = '{ITEMS}'"));
    let settings = format!("history = true\n{inbox}[monitor]\nlisten = '127.0.0.1:0'");
    let onecdc = bus.with_output(&settings);
    let process = onecdc.spawn(&["run"]);
    process.wait_for_log("the monitor is at ").await;
    wait_until("the entry", async || bus.entry(ITEMS, 1).is_some()).await;
    onecdc.run(&["load", ITEMS]).await.expect_code(0);

    let log = process.log();
    let monitor = log.split("the monitor is at ").nth(1).unwrap().lines().next().unwrap();
    rustls::crypto::ring::default_provider().install_default().ok();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for series in [
        r#"onecdc_output_published_total{handler="outputs.bus"} 1"#,
        r#"onecdc_output_confirmed_total{handler="outputs.bus"} 1"#,
        r#"onecdc_inbox_applied_total{inbox="in"} 1"#,
        r#"onecdc_inbox_retried_total{inbox="in"} 1"#,
        r#"onecdc_inbox_dead_lettered_total{inbox="in"} 1"#,
        r#"onecdc_inbox_unacknowledged{inbox="in"} 1.0"#,
    ] {
        wait_until(series, async || {
            let reply = client.get(format!("{monitor}/metrics")).send().await.unwrap();
            reply.text().await.unwrap().lines().any(|line| line == series)
        })
        .await;
    }
}
