//! Reloads: full loads on a schedule.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Datelike, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use onecdc_core::queue::{Job, NewJob};
use onecdc_core::{Error, Kind, Object, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::workers::{source_of, unreadable};
use crate::{Load, Pattern, Routine, RunContext, Runner, Source};

pub(crate) const KIND: &str = "reload";

/// A [`Routine`] that loads objects again, whole or over a sliding period.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Reload {
    /// The names of its sources.
    pub sources: Vec<String>,
    /// The objects to load from each.
    pub objects: Vec<Pattern>,
    /// How far back to go, rounded back to midnight. An object that has not been loaded whole
    /// since the routine's first run is loaded whole.
    pub last: Option<Duration>,
    /// Its items' place in the queue. Lower runs first.
    pub priority: i32,
}

/// The first item on a source, which finds the objects and adds a load for each.
#[derive(Serialize, Deserialize)]
struct Arguments {
    objects: Vec<String>,
    from: Option<NaiveDateTime>,
    first_run: DateTime<Utc>,
}

impl Routine for Reload {
    fn items(&self, context: &RunContext) -> Vec<NewJob> {
        let back = |last| context.local_time.checked_sub_signed(TimeDelta::from_std(last).ok()?);
        let from = self.last.and_then(back).filter(|from| from.year() >= 1);
        let arguments = json!(Arguments {
            objects: self.objects.iter().map(Pattern::to_string).collect(),
            from: from.map(|from| from.date().and_time(NaiveTime::MIN)),
            first_run: context.first_run,
        });
        let name = format!("reload {}", context.routine);
        let item =
            |source: &String| NewJob::new(source, KIND, &name, arguments.clone(), self.priority);
        self.sources.iter().map(item).collect()
    }
}

pub(crate) struct Reloader(pub(crate) Vec<Arc<Source>>);

#[async_trait]
impl Runner for Reloader {
    async fn run(&self, job: &Job) -> Result<()> {
        let source = source_of(&self.0, job)?;
        let arguments = Arguments::deserialize(&job.work.arguments).map_err(unreadable)?;
        let (mut objects, mut outcome) = (BTreeSet::new(), Ok(()));
        for pattern in &arguments.objects {
            match matching(source, &pattern.parse()?).await {
                Ok(found) => objects.extend(found.iter().map(|o| (o.name.clone(), o.date))),
                Err(error) if error.is_transient() => return Err(error),
                // The objects that the base does have are still loaded.
                Err(error) => outcome = Err(error),
            }
        }
        let (runs, states) = (source.shared.runs()?, source.ledger.objects().await?);
        let age = (runs.now().await? - arguments.first_run).to_std().unwrap_or_default();
        let has_history = |object: &str| {
            states.iter().any(|s| s.name == object && s.loaded_ago.is_some_and(|ago| ago <= age))
        };
        let load = |(object, date): (String, Option<usize>)| {
            let mut load = Load::new(&object);
            load.period.from = arguments.from.filter(|_| date.is_some() && has_history(&object));
            load.priority = job.work.priority;
            load.to_job(&source.name)
        };
        runs.add_items(job.lease, &Vec::from_iter(objects.into_iter().map(load))).await?;
        outcome
    }
}

async fn matching(source: &Source, pattern: &Pattern) -> Result<Vec<Arc<Object>>> {
    if pattern.is_literal() {
        return Ok(vec![source.find_object(&pattern.to_string()).await?]);
    }
    let mut objects = source.metadata().await?.objects().to_vec();
    objects.retain(|object| pattern.matches_object(&object.name));
    if objects.is_empty() {
        return Err(Error::new(Kind::NotFound, format!("{pattern} matches no published object"))
            .with_remedy("`onecdc objects` lists them"));
    }
    Ok(objects)
}
