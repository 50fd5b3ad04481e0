//! Files that are wrong, and queries that cannot be kept incrementally.

use onecdc_core::ColumnType::Text;

use super::{Site, TOTALS, sales};
use crate::probe::{PACKET, register};

#[tokio::test]
async fn each_mistake_is_named_and_other_marts_go_on() {
    let Some(site) = Site::open().await else { return };
    site.shop.put(PACKET, &register("Catalog_Склады", &[Text]), &["a"]).await;
    let cases = [
        ("typo", "-- ключ\nselect c0,\n  cc1 from shop.items", "typo.sql, line 4: column \"cc1\""),
        ("alias", "select x.c0\nfrom shop.items", "alias.sql, line 2: missing FROM-clause"),
        ("cut", "select c0\nfrom shop.items where", "cut.sql, line 3: the query ends too early"),
        ("case", "select c0 from shop.Catalog_Sklady", r#"Write it as "shop"."Catalog_Sklady""#),
        ("russian", r#"select c0 from shop."Catalog_Склады""#, r#"russian.sql, line 2: relation"#),
        ("unkeyed", "select c1 from shop.items", "unkeyed.sql, line 1: the query has no column c0"),
        ("twice", "select c0, c0 from shop.items", "twice.sql: column \"c0\" specified more than"),
        ("zero", "select 1 / (c0 - 1) as c0 from shop.items", "zero.sql: division by zero"),
        ("writes", "with d as (delete from shop.items returning c0) table d", "writes.sql"),
        ("hen", "select c0 from marts.egg", "circle: hen → egg → hen"),
        ("egg", "select c0 from marts.hen", "circle: egg → hen → egg"),
        ("taken", "select c0 from shop.items", "taken.sql: relation \"taken\" already exists"),
    ];
    site.shop.db.execute("create schema marts; create view marts.taken as select 7 as c0").await;
    cases.iter().for_each(|(name, query, _)| site.write(name, format!("-- key: c0\n{query}")));
    site.write("utf16", b"\xff\xfe-\0-\0");
    site.write("totals", format!("\u{feff}{};\r\n", TOTALS.replace('\n', "\r\n")));
    let output = site.sync(1).await.expect_log("utf16.sql: its encoding is not UTF-8");
    cases.iter().fold(output, |output, (_, _, expected)| output.expect_log(expected));
    assert_eq!(site.rows("totals").await, ["desk|30", "lamp|5"]);
    assert_eq!(site.rows("taken").await, ["7"]);
}

#[tokio::test]
async fn a_duplicate_key_is_shown_and_the_old_rows_stay() {
    let Some(site) = Site::open().await else { return };
    site.write("amounts", "-- key: item, c2\nselect c3, c1 as item, c2 from shop.sales");
    site.sync(0).await;
    site.shop.put(PACKET, &sales(), &["4|2|-|1", "5|2|-|2", "1|1|1|11"]).await;
    site.sync(1).await.expect_log("not unique: several rows have item = '2', c2 = NULL");
    assert_eq!(site.rows("amounts").await, ["5|2|1", "10|1|1", "20|1|2"]);
    let listed = site.onecdc.run(&["marts", "list"]).await.expect_code(0).stdout;
    assert!(listed.contains("not unique"), "{listed}");
    site.shop.put(PACKET, &sales(), &["5|2|3|2"]).await;
    site.sync(0).await;
    assert_eq!(site.rows("amounts").await, ["1|2|NULL", "2|2|3", "5|2|1", "11|1|1", "20|1|2"]);
}

#[tokio::test]
async fn only_a_mart_that_was_never_built_may_wait_for_a_table() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    let expect = async |code, problem: &str| {
        let status = site.onecdc.run(&["status"]).await.expect_code(code).stdout;
        assert!(status.contains(problem), "{status}");
    };
    let query = "-- key: c0\nselect c0 from public.plan";
    site.write("goals", query);
    site.sync(0).await;
    expect(0, "waiting for public.plan").await;
    db.execute("create table public.plan as select 7 as c0").await;
    site.sync(0).await;

    site.write("goals", query.replace("plan", "plna"));
    site.sync(1).await.expect_log("goals.sql: the table public.plna does not exist");
    expect(3, "public.plna does not exist").await;
    site.onecdc.run(&["marts", "explain"]).await.expect_code(1).expect_log("keeps its old rows");
    site.write("goals", query);
    db.execute("drop table public.plan").await;
    site.sync(1).await;
    expect(3, "public.plan does not exist").await;
    assert_eq!(site.rows("goals").await, ["7"]);

    db.execute("create table public.plan as select 8 as c0").await;
    site.sync(0).await;
    expect(0, "marts.goals").await;
    assert_eq!(site.rows("goals").await, ["8"]);
}

#[tokio::test]
async fn explain_says_why_a_mart_is_recomputed_whole() {
    let Some(site) = Site::open().await else { return };
    let setup = "create view dated as select * from shop.sales where merged_on < now();
        create function rate() returns int stable language sql return 1";
    site.shop.db.execute(setup).await;
    let cases = [
        ("select c0 from shop.items except all select c0 from shop.sales", "an EXCEPT ALL"),
        (
            "with recursive n as (select c0 from shop.items union select 1 from n) table n",
            "RECURSIVE",
        ),
        ("select c0 from shop.items order by 1 limit 1", "it has a LIMIT"),
        (
            "select c0 from (select * from shop.items limit 9) as first",
            "its part first has a LIMIT",
        ),
        ("select c0 from shop.sales group by rollup (c0)", "grouping sets"),
        ("select c0 from shop.sales group by grouping sets ((c0), ())", "grouping sets"),
        (
            "select count(distinct c1) as c0 from shop.sales",
            "computes count(DISTINCT sales.c1) over all rows",
        ),
        (
            "select c0, (select c0 from shop.sales limit 1) + (select c1 from shop.sales limit 1) as n
             from shop.items",
            "has a LIMIT",
        ),
        ("select c0, rank() over (order by c1) from shop.items", "share no PARTITION BY"),
        (
            "select c0 from shop.items where c0 > all (select c1 from shop.sales)",
            "a subquery after ALL",
        ),
        (
            "select c0 from shop.items i where not exists (select max(c0) from shop.sales where c1 = i.c0)",
            "depends on the outer row",
        ),
        ("select c0, n from shop.items, lateral (select c0 + 1 as n) l", "joins l with LATERAL"),
        (
            "select c1 as c0, array_agg(c0) from (table shop.sales order by c3) s group by 1",
            "ordered subquery",
        ),
        ("select c0, to_jsonb(i) from shop.items i", "a whole row"),
        ("select c0, (select count(*) from dated) from shop.items", "its part dated uses now()"),
        ("select c0, now() from shop.items", "now()"),
        ("select c0, current_date from shop.items", "current_date"),
        ("select c0, 'today'::date from shop.items", "'today'"),
        ("select c0, timestamp 'Today 10:00' as at from shop.items", "'today'"),
        ("select c0, rate() from shop.items", "rate()"),
        (
            "select c0 from shop.items where xmin::text > ''",
            "items.xmin in a way that is not understood",
        ),
    ];
    for (at, (query, _)) in cases.iter().enumerate() {
        site.write(&format!("m{at:02}"), format!("-- key: c0\n{query}"));
    }
    let output = site.onecdc.run(&["marts", "explain", "--json"]).await.expect_code(0);
    let explained: Vec<serde_json::Value> = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(explained.len(), cases.len());
    for ((query, reason), explained) in cases.iter().zip(explained) {
        let is_told = explained["reason"].as_str().unwrap().matches(reason).count() == 1;
        assert!(is_told && explained["strategy"] == "whole", "{query}: {explained}");
    }
    site.sync(0).await;
}
