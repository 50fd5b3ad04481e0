//! The real `HandlerLoop` of the Python `onecdc` 1.1.0, beside our processes.
#![cfg(unix)]

use std::path::PathBuf;
use std::time::Duration;

use onecdc_sim::{Base, ITEMS, Record, Workload};
use onecdc_tests::{Process, Stand, python_product, wait_until, workspace_root};
use tokio::time::sleep;

use crate::watched::Watched;

const ITEMS_TABLE: &str = "Catalog_Nomenklatura";
const SEED: u64 = 22;

/// A commit that takes half a second after it has drawn its stamp, while `slow` has a row.
const SLOW_COMMITS: &str = "
    create table public.slow ();
    create function public.dawdle() returns trigger language plpgsql as
        $$ begin perform pg_sleep(0.5) from public.slow; return null; end $$;
    create trigger dawdle after update of rows_changed on onecdc.onecdc_source
        execute function public.dawdle()";

struct Python<'a> {
    interpreter: PathBuf,
    stand: &'a Stand,
    tables: Vec<String>,
}

impl<'a> Python<'a> {
    async fn new(stand: &'a Stand, tables: Vec<String>) -> Option<Self> {
        stand.db.execute("create schema copy").await;
        Some(Self { interpreter: python_product()?, stand, tables })
    }

    async fn start(&self, loads: &str) -> Process {
        let script = workspace_root().join("tests/servers/python_handler.py");
        let arguments = [script.to_str().unwrap(), self.stand.db.url(), "onecdc", "Copy", loads];
        let arguments =
            Vec::from_iter(arguments.into_iter().chain(self.tables.iter().map(String::as_str)));
        let process = self.stand.onecdc.running(self.interpreter.clone()).spawn(&arguments);
        let running =
            "onecdc.onecdc_handlers where lease_owner is not null and last_run_at is not null";
        wait_until("the loop", async || {
            self.stand
                .db
                .try_rows(&format!("select from {running}"))
                .await
                .is_ok_and(|it| !it.is_empty())
        })
        .await;
        process
    }

    /// Its successor would wait 15 minutes for the lease.
    async fn kill(&self, process: Process) {
        drop(process);
        self.stand.db.execute("update onecdc.onecdc_handlers set lease_owner = null").await;
    }

    async fn is_equal(&self) -> bool {
        for table in &self.tables {
            let [replica, copy] = ["onecdc", "copy"]
                .map(|it| format!("select to_jsonb(it) from {it}.\"{table}\" as it"));
            let unlike =
                format!("({replica} except all {copy}) union all ({copy} except all {replica})");
            if !self.stand.db.try_rows(&unlike).await.is_ok_and(|rows| rows.is_empty()) {
                return false;
            }
        }
        true
    }

    async fn await_equal(&self) {
        wait_until("the copy to equal the replica", async || self.is_equal().await).await;
    }
}

#[tokio::test]
async fn its_copy_equals_the_replica_after_writes_loads_slow_commits_and_kills() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (mut workload, mut random) =
        (Workload::new(&stand.base, SEED), fastrand::Rng::with_seed(SEED));
    workload.steps(60);
    let onecdc = stand.with_settings("poll = '100ms'\nsettle = '300ms'");
    onecdc.run(&["sync"]).await.expect_code(0);
    let stored = "select relname from pg_class
        where relnamespace = 'onecdc'::regnamespace and relkind = 'r' and relname not like 'onecdc%'";
    let Some(python) = Python::new(&stand, stand.db.rows(stored).await).await else { return };
    assert!(python.tables.len() > 3);
    stand.db.execute(&format!("{SLOW_COMMITS}; insert into public.slow default values")).await;
    let (mut handler, mut ours) = (python.start("loads").await, onecdc.spawn(&["run"]));
    let dawdling = "pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()";
    for round in 0..8 {
        workload.steps(10);
        wait_until("a slow commit", async || stand.db.count(dawdling).await > 0).await;
        // Its window now ends while that commit is under way.
        stand.db.execute("update onecdc.onecdc_handlers set update_requested_at = now()").await;
        sleep(Duration::from_millis(random.u64(..400))).await;
        match round % 4 {
            0 => {
                workload.history(10);
                stand.base.history(|base| base.put(ITEMS, Record::new()));
                onecdc.run(&["load", ITEMS]).await.expect_code(0);
            }
            1 => {
                drop(ours);
                stand
                    .db
                    .execute("update onecdc.onecdc_exchange_nodes set lease_until = now()")
                    .await;
                ours = onecdc.spawn(&["run"]);
            }
            2 => {
                python.kill(handler).await;
                handler = python.start("loads").await;
            }
            _ => {}
        }
    }
    stand.db.execute("delete from public.slow").await;
    workload.steps(5);
    wait_until("an empty node", async || stand.base.node(onecdc_sim::NODE).registered == 0).await;
    ours.terminate().await;
    python.await_equal().await;
    let loaded = format!("copy.\"{ITEMS_TABLE}\" where exchange_message_no = 0");
    assert!(stand.db.count(&loaded).await >= 2);
    assert_eq!(stand.db.count("onecdc.onecdc_handlers where last_error is not null").await, 0);
}

#[tokio::test]
async fn it_misses_no_write_by_hand_or_by_python_and_holds_up_no_commit() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, Record::new());
    // The job queue is in another schema, as it is for any source that is not named `onecdc`.
    let onecdc = stand.with_settings("keep_versions = ['Catalog_*']");
    let file = onecdc.folder().join("onecdc.toml");
    let settings = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, settings.replace("[database]", "[database]\nqueue_schema = 'queue'"))
        .unwrap();
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(stand.db.count("onecdc.onecdc_writes_in_process").await, 0, "no handler, no cost");

    let Some(python) = Python::new(&stand, vec![ITEMS_TABLE.to_owned()]).await else { return };
    let mut by_hand = stand.db.pool().begin().await.unwrap();
    let edit = r#"update onecdc."Catalog_Nomenklatura" set "Description" = 'by hand'"#;
    sqlx::raw_sql(edit).execute(&mut *by_hand).await.unwrap();
    let _handler = python.start("loads").await;
    python.await_equal().await;
    by_hand.commit().await.unwrap();
    python.await_equal().await;
    assert_eq!(
        stand.db.text(r#"select "Description" from copy."Catalog_Nomenklatura""#).await,
        "by hand"
    );

    // A loop that is frozen in a transaction holds up no commit.
    let mut frozen = stand.db.pool().begin().await.unwrap();
    sqlx::raw_sql("update onecdc.onecdc_handlers set enabled = true")
        .execute(&mut *frozen)
        .await
        .unwrap();
    stand.base.put(ITEMS, Record::new());
    onecdc.run(&["sync"]).await.expect_code(0);
    frozen.rollback().await.unwrap();
    python.await_equal().await;

    stand.db.execute(&format!("delete from copy.\"{ITEMS_TABLE}\"")).await;
    let site = Watched::start(&onecdc.with("ONECDC_MONITOR", "0")).await;
    assert_eq!(site.code(site.post("rebuild", "name=python.onecdc.Copy")).await, 200);
    python.await_equal().await;

    // What the Python product's own replicator does for a write.
    let write = r#"
        insert into onecdc.onecdc_writes_in_process values ('1', 'etl', 'Catalog_Nomenklatura', now(), now());
        set local session_replication_role = replica;
        update onecdc."Catalog_Nomenklatura" set "Description" = 'by Python', merged_on = now();
        set local session_replication_role = origin;
        delete from onecdc.onecdc_writes_in_process where id = '1'"#;
    stand.db.execute(write).await;
    python.await_equal().await;
}

#[tokio::test]
async fn status_lists_it_and_warns_when_it_has_work_and_is_not_running() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, Record::new());
    let run = async |command: &str, code| {
        stand.onecdc.run(&Vec::from_iter(command.split(' '))).await.expect_code(code).stdout
    };
    run("sync", 0).await;
    let Some(python) = Python::new(&stand, vec![ITEMS_TABLE.to_owned()]).await else { return };
    let handler = python.start("no-loads").await;
    python.await_equal().await;
    let told = run("status", 0).await;
    assert!(told.contains("python.onecdc.Copy") && told.matches("Copy:").count() == 1, "{told}");
    run("handlers remove python.onecdc.Copy", 2).await;

    stand.base.history(|base| base.put(ITEMS, Record::new()));
    run(&format!("load {ITEMS}"), 0).await;
    let checked = "onecdc.onecdc_handlers, onecdc.onecdc_source where checked_until = stamp";
    wait_until("its next look", async || stand.db.count(checked).await == 1).await;
    assert_eq!(stand.db.count(&format!("{checked} and update_requested_at is null")).await, 1);
    assert!(!python.is_equal().await, "a load does not wake it");
    handler.terminate().await.expect_code(0);
    assert!(run("status", 0).await.contains("not running"));

    stand.base.put(ITEMS, Record::new());
    run("sync", 0).await;
    assert!(run("status", 3).await.contains("python.onecdc.Copy: it has work, and is not running"));
    run("handlers remove python.onecdc.Copy", 0).await;
    assert!(!run("status", 0).await.contains("Copy"));
}

#[tokio::test]
async fn a_purge_deletes_no_row_whose_deletion_it_has_not_taken() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let [gone, erased] = [(); 2].map(|()| stand.base.put(ITEMS, Record::new()));
    stand.onecdc.run(&["sync"]).await.expect_code(0);
    let Some(python) = Python::new(&stand, vec![ITEMS_TABLE.to_owned()]).await else { return };
    let handler = python.start("loads").await;
    python.await_equal().await;
    handler.terminate().await.expect_code(0);
    stand.base.delete(&gone);
    stand.onecdc.run(&["sync"]).await.expect_code(0);
    let purges: [&[&str]; 2] = [
        &["purge", "--gone", "--older-than", "1ms", "--yes"],
        &["purge", ITEMS, erased.guid(), "--yes"],
    ];
    for purge in purges {
        let told = stand.onecdc.run(purge).await.expect_code(3).stdout;
        assert!(told.contains("python.onecdc.Copy"), "{told}");
    }

    let _handler = python.start("loads").await;
    // This one waits for a handler that runs.
    stand.onecdc.run(purges[1]).await.expect_code(0);
    stand.onecdc.run(purges[0]).await.expect_code(0);
    assert_eq!(stand.db.count(&format!("onecdc.\"{ITEMS_TABLE}\"")).await, 0);
    assert_eq!(
        stand.db.count(&format!("copy.\"{ITEMS_TABLE}\" where is_deleted_or_empty")).await,
        2
    );
}

#[tokio::test]
async fn it_is_served_whatever_else_it_names_and_a_locked_table_does_not_hang_status() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, Record::new());
    stand.onecdc.run(&["sync"]).await.expect_code(0);
    let tables = vec![ITEMS_TABLE.to_owned(), "marts.sales".to_owned()];
    let Some(mut python) = Python::new(&stand, tables).await else { return };
    let _handler = python.start("loads").await;
    python.tables.pop();
    let status = async || stand.onecdc.run(&["status"]).await.expect_code(0).stdout;
    assert!(status().await.contains("python.onecdc.Copy"));
    stand.base.put(ITEMS, Record::new());
    stand.onecdc.run(&["sync"]).await.expect_code(0);
    python.await_equal().await;

    let mut vacuum = stand.db.pool().begin().await.unwrap();
    let lock = r#"lock table onecdc."Catalog_Nomenklatura""#;
    sqlx::raw_sql(lock).execute(&mut *vacuum).await.unwrap();
    status().await;
    vacuum.rollback().await.unwrap();

    // As outputs name their tables. Nothing can wake it.
    stand.db.execute("update onecdc.onecdc_handlers set update_on = '{onecdc.Catalog_X}'").await;
    assert!(status().await.contains("waiting for onecdc.Catalog_X"));
}
