//! The feed, watching, loads, versions, views, marts and outputs under faults, for long enough to
//! show a leak.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use onecdc_sim::{CUSTOMERS, ITEMS, NODE, ORDERS, SALES, Workload};
use tempfile::TempDir;
use tokio::time::sleep;

use super::fleet::Fleet;
use super::level::Levels;
use super::{Postgres, SECOND_NODE, ask_for_loads, deal, drain, two_node_base};
use crate::rabbitmq::{Client, Server};
use crate::servers::ClickHouse;
use crate::stand::{SCHEMA, Stand, summary};

const STEPS_PER_SECOND: u32 = 5;
const QUEUE: &str = "bus";
const MART: &str = r#"
select n."Description" as item, sum(s."Summa") as total
from onecdc."AccumulationRegister_Prodazhi" s
left join onecdc."Catalog_Nomenklatura" n on n."Ref_Key" = s."Nomenklatura_Key"
where not s.is_deleted_or_empty
group by 1"#;
/// A second source, which watches the same base.
const WATCHED: &str = "watched";
const REPORT: &str = "// key: Товар
// sources: watched
ВЫБРАТЬ Номенклатура КАК Товар, СуммаОборот КАК Сумма
ИЗ РегистрНакопления.Продажи.Обороты()";
/// The same from the views, which are of the source that the feed writes.
const REPORT_FROM_VIEWS: &str = "
select 'watched', Номенклатура, sum(СуммаОборот) from Обороты.Продажи()
group by 2 having sum(СуммаОборот) <> 0";
/// Makes two minutes stand for the 30 days of retention.
const AGE: &str = "set local lock_timeout = '200ms';
    update onecdc.onecdc_replicator_log set started_at = '2000-01-01', finished_at = '2000-01-01'
    where finished_at between '2001-01-01' and now() - interval '2 minutes';
    update onecdc.onecdc_jobs set finished_at = '2000-01-01'
    where finished_at between '2001-01-01' and now() - interval '2 minutes'";
const AGE_WATCHED: &str = "set local lock_timeout = '200ms';
    update watched.onecdc_replicator_log set started_at = '2000-01-01', finished_at = '2000-01-01'
    where finished_at between '2001-01-01' and now() - interval '2 minutes'";

/// Deals a fault every few seconds to three processes and all of their servers, and gives a
/// report. `python` runs ClickHouse. It reads `/proc`, and so needs Linux.
pub async fn soak(binary: &Path, python: &Path, time: Duration, seed: u64) -> Result<String> {
    let mut postgres = Postgres { server: None, folder: TempDir::with_prefix("onecdc-soak-")? };
    let trial = async {
        let stand = Stand::on(&postgres.restart().await?, binary, two_node_base()).await?;
        let (clickhouse, broker) = (ClickHouse::with_python(python), Server::start().await?);
        Soak { stand, clickhouse, broker }.run(&mut postgres, time, seed).await
    };
    let outcome = trial.await;
    postgres.stop().await?;
    outcome.with_context(|| format!("a soak with seed {seed}"))
}

struct Soak {
    stand: Stand,
    clickhouse: ClickHouse,
    broker: Server,
}

impl Soak {
    async fn run(mut self, postgres: &mut Postgres, time: Duration, seed: u64) -> Result<String> {
        let client = Client::connect(&self.broker.addresses().url).await;
        client.declare(QUEUE, Default::default()).await;
        client.bind(QUEUE, "#").await;
        let spool = TempDir::with_prefix("onecdc-spool-")?;
        let onecdc = self.stand.with_nodes(&[NODE, SECOND_NODE], &self.settings(spool.path()));
        fs::create_dir(onecdc.folder().join("marts"))?;
        fs::write(onecdc.folder().join("marts/sales.sql"), format!("-- key: item{MART}"))?;
        fs::write(onecdc.folder().join("marts/report.sdbl"), REPORT)?;
        let base = self.stand.base.clone();
        let mut workload = Workload::new(&base, seed);
        workload.history(super::HISTORY_STEPS);
        workload.steps(100);
        drain(&onecdc, &base).await?;

        let (mut fleet, mut levels) = (Fleet::start(&onecdc, 3), Levels::default());
        let (spared, writing) = (fleet.spare_first(), workload.spawn(STEPS_PER_SECOND));
        let (began, mut random, mut faults) = (Instant::now(), Rng::with_seed(seed), 0);
        while began.elapsed() < time {
            for _ in 0..random.u8(20..60) {
                fleet.tend().await?;
                sleep(Duration::from_millis(100)).await;
            }
            let sampled = levels.sample(spared, spool.path(), &self.stand.db).await;
            sampled.with_context(|| fleet.last_words())?;
            // These may meet a cut connection or a lock; others will follow.
            self.stand.db.try_rows(AGE).await.ok();
            self.stand.db.try_rows(AGE_WATCHED).await.ok();
            if faults % 10 == 0 && began.elapsed() < time.mul_f64(0.95) {
                ask_for_loads(&self.stand).await.ok();
            }
            match random.u8(..100) {
                0..4 => self.clickhouse.restart(),
                4..6 => self.broker.restart().await?,
                _ => _ = deal(&mut random, &self.stand, &mut fleet, postgres).await?,
            }
            faults += 1;
        }
        drop(writing);
        base.clear_faults();
        fleet.stop().await?;
        drain(&onecdc, &base).await?;

        // Watching sees a change of an old document only in a sweep.
        let objects = [ITEMS, CUSTOMERS, ORDERS, SALES];
        let verify = |source| [&["verify", "--source", source][..], &objects].concat();
        let totals = |source| vec!["verify", "--totals", "--source", source, SALES];
        let sweep = vec!["sync", "--sweep"];
        for command in [sweep, verify(SCHEMA), verify(WATCHED), totals(SCHEMA), totals(WATCHED)] {
            let output = onecdc.run(&command).await;
            ensure!(output.code == Some(0), "{command:?}: {}{}", output.stdout, output.stderr);
        }
        let messages = self.check_followers().await?;
        let packets = base.stats().acknowledgements.len();
        Ok(format!(
            "{}{faults} faults, {packets} packets, {messages} messages; \
             verify and verify --totals are clean, and the marts, the views and both outputs agree \
             with the replica",
            levels.judge()?
        ))
    }

    fn settings(&self, spool: &Path) -> String {
        format!(
            "keep_versions = ['*']\n\
             [defaults]\npoll = '500ms'\nsettle = '2s'\nlease = '2s'\npage_size = '1MB'\n\
             spool_dir = '{}'\n\
             [sources.{WATCHED}]\nurl = '${{BASE_URL}}'\nsweep = '1m'\n\
             watch = ['{ITEMS}', '{CUSTOMERS}', '{ORDERS}', '{SALES}']\n\
             [views.own]\nsources = '{SCHEMA}'\n\
             [marts]\n\
             [outputs.bi]\nclickhouse = '{}'\ntables = ['{SCHEMA}.*', 'marts.*']\nmin_interval = '2s'\n\
             [outputs.bus]\nrabbitmq = '{}'\nexchange = '{QUEUE}'\nhistory = true\n\
             tables = ['{SCHEMA}.{ORDERS}']",
            spool.display(),
            self.clickhouse.url(),
            self.broker.addresses().url,
        )
    }

    /// Gives the number of messages that were published.
    async fn check_followers(&self) -> Result<usize> {
        let (db, differences) = (&self.stand.db, self.stand.differences().await);
        ensure!(differences.is_empty(), "the replica differs from 1C: {}", summary(&differences));
        for (mart, query) in [("marts.sales", MART), ("marts.report", REPORT_FROM_VIEWS)] {
            let unlike = format!(
                "((({query}) except table {mart}) union (table {mart} except ({query}))) u"
            );
            ensure!(db.count(mart).await > 0, "{mart} is empty");
            ensure!(db.count(&unlike).await == 0, "{mart} differs from its query");
        }
        let versions =
            format!(r#"{SCHEMA}_versions."Document_ZakazKlienta" where valid_to is not null"#);
        ensure!(db.count(&versions).await > 0, "no earlier version of an order was kept");

        let orders = r#"select "Ref_Key", "Versiya" from onecdc."Document_ZakazKlienta"
            where not is_deleted_or_empty"#;
        let orders = BTreeSet::from_iter(db.rows(orders).await);
        let copied = "SELECT Ref_Key, Versiya FROM onecdc_Document_ZakazKlienta";
        let mut copied = self.clickhouse.rows(copied).await;
        copied.sort();
        ensure!(copied.iter().eq(&orders), "the orders in ClickHouse differ from the replica's");

        let messages = Client::connect(&self.broker.addresses().url).await.drain(QUEUE).await;
        let mut unsent = orders;
        for message in &messages {
            let row = &serde_json::from_slice::<serde_json::Value>(&message.data)?["row"];
            unsent.remove(&format!(
                "{}|{}",
                row["Ref_Key"].as_str().unwrap_or("?"),
                row["Versiya"]
            ));
        }
        ensure!(unsent.is_empty(), "the last versions of {} orders were never sent", unsent.len());
        Ok(messages.len())
    }
}
