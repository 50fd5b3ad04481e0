//! Waiting: for a stop, for the next attempt, and for work that holds a lease.

use std::time::Duration;

use onecdc_core::{Backoff, Error, Kind, Result};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(60));

/// Abandons `work` when asked to stop.
pub(crate) async fn unless_stopped<T>(
    stop: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = stop.cancelled() => Err(Error::stopped()),
        outcome = work => outcome,
    }
}

/// Sleeps, and tells whether to go on.
pub(crate) async fn rest(stop: &CancellationToken, pause: Duration) -> bool {
    stop.run_until_cancelled(sleep(pause)).await;
    !stop.is_cancelled()
}

/// Renews a lease until it has a later holder. One renewal in four is enough to keep it.
pub(crate) async fn keep_renewing<F>(term: Duration, renew: impl Fn() -> F) -> Error
where
    F: Future<Output = Result<()>>,
{
    loop {
        sleep(term / 4).await;
        match renew().await {
            Err(error) if error.kind() == Kind::Fenced => return error,
            Err(error) => tracing::debug!(%error, "cannot renew a lease"),
            Ok(()) => {}
        }
    }
}

/// The failures in a row of something that is tried for ever. Each cause is logged once.
#[derive(Default)]
pub(crate) struct Streak {
    failures: u32,
    last_cause: String,
}

impl Streak {
    /// Gives the pause before the next attempt.
    pub(crate) fn failed(&mut self, error: &Error) -> Duration {
        let cause = error.to_string();
        if error.kind() == Kind::Stopped || cause == self.last_cause {
            tracing::debug!("{cause}");
        } else {
            tracing::error!("{cause}");
        }
        (self.failures, self.last_cause) = (self.failures.saturating_add(1), cause);
        BACKOFF.pause(self.failures, fastrand::f64())
    }

    pub(crate) fn succeeded(&mut self) {
        if std::mem::take(self).failures > 0 {
            tracing::info!("working again");
        }
    }
}
