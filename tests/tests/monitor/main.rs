//! Setting up and watching: `doctor`, `init`, `record`, `status`, alerts, the monitor's page and its
//! metrics, and the handlers that are written in Python.

mod access;
mod alerts;
mod browser;
mod demo;
mod doctor;
mod metrics;
mod operating;
mod page;
mod python;
mod setup;
mod status;
mod versions;
mod watched;
