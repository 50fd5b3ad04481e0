//! Cuts a register's history into the periods whose totals are compared.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime};
use onecdc_core::Period;

/// What one request adds up, unless one day has more.
pub(super) const ROWS_PER_TOTAL: u64 = 200_000;
/// A part of a month that differs is not halved below this.
const FEW_ROWS: u64 = 5000;

/// Some slots that follow each other.
pub(super) type Stretch = Range<usize>;

/// All time from `since` on.
pub(super) struct Timeline {
    /// The start and the stored rows of each slot: a stored day with the quiet days of its month
    /// that follow it, or the time between two stored months.
    slots: Vec<(Option<NaiveDateTime>, u64)>,
    /// Stored months, parts of very large ones, and the time between.
    blocks: Vec<Stretch>,
}

impl Timeline {
    pub(super) fn new(days: &BTreeMap<NaiveDate, u64>, since: Option<NaiveDateTime>) -> Self {
        let mut timeline = Self { slots: Vec::new(), blocks: Vec::new() };
        let (mut covered, mut rows_in_block) = (since, 0);
        for (&day, &rows) in days {
            let month = day.with_day(1).unwrap_or(day);
            let start = Some(NaiveDateTime::from(month)).max(since);
            if start > covered {
                timeline.push(covered, 0, true);
            }
            let begins_month = start >= covered;
            let begins_block = begins_month || rows_in_block + rows > ROWS_PER_TOTAL;
            timeline.push(if begins_month { start } else { Some(day.into()) }, rows, begins_block);
            rows_in_block = if begins_block { rows } else { rows_in_block + rows };
            covered = month.checked_add_months(Months::new(1)).map(NaiveDateTime::from);
        }
        // 1C cannot be given a later year.
        if covered.is_none_or(|end| end.year() <= 9999) {
            timeline.push(covered, 0, true);
        }
        timeline
    }

    fn push(&mut self, start: Option<NaiveDateTime>, rows: u64, begins_block: bool) {
        match self.blocks.last_mut() {
            Some(block) if !begins_block => block.end += 1,
            _ => self.blocks.push(self.slots.len()..self.slots.len() + 1),
        }
        self.slots.push((start, rows));
    }

    pub(super) fn whole(&self) -> Stretch {
        0..self.slots.len()
    }

    pub(super) fn period(&self, stretch: &Stretch) -> Period {
        let start = |at: usize| self.slots.get(at).and_then(|slot| slot.0);
        // Nothing is earlier than the empty date, which 1C takes for no bound.
        let from = start(stretch.start).filter(|from| from.year() > 1 || from.ordinal() > 1);
        Period { from, until: start(stretch.end) }
    }

    pub(super) fn rows(&self, stretch: &Stretch) -> u64 {
        self.slots[stretch.clone()].iter().map(|slot| slot.1).sum()
    }

    /// The blocks that lie in a stretch.
    pub(super) fn blocks(&self, of: &Stretch) -> Vec<Stretch> {
        self.blocks.iter().filter(|it| of.start <= it.start && it.end <= of.end).cloned().collect()
    }

    /// As few stretches of whole blocks as requests can add up.
    pub(super) fn windows(&self) -> Vec<Stretch> {
        let mut windows = Vec::<Stretch>::new();
        for block in &self.blocks {
            match windows.last_mut() {
                Some(last) if self.rows(&(last.start..block.end)) <= ROWS_PER_TOTAL => {
                    last.end = block.end
                }
                _ => windows.push(block.clone()),
            }
        }
        windows
    }

    /// `None` if it is one block or less, and has few rows or one day.
    pub(super) fn halves(&self, of: &Stretch) -> Option<[Stretch; 2]> {
        let middle = match &self.blocks(of)[..] {
            blocks @ [_, _, ..] => blocks[blocks.len() / 2].start,
            _ if of.len() > 1 && self.rows(of) > FEW_ROWS => of.start + of.len() / 2,
            _ => return None,
        };
        Some([of.start..middle, middle..of.end])
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn every_moment_from_since_on_is_in_one_block_and_stored_months_are_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        let start = NaiveDateTime::from(NaiveDate::from_ymd_opt(2030, 1, 1).unwrap());
        for round in 0..300 {
            let mut moment = || start + TimeDelta::hours(random.i64(0..9000));
            let since = (round % 2 == 0).then(&mut moment);
            let stored =
                Vec::from_iter((0..round % 40).map(|_| moment()).filter(|it| Some(*it) >= since));
            let timeline =
                Timeline::new(&stored.iter().map(|it| (it.date(), 90_000)).collect(), since);
            let blocks = timeline.blocks(&timeline.whole());
            let holding =
                |at| Vec::from_iter(blocks.iter().filter(|it| timeline.period(it).contains(at)));
            for at in (0..50).map(|_| moment()) {
                assert_eq!(holding(at).len(), usize::from(Some(at) >= since), "{at}");
            }
            for (one, other) in stored.iter().zip(stored.iter().skip(1)) {
                assert!(timeline.rows(holding(*one)[0]) > 0);
                assert!(one.month() == other.month() || holding(*one) != holding(*other));
            }
        }
    }
}
