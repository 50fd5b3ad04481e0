//! Which table and field a path begins with.

use super::Compiler;
use super::source::{Body, Source};
use crate::Table;
use crate::language::mistake::{Mistake, Result};
use crate::language::syntax::{Expression, Name};
use crate::language::value::{SourceId, Type, Value};

/// A path, without its table's alias.
#[derive(Clone, Copy)]
pub(super) struct Located<'q> {
    /// The place of its table's scope.
    pub(super) scope: usize,
    pub(super) source: SourceId,
    /// At least one.
    pub(super) names: &'q [Name],
}

impl<'a> Compiler<'a> {
    pub(super) fn path(&mut self, path: &[Name]) -> Result<Value> {
        let scope = self.scope();
        let start_of = |(selected, value): &(Expression, Value)| {
            Some((value.clone(), path.strip_prefix(selected.path()?)?))
        };
        if let Some((value, rest)) =
            scope.selected.iter().find_map(start_of).filter(|_| scope.grouping.is_none())
        {
            return self.dots(value, rest);
        }
        self.located_value(self.locate(path)?)
    }

    /// An alias beats a field of the same name, and an inner query beats an outer one.
    pub(super) fn locate<'q>(&self, path: &'q [Name]) -> Result<Located<'q>> {
        let scopes = || self.scopes.iter().enumerate().rev();
        let mut aliased = None;
        for (scope, own) in scopes() {
            for &source in &own.sources {
                let names =
                    self.sources[source].names.iter().find_map(|it| path.strip_prefix(&it[..]));
                let Some(names) = names.filter(|names| !names.is_empty()) else { continue };
                if self.has_member(source, &names[0]) {
                    return Ok(Located { scope, source, names });
                }
                aliased = aliased.or(Some((source, &names[0])));
            }
            // `Номенклатура.Артикул` may be a dot from a field that is named like its table.
            let mut owners =
                own.sources.iter().copied().filter(|id| self.has_member(*id, &path[0]));
            let is_known = |id: &SourceId| !matches!(self.sources[*id].body, Body::Unknown);
            let may_be_outer = path.len() > 1 && scope > 0;
            let known = Vec::from_iter(owners.clone().filter(is_known));
            match known[..] {
                [source] if !self.is_outer_alias(scope, path) => {
                    return Ok(Located { scope, source, names: path });
                }
                [one, other, ..] if aliased.is_none() && !self.is_outer_alias(scope, path) => {
                    let [one, other] = [one, other].map(|id| &self.sources[id].title);
                    let problem = format!(
                        "both {one} and {other} have {}: put a table's alias before it",
                        path[0]
                    );
                    return path[0].at.wrong(problem);
                }
                [] if let Some(source) =
                    owners.next().filter(|_| !may_be_outer && aliased.is_none()) =>
                {
                    return Ok(Located { scope, source, names: path });
                }
                _ => {}
            }
        }
        let visible = Vec::from_iter(
            scopes().flat_map(|(_, scope)| &scope.sources).map(|id| &self.sources[*id]),
        );
        Err(match (aliased, &visible[..]) {
            (Some((source, name)), _) => self.no_such_field(&self.sources[source], name),
            (None, [only]) if path.len() == 1 => self.no_such_field(only, &path[0]),
            (None, _) => self.no_such_name(&visible, &path[0]),
        })
    }

    fn is_outer_alias(&self, scope: usize, path: &[Name]) -> bool {
        let mut outer = self.scopes[..scope].iter().flat_map(|scope| &scope.sources);
        outer.any(|id| {
            self.sources[*id].names == [&path[..1]]
                && path.get(1).is_some_and(|it| self.has_member(*id, it))
        })
    }

    fn has_member(&self, id: SourceId, name: &Name) -> bool {
        let source = &self.sources[id];
        matches!(source.body, Body::Unknown)
            || source.position(name).is_some()
            || self.section_of(source, name).is_some()
    }

    fn section_of(&self, source: &Source, name: &Name) -> Option<&'a Table> {
        let owner = source.stored_table().filter(|table| table.section.is_none())?;
        self.model.section(owner, &name.text)
    }

    /// A member of a table, and the dots after it.
    pub(super) fn follow(&mut self, id: SourceId, names: &[Name]) -> Result<Value> {
        let (source, name) = (&self.sources[id], &names[0]);
        if let Some(place) = source.position(name) {
            let value = self.member(id, place, name.at)?;
            return self.dots(value, &names[1..]);
        }
        if let Body::Unknown = source.body {
            return Ok(Value::null(Type::Unknown));
        }
        let own = source.position(&Name::new("Ref", name.at));
        match self.section_of(source, name).zip(own) {
            Some((section, own)) => {
                let own = self.member(id, own, name.at)?;
                self.field_of_section(section, &own, names)
            }
            None => Err(self.no_such_field(source, name)),
        }
    }

    pub(super) fn no_such_field(&self, source: &Source, name: &Name) -> Mistake {
        let title = &source.title;
        if let Some(mistake) = source.table.and_then(|table| self.excluded(table, title, name)) {
            return mistake;
        }
        if source.table.is_none()
            && ["порядок", "order"].contains(&name.key.as_str())
            && title.contains('.')
        {
            return name.at.mistake(ENUMERATION_ORDER);
        }
        name.at
            .mistake(format!("{title} has no field {name}"))
            .suggesting(&name.text, spellings(source))
    }

    fn no_such_name(&self, visible: &[&Source], name: &Name) -> Mistake {
        let excluded = |it: &&Source| self.excluded(it.table?, &it.title, name);
        if let Some(mistake) = visible.iter().find_map(excluded) {
            return mistake;
        }
        let aliases =
            visible.iter().flat_map(|source| &source.names).map(|path| path[0].text.as_str());
        let names = aliases.chain(visible.iter().flat_map(|source| spellings(source)));
        name.at
            .mistake(format!("no table or field here is called {name}"))
            .suggesting(&name.text, names)
    }
}

pub(super) const ENUMERATION_ORDER: &str =
    "an enumeration's Порядок is not supported: OData does not tell it";

fn spellings<'s>(source: &'s Source) -> impl Iterator<Item = &'s str> {
    source.members.iter().flat_map(|member| [member.name.russian.as_str(), &member.name.english])
}
