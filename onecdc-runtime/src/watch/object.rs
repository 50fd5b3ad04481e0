//! One watched object: its polls, its sweep, and what the ledger keeps of them.

use std::time::Duration;

use chrono::{DateTime, Datelike, Local, NaiveDateTime, TimeDelta, Utc};
use onecdc_core::ledger::ObjectState;
use onecdc_core::watch::WatchState;
use onecdc_core::{Count, Error, Kind, Period, Result, Shape};
use tokio::time::Instant;

use super::check::Check;
use super::schedule::{Candidate, Look};
use super::window::Window;
use crate::Settings;

/// A register with no date has no recent part. A larger one is only counted between sweeps.
pub(super) const MOST_UNDATED_ROWS: u64 = 20_000;
const LATELY: TimeDelta = TimeDelta::hours(1);
/// A window of a sweep that has failed is tried again after this many pauses between polls.
const POLLS_AFTER_FAILURE: u32 = 10;

pub(super) struct WatchedObject {
    pub(super) state: WatchState,
    /// What the ledger last said of its tables.
    pub(super) tables: ObjectState,
    polled: Option<Instant>,
    sweep_failed: Option<Instant>,
    /// The windows that its sweep has left, oldest first.
    unswept: Option<Vec<Window>>,
    /// The server refuses to filter it by date.
    is_read_whole: bool,
}

impl WatchedObject {
    pub(super) fn new(state: WatchState) -> Self {
        let polled = state.polled_at.and_then(|at| Instant::now().checked_sub(age(at)));
        let tables = ObjectState::default();
        Self { state, tables, polled, sweep_failed: None, unswept: None, is_read_whole: false }
    }

    /// Until then its first load is under way, or waits.
    pub(super) fn is_loaded(&self) -> bool {
        self.tables.loaded_ago.is_some()
    }

    pub(super) fn candidate(&self, settings: &Settings, may_sweep: bool) -> Candidate {
        let swept_ago = [self.state.swept_at.map(age), self.tables.loaded_ago];
        // Only a sweep ends its error, although a load may have mended the cause.
        let has_failed = self.state.sweep_error.is_some();
        let swept_ago = swept_ago.into_iter().flatten().min().unwrap_or_default();
        let swept_ago = if has_failed { swept_ago.max(settings.sweep) } else { swept_ago };
        let pause = settings.poll * POLLS_AFTER_FAILURE;
        let may_sweep = may_sweep && self.sweep_failed.is_none_or(|at| at.elapsed() >= pause);
        Candidate {
            polled: self.polled,
            poll_seconds: self.state.poll_seconds,
            has_lately_changed: self.state.changed_at.is_some_and(|at| Utc::now() - at < LATELY),
            sweep_overdue: swept_ago.checked_sub(settings.sweep).filter(|_| may_sweep),
        }
    }

    /// Makes the next sweep compare all time, whatever an earlier one has done.
    pub(super) fn forget_sweep(&mut self) {
        (self.state.sweep_began_at, self.state.swept_back_to, self.unswept) = (None, None, None);
    }

    /// Notes how a look ended, whatever it found.
    pub(super) fn looked(&mut self, look: Look, error: Option<&Error>) {
        let text = error.map(Error::to_string);
        match look {
            Look::Poll => {
                self.polled = Some(Instant::now());
                self.state.poll_error = text;
            }
            Look::Sweep => {
                self.sweep_failed = error.map(|_| Instant::now());
                self.state.sweep_error = text;
            }
        }
    }

    /// Leaves the object as it is for now, with no error.
    pub(super) fn pass(&mut self, look: Look) {
        self.state.poll_error = None;
        match look {
            Look::Poll => self.polled = Some(Instant::now()),
            Look::Sweep => self.sweep_failed = Some(Instant::now()),
        }
    }

    pub(super) async fn look(&mut self, check: &mut Check<'_>) -> Result<()> {
        let (source, object) = (check.watched.source, check.object.clone());
        match self.try_to_look(check).await {
            Err(error)
                if matches!(error.kind(), Kind::Rejected | Kind::Failed)
                    && error.status().is_some()
                    && self.date(check).is_some()
                    && !source.base.filters_by_date(&object).await? =>
            {
                self.forget_sweep();
                self.is_read_whole = true;
                self.try_to_look(check).await
            }
            outcome => outcome,
        }
    }

    async fn try_to_look(&mut self, check: &mut Check<'_>) -> Result<()> {
        let began = Utc::now();
        let (is_recent_compared, is_all_compared) = match self.date(check) {
            None => (true, self.compare_whole(check).await?),
            Some(date) if check.is_sweep => (false, self.sweep_window(check, date).await?),
            Some(date) => {
                let period = recent(check.watched.source.settings.recent);
                for window in check.windows(date, period, self.since(check)).await?.iter().rev() {
                    check.compare(window).await?;
                }
                (true, false)
            }
        };
        if check.is_unfinished {
            return Ok(());
        }
        if is_recent_compared {
            self.state.polled_at = Some(began);
        }
        if is_all_compared {
            self.state.swept_at = Some(self.state.sweep_began_at.unwrap_or(began));
            self.state.sweep_error = None;
            self.forget_sweep();
        }
        Ok(())
    }

    /// Tells whether it compared all the rows.
    async fn compare_whole(&self, check: &mut Check<'_>) -> Result<bool> {
        let (object, watched) = (check.object.clone(), check.watched);
        if object.shape != Shape::Item && !check.is_sweep {
            let stored = watched.inventory.live_rows(&object, Period::ALL).await?;
            if stored > MOST_UNDATED_ROWS {
                let counted = watched.source.base.count(&object, Period::ALL, Count::Live).await?;
                if counted.is_none_or(|counted| counted == stored) {
                    return Ok(false);
                }
            }
        }
        check.compare_rows(&Period::ALL.into(), false).await.map(|()| true)
    }

    /// Compares the newest window that is left. Tells whether it was the last.
    async fn sweep_window(&mut self, check: &mut Check<'_>, date: usize) -> Result<bool> {
        self.state.sweep_began_at.get_or_insert_with(Utc::now);
        let mut windows = match self.unswept.take() {
            Some(windows) => windows,
            None => {
                let left = Period { from: None, until: self.state.swept_back_to };
                check.windows(date, left, self.since(check)).await?
            }
        };
        if let Some(window) = windows.last() {
            check.compare(window).await?;
            if !check.is_unfinished {
                self.state.swept_back_to = window.period.from;
                windows.pop();
            }
        }
        Ok(self.unswept.insert(windows).is_empty())
    }

    fn date(&self, check: &Check<'_>) -> Option<usize> {
        check.object.date.filter(|_| !self.is_read_whole)
    }

    /// History that a load has yet to bring is no change.
    fn since(&self, check: &Check<'_>) -> Option<NaiveDateTime> {
        check.watched.source.settings.since.max(self.tables.since)
    }
}

/// From a midnight on, with no end: documents can be dated in the future.
pub(super) fn recent(length: Duration) -> Period {
    let back = TimeDelta::from_std(length).ok();
    let from = back.and_then(|back| Local::now().naive_local().checked_sub_signed(back));
    Period {
        from: from.filter(|from| from.year() >= 1).map(|from| from.date().into()),
        until: None,
    }
}

fn age(moment: DateTime<Utc>) -> Duration {
    (Utc::now() - moment).to_std().unwrap_or_default()
}
