//! Compares a register's counts and totals, and narrows what differs until it is cheap to list.

use onecdc_core::watch::{Grouping, Slice, Totals};
use onecdc_core::{ColumnType, Count, Result, Value};
use uuid::Uuid;

use super::check::{Check, ROWS_PER_LISTING};
use super::window::Window;

/// Listing this many rows costs 1C about as much as one more request.
const ROWS_PER_REQUEST: u64 = 150;
/// What differs is listed once it is down to this many rows.
const FEW_ROWS: u64 = 1000;
/// With more groups than this that differ, it is cheaper to halve the window than to name them.
const MOST_NAMED_GROUPS: usize = 100;
/// A sweep counts a window in parts, to see a movement whose date alone has changed.
const ROWS_PER_COUNT: u64 = 3000;
const MOST_COUNTS: u64 = 12;

/// How the totals of one grouping compare over one window.
struct Difference {
    /// The values of the dimension that have other sums in 1C.
    groups: Vec<Vec<Value>>,
    /// About how many rows those have.
    rows: u64,
}

impl Check<'_> {
    /// Makes the window equal to 1C, as far as the cheapest sure way can tell.
    pub(super) async fn compare(&mut self, window: &Window) -> Result<()> {
        let groupings = self.groupings();
        let requests = groupings.len() as u64 + 1;
        if groupings.is_empty() || window.rows() <= ROWS_PER_REQUEST * requests {
            return self.list_window(window).await;
        }
        let mut differing = Vec::new();
        for grouping in &groupings {
            let Some(theirs) = self.totals_in_source(grouping, window).await? else {
                return self.list_window(window).await;
            };
            match self.difference(grouping, window, &theirs).await? {
                Some(Difference { groups, .. }) if groups.is_empty() => {}
                Some(Difference { rows, .. }) => differing.push((rows, grouping, theirs)),
                None => return self.list_window(window).await,
            }
        }
        // The dimension that points at the fewest rows usually explains the others too.
        differing.sort_by_key(|(rows, ..)| *rows);
        for (_, grouping, theirs) in differing {
            self.narrow(grouping, window.clone(), theirs).await?;
        }
        let most_rows = if self.is_sweep { window.rows() / MOST_COUNTS } else { u64::MAX };
        self.compare_counts(window.split(most_rows.max(ROWS_PER_COUNT))).await
    }

    async fn narrow(&mut self, grouping: &Grouping, window: Window, theirs: Totals) -> Result<()> {
        let mut waiting = vec![(window, Some(theirs))];
        while let Some((window, theirs)) = waiting.pop().filter(|_| !self.is_unfinished) {
            let theirs = match theirs {
                Some(theirs) => Some(theirs),
                None => self.totals_in_source(grouping, &window).await?,
            };
            let difference = match &theirs {
                Some(theirs) => self.difference(grouping, &window, theirs).await?,
                None => None,
            };
            let Some(difference) = difference else {
                self.list_window(&window).await?;
                continue;
            };
            if difference.groups.is_empty() {
                continue;
            } else if let Some(references) = self.references(grouping, &difference) {
                let mut slice = Slice::from(window.period);
                slice.references = Some(references);
                self.compare_rows(&slice, window.is_before_since).await?;
            } else if let Some(halves) = halves(&window) {
                waiting.extend(halves.into_iter().map(|half| (half, None)));
            } else {
                self.list_window(&window).await?;
            }
        }
        Ok(())
    }

    /// Totals do not show rows that are inactive, or whose sums are zero.
    async fn compare_counts(&mut self, mut waiting: Vec<Window>) -> Result<()> {
        let (object, watched) = (self.object.clone(), self.watched);
        while let Some(window) = waiting.pop().filter(|_| !self.is_unfinished) {
            let Some(theirs) =
                watched.source.base.count(&object, window.period, Count::All).await?
            else {
                let ours = self.stored_rows(window.period).await?;
                if !self.has_exactly(&window, ours).await? {
                    self.list_window(&window).await?;
                }
                continue;
            };
            if theirs == self.stored_rows(window.period).await? {
                continue;
            }
            match halves(&window) {
                Some(halves) => waiting.extend(halves),
                None => self.list_window(&window).await?,
            }
        }
        Ok(())
    }

    /// Stands in for a count, on a server that gives none. `false` if it cannot tell.
    async fn has_exactly(&self, window: &Window, rows: u64) -> Result<bool> {
        let base = &self.watched.source.base;
        let has_more = |rows| base.has_more_rows(&self.object, window.period, rows);
        Ok(has_more(rows).await? == Some(false)
            && (rows == 0 || has_more(rows - 1).await? == Some(true)))
    }

    async fn list_window(&mut self, window: &Window) -> Result<()> {
        for part in window.split(ROWS_PER_LISTING) {
            if !self.is_unfinished {
                self.compare_rows(&part.period.into(), part.is_before_since).await?;
            }
        }
        Ok(())
    }

    async fn totals_in_source(&self, grouping: &Grouping, of: &Window) -> Result<Option<Totals>> {
        self.watched.source.base.totals(&self.object, grouping, of.period).await
    }

    /// `None` if the sink gives no totals.
    async fn difference(
        &self,
        grouping: &Grouping,
        window: &Window,
        theirs: &Totals,
    ) -> Result<Option<Difference>> {
        let ours = self.watched.inventory.totals(&self.object, grouping, window.period).await?;
        let Some(ours) = ours else { return Ok(None) };
        let changed = theirs.iter().filter(|(group, sums)| ours.get(*group) != Some(sums));
        let emptied = ours.iter().filter(|(group, _)| !theirs.contains_key(*group));
        let groups = Vec::from_iter(changed.chain(emptied).map(|(group, _)| group.clone()));
        let rows = window.rows() * groups.len() as u64 / ours.len().max(1) as u64;
        Ok(Some(Difference { groups, rows }))
    }

    /// The groups that differ, if a filter can name them and they hold few rows.
    fn references(&self, grouping: &Grouping, of: &Difference) -> Option<(String, Vec<Uuid>)> {
        let ([name], table) = (&grouping.columns[..], self.object.table()) else { return None };
        let is_reference = table.columns[table.position(name)?].kind == ColumnType::Uuid;
        let key =
            |group: &Vec<Value>| if let [Value::Uuid(key)] = group[..] { key } else { Uuid::nil() };
        (is_reference && of.groups.len() <= MOST_NAMED_GROUPS && of.rows <= FEW_ROWS)
            .then(|| (name.clone(), of.groups.iter().map(key).collect()))
    }
}

/// `None` if it is small enough to list, or all of its rows are of one day.
fn halves(window: &Window) -> Option<Vec<Window>> {
    let halves = window.split(window.rows().div_ceil(2) + window.rows() / 20);
    (window.rows() > FEW_ROWS && halves.len() > 1).then_some(halves)
}
