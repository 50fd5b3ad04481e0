//! What happens behind a mart's back.

use super::{Site, TOTALS, mismatches, sales};
use crate::probe::PACKET;

const DOUBLED: &str = "-- key: name\nselect name, total * 2 as total from marts.totals";

async fn with_two_marts() -> Option<Site> {
    let site = Site::open().await?;
    site.write("totals", TOTALS);
    site.write("doubled", DOUBLED);
    site.sync(0).await;
    Some(site)
}

async fn images(site: &Site) -> String {
    let find = "select 'shop.' || images from shop.onecdc_followed where table_name = 'sales'";
    site.shop.db.text(find).await
}

#[tokio::test]
async fn a_running_process_notices_rows_deleted_and_truncated_by_hand() {
    let Some(site) = with_two_marts().await else { return };
    let process = site.onecdc.spawn(&["run"]);
    site.shop.put(PACKET, &sales(), &["3|2|1|6"]).await;
    site.await_rows("doubled", &["desk|60", "lamp|12"]).await;
    site.shop
        .db
        .execute("delete from shop.sales where c0 = 1; select pg_stat_force_next_flush()")
        .await;
    site.await_rows("doubled", &["desk|40", "lamp|12"]).await;
    assert!(!process.log().contains("marts.totals built"), "{}", process.log());
    site.shop.db.execute("truncate shop.items").await;
    site.await_rows("doubled", &["NULL|52"]).await;
}

#[tokio::test]
async fn a_mart_whose_images_are_tampered_with_is_built_anew() {
    let Some(site) = with_two_marts().await else { return };
    let edit = "update shop.sales set c3 = c3 + 1 where c0 = 3";
    let tamperings = [
        format!("{edit}; delete from IMAGES"),
        format!("{edit}; update IMAGES set c3 = 100"),
        format!("{edit}; truncate IMAGES"),
        format!("drop table IMAGES; {edit}"),
        format!(
            "alter table shop.sales disable trigger all; {edit}; alter table shop.sales enable trigger all"
        ),
        format!("drop trigger onecdc_image_update on shop.sales; {edit}"),
        format!("{edit}; update marts.totals set total = 0"),
        format!("{edit}; delete from marts.totals"),
    ];
    for (tampering, lamps) in tamperings.iter().zip(6..) {
        site.shop.db.execute(&tampering.replace("IMAGES", &images(&site).await)).await;
        site.sync(0).await;
        assert_eq!(
            site.rows("doubled").await,
            ["desk|60", &format!("lamp|{}", lamps * 2)],
            "{tampering}"
        );
    }
    site.shop.db.execute(edit).await;
    site.sync(0).await.expect_log("marts.totals refreshed");
}

#[tokio::test]
async fn a_sum_has_the_digits_of_the_rows_that_are_left() {
    let Some(site) = with_two_marts().await else { return };
    for (amount, shown) in
        [("0.125", "20.125"), ("'NaN'", "NaN"), ("1.50", "21.50"), ("null", "20")]
    {
        site.shop.db.execute(&format!("update shop.sales set c3 = {amount} where c0 = 1")).await;
        site.sync(0).await.expect_log("marts.totals refreshed");
        assert_eq!(site.rows("totals").await, [&format!("desk|{shown}"), "lamp|5"]);
    }
}

#[tokio::test]
async fn a_key_and_an_extreme_have_the_digits_of_a_row_that_is_there() {
    let Some(site) = Site::open().await else { return };
    site.write(
        "by_amount",
        "-- key: c3\nselect c3, max(c3) from shop.sales where c3 < 6 group by 1",
    );
    for (edit, shown) in [
        ("select", "5|5"),
        ("update shop.sales set c3 = 5.00 where c0 = 3", "5.00|5.00"),
        ("update shop.sales set c3 = 5.000 where c0 = 1", ""),
        ("delete from shop.sales where c0 = 1", "5.00|5.00"),
    ] {
        site.shop.db.execute(edit).await;
        site.sync(0).await;
        assert!(shown.is_empty() || site.rows("by_amount").await == [shown], "after: {edit}");
    }
}

#[tokio::test]
async fn an_image_is_compared_in_its_columns_collation() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    db.execute(r#"alter table shop.items alter c1 type text collate "und-x-icu"; update shop.items set c1 = 'B'"#).await;
    site.write(
        "late",
        "-- key: k\nselect 1 as k, count(*) filter (where c1 > 'a') from shop.items",
    );
    site.sync(0).await;
    // As those of versions are.
    let images = db.text("select images from shop.onecdc_followed").await;
    db.execute(&format!(r#"alter table shop.{images} alter c1 type text collate "C""#)).await;
    site.sync(0).await;
    db.execute("delete from shop.items where c0 = 1").await;
    site.sync(0).await.expect_log("refreshed");
    assert_eq!(site.rows("late").await, ["1|1"]);
}

#[tokio::test]
async fn another_deployment_in_the_database_keeps_its_images() {
    let Some(site) = with_two_marts().await else { return };
    let url = site.shop.db.url();
    let other = site.onecdc.configured(&format!(
        "[database]\nurl = '{url}'\nqueue_schema = 'other'\n[marts]\nschema = 'theirs'"
    ));
    super::write_mart(&other, "amounts", "-- key: c0\nselect c0, c3 from shop.sales");
    other.run(&["sync"]).await.expect_code(0);
    site.shop
        .db
        .execute("update shop.sales set c3 = 1; update shop.items set c1 = c1 || 's'")
        .await;
    other.run(&["sync"]).await.expect_code(0).expect_log("theirs.amounts refreshed");
    site.sync(0).await.expect_log("marts.totals refreshed");
    assert_eq!(site.rows("totals").await, ["desks|2", "lamps|1"]);
}

#[tokio::test]
async fn a_marts_earlier_rows_go_with_the_last_mart_that_reads_it() {
    let Some(site) = with_two_marts().await else { return };
    std::fs::remove_file(site.onecdc.folder().join("marts/doubled.sql")).unwrap();
    site.shop.put(PACKET, &sales(), &["3|2|1|6"]).await;
    site.sync(0).await;
    let images =
        site.shop.db.text("select images from onecdc.onecdc_marts where name = 'totals'").await;
    assert_eq!(site.shop.db.count(&images).await, 1);
    site.onecdc.run(&["marts", "drop", "doubled"]).await.expect_code(0);
    assert_eq!(site.shop.db.count(&images).await, 0);
}

#[tokio::test]
async fn rows_that_never_existed_together_fail_nothing() {
    let Some(site) = Site::open().await else { return };
    site.write("shares", "-- key: c0\nselect s.c0, 10 / (s.c2 - i.c2) from shop.sales s join shop.items i on i.c0 = s.c1");
    site.shop.db.execute("update shop.items set c2 = 0").await;
    site.sync(0).await;
    site.shop.db.execute("update shop.items set c2 = 1; update shop.sales set c2 = 6").await;
    site.sync(0).await.expect_log("division by zero");
    assert_eq!(site.rows("shares").await, ["1|2", "2|2", "3|2"]);
}

#[tokio::test]
async fn images_wait_for_a_paused_mart_only_up_to_the_limit_and_end_with_the_last_mart() {
    let Some(site) = with_two_marts().await else { return };
    let (db, images) = (&site.shop.db, images(&site).await);
    let switch = |state| {
        format!("update onecdc.onecdc_handlers set enabled = {state} where name = 'marts.paused'")
    };
    site.write("paused", "-- key: c0\nselect c0, c3 from shop.sales");
    site.sync(0).await;
    db.execute(&switch(false)).await;
    site.shop.put(PACKET, &sales(), &["3|2|1|6"]).await;
    site.sync(0).await;
    assert_eq!(db.count(&images).await, 1);
    db.execute(&switch(true)).await;
    site.sync(0).await.expect_log("marts.paused refreshed");
    assert_eq!(db.count(&images).await, 0);

    site.shop.put(PACKET, &sales(), &["3|2|1|7"]).await;
    db.execute(&format!("insert into {images} (onecdc_to) select now() - interval '1 day' from generate_series(1, 1000000)")).await;
    site.shop.end_load(&sales()).await;
    assert_eq!(db.count(&images).await, 0);
    site.sync(0).await.expect_log("marts.paused recomputed");
    assert_eq!(site.rows("paused").await, ["1|10", "2|20", "3|7"]);

    for name in ["doubled", "totals", "paused"] {
        std::fs::remove_file(site.onecdc.folder().join(format!("marts/{name}.sql"))).unwrap();
        let vacuum = format!(
            "do $$ begin lock {images} in share update exclusive mode; perform pg_sleep(1); end $$"
        );
        let drop = ["marts", "drop", name];
        tokio::join!(db.execute(&vacuum), site.onecdc.run(&drop)).1.expect_code(0);
    }
    assert_eq!(db.count("pg_class where relname ~ '^onecdc_(changes|mart)_'").await, 0);
    assert_eq!(db.count("pg_trigger where tgname ~ '^onecdc_(image|stamp|draw)'").await, 0);
}

/// The name of the child of a sale's item.
const CHILD: &str = "(select i.c1 from shop.items i where i.c2 = s.c1)";

#[tokio::test]
async fn a_subquery_whose_value_is_not_needed_may_match_any_number_of_rows() {
    let Some(site) = Site::open().await else { return };
    let db = &site.shop.db;
    db.execute("update shop.items set c2 = 1").await;
    let label = format!("coalesce(s.c2::text, {CHILD})");
    // The second stores its groups in a part. The third has one that cannot be built alone.
    let marts = [
        ("labels", format!("select c0, {label} from shop.sales s")),
        ("groups", format!("select {label} as c0, sum(c3) from shop.sales s group by 1")),
        (
            "tops",
            format!(
                "select c0, case when c0 < 0 then (select max({CHILD}) from shop.sales s) end
                 from shop.items"
            ),
        ),
    ];
    marts.iter().for_each(|(name, query)| site.write(name, format!("-- key: c0\n{query}")));
    for edit in [
        "select",
        "update shop.items set c2 = 0 where c0 = 1",
        "update shop.items set c2 = 1",
        "update shop.items set c1 = 'sofa' where c0 = 1",
        "update shop.sales set c1 = 3 - c1",
        "delete from shop.sales where c0 = 3; update shop.sales set c1 = 1",
        "update shop.items set c2 = 0",
        "update shop.items set c2 = 1",
        "delete from shop.items where c0 = 1; update shop.sales set c2 = null where c0 = 1",
    ] {
        db.execute(edit).await;
        site.sync(0).await;
        for (name, query) in &marts {
            let found = mismatches(db, &format!("marts.{name}"), query).await.unwrap();
            assert_eq!(found, [""; 0], "{name} after: {edit}");
        }
    }
}

#[tokio::test]
async fn a_second_match_that_is_needed_fails_the_mart_also_under_a_condition() {
    let Some(site) = Site::open().await else { return };
    let count = format!("select 1 as k, count(*) from shop.sales s where {CHILD} > ''");
    site.write("named", format!("-- key: k\n{count}"));
    site.sync(0).await;
    site.shop.db.execute("update shop.items set c1 = 'sofa' where c0 = 2").await;
    site.sync(0).await.expect_log("marts.named refreshed");
    site.shop.db.execute("update shop.items set c2 = 1").await;
    site.sync(1).await.expect_log("more than one row");
    assert_eq!(site.rows("named").await, ["1|2"]);
}

#[tokio::test]
async fn a_followed_table_that_gains_a_child_is_read_whole() {
    let Some(site) = with_two_marts().await else { return };
    // Its rows are in the places that the parent's next ones take.
    let child = "create table old_sales () inherits (shop.sales);
        insert into old_sales select s.* from shop.sales s, generate_series(1, 10) where c0 = 3";
    site.shop.db.execute(child).await;
    site.shop.put(PACKET, &sales(), &["4|1|1|1"]).await;
    site.sync(0).await;
    assert_eq!(site.rows("totals").await, ["desk|31", "lamp|55"]);
    site.shop.put(PACKET, &sales(), &["5|1|1|1"]).await;
    site.sync(0).await;
    assert_eq!(site.rows("totals").await, ["desk|32", "lamp|55"]);
}
