//! The least that a packet or a load can cost: reading its XML and copying its rows.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::TryStreamExt;
use onecdc_tests::{Database, SCHEMA, Stand};
use quick_xml::{Reader, events::Event};

use super::contender::data_tables;

pub(super) fn parse(packet: &Path) -> Result<Duration> {
    parse_from(BufReader::with_capacity(1 << 18, File::open(packet)?))
}

/// Sends the queries of the last run again. Gives how long the replies took to come, one at a
/// time, and how long to parse.
pub(super) async fn fetch_and_parse(stand: &Stand) -> Result<[Duration; 2]> {
    let (client, [mut fetching, mut parsing]) = (reqwest::Client::new(), [Duration::ZERO; 2]);
    let root = stand.server.url(SCHEMA);
    for request in stand.base.stats().log {
        let start = Instant::now();
        let reply = client.get(format!("{root}/{request}")).send().await?.error_for_status()?;
        let body = reply.bytes().await?;
        fetching += start.elapsed();
        parsing += parse_from(&body[..])?;
    }
    Ok([fetching, parsing])
}

fn parse_from(xml: impl BufRead) -> Result<Duration> {
    let start = Instant::now();
    let mut reader = Reader::from_reader(xml);
    let mut buffer = Vec::new();
    while !matches!(reader.read_event_into(&mut buffer)?, Event::Eof) {
        buffer.clear();
    }
    Ok(start.elapsed())
}

/// Times a binary `COPY` of a replica's rows into empty tables with the same indexes.
pub(super) async fn copy(database: &Database) -> Result<Duration> {
    database.execute("create schema floor").await;
    let mut connection = database.pool().acquire().await?;
    let mut contents = Vec::new();
    for table in data_tables(database).await {
        let original = format!("{SCHEMA}.{table}");
        database
            .execute(&format!("create table floor.{table} (like {original} including all)"))
            .await;
        let live = format!("select * from {original} where not is_deleted_or_empty");
        let rows = connection.copy_out_raw(&format!("copy ({live}) to stdout binary")).await?;
        contents.push((table, rows.try_collect::<Vec<_>>().await?.concat()));
    }
    let start = Instant::now();
    let mut transaction = sqlx::Connection::begin(&mut *connection).await?;
    for (table, rows) in contents {
        let mut copy =
            transaction.copy_in_raw(&format!("copy floor.{table} from stdin binary")).await?;
        copy.send(rows).await?;
        copy.finish().await?;
    }
    transaction.commit().await?;
    Ok(start.elapsed())
}
