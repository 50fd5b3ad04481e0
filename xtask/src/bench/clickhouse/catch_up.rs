//! A new output catches up with a register. The floor is `psql` piped into a table like ours.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use onecdc_sim::{Base, SALES, Workload};
use onecdc_tests::{ClickHouse, SCHEMA, Stand};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::{conclude, expect_same, time};
use crate::bench::Bench;
use crate::bench::contender::Cost;

const TABLE: &str = "AccumulationRegister_Prodazhi";

pub(crate) async fn compare(
    bench: &Bench,
    binary: &Path,
    python: &Path,
    rows: usize,
) -> Result<()> {
    println!("Catching up with {rows} register rows");
    let base = Base::trading();
    Workload::new(&base, 1).seed_sales(rows);
    let stand = Stand::on(&bench.database_server, binary, base).await?;
    Cost::of(&stand.onecdc, &["load", SALES]).await?;
    stand.db.execute("vacuum analyze").await;
    stand.db.execute("checkpoint").await;

    let mut rounds = Vec::new();
    for round in 0..bench.repeat {
        let clickhouse = ClickHouse::with_python(python);
        let onecdc = stand.onecdc.configured(&format!(
            "[database]\nurl = '{}'\n[outputs.bi{round}]\nclickhouse = '{}'\ntables = ['{SCHEMA}.{TABLE}']",
            stand.db.url(),
            clickhouse.url(),
        ));
        let ours = Cost::of(&onecdc, &["sync"]).await?;

        let stored = format!("onecdc_{SCHEMA}_{TABLE}_v1");
        clickhouse.try_rows(&format!("OPTIMIZE TABLE {stored} FINAL")).await?;
        clickhouse.try_rows(&format!("CREATE TABLE floor AS {stored}")).await?;
        let names = "SELECT name FROM system.columns WHERE table = 'floor' ORDER BY position";
        let columns = format!("\"{}\"", clickhouse.try_rows(names).await?.join("\", \""));
        let floor = time(pipe(stand.db.url(), &columns, &clickhouse)).await?;
        expect_same(&clickhouse, [&stored, "floor"], &columns, rows).await?;
        rounds.push((floor, ours));
    }
    conclude(rounds);
    Ok(())
}

async fn pipe(database: &str, columns: &str, clickhouse: &ClickHouse) -> Result<()> {
    let copy = format!("copy {SCHEMA}.\"{TABLE}\" ({columns}) to stdout");
    let mut psql = Command::new("psql");
    psql.args(["--no-psqlrc", "--command", &copy, database]).env("PGTZ", "UTC");
    let mut psql = psql.stdout(Stdio::piped()).spawn().context("starting psql")?;
    let rows = stream::try_unfold(psql.stdout.take().context("a pipe")?, |mut pipe| async move {
        let mut chunk = Vec::with_capacity(1 << 20);
        let read = (&mut pipe).take(1 << 20).read_to_end(&mut chunk).await?;
        std::io::Result::Ok((read > 0).then_some((chunk, pipe)))
    });
    let insert = "INSERT INTO floor SETTINGS async_insert = 0, \
        date_time_input_format = 'best_effort' FORMAT TSV\n";
    let body = stream::iter([Ok(insert.into())]).chain(rows);
    clickhouse.send(reqwest::Body::wrap_stream(body)).await?;
    ensure!(psql.wait().await?.success(), "psql failed");
    Ok(())
}
