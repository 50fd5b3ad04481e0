//! Compares the numbers that a row prints with the sums of the rows that it may stand for.

use onecdc_core::Error;

use super::classify::amount;
use super::column::Sum;
use super::row::{address, excerpt};
use super::spelling::Number;
use super::words::{self, Measure};
use super::{Column, Row};
use crate::names::fold;
use crate::{Dialect, bad_file};

/// A smaller sum is often met by chance.
const TELLING_UNITS: u128 = 20;
/// How far from the sum a number still looks like a wrong total.
const NEAR: f64 = 0.25;

/// The rows that have been loaded so far.
#[derive(Clone, Copy)]
pub(super) struct Loaded<'a> {
    pub(super) rows: u64,
    /// They have read those rows.
    pub(super) columns: &'a [Column],
    pub(super) dialect: &'a Dialect,
}

/// The sums of all columns at some point. Empty at the start.
#[derive(Debug, Clone, Default)]
pub(super) struct Checkpoint {
    pub(super) rows: u64,
    sums: Vec<Sum>,
}

/// How a row's numbers compare with those of the rows since a checkpoint.
#[derive(Default)]
pub(super) struct Comparison {
    /// Columns whose sum, which is not zero, the row holds.
    pub(super) equal: usize,
    /// The first column that should add up, and does not.
    pub(super) fault: Option<Error>,
    pub(super) rows: u64,
    /// Whether it holds a zero for rows that add up to zero.
    pub(super) has_zero: bool,
    /// Whether an equal number is more than a small count.
    pub(super) is_telling: bool,
    /// Whether an equal number has too many digits to be so by chance.
    pub(super) is_striking: bool,
    /// Whether the number at fault is larger than any row's, and close to their sum.
    pub(super) is_near: bool,
    /// Whether an equal number could not as well be the price of a set, or of its only variant.
    pub(super) has_amount: bool,
    /// The place of a price or the like that the row has, and no loaded row.
    pub(super) lost_ratio: Option<usize>,
    /// Whether it holds the plain average of a column.
    pub(super) has_average: bool,
}

impl Comparison {
    pub(super) fn holds_sums(&self) -> bool {
        self.equal > 0 && self.fault.is_none()
    }
}

impl Checkpoint {
    pub(super) fn new(loaded: Loaded) -> Self {
        Self { rows: loaded.rows, sums: loaded.columns.iter().map(|column| column.sum).collect() }
    }

    /// With the rows that have been loaded since.
    pub(super) fn compare(&self, row: &Row, loaded: Loaded) -> Comparison {
        self.compare_as(row, loaded, false)
    }

    /// For a row that stands for the whole file.
    pub(super) fn compare_with_all(row: &Row, loaded: Loaded) -> Comparison {
        Self::default().compare_as(row, loaded, true)
    }

    fn compare_as(&self, row: &Row, loaded: Loaded, is_whole: bool) -> Comparison {
        let Loaded { rows, columns, dialect } = loaded;
        let mut found = Comparison { rows: rows - self.rows, ..Comparison::default() };
        for (index, column) in columns.iter().enumerate().filter(|(_, it)| it.may_be_numeric()) {
            let Some(printed) = amount(row.cell(column.place), dialect) else { continue };
            let before = self.sums.get(index).copied().unwrap_or_default();
            let sum = Sum {
                value: column.sum.value - before.value,
                count: column.sum.count - before.count,
            };
            let total = printed.approximate();
            let is_lost =
                column.filled == 0 && column.measure == Measure::Ratio && !column.is_excused;
            found.lost_ratio = found.lost_ratio.or(is_lost.then_some(column.place));
            found.has_average |= sum.count > 1
                && (sum.value / sum.count as f64 - total).abs()
                    < 0.1f64.powi(printed.digits.scale.max(2) as i32) * 1.01;
            if (sum.value - total).abs() <= tolerance(column, sum, printed) {
                found.has_zero |= printed.units == 0;
                if printed.units != 0 && column.measure != Measure::Identifier {
                    found.equal += 1;
                    found.has_amount |= column.measure != Measure::Ratio
                        && (column.measure != Measure::Unknown || found.rows > 1);
                    found.is_telling |= printed.units.unsigned_abs() >= TELLING_UNITS;
                    let digits = printed.units.unsigned_abs().to_string();
                    found.is_striking |= digits.trim_end_matches('0').len() >= 4;
                }
            } else if found.fault.is_none()
                && should_add_up(column, sum, printed, found.rows, is_whole)
            {
                found.fault = Some(mismatch(row, column, sum));
                found.is_near = sum.count > 1
                    && !(column.range.0..=column.range.1).contains(&total)
                    && (sum.value - total).abs() <= sum.value.abs() * NEAR;
            }
        }
        found
    }
}

/// Rows and totals are rounded apart from each other, and our own sums are binary.
fn tolerance(column: &Column, sum: Sum, printed: Number) -> f64 {
    if column.sum.count == 0 {
        return 0.0;
    }
    let scale = column.digits.scale.max(printed.digits.scale);
    let unit = if scale == 0 { 0.0 } else { 0.1f64.powi(scale.max(2) as i32) };
    let size = column.sum.value.abs().max(column.range.0.abs()).max(column.range.1.abs());
    let noise = size * 1e-15 * (16.0 + (sum.count as f64).sqrt() * 4.0);
    unit * (sum.count as f64).sqrt() * 0.99 + noise
}

fn should_add_up(column: &Column, sum: Sum, printed: Number, rows: u64, is_whole: bool) -> bool {
    let (total, (least, most)) = (printed.approximate(), column.range);
    // Groups that were loaded beside their rows count each of them again.
    let times = sum.value / total;
    let is_multiplied = is_whole
        && times > 1.5
        && (times - times.round()).abs() < 1e-6
        && total >= most
        && least < most;
    let least = if sum.count < rows { least.min(0.0) } else { least };
    let may_be_average = sum.count > 0 && (least - 0.01..=most + 0.01).contains(&total);
    match column.measure {
        Measure::Amount => true,
        Measure::Ratio | Measure::Identifier => false,
        Measure::Balance => is_multiplied || sum.count == 0,
        Measure::Unknown => is_multiplied || !(may_be_average || total == rows as f64),
    }
}

fn mismatch(row: &Row, column: &Column, sum: Sum) -> Error {
    let scale = column.digits.scale.min(6) as usize;
    bad_file(format!(
        "column {:?}: line {} has the total {} in cell {}, but its rows add up to {:.scale$}",
        column.name,
        row.line,
        excerpt(row.cell(column.place)),
        address(column.place, row.line),
        sum.value,
    ))
    .with_remedy(format!(
        "Rows may be missing, or groups saved with no outline: save the whole report as XLSX. If \
         the column does not add up, list it in `non_additive`. If the line is data, set {}",
        setting_for_data(row)
    ))
}

/// Whether the row has a number other than zero in a column that is compared with totals.
pub(super) fn has_amounts(row: &Row, Loaded { columns, dialect, .. }: Loaded) -> bool {
    let compared = columns.iter().filter(|column| column.may_be_numeric() && !column.is_excused);
    compared
        .filter(|column| column.measure != Measure::Identifier)
        .filter_map(|column| amount(row.cell(column.place), dialect))
        .any(|found| found.units != 0)
}

/// The setting with which this row is data.
pub(super) fn setting_for_data(row: &Row) -> &'static str {
    match row.filled().any(|cell| words::label(cell).is_some() && fold(cell).starts_with("итого"))
    {
        true => "`totals = []`",
        false => "`totals = [\"Итого\"]`",
    }
}
