//! A register's totals, as watching and `verify --totals` compare them with 1C's.

use chrono::{NaiveDateTime, TimeDelta};
use onecdc_core::watch::Grouping;
use onecdc_core::{ColumnType, Period};

use super::{Arguments, Request, VirtualKind};
use crate::sql::list;
use crate::{Column, Field, Model};

impl Model {
    /// A `SELECT` of the grouping's columns and then its sums: turnovers, or with no period the
    /// balance. Also gives their types. It adds up whatever records the replica has, and is `None`
    /// if the register has no such totals.
    pub fn totals(
        &self,
        register: &str,
        grouping: &Grouping,
        period: Option<Period>,
    ) -> Option<(String, Vec<ColumnType>)> {
        let date = |at: NaiveDateTime| format!("timestamp '{at}'");
        let (kind, sums) = match period {
            Some(_) => (VirtualKind::Turnovers, grouping.turnover_names()),
            None => (VirtualKind::Balance, grouping.balance_names()),
        };
        let Period { from, until } = period.unwrap_or_default();
        let end = until.map(|until| date(until - TimeDelta::microseconds(1)));
        let arguments = Arguments { start: from.map(date), end, ..Arguments::default() };
        let mut table =
            self.virtual_table(self.object(register)?, kind, &arguments, "record").ok()?;
        table.guard = None;
        let found = grouping.columns.iter().chain(&sums).map(|name| find(table.fields(), name));
        let (fields, columns): (Vec<_>, Vec<_>) = found.collect::<Option<_>>()?;
        let totals = table.sql(&Request { fields, ..Request::default() }).ok()?;
        let selected = list(columns.iter().map(|column| column.sql("totals")));
        let kinds = columns.iter().map(|it| it.kind).collect();
        Some((format!("select {selected} from ({totals}) as totals"), kinds))
    }
}

/// By its name in `$metadata`.
fn find<'a>(fields: &'a [Field], name: &str) -> Option<(&'a Field, &'a Column)> {
    let named = |end| fields.iter().find(|it| name.strip_suffix(end) == Some(&*it.name.english));
    let value = named("").or(named("_Key")).map(|field| (field, &field.value));
    value.or_else(|| named("_Type").and_then(|field| Some((field, field.type_name.as_ref()?))))
}
