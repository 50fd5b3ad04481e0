//! `onecdc purge`.

use std::time::Duration;

use clap::Args;
use onecdc::{Installation, Replication};
use onecdc_core::{Error, Kind, Result};
use onecdc_sink_postgres::{EntryPurge, GoneRows};
use serde::Serialize;

use super::entries::{self, OfSource};
use crate::consent::Consent;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{cells, table};

const NEVER_REACHED: &str = "1C itself, other entries that quote it, extracts, what outputs keep \
                             after a deletion, and backups";

#[derive(Args)]
pub(crate) struct Arguments {
    /// The object, named as in 1C or as in the database
    #[arg(required_unless_present = "gone", conflicts_with = "gone", requires = "key")]
    object: Option<String>,
    /// The entry: a GUID, or each part of a record's key
    #[arg(allow_negative_numbers = true)]
    key: Vec<String>,
    /// Instead, delete the rows that are gone from 1C, once every handler has passed them
    #[arg(long, requires = "older_than")]
    gone: bool,
    /// For how long they must have been gone, such as 90d
    #[arg(long, value_name = "AGE", conflicts_with = "object", value_parser = age)]
    older_than: Option<Duration>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
struct Purged {
    #[serde(flatten)]
    taken: EntryPurge,
    /// The handlers that have not taken its deletion.
    waiting_for: Vec<String>,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let Arguments { object, key, older_than, consent, .. } = &arguments;
    let purge = async |installation: &Installation| match (object, older_than) {
        (Some(object), _) => purge_entry(installation, object, key, consent, context).await,
        (None, age) => {
            purge_gone(installation, age.unwrap_or(Duration::MAX), consent, context).await
        }
    };
    context.with_installation(purge).await
}

async fn purge_entry(
    installation: &Installation,
    object: &str,
    key: &[String],
    consent: &Consent,
    context: &Context,
) -> Result<Exit> {
    let plan = async |replication: &Replication| {
        let (metadata, entry) = entries::named(replication, object, key).await?;
        let plan = replication.replica.plan_purge(&metadata, &entry).await?;
        if plan.is_unknown() {
            return Err(Error::new(Kind::NotFound, format!("the replica has nothing of {entry}")));
        }
        Ok((entry, plan))
    };
    let plans = context.unless_stopped(entries::in_sources(installation, plan)).await?;
    entries::refuse_several(&plans, context.only_sources.is_some())?;
    let describe = |(of, (_, plan)): &(Replication, (_, EntryPurge))| {
        let EntryPurge { key, rows, versions, dead_letters, handlers, .. } = plan;
        let mut text = format!(
            "{}: {key} will be erased, and never stored again.\n  rows: {rows}, earlier versions: \
             {versions}, dead letters: {dead_letters}\n",
            of.source.name()
        );
        if !handlers.is_empty() {
            text += &format!("  its deletion goes to {}\n", handlers.join(", "));
        }
        text
    };
    consent.ask(&plans.iter().map(describe).collect::<String>(), context).await?;

    let (mut exit, mut done) = (Exit::Done, Vec::new());
    for (replication, (entry, taken)) in plans {
        let purged = installation.purge(&replication, &entry, &context.stop).await;
        let Some(waiting_for) = exit.check(purged) else { continue };
        exit.add(Exit::needs_person_if(!waiting_for.is_empty()));
        done.push(OfSource::new(&replication, Purged { taken, waiting_for }));
    }
    context.output.print_each(&done, report);
    Ok(exit)
}

fn report(OfSource { source, it: Purged { taken, waiting_for } }: &OfSource<Purged>) -> String {
    let mut text = format!("{source}: {} is erased. Not reached:\n", taken.key);
    let late =
        |name| format!("{name}, which has not taken the deletion. Purge again once it has run");
    let places = waiting_for.iter().map(late).chain(taken.out_of_reach.iter().cloned());
    text.extend(places.chain([NEVER_REACHED.to_owned()]).map(|place| format!("  - {place}\n")));
    text
}

async fn purge_gone(
    installation: &Installation,
    age: Duration,
    consent: &Consent,
    context: &Context,
) -> Result<Exit> {
    let plan = async |it: &Replication| it.replica.plan_purge_of_gone(age).await;
    let plans = context.unless_stopped(entries::in_sources(installation, plan)).await?;
    let mut tables = Vec::from_iter(
        plans
            .iter()
            .flat_map(|(of, plan)| plan.iter().map(|table| OfSource::new(of, table.clone()))),
    );
    if tables.iter().any(|table| table.it.rows > 0) {
        consent.ask(&list(&tables, "to delete"), context).await?;
        let mut deleted = Vec::new();
        for (replication, plan) in &plans {
            deleted.extend(installation.purge_gone(replication, plan, &context.stop).await?);
        }
        tables.iter_mut().zip(deleted).for_each(|(table, rows)| table.it.rows = rows);
    }
    context.output.print(&tables, |tables| match tables.is_empty() {
        true => "No row has been gone for that long.".to_owned(),
        false => list(tables, "deleted"),
    });
    Ok(Exit::needs_person_if(tables.iter().any(|table| table.it.held_back > 0)))
}

fn list(tables: &[OfSource<GoneRows>], what: &str) -> String {
    let row = |OfSource { source, it }: &OfSource<GoneRows>| {
        let (waiting_for, marts) = (it.waiting_for.join(", "), it.marts.join(", "));
        cells([source, &it.table, &it.rows, &it.held_back, &waiting_for, &marts])
    };
    let header = ["source", "table", what, "held back", "by", "marts that read it"];
    table(header, tables.iter().map(row))
}

/// It needs a unit, and `m` could be minutes or months: a slip here would delete too much.
fn age(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let age = humantime::parse_duration(&text).ok().filter(|_| !text.ends_with('m'));
    let is_sane = |age: &Duration| *age <= Duration::from_hours(24 * 366 * 100);
    age.filter(is_sane).ok_or("write it like 90d, 12h, 6months or 1y")
}
