//! A set of views and functions under 1C's names: `Справочник.Склады`, `Остатки.Товары(moment)`.

mod branch;
mod definition;
mod naming;

use std::collections::BTreeMap;

use onecdc_core::{ColumnType, Error, Kind, Result};

pub use definition::{Definition, ViewColumn};
pub use naming::Claim;

use crate::sql::{literal, qualified};
use crate::{Class, Model, Table, VirtualKind};
use branch::{Branch, BranchWriter, Cell};
use definition::{Body, line_up};
use naming::{Names, Wish, as_typed};

/// After a longer one, the names of two schemas would be cut to the same.
const LONGEST_PREFIX: usize = 40;
/// Nobody needs a right to it, so nobody can call its function but through a view.
const HELPERS: &str = "onecdc_views";
const LOOKUP: &str = "presentation";
const ALL_DOCUMENTS: &str = "Все";
const MOMENT: &str = "\"Период\" timestamp default null";
const INTERVAL: &str =
    "\"НачалоПериода\" timestamp default null, \"КонецПериода\" timestamp default null";

/// What goes before the names of a set's schemas.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Prefix(String);

/// One source of a set.
#[derive(Debug)]
pub struct ViewSource {
    /// Its name in the settings.
    pub name: String,
    /// Its model.
    pub model: Model,
    /// Whether its `$metadata` has been read. If not, it may have any register.
    pub is_known: bool,
}

/// The views and functions that one set must have.
#[derive(Debug)]
#[non_exhaustive]
pub struct Views {
    /// Each after those that it needs.
    pub definitions: Vec<Definition>,
    /// To be stored with them, and given to [`Views::new`] from then on.
    pub new_claims: Vec<Claim>,
}

/// What one view or function shows.
struct Wanted<'a> {
    wish: Wish,
    kind: Option<VirtualKind>,
    /// Each with the place of its source.
    tables: Vec<(usize, &'a Table)>,
}

impl Prefix {
    /// Fails if it cannot begin the name of a schema.
    pub fn new(text: &str) -> Result<Self> {
        let folded = text.to_ascii_lowercase();
        let is_fit = |letter: char| letter.is_alphanumeric() || letter == '_';
        let begins_badly = folded.starts_with("pg_") || text.starts_with(char::is_numeric);
        if text.len() > LONGEST_PREFIX || !text.chars().all(is_fit) || begins_badly {
            let problem = "`prefix` must be at most 40 bytes of letters, digits and `_`, and not \
                           begin with a digit or with `pg_`";
            return Err(Error::new(Kind::Config, problem));
        }
        Ok(Self(folded))
    }

    /// With its Latin letters in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn schema(&self, name: &str) -> String {
        as_typed(&format!("{}{name}", self.0))
    }
}

impl Views {
    /// A view for each table that a source has stored, and a function for each virtual table. With
    /// several sources each is their union, and has the column `source`.
    pub fn new(prefix: &Prefix, sources: &[ViewSource], claims: Vec<Claim>) -> Self {
        let mut names = Names::new(claims);
        let mut definitions = vec![lookup(prefix, sources)];
        let lookup = qualified(&definitions[0].schema, LOOKUP);
        let writers = Vec::from_iter(
            sources.iter().map(|it| BranchWriter::new(&it.name, &it.model, &lookup)),
        );
        for (schema, wanted) in wanted(sources) {
            // All that is published contests the names, so that they stay as more is replicated.
            let given = names.give(schema, &Vec::from_iter(wanted.values().map(|it| &it.wish)));
            for (wanted, name) in wanted.into_values().zip(given) {
                if !wanted.tables.iter().any(|it| it.1.is_stored()) {
                    continue;
                }
                let branches = wanted.branches(sources, &writers);
                let (columns, selects) =
                    line_up(&mut names, &format!("{schema}: {}", wanted.wish.subject), branches);
                if columns.is_empty() {
                    continue;
                }
                let body = match wanted.kind {
                    Some(kind) => {
                        Body::Function(if kind.takes_moment() { MOMENT } else { INTERVAL }, selects)
                    }
                    None => Body::View(selects),
                };
                let (subject, object) = match wanted.wish.added_to {
                    Some(_) => ("Все документы".to_owned(), None),
                    None => (wanted.wish.subject, Some(wanted.tables[0].1.object.clone())),
                };
                definitions.push(Definition {
                    schema: prefix.schema(schema),
                    name,
                    subject,
                    object,
                    columns,
                    body,
                });
            }
        }
        Self { definitions, new_claims: names.new }
    }
}

/// By schema, and then by subject.
fn wanted(sources: &[ViewSource]) -> BTreeMap<&'static str, BTreeMap<String, Wanted<'_>>> {
    let mut all = BTreeMap::<_, BTreeMap<_, Wanted>>::new();
    for (place, ViewSource { model, .. }) in sources.iter().enumerate() {
        for table in model.tables() {
            let mut want = |schema, wish: Wish, kind| {
                let wanted = all.entry(schema).or_default().entry(wish.subject.clone());
                wanted
                    .or_insert(Wanted { wish, kind, tables: Vec::new() })
                    .tables
                    .push((place, table));
            };
            let name = table
                .section
                .as_ref()
                .map_or(table.name.clone(), |it| format!("{}_{it}", table.name));
            want(table.class.russian(), Wish::new(&table.to_string(), &name), None);
            if table.class == Class::Document && table.section.is_none() {
                want(table.class.russian(), Wish::added(None, ALL_DOCUMENTS), None);
            }
            for kind in model.virtual_kinds(table) {
                want(
                    kind.russian(),
                    Wish::new(&format!("{table}.{}", kind.russian()), &name),
                    Some(kind),
                );
            }
        }
    }
    all
}

impl Wanted<'_> {
    fn branches(&self, sources: &[ViewSource], writers: &[BranchWriter]) -> Vec<Branch> {
        let missing = |place: usize| {
            let source = &sources[place];
            Branch::missing(source.model.schema(), &source.name, &self.tables[0].1.object)
        };
        let branch = |&(place, table): &(usize, &Table)| {
            let branch = match self.kind {
                _ if !table.is_stored() => self.kind.map(|_| missing(place)),
                Some(kind) => writers[place].of_virtual_table(table, kind),
                None if self.wish.added_to.is_some() => Some(writers[place].of_document(table)),
                None => Some(writers[place].of_table(table)),
            };
            Some((place, branch?))
        };
        let may_have = |it: &ViewSource| !it.is_known || it.model.has_withdrawn(self.tables[0].1);
        let unknown =
            (0..sources.len()).filter(|&place| self.kind.is_some() && may_have(&sources[place]));
        let branches = self
            .tables
            .iter()
            .filter_map(branch)
            .chain(unknown.map(|place| (place, missing(place))));
        let with_source = |(place, mut branch): (usize, Branch)| {
            if sources.len() > 1 {
                let (wish, sql) =
                    (Wish::added(None, "source"), Some(literal(&sources[place].name)));
                branch.cells.insert(0, Cell { wish, kind: ColumnType::Text, sql, is_key: true });
            }
            branch
        };
        branches.map(with_source).collect()
    }
}

/// Finds the presentation of a reference of any type, and locks only that type's table.
fn lookup(prefix: &Prefix, sources: &[ViewSource]) -> Definition {
    let query = |(source, table): (&str, &Table)| {
        (format!("{source} {}", table.object), format!("select {}", table.presentation_of("$1")))
    };
    let tables = sources
        .iter()
        .flat_map(|it| it.model.tables().iter().map(|table| (it.name.as_str(), table)));
    let targets = tables.filter(|(_, it)| it.is_stored() && it.has_references());
    let queries = literal(&serde_json::json!(BTreeMap::from_iter(targets.map(query))).to_string());
    let body = format!(
        "declare query text := {queries}::jsonb ->> ($1 || ' ' || $2); presentation text; \
         begin if query is not null then execute query into presentation using $3; end if; \
         return presentation; end"
    );
    let rest = format!(
        "(text, text, uuid) returns text language plpgsql stable strict parallel safe \
         security definer set search_path = pg_catalog, pg_temp as {}",
        literal(&body)
    );
    Definition {
        schema: prefix.schema(HELPERS),
        name: LOOKUP.to_owned(),
        subject: LOOKUP.to_owned(),
        object: None,
        columns: Vec::new(),
        body: Body::Helper(rest),
    }
}
