//! Outputs for everything that has no integration of its own.
//!
//! A [`Webhook`] posts changed rows as JSON. A [`Command`] runs a program, and tells it which
//! commits are new. Both are [`Handler`](onecdc_core::handler::Handler)s.

mod command;
mod program;
mod webhook;

use chrono::{DateTime, SecondsFormat};
use onecdc_core::ledger::Stamp;

pub use command::Command;
pub use webhook::{Webhook, WebhookBuilder};

/// In UTC and of one length, so that stamps sort as text too.
fn stamp_text(stamp: Stamp) -> String {
    let time = DateTime::from_timestamp_micros(stamp.0).unwrap_or_default();
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}
