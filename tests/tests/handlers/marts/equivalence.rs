//! A mart equals its query.

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use onecdc_core::ColumnType::Int32;
use onecdc_marts::Marts;
use onecdc_runtime::{CancellationToken, Follower};
use onecdc_sim::{Base, Workload};
use onecdc_tests::{Stand, wait_until};

use super::{Site, TOTALS, items, mismatches, sales, write_mart};
use crate::probe::{LOAD, PACKET, Shop, register};

/// Each one's name, how it must be kept, and its file.
fn shapes() -> Vec<(&'static str, &'static str, &'static str)> {
    let shape = |file: &'static str| {
        let title = file.trim().lines().next()?.strip_prefix("-- ")?;
        title.split_once(": ").map(|(name, strategy)| (name, strategy, file))
    };
    include_str!("shapes.sql").split(';').filter_map(shape).collect()
}

/// Commits a packet of a few rows or a load of many, to one table.
async fn change(shop: &Shop, random: &mut fastrand::Rng, table: usize) {
    let offers = register("offers", &[Int32, Int32, Int32]);
    let (object, keys) = [(sales(), 24), (items(), 8), (offers, 8)][table].clone();
    let (no, count) = if random.u8(..8) == 0 { (LOAD, keys) } else { (PACKET, random.usize(1..4)) };
    let mut rows = Vec::new();
    for key in random.choose_multiple(0..keys, count) {
        let flag = if random.u8(..4) == 0 { "!" } else { "" };
        let mut cell = |limit: u8| match random.u8(..=limit) {
            value if value == limit => "-".to_owned(),
            value => value.to_string(),
        };
        let cells =
            [vec![cell(9), cell(3), cell(6)], vec![cell(3), cell(9)], vec![cell(9), cell(6)]];
        rows.push(format!("{flag}{key}|{}", cells[table].join("|")));
    }
    shop.put(no, &object, &rows.iter().map(String::as_str).collect::<Vec<_>>()).await;
}

#[tokio::test]
async fn every_shape_equals_its_query_after_every_refresh() {
    let Some(shop) = Shop::open().await else { return };
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (seed, rounds) = (setting("ONECDC_TEST_SEED", 1), setting("ONECDC_TEST_ROUNDS", 25));
    let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    for (name, _, file) in shapes() {
        std::fs::write(folder.path().join(format!("{name}.sql")), file).unwrap();
    }
    for table in 0..3 {
        change(&shop, &mut random, table).await;
    }
    let marts = Marts::builder(folder.path()).open(&shop.database).await.unwrap();
    let (stop, mut first_lineages) = (CancellationToken::new(), None);
    for round in 0..rounds {
        for tier in marts.in_order().await.unwrap() {
            let refresh = async |mart| {
                Follower::new(Arc::new(shop.database.clone()), mart).catch_up(&stop).await
            };
            try_join_all(tier.into_iter().map(|mart| refresh(mart))).await.unwrap();
        }
        for (name, _, file) in shapes() {
            let wrong = mismatches(&shop.db, &format!("marts.{name}"), file).await.unwrap();
            assert!(wrong.is_empty(), "seed {seed}, round {round}, {name}: {wrong:?}");
        }
        let lineages = shop.db.rows("select lineage from onecdc_marts order by name").await;
        assert_eq!(&lineages, first_lineages.get_or_insert(lineages.clone()), "one was built anew");
        for _ in 0..random.u8(1..4) {
            let table = random.usize(..3);
            change(&shop, &mut random, table).await;
        }
    }
    for mart in marts.scan().unwrap() {
        let (name, explained) = (mart.short_name(), mart.explain().await.unwrap());
        let strategy = format!("{:?}", explained.strategy).to_lowercase();
        assert!(shapes().iter().any(|it| (it.0, it.1) == (name, &strategy)), "{explained:?}");
        let storage = format!("select storage from onecdc_marts where name = '{name}'");
        let changed = format!("{} where not onecdc_is_from_load", shop.db.text(&storage).await);
        assert!(shop.db.count(&changed).await > 0, "{name} never changed");
    }
}

#[tokio::test]
async fn a_refresh_that_is_killed_half_way_loses_nothing() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    site.write("totals", TOTALS);
    site.sync(0).await;
    // It stops at its own rows, when it has rewritten the lineage.
    let mut obstacle = db.pool().begin().await.unwrap();
    let lock =
        format!("lock {} in share mode", db.text("select storage from onecdc.onecdc_marts").await);
    sqlx::raw_sql(sqlx::AssertSqlSafe(lock)).execute(&mut *obstacle).await.unwrap();
    site.shop.put(PACKET, &sales(), &["1|2|1|100"]).await;
    let process = site.onecdc.spawn(&["run"]);
    let stuck = "pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    wait_until("the refresh to reach the lock", async || db.count(stuck).await == 1).await;
    drop(process);
    obstacle.rollback().await.unwrap();
    assert_eq!(site.rows("totals").await, ["desk|30", "lamp|5"]);
    let _successor = site.onecdc.spawn(&["run"]);
    site.await_rows("totals", &["desk|20", "lamp|105"]).await;
}

#[tokio::test]
async fn marts_follow_a_trading_base_across_kills() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings("poll = \"100ms\"\nsettle = \"2s\"\nlease = \"2s\"\n[marts]");
    let by_month = r#"-- key: month, item
        select date_trunc('month', s."Period") as month, n."Description" as item, sum(s."Summa") as total
        from onecdc."AccumulationRegister_Prodazhi" s
        left join onecdc."Catalog_Nomenklatura" n
            on n."Ref_Key" = s."Nomenklatura_Key" and not n.is_deleted_or_empty
        where not s.is_deleted_or_empty group by 1, 2"#;
    let by_item = "-- key: item\nselect item, sum(total) from marts.by_month group by 1";
    let marts = [("by_month", by_month), ("by_item", by_item)];
    marts.iter().for_each(|(name, file)| write_mart(&onecdc, name, file));
    let mut workload = Workload::new(&stand.base, 3);
    workload.history(200);
    let (trading, mut random) = (workload.spawn(40), fastrand::Rng::with_seed(3));
    for _ in 0..4 {
        let process = onecdc.spawn(&["run"]);
        process.wait_for_log("marts.by_month refreshed").await;
        tokio::time::sleep(Duration::from_millis(random.u64(..300))).await;
    }
    drop(trading);
    let _process = onecdc.spawn(&["run"]);
    wait_until("the replica", async || stand.differences().await.is_empty()).await;
    for (name, file) in marts {
        let is_equal = async || {
            mismatches(&stand.db, &format!("marts.{name}"), file)
                .await
                .is_ok_and(|it| it.is_empty())
        };
        wait_until(name, is_equal).await;
    }
    assert!(stand.db.count("marts.by_item").await > 10);
}

#[tokio::test]
async fn a_load_of_most_of_a_table_is_taken_in_at_once() {
    let Some(site) = Site::open().await else { return };
    site.write("totals", TOTALS);
    site.sync(0).await;
    let load = "insert into shop.sales (c0, c1, c3, is_deleted_or_empty, merged_on)
        select n, 2, 1, false, now() from generate_series(100, 12099) as n";
    site.shop.db.execute(load).await;
    site.sync(0).await.expect_log("marts.totals recomputed");
    assert_eq!(site.rows("totals").await, ["desk|30", "lamp|12005"]);
}
