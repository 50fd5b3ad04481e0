//! Reads all of an object, window by window, newest first.

use std::slice::from_ref;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::Local;
use futures::stream::{BoxStream, FuturesUnordered, TryStreamExt};
use onecdc_core::ledger::Watermark;
use onecdc_core::{
    Backoff, Change, Count, Error, Kind, Metadata, Object, Page, Paging, Period, Result, Row,
    Shape, Turn,
};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use super::Window;
use super::sizer::Sizer;
use crate::Source;

/// A window of up to this many pages is paged through. A larger one is split.
const PAGES_PER_WINDOW: u64 = 2;
/// Pages commit one at a time, so one more that is decoded would only wait, and take memory.
const PAGES_IN_MEMORY: usize = 2;
const FEWEST_PARTS: u64 = 4;
const MOST_PARTS: u64 = 16;
/// How much failure a window takes before the attempt fails. See [`weight`].
const MAX_FAILURES: u32 = 10;
/// From this much failure on, 1C may be failing on one entry and not on the page's size.
const FAILURES_TO_SUSPECT_ENTRIES: u32 = 3;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(1));

/// Where the pages of a [`Scan`] go.
#[async_trait]
pub(crate) trait Destination: Sync {
    /// Called when a page has arrived, before it takes any memory.
    async fn await_turn(&self) -> Result<()>;

    /// Takes a step of the scan, with its page if it has one: all of it or, on an error, none.
    async fn take(&self, page: Option<(Watermark, &[Change])>, advance: Advance<'_>) -> Result<()>;
}

/// Windows give way to what is left of them.
pub(crate) struct Advance<'a> {
    pub(crate) from: &'a [Window],
    pub(crate) to: &'a [Window],
    /// Rows of the object's own table that this step read.
    pub(crate) rows: u64,
}

pub(crate) struct Scan<'a> {
    source: &'a Source,
    object: &'a str,
    destination: &'a dyn Destination,
    sizer: Mutex<Sizer>,
    pages: Semaphore,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(
        source: &'a Source,
        object: &'a str,
        destination: &'a dyn Destination,
    ) -> Self {
        let sizer = Mutex::new(Sizer::new(source.settings.page_size));
        Self { source, object, destination, sizer, pages: Semaphore::new(PAGES_IN_MEMORY) }
    }

    pub(crate) async fn run(&self, mut waiting: Vec<Window>) -> Result<()> {
        let mut reading = FuturesUnordered::new();
        loop {
            waiting.sort_by_key(|window| window.period.from);
            while reading.len() < self.source.settings.parallel_windows.max(1)
                && let Some(newest) = waiting.pop()
            {
                reading.push(self.step(self.widen(newest, &mut waiting)));
            }
            match reading.try_next().await? {
                Some(left) => waiting.extend(left),
                None => return Ok(()),
            }
        }
    }

    /// Windows that were cut before requests proved dear are too narrow. Gives the one to read,
    /// and those that it takes the place of.
    fn widen(&self, mut window: Window, waiting: &mut Vec<Window>) -> (Window, Vec<Window>) {
        let mut narrow = vec![window.clone()];
        while let Some(rows) = self.sizer().rows_of_dear_request()
            && let Some(wider) = waiting.last().and_then(|older| window.joined(older, rows))
        {
            window = wider;
            narrow.extend(waiting.pop());
        }
        (window, narrow)
    }

    /// Splits a window or reads a page of it, and gives what is left.
    async fn step(&self, (mut window, narrow): (Window, Vec<Window>)) -> Result<Vec<Window>> {
        if narrow.len() > 1 {
            let advance = Advance { from: &narrow, to: from_ref(&window), rows: 0 };
            self.destination.take(None, advance).await?;
        }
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
                if let Some(parts) = self.split(object, &window, FEWEST_PARTS).await? {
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
        if window.pager.is_at_start() && cut(object, window, FEWEST_PARTS).is_some() {
            // With no filter, 1C would build every record set before it sent the first.
            let is_whole_register =
                object.shape == Shape::RecordSet && window.period == Period::ALL;
            let pages = self.measure(metadata, object, window).await?;
            // Parts are aimed below a page, so that most need one request although data is uneven.
            let parts = pages.saturating_add(pages / 2).clamp(FEWEST_PARTS, MOST_PARTS);
            if pages == 0 {
                return self.replace(window, Vec::new()).await;
            } else if (pages > PAGES_PER_WINDOW || is_whole_register)
                && let Some(parts) = self.split(object, window, parts).await?
            {
                return self.replace(window, parts).await;
            }
        }
        self.read_page(metadata, object, window).await
    }

    async fn split(
        &self,
        object: &Object,
        window: &Window,
        parts: u64,
    ) -> Result<Option<Vec<Window>>> {
        let Some(parts) = cut(object, window, parts) else { return Ok(None) };
        let can_filter =
            window.period != Period::ALL || self.source.base.filters_by_date(object).await?;
        Ok(can_filter.then_some(parts))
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
        let page_rows = self.sizer().page_rows(object);
        if let Some(rows) = window.rows {
            return Ok(rows.div_ceil(page_rows));
        }
        let is_of_sets = object.shape == Shape::RecordSet;
        match base.has_more_rows(object, period, PAGES_PER_WINDOW * page_rows).await? {
            Some(true) => return Ok(PAGES_PER_WINDOW + 1),
            Some(false)
                if is_of_sets && base.has_more_rows(object, period, 0).await? == Some(false) =>
            {
                return Ok(0);
            }
            Some(false) => {
                window.most_rows = Some(PAGES_PER_WINDOW * page_rows);
                return Ok(1);
            }
            None if is_of_sets && period == Period::ALL => return Ok(PAGES_PER_WINDOW + 1),
            None => {}
        }
        let skip = PAGES_PER_WINDOW * self.sizer().page_entries();
        let probe = base.page(object, Page::new(period, skip, 1)).await?;
        let beyond = self.source.decode(&*probe, Instant::now(), metadata).try_concat().await?;
        check_period(object, period, &beyond)?;
        Ok(if beyond.is_empty() { 1 } else { PAGES_PER_WINDOW + 1 })
    }

    fn next_page(&self, object: &Object, window: &Window) -> Page {
        let sizer = self.sizer();
        let mut page = Page::new(window.period, window.pager.skip(), sizer.page_entries());
        // 1C builds all the window's record sets for each page, so one should take them all. The
        // size of a page may have fallen since the window was measured.
        if object.shape == Shape::RecordSet
            && window.failures == 0
            && let Some(rows) = window.rows.or(window.most_rows)
            && rows <= 2 * PAGES_PER_WINDOW * sizer.page_rows(object)
        {
            page.top = page.top.max(rows + 1);
        }
        page.has_failed = window.failures >= FAILURES_TO_SUSPECT_ENTRIES;
        page
    }

    /// A reply that is larger than a page should be is committed in several.
    async fn read_page(
        &self,
        metadata: &Arc<Metadata>,
        object: &Object,
        window: &mut Window,
    ) -> Result<Vec<Window>> {
        let (source, page) = (self.source, self.next_page(object, window));
        let mark = source.ledger.mark().await?;
        let asked = Instant::now();
        let reply = source.base.page(object, page).await?;
        let began = Instant::now();
        reply.size().await?;
        // A page from a list of keys takes many requests, and is held in memory.
        let may_grow = object.shape == Shape::RecordSet && reply.paging() == Paging::ByServer;
        self.sizer().timed(asked.elapsed(), may_grow);
        self.destination.await_turn().await?;
        let turn = (self.pages.acquire().await, source.shared.pages.acquire().await);

        // Rows that were added or deleted meanwhile count as read too, so the pages of a server
        // that cuts them can reach any count before the end. Only the first short one may try.
        let may_end_by_count = !window.has_had_short_page;
        let mut batches = source.decode(&*reply, began, metadata);
        let (mut changes, mut entries) = (Vec::new(), 0);
        let is_full = loop {
            let overlap = changes.len();
            let is_cut = self.decode(&mut batches, &mut changes).await?;
            entries += (changes.len() - overlap) as u64;
            let is_full = is_cut || entries >= page.top;
            let paging = match reply.paging() {
                Paging::ByKeyList { .. } if is_cut => Paging::ByKeyList { is_last: false },
                paging => paging,
            };
            check_period(object, window.period, &changes)?;
            let (mut next, skip) = (Window { failures: 0, ..window.clone() }, window.pager.skip());
            let (first_new, mut is_last) = match next.pager.follow(&changes, paging, is_full)? {
                Turn::Next(first_new) => (first_new, false),
                Turn::Last(first_new) => (first_new, true),
                Turn::Shifted => return Ok(vec![next]),
            };
            next.rows_read = match skip {
                0 => rows_within(object, window.period, &changes),
                _ => next.rows_read + rows_within(object, window.period, &changes[first_new..]),
            };
            next.has_had_short_page |= !is_full;
            is_last |= !is_full
                && may_end_by_count
                && paging == Paging::ByServer
                && next.rows == Some(next.rows_read);
            // What comes before the overlap's end is written too: an entry may have moved there.
            let page = (changes.len() > overlap).then(|| (mark.clone(), &changes[overlap..]));
            let left = if is_last { &[] } else { from_ref(&next) };
            let advance =
                Advance { from: from_ref(window), to: left, rows: own_rows(&changes[first_new..]) };
            self.destination.take(page, advance).await?;
            *window = next;
            if is_last {
                return Ok(Vec::new());
            } else if !is_cut {
                break is_full;
            }
            changes.drain(..(window.pager.skip() - skip) as usize);
        };
        drop((turn, mark));
        // An empty page of flat rows ends the window as well, and 1C builds no record set for it.
        if !is_full
            && may_end_by_count
            && object.shape == Shape::RecordSet
            && source.base.has_more_rows(object, window.period, window.rows_read).await?
                == Some(false)
        {
            return self.replace(window, Vec::new()).await;
        }
        Ok(vec![window.clone()])
    }

    /// Adds a page's worth to `changes`. Tells whether it stopped for their size.
    async fn decode(
        &self,
        batches: &mut BoxStream<'_, Result<Vec<Change>>>,
        changes: &mut Vec<Change>,
    ) -> Result<bool> {
        let (before, mut bytes, mut is_cut) = (changes.len(), 0, false);
        while !is_cut && let Some(batch) = batches.try_next().await? {
            bytes += batch.iter().map(Change::size).sum::<usize>();
            changes.extend(batch);
            is_cut = self.sizer().is_overfull(bytes, changes.len() - before);
        }
        self.sizer().saw(bytes, changes.len() - before, own_rows(&changes[before..]));
        Ok(is_cut)
    }

    async fn replace(&self, window: &Window, parts: Vec<Window>) -> Result<Vec<Window>> {
        self.destination
            .take(None, Advance { from: from_ref(window), to: &parts, rows: 0 })
            .await?;
        Ok(parts)
    }

    fn sizer(&self) -> MutexGuard<'_, Sizer> {
        self.sizer.lock()
    }
}

fn cut(object: &Object, window: &Window, parts: u64) -> Option<Vec<Window>> {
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

/// The rows that 1C counts for these entries. Of a parked record set only one is known.
fn rows_within(object: &Object, period: Period, changes: &[Change]) -> u64 {
    let is_inside = |row: &&Row| {
        let moment = object.date.and_then(|date| row.values[date].as_date_time());
        moment.is_none_or(|at| period.contains(at))
    };
    let rows = |change: &Change| match change {
        Change::Park(_) => 1,
        _ => rows_of(change).iter().filter(is_inside).count() as u64,
    };
    changes.iter().map(rows).sum()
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
