//! What a refresh reads and writes, and the indexes that it gets.

use onecdc_sim::{Base, ITEMS, Record};
use onecdc_tests::{Stand, wait_until};

use super::{Site, TOTALS, write_mart};

const OURS: &str = "select regexp_replace(indexdef, '.* ON ', '') from pg_indexes
    where indexname ~ '^onecdc_mart_' order by 1";

impl Site {
    /// How many rows of the sales one `sync` reads after this edit.
    async fn rows_read_after(&self, edit: &str) -> usize {
        let db = &self.shop.db;
        let read = async || {
            let running = &format!(
                r"pg_stat_activity where datname = current_database() and application_name like 'onecdc%'
                    and application_name !~ '\m{}\M'",
                std::process::id()
            );
            wait_until("its sessions to end", async || db.count(running).await == 0).await;
            let counters = "select seq_tup_read + idx_tup_fetch from pg_stat_user_tables where relname = 'sales'";
            db.text(counters).await.parse::<usize>().unwrap()
        };
        db.execute(&format!("{edit}; select pg_stat_force_next_flush()")).await;
        let before = read().await;
        self.sync(0).await.expect_log(" refreshed ");
        read().await - before
    }
}

#[tokio::test]
async fn a_refresh_reads_as_much_as_has_changed_however_large_the_groups_are() {
    let Some(site) = Site::open().await else { return };
    let fill = "insert into shop.sales (c0, c1, c2, c3, is_deleted_or_empty)
        select n, n / 10, n % 3, n, false from generate_series(100, 30099) as n;
        analyze shop.sales; select pg_stat_force_next_flush()";
    site.shop.db.execute(fill).await;
    let queries = [
        "select c2 as k, sum(c3), avg(c3), max(c3), count(*) filter (where c3 > 5) from shop.sales group by 1",
        "select i.c1 as k, sum(s.c3) from shop.items i left join shop.sales s on s.c1 = i.c0 group by 1",
        "select c1 as k, count(distinct c3) from shop.sales group by 1",
        "select c0 as k, rank() over (partition by c1 order by c3) from shop.sales",
        "select c0 as k from shop.items where c0 in (select c1 from shop.sales)",
    ];
    queries
        .iter()
        .enumerate()
        .for_each(|(at, it)| site.write(&format!("m{at}"), format!("-- key: k\n{it}")));
    site.sync(0).await;
    assert_eq!(
        site.shop.db.rows(OURS).await,
        ["shop.sales USING btree (c1)", "shop.sales USING btree (c2)"]
    );
    for edit in [
        "update shop.sales set c3 = 1, c1 = 2 where c0 in (500, 600)",
        "delete from shop.sales where c0 = 700",
        "update shop.items set c1 = 'bulb' where c0 = 2",
    ] {
        let read = site.rows_read_after(edit).await;
        assert!(read < 500, "{read} rows were read after: {edit}");
    }
}

#[tokio::test]
async fn a_column_that_is_not_read_costs_no_join() {
    let Some(site) = Site::open().await else { return };
    let fill = "insert into shop.sales (c0, c1, c3, is_deleted_or_empty)
        select n, 2, 1, false from generate_series(100, 5099) as n; select pg_stat_force_next_flush()";
    site.shop.db.execute(fill).await;
    site.write("totals", TOTALS);
    site.sync(0).await;
    let unread = site.rows_read_after("update shop.items set c2 = 7").await;
    let renamed = site.rows_read_after("update shop.items set c1 = 'bulb' where c0 = 2").await;
    assert!(unread < 10 && renamed >= 5000, "{unread} and {renamed} rows were read");
}

#[tokio::test]
async fn a_mart_is_not_built_again_when_another_follows_a_table_that_it_only_names() {
    let Some(site) = Site::open().await else { return };
    let named = "select s.c0 as k, i.c1 from shop.sales s left join shop.items i on i.c0 = s.c1";
    site.write("keys", format!("-- key: k\nselect k from ({named}) as named"));
    site.sync(0).await.expect_log("marts.keys built");
    site.write("totals", TOTALS);
    let first = site.sync(0).await.expect_log("marts.totals built").stderr;
    site.shop.db.execute("delete from shop.sales where c0 = 3").await;
    let second = site.sync(0).await.expect_log("marts.keys refreshed").stderr;
    let log = first + &second;
    assert!(!log.contains("marts.keys built"), "{log}");
}

#[tokio::test]
async fn indexes_come_and_go_with_the_marts_that_need_them_unless_switched_off() {
    let Some(site) = Site::open().await else { return };
    let (db, settings) = (&site.shop.db, site.onecdc.folder().join("onecdc.toml"));
    let usual = std::fs::read_to_string(&settings).unwrap();
    std::fs::write(&settings, format!("{usual}\ncreate_indexes = false")).unwrap();
    site.write("totals", TOTALS);
    site.sync(0).await;
    assert_eq!(db.rows(OURS).await, [""; 0]);
    let explained = site.onecdc.run(&["marts", "explain"]).await.expect_code(0).stdout;
    assert!(
        explained.contains(r#"create index concurrently on "shop"."sales" ("c1");"#),
        "{explained}"
    );

    std::fs::write(&settings, usual).unwrap();
    let _process = site.onecdc.spawn(&["run"]);
    wait_until("the index", async || db.rows(OURS).await == ["shop.sales USING btree (c1)"]).await;
    site.write(
        "totals",
        "-- key: a, b\nselect a.c0 as a, b.c0 as b from shop.items a join shop.items b using (c1)",
    );
    wait_until("another", async || db.rows(OURS).await == ["shop.items USING spgist (c1)"]).await;
    // A B-tree would refuse this, and so stop the feed.
    db.execute("update shop.items set c1 = (select string_agg(md5(n::text), '') from generate_series(1, 500) n)").await;
    site.await_rows("totals where a < b", &["1|2"]).await;
}

#[tokio::test]
async fn marts_and_versions_share_one_table_of_images_and_outlive_each_other() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let item = stand.base.put(ITEMS, Record::new().set("Цена", 0));
    let mart = "-- key: one\nselect 1 as one, sum(\"Tsena\") from onecdc.\"Catalog_Nomenklatura\"";
    let (mut price, storages) = (0, "pg_tables where tablename ~ '^onecdc_changes_'");
    for (settings, own_storages) in
        [("", 1), ("keep_versions = ['Catalog_Номенклатура']", 0), ("", 1)]
    {
        let onecdc = stand.with_settings(&format!("{settings}\n[marts]"));
        write_mart(&onecdc, "sum", mart);
        for action in ["built", "refreshed"] {
            price += 1;
            stand.base.update(&item, Record::new().set("Цена", price));
            onecdc.run(&["sync"]).await.expect_code(0).expect_log(&format!("marts.sum {action}"));
            assert_eq!(stand.db.text("table marts.sum").await, format!("1|{price}"));
        }
        assert_eq!(stand.db.count(storages).await, own_storages);
    }
    let versions =
        r#"select "Tsena" from onecdc_versions."Catalog_Nomenklatura" order by valid_from"#;
    assert_eq!(stand.db.rows(versions).await, ["2", "3", "4"]);
}
