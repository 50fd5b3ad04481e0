//! Looking whether a view's numbers pass the size at which ClickHouse wraps around.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use onecdc_core::Result;
use onecdc_core::handler::{TableName, Window};
use parking_lot::Mutex;

use super::view;
use crate::{Server, arithmetic};

/// A look reads all the numbers of a table, and a run can come every second. So a slower look than
/// this is followed by a pause.
const QUICK_LOOK: Duration = Duration::from_secs(1);
const PAUSE_IN_LOOKS: u32 = 100;
const REMEDY: &str = "Use toFloat64() in such a query, or follow a mart that rounds the columns \
    with the most digits after the point";

/// When each table is to be looked at.
#[derive(Default)]
pub(super) struct OverflowChecks(Mutex<HashMap<TableName, NextLook>>);

#[derive(Default)]
struct NextLook {
    is_needed: bool,
    not_before: Option<Instant>,
}

impl OverflowChecks {
    /// Notes that the table may have passed its size, or come back under it.
    pub(super) fn request(&self, table: &TableName) {
        self.0.lock().entry(table.clone()).or_default().is_needed = true;
    }

    pub(super) fn is_due(&self, table: &TableName) -> bool {
        let has_rested = |look: &NextLook| look.not_before.is_none_or(|at| at <= Instant::now());
        self.0.lock().get(table).is_some_and(|look| look.is_needed && has_rested(look))
    }

    /// Keeps a notice for each column that passes the size.
    pub(super) async fn report(
        &self,
        server: &Server,
        table: &TableName,
        window: &Window,
    ) -> Result<()> {
        let (prefix, began) = (arithmetic::subject_prefix(table), Instant::now());
        let found = arithmetic::wrapping_columns(server, &view::name(table), REMEDY).await;
        let took = began.elapsed();
        let not_before = (took > QUICK_LOOK).then(|| began + took * PAUSE_IN_LOOKS);
        self.0.lock().insert(table.clone(), NextLook { is_needed: true, not_before });
        let found = found?;
        for subject in window.notices().await? {
            let column = subject.strip_prefix(&prefix);
            if column.is_some_and(|column| found.iter().all(|(name, _)| name != column)) {
                window.withdraw_notice(&subject).await?;
            }
        }
        for (column, message) in found {
            window.raise_notice(&format!("{prefix}{column}"), &message).await?;
        }
        self.0.lock().insert(table.clone(), NextLook { is_needed: false, not_before });
        Ok(())
    }
}
