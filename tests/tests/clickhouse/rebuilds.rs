use std::fs;

use onecdc_sim::{Base, ITEMS, Record};
use onecdc_tests::{Program, SCHEMA};

use crate::copy::Copy;
use crate::relay::Relay;

const REBUILD: &str = "update onecdc_handlers set full_rebuild_is_required = true";
const VIEW: &str = "onecdc_Catalog_Nomenklatura";
const TABLES: &str = "SELECT splitByChar('_', name)[-1] FROM system.tables \
    WHERE database = currentDatabase() AND name LIKE '%Nomenklatura_v%' ORDER BY name";

async fn ten_items() -> Option<Copy> {
    let copy = Copy::new(Base::trading()).await?;
    for number in 0..10 {
        copy.stand.base.put(ITEMS, Record::new().set("Цена", number));
    }
    copy.expect_synced("").await;
    Some(copy)
}

fn through(relay: &Relay, copy: &Copy) -> Program {
    copy.stand.with_settings(&format!(
        "automatic_full_load = false\n\
         [outputs.bi]\nclickhouse = '{}'\ntables = ['{SCHEMA}.{ITEMS}']",
        relay.url
    ))
}

#[tokio::test]
async fn the_view_lacks_no_row_that_changes_during_a_rebuild() {
    let Some(copy) = ten_items().await else { return };
    let relay = Relay::start(&copy.clickhouse, str::to_owned).await;
    copy.stand.db.execute(REBUILD).await;
    let held = relay.hold().await;
    let process = through(&relay, &copy).spawn(&["sync"]);
    relay.wait_for_request().await;
    let change = "update onecdc.\"Catalog_Nomenklatura\"
        set \"Tsena\" = 100, merged_on = now() where \"Tsena\" < 4;
        update onecdc.onecdc_source set stamp = now()";
    copy.stand.db.execute(change).await;
    drop(held);
    process.wait().await.expect_code(0);
    assert_eq!(copy.clickhouse.rows(TABLES).await, ["v2"]);
    assert_eq!(copy.clickhouse.rows(&format!("SELECT count() FROM {VIEW}")).await, ["10"]);

    copy.stand.base.put(ITEMS, Record::new().set("Цена", 11));
    copy.expect_synced("").await;
}

#[tokio::test]
async fn rows_that_clickhouse_has_seen_and_lost_are_taken_again() {
    let Some(copy) = ten_items().await else { return };
    let alter = format!("ALTER TABLE onecdc_{VIEW}_v1");
    // As a replicated table has by default.
    let remember = format!("{alter} MODIFY SETTING non_replicated_deduplication_window = 100");
    copy.clickhouse.rows(&remember).await;
    for _ in 0..2 {
        copy.clickhouse.rows(&format!("{alter} DELETE WHERE 1 SETTINGS mutations_sync = 1")).await;
        copy.stand.db.execute("update onecdc_cursors set stamp = 'epoch'").await;
        copy.expect_synced("").await;
    }
}

#[tokio::test]
async fn a_rebuild_drops_a_table_past_the_servers_limit_or_says_what_to_set() {
    let Some(copy) = ten_items().await else { return };
    let by_default = |settings: &str| format!("max_table_size_to_drop=1&{settings}");
    let lenient = through(&Relay::start(&copy.clickhouse, by_default).await, &copy);
    copy.stand.db.execute(REBUILD).await;
    lenient.run(&["sync"]).await.expect_code(0);
    assert_eq!(copy.clickhouse.rows(TABLES).await, ["v2"]);

    let always = |settings: &str| format!("{settings}&max_table_size_to_drop=1");
    let strict = through(&Relay::start(&copy.clickhouse, always).await, &copy);
    copy.stand.db.execute(REBUILD).await;
    strict.run(&["sync"]).await.expect_code(0);
    assert_eq!(copy.clickhouse.rows(TABLES).await, ["v2", "v3"]);
    let said = strict.run(&["status"]).await.expect_code(3).stdout;
    assert!(said.contains("Set max_table_size_to_drop"), "{said}");

    copy.stand.base.put(ITEMS, Record::new().set("Цена", 11));
    lenient.run(&["sync"]).await.expect_code(0);
    assert_eq!(copy.clickhouse.rows(TABLES).await, ["v3"]);
    lenient.run(&["status"]).await.expect_code(0);
}

/// Removes an item from 1C, and every row from its table in this way. Then loads it again.
async fn check_emptied_table(items: usize, how: &str) {
    let Some(copy) = Copy::new(Base::trading()).await else { return };
    let base = &copy.stand.base;
    let keys = Vec::from_iter((0..items).map(|_| base.put(ITEMS, Record::new().set("Цена", 1))));
    copy.expect_synced("").await;
    base.delete(&keys[0]);
    copy.stand.db.execute(&format!("{how} table onecdc.\"Catalog_Nomenklatura\" cascade")).await;
    copy.onecdc("automatic_full_load = false", "").run(&["load", ITEMS]).await.expect_code(0);
    copy.expect_synced("").await;
}

#[tokio::test]
async fn a_table_that_was_dropped_leaves_no_old_row_in_its_copy() {
    check_emptied_table(2, "drop").await;
}

#[tokio::test]
async fn a_table_that_was_truncated_and_stays_empty_empties_its_copy() {
    check_emptied_table(1, "truncate").await;
}

#[tokio::test]
async fn a_mart_that_was_dropped_and_made_again_leaves_no_old_row_in_its_copy() {
    let Some(copy) = Copy::new(Base::trading()).await else { return };
    let onecdc = copy.stand.with_settings(&format!(
        "automatic_full_load = false\n[marts]\n\
         [outputs.bi]\nclickhouse = '{}'\ntables = ['marts.*']",
        copy.clickhouse.url()
    ));
    fs::create_dir_all(onecdc.folder().join("marts")).unwrap();
    let file = onecdc.folder().join("marts/plan.sql");
    for year in ["2025", "2026"] {
        fs::write(&file, format!("-- key: period\nselect {year} as period")).unwrap();
        onecdc.run(&["sync"]).await.expect_code(0);
        assert_eq!(copy.clickhouse.rows("SELECT period FROM marts_plan").await, [year]);
        fs::remove_file(&file).unwrap();
        onecdc.run(&["marts", "drop", "plan"]).await.expect_code(0);
    }
}
