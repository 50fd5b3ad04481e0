//! Posts batches of changed rows.

use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use md5::{Digest, Md5};
use onecdc_core::handler::{
    BatchSize, ChangedRow, FollowedTable, Handler, Options, TablePattern, Window,
};
use onecdc_core::{Error, Kind, Result};
use onecdc_io::tls::http_client;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::Serialize;
use uuid::Uuid;

/// Posts each batch of changed rows as JSON, in order and at least once.
///
/// The `Idempotency-Key` header is a digest of the body, so a repeated batch has the same one.
pub struct Webhook {
    name: String,
    tables: Vec<TablePattern>,
    options: Options,
    size: BatchSize,
    client: Client,
    /// Its path and query are often the secret, so errors show only its host.
    url: Url,
}

/// The settings of a [`Webhook`].
#[must_use]
pub struct WebhookBuilder {
    name: String,
    url: String,
    tables: Vec<TablePattern>,
    options: Options,
    size: BatchSize,
    timeout: Duration,
    headers: Vec<(String, String)>,
    ca_pem: Option<Vec<u8>>,
}

#[derive(Serialize)]
struct Body<'a, C> {
    output: &'a str,
    schema: &'a str,
    table: &'a str,
    name_in_1c: Option<&'a str>,
    is_rebuild: bool,
    changes: Vec<C>,
}

#[derive(Serialize)]
struct Change<K, R> {
    id: Uuid,
    stamp: String,
    is_deleted: bool,
    is_from_load: bool,
    key: K,
    row: R,
}

impl Webhook {
    /// The handler `name`, which posts the changes of `tables` to `url`.
    pub fn builder(name: &str, url: &str, tables: Vec<TablePattern>) -> WebhookBuilder {
        WebhookBuilder {
            name: name.to_owned(),
            url: url.to_owned(),
            tables,
            options: Options::default(),
            size: BatchSize::new(1000, 256 << 10),
            timeout: Duration::from_secs(30),
            headers: Vec::new(),
            ca_pem: None,
        }
    }

    async fn post(
        &self,
        table: &FollowedTable,
        rows: &[ChangedRow],
        window: &Window,
    ) -> Result<()> {
        let change = |row| Change {
            id: table.version_id(row),
            stamp: row.stamp.to_string(),
            is_deleted: row.is_deleted,
            is_from_load: row.is_from_load,
            key: table.key_json(row),
            row: table.row_json(row),
        };
        let body = Body {
            output: &self.name,
            schema: &table.name.schema,
            table: &table.name.table,
            name_in_1c: table.name_in_1c.as_deref(),
            is_rebuild: window.is_rebuild(),
            changes: rows.iter().map(change).collect(),
        };
        let body = serde_json::to_vec(&body);
        let body = body.map_err(|error| Error::new(Kind::Rejected, error.to_string()))?;
        let key = Uuid::from_bytes(Md5::digest(&body).into()).to_string();
        self.post_under(&key, body).await
    }

    /// Posts any JSON, with this `Idempotency-Key`.
    #[doc(hidden)]
    pub async fn post_under(&self, key: &str, body: Vec<u8>) -> Result<()> {
        self.send(self.client.post(self.url.clone()).header("Idempotency-Key", key).body(body))
            .await
    }

    /// Calls its URL with GET.
    #[doc(hidden)]
    pub async fn call(&self) -> Result<()> {
        self.send(self.client.get(self.url.clone())).await
    }

    async fn send(&self, request: RequestBuilder) -> Result<()> {
        let host = self.url.origin().ascii_serialization();
        let response = request.send().await.map_err(|e| unreachable(&host, e))?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(refused(&host, status)),
        }
    }
}

#[async_trait]
impl Handler for Webhook {
    fn name(&self) -> &str {
        &self.name
    }

    fn tables(&self) -> Vec<TablePattern> {
        self.tables.clone()
    }

    fn options(&self) -> Options {
        self.options.with_needs_deletions(true)
    }

    /// Any status will do: only a POST would show more, and that is a delivery.
    async fn check(&self) -> Result<()> {
        let host = self.url.origin().ascii_serialization();
        self.client.head(self.url.clone()).send().await.map(drop).map_err(|e| unreachable(&host, e))
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        for span in window.spans() {
            let mut batches = window.read(span, self.size);
            while let Some(batch) = batches.try_next().await? {
                let posted = self.post(&span.table, &batch.rows, window).await;
                posted.map_err(|error| error.within(&span.table.name))?;
                window.save(&batch.progress).await?;
            }
        }
        Ok(())
    }
}

impl WebhookBuilder {
    /// When it runs.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The most rows in one request: 1,000 by default.
    pub fn batch_rows(mut self, rows: usize) -> Self {
        self.size.rows = rows;
        self
    }

    /// The most bytes of values in one request: 256 KiB by default. Their JSON is larger.
    pub fn batch_size(mut self, bytes: usize) -> Self {
        self.size.bytes = bytes;
        self
    }

    /// How long one request may take: 30 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sends this header with every request. Its value is never shown.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Trusts these PEM certificates as well as the system's.
    pub fn trust(self, pem: Vec<u8>) -> Self {
        Self { ca_pem: Some(pem), ..self }
    }

    /// Checks the settings. It sends nothing.
    pub fn build(self) -> Result<Webhook> {
        let url = Url::parse(self.url.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| wrong("the webhook is not an http:// or https:// URL"))?;
        let headers = header_map(&self.headers)?;
        let client = http_client(self.ca_pem.as_deref(), url.scheme() == "https", |client| {
            client.default_headers(headers).timeout(self.timeout)
        })?;
        let Self { name, tables, options, size, .. } = self;
        Ok(Webhook { name, tables, options, size, client, url })
    }
}

fn header_map(headers: &[(String, String)]) -> Result<HeaderMap> {
    let mut map = HeaderMap::new();
    map.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for (name, value) in headers {
        let name = HeaderName::try_from(name.trim());
        let name = name.map_err(|_| wrong("a header's name has a character that HTTP forbids"))?;
        let mut value = HeaderValue::try_from(value.trim())
            .map_err(|_| wrong(format!("the header {name} has a character that HTTP forbids")))?;
        value.set_sensitive(true);
        map.insert(name, value);
    }
    Ok(map)
}

fn wrong(problem: impl Into<String>) -> Error {
    Error::new(Kind::Config, problem)
}

fn unreachable(host: &str, error: reqwest::Error) -> Error {
    if error.is_timeout() {
        return Error::new(Kind::Timeout, format!("{host} did not answer in time"))
            .with_remedy("If it is only slow, raise `timeout` or lower `batch_rows`");
    }
    let cause = onecdc_io::root_cause(&error.without_url());
    Error::new(Kind::Unavailable, format!("cannot reach {host}: {cause}"))
        .with_remedy("Check the URL, and that its server is running")
}

/// The reply's body is left out: error pages quote the URL.
fn refused(host: &str, status: StatusCode) -> Error {
    let (kind, remedy) = match status.as_u16() {
        300..=399 => (Kind::Rejected, "Redirects are not followed: configure the final URL"),
        401 | 403 => (Kind::Denied, "Check the URL's credentials and `headers`"),
        413 => (Kind::Rejected, "Lower `batch_rows` or `batch_size`"),
        _ => (Kind::Unavailable, "The batch is sent again until it is accepted"),
    };
    let error = Error::new(kind, format!("{host} answered {status}"));
    error.with_remedy(remedy).with_reply(status.as_u16(), None)
}
