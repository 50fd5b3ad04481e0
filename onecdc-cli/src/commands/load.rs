//! `onecdc load`.

use chrono::Datelike;
use clap::Args;
use onecdc::{DateSpan, Installation, Replication};
use onecdc_core::queue::JobId;
use onecdc_core::{Error, Kind, Period, Result};
use onecdc_runtime::Load;

use super::{dead_letters, jobs, progress, selection};
use crate::context::Context;
use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Objects, named as in 1C or as in the database; `*` is a wildcard
    #[arg(value_name = "OBJECT", required_unless_present = "all", conflicts_with = "all")]
    objects: Vec<String>,
    /// Every published object
    #[arg(long)]
    all: bool,
    /// The first day or moment to load: 2024-01-31, 31.01.2024 or "2024-01-31 18:00"
    #[arg(long, value_name = "DATE")]
    from: Option<DateSpan>,
    /// The last day or moment to load, inclusive
    #[arg(long, value_name = "DATE")]
    to: Option<DateSpan>,
    /// Go on even if most of a table is gone from 1C
    #[arg(long)]
    allow_mass_deletion: bool,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let period = Period {
        from: arguments.from.map(|first| first.from),
        until: arguments.to.map(|last| last.until).filter(|until| until.year() <= 9999),
    };
    if period.from.zip(period.until).is_some_and(|(from, until)| from >= until) {
        return Err(Error::new(Kind::Config, "--from is later than --to"));
    }
    let load = async |installation: &Installation| {
        let mut exit = Exit::Done;
        let letters_before = dead_letters::open_letters(installation).await?;
        let rounds =
            context.unless_stopped(queue(installation, &arguments, period, &mut exit)).await?;
        let mut ended = Vec::new();
        for jobs in rounds.iter().filter(|jobs| !jobs.is_empty()) {
            ended.extend(progress::run_jobs(installation, jobs, &context.stop).await?);
        }
        context.output.print(&ended, |ended| jobs::describe(ended));
        exit.add(Exit::after_jobs(&ended));
        let failed = context.stop.run_until_cancelled(installation.keep_views()).await;
        failed.iter().flatten().for_each(|error| exit.add(Exit::report(error)));
        exit.add(dead_letters::exit_after(installation, &letters_before).await?);
        Ok(exit)
    };
    context.with_installation(load).await
}

/// Gives the jobs to run first, and those of watched movements, which follow the documents.
async fn queue(
    installation: &Installation,
    arguments: &Arguments,
    period: Period,
    exit: &mut Exit,
) -> Result<[Vec<JobId>; 2]> {
    let names = if arguments.all { &["*".to_owned()] } else { &arguments.objects[..] };
    let (mut first, mut last) = (Vec::new(), Vec::new());
    for Replication { source, .. } in &installation.sources() {
        let mut objects = selection::objects(source, names, exit).await;
        if objects.is_empty() {
            continue;
        }
        // Or a `run` with older rules could take the jobs, and nothing would store these.
        let adopted = source.adopt_rules().await.map_err(|error| error.within(source.name()));
        if exit.check(adopted).is_none() {
            continue;
        }
        // `run` may take the jobs too, and does so in the order of the queue.
        objects.sort_by_key(|object| source.settings().watches_movements(object));
        for object in objects {
            let mut load = Load::new(&object.name);
            load.allow_mass_deletion = arguments.allow_mass_deletion;
            if object.date.is_some() {
                load.period = period;
            } else if period != Period::ALL {
                tracing::info!("{} has no date, and is loaded whole", object.name);
            }
            let is_last = source.settings().watches_movements(&object);
            let round = if is_last { &mut last } else { &mut first };
            round.push(source.queue_load(&load).await?);
        }
    }
    Ok([first, last])
}
