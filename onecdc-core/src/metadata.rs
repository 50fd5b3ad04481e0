use std::collections::HashMap;
use std::sync::Arc;

use crate::Version;
use crate::rules::Rules;
use crate::{ColumnType, Error, Kind, Result, names};

/// What a source publishes: its `$metadata`, understood.
#[derive(Debug, Default)]
pub struct Metadata {
    objects: Vec<Arc<Object>>,
    by_name: HashMap<String, usize>,
    version: Version,
    rules: Rules,
    enumerations: Arc<Enumerations>,
    document_types: Arc<[String]>,
}

/// The members of each enumeration, by its name in lower case.
type Enumerations = HashMap<String, Vec<String>>;

/// One catalog, document type, register and so on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// Its name in 1C, such as `Catalog_Номенклатура`.
    pub name: String,
    /// What one of its entries is.
    pub shape: Shape,
    /// Its own table, then one for each tabular section.
    pub tables: Vec<Table>,
    /// The column of its own table that places an entry in time. It is never null.
    pub date: Option<usize>,
    /// The results of its virtual tables, each named after its function, such as `Balance`.
    pub virtual_tables: Vec<Table>,
    /// The document that declared it.
    pub version: Version,
}

/// What 1C changes as a unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// One row with a `Ref_Key`, and the rows of its tabular sections.
    Item,
    /// All the rows of one recorder: possibly none.
    RecordSet,
    /// One row: an independent record, a constant, a line of a journal.
    Record,
}

/// The rows of an object, or of one of its tabular sections.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// The object's name in 1C, or `<object>_<section>`.
    pub name: String,
    /// In the order of `$metadata`.
    pub columns: Vec<Column>,
    /// The columns that tell rows apart, the owner's first.
    pub key: Vec<usize>,
    /// The columns that hold the key of the row's entry, in that key's order.
    pub owner: Vec<usize>,
    /// Properties that 1C may send and that are not stored, such as streams.
    pub ignored: Vec<String>,
}

/// One column of a [`Table`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name in 1C.
    pub name: String,
    /// Its type.
    pub kind: ColumnType,
    /// Whether it is a register's resource, which becomes null when its row is dropped.
    pub is_resource: bool,
    /// Whether onecdc adds it, as it does a composite's `_Guid`.
    pub is_derived: bool,
    /// The object that a reference points at, where `$metadata` tells.
    pub target: Option<String>,
}

impl Metadata {
    /// The objects that one document declares, in its order.
    pub fn new(version: Version, objects: impl IntoIterator<Item = Object>) -> Self {
        let objects: Vec<_> =
            objects.into_iter().map(|object| Arc::new(Object { version, ..object })).collect();
        let by_name = objects.iter().map(|object| object.name.clone()).zip(0..).collect();
        let documents = objects.iter().filter(|object| object.class() == "Document");
        let document_types = documents.map(|object| object.name.clone()).collect();
        Self { objects, by_name, version, document_types, ..Self::default() }
    }

    /// Adds the enumerations that the document declares, each with its members.
    #[must_use]
    pub fn with_enumerations(self, all: impl IntoIterator<Item = (String, Vec<String>)>) -> Self {
        let all = all.into_iter().map(|(name, members)| (name.to_lowercase(), members));
        Self { enumerations: Arc::new(all.collect()), ..self }
    }

    /// Takes the enumerations and the types of documents from another reading of the same `$metadata`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_types_of(self, other: &Self) -> Self {
        let document_types = other.document_types.clone();
        Self { enumerations: other.enumerations.clone(), document_types, ..self }
    }

    /// The types of documents that 1C publishes, with those that the rules leave out.
    #[doc(hidden)]
    pub fn document_types(&self) -> &[String] {
        &self.document_types
    }

    /// The charts that can name a kind of subconto. A kind belongs to the first that holds its GUID.
    /// Those that a chart of accounts links to come first, but `$metadata` need not give such links.
    #[doc(hidden)]
    pub fn subconto_charts(&self) -> Vec<&Arc<Object>> {
        let of_class = |class| self.objects.iter().filter(move |object| object.class() == class);
        let columns =
            of_class("ChartOfAccounts").flat_map(|it| &it.tables).flat_map(|it| &it.columns);
        let links = columns.filter(|column| column.name == "ExtDimensionType_Key");
        let linked = Vec::from_iter(links.filter_map(|column| column.target.as_ref()));
        let mut charts = Vec::from_iter(of_class("ChartOfCharacteristicTypes"));
        charts.retain(|chart| chart.table().position("PredefinedDataName").is_some());
        charts.sort_by_key(|chart| !linked.contains(&&chart.name));
        charts
    }

    /// The members of the enumeration with this name, in any case. They are not in 1C's order.
    pub fn enumeration(&self, name: &str) -> Option<&[String]> {
        let name = name.to_lowercase();
        let prefixed = || self.enumerations.get(&format!("enum_{name}"));
        self.enumerations.get(&name).or_else(prefixed).map(Vec::as_slice)
    }

    /// Says which rules made these objects of the document.
    #[doc(hidden)]
    #[must_use]
    pub fn with_rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// The rules that made these objects of the document.
    #[doc(hidden)]
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The document's version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Every object, in the document's order.
    pub fn objects(&self) -> &[Arc<Object>] {
        &self.objects
    }

    /// The object with exactly this name in 1C.
    pub fn object(&self, name: &str) -> Option<&Arc<Object>> {
        self.by_name.get(name).map(|&index| &self.objects[index])
    }

    /// The object that a person means by `name`: as in 1C or as in the database, in any case.
    pub fn find(&self, name: &str) -> Result<&Arc<Object>> {
        if let Some(object) = self.object(name) {
            return Ok(object);
        }
        let wanted = name.trim().to_lowercase();
        let spellings = |table: &Table| {
            [table.name.to_lowercase(), names::preferred_table_name(&table.name).to_lowercase()]
        };
        let is_wanted = |table: &Table| spellings(table).contains(&wanted);
        let matches: Vec<_> = self.objects.iter().filter(|o| is_wanted(o.table())).collect();
        let wrong = |message| Err(Error::new(Kind::Config, message));
        match matches[..] {
            [object] => return Ok(object),
            [one, other, ..] => {
                return wrong(format!("{name} could be {} or {}", one.name, other.name));
            }
            [] => {}
        }
        if let Some(owner) = self.objects.iter().find(|o| o.tables.iter().any(is_wanted)) {
            return wrong(format!("{name} is a tabular section: name its owner, {}", owner.name));
        }
        if !self.rules().includes(name) {
            return Err(Error::new(Kind::NotFound, format!("{name} is not in `include`"))
                .with_remedy("Correct the name, or add it to the source's `include`"));
        }
        let distance = |object: &&Arc<Object>| {
            let without_class = object.name.split_once('_').map_or("", |(_, rest)| rest);
            let spellings = spellings(object.table()).into_iter();
            let spellings = spellings.chain([without_class.to_lowercase()]);
            spellings.map(|spelling| strsim::levenshtein(&spelling, &wanted)).min()
        };
        let nearest = self.objects.iter().min_by_key(distance);
        let guess = nearest.map_or(String::new(), |o| format!("Did you mean {}? ", o.name));
        Err(Error::new(Kind::NotFound, format!("the base publishes no object named {name}"))
            .with_remedy(format!(
                "{guess}An object that exists in 1C must be added to the standard OData interface"
            )))
    }
}

impl Object {
    /// An undated object with its own table and no tabular section.
    pub fn new(shape: Shape, table: Table) -> Self {
        let (name, tables, version) = (table.name.clone(), vec![table], Version::default());
        Self { name, shape, tables, date: None, virtual_tables: Vec::new(), version }
    }

    /// Its own table.
    pub fn table(&self) -> &Table {
        &self.tables[0]
    }

    /// `Catalog`, `Document`, `AccumulationRegister` and so on.
    pub fn class(&self) -> &str {
        self.name.split('_').next().unwrap_or_default()
    }

    /// The columns whose values make up an entry's key.
    pub fn key_columns(&self) -> impl ExactSizeIterator<Item = &Column> {
        self.table().owner.iter().map(|&index| &self.table().columns[index])
    }

    /// The column of its own table that flags rows, and the value with which it does:
    /// `DeletionMark` when true, or `Active` when false.
    pub fn flag_column(&self) -> Option<(&'static str, bool)> {
        match self.shape {
            Shape::RecordSet => Some(("Active", false)),
            Shape::Record if self.class().ends_with("Register") => None,
            Shape::Item | Shape::Record => Some(("DeletionMark", true)),
        }
    }

    /// The name of the tabular section that `table` holds.
    pub fn section_name<'a>(&self, table: &'a Table) -> Option<&'a str> {
        table.name.strip_prefix(&self.name)?.strip_prefix('_')
    }
}

impl Table {
    /// A table. `key` and `owner` index `columns`.
    pub fn new(name: &str, columns: Vec<Column>, key: Vec<usize>, owner: Vec<usize>) -> Self {
        Self { name: name.to_owned(), columns, key, owner, ignored: Vec::new() }
    }

    /// Where the column with this name in 1C stands.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// If its rows belong to a document of any type, the columns of that document's GUID and of its
    /// type's name. The GUID tells which document it is, unless two types share it: 1C calls the
    /// type otherwise while it is not published, and after it is renamed.
    pub fn owning_document(&self) -> Option<(usize, usize)> {
        let named = |name: &str| self.position(name).filter(|at| self.owner.contains(at));
        let pair = |guid: &str| named(guid).zip(named(&format!("{guid}_Type")));
        let is_journal = self.name.starts_with("DocumentJournal_");
        pair(if is_journal { "Ref" } else { "Recorder" }).filter(|_| self.owner.len() == 2)
    }

    /// Whether a row can pass from one entry to another, its key not naming its owner.
    pub fn has_movable_rows(&self) -> bool {
        self.owner.iter().any(|column| !self.key.contains(column))
    }
}

impl Column {
    /// An ordinary column.
    pub fn new(name: &str, kind: ColumnType) -> Self {
        Self { name: name.to_owned(), kind, is_resource: false, is_derived: false, target: None }
    }

    /// Whether it changes at every write, so that a change in it alone is no change.
    pub fn is_data_version(&self) -> bool {
        self.name == "DataVersion"
    }

    /// Whether it is the content of a value storage, which can be a whole file.
    pub fn is_storage(&self) -> bool {
        self.name.ends_with("_Base64Data")
    }
}
