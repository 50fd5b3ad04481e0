use std::collections::HashMap;

use onecdc_core::ColumnType;

use super::branch::Branch;
use super::naming::{Names, Wish};
use crate::sql::{identifier, list, literal, qualified, type_name};

/// PostgreSQL's limit.
const MOST_COLUMNS: usize = 1600;

/// One view or function.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Definition {
    /// Its schema.
    pub schema: String,
    /// Its name there.
    pub name: String,
    /// What it shows, in 1C's words. That stays when its name changes.
    pub subject: String,
    /// The name in `$metadata` of its object, if it has one.
    pub object: Option<String>,
    /// Its columns.
    pub columns: Vec<ViewColumn>,
    pub(super) body: Body,
}

/// A column of a view or of a function's result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ViewColumn {
    /// Its name in the database.
    pub name: String,
    /// Its name before it was folded, cut or replaced.
    pub title: String,
    /// What it holds.
    pub kind: ColumnType,
    /// Whether it is among those that tell a view's rows apart.
    pub is_key: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Body {
    View(Vec<Select>),
    /// With its arguments.
    Function(&'static str, Vec<Select>),
    /// All that follows the name of a function that only the views call.
    Helper(String),
}

/// A value for each column, and what follows them.
pub(super) type Select = (Vec<String>, String);

impl Definition {
    /// Whether it is a function.
    pub fn is_function(&self) -> bool {
        !matches!(self.body, Body::View(_))
    }

    /// The statements that create it, or replace it.
    ///
    /// A view that is replaced must begin with the columns that it has, so `existing` gives their
    /// names and types. Those that it no longer defines are null.
    pub fn sql(&self, may_replace: bool, existing: &[(String, String)]) -> String {
        let create = if may_replace { "create or replace" } else { "create" };
        let name = qualified(&self.schema, &self.name);
        let renamed = self.columns.iter().filter(|it| !it.name.eq_ignore_ascii_case(&it.title));
        match &self.body {
            Body::Helper(rest) => format!("create or replace function {name}{rest};"),
            Body::View(selects) => {
                let comment = |it: &ViewColumn| {
                    format!(
                        "comment on column {name}.{} is {};",
                        identifier(&it.name),
                        literal(&it.title)
                    )
                };
                let (query, comments) =
                    (self.union(selects, existing), String::from_iter(renamed.map(comment)));
                let subject = literal(&self.subject);
                format!(
                    "{create} view {name} as {query}; comment on view {name} is {subject};{comments}"
                )
            }
            Body::Function(arguments, selects) => {
                let column =
                    |it: &ViewColumn| format!("{} {}", identifier(&it.name), type_name(it.kind));
                let columns = list(self.columns.iter().map(column));
                let renamed = renamed.map(|it| format!("\n{}: {}", it.name, it.title));
                let comment = literal(&(self.subject.clone() + &String::from_iter(renamed)));
                // PostgreSQL inlines only a function that is no more than this.
                format!(
                    "{create} function {name}({arguments}) returns table ({columns}) \
                     language sql stable parallel safe begin atomic {}; end; \
                     comment on function {name} is {comment};",
                    self.union(selects, &[])
                )
            }
        }
    }

    fn union(&self, selects: &[Select], existing: &[(String, String)]) -> String {
        let [(values, rest)] = selects else {
            // Halves, because PostgreSQL recurses once for each `UNION` of a chain.
            let (first, second) = selects.split_at(selects.len() / 2);
            return format!(
                "({}) union all ({})",
                self.union(first, existing),
                self.union(second, existing)
            );
        };
        let named = |(at, it): (usize, &ViewColumn)| {
            format!("({})::{} as {}", values[at], type_name(it.kind), identifier(&it.name))
        };
        let kept = existing.iter().map(|(name, kind)| {
            let own = self.columns.iter().enumerate().find(|it| it.1.name == *name);
            own.map_or_else(|| format!("null::{kind} as {}", identifier(name)), named)
        });
        let new = self
            .columns
            .iter()
            .enumerate()
            .filter(|own| existing.iter().all(|it| it.0 != own.1.name));
        format!("select {} {rest}", list(kept.chain(new.map(named))))
    }
}

/// Lines up the branches of a union. A column that a branch lacks is null there, and one whose
/// types differ is a number or text.
pub(super) fn line_up(
    names: &mut Names,
    scope: &str,
    branches: Vec<Branch>,
) -> (Vec<ViewColumn>, Vec<Select>) {
    let mut places = HashMap::new();
    let mut all = Vec::<(&Wish, Option<ColumnType>, bool)>::new();
    for cell in branches.iter().flat_map(|branch| &branch.cells) {
        let at = *places.entry(&cell.wish.subject).or_insert(all.len());
        if at == all.len() {
            all.push((&cell.wish, None, cell.is_key));
        }
        all[at].1 = match all[at].1 {
            known if cell.sql.is_none() => known,
            Some(known) if known != cell.kind && known.is_numeric() && cell.kind.is_numeric() => {
                Some(ColumnType::Number)
            }
            Some(known) if known != cell.kind => Some(ColumnType::Text),
            _ => Some(cell.kind),
        };
    }
    let given = names.give(scope, &Vec::from_iter(all.iter().map(|it| it.0)));
    let shown = all.into_iter().zip(given).filter_map(|((wish, kind, is_key), name)| {
        Some((wish, ViewColumn { name, title: wish.name.clone(), kind: kind?, is_key }))
    });
    let mut shown = Vec::from_iter(shown);
    while shown.len() > MOST_COLUMNS {
        let presentation = shown.iter().rposition(|it| it.0.subject.ends_with(" + _Имя"));
        shown.remove(presentation.unwrap_or(MOST_COLUMNS));
    }
    let select = |branch: &Branch| {
        let own: HashMap<_, _> =
            branch.cells.iter().map(|it| (&it.wish.subject, &it.sql)).collect();
        let value = |wish: &Wish| {
            own.get(&wish.subject).and_then(|it| it.as_deref()).unwrap_or("null").to_owned()
        };
        (shown.iter().map(|it| value(it.0)).collect(), branch.rest.clone())
    };
    let selects = branches.iter().map(select).collect();
    (shown.into_iter().map(|it| it.1).collect(), selects)
}
