//! Balances and turnovers. Records are first added up into three sums of each resource: before the
//! start, and the receipts and the expenses after it. Every total is then made of those.

use std::collections::BTreeSet;

use onecdc_core::{Error, Kind, Result};

use super::measures::{Amount, Measure, Part};
use super::{Edges, Key, Request, VirtualKind, VirtualTable};
use crate::sql::{clause, identifier};
use crate::{Field, Role};

const SUMS: &str = "sums";
const ACCOUNT: &str = "account";
/// Where the account is no key, these count a row's records whose account is not active, is not
/// passive, and is not in the chart.
const EXCEPTIONS: [&str; 3] = [r#""not active""#, r#""not passive""#, r#""not known""#];

pub(super) struct Totals<'a> {
    table: &'a VirtualTable<'a>,
    request: &'a Request<'a>,
    /// The totals that are selected. With none, all of them decide which rows are zero.
    measures: Vec<(&'a Field, Measure)>,
    resources: BTreeSet<usize>,
    keys: Vec<Key>,
    /// Those of the three sums that this kind has.
    sums: &'static [Amount],
}

impl<'a> Totals<'a> {
    pub(super) fn new(table: &'a VirtualTable<'a>, request: &'a Request<'a>) -> Self {
        let is_used =
            |field: &Field| request.fields.iter().any(|it| it.value.name == field.value.name);
        let all = table
            .fields
            .iter()
            .filter(|it| it.role == Role::Total)
            .zip(table.measures.iter().copied());
        let mut measures = Vec::from_iter(all.clone().filter(|it| is_used(it.0)));
        if measures.is_empty() {
            measures.extend(all.filter(|it| it.1.part == Part::Whole));
        }
        let dimensions = table.records.with_role(Role::Dimension).filter(|it| is_used(it));
        let keys = dimensions.flat_map(|field| Key::of(field, &table.alias));
        let sums: &[_] = match table.kind {
            VirtualKind::Balance => &[Amount::Opening],
            VirtualKind::BalanceAndTurnovers => &[Amount::Opening, Amount::Plus, Amount::Minus],
            _ if table.records.is_plus.is_some() => &[Amount::Plus, Amount::Minus],
            _ => &[Amount::Plus],
        };
        let resources = measures.iter().map(|it| it.1.resource).collect();
        Self {
            table,
            request,
            measures,
            resources,
            keys: keys.chain(request.keys.clone()).collect(),
            sums,
        }
    }

    pub(super) fn sql(&self) -> Result<String> {
        let is_expanded = self
            .measures
            .iter()
            .any(|it| matches!(it.1.part, Part::Side { is_expanded: true, .. }));
        let sums = match (self.is_running(), is_expanded) {
            (false, false) => self.grouped(&self.keys),
            (false, true) => self.expanded(),
            (true, false) => self.running(),
            (true, true) => {
                let problem = "an expanded balance cannot be split by period";
                return Err(
                    Error::new(Kind::Config, problem).within(self.table.register.to_string())
                );
            }
        };
        let mut columns = passed(self.keys.iter().chain(&self.request.split));
        let account = self.account_among(&self.keys);
        for (field, measure) in &self.measures {
            let total = self.total(*measure, account.is_some());
            columns.push(format!("{total} as {}", identifier(&field.value.name)));
        }
        let has_sides = self.measures.iter().any(|it| it.1.part != Part::Whole);
        let join = account.filter(|_| has_sides).map(|it| self.join_account(it, SUMS));
        let join = join.unwrap_or_default();
        let is_kept = self.is_kept(account.is_some());
        Ok(format!("select {} from ({sums}) as {SUMS}{join} where {is_kept}", columns.join(", ")))
    }

    fn account_among(&self, keys: &[Key]) -> Option<&'a Field> {
        self.table.account().filter(|it| keys.iter().any(|key| key.name == it.value.name))
    }

    /// The [`EXCEPTIONS`], if the sides of balances by `keys` need them.
    fn exceptions(&self, keys: &[Key]) -> &'static [&'static str] {
        let is_plain_side = |part| matches!(part, Part::Side { is_expanded: false, .. });
        let has_sides = self.measures.iter().any(|it| is_plain_side(it.1.part));
        if has_sides && self.account_among(keys).is_none() { &EXCEPTIONS } else { &[] }
    }

    /// Counts them among rows to which the chart is joined.
    fn count_exceptions(&self, keys: &[Key]) -> impl Iterator<Item = String> {
        let count =
            |(name, test)| format!("count(*) filter (where ({test}) is not true) as {name}");
        self.exceptions(keys).iter().zip(self.account_tests()).map(count)
    }

    fn is_running(&self) -> bool {
        self.table.kind == VirtualKind::BalanceAndTurnovers && !self.request.split.is_empty()
    }

    fn each_sum(&self) -> impl Iterator<Item = (usize, Amount)> + '_ {
        self.resources.iter().flat_map(|&at| self.sums.iter().map(move |&amount| (at, amount)))
    }

    /// The three sums, by `keys` and by the split.
    fn grouped(&self, keys: &[Key]) -> String {
        let (table, request) = (self.table, self.request);
        let is_inside = table.is_inside.as_deref().unwrap_or("true");
        let mut keys = keys.to_vec();
        for (at, key) in request.split.iter().enumerate() {
            let before = request.edges.as_ref().and_then(|edges| edges.start.get(at));
            let before = before.map_or("null", String::as_str);
            let running = format!("case when {is_inside} then {} else {before} end", key.sql);
            keys.push(Key {
                sql: if self.is_running() { running } else { key.sql.clone() },
                name: key.name.clone(),
            });
        }
        let mut columns = Vec::from_iter(keys.iter().map(Key::selected));
        let resources = Vec::from_iter(table.records.with_role(Role::Resource));
        for (at, amount) in self.each_sum() {
            let value = resources[at].value.sql(&table.alias);
            let is_plus = table.records.is_plus.as_deref().unwrap_or("true");
            let signed = format!("sum(case when {is_plus} then {value} else -{value} end)");
            let side = if amount == Amount::Plus {
                is_plus.to_owned()
            } else {
                format!("not ({is_plus})")
            };
            let sum = match (table.kind, amount) {
                (VirtualKind::Balance, _) => signed,
                (_, Amount::Opening) => format!("{signed} filter (where not ({is_inside}))"),
                (VirtualKind::BalanceAndTurnovers, _) => {
                    format!("sum({value}) filter (where {side} and {is_inside})")
                }
                _ if table.records.is_plus.is_some() => {
                    format!("sum({value}) filter (where {side})")
                }
                _ => format!("sum({value})"),
            };
            columns.push(format!("coalesce({sum}, 0)::numeric as {}", sum_name(at, amount)));
        }
        let mut request = request.clone();
        if let Some(account) = table.account().filter(|_| !self.exceptions(&keys).is_empty()) {
            request.joins += &self.join_account(account, &table.alias);
            columns.extend(self.count_exceptions(&keys));
        }
        format!("select {} {}{}", columns.join(", "), table.from(&request), group_by(keys.len()))
    }

    /// Also the debit sides of the balances, each chosen at full detail.
    fn expanded(&self) -> String {
        let table = self.table;
        let mut detail = self.keys.clone();
        let all = table.records.with_role(Role::Dimension).flat_map(|it| Key::of(it, &table.alias));
        detail.extend(all.filter(|key| !self.keys.contains(key)));
        let mut columns = passed(&self.keys);
        for (at, amount) in self.each_sum() {
            columns.push(format!("sum({}) as {}", self.amount(at, amount), sum_name(at, amount)));
        }
        for &at in &self.resources {
            for amount in [Amount::Opening, Amount::Closing] {
                let debit = self.debit(&self.amount(at, amount), true);
                columns.push(format!("sum({debit}) as {}", debit_name(at, amount)));
            }
        }
        columns.extend(self.count_exceptions(&self.keys));
        let join = table.account().map(|it| self.join_account(it, SUMS)).unwrap_or_default();
        let (sums, groups) = (self.grouped(&detail), group_by(self.keys.len()));
        format!("select {} from ({sums}) as {SUMS}{join}{groups}", columns.join(", "))
    }

    /// The three sums, in which each period opens with all that came before it.
    fn running(&self) -> String {
        let mut sums = self.grouped(&self.keys);
        if let Some(edges) = &self.request.edges {
            sums = self.with_end(&sums, edges);
        }
        let (keys, split) = (passed(&self.keys), passed(&self.request.split));
        let order = split.iter().map(|key| format!("{key} nulls first"));
        let series = clause("partition by", &keys);
        let window = format!("{series}{}", clause("order by", order));
        let mut columns = [keys, split].concat();
        // A balance must open on the side on which it closed.
        let of_series = |name| format!("sum({SUMS}.{name}) over ({series}) as {name}");
        columns.extend(self.exceptions(&self.keys).iter().map(of_series));
        for (at, amount) in self.each_sum() {
            let value = match amount {
                Amount::Opening => {
                    let (closing, net) =
                        (self.amount(at, Amount::Closing), self.amount(at, Amount::Net));
                    format!("sum({closing}) over ({window}) - {net}")
                }
                _ => self.amount(at, amount),
            };
            columns.push(format!("{value} as {}", sum_name(at, amount)));
        }
        format!("select {} from ({sums}) as {SUMS}", columns.join(", "))
    }

    /// Gives each group a row at the end of the interval.
    fn with_end(&self, sums: &str, edges: &Edges) -> String {
        let mut columns = passed(&self.keys);
        for (at, key) in self.request.split.iter().enumerate() {
            let (end, name) =
                (edges.end.get(at).map_or("null", String::as_str), identifier(&key.name));
            columns
                .push(format!("case when edge.is_end then {end} else {SUMS}.{name} end as {name}"));
        }
        let groups = group_by(columns.len());
        for (at, amount) in self.each_sum() {
            let value = self.amount(at, amount);
            columns.push(format!(
                "sum(case when edge.is_end then 0 else {value} end) as {}",
                sum_name(at, amount)
            ));
        }
        let summed = |name| format!("sum({SUMS}.{name}) as {name}");
        columns.extend(self.exceptions(&self.keys).iter().map(summed));
        let edge = "(values (false), (true)) as edge (is_end)";
        format!("select {} from ({sums}) as {SUMS} cross join {edge}{groups}", columns.join(", "))
    }

    fn amount(&self, at: usize, amount: Amount) -> String {
        let of = |amount| self.amount(at, amount);
        match amount {
            Amount::Net => format!("({} - {})", of(Amount::Plus), of(Amount::Minus)),
            Amount::Closing => format!("({} + {})", of(Amount::Opening), of(Amount::Net)),
            _ if self.sums.contains(&amount) => format!("{SUMS}.{}", sum_name(at, amount)),
            _ => "0".to_owned(),
        }
    }

    fn total(&self, measure: Measure, has_account: bool) -> String {
        let whole = self.amount(measure.resource, measure.amount);
        let Part::Side { is_debit, is_expanded } = measure.part else { return whole };
        let debit = match is_expanded {
            true => format!("{SUMS}.{}", debit_name(measure.resource, measure.amount)),
            false => self.debit(&whole, has_account),
        };
        if is_debit { debit } else { format!("({debit} - {whole})") }
    }

    /// An active account keeps its balance in the debit, even a negative one, and a passive account
    /// in the credit. So do several accounts of one kind. Any other balance goes by the sign, and
    /// so does that of an account which a whole chart lacks.
    fn debit(&self, balance: &str, has_account: bool) -> String {
        let Some(chart) = self.table.chart else { return "null::numeric".to_owned() };
        let [is_active, is_passive, is_known] = match has_account {
            true => self.account_tests(),
            false => EXCEPTIONS.map(|name| format!("{SUMS}.{name} = 0")),
        };
        let (by_sign, is_whole) = (format!("greatest({balance}, 0)"), chart.guard(None));
        format!(
            "case when {is_active} then {balance} when {is_passive} then 0 \
             when {is_known} then {by_sign} when {is_whole} then {by_sign} end"
        )
    }

    /// That the joined account is active, that it is passive, and that the chart has it.
    fn account_tests(&self) -> [String; 3] {
        let [kind, own] = ["Type", "Ref"].map(|name| {
            let field = self.table.chart.and_then(|chart| chart.standard(name));
            field.map_or("null".to_owned(), |it| it.value.sql(ACCOUNT))
        });
        [format!("{kind} = 'Active'"), format!("{kind} = 'Passive'"), format!("{own} is not null")]
    }

    fn join_account(&self, account: &Field, alias: &str) -> String {
        let Some(chart) = self.table.chart else { return String::new() };
        let condition = chart.is_target(ACCOUNT, &account.value.sql(alias));
        format!(" left join {} as {ACCOUNT} on {condition}", chart.relation())
    }

    /// A row of zeros vanishes, but `ОстаткиИОбороты` keeps one that had movements.
    fn is_kept(&self, has_account: bool) -> String {
        let mut amounts = BTreeSet::new();
        if self.table.kind == VirtualKind::BalanceAndTurnovers {
            let has_quiet_rows = !self.is_running() || self.request.edges.is_some();
            let sums = self.each_sum().filter(|it| has_quiet_rows || it.1 != Amount::Opening);
            amounts.extend(sums.map(|(at, amount)| self.amount(at, amount)));
        }
        for (_, measure) in &self.measures {
            let is_used = |amount| {
                let wanted = (measure.resource, Part::Whole, amount);
                self.measures.iter().any(|(_, it)| (it.resource, it.part, it.amount) == wanted)
            };
            // The whole balance decides for its sides, so that the chart is read only for them.
            let is_implied = match measure.part {
                Part::Side { is_expanded: true, .. } => false,
                _ if self.table.kind == VirtualKind::BalanceAndTurnovers => true,
                Part::Side { .. } => is_used(measure.amount),
                Part::Whole => {
                    measure.amount == Amount::Net && is_used(Amount::Plus) && is_used(Amount::Minus)
                }
            };
            amounts.extend((!is_implied).then(|| self.total(*measure, has_account)));
        }
        let is_nonzero =
            Vec::from_iter(amounts.iter().map(|amount| format!("{amount} is distinct from 0")));
        if is_nonzero.is_empty() { "false".to_owned() } else { is_nonzero.join(" or ") }
    }
}

fn passed<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Vec<String> {
    keys.into_iter().map(|key| format!("{SUMS}.{}", identifier(&key.name))).collect()
}

/// By place, because two equal expressions with parameters are not equal to PostgreSQL.
fn group_by(keys: usize) -> String {
    clause("group by", 1..=keys)
}

fn sum_name(resource: usize, amount: Amount) -> String {
    identifier(&format!("{amount:?} {resource}"))
}

fn debit_name(resource: usize, amount: Amount) -> String {
    identifier(&format!("{amount:?} debit {resource}"))
}
