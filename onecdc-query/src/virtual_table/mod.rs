//! The one definition of a balance, a turnover and a slice.

mod comparison;
mod kinds;
mod measures;
mod postings;
mod records;
mod request;
mod totals;

use onecdc_core::{ColumnType, Error, Kind, Result};

pub use request::VirtualKind;
pub(crate) use request::{Arguments, Edges, Key, Request};

use crate::sql::{EMPTY_DATE, clause, list};
use crate::{Class, Column, Field, FieldType, Model, Role, Table};
use measures::{Measure, Part};
use postings::Postings;
use records::Records;
use totals::Totals;

/// A virtual table of one register, with its arguments.
///
/// Resolve a condition against [`VirtualTable::record_fields`] under the alias that you gave, and
/// the rest of a query against [`VirtualTable::fields`] under the alias that you give to the result
/// of [`VirtualTable::sql`].
#[derive(Debug, Clone)]
pub(crate) struct VirtualTable<'a> {
    register: &'a Table,
    kind: VirtualKind,
    alias: String,
    records: Records,
    fields: Vec<Field>,
    /// One for each total among the fields.
    measures: Vec<Measure>,
    /// That a record is not before the start.
    is_inside: Option<String>,
    chart: Option<&'a Table>,
    guard: Option<String>,
}

impl Model {
    /// The virtual tables that a table has: none unless it is a register's.
    pub fn virtual_kinds(&self, table: &Table) -> Vec<VirtualKind> {
        let has = |name| table.standard(name).is_some();
        let is_dated = table.standard("Period").is_some_and(|it| it.kind == FieldType::Date);
        let has_totals = is_dated && table.with_role(Role::Resource).next().is_some();
        let declared = self.declared(table).into_iter().flat_map(|it| &it.virtual_tables);
        // `exclude` may have taken the column that tells receipts from expenses.
        let lacks_sides = declared.clone().any(|it| it.name == "Balance") && !has("RecordType");
        let has_accounts =
            has("AccountDr") && has("AccountCr") || has("Account") && has("RecordType");
        let is_offered = |kind: &VirtualKind| match (table.class, kind) {
            (Class::InformationRegister, VirtualKind::SliceLast | VirtualKind::SliceFirst) => {
                is_dated
            }
            (Class::AccumulationRegister, VirtualKind::Turnovers) => has_totals && !lacks_sides,
            (
                Class::AccumulationRegister,
                VirtualKind::Balance | VirtualKind::BalanceAndTurnovers,
            ) => has_totals && has("RecordType"),
            (Class::AccountingRegister, VirtualKind::SliceLast | VirtualKind::SliceFirst) => false,
            (Class::AccountingRegister, VirtualKind::DrCrTurnovers) => {
                has_totals && has_accounts && has("AccountDr")
            }
            (Class::AccountingRegister, _) => has_totals && has_accounts,
            _ => false,
        };
        VirtualKind::ALL.into_iter().filter(is_offered).collect()
    }

    /// How many subconto an account of this register can have. With none, its virtual tables take
    /// no arguments for them.
    pub(crate) fn subconto_slots(&self, register: &Table) -> usize {
        Postings::new(self, register).slots
    }

    /// A register's virtual table, whose records go by `alias`.
    pub(crate) fn virtual_table<'a>(
        &'a self,
        register: &'a Table,
        kind: VirtualKind,
        arguments: &Arguments,
        alias: &str,
    ) -> Result<VirtualTable<'a>> {
        if !self.virtual_kinds(register).contains(&kind) {
            let problem = format!("{register} has no virtual table {}", kind.russian());
            return Err(Error::new(Kind::NotFound, problem));
        }
        let postings =
            (register.class == Class::AccountingRegister).then(|| Postings::new(self, register));
        let records = match &postings {
            Some(postings) => postings.records(kind, arguments, alias),
            None => Records::of(register, alias),
        };
        let lacks_dimension = postings.as_ref().is_some_and(|it| it.lacks_dimension);
        let mut table = VirtualTable {
            register,
            kind,
            alias: alias.to_owned(),
            records,
            fields: Vec::new(),
            measures: Vec::new(),
            is_inside: None,
            guard: None,
            chart: postings.and_then(|postings| postings.chart),
        };
        table.bound(arguments);
        table.list_fields(lacks_dimension);
        Ok(table)
    }
}

impl VirtualTable<'_> {
    /// The fields of its result. Those of totals are dimensions and then sums.
    pub(crate) fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The fields of its records, for a condition and for keys. They have `Период`, `Регистратор`
    /// and `НомерСтроки` too.
    pub(crate) fn record_fields(&self) -> &[Field] {
        &self.records.fields
    }

    /// Whether it adds records up. If not, it returns them.
    pub(crate) fn has_totals(&self) -> bool {
        !matches!(
            self.kind,
            VirtualKind::SliceLast
                | VirtualKind::SliceFirst
                | VirtualKind::RecordsWithExtDimensions
        )
    }

    /// A `SELECT` with the columns of the requested fields and keys. When it runs, it raises an
    /// error if the replica lacks any of the records that it needs.
    pub(crate) fn sql(&self, request: &Request) -> Result<String> {
        if self.has_totals() {
            return Totals::new(self, request).sql();
        }
        let is_used =
            |field: &&Field| request.fields.iter().any(|it| it.value.name == field.value.name);
        let used = self.records.fields.iter().filter(is_used);
        let keys = used.flat_map(|field| Key::of(field, &self.alias)).chain(request.keys.clone());
        let columns = list(keys.map(|key| key.selected()));
        let direction = match self.kind {
            VirtualKind::SliceLast => "desc",
            VirtualKind::SliceFirst => "asc",
            _ => return Ok(format!("select {columns} {}", self.from(request))),
        };
        let dimensions = self.records.with_role(Role::Dimension).flat_map(Field::columns);
        let mut order = Vec::from_iter(dimensions.map(|column| column.sql(&self.alias)));
        if order.is_empty() {
            // It is the same in all records. A mart could not follow `LIMIT`.
            order.push(self.register.flag().sql(&self.alias));
        }
        let distinct = order.join(", ");
        let time = ["Period", "Recorder", "LineNumber"].map(|name| self.records.standard(name));
        order.extend(
            time.into_iter()
                .flatten()
                .map(|it| format!("{} {direction}", it.value.sql(&self.alias))),
        );
        Ok(format!(
            "select distinct on ({distinct}) {columns} {}{}",
            self.from(request),
            clause("order by", &order)
        ))
    }

    fn from(&self, request: &Request) -> String {
        let own = request.condition.iter().map(|condition| format!("({condition})"));
        let conditions =
            Vec::from_iter(self.guard.iter().chain(&self.records.conditions).cloned().chain(own));
        let (relation, alias, joins) = (&self.records.relation, &self.alias, &request.joins);
        let filter =
            if conditions.is_empty() { "true".to_owned() } else { conditions.join(" and ") };
        format!("from {relation} as {alias} {joins} where {filter}")
    }

    fn account(&self) -> Option<&Field> {
        self.records.with_role(Role::Dimension).find(|field| field.name.english == "Account")
    }

    /// A missing bound becomes an infinite one, so that an index serves even a parameter.
    fn bound(&mut self, Arguments { moment, start, end, .. }: &Arguments) {
        let period = self.records.standard("Period").map(|period| period.value.sql(&self.alias));
        let period = period.unwrap_or_default();
        let compare = |date: &Option<String>, sign, none| {
            date.as_ref().map(|date| {
                format!("{period} {sign} coalesce(nullif({date}, {EMPTY_DATE}), '{none}')")
            })
        };
        let (first, last) = match self.kind {
            VirtualKind::Balance => (&None, compare(moment, "<", "infinity")),
            VirtualKind::SliceLast => (&None, compare(moment, "<=", "infinity")),
            VirtualKind::SliceFirst => (moment, None),
            VirtualKind::BalanceAndTurnovers => (&None, compare(end, "<=", "infinity")),
            _ => (start, compare(end, "<=", "infinity")),
        };
        self.is_inside = compare(start, ">=", "-infinity");
        self.guard = Some(self.register.guard(first.as_deref()));
        self.records
            .conditions
            .extend([compare(first, ">=", "-infinity"), last].into_iter().flatten());
    }

    fn list_fields(&mut self, lacks_dimension: bool) {
        let is_listed = |field: &&Field| !self.has_totals() || field.role == Role::Dimension;
        self.fields = self.records.fields.iter().filter(is_listed).map(Field::selected).collect();
        if !self.has_totals() {
            return;
        }
        let is_accounting = self.register.class == Class::AccountingRegister;
        let has_sides = self.records.is_plus.is_some();
        let has_types =
            self.chart.and_then(|chart| chart.standard("Type")).is_some_and(|it| it.is_stored);
        let has_detail =
            !lacks_dimension && self.records.with_role(Role::Dimension).all(|it| it.is_stored);
        for (at, resource) in self.records.with_role(Role::Resource).enumerate() {
            for (name, amount, part) in
                measures::of(self.kind, &resource.name, has_sides, is_accounting)
            {
                let column =
                    Column::new(format!("total {}", self.measures.len()), ColumnType::Number);
                let is_stored = resource.is_stored
                    && match part {
                        Part::Whole => true,
                        Part::Side { is_expanded, .. } => has_types && (has_detail || !is_expanded),
                    };
                self.fields.push(Field {
                    is_stored,
                    ..Field::new(name, FieldType::Number, Role::Total, column)
                });
                self.measures.push(Measure { resource: at, amount, part });
            }
        }
    }
}
