//! For the crates of onecdc that keep tables of their own beside the replica. It shows the
//! driver's types, and so may change in any release.

use onecdc_core::Result;
use sqlx::AssertSqlSafe;

use crate::Database;
use crate::database::migrations::Component;

pub use crate::connection::SETTINGS;
pub use crate::failure::{explain, session_changed};
pub use crate::replica::followed::{Images, MAX_IMAGES};
pub use crate::schema::{identifier, literal};

#[doc(hidden)]
impl Database {
    /// A statement in which `@.` stands for the schema of the job queue.
    pub fn sql(&self, template: &'static str) -> AssertSqlSafe<String> {
        self.queue().sql(template)
    }

    /// Runs those of a component's scripts that have not run yet, with `@.` as in
    /// [`Database::sql`]. Scripts may be added at the end, but never edited.
    pub async fn migrate(
        &self,
        name: &'static str,
        scripts: &'static [&'static str],
    ) -> Result<()> {
        self.migrate_component(&Component { name, scripts }).await
    }
}
