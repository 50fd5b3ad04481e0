//! Messages for one of the base's HTTP services.

use async_trait::async_trait;
use onecdc_core::delivery::{Message, Recipient, Undelivered};
use onecdc_core::{Error, Kind, Result};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{ACCEPT, HeaderValue};
use sha2::{Digest, Sha256};

use super::judge;
use crate::Client;
use crate::address::Resource;
use crate::failure::Failure;
use crate::write::attach;

const ESCAPED_IN_HEADER: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// Sends each message, as it is, to an HTTP service by `POST`.
///
/// The header `Idempotency-Key` holds the message's id, or the SHA-256 of its body if it has none.
pub struct ServiceRecipient {
    client: Client,
    url: String,
}

impl ServiceRecipient {
    /// A recipient for the service at `path` below the base's address, such as `hs/orders`.
    pub fn new(client: &Client, path: &str) -> Result<Self> {
        let url = client.0.http.root.service_url(path).ok_or_else(|| {
            Error::new(Kind::Config, "an HTTP service is named by its path below the base")
                .with_remedy("Write it like hs/orders")
        })?;
        Ok(Self { client: client.clone(), url })
    }

    async fn answers_queries(&self) -> bool {
        let reply = self.client.0.http.get(&Resource::new("")).await;
        reply
            .err()
            .is_none_or(|Failure { error, .. }| error.code().is_some() && !error.is_transient())
    }

    async fn send(&self, message: Message<'_>, media_type: HeaderValue) -> Result<(), Failure> {
        let http = &self.client.0.http;
        let mut request = http.request(Method::POST, &self.url)?;
        let key = HeaderValue::try_from(idempotency_key(message));
        request.headers_mut().insert("idempotency-key", key.expect("it is visible ASCII"));
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("*/*"));
        attach(&mut request, media_type, message.body.to_vec());
        http.expect_no_page(http.submit(request).await?).await
    }
}

#[async_trait]
impl Recipient for ServiceRecipient {
    async fn deliver(&self, message: Message<'_>) -> Result<(), Undelivered> {
        let bad = |what: String| Undelivered::Lasting(Error::new(Kind::BadEntry, what));
        let media_type = message.content_type.unwrap_or("application/json");
        if media_type.to_ascii_lowercase().contains("json") {
            message.json().map_err(|error| bad(format!("the message is not JSON: {error}")))?;
        }
        let media_type = HeaderValue::from_str(media_type)
            .map_err(|_| bad("the message's content_type is not a media type".to_owned()))?;
        match self.send(message, media_type).await {
            Ok(()) => Ok(()),
            // While the base answers, these are the service's own word on this one message.
            Err(Failure { error, .. })
                if matches!(error.status(), Some(403 | 404)) && self.answers_queries().await =>
            {
                Err(Undelivered::Doubtful(error))
            }
            Err(failure) => Err(judge(&self.client, failure).await),
        }
    }
}

fn idempotency_key(message: Message) -> String {
    match message.id {
        Some(id) => utf8_percent_encode(id, ESCAPED_IN_HEADER).to_string(),
        None => Sha256::digest(message.body).iter().map(|byte| format!("{byte:02x}")).collect(),
    }
}
