//! What a comparison of totals has found.

use std::collections::BTreeMap;

use onecdc_core::Period;
use onecdc_core::watch::Slice;
use serde::Serialize;

/// How a register's totals compare with 1C's.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct TotalsVerdict {
    /// How many rows of totals differ.
    pub differing: u64,
    /// Up to a thousand of those.
    pub examples: Vec<TotalsDifference>,
    /// The records behind all of the turnovers that differ.
    #[serde(skip)]
    pub(super) slices: Vec<Slice>,
}

/// One row of totals in which the replica and 1C disagree.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TotalsDifference {
    /// Of a turnover. `None` for the present balance, which is listed only if all turnovers agree.
    pub period: Option<Period>,
    /// The value of each dimension's columns, by their names in `$metadata`.
    pub dimensions: BTreeMap<String, String>,
    /// Each sum that differs, by its name in `$metadata`.
    pub sums: BTreeMap<String, Sums>,
}

/// One sum, on both sides.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Sums {
    /// In 1C.
    pub in_source: String,
    /// In the replica.
    pub in_replica: String,
}
