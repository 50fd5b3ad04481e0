//! One large packet, from its selection to its acknowledgement.

use std::time::Duration;

use anyhow::{Result, ensure};
use onecdc_sim::Base;
use onecdc_tests::Database;

use super::contender::{Contender, Cost, live_rows};
use super::packets::{CHANGED_VALUE, Packets};
use super::{Bench, floor, judge};

#[derive(Clone, Copy, PartialEq)]
enum Round {
    New,
    Unchanged,
    Changed,
}

const ROUNDS: [(Round, &str); 3] = [
    (Round::New, "new rows"),
    (Round::Unchanged, "unchanged rows"),
    (Round::Changed, "one changed field"),
];

struct Run {
    /// One for each round.
    costs: Vec<Cost>,
    copy_floor: Duration,
    /// Kept to the end: for minutes after ext4 has deleted many files, it creates others slowly.
    _database: Database,
}

pub(super) async fn compare(bench: &Bench, megabytes: usize) -> Result<()> {
    let packets = Packets::of_size(megabytes)?;
    let (entries, origin, rows) = (packets.entries(), packets.origin, packets.rows());
    println!("A packet of {megabytes} MB: {entries} {origin} entries, {rows} rows");
    let rounds = ROUNDS.map(|(round, _)| round);
    let (mut ours, mut peer, mut python) = (Vec::new(), Vec::new(), Vec::new());
    // The floor is the least of the repeats, because one slow pass would flatter every ratio to it.
    let mut parse = Duration::MAX;
    for pair in 0..bench.repeat {
        parse = parse.min(floor::parse(&packets.file(false)?)?);
        // They take turns to go first, so that a machine that speeds up or slows down favours neither.
        let mut turns = [(&bench.ours, &mut ours), (&bench.peer, &mut peer)];
        turns.rotate_left(usize::from(pair % 2));
        for (contender, runs) in turns {
            runs.extend(repeat(bench, contender.as_ref(), 1, &packets, &rounds).await?);
        }
        python.extend(repeat(bench, bench.python.as_ref(), 1, &packets, &rounds).await?);
    }

    let copy = ours.iter().chain(&python).map(|run| run.copy_floor).min().unwrap_or_default();
    println!("floor: {parse:.2?} to parse + {copy:.2?} to COPY");
    for (index, (_, title)) in ROUNDS.iter().enumerate() {
        println!("{title}");
        let to_peer = ratios(&ours, &peer, index);
        let [ours, peer, python] = [&ours, &peer, &python].map(|runs| typical(runs, index));
        if let Some(python) = python {
            println!("  Python {python}");
        }
        let Some(ours) = ours else { continue };
        let floors = ours.time.div_duration_f64(parse + copy);
        println!("  onecdc {ours}, {floors:.2} times the floor");
        if let (Some(peer), Some([least, median, most])) = (peer, to_peer) {
            println!("  peer   {peer}");
            let what = format!("times as long as the peer ({least:.2} to {most:.2})");
            judge(&what, median, "at most 1.1", median <= 1.1);
        }
        if let Some(python) = python {
            let ratio = python.time.div_duration_f64(ours.time);
            let is_met = ratio >= 30.0 || floors <= 1.15;
            judge("times faster", ratio, "at least 30, or within 1.15 times the floor", is_met);
        }
    }
    Ok(())
}

pub(super) async fn scale(bench: &Bench, megabytes: usize) -> Result<()> {
    let mut costs = Vec::new();
    for megabytes in [megabytes, megabytes * 10] {
        let packets = Packets::of_size(megabytes)?;
        let runs =
            repeat(bench, bench.ours.as_ref(), bench.repeat, &packets, &[Round::New]).await?;
        let Some(cost) = typical(&runs, 0) else { return Ok(()) };
        println!("A packet of {megabytes} MB, {} new rows\n  onecdc {cost}", packets.rows());
        costs.push(cost);
    }
    let ratio = costs[1].time.div_duration_f64(costs[0].time);
    judge("times as long", ratio, "at most 12", ratio <= 12.0);
    if let Some(memory) = costs[1].memory {
        judge("megabytes", memory, "at most 150", memory <= 150.0);
    }
    Ok(())
}

fn typical(runs: &[Run], round: usize) -> Option<Cost> {
    Cost::typical(runs.iter().map(|run| run.costs[round]))
}

/// The least, the median and the greatest ratio of two times that were measured one after the other.
fn ratios(ours: &[Run], peer: &[Run], round: usize) -> Option<[f64; 3]> {
    let ratio = |(ours, peer): (&Run, &Run)| {
        ours.costs[round].time.div_duration_f64(peer.costs[round].time)
    };
    let mut ratios: Vec<_> = ours.iter().zip(peer).map(ratio).collect();
    ratios.sort_by(f64::total_cmp);
    Some([*ratios.first()?, ratios[ratios.len() / 2], *ratios.last()?])
}

async fn repeat(
    bench: &Bench,
    contender: Option<&Contender>,
    times: u16,
    packets: &Packets,
    rounds: &[Round],
) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    if let Some(contender) = contender {
        for _ in 0..times {
            runs.push(run(bench, contender, packets, rounds).await?);
        }
    }
    Ok(runs)
}

async fn run(
    bench: &Bench,
    contender: &Contender,
    packets: &Packets,
    rounds: &[Round],
) -> Result<Run> {
    let name = contender.name();
    let stand =
        contender.stand(&bench.database_server, Base::canned(packets.metadata.clone())).await?;
    let mut costs = Vec::new();
    for &round in rounds {
        let began = stand.db.text("select now()").await;
        stand.base.push_packet(packets.file(round == Round::Changed)?);
        let mut cost = contender.take_packet(&stand).await?;
        cost.seconds_of_1c = cost.seconds_of_1c.map(|requests| requests + packets.seconds_of_1c());
        eprintln!("  … {name} {cost}");
        costs.push(cost);

        let mut checks = vec![("true".to_owned(), packets.rows())];
        let rewritten = format!("merged_on >= '{began}'");
        match round {
            Round::New => {}
            Round::Unchanged => checks.push((rewritten, 0)),
            Round::Changed => {
                let changed = format!("{rewritten} and stored::text like '%{CHANGED_VALUE}%'");
                checks.push((changed, packets.entries()));
            }
        }
        for (condition, expected) in checks {
            let found = live_rows(&stand.db, &condition).await;
            ensure!(
                found == expected,
                "{name} left {found} rows where {condition}, not {expected}"
            );
        }
    }
    // Only the comparison shows the floor, and a large packet's rows would fill the memory.
    let is_compared = rounds.len() == ROUNDS.len();
    let copy_floor = if is_compared { floor::copy(&stand.db).await? } else { Duration::ZERO };
    stand.db.pool().close().await;
    Ok(Run { costs, copy_floor, _database: stand.db })
}
