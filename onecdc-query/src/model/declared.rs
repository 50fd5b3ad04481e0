//! Gathers the columns that `$metadata` declares into the fields that 1C has.

use std::collections::{HashMap, HashSet};

use onecdc_core::names::preferred_column_name;
use onecdc_core::{ColumnType, Object};

use super::{Class, Column, Field, FieldType, Name, NullMeans, Role, StoredTable};

/// The sides of a posting, as they end a name in OData and in Russian.
pub(crate) const SIDES: [(&str, &str); 2] = [("Dr", "Дт"), ("Cr", "Кт")];
const TOTALS: [&str; 4] = ["Balance", "Turnovers", "BalanceAndTurnovers", "DrCrTurnovers"];

pub(super) struct Declared<'a> {
    pub(super) class: Class,
    pub(super) object: &'a Object,
    pub(super) table: &'a onecdc_core::Table,
    pub(super) section: Option<&'a Name>,
    pub(super) stored: Option<&'a StoredTable>,
}

impl Declared<'_> {
    pub(super) fn fields(&self) -> Vec<Field> {
        let columns = &self.table.columns;
        let by_name: HashMap<_, _> = columns.iter().map(|it| (it.name.as_str(), it)).collect();
        let sibling = |stem: &str, end: &str| by_name.get(&*format!("{stem}{end}")).copied();
        let is_composite = |name: &str| {
            let can_be =
                |it: &&onecdc_core::Column| it.kind == ColumnType::Text || name == "Recorder";
            sibling(name, "").filter(can_be).and(sibling(name, "_Type")).is_some()
        };
        let is_part = |name: &str| {
            let has_type = |stem| is_composite(stem) || sibling(stem, "_Base64Data").is_some();
            name.strip_suffix("_Type").is_some_and(has_type)
                || name.strip_suffix("_Guid").is_some_and(is_composite)
        };
        let mut fields = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let whole = column.name.as_str();
            if whole == "SurrogateKey" || is_part(whole) {
                continue;
            }
            let without = |end| whole.strip_suffix(end).filter(|it| !by_name.contains_key(it));
            let (name, kind) = match column.kind {
                _ if is_composite(whole) => (whole, FieldType::Composite),
                _ if column.is_storage() => {
                    (without("_Base64Data").unwrap_or(whole), FieldType::Storage)
                }
                ColumnType::Uuid if whole.ends_with("_Key") => {
                    let target = column.target.clone().or_else(|| self.own_target(whole));
                    (without("_Key").unwrap_or(whole), FieldType::Reference(target))
                }
                ColumnType::Uuid => (whole, FieldType::Uuid),
                ColumnType::Text => (whole, FieldType::Text),
                ColumnType::Boolean => (whole, FieldType::Boolean),
                ColumnType::DateTime => (whole, FieldType::Date),
                ColumnType::Json => (whole, FieldType::Structure),
                _ => (whole, FieldType::Number),
            };
            let is_key = self.table.key.contains(&at) || self.table.owner.contains(&at);
            let standard = self.class.standard_field(self.section, name);
            let role =
                if standard.is_some() { Role::Standard } else { self.role(column, name, is_key) };
            let part = |end| sibling(whole, end).filter(|_| kind == FieldType::Composite);
            let (type_name, guid) = (part("_Type"), part("_Guid"));
            let mut field = Field::new(
                Name::new(standard.unwrap_or(name), name),
                kind,
                role,
                self.column(column),
            );
            field.type_name = type_name.map(|it| self.column(it));
            field.guid = guid.map(|it| self.column(it));
            let is_stored = field.columns().all(|column| column.exists);
            fields.push(Field { is_key, is_stored, ..field });
        }
        self.finish_russian_names(&mut fields);
        if self.class == Class::AccountingRegister {
            mark_optional_dimensions(&mut fields);
        }
        fields
    }

    fn own_target(&self, column: &str) -> Option<String> {
        let is_parent =
            column == "Parent_Key" && self.class.standard_field(self.section, "Parent").is_some();
        let is_own = column == "Ref_Key" && self.class.has_references();
        (is_own || is_parent).then(|| self.object.name.clone())
    }

    fn column(&self, declared: &onecdc_core::Column) -> Column {
        let stored = self.stored.and_then(|table| table.columns.get(&declared.name));
        match stored.filter(|stored| stored.holds(declared.kind)) {
            Some(stored) => Column::new(&stored.name, stored.kind),
            None => Column {
                exists: false,
                ..Column::new(preferred_column_name(&declared.name), declared.kind)
            },
        }
    }

    /// Only the results of virtual tables tell a register's dimensions from its attributes.
    fn role(&self, column: &onecdc_core::Column, name: &str, is_key: bool) -> Role {
        match self.class {
            Class::InformationRegister if is_key => return Role::Dimension,
            Class::AccumulationRegister | Class::AccountingRegister => {}
            _ => return Role::Attribute,
        }
        let totals = self.object.virtual_tables.iter().filter(|it| TOTALS.contains(&&*it.name));
        let is_listed = |name: &str| totals.clone().any(|it| it.position(name).is_some());
        let has_sides = self.class == Class::AccountingRegister;
        let stem = SIDES.iter().find_map(|side| name.strip_suffix(side.0)).filter(|_| has_sides);
        let is_summed =
            |name: &str| ["Turnover", "Balance"].iter().any(|it| is_listed(&format!("{name}{it}")));
        let unsided = stem.map(|stem| column.name.replacen(name, stem, 1));
        if column.kind.is_numeric()
            && (column.is_resource || is_summed(name) || stem.is_some_and(is_summed))
        {
            Role::Resource
        } else if is_listed(&column.name) || unsided.is_some_and(|it| is_listed(&it)) {
            Role::Dimension
        } else {
            Role::Attribute
        }
    }

    /// Translates the sides of postings. A translation never takes the name of another field.
    fn finish_russian_names(&self, fields: &mut [Field]) {
        let own: HashSet<_> = fields.iter().map(|field| field.name.english.clone()).collect();
        for Field { name, role, .. } in fields {
            if self.class == Class::AccountingRegister && *role != Role::Standard {
                let is_paired =
                    |stem: &&str| SIDES.iter().all(|it| own.contains(&format!("{stem}{}", it.0)));
                for (english, russian) in SIDES {
                    if let Some(stem) = name.english.strip_suffix(english).filter(is_paired) {
                        name.russian = format!("{stem}{russian}");
                    }
                }
                if let Some(side) = name.russian.strip_prefix("ExtDimensions") {
                    name.russian = format!("Субконто{side}");
                }
            }
            if own.contains(&name.russian) {
                name.russian = name.english.clone();
            }
        }
    }
}

/// `$metadata` does not say which dimensions only some accounts keep. As a rule they are those with
/// sides. Without correspondence none has sides, so any may be.
fn mark_optional_dimensions(fields: &mut [Field]) {
    let has_pairs = fields.iter().any(|field| field.name.english == "AccountDr");
    for field in fields.iter_mut().filter(|it| it.role == Role::Dimension) {
        let has_side = SIDES.iter().any(|side| field.name.english.ends_with(side.0));
        if field.stores_empty_as_null() && (has_side || !has_pairs) {
            field.null_means = NullMeans::Either;
        }
    }
}
