//! The rows of `onecdc_notices`.

use chrono::{DateTime, Utc};
use onecdc_core::Result;
use serde::Serialize;

use crate::Database;
use crate::failure::Explain;
use crate::sql::storable;

/// How many of one owner's notices are listed.
const MOST_LISTED: i64 = 20;

/// Something that needs a person, while the handler or import that found it goes on.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Notice {
    /// The handler, or `imports.<name>`.
    pub owner: String,
    /// What is wrong, and what to do.
    pub message: String,
    /// When it was first said.
    pub raised_at: DateTime<Utc>,
    /// How many notices its owner has, listed or not.
    pub total_of_owner: u64,
}

impl Database {
    /// The 20 oldest notices of each owner that nobody has dismissed.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        let notices = self.queue().rows::<(_, _, _, i64)>(
            "select owner, message, raised_at, total from (
                select *, count(*) over (partition by owner) as total,
                    row_number() over (partition by owner order by raised_at, subject) as place
                from @.onecdc_notices where not is_dismissed
             ) as ranked where place <= $1 order by owner, place",
        );
        let notices = notices.bind(MOST_LISTED).fetch_all(self.pool()).await.explain()?;
        let notice = |(owner, message, raised_at, total)| Notice {
            owner,
            message,
            raised_at,
            total_of_owner: total as u64,
        };
        Ok(notices.into_iter().map(notice).collect())
    }

    /// The subjects of one owner's notices that nobody has dismissed.
    #[doc(hidden)]
    pub async fn notice_subjects(&self, owner: &str) -> Result<Vec<String>> {
        let subjects = self
            .queue()
            .scalar("select subject from @.onecdc_notices where owner = $1 and not is_dismissed");
        subjects.bind(owner).fetch_all(self.pool()).await.explain()
    }

    /// Keeps this message on the subject, or withdraws the notice.
    #[doc(hidden)]
    pub async fn set_notice(
        &self,
        owner: &str,
        subject: &str,
        message: Option<&str>,
    ) -> Result<()> {
        let schema = self.queue();
        let Some(message) = message else {
            let withdraw = schema
                .query("delete from @.onecdc_notices where owner = $1 and subject_hash = md5($2)");
            let withdraw = withdraw.bind(owner).bind(subject);
            return withdraw.execute(self.pool()).await.map(drop).explain();
        };
        let raise = schema.query(
            "insert into @.onecdc_notices as stored (owner, subject_hash, subject, message)
             values ($1, md5($2), $2, $3)
             on conflict (owner, subject_hash) do update
             set message = excluded.message, raised_at = now(), is_dismissed = false
             where stored.message <> excluded.message",
        );
        let raise = raise.bind(owner).bind(subject).bind(storable(message));
        if raise.execute(self.pool()).await.explain()?.rows_affected() > 0 {
            tracing::warn!("{owner}: {message}");
        }
        Ok(())
    }
}
