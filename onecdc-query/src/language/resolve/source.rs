//! One table that a query reads, of any kind.

use std::collections::{BTreeSet, HashMap};

use super::Compiler;
use super::plan::Rows;
use super::select::ANY_FIELDS;
use super::virtual_tables::Virtual;
use crate::language::mistake::{Position, Result};
use crate::language::syntax;
use crate::language::value::{SourceId, Type, Value};
use crate::{Class, Field, Name, Table};

pub(super) struct Source<'a> {
    pub(super) alias: String,
    /// What the query calls it: its alias, or its whole name.
    pub(super) names: Vec<Vec<syntax::Name>>,
    /// What an error calls it.
    pub(super) title: String,
    pub(super) body: Body<'a>,
    /// The table that its fields come from.
    pub(super) table: Option<&'a Table>,
    pub(super) members: Vec<Member>,
    /// The places of the members that the query uses.
    pub(super) used: BTreeSet<usize>,
    /// After an outer join: the condition that it found a row.
    pub(super) is_present: Option<String>,
    /// Of a section that a dot has reached: the reference whose lines it has.
    pub(super) owner: Option<String>,
    /// What dots have joined to it, and for what.
    pub(super) joins: String,
    pub(super) joined: HashMap<String, SourceId>,
}

pub(super) enum Body<'a> {
    /// The rows of `table`.
    Stored,
    /// The name of a temporary table, or a query in brackets.
    Relation(String),
    Virtual(Box<Virtual<'a>>),
    /// A parameter's table that a check was not given. It has any field.
    Unknown,
}

pub(super) struct Member {
    pub(super) name: Name,
    pub(super) value: Value,
    pub(super) field: Option<Field>,
    /// Whether `*` leaves it out.
    pub(super) is_hidden: bool,
}

impl Member {
    pub(super) fn new(name: Name, value: Value) -> Self {
        Self { name, value, field: None, is_hidden: false }
    }

    pub(super) fn of_field(field: &Field, alias: &str, is_present: Option<&str>) -> Self {
        let value = Value::of_field(field, alias, is_present);
        Self { field: Some(field.clone()), ..Self::new(field.name.clone(), value) }
    }
}

impl<'a> Source<'a> {
    /// With no members yet.
    pub(super) fn new(alias: String, title: String, body: Body<'a>, is_optional: bool) -> Self {
        Self {
            is_present: is_optional.then(|| format!("{alias}.present is not null")),
            alias,
            names: Vec::new(),
            title,
            body,
            table: None,
            members: Vec::new(),
            used: BTreeSet::new(),
            owner: None,
            joins: String::new(),
            joined: HashMap::new(),
        }
    }

    pub(super) fn stored(table: &'a Table, alias: String, is_optional: bool) -> Self {
        let mut source = Self::new(alias, table.to_string(), Body::Stored, false);
        let key = table.fields.iter().find(|field| field.is_key && field.is_stored);
        let key = key.map_or_else(|| table.flag(), |field| field.value.clone());
        source.is_present = is_optional.then(|| format!("{} is not null", key.sql(&source.alias)));
        source.add_fields(table, &table.fields);
        source.members.extend(computed_members(table, &source.alias, source.is_present.as_deref()));
        // A journal's `Тип` is a type, whereas OData has text for it, or nothing.
        if let Some(own) = table.standard("Ref").filter(|_| table.class == Class::DocumentJournal) {
            let own = Value::of_field(own, &source.alias, source.is_present.as_deref());
            source.members.retain(|member| member.name.english != "Type");
            let value = Value::new(Type::Name, own.type_name());
            source.members.push(Member::new(Name::new("Тип", "Type"), value));
        }
        source
    }

    /// The rows of a subquery.
    pub(super) fn nested(rows: &Rows, alias: String, is_optional: bool) -> Self {
        Self::derived(rows, format!("({})", rows.sql), alias, is_optional)
    }

    /// Rows that `relation` stands for in `FROM`.
    pub(super) fn derived(rows: &Rows, relation: String, alias: String, is_optional: bool) -> Self {
        let mut source =
            Self::new(alias, "the nested query".to_owned(), Body::Relation(relation), is_optional);
        let values = rows.values_in(&source.alias, source.is_present.as_deref());
        source.members =
            rows.names.iter().cloned().zip(values).map(|it| Member::new(it.0, it.1)).collect();
        source
    }

    pub(super) fn add_fields<'f>(
        &mut self,
        table: &'a Table,
        fields: impl IntoIterator<Item = &'f Field>,
    ) {
        let member = |field| Member::of_field(field, &self.alias, self.is_present.as_deref());
        self.members.extend(fields.into_iter().map(member));
        self.table = Some(table);
    }

    pub(super) fn position(&self, name: &syntax::Name) -> Option<usize> {
        let named = |name: &str| self.members.iter().position(|member| member.name.matches(name));
        named(&name.text).or_else(|| named(ANY_FIELDS))
    }

    /// Its own table, if the rows are that table's.
    pub(super) fn stored_table(&self) -> Option<&'a Table> {
        self.table.filter(|_| matches!(self.body, Body::Stored))
    }
}

/// `Представление` and `МоментВремени`, which have no column.
pub(super) fn computed_members(
    table: &Table,
    alias: &str,
    is_present: Option<&str>,
) -> Vec<Member> {
    let mut members = Vec::new();
    let value = |name| table.standard(name).map(|field| Value::of_field(field, alias, is_present));
    let own = value("Ref").filter(|_| table.section.is_none());
    if let Some(own) = own.as_ref().filter(|_| table.has_references()) {
        let text = own.unless_null(&format!("coalesce({}, '')", table.presentation(alias)));
        members.push(Member::new(
            Name::new("Представление", "Presentation"),
            Value::new(Type::Text, text),
        ));
    }
    let moment = value("Date").zip(own).or(value("Period").zip(value("Recorder")));
    if let Some((date, document)) = moment {
        let text = format!("({} || ' ' || {})", date.as_text(), document.as_text());
        members.push(Member::new(
            Name::new("МоментВремени", "PointInTime"),
            Value::new(Type::Moment, text),
        ));
    }
    members.into_iter().map(|member| Member { is_hidden: true, ..member }).collect()
}

impl<'a> Compiler<'a> {
    pub(super) fn add_source(&mut self, source: Source<'a>, at: Position) -> Result<SourceId> {
        // A member takes more memory than its SQL.
        self.count_bytes(source.members.len() * 500, at)?;
        self.sources.push(source);
        Ok(self.sources.len() - 1)
    }

    /// The value of a member, which is then used.
    pub(super) fn member(&mut self, id: SourceId, place: usize, at: Position) -> Result<Value> {
        let source = &mut self.sources[id];
        source.used.insert(place);
        let Member { value, field, .. } = &source.members[place];
        let value = Value { origin: Some(id), ..value.clone() };
        match (source.table, field.clone()) {
            (Some(table), Some(field)) => self.require(table, Some(&field), at)?,
            (Some(table), None) => self.note_presented(table),
            (None, _) => {}
        }
        Ok(value)
    }

    /// What stands for it in `FROM`, with the joins of its dots. Call it when nothing more will be
    /// asked of it. A stored table still needs [`Table::is_shown`], unless `hides_gone` is set.
    pub(super) fn relation(&mut self, id: SourceId, hides_gone: bool) -> Result<String> {
        let source = &self.sources[id];
        let alias = &source.alias;
        let marked = |relation: String| match source.is_present {
            Some(_) => format!("(select *, true as present from {relation} as {alias})"),
            None => relation,
        };
        let relation = match (&source.body, source.table) {
            (Body::Stored, Some(table)) if hides_gone => {
                format!(
                    "(select * from {} as {alias} where {})",
                    table.relation(),
                    table.is_shown(alias)
                )
            }
            (Body::Stored, Some(table)) => table.relation(),
            (Body::Relation(relation), _) => marked(relation.clone()),
            (Body::Virtual(table), _) => marked(format!("({})", self.virtual_sql(table, source)?)),
            _ => marked("(select where false)".to_owned()),
        };
        Ok(format!("{relation} as {alias}{}", source.joins))
    }
}
