//! For crates that keep tables of their own beside the replica.

use onecdc_core::{Error, Result};
use sqlx::AssertSqlSafe;

use crate::failure::Explain;
use crate::migrations::{self, Component};
use crate::{Database, failure, schema};

/// A name, quoted.
pub fn identifier(name: &str) -> String {
    schema::identifier(name)
}

/// A text, quoted.
pub fn literal(text: &str) -> String {
    schema::literal(text)
}

/// The driver's error, with what it means and what to do.
pub fn explain(error: sqlx::Error) -> Error {
    failure::explain(error)
}

impl Database {
    /// A statement in which `@.` stands for the schema of the job queue.
    pub fn sql(&self, template: &'static str) -> AssertSqlSafe<String> {
        self.0.queue_schema.sql(template)
    }

    /// Runs those of a component's scripts that have not run yet, with `@.` as in
    /// [`Database::sql`]. Scripts may be added at the end, but never edited.
    pub async fn migrate(
        &self,
        name: &'static str,
        scripts: &'static [&'static str],
    ) -> Result<()> {
        let mut connection = self.pool().acquire().await.explain()?;
        migrations::apply(&mut connection, &self.0.queue_schema, &Component { name, scripts }).await
    }
}
