//! A dot is a left join. Through a composite, it joins every type that has the field.

use super::Compiler;
use super::paths::ENUMERATION_ORDER;
use super::plan::Plan;
use super::source::{Source, computed_members};
use crate::Table;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Name, Word};
use crate::language::value::{Choice, Empty, SourceId, Type, Value, raise};
use crate::sql::{EMPTY_REFERENCE, list, literal};

const TARGET: &str = "target";
/// PostgreSQL has no statistics for a union, and sorts both sides of a large join with one. But
/// each separate join costs every row a probe, and a mart's refresh grows with the square of their
/// number. So once the dots of a table would have more, a composite's types are joined as one union.
const MOST_SEPARATE_JOINS: usize = 10;

impl<'a> Compiler<'a> {
    pub(super) fn dots(&mut self, value: Value, names: &[Name]) -> Result<Value> {
        let Some((name, rest)) = names.split_first() else { return Ok(value) };
        let member = match &value.kind {
            Type::Null | Type::Unknown => return Ok(value),
            Type::Reference(Some(object)) => {
                let table = self.target(object, name.at)?;
                if let Some(section) = self.model.section(table, &name.text) {
                    return self.field_of_section(section, &value, names);
                }
                self.dot(&value, table, name)?
            }
            Type::Composite(choice) => self.composite_dot(&value, choice, name)?,
            Type::Reference(None) => {
                return name.at.wrong(format!(
                    "{name} cannot be reached, because $metadata does not say what the reference \
                     points at. Publish that object in OData, or name it with ВЫРАЗИТЬ"
                ));
            }
            Type::Text if ["порядок", "order"].contains(&name.key.as_str()) => {
                return name.at.wrong(ENUMERATION_ORDER);
            }
            // A member of an enumeration.
            Type::Text if ["ссылка", "ref"].contains(&name.key.as_str()) => value,
            other => return name.at.wrong(format!("{other} has no field {name}")),
        };
        self.count_bytes(member.parts().map(String::len).sum(), name.at)?;
        self.dots(member, rest)
    }

    pub(super) fn target(&self, object: &str, at: Position) -> Result<&'a Table> {
        self.model.object(object).ok_or_else(|| {
            at.mistake(format!("{object} is not replicated: `include` or `exclude` leaves it out"))
        })
    }

    fn dot(&mut self, reference: &Value, table: &'a Table, name: &Name) -> Result<Value> {
        self.require(table, None, name.at)?;
        let purpose = format!("{} {}", table.object, reference.sql);
        let id = self.join_once(reference, purpose, name.at, |_, alias| {
            let condition = table.is_target(&alias, &reference.sql);
            Ok((Source::stored(table, alias, true), condition))
        })?;
        let Some(place) = self.sources[id].position(name) else {
            return Err(self.no_such_field(&self.sources[id], name));
        };
        let member = self.member(id, place, name.at)?;
        Ok(self.reached(reference, id, member))
    }

    /// Joins a table to the one that `reference` comes from, unless that is done already.
    fn join_once(
        &mut self,
        reference: &Value,
        purpose: String,
        at: Position,
        make: impl FnOnce(&mut Self, String) -> Result<(Source<'a>, String)>,
    ) -> Result<SourceId> {
        if let Some(id) =
            reference.origin.and_then(|origin| self.sources[origin].joined.get(&purpose))
        {
            return Ok(*id);
        }
        let alias = self.new_alias();
        let (source, condition) = make(self, alias)?;
        let id = self.add_source(source, at)?;
        let relation = self.relation(id, false)?;
        self.count_bytes(relation.len() + condition.len(), at)?;
        match reference.origin {
            Some(origin) => {
                self.sources[origin].joins += &format!("\nleft join {relation} on {condition}");
                self.sources[origin].joined.insert(purpose, id);
            }
            None => self.sources[id].joins = format!("{relation} where {condition}"),
        }
        Ok(id)
    }

    /// A reference that is computed has no table to join to, so a subquery finds its member.
    fn reached(&self, reference: &Value, id: SourceId, member: Value) -> Value {
        match reference.origin {
            Some(_) => Value { origin: reference.origin, ..member },
            None => member.map(|part| format!("(select {part} from {})", self.sources[id].joins)),
        }
    }

    fn composite_dot(&mut self, reference: &Value, choice: &Choice, name: &Name) -> Result<Value> {
        let is_possible = |table: &&Table| {
            let kind = Type::Reference(Some(table.object.clone()));
            table.has_references() && choice.allows(&kind)
        };
        let possible = Vec::from_iter(self.model.tables().iter().filter(is_possible));
        let (mut found, mut readable) = (Vec::new(), vec![Type::Uuid.stored_name().to_owned()]);
        for &table in &possible {
            let field = table.field(&name.text);
            let value = field.map(|field| Value::of_field(field, TARGET, None)).or_else(|| {
                let is_computed =
                    matches!(name.word(), Some(Word::Presentation | Word::PointInTime));
                let computed =
                    if is_computed { computed_members(table, TARGET, None) } else { Vec::new() };
                computed.into_iter().find(|it| it.name.matches(&name.text)).map(|it| it.value)
            });
            let is_readable = match &value {
                Some(_) => table.is_stored() && field.is_none_or(|field| field.is_stored),
                None => !self.model.excludes_member(table, &name.text),
            };
            readable.extend(is_readable.then(|| table.object.clone()));
            if value.is_some() && is_readable {
                self.objects.insert(table.object.clone());
            }
            match (&value, field) {
                (Some(_), Some(_)) => self.note_read(table, field),
                (Some(_), None) => self.note_presented(table),
                (None, _) => {}
            }
            found.extend(value.map(|value| (table, value, is_readable)));
        }
        if found.is_empty() {
            let fields = possible.iter().flat_map(|table| &table.fields).map(|it| &it.name.russian);
            let problem = format!("no published type that this value can hold has a field {name}");
            return Err(name.at.mistake(problem).suggesting(&name.text, fields));
        }
        let purpose = format!("{} {} {}", name.key, reference.type_name(), reference.reference());
        let branches = branches(found);
        let part = |number: usize, size: usize| format!("{number} by {size}: {purpose}");
        let are_separate = reference.origin.is_some_and(|origin| {
            let joined = &self.sources[origin].joined;
            joined.contains_key(&part(0, 1)) || joined.len() + branches.len() <= MOST_SEPARATE_JOINS
        });
        let size = if are_separate { 1 } else { branches.len() };
        let mut members = Vec::new();
        for (number, plans) in branches.chunks(size).enumerate() {
            let id = self.join_once(reference, part(number, size), name.at, |_, alias| {
                Ok(union_of(plans.to_vec(), reference, alias))
            })?;
            let member = self.member(id, 0, name.at)?;
            members.push(self.reached(reference, id, member));
        }
        let member = match members.len() {
            1 => members.remove(0),
            _ => Value::combined(members, |parts| format!("coalesce({})", parts.join(", "))),
        };

        // Only the data tells which types occur, and NULL would be a wrong answer for these.
        let type_name = reference.type_name();
        let is_unreadable =
            format!("{type_name} not in ({})", list(readable.iter().map(|it| literal(it))));
        let problem =
            format!("{name} cannot be read, because it is not replicated for a value of the type ");
        // If a grouped field names the recorder, PostgreSQL expects a group for each document.
        let is_filled = match reference.empty {
            Empty::Never => String::new(),
            _ => format!("{} <> {EMPTY_REFERENCE} and ", reference.reference()),
        };
        let fails = format!(
            "case when {is_filled}{is_unreadable} then {} end",
            raise(&problem, &type_name)
        );
        Ok(Value {
            origin: reference.origin,
            ..member.map(|part| format!("case when {fails} then null else {part} end"))
        })
    }
}

/// Of each table that can be read: the member, the type, the key, and whether the row is shown. With
/// a `WHERE` in a branch, PostgreSQL would not take a join down to that table's index.
fn branches(found: Vec<(&Table, Value, bool)>) -> Vec<Plan> {
    let branch = |(table, value, _): &(&Table, Value, bool)| {
        let own =
            table.standard("Ref").map_or("null::uuid".to_owned(), |own| own.value.sql(TARGET));
        let type_name = Value::new(Type::Name, format!("{}::text", literal(&table.object)));
        let is_shown = Value::condition(table.is_shown(TARGET));
        Plan {
            names: vec![crate::Name::new("", "")],
            values: vec![value.clone(), type_name, Value::new(Type::Uuid, own), is_shown],
            rest: format!(" from {} as {TARGET}", table.relation()),
        }
    };
    // The type is that of all tables, so that it does not change when one more is loaded.
    let mut plans = Vec::from_iter(found.iter().map(branch));
    Plan::unify(&mut plans);
    let none = Plan { rest: format!("{} where false", plans[0].rest), ..plans[0].clone() };
    let plans = Vec::from_iter(plans.into_iter().zip(&found).filter(|it| it.1.2).map(|it| it.0));
    if plans.is_empty() { vec![none] } else { plans }
}

/// Some of the [`branches`], and how to join them.
fn union_of<'a>(plans: Vec<Plan>, reference: &Value, alias: String) -> (Source<'a>, String) {
    let rows = Plan::union(plans);
    let condition = format!(
        "{alias}.c2 = {} and {alias}.c1 = {} and {alias}.c3",
        reference.reference(),
        reference.type_name()
    );
    let mut source = Source::nested(&rows, alias, false);
    // Not the key, or PostgreSQL would expect a group for each of its values.
    let is_present = format!("{}.c1 is not null", source.alias);
    source.members[0].value = rows.values_in(&source.alias, Some(&is_present)).swap_remove(0);
    (source, condition)
}
