//! The `rabbitmq` output beside a bare confirmed publisher.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use onecdc_sim::{Base, SALES, Workload};
use onecdc_tests::rabbitmq::{Client, Server};
use onecdc_tests::{SCHEMA, Stand};

use super::contender::Contender;
use super::{Bench, judge};
use crate::install;

const ROWS: usize = 100_000;
/// The exchange, and the one durable queue that is bound to it.
const BUS: &str = "bus";

pub(super) async fn compare(bench: &Bench) -> Result<()> {
    let Some(Contender::Ours(binary)) = &bench.ours else { return Ok(()) };
    install::rabbitmq()?;
    let server = Server::start().await?;
    let url = &server.addresses().url;
    let client = Client::connect(url).await;
    client.declare(BUS, Default::default()).await;
    client.bind(BUS, "#").await;
    let base = Base::trading();
    Workload::new(&base, 1).seed_sales(ROWS);
    let stand = Stand::on(&bench.database_server, binary, base).await?;
    stand.onecdc.run(&["load", SALES]).await.expect_code(0);

    println!("Publishing {ROWS} register rows to one durable queue");
    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for round in 0..bench.repeat {
        // Under a new name, an output starts from nothing.
        let output = format!(
            "[outputs.round{round}]\nrabbitmq = '{url}'\nexchange = '{BUS}'\n\
             tables = ['{SCHEMA}.*']\nhistory = true"
        );
        let start = Instant::now();
        stand.with_nodes(&[], &output).run(&["sync"]).await.expect_code(0);
        ours.push(start.elapsed());
        let sent = client.drain(BUS).await;
        ensure!(sent.len() == ROWS, "onecdc sent {} messages of {ROWS}", sent.len());

        let messages = sent.iter().map(|message| (&message.data, message.properties.clone()));
        let start = Instant::now();
        client.publish(BUS, sent[0].routing_key.as_str(), messages).await;
        bare.push(start.elapsed());
        ensure!(client.drain(BUS).await.len() == ROWS, "the bare publisher lost messages");
    }
    let percent = 100.0 * rate("onecdc", ours) / rate("bare lapin", bare);
    judge("percent of the bare publisher", percent, "at least 70", percent >= 70.0);
    Ok(())
}

fn rate(name: &str, mut times: Vec<Duration>) -> f64 {
    times.sort();
    let rate = ROWS as f64 / times[times.len() / 2].as_secs_f64();
    println!("  {name}: {rate:.0} messages a second; runs took {times:.2?}");
    rate
}
