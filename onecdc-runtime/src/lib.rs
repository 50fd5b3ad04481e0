//! Drives the feeds, loads and jobs of onecdc. It knows neither which source nor which database.
//!
//! A [`Runtime`] takes a job queue and any number of [`Source`]s, each a
//! [`ChangeSource`](onecdc_core::ChangeSource) with the [`Ledger`](onecdc_core::ledger::Ledger) of
//! its replica. Identical runtimes in several processes share the work through those.
//!
//! ```no_run
//! use std::sync::Arc;
//! use std::time::SystemTime;
//!
//! use onecdc_core::state::StateLedger;
//! use onecdc_core::{ChangeSource, NodeName, Sink};
//! use onecdc_runtime::{CancellationToken, Runtime, Settings};
//!
//! # async fn replicate(base: Arc<dyn ChangeSource>, sink: Arc<dyn Sink>) {
//! let ledger = Arc::new(StateLedger::durable(sink, SystemTime::now));
//! let mut settings = Settings::default();
//! settings.nodes.push(NodeName::new("ДляODATA", "CDC"));
//!
//! let mut runtime = Runtime::new(ledger.queue());
//! runtime.add_source("trade", base, ledger, settings);
//! runtime.run(&CancellationToken::new()).await;
//! # }
//! ```

mod another_base;
mod compat;
mod extract;
mod feed;
mod follower;
mod hours;
mod lease;
mod load;
mod maintenance;
mod metadata;
mod metadata_cache;
mod meter;
mod observer;
mod operations;
mod polls;
mod privacy;
mod probe;
mod reload;
mod repair;
mod report;
mod reread;
mod retry;
mod routines;
mod runs;
mod runtime;
mod schedule;
mod source;
mod supervisor;
mod sync;
mod totals;
mod verify;
mod watch;
mod workers;
mod writer;

pub use chrono_tz::Tz;
pub use compat::*;
pub use extract::{Call, Extract, Template};
pub use follower::{CaughtUp, Follower};
pub use hours::Hours;
pub use load::{Load, missing_subconto};
pub use observer::{Observation, Observer, Stage};
pub use onecdc_core::Pattern;
pub use privacy::{Privacy, Rule};
pub use reload::Reload;
pub use repair::{Comparison, Depth};
pub use report::{Ending, NodeReport, SyncOptions};
pub use routines::{Routine, RunContext};
pub use runtime::Runtime;
pub use schedule::Schedule;
pub use source::{Settings, Source};
pub use sync::Report;
pub use tokio_util::sync::CancellationToken;
pub use totals::{Sums, TotalsDifference, TotalsVerdict, missing_totals};
pub use verify::{Counts, Difference, Example, Verdict};
pub use watch::Estimate;
pub use workers::Runner;
#[doc(hidden)]
pub use {meter::Meter, retry::unless_stopped, supervisor::supervise};
