//! Reports in 1C's query language beside hand-written SQL, and how soon `query` starts.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use onecdc_sim::Type::{Composite, Number, Reference, String as Text};
use onecdc_sim::{Base, ITEMS, Object};
use onecdc_tests::{Stand, world};

use super::{Bench, judge};

const METADATA_BYTES: u64 = 20_000_000;

/// Paragraphs: the statements that fill the tables, and then a title, a query and its SQL for each report.
const REPORTS: &str = include_str!("queries.txt");

pub(super) async fn reports(bench: &Bench, binary: &Path, movements: usize) -> Result<()> {
    let stand = Stand::on(&bench.database_server, binary, world::base()).await?;
    let onecdc = stand.with_settings("");
    onecdc.run(&["load", "--all"]).await.expect_code(0);
    let paragraphs = Vec::from_iter(REPORTS.split("\n\n"));
    for statement in paragraphs[0].replace("MOVEMENTS", &movements.to_string()).split(";\n") {
        stand.db.execute(statement).await;
    }
    println!("{movements} movements");
    for report in paragraphs[1..].chunks(3) {
        let [title, query, by_hand] = *report else { anyhow::bail!("a report lacks a part") };
        // With the memory and the settings that onecdc gives its own session.
        let by_hand = format!("set local work_mem = '32MB'; set local jit = off; {by_hand}");
        let (mut times, mut answers) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for round in 0..=usize::from(bench.repeat) {
            for side in [round % 2, 1 - round % 2] {
                let start = Instant::now();
                answers[side] = match side {
                    0 => {
                        let csv =
                            onecdc.run(&["query", "--csv", query]).await.expect_code(0).stdout;
                        csv.lines().skip(1).map(|line| line.replace(',', "|")).collect()
                    }
                    _ => stand
                        .db
                        .rows(&by_hand)
                        .await
                        .iter()
                        .map(|it| it.replace("NULL", ""))
                        .collect(),
                };
                // The first round warms the cache.
                times[side].extend((round > 0).then(|| start.elapsed()));
            }
        }
        answers.iter_mut().for_each(|rows| rows.sort());
        ensure!(!answers[0].is_empty() && answers[0] == answers[1], "{title}: the answers differ");
        let [own, by_hand] = times.map(median);
        println!(
            "{title}: {} rows in {own:.2?}, with the process's start, and by hand in {by_hand:.2?}",
            answers[0].len()
        );
        let ratio = own.div_duration_f64(by_hand);
        judge("times as long", ratio, "at most 1.5", ratio <= 1.5);
    }
    Ok(())
}

pub(super) async fn start(bench: &Bench, binary: &Path) -> Result<()> {
    let (base, folder) = (Base::trading(), tempfile::tempdir()?);
    let mut bytes = 0;
    while bytes < METADATA_BYTES {
        for number in base.objects().len()..base.objects().len() + 200 {
            let kinds =
                [Text, Number, Reference(ITEMS), Composite].repeat(5).into_iter().enumerate();
            let document = Object::new(&format!("Document_Документ{number}"))
                .attribute("Товары.Сумма", Number);
            base.define(
                kinds.fold(document, |it, (at, kind)| it.attribute(&format!("Реквизит{at}"), kind)),
            );
        }
        base.save_recording(&folder)?;
        bytes = folder.path().join("metadata.xml").metadata()?.len();
    }
    let objects = base.objects().len();
    let stand = Stand::on(&bench.database_server, binary, base).await?;
    let onecdc = stand.with_settings("");
    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    drop(stand.server);
    let mut times = Vec::new();
    for _ in 0..bench.repeat.max(5) {
        let start = Instant::now();
        onecdc
            .run(&["query", "ВЫБРАТЬ КОЛИЧЕСТВО(*) ИЗ Справочник.Номенклатура"])
            .await
            .expect_code(0);
        times.push(start.elapsed());
    }
    println!("{objects} objects in {:.1} MB of $metadata, and 1C is down", bytes as f64 / 1e6);
    let seconds = median(times).as_secs_f64();
    judge("seconds from start to exit", seconds, "under 1", seconds < 1.0);
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
