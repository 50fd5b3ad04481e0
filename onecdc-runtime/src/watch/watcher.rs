//! Watches one source under its lease: once for `sync`, or at 1C's pace for `run`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use onecdc_core::ledger::{Acquired, Lease};
use onecdc_core::watch::{self, WatchState};
use onecdc_core::{Backoff, Error, Kind, Metadata, Result, Shape, Version};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::check::{Allowance, Check, Watched};
use super::entries::is_objects_fault;
use super::object::WatchedObject;
use super::schedule::{Look, Schedule};
use crate::lease::{self, LONGEST_UNRENEWED, OnLoss, STANDBY_POLL};
use crate::retry::{Retries, rest, unless_stopped};
use crate::{Ending, NodeReport, Observation, Source};

/// A load that has ended, or is asked for, is noticed this soon.
const REFRESH_EVERY: Duration = Duration::from_secs(2);
/// When nothing can be read, objects are not tried one after another at full speed.
const OUTAGE: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(60));

/// What one `sync` does to the watched objects of a source.
pub(crate) struct Pass {
    pub(crate) report: NodeReport,
    /// Those of single objects.
    pub(crate) errors: Vec<Error>,
    sweeps: bool,
    /// The objects that it passed over, because they wait for a load.
    unloaded: BTreeSet<String>,
}

impl Pass {
    pub(crate) fn new(source: &Source, sweeps: bool) -> Self {
        let report = NodeReport::new(&source.name, &watch::node_name());
        Self { report, errors: Vec::new(), sweeps, unloaded: BTreeSet::new() }
    }

    /// A load is no sweep: what it read at first, or before a restart, may have changed since.
    pub(crate) fn owes_sweeps(&self) -> bool {
        self.sweeps && !self.unloaded.is_empty() && matches!(self.report.ending, Ending::Done)
    }
}

struct Watcher<'a> {
    watched: Watched<'a>,
    lease: Lease,
    /// Those that the settings name. Documents come before the registers that they write to.
    objects: Vec<WatchedObject>,
    /// The `$metadata` that they were matched in, and when their tables' states were read.
    refreshed: Option<(Version, Instant)>,
    /// What its looks have committed.
    report: NodeReport,
    takes_turns: bool,
}

impl Source {
    /// Watches, or stands by, until stopped.
    pub(crate) async fn follow_watched(self: Arc<Self>, stop: CancellationToken) {
        let (mut retries, mut holder, mut may_be_stale) = (Retries::default(), None, true);
        loop {
            let follow = async |watcher: &mut Watcher<'_>| {
                tracing::info!("watching");
                watcher.follow(&mut retries).await
            };
            let pause = match self.try_to_watch(&stop, &mut may_be_stale, follow).await {
                Ending::HeldBy(other) => {
                    if holder.replace(other.clone()).as_ref() != Some(&other) {
                        tracing::info!("standing by: the source is watched by {other}");
                    }
                    STANDBY_POLL
                }
                Ending::Failed(error) if error.is_transient() => {
                    retries.failed(&error).min(self.settings.lease / 4)
                }
                Ending::Failed(error) => retries.failed(&error),
                Ending::Done | Ending::Settling(_) => STANDBY_POLL,
            };
            if !rest(&stop, pause).await {
                return;
            }
        }
    }

    /// Polls or sweeps each loaded object once, and adds what it did to `pass`. If that has objects
    /// which were not loaded the last time, it looks only at them.
    pub(crate) async fn sync_watched(&self, pass: &mut Pass, stop: &CancellationToken) {
        let sync = async |watcher: &mut Watcher<'_>| {
            let outcome = watcher.sync(pass).await;
            pass.report.packets += watcher.report.packets;
            pass.report.rows_changed += watcher.report.rows_changed;
            pass.report.parked += watcher.report.parked;
            outcome
        };
        pass.report.ending = self.try_to_watch(stop, &mut true, sync).await;
    }

    async fn try_to_watch(
        &self,
        stop: &CancellationToken,
        may_be_stale: &mut bool,
        work: impl AsyncFnOnce(&mut Watcher<'_>) -> Result<()>,
    ) -> Ending {
        let (ledger, term) = (&self.ledger, self.settings.lease);
        let hold = async {
            let watched = self.watched()?;
            let acquire = async {
                self.check_patterns(std::mem::take(may_be_stale)).await?;
                ledger.acquire(&watch::node(), term).await
            };
            let lease = match unless_stopped(stop, acquire).await? {
                Acquired::Leased(lease) => lease,
                Acquired::HeldBy(other) => return Ok(Ending::HeldBy(other)),
            };
            let mut watcher = Watcher {
                watched,
                lease,
                objects: Vec::new(),
                refreshed: None,
                report: NodeReport::new(&self.name, &watch::node_name()),
                takes_turns: false,
            };
            let on_loss = OnLoss::Drop { unrenewed_for: term.max(LONGEST_UNRENEWED) };
            let work = unless_stopped(stop, work(&mut watcher));
            let outcome = lease::hold(term, || ledger.renew(lease, term), on_loss, work).await;
            // If this fails, the lease runs out by itself.
            let _ = timeout(term, ledger.release(lease)).await;
            outcome.map(|()| Ending::Done)
        };
        self.ending(&watch::node_name(), hold.await).await
    }
}

impl Watcher<'_> {
    async fn sync(&mut self, pass: &mut Pass) -> Result<()> {
        let (sweeps, only) = (pass.sweeps, std::mem::take(&mut pass.unloaded));
        let look = if sweeps { Look::Sweep } else { Look::Poll };
        self.refresh().await?;
        for place in 0..self.objects.len() {
            let object = &mut self.objects[place];
            let name = object.state.object.clone();
            if !only.is_empty() && !only.contains(&name) {
                continue;
            } else if !object.is_loaded() {
                pass.unloaded.insert(name);
                continue;
            } else if sweeps {
                object.forget_sweep();
            }
            let began = Utc::now();
            let failure = loop {
                let failure = self.look(place, look).await?;
                if failure.is_some()
                    || !sweeps
                    || self.objects[place].state.sweep_began_at.is_none()
                {
                    break failure;
                }
            };
            match failure {
                Some(error) if is_objects_fault(&error) => {
                    pass.errors.push(error.within(&self.watched.source.name));
                }
                Some(error) => return Err(error),
                None if sweeps && self.objects[place].state.swept_at >= Some(began) => {
                    let state = &mut self.objects[place].state;
                    (state.polled_at, state.poll_error) = (Some(began), None);
                    self.watched.store.store_states(std::slice::from_ref(state)).await?;
                }
                None if sweeps => drop(pass.unloaded.insert(name)),
                None => {}
            }
        }
        Ok(())
    }

    async fn follow(&mut self, retries: &mut Retries) -> Result<()> {
        self.takes_turns = true;
        let source = self.watched.source;
        let (settings, mut failures) = (&source.settings, 0);
        let mut schedule = Schedule::new(settings.poll);
        while !source.is_superseded() {
            self.refresh().await?;
            let may_sweep = source.closed_to_loads_for().is_none();
            let loaded = self.objects.iter().enumerate().filter(|(_, it)| it.is_loaded());
            let (places, candidates): (Vec<_>, Vec<_>) =
                loaded.map(|(place, it)| (place, it.candidate(settings, may_sweep))).unzip();
            let turn = match schedule.next(&candidates, Instant::now()) {
                Ok(turn) => turn,
                Err(idle) => {
                    sleep(idle.min(REFRESH_EVERY)).await;
                    continue;
                }
            };
            let (place, busy_before) = (places[turn.place], source.base.busy_for());
            let state = &self.objects[place].state;
            let known = [state.poll_error.clone(), state.sweep_error.clone()];
            let failure = self.look(place, turn.look).await?;
            let mut pause = schedule.spent(turn, source.base.busy_for() - busy_before);
            match failure {
                Some(error) if !is_objects_fault(&error) => {
                    failures += 1;
                    // The time until a timeout says nothing of what a poll costs.
                    pause = OUTAGE.pause(failures, fastrand::f64());
                    retries.failed(&error);
                }
                Some(error) if !known.contains(&Some(error.to_string())) => {
                    tracing::error!("{error}")
                }
                Some(_) => {}
                None => {
                    failures = 0;
                    retries.succeeded();
                }
            }
            sleep(pause).await;
        }
        Ok(())
    }

    /// Polls an object, or sweeps one window of it. The inner error is stored with the object.
    async fn look(&mut self, place: usize, look: Look) -> Result<Option<Error>> {
        let source = self.watched.source;
        let (busy_before, changed_before) = (source.base.busy_for(), self.report.rows_changed);
        let mut attempts = 0..Source::MAX_RESTARTS;
        let outcome = loop {
            let metadata = source.metadata().await?;
            match self.try_to_look(place, look, metadata.clone()).await {
                Err(error) if error.kind() == Kind::Stale && attempts.next().is_some() => {
                    source.recall_unless_replaced(&metadata).await?;
                }
                Err(error) if matches!(error.kind(), Kind::Fenced | Kind::Stopped) => {
                    return Err(error);
                }
                outcome => break outcome,
            }
        };
        let object = &mut self.objects[place];
        let (look, outcome) = match outcome {
            // As a poll's error it ends with the next poll. A sweep's would last until the night.
            Ok(false) if source.closed_to_loads_for().is_some() => {
                (Look::Poll, Err(awaits_load_hours(&object.state.object)))
            }
            outcome => (look, outcome.map_err(|error| error.about(&object.state.object))),
        };
        match &outcome {
            Ok(true) => object.looked(look, None),
            Ok(false) => object.pass(look),
            Err(error) => {
                source.tell(Observation::Failure(error.kind()));
                object.looked(look, Some(error));
            }
        }
        if look == Look::Poll && outcome.is_ok() {
            object.state.poll_seconds = (source.base.busy_for() - busy_before).as_secs_f64();
        }
        if let rows_changed @ 1.. = self.report.rows_changed - changed_before {
            tracing::info!(object = object.state.object, rows_changed, "committed");
            object.state.changed_at = Some(Utc::now());
        }
        self.watched.store.store_states(std::slice::from_ref(&object.state)).await?;
        Ok(outcome.err())
    }

    /// `false` if the object waits for a load.
    async fn try_to_look(
        &mut self,
        place: usize,
        look: Look,
        metadata: Arc<Metadata>,
    ) -> Result<bool> {
        let source = self.watched.source;
        let object = metadata.find(&self.objects[place].state.object)?.clone();
        if !source.prepare(&object).await? {
            return Err(Error::new(Kind::Rejected, "no table can hold it")
                .with_remedy("`onecdc dead-letters list` says why"));
        }
        // Changing its tables may have asked for a load.
        if self.objects[place].tables.is_outdated
            || self.refreshed.is_none_or(|(version, _)| version != metadata.version())
        {
            self.read_tables().await?;
        }
        // Without versions, every row would differ that lacks what the load is to bring.
        if self.objects[place].tables.needs_load && object.shape != Shape::Item {
            self.objects[place].forget_sweep();
            return Ok(false);
        }
        // What is added before a later `since` is passed over, so an earlier one must load it.
        let (since, tables) = (source.history(&object).from, &mut self.objects[place].tables);
        if since > tables.since {
            source.ledger.loaded_since(&object.name, since).await?;
            tables.since = since;
        }
        let registers = source.watched_registers(&metadata);
        let mut check =
            Check::new(self.watched, self.lease, metadata, object, registers, &mut self.report);
        check.is_sweep = look == Look::Sweep;
        check.allowance = self.takes_turns.then(|| Allowance::new(source));
        self.objects[place].look(&mut check).await.map(|()| true)
    }

    /// Follows a new `$metadata`, and reads how the tables stand.
    async fn refresh(&mut self) -> Result<()> {
        let metadata = self.watched.source.metadata().await?;
        match self.refreshed.filter(|(version, _)| *version == metadata.version()) {
            Some((_, at)) if at.elapsed() < REFRESH_EVERY => return Ok(()),
            Some(_) => {}
            None => self.match_objects(&metadata).await?,
        }
        self.refreshed = Some((metadata.version(), Instant::now()));
        self.read_tables().await
    }

    /// Takes up the objects that the patterns match, and reports those that are no longer published.
    async fn match_objects(&mut self, metadata: &Metadata) -> Result<()> {
        let (source, store, rules) = (self.watched.source, self.watched.store, metadata.rules());
        let states = store.states().await?.into_iter();
        let mut states = BTreeMap::from_iter(states.map(|it| (it.object.clone(), it)));
        let mut new = Vec::new();
        for object in source.watched_objects(metadata) {
            if !states.contains_key(&object.name) {
                new.push(WatchState::new(&object.name));
            }
        }
        store.store_states(&new).await?;
        states.extend(new.into_iter().map(|it| (it.object.clone(), it)));
        states.retain(|name, _| {
            source.settings.watches(name) && rules.includes(name) && !rules.excludes(name, name)
        });
        let (mut gone, published): (Vec<_>, Vec<_>) =
            states.into_values().partition(|it| metadata.object(&it.object).is_none());
        for state in &mut gone {
            state.poll_error = Some(unpublished(&state.object).to_string());
        }
        store.store_states(&gone).await?;
        self.objects = published.into_iter().map(WatchedObject::new).collect();
        let shape = |it: &WatchedObject| metadata.object(&it.state.object).map(|it| it.shape);
        self.objects.sort_by_key(|it| shape(it) != Some(Shape::Item));
        Ok(())
    }

    async fn read_tables(&mut self) -> Result<()> {
        let tables = self.watched.source.ledger.objects().await?.into_iter();
        let mut tables = BTreeMap::from_iter(tables.map(|it| (it.name.clone(), it)));
        for object in &mut self.objects {
            object.tables = tables.remove(&object.state.object).unwrap_or_default();
        }
        Ok(())
    }
}

fn unpublished(object: &str) -> Error {
    Error::new(Kind::NotFound, format!("{object} is no longer published, so its table stays as it is"))
        .with_remedy("Add it to the OData interface again. If it is gone for good, take it out of `watch`, or name it in `exclude`")
}

fn awaits_load_hours(object: &str) -> Error {
    let problem = "is not polled until it is loaded again, and that load waits for `load_hours`";
    Error::new(Kind::Rejected, format!("{object} {problem}"))
        .with_remedy(format!("To load it now, run `onecdc load {object}`"))
}
