//! Learns how many entries and rows make a page of the wanted size.

use onecdc_core::Object;

/// A first guess at the XML of one value: its name twice, often in Cyrillic, and its text.
const BYTES_PER_CELL: f64 = 100.0;
/// Nothing is known of an entry's sections or attachments before the first page.
const FIRST_PAGE_ENTRIES: u64 = 100;
/// Pages overlap by an entry, so smaller ones would hardly advance.
const FEWEST_ENTRIES: u64 = 4;

pub(super) struct Sizer {
    page_bytes: f64,
    /// Falls when 1C fails, and recovers slowly.
    share: f64,
    /// Bytes, entries and rows, with recent pages counting most.
    seen: [f64; 3],
}

impl Sizer {
    pub(super) fn new(page_bytes: u64) -> Self {
        // Rows that tie at the edge of a page can be missed, so a rescan must cut elsewhere.
        let page_bytes = page_bytes as f64 * (1.0 - fastrand::f64() / 5.0);
        Self { page_bytes, share: 1.0, seen: [0.0; 3] }
    }

    pub(super) fn page_entries(&self) -> u64 {
        let [bytes, entries, _] = self.seen;
        let whole = if entries > 0.0 {
            self.page_bytes * entries / bytes
        } else {
            FIRST_PAGE_ENTRIES as f64
        };
        ((whole * self.share) as u64).max(FEWEST_ENTRIES)
    }

    /// Rows of the object's own table, which is what 1C counts.
    pub(super) fn page_rows(&self, object: &Object) -> u64 {
        let [bytes, _, rows] = self.seen;
        let guess = BYTES_PER_CELL * object.table().columns.len() as f64;
        let row_bytes = if rows > 0.0 { bytes / rows } else { guess };
        ((self.page_bytes * self.share / row_bytes) as u64).max(FEWEST_ENTRIES)
    }

    /// Whether a page that has grown to this size is cut here, whatever more it holds.
    pub(super) fn is_overfull(&self, bytes: usize, entries: usize) -> bool {
        bytes as f64 > 2.0 * self.page_bytes && entries as u64 >= FEWEST_ENTRIES
    }

    pub(super) fn saw(&mut self, bytes: usize, entries: usize, rows: u64) {
        if bytes > 0 {
            let page = [bytes as f64, entries as f64, rows as f64];
            self.seen = std::array::from_fn(|at| self.seen[at] * 0.75 + page[at]);
            self.share = (self.share * 1.05).min(1.0);
        }
    }

    pub(super) fn shrink(&mut self) {
        self.share = (self.share / 2.0).max(1e-4);
    }
}
