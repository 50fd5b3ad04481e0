//! What every request to the monitor is given, and how one is refused.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use onecdc_core::{Error, Kind, Result};
use parking_lot::RwLock;
use tokio::time::sleep;

use crate::error_text::ErrorText;
use crate::history::History;
use crate::metrics::Metrics;
use crate::{Operations, Status};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);

pub(crate) struct Site {
    operations: Box<dyn Fn() -> Arc<Operations> + Send + Sync>,
    pub(crate) history: RwLock<History>,
    /// However many people watch, the database is asked once.
    latest: RwLock<Result<Arc<Status>>>,
    pub(crate) metrics: Arc<Metrics>,
    /// Held while a run is started, so that a second press finds the first one's run.
    pub(crate) starting: tokio::sync::Mutex<()>,
}

pub(crate) type Shared = State<Arc<Site>>;
pub(crate) type Answer<T> = Result<T, Refusal>;
pub(crate) struct Refusal(pub(crate) Error);

impl Site {
    /// Counts the runtime's work from now on.
    pub(crate) fn new(operations: impl Fn() -> Arc<Operations> + Send + Sync + 'static) -> Self {
        let metrics = Arc::new(Metrics::new());
        operations().runtime.report_to(metrics.clone());
        Self {
            operations: Box::new(operations),
            history: RwLock::default(),
            latest: RwLock::new(Err(Error::new(Kind::Unavailable, "the monitor is starting"))),
            metrics,
            starting: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) fn operations(&self) -> Arc<Operations> {
        (self.operations)()
    }

    pub(crate) fn status(&self) -> Result<Arc<Status>> {
        self.latest.read().clone()
    }

    pub(crate) async fn keep_sampling(&self, began: Instant) -> Infallible {
        loop {
            let operations = self.operations();
            let pause = operations.pause_between_samples(SHORTEST_PAUSE);
            let status = operations.sample(began.elapsed()).await.map(Arc::new);
            if let Ok(status) = &status {
                self.history.write().add(Instant::now(), &status.sources);
            }
            *self.latest.write() = status;
            sleep(pause).await;
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl Refusal {
    pub(crate) fn status(&self) -> StatusCode {
        match self.0.kind() {
            Kind::NotFound => StatusCode::NOT_FOUND,
            Kind::Config => StatusCode::BAD_REQUEST,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status(), ErrorText::new(&self.0.to_string()).in_short()).into_response()
    }
}
