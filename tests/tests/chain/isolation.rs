//! One source holds up no other.

use onecdc_sim::{Base, Fault, Gate, ITEMS, NODE, PLAN, Record, Request, Times};
use onecdc_tests::wait_until;

use crate::shops::Shops;

#[tokio::test]
async fn sources_that_hang_are_down_or_are_misconfigured_hold_up_no_other() {
    let Some(shops) = Shops::new(6, Base::trading).await else { return };
    let gate = Gate::new();
    for hanging in &shops.bases[..2] {
        hanging.inject(Request::Query, Times::Always, Fault::HoldBefore(gate.clone()));
        hanging.inject(Request::Select, Times::Always, Fault::HoldBefore(gate.clone()));
    }
    shops.stand.server.withdraw("shop_2");
    shops.bases[3].require_login("somebody", "else");
    let onecdc = shops.with(&format!(
        "workers = 1\n[defaults]\npoll = '0.2s'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\n\
         [extracts.items]\nsources = '*'\nquery = '{ITEMS}'\nevery = '1s'"
    ));
    let from_the_future = "create schema shop_4; create table shop_4.onecdc_migrations as
        select 'replica' as component, generate_series(1, 99) as version";
    shops.rows(from_the_future).await;

    let process = onecdc.spawn(&["run"]);
    for count in 1..=2 {
        shops.bases[5].put(ITEMS, Record::new());
        let has_arrived = async || {
            shops.count("extracts.items where source = 'shop_5'").await == count
                && shops.count("shop_5.\"Catalog_Nomenklatura\"").await == count
        };
        wait_until("the healthy shop", has_arrived).await;
    }
    assert!(gate.arrivals() >= 4 && process.log().contains("newer onecdc"));
}
