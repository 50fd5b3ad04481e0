//! Marts that appear, change and go, and what depends on them.

use std::fs;
use std::sync::Arc;

use onecdc_core::ColumnType::{Int32, Number, Text};
use onecdc_core::handler::Options;
use onecdc_runtime::{CancellationToken, Follower};
use onecdc_sim::{Base, ITEMS, Record};
use onecdc_sink_postgres::Database;
use onecdc_tests::{Stand, wait_until};

use super::{Site, TOTALS, items, sales, write_mart};
use crate::probe::{PACKET, Probe, register};

#[tokio::test]
async fn a_running_process_takes_up_new_files_tables_and_edits() {
    let Some(site) = Site::open().await else { return };
    let process = site.onecdc.spawn(&["run"]);
    site.write("Stock", "-- key: c0\nselect c0, c1 from shop.stock");
    process.wait_for_log("marts.stock waits for the table shop.stock").await;
    site.shop.put(PACKET, &register("stock", &[Text, Number]), &["a|1"]).await;
    site.await_rows("stock", &["a|1"]).await;
    site.write("Stock", "-- key: c0\nselect c0, c1 + 1 as more from shop.stock");
    site.await_rows("stock", &["a|2"]).await;
    site.onecdc.run(&["marts", "rebuild", "marts/Stock.sql"]).await.expect_code(0);
    assert_eq!(process.log().matches("marts.stock built").count(), 3, "{}", process.log());
    assert!(!process.log().contains("WARN"), "{}", process.log());
}

#[tokio::test]
async fn followers_see_only_differences_and_vanished_rows_as_deletions() {
    let Some(site) = Site::open().await else { return };
    let database = Database::builder(site.shop.db.url()).queue_schema("onecdc").connect().await;
    let options = Options::default().with_needs_deletions(true);
    let probe = Arc::new(Probe { pattern: "marts.*", options, ..Probe::default() });
    let follower = Follower::new(Arc::new(database.unwrap()), probe.clone());
    let news = async || {
        site.sync(0).await;
        follower.catch_up(&CancellationToken::new()).await.unwrap();
        let mut rows = probe.take();
        rows.sort();
        rows
    };
    site.write("totals", TOTALS);
    assert_eq!(news().await, ["desk|30", "lamp|5"]);
    site.shop.put(PACKET, &items(), &["2|-|1"]).await;
    assert_eq!(news().await, ["!lamp|5", "-|5"]);
    site.onecdc.run(&["marts", "rebuild", "--all"]).await.expect_code(0).expect_log("built");
    assert_eq!(news().await, [""; 0]);
    site.write("totals", format!("{TOTALS} having count(*) = 1"));
    assert_eq!(news().await, ["!desk|30"]);
    site.write("totals", TOTALS.replace("sum(s.c3) as total", "count(*)") + " having count(*) > 1");
    assert_eq!(news().await, ["!-|-", "!lamp|-", "desk|2"]);

    // Where deletions are lost, followers start from nothing, and each time operators are told.
    let db = &site.shop.db;
    let dismiss = "update onecdc.onecdc_notices set is_dismissed = true
        where not is_dismissed returning subject";
    assert_eq!(db.rows(dismiss).await, [""; 0]);
    for (loss, item) in [("drop table", "sofa"), ("truncate", "bed")] {
        let storage = db.text("select storage from onecdc.onecdc_marts").await;
        db.execute(&format!("{loss} {storage} cascade")).await;
        site.shop.put(PACKET, &items(), &[&format!("1|{item}|-")]).await;
        assert_eq!(news().await, [format!("{item}|2")]);
        assert_eq!(db.rows(dismiss).await, ["former rows of marts.totals"], "{loss}");
    }
    site.write("totals", "-- key: c0\nselect c0 from shop.items");
    assert_eq!(news().await, ["1", "2"]);
    assert_eq!(db.rows(dismiss).await, ["former rows of marts.totals"]);
}

#[tokio::test]
async fn grants_and_dependent_marts_survive_other_columns() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    site.write("totals", TOTALS);
    site.write(
        "names",
        "-- key: name\n-- index: name\nselect upper(name) as name from marts.totals",
    );
    site.sync(0).await;
    db.execute("grant select on marts.totals to public").await;
    db.execute("grant select (name) on marts.totals to pg_monitor with grant option").await;
    let grants = "select relacl, attacl from pg_class join pg_attribute on attrelid = pg_class.oid
        where pg_class.oid = 'marts.totals'::regclass and attname = 'name'";
    let before = db.text(grants).await;

    db.execute("create view report as select total from marts.totals").await;
    site.write("totals", "-- key: name\nselect c0 as id, c1 || '!' as name from shop.items");
    site.sync(1).await.expect_log("view report depends on view marts.totals");
    assert_eq!(site.rows("totals").await, ["desk|30", "lamp|5"]);
    db.execute(
        "drop view report; alter default privileges grant select on tables to pg_read_all_stats",
    )
    .await;
    site.sync(0).await;
    assert_eq!(site.rows("totals").await, ["1|desk!", "2|lamp!"]);
    assert_eq!(site.rows("names").await, ["DESK!", "LAMP!"]);
    assert_eq!(db.text(grants).await, before);
    assert_eq!(
        db.count("pg_tables where schemaname = 'onecdc_marts' and tablename ~ '_rows_'").await,
        2
    );
}

#[tokio::test]
async fn a_long_build_leaves_the_old_rows_readable_and_gives_way_to_replication() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    db.execute("create table pause as select 0 as seconds").await;
    site.write("slow", "-- key: c0\nselect c0 from shop.items");
    site.write("totals", TOTALS);
    site.sync(0).await;
    db.execute("update pause set seconds = 600").await;
    site.write(
        "slow",
        "-- key: c0\nselect c0 + 10 as c0 from shop.items, pause, pg_sleep(seconds)",
    );
    let _process = site.onecdc.spawn(&["run"]);
    let asleep = "pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
    wait_until("the build", async || db.count(asleep).await == 1).await;
    assert_eq!(site.rows("slow").await, ["1", "2"]);
    site.shop.put(PACKET, &sales(), &["3|2|1|6"]).await;
    site.await_rows("totals", &["desk|30", "lamp|6"]).await;

    db.execute("update pause set seconds = 0").await;
    let wider = register("items", &[Int32, Text, Int32, Text]);
    site.shop.put(PACKET, &wider, &["3|sofa|-|new"]).await;
    site.await_rows("slow", &["11", "12", "13"]).await;
}

#[tokio::test]
async fn one_sync_takes_a_new_column_through_a_chain() {
    let Some(site) = Site::open().await else { return };
    for columns in ["c0", "c0, c1"] {
        site.write("b_first", format!("-- key: c0\nselect {columns} from shop.items"));
        site.write("a_second", format!("-- key: c0\nselect {columns} from marts.b_first"));
        site.sync(0).await;
    }
    assert_eq!(site.rows("a_second").await, ["1|desk", "2|lamp"]);
}

#[tokio::test]
async fn a_retyped_column_is_read_anew() {
    let Some(site) = Site::open().await else { return };
    site.write("parents", "-- key: c0\nselect c0, c2 from shop.items");
    site.sync(0).await;
    site.shop.put(PACKET, &register("items", &[Int32, Text, Text]), &["1|desk|none"]).await;
    site.sync(0).await;
    assert_eq!(site.rows("parents").await, ["1|none", "2|NULL"]);
}

#[tokio::test]
async fn a_table_without_stamps_is_noticed_through_a_view() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    db.execute("create table plan as select 1 as item, 7 as goal; create view goals as table plan")
        .await;
    site.write("goals", "-- key: c1\nselect c1, goal from shop.items join goals on item = c0");
    let explained = site.onecdc.run(&["marts", "explain"]).await.expect_code(0).stdout;
    assert!(explained.contains("goals reads public.plan, which has no stamps"), "{explained}");
    let _process = site.onecdc.spawn(&["run"]);
    site.await_rows("goals", &["desk|7"]).await;
    db.execute("update plan set goal = 8; select pg_stat_force_next_flush()").await;
    site.await_rows("goals", &["desk|8"]).await;

    db.execute(
        "create table child () inherits (plan); create table grandchild () inherits (child);
         insert into grandchild values (2, 1); select pg_stat_force_next_flush()",
    )
    .await;
    site.await_rows("goals", &["desk|8", "lamp|1"]).await;
    db.execute("update grandchild set goal = 2; select pg_stat_force_next_flush()").await;
    site.await_rows("goals", &["desk|8", "lamp|2"]).await;
}

#[tokio::test]
async fn a_mart_follows_the_runs_of_an_extract() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings(
        "[marts]\n[extracts.items]\nsources = ['*']\nquery = 'Catalog_Номенклатура'\n\
         table = 'reports.items'\nmode = 'replace'",
    );
    write_mart(
        &onecdc,
        "counts",
        "-- key: source\nselect source, count(*) from reports.items group by 1",
    );
    let _process = onecdc.spawn(&["run"]);
    for count in 1..=2 {
        stand.base.put(ITEMS, Record::new());
        onecdc.run(&["jobs", "run", "items"]).await.expect_code(0);
        let shown = format!("select from marts.counts where count = {count}");
        let is_shown = async || stand.db.try_rows(&shown).await.is_ok_and(|rows| rows.len() == 1);
        wait_until("the mart", is_shown).await;
    }
}

#[tokio::test]
async fn a_mart_is_dropped_only_on_request_and_built_again_if_somebody_else_drops_it() {
    let Some(site) = Site::open().await else { return };
    site.write("totals", TOTALS);
    site.sync(0).await;
    site.shop.db.execute("drop schema marts, onecdc_marts cascade").await;
    site.sync(0).await;
    site.onecdc.run(&["marts", "drop", "totals"]).await.expect_code(2).expect_log("totals.sql");

    fs::remove_file(site.onecdc.folder().join("marts/totals.sql")).unwrap();
    site.sync(0).await;
    assert_eq!(site.rows("totals").await, ["desk|30", "lamp|5"]);
    let listed = site.onecdc.run(&["marts", "list"]).await.expect_code(0).stdout;
    assert!(listed.contains("no file") && listed.contains("KiB"), "{listed}");
    site.onecdc.run(&["marts", "drop", "totals"]).await.expect_code(0);
    let left = "pg_class where relnamespace::regnamespace::text in ('marts', 'onecdc_marts')";
    assert_eq!(site.shop.db.count(left).await, 0);
}
