//! One `ВЫБРАТЬ`, without its order.

use std::collections::HashSet;

use super::paths::Located;
use super::plan::Plan;
use super::roles::Roles;
use super::source::Body;
use super::{Compiler, Scope};
use crate::Name;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{self, Expression, Form, Item, Select};
use crate::language::value::{Type, Value};

/// A composite takes three of PostgreSQL's 1,664 columns, and one more in a group.
pub(super) const MAX_COLUMNS: usize = 400;
/// The name under which a check selects all fields of a table that it was not given.
pub(super) const ANY_FIELDS: &str = "*";

/// Expressions of the query's end, and the columns that they stand for.
pub(super) type Selected = Vec<(Expression, usize)>;

impl Compiler<'_> {
    /// `sorted` are the expressions of `УПОРЯДОЧИТЬ` and `ИТОГИ`. One that the result cannot give
    /// gets a column without a name. `roles` are filled in for `ИТОГИ`.
    pub(super) fn select(
        &mut self,
        select: &Select,
        sorted: &[&Expression],
        roles: Option<&mut Roles>,
    ) -> Result<(Plan, Selected)> {
        let (plan, selected) =
            self.within(Scope::default(), |this| this.select_in_scope(select, sorted, roles))?;
        self.count_bytes(
            plan.rest.len()
                + plan.values.iter().flat_map(Value::parts).map(String::len).sum::<usize>(),
            select.at,
        )?;
        Ok((if select.is_distinct { self.distinct(plan) } else { plan }, selected))
    }

    fn select_in_scope(
        &mut self,
        select: &Select,
        sorted: &[&Expression],
        roles: Option<&mut Roles>,
    ) -> Result<(Plan, Selected)> {
        let trees = select
            .from
            .iter()
            .map(|joined| self.declare(joined, false))
            .collect::<Result<Vec<_>>>()?;
        let mut conditions = Vec::new();
        for filter in select.filter.iter().chain(self.given(&select.braced_filters)) {
            conditions.extend(self.filter(filter)?);
        }
        let has_aggregate =
            |item: &Item| matches!(item, Item::Field(value, _) if value.has_aggregate());
        if !select.groups.is_empty()
            || select.having.is_some()
            || select.items.iter().any(has_aggregate)
        {
            if select.groups.len() > MAX_COLUMNS {
                return select.at.wrong(format!(
                    "it is grouped by more than the limit of {MAX_COLUMNS} fields"
                ));
            }
            let keys = self.keys(&select.groups)?;
            self.begin_grouping(keys, select.at)?;
        }
        let (names, mut values) = self.items(&select.items)?;
        if let Some(roles) = roles {
            *roles = self.roles(select, &mut values)?;
        }
        let mut selected = Selected::new();
        if select.items.iter().all(|item| matches!(item, Item::Field(..))) {
            let fields = select.items.iter().zip(0..).filter_map(|(item, place)| match item {
                Item::Field(value, _) if !self.is_result_name(value, &names) => {
                    Some((value.clone(), place))
                }
                _ => None,
            });
            selected.extend(fields);
        }
        for &expression in sorted {
            if !self.is_in_result(expression, &names, &selected) {
                let value = self.expression(expression)?;
                let place = values.iter().position(|known| *known == value).unwrap_or(values.len());
                if place == values.len() && select.is_distinct {
                    return expression
                        .at
                        .wrong("with РАЗЛИЧНЫЕ, only what is selected can order the result");
                }
                values.extend((place == values.len()).then_some(value));
                selected.push((expression.clone(), place));
            }
        }
        let having = select.having.as_ref().map(|having| self.condition(having)).transpose()?;
        let grouping = self.scope().grouping.take();
        let mut rest = self.write_from(&trees, conditions)?;
        if let Some(grouping) = grouping {
            rest = self.end_grouping(grouping, &rest)?;
            rest.extend(having.map(|having| format!("\nwhere {having}")));
        }
        Ok((Plan { names, values, rest }, selected))
    }

    /// Whether a path begins with the name of a column, and not with a table's alias.
    fn is_result_name(&self, expression: &Expression, names: &[Name]) -> bool {
        let Some(path) = expression.path() else { return false };
        let is_alias = self.locate(path).is_ok_and(|located| located.names.len() < path.len());
        !is_alias && names.iter().any(|name| name.matches(&path[0].text))
    }

    fn is_in_result(&self, expression: &Expression, names: &[Name], selected: &Selected) -> bool {
        let starts = |own: &Expression| {
            own.path().zip(expression.path()).is_some_and(|it| it.1.starts_with(it.0))
        };
        if selected.iter().any(|(own, _)| own == expression || starts(own)) {
            return true;
        }
        match &*expression.form {
            Form::Path(_) => self.is_result_name(expression, names),
            Form::Aggregate { .. } | Form::Section(..) | Form::In { .. } | Form::Query(_) => false,
            _ => expression.operands().into_iter().all(|it| self.is_in_result(it, names, selected)),
        }
    }

    pub(super) fn items(&mut self, items: &[Item]) -> Result<(Vec<Name>, Vec<Value>)> {
        let aliases = HashSet::<&str>::from_iter(items.iter().filter_map(|item| match item {
            Item::Field(_, alias) => alias.as_ref().map(|alias| alias.key.as_str()),
            Item::All(..) => None,
        }));
        let (mut names, mut values, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for item in items {
            let (columns, at) = match item {
                Item::All(path, at) => (self.all_fields(path, *at)?, *at),
                Item::Field(value, alias) => {
                    let name =
                        alias.as_ref().map_or_else(|| self.usual_name(value), |it| it.text.clone());
                    (vec![(Name::new(&name, &name), self.item(value)?)], value.at)
                }
            };
            for (name, value) in columns {
                let name = match item {
                    Item::Field(_, Some(alias)) if taken.contains(&alias.key) => {
                        return alias.at.wrong(format!("two fields are called {alias}"));
                    }
                    Item::Field(_, Some(_)) => name,
                    _ => free_name(name, |key| taken.contains(key) || aliases.contains(key)),
                };
                taken.insert(name.russian.to_lowercase());
                names.push(name);
                values.push(value);
                if values.len() > MAX_COLUMNS {
                    return at
                        .wrong(format!("it selects more than the limit of {MAX_COLUMNS} fields"));
                }
            }
        }
        Ok((names, values))
    }

    fn item(&mut self, value: &Expression) -> Result<Value> {
        match &*value.form {
            Form::Path(path) if self.is_section(path) => {
                self.nested_result(path, &[Item::All(Vec::new(), value.at)])
            }
            _ => self.expression(value),
        }
    }

    /// As in 1C: the names of a path run together, less a leading `Ссылка`. Anything else has none yet.
    fn usual_name(&self, value: &Expression) -> String {
        let names = match &*value.form {
            Form::Path(path) => self.locate(path).map_or(&path[..], |located| located.names),
            Form::Section(path, _) => &path[path.len() - 1..],
            _ => &[],
        };
        let has_owner = names.len() > 1 && ["ссылка", "ref"].contains(&names[0].key.as_str());
        names[usize::from(has_owner)..].iter().map(|name| name.text.as_str()).collect()
    }

    fn all_fields(&mut self, path: &[syntax::Name], at: Position) -> Result<Vec<(Name, Value)>> {
        let mut sources = self.scope().sources.clone();
        sources.retain(|id| path.is_empty() || self.sources[*id].names == [path]);
        if sources.is_empty() {
            return match path.last() {
                None => at.wrong("* needs a table in ИЗ"),
                Some(last) => {
                    let lines = self.nested_result(path, &[Item::All(Vec::new(), at)])?;
                    Ok(vec![(Name::new(&last.text, &last.text), lines)])
                }
            };
        }
        let (scope, mut columns) = (self.scopes.len() - 1, Vec::new());
        for source in sources {
            let table = &self.sources[source];
            if let Body::Unknown = table.body {
                columns.push((Name::new(ANY_FIELDS, ANY_FIELDS), Value::null(Type::Unknown)));
            }
            let shown = table.members.iter().filter(|member| !member.is_hidden);
            for name in Vec::from_iter(shown.map(|member| member.name.clone())) {
                let names = &[syntax::Name::new(&name.russian, at)];
                columns.push((name, self.located_value(Located { scope, source, names })?));
            }
        }
        Ok(columns)
    }
}

/// `Поле1` for what has no name, and `Ссылка1` for a second `Ссылка`.
fn free_name(name: Name, is_taken: impl Fn(&str) -> bool) -> Name {
    let is_unnamed = name.russian.is_empty();
    let stem = if is_unnamed { Name::new("Поле", "Field") } else { name };
    let numbered =
        (1..).map(|number: usize| stem.followed_by(&number.to_string(), &number.to_string()));
    let mut candidates = (!is_unnamed).then(|| stem.clone()).into_iter().chain(numbered);
    candidates.find(|name| !is_taken(&name.russian.to_lowercase())).unwrap_or_else(|| stem.clone())
}
