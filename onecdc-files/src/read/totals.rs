//! Tells totals from data, and checks the rows that are loaded against them.

use std::collections::VecDeque;

use onecdc_core::{Error, Result};

use super::classify::amount;
use super::row::{address, excerpt};
use super::sums::{Checkpoint, Comparison, Loaded, has_amounts, setting_for_data};
use super::words::{self, Label, Measure};
use super::{Column, Row};
use crate::names::fold;
use crate::{Dialect, bad_file};

/// How many subtotals and groups a subtotal can reach back over.
const MAX_CHECKPOINTS: usize = 2048;
/// How many subtotals above their rows can wait for those rows at once.
const MAX_LEADING: usize = 16;
/// A shorter number under `Код` may be a count of the rows.
const MIN_CODE_BYTES: usize = 5;
const HOLDS_SUMS: &str = "holds the sums of the rows above it";
const LACKS_SUMS: &str = "looks like a total, but does not hold the sums of its rows";

/// Why a row with no clear label is compared with the sums at all.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hint {
    DoubtfulWord,
    NoLabel,
    /// It leaves empty a cell of text that the rows above it fill.
    Gap,
    LastRow,
}

/// A row that was loaded, though it may be a subtotal. If it is one, another will follow.
struct Suspect {
    refusal: Error,
    /// The sums with it, once it is loaded.
    after: Option<Checkpoint>,
}

#[derive(Default)]
pub(super) struct Totals {
    /// Where subtotals and groups have been.
    checkpoints: VecDeque<Checkpoint>,
    /// The total that stood above all rows.
    leading: Option<Row>,
    /// Subtotals above their rows, which have not added up to them yet.
    leading_subtotals: Vec<(Row, Checkpoint)>,
    has_leading_subtotals: bool,
    /// What the subtotals with no clear label have looked like.
    proven_hint: Option<Hint>,
    suspect: Option<Suspect>,
    has_unlabelled_rows: bool,
    /// The first row that was loaded or left out on weak evidence.
    pub(super) doubt: Option<Error>,
}

/// What the row's own words say that it is.
pub(super) fn label(row: &Row, dialect: &Dialect) -> Option<Label> {
    let mut cells = row.filled();
    let first = cells.next()?;
    let is_text = |cell: &&str| !matches!(cell.as_bytes()[0], b'0'..=b'9' | b'-');
    if let Some(totals) = &dialect.totals {
        let stated = |cell: &str| {
            let cell = fold(cell.trim_end_matches(':'));
            totals.iter().find_map(|total| match cell.strip_prefix(total)? {
                "" => Some(Label::Total),
                rest => rest.starts_with(' ').then_some(Label::Subtotal),
            })
        };
        return stated(first)
            .or_else(|| cells.filter(is_text).find_map(stated).map(|_| Label::Subtotal));
    }
    match words::label(first) {
        // Total is also a brand, whose row has more words in it.
        Some(Label::Total | Label::Doubtful) if first.is_ascii() => {
            let is_bare = row.bare_formula.is_some() || !cells.any(|cell| has_words(cell, dialect));
            words::label(first).filter(|_| is_bare)
        }
        // `Юг;Склад 1;Итого;3`, or `3;5;Итого`. Far to the right, it may be in a remark.
        None => cells.filter(is_text).enumerate().find_map(|(index, cell)| {
            match (words::label(cell)?, index) {
                (Label::Doubtful, _) => None,
                _ if cell.is_ascii() => Some(Label::Doubtful),
                (_, 0) => Some(Label::Subtotal),
                (Label::Total, _) if words::is_never_a_name(cell) => Some(Label::Subtotal),
                _ => Some(Label::Doubtful),
            }
        }),
        label => label,
    }
}

impl Totals {
    /// Notes that the next subtotal may count from here.
    pub(super) fn add_checkpoint(&mut self, loaded: Loaded) {
        if self.checkpoints.len() == MAX_CHECKPOINTS {
            self.checkpoints.pop_front();
        }
        self.checkpoints.push_back(Checkpoint::new(loaded));
    }

    /// `Total` or `Subtotal`, once the row is checked. `None` for data.
    pub(super) fn recognize(
        &mut self,
        row: &Row,
        is_last: bool,
        loaded: Loaded,
    ) -> Result<Option<Label>> {
        if let Some(suspect) = &mut self.suspect {
            suspect.after.get_or_insert_with(|| Checkpoint::new(loaded));
        }
        let label = match (label(row, loaded.dialect), &loaded.dialect.totals) {
            (None, Some(totals)) if totals.contains(&String::new()) => {
                is_unlabelled(row, loaded.columns).then_some(Label::Subtotal)
            }
            (label, _) => label,
        };
        let is_total = match label {
            Some(Label::Total | Label::Subtotal) => {
                self.by_label(row, label == Some(Label::Total), loaded)?
            }
            None if loaded.dialect.totals.is_some() => false,
            _ => match self.hint(row, label.is_some(), is_last, loaded) {
                Some(hint) => self.by_sums(row, hint, is_last, loaded)?,
                None => false,
            },
        };
        if is_total {
            self.add_checkpoint(loaded);
        }
        Ok(is_total.then(|| label.filter(|it| *it == Label::Total).unwrap_or(Label::Subtotal)))
    }

    /// Checks the totals that stood above their rows.
    pub(super) fn finish(&mut self, loaded: Loaded) -> Result<()> {
        self.settle_leading(0, loaded)?;
        let Some(row) = self.leading.take() else { return Ok(()) };
        let found = Checkpoint::compare_with_all(&row, loaded);
        self.note_check(&found, loaded);
        confirm_total(&row, found, loaded)
    }

    /// A sum of all rows shows that the right ones were left out.
    fn note_check(&mut self, found: &Comparison, loaded: Loaded) {
        if found.holds_sums() && found.rows == loaded.rows {
            self.doubt = None;
        }
    }

    /// Forgets the subtotals that their rows add up to by now. Fails if more than `room` are left.
    fn settle_leading(&mut self, room: usize, loaded: Loaded) -> Result<()> {
        let check = |(row, start): &(Row, Checkpoint)| {
            confirm_total(row, start.compare(row, loaded), loaded)
        };
        self.leading_subtotals.retain(|subtotal| check(subtotal).is_err());
        match self.leading_subtotals.first() {
            Some((row, _)) if self.leading_subtotals.len() > room => {
                Err(undecided(row, LACKS_SUMS))
            }
            _ => Ok(()),
        }
    }

    /// Whether a row with the word of a total is one. `is_grand`: it stands for all rows.
    fn by_label(&mut self, row: &Row, is_grand: bool, loaded: Loaded) -> Result<bool> {
        let found = self.best_comparison(row, loaded);
        let Loaded { columns, dialect, .. } = loaded;
        // A firm called `Разом` has a code or a town of its own.
        let others = || columns.iter().filter(|column| row.cell(column.place) != row.label());
        let has_code = others().any(|column| {
            column.measure == Measure::Identifier && row.cell(column.place).len() >= MIN_CODE_BYTES
        });
        let has_details = found.fault.is_none()
            && others().map(|column| row.cell(column.place)).any(|cell| {
                has_words(cell, dialect) && !words::is_unit(cell) && row.bare_formula.is_none()
            });
        let may_be_name = words::label(row.label()).is_some() && !is_stated(row, dialect);
        if may_be_name && found.equal == 0 && (has_code || has_details) {
            return Ok(false);
        }
        self.note_check(&found, loaded);
        if may_be_name && !has_amounts(row, loaded) {
            self.doubt.get_or_insert_with(|| undecided(row, "is left out with no sums in it"));
        }
        if is_grand && loaded.rows == 0 {
            self.leading = Some(row.clone());
        } else if !is_grand && (loaded.rows == 0 || self.has_leading_subtotals) {
            self.has_leading_subtotals = true;
            self.settle_leading(MAX_LEADING, loaded)?;
            self.leading_subtotals.push((row.clone(), Checkpoint::new(loaded)));
        } else if let Some(fault) = self.own_fault(row, &found, loaded).filter(|_| !is_grand) {
            return Err(fault);
        } else {
            confirm_total(row, found, loaded)?;
        }
        Ok(true)
    }

    fn hint(&self, row: &Row, has_word: bool, is_last: bool, loaded: Loaded) -> Option<Hint> {
        match () {
            () if has_word => Some(Hint::DoubtfulWord),
            () if !self.has_unlabelled_rows && is_unlabelled(row, loaded.columns) => {
                Some(Hint::NoLabel)
            }
            () if self.has_gap(row, loaded) => Some(Hint::Gap),
            () => (is_last && labels(row, loaded.columns) < 2).then_some(Hint::LastRow),
        }
    }

    /// An empty cell before the label is no gap: it may mean the same as the cell above it.
    fn has_gap(&self, row: &Row, loaded: Loaded) -> bool {
        let rows = loaded.rows - u64::from(self.suspect.is_some());
        let is_gap = |column: &Column| {
            row.is_empty_at(column.place)
                && column.filled >= rows.max(1)
                && !is_measure(column)
                && !column.is_group
                && row.placed().next().is_some_and(|(first, _)| first < column.place)
        };
        row.level == 0 && loaded.columns.iter().any(is_gap)
    }

    /// Whether the numbers of a row with no clear label make it a total.
    fn by_sums(&mut self, row: &Row, hint: Hint, is_last: bool, loaded: Loaded) -> Result<bool> {
        let found = self.best_comparison(row, loaded);
        let (holds_sums, has_rows) = (found.holds_sums(), found.rows > 1);
        let is_strong = has_rows && (found.is_striking || (found.equal > 1 && found.rows > 2));
        let is_repeat = |suspect: &mut Suspect| {
            let compare = |start: &Checkpoint| start.compare(row, loaded);
            let since = suspect.after.as_ref().map(compare);
            hint != Hint::LastRow && since.is_some_and(|since| since.holds_sums() || since.is_near)
        };
        if let Some(suspect) = self.suspect.take_if(is_repeat) {
            return Err(suspect.refusal);
        }
        let is_proven = self.proven_hint == Some(hint);
        let is_likely = match hint {
            Hint::DoubtfulWord | Hint::NoLabel => true,
            Hint::Gap => fold(row.label()).starts_with("по "),
            Hint::LastRow => false,
        };
        if holds_sums && is_likely && (is_proven || (has_rows && (is_last || found.is_telling))) {
            if !is_proven && !is_strong {
                self.doubt.get_or_insert_with(|| undecided(row, "is left out for its sums"));
            }
            self.proven_hint = Some(hint);
            return Ok(true);
        }
        if holds_sums && (is_strong || (is_likely && is_last)) {
            return Err(undecided(row, HOLDS_SUMS));
        }
        if is_likely && !holds_sums {
            let is_set_off = row.label().ends_with(':') || self.has_gap(row, loaded);
            let is_wrong = (is_last && found.is_near)
                || (has_rows && (found.is_telling || (hint == Hint::DoubtfulWord && is_set_off)));
            if is_proven && has_amounts(row, loaded) || is_wrong && found.fault.is_some() {
                let fault = self.own_fault(row, &found, loaded).or(found.fault);
                return Err(fault.unwrap_or_else(|| undecided(row, LACKS_SUMS)));
            }
            // `Всего товаров;2`
            let count = loaded.rows.to_string();
            if is_last
                && loaded.rows > 1
                && row.filled().skip(1).eq([&*count])
                && hint == Hint::DoubtfulWord
            {
                return Err(undecided(row, "holds the count of the rows above it"));
            }
        }
        let refusal = match found.fault {
            None if holds_sums && (is_likely || has_rows || found.is_telling) => {
                Some(undecided(row, HOLDS_SUMS))
            }
            fault => fault.filter(|_| is_likely && found.is_near),
        };
        // A total has no more text than its label, unless it leaves some out.
        let is_bare = || labels(row, loaded.columns) < 2 || self.has_gap(row, loaded);
        let has_sign = is_likely && (is_last || hint != Hint::NoLabel) && is_bare();
        // Short plain lists often end with a small number that is the sum of the others.
        let is_chance = hint == Hint::LastRow && !(has_rows && found.is_telling);
        if (refusal.is_some() && !is_chance) || found.is_striking || has_sign {
            self.doubt.get_or_insert_with(|| undecided(row, "is loaded as data"));
        }
        self.has_unlabelled_rows |= hint == Hint::NoLabel && refusal.is_none();
        if let Some(refusal) = refusal {
            self.suspect = Some(Suspect { refusal, after: None });
        }
        Ok(false)
    }

    /// The fault with the sum of the rows that a subtotal most likely stands for.
    fn own_fault(&self, row: &Row, found: &Comparison, loaded: Loaded) -> Option<Error> {
        let is_own = |start: &&Checkpoint| found.fault.is_some() && start.rows < loaded.rows;
        let own = self.checkpoints.back().filter(is_own)?;
        own.compare(row, loaded).fault
    }

    /// With the rows since the nearest checkpoint at which all adds up, or else with all rows.
    fn best_comparison(&self, row: &Row, loaded: Loaded) -> Comparison {
        let mut since_each = self.checkpoints.iter().rev().map(|start| start.compare(row, loaded));
        let whole = Checkpoint::compare_with_all(row, loaded);
        match whole.fault {
            None if whole.equal > 0 => whole,
            None => since_each.find(Comparison::holds_sums).unwrap_or(whole),
            Some(_) => {
                let is_zero = |found: &Comparison| {
                    found.rows > 0 && (found.has_zero || !has_amounts(row, loaded))
                };
                let adds_up = |found: &Comparison| {
                    found.fault.is_none() && (found.equal > 0 || is_zero(found))
                };
                since_each.find(adds_up).unwrap_or(whole)
            }
        }
    }
}

/// Fails unless the numbers bear out the word of a total: `Иванов;Итог;5` may be data.
fn confirm_total(row: &Row, found: Comparison, loaded: Loaded) -> Result<()> {
    let Loaded { columns, dialect, .. } = loaded;
    let is_bare =
        (row.filled().count() == 1 && columns.len() > 1) || columns.iter().any(is_measure);
    let is_zero = is_bare && !has_amounts(row, loaded);
    match found.fault {
        Some(fault) => Err(fault),
        None if found.equal > 0 || is_zero || is_stated(row, dialect) => Ok(()),
        None => Err(undecided(row, LACKS_SUMS)),
    }
}

/// Whether the label of a total can mean nothing else.
pub(super) fn is_stated(row: &Row, dialect: &Dialect) -> bool {
    dialect.totals.is_some() || words::is_never_a_name(row.label())
}

fn is_measure(column: &Column) -> bool {
    column.is_numeric() && column.measure != Measure::Identifier
}

/// How many of its cells hold something other than a measure.
fn labels(row: &Row, columns: &[Column]) -> usize {
    columns.iter().filter(|it| !is_measure(it) && !row.cell(it.place).is_empty()).count()
}

fn is_unlabelled(row: &Row, columns: &[Column]) -> bool {
    let has_no_label = |column: &Column| row.is_empty_at(column.place) || is_measure(column);
    row.level == 0 && columns.iter().all(has_no_label) && !columns.iter().all(is_measure)
}

fn has_words(cell: &str, dialect: &Dialect) -> bool {
    cell.contains(char::is_alphabetic) && amount(cell, dialect).is_none()
}

fn undecided(row: &Row, evidence: &str) -> Error {
    let labelled = row.placed().find(|(_, cell)| words::label(cell).is_some());
    let (place, label) = labelled.or(row.placed().next()).unwrap_or_default();
    let (line, cell, label) = (row.line, address(place, row.line), excerpt(label));
    let is_number = labelled.is_none() && amount(&label, &Dialect::default()).is_some();
    let word = if is_number { "" } else { &label };
    bad_file(format!(
        "line {line} {evidence}, and cell {cell}, {label:?}, may or may not mean a total"
    ))
    .with_remedy(format!(
        "Set `totals = [{word:?}]` if it does, with any other words that begin totals, or else {}",
        setting_for_data(row)
    ))
}
