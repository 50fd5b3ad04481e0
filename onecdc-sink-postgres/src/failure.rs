//! What PostgreSQL's errors mean for us.

use onecdc_core::{Error, Kind, Result};
use sqlx::postgres::PgDatabaseError;

pub(crate) const LOCK_NOT_AVAILABLE: &str = "55P03";
pub(crate) const HAS_DEPENDENTS: &str = "2BP01";
pub(crate) const CANNOT_CONNECT_NOW: &str = "57P03";
/// The routine that is named in the errors of our own relay.
pub(crate) const RELAY: &str = "onecdc relay";

pub(crate) const CHECK_THE_SERVER: &str =
    "Check the database's URL, and that the server is running";
pub(crate) const NEEDS_SESSIONS: &str = "onecdc needs whole sessions: connect directly, or through \
    a pooler in session mode (pool_mode = session in PgBouncer)";

pub(crate) trait Explain<T> {
    /// Turns the driver's error into ours.
    fn explain(self) -> Result<T>;
}

impl<T> Explain<T> for sqlx::Result<T> {
    fn explain(self) -> Result<T> {
        self.map_err(explain)
    }
}

pub(crate) fn code(error: &sqlx::Error) -> String {
    error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into_owned()
}

/// `None` unless the server, or the relay in its place, has answered.
pub(crate) fn details(error: &sqlx::Error) -> Option<&PgDatabaseError> {
    error.as_database_error()?.try_downcast_ref()
}

/// Keeps PostgreSQL's message but not its detail, which quotes rows.
pub fn explain(error: sqlx::Error) -> Error {
    let unavailable = |cause: &str, remedy: &str| {
        Error::new(Kind::Unavailable, format!("PostgreSQL is unavailable: {cause}"))
            .with_remedy(remedy)
    };
    let words = match (details(&error), &error) {
        (Some(ours), _) if ours.routine() == Some(RELAY) => {
            return unavailable(ours.message(), ours.hint().unwrap_or_default());
        }
        (Some(details), _) => details.message(),
        (None, sqlx::Error::PoolTimedOut) => {
            return unavailable("no connection could be had in time", CHECK_THE_SERVER);
        }
        (None, other) => return unavailable(&other.to_string(), CHECK_THE_SERVER),
    };
    let with = |kind| Error::new(kind, format!("PostgreSQL: {words}"));
    let code = code(&error);
    let is_about_staging = words.contains("onecdc_staged");
    match code.as_str() {
        // The session is not the one that we set up. A new connection starts afresh.
        "26000" | "34000" | "42P05" => with(Kind::Unavailable).with_remedy(NEEDS_SESSIONS),
        "42P01" | "42P07" if is_about_staging => {
            with(Kind::Unavailable).with_remedy(NEEDS_SESSIONS)
        }
        // A table or column has been dropped, renamed or retyped under us.
        "42P01" | "42703" | "42804" | "42883" => with(Kind::Stale),
        "28000" | "28P01" => {
            with(Kind::Denied).with_remedy("Check the database's user and password")
        }
        "3D000" => with(Kind::Config).with_remedy("Create the database, or correct its URL"),
        "42501" => with(Kind::Denied).with_remedy(
            "The user must own the schema and its tables, and have TEMPORARY on the database",
        ),
        "53200" => with(Kind::Unavailable).with_remedy(
            "A packet locks about 9 objects for each table that it touches: raise \
             max_locks_per_transaction",
        ),
        LOCK_NOT_AVAILABLE => with(Kind::Unavailable)
            .with_remedy("A long query keeps the table from being altered: let it end, or end it"),
        // Bad data, a broken constraint, a row or key too large, a trigger's exception.
        "54000" | "P0001" => with(Kind::BadEntry),
        _ if code.starts_with("22") || code.starts_with("23") => with(Kind::BadEntry),
        _ => with(Kind::Unavailable),
    }
}

/// The error of work that finds itself in another session than the one that it set up.
pub fn session_changed() -> Error {
    Error::new(Kind::Unavailable, "the connection was given another session of PostgreSQL")
        .with_remedy(NEEDS_SESSIONS)
}
