//! Prepares the tables of one write, each object once.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use onecdc_core::ledger::Ledger;
use onecdc_core::{Kind, Metadata, Object, Reply, Result};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

/// Why no table can hold an object, if none can.
pub(crate) type Fitness = Result<(), String>;

pub(crate) struct Preparer {
    ledger: Arc<dyn Ledger>,
    objects: Mutex<HashMap<String, Arc<OnceCell<Fitness>>>>,
}

impl Preparer {
    pub(crate) fn new(ledger: Arc<dyn Ledger>) -> Arc<Self> {
        Arc::new(Self { ledger, objects: Mutex::default() })
    }

    pub(crate) async fn prepare(&self, object: &Arc<Object>) -> Result<Fitness> {
        let fitness = self.objects.lock().entry(object.name.clone()).or_default().clone();
        let prepare = || async { own_fault(self.ledger.prepare_for_write(object).await) };
        fitness.get_or_try_init(prepare).await.cloned()
    }

    /// Prepares the objects that are yet to be decoded, so that the writer need not wait for DDL.
    /// An error only ends this: the writer meets it again.
    pub(crate) fn work_ahead(
        self: &Arc<Self>,
        reply: &dyn Reply,
        metadata: &Arc<Metadata>,
    ) -> Option<Ahead> {
        let (preparer, metadata, stop) = (self.clone(), metadata.clone(), CancellationToken::new());
        let names = reply.objects_ahead()?.take_until(stop.clone().cancelled_owned());
        let work = async move {
            let mut names = pin!(names);
            while let Some(name) = names.next().await {
                if let Some(object) = metadata.object(&name)
                    && preparer.prepare(object).await.is_err()
                {
                    return;
                }
            }
        };
        Some(Ahead { task: tokio::spawn(work.in_current_span()), stop: stop.drop_guard() })
    }
}

/// Dropping it ends the work between two objects, so that no sink's DDL is cut short.
pub(crate) struct Ahead {
    task: JoinHandle<()>,
    stop: DropGuard,
}

impl Ahead {
    pub(crate) async fn stop(self) {
        drop(self.stop);
        _ = self.task.await;
    }
}

/// Tells an entry's own fault, for which it is parked, from one that fails the whole write.
pub(crate) fn own_fault(outcome: Result<()>) -> Result<Result<(), String>> {
    match outcome {
        Err(error) if error.kind() == Kind::BadEntry => Ok(Err(error.to_string())),
        outcome => outcome.map(Ok),
    }
}
