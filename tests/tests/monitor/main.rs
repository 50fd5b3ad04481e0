//! `onecdc status`, the monitor's page and its metrics.

mod access;
mod browser;
mod metrics;
mod page;
mod status;
mod watched;
