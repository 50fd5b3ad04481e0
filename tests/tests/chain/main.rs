//! Many bases from one file: schedules, reloads, extracts and personal data.

#[cfg(unix)]
mod crashes;
mod extracts;
mod isolation;
mod manual;
mod privacy;
mod reloads;
mod schedules;
mod settings;
mod shops;
