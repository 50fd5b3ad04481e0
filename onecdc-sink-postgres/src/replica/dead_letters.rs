//! `onecdc_dead_letters`, as operators see it.

use chrono::{DateTime, Utc};
use onecdc_core::{Key, Result};
use serde::Serialize;
use sqlx::types::Json;

use crate::Replica;
use crate::failure::Explain;

/// A dead letter that is still open.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StoredLetter {
    /// Its number within its replica.
    pub id: i64,
    /// Its entry. The key has no parts if it could not be read.
    pub key: Key,
    /// Why it was parked.
    pub cause: String,
    /// The packet that last carried it; 0 for a page.
    pub message_no: i64,
    /// When it was last parked.
    pub parked_at: DateTime<Utc>,
    /// When it was first parked.
    pub first_parked_at: DateTime<Utc>,
}

impl Replica {
    /// The open dead letters, oldest first.
    pub async fn dead_letters(&self) -> Result<Vec<StoredLetter>> {
        let open = self.schema.rows(
            "select id, object, key, cause, message_no, parked_at,
                coalesce(first_parked_at, parked_at)
             from @.onecdc_dead_letters where closed_at is null order by id",
        );
        let letter = |(id, object, Json(parts), cause, message_no, parked_at, first_parked_at)| {
            let key = Key { object, parts };
            StoredLetter { id, key, cause, message_no, parked_at, first_parked_at }
        };
        Ok(open.fetch_all(self.pool()).await.explain()?.into_iter().map(letter).collect())
    }

    /// A dead letter's XML, if it has any.
    pub async fn evidence(&self, letter: i64) -> Result<Option<String>> {
        let xml = self.schema.scalar("select xml from @.onecdc_dead_letters where id = $1");
        Ok(xml.bind(letter).fetch_optional(self.pool()).await.explain()?.flatten())
    }

    /// Closes dead letters without storing their entries.
    pub async fn drop_dead_letters(&self, letters: &[i64]) -> Result<()> {
        let close = self.schema.query(
            "update @.onecdc_dead_letters set closed_at = now() where id = any($1) and closed_at is null",
        );
        close.bind(letters).execute(self.pool()).await.map(drop).explain()
    }
}
