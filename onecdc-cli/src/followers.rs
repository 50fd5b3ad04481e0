//! The handlers that the settings describe: marts and outputs.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use onecdc_core::Result;
use onecdc_core::handler::Handler;
use onecdc_marts::{Mart, Marts};
use onecdc_monitor::Tallies;
use onecdc_runtime::{CancellationToken, CaughtUp, Follower};
use onecdc_sink_postgres::Database;
use tokio::task::JoinSet;

use crate::config::Config;
use crate::exit::Exit;

const SCAN_EVERY: Duration = Duration::from_secs(2);

/// Everything that follows the replica.
pub(crate) struct Followers {
    database: Database,
    pub(crate) marts: Option<Marts>,
    outputs: Vec<Arc<dyn Handler>>,
}

impl Followers {
    /// Refuses wrong settings before there is a database.
    pub(crate) fn check(config: &Config) -> Result<()> {
        if let Some(marts) = &config.marts {
            let checked = marts.get_ref().builder(&config.file).check();
            checked.map_err(|error| config.file.blame(marts.span(), error))?;
        }
        outputs(config, "", &mut Tallies::default()).map(drop)
    }

    pub(crate) async fn open(
        config: &Config,
        database: &Database,
        url: &str,
        tallies: &mut Tallies,
    ) -> Result<Self> {
        let marts = match &config.marts {
            Some(marts) => Some(marts.get_ref().builder(&config.file).open(database).await?),
            None => None,
        };
        Ok(Self { database: database.clone(), marts, outputs: outputs(config, url, tallies)? })
    }

    /// The names of the handlers that the settings have now.
    pub(crate) fn names(&self) -> Vec<String> {
        let marts = self.marts.iter().flat_map(|marts| marts.scan().unwrap_or_default());
        let marts = marts.map(|mart| mart.name().to_owned());
        marts.chain(self.outputs.iter().map(|output| output.name().to_owned())).collect()
    }

    pub(crate) async fn close(&self) {
        if let Some(marts) = &self.marts {
            marts.close().await;
        }
    }

    pub(crate) fn follower(&self, handler: Arc<dyn Handler>) -> Follower {
        Follower::new(Arc::new(self.database.clone()), handler)
    }

    /// Follows until `stop`.
    pub(crate) async fn run(&self, stop: &CancellationToken) {
        let mut tasks = JoinSet::new();
        for output in &self.outputs {
            self.start(output.clone(), stop, &mut tasks);
        }
        if let Some(marts) = &self.marts {
            stop.run_until_cancelled(self.watch_folder(marts, stop, &mut tasks)).await;
        }
        tasks.join_all().await;
    }

    /// Gives each what it has not seen: the marts in order, and then the outputs. One that fails is
    /// reported, and the others go on.
    pub(crate) async fn catch_up(&self, stop: &CancellationToken) -> Exit {
        let (mut exit, mut tiers) = (Exit::Done, Vec::<Vec<_>>::new());
        if let Some(marts) = &self.marts {
            for tier in exit.check(marts.in_order().await).unwrap_or_default() {
                tiers.push(tier.into_iter().map(|mart| mart as Arc<dyn Handler>).collect());
            }
        }
        for tier in tiers.into_iter().chain([self.outputs.clone()]) {
            let runs = tier.into_iter().map(|handler| catch_up(self.follower(handler), stop));
            join_all(runs).await.into_iter().for_each(|part| exit.add(part));
        }
        exit
    }

    /// Starts a mart when its file appears, and stops it when its file goes.
    async fn watch_folder(&self, marts: &Marts, stop: &CancellationToken, tasks: &mut JoinSet<()>) {
        let (mut running, mut is_readable) = (Vec::<(Arc<Mart>, _)>::new(), true);
        loop {
            let scan = marts.scan();
            if let Err(error) = &scan
                && is_readable
            {
                tracing::warn!("{error}");
            }
            is_readable = scan.is_ok();
            let found = scan.unwrap_or_default();
            running.retain(|(mart, _)| found.iter().any(|other| Arc::ptr_eq(mart, other)));
            for mart in found {
                if !running.iter().any(|(other, _)| Arc::ptr_eq(&mart, other)) {
                    let stop = stop.child_token();
                    self.start(mart.clone(), &stop, tasks);
                    running.push((mart, stop.drop_guard()));
                }
            }
            while tasks.try_join_next().is_some() {}
            tokio::time::sleep(SCAN_EVERY).await;
        }
    }

    fn start(&self, handler: Arc<dyn Handler>, stop: &CancellationToken, tasks: &mut JoinSet<()>) {
        let (follower, stop) = (self.follower(handler), stop.clone());
        tasks.spawn(async move { follower.run(&stop).await });
    }
}

pub(crate) fn outputs(
    config: &Config,
    database_url: &str,
    tallies: &mut Tallies,
) -> Result<Vec<Arc<dyn Handler>>> {
    let takes_files = |name: &String| config.imports.values().any(|i| i.to.as_ref() == Some(name));
    let outputs = config.outputs.iter();
    let outputs = outputs.filter(|(name, o)| !o.tables.is_empty() || !takes_files(name.get_ref()));
    outputs
        .map(|(name, output)| output.handler(name, &config.file, database_url, tallies))
        .collect()
}

async fn catch_up(follower: Follower, stop: &CancellationToken) -> Exit {
    match follower.catch_up(stop).await {
        Ok(CaughtUp::Disabled) => tracing::info!("{} is switched off", follower.name()),
        Ok(CaughtUp::HeldBy(holder)) => tracing::info!("{} is run by {holder}", follower.name()),
        Ok(_) => {}
        Err(error) => return Exit::report(&error),
    }
    Exit::Done
}
