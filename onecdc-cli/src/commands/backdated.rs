//! `onecdc backdated`.

use chrono::{DateTime, Local, NaiveDateTime, TimeDelta, Utc};
use clap::Args;
use onecdc::{DateSpan, Installation};
use onecdc_core::Result;
use onecdc_sink_postgres::{Backdated, BackdatedEntry};

use super::entries::OfSource;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{local, or_dash, plain, table};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The first day that is not closed: 2024-04-01 or 01.04.2024
    #[arg(long, value_name = "DATE")]
    before: DateSpan,
    /// Only what onecdc saw after this time, which is local unless it has a zone [default: when
    /// versions began]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<DateTime<Utc>>,
}

pub(super) async fn perform(
    Arguments { before, since }: Arguments,
    context: &Context,
) -> Result<Exit> {
    let check = async |it: &Installation| check(it, before.from, since, context).await;
    context.with_installation_unless_stopped(check).await
}

pub(super) async fn check(
    installation: &Installation,
    before: NaiveDateTime,
    since: Option<DateTime<Utc>>,
    context: &Context,
) -> Result<Exit> {
    let (mut exit, mut answers) = (Exit::Done, Vec::new());
    for replication @ onecdc::Replication { source, replica, .. } in &installation.sources() {
        let found = async { replica.backdated(&*source.metadata().await?, before, since).await };
        let Some(found) = exit.check(found.await.map_err(|error| error.within(source.name())))
        else {
            continue;
        };
        found.limits.iter().for_each(|limit| tracing::warn!("{}: {limit}", source.name()));
        exit.add(Exit::needs_person_if(!found.entries.is_empty()));
        answers.push(OfSource::new(replication, found));
    }
    if !answers.is_empty() {
        let describe = |answer| describe(answer, before);
        context.output.print(&answers, |_| answers.iter().map(describe).collect());
    }
    Ok(exit)
}

fn describe(OfSource { source, it: found }: &OfSource<Backdated>, before: NaiveDateTime) -> String {
    // Rounded up, so that it can be typed back as `--since`.
    let since = local(found.since + TimeDelta::microseconds(999_999));
    if found.entries.is_empty() {
        return format!(
            "{source}: onecdc has seen nothing dated before {before} change since {since}.\n"
        );
    }
    let cells = |entry: &BackdatedEntry| {
        [
            entry.date.to_string(),
            entry.key.object.clone(),
            entry.key.parts.first().cloned().unwrap_or_default(),
            or_dash(entry.number.as_ref()),
            entry.change.to_string(),
            local(entry.at),
            entry.effect.to_string(),
        ]
    };
    let header = ["date", "object", "key", "number", "change", "seen", "effect"];
    let mut text = format!("{source}: these are dated before {before}, and have changed.\n");
    text += &format!("Every change that onecdc has seen since {since} is here.\n\n");
    text += &format!("{}\n\n", table(header, found.entries.iter().map(cells)));
    let total = |(register, effect)| plain(&format!("The totals of {register} moved: {effect}\n"));
    text + &found.totals.iter().map(total).collect::<String>()
}

/// As PostgreSQL and `--json` print a time, or as any date is written.
fn moment(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let zoned = text.trim().replacen(' ', "T", 1);
    let forms = ["%FT%T%.f%#z", "%FT%R%#z"];
    if let Some(time) = forms.iter().find_map(|form| DateTime::parse_from_str(&zoned, form).ok()) {
        return Ok(time.to_utc());
    }
    // Of an hour that comes twice, the first leaves out nothing.
    let time = text.parse::<DateSpan>()?.from.and_local_timezone(Local).earliest();
    time.map(|time| time.to_utc()).ok_or("the clocks skipped this time: give its zone")
}
