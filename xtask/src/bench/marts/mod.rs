//! Grouped marts under packets that change 100 rows, against `REFRESH MATERIALIZED VIEW`.

mod shop;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use onecdc_sim::{Base, NODE, PLAN, Record};
use onecdc_tests::{Database, Process, Program, SCHEMA, Stand, wait_until, wait_within};

use self::shop::{CHANGED_ROWS, PACKETS, Shop};
use super::{Bench, judge};

const BY_ITEM: &str = r#"-- key: month, item
select date_trunc('month', s."Period") as month, n."Description" as item, sum(s."Summa") as total
from onecdc."AccumulationRegister_Prodazhi" s
left join onecdc."Catalog_Nomenklatura" n on n."Ref_Key" = s."Nomenklatura_Key"
where not s.is_deleted_or_empty
group by 1, 2"#;
const BY_MONTH: &str = r#"-- key: month
select date_trunc('month', "Period") as month, count(*), sum("Summa") as total, avg("Summa") as mean
from onecdc."AccumulationRegister_Prodazhi" where not is_deleted_or_empty group by 1"#;
const BY_SHOP: &str = r#"-- key: source, month, item
-- sources: PATTERN
select s.source, date_trunc('month', s."Period") as month, n."Description" as item, sum(s."Summa") as total
from source."AccumulationRegister_Prodazhi" s
left join source."Catalog_Nomenklatura" n on n.source = s.source and n."Ref_Key" = s."Nomenklatura_Key"
where not s.is_deleted_or_empty
group by 1, 2, 3"#;
const FACTS: &str = r#"onecdc."AccumulationRegister_Prodazhi""#;
const SETTINGS: &str = "automatic_full_load = false\npoll = \"100ms\"\n";
const SHOPS: usize = 12;
const TIMEOUT: Duration = Duration::from_secs(3600);

/// Sales by month and item.
pub(super) async fn small_groups(
    bench: &Bench,
    binary: &Path,
    rows: usize,
    group_rows: usize,
) -> Result<()> {
    const MONTHS: usize = 36;
    println!("A mart over {rows} fact rows, in groups of {group_rows}");
    let (stand, shop) = open(bench, binary, MONTHS).await?;
    shop.fill(&stand.db, rows, (rows / group_rows / MONTHS).max(CHANGED_ROWS)).await;
    let process =
        start(&stand, &stand.with_settings(&format!("{SETTINGS}[marts]")), BY_ITEM).await?;
    let refresh = refreshes(&process, |packet| shop.sell(packet, 2)).await?;
    stand.base.update(&shop.items[0], Record::new().set("Description", "Renamed"));
    println!(
        "  refresh after an item is renamed {:.1?}",
        logged(&process, "refreshed", PACKETS).await?
    );
    let ratio = refresh_view(&stand.db, BY_ITEM).await?.div_duration_f64(refresh);
    judge("times faster", ratio, "at least 50", ratio >= 50.0);
    Ok(())
}

/// Sales by month, in a table of this size and in one ten times as large.
pub(super) async fn large_groups(bench: &Bench, binary: &Path, rows: usize) -> Result<()> {
    let small = twelve_groups(bench, binary, rows, false).await?;
    let ratio = twelve_groups(bench, binary, rows * 10, true).await?.div_duration_f64(small);
    judge("times as long at ten times the rows", ratio, "at most 1.5", ratio <= 1.5);
    Ok(())
}

/// Gives the median time of a refresh.
async fn twelve_groups(
    bench: &Bench,
    binary: &Path,
    rows: usize,
    is_judged: bool,
) -> Result<Duration> {
    const MONTHS: usize = 12;
    println!("A mart over {rows} fact rows, in {MONTHS} groups");
    let (stand, shop) = open(bench, binary, MONTHS).await?;
    let db = &stand.db;
    shop.fill(db, rows, CHANGED_ROWS).await;
    let process =
        start(&stand, &stand.with_settings(&format!("{SETTINGS}[marts]")), BY_MONTH).await?;
    let refresh = refreshes(&process, |packet| shop.sell_otherwise(packet)).await?;
    // A killed process would keep the node until its lease ran out.
    #[cfg(unix)]
    {
        let mut process = process;
        process.signal(onecdc_tests::Signal::TERM);
        process.wait().await;
    }
    #[cfg(not(unix))]
    drop(process);
    if !is_judged {
        return Ok(refresh);
    }

    // One process commits a packet while the mart is not among its settings, and another refreshes.
    shop.sell_otherwise(PACKETS);
    stand.with_settings(SETTINGS).run(&["sync"]).await.expect_code(0);
    let only_marts = stand.onecdc.configured("[database]\nurl = \"${DATABASE_URL}\"\n[marts]");
    write(&only_marts, BY_MONTH)?;
    let before = rows_read(db).await?;
    only_marts.run(&["sync"]).await.expect_code(0).expect_log("marts.sales refreshed");
    let read = rows_read(db).await? - before;
    judge("rows read by a refresh", read, "at most 5,000", read <= 5000.0);

    let ratio = refresh_view(db, BY_MONTH).await?.div_duration_f64(refresh);
    judge("times faster", ratio, "at least 100", ratio >= 100.0);
    let stored = format!(
        "select 100.0 * sum(pg_total_relation_size(oid)) / pg_total_relation_size('{FACTS}') from pg_class
         where relkind = 'r' and (relnamespace = 'onecdc_marts'::regnamespace or relname ~ '^onecdc_changes_')
            or relname ~ '^onecdc_mart_'"
    );
    let stored: f64 = db.text(&stored).await.parse()?;
    judge("percent of the facts' size is stored for it", stored, "under 10", stored < 10.0);
    first_builds(db, &only_marts).await.map(|()| refresh)
}

/// New marts take turns with their query, because the machine's speed drifts.
async fn first_builds(db: &Database, onecdc: &Program) -> Result<()> {
    const PAIRS: usize = 7;
    let mut ratios = Vec::new();
    for number in 0..PAIRS {
        let query = time(db, BY_MONTH).await;
        fs::write(onecdc.folder().join(format!("marts/sales_{number}.sql")), BY_MONTH)?;
        let log = onecdc.run(&["sync"]).await.expect_code(0).stderr;
        let words = format!("marts.sales_{number} built");
        let build = time_in(log.lines().find(|line| line.contains(&words)).unwrap_or_default())?;
        println!("  a first build {build:.2?}, and its query {query:.2?}");
        ratios.push(build.div_duration_f64(query));
    }
    ratios.sort_by(f64::total_cmp);
    let ratio = ratios[PAIRS / 2];
    judge("times its query's time, the median of those", ratio, "at most 2", ratio <= 2.0);
    Ok(())
}

/// The same file over one base and over twelve, of which one sells.
pub(super) async fn many_bases(bench: &Bench, binary: &Path, rows: usize) -> Result<()> {
    const MONTHS: usize = 36;
    let (stand, shop) = open(bench, binary, MONTHS).await?;
    let (mut settings, mut shops) = (SETTINGS.to_owned(), vec![shop]);
    for name in (1..SHOPS).map(|number| format!("{SCHEMA}_{number}")) {
        let shop = Shop::open(Base::trading(), &name, MONTHS);
        let url = stand.server.host(&name, &shop.base);
        settings += &format!(
            "[sources.{name}]\nurl = '{url}'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\nautomatic_full_load = false\n"
        );
        shops.push(shop);
    }
    stand.with_settings(&settings).run(&["sync"]).await.expect_code(0);
    for shop in &shops {
        shop.fill(&stand.db, rows / SHOPS, CHANGED_ROWS).await;
    }
    let onecdc = stand.with_settings(&format!("{settings}[marts]"));
    println!("A mart over one base, with {} fact rows", rows / SHOPS);
    let process = start(&stand, &onecdc, &BY_SHOP.replace("PATTERN", SCHEMA)).await?;
    let one = refreshes(&process, |packet| shops[0].sell(packet, 2)).await?;
    println!("The same over {SHOPS} such bases");
    write(&onecdc, &BY_SHOP.replace("PATTERN", "*"))?;
    let indexes = "pg_index where indisvalid and indexrelid::regclass::text ~ 'onecdc_mart_'";
    wait_until("the indexes", async || stand.db.count(indexes).await == SHOPS).await;
    let all = refreshes(&process, |packet| shops[0].sell(packet, 3)).await?;
    ensure!(stand.db.count("(select distinct source from marts.sales) as shown").await == SHOPS);
    let ratio = all.div_duration_f64(one);
    judge("times as long over twelve bases", ratio, "at most 2", ratio <= 2.0);
    Ok(())
}

async fn open(bench: &Bench, binary: &Path, months: usize) -> Result<(Stand, Shop)> {
    let stand = Stand::on(&bench.database_server, binary, Base::trading()).await?;
    let shop = Shop::open(stand.base.clone(), SCHEMA, months);
    stand.with_settings(SETTINGS).run(&["sync"]).await.expect_code(0);
    Ok((stand, shop))
}

fn write(onecdc: &Program, file: &str) -> Result<()> {
    fs::create_dir_all(onecdc.folder().join("marts"))?;
    Ok(fs::write(onecdc.folder().join("marts/sales.sql"), file)?)
}

/// Builds the mart and its indexes, and leaves a process running.
async fn start(stand: &Stand, onecdc: &Program, file: &str) -> Result<Process> {
    write(onecdc, file)?;
    let first = onecdc.spawn(&["sync"]);
    let (build, built_at) = (logged(&first, "built", 0).await?, Instant::now());
    first.wait().await.expect_code(0);
    println!("  first build {build:.2?}, and then {:.2?} for indexes", built_at.elapsed());
    stand.db.execute("checkpoint").await;
    Ok(onecdc.spawn(&["run"]))
}

/// The median time of a refresh after each packet.
async fn refreshes(process: &Process, sell: impl Fn(usize)) -> Result<Duration> {
    let (mut times, earlier) = (Vec::new(), process.log().matches("marts.sales refreshed").count());
    for packet in 0..PACKETS {
        sell(packet);
        times.push(logged(process, "refreshed", earlier + packet).await?);
    }
    times.sort();
    let (least, median, most) = (times[0], times[times.len() / 2], times[times.len() - 1]);
    println!("  refresh {median:.1?} (median of {}; {least:.1?} to {most:.1?})", times.len());
    Ok(median)
}

/// The peer has no index to maintain.
async fn refresh_view(db: &Database, query: &str) -> Result<Duration> {
    db.execute(&format!("create materialized view peer as {query}")).await;
    let unlike = "(select peer::text from peer) a full join (select sales::text from marts.sales) b
        on peer = sales where peer is null or sales is null";
    ensure!(db.count(unlike).await == 0, "the mart differs from its query");
    let mut fastest = Duration::MAX;
    for _ in 0..3 {
        fastest = fastest.min(time(db, "refresh materialized view peer").await);
    }
    println!("  REFRESH MATERIALIZED VIEW {fastest:.1?} (the fastest of 3)");
    Ok(fastest)
}

/// With the memory that marts have.
async fn time(db: &Database, sql: &str) -> Duration {
    let started = Instant::now();
    db.execute(&format!("set work_mem = '64MB'; set jit = off;\n{sql}")).await;
    started.elapsed()
}

/// Of all tables but the catalog's. A session reports them when it ends, or has been idle a while.
async fn rows_read(db: &Database) -> Result<f64> {
    tokio::time::sleep(Duration::from_secs(11)).await;
    Ok(db
        .text("select sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) from pg_stat_user_tables")
        .await
        .parse()?)
}

/// Waits for the mart to do this once more than it has, and gives the time that it logs: from
/// asking for a connection to the end of its commit.
async fn logged(process: &Process, action: &str, earlier: usize) -> Result<Duration> {
    let words = format!("marts.sales {action}");
    let line =
        || process.log().lines().filter(|l| l.contains(&words)).nth(earlier).map(String::from);
    wait_within(TIMEOUT, &words, async || line().is_some()).await;
    time_in(&line().unwrap_or_default())
}

fn time_in(line: &str) -> Result<Duration> {
    let (_, time) = line.split_once("milliseconds=").context("no time in the log")?;
    Ok(Duration::from_secs_f64(time.trim().parse::<f64>()? / 1e3))
}
