//! Messages on their way into 1C.

use async_trait::async_trait;

use crate::Error;

/// Where in 1C the messages of an inbox go: an object, or an HTTP service.
#[async_trait]
pub trait Recipient: Send + Sync {
    /// Makes one attempt.
    ///
    /// `Ok`: 1C itself said that the message is applied. Anything else, cancellation included: it
    /// may be applied in whole or in part, so applying it again must do no harm.
    async fn deliver(&self, message: Message<'_>) -> Result<(), Undelivered>;
}

/// One message of a queue.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Message<'a> {
    /// What its sender calls it.
    pub id: Option<&'a str>,
    /// Its media type, if its sender gave one.
    pub content_type: Option<&'a str>,
    /// Its content.
    pub body: &'a [u8],
}

impl<'a> Message<'a> {
    /// A message with no id and no media type.
    pub fn new(body: &'a [u8]) -> Self {
        Self { id: None, content_type: None, body }
    }

    /// The body as JSON, with exact numbers. 1C and Windows tools put a byte order mark first.
    pub fn json(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::from_slice(self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.body))
    }
}

/// Why an attempt failed, which decides what happens to the message.
#[derive(Debug, Clone)]
pub enum Undelivered {
    /// The fault is not the message's own, as in an outage. Try again, for as long as it takes.
    Passing(Error),
    /// Likewise, but 1C may still be working on the attempt, and could undo a later message.
    Lost(Error),
    /// The fault may or may not be the message's own. Try again, a few times.
    Doubtful(Error),
    /// The message cannot be applied as it is.
    Lasting(Error),
}
