//! Takes up a changed settings file without a restart.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::{Error, Kind, Result};
use onecdc_sink_postgres::ProcessStatus;
use tokio::time::{Instant, sleep};

use crate::installation::{PRIVATE_FOLDER, ReloadProblem};
use crate::parts::{self, Parts};
use crate::{Installation, Settings};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
const READ_AT_START: [&str; 5] = [
    "spool_dir",
    "database.max_connections",
    "database.retention",
    "monitor.listen",
    "monitor.token",
];

/// Asks each process that runs on the database of this settings file to [reload] its own, and
/// waits a minute for their answers. The rest of the file may be wrong, or need secrets that are not set.
///
/// [reload]: Installation::reload
pub async fn ask_for_reload(named: Option<&Path>) -> Result<Vec<ProcessStatus>> {
    let loaded = Settings::load(named);
    let nobody = Error::new(Kind::NotFound, "no process is running on this database")
        .with_remedy("A change of the database's `url` or `queue_schema` needs a restart. Otherwise, start `onecdc run`");
    let nobody = loaded.as_ref().err().cloned().unwrap_or(nobody);
    let settings = loaded.or_else(|error| Settings::database_alone(named).or(Err(error)))?;
    let private_url = settings.file.resolve(PRIVATE_FOLDER.as_ref()).join("url");
    let url = match &settings.database.url {
        Some(url) => url.expose().to_owned(),
        None => std::fs::read_to_string(private_url).map_err(|_| nobody.clone())?,
    };
    let database = settings.database.builder(url.trim()).connect().await?;
    database.ask_for_reloads().await?;
    let deadline = Instant::now() + ANSWER_WITHIN;
    loop {
        let processes = database.processes().await?;
        if !processes.iter().any(|process| process.is_reloading) || Instant::now() > deadline {
            database.close().await;
            return if processes.is_empty() { Err(nobody) } else { Ok(processes) };
        }
        sleep(LOOK_EVERY / 5).await;
    }
}

impl Installation {
    /// Reads the settings file again, and has what has changed restarted. If the file is wrong, the
    /// old settings stay. That, or a change that needs a restart, is an error, which is also logged
    /// and shown by `onecdc status`.
    pub async fn reload(&self) -> Result<()> {
        self.reload_answering(0).await
    }

    /// Reloads whenever [`ask_for_reload`] is called.
    pub(crate) async fn answer_reloads(&self) {
        loop {
            match self.database.reloads().await {
                Ok(Some((asked, answered))) if asked > answered => {
                    _ = self.reload_answering(asked).await;
                }
                Ok(None) => self.record_outcome(0, &*self.reload_problem.lock().await).await,
                _ => {}
            }
            sleep(LOOK_EVERY).await;
        }
    }

    async fn reload_answering(&self, request: i64) -> Result<()> {
        let mut problem = self.reload_problem.lock().await;
        *problem = match self.apply_file().await {
            Err(error) => {
                let error = error.within("the old settings stay in force");
                Some(ReloadProblem { error, needs_restart: false })
            }
            Ok(unapplied) => unapplied.map(|error| ReloadProblem { error, needs_restart: true }),
        };
        match &*problem {
            Some(ReloadProblem { error, .. }) => tracing::error!("{error}"),
            None => tracing::info!("the settings are reloaded"),
        }
        self.record_outcome(request, &problem).await;
        problem.as_ref().map_or(Ok(()), |problem| Err(problem.error.clone()))
    }

    /// Gives what only a restart can apply.
    async fn apply_file(&self) -> Result<Option<Error>> {
        let earlier = self.parts();
        let settings = Arc::new(earlier.settings.reloaded()?);
        let bases = parts::check(&settings)?;
        settings.check_spool_dirs()?;
        let needs_restart = |keys: &str, rest: &str| {
            Error::new(Kind::Config, format!("a change of {keys} needs a restart. {rest}"))
        };
        // The rest of such a file is meant for another database.
        let first = &self.first_settings;
        if !settings.agree_on(first, "database.url")
            || settings.database.queue_schema != first.database.queue_schema
        {
            let keys = "database.url or database.queue_schema";
            return Ok(Some(needs_restart(keys, "Until then, no change is applied")));
        }
        let parts = Parts::open(settings.clone(), bases, &self.database, &self.url, Some(&earlier));
        let parts = Arc::new(parts.await?);
        tracing::info!("changed in the settings: {:?}", settings.changes_since(&earlier.settings));
        self.parts.send_replace(parts.clone());
        // Or the next reload could take these rules for those of a later process.
        if settings.has_other_rules_than(&earlier.settings) {
            while let Err(error) = parts.adopt_rules().await {
                tracing::warn!("{error}");
                sleep(LOOK_EVERY).await;
            }
        }
        let changed = READ_AT_START.into_iter().filter(|key| !settings.agree_on(first, key));
        let changed = Vec::from_iter(changed).join(", ");
        Ok((!changed.is_empty()).then(|| needs_restart(&changed, "The other changes are applied")))
    }

    async fn record_outcome(&self, answered: i64, problem: &Option<ReloadProblem>) {
        let text = problem.as_ref().map(|problem| problem.error.to_string());
        let needs_restart = problem.as_ref().is_some_and(|problem| problem.needs_restart);
        if let Err(error) = self.database.list_process(answered, text, needs_restart).await {
            tracing::debug!(%error, "cannot record the state of the settings");
        }
    }
}
