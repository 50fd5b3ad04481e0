//! Outputs for everything that has no integration of its own.
//!
//! A [`Webhook`] posts changed rows as JSON. A [`Command`] runs a program, and tells it which
//! commits are new. Both are [`Handler`](onecdc_core::handler::Handler)s.

mod command;
mod program;
mod secrets;
mod tail;
mod webhook;

pub use command::Command;
pub use webhook::{Webhook, WebhookBuilder};
