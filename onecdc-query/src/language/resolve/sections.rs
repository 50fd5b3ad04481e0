//! A tabular section that is reached by a dot: in a condition, or as a nested result.

use super::paths::Located;
use super::source::Source;
use super::{Compiler, Scope};
use crate::Table;
use crate::language::mistake::Result;
use crate::language::syntax::{Expression, Form, Item, Name};
use crate::language::value::{SourceId, Type, Value};
use crate::sql::literal;

/// A function of PostgreSQL takes 100 arguments.
const PAIRS_IN_CALL: usize = 50;

impl<'a> Compiler<'a> {
    /// The conditions of `ГДЕ`. Those that name a section must all hold for one of its lines.
    pub(super) fn filter(&mut self, filter: &Expression) -> Result<Vec<String>> {
        let parts = match &*filter.form {
            Form::And(parts) => &parts[..],
            _ => std::slice::from_ref(filter),
        };
        let (mut plain, mut of_lines) = (Vec::new(), Vec::new());
        self.scope().sections = Some(Vec::new());
        for part in parts {
            let mentions = |this: &mut Self| this.scope().sections.as_ref().map(Vec::len);
            let before = mentions(self);
            let condition = self.condition(part)?;
            if mentions(self) == before { &mut plain } else { &mut of_lines }.push(condition);
        }
        let sections = std::collections::BTreeSet::from_iter(
            self.scope().sections.take().into_iter().flatten(),
        );
        let mut from = format!("(select) as {}", self.new_alias());
        for id in sections {
            let Source { alias, table: Some(table), owner: Some(owner), joins, .. } =
                &self.sources[id]
            else {
                continue;
            };
            from += &format!(
                " left join {} as {alias} on {}{joins}",
                table.relation(),
                table.is_target(alias, owner)
            );
        }
        if !of_lines.is_empty() {
            plain.push(format!("exists (select from {from} where {})", of_lines.join(" and ")));
        }
        Ok(plain)
    }

    /// `names` begins with the section's.
    pub(super) fn field_of_section(
        &mut self,
        section: &'a Table,
        owner: &Value,
        names: &[Name],
    ) -> Result<Value> {
        let (name, at) = (&names[0], names[0].at);
        let Some(known) = self.scope().sections.clone().filter(|_| names.len() > 1) else {
            return at.wrong(format!(
                "{name} is a tabular section. Read {section} as a table, or select {name}.(Поле, …)"
            ));
        };
        let is_same = |id: &SourceId| {
            let source = &self.sources[*id];
            source.title == section.to_string() && source.owner.as_ref() == Some(&owner.sql)
        };
        let id = match known.into_iter().find(is_same) {
            Some(id) => id,
            None => self.lines(section, owner, name, true)?,
        };
        self.scope().sections.get_or_insert_default().push(id);
        self.follow(id, &names[1..])
    }

    fn lines(
        &mut self,
        section: &'a Table,
        owner: &Value,
        name: &Name,
        is_optional: bool,
    ) -> Result<SourceId> {
        self.require(section, None, name.at)?;
        let source = Source::stored(section, self.new_alias(), is_optional);
        self.add_source(
            Source { owner: Some(owner.sql.clone()), names: vec![vec![name.clone()]], ..source },
            name.at,
        )
    }

    /// Whether the path ends at a section of one of the query's tables.
    pub(super) fn is_section(&self, path: &[Name]) -> bool {
        let is_whole = |it: Located| {
            it.names.len() == 1
                && self.sources[it.source].position(&it.names[0]).is_none()
                && self.sources[it.source].stored_table().is_some()
        };
        self.locate(path).is_ok_and(is_whole)
    }

    /// `Документ.Товары.(…)`: its lines as a JSON array.
    pub(super) fn nested_result(&mut self, path: &[Name], items: &[Item]) -> Result<Value> {
        let (name, start) = (&path[path.len() - 1], &path[..path.len() - 1]);
        let owner = self.path(&[start, &[Name::new("Ref", name.at)]].concat())?;
        let section = match &owner.kind {
            Type::Unknown => return Ok(owner),
            Type::Reference(Some(object)) => {
                self.model.section(self.target(object, name.at)?, &name.text)
            }
            _ => None,
        };
        let section =
            section.ok_or_else(|| name.at.mistake(format!("{name} is not a tabular section")))?;
        let id = self.lines(section, &owner, name, false)?;
        let (names, values) =
            self.within(Scope { sources: vec![id], ..Scope::default() }, |this| this.items(items))?;
        // The keys are texts, because PostgreSQL would cut long names of columns.
        let pair = |(name, value): (&crate::Name, &Value)| {
            format!("{}, {}", literal(&name.russian), value.shown().0)
        };
        let pairs = Vec::from_iter(names.iter().zip(&values).map(pair));
        let call = |pairs: &[String]| format!("jsonb_build_object({})", pairs.join(", "));
        let line = Vec::from_iter(pairs.chunks(PAIRS_IN_CALL).map(call)).join(" || ");
        let (relation, alias) = (self.relation(id, false)?, &self.sources[id].alias);
        let order =
            section.standard("LineNumber").map_or("1".to_owned(), |line| line.value.sql(alias));
        let lines = format!(
            "select {line} as line from {relation} where {} order by {order}",
            section.is_target(alias, &owner.sql)
        );
        Ok(Value::new(
            Type::Structure,
            format!("(select coalesce(jsonb_agg({alias}.line), '[]') from ({lines}) as {alias})"),
        ))
    }
}
