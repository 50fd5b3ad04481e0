//! A mart equals its query.

use std::time::Duration;

use onecdc_sim::{Base, Workload};
use onecdc_tests::{Stand, wait_until};

use super::{Site, TOTALS, mismatches, sales, setting, write_mart, writes};
use crate::probe::PACKET;

/// Each one's name, how it must be kept, and its file.
fn shapes() -> Vec<(&'static str, &'static str, &'static str)> {
    let shape = |file: &'static str| {
        let title = file.trim().lines().next()?.strip_prefix("-- ")?;
        title.split_once(": ").map(|(name, strategy)| (name, strategy, file))
    };
    include_str!("shapes.sql").split(';').filter_map(shape).collect()
}

#[tokio::test]
async fn every_shape_equals_its_query_after_every_refresh() {
    let Some(site) = Site::open().await else { return };
    let (seed, rounds) = (setting("ONECDC_TEST_SEED", 1), setting("ONECDC_TEST_ROUNDS", 15));
    let mut random = fastrand::Rng::with_seed(seed);
    writes::fill(&site.shop, &mut random).await;
    shapes().into_iter().for_each(|(name, _, file)| site.write(name, file));
    for round in 0..rounds {
        let log = site.sync(0).await.stderr;
        assert!(
            round == 0 || !(log.contains(" recomputed ") || log.contains(" built ")),
            "round {round}:\n{log}"
        );
        for (name, _, file) in shapes() {
            let wrong = mismatches(&site.shop.db, &format!("marts.{name}"), file).await.unwrap();
            assert!(wrong.is_empty(), "seed {seed}, round {round}, {name}: {wrong:?}");
        }
        for _ in 0..random.u8(1..4) {
            writes::any(&site.shop, &mut random).await;
        }
    }
    let explained = site.onecdc.run(&["marts", "explain", "--json"]).await.expect_code(0).stdout;
    for explained in serde_json::from_str::<Vec<serde_json::Value>>(&explained).unwrap() {
        let name = explained["name"].as_str().unwrap().trim_start_matches("marts.");
        assert!(
            shapes().iter().any(|it| it.0 == name && explained["strategy"] == it.1),
            "{explained}"
        );
        let is_split = ["top", "rolled_up", "with_a_plan"].contains(&name);
        assert!(!is_split || explained["has_incremental_parts"] == true, "{explained}");
        let storage = format!("select storage from onecdc.onecdc_marts where name = '{name}'");
        let changed =
            format!("{} where not onecdc_is_from_load", site.shop.db.text(&storage).await);
        assert!(site.shop.db.count(&changed).await > 0, "{name} never changed");
    }
}

#[tokio::test]
async fn a_refresh_that_is_killed_half_way_loses_nothing() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    site.write("totals", TOTALS);
    site.sync(0).await;
    // It stops at its own rows, when it has rewritten its part.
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
