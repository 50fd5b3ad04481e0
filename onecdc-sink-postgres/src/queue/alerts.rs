//! `onecdc_alert_state`, and the messages in `onecdc_alerts`.

use std::time::Duration;

use chrono::{DateTime, Utc};
use onecdc_core::Result;
use serde_json::Value as Json;

use crate::Database;
use crate::failure::Explain;
use crate::sql::storable;

/// What all processes know of the problems.
#[derive(Debug)]
pub struct TrackedProblems {
    version: i64,
    /// As they were last stored.
    pub problems: Json,
    /// The clock that all processes share.
    pub now: DateTime<Utc>,
}

/// A message that this process has taken to send.
#[derive(Debug)]
pub struct TakenAlert {
    number: i64,
    /// As it was stored.
    pub message: Json,
    /// How often it has been taken, this time included.
    pub attempts: i32,
}

#[doc(hidden)]
impl Database {
    pub async fn alert_state(&self) -> Result<TrackedProblems> {
        let state = self.queue().rows("select version, problems, now() from @.onecdc_alert_state");
        let (version, problems, now) = state.fetch_one(self.pool()).await.explain()?;
        Ok(TrackedProblems { version, problems, now })
    }

    /// Stores the problems and queues the messages together, unless another process has replaced
    /// `read` meanwhile.
    pub async fn replace_alert_state(
        &self,
        read: &TrackedProblems,
        problems: Json,
        messages: Json,
    ) -> Result<()> {
        let replace = self.queue().query(
            "with replaced as (
                update @.onecdc_alert_state set version = version + 1, problems = $2
                where version = $1 returning 1
             )
             insert into @.onecdc_alerts (message)
             select message
             from replaced, jsonb_array_elements($3) with ordinality as each (message, place)
             order by place",
        );
        let replace = replace.bind(read.version).bind(problems).bind(messages);
        replace.execute(self.pool()).await.map(drop).explain()
    }

    /// Takes the oldest message that is not delivered, if it is due or its sender has died. So an
    /// all-clear never overtakes its alert.
    pub async fn take_alert(&self, term: Duration) -> Result<Option<TakenAlert>> {
        // A statement sees one list of sessions, which lacks a rival that has connected since. So
        // the row must still be as this statement first saw it.
        let take = self.queue().rows(
            "update @.onecdc_alerts
             set sender = $1, due_at = now() + make_interval(secs => $2), attempts = attempts + 1
             where delivered_at is null and (number, attempts) = (
                select number, attempts from @.onecdc_alerts where delivered_at is null
                order by number limit 1
             ) and (
                due_at <= now() or sender = $1 or sender is not null
                    and not exists (select from pg_stat_activity where application_name = sender)
             )
             returning number, message, attempts",
        );
        let take = take.bind(self.worker()).bind(term.as_secs_f64());
        let taken = take.fetch_optional(self.pool()).await.explain()?;
        Ok(taken.map(|(number, message, attempts)| TakenAlert { number, message, attempts }))
    }

    /// Also deletes the messages that have outlived their retention.
    pub async fn note_alert_delivered(&self, alert: &TakenAlert) -> Result<()> {
        let note = self.queue().query(
            "with pruned as (
                delete from @.onecdc_alerts where delivered_at < now() - make_interval(secs => $2)
             )
             update @.onecdc_alerts set delivered_at = now(), error = null where number = $1",
        );
        let note = note.bind(alert.number).bind(self.0.retention.map(|it| it.as_secs_f64()));
        note.execute(self.pool()).await.map(drop).explain()
    }

    pub async fn postpone_alert(
        &self,
        alert: &TakenAlert,
        error: &str,
        pause: Duration,
    ) -> Result<()> {
        let postpone = self.queue().query(
            "update @.onecdc_alerts
             set sender = null, error = $3, due_at = now() + make_interval(secs => $4)
             where number = $1 and attempts = $2 and delivered_at is null",
        );
        let postpone = postpone.bind(alert.number).bind(alert.attempts);
        let postpone = postpone.bind(storable(error)).bind(pause.as_secs_f64());
        postpone.execute(self.pool()).await.map(drop).explain()
    }

    /// How many messages wait behind a failure, and that failure.
    pub async fn undelivered_alerts(&self) -> Result<Option<(i64, String)>> {
        let waiting = self.queue().rows(
            "select count(*) over (), error from @.onecdc_alerts where delivered_at is null
             order by number limit 1",
        );
        let waiting: Option<(i64, Option<String>)> =
            waiting.fetch_optional(self.pool()).await.explain()?;
        Ok(waiting.and_then(|(count, error)| Some((count, error?))))
    }
}
