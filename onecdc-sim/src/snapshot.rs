//! The true state of a base, as the tables that a replica should hold.

use std::collections::BTreeMap;

use crate::object::{Layout, RECORD_SET};
use crate::store::{Store, View};

/// What a base held at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// By 1C name: an object, or `<owner>_<section>`. A register's table holds its rows.
    pub tables: BTreeMap<String, Table>,
}

/// The rows of an object or of one tabular section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// The fields that identify a row.
    pub key: Vec<String>,
    /// Each field's type in `$metadata`, such as `Edm.Guid`.
    pub types: BTreeMap<String, &'static str>,
    /// The fields that are the value of a composite, whose type is in `<field>_Type`.
    pub composites: Vec<String>,
    /// The rows, in no useful order.
    pub rows: Vec<Row>,
}

/// One row of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The text of each field as 1C would send it. A NULL is absent.
    pub fields: BTreeMap<String, String>,
    /// False if the row is inactive, or it or its owner is marked for deletion.
    pub live: bool,
}

impl Snapshot {
    pub(crate) fn of<'a>(stores: impl Iterator<Item = &'a Store>) -> Self {
        let mut tables = BTreeMap::new();
        for store in stores {
            let object = &store.object;
            let entries = || store.entries.values().map(|entry| View::of(&entry.record));
            if object.record_set().is_none() {
                tables.insert(object.name.clone(), table(&object.layout, entries()));
            }
            for section in &object.sections {
                let name = if section.name == RECORD_SET { &object.name } else { &section.set };
                let rows = entries().flat_map(|entry| entry.rows(&section.name));
                tables.insert(name.clone(), table(&section.layout, rows));
            }
        }
        Self { tables }
    }
}

fn table<'a>(layout: &Layout, views: impl Iterator<Item = View<'a>>) -> Table {
    let properties = || layout.properties.iter().filter(|property| !property.is_stream());
    let row = |view: View| Row {
        fields: properties()
            .filter_map(|own| Some((own.name.clone(), view.text(own)?.to_owned())))
            .collect(),
        live: view.record.text("Active") != Some("false")
            && !matches!(
                view.owner.unwrap_or(view.record).text("DeletionMark"),
                Some("true" | "1")
            ),
    };
    Table {
        key: layout.key.clone(),
        types: properties().map(|own| (own.name.clone(), own.edm)).collect(),
        composites: (properties().filter(|own| own.is_composite_value()))
            .map(|own| own.name.clone())
            .collect(),
        rows: views.map(row).collect(),
    }
}
