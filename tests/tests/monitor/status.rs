//! `onecdc status`.

use std::sync::Arc;
use std::time::Duration;

use onecdc_core::handler::{Handler, TablePattern, Window};
use onecdc_core::queue::{Checkpoint, Claim, NewJob, Outcome, Queue};
use onecdc_runtime::Follower;
use onecdc_sim::{Base, Fault, ITEMS, ORDERS, Record, Request, Times};
use onecdc_sink_postgres::Database;
use onecdc_tests::Stand;
use serde_json::Value;

#[tokio::test]
async fn it_tells_a_quiet_node_from_a_failing_stalled_or_settling_one() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let node = async |code| {
        let requests = stand.base.stats().log.len();
        let status = stand.onecdc.run(&["status", "--json"]).await.expect_code(code).stdout;
        assert_eq!(stand.base.stats().log.len(), requests, "it asks 1C nothing");
        serde_json::from_str::<Value>(&status).unwrap()["sources"][0]["nodes"][0].take()
    };
    let sync = async |code| stand.onecdc.run(&["sync"]).await.expect_code(code);
    assert_eq!(node(3).await["state"], "stalled");

    stand.base.inject(Request::Nodes, Times::Once, Fault::html(401, "Unauthorized"));
    sync(1).await;
    assert_eq!(node(3).await["state"], "failing");
    let told = stand.onecdc.run(&["status"]).await.stdout;
    assert!(told.contains("Check the user and the password"), "{told}");

    stand.base.put(ITEMS, Record::new());
    sync(0).await;
    sync(0).await;
    let quiet = node(0).await;
    assert_eq!((&quiet["state"], quiet["last_packet_no"].as_u64()), (&"healthy".into(), Some(1)));
    assert!(quiet["last_poll_at"].as_str() > quiet["last_packet_at"].as_str());

    stand
        .db
        .execute("update onecdc.onecdc_exchange_nodes set polled_at = now() - interval '1h'")
        .await;
    stand.db.execute("delete from onecdc.onecdc_errors").await;
    assert_eq!(node(3).await["state"], "stalled");

    stand.base.inject(Request::Select, Times::Once, Fault::DropAfter);
    sync(1).await;
    let settling = node(3).await;
    assert_eq!(settling["state"], "settling");
    assert!(settling["settling_seconds"].as_f64() > Some(600.0), "the time left: {settling}");
}

#[tokio::test]
async fn a_load_that_was_given_up_shows_until_it_is_done() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, Record::new());
    stand.base.inject(Request::Count, Times::Always, Fault::html(403, "Forbidden"));
    stand.onecdc.run(&["sync"]).await.expect_code(1);
    let told = stand.onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(told.contains(ITEMS) && told.contains("failed") && told.contains("403"), "{told}");

    let load = async |arguments: &[&str], code| {
        stand.onecdc.run(&[&["load"], arguments].concat()).await.expect_code(code);
    };
    load(&[ORDERS, "--from", "2026-01-01"], 1).await;

    stand.base.clear_faults();
    load(&[ITEMS, "--allow-mass-deletion"], 0).await;
    load(&[ORDERS, "--from", "2026-02-01"], 0).await;
    let told = stand.onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(!told.contains(ITEMS) && told.contains(ORDERS), "a narrower load is no cure: {told}");
    load(&[ORDERS], 0).await;
    stand.onecdc.run(&["status"]).await.expect_code(0);
}

#[tokio::test]
async fn a_failed_run_shows_and_a_removed_output_does_not() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, Record::new());
    let broken = stand.with_settings(
        "[outputs.hook]\ncommand = ['no-such-program']\ntables = ['onecdc.*']\n\
         [reloads.typo]\nsource = 'onecdc'\nobjects = ['Catalog_Нет']",
    );
    broken.run(&["sync"]).await;
    broken.run(&["jobs", "run", "typo"]).await.expect_code(1);
    let told = broken.run(&["status"]).await.expect_code(3).stdout;
    assert!(
        told.contains("outputs.hook: no-such")
            && told.contains("typo: 1 of 1 items of a run failed"),
        "{told}"
    );
    stand.with_settings("").run(&["status"]).await.expect_code(0);
    stand.db.execute("update onecdc.onecdc_handlers set enabled = false").await;
    let told = broken.run(&["status"]).await.stdout;
    assert!(told.contains("switched off") && !told.contains("no-such"), "{told}");
}

struct Own;

#[async_trait::async_trait]
impl Handler for Own {
    fn name(&self) -> &str {
        "crm.push"
    }

    fn tables(&self) -> Vec<TablePattern> {
        vec!["onecdc.*".parse().unwrap()]
    }

    async fn handle(&self, _: &Window) -> onecdc_core::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn a_programs_own_handler_stays_after_it_stops_until_it_is_removed() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, Record::new());
    stand.onecdc.run(&["sync"]).await.expect_code(0);
    let database =
        Database::builder(stand.db.url()).queue_schema("onecdc").connect().await.unwrap();
    let follower = Follower::new(Arc::new(database), Arc::new(Own));
    follower.catch_up(&Default::default()).await.unwrap();

    let status = async || stand.onecdc.run(&["status"]).await.expect_code(0).stdout;
    let told = status().await;
    assert!(told.lines().any(|it| it.contains("crm.push") && it.contains("not running")), "{told}");
    stand.onecdc.run(&["handlers", "remove", "crm.push"]).await.expect_code(0);
    assert!(!status().await.contains("crm.push"));
    assert_eq!(stand.db.count("onecdc.onecdc_cursors").await, 0);
    stand.onecdc.run(&["handlers", "remove", "crm.push"]).await.expect_code(1);
}

#[tokio::test]
async fn a_failed_run_is_a_problem_until_a_later_one_has_ended_well() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings("[reloads.typo]\nobjects = ['Catalog_Нет']");
    onecdc.run(&["sync"]).await.expect_code(0);
    onecdc.run(&["jobs", "run", "typo"]).await.expect_code(1);
    let next_run = "with run as (
            insert into onecdc.onecdc_runs (routine, started_by, started_at, worker)
            values ('typo', 'schedule', now(), '') returning id
        )
        insert into onecdc.onecdc_jobs (run_id, routine, source, kind, name, arguments, priority)
        select run.id, routine, source, kind, name, arguments, priority
        from run, onecdc.onecdc_jobs where run_id = 1";
    for _ in 0..4 {
        stand.db.execute(next_run).await;
    }
    let told = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(told.contains("See `onecdc jobs show 1`"), "{told}");
    for (state, code) in [("cancelled", 3), ("done", 0)] {
        let end = format!("set state = '{state}', finished_at = now() where run_id > 1");
        stand.db.execute(&format!("update onecdc.onecdc_jobs {end}")).await;
        onecdc.run(&["status"]).await.expect_code(code);
    }
}

#[tokio::test]
async fn a_later_run_ends_the_problem_only_on_its_own_sources() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let with_sources = |sources: &str| {
        let (a, b) = (stand.server.url("a"), stand.server.url("b"));
        stand.onecdc.configured(&format!(
            "[database]\nurl = '${{DATABASE_URL}}'\n[sources.a]\nurl = '{a}'\n\
             [sources.b]\nurl = '{b}'\n[extracts.items]\nsources = {sources}\nquery = '{ITEMS}'"
        ))
    };
    let problems = async |sources| {
        let status = with_sources(sources).run(&["status", "--json"]).await.stdout;
        let status: Value = serde_json::from_str(&status).unwrap();
        let all = status["problems"].as_array().unwrap().iter();
        Vec::from_iter(all.filter(|it| it["topic"] == "run").map(|it| it["text"].clone()))
    };
    let onecdc = with_sources("'*'");
    onecdc.run(&["jobs", "run", "items"]).await.expect_code(1);
    let mend = async |source| {
        stand.server.host(source, &stand.base);
        onecdc.run(&["--source", source, "jobs", "run", "items"]).await.expect_code(0);
    };
    mend("a").await;
    assert_eq!(problems("'*'").await, ["1 of 2 items of a run failed. See `onecdc jobs show 1`"]);
    assert!(problems("'a'").await.is_empty(), "the extract no longer has b");
    mend("b").await;
    assert!(problems("'*'").await.is_empty());
}

#[tokio::test]
async fn a_job_that_has_failed_is_no_problem_once_it_brings_rows_again() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings("");
    onecdc.run(&["sync"]).await.expect_code(0);
    let queue = Database::builder(stand.db.url()).queue_schema("onecdc").connect().await.unwrap();
    queue.enqueue(&NewJob::new("onecdc", "long", "a long load", Value::Null, 0)).await.unwrap();
    let claim =
        Claim::new(vec![("onecdc".into(), 1)], vec!["long".into()], Duration::from_hours(1));
    let attempt = async || queue.claim(&claim).await.unwrap().unwrap().lease;
    let retry = Outcome::Retry("1C was busy".into(), Duration::ZERO);
    queue.finish(attempt().await, &retry).await.unwrap();
    let mut checkpoint = Checkpoint::new(attempt().await);
    for (rows, code) in [(0, 3), (1, 0)] {
        checkpoint.rows = rows;
        queue.checkpoint(&checkpoint).await.unwrap();
        onecdc.run(&["status"]).await.expect_code(code);
    }
}

#[tokio::test]
async fn watched_objects_that_fail_for_one_cause_are_one_problem() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_nodes(&[], "watch = ['Catalog_*', 'Document_*']");
    onecdc.run(&["sync"]).await.expect_code(0);
    let fail = "update onecdc.onecdc_watched_objects set poll_error = object || ': 1C is down'";
    stand.db.execute(fail).await;
    let told = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(told.matches("failing").count() > 2 && told.matches("is down").count() == 1, "{told}");
}
