//! Balances, turnovers, slices and postings with their subconto.

use std::collections::BTreeMap;

use crate::accounts;
use crate::amount::{decimal, fixed_point};
use crate::filter::{Filter, date};
use crate::hit::{Hit, Matches};
use crate::object::{Layout, Object, Property, Role, Type};
use crate::query::{Set, page};
use crate::record::Record;
use crate::reply::Refusal;
use crate::shape::{Answer, Form, Shape};
use crate::state::State;
use crate::store::{Moment, View, moment};
use crate::target::Target;

type Parameters = &'static [(&'static str, &'static str)];

const CONDITION: (&str, &str) = ("Condition", "Edm.String");
const DIMENSIONS: (&str, &str) = ("Dimensions", "Edm.String");
const PERIOD: (&str, &str) = ("Period", "Edm.DateTime");
const START: (&str, &str) = ("StartPeriod", "Edm.DateTime");
const END: (&str, &str) = ("EndPeriod", "Edm.DateTime");

const SUBCONTO_SLOTS: usize = 3;

pub(crate) struct VirtualTable {
    pub(crate) name: &'static str,
    pub(crate) bound_to: String,
    pub(crate) parameters: Parameters,
    pub(crate) result_type: String,
    pub(crate) is_complex: bool,
    pub(crate) layout: Layout,
    /// The suffixes of the sums that each resource yields.
    sums: &'static [&'static str],
}

pub(crate) fn of(object: &Object) -> Vec<VirtualTable> {
    let records = object.records();
    let complex = |name, suffix: &str, parameters, layout, sums| VirtualTable {
        name,
        bound_to: object.name.clone(),
        parameters,
        result_type: format!("{}_{suffix}", object.name),
        is_complex: true,
        layout,
        sums,
    };
    let totals = |name, suffix, parameters, sums: &'static [&'static str]| {
        let mut layout = Layout::default();
        layout.properties.extend(with_role(records, Role::Dimension).cloned());
        for resource in with_role(records, Role::Resource) {
            for sum in sums {
                layout.add(&format!("{}{sum}", resource.name), Type::Number, Role::Resource);
            }
        }
        complex(name, suffix, parameters, layout, sums)
    };
    let ranged: Parameters = &[CONDITION, DIMENSIONS, END, START];
    let balance = || totals("Balance", "Balance", &[CONDITION, DIMENSIONS, PERIOD], &["Balance"]);
    match object.class() {
        "AccumulationRegister" if records.property("RecordType").is_some() => vec![
            balance(),
            totals("Turnovers", "Turnover", ranged, &["Turnover", "Receipt", "Expense"]),
            totals(
                "BalanceAndTurnovers",
                "BalanceAndTurnover",
                ranged,
                &["OpeningBalance", "Turnover", "Receipt", "Expense", "ClosingBalance"],
            ),
        ],
        "AccumulationRegister" => vec![totals("Turnovers", "Turnover", ranged, &["Turnover"])],
        "AccountingRegister" => {
            let mut layout = Layout { key: Vec::new(), ..records.clone() };
            for side in ["Dr", "Cr"] {
                for slot in 1..=SUBCONTO_SLOTS {
                    let kind = format!("ExtDimensionType{side}{slot}");
                    layout.add(
                        &format!("ExtDimension{side}{slot}"),
                        Type::Composite,
                        Role::Attribute,
                    );
                    layout.add(&kind, Type::Reference(""), Role::Attribute);
                }
            }
            let parameters =
                &[CONDITION, END, ("Order", "Edm.String"), START, ("Top", "Edm.Int32")];
            let by_account = |name, suffix, parameters, sums| {
                complex(name, suffix, parameters, accounts::layout(records, sums), sums)
            };
            let mut tables = match object.has_account_totals {
                true => vec![
                    by_account("Balance", "Balance", &[CONDITION, PERIOD], accounts::BALANCE),
                    by_account(
                        "Turnovers",
                        "Turnover",
                        &[CONDITION, END, START],
                        accounts::TURNOVERS,
                    ),
                    by_account(
                        "BalanceAndTurnovers",
                        "BalanceAndTurnover",
                        &[CONDITION, END, START],
                        accounts::BALANCE_AND_TURNOVERS,
                    ),
                ],
                false => vec![totals("Turnovers", "Turnover", ranged, &["Turnover"])],
            };
            let name = "RecordsWithExtDimensions";
            tables.push(complex(name, name, parameters, layout, &[]));
            tables
        }
        "InformationRegister" if records.property("Period").is_some() => {
            let set = object.record_set().map_or(&object.name, |section| &section.set);
            let slice = |name| VirtualTable {
                name,
                bound_to: set.clone(),
                parameters: &[CONDITION, PERIOD],
                result_type: set.clone(),
                is_complex: false,
                layout: records.clone(),
                sums: &[],
            };
            vec![slice("SliceLast"), slice("SliceFirst")]
        }
        _ => Vec::new(),
    }
}

pub(crate) fn call(
    state: &mut State,
    set: &Set,
    name: &str,
    target: &Target,
) -> Result<Answer, Refusal> {
    let mut table = (of(&set.object).into_iter())
        .find(|table| table.name == name && table.bound_to == set.name())
        .ok_or_else(|| Refusal::new(404, 11, format!("Метод {name} не найден")))?;
    if name == "Turnovers" && !state.behaviour.turnovers {
        return Err(Refusal::new(501, 0, "Возможность не поддерживается"));
    }
    let mut given: BTreeMap<_, _> = target.parameters().into_iter().collect();
    given.retain(|name, _| name != "Dimensions" || state.behaviour.dimensions);
    let is_declared = |name: &String| table.parameters.iter().any(|(own, _)| own == name);
    if let Some(unknown) = given.keys().find(|name| !is_declared(name)) {
        return Err(Refusal::new(501, 0, format!("Параметр {unknown} не поддерживается")));
    }
    let bound = |name: &str| {
        given.get(name).map(|text| date(text).ok_or_else(|| Refusal::bad_option(name))).transpose()
    };
    let (start, at) = (bound("StartPeriod")?.unwrap_or(0), bound("Period")?);
    let end = bound("EndPeriod")?.unwrap_or(Moment::MAX);

    let records = set.object.records();
    let fields = if table.sums.is_empty() { &table.layout } else { records };
    let condition = given.get("Condition").map(String::as_str).filter(|text| !text.is_empty());
    let condition = Filter::parse(condition, fields, &[], &state.behaviour)?;
    let rows = Set { object: set.object.clone(), section: set.object.record_set().cloned() };
    let Matches { hits: mut rows, scanned } = rows.matching(state, &condition);
    // The period narrows what is read, except where a balance needs all that came before.
    let from = if table.sums.contains(&"OpeningBalance") { 0 } else { start };
    let to = at.filter(|_| name != "SliceFirst").unwrap_or(end);
    let outside = rows.iter().filter(|row| !(from..=to).contains(&period(row.view()))).count();
    state.stats.cost.rows += scanned.saturating_sub(outside);

    let mut hits = match name {
        "RecordsWithExtDimensions" => {
            if target.option("$skip").is_some() && !state.behaviour.subconto_skip {
                return Err(Refusal::bad_option("$skip"));
            }
            rows.retain(|row| (start..=end).contains(&period(row.view())));
            let top = given.get("Top").map(|top| top.parse()).transpose();
            rows.truncate(top.map_err(|_| Refusal::bad_option("Top"))?.unwrap_or(usize::MAX));
            rows
        }
        "SliceLast" => slice(records, rows, |period| at.is_none_or(|at| period <= at), true),
        "SliceFirst" => slice(records, rows, |period| at.is_none_or(|at| period >= at), false),
        _ => {
            if let Some(list) = given.get("Dimensions").filter(|list| !list.is_empty()) {
                let is_listed = |name: &str| list.split(',').any(|own| own.trim() == name);
                let is_kept =
                    |own: &Property| own.role != Role::Dimension || is_listed(&own.attribute);
                table.layout.properties.retain(is_kept);
            }
            // A balance is taken before the movements of its moment.
            let end = at.map_or(end, |at| at - 1);
            rows.retain(|row| period(row.view()) <= end);
            if set.object.has_account_totals {
                let postings = rows.iter().map(Hit::view).filter(|row| is_active(*row));
                let postings = postings.map(|row| (row, period(row) >= start));
                let kinds = account_kinds(state, records)?;
                accounts::totals((&table.layout, table.sums), records, postings, |it| {
                    kinds.get(it).cloned()
                })
            } else {
                totals(&table, records, &rows, start)
            }
        }
    };
    let filter = Filter::parse(target.option("$filter"), &table.layout, &[], &state.behaviour)?;
    hits.retain(|hit| filter.matches(hit.view()));
    if target.count {
        return Ok(Answer::Count(hits.len()));
    }
    let shape = Shape::flat(&table.result_type, &table.layout).select(target.option("$select"))?;
    page(state, target, shape, if table.is_complex { Form::Result } else { Form::Feed }, &hits)
}

/// The `Type` of each account of the register's chart.
fn account_kinds(state: &State, records: &Layout) -> Result<BTreeMap<String, String>, Refusal> {
    let is_chart = |name: &str| {
        records
            .property("AccountDr_Key")
            .is_some_and(|own| matches!(own.kind, Type::Reference(to) if to == name))
    };
    let chart = state.published().map(|store| store.object.clone()).find(|it| is_chart(&it.name));
    let Some(object) = chart else { return Ok(BTreeMap::new()) };
    let all = Filter::parse(None, &object.layout, &[], &state.behaviour)?;
    let accounts = Set { object, section: None }.matching(state, &all).hits;
    let kind = |hit: &Hit| {
        let text = |name| hit.view().record.text(name).unwrap_or_default().to_owned();
        (text("Ref_Key"), text("Type"))
    };
    Ok(accounts.iter().map(kind).collect())
}

fn slice(
    records: &Layout,
    mut rows: Vec<Hit>,
    admits: impl Fn(Moment) -> bool,
    last: bool,
) -> Vec<Hit> {
    rows.retain(|row| is_active(row.view()) && admits(period(row.view())));
    rows.sort_by_key(|row| period(row.view()));
    if !last {
        rows.reverse();
    }
    let latest: BTreeMap<_, _> =
        rows.into_iter().map(|row| (dimensions(records, row.view()), row)).collect();
    latest.into_values().collect()
}

fn totals(table: &VirtualTable, records: &Layout, rows: &[Hit], start: Moment) -> Vec<Hit> {
    let resources: Vec<_> = with_role(records, Role::Resource).collect();
    let mut groups = BTreeMap::<_, Vec<i128>>::new();
    for row in rows.iter().map(Hit::view).filter(|row| is_active(*row)) {
        let is_expense = row.record.text("RecordType") == Some("Expense");
        let is_inside = period(row) >= start;
        let amounts = resources.iter().flat_map(|resource| {
            let amount = row.text(resource).and_then(fixed_point).unwrap_or(0);
            let signed = if is_expense { -amount } else { amount };
            table.sums.iter().map(move |sum| match *sum {
                "Balance" | "ClosingBalance" => signed,
                "OpeningBalance" if !is_inside => signed,
                "Turnover" if is_inside => signed,
                "Receipt" if is_inside && !is_expense => amount,
                "Expense" if is_inside && is_expense => amount,
                _ => 0,
            })
        });
        let sums = groups.entry(dimensions(&table.layout, row)).or_default();
        sums.resize(resources.len() * table.sums.len(), 0);
        sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum = sum.saturating_add(amount));
    }
    groups.retain(|_, sums| sums.iter().any(|sum| *sum != 0));
    let row = |(dimensions, sums): (Vec<String>, Vec<i128>)| {
        let values = dimensions.into_iter().chain(sums.into_iter().map(decimal));
        let fields = table.layout.properties.iter().zip(values);
        Hit::computed(fields.fold(Record::new(), |row, (own, value)| row.set(&own.name, value)))
    };
    groups.into_iter().map(row).collect()
}

fn with_role(layout: &Layout, role: Role) -> impl Iterator<Item = &Property> {
    layout.properties.iter().filter(move |property| property.role == role)
}

fn dimensions(layout: &Layout, row: View) -> Vec<String> {
    let text = |property| row.text(property).unwrap_or_default().to_owned();
    with_role(layout, Role::Dimension).map(text).collect()
}

fn period(row: View) -> Moment {
    moment(row.record.text("Period").unwrap_or("00010101000000"))
}

fn is_active(row: View) -> bool {
    row.record.text("Active") != Some("false")
}
