//! Finds groups in a file that has no outline, as when a report is saved as CSV, and totals with
//! unknown labels. Loading them beside their rows would double the sums.

use onecdc_core::{Error, Result};

use super::classify::amount;
use super::column::KEPT_NUMBERS;
use super::groups::NOT_GROUPS;
use super::hidden_sums::{Evidence, Series};
use super::row::address;
use super::words::{self, Measure};
use super::{Column, Heading, Row};
use crate::{Dialect, bad_file};

/// The evidence, in bits, that fails a file, and that gives a doubt.
const PROOF: f64 = 16.0;
const DOUBT: f64 = 5.0;

/// The evidence, in bits, that the first row of `body` heads the second, apart from their numbers.
pub(super) fn looks_of_group(body: &[Row]) -> f64 {
    let [group, row, ..] = body else { return 0.0 };
    match () {
        // Some reports keep the spaces with which rows are indented under their group.
        () if row.indent() > group.indent() && row.label().contains(char::is_alphabetic) => 15.0,
        () if words::begins_group(group.label()) && !words::begins_group(row.label()) => DOUBT,
        () if group.filled().count() < row.filled().count() => 2.0,
        () => 0.0,
    }
}

/// Fails if loaded rows hold the sums of others. Gives a doubt if that may be chance.
/// `looks` is from [`looks_of_group`].
pub(super) fn check_sums(all: &[Column], looks: f64, dialect: &Dialect) -> Result<Option<Error>> {
    let adds_up = |it: &&Column| !matches!(it.measure, Measure::Ratio | Measure::Identifier);
    let columns = || all.iter().filter(|column| column.is_numeric()).filter(adds_up);
    // Small counts often add up, so a column of money beside them has the say.
    let main = columns().max_by_key(|it| (it.measure == Measure::Amount, it.range.1 as i64));
    let sides = if dialect.totals.is_some() { &["below"][..] } else { &["below", "above"] };
    let mut doubt = None;
    for (column, side) in columns().flat_map(|it| sides.iter().map(move |side| (it, *side))) {
        let holds_sum = |line: u64| {
            let cell = address(column.place, line);
            refusal(format!("cell {cell} holds the sum of the rows {side} it"))
        };
        let mut numbers = column.first_numbers.clone();
        let is_cut = numbers.len() == KEPT_NUMBERS;
        if side == "above" {
            column.late_sum.map_or(Ok(()), |line| Err(holds_sum(line)))?;
            // The last group has lost its sum, but the largest number surely ends one.
            let largest = (0..numbers.len()).max_by_key(|place| numbers[*place].1 as i64);
            if is_cut && let Some(place) = largest {
                numbers.truncate(place + 1);
            }
            numbers.reverse();
        }
        let values = Vec::from_iter(numbers.iter().map(|it| (it.1 * 1e4).round() as i64 as i128));
        let series = Series::new(&values, is_cut && side == "below");
        let is_main = main.is_some_and(|main| main.place == column.place);
        let looks = if is_main && side == "below" { looks } else { 0.0 };
        let faint = || [series.even_groups(), series.nested_groups(), series.long_group()];
        // Alone, these prove nothing: a list of postings has each amount twice.
        let limit = |found: Evidence| Evidence { bits: found.bits.min(PROOF - DOUBT), ..found };
        let faint = is_main.then(faint).into_iter().flatten().flatten().map(limit);
        let findings = series.scattered_groups().into_iter().chain(faint);
        for found in findings.filter(|found| found.bits > 0.0) {
            let error = holds_sum(numbers[found.first].0);
            if found.bits + looks > PROOF {
                return Err(error);
            }
            doubt = doubt.or((found.bits + looks > DOUBT).then_some(error));
        }
    }
    Ok(doubt)
}

/// Fails if a row's name is merged over several columns, and it has numbers too.
pub(super) fn check_merges(row: &Row, headings: &[Heading], dialect: &Dialect) -> Result<()> {
    for merge in row.merges.iter().filter(|merge| !row.cell(merge.place).is_empty()) {
        let is_under =
            |heading: &&Heading| (merge.place..=merge.last_place).contains(&heading.place);
        let mut later = row.placed().filter(|(place, _)| *place > merge.last_place);
        if row.placed().next().is_some_and(|(first, _)| first == merge.place)
            && headings.iter().filter(is_under).nth(1).is_some()
            && later.any(|(_, cell)| amount(cell, dialect).is_some())
        {
            let cell = address(merge.place, row.line);
            return Err(refusal(format!("cell {cell} is merged over several columns")));
        }
    }
    Ok(())
}

/// A heading is a name alone: merged over columns, or as the first row above a `next` that has a
/// number and more. Beside one empty cell, it is as likely to be a row with no value.
pub(super) fn doubt_heading(row: &Row, next: Option<&Row>, dialect: &Dialect) -> Option<Error> {
    let has_numbers = |row: &Row| row.filled().any(|cell| amount(cell, dialect).is_some());
    let is_merged = row.merges.iter().any(|merge| merge.last_place > merge.place);
    let is_full = |next: &Row| next.filled().count() > 2 && has_numbers(next);
    let is_heading = (is_merged || next.is_some_and(is_full)) && row.filled().count() == 1;
    (is_heading && !has_numbers(row)).then(|| refusal(format!("line {} is a name alone", row.line)))
}

fn refusal(evidence: String) -> Error {
    bad_file(format!("{evidence}, as in a report with groups, but the file has no outline"))
        .with_remedy(format!(
            "Save the report from 1C as XLSX, or without groups, or set `totals`. {NOT_GROUPS}"
        ))
}
