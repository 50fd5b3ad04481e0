//! onecdc as a library: [`Settings`] in, a running [`Installation`] out.
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! Each integration is a cargo feature, and all are on by default: `marts`, `clickhouse`,
//! `rabbitmq`, `hooks` (webhooks and commands), `imports`, `monitor` and `alerts`. Settings that need
//! a missing one are refused. The log goes through `tracing`.

// The shared code serves every integration.
#![cfg_attr(
    not(all(
        feature = "alerts",
        feature = "clickhouse",
        feature = "hooks",
        feature = "imports",
        feature = "marts",
        feature = "monitor",
        feature = "rabbitmq"
    )),
    allow(unused)
)]

mod bases;
pub mod doctor;
mod erasure;
mod handlers;
#[cfg(feature = "imports")]
mod imports;
#[cfg(feature = "rabbitmq")]
mod inboxes;
mod installation;
#[cfg(feature = "monitor")]
mod monitoring;
mod parts;
mod queries;
mod run;
mod settings;
mod settings_reload;
mod signals;
mod views;

pub use bases::Base;
pub use handlers::handler_fn;
pub use installation::Installation;
pub use onecdc_core::{Error, Kind, Result, handler};
pub use onecdc_query::language;
#[doc(hidden)]
pub use onecdc_query::odata_name;
pub use onecdc_runtime::CancellationToken;
pub use parts::Replication;
pub use queries::Queries;
pub use run::run;
pub use settings::Settings;
#[doc(hidden)]
pub use settings::{USUAL_FILE, environment::text as variable, values::DateSpan};
pub use settings_reload::ask_for_reload;
pub use signals::stop_on_signal;
