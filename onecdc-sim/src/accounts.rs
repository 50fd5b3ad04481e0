//! The totals of an accounting register, by account.

use std::collections::BTreeMap;

use crate::amount::{decimal, fixed_point};
use crate::hit::Hit;
use crate::object::{EMPTY_GUID, Layout, Role, Type};
use crate::record::Record;
use crate::store::View;

const SIDES: [&str; 2] = ["Dr", "Cr"];

pub(crate) const BALANCE: &[&str] = &["Balance", "BalanceDr", "BalanceCr"];
pub(crate) const TURNOVERS: &[&str] = &["Turnover", "TurnoverDr", "TurnoverCr"];
pub(crate) const BALANCE_AND_TURNOVERS: &[&str] = &[
    "OpeningBalance",
    "OpeningBalanceDr",
    "OpeningBalanceCr",
    "Turnover",
    "TurnoverDr",
    "TurnoverCr",
    "ClosingBalance",
    "ClosingBalanceDr",
    "ClosingBalanceCr",
];

/// What one account has of one resource.
#[derive(Clone, Copy, Default)]
struct Page {
    opening: i128,
    debit: i128,
    credit: i128,
}

/// The account, and then the dimensions and the sums. A pair such as `ВалютаDr` and `ВалютаCr`
/// gives one.
pub(crate) fn layout(records: &Layout, sums: &[&str]) -> Layout {
    let mut layout = Layout::default();
    layout.add("Account", Type::Reference(""), Role::Dimension);
    for (name, kind) in unsided(records, Role::Dimension) {
        layout.add(name, kind, Role::Dimension);
    }
    for (name, _) in unsided(records, Role::Resource) {
        sums.iter()
            .for_each(|sum| layout.add(&format!("{name}{sum}"), Type::Number, Role::Resource));
    }
    layout
}

/// Each posting comes with whether it is inside the period. `kind_of` gives an account's `Type`.
pub(crate) fn totals<'a>(
    (result, sums): (&Layout, &[&str]),
    records: &Layout,
    postings: impl Iterator<Item = (View<'a>, bool)>,
    kind_of: impl Fn(&str) -> Option<String>,
) -> Vec<Hit> {
    let resources = unsided(records, Role::Resource);
    let mut ledger = BTreeMap::<Vec<String>, Vec<Page>>::new();
    for (posting, is_inside) in postings {
        for side in SIDES {
            let text = |attribute: &str, name: &str| {
                let sided = name.replacen(attribute, &format!("{attribute}{side}"), 1);
                records
                    .property(&sided)
                    .or(records.property(name))
                    .and_then(|own| posting.text(own))
            };
            let dimensions = result.properties.iter().filter(|own| own.role == Role::Dimension);
            let key = Vec::from_iter(
                dimensions
                    .map(|own| text(&own.attribute, &own.name).unwrap_or(own.empty).to_owned()),
            );
            if key[0] == EMPTY_GUID {
                continue;
            }
            let pages = ledger.entry(key).or_insert_with(|| vec![Page::default(); resources.len()]);
            for (page, (name, _)) in pages.iter_mut().zip(&resources) {
                let amount = text(name, name).and_then(fixed_point).unwrap_or(0);
                match (is_inside, side) {
                    (true, "Dr") => page.debit += amount,
                    (true, _) => page.credit += amount,
                    (false, "Dr") => page.opening += amount,
                    (false, _) => page.opening -= amount,
                }
            }
        }
    }
    let row = |(key, pages): (Vec<String>, Vec<Page>)| {
        let kind = kind_of(&key[0]).unwrap_or_default();
        let amounts = Vec::from_iter(
            pages.iter().flat_map(|page| sums.iter().map(|sum| page.sum(sum, &kind))),
        );
        let values = key.into_iter().chain(amounts.iter().copied().map(decimal));
        let fields = result.properties.iter().zip(values);
        let row = fields.fold(Record::new(), |row, (own, value)| row.set(&own.name, value));
        amounts.iter().any(|amount| *amount != 0).then(|| Hit::computed(row))
    };
    ledger.into_iter().filter_map(row).collect()
}

impl Page {
    fn sum(self, name: &str, kind: &str) -> i128 {
        let closing = self.opening + self.debit - self.credit;
        let balance = if name.starts_with("Opening") { self.opening } else { closing };
        let is_debit = kind == "Active" || (kind != "Passive" && balance > 0);
        match name {
            "Turnover" => self.debit - self.credit,
            "TurnoverDr" => self.debit,
            "TurnoverCr" => self.credit,
            _ if name.ends_with("Balance") => balance,
            _ if name.ends_with("Dr") && is_debit => balance,
            _ if name.ends_with("Cr") && !is_debit => -balance,
            _ => 0,
        }
    }
}

fn unsided(records: &Layout, role: Role) -> Vec<(&str, Type)> {
    let own =
        records.properties.iter().filter(|own| own.role == role && !own.attribute.ends_with("Cr"));
    let mut all = Vec::from_iter(own.map(|own| (own.attribute.trim_end_matches("Dr"), own.kind)));
    all.dedup();
    all
}
