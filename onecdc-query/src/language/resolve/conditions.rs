//! Comparisons and other tests.

use std::collections::BTreeMap;

use super::Compiler;
use super::plan::Plan;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Expression, Form, Set};
use crate::language::value::{Empty, Type, Value};
use crate::{Field, Table};

impl<'a> Compiler<'a> {
    /// For `ГДЕ`, `ПО` and `КОГДА`, where false and `NULL` mean the same.
    pub(super) fn condition(&mut self, expression: &Expression) -> Result<String> {
        let is_key = self.grouped_expression(expression).is_some();
        let sql = match &*expression.form {
            _ if is_key => return self.typed(expression, &Type::Boolean),
            Form::And(all) => self.joined(all, " and ", Self::condition)?,
            Form::Or(all) => format!("({})", self.joined(all, " or ", Self::condition)?),
            Form::Compare(left, "=", right) => {
                let values = self.alike([left, right])?;
                self.warn_if_never_equal(&values[0], &values[1], expression.at);
                self.case.matches(&values[0], &values[1])
            }
            Form::In { value, set: Set::List(list), is_hierarchy: false } => {
                format!("({})", self.in_list(value, list, true)?)
            }
            _ => return self.typed(expression, &Type::Boolean),
        };
        self.count_bytes(sql.len(), expression.at).map(|()| sql)
    }

    fn joined(
        &mut self,
        all: &[Expression],
        word: &str,
        one: fn(&mut Self, &Expression) -> Result<String>,
    ) -> Result<String> {
        Ok(all.iter().map(|it| one(self, it)).collect::<Result<Vec<_>>>()?.join(word))
    }

    /// In three values.
    pub(super) fn test(&mut self, expression: &Expression) -> Result<String> {
        let at = expression.at;
        let boolean = |this: &mut Self, it: &Expression| this.typed(it, &Type::Boolean);
        Ok(match &*expression.form {
            Form::And(all) => self.joined(all, " and ", boolean)?,
            Form::Or(all) => self.joined(all, " or ", boolean)?,
            Form::Not(value) => format!("not {}", boolean(self, value)?),
            Form::IsNull(value) => {
                let value = self.expression(value)?;
                format!("({})::boolean", self.tested_for_null(value, at).is_null())
            }
            Form::Compare(left, sign, right) => {
                let values = self.alike([left, right])?;
                self.compare(&values[0], sign, &values[1], at)?
            }
            Form::Between(value, low, high) => {
                let values = self.alike([value, low, high])?;
                let low = self.compare(&values[0], ">=", &values[1], at)?;
                format!("{low} and {}", self.compare(&values[0], "<=", &values[2], at)?)
            }
            Form::Like { text, pattern, escape } => self.like(text, pattern, escape.as_ref())?,
            Form::Refs(value, target) => self.refs(value, target)?,
            Form::In { value, set, is_hierarchy: true } => self.in_hierarchy(value, set)?,
            Form::In { value, set: Set::List(list), .. } => self.in_list(value, list, false)?,
            Form::In { value, set: Set::Query(query), .. } => {
                let plan = self.subquery(query)?;
                let values = self.tuple(value, &plan.values)?;
                self.in_rows(&values, plan, at)?
            }
            _ => return at.wrong("expected a condition"),
        })
    }

    /// A value as `ЕСТЬ NULL` and `ЕСТЬNULL` see it.
    pub(super) fn tested_for_null(&mut self, value: Value, at: Position) -> Value {
        if !value.ambiguity.hides_null {
            return value;
        }
        self.warn(at.mistake(
            "the replica cannot tell NULL from an empty value in this dimension of an accounting \
             register, so both count as NULL. To test for both with no warning, compare it with \
             the empty value",
        ));
        value.null_if_empty()
    }

    /// As in 1C, values of different types are simply not equal. But a parameter is typed by hand here.
    fn warn_if_never_equal(&mut self, left: &Value, right: &Value, at: Position) {
        let is_simple = |it: &Value| {
            !it.kind.is_always_null() && !matches!(it.kind, Type::Composite(_) | Type::Undefined)
        };
        let is_side = |value: &Value| {
            let members = value.origin.iter().flat_map(|id| &self.sources[*id].members);
            members.filter(|it| it.name.english == "RecordType").any(|it| it.value.sql == value.sql)
        };
        let is_no_side = |text: &Value| {
            text.known.as_deref().is_some_and(|text| !super::constants::is_system_member(text))
        };
        if is_simple(left) && is_simple(right) && !left.kind.is_like(&right.kind) {
            self.warn(at.mistake(format!("{} never equals {}", left.kind, right.kind)));
        } else if is_no_side(right) && is_side(left) || is_no_side(left) && is_side(right) {
            self.warn(at.mistake("ВидДвижения never equals this text. Write it like ЗНАЧЕНИЕ(ВидДвиженияНакопления.Расход)"));
        }
    }

    fn compare(&mut self, left: &Value, sign: &str, right: &Value, at: Position) -> Result<String> {
        if matches!(sign, "=" | "<>") {
            self.warn_if_never_equal(left, right, at);
        }
        match sign {
            "=" => Ok(self.case.equal(left, right)),
            "<>" => Ok(format!("not ({})", self.case.equal(left, right))),
            _ => self.case.order(left, sign, right).ok_or_else(|| {
                at.mistake(format!("{} cannot be compared with {}", left.kind, right.kind))
            }),
        }
    }

    /// What stands before `В`. A parameter takes the type of its column.
    fn tuple(&mut self, value: &Expression, columns: &[Value]) -> Result<Vec<Value>> {
        let hints = columns.iter().map(|it| &it.kind).chain(std::iter::repeat(&Type::Null));
        value.as_list().iter().zip(hints).map(|(it, hint)| self.expression_like(it, hint)).collect()
    }

    /// The values of a list, in which a parameter can give many.
    pub(super) fn listed(&mut self, list: &[Expression], hint: &Type) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for item in list {
            match &*item.form {
                Form::Parameter(name) => values.extend(self.list_parameter(name, hint)?),
                _ => values.push(self.expression(item)?),
            }
        }
        Ok(values)
    }

    fn in_list(
        &mut self,
        value: &Expression,
        list: &[Expression],
        is_filter: bool,
    ) -> Result<String> {
        let is_table =
            |it: &Expression| matches!(&*it.form, Form::Parameter(name) if self.is_table(name));
        if matches!(*value.form, Form::Tuple(_)) || list.iter().any(is_table) {
            let [Expression { form, at }] = list else {
                return value.at.unsupported("a list of several values in each item");
            };
            let Form::Parameter(name) = &**form else {
                return at.wrong("expected a query or a table parameter");
            };
            let Some(rows) = self.table_parameter(name)? else {
                return self.tuple(value, &[]).map(|_| "null::boolean".to_owned());
            };
            let (values, plan) = (self.tuple(value, &rows.values)?, rows.plan(&self.new_alias()));
            return self.in_rows(&values, plan, *at);
        }
        let at = value.at;
        let (mut value, items) = match *value.form {
            Form::Parameter(_) => {
                let items = self.listed(list, &Type::Null)?;
                let hint = items.iter().fold(Type::Null, |kind, item| kind.with(&item.kind));
                (self.expression_like(value, &hint)?, items)
            }
            _ => {
                let value = self.expression(value)?;
                let items = self.listed(list, &value.kind)?;
                (value, items)
            }
        };
        if is_filter && items.iter().all(|item| item.empty == Empty::Never) {
            value.empty = Empty::AsItself;
        }
        // Items that differ only in their last pair share one `IN`. A list of rows would become as
        // many `OR`s.
        let mut lists = BTreeMap::<String, Vec<String>>::new();
        for item in &items {
            self.warn_if_never_equal(&value, item, at);
            let mut pairs = self.case.pairs(&value, item);
            let (own, other) = pairs.pop().unwrap_or_default();
            let earlier = pairs.iter().map(|(own, other)| format!("{own} = {other} and "));
            let own = String::from_iter(earlier.chain([own]));
            self.count_bytes(own.len(), at)?;
            lists.entry(own).or_default().push(other);
        }
        let tests =
            Vec::from_iter(lists.iter().map(|(own, all)| format!("{own} in ({})", all.join(", "))));
        Ok(if tests.is_empty() { "false::boolean".to_owned() } else { tests.join(" or ") })
    }

    fn in_rows(&mut self, values: &[Value], plan: Plan, at: Position) -> Result<String> {
        if plan.names.iter().any(|name| name.russian == super::select::ANY_FIELDS) {
            return Ok("null::boolean".to_owned());
        }
        if values.len() != plan.values.len() {
            return at.wrong(format!(
                "{} values stand before В, and {} after it",
                values.len(),
                plan.values.len()
            ));
        }
        values
            .iter()
            .zip(&plan.values)
            .for_each(|(own, other)| self.warn_if_never_equal(own, other, at));
        let pairs =
            values.iter().zip(&plan.values).flat_map(|(own, other)| self.case.pairs(own, other));
        let (own, other): (Vec<_>, Vec<_>) = pairs.unzip();
        Ok(format!("({}) in (select {}{})", own.join(", "), other.join(", "), plan.rest))
    }

    fn in_hierarchy(&mut self, value: &Expression, set: &Set) -> Result<String> {
        let (at, own) = (value.at, self.expression(value)?);
        let plans = match set {
            Set::Query(query) => vec![self.subquery(query)?],
            Set::List(list) => {
                let plan =
                    |item| Plan { names: Vec::new(), values: vec![item], rest: String::new() };
                self.listed(list, &own.kind)?.into_iter().map(plan).collect()
            }
        };
        if plans.is_empty() {
            return Ok("false::boolean".to_owned());
        }
        let mut roots = Plan::union(plans).plan(&self.new_alias());
        let kind = match (&own.kind, &roots.values[..]) {
            (Type::Reference(Some(_)), [_]) => own.kind.clone(),
            (Type::Null | Type::Unknown, [_]) => return Ok("null::boolean".to_owned()),
            (_, [root]) if root.kind.is_always_null() => return Ok("null::boolean".to_owned()),
            (_, [root]) => root.kind.clone(),
            _ => return at.wrong("В ИЕРАРХИИ takes one field"),
        };
        let hierarchy = if own.kind == Type::Text { None } else { self.hierarchy(&kind, at)? };
        let Some((table, key, parent)) = hierarchy else { return self.in_rows(&[own], roots, at) };
        let listed = roots.values.swap_remove(0);
        let root = listed.clone().narrowed(&kind).unwrap_or_else(|| Value::null(kind.clone()));
        if listed.kind != kind {
            // One of another type equals nothing. As a null it would make `НЕ В ИЕРАРХИИ` unknown.
            roots.rest += &format!(" where {} or not ({})", listed.is_null(), root.is_null());
        }
        let tree = self.new_alias();
        let rest = format!(
            " from (with recursive {tree} (item) as (select {}{} union select {} from {tree} \
             join {} as entry on {} = item and {}) select item from {tree}) as {tree}",
            root.exact(),
            roots.rest,
            key.value.sql("entry"),
            table.relation(),
            parent.restored("entry"),
            table.is_shown("entry"),
        );
        let values = vec![Value::new(kind, format!("{tree}.item"))];
        self.in_rows(&[own], Plan { names: Vec::new(), values, rest }, at)
    }

    /// The table of a type, with its key and its parent. `None` if it is flat.
    pub(super) fn hierarchy(
        &mut self,
        kind: &Type,
        at: Position,
    ) -> Result<Option<(&'a Table, &'a Field, &'a Field)>> {
        let Type::Reference(Some(object)) = kind else {
            return at.wrong(format!(
                "a hierarchy needs a reference to one published object, and this is {kind}. Name the object with ВЫРАЗИТЬ"
            ));
        };
        let table = self.target(object, at)?;
        let Some((key, parent)) = table.standard("Ref").zip(table.standard("Parent")) else {
            return match self.model.excludes_member(table, "Parent") {
                true => {
                    at.wrong(format!("{table}.Родитель is not replicated: `exclude` leaves it out"))
                }
                false => Ok(None),
            };
        };
        self.require(table, Some(parent), at)?;
        Ok(Some((table, key, parent)))
    }
}
