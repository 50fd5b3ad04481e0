//! `onecdc load`.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use clap::Args;
use onecdc_core::queue::JobId;
use onecdc_core::{Error, Kind, Period, Result};
use onecdc_runtime::Load;

use super::{Context, dead_letters, jobs, progress, selection};
use crate::app::{App, Wired};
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
    #[arg(long, value_name = "DATE", value_parser = stretch)]
    from: Option<Period>,
    /// The last day or moment to load, inclusive
    #[arg(long, value_name = "DATE", value_parser = stretch)]
    to: Option<Period>,
    /// Go on even if most of a table is gone from 1C
    #[arg(long)]
    allow_mass_deletion: bool,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let period = Period {
        from: arguments.from.and_then(|first| first.from),
        until: arguments.to.and_then(|last| last.until),
    };
    if period.from.zip(period.until).is_some_and(|(from, until)| from >= until) {
        return Err(Error::new(Kind::Config, "--from is later than --to"));
    }
    let load = async |app: &App| {
        let mut exit = Exit::Done;
        let letters_before = app.open_letters().await?;
        let queued = context.unless_stopped(queue(app, &arguments, period, &mut exit)).await?;
        let ended = progress::run_jobs(app, &queued, &context.stop).await?;
        context.output.print(&ended, |ended| jobs::describe(ended));
        exit.add(jobs::exit_after(&ended));
        exit.add(dead_letters::exit_after(app, &letters_before).await?);
        Ok(exit)
    };
    context.with_app(load).await
}

async fn queue(
    app: &App,
    arguments: &Arguments,
    period: Period,
    exit: &mut Exit,
) -> Result<Vec<JobId>> {
    let names = if arguments.all { &["*".to_owned()] } else { &arguments.objects[..] };
    let mut queued = Vec::new();
    for Wired { source, .. } in &app.sources {
        for object in selection::objects(source, names, exit).await {
            let mut load = Load::new(&object.name);
            load.allow_mass_deletion = arguments.allow_mass_deletion;
            if object.date.is_some() {
                load.period = period;
            } else if period != Period::ALL {
                tracing::info!("{} has no date, and is loaded whole", object.name);
            }
            queued.push(source.queue_load(&load).await?);
        }
    }
    Ok(queued)
}

/// The day or the second that `text` names.
fn stretch(text: &str) -> Result<Period, &'static str> {
    let (day, time) = text.trim().split_once([' ', 'T']).unwrap_or((text.trim(), ""));
    let days = ["%Y-%m-%d", "%d.%m.%Y", "%Y.%m.%d", "%Y/%m/%d", "%Y%m%d"];
    let days = days.iter().filter_map(|form| NaiveDate::parse_from_str(day, form).ok());
    // A year of two digits would be taken at its word.
    let day = days.into_iter().find(|day| (100..=9999).contains(&day.year()));
    let day = day.ok_or("write the date like 2024-01-31 or 31.01.2024")?;
    let (from, length): (NaiveDateTime, _) = match time.trim() {
        "" => (day.into(), TimeDelta::days(1)),
        time => {
            let time: NaiveTime = time.parse().map_err(|_| "write the time like 18:00:00")?;
            (day.and_time(time), TimeDelta::seconds(1))
        }
    };
    Ok(Period { from: Some(from), until: Some(from + length).filter(|until| until.year() <= 9999) })
}

#[cfg(test)]
mod tests {
    use super::stretch;

    #[test]
    fn a_day_is_the_same_however_it_is_spelt() {
        for text in ["2024-01-31", "31.01.2024", " 31.1.2024", "2024/01/31", "20240131"] {
            let day = stretch(text).unwrap().to_string();
            assert_eq!(day, "from 2024-01-31 00:00:00 before 2024-02-01 00:00:00", "{text}");
        }
        let moment = stretch("31.01.2024 18:00").unwrap().to_string();
        assert_eq!(moment, "from 2024-01-31 18:00:00 before 2024-01-31 18:00:01");
    }

    #[test]
    fn an_ambiguous_date_is_refused() {
        for text in ["31.01.24", "01/02/2024", "2024-02-30", "2024-01-31 25:00", ""] {
            assert!(stretch(text).is_err(), "{text}");
        }
    }
}
