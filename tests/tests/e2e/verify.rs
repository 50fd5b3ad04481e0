//! `onecdc verify`.

use onecdc_sim::{Base, ITEMS, ORDERS, Record, SALES, StaleType, Workload};
use onecdc_tests::Stand;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn planted_differences_are_found_and_repaired() {
    let Some(stand) = with_history(100).await else { return };
    stand.onecdc.run(&["load", "--all"]).await.expect_code(0);
    stand.onecdc.run(&["verify"]).await.expect_code(0);
    let one =
        |table| format!("ctid = (select min(ctid) from {table} where not is_deleted_or_empty)");
    stand.db.execute(&format!(
        r#"delete from {ITEMS_TABLE} where {item};
           update {ITEMS_TABLE} set "Tsena" = "Tsena" + 0.01 where {item};
           insert into {ITEMS_TABLE} ("Ref_Key", is_deleted_or_empty) values (gen_random_uuid(), false);
           delete from {SALES_TABLE} where {sale};
           update {GOODS_TABLE} set "Kolichestvo" = -1 where {line};
           insert into {GOODS_TABLE} ("Ref_Key", "LineNumber", is_deleted_or_empty)
               values (gen_random_uuid(), 1, false)"#,
        item = one(ITEMS_TABLE),
        sale = one(SALES_TABLE),
        line = one(GOODS_TABLE),
    )).await;
    let planted = stand.differences().await;

    let output = stand.onecdc.run(&["verify", ITEMS, ORDERS, "--json"]).await.expect_code(3);
    let found: Value = serde_json::from_str(&output.stdout).unwrap();
    let counts = |at: usize| json!(["missing", "extra", "differing"].map(|kind| &found[at][kind]));
    assert_eq!((counts(0), counts(1)), (json!([1, 1, 1]), json!([0, 1, 1])));
    assert!(output.stdout.contains("Catalog_Номенклатура.Цена differs"));
    let counted = stand.onecdc.run(&["verify", "--counts"]).await.expect_code(3).stdout;
    assert!(counted.lines().any(|line| line.contains(SALES) && line.ends_with("differs")));
    assert_eq!(stand.differences().await, planted, "verifying must write nothing");

    stand.onecdc.run(&["verify", "--repair"]).await.expect_code(0);
    stand.onecdc.run(&["verify"]).await.expect_code(0);
    stand.expect_replicated().await;
}

#[tokio::test]
async fn very_many_differences_are_repaired_by_a_load() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.transaction(|base| (0..1200).for_each(|_| _ = base.put(ITEMS, Record::new())));
    drain(&stand.onecdc).await;
    stand.db.execute(&format!(r#"update {ITEMS_TABLE} set "Artikul" = 'x'"#)).await;
    stand.onecdc.run(&["verify", "--repair"]).await.expect_code(0).expect_log("loaded");
    stand.expect_replicated().await;
}

#[tokio::test]
async fn a_repair_takes_neither_a_renamed_type_nor_a_lesser_loss_for_another_base() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let posted = [(); 16].map(|()| posted_order(&stand.base, "2025-01-01T00:00:00"));
    drain(&stand.onecdc).await;
    stand.base.history(|base| posted[..6].iter().for_each(|(_, set)| base.delete(set)));
    stand.onecdc.run(&["verify", "--repair", SALES]).await.expect_code(0);
    assert_eq!(flagged(&stand, SALES_TABLE).await, 6);

    stand.base.behave(|it| it.stale_type = StaleType::NoInstance);
    stand.base.alter(ORDERS, |orders| orders.published(false));
    stand.onecdc.run(&["verify", "--repair", SALES]).await.expect_code(0);
    let live = format!("{SALES_TABLE} where not is_deleted_or_empty");
    assert_eq!(stand.db.count(&live).await, 10);

    // Counts name no entry, so they cannot show the new name.
    stand.base.alter(ORDERS, |orders| orders.published(true));
    stand.base.history(|base| base.delete(&posted[6].1));
    stand.onecdc.run(&["verify", "--counts", "--repair", SALES]).await.expect_code(0);
    assert_eq!(stand.db.count(&live).await, 9);
}

#[tokio::test]
async fn what_the_feed_delivers_meanwhile_is_no_difference() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let mut trade = Workload::new(&stand.base, 2);
    trade.steps(200);
    let onecdc = stand.with_settings("poll = \"500ms\"\nautomatic_full_load = false");
    let _running = onecdc.spawn(&["run"]);
    await_replicated(&stand).await;
    let _trading = trade.spawn(100);
    assert_eq!(onecdc.run(&["verify"]).await.expect_code(0).stdout.matches("equal").count(), 4);
}

#[tokio::test]
async fn it_is_never_clean_for_having_compared_nothing() {
    let Some(stand) = with_history(100).await else { return };
    stand.onecdc.run(&["verify"]).await.expect_code(3).expect_log("nothing has been replicated");
    stand.onecdc.run(&["load", ORDERS, "--to", "1999-01-01"]).await.expect_code(0);
    assert!(stand.onecdc.run(&["verify"]).await.expect_code(3).stdout.contains("missing"));
}
