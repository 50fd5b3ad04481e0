//! Waiting for another process.

use std::time::{Duration, Instant};

/// [`wait_within`] a minute.
pub async fn wait_until(what: &str, condition: impl AsyncFnMut() -> bool) -> Duration {
    wait_within(Duration::from_secs(60), what, condition).await
}

/// Polls until the condition holds, and returns how long that took. Panics at the limit.
pub async fn wait_within(
    limit: Duration,
    what: &str,
    mut condition: impl AsyncFnMut() -> bool,
) -> Duration {
    let start = Instant::now();
    while !condition().await {
        assert!(start.elapsed() < limit, "waited {limit:?} in vain for {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    start.elapsed()
}
