//! The listener and its routes.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Router, middleware};
use onecdc_core::{Error, Kind, Result};
use tokio::net::TcpListener;

use crate::guard::{self, Token};
use crate::site::{Shared, Site};
use crate::{Operations, actions, language, metrics, pages};

/// The monitor's listener.
pub struct Monitor {
    listener: TcpListener,
    address: SocketAddr,
    token: Option<Token>,
}

impl Monitor {
    /// Starts to listen. Any address but loopback needs a token.
    pub async fn bind(address: SocketAddr, token: Option<&str>) -> Result<Self> {
        let token = Self::check(address, token)?;
        let refused =
            |cause| Error::new(Kind::Rejected, format!("cannot listen on {address}: {cause}"));
        let listener = TcpListener::bind(address).await.map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        Ok(Self { listener, address, token: token.map(|token| Token::new(token.as_bytes())) })
    }

    /// Refuses what [`Monitor::bind`] would, without listening. Gives the token that counts.
    #[doc(hidden)]
    pub fn check(address: SocketAddr, token: Option<&str>) -> Result<Option<&str>> {
        let token = token.map(str::trim).filter(|token| !token.is_empty());
        if token.is_none() && !address.ip().is_loopback() {
            return Err(Error::new(Kind::Config, format!("a monitor on {address} needs a token"))
                .with_remedy("Set `token` under [monitor], or ONECDC_MONITOR_TOKEN"));
        }
        Ok(token)
    }

    /// Where it listens, with the port that the system chose if it was given 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Counts the runtime's work from now on, and serves until the future is dropped.
    pub fn serve(self, operations: Operations) -> impl Future<Output = Infallible> {
        let operations = Arc::new(operations);
        self.serve_latest(move || operations.clone())
    }

    /// Likewise, for a runtime that its [successors](onecdc_runtime::Runtime::successor) replace.
    pub fn serve_latest(
        self,
        latest: impl Fn() -> Arc<Operations> + Send + Sync + 'static,
    ) -> impl Future<Output = Infallible> {
        let site = Arc::new(Site::new(latest));
        let routes = routes(self.token).with_state(site.clone());
        async move {
            let began = Instant::now();
            // It retries after any error, and so never ends.
            let serve = axum::serve(self.listener, routes).into_future();
            tokio::join!(serve, site.keep_sampling(began)).1
        }
    }
}

fn routes(token: Option<Token>) -> Router<Arc<Site>> {
    let asset =
        |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/", get(pages::overview))
        .route("/sources/{name}", get(pages::source))
        .route("/jobs", get(pages::jobs))
        .route("/runs", get(pages::runs))
        .route("/runs/{id}", get(pages::run))
        .route("/handlers", get(pages::handlers))
        .route("/versions", get(pages::versions))
        .route("/backdated", get(pages::backdated))
        .route("/dead-letters", get(pages::letters))
        .route("/dead-letters/{source}/{id}", get(pages::letter))
        .route("/actions/run", post(actions::run))
        .route("/actions/reload", post(actions::reload))
        .route("/actions/rebuild", post(actions::rebuild))
        .route("/actions/retry", post(actions::retry))
        .route("/actions/cancel", post(actions::cancel))
        .route("/metrics", get(render_metrics))
        .route("/style.css", asset("text/css", include_str!("../assets/style.css")))
        .route("/live.js", asset("text/javascript", include_str!("../assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .layer(middleware::from_fn(language::choose))
        .layer(middleware::from_fn_with_state(Arc::new(token), guard::check))
        // These tell nothing, and probes have no token.
        .route("/health", get(async || "ok"))
        .route("/ready", get(ready))
}

async fn render_metrics(State(site): Shared) -> impl IntoResponse {
    let text = site.metrics.render(site.status().ok().as_deref(), &site.operations().meters);
    ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text)
}

async fn ready(State(site): Shared) -> (StatusCode, &'static str) {
    match site.status() {
        Ok(_) if site.operations().database.is_stalled() => {
            (StatusCode::SERVICE_UNAVAILABLE, "a connection to the database has gone silent")
        }
        Ok(_) => (StatusCode::OK, "ok"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database is out of reach"),
    }
}
