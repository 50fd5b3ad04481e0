//! Which sums each virtual table makes of a resource, and what 1C calls them.

use super::VirtualKind;
use crate::Name;
use crate::model::SIDES;

/// One column of totals.
#[derive(Debug, Clone, Copy)]
pub(super) struct Measure {
    /// Where the resource stands among the resources.
    pub(super) resource: usize,
    pub(super) amount: Amount,
    pub(super) part: Part,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Amount {
    /// The balance before the start, or before the moment.
    Opening,
    Closing,
    /// Receipts less expenses, or the debit less the credit.
    Net,
    Plus,
    Minus,
}

/// Of an account's balance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// An expanded balance chooses its side at full detail, and any other after grouping.
    Side {
        is_debit: bool,
        is_expanded: bool,
    },
}

/// The columns that `kind` makes of the resource `name`.
pub(super) fn of(
    kind: VirtualKind,
    name: &Name,
    has_sides: bool,
    is_accounting: bool,
) -> Vec<(Name, Amount, Part)> {
    let balance = |amount, russian, english| {
        let name = name.followed_by(russian, english);
        let mut all = vec![(name.followed_by("Остаток", "Balance"), amount, Part::Whole)];
        let ways = [("Остаток", "Balance", false), ("РазвернутыйОстаток", "SplittedBalance", true)];
        for (russian, english, is_expanded) in ways.into_iter().filter(|_| is_accounting) {
            all.extend(SIDES.map(|side| {
                let name = name.followed_by(russian, english).followed_by(side.1, side.0);
                (name, amount, Part::Side { is_debit: side == SIDES[0], is_expanded })
            }));
        }
        all
    };
    let whole =
        |russian, english, amount| (name.followed_by(russian, english), amount, Part::Whole);
    let mut turnovers = vec![whole("Оборот", "Turnover", Amount::Net)];
    if has_sides && is_accounting {
        turnovers.push(whole("ОборотДт", "TurnoverDr", Amount::Plus));
        turnovers.push(whole("ОборотКт", "TurnoverCr", Amount::Minus));
    } else if has_sides {
        turnovers.push(whole("Приход", "Receipt", Amount::Plus));
        turnovers.push(whole("Расход", "Expense", Amount::Minus));
    }
    match kind {
        VirtualKind::Balance => balance(Amount::Opening, "", ""),
        VirtualKind::BalanceAndTurnovers => {
            let opening = balance(Amount::Opening, "Начальный", "Opening");
            [opening, turnovers, balance(Amount::Closing, "Конечный", "Closing")].concat()
        }
        VirtualKind::DrCrTurnovers => {
            let sided = SIDES.iter().find_map(|side| {
                let stem = Name::new(
                    name.russian.strip_suffix(side.1)?,
                    name.english.strip_suffix(side.0)?,
                );
                Some(stem.followed_by("Оборот", "Turnover").followed_by(side.1, side.0))
            });
            sided.map_or(turnovers, |name| vec![(name, Amount::Net, Part::Whole)])
        }
        _ => turnovers,
    }
}
