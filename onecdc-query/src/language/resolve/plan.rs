//! A `SELECT` whose list is not written yet, and one that is.

use std::collections::HashMap;

use crate::Name;
use crate::language::value::{Ambiguity, Empty, Value};
use crate::sql::list;

/// Its values can still change their types, as the branches of a union must.
#[derive(Debug, Clone)]
pub(super) struct Plan {
    /// Values that have no name come last, and serve only for sorting.
    pub(super) names: Vec<Name>,
    pub(super) values: Vec<Value>,
    /// From ` from` on.
    pub(super) rest: String,
}

/// A `SELECT` whose columns are named after their places.
#[derive(Debug, Clone)]
pub(super) struct Rows {
    pub(super) sql: String,
    pub(super) names: Vec<Name>,
    /// Only their types count.
    pub(super) values: Vec<Value>,
}

const PART_ENDS: [&str; 3] = ["", "_type", "_guid"];

impl Plan {
    pub(super) fn rows(self) -> Rows {
        let values = Vec::from_iter(self.values.into_iter().map(selectable));
        let items = values.iter().enumerate().flat_map(|(place, value)| items(value, place));
        let sql = format!("select {}{}", list(items), self.rest);
        Rows { sql, names: self.names, values }
    }

    /// Gives each column one type in all plans, which must be equally wide.
    pub(super) fn unify(plans: &mut [Self]) {
        for place in 0..plans.first().map_or(0, |plan| plan.values.len()) {
            let column = Vec::from_iter(plans.iter().map(|plan| plan.values[place].clone()));
            let is_same = |it: &[Value]| it[0].kind == it[1].kind && it[0].empty == it[1].empty;
            let are_same = column.windows(2).all(is_same);
            let column = if are_same { column } else { Value::unified(column) };
            let ambiguity = Ambiguity::of(&column);
            for (plan, value) in plans.iter_mut().zip(column) {
                let empty = if are_same { value.empty.clone() } else { Empty::AsItself };
                plan.values[place] = Value { empty, ambiguity, ..value };
            }
        }
    }

    /// The rows of all. There must be at least one.
    pub(super) fn union(mut plans: Vec<Self>) -> Rows {
        if plans.len() == 1 {
            return plans.remove(0).rows();
        }
        let is_constant = |plan: &Self| {
            plan.rest.is_empty() && plan.values.iter().all(|value| value.known.is_some())
        };
        let are_constants = plans.iter().all(is_constant);
        Self::unify(&mut plans);
        if are_constants {
            return Self::listed(plans);
        }
        let mut branches = Vec::from_iter(plans.into_iter().map(Self::rows));
        let sql = Vec::from_iter(branches.iter().map(|rows| format!("({})", rows.sql)));
        Rows { sql: sql.join("\nunion all "), ..branches.swap_remove(0) }
    }

    /// As `VALUES`, because PostgreSQL takes seconds to plan a union of thousands.
    fn listed(mut plans: Vec<Self>) -> Rows {
        let row = |plan: &Self| format!("({})", list(plan.values.iter().flat_map(Value::parts)));
        let rows = list(plans.iter().map(row));
        let Self { names, values, .. } = plans.swap_remove(0);
        let columns = values.iter().enumerate().flat_map(|(place, value)| {
            value.parts().zip(PART_ENDS).map(move |(_, end)| format!("c{place}{end}"))
        });
        let columns = list(columns);
        Rows { sql: format!("select * from (values {rows}) as listed ({columns})"), names, values }
    }
}

impl Rows {
    /// Its values in the row `alias`.
    pub(super) fn values_in(&self, alias: &str, is_present: Option<&str>) -> Vec<Value> {
        let column = |(place, value)| column(value, place, alias, is_present);
        self.values.iter().enumerate().map(column).collect()
    }

    /// The most times that its SQL names one column of a subquery.
    pub(super) fn most_mentions(&self) -> usize {
        let mut counts = HashMap::<&str, usize>::new();
        let words = self.sql.split(|it: char| !it.is_ascii_alphanumeric() && !"._".contains(it));
        words.filter(|word| word.contains(".c")).for_each(|it| *counts.entry(it).or_default() += 1);
        counts.into_values().max().unwrap_or(1)
    }

    pub(super) fn plan(&self, alias: &str) -> Plan {
        let rest = format!("\nfrom ({}) as {alias}", self.sql);
        Plan { names: self.names.clone(), values: self.values_in(alias, None), rest }
    }
}

/// An empty value can stay null through a subquery, unless an outer join has nulls of its own.
pub(super) fn selectable(value: Value) -> Value {
    if matches!(value.empty, Empty::AsNull(Some(_))) { value.restored() } else { value }
}

pub(super) fn items(value: &Value, place: usize) -> Vec<String> {
    value.parts().zip(PART_ENDS).map(|(sql, end)| format!("{sql} as c{place}{end}")).collect()
}

/// What [`items`] has selected, as the enclosing query sees it.
pub(super) fn column(value: &Value, place: usize, alias: &str, is_present: Option<&str>) -> Value {
    let [sql, type_name, guid] = PART_ENDS.map(|end| format!("{alias}.c{place}{end}"));
    Value {
        type_name: value.type_name.as_ref().and(Some(type_name)),
        guid: value.guid.as_ref().and(Some(guid)),
        empty: match value.empty {
            Empty::AsNull(_) => Empty::AsNull(is_present.map(str::to_owned)),
            ref other => other.clone(),
        },
        ambiguity: value.ambiguity,
        ..Value::new(value.kind.clone(), sql)
    }
}
