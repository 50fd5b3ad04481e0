//! Messages that are entries of one object.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use onecdc_core::delivery::{Message, Recipient, Undelivered};
use onecdc_core::{ChangeSource, Error, Key, Kind, Lookup, Object, Result, Shape};
use tokio::sync::Mutex;
use uuid::Uuid;

use super::judge;
use super::payload::{self, Payload};
use crate::Client;
use crate::failure::NO_SUCH_ENTRY;
use crate::write::{Write, entry, read_entry};

/// Writing and posting are two requests, so the document can be ahead of its movements.
const UNPOSTED: &str = "written, but not posted";

/// 1C ignores a field that it no longer has, so an old definition would let values vanish.
const DEFINITION_LIFE: Duration = Duration::from_secs(60 * 60);
/// A stream of bad messages may keep 1C busy with `$metadata` for one part in this many.
const REST_PER_FETCH: u32 = 5;

/// Writes each message as an entry of a catalog, document type or the like.
///
/// The message is the entry as JSON. It carries its `Ref_Key`, so a repeat changes the entry
/// instead of creating a twin.
pub struct ObjectRecipient {
    client: Client,
    name: String,
    posts: bool,
    definition: Mutex<Option<Definition>>,
    /// Whether this 1C was seen to give a new entry a key of its own.
    replaces_keys: AtomicBool,
}

struct Definition {
    object: Result<Arc<Object>>,
    fetched_at: Instant,
    took: Duration,
}

impl ObjectRecipient {
    /// A recipient that writes to `object`, named as in 1C or as in the database.
    pub fn new(client: &Client, object: &str) -> Self {
        Self {
            client: client.clone(),
            name: object.to_owned(),
            posts: false,
            definition: Mutex::default(),
            replaces_keys: AtomicBool::new(false),
        }
    }

    /// Posts each document too, or unposts it if the message clears `Posted` or sets `DeletionMark`.
    #[must_use]
    pub fn posting(self, posts: bool) -> Self {
        Self { posts, ..self }
    }

    /// The object's definition. It is fetched anew if it is old, and after a rest if it `is_doubted`
    /// or could not be used.
    async fn object(&self, is_doubted: bool) -> Result<Arc<Object>> {
        let mut definition = self.definition.lock().await;
        if let Some(Definition { object, fetched_at, took }) = &*definition {
            let is_trusted = object.is_ok() && !is_doubted;
            let life = if is_trusted { DEFINITION_LIFE } else { *took * REST_PER_FETCH };
            if fetched_at.elapsed() < life {
                return object.clone();
            }
        }
        let start = Instant::now();
        let object = match self.client.metadata().await {
            // A rest after a timeout would outlast the outage.
            Err(error) if error.is_transient() => return Err(error),
            metadata => metadata.and_then(|metadata| self.usable(metadata.find(&self.name)?)),
        };
        let (fetched_at, took) = (Instant::now(), start.elapsed());
        *definition = Some(Definition { object: object.clone(), fetched_at, took });
        object
    }

    fn usable(&self, object: &Arc<Object>) -> Result<Arc<Object>> {
        let wrong = |what| Err(Error::new(Kind::Config, format!("{} {what}", object.name)));
        if object.shape != Shape::Item {
            return wrong("has no Ref_Key, so it takes messages only through an HTTP service");
        }
        if self.posts && object.class() != "Document" {
            return wrong("is not a document, so it cannot be posted");
        }
        Ok(object.clone())
    }

    async fn payload(&self, message: Message<'_>) -> Result<(Arc<Object>, Payload), Undelivered> {
        let (key, fields) = payload::parse(message).map_err(Undelivered::Lasting)?;
        let object = self.object(false).await.map_err(Undelivered::Passing)?;
        if let Ok(payload) = Payload::new(&object, key, &fields) {
            return Ok((object, payload));
        }
        // The message may be right, and the configuration newer than what we know of it.
        let object = self.object(true).await.map_err(Undelivered::Passing)?;
        let payload = Payload::new(&object, key, &fields).map_err(Undelivered::Lasting)?;
        Ok((object, payload))
    }

    async fn exists(&self, object: &Object, key: Uuid) -> Result<bool> {
        let http = &self.client.0.http;
        let resource = entry(&object.name, key).with("$select", "Ref_Key").with("$format", "json");
        let error = match http.query(&resource).await {
            Ok(response) => return Ok(read_entry(http, response).await.map(|_| true)?),
            Err(failure) => failure.error,
        };
        match (error.status(), error.code()) {
            (Some(404), Some(NO_SUCH_ENTRY)) => Ok(false),
            (Some(404), None) => {
                match self.client.lookup(object, &Key::new(object, [&key.into()])).await? {
                    Lookup::Found(_) => Ok(true),
                    Lookup::Gone => Ok(false),
                    Lookup::Unknown(error) => Err(error),
                }
            }
            _ => Err(error),
        }
    }

    async fn create(&self, object: &str, payload: &Payload) -> Result<(), Undelivered> {
        let refusal = |what: String| {
            Undelivered::Lasting(Error::new(Kind::Rejected, what).with_remedy(
                "A repeat would create a twin. Create entries through an HTTP service instead",
            ))
        };
        if self.replaces_keys.load(Relaxed) {
            return Err(refusal("this 1C does not keep the Ref_Key of a new entry".to_owned()));
        }
        match Write::create(object, &payload.fields).send_for_key(&self.client).await {
            Ok(key) if key == payload.key => Ok(()),
            Ok(key) => {
                self.replaces_keys.store(true, Relaxed);
                Err(refusal(format!("1C created the entry under a Ref_Key of its own, {key}")))
            }
            Err(failure) => Err(judge(&self.client, failure).await),
        }
    }

    async fn send(&self, write: Write<'_>) -> Result<(), Undelivered> {
        match write.send(&self.client).await {
            Ok(_) => Ok(()),
            Err(failure) => Err(judge(&self.client, failure).await),
        }
    }
}

#[async_trait]
impl Recipient for ObjectRecipient {
    async fn deliver(&self, message: Message<'_>) -> Result<(), Undelivered> {
        let (object, payload) = self.payload(message).await?;
        let (name, key) = (&object.name, payload.key);
        // What a second creation does is not documented, so look first.
        if self.exists(&object, key).await.map_err(Undelivered::Passing)? {
            // 1C will not mark a posted document for deletion.
            if self.posts && !payload.is_in_force {
                self.send(Write::unpost(name, key)).await?;
            }
            self.send(Write::update(name, key, &payload.fields)).await?;
        } else {
            self.create(name, &payload).await?;
        }
        if self.posts && payload.is_in_force {
            self.send(Write::post(name, key)).await.map_err(|undelivered| match undelivered {
                Undelivered::Lasting(error) => Undelivered::Lasting(error.within(UNPOSTED)),
                Undelivered::Doubtful(error) => Undelivered::Doubtful(error.within(UNPOSTED)),
                other => other,
            })?;
        }
        Ok(())
    }
}
