//! What a caller says of a virtual table. All texts here are SQL.

use crate::Field;
use crate::sql::identifier;

/// A virtual table of a register. Each variant is its English name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum VirtualKind {
    /// `Остатки`: the records before the moment.
    Balance,
    /// `Обороты`: the records from the start to the end, both included.
    Turnovers,
    /// `ОстаткиИОбороты`: the opening balance is before the start, and the closing one is through the end.
    BalanceAndTurnovers,
    /// `ОборотыДтКт`: turnovers by pairs of accounts.
    DrCrTurnovers,
    /// `ДвиженияССубконто`: the postings from the start to the end, with their subconto.
    RecordsWithExtDimensions,
    /// `СрезПоследних`: the latest record at or before the moment.
    SliceLast,
    /// `СрезПервых`: the earliest record at or after the moment.
    SliceFirst,
}

impl VirtualKind {
    /// Every kind.
    pub(crate) const ALL: [Self; 7] = [
        Self::Balance,
        Self::Turnovers,
        Self::BalanceAndTurnovers,
        Self::DrCrTurnovers,
        Self::RecordsWithExtDimensions,
        Self::SliceLast,
        Self::SliceFirst,
    ];

    /// The kind with this name, in either language and in any case.
    pub(crate) fn find(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|it| crate::Name::new(it.russian(), format!("{it:?}")).matches(name))
    }

    /// As in `Остатки`.
    pub fn russian(self) -> &'static str {
        match self {
            Self::Balance => "Остатки",
            Self::Turnovers => "Обороты",
            Self::BalanceAndTurnovers => "ОстаткиИОбороты",
            Self::DrCrTurnovers => "ОборотыДтКт",
            Self::RecordsWithExtDimensions => "ДвиженияССубконто",
            Self::SliceLast => "СрезПоследних",
            Self::SliceFirst => "СрезПервых",
        }
    }

    /// Whether it takes one moment, and not a start and an end.
    pub(crate) fn takes_moment(self) -> bool {
        matches!(self, Self::Balance | Self::SliceLast | Self::SliceFirst)
    }
}

/// The arguments of a virtual table, other than its conditions.
///
/// A date is an expression of type `timestamp`. Null and the empty date mean no bound.
#[derive(Debug, Clone, Default)]
pub(crate) struct Arguments {
    /// Of a balance or a slice.
    pub(crate) moment: Option<String>,
    /// Of any other kind.
    pub(crate) start: Option<String>,
    /// Likewise.
    pub(crate) end: Option<String>,
    /// The `uuid`s of kinds of subconto. They fix the order, and drop the accounts that lack one.
    /// With none, subconto follow each account's own order. In `ОборотыДтКт`, of the debit.
    pub(crate) subconto: Vec<String>,
    /// The same for the opposite account. In `ОборотыДтКт`, for the credit.
    pub(crate) opposite_subconto: Vec<String>,
}

/// What one query takes from a virtual table.
#[derive(Debug, Clone, Default)]
pub(crate) struct Request<'a> {
    /// Those of [`VirtualTable::fields`](crate::VirtualTable::fields) that it uses. Totals are
    /// grouped by the dimensions among them. The result has the columns of each.
    pub(crate) fields: Vec<&'a Field>,
    /// More to group totals by, such as a dimension in lower case. The result has these too.
    pub(crate) keys: Vec<Key>,
    /// The periodicity: what splits totals in time, most significant first. The result has these
    /// too. Split balances are running sums, and a quiet period has no row.
    pub(crate) split: Vec<Key>,
    /// For split balances: adds rows at the quiet ends of the interval.
    pub(crate) edges: Option<Edges>,
    /// Joins that `condition` needs. They follow the records in `FROM`, and must not repeat them.
    pub(crate) joins: String,
    /// Filters the records before they are added up or sliced.
    pub(crate) condition: Option<String>,
}

/// An expression over the records, and the name of its column in the result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Key {
    /// The expression.
    pub(crate) sql: String,
    /// Not quoted.
    pub(crate) name: String,
}

/// A value for each key of [`Request::split`], at each end of the interval.
#[derive(Debug, Clone, Default)]
pub(crate) struct Edges {
    /// It must not sort after any record of the interval. Null sorts first.
    pub(crate) start: Vec<String>,
    /// It must not sort before any.
    pub(crate) end: Vec<String>,
}

impl Key {
    /// One for each column of a field of the row `alias`, under the column's own name.
    pub(crate) fn of(field: &Field, alias: &str) -> Vec<Self> {
        field.columns().map(|it| Self { sql: it.sql(alias), name: it.name.clone() }).collect()
    }

    pub(super) fn selected(&self) -> String {
        format!("{} as {}", self.sql, identifier(&self.name))
    }
}
