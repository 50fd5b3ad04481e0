//! Waits for the changes that are on their way, so that a comparison does not count them.

use std::time::Duration;

use chrono::Utc;
use futures::future::try_join;
use onecdc_core::Result;
use tokio::time::{sleep, timeout};

use crate::Source;

/// What a poll may take, beyond the pause before it.
const POLL_ALLOWANCE: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(200);

impl Source {
    /// Waits for the next poll of each node, and of the object if it is watched, but not for ever.
    pub(crate) async fn await_feed(&self, object: &str) -> Result<()> {
        tracing::debug!("waiting for the next poll, which may bring what differs");
        let longest_poll = self.settings.poll + POLL_ALLOWANCE;
        let polls = try_join(self.ledger.await_next_poll(), self.await_watcher(object));
        timeout(longest_poll, polls).await.unwrap_or(Ok(((), ()))).map(drop)
    }

    /// Waits until a poll of the object has begun and ended, if a process is watching it.
    async fn await_watcher(&self, object: &str) -> Result<()> {
        let since = Some(Utc::now());
        let Some(store) = self.ledger.watch_store().filter(|_| self.settings.watches(object))
        else {
            return Ok(());
        };
        // No poll comes while a load is wanted.
        while store.has_watcher().await? && self.is_loaded(object).await? {
            let state = store.states().await?.into_iter().find(|state| state.object == object);
            if state.is_none_or(|state| state.polled_at >= since || state.poll_error.is_some()) {
                break;
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(())
    }
}
