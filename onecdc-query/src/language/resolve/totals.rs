//! `ИТОГИ`. Each row gets a path: for each level, the place of its group's first row. A total has
//! its group's path, so sorting by paths puts it before the group, in order of first appearance.

use super::Compiler;
use super::grouping::Key;
use super::plan::{Plan, Rows};
use super::roles::{Balance, Roles};
use super::select::Selected;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Expression, Form, Item, Level, Name, Totals, Word};
use crate::language::value::{Type, Value, when};

/// The most levels. Each reads all rows.
const MAX_LEVELS: usize = 20;

/// The rows at some level. After the query's own columns come each row's place, and its path.
struct Stage<'q> {
    rows: Rows,
    /// The columns of the levels so far.
    keys: Vec<usize>,
    selected: &'q Selected,
    totals: &'q Totals,
    roles: &'q Roles,
}

/// A value that is not 1C's. It only passes through.
fn opaque(sql: String) -> Value {
    Value::new(Type::Structure, sql)
}

/// With no list of its own, `ИТОГИ` takes the aggregates among the selected `items`, whose columns
/// have these `names`.
pub(super) fn with_implied_fields(
    totals: &Totals,
    items: &[Item],
    names: &[crate::Name],
) -> Result<Totals> {
    let mut totals = totals.clone();
    if !totals.fields.is_empty() {
        return Ok(totals);
    }
    let has_star = items.iter().any(|item| matches!(item, Item::All(..)));
    for (item, name) in items.iter().zip(names) {
        let Item::Field(field, _) = item else { continue };
        let column =
            Expression::new(field.at, Form::Path(vec![Name::new(&name.russian, field.at)]));
        let total = match *field.form {
            Form::Aggregate {
                function: function @ (Word::Sum | Word::Min | Word::Max),
                is_distinct: false,
                ..
            } if !has_star => {
                Form::Aggregate { function, is_distinct: false, argument: Some(column) }
            }
            _ if field.has_aggregate() => {
                return field.at.wrong(
                    "ИТОГИ does not say how to total this field. List the totals before ПО, as in \
                     ИТОГИ СУММА(Поле) ПО",
                );
            }
            _ => continue,
        };
        totals.fields.push((Expression::new(field.at, total), None));
    }
    Ok(totals)
}

impl Compiler<'_> {
    /// The last column of `rows` is the row's place.
    pub(super) fn totals(
        &mut self,
        totals: &Totals,
        rows: Rows,
        selected: &Selected,
        roles: &Roles,
    ) -> Result<Plan> {
        if totals.levels.len() > MAX_LEVELS {
            return totals
                .at
                .wrong(format!("ИТОГИ has more than the limit of {MAX_LEVELS} levels"));
        }
        let mut start = rows.plan(&self.new_alias());
        start.values.push(opaque("array[]::numeric[]".to_owned()));
        let mut stage =
            Stage { rows: self.shared(start.rows()), keys: Vec::new(), selected, totals, roles };
        let mut branches = Vec::from_iter(
            totals.has_overall.then(|| self.total(&stage, &stage.rows, false)).transpose()?,
        );
        for level in &totals.levels {
            branches.extend(self.descend(&mut stage, level)?);
        }
        let mut details = stage.rows.plan(&self.new_alias());
        let (width, own) =
            (details.names.len(), details.values.split_off(details.values.len() - 2));
        details.values.truncate(width);
        details.values.push(opaque(format!("({} || {})", own[1].sql, own[0].sql)));
        branches.insert(0, details);
        let mut all = Plan::union(branches).plan(&self.new_alias());
        all.rest.extend(all.values.pop().map(|path| format!("\norder by {}", path.sql)));
        Ok(all)
    }

    /// Adds a level to the paths, and gives its totals.
    fn descend(&mut self, stage: &mut Stage, level: &Level) -> Result<Vec<Plan>> {
        let at = level.expression.at;
        let key = self.column_of(stage, &level.expression)?;
        if key >= stage.rows.names.len() {
            return at.wrong("ИТОГИ can group only by what is selected");
        }
        stage.keys.push(key);
        let mut plan = stage.rows.plan(&self.new_alias());
        let (last, value) = (plan.values.len() - 1, plan.values[key].clone());
        let (place, path) = (plan.values[last - 1].sql.clone(), plan.values[last].sql.clone());
        let first = |group: &str| format!("min({place}) over (partition by {path}, {group})");
        let ancestors = if level.has_folders { self.ancestors(&value, at)? } else { None };
        let Some(ancestors) = ancestors else {
            plan.values[last] = opaque(format!("({path} || {})", first(&self.identity(&value))));
            stage.rows = self.shared(plan.rows());
            return Ok(vec![self.total(stage, &stage.rows, false)?]);
        };
        // Each row comes once for its own item, at height 0, and once for each folder above it.
        let item = format!("coalesce(up.ancestor, {})", value.exact());
        plan.rest += &format!("\nleft join ({ancestors}) as up on up.item = {}", value.sql);
        let (height, peers) =
            ("coalesce(up.height, 0)", format!("over (partition by {path}, {item})"));
        let own_first = format!("min({place}) filter (where {height} = 0) {peers}");
        let is_folder = format!("max({height}) {peers} > 0");
        plan.values.push(Value::new(value.kind, item.clone()));
        plan.values.extend([first(&item), height.to_owned(), own_first, is_folder].map(opaque));
        let mut plan = plan.rows().plan(&self.new_alias());
        let [place, path, first, height] =
            [last - 1, last, last + 2, last + 3].map(|it| plan.values[it].sql.clone());
        plan.values[last] = opaque(format!(
            "({path} || array_agg({first}) over (partition by {place} order by {height} desc))"
        ));
        let climbed = self.shared(plan.rows());

        // An item can have rows of its own, and items below it. Its folder's total counts both, and
        // its own group stands inside that.
        let mut folders = climbed.plan(&self.new_alias());
        folders.rest += &format!(" where {}", folders.values[last + 5].sql);
        folders.values.truncate(last + 2);
        folders.values.swap(last, last + 1);
        let mut items = climbed.plan(&self.new_alias());
        let [path, height, own_first, is_folder] =
            [last, last + 3, last + 4, last + 5].map(|it| items.values[it].sql.clone());
        items.rest += &format!(" where {height} = 0");
        items.values.truncate(last);
        items.values.push(opaque(format!(
            "case when {is_folder} then {path} || {own_first} else {path} end"
        )));
        stage.rows = items.rows();
        let mut branches = vec![self.total(stage, &folders.rows(), true)?];
        branches
            .extend(level.has_items.then(|| self.total(stage, &stage.rows, false)).transpose()?);
        Ok(branches)
    }

    /// Each item with itself and with each folder above it. `None` where there are no folders.
    fn ancestors(&mut self, item: &Value, at: Position) -> Result<Option<String>> {
        if item.kind.is_always_null() {
            return Ok(None);
        }
        let Some((table, own, parent)) = self.hierarchy(&item.kind, at)? else { return Ok(None) };
        let (own, parent) = (own.value.sql("entry"), parent.value.sql("entry"));
        let (relation, is_shown) = (table.relation(), table.is_shown("entry"));
        Ok(Some(format!(
            "with recursive up (item, ancestor, height, passed) as (\
             select {own}, {own}, 0, array[{own}] from {relation} as entry where {is_shown} union all \
             select item, {parent}, height + 1, passed || {parent} from up \
             join {relation} as entry on {own} = ancestor and {is_shown} where {parent} <> all (passed)\
             ) select item, ancestor, height from up"
        )))
    }

    /// The place of the column that an expression stands for.
    fn column_of(&self, stage: &Stage, expression: &Expression) -> Result<usize> {
        let names = &stage.rows.names;
        let name = expression.path().filter(|path| path.len() == 1).map(|path| &path[0].text);
        let named = name.and_then(|name| names.iter().position(|own| own.matches(name)));
        let selected = stage.selected.iter().find(|it| it.0 == *expression).map(|it| it.1);
        named.or(selected).ok_or_else(|| {
            let mistake = expression.at.mistake("ИТОГИ needs the name of a selected field here");
            mistake.suggesting(name.map_or("", String::as_str), names.iter().map(|it| &it.russian))
        })
    }

    /// Puts a column for each balance at `place`: the balance in the first or the last row that
    /// its series has in a group, and null in the rest.
    fn with_ends(&mut self, rows: &Rows, balances: &[Balance], place: usize) -> Rows {
        if balances.is_empty() {
            return rows.clone();
        }
        let mut plan = rows.plan(&self.new_alias());
        let end = |it: &Balance| {
            let [own, series, step, path] = [it.column, it.series, it.step, plan.values.len() - 1]
                .map(|at| &plan.values[at].sql);
            let end = if it.is_opening { "min" } else { "max" };
            let is_end = format!("{step} = {end}({step}) over (partition by {path}, {series})");
            Value::new(Type::Number, when(Some(&is_end), own))
        };
        let ends = Vec::from_iter(balances.iter().map(end));
        plan.values.splice(place..place, ends);
        plan.rows()
    }

    /// One row for each path of `rows`, with the path last. The rows of folders have their folder
    /// before the path, and it stands for the last key.
    fn total(&mut self, stage: &Stage, rows: &Rows, is_of_folders: bool) -> Result<Plan> {
        let (balances, first_end) = (&stage.roles.balances, rows.values.len() - 2);
        let rows = &self.with_ends(rows, balances, first_end);
        let (id, values, scope) = self.over_result(rows, stage.selected, stage.totals.at)?;
        let ends = balances.iter().zip(&values[first_end..]);
        let summed =
            ends.map(|(own, end)| (values[own.column].sql.clone(), end.sql.clone())).collect();
        let folder = stage.keys.last().filter(|_| is_of_folders);
        let keys = stage.keys.iter().map(|key| {
            let column = if Some(key) == folder { values.len() - 2 } else { *key };
            (Key::Path(id, *key, Vec::new()), values[column].clone())
        });
        let keys = keys.chain([(Key::Unnamed, values[values.len() - 1].clone())]).collect();
        self.within(scope, |this| {
            let mut keys = this.begin_grouping(keys, stage.totals.at)?;
            if let Some(grouping) = &mut this.scope().grouping {
                (grouping.is_lenient, grouping.summed) = (true, summed);
            }
            let mut values = vec![Value::null(Type::Null); rows.names.len()];
            values.extend(keys.pop());
            stage.keys.iter().zip(keys).for_each(|(&place, key)| values[place] = key);
            for &(own, column) in &stage.roles.presentations {
                if stage.keys.contains(&column) && !stage.keys.contains(&own) {
                    values[own] = this.presentation(values[column].clone(), stage.totals.at)?;
                }
            }
            for (field, alias) in &stage.totals.fields {
                let named = match (alias, &*field.form) {
                    (Some(alias), _) => Expression::new(alias.at, Form::Path(vec![alias.clone()])),
                    (None, Form::Aggregate { argument: Some(argument), .. }) => argument.clone(),
                    (None, _) => field.clone(),
                };
                let place = this.column_of(stage, &named)?;
                let value = this.expression(field)?;
                if place < rows.names.len() && !stage.keys.contains(&place) {
                    values[place] = value;
                }
            }
            let (grouping, from) = (this.scope().grouping.take(), this.relation(id, false)?);
            let rest =
                grouping.map(|grouping| this.end_grouping(grouping, &format!(" from {from}")));
            Ok(Plan {
                names: rows.names.clone(),
                values,
                rest: rest.transpose()?.unwrap_or_default(),
            })
        })
    }
}
