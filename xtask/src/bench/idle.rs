//! What 200 quiet bases cost the database, with the default settings.

use std::time::Duration;

use anyhow::{Result, ensure};
use onecdc_sim::{Base, ITEMS, NODE, PLAN, Record};
use onecdc_tests::{Proxy, wait_within};

use super::contender::Contender;
use super::{Bench, judge};

const BASES: usize = 200;
/// The default `poll`, so that each base is polled once.
const MEASURED: Duration = Duration::from_secs(60);
/// For a standby to open every replica, and for the work that follows the first packets.
const SETTLING: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(240);

pub(super) async fn count(bench: &Bench) -> Result<()> {
    println!("Statements a second, with {BASES} quiet bases");
    if let Some(peer) = &bench.peer {
        let [reader, standby] = measure(bench, peer).await?;
        println!("  peer: {reader:.1} from the reader, {standby:.1} from a standby");
    }
    let Some(ours) = &bench.ours else { return Ok(()) };
    for (process, rate) in ["the reader", "a standby"].into_iter().zip(measure(bench, ours).await?)
    {
        judge(process, rate, "at most 50", rate <= 50.0);
    }
    Ok(())
}

async fn measure(bench: &Bench, contender: &Contender) -> Result<[f64; 2]> {
    let stand = contender.stand(&bench.database_server, Base::empty()).await?;
    let mut settings = format!(
        "[database]\nurl = '${{DATABASE_URL}}'\n\
         [defaults]\nautomatic_full_load = false\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\n"
    );
    let bases = Vec::from_iter((0..BASES).map(|_| Base::trading()));
    for (shop, base) in bases.iter().enumerate() {
        base.put(ITEMS, Record::new());
        let url = stand.server.host(&format!("shop_{shop}"), base);
        settings += &format!("[sources.shop_{shop}]\nurl = '{url}'\n");
    }
    let onecdc = stand.onecdc.configured(&settings);
    let proxies = [Proxy::start(stand.db.url()).await?, Proxy::start(stand.db.url()).await?];
    let start = |proxy: &Proxy| onecdc.with("DATABASE_URL", proxy.url()).spawn(&["run"]);

    let mut reader = start(&proxies[0]);
    let is_read = async || bases.iter().all(|base| base.node(NODE).registered == 0);
    wait_within(TIMEOUT, "every base to be read", is_read).await;
    let mut standby = start(&proxies[1]);
    let stands_by = async || standby.log().matches("standing by").count() >= BASES;
    wait_within(TIMEOUT, "the standby", stands_by).await;
    tokio::time::sleep(SETTLING).await;

    let before = proxies.each_ref().map(Proxy::statements);
    tokio::time::sleep(MEASURED).await;
    let rates = [0, 1].map(|at| (proxies[at].statements() - before[at]) as f64);
    ensure!(reader.is_running() && standby.is_running(), "a process has ended");
    ensure!(!standby.log().contains("reading the node"), "the reader has lost a lease");
    Ok(rates.map(|count| count / MEASURED.as_secs_f64()))
}
