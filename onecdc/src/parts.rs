//! What one reading of the settings comes to: sources, routines, marts, outputs and inboxes.

use std::sync::Arc;

use futures::future::join_all;
use onecdc_core::handler::Handler;
use onecdc_core::{ChangeSource, Error, Result};
use onecdc_runtime::{Runtime, Source};
use onecdc_sink_postgres::{Database, Replica};

#[cfg(feature = "rabbitmq")]
use crate::inboxes::{self, NamedInbox};
use crate::queries::Replicas;
use crate::settings::{Output, SourceTable};
use crate::{Base, Settings};

/// One source and its replica.
#[derive(Clone)]
#[non_exhaustive]
pub struct Replication {
    /// The source.
    pub source: Arc<Source>,
    /// Its replica.
    pub replica: Replica,
}

pub(crate) struct Parts {
    pub(crate) settings: Arc<Settings>,
    pub(crate) runtime: Arc<Runtime>,
    bases: Vec<Base>,
    pub(crate) sources: Vec<Replication>,
    /// The sources whose schemas could not be opened, and why.
    pub(crate) left_out: Vec<(String, Error)>,
    #[cfg(feature = "marts")]
    pub(crate) marts: Option<Arc<onecdc_marts::Marts>>,
    pub(crate) outputs: Vec<Output>,
    #[cfg(feature = "alerts")]
    pub(crate) alerts: Option<onecdc_monitor::Alerts>,
    #[cfg(feature = "rabbitmq")]
    pub(crate) inboxes: Vec<Arc<NamedInbox>>,
}

/// Refuses wrong settings before anything is created.
pub(crate) fn check(settings: &Settings) -> Result<Vec<Base>> {
    let bases = settings.bases()?;
    #[cfg(feature = "marts")]
    if let Some(marts) = &settings.marts {
        let checked = marts.get_ref().builder(&settings.file).check();
        checked.map_err(|error| settings.file.blame(marts.span(), error))?;
    }
    settings.outputs("")?;
    #[cfg(feature = "alerts")]
    settings.alerts()?;
    #[cfg(feature = "rabbitmq")]
    inboxes::of(settings, &bases)?;
    #[cfg(feature = "imports")]
    crate::imports::Imports::new(settings)?;
    Ok(bases)
}

impl Parts {
    /// Whatever `earlier` made of the same settings is kept, and so is not restarted.
    pub(crate) async fn open(
        settings: Arc<Settings>,
        mut bases: Vec<Base>,
        database: &Database,
        url: &str,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        if !settings.view_sets.is_empty() {
            database.check_views().await?;
        }
        let unchanged = |name: &str| earlier.filter(|it| it.settings.agree_on(&settings, name));
        let mut runtime = match earlier {
            Some(earlier) => earlier.runtime.successor(),
            None => Runtime::new(Arc::new(database.clone())),
        };
        settings.workers.inspect(|workers| runtime.set_workers(workers.get()));
        runtime.store_extracts_in(Arc::new(database.clone()));
        let (mut sources, mut left_out) = (Vec::new(), Vec::new());
        for ((name, table), base) in settings.sources.iter().zip(&mut bases) {
            let same = unchanged(&format!("sources.{name}"));
            if let Some((kept, its_base)) = same.and_then(|it| it.source(&base.name)) {
                runtime.keep_source(kept.source.clone());
                sources.push(kept.clone());
                base.clone_from(its_base);
                continue;
            }
            if let Some(out) = same.and_then(|it| it.left_out.iter().find(|it| it.0 == base.name)) {
                left_out.push(out.clone());
                continue;
            }
            let former_address = table.former_address().map_err(|error| error.within(name))?;
            // A reload is refused for a mistake that it brings.
            let may_leave_out = settings.sources.len() > 1 && earlier.is_none();
            let blame = |error: Error| match earlier {
                Some(_) => settings.file.blame(name.span(), error.within(name)),
                None => error.within(name),
            };
            let open = async {
                let replica = open_replica(database, table, base, former_address).await?;
                if earlier.is_none() {
                    replica.claim_name(&base.name).await?;
                }
                Ok::<_, Error>(replica)
            };
            let replica = match open.await {
                Err(error) if !error.is_transient() && may_leave_out => {
                    tracing::error!("{}", blame(error.clone()));
                    left_out.push((base.name.clone(), blame(error)));
                    continue;
                }
                opened => opened.map_err(blame)?,
            };
            let guarded = table.privacy.guard(Arc::new(base.client.clone()));
            let ledger = Arc::new(replica.clone());
            let source = runtime.add_source(&base.name, guarded, ledger, table.settings());
            if earlier.is_some() {
                source.check_stored().await.map_err(blame)?;
            }
            sources.push(Replication { source, replica });
        }
        let replicas = Arc::new(Replicas {
            database: database.clone(),
            all_names: settings.source_names.clone(),
            sources: sources.clone(),
            models: Default::default(),
        });
        runtime.read_rules_with(replicas.clone());
        #[cfg(feature = "imports")]
        crate::imports::Imports::new(&settings)?.add_to(&mut runtime, database);
        for each in &settings.routines {
            runtime.add_routine(each.name.get_ref(), each.schedule.clone(), each.routine.clone());
        }
        let keep_output = |new: Output| {
            let name = new.handler.name();
            let mut earlier = unchanged(name).into_iter().flat_map(|it| &it.outputs);
            earlier.find(|old| old.handler.name() == name).cloned().unwrap_or(new)
        };
        #[cfg(feature = "rabbitmq")]
        let keep_inbox = |new: Arc<NamedInbox>| {
            let earlier = unchanged(&format!("inboxes.{}", new.name))
                .and(unchanged(&format!("sources.{}", new.source)));
            let mut earlier = earlier.into_iter().flat_map(|it| &it.inboxes);
            earlier.find(|old| old.name == new.name).cloned().unwrap_or(new)
        };
        let parts = Self {
            #[cfg(feature = "marts")]
            marts: match (unchanged("marts"), &settings.marts) {
                (Some(earlier), _) => earlier.marts.clone(),
                (None, Some(table)) => {
                    Some(table.get_ref().builder(&settings.file).open(database).await?.into())
                }
                (None, None) => None,
            },
            outputs: settings.outputs(url)?.into_iter().map(keep_output).collect(),
            #[cfg(feature = "rabbitmq")]
            inboxes: inboxes::of(&settings, &bases)?.into_iter().map(keep_inbox).collect(),
            #[cfg(feature = "alerts")]
            alerts: settings.alerts()?,
            settings: settings.clone(),
            runtime: runtime.into(),
            bases,
            sources,
            left_out,
        };
        // Last, so that a reload that is refused ties no name to a schema.
        for Replication { source, replica } in parts.sources.iter().filter(|_| earlier.is_some()) {
            replica.claim_name(source.name()).await.map_err(|error| error.within(source.name()))?;
        }
        #[cfg(feature = "marts")]
        parts.marts.iter().for_each(|marts| marts.use_models(replicas.clone()));
        database.restamp_loaded_rows(settings.tables_without_history());
        Ok(parts)
    }

    /// The outputs, and the program's own handlers.
    pub(crate) fn outputs(&self) -> Vec<Arc<dyn Handler>> {
        let outputs = self.outputs.iter().map(|output| &output.handler);
        outputs.chain(&self.settings.handlers).cloned().collect()
    }

    /// The marts whose files are there now.
    pub(crate) fn marts(&self) -> Result<Vec<Arc<dyn Handler>>> {
        #[cfg(feature = "marts")]
        if let Some(marts) = &self.marts {
            return Ok(marts.scan()?.into_iter().map(|mart| mart as _).collect());
        }
        Ok(Vec::new())
    }

    /// Stores each source's rules. Handlers wait for this, or they could be given what a new rule
    /// keeps out. A source whose rules are wrong is kept from them, and says so when it is read.
    pub(crate) async fn adopt_rules(&self) -> Result<()> {
        let adopted = join_all(self.sources.iter().map(|it| it.source.adopt_rules())).await;
        for (Replication { source, replica }, adopted) in self.sources.iter().zip(adopted) {
            match adopted {
                Err(error) if error.is_transient() => return Err(error.within(source.name())),
                Err(_) => replica.withhold_from_handlers(),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn source(&self, name: &str) -> Option<(&Replication, &Base)> {
        let source = self.sources.iter().find(|it| it.source.name() == name);
        source.zip(self.bases.iter().find(|base| base.name == name))
    }
}

async fn open_replica(
    database: &Database,
    table: &SourceTable,
    base: &Base,
    former_address: Option<String>,
) -> Result<Replica> {
    let schema = table.schema.as_deref().unwrap_or(database.default_schema());
    let addresses = Vec::from_iter(former_address.iter().cloned().chain([base.client.address()]));
    database.check_nodes(schema, &addresses, &base.nodes).await?;
    let replica = table.with_versions(Replica::open(database, schema).await?);
    Ok(former_address.iter().fold(replica, |replica, address| replica.moved_from(address)))
}
