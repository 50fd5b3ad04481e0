//! What each running process does for alerts. Looking, sending and the heartbeat go side by side,
//! so a slow receiver holds up none of the others.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use chrono::Utc;
use onecdc_core::{Backoff, Error, Kind, Result};
use onecdc_sink_postgres::Database;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::alerts::tracking::{Look, Tracked};
use crate::{Alert, AlertState, AlertedProblem, Alerts, Operations, Problem, Receiver, Topic};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// How often a process with no `[alerts]` looks whether a reload has brought some.
const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// Besides its timeout, a sender has this long to note how it went.
const SENDER_ALLOWANCE: Duration = Duration::from_secs(30);
const RETRY: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));

/// What the last look has left for the other two.
#[derive(Default)]
struct LastLook {
    settings: Option<(Alerts, Database)>,
    is_well: bool,
    is_database_down: bool,
    about_database: Vec<Alert>,
}

/// Messages about the database, which cannot be stored in it.
#[derive(Default)]
struct Unstored {
    messages: VecDeque<Alert>,
    failures: u32,
}

/// A time in which this process cannot read the database.
struct Outage {
    began: Instant,
    told: AlertedProblem,
    is_sent: bool,
}

/// Sends the alerts of the `latest` operations, and calls their heartbeat, until the future is dropped.
pub async fn keep_alerting(latest: impl Fn() -> Option<Operations>) -> Infallible {
    let seen = Mutex::default();
    tokio::join!(keep_looking(latest, &seen), keep_sending(&seen), keep_beating(&seen)).0
}

/// Tells of a database that a starting process cannot reach. `failure` holds the last try's error,
/// and `None` after a success. Once its sender is dropped, only the messages that wait are sent.
pub async fn alert_while_starting(alerts: Alerts, failure: watch::Receiver<Option<Error>>) {
    let Some(receiver) = &alerts.receiver else { return };
    let (mut outage, mut unstored) = (None, Unstored::default());
    loop {
        let has_ended = failure.has_changed().is_err();
        let error = failure.borrow().clone();
        if has_ended && error.is_some() {
            return;
        }
        let error = error.map(|error| error.within("a starting process"));
        unstored.messages.extend(follow_outage(&mut outage, error, alerts.after));
        let retry = unstored.send(&**receiver).await;
        if has_ended && retry.is_none() {
            return;
        }
        sleep(retry.unwrap_or(SHORTEST_PAUSE)).await;
    }
}

async fn keep_looking(
    latest: impl Fn() -> Option<Operations>,
    seen: &Mutex<LastLook>,
) -> Infallible {
    let mut outage = None;
    loop {
        let current = latest().and_then(|it| Some((it.alerts.clone()?, it)));
        seen.lock().settings =
            current.as_ref().map(|(alerts, it)| (alerts.clone(), it.database.clone()));
        let Some((alerts, operations)) = current else {
            sleep(IDLE_PAUSE).await;
            continue;
        };
        let pause = operations.pause_between_samples(pause_of(&alerts));
        let looked = look(&operations, &alerts, pause, seen).await;
        {
            let mut seen = seen.lock();
            seen.is_database_down = looked.is_err();
            seen.is_well &= looked.is_ok();
            // Each process tells of this itself, and only one may be cut off.
            let error = looked.err().map(|error| error.within(operations.database.worker()));
            let message = follow_outage(&mut outage, error, alerts.after);
            seen.about_database.extend(message.filter(|_| alerts.receiver.is_some()));
        }
        sleep(pause).await;
    }
}

fn pause_of(alerts: &Alerts) -> Duration {
    let beat = alerts.heartbeat.as_ref().map_or(LONGEST_PAUSE, |(_, every)| *every);
    (alerts.after / 4).min(beat).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

async fn look(
    operations: &Operations,
    alerts: &Alerts,
    pause: Duration,
    seen: &Mutex<LastLook>,
) -> Result<()> {
    let status = operations.sample(Duration::MAX).await?;
    let problems = &status.problems();
    seen.lock().is_well = problems.is_empty();
    if alerts.receiver.is_none() {
        return Ok(());
    }
    let state = operations.database.alert_state().await?;
    let before: Vec<Tracked> =
        serde_json::from_value(state.problems.clone()).map_err(unreadable)?;
    let sources = &Vec::from_iter(status.sources.iter().map(|source| source.name.as_str()));
    let mut tracked = before.clone();
    let messages =
        Look { problems, sources, now: state.now, after: alerts.after, pause }.review(&mut tracked);
    if tracked == before {
        return Ok(());
    }
    let (tracked, messages) = (serde_json::json!(tracked), serde_json::json!(messages));
    operations.database.replace_alert_state(&state, tracked, messages).await
}

fn follow_outage(
    outage: &mut Option<Outage>,
    error: Option<Error>,
    after: Duration,
) -> Option<Alert> {
    let Some(error) = error else {
        let told = outage.take().filter(|outage| outage.is_sent)?.told;
        return Some(Alert::new(AlertState::Over, vec![told], Utc::now()));
    };
    let outage = outage.get_or_insert_with(|| {
        let problem = Problem::new(Topic::Reading, "the database", &error.to_string());
        let told = AlertedProblem::new(&problem, Utc::now());
        Outage { began: Instant::now(), told, is_sent: false }
    });
    let is_due = outage.began.elapsed() >= after && !std::mem::replace(&mut outage.is_sent, true);
    is_due.then(|| Alert::new(AlertState::Problem, vec![outage.told.clone()], Utc::now()))
}

async fn keep_sending(seen: &Mutex<LastLook>) -> Infallible {
    let mut unstored = Unstored::default();
    loop {
        let (settings, is_database_down) = {
            let mut seen = seen.lock();
            unstored.messages.extend(seen.about_database.drain(..));
            (seen.settings.clone(), seen.is_database_down)
        };
        let Some((alerts @ Alerts { receiver: Some(receiver), .. }, database)) = &settings else {
            sleep(IDLE_PAUSE).await;
            continue;
        };
        let pause = unstored.send(&**receiver).await.unwrap_or(pause_of(alerts));
        // It may take long to fail, and messages about the database would wait behind it.
        if !is_database_down {
            let sent = send_stored(database, &**receiver, alerts.timeout + SENDER_ALLOWANCE);
            _ = sent.await.inspect_err(|error| tracing::debug!(%error, "cannot read the alerts"));
        }
        sleep(pause).await;
    }
}

impl Unstored {
    /// After a failure, gives the pause before the next try.
    async fn send(&mut self, receiver: &dyn Receiver) -> Option<Duration> {
        while let Some(alert) = self.messages.front() {
            if send(receiver, alert, self.failures + 1).await.is_err() {
                self.failures += 1;
                return Some(RETRY.pause(self.failures, fastrand::f64()));
            }
            self.messages.pop_front();
            self.failures = 0;
        }
        None
    }
}

async fn send_stored(database: &Database, receiver: &dyn Receiver, term: Duration) -> Result<()> {
    while let Some(taken) = database.take_alert(term).await? {
        let attempt = taken.attempts as u32;
        let sent = match serde_json::from_value(taken.message.clone()) {
            Ok(alert) => send(receiver, &alert, attempt).await,
            Err(error) => Err(unreadable(error)),
        };
        if let Err(error) = sent {
            let pause = RETRY.pause(attempt, fastrand::f64());
            return database.postpone_alert(&taken, &error.to_string(), pause).await;
        }
        database.note_alert_delivered(&taken).await?;
    }
    Ok(())
}

async fn send(receiver: &dyn Receiver, alert: &Alert, attempt: u32) -> Result<()> {
    let sent = receiver.send(alert).await;
    match &sent {
        Ok(()) => tracing::info!("the alert {} was delivered", alert.id),
        Err(error) if attempt == 1 => {
            tracing::warn!("the alert {} was not delivered: {error}", alert.id)
        }
        Err(_) => {}
    }
    sent
}

async fn keep_beating(seen: &Mutex<LastLook>) -> Infallible {
    let (mut last_beat, mut is_failing) = (None::<Instant>, false);
    loop {
        let heartbeat = {
            let seen = seen.lock();
            seen.settings.as_ref().filter(|_| seen.is_well).and_then(|(it, _)| it.heartbeat.clone())
        };
        let due = heartbeat.filter(|(_, every)| last_beat.is_none_or(|at| at.elapsed() >= *every));
        if let Some((heartbeat, _)) = due {
            last_beat = Some(Instant::now());
            let error = heartbeat.beat().await.err();
            if let Some(error) = error.as_ref().filter(|_| !is_failing) {
                tracing::warn!("heartbeat: {error}");
            }
            is_failing = error.is_some();
        }
        sleep(SHORTEST_PAUSE).await;
    }
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::new(Kind::Rejected, format!("the stored alerts cannot be read: {error}"))
        .with_remedy("Run the same release of onecdc in every process")
}
