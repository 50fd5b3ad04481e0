//! Creating, changing and posting the entries of catalogs, documents and the like.

use onecdc_core::delivery::Message;
use onecdc_core::{Error, Kind, Result};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request, Response};
use serde_json::{Map, Value as Json};
use uuid::Uuid;

use crate::Client;
use crate::address::Resource;
use crate::failure::Failure;
use crate::http::{Http, is_page};

/// 1C answers a write with the whole entry.
const MAX_ENTRY_BYTES: usize = 256 << 20;

/// Values by their names in `$metadata`. A tabular section is an array of such objects.
pub type Fields = Map<String, Json>;

/// # Writes
///
/// Each is one request, never repeated: after an error it may or may not have taken effect.
/// 1C ignores fields that it does not know, and cuts strings that are too long.
impl Client {
    /// Creates an entry of `object`, and returns the `Ref_Key` that 1C gave it.
    pub async fn create(&self, object: &str, fields: &Fields) -> Result<Uuid> {
        Write::create(object, fields).send_for_key(self).await.map_err(|f| f.error.within(object))
    }

    /// Changes the fields given and keeps the rest. A tabular section is replaced whole.
    pub async fn update(&self, object: &str, key: Uuid, fields: &Fields) -> Result<()> {
        self.write(object, Write::update(object, key, fields)).await
    }

    /// Posts a document, not in real-time mode.
    pub async fn post(&self, document: &str, key: Uuid) -> Result<()> {
        self.write(document, Write::post(document, key)).await
    }

    /// Undoes the posting of a document.
    pub async fn unpost(&self, document: &str, key: Uuid) -> Result<()> {
        self.write(document, Write::unpost(document, key)).await
    }

    async fn write(&self, object: &str, write: Write<'_>) -> Result<()> {
        write.send(self).await.map(drop).map_err(|failure| failure.error.within(object))
    }
}

pub(crate) struct Write<'a> {
    method: Method,
    resource: Resource,
    fields: Option<&'a Fields>,
}

impl<'a> Write<'a> {
    pub(crate) fn create(object: &str, fields: &'a Fields) -> Self {
        Self { method: Method::POST, resource: Resource::new(object), fields: Some(fields) }
    }

    pub(crate) fn update(object: &str, key: Uuid, fields: &'a Fields) -> Self {
        Self { method: Method::PATCH, resource: entry(object, key), fields: Some(fields) }
    }

    pub(crate) fn post(document: &str, key: Uuid) -> Self {
        let resource = entry(document, key).child("Post").with("PostingModeOperational", false);
        Self { method: Method::POST, resource, fields: None }
    }

    pub(crate) fn unpost(document: &str, key: Uuid) -> Self {
        Self { method: Method::POST, resource: entry(document, key).child("Unpost"), fields: None }
    }

    /// Returns the entry as 1C stored it, where fields were written and 1C shows the result.
    pub(crate) async fn send(self, client: &Client) -> Result<Option<Json>, Failure> {
        let http = &client.0.http;
        let url = http.root.url(&self.resource.with("$format", "json"));
        let mut request = http.request(self.method, &url)?;
        let Some(fields) = self.fields else {
            http.expect_no_page(http.submit(request).await?).await?;
            return Ok(None);
        };
        let body = Json::from(fields.clone()).to_string();
        attach(&mut request, HeaderValue::from_static("application/json"), body.into_bytes());
        let response = http.submit(request).await?;
        if response.status() == 204 {
            return Ok(None);
        }
        let stored = read_entry(http, response).await?;
        if let Some(field) = first_cut(fields, &stored) {
            let key = stored["Ref_Key"].as_str();
            tracing::warn!(key, field, "1C stored only the beginning of a string that is too long");
        }
        Ok(Some(stored))
    }

    pub(crate) async fn send_for_key(self, client: &Client) -> Result<Uuid, Failure> {
        let stored = self.send(client).await?;
        stored.as_ref().and_then(key_of).ok_or_else(|| Failure {
            error: Error::new(Kind::Failed, "1C did not say which Ref_Key the new entry has"),
            has_ended: true,
        })
    }
}

pub(crate) fn entry(object: &str, key: Uuid) -> Resource {
    Resource::new(&format!("{object}(guid'{key}')"))
}

pub(crate) fn attach(request: &mut Request, content_type: HeaderValue, body: Vec<u8>) {
    let headers = request.headers_mut();
    headers.insert(CONTENT_TYPE, content_type);
    headers.insert(CONTENT_LENGTH, body.len().into());
    *request.body_mut() = Some(body.into());
}

/// Status 200 alone proves nothing: a maintenance page has it too.
pub(crate) async fn read_entry(http: &Http, mut response: Response) -> Result<Json, Failure> {
    let mut body = Vec::new();
    http.read_into(&mut body, &mut response, MAX_ENTRY_BYTES).await?;
    let entry = Message::new(&body).json().ok();
    entry.filter(|entry| key_of(entry).is_some()).ok_or_else(|| {
        if is_page(&body) {
            return Failure::of_reply(response.status().as_u16(), &body);
        }
        // It is not quoted, because it may be the beginning of an entry.
        let error = Error::new(Kind::Unavailable, "the reply is cut short, or is not an entry");
        Failure { error, has_ended: false }
    })
}

fn key_of(entry: &Json) -> Option<Uuid> {
    Uuid::try_parse(entry.get("Ref_Key")?.as_str()?).ok()
}

/// A field of which 1C kept only the beginning.
fn first_cut<'a>(sent: &'a Fields, stored: &Json) -> Option<&'a str> {
    sent.iter().find_map(|(name, sent)| match (sent, &stored[name]) {
        (Json::String(sent), Json::String(stored)) => {
            let is_date = chrono::DateTime::parse_from_rfc3339(sent).is_ok();
            let lost = sent.strip_prefix(stored.as_str())?.trim();
            (!stored.is_empty() && !lost.is_empty() && !is_date).then_some(name.as_str())
        }
        (Json::Array(sent), Json::Array(stored)) => {
            sent.iter().zip(stored).find_map(|(sent, stored)| first_cut(sent.as_object()?, stored))
        }
        _ => None,
    })
}
