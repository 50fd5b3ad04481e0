//! Connections to PostgreSQL that go silent, and work that only looks as if one had.

use std::fs;
use std::time::Duration;

use onecdc_sim::{Base, ITEMS, NODE};
use onecdc_tests::{Process, Proxy, Stand, wait_until, wait_within};
use tokio::time::sleep;

use crate::database_settings::{ITEMS_MART, with_mart};
use crate::support::*;

const SETTINGS: &str = "poll = \"100ms\"\nautomatic_full_load = false\n\
    [monitor]\nlisten = \"127.0.0.1:0\"\n";
/// Longer than a silent connection is borne.
const LONG: Duration = Duration::from_secs(30);

#[allow(deprecated, reason = "ring is the provider that the workspace uses")]
async fn readiness(process: &Process) -> u16 {
    rustls::crypto::ring::default_provider().install_default().ok();
    let log = process.log();
    let monitor = log.split("the monitor is at ").nth(1).unwrap().lines().next().unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client.get(format!("{monitor}/ready")).send().await.unwrap().status().as_u16()
}

async fn await_mart(stand: &Stand, rows: usize) -> Duration {
    wait_until("the mart", async || {
        stand.db.try_rows("table marts.items").await.is_ok_and(|found| found.len() == rows)
    })
    .await
}

/// A process behind a proxy, which has stored one item and built a mart of it.
async fn at_work() -> Option<(Stand, Proxy, Process)> {
    let stand = Stand::new(Base::trading()).await?;
    let proxy = Proxy::start(stand.db.url()).await.unwrap();
    stand.base.put(ITEMS, item("Стол"));
    let onecdc = with_mart(&stand, SETTINGS, ITEMS_MART).with("DATABASE_URL", proxy.url());
    let running = onecdc.spawn(&["run"]);
    await_mart(&stand, 1).await;
    Some((stand, proxy, running))
}

/// Gives the stand back: dropping a database blocks the thread, and so the other cases' proxies.
async fn expect_recovery_from_silence_at(text: &str) -> Option<Stand> {
    let (stand, proxy, running) = at_work().await?;
    proxy.silence_at(text);
    stand.base.put(ITEMS, item("Стул"));
    wait_until("the silence", async || proxy.silenced() == 1).await;
    let is_unready = async || {
        sleep(Duration::from_millis(500)).await;
        readiness(&running).await == 503
    };
    let (unready, stored) =
        tokio::join!(wait_until("/ready to say so", is_unready), await_mart(&stand, 2));
    eprintln!("after a silence at {text:?}: unready in {unready:?}, stored in {stored:?}");
    running.wait_for_log("has been silent").await;
    wait_until("readiness", async || readiness(&running).await == 200).await;
    await_replicated(&stand).await;
    Some(stand)
}

#[tokio::test]
async fn work_on_a_silent_connection_is_done_again_within_a_minute() {
    tokio::join!(
        // The backend is left with the write lock and the node's row.
        expect_recovery_from_silence_at("commit\0"),
        // In the middle of a `COPY`.
        expect_recovery_from_silence_at("PGCOPY"),
        // A mart's backend is left with the mart's row.
        expect_recovery_from_silence_at("set local enable_seqscan = on"),
    );
}

#[tokio::test]
async fn a_standby_frees_the_locks_of_a_process_that_died_behind_a_silent_connection() {
    let Some((stand, proxy, running)) = at_work().await else { return };
    let standby = with_mart(&stand, SETTINGS, ITEMS_MART).spawn(&["run"]);
    standby.wait_for_log("standing by").await;
    proxy.silence_at("commit\0");
    stand.base.put(ITEMS, item("Стул"));
    wait_until("the silence", async || proxy.silenced() == 1).await;
    drop(running);
    // The server would end that transaction by itself only after a minute.
    let is_stored = async || stand.db.count(ITEMS_TABLE).await == 2;
    wait_within(Duration::from_secs(50), "a takeover", is_stored).await;
    await_mart(&stand, 2).await;
}

#[tokio::test]
async fn a_long_wait_for_a_lock_and_a_long_query_keep_their_time() {
    let Some((stand, _proxy, running)) = at_work().await else { return };
    let slow = format!("-- key: one\nselect 1 as one from pg_sleep({})", LONG.as_secs());
    let only_marts = "[database]\nurl = '${DATABASE_URL}'\n[marts]\nschema = 'slow'";
    let builder = stand.onecdc.configured(only_marts);
    fs::create_dir(builder.folder().join("marts")).unwrap();
    fs::write(builder.folder().join("marts/one.sql"), slow).unwrap();
    let building = builder.spawn(&["sync"]);
    let mut reader = stand.db.pool().begin().await.unwrap();
    let lock = sqlx::AssertSqlSafe(format!("lock {ITEMS_TABLE} in share mode"));
    sqlx::raw_sql(lock).execute(&mut *reader).await.unwrap();
    stand.base.put(ITEMS, item("Стул"));
    for _ in 0..LONG.as_secs() / 2 {
        sleep(Duration::from_secs(2)).await;
        assert_eq!(readiness(&running).await, 200);
    }
    assert_eq!(stand.base.node(NODE).registered, 1);
    reader.commit().await.unwrap();
    await_replicated(&stand).await;
    building.wait().await.expect_code(0);
    let log = running.log();
    assert!(!log.contains("ERROR") && !log.contains("WARN"), "{log}");
}

#[tokio::test]
async fn a_job_that_a_healthy_process_left_running_costs_it_no_other_session() {
    let Some((stand, _proxy, running)) = at_work().await else { return };
    let mut reader = stand.db.pool().begin().await.unwrap();
    let lock = sqlx::AssertSqlSafe(format!("lock {ITEMS_TABLE} in share mode"));
    sqlx::raw_sql(lock).execute(&mut *reader).await.unwrap();
    stand.base.put(ITEMS, item("Стул"));
    let merging = "pg_stat_activity where datname = current_database() and wait_event = 'relation'";
    wait_until("a commit in progress", async || stand.db.count(merging).await == 1).await;
    let backend = stand.db.text(&format!("select pid from {merging}")).await;

    // The process itself would requeue the job, and end nothing, if it could take the row.
    stand
        .db
        .execute(
            "insert into onecdc.onecdc_jobs (source, kind, name, arguments, priority, state, worker,
                lease_until)
             select 'elsewhere', 'load', 'left', '{}', 0, 'running', reader_owner, now() + '2 s'
             from onecdc.onecdc_exchange_nodes",
        )
        .await;
    sqlx::raw_sql("select from onecdc.onecdc_jobs for update").execute(&mut *reader).await.unwrap();
    let standby = stand.with_settings(SETTINGS).spawn(&["run"]);
    standby.wait_for_log("standing by").await;
    sleep(Duration::from_secs(8)).await;
    assert_eq!(stand.db.rows(&format!("select pid from {merging}")).await, [backend]);

    reader.commit().await.unwrap();
    let requeued = "onecdc.onecdc_jobs where state = 'waiting'";
    wait_until("the job to be requeued", async || stand.db.count(requeued).await == 1).await;
    await_replicated(&stand).await;
    assert!(!running.log().contains("ERROR"), "{}", running.log());
}
