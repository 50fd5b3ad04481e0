//! The keeping of a lease, be it a node's, a job's or a handler's.
//!
//! A heartbeat alone would prove only that the process lives. It proves progress because every wait
//! for a server has a deadline, after which the work fails and lets the lease go.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use onecdc_core::{Error, Kind, Result};
use tokio::sync::Notify;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until};

/// Work whose commits are fenced may outlast its lease while the database is out of reach.
pub(crate) const LONGEST_UNRENEWED: Duration = Duration::from_secs(45);
/// How often a standby tries for a node's lease.
pub(crate) const STANDBY_POLL: Duration = Duration::from_millis(500);
const RENEWALS_PER_TERM: u32 = 4;
/// A renewal that hangs on a dead connection must not hold up the next.
const RENEWALS_AT_ONCE: usize = 2;

/// What becomes of work whose lease is lost.
#[derive(Clone, Copy)]
pub(crate) enum OnLoss<'a> {
    /// It is told, and comes to an end by itself.
    Tell(&'a Notify),
    /// It is dropped. That also happens once no renewal has succeeded for this long.
    Drop { unrenewed_for: Duration },
}

/// Does `work` while renewing its lease of length `term`.
pub(crate) async fn hold<T, R: Future<Output = Result<()>>>(
    term: Duration,
    renew: impl Fn() -> R,
    on_loss: OnLoss<'_>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let keep = async {
        match on_loss {
            OnLoss::Drop { unrenewed_for } => keep(term, renew, Some(unrenewed_for)).await,
            OnLoss::Tell(lost) => {
                keep(term, renew, None).await;
                lost.notify_one();
                match pending::<Infallible>().await {}
            }
        }
    };
    tokio::select! {
        biased;
        lost = keep => Err(lost),
        outcome = work => outcome,
    }
}

/// Renews until the lease has a later holder, or has gone unrenewed for `limit`.
async fn keep<R: Future<Output = Result<()>>>(
    term: Duration,
    renew: impl Fn() -> R,
    limit: Option<Duration>,
) -> Error {
    let period = (term / RENEWALS_PER_TERM).max(Duration::from_millis(1));
    let mut renewed_at = Instant::now();
    let mut ticks = interval_at(renewed_at + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut renewals = FuturesUnordered::new();
    loop {
        let deadline = limit.map(|limit| renewed_at + limit);
        tokio::select! {
            biased;
            Some((asked_at, outcome)) = renewals.next() => match outcome {
                Ok(()) => renewed_at = renewed_at.max(asked_at),
                Err(error) if Error::kind(&error) == Kind::Fenced => return error,
                Err(error) => tracing::debug!(%error, "cannot renew a lease"),
            },
            () = sleep_until(deadline.unwrap_or(renewed_at)), if deadline.is_some() => {
                return Error::new(Kind::Fenced, "its lease could not be renewed in time");
            }
            _ = ticks.tick(), if renewals.len() < RENEWALS_AT_ONCE => {
                let (asked_at, renewal) = (Instant::now(), renew());
                renewals.push(async move { (asked_at, renewal.await) });
            }
        }
    }
}
