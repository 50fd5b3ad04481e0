//! The SQL of a register's totals as 1C's virtual tables give them, by the definition that views use.

use std::sync::Arc;

use chrono::{NaiveDateTime, TimeDelta};
use onecdc_core::watch::Grouping;
use onecdc_core::{ColumnType, Metadata, Object, Period};
use onecdc_query::{
    Arguments, Column, Field, Model, Request, Stored, StoredColumn, StoredTable, VirtualKind,
};

use crate::replica::tables::StoredObject;
use crate::schema::Schema;

/// Selects the grouping's columns and then its sums: turnovers, or with no period the balance. Also
/// gives their types. `None` if the register has no such totals.
pub(super) fn select(
    schema: &Schema,
    register: &StoredObject,
    grouping: &Grouping,
    period: Option<Period>,
) -> Option<(String, Vec<ColumnType>)> {
    let model = model(schema, register);
    let date = |at: NaiveDateTime| format!("timestamp '{at}'");
    let (kind, sums) = match period {
        Some(_) => (VirtualKind::Turnovers, grouping.turnover_names()),
        None => (VirtualKind::Balance, grouping.balance_names()),
    };
    let Period { from, until } = period.unwrap_or_default();
    let end = until.map(|until| date(until - TimeDelta::microseconds(1)));
    let arguments = Arguments { start: from.map(date), end, ..Arguments::default() };
    let table =
        model.virtual_table(model.object(&register.object.name)?, kind, &arguments, "record");
    let table = table.ok()?.unguarded();
    let found = grouping.columns.iter().chain(&sums).map(|name| find(table.fields(), name));
    let (fields, columns): (Vec<_>, Vec<_>) = found.collect::<Option<_>>()?;
    let totals = table.sql(&Request { fields, ..Request::default() }).ok()?;
    let list = Vec::from_iter(columns.iter().map(|column| column.sql("totals"))).join(", ");
    Some((
        format!("select {list} from ({totals}) as totals"),
        columns.iter().map(|it| it.kind).collect(),
    ))
}

/// By its name in `$metadata`.
fn find<'a>(fields: &'a [Field], name: &str) -> Option<(&'a Field, &'a Column)> {
    let named = |end| fields.iter().find(|it| name.strip_suffix(end) == Some(&*it.name.english));
    let value = named("").or(named("_Key")).map(|field| (field, &field.value));
    value.or_else(|| named("_Type").and_then(|field| Some((field, field.type_name.as_ref()?))))
}

fn model(schema: &Schema, StoredObject { object, tables, .. }: &StoredObject) -> Model {
    let own = &tables[0];
    let existing = own.declared.columns.iter().zip(&own.columns).zip(&own.capacities);
    let columns = existing.filter(|it| it.1.is_some()).map(|((declared, name), _)| {
        (declared.name.clone(), StoredColumn { name: name.clone(), kind: declared.kind })
    });
    let gone_on = own.gone_on.clone().unwrap_or_default();
    let table = StoredTable { name: own.name.clone(), gone_on, columns: columns.collect() };
    let stored =
        Stored { schema: schema.name().to_owned(), tables: [(object.name.clone(), table)].into() };
    Model::new(Arc::new(Metadata::new(object.version, [Object::clone(object)])), &stored)
}
