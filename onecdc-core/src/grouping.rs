//! The ways to add up a register, so that its totals can be compared with 1C's.

use std::collections::HashMap;

use crate::rules::Rules;
use crate::{Number, Object, Shape, Value};

/// One way to add up a register's active rows. All names are those of its columns in 1C.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grouping {
    /// The columns of its dimensions: two for a composite, and none if the register has no dimension.
    pub columns: Vec<String>,
    /// What is summed.
    pub resources: Vec<String>,
    /// Whether each resource has two sums: of its receipts, and then of its expenses.
    pub has_sides: bool,
    /// Whether it groups postings by `Account_Key`, each once for its debit and once for its credit.
    /// Only the verification of totals asks for that.
    pub is_by_account: bool,
}

/// The sums of a [`Grouping`] for each value of its dimension, without those that are all zero.
pub type Totals = HashMap<Vec<Value>, Vec<Number>>;

impl Grouping {
    /// One for each dimension of an accumulation register. None for any other object, and where
    /// `rules` hash what 1C would group or add up.
    pub fn all(register: &Object, rules: &Rules) -> Vec<Self> {
        let has_totals =
            register.shape == Shape::RecordSet && register.class() == "AccumulationRegister";
        let turnovers = register.virtual_tables.iter().find(|table| table.name == "Turnovers");
        let Some(turnovers) = turnovers.filter(|_| has_totals) else { return Vec::new() };
        let table = register.table();
        let is_total = |name: &str| turnovers.position(&format!("{name}Turnover")).is_some();
        let (mut dimensions, mut resources) = (Vec::new(), Vec::new());
        for (at, column) in table.columns.iter().enumerate() {
            let name = column.name.as_str();
            let is_standard = table.key.contains(&at) || register.date == Some(at);
            if is_total(name) {
                resources.push(column.name.clone());
            } else if turnovers.position(name).is_some() && !is_standard && !column.is_derived {
                dimensions.push(name);
            }
        }
        let mut used = dimensions.iter().copied().chain(resources.iter().map(String::as_str));
        if resources.is_empty() || used.any(|name| rules.hashes(&table.name, name, false)) {
            return Vec::new();
        }
        let has_sides = table.position("RecordType").is_some();
        let is_type =
            |name: &str| name.strip_suffix("_Type").is_some_and(|of| dimensions.contains(&of));
        let with_type = |name: &&str| {
            let columns = [(*name).to_owned(), format!("{name}_Type")].into_iter();
            Vec::from_iter(columns.filter(|column| dimensions.contains(&column.as_str())))
        };
        let mut groups: Vec<_> =
            dimensions.iter().filter(|name| !is_type(name)).map(with_type).collect();
        if groups.is_empty() {
            groups.push(Vec::new());
        }
        let grouping = |columns| Self {
            columns,
            resources: resources.clone(),
            has_sides,
            is_by_account: false,
        };
        groups.into_iter().map(grouping).collect()
    }

    /// That of an accounting register, unless `rules` hash its accounts or a resource.
    pub fn by_account(register: &Object, rules: &Rules) -> Option<Self> {
        let turnovers = register.virtual_tables.iter().find(|table| table.name == "Turnovers")?;
        turnovers.position("Account_Key").filter(|_| register.class() == "AccountingRegister")?;
        let table = register.table();
        let stored = |name: &str| {
            [name.to_owned(), format!("{name}Dr")]
                .into_iter()
                .find(|it| table.position(it).is_some())
        };
        let resources =
            turnovers.columns.iter().filter_map(|it| it.name.strip_suffix("TurnoverDr"));
        let resources =
            Vec::from_iter(resources.filter(|it| stored(it).is_some()).map(str::to_owned));
        let accounts = ["Account_Key", "AccountDr_Key", "AccountCr_Key"].map(str::to_owned);
        let mut used = resources.iter().filter_map(|it| stored(it)).chain(accounts);
        let is_hashed = used.any(|name| rules.hashes(&table.name, &name, false));
        let columns = vec!["Account_Key".to_owned()];
        (!is_hashed && !resources.is_empty()).then_some(Self {
            columns,
            resources,
            has_sides: true,
            is_by_account: true,
        })
    }

    /// By the dimensions of all of these at once.
    pub fn merged(all: &[Self]) -> Option<Self> {
        let columns = all.iter().flat_map(|it| it.columns.clone()).collect();
        Some(Self { columns, ..all.first()?.clone() })
    }

    /// The names of its sums in 1C's `Turnovers`, in their order.
    pub fn turnover_names(&self) -> Vec<String> {
        let sides: &[_] = match (self.is_by_account, self.has_sides) {
            (true, _) => &["TurnoverDr", "TurnoverCr"],
            (false, true) => &["Receipt", "Expense"],
            (false, false) => &["Turnover"],
        };
        self.resources
            .iter()
            .flat_map(|it| sides.iter().map(move |side| format!("{it}{side}")))
            .collect()
    }

    /// The same in `Balance`.
    pub fn balance_names(&self) -> Vec<String> {
        self.resources.iter().map(|resource| format!("{resource}Balance")).collect()
    }

    /// Adds a group to `totals`, given the values of its columns and then its sums. `false` if the
    /// group is there already, or a sum is no number.
    pub fn add(&self, totals: &mut Totals, mut values: Vec<Value>) -> bool {
        let number = |sum: Value| match sum {
            Value::Null => Some(Number::ZERO),
            sum => Number::parse(&sum.to_string()),
        };
        let sums = values.split_off(self.columns.len().min(values.len()));
        let mut sums = sums.into_iter().map(number).collect::<Option<Vec<_>>>();
        // 1C may split an account by its subconto, its dimensions and the opposite account.
        if let Some(earlier) = self.is_by_account.then(|| totals.remove(&values)).flatten() {
            sums = sums
                .and_then(|it| it.iter().zip(&earlier).map(|(a, b)| a.checked_add(b)).collect());
        }
        let Some(sums) = sums else { return false };
        sums.iter().all(|sum| *sum == Number::ZERO) || totals.insert(values, sums).is_none()
    }
}
