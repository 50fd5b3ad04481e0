//! Does the follow-up work that a source's ledger calls for: tables, loads and re-reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::ledger::ObjectState;
use onecdc_core::queue::{JobId, JobState, JobStatus};
use onecdc_core::{Kind, Metadata, Result, Version};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::retry::{Retries, rest, unless_stopped};
use crate::watch::is_recorder;
use crate::{Load, Source};

/// Flags that users set, and other processes' requests, are noticed within `poll`, or this.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// A load that failed for good, or was cancelled, is not queued again sooner by a running process.
const HOLD_AFTER_FAILURE: Duration = Duration::from_secs(3600);

pub(crate) struct Maintenance {
    source: Arc<Source>,
    /// Whether a person is waiting, and so wants a failed load tried again.
    is_attended: bool,
    queued: BTreeMap<String, JobId>,
    held: BTreeMap<String, Instant>,
    /// Those of the held whose load was cancelled.
    cancelled: BTreeSet<String>,
    /// The objects that the patterns of `load` and `watch` match in one `$metadata`.
    matched: Option<(Version, BTreeSet<String>)>,
    probed_at: Option<Instant>,
    /// Those of the queued whose last attempt has failed.
    failing: BTreeSet<String>,
    /// Whether a load is wanted, and waits for others to end.
    pub(crate) has_deferred_loads: bool,
    /// The objects whose tables cannot hold what this `$metadata` has.
    parked: BTreeMap<String, Version>,
}

impl Maintenance {
    pub(crate) fn new(source: &Arc<Source>, is_attended: bool) -> Self {
        Self {
            source: source.clone(),
            is_attended,
            queued: BTreeMap::new(),
            held: BTreeMap::new(),
            cancelled: BTreeSet::new(),
            matched: None,
            probed_at: None,
            failing: BTreeSet::new(),
            has_deferred_loads: false,
            parked: BTreeMap::new(),
        }
    }

    pub(crate) async fn follow(mut self, stop: CancellationToken) {
        let (source, mut retries) = (self.source.clone(), Retries::default());
        let pause = source.settings.poll.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let mut may_have_error = true;
        loop {
            let round = async {
                // Without a fresh document, the last good one still serves.
                let refreshed = source.refresh_old_metadata().await;
                source.ledger.adopt_rules().await?;
                self.queue_loads().await?;
                source.reread_due().await.and(refreshed)?;
                self.probe().await?;
                if std::mem::take(&mut may_have_error) {
                    source.ledger.clear_error().await?;
                }
                Ok(())
            };
            match unless_stopped(&stop, round).await {
                Ok(()) => retries.succeeded(),
                Err(error) => {
                    may_have_error = true;
                    source.note_error(None, &error).await;
                    rest(&stop, retries.failed(&error)).await;
                }
            }
            rest(&stop, SHORTEST_PAUSE).await;
            tokio::select! {
                biased;
                () = stop.cancelled() => return,
                () = source.committed.notified() => {}
                () = sleep(pause - SHORTEST_PAUSE) => {}
            }
        }
    }

    /// With nothing to poll, nothing else would show that the base is down.
    pub(crate) async fn probe(&mut self) -> Result<()> {
        let settings = &self.source.settings;
        if settings.nodes.is_empty()
            && settings.watch.is_empty()
            && self.probed_at.is_none_or(|at| at.elapsed() >= settings.poll)
        {
            self.source.probe().await?;
            self.probed_at = Some(Instant::now());
        }
        Ok(())
    }

    /// Gives the jobs of all the loads that are wanted.
    pub(crate) async fn queue_loads(&mut self) -> Result<Vec<JobId>> {
        self.forget_finished().await?;
        let source = self.source.clone();
        let (metadata, states) = self.update_tables().await?;
        source.check_patterns(false).await?;
        let first_loads = self.matched(&metadata).iter();
        let mut wanted = BTreeMap::from_iter(first_loads.map(|it| (it.clone(), Load::wanted(it))));
        let fed = states.iter().filter(|state| state.is_in_feed);
        let fed = BTreeSet::from_iter(fed.map(|state| state.name.clone()));
        for state in states {
            // A cancellation withdraws the request that the job answered, so this is another.
            if state.needs_load && self.cancelled.remove(&state.name) {
                self.held.remove(&state.name);
            }
            if state.loaded_ago.is_some() {
                wanted.remove(&state.name);
            }
            wanted.extend(source.wanted_load(&metadata, &state).map(|load| (state.name, load)));
        }
        // A document's load would have the movements read again that were loaded before it,
        // unless a node brings its changes.
        let awaits_documents = wanted.keys().any(|object| {
            let has_failed = self.held.contains_key(object) || self.failing.contains(object);
            is_recorder(object) && !fed.contains(object) && !has_failed
        });
        self.has_deferred_loads = false;
        for (object, load) in wanted {
            if self.queued.contains_key(&object) || self.held.contains_key(&object) {
                continue;
            }
            let follows_documents =
                metadata.object(&object).is_some_and(|it| source.settings.watches_movements(it));
            if awaits_documents && follows_documents {
                self.has_deferred_loads = true;
                continue;
            }
            let failed_ago = source.shared.queue.given_up_ago(&source.name, &load.name()).await?;
            match failed_ago.and_then(|ago| HOLD_AFTER_FAILURE.checked_sub(ago)) {
                Some(left) if !self.is_attended => {
                    _ = self.held.insert(object, Instant::now() + left)
                }
                _ => _ = self.queued.insert(object, source.queue_load(&load).await?),
            }
        }
        Ok(self.queued.values().copied().collect())
    }

    async fn forget_finished(&mut self) -> Result<()> {
        self.held.retain(|_, until| *until > Instant::now());
        if self.queued.is_empty() {
            return Ok(());
        }
        let jobs: Vec<_> = self.queued.values().copied().collect();
        let statuses = self.source.shared.queue.statuses(&jobs).await?;
        let states: BTreeMap<_, _> = statuses.iter().map(|job| (job.id, job.state)).collect();
        let is_failing = |job: &&JobStatus| job.state == JobState::Waiting && job.error.is_some();
        let failing = BTreeSet::from_iter(statuses.iter().filter(is_failing).map(|job| job.id));
        let failing = self.queued.iter().filter(|(_, job)| failing.contains(job));
        self.failing = failing.map(|(object, _)| object.clone()).collect();
        self.queued.retain(|object, job| match states.get(job) {
            Some(JobState::Waiting | JobState::Running) => true,
            Some(JobState::Done) | None => false,
            Some(state @ (JobState::Failed | JobState::Cancelled)) => {
                if *state == JobState::Cancelled {
                    self.cancelled.insert(object.clone());
                }
                self.held.insert(object.clone(), Instant::now() + HOLD_AFTER_FAILURE);
                false
            }
        });
        Ok(())
    }

    /// Brings existing tables in line with `$metadata`, which may ask for loads.
    pub(crate) async fn update_tables(&mut self) -> Result<(Arc<Metadata>, Vec<ObjectState>)> {
        let source = &self.source;
        let (states, known) = (source.ledger.objects().await?, source.metadata().await?);
        self.parked.retain(|_, version| *version == known.version());
        if !states.iter().any(|state| state.is_outdated && !self.parked.contains_key(&state.name)) {
            return Ok((known, states));
        }
        // Another process may be the one that fetched it.
        source.recall_metadata().await?;
        let metadata = source.metadata().await?;
        for state in states.iter().filter(|state| state.is_outdated) {
            let Some(object) = metadata.object(&state.name) else { continue };
            match source.prepare(object).await {
                Ok(false) => _ = self.parked.insert(object.name.clone(), metadata.version()),
                Err(error) if error.kind() != Kind::Stale => tracing::warn!("{error}"),
                _ => {}
            }
        }
        Ok((metadata, source.ledger.objects().await?))
    }

    fn matched(&mut self, metadata: &Metadata) -> &BTreeSet<String> {
        self.matched.take_if(|(version, _)| *version != metadata.version());
        let (_, matched) = self.matched.get_or_insert_with(|| {
            let watched = self.source.watched_objects(metadata).into_iter();
            let mut matched = BTreeSet::from_iter(watched.map(|object| object.name.clone()));
            for pattern in &self.source.settings.load {
                let names = metadata.objects().iter().map(|object| &object.name);
                let mut names = names.filter(|name| pattern.matches_object(name)).peekable();
                if names.peek().is_none() {
                    tracing::warn!("the `load` pattern {pattern} matches no published object");
                }
                matched.extend(names.cloned());
            }
            (metadata.version(), matched)
        });
        matched
    }
}
