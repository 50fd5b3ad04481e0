//! What watching needs: finding changes by asking, where no exchange plan registers them.
//!
//! The watcher holds the lease of a [`node`] that 1C does not have, and commits what it finds as
//! that node's packets, all numbered [`MESSAGE_NO`].

use std::collections::HashMap;

use async_trait::async_trait;
use chrono::{DateTime, NaiveDateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::rules::{Rules, Treatment};
use crate::{EntryId, MessageNo, Node, NodeName, Number, Object, Period, Result, Shape, Value};

/// The `exchange_message_no` of the rows that watching writes. A packet with this number is fenced
/// by its lease, but it moves no node's position and puts no object in the feed.
pub const MESSAGE_NO: MessageNo = MessageNo(-1);

/// The node whose lease the watcher of a source holds.
pub fn node() -> Node {
    let mut node = Node::new("", Uuid::nil());
    node.code = "watch".to_owned();
    node
}

/// How reports and metrics name [`node`].
pub fn node_name() -> NodeName {
    NodeName::new("", &node().code)
}

/// The part of a ledger that a watcher keeps.
#[async_trait]
pub trait WatchStore: Send + Sync {
    /// How far each object that has ever been watched has come.
    async fn states(&self) -> Result<Vec<WatchState>>;

    /// Replaces the states of these objects.
    async fn store_states(&self, states: &[WatchState]) -> Result<()>;

    /// Whether a process holds the lease of [`node`].
    async fn has_watcher(&self) -> Result<bool>;

    /// Notes the `DataVersion` with which each of these entries was just committed. Its row may
    /// have an older one, because a change in that column alone is not written.
    async fn store_data_versions(&self, versions: &[(EntryId, String)]) -> Result<()>;

    /// What was noted for those of `entries` that no commit has put, deleted or parked since.
    async fn data_versions(&self, entries: &[EntryId]) -> Result<HashMap<EntryId, String>>;
}

/// How far the watching of one object has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WatchState {
    /// Its name in 1C.
    pub object: String,
    /// When the last successful poll began.
    pub polled_at: Option<DateTime<Utc>>,
    /// For how long that poll kept 1C busy.
    pub poll_seconds: f64,
    /// When a poll or a sweep last found a change.
    pub changed_at: Option<DateTime<Utc>>,
    /// When the last finished sweep began.
    pub swept_at: Option<DateTime<Utc>>,
    /// When the sweep that is under way began.
    pub sweep_began_at: Option<DateTime<Utc>>,
    /// That sweep has compared everything from this date on.
    pub swept_back_to: Option<NaiveDateTime>,
    /// Why its last poll failed, with the remedy.
    pub poll_error: Option<String>,
    /// Why the last step of its sweep failed, with the remedy.
    pub sweep_error: Option<String>,
}

impl WatchState {
    /// That of an object that has not been polled.
    pub fn new(object: &str) -> Self {
        Self { object: object.to_owned(), ..Self::default() }
    }
}

/// Some rows of an object's own table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slice {
    /// Only rows in this period.
    pub period: Period,
    /// Only rows in which this column has one of these references. The nil GUID stands for null.
    pub references: Option<(String, Vec<Uuid>)>,
}

impl From<Period> for Slice {
    fn from(period: Period) -> Self {
        Self { period, references: None }
    }
}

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
        let is_hashed =
            |name: &str| matches!(rules.treatment(&table.name, name, false), Treatment::Hashed(_));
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
        if resources.is_empty() || used.any(is_hashed) {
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
        let is_hashed =
            used.any(|it| matches!(rules.treatment(&table.name, &it, false), Treatment::Hashed(_)));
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
