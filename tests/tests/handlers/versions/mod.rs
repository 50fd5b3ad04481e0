//! Versions of rows, what is read from them, and erasing.

mod backdated;
mod erasing;
mod settings;
mod snapshots;
mod story;

use std::process::Command;

use onecdc_sim::{Base, ITEMS, Key, ORDERS, Record, SALES, VERSION};
use onecdc_tests::{Output, Program, Stand};
use serde_json::Value;

const KEEP_ALL: &str = "keep_versions = ['*']\n";
/// A change of type that no value shows is noticed by the next command.
const FRESH_METADATA: &str = "metadata_refresh = '1ms'\n";
const ORDERS_TABLE: &str = r#"onecdc."Document_ZakazKlienta""#;
const ORDER_VERSIONS: &str = r#"onecdc_versions."Document_ZakazKlienta""#;
const RATES: &str = "InformationRegister_Курсы";

const JANUARY: &str = "2025-01-15T10:00:00";
const MARCH: &str = "2025-03-15T10:00:00";
const MAY: &str = "2025-05-15T10:00:00";

/// A base in which a write changes only what it sets.
fn base() -> Base {
    let base = Base::trading();
    base.alter(ORDERS, |orders| orders.without(&format!("Товары.{VERSION}")));
    for object in [ITEMS, ORDERS, SALES] {
        base.alter(object, |it| it.without(VERSION));
    }
    base
}

/// Writes an order with lines of these quantities, and its sales. With no key, the order is new.
fn post(base: &Base, key: Option<&Key>, date: &str, quantities: &[u32]) -> Key {
    let line = |quantity: &u32| Record::new().set("Количество", quantity);
    let sale = |quantity| line(quantity).set("Сумма", format!("{quantity}.1")).set("Period", date);
    base.transaction(|base| {
        let order = Record::new().set("Date", date).rows("Товары", quantities.iter().map(line));
        let key = match key {
            Some(key) => base.update(key, order),
            None => base.put(ORDERS, order.set("Number", "0001")),
        };
        let sales = Record::new().refer("Recorder", &key);
        base.put(SALES, sales.rows("RecordSet", quantities.iter().map(sale)));
        key
    })
}

/// The binary that watches the whole base, and has no node.
fn watching(stand: &Stand, settings: &str) -> Program {
    stand.with_nodes(&[], &format!("watch = ['*']\n{settings}"))
}

async fn sync(onecdc: &Program) -> Output {
    onecdc.run(&["sync", "--until-empty", "--sweep"]).await.expect_code(0)
}

/// The answer of a command about the only source.
async fn ask(onecdc: &Program, words: &[&str], code: i32) -> Value {
    let output = onecdc.run(&[words, &["--json"]].concat()).await.expect_code(code);
    serde_json::from_str::<Value>(&output.stdout).unwrap()[0].take()
}

/// The database's clock, as a time with its zone.
async fn now(stand: &Stand) -> String {
    stand.db.text("select clock_timestamp()").await
}

fn dump(stand: &Stand) -> String {
    let programs = onecdc_sink_postgres::server_programs().unwrap();
    let beside_server = Some(programs.join("pg_dump")).filter(|program| program.exists());
    let mut pg_dump = Command::new(beside_server.unwrap_or("pg_dump".into()));
    pg_dump.args(["--encoding=UTF8", stand.db.url()]);
    // It fails if a running mart replaces a table between the listing and the lock.
    let mut attempts = std::iter::repeat_with(|| pg_dump.output().unwrap());
    let dumped = attempts.by_ref().take(3).find(|attempt| attempt.status.success());
    let dumped = dumped.or_else(|| attempts.next()).unwrap();
    assert!(dumped.status.success(), "{}", String::from_utf8_lossy(&dumped.stderr));
    String::from_utf8(dumped.stdout).unwrap()
}

#[track_caller]
fn expect_nowhere(dump: &str, text: &str) {
    let lines = Vec::from_iter(dump.lines().filter(|line| line.contains(text)));
    assert!(lines.is_empty(), "{text} is still in:\n{}", lines.join("\n"));
}
