//! One file for many bases.

use onecdc_sim::{Base, ITEMS, NODE, PLAN, Record};
use onecdc_tests::Stand;

use super::{Site, write_mart};

const PRICES: &str = r#"-- key: source, name
-- sources: Shop_*
select source, "Description" as name, sum("Tsena") as price
from source."Catalog_Nomenklatura" where not is_deleted_or_empty group by 1, 2"#;
const PARENTS: &str = r#"-- key: source, id
-- sources: shop_*
select source, a."Ref_Key" as id from source."Catalog_Nomenklatura" a join (
    select source, "Description" as "Artikul" from source."Catalog_Nomenklatura"
) b using (source, "Artikul")"#;

#[tokio::test]
async fn the_schema_source_is_the_union_of_the_bases_and_a_new_one_joins() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (mut settings, mut shown) = ("[marts]".to_owned(), Vec::new());
    stand.base.put(ITEMS, Record::new().set("Description", "not a shop's"));
    for name in ["shop_1", "shop_2"] {
        let base = Base::trading();
        let item = base.put(ITEMS, Record::new().set("Description", "desk").set("Цена", 1));
        let url = stand.server.host(name, &base);
        settings += &format!(
            "\n[sources.{name}]\nurl = '{url}'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]"
        );
        let onecdc = stand.with_settings(&settings);
        write_mart(&onecdc, "prices", PRICES);
        write_mart(&onecdc, "parents", PARENTS);
        write_mart(&onecdc, "wrong", PRICES.replace("sum(", "\nsumm("));
        onecdc.run(&["sync"]).await.expect_code(1).expect_log("wrong.sql, line 4: function summ");
        base.update(&item, Record::new().set("Цена", 2));
        onecdc.run(&["sync"]).await.expect_log("marts.prices refreshed");
        let explained = onecdc.run(&["marts", "explain", "prices"]).await.stdout;
        assert!(explained.contains("is kept incrementally"), "{explained}");
        shown.push(format!("{name}|desk|2"));
        assert_eq!(stand.db.rows("table marts.prices order by 1").await, shown);
        assert_eq!(
            stand
                .db
                .count("pg_indexes where indexname ~ '^onecdc_mart_' and indexdef ~ 'Artikul'")
                .await,
            shown.len()
        );
    }
}

#[tokio::test]
async fn the_line_is_a_plain_comment_where_no_base_has_the_table() {
    let Some(site) = Site::open().await else { return };
    site.shop.db.execute("create schema source; create table source.plan as select 7 as c0").await;
    site.write(
        "alias",
        "-- key: c0\n-- sources: 1C, and [a sheet\nselect source.c0 from shop.items source",
    );
    site.write("plan", "-- key: c0\n-- sources: *\nselect c0 from source.plan");
    site.sync(0).await;
    assert_eq!([site.rows("alias").await, site.rows("plan").await].concat(), ["1", "2", "7"]);
}
