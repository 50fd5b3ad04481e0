//! Where alerts go, and what they say.

mod message;
pub(crate) mod tracking;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::Result;
use serde::Serialize;

pub use message::{Alert, AlertState, AlertedProblem};

/// Takes alerts to people.
#[async_trait]
pub trait Receiver: Send + Sync {
    /// `Ok` means that it was delivered. After anything else it comes again, with the same id.
    async fn send(&self, alert: &Alert) -> Result<()>;
}

/// Something outside that notices when it is no longer called.
#[async_trait]
pub trait Heartbeat: Send + Sync {
    /// Says that all is well.
    async fn beat(&self) -> Result<()>;
}

/// Whom to tell of [problems](crate::Status::problems), and when.
#[derive(Clone)]
#[must_use]
pub struct Alerts {
    pub(crate) after: Duration,
    pub(crate) timeout: Duration,
    pub(crate) receiver: Option<Arc<dyn Receiver>>,
    pub(crate) heartbeat: Option<(Arc<dyn Heartbeat>, Duration)>,
}

/// What [`Alerts::test`] has done.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TestOutcome {
    /// The sample, if there is a receiver.
    pub alert: Option<Alert>,
    /// Whether there is a heartbeat.
    pub is_heartbeat_called: bool,
}

impl Alerts {
    /// A problem must last for `after`. The receiver and the heartbeat give up after `timeout`.
    pub fn new(after: Duration, timeout: Duration) -> Self {
        Self { after, timeout, receiver: None, heartbeat: None }
    }

    /// Sends alerts there.
    pub fn with_receiver(self, receiver: impl Receiver + 'static) -> Self {
        Self { receiver: Some(Arc::new(receiver)), ..self }
    }

    /// Calls it this often, while all is well.
    pub fn with_heartbeat(self, heartbeat: impl Heartbeat + 'static, every: Duration) -> Self {
        Self { heartbeat: Some((Arc::new(heartbeat), every)), ..self }
    }

    /// Sends a sample, and calls the heartbeat once.
    pub async fn test(&self) -> Result<TestOutcome> {
        let mut outcome =
            TestOutcome { alert: None, is_heartbeat_called: self.heartbeat.is_some() };
        let (mut sent, mut called) = (Ok(()), Ok(()));
        if let Some(receiver) = &self.receiver {
            sent = receiver.send(outcome.alert.insert(Alert::sample())).await;
        }
        if let Some((heartbeat, _)) = &self.heartbeat {
            called = heartbeat.beat().await.map_err(|error| error.within("heartbeat"));
        }
        if let (Err(_), Err(error)) = (&sent, &called) {
            tracing::error!("{error}");
        }
        sent.map_err(|error| error.within("the sample was not delivered"))?;
        called.map(|()| outcome)
    }
}
