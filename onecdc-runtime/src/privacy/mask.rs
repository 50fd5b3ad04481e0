//! What the rules make of one `$metadata`, and of the entries that it describes.

use std::collections::HashMap;
use std::sync::Arc;

use onecdc_core::rules::{KeyedHash, PersonalRules, Rules, Treatment};
use onecdc_core::{
    Change, Column, ColumnType, Error, Kind, Metadata, Object, Pattern, Result, Row, Table,
};

use super::rule::key_refused;
use super::{Clause, Privacy};

/// One `$metadata`, before and after.
pub(super) struct Masks {
    pub(super) published: Arc<Metadata>,
    pub(super) visible: Arc<Metadata>,
    /// Those of the objects that are visible in part.
    by_object: HashMap<String, Mask>,
}

/// What is left of one object.
pub(super) struct Mask {
    pub(super) object: Arc<Object>,
    tables: Vec<TableMask>,
}

struct TableMask {
    /// Where the published object has the table.
    table: usize,
    /// Where the published table has each column that is left, and the key if it is hashed.
    columns: Vec<(usize, Option<Arc<dyn KeyedHash>>)>,
}

impl Masks {
    pub(super) fn new(privacy: &Privacy, published: Arc<Metadata>) -> Result<Self> {
        privacy.clauses.0.iter().try_for_each(|clause| check(clause, privacy, &published))?;
        privacy
            .included
            .iter()
            .try_for_each(|(it, place)| check_included(it, place, &published))?;
        let personal = Some(Arc::new(privacy.clauses.clone()) as _);
        let include = privacy.included.iter().map(|(pattern, _)| pattern.clone()).collect();
        let rules = Rules { personal, include, ..published.rules().clone() };
        let is_visible =
            |it: &&Arc<Object>| rules.includes(&it.name) && !privacy.excludes(it, it.table());
        let (mut objects, mut by_object) = (Vec::new(), HashMap::new());
        for object in published.objects().iter().filter(is_visible) {
            let mask = Mask::of_object(privacy, object);
            objects.push(Object::clone(&mask.object));
            if !mask.leaves_all_of(object) {
                by_object.insert(object.name.clone(), mask);
            }
        }
        let visible = Metadata::new(published.version(), objects).with_types_of(&published);
        let visible = Arc::new(visible.with_rules(rules));
        Ok(Self { published, visible, by_object })
    }

    /// Gives the name of its object instead, if the change is to be left out.
    pub(super) fn apply(&self, privacy: &Privacy, change: Change) -> Result<Change, String> {
        let name = &change.key().object;
        match self.by_object.get(name) {
            Some(mask) => Ok(mask.apply(change)),
            None if self.visible.object(name).is_some() => Ok(change),
            None if !self.visible.rules().includes(name) => Err(name.clone()),
            None if privacy.clauses.0.iter().any(|clause| clause.rule.takes_object(name)) => {
                Err(name.clone())
            }
            // Nobody can tell what an entry holds that is not understood.
            None => Ok(change.without_evidence()),
        }
    }
}

fn check_included(pattern: &Pattern, place: &str, metadata: &Metadata) -> Result<()> {
    if metadata.objects().iter().any(|object| pattern.matches_object(&object.name)) {
        return Ok(());
    }
    Err(Error::new(Kind::Config, format!("the `include` pattern {pattern} matches no object"))
        .within(place)
        .with_remedy("Correct it, or add the object to the OData interface"))
}

/// A misspelt rule would let the data through, so one that means nothing stops the source.
fn check(clause: &Clause, privacy: &Privacy, metadata: &Metadata) -> Result<()> {
    let Clause { rule, place, key } = clause;
    let (mut is_used, mut names_section) = (false, false);
    for object in metadata.objects() {
        for table in &object.tables {
            let columns = rule.columns(&table.name, table, false);
            is_used |= !columns.is_empty()
                || (key.is_none() && rule.takes_table(&object.name, &table.name));
            let is_key = |at: &&usize| table.key.contains(at) || table.owner.contains(at);
            if let Some(&at) = columns.iter().find(is_key)
                && !privacy.excludes(object, table)
            {
                let name = format!("{}.{}", table.name, table.columns[at].name);
                return Err(key_refused(rule, &name).within(place));
            }
            let is_section = key.is_some() && rule.takes_table(&object.name, &table.name);
            names_section |= is_section;
            if is_section && privacy.clauses.leaves_unhashed(&object.name, table) {
                tracing::warn!(
                    "{place}: {rule} matches the tabular section {}, but only columns are hashed. \
                     Name them as Object.Section.Column, or put the section in `exclude`",
                    table.name
                );
            }
        }
        let mut totals = object.virtual_tables.iter();
        is_used |= totals.any(|table| !rule.columns(&object.name, table, true).is_empty());
    }
    if !is_used && rule.is_literal() {
        let what = if key.is_some() { "column" } else { "object, tabular section or column" };
        let remedy = match names_section {
            true => "It is a tabular section: name its columns, or put it in `exclude`",
            false => "Correct it or, if only some bases have it, end it with `*`",
        };
        let problem = format!("{rule} is no published {what}");
        return Err(Error::new(Kind::Config, problem).within(place).with_remedy(remedy));
    } else if !is_used && !names_section {
        tracing::warn!("{place}: {rule} matches nothing that is published");
    }
    Ok(())
}

impl Mask {
    fn of_object(privacy: &Privacy, published: &Object) -> Self {
        let tables = published.tables.iter().enumerate();
        let tables = tables.filter(|(_, table)| !privacy.excludes(published, table));
        Self::new(privacy, published, tables.map(|(at, table)| (at, &*table.name, false)))
    }

    /// Of a query's result, whose rows are those of the table `origin`, or totals of them.
    pub(super) fn of_result(privacy: &Privacy, result: &Object, origin: &str) -> Self {
        Self::new(privacy, result, [(0, origin, result.name.contains('/'))])
    }

    fn new<'a>(
        privacy: &Privacy,
        published: &Object,
        tables: impl IntoIterator<Item = (usize, &'a str, bool)>,
    ) -> Self {
        let mut object = published.clone();
        object.tables.clear();
        let mut masks = Vec::new();
        for (at, origin, are_totals) in tables {
            let mask = TableMask::new(privacy, published, at, origin, are_totals);
            object.tables.push(mask.describe(&published.tables[at]));
            masks.push(mask);
        }
        object.date = published.date.and_then(|date| masks.first()?.place_of(date));
        Self { object: Arc::new(object), tables: masks }
    }

    fn leaves_all_of(&self, published: &Object) -> bool {
        let mut columns = self.tables.iter().flat_map(|table| &table.columns);
        *self.object == *published && columns.all(|(_, key)| key.is_none())
    }

    pub(super) fn apply(&self, change: Change) -> Change {
        match change.without_evidence() {
            Change::Put(mut entry) => {
                let rows = |mask: &TableMask| {
                    let rows = std::mem::take(&mut entry.rows[mask.table]);
                    rows.into_iter().map(|row| mask.apply(row)).collect()
                };
                let rows = self.tables.iter().map(rows).collect();
                (entry.object, entry.rows) = (self.object.clone(), rows);
                Change::Put(entry)
            }
            Change::Delete(_, key) => Change::Delete(self.object.clone(), key),
            parked @ Change::Park(_) => parked,
        }
    }
}

impl TableMask {
    fn new(privacy: &Privacy, object: &Object, at: usize, origin: &str, are_totals: bool) -> Self {
        let treatment =
            |column: &Column| privacy.clauses.treatment(origin, &column.name, are_totals);
        let left = |(at, column)| match treatment(column) {
            Treatment::Kept => Some((at, None)),
            Treatment::Hashed(key) => Some((at, Some(key))),
            Treatment::Excluded => None,
        };
        let columns = object.tables[at].columns.iter().enumerate().filter_map(left).collect();
        Self { table: at, columns }
    }

    /// Where a published column is now, if it is left as it was.
    fn place_of(&self, published: usize) -> Option<usize> {
        self.columns.iter().position(|(at, key)| *at == published && key.is_none())
    }

    fn describe(&self, published: &Table) -> Table {
        let mut table = published.clone();
        table.columns.clear();
        for (at, key) in &self.columns {
            let mut column = published.columns[*at].clone();
            if key.is_some() {
                (column.is_resource, column.target) = (false, None);
                if column.kind != ColumnType::Uuid {
                    column.kind = ColumnType::Text;
                }
            }
            table.columns.push(column);
        }
        let moved = |columns: &[usize]| columns.iter().flat_map(|&at| self.place_of(at)).collect();
        (table.key, table.owner) = (moved(&published.key), moved(&published.owner));
        table
    }

    fn apply(&self, mut row: Row) -> Row {
        let value = |(at, key): &(usize, Option<Arc<dyn KeyedHash>>)| {
            let value = std::mem::take(&mut row.values[*at]);
            key.as_deref().map_or_else(|| value.clone(), |key| key.hash(&value))
        };
        Row { values: self.columns.iter().map(value).collect(), is_flagged: row.is_flagged }
    }
}
