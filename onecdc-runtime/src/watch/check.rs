//! One look at one object: what its steps share.

use std::sync::Arc;
use std::time::Duration;

use chrono::NaiveDateTime;
use futures::TryStreamExt;
use onecdc_core::ledger::Lease;
use onecdc_core::watch::{Grouping, Slice, WatchStore};
use onecdc_core::{Inventory, Metadata, Object, Period, Result};

use super::window::{Calendar, Window};
use crate::{NodeReport, Source};

/// What one request lists, or adds up. The replica's side of a window is held in memory.
pub(super) const ROWS_PER_LISTING: u64 = 30_000;
pub(super) const ROWS_PER_TOTAL: u64 = 200_000;
const READING_PER_TURN: Duration = Duration::from_secs(10);

/// A source whose ledger has all that watching needs.
#[derive(Clone, Copy)]
pub(super) struct Watched<'a> {
    pub(super) source: &'a Source,
    pub(super) inventory: &'a dyn Inventory,
    pub(super) store: &'a dyn WatchStore,
}

pub(super) struct Check<'a> {
    pub(super) watched: Watched<'a>,
    pub(super) lease: Lease,
    pub(super) metadata: Arc<Metadata>,
    pub(super) object: Arc<Object>,
    pub(super) is_sweep: bool,
    /// Those in which a changed document may have movements to read.
    pub(super) registers: Vec<Arc<Object>>,
    /// `None` if no other object is waiting for its turn.
    pub(super) allowance: Option<Allowance>,
    /// The allowance ran out.
    pub(super) is_unfinished: bool,
    /// Counts what it commits.
    pub(super) report: &'a mut NodeReport,
}

/// Ends a turn that has read changes for long, so that the other objects get theirs.
pub(super) struct Allowance {
    /// For how long 1C had been busy when the turn began.
    began: Duration,
    reading: Duration,
}

impl Allowance {
    pub(super) fn new(source: &Source) -> Self {
        Self { began: source.base.busy_for(), reading: Duration::ZERO }
    }

    /// The next turn must list all again, so reading gets at least as much time as listing took.
    pub(super) fn is_spent(&self, busy_for: Duration) -> bool {
        self.reading > READING_PER_TURN.max((busy_for - self.began).saturating_sub(self.reading))
    }

    pub(super) fn spend(&mut self, reading: Duration) {
        self.reading += reading;
    }
}

impl<'a> Check<'a> {
    /// A poll, with no limit on its time.
    pub(super) fn new(
        watched: Watched<'a>,
        lease: Lease,
        metadata: Arc<Metadata>,
        object: Arc<Object>,
        registers: Vec<Arc<Object>>,
        report: &'a mut NodeReport,
    ) -> Self {
        Self {
            watched,
            lease,
            metadata,
            object,
            is_sweep: false,
            registers,
            allowance: None,
            is_unfinished: false,
            report,
        }
    }

    pub(super) fn groupings(&self) -> Vec<Grouping> {
        Grouping::all(&self.object, self.metadata.rules())
    }

    /// The own rows in `period` that exist, flagged or not.
    pub(super) async fn stored_rows(&self, period: Period) -> Result<u64> {
        let (slice, columns) = (Slice::from(period), [self.object.table().owner[0]]);
        let batches = self.watched.inventory.own_rows(&self.object, &slice, &columns);
        batches.try_fold(0, |count, rows| async move { Ok(count + rows.len() as u64) }).await
    }

    /// The windows of a dated object, oldest first.
    pub(super) async fn windows(
        &self,
        date: usize,
        period: Period,
        since: Option<NaiveDateTime>,
    ) -> Result<Vec<Window>> {
        let (slice, columns) = (Slice::from(period), [date]);
        let mut calendar = Calendar::new(period, since);
        let mut batches = self.watched.inventory.own_rows(&self.object, &slice, &columns);
        while let Some(rows) = batches.try_next().await? {
            let dates = rows.iter().filter_map(|row| row.values[0].as_date_time());
            dates.for_each(|date| calendar.count(date));
        }
        let has_totals = !self.groupings().is_empty();
        Ok(calendar.windows(if has_totals { ROWS_PER_TOTAL } else { ROWS_PER_LISTING }))
    }
}
