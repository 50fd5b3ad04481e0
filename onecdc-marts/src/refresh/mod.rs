//! One transaction that makes a mart equal to its query.

mod changes;
mod parts;
mod session;
mod state;
mod storage;
mod view;

use std::time::{Duration, Instant};

use onecdc_core::{Error, Kind, Result};
use onecdc_query::sql::qualified;
use uuid::Uuid;

pub(crate) use session::{connections, give_way};
pub(crate) use state::{register, remove, was_built};

use crate::algebra::Deltas;
use crate::failure::Explain;
use crate::home::Home;
use crate::plan::Plan;
use changes::{Changes, Heads};
use session::Session;
use state::State;
use storage::{Merged, Storage};

/// What is left of 63 bytes for a mart's name in the names of its tables.
const NAME_BYTES: usize = 46;
/// One statement of a refresh may take this long, or three times as long as the last build.
const LEAST_SECONDS: f64 = 10.0;

pub(crate) struct Refresh<'a> {
    pub(crate) home: &'a Home,
    pub(crate) mart: &'a str,
    pub(crate) plan: &'a Plan,
    /// Whether to trust nothing that was computed before.
    pub(crate) is_rebuild: bool,
    /// Whether to keep nothing of its stored rows but their keys.
    pub(crate) is_withheld: bool,
}

/// What a refresh did.
pub(crate) struct Outcome {
    /// `built`, `recomputed` or `refreshed`.
    pub(crate) action: &'static str,
    pub(crate) rows_written: i64,
    /// From asking for a connection to the end of the commit.
    pub(crate) took: Duration,
}

enum Update {
    Needless,
    Done(Merged),
    /// Only a build can tell the rows.
    Impossible,
}

impl Refresh<'_> {
    /// Gives `None` if the mart was current. After [`Kind::Stale`], plan anew and try again.
    pub(crate) async fn run(&self) -> Result<Option<Outcome>> {
        let started = Instant::now();
        let mut session = Session::open(self.home).await?;
        let backend = session.backend().await?;
        let gave_way = give_way(
            backend,
            self.plan.dependencies.in_replicas.clone(),
            self.home.database.pool(),
        );
        tokio::select! {
            biased;
            error = gave_way => Err(error),
            outcome = self.transact(&mut session, backend, started) => outcome,
        }
    }

    async fn transact(
        &self,
        session: &mut Session,
        backend: i32,
        started: Instant,
    ) -> Result<Option<Outcome>> {
        let Self { home, mart, plan, .. } = self;
        session.begin(&plan.sources, backend).await?;
        let Some(mut state) = State::lock(home, mart, session).await? else {
            register(home, mart, plan).await?;
            return Err(Error::new(Kind::Stale, "the mart is new"));
        };
        if plan.dependencies.signature(session.connection()).await.explain()?.structure
            != plan.structure
        {
            return Err(Error::new(Kind::Stale, "a table that it reads has been altered"));
        }
        let is_intact = state.has_view && state.has_storage && state.has_parts && !self.is_withheld;
        let is_built = is_intact && !self.is_rebuild && state.fingerprint == Some(plan.fingerprint);
        let (storage_before, starts_anew) = (state.storage.clone(), state.has_lost_keys(plan));
        self.arrange_images(session, &mut state).await?;

        let mut refreshed = None;
        if is_built && state.parts.len() == plan.parts.len() {
            let heads = Heads::read(home, plan, Some(&state.positions), session).await?;
            match self.update_or_undo(session, &state, &heads).await? {
                Update::Needless => return session.end("rollback").await.map(|()| None),
                Update::Done(merged) => refreshed = Some((heads, merged.written()?)),
                Update::Impossible => {}
            }
        }
        let (action, (heads, rows_written)) = match refreshed {
            Some(refreshed) => ("refreshed", refreshed),
            None => {
                let (heads, began) =
                    (Heads::read(home, plan, None, session).await?, Instant::now());
                let rows = self.build(session, &mut state).await?;
                state.build_seconds = Some(began.elapsed().as_secs_f64());
                (if is_built { "recomputed" } else { "built" }, (heads, rows))
            }
        };
        state.positions.0 = heads.positions();
        if starts_anew {
            state::restart_followers(home, mart, session).await?;
        }
        let has_news = rows_written > 0 || state.storage != storage_before || starts_anew;
        state.store((home, mart, plan), session, has_news, started.elapsed()).await?;
        session.end("commit").await?;
        let took = started.elapsed();
        // The next refresh does it if this fails.
        if let Err(error) = session.afterwards(&heads.trim(home)).await {
            tracing::debug!("{mart}: cannot delete images: {error}");
        }
        Ok(Some(Outcome { action, rows_written, took }))
    }

    /// Changes join rows that never existed together, on which an expression can fail. And their
    /// plan can be bad. A build then tells whether the query itself fails.
    async fn update_or_undo(
        &self,
        session: &mut Session,
        state: &State,
        heads: &Heads<'_>,
    ) -> Result<Update> {
        let limit = (state.build_seconds.unwrap_or_default() * 3.0).clamp(LEAST_SECONDS, 1e6);
        session
            .run(format!("savepoint update; set local statement_timeout = '{limit:.0}s'; set local enable_seqscan = off"))
            .await?;
        let cause = match self.update(session, state, heads).await {
            Ok(Update::Done(Merged { is_sound: false, .. })) => {
                Error::new(Kind::Rejected, "a row that has left was not in the mart")
            }
            Ok(Update::Impossible) => {
                return session.run("rollback to update").await.map(|()| Update::Impossible);
            }
            Ok(update) => return Ok(update),
            Err(error) => error,
        };
        session.run("rollback to update").await.map_err(|_| cause.clone())?;
        tracing::info!(
            "{} cannot be refreshed by these changes: {}",
            self.home.table(self.mart),
            cause.message()
        );
        Ok(Update::Impossible)
    }

    async fn update(
        &self,
        session: &mut Session,
        state: &State,
        heads: &Heads<'_>,
    ) -> Result<Update> {
        let plan = self.plan;
        let tables = parts::tables(plan, &state.parts);
        let mut deltas = Deltas { tables, sources: Default::default(), parts: Default::default() };
        let is_always_due = plan.rel.texts().any(|text| text.is_always_due());
        match heads.changes(session).await? {
            Changes::None if !is_always_due => return Ok(Update::Needless),
            Changes::None => {}
            Changes::Listed(listed) => deltas.sources = listed,
            Changes::Unknown => return Ok(Update::Impossible),
        }
        session.run("set local enable_seqscan = on").await?;
        if !parts::update(plan, &mut deltas, session).await? {
            return Ok(Update::Impossible);
        }
        let storage = self.storage(state.storage.as_deref().unwrap_or_default(), state);
        let merged = match deltas.with(&plan.rel) {
            Some(with) => storage.apply(session, &with).await?,
            None if deltas.touch(&plan.rel) && plan.whole_because.is_some() => {
                storage.merge(session, &plan.results(&deltas.tables)).await?
            }
            None => Merged::NOTHING,
        };
        Ok(Update::Done(merged))
    }

    /// Computes everything, while readers go on seeing what was there.
    async fn build(&self, session: &mut Session, state: &mut State) -> Result<i64> {
        let plan = self.plan;
        state::create_schemas(self.home).await?;
        let drops: String =
            state.parts.iter().map(|old| format!("drop table if exists {old};")).collect();
        session.run(drops).await?;
        state.parts = plan.parts.iter().map(|_| self.new_name("part")).collect();
        session.run("savepoint parts").await?;
        match parts::build(plan, &parts::tables(plan, &state.parts), session).await {
            // A part is computed for all its rows, also for those that the query would have skipped.
            Err(error) if !error.is_transient() => {
                session.run("rollback to parts").await?;
                let (name, cause) = (self.home.table(self.mart), error.message());
                tracing::warn!(
                    "{name} is computed whole, because a part of it fails alone: {cause}"
                );
                state.parts.clear();
            }
            built => built?,
        }
        let results = plan.results(&parts::tables(plan, &state.parts));
        state.fingerprint = Some(plan.fingerprint);
        let fits = state.has_view && state.has_storage && state.layout == Some(plan.layout());
        let rows = match state.storage.as_deref().filter(|_| fits && !self.is_withheld) {
            Some(name) => self.storage(name, state).merge(session, &results).await?.written()?,
            None => self.replace_storage(session, state, &results).await?,
        };
        let storage = self.storage(state.storage.as_deref().unwrap_or_default(), state);
        storage.watch_edits(session, self.home).await.map(|()| rows)
    }

    async fn replace_storage(
        &self,
        session: &mut Session,
        state: &mut State,
        results: &str,
    ) -> Result<i64> {
        drop_images(session, state).await?;
        let (name, key_layout) = (self.new_name("rows"), Some(self.plan.key_layout()));
        let (storage, old) = (self.storage(&name, state), state.storage.as_deref());
        storage.create(session).await?;
        let rows = storage.merge(session, results).await?.written()?;
        // Otherwise followers start from nothing.
        if let Some(old) = old.filter(|_| state.has_storage && state.key_layout == key_layout) {
            storage.inherit_deletions(session, old).await?;
        }
        storage.index(session).await?;
        view::show(session, &self.home.view(self.mart), &storage, old).await?;
        (state.storage, state.layout) = (Some(name), Some(self.plan.layout()));
        state.key_layout = key_layout;
        Ok(rows)
    }

    /// Its replaced rows are kept while another mart reads it. Without them, that one is built anew.
    async fn arrange_images(&self, session: &mut Session, state: &mut State) -> Result<()> {
        let was_edited = state.fingerprint.is_none();
        let fits = state.has_storage && state.layout == Some(self.plan.layout());
        match &state.storage {
            Some(rows) if state.is_read && fits && !was_edited && state.images.is_none() => {
                let name = self.new_name("images");
                self.storage(rows, state).create_images(session, &name).await?;
                state.images = Some(name);
                Ok(())
            }
            _ if state.is_read && !was_edited && state.has_usable_images => Ok(()),
            _ => drop_images(session, state).await,
        }
    }

    fn storage<'a>(&'a self, name: &'a str, state: &'a State) -> Storage<'a> {
        let (images, is_first_build) = (state.images.as_deref(), state.storage.is_none());
        Storage { plan: self.plan, name, images, stamp: &state.next_stamp, is_first_build }
    }

    fn new_name(&self, role: &str) -> String {
        let mart = &self.mart[..self.mart.floor_char_boundary(NAME_BYTES)];
        let name = format!("{mart}_{role}_{:08x}", Uuid::new_v4().as_fields().0);
        qualified(&self.home.storage_schema(), &name)
    }
}

async fn drop_images(session: &mut Session, state: &mut State) -> Result<()> {
    let Some(images) = state.images.take() else { return Ok(()) };
    session.run(format!("drop table if exists {images}")).await
}
