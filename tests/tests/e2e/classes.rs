//! Every class of object, under everything that 1C may do where nobody has seen it.

use onecdc_sim::{Base, Behaviour, ITEMS, NODE, ORDERS, PLAN, SALES, Workload};

use crate::support::{
    GOODS_TABLE, ITEMS_TABLE, ORDERS_TABLE, cells, drain, feed_only, flagged, item,
};

#[tokio::test]
async fn every_class_arrives_and_every_deletion_is_flagged() {
    for record_set_tombstones in [false, true] {
        let Some(stand) = feed_only(Base::every_class()).await else { return };
        stand.base.behave(|behaviour| behaviour.record_set_tombstones = record_set_tombstones);
        drain(&stand.onecdc).await;
        stand.expect_replicated().await;

        let stored = stand.base.snapshot().tables;
        let objects = stand.base.objects().into_iter().filter(|name| stored.contains_key(name));
        let keys: Vec<_> = objects.flat_map(|object| stand.base.keys(&object)).collect();
        assert!(keys.len() > 25);
        keys.iter().for_each(|key| stand.base.delete(key));
        drain(&stand.onecdc).await;
        stand.expect_replicated().await;
        assert_eq!(
            (flagged(&stand, ORDERS_TABLE).await, flagged(&stand, GOODS_TABLE).await),
            (1, 1)
        );
    }
}

#[tokio::test]
async fn every_class_can_be_loaded_and_verified() {
    let Some(stand) = feed_only(Base::every_class()).await else { return };
    stand.base.behave(|behaviour| behaviour.iis_url_limits = true);
    stand.onecdc.run(&["load", "--all"]).await.expect_code(0);
    stand.expect_replicated().await;
    let verified = stand.onecdc.run(&["verify"]).await.expect_code(0).stdout;
    assert_eq!(verified.matches("equal").count(), stand.base.objects().len(), "{verified}");
    stand.onecdc.run(&["verify", "--counts"]).await.expect_code(0);
}

#[tokio::test]
async fn trade_is_replicated_whatever_the_server_does() {
    let variants: [fn(&mut Behaviour); 4] = [
        |_| {},
        |b| (b.earlier_numbers_restamped, b.gzip, b.chunked) = (true, true, true),
        |b| (b.earlier_numbers_return, b.empty_selection_counts, b.bom) = (false, false, true),
        |b| {
            (b.numbers_validated, b.received_no_can_fall, b.overlaps_conflict) = (true, false, true)
        },
    ];
    for (seed, variant) in (0..).zip(variants) {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        stand.base.behave(variant);
        let mut trade = Workload::new(&stand.base, seed);
        for flag in ["--until-empty", "--no-ack", "--no-ack", "--until-empty"] {
            trade.steps(60);
            stand.onecdc.run(&["sync", flag]).await.expect_code(0);
            stand.expect_replicated().await;
        }
        assert_eq!(stand.base.node(NODE).registered, 0);
    }
}

#[tokio::test]
async fn a_new_data_version_alone_writes_nothing() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let table = stand.base.put(ITEMS, item("Стол"));
    drain(&stand.onecdc).await;
    let before = cells(&stand, "xmin, merged_on", ITEMS_TABLE, &table).await;
    stand.base.touch(&table);
    drain(&stand.onecdc).await.expect_log("committed in");
    assert_eq!(cells(&stand, "xmin, merged_on", ITEMS_TABLE, &table).await, before);
}

#[tokio::test]
async fn several_nodes_fill_one_replica() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.add_node(PLAN, "Продажи");
    stand.base.restrict_node("Продажи", &[ORDERS, SALES]);
    stand.base.restrict_node(NODE, &[ITEMS, ORDERS, onecdc_sim::CUSTOMERS]);
    let onecdc = stand.with_nodes(&[NODE, "Продажи"], "automatic_full_load = false");
    let mut trade = Workload::new(&stand.base, 3);
    for _ in 0..2 {
        trade.steps(40);
        drain(&onecdc).await;
        stand.expect_replicated().await;
    }
    assert_eq!(stand.base.node("Продажи").registered + stand.base.node(NODE).registered, 0);
}
