//! One file, as a handler.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use chrono::Utc;
use onecdc_core::handler::{Handler, Options, TablePattern, Window};
use onecdc_core::{Error, Kind, Result};
use parking_lot::Mutex;

use crate::definition::Definition;
use crate::failure::Explain;
use crate::home::Home;
use crate::plan::{Plan, Readiness};
use crate::query::Missing;
use crate::refresh::{Outcome, Refresh, register, was_built};
use crate::status::Explanation;
use crate::withholding::{Inputs, StoredRows};
use crate::{bases, sdbl};

const MAX_NAME_BYTES: usize = 63;
/// Each try of a query that is wrong leaves an error in the server's log.
const RETRY_MISTAKE_AFTER: Duration = Duration::from_secs(10);
const ATTEMPTS_WHEN_STALE: u32 = 6;

/// One mart. As a [`Handler`] it is called `marts.NAME`, and notices edits of its file.
///
/// Its window only wakes it. It keeps positions of its own, which it commits with its rows.
pub struct Mart {
    home: Arc<Home>,
    name: String,
    short_name: String,
    /// More than one only if their names differ in letter case alone.
    paths: Vec<PathBuf>,
    known: Mutex<Option<Arc<Known>>>,
    /// What sources with no stamps last showed, and when.
    activity: Mutex<Option<(String, Instant)>>,
    /// What the rules for personal data last made of its rows, and of its query.
    rules: Mutex<Option<(StoredRows, Inputs)>>,
}

/// What was last made of the file.
struct Known {
    file: Definition,
    readiness: Result<Readiness>,
    at: Instant,
    /// Whether the tables that it follows have been asked for their images.
    is_prepared: AtomicBool,
    /// Whether `onecdc_handlers` has what it reads and waits for.
    is_described: AtomicBool,
}

impl Mart {
    pub(crate) fn new(home: Arc<Home>, short_name: String, paths: Vec<PathBuf>) -> Self {
        Self {
            name: home.table(&short_name).to_string(),
            home,
            short_name,
            paths,
            known: Mutex::default(),
            activity: Mutex::default(),
            rules: Mutex::default(),
        }
    }

    /// Its name in its schema.
    pub fn short_name(&self) -> &str {
        &self.short_name
    }

    /// Says how it is kept, and why. It changes nothing.
    pub async fn explain(&self) -> Result<Explanation> {
        let known = self.plan_if_changed().await?;
        let readiness = known.readiness.as_ref().map_err(Error::clone)?;
        match readiness {
            Readiness::Ready(plan) => {
                Inputs::of(&self.home, &plan.sources).await?.require_allowed()?;
            }
            Readiness::Waiting(missing) => self.require_unbuilt(&known.file, missing).await?,
        }
        Ok(Explanation::new(&self.name, &known.file, readiness, self.home.creates_indexes))
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The marts of its folder that it reads, as far as can be told.
    pub(crate) async fn upstream(&self) -> Vec<String> {
        let Ok(known) = self.plan_if_changed().await else { return Vec::new() };
        match &known.readiness {
            Ok(Readiness::Ready(plan)) => plan.marts_in(&self.home.schema),
            _ => {
                // What is wrong now may be right once those have been built.
                self.known.lock().take();
                self.home.named_in(&known.file).collect()
            }
        }
    }

    /// Plans anew if the file or one of its tables has changed.
    async fn plan_if_changed(&self) -> Result<Arc<Known>> {
        let file = bases::unite(self.read().await?, &self.home.database).await?;
        let known = self.known.lock().clone().filter(|known| known.file == file);
        if let Some(known) = known
            && self.still_holds(&known).await?
        {
            return Ok(known);
        }
        let readiness = match Plan::make(&self.home, &self.short_name, &file).await {
            Err(error) if error.is_transient() => return Err(error),
            readiness => readiness,
        };
        let known = Arc::new(Known {
            file,
            readiness,
            at: Instant::now(),
            is_prepared: AtomicBool::new(false),
            is_described: AtomicBool::new(false),
        });
        *self.known.lock() = Some(known.clone());
        self.still_holds(&known).await.map(|_| known)
    }

    async fn still_holds(&self, known: &Known) -> Result<bool> {
        let pool = self.home.database.pool();
        Ok(match &known.readiness {
            Ok(Readiness::Ready(plan)) => {
                let signature = plan.dependencies.signature(pool).await.explain()?;
                let mut noted = self.activity.lock();
                // A new revision would not wait for the interval.
                if noted.as_ref().is_none_or(|(activity, at)| {
                    *activity != signature.activity && at.elapsed() >= known.file.min_interval
                }) {
                    *noted = Some((signature.activity, Instant::now()));
                }
                signature.structure == plan.structure
            }
            Ok(Readiness::Waiting(missing)) => missing.find(pool).await?.is_none(),
            Err(_) => known.at.elapsed() < RETRY_MISTAKE_AFTER,
        })
    }

    /// A mart in 1C's language is left to a process that has all of its sources.
    pub(crate) fn has_its_sources(&self) -> bool {
        let Some(models) = self.home.models.lock().clone() else { return true };
        let Some(path) = self.paths.first().filter(|path| sdbl::is_sdbl(path)) else { return true };
        if models.sources().iter().all(|(_, is_here)| *is_here) {
            return true;
        }
        let sources = sdbl::File::read(path).and_then(|file| file.sources(&*models));
        sources.into_iter().flatten().all(|(_, is_here)| is_here)
    }

    async fn translate(&self, path: &Path) -> Result<Definition> {
        let Some(models) = self.home.models.lock().clone() else {
            let problem = "this program gives its marts no sources for 1C's query language";
            return Err(Error::new(Kind::Rejected, problem).within(path.display()));
        };
        sdbl::File::read(path)?.translate(&*models, &self.home.database).await
    }

    async fn read(&self) -> Result<Definition> {
        let problem = match &self.paths[..] {
            [path] if self.short_name.len() <= MAX_NAME_BYTES => {
                return if sdbl::is_sdbl(path) {
                    self.translate(path).await
                } else {
                    Definition::read(path)
                };
            }
            [first, second, ..] => {
                format!("{} and {} would be one table", first.display(), second.display())
            }
            _ => "its name is longer than 63 bytes, or 31 Cyrillic letters".to_owned(),
        };
        Err(Error::new(Kind::Rejected, problem).with_remedy("Rename the file"))
    }

    /// Only a mart that was never built may wait. Any other would show old rows in silence.
    async fn require_unbuilt(&self, file: &Definition, missing: &Missing) -> Result<()> {
        if !was_built(&self.home, &self.short_name).await? {
            return Ok(());
        }
        let problem = format!("the table {missing} does not exist, so the mart keeps its old rows");
        Err(Error::new(Kind::Rejected, problem)
            .within(file.path.display())
            .with_remedy("Correct the name, or create or load the table. If `include` or `exclude` leaves it out, change them or the mart"))
    }

    /// For `status` and the monitor, in any process.
    async fn describe(&self, known: &Known) -> Result<()> {
        if known.is_described.load(Relaxed) {
            return Ok(());
        }
        let (inputs, waits_for) = match &known.readiness {
            Ok(Readiness::Ready(plan)) => {
                (plan.sources.iter().map(|source| source.name.to_string()).collect(), None)
            }
            Ok(Readiness::Waiting(missing)) if !was_built(&self.home, &self.short_name).await? => {
                (Vec::new(), Some(missing.to_string()))
            }
            _ => (Vec::new(), None),
        };
        let stored = self.home.database.describe_mart(&self.name, &inputs, waits_for.as_deref());
        known.is_described.store(stored.await?, Relaxed);
        Ok(())
    }

    /// Makes the tables that it follows keep images. That calls for a new plan.
    async fn prepare(&self, plan: &Plan) -> Result<()> {
        register(&self.home, &self.short_name, plan).await?;
        let mut outcome = Ok(());
        for (place, followed) in plan.followed.iter().filter(|(_, it)| it.images.is_none()) {
            let Some(source) = Some(&plan.sources[*place]).filter(|it| !it.is_mart()) else {
                continue;
            };
            match self.home.database.keep_images(&source.name, &followed.columns).await {
                Ok(()) => {
                    self.known.lock().take();
                    outcome = Err(Error::new(Kind::Stale, "its tables have begun to keep images"));
                }
                Err(error) if error.is_transient() => return Err(error.within(&source.name)),
                Err(error) => {
                    let (mart, table) = (&self.name, &source.name);
                    tracing::warn!(
                        "{mart} is computed whole after each change of {table}: {error}"
                    );
                }
            }
        }
        outcome
    }

    async fn refresh(&self, known: &Known, is_rebuild: bool) -> Result<()> {
        let plan = match known.readiness.as_ref().map_err(Error::clone)? {
            Readiness::Ready(plan) => plan,
            Readiness::Waiting(missing) => {
                self.require_unbuilt(&known.file, missing).await?;
                tracing::info!("{} waits for the table {missing}", self.name);
                return Ok(());
            }
        };
        if !known.is_prepared.load(Relaxed) {
            self.prepare(plan).await?;
            known.is_prepared.store(true, Relaxed);
        }
        let rules = self.rules.lock().clone();
        let is_withheld = rules.as_ref().is_some_and(|(stored, _)| stored.is_withheld);
        let (home, mart) = (&*self.home, self.short_name.as_str());
        let outcome = Refresh { home, mart, plan, is_rebuild, is_withheld }.run().await;
        let outcome = outcome.map_err(|error| error.within(plan.file.path.display()))?;
        if let Some(Outcome { action, rows_written, took }) = outcome {
            let milliseconds = (took.as_secs_f64() * 1e4).round() / 10.0;
            tracing::info!(rows_written, milliseconds, "{} {action}", self.name);
            if action == "built" {
                home.needs_changed.notify_one();
            }
        }
        if let Some((stored, inputs)) = rules {
            stored.replace(home, mart, &inputs).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Handler for Mart {
    fn name(&self) -> &str {
        &self.name
    }

    fn tables(&self) -> Vec<TablePattern> {
        let known = self.known.lock();
        let Some(Ok(Readiness::Ready(plan))) = known.as_ref().map(|known| &known.readiness) else {
            return Vec::new();
        };
        let stamped = plan.sources.iter().filter(|source| source.stamps().is_some());
        stamped.map(|source| TablePattern::exact(&source.name)).collect()
    }

    fn options(&self) -> Options {
        let interval = self.known.lock().as_ref().map(|known| known.file.min_interval);
        Options::default().with_min_interval(interval.unwrap_or_default())
    }

    async fn revision(&self) -> Result<Option<String>> {
        let stored = StoredRows::check(&self.home, &self.short_name).await?;
        let known = self.plan_if_changed().await?;
        self.describe(&known).await?;
        Ok(Some(match known.readiness.as_ref().map_err(Error::clone)? {
            Readiness::Ready(plan) => {
                let inputs = stored.admit(&self.home, &self.short_name, &plan.sources).await?;
                let is_withheld = stored.is_withheld;
                *self.rules.lock() = Some((stored, inputs));
                let hour = plan.is_unsteady().then(|| Utc::now().timestamp() / 3600);
                let activity = self.activity.lock().clone().map(|(activity, _)| activity);
                format!("{} {activity:?} {hour:?} {is_withheld}", plan.fingerprint)
            }
            Readiness::Waiting(missing) => missing.to_string(),
        }))
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        let studied = self.known.lock().clone();
        let mut known = match studied {
            Some(known) => known,
            None => self.plan_if_changed().await?,
        };
        for _ in 1..ATTEMPTS_WHEN_STALE {
            match self.refresh(&known, window.is_rebuild()).await {
                Err(error) if error.kind() == Kind::Stale => {
                    tracing::debug!("{}: {error}", self.name);
                    known = self.plan_if_changed().await?;
                }
                outcome => return outcome,
            }
        }
        self.refresh(&known, window.is_rebuild()).await
    }
}
