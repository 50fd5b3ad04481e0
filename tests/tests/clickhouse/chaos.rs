#![cfg(unix)]

use std::time::Duration;

use onecdc_sim::{Base, NODE, Workload};
use onecdc_tests::{ClickHouse, Stand, wait_until};
use tokio::time::sleep;

use crate::copy::Copy;

const ROUNDS: usize = 10;

/// `ONECDC_TEST_SEED` deals other faults.
#[tokio::test]
async fn clickhouse_ends_equal_whatever_is_killed_and_the_feed_never_waits_for_it() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let Some(clickhouse) = ClickHouse::own() else { return };
    let mut copy = Copy { stand, clickhouse };
    let seed = std::env::var("ONECDC_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut dice, base) = (fastrand::Rng::with_seed(seed), copy.stand.base.clone());
    let onecdc = copy.onecdc("poll = '50ms'\nsettle = '1s'\nlease = '2s'", "min_interval = '20ms'");
    let mut process = onecdc.spawn(&["run"]);
    let writes = Workload::new(&base, seed).spawn(30);
    let has_rows = "SELECT 1 FROM onecdc_Catalog_Nomenklatura LIMIT 1";
    wait_until("a first copy", async || copy.clickhouse.try_rows(has_rows).await.is_ok()).await;

    for round in 0..ROUNDS {
        sleep(Duration::from_millis(dice.u64(200..1500))).await;
        if dice.u8(..4) == 0 {
            copy.stand
                .db
                .execute("update onecdc_handlers set full_rebuild_is_required = true")
                .await;
            sleep(Duration::from_millis(dice.u64(..500))).await;
        }
        if (round + dice.usize(..2)) % 3 == 0 {
            drop(process);
            process = onecdc.spawn(&["run"]);
            continue;
        }
        // A dead server refuses at once. A frozen one keeps its callers waiting.
        if dice.bool() {
            copy.clickhouse.kill()
        } else {
            copy.clickhouse.freeze()
        }
        let acknowledged = || base.stats().acknowledgements.len();
        let enough = acknowledged() + 3;
        wait_until("the feed to go on without ClickHouse", async || acknowledged() >= enough).await;
        copy.clickhouse.restart();
    }

    drop(writes);
    wait_until("an empty node", async || base.node(NODE).registered == 0).await;
    process.terminate().await;
    copy.expect_synced("").await;
    copy.stand.expect_replicated().await;
}
