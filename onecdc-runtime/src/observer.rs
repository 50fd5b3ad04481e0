//! What a process does, told as it happens.

use std::sync::Arc;
use std::time::Duration;

use onecdc_core::{Error, Kind, NodeName, Summary};
use tokio::time::Instant;

use crate::source::Shared;
use crate::{Runtime, Source};

/// Hears of a runtime's work, to count it. It must not block.
pub trait Observer: Send + Sync {
    /// Something has happened on `source`.
    fn observe(&self, source: &str, observation: Observation<'_>);
}

/// One thing that an [`Observer`] hears of.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Observation<'a> {
    /// A packet of this node was committed.
    Packet(&'a NodeName),
    /// A packet or a page was committed.
    Commit(&'a Summary),
    /// A stage of a packet took this long, whether or not it succeeded.
    Stage(Stage, Duration),
    /// A poll, a job or the work that follows them failed.
    Failure(Kind),
}

/// The stages of a packet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// From the request until 1C's reply begins.
    Select,
    /// Receiving, decoding, staging and committing it.
    Apply,
    /// Acknowledging it.
    Acknowledge,
}

impl Stage {
    /// Its name in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Select => "select",
            Self::Apply => "apply",
            Self::Acknowledge => "acknowledge",
        }
    }
}

impl Runtime {
    /// Tells `observer` of all work from now on. Only the first observer counts.
    pub fn report_to(&self, observer: Arc<dyn Observer>) {
        self.shared.observer.get_or_init(|| observer);
    }
}

impl Shared {
    pub(crate) fn tell(&self, source: &str, observation: Observation<'_>) {
        let is_stop = matches!(observation, Observation::Failure(Kind::Stopped));
        if let Some(observer) = self.observer.get().filter(|_| !is_stop) {
            observer.observe(source, observation);
        }
    }
}

impl Source {
    pub(crate) fn tell(&self, observation: Observation<'_>) {
        self.shared.tell(&self.name, observation);
    }

    pub(crate) async fn timed<T>(&self, stage: Stage, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let outcome = work.await;
        self.tell(Observation::Stage(stage, began.elapsed()));
        outcome
    }

    /// Shows operators an error that came under no lease. It has been logged, so it can be lost.
    pub(crate) async fn note_error(&self, node: Option<&NodeName>, error: &Error) {
        self.tell(Observation::Failure(error.kind()));
        if error.kind() != Kind::Stopped {
            let note = self.ledger.note_error(node, error);
            let _ = tokio::time::timeout(Duration::from_secs(1), note).await;
        }
    }
}
