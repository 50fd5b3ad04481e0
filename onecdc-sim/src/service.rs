//! The HTTP services of a base, which a test supplies as closures.

use std::sync::Arc;

use bytes::Bytes;

use crate::base::Base;
use crate::dispatch::Call;
use crate::reply::{Reply, TEXT};

pub(crate) type Service = Arc<dyn Fn(&ServiceCall) -> (u16, String) + Send + Sync>;

/// A `POST` to an HTTP service.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServiceCall {
    /// The `Idempotency-Key` header.
    pub idempotency_key: Option<String>,
    /// The `Content-Type` header.
    pub content_type: Option<String>,
    /// The body.
    pub body: Bytes,
}

/// The base is not locked meanwhile, so a service can write to it.
pub(crate) fn perform(base: &Base, call: &Call) -> Reply {
    let service = base.lock().services.get(&call.target.line).cloned();
    let Some(service) = service else { return Reply::html(404, "404 Not Found") };
    let (status, body) = service(&ServiceCall {
        idempotency_key: call.idempotency_key.clone(),
        content_type: call.content_type.clone(),
        body: call.body.clone(),
    });
    Reply::new(status, TEXT, body)
}
