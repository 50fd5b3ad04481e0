//! Learns how many entries and rows make a request of the wanted size and duration.

use std::time::Duration;

use onecdc_core::Object;

/// A first guess at the XML of one value: its name twice, often in Cyrillic, and its text.
const BYTES_PER_CELL: f64 = 100.0;
/// Nothing is known of an entry's sections or attachments before the first page.
const FIRST_PAGE_ENTRIES: u64 = 100;
/// Pages overlap by an entry, so smaller ones would hardly advance.
const FEWEST_ENTRIES: u64 = 4;

/// A base whose quickest reply takes this long spends its time on requests, and not on rows.
const SLOW: Duration = Duration::from_secs(1);
/// Proxies commonly give up after a minute.
const LONG: Duration = Duration::from_secs(45);
/// How many pages one request may ask for, and their size. 1C builds a reply in memory.
const MOST_PAGES: f64 = 16.0;
const MOST_REQUEST_BYTES: f64 = 64e6;

pub(super) struct Sizer {
    page_bytes: f64,
    /// The pages in a request, as time decides: more if any request is slow, fewer if they run long.
    pace: f64,
    quickest: Option<Duration>,
    /// Falls when 1C fails, and recovers slowly.
    share: f64,
    /// Bytes, entries and rows, with recent pages counting most.
    seen: [f64; 3],
}

impl Sizer {
    pub(super) fn new(page_bytes: u64) -> Self {
        // Rows that tie at the edge of a page can be missed, so a rescan must cut elsewhere.
        let page_bytes = page_bytes as f64 * (1.0 - fastrand::f64() / 5.0);
        Self { page_bytes, pace: 1.0, quickest: None, share: 1.0, seen: [0.0; 3] }
    }

    pub(super) fn page_entries(&self) -> u64 {
        let [bytes, entries, _] = self.seen;
        let whole = if entries > 0.0 {
            self.page_bytes * entries / bytes
        } else {
            FIRST_PAGE_ENTRIES as f64
        };
        ((whole * self.share * self.pace) as u64).max(FEWEST_ENTRIES)
    }

    /// Rows of the object's own table, which is what 1C counts.
    pub(super) fn page_rows(&self, object: &Object) -> u64 {
        let [bytes, _, rows] = self.seen;
        let guess = BYTES_PER_CELL * object.table().columns.len() as f64;
        let row_bytes = if rows > 0.0 { bytes / rows } else { guess };
        ((self.page_bytes * self.share * self.pace / row_bytes) as u64).max(FEWEST_ENTRIES)
    }

    /// Whether a page that has grown to this size is committed before the rest is decoded.
    pub(super) fn is_overfull(&self, bytes: usize, entries: usize) -> bool {
        bytes as f64 > 1.5 * self.page_bytes && entries as u64 >= FEWEST_ENTRIES
    }

    pub(super) fn saw(&mut self, bytes: usize, entries: usize, rows: u64) {
        if bytes > 0 {
            let page = [bytes as f64, entries as f64, rows as f64];
            self.seen = std::array::from_fn(|at| self.seen[at] * 0.75 + page[at]);
            self.share = (self.share * 1.05).min(1.0);
        }
    }

    /// The rows to ask for at once, if each request costs 1C much however small it is.
    pub(super) fn rows_of_dear_request(&self) -> Option<u64> {
        let [bytes, _, rows] = self.seen;
        (self.pace > 1.0 && bytes > 0.0)
            .then(|| (self.page_bytes * self.pace * rows / bytes) as u64)
    }

    /// Notes how long 1C took over a request for entries.
    pub(super) fn timed(&mut self, took: Duration, may_grow: bool) {
        let quickest = self.quickest.map_or(took, |quickest| quickest.min(took));
        self.quickest = Some(quickest);
        let most = (MOST_REQUEST_BYTES / self.page_bytes).clamp(1.0, MOST_PAGES);
        self.pace = if took > LONG.max(quickest * 2) {
            (self.pace / 2.0).max(1.0 / MOST_PAGES)
        } else if quickest < SLOW || !may_grow {
            (self.pace * 1.05).min(1.0)
        } else if took < quickest * 2 && self.share == 1.0 {
            (self.pace * 4.0).min(most)
        } else {
            self.pace
        };
    }

    pub(super) fn shrink(&mut self) {
        self.pace = self.pace.min(1.0);
        self.share = (self.share / 2.0).max(1e-4);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The entries of the last of some requests, as a multiple of a page's.
    fn settled(seconds: impl Fn(f64) -> f64) -> f64 {
        let mut sizer = Sizer::new(1_000_000);
        sizer.saw(1000, 1, 1);
        let page = sizer.page_entries() as f64;
        sizer.timed(Duration::from_secs_f64(seconds(0.01)), true);
        for _ in 0..20 {
            sizer.timed(Duration::from_secs_f64(seconds(sizer.page_entries() as f64 / page)), true);
        }
        sizer.page_entries() as f64 / page
    }

    #[test]
    fn requests_grow_only_where_their_size_hardly_matters_and_shrink_if_they_run_long() {
        assert!(settled(|_| 12.0) > 15.0);
        assert_eq!(settled(|pages| 0.03 + 5.0 * pages), 1.0);
        assert!(settled(|pages| 0.03 + 200.0 * pages) < 0.3);
    }
}
