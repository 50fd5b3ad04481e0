//! The feed and full loads, through the real binary and a real PostgreSQL.

mod all_quirks;
mod bad_input;
mod changes_of_mind;
mod classes;
mod client_conformance;
mod conformance;
#[cfg(unix)]
mod connections;
mod database_settings;
mod database_url;
mod dead_letters;
mod deployment;
mod difficult_paging;
mod difficult_reading;
mod embedding;
mod field_reports;
mod formats;
mod gone;
mod jobs;
#[cfg(unix)]
mod leases;
mod less_to_read;
mod limits;
mod loads;
mod names;
mod namesakes;
mod paging;
#[cfg(unix)]
mod poolers;
#[cfg(unix)]
mod private_server;
mod python;
mod recorders;
mod recordings;
mod rules;
mod schema_changes;
mod settings;
#[cfg(unix)]
mod settings_reload;
mod support;
mod unfit;
mod verify;
mod watching;
mod watching_at_random;
