//! A queue whose messages go into 1C.

mod dead;
mod lanes;
mod queues;
mod session;

use std::num::{NonZeroU16, NonZeroU32};
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::delivery::Recipient;
use onecdc_core::{Backoff, Result};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub use dead::DeadMessage;
pub use queues::{Backlog, Queues};
use session::Session;

const RECONNECT: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(15));
/// A connection that lasted this long ends a run of failures.
const STEADY: Duration = Duration::from_secs(30);
const STAND_BY: Duration = Duration::from_secs(2);
/// How long the messages in hand may take after the process was asked to stop.
const GRACE: Duration = Duration::from_secs(5);

/// Gives each message of a queue to a [`Recipient`], and acknowledges it only once it is applied or
/// is safe in the dead-letter queue.
///
/// Of the processes that run the same inbox, one consumes and the others stand by.
pub struct Inbox {
    queues: Queues,
    recipient: Arc<dyn Recipient>,
    settings: InboxSettings,
    counts: Mutex<InboxCounts>,
}

/// How an [`Inbox`] works.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InboxSettings {
    /// The most unacknowledged messages. 10 by default.
    pub prefetch: NonZeroU16,
    /// How many doubtful failures make a message dead. 5 by default.
    pub attempts: NonZeroU32,
    /// How long 1C may go on with a request whose reply was lost. A minute by default.
    pub settle: Duration,
    /// Messages with one value in this field are applied in order. `Ref_Key` by default.
    pub key: String,
}

/// What an [`Inbox`] has done in this process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InboxCounts {
    /// Messages in hand now.
    pub unacknowledged: u64,
    /// Messages that 1C took.
    pub applied: u64,
    /// Failed deliveries that were to be tried again.
    pub retried: u64,
    /// Messages put into the dead-letter queue.
    pub dead_lettered: u64,
}

impl Default for InboxSettings {
    fn default() -> Self {
        Self {
            prefetch: const { NonZeroU16::new(10).unwrap() },
            attempts: const { NonZeroU32::new(5).unwrap() },
            settle: Duration::from_secs(60),
            key: "Ref_Key".to_owned(),
        }
    }
}

impl Inbox {
    /// Nothing connects until [`Inbox::run`].
    pub fn new(queues: Queues, recipient: Arc<dyn Recipient>, settings: InboxSettings) -> Self {
        Self { queues, recipient, settings, counts: Mutex::default() }
    }

    /// Its counts so far.
    pub fn counts(&self) -> InboxCounts {
        *self.counts.lock()
    }

    /// Consumes until `stop`. Failures are logged, and it reconnects after growing pauses.
    pub async fn run(&self, stop: &CancellationToken) {
        let mut failures = 0u32;
        while !stop.is_cancelled() {
            let started = Instant::now();
            let outcome = self.connect_and_consume(stop).await;
            self.counts.lock().unacknowledged = 0;
            if let Err(error) = outcome {
                failures = if started.elapsed() > STEADY { 1 } else { failures.saturating_add(1) };
                let pause = RECONNECT.pause(failures, fastrand::f64());
                tracing::warn!("{error} (next try in {pause:.0?})");
                stop.run_until_cancelled(sleep(pause)).await;
            }
        }
    }

    async fn connect_and_consume(&self, stop: &CancellationToken) -> Result<()> {
        let Some(link) = stop.run_until_cancelled(self.queues.open()).await.transpose()? else {
            return Ok(());
        };
        let consume = async {
            let mut is_standing_by = false;
            while !self.queues.claim(&link).await? {
                if !std::mem::replace(&mut is_standing_by, true) {
                    tracing::info!("{} has another consumer: standing by", self.queues.main);
                }
                if stop.run_until_cancelled(sleep(STAND_BY)).await.is_none() {
                    return Ok(());
                }
            }
            tracing::info!("consuming {} at {}", self.queues.main, self.queues.broker);
            Session::new(self, &link).consume(stop).await
        };
        let outcome = tokio::select! {
            outcome = consume => outcome,
            () = async { stop.cancelled().await; sleep(GRACE).await } => Ok(()),
        };
        link.close().await;
        outcome
    }
}
