//! Weighs, in bits, how unlikely it is that numbers are by chance the sums of those after them.

use std::collections::HashMap;

/// How many levels of groups are tried.
const MAX_DEPTH: usize = 4;
/// How many values are searched for folders, and how many readings of them are kept at each.
const NESTED_VALUES: usize = 100;
const MAX_READINGS: usize = 16;
const NEAR_PLACES: usize = 16;
/// A start that adds up counts for this much less than a whole column that does.
const UNFINISHED_BITS: f64 = 6.0;
/// Where the search of a plain list is given up.
const HOPELESS_BITS: f64 = -500.0;

/// The numbers of a column, other than zero.
pub(super) struct Series<'a> {
    values: &'a [i128],
    /// Whether the column goes on after them.
    is_cut: bool,
    /// The sum of the values before each place.
    before: Vec<i128>,
    /// Those sums in order, each with its place.
    places: Vec<(i128, usize)>,
}

/// Groups that were found.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    /// The place of the first one's sum.
    pub(super) first: usize,
    pub(super) bits: f64,
}

impl<'a> Series<'a> {
    pub(super) fn new(values: &'a [i128], is_cut: bool) -> Self {
        let mut before = vec![0; values.len() + 1];
        for (place, value) in values.iter().enumerate() {
            before[place + 1] = before[place] + value;
        }
        let mut places = Vec::from_iter(before.iter().copied().zip(0..));
        places.sort_unstable();
        Self { values, is_cut, before, places }
    }

    /// Innermost groups, with any other values between them. Each of those counts against them.
    pub(super) fn scattered_groups(&self) -> Option<Evidence> {
        let count = self.values.len();
        let (mut first, mut next, mut bits, mut best) = (None, 0, 0.0, 0.0f64);
        while next < count && bits > HOPELESS_BITS {
            next = match self.group_end(next, 1) {
                None => {
                    bits -= 1.0;
                    next + 1
                }
                // Plain lists repeat values. The second may also be a group in its turn.
                Some(end) if end == next + 2 => {
                    end - usize::from(self.group_end(next + 1, 1).is_some())
                }
                Some(end) => {
                    first = first.or(Some(next));
                    bits += self.bits_of_sum(next, end);
                    end
                }
            };
            best = best.max(bits - if next < count { UNFINISHED_BITS } else { 0.0 });
        }
        Some(Evidence { first: first?, bits: best })
    }

    /// Groups of one depth that take in every value. This tells even if the values are small.
    pub(super) fn even_groups(&self) -> Option<Evidence> {
        let bits = (1..=MAX_DEPTH)
            .filter_map(|depth| Some(self.bits_of_groups(&self.starts(depth)?, depth)));
        bits.reduce(f64::max).map(|bits| Evidence { first: 0, bits })
    }

    /// Groups of uneven depth, as folders make: the likeliest reading of the first values.
    pub(super) fn nested_groups(&self) -> Option<Evidence> {
        let values = &self.values[..self.values.len().min(NESTED_VALUES)];
        // In a sorted list, any value is followed by smaller ones that add up to it somehow.
        if is_sorted(values) {
            return None;
        }
        let step = values.iter().fold(0, |a, b| common_divisor(a, b.abs())).max(1);
        // For each value: where it can end, as a row or as a group, and the evidence for that.
        let mut ends = vec![Vec::new(); values.len()];
        let mut best = vec![Evidence { first: values.len(), bits: 0.0 }; values.len() + 1];
        for start in (0..values.len()).rev() {
            let groups = nested_ends(values, start, step, &ends);
            best[start] = Evidence { bits: best[start + 1].bits - 1.5, ..best[start + 1] };
            for &(end, bits) in &groups {
                if bits + best[end].bits > best[start].bits {
                    best[start] = Evidence { first: start, bits: bits + best[end].bits };
                }
            }
            ends[start] = [vec![(start + 1, 0.0)], groups].concat();
        }
        Some(best[0]).filter(|found| found.first < values.len())
    }

    /// A first value that may be the sum of more values than there are here. The next few may be
    /// such groups too.
    pub(super) fn long_group(&self) -> Option<Evidence> {
        let rest = self.values.iter().skip(self.values.len() / 100).map(|value| value.abs());
        let is_long = self.is_cut && *self.values.first()? > rest.sum();
        is_long.then(|| Evidence { first: 0, bits: (self.values.len() as f64).log2() })
    }

    /// Each level under a group holds its sum once more.
    fn group_end(&self, start: usize, depth: usize) -> Option<usize> {
        let sum = self.before[start + 1] + self.values[start] * depth as i128;
        let is_before = |place: &(i128, usize)| *place <= (sum, start + depth);
        // Most columns are positive, and then the answer is a few places on.
        let near = &self.places[start..self.places.len().min(start + NEAR_PLACES)];
        let nearest = match near.iter().position(|place| !is_before(place)) {
            Some(offset @ 1..) => start + offset,
            _ => self.places.partition_point(is_before),
        };
        self.places.get(nearest).filter(|place| place.0 == sum).map(|place| place.1)
    }

    /// Where each outermost group starts, and where the last one ends.
    fn starts(&self, depth: usize) -> Option<Vec<usize>> {
        let (count, mut starts, mut next) = (self.values.len(), vec![0], 0);
        while next < count {
            let Some(end) = self.group_end(next, depth) else {
                let rest = self.before[count] - self.before[next + 1];
                let goes_on = self.is_cut && rest < self.values[next] * depth as i128;
                return (goes_on && next > 0).then_some(starts);
            };
            starts.push(end);
            next = end;
        }
        (count > 0).then_some(starts)
    }

    fn bits_of_groups(&self, starts: &[usize], depth: usize) -> f64 {
        let values = self.values;
        let is_sorted = is_sorted(values);
        let mut counts = HashMap::<i128, f64>::new();
        values.iter().for_each(|value| *counts.entry(*value).or_default() += 1.0);
        let bits = starts.iter().zip(&starts[1..]).map(|(&start, &end)| {
            let rarity = (values.len() as f64 / counts[&values[start]]).log2() - 1.0;
            match (end - start == depth + 1, is_sorted) {
                // Sorting puts equal values together, so only the count of each is a chance.
                (true, true) => f64::from(start > 0 && values[start - 1] != values[start]),
                (true, false) => rarity,
                (false, true) => self.bits_of_sum(start, end),
                (false, false) => {
                    self.bits_of_sum(start, end).max(rarity - ((end - start) as f64).log2() / 2.0)
                }
            }
        });
        1.0 + bits.sum::<f64>()
    }

    /// A running sum of small values meets almost any number, but seldom at the very end.
    fn bits_of_sum(&self, start: usize, end: usize) -> f64 {
        // Sales at one price are as likely to add up as their quantities are.
        let step = self.values[start..end].iter().fold(0, |a, b| common_divisor(a, b.abs()));
        let chances = if end == self.values.len() { 2 } else { end - start - 1 };
        ((self.values[start].abs() / step.max(1)) as f64 / chances as f64).log2().max(0.0)
    }
}

/// Where the rows and groups can end that add up to `values[start]`, each with its evidence.
/// `ends` holds the same for the later values.
fn nested_ends(
    values: &[i128],
    start: usize,
    step: i128,
    ends: &[Vec<(usize, f64)>],
) -> Vec<(usize, f64)> {
    // At each place: how much of the sum is left, the evidence so far, and the count of members.
    let mut readings = vec![Vec::<(i128, f64, u32)>::new(); values.len() + 1];
    readings[start + 1].push((values[start], 0.0, 0));
    let mut found = Vec::new();
    for place in start + 1..=values.len() {
        let mut here = std::mem::take(&mut readings[place]);
        here.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        here.dedup_by_key(|reading| reading.0);
        here.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (left, bits, members) in here.into_iter().take(MAX_READINGS) {
            match values.get(place) {
                _ if left == 0 && members > 1 => {
                    let mean = (values[start].abs() / step) as f64 / f64::from(members);
                    found.push((place, bits + mean.max(1.0).log2() - 0.3));
                }
                _ if left == 0 => found.push((place, bits - 0.5)),
                Some(value) if *value <= left => {
                    for &(end, own) in &ends[place] {
                        readings[end].push((left - value, bits + own, members + 1));
                    }
                }
                _ => {}
            }
        }
    }
    found
}

fn is_sorted(values: &[i128]) -> bool {
    values.is_sorted() || values.iter().rev().is_sorted()
}

fn common_divisor(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
