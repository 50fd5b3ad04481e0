//! Reads all of an object, window by window, newest first.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::Local;
use futures::stream::{FuturesUnordered, TryStreamExt};
use onecdc_core::ledger::Mark;
use onecdc_core::{
    Backoff, Change, Count, Error, Kind, Metadata, Object, Page, Period, Reply, Result, Row, Turn,
};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

use super::Window;
use super::sizer::Sizer;
use crate::Source;

/// A window of up to this many pages is paged through. A larger one is split.
const PAGES_PER_WINDOW: u64 = 2;
const FEWEST_PARTS: u64 = 4;
const MOST_PARTS: u64 = 16;
/// How much failure a window takes before the attempt fails. See [`weight`].
const MAX_FAILURES: u32 = 10;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(1));

/// Where the pages of a [`Scan`] go.
#[async_trait]
pub(crate) trait Destination: Sync {
    /// Called when a page has arrived, before it takes any memory.
    async fn await_turn(&self) -> Result<()>;

    /// Takes a step of the scan, with its page if it has one: all of it or, on an error, none.
    async fn take(&self, page: Option<(Mark, &[Change])>, advance: Advance<'_>) -> Result<()>;
}

/// One window gives way to what is left of it.
pub(crate) struct Advance<'a> {
    pub(crate) from: &'a Window,
    pub(crate) to: &'a [Window],
    /// Rows of the object's own table that this step read.
    pub(crate) rows: u64,
}

pub(crate) struct Scan<'a> {
    source: &'a Source,
    object: &'a str,
    destination: &'a dyn Destination,
    sizer: Mutex<Sizer>,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(
        source: &'a Source,
        object: &'a str,
        destination: &'a dyn Destination,
    ) -> Self {
        let sizer = Mutex::new(Sizer::new(source.settings.page_size));
        Self { source, object, destination, sizer }
    }

    pub(crate) async fn run(&self, mut waiting: Vec<Window>) -> Result<()> {
        let mut reading = FuturesUnordered::new();
        loop {
            waiting.sort_by_key(|window| window.period.from);
            while reading.len() < self.source.settings.parallel_windows.max(1)
                && let Some(newest) = waiting.pop()
            {
                reading.push(self.step(newest));
            }
            match reading.try_next().await? {
                Some(left) => waiting.extend(left),
                None => return Ok(()),
            }
        }
    }

    /// Splits a window or reads a page of it, and gives what is left.
    async fn step(&self, mut window: Window) -> Result<Vec<Window>> {
        let metadata = self.source.metadata().await?;
        let object = metadata.find(self.object)?;
        let error = match self.try_step(&metadata, object, &mut window).await {
            Ok(left) => return Ok(left),
            Err(error) => error,
        };
        window.failures += weight(&error);
        if window.failures >= MAX_FAILURES {
            return Err(error);
        }
        tracing::debug!(%error, "trying again {}", window.period);
        sleep(BACKOFF.pause(window.failures, fastrand::f64())).await;
        match error.kind() {
            Kind::Stale => self.source.recall_unless_replaced(&metadata).await?,
            Kind::Failed | Kind::Timeout => {
                self.sizer().shrink();
                if let Some(parts) = split(object, &window, FEWEST_PARTS) {
                    return self.replace(&window, parts).await;
                }
            }
            _ => {}
        }
        Ok(vec![window])
    }

    async fn try_step(
        &self,
        metadata: &Arc<Metadata>,
        object: &Object,
        window: &mut Window,
    ) -> Result<Vec<Window>> {
        if window.pager.is_at_start() && split(object, window, FEWEST_PARTS).is_some() {
            let pages = self.measure(metadata, object, window).await?;
            // Parts are aimed below a page, so that most need one request although data is uneven.
            let parts = pages.saturating_add(pages / 2).clamp(FEWEST_PARTS, MOST_PARTS);
            if pages == 0 {
                return self.replace(window, Vec::new()).await;
            } else if let Some(parts) =
                split(object, window, parts).filter(|_| pages > PAGES_PER_WINDOW)
            {
                return self.replace(window, parts).await;
            }
        }
        self.read_page(metadata, object, window).await
    }

    /// About how many pages the window holds. 0 only if it is known to be empty.
    async fn measure(
        &self,
        metadata: &Arc<Metadata>,
        object: &Object,
        window: &mut Window,
    ) -> Result<u64> {
        let (base, period) = (&self.source.base, window.period);
        if window.is_countable && window.rows.is_none() {
            window.rows = base.count(object, period, Count::All).await?;
        }
        if let Some(rows) = window.rows {
            return Ok(rows.div_ceil(self.sizer().page_rows(object)));
        }
        let skip = PAGES_PER_WINDOW * self.sizer().page_entries();
        let probe = base.page(object, Page::new(period, skip, 1)).await?;
        let beyond = self.source.decode(&*probe, Instant::now(), metadata).try_concat().await?;
        check_period(object, period, &beyond)?;
        Ok(if beyond.is_empty() { 1 } else { PAGES_PER_WINDOW + 1 })
    }

    async fn read_page(
        &self,
        metadata: &Arc<Metadata>,
        object: &Object,
        window: &Window,
    ) -> Result<Vec<Window>> {
        let source = self.source;
        let top = self.sizer().page_entries();
        let page = Page::new(window.period, window.pager.skip(), top);
        let mark = source.ledger.mark().await?;
        let reply = source.base.page(object, page).await?;
        let began = Instant::now();
        reply.size().await?;
        self.destination.await_turn().await?;
        let _turn = source.shared.pages.acquire().await;

        let (changes, is_cut) = self.decode(&*reply, began, metadata).await?;
        check_period(object, window.period, &changes)?;
        let mut next = Window { failures: 0, ..window.clone() };
        let (first_new, left) =
            match next.pager.turn(&changes, is_cut || changes.len() as u64 >= top)? {
                Turn::Next(first_new) => (first_new, vec![next]),
                Turn::Last(first_new) => (first_new, Vec::new()),
                Turn::Shifted => return Ok(vec![next]),
            };
        // What comes before the overlap's end is written too: an entry may have moved there.
        let page = (!changes.is_empty()).then_some((mark, &changes[..]));
        let advance = Advance { from: window, to: &left, rows: own_rows(&changes[first_new..]) };
        self.destination.take(page, advance).await?;
        Ok(left)
    }

    /// The changes of a page, and whether there were too many bytes to take them all.
    async fn decode(
        &self,
        reply: &dyn Reply,
        began: Instant,
        metadata: &Arc<Metadata>,
    ) -> Result<(Vec<Change>, bool)> {
        let mut batches = self.source.decode(reply, began, metadata);
        let (mut changes, mut bytes, mut is_cut) = (Vec::new(), 0, false);
        while !is_cut && let Some(batch) = batches.try_next().await? {
            bytes += batch.iter().map(Change::size).sum::<usize>();
            changes.extend(batch);
            is_cut = self.sizer().is_overfull(bytes, changes.len());
        }
        self.sizer().saw(bytes, changes.len(), own_rows(&changes));
        Ok((changes, is_cut))
    }

    async fn replace(&self, window: &Window, parts: Vec<Window>) -> Result<Vec<Window>> {
        self.destination.take(None, Advance { from: window, to: &parts, rows: 0 }).await?;
        Ok(parts)
    }

    fn sizer(&self) -> MutexGuard<'_, Sizer> {
        self.sizer.lock()
    }
}

fn split(object: &Object, window: &Window, parts: u64) -> Option<Vec<Window>> {
    window.split(parts, Local::now().date_naive()).filter(|_| object.date.is_some())
}

/// A failure that a narrower request may cure counts least, since that can take several steps.
fn weight(error: &Error) -> u32 {
    match error.kind() {
        Kind::Failed => 1,
        Kind::Stale => 2,
        Kind::Timeout | Kind::Unavailable | Kind::Busy => 4,
        _ => MAX_FAILURES,
    }
}

fn rows_of(change: &Change) -> &[Row] {
    match change {
        Change::Put(entry) => entry.rows.first().map_or(&[], Vec::as_slice),
        Change::Delete(..) | Change::Park(_) => &[],
    }
}

fn own_rows(changes: &[Change]) -> u64 {
    changes.iter().map(|change| rows_of(change).len() as u64).sum()
}

/// Some servers ignore a filter that they cannot read, and every window would then hold everything.
fn check_period(object: &Object, period: Period, changes: &[Change]) -> Result<()> {
    let Some(date) = object.date else { return Ok(()) };
    let is_outside =
        |row: &Row| row.values[date].as_date_time().is_some_and(|at| !period.contains(at));
    let strays =
        changes.iter().map(rows_of).filter(|rows| !rows.is_empty() && rows.iter().all(is_outside));
    // One entry can be read just as it moves to another date.
    if strays.count() * 2 > changes.len().max(2) {
        return Err(Error::new(Kind::Rejected, "the server ignores $filter")
            .with_remedy("Check that the web server or proxy passes the query on unchanged"));
    }
    Ok(())
}
