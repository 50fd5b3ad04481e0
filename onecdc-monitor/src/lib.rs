//! What operators see of onecdc, and what they can do to it.
//!
//! [`Operations`] reads the [`Status`] of all processes from their database, and acts on jobs and
//! dead letters. A [`Monitor`] serves both as a page, with Prometheus metrics and health checks.
//! [`Status::problems`] is what `onecdc status`, the page and [`Alerts`] all call trouble.

mod actions;
mod alerting;
mod alerts;
mod compat;
mod error_text;
mod guard;
mod history;
mod language;
mod metrics;
mod operations;
mod pages;
mod problems;
mod server;
mod site;
mod source_status;
mod status;

#[doc(hidden)]
pub use alerting::{alert_while_starting, keep_alerting};
pub use alerts::{Alert, AlertState, AlertedProblem, Alerts, Heartbeat, Receiver, TestOutcome};
pub use compat::*;
pub use operations::{MonitoredSource, Operations};
pub use problems::{Problem, Topic};
pub use server::Monitor;
pub use source_status::{Health, SourceStatus, WatchedNode};
pub use status::{HandlerState, ListedRoutine, Status};
