//! What PostgreSQL's errors mean for us.

use onecdc_core::{Error, Kind, Result};

pub(crate) const LOCK_NOT_AVAILABLE: &str = "55P03";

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

/// Keeps PostgreSQL's message but not its detail, which quotes rows.
pub fn explain(error: sqlx::Error) -> Error {
    let Some(words) = error.as_database_error().map(|error| error.message()) else {
        let cause = match error {
            sqlx::Error::PoolTimedOut => "no connection could be had in time".to_owned(),
            other => other.to_string(),
        };
        return Error::new(Kind::Unavailable, format!("PostgreSQL is unavailable: {cause}"))
            .with_remedy("Check the database's URL, and that the server is running");
    };
    let with = |kind| Error::new(kind, format!("PostgreSQL: {words}"));
    let code = code(&error);
    let is_about_staging = words.contains("onecdc_staged");
    match code.as_str() {
        "26000" | "42P05" => with(Kind::Rejected).with_remedy(POOLER),
        "42P01" if is_about_staging => with(Kind::Rejected).with_remedy(POOLER),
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

const POOLER: &str = "onecdc needs whole sessions: connect directly, or through a pooler in \
                      session mode, not transaction mode";
