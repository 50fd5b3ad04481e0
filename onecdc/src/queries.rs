//! 1C's query language on the replicas: for commands, extracts and marts.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use onecdc_core::extract::{Rule, RuleReader, RuleResult};
use onecdc_core::{Error, Kind, Result, Value};
use onecdc_query::Model;
use onecdc_query::language::{Compiled, Purpose, Query};
use onecdc_sink_postgres::Database;
use tokio::sync::Mutex;

use crate::{Installation, Replication};

/// Rows in batches.
type Rows = BoxStream<'static, Result<Vec<Vec<Value>>>>;

/// Compiles queries for one source, and runs them on its replica.
pub struct Queries {
    database: Database,
    replication: Replication,
    model: Model,
}

impl Installation {
    /// It asks 1C only if no `$metadata` is stored. It sees the tables that exist now.
    pub async fn queries(&self, source: &Replication) -> Result<Queries> {
        Queries::open(self.database(), source).await
    }
}

impl Queries {
    async fn open(database: &Database, replication: &Replication) -> Result<Self> {
        let Replication { source, replica } = replication;
        let metadata = source.metadata().await.map_err(|error| error.within(source.name()))?;
        let model = replica.model(metadata).await?;
        Ok(Self { database: database.clone(), replication: replication.clone(), model })
    }

    /// `parameters` are names, and values as a person writes them.
    pub async fn compile(
        &self,
        query: &Query,
        purpose: Purpose,
        parameters: &[(String, String)],
    ) -> Result<Compiled> {
        let mut options = self.database.query_options(purpose).await?;
        options.parameters = parameters.to_vec();
        query.compile(&self.model, &options)
    }

    /// Has PostgreSQL plan the query, and gives what it reads that is not replicated yet.
    pub async fn check(
        &self,
        query: &Query,
        parameters: &[(String, String)],
    ) -> Result<Vec<String>> {
        let compiled = self.compile(query, Purpose::Check, parameters).await?;
        self.database.plan_query(&compiled).await.map(|()| compiled.not_replicated)
    }

    /// The rows, in batches. It logs the query's warnings, and one for each object of which the
    /// replica has only a part.
    pub async fn rows(&self, compiled: Compiled) -> Result<Rows> {
        let source = &self.replication.source;
        for warning in &compiled.warnings {
            tracing::warn!("{}: {warning}", source.name());
        }
        for state in source.object_states().await? {
            let cause = match state.since {
                _ if !compiled.objects.contains(&state.name) => continue,
                _ if state.needs_load || state.loaded_ago.is_none() => {
                    "it is not fully loaded".to_owned()
                }
                Some(since) => format!("`since` has left out its history before {since}"),
                None => continue,
            };
            tracing::warn!(
                "{}: the result may lack rows of {}, because {cause}",
                source.name(),
                state.name
            );
        }
        Ok(self.database.query_rows(compiled))
    }
}

/// The sources of one process.
pub(crate) struct Replicas {
    pub(crate) database: Database,
    /// Those of the settings, whether or not this process has them.
    pub(crate) all_names: Vec<String>,
    pub(crate) sources: Vec<Replication>,
    /// Each with the signature of the replica that it was made of.
    pub(crate) models: Mutex<HashMap<String, (String, Arc<Model>)>>,
}

impl Replicas {
    fn find(&self, name: &str) -> Result<&Replication> {
        let found = self.sources.iter().find(|it| it.source.name() == name);
        found.ok_or_else(|| Error::new(Kind::Config, format!("this process has no source {name}")))
    }
}

#[async_trait]
impl RuleReader for Replicas {
    async fn read(&self, source: &str, rule: &Rule) -> Result<RuleResult> {
        let replication = self.find(source)?;
        let (queries, query) =
            (Queries::open(&self.database, replication).await?, Query::parse(&rule.text)?);
        // Nobody watches a scheduled run, so it does not take what a load has brought so far.
        let named = queries.compile(&query, Purpose::Check, &rule.parameters).await?.objects;
        let states = replication.source.object_states().await?;
        if let Some(state) = states.iter().find(|it| it.needs_load && named.contains(&it.name)) {
            return Err(Error::new(
                Kind::Unavailable,
                format!("{} waits for a full load", state.name),
            ));
        }
        let compiled = queries.compile(&query, Purpose::Run, &rule.parameters).await?;
        let (columns, reads) = (compiled.columns.clone(), compiled.reads.clone());
        Ok(RuleResult::new(columns, reads, queries.rows(compiled).await?))
    }
}

#[cfg(feature = "marts")]
#[async_trait]
impl onecdc_marts::Models for Replicas {
    fn sources(&self) -> Vec<(String, bool)> {
        self.all_names.iter().map(|name| (name.clone(), self.find(name).is_ok())).collect()
    }

    async fn model(&self, name: &str) -> Result<Arc<Model>> {
        let Replication { source, replica } = self.find(name)?;
        let metadata = source.metadata().await.map_err(|error| error.within(name))?;
        let signature = format!("{:?} {}", metadata.version(), replica.signature().await?.1);
        let mut models = self.models.lock().await;
        if let Some((_, model)) = models.get(name).filter(|known| known.0 == signature) {
            return Ok(model.clone());
        }
        let model = Arc::new(replica.model(metadata).await?);
        models.insert(name.to_owned(), (signature, model.clone()));
        Ok(model)
    }
}
