//! Requests to one base, within its limits.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use governor::DefaultDirectRateLimiter;
use onecdc_core::{Backoff, Error, Kind, Result};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, LOCATION};
use reqwest::{Method, Request, Response};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use crate::address::{Resource, Root};
use crate::failure::Failure;
use crate::waits::Waits;

/// Enough of an error page to hold its title.
pub(crate) const MAX_ERROR_BYTES: usize = 256 * 1024;
const BUSY_RETRIES: u32 = 5;
const BUSY_BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(20));
/// Successes after which a request that 406 took away is allowed again.
const SUCCESSES_TO_WIDEN: usize = 50;

pub(crate) struct Http {
    pub(crate) root: Root,
    pub(crate) client: reqwest::Client,
    pub(crate) credentials: Option<(String, SecretString)>,
    pub(crate) rate: DefaultDirectRateLimiter,
    pub(crate) gate: Gate,
    /// How long the server may stay silent.
    pub(crate) timeout: Duration,
    pub(crate) waits: Waits,
}

/// Bounds the queries that 1C works on at once, and narrows when its session pool runs out.
pub(crate) struct Gate {
    permits: Semaphore,
    widest: usize,
    width: AtomicUsize,
    successes: AtomicUsize,
}

impl Gate {
    pub(crate) fn new(width: usize) -> Self {
        let permits = Semaphore::new(width);
        Self { permits, widest: width, width: width.into(), successes: 0.into() }
    }

    async fn pass(
        &self,
        request: impl Future<Output = Result<Response, Failure>>,
    ) -> Result<Response, Failure> {
        let permit = self.permits.acquire().await.ok();
        let outcome = request.await;
        let resize = |to: &dyn Fn(usize) -> usize| {
            let resized = |width| Some(to(width)).filter(|new| (1..=self.widest).contains(new));
            self.width.fetch_update(Relaxed, Relaxed, resized).is_ok()
        };
        if outcome.as_ref().is_err_and(|failure| failure.error.kind() == Kind::Busy) {
            self.successes.store(0, Relaxed);
            if let Some(permit) = permit.filter(|_| resize(&|width| width - 1)) {
                permit.forget();
            }
        } else if (self.successes.fetch_add(1, Relaxed) + 1).is_multiple_of(SUCCESSES_TO_WIDEN)
            && resize(&|width| width + 1)
        {
            self.permits.add_permits(1);
        }
        outcome
    }
}

impl Http {
    /// A query. It waits for its turn, and for a session if 1C has none.
    pub(crate) async fn query(&self, resource: &Resource) -> Result<Response, Failure> {
        let mut failures = 0;
        loop {
            match self.gate.pass(self.get(resource)).await {
                Err(Failure { error, .. })
                    if error.kind() == Kind::Busy && failures < BUSY_RETRIES =>
                {
                    failures += 1;
                    tracing::debug!(%error, "1C has no free session: backing off");
                    tokio::time::sleep(BUSY_BACKOFF.pause(failures, fastrand::f64())).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// A request that does not queue behind queries, so that loads cannot starve the feed.
    pub(crate) async fn send(
        &self,
        method: Method,
        resource: &Resource,
        wait_limit: Duration,
    ) -> Result<Response, Failure> {
        let request = self.request(method, &self.root.url(resource))?;
        self.execute(request, wait_limit).await.map_err(Failure::minding_rights)
    }

    /// [`Http::send`] for a `GET`, with the usual timeout.
    pub(crate) async fn get(&self, resource: &Resource) -> Result<Response, Failure> {
        self.send(Method::GET, resource, self.timeout).await
    }

    /// A write. It waits for its turn, and is never repeated.
    pub(crate) async fn submit(&self, request: Request) -> Result<Response, Failure> {
        self.gate.pass(self.execute(request, self.timeout)).await
    }

    pub(crate) fn request(&self, method: Method, url: &str) -> Result<Request, Failure> {
        tracing::trace!(%method, url);
        let mut request = self.client.request(method.clone(), url);
        request = request.header(ACCEPT, "application/atom+xml, application/xml, */*;q=0.1");
        if method == Method::POST {
            request = request.header(CONTENT_LENGTH, 0);
        }
        if let Some((user, password)) = &self.credentials {
            request = request.basic_auth(user, Some(password.expose_secret()));
        }
        request.build().map_err(|error| Failure::of_transport(error, self.root.as_str()))
    }

    async fn execute(&self, request: Request, wait_limit: Duration) -> Result<Response, Failure> {
        self.rate.until_ready().await;
        let mut response = self.within(wait_limit, self.client.execute(request)).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if let Some(location) = response.headers().get(LOCATION) {
            let location = String::from_utf8_lossy(location.as_bytes());
            return Err(Failure::of_redirect(status.as_u16(), &location));
        }
        let mut body = Vec::new();
        // The status says enough if the body breaks off.
        let _ = self.read_into(&mut body, &mut response, MAX_ERROR_BYTES).await;
        Err(Failure::of_reply(status.as_u16(), &body))
    }

    /// For a reply whose body is not documented: a web page, at least, is somebody else's.
    pub(crate) async fn expect_no_page(&self, mut response: Response) -> Result<(), Failure> {
        let mut body = Vec::new();
        self.read_into(&mut body, &mut response, MAX_ERROR_BYTES).await?;
        let status = response.status().as_u16();
        if is_page(&body) { Err(Failure::of_reply(status, &body)) } else { Ok(()) }
    }

    pub(crate) async fn chunk(&self, response: &mut Response) -> Result<Option<Bytes>, Failure> {
        self.within(self.timeout, response.chunk()).await
    }

    /// Reads until the body ends or `body` holds more than `limit` bytes.
    pub(crate) async fn read_into(
        &self,
        body: &mut Vec<u8>,
        response: &mut Response,
        limit: usize,
    ) -> Result<(), Failure> {
        while body.len() <= limit
            && let Some(chunk) = self.chunk(response).await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(())
    }

    async fn within<T>(
        &self,
        wait_limit: Duration,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Failure> {
        let root = self.root.as_str();
        let _wait = self.waits.begin();
        let outcome = tokio::time::timeout(wait_limit, step).await.map_err(|_| {
            let error = Error::new(Kind::Timeout, format!("{root} was silent for {wait_limit:?}"));
            let error = error.with_remedy("If 1C is only slow, raise `timeout`");
            Failure { error, has_ended: false }
        })?;
        outcome.map_err(|error| Failure::of_transport(error, root))
    }
}

pub(crate) fn is_page(body: &[u8]) -> bool {
    // JSON may quote a page.
    let is_markup = body.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'<');
    is_markup && memchr::memmem::find(&body.to_ascii_lowercase(), b"<html").is_some()
}
