//! Keeps the sets of views, and describes them and the replicas to dbt.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use onecdc_core::{Error, Kind, Pattern, Result};
use onecdc_query::{DbtSources, ViewSource};
use onecdc_sink_postgres::ViewSet;
use tokio::time::{Instant, sleep};

use crate::parts::Parts;
use crate::settings::ViewSettings;
use crate::{Installation, Replication};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// How many times longer than a look for changes, or than a round that failed, the rest after it is.
const REST_PER_LOOK: u32 = 20;
/// A set that has failed, or has notices, is kept again after this, although nothing has changed.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// For a view that a query is reading.
const ATTEMPTS: u32 = 5;
const LEFT_TO_OTHERS: &str = "is left to a process that has all of its sources";

impl Installation {
    /// Brings every set of views in line with the replicas, and gives what failed.
    /// [`Installation::sync`] and [`Installation::run`] do this themselves.
    pub async fn keep_views(&self) -> Vec<Error> {
        self.keep_views_without(None).await
    }

    /// Leaves out an object of a source, so that its tables can be dropped.
    pub(crate) async fn keep_views_without(&self, dropped: Option<(String, String)>) -> Vec<Error> {
        let (parts, mut all) = (self.parts(), Vec::new());
        for settings in &parts.settings.view_sets {
            let keep = async || match parts.view_set(settings).await? {
                Some((set, _)) => {
                    self.database.keep_views(&ViewSet { dropped: dropped.clone(), ..set }).await
                }
                None => {
                    tracing::info!("{} {LEFT_TO_OTHERS}", settings.name);
                    Ok(Vec::new())
                }
            };
            for attempt in 1..=ATTEMPTS {
                let errors = keep().await.unwrap_or_else(|error| vec![error]);
                if attempt == ATTEMPTS || !errors.iter().any(Error::is_transient) {
                    all.extend(errors.into_iter().map(|error| error.within(&settings.name)));
                    break;
                }
                sleep(LOOK_EVERY).await;
            }
        }
        all
    }

    /// Keeps a set whenever its settings, its sources' tables or its schemas have changed.
    pub(crate) async fn follow_views(&self) -> Infallible {
        let mut kept = HashMap::<String, (String, Option<Instant>)>::new();
        let mut logged = HashMap::new();
        loop {
            let (parts, round_began, mut looking) = (self.parts(), Instant::now(), Duration::ZERO);
            for settings @ ViewSettings { name, prefix, .. } in &parts.settings.view_sets {
                let mut keep = async || {
                    let began = Instant::now();
                    let has = |name| parts.sources.iter().any(|it| it.source.name() == name);
                    if !settings.sources.iter().all(has) {
                        return Err(Error::new(Kind::Config, format!("it {LEFT_TO_OTHERS}")));
                    }
                    let Some((set, tables)) = parts.view_set(settings).await? else {
                        return Ok(None);
                    };
                    let signature = async || {
                        let views = self.database.views_signature(prefix).await?;
                        Ok::<_, Error>(format!("{prefix:?} {tables} {views}"))
                    };
                    let now = signature().await?;
                    looking += began.elapsed();
                    let is_kept = |it: &(String, Option<Instant>)| {
                        it.0 == now && it.1.is_none_or(|at| at > began)
                    };
                    if kept.get(name).is_some_and(is_kept) {
                        return Ok(None);
                    }
                    let errors =
                        self.database.keep_views(&set).await.unwrap_or_else(|error| vec![error]);
                    let is_done =
                        errors.is_empty() && self.database.notice_subjects(name).await?.is_empty();
                    let retry_at = (!is_done)
                        .then(|| Instant::now() + RETRY_AFTER.max(began.elapsed() * REST_PER_LOOK));
                    kept.insert(name.clone(), (signature().await?, retry_at));
                    Ok::<_, Error>(Some(errors))
                };
                let Some(errors) = keep().await.unwrap_or_else(|error| Some(vec![error])) else {
                    continue;
                };
                let first = errors.first().map(Error::to_string);
                if logged.insert(name.clone(), first.clone()).flatten() != first {
                    first.inspect(|error| tracing::warn!("{name}: {error}"));
                }
            }
            // While thousands of objects are loaded, every round has work.
            let rest = (looking * REST_PER_LOOK).max(round_began.elapsed() * 2);
            sleep(rest.clamp(LOOK_EVERY, RETRY_AFTER)).await;
        }
    }

    /// A dbt `sources.yml` for the stored tables and the views of the objects that match.
    pub async fn dbt_sources(&self, objects: Option<&Pattern>) -> Result<String> {
        let (parts, mut dbt) = (self.parts(), DbtSources::default());
        let is_wanted = |object: Option<&String>| {
            objects.is_none_or(|it| object.is_some_and(|own| it.matches_object(own)))
        };
        for Replication { source, replica } in &parts.sources {
            let metadata = source.metadata().await.map_err(|error| error.within(source.name()))?;
            let source = ViewSource {
                name: source.name().to_owned(),
                model: replica.model(metadata).await?,
                is_known: true,
            };
            let tables = source.model.tables().iter().filter(|it| is_wanted(Some(&it.object)));
            tables.for_each(|table| dbt.add_table(&source, table));
        }
        for settings in &parts.settings.view_sets {
            let Some((set, _)) = parts.view_set(settings).await? else {
                tracing::warn!("{} {LEFT_TO_OTHERS}", settings.name);
                continue;
            };
            let (sources, views) = self.database.plan_views(&set).await?;
            let views = views.definitions.iter().filter(|it| is_wanted(it.object.as_ref()));
            views.for_each(|view| dbt.add_view(&sources, view));
        }
        for name in &dbt.left_out {
            tracing::warn!("{name} is left out, because dbt cannot take that name");
        }
        Ok(dbt.yaml())
    }
}

impl Parts {
    /// The set, and a text that changes with its sources. `None` if this process lacks one of them,
    /// or another has stored a newer `$metadata` or other rules. It asks 1C nothing.
    async fn view_set(&self, settings: &ViewSettings) -> Result<Option<(ViewSet, String)>> {
        let (mut sources, mut signature) = (Vec::new(), String::new());
        for name in &settings.sources {
            let own = self
                .sources
                .iter()
                .find(|it| it.source.name() == name && !it.source.is_superseded());
            let Some(Replication { source, replica }) = own else { return Ok(None) };
            let (version, tables) = replica.signature().await?;
            let metadata = match version {
                Some(_) => Some(source.metadata().await.map_err(|error| error.within(name))?),
                None => None,
            };
            if metadata.as_ref().map(|it| it.version()) != version {
                return Ok(None);
            }
            signature += &format!("{name} {} {version:?} {tables};", replica.schema());
            sources.push((name.clone(), replica.clone(), metadata));
        }
        let (name, prefix) = (settings.name.clone(), settings.prefix.clone());
        Ok(Some((ViewSet { name, prefix, sources, dropped: None }, signature)))
    }
}
