//! `ИЗ`: its tables are declared first, and written last.

use super::Compiler;
use super::source::{Body, Source};
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{self, Argument, Expression, Join, JoinKind, Joined, Name, dotted};
use crate::language::value::SourceId;
use crate::{Class, Table, VirtualKind};

/// A [`Joined`], with its tables declared.
pub(super) struct Tree<'q> {
    source: SourceId,
    joins: Vec<(&'q Join, Tree<'q>)>,
}

/// A part of `FROM`.
struct Written {
    sql: String,
    /// They leave out rows that are gone, and are not applied yet.
    conditions: Vec<String>,
}

/// The joins that are made, each with its condition.
struct Resolved {
    source: SourceId,
    joins: Vec<(JoinKind, String, Resolved)>,
}

impl Tree<'_> {
    pub(super) fn sources(&self) -> Vec<SourceId> {
        [self.source].into_iter().chain(self.joins.iter().flat_map(|it| it.1.sources())).collect()
    }

    fn has(&self, kind: JoinKind) -> bool {
        self.joins.iter().any(|(join, right)| join.kind == kind || right.has(kind))
    }
}

fn is_optional_left(join: &Join) -> bool {
    matches!(join.kind, JoinKind::Right | JoinKind::Full)
}

impl<'a> Compiler<'a> {
    /// `is_optional` says that an outer join may find no row of it.
    pub(super) fn declare<'q>(
        &mut self,
        joined: &'q Joined,
        is_optional: bool,
    ) -> Result<Tree<'q>> {
        let is_optional_from =
            |first: usize| is_optional || joined.joins[first..].iter().any(is_optional_left);
        let (mut source, at) = self.table(&joined.table, is_optional_from(0))?;
        if let Some(alias) = &joined.alias {
            source.names = vec![vec![alias.clone()]];
            let taken = self.scope().sources.clone();
            if taken.iter().any(|id| self.sources[*id].names == source.names) {
                return alias.at.wrong(format!("two tables are called {alias}"));
            }
        }
        let mut tree = Tree { source: self.add_source(source, at)?, joins: Vec::new() };
        self.scope().sources.push(tree.source);
        for (place, join) in joined.joins.iter().enumerate() {
            let is_optional =
                is_optional_from(place + 1) || matches!(join.kind, JoinKind::Left | JoinKind::Full);
            tree.joins.push((join, self.declare(&join.right, is_optional)?));
        }
        Ok(tree)
    }

    fn table(
        &mut self,
        table: &syntax::Table,
        is_optional: bool,
    ) -> Result<(Source<'a>, Position)> {
        let alias = self.new_alias();
        let (mut source, path) = match table {
            syntax::Table::Nested(query) => {
                let rows = self.nested_table(query)?;
                return Ok((Source::nested(&rows, alias, is_optional), query.selects[0].at));
            }
            syntax::Table::Parameter(name) => {
                let source = match self.table_parameter(name)? {
                    Some(rows) => Source::nested(&rows, alias, is_optional),
                    None => Source::new(alias, String::new(), Body::Unknown, is_optional),
                };
                (Source { title: format!("&{name}"), ..source }, std::slice::from_ref(name))
            }
            syntax::Table::Named(path, arguments) => {
                (self.named(path, arguments, alias, is_optional)?, &path[..])
            }
        };
        source.names = vec![path.to_vec()];
        Ok((source, path[0].at))
    }

    fn named(
        &mut self,
        path: &[Name],
        arguments: &[Argument],
        alias: String,
        is_optional: bool,
    ) -> Result<Source<'a>> {
        let (at, title) = (path[0].at, dotted(path));
        let source = if let Some(table) = self.temporary_tables.get(&title.to_lowercase()) {
            self.copies = self.copies.max(table.copies);
            Source { title, ..Source::derived(&table.rows, table.name.clone(), alias, is_optional) }
        } else if let Some(rows) = self.enumeration_table(path)? {
            Source { title, ..Source::nested(&rows, alias, is_optional) }
        } else if let [name] = path {
            if ["константы", "constants"].contains(&name.key.as_str()) {
                return at.wrong("the table Константы is not supported: read each Константа.Имя");
            }
            return Err(self.no_such_temporary(name));
        } else {
            let object = self.object(path)?;
            let table = match &path[2..] {
                [] => object,
                [part] if let Some(section) = self.model.section(object, &part.text) => section,
                [part] if let Some(kind) = VirtualKind::find(&part.text) => {
                    return self.apart(|this| {
                        this.virtual_table(object, kind, arguments, at, alias, is_optional)
                    });
                }
                [part, ..] => return self.no_such_part(object, part),
            };
            self.require(table, None, at)?;
            Source::stored(table, alias, is_optional)
        };
        match arguments.iter().find(|it| it.plain.is_some() || !it.braced.is_empty()) {
            Some(argument) => argument.at.wrong("only a virtual table takes arguments"),
            None => Ok(source),
        }
    }

    /// The object that the first two names of `path` mean.
    pub(super) fn object(&self, path: &[Name]) -> Result<&'a Table> {
        const NOT_PUBLISHED: [&str; 6] = [
            "критерийотбора",
            "filtercriterion",
            "последовательность",
            "sequence",
            "внешнийисточникданных",
            "externaldatasource",
        ];
        let first = &path[0];
        let Some(class) = Class::find(&first.text) else {
            if NOT_PUBLISHED.contains(&first.key.as_str()) {
                return first
                    .at
                    .wrong(format!("{first} is not supported: OData does not publish it"));
            }
            let classes = Class::ALL.iter().flat_map(|class| [class.russian(), class.english()]);
            return Err(first
                .at
                .mistake(format!("{first} is no class of objects"))
                .suggesting(&first.text, classes));
        };
        let Some(name) = path.get(1) else {
            return first.at.wrong(format!("an object's name must follow {first}"));
        };
        self.model.find(class, &name.text).ok_or_else(|| {
            let tables =
                self.model.tables().iter().filter(|it| it.class == class && it.section.is_none());
            let problem = match self.model.excludes_object(class, &name.text) {
                true => "is not replicated: `include` or `exclude` leaves it out",
                false => "is not published in OData",
            };
            let mistake = name.at.mistake(format!("{first}.{name} {problem}"));
            mistake.suggesting(&name.text, tables.map(|table| &table.name))
        })
    }

    fn no_such_part<T>(&self, object: &Table, part: &Name) -> Result<T> {
        const NOT_PUBLISHED: [&str; 15] = [
            "изменения",
            "changes",
            "субконто",
            "extdimensions",
            "точки",
            "points",
            "задачипоисполнителю",
            "tasksbyperformer",
            "tasksbyexecutive",
            "данныеграфика",
            "scheduledata",
            "фактическийпериоддействия",
            "actualactionperiod",
            "границы",
            "boundaries",
        ];
        let is_base = object.class == Class::CalculationRegister;
        if is_base || NOT_PUBLISHED.contains(&part.key.as_str()) {
            return part.at.unsupported(format!("the table {object}.{part}"));
        }
        if let Some(mistake) = self.excluded(object, object, part) {
            return Err(mistake);
        }
        let sections = self.model.sections(object).iter().filter_map(|it| it.section.as_ref());
        let kinds = self.model.virtual_kinds(object).into_iter().map(|kind| kind.russian());
        let names = sections.map(|name| name.russian.as_str()).chain(kinds);
        Err(part.at.mistake(format!("{object} has no table {part}")).suggesting(&part.text, names))
    }

    /// ` from … where …`, once every other part of the query is compiled.
    pub(super) fn write_from(
        &mut self,
        trees: &[Tree],
        mut conditions: Vec<String>,
    ) -> Result<String> {
        // An item with these joins needs brackets, and cannot see the items before it.
        let is_closed = |tree: &Tree| tree.has(JoinKind::Right) || tree.has(JoinKind::Full);
        let (mut resolved, all) =
            (Vec::new(), Vec::from_iter(trees.iter().flat_map(Tree::sources)));
        for (place, tree) in trees.iter().enumerate().rev() {
            let earlier =
                trees[..place].iter().filter(|_| !is_closed(tree)).flat_map(Tree::sources);
            resolved.insert(0, self.resolve_joins(tree, earlier.collect(), &all)?);
        }
        let mut items = Vec::new();
        for (tree, resolved) in trees.iter().zip(&resolved) {
            let written = self.write_joins(resolved, tree.has(JoinKind::Full))?;
            conditions.extend(written.conditions);
            items.push(if is_closed(tree) && !resolved.joins.is_empty() && trees.len() > 1 {
                format!("({})", written.sql)
            } else {
                written.sql
            });
        }
        let mut sql = String::new();
        if !items.is_empty() {
            sql += &format!("\nfrom {}", items.join("\ncross join "));
        }
        if !conditions.is_empty() {
            sql += &format!("\nwhere {}", conditions.join(" and "));
        }
        Ok(sql)
    }

    /// From the last to the first, because a condition can make a braced join before it needed.
    fn resolve_joins(
        &mut self,
        tree: &Tree,
        earlier: Vec<SourceId>,
        all: &[SourceId],
    ) -> Result<Resolved> {
        let mut joins = Vec::new();
        for (place, (join, right)) in tree.joins.iter().enumerate().rev() {
            if join.is_braced && right.sources().iter().all(|id| self.sources[*id].used.is_empty())
            {
                continue;
            }
            let joined = tree.joins[..=place].iter().flat_map(|it| it.1.sources());
            self.scope().sources =
                earlier.iter().copied().chain([tree.source]).chain(joined).collect();
            if let Some(alias) = self.alias_out_of_sight(&join.condition, all) {
                return alias.at.wrong(format!(
                    "{alias} is outside this join, and such a condition is not supported: write the joins one after another"
                ));
            }
            let condition = self.condition(&join.condition)?;
            joins.insert(0, (join.kind, condition, self.resolve_joins(right, Vec::new(), all)?));
        }
        Ok(Resolved { source: tree.source, joins })
    }

    /// The first alias in a condition that belongs to one of `all`, and to none that is in sight.
    fn alias_out_of_sight<'q>(
        &self,
        condition: &'q Expression,
        all: &[SourceId],
    ) -> Option<&'q Name> {
        let in_sight = self.scopes.last().map_or(&[][..], |scope| &scope.sources);
        let is_out_of_sight = |path: &&[Name]| {
            let owner = all.iter().find(|id| self.sources[**id].names == [&path[..1]]);
            path.len() > 1
                && owner.is_some_and(|id| !in_sight.contains(id))
                && self.locate(path).is_err()
        };
        condition.paths().into_iter().find(is_out_of_sight)?.first()
    }

    /// Under a full join no `ON` or `WHERE` can leave out the rows that are gone.
    fn write_joins(&mut self, resolved: &Resolved, hides_gone: bool) -> Result<Written> {
        let mut sql = self.relation(resolved.source, hides_gone)?;
        let source = &self.sources[resolved.source];
        let table = source.stored_table().filter(|_| !hides_gone);
        let mut conditions = Vec::from_iter(table.map(|table| table.is_shown(&source.alias)));
        for (kind, condition, tree) in &resolved.joins {
            let mut right = self.write_joins(tree, hides_gone)?;
            if !tree.joins.is_empty() || !self.sources[tree.source].joins.is_empty() {
                right.sql = format!("({})", right.sql);
            }
            if *kind == JoinKind::Right {
                std::mem::swap(&mut conditions, &mut right.conditions);
            }
            right.conditions.insert(0, condition.clone());
            let kind = format!("{kind:?}").to_lowercase();
            sql += &format!("\n{kind} join {} on {}", right.sql, right.conditions.join(" and "));
        }
        Ok(Written { sql, conditions })
    }
}
