//! `СГРУППИРОВАТЬ ПО` and aggregates. An inner `SELECT` makes the groups, and all else is computed
//! from those, so that a dot after a key costs a join for each group and not for each row.

use super::Compiler;
use super::paths::Located;
use super::plan::{self, Plan, Rows};
use super::source::{Body, Source};
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Expression, Form, Name, Word, dotted};
use crate::language::value::{LetterCase, SourceId, Type, Value};
use crate::sql::{EMPTY_REFERENCE, list};

/// The most keys and aggregates of one query. PostgreSQL takes 1,664 columns.
const MAX_VALUES: usize = 1000;

pub(super) struct Grouping {
    /// The groups, as a table.
    source: SourceId,
    list: List,
    keys: Vec<(Key, Value)>,
    /// As in `ИТОГИ`, a field that is not a key is `NULL`, and no mistake.
    pub(super) is_lenient: bool,
    /// In `ИТОГИ`: columns, each with what `СУММА` adds up in its place.
    pub(super) summed: Vec<(String, String)>,
}

#[derive(PartialEq)]
pub(super) enum Key {
    /// A member's place in its table, and the dots after it.
    Path(SourceId, usize, Vec<Name>),
    Expression(Expression),
    Unnamed,
}

/// What the inner `SELECT` selects.
#[derive(Default)]
struct List {
    items: Vec<String>,
    /// The places of the items to group by.
    keys: Vec<usize>,
    values: Vec<Value>,
}

impl List {
    fn add(&mut self, value: Value) -> usize {
        self.values.iter().position(|known| *known == value).unwrap_or_else(|| {
            self.items.extend(plan::items(&value, self.values.len()));
            self.values.push(value);
            self.values.len() - 1
        })
    }

    /// Texts that differ only in case are one group, which shows one of them.
    fn add_key(&mut self, value: Value, case: LetterCase) -> usize {
        let (mut value, place) = (plan::selectable(value), self.values.len());
        let is_folded = value.kind == Type::Text || value.guid.is_some();
        if is_folded {
            self.items.push(format!("{} as c{place}_key", case.fold(&value.sql)));
            self.keys.push(self.items.len());
            value.sql = format!("min({})", value.sql);
            // An empty reference may have come with its GUID, or with none.
            value.guid = value.guid.map(|guid| format!("nullif({guid}, {EMPTY_REFERENCE})"));
        }
        let first = self.items.len() + 1 + usize::from(is_folded);
        self.items.extend(plan::items(&value, place));
        self.keys.extend(first..=self.items.len());
        self.values.push(value);
        place
    }

    fn sql(&self, rest: &str) -> String {
        let groups = if self.keys.is_empty() { "()".to_owned() } else { list(&self.keys) };
        format!("select {}{rest}\ngroup by {groups}", self.items.join(", "))
    }
}

impl Compiler<'_> {
    /// `РАЗЛИЧНЫЕ`. The plan must have no `LIMIT`.
    pub(super) fn distinct(&mut self, plan: Plan) -> Plan {
        let mut groups = List::default();
        plan.values.into_iter().for_each(|value| _ = groups.add_key(value, self.case));
        Rows { sql: groups.sql(&plan.rest), names: plan.names, values: groups.values }
            .plan(&self.new_alias())
    }

    /// Leaves out a key that is a dot after another: it can be joined after grouping.
    pub(super) fn keys(&mut self, groups: &[Expression]) -> Result<Vec<(Key, Value)>> {
        let key = |expression: &Expression| {
            let located = expression.path().and_then(|path| self.locate(path).ok());
            let path = located.and_then(|it| {
                let place = self.sources[it.source].position(&it.names[0])?;
                Some(Key::Path(it.source, place, it.names[1..].to_vec()))
            });
            path.unwrap_or_else(|| Key::Expression(expression.clone()))
        };
        let all = Vec::from_iter(groups.iter().map(key));
        let follows = |key: &Key, other: &Key| match (key, other) {
            (Key::Path(id, place, names), Key::Path(other_id, other_place, start)) => {
                (id, place) == (other_id, other_place)
                    && names.len() > start.len()
                    && names.starts_with(start)
            }
            _ => false,
        };
        let are_needed =
            Vec::from_iter(all.iter().map(|key| !all.iter().any(|other| follows(key, other))));
        let needed = all.into_iter().zip(groups).zip(are_needed).filter(|it| it.1);
        needed.map(|((key, expression), _)| Ok((key, self.expression(expression)?))).collect()
    }

    /// From now on expressions are over groups. Gives the keys' values there.
    pub(super) fn begin_grouping(
        &mut self,
        keys: Vec<(Key, Value)>,
        at: Position,
    ) -> Result<Vec<Value>> {
        let source = Source::new(self.new_alias(), String::new(), Body::Unknown, false);
        let source = self.add_source(source, at)?;
        let mut grouping = Grouping {
            source,
            list: List::default(),
            keys: Vec::new(),
            is_lenient: false,
            summed: Vec::new(),
        };
        for (key, value) in keys {
            let place = grouping.list.add_key(value, self.case);
            grouping.keys.push((key, self.of_group(&grouping, place)));
        }
        let values = grouping.keys.iter().map(|key| key.1.clone()).collect();
        self.scope().grouping = Some(grouping);
        Ok(values)
    }

    fn of_group(&self, grouping: &Grouping, place: usize) -> Value {
        let alias = &self.sources[grouping.source].alias;
        Value {
            origin: Some(grouping.source),
            ..plan::column(&grouping.list.values[place], place, alias, None)
        }
    }

    /// The `FROM` of the outer `SELECT`, given that of the inner one.
    pub(super) fn end_grouping(&mut self, grouping: Grouping, rest: &str) -> Result<String> {
        self.sources[grouping.source].body =
            Body::Relation(format!("({})", grouping.list.sql(rest)));
        Ok(format!("\nfrom {}", self.relation(grouping.source, false)?))
    }

    /// The value of an expression that is itself a key.
    pub(super) fn grouped_expression(&mut self, expression: &Expression) -> Option<Value> {
        let mut keys = self.scope().grouping.as_ref()?.keys.iter();
        keys.find(|key| matches!(&key.0, Key::Expression(own) if own == expression))
            .map(|key| key.1.clone())
    }

    /// Where its scope is grouped, a path must begin with a key.
    pub(super) fn located_value(
        &mut self,
        Located { scope, source, names }: Located,
    ) -> Result<Value> {
        let (table, at) = (&self.sources[source], names[0].at);
        let Some(grouping) = &self.scopes[scope].grouping else {
            return self.follow(source, names);
        };
        let place = table.position(&names[0]);
        // An entry's own reference settles its other fields.
        let is_entry = table.stored_table().is_some_and(|it| it.has_references());
        let own = table.position(&Name::new("Ref", at)).filter(|_| is_entry);
        let after = |wanted: Option<usize>, names| {
            grouping.keys.iter().find_map(|(key, value)| match key {
                Key::Path(id, place, start) if *id == source && Some(*place) == wanted => {
                    Some((value.clone(), <[Name]>::strip_prefix(names, &start[..])?))
                }
                _ => None,
            })
        };
        match after(place, &names[1..]).or_else(|| after(own, names)) {
            Some((key, rest)) => self.dots(key, rest),
            None if matches!(table.body, Body::Unknown) => Ok(Value::null(Type::Unknown)),
            None if grouping.is_lenient => Ok(Value::null(Type::Null)),
            None => at.wrong(format!(
                "{} must be in СГРУППИРОВАТЬ ПО, or inside an aggregate",
                dotted(names)
            )),
        }
    }

    pub(super) fn aggregate(&mut self, call: &Expression) -> Result<Value> {
        let Form::Aggregate { function, is_distinct, argument } = &*call.form else {
            return self.expression(call);
        };
        let Some(mut grouping) = self.scope().grouping.take() else {
            return call.at.wrong(format!("{function} cannot stand here: it is an aggregate"));
        };
        // PostgreSQL would add it up over the enclosing query's rows.
        let paths = argument.iter().flat_map(Expression::paths);
        let scopes = Vec::from_iter(paths.filter_map(|it| self.locate(it).ok()).map(|it| it.scope));
        if !scopes.is_empty() && !scopes.contains(&(self.scopes.len() - 1)) {
            return call.at.unsupported("an aggregate of an enclosing query's fields alone");
        }
        let distinct = if *is_distinct { "distinct " } else { "" };
        let value = match (function, argument) {
            (_, None) => Value::number("count(*)"),
            (Word::Count, Some(argument)) => {
                let value = self.expression(argument)?;
                Value::number(match is_distinct {
                    true => format!(
                        "count(distinct ({})) filter (where not ({}))",
                        self.identity(&value),
                        value.is_null()
                    ),
                    false => format!("count({})", value.exact()),
                })
            }
            (Word::Sum, Some(argument)) => {
                let own = self.typed(argument, &Type::Number)?;
                let summed = grouping.summed.iter().find(|it| it.0 == own).map_or(&own, |it| &it.1);
                Value::new(Type::Number, format!("sum({distinct}{summed})"))
            }
            (Word::Avg, Some(argument)) => Value::new(
                Type::Number,
                format!("trim_scale(avg({distinct}{}))", self.typed(argument, &Type::Number)?),
            ),
            (_, Some(argument)) => {
                let value = self.expression(argument)?;
                self.extreme(value, *function == Word::Max, argument.at)?
            }
        };
        let place = grouping.list.add(value);
        if place == MAX_VALUES {
            let problem = format!("it has more than the limit of {MAX_VALUES} keys and aggregates");
            return call.at.wrong(problem);
        }
        let value = self.of_group(&grouping, place);
        self.scope().grouping = Some(grouping);
        Ok(value)
    }

    /// What is equal for equal values, with commas between its parts.
    pub(super) fn identity(&self, value: &Value) -> String {
        list(self.case.pairs(value, value).into_iter().map(|pair| pair.0))
    }

    fn extreme(&self, value: Value, is_max: bool, at: Position) -> Result<Value> {
        let (function, direction) = if is_max { ("max", " desc") } else { ("min", "") };
        let (sql, is_there) = (value.exact(), format!("filter (where not ({}))", value.is_null()));
        let sql = match value.kind {
            Type::Storage | Type::Structure => {
                return at.wrong(format!("{} has no order", value.kind));
            }
            Type::Boolean => format!("{}({sql})", if is_max { "bool_or" } else { "bool_and" }),
            Type::Text => format!(
                "({function}(array[{}, {sql}]::text[]) {is_there})[2]",
                self.case.fold(&sql)
            ),
            Type::Uuid | Type::Reference(_) | Type::Moment => {
                format!(
                    "({function}({sql}::text collate \"C\") collate \"default\")::{}",
                    value.kind.sql_name()
                )
            }
            Type::Composite(_) => {
                let order =
                    list(self.case.sort_keys(&value).into_iter().map(|key| key + direction));
                return Ok(
                    value.map(|part| format!("(array_agg({part} order by {order}) {is_there})[1]"))
                );
            }
            _ => format!("{function}({sql})"),
        };
        Ok(Value { ambiguity: value.ambiguity, ..Value::new(value.kind, sql) })
    }
}
