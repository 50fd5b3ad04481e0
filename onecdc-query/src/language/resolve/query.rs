//! A whole query: its union, its order and its limit.

use super::plan::{Plan, Rows};
use super::roles::Roles;
use super::select::{MAX_COLUMNS, Selected};
use super::source::Source;
use super::totals::with_implied_fields;
use super::{Compiler, Scope};
use crate::Class;
use crate::language::compiled::Purpose;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Form, Name, Query};
use crate::language::value::{Choice, SourceId, Type, Value};
use crate::sql::clause;

impl Compiler<'_> {
    /// One that is inside another.
    pub(super) fn subquery(&mut self, query: &Query) -> Result<Plan> {
        if let Some(into) = &query.selects[0].into {
            return into.table.at.wrong("a nested query cannot make a temporary table");
        }
        self.query(query, false)
    }

    /// Only a batch's result keeps its order, or has totals.
    pub(super) fn query(&mut self, query: &Query, is_result: bool) -> Result<Plan> {
        if let Some(totals) = query.totals.as_ref().filter(|_| !is_result) {
            return totals.at.wrong("a nested query or a temporary table cannot have ИТОГИ");
        }
        let levels =
            query.totals.iter().flat_map(|totals| &totals.levels).map(|level| &level.expression);
        let sorted =
            Vec::from_iter(query.order.iter().map(|order| &order.expression).chain(levels));
        if let Some(extra) = sorted.get(MAX_COLUMNS) {
            let problem = format!("it is ordered by more than the limit of {MAX_COLUMNS} fields");
            return extra.at.wrong(problem);
        }
        let (mut roles, has_roles) =
            (Roles::default(), query.totals.is_some() && query.selects.len() == 1);
        let (first, selected) =
            self.select(&query.selects[0], &sorted, has_roles.then_some(&mut roles))?;
        let plan = self.union(query, first, &selected)?;
        let top = if let [only] = &query.selects[..] { only.top } else { None };
        let limit = top.map(|top| format!("\nlimit {top}")).unwrap_or_default();
        if sorted.is_empty() && !query.is_auto_ordered && query.totals.is_none() {
            return Ok(Plan { rest: plan.rest + &limit, ..plan });
        }
        let (rows, at) = (plan.rows(), query.selects[0].at);
        let (id, mut values, scope) = self.over_result(&rows, &selected, at)?;
        let order = self.within(scope, |this| this.order(query, &values[..rows.names.len()]))?;
        let mut rest = format!("\nfrom {}", self.relation(id, false)?);
        if top.is_some() || is_result && self.options.purpose != Purpose::Mart {
            rest += &clause("order by", &order).replacen(' ', "\n", 1);
        }
        rest += &limit;
        let Some(totals) = &query.totals else {
            values.truncate(rows.names.len());
            return Ok(Plan { names: rows.names, values, rest });
        };
        let place = Value::number(format!(
            "row_number() over ({})",
            clause("order by", &order).trim_start()
        ));
        values.push(place);
        let totals = with_implied_fields(totals, &query.selects[0].items, &rows.names)?;
        self.totals(&totals, Plan { names: rows.names, values, rest }.rows(), &selected, &roles)
    }

    /// The rows as a table, its values, and a scope in which the query's end sees them.
    pub(super) fn over_result(
        &mut self,
        rows: &Rows,
        selected: &Selected,
        at: Position,
    ) -> Result<(SourceId, Vec<Value>, Scope)> {
        let source = Source::nested(rows, self.new_alias(), false);
        let values = rows.values_in(&source.alias, None);
        let id = self.add_source(Source { title: "the result".to_owned(), ..source }, at)?;
        let values =
            Vec::from_iter(values.into_iter().map(|value| Value { origin: Some(id), ..value }));
        let selected =
            selected.iter().map(|(it, place)| (it.clone(), values[*place].clone())).collect();
        Ok((id, values, Scope { sources: vec![id], selected, ..Scope::default() }))
    }

    fn union(&mut self, query: &Query, first: Plan, selected: &Selected) -> Result<Plan> {
        if query.selects.len() == 1 {
            return Ok(first);
        }
        if let Some((unselected, _)) = selected.iter().find(|it| it.1 >= first.names.len()) {
            return unselected.at.wrong("only what is selected can order a union");
        }
        let (width, mut first, mut plans) = (first.values.len(), Some(first), Vec::new());
        // One merge does the work of all that come before it.
        let last_merged = query.selects.iter().rposition(|select| select.merges_duplicates);
        for (place, select) in query.selects.iter().enumerate() {
            if let Some(into) = select.into.as_ref().filter(|_| place > 0) {
                return into
                    .table
                    .at
                    .wrong("only the first query of a union can name a temporary table");
            }
            let mut plan =
                first.take().map_or_else(|| self.select(select, &[], None).map(|it| it.0), Ok)?;
            if plan.values.len() != width {
                let own = plan.values.len();
                return select.at.wrong(format!(
                    "this query selects {own} fields, and the first of its union {width}"
                ));
            }
            plan.rest.extend(select.top.map(|top| format!("\nlimit {top}")));
            plans.push(plan);
            if last_merged == Some(place) {
                let all = Plan::union(plans).plan(&self.new_alias());
                plans = vec![self.distinct(all)];
            }
        }
        Ok(Plan::union(plans).plan(&self.new_alias()))
    }

    fn order(&mut self, query: &Query, columns: &[Value]) -> Result<Vec<String>> {
        let mut values = Vec::new();
        for order in &query.order {
            // As a constant it would order nothing, which is hardly what was meant.
            if let Form::Number(_) = *order.expression.form {
                let problem = "a number in УПОРЯДОЧИТЬ ПО is not supported: write the field's name";
                return order.expression.at.wrong(problem);
            }
            values.push((
                self.expression(&order.expression)?,
                order.is_descending,
                order.expression.at,
            ));
        }
        if values.is_empty() && query.is_auto_ordered {
            for level in query.totals.iter().flat_map(|totals| &totals.levels) {
                values.push((self.expression(&level.expression)?, false, level.expression.at));
            }
            values.extend(columns.iter().map(|value| (value.clone(), false, query.selects[0].at)));
        }
        let mut keys = Vec::new();
        for (value, is_descending, at) in values {
            let direction = if is_descending { "desc nulls last" } else { "nulls first" };
            let mut values =
                if query.is_auto_ordered { self.natural_order(&value, at)? } else { Vec::new() };
            values.push(value);
            let own = values.iter().flat_map(|value| self.case.sort_keys(value));
            keys.extend(own.map(|key| format!("{key} {direction}")));
        }
        self.count_bytes(keys.iter().map(String::len).sum(), query.selects[0].at)?;
        Ok(keys)
    }

    /// `АВТОУПОРЯДОЧИВАНИЕ` sorts documents by date, and other references by presentation.
    fn natural_order(&mut self, value: &Value, at: Position) -> Result<Vec<Value>> {
        let is_dated = match &value.kind {
            Type::Reference(Some(object)) if let Some(table) = self.model.object(object) => {
                matches!(table.class, Class::Document | Class::BusinessProcess)
            }
            Type::Composite(choice) => *choice == Choice::Documents,
            _ => return Ok(Vec::new()),
        };
        let date = is_dated.then(|| self.dots(value.clone(), &[Name::new("Date", at)]));
        date.into_iter().chain([self.presentation(value.clone(), at)]).collect()
    }
}
