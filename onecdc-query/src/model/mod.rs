//! Objects, tables and fields as 1C names them, each tied to its place in the replica.
//!
//! Whatever is not replicated still gives valid SQL, which reads as no rows or as null, so that a
//! query can be checked before any load. An `alias` is pasted into SQL as it is given.

mod declared;
mod field;
mod names;
mod presentation;
mod stored;
mod table;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use onecdc_core::rules::Treatment;
use onecdc_core::{Metadata, Object};

pub(crate) use declared::SIDES;
pub(crate) use field::{Column, Field, FieldType, NullMeans, Role};
pub use names::odata_name;
pub(crate) use names::{Class, Name};
pub use stored::{Stored, StoredColumn, StoredTable};
pub use table::Table;

use declared::Declared;

/// One source, as 1C's queries see it.
#[derive(Debug)]
pub struct Model {
    metadata: Arc<Metadata>,
    schema: String,
    /// Each object's own table, and then its sections.
    tables: Vec<Table>,
    by_object: HashMap<String, Range<usize>>,
    by_lower_case: HashMap<(Class, String), usize>,
    /// The tables that are stored, and no longer published.
    withdrawn: HashSet<String>,
}

impl Model {
    /// Has every object of `metadata`, whether or not it is stored.
    pub fn new(metadata: Arc<Metadata>, stored: &Stored) -> Self {
        let mut tables = Vec::new();
        let mut by_object = HashMap::new();
        let mut by_lower_case = HashMap::new();
        for object in metadata.objects() {
            let Some((class, name)) = object.name.split_once('_') else { continue };
            let Some(class) = Class::find(class).filter(|_| !name.is_empty()) else { continue };
            let first = tables.len();
            let retirements = stored.tables.get(&object.name).map_or(0, |own| own.retirements);
            for table in &object.tables {
                let section = object.section_name(table).map(|name| class.section(name));
                let found = stored.tables.get(&table.name);
                let declared =
                    Declared { class, object, table, section: section.as_ref(), stored: found };
                let fields = declared.fields();
                tables.push(Table {
                    class,
                    name: name.to_owned(),
                    section,
                    object: object.name.clone(),
                    declared_name: table.name.clone(),
                    fields,
                    schema: stored.schema.clone(),
                    stored: found.map(|found| (found.name.clone(), found.gone_on.clone())),
                    retirements,
                });
            }
            by_object.insert(object.name.clone(), first..tables.len());
            by_lower_case.entry((class, name.to_lowercase())).or_insert(first);
        }
        name_charts_of_accounts(&mut tables);
        let mut withdrawn = HashSet::from_iter(stored.tables.keys().cloned());
        tables.iter().for_each(|table| _ = withdrawn.remove(&table.declared_name));
        let schema = stored.schema.clone();
        Self { metadata, schema, tables, by_object, by_lower_case, withdrawn }
    }

    /// What it was made of.
    pub(crate) fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    /// The replica's schema.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// Every table, each object's own before its sections.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// The own table of the object with exactly this name in `$metadata`.
    pub fn object(&self, name: &str) -> Option<&Table> {
        self.tables.get(self.by_object.get(name)?.start)
    }

    /// The own table of the object of this class with this name, in any case.
    pub(crate) fn find(&self, class: Class, name: &str) -> Option<&Table> {
        self.tables.get(*self.by_lower_case.get(&(class, name.to_lowercase()))?)
    }

    /// The tabular sections of the object that `table` belongs to.
    pub(crate) fn sections(&self, table: &Table) -> &[Table] {
        let own = self.by_object.get(&table.object);
        own.and_then(|own| self.tables.get(own.start + 1..own.end)).unwrap_or_default()
    }

    /// The section with this name, in either language and in any case.
    pub(crate) fn section(&self, table: &Table, name: &str) -> Option<&Table> {
        self.sections(table)
            .iter()
            .find(|it| it.section.as_ref().is_some_and(|it| it.matches(name)))
    }

    /// The published tables that a field can point at. A recorder is a document, and another
    /// composite can hold any reference.
    pub(crate) fn targets(&self, field: &Field) -> Vec<&Table> {
        match &field.kind {
            FieldType::Reference(Some(target)) => Vec::from_iter(self.object(target)),
            FieldType::Composite => {
                let is_document = field.holds_document();
                let is_possible = |table: &&Table| {
                    table.has_references() && (!is_document || table.class == Class::Document)
                };
                self.tables.iter().filter(is_possible).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether an object is missing here because of `include` or `exclude`.
    pub(crate) fn excludes_object(&self, class: Class, name: &str) -> bool {
        let (rules, object) = (self.metadata.rules(), format!("{}_{name}", class.english()));
        !rules.includes(&object) || rules.excludes(&object, &object)
    }

    /// Whether a field or a section is missing from `table` because of `exclude`.
    pub(crate) fn excludes_member(&self, table: &Table, name: &str) -> bool {
        let (rules, own) = (self.metadata.rules(), &table.declared_name);
        let english = table.class.english_field(table.section.as_ref(), name).unwrap_or(name);
        let is_excluded = |end| {
            matches!(rules.treatment(own, &format!("{english}{end}"), false), Treatment::Excluded)
        };
        ["", "_Key"].into_iter().any(is_excluded)
            || rules.excludes(&table.object, &format!("{own}_{name}"))
    }

    /// Whether the replica still has the object of `table`, which this base no longer publishes.
    pub(crate) fn has_withdrawn(&self, table: &Table) -> bool {
        self.withdrawn.contains(&table.object) && !self.excludes_object(table.class, &table.name)
    }

    pub(crate) fn declared(&self, table: &Table) -> Option<&Object> {
        self.metadata.object(&table.object).map(|object| &**object)
    }
}

/// Where `$metadata` does not link an account, its chart is the register's namesake or the only one.
fn name_charts_of_accounts(tables: &mut [Table]) {
    let is_chart = |it: &&Table| it.class == Class::ChartOfAccounts && it.section.is_none();
    let charts = Vec::from_iter(
        tables.iter().filter(is_chart).map(|it| (it.name.clone(), it.object.clone())),
    );
    for register in tables.iter_mut().filter(|it| it.class == Class::AccountingRegister) {
        let only = charts.first().filter(|_| charts.len() == 1);
        let chart = charts.iter().find(|chart| chart.0 == register.name).or(only);
        for field in &mut register.fields {
            if let FieldType::Reference(target @ None) = &mut field.kind
                && field.role == Role::Standard
                && field.name.english.starts_with("Account")
            {
                *target = chart.map(|chart| chart.1.clone());
            }
        }
    }
}
