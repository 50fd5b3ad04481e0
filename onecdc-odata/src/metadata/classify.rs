//! Finds objects by structure. Names can hold underscores anywhere, so they are never split.

use std::collections::{HashMap, HashSet};

use onecdc_core::{Column, ColumnType, Object, Shape, Table};

use super::edmx::{Edmx, Function, Type};

/// What follows a resource's name in the results of virtual tables.
const TOTALS: [&str; 2] = ["Balance", "Turnover"];

struct Declarations<'a> {
    edmx: &'a Edmx,
    entities: HashMap<&'a str, &'a Type>,
    complex_types: HashMap<&'a str, &'a Type>,
    functions: HashMap<&'a str, Vec<&'a Function>>,
}

pub(super) fn objects(edmx: &Edmx) -> Vec<Object> {
    fn by_name(types: &[Type]) -> HashMap<&str, &Type> {
        types.iter().map(|declared| (declared.name.as_str(), declared)).collect()
    }
    let mut all = Declarations {
        edmx,
        entities: by_name(&edmx.entities),
        complex_types: by_name(&edmx.complex_types),
        functions: HashMap::new(),
    };
    for function in &edmx.functions {
        let set = element_type(&function.bound_to).unwrap_or(&function.bound_to);
        let object = set.strip_suffix("_RecordType").unwrap_or(set);
        all.functions.entry(object).or_default().push(function);
    }
    // Sections and records are declared twice: nested in their owner, and as flat sets.
    let mut taken = HashSet::new();
    for entity in &edmx.entities {
        for (property, _) in all.collections(entity) {
            taken.insert(format!("{}_RecordType", entity.name));
            taken.insert(format!("{}_{property}", entity.name));
            taken.insert(format!("{}_{property}_RecordType", entity.name));
        }
    }
    let owners = edmx.entities.iter().filter(|entity| taken.insert(entity.name.clone()));
    owners.filter_map(|entity| all.object(entity)).collect()
}

fn element_type(declared: &str) -> Option<&str> {
    declared.strip_prefix("Collection(")?.strip_suffix(')')
}

impl<'a> Declarations<'a> {
    /// `None` if it has no usable key. Its entries are then parked as undeclared.
    fn object(&self, entity: &'a Type) -> Option<Object> {
        let name = &entity.name;
        let is_item = entity.key.iter().any(|column| column == "Ref_Key");
        let records = self.collections(entity).find(|(property, _)| *property == "RecordSet");
        let mut object = match records {
            Some((_, row)) if !is_item => {
                let flat = self.entities.get(&*format!("{name}_RecordType")).copied();
                Object::new(Shape::RecordSet, self.rows_table(name, entity, flat.unwrap_or(row))?)
            }
            _ if is_item => self.item(entity)?,
            _ => {
                Object::new(Shape::Record, self.table(name, entity, &entity.key, &entity.key, &[])?)
            }
        };
        object.date = date_column(&object);
        object.virtual_tables = self.virtual_tables(name);
        if object.shape == Shape::RecordSet {
            self.find_resources(&mut object.tables[0]);
        }
        Some(object)
    }

    fn item(&self, entity: &'a Type) -> Option<Object> {
        let (mut sections, mut properties) = (Vec::new(), Vec::new());
        for (property, row) in self.collections(entity) {
            let name = format!("{}_{property}", entity.name);
            let flat = self.entities.get(&*name).copied().unwrap_or(row);
            // A collection whose rows have no key stays in its owner, as a structured value.
            if let Some(table) = self.rows_table(&name, entity, flat)
                && !properties.contains(&property)
            {
                sections.push(table);
                properties.push(property);
            }
        }
        let own = self.table(&entity.name, entity, &entity.key, &entity.key, &properties)?;
        let mut object = Object::new(Shape::Item, own);
        object.tables.extend(sections);
        Some(object)
    }

    /// The properties of `entity` that hold rows, with the type of the rows.
    fn collections(&self, entity: &'a Type) -> impl Iterator<Item = (&'a str, &'a Type)> {
        entity.properties.iter().filter_map(|(property, declared)| {
            Some((property.as_str(), *self.complex_types.get(element_type(declared)?)?))
        })
    }

    /// The table of the `rows` that belong to `owner`, whether or not they declare its key.
    fn rows_table(&self, name: &str, owner: &Type, rows: &Type) -> Option<Table> {
        let lacks = |name: &String| rows.properties.iter().all(|(declared, _)| declared != name);
        let owner_key = owner.properties.iter().filter(|(name, _)| owner.key.contains(name));
        let inherited = owner_key.filter(|(name, _)| lacks(name));
        let properties = inherited.chain(&rows.properties).cloned().collect();
        let complete = Type { properties, links: rows.links.clone(), ..Type::default() };
        let by_line = [&owner.key[..], &["LineNumber".to_owned()]].concat();
        let key = if rows.key.is_empty() { &by_line } else { &rows.key };
        self.table(name, &complete, key, &owner.key, &[])
    }

    fn table(
        &self,
        name: &str,
        declared: &Type,
        key: &[String],
        owner: &[String],
        sections: &[&str],
    ) -> Option<Table> {
        let mut table = self.keyless_table(name, declared, sections);
        let positions = |names: &mut dyn Iterator<Item = &String>| {
            let mut seen = HashSet::new();
            let distinct = names.filter(|name| seen.insert(*name));
            distinct.map(|name| table.position(name)).collect::<Option<Vec<_>>>()
        };
        let owner_first = positions(&mut owner.iter().filter(|o| key.contains(o)).chain(key))?;
        (table.owner, table.key) = (positions(&mut owner.iter())?, owner_first);
        (!table.owner.is_empty() && !table.key.is_empty()).then_some(table)
    }

    fn keyless_table(&self, name: &str, declared: &Type, sections: &[&str]) -> Table {
        let types: HashMap<_, _> =
            declared.properties.iter().map(|(name, kind)| (name.as_str(), kind.as_str())).collect();
        let is_composite = |name: &str| {
            types.get(name) == Some(&"Edm.String") && types.contains_key(&*format!("{name}_Type"))
        };
        let mut table = Table::new(name, Vec::new(), Vec::new(), Vec::new());
        let mut seen: HashSet<&str> = sections.iter().copied().collect();
        for (property, kind) in declared.properties.iter().filter(|(name, _)| seen.insert(name)) {
            let Some(mut kind) = column_type(kind) else {
                table.ignored.push(property.clone());
                continue;
            };
            if property == "Recorder" && is_composite(property) {
                kind = ColumnType::Uuid;
            }
            let mut column = Column::new(property, kind);
            let link = property.strip_suffix("_Key").and_then(|link| declared.links.get(link));
            column.target = link.and_then(|link| self.edmx.association_ends.get(link)).cloned();
            table.columns.push(column);

            let composite = property.strip_suffix("_Type").filter(|&name| name != "Recorder");
            let guid =
                composite.filter(|name| is_composite(name)).map(|name| format!("{name}_Guid"));
            if let Some(guid) = guid.filter(|guid| !types.contains_key(guid.as_str())) {
                let mut column = Column::new(&guid, ColumnType::Uuid);
                column.is_derived = true;
                table.columns.push(column);
            }
        }
        table
    }

    fn virtual_tables(&self, object: &str) -> Vec<Table> {
        let table = |function: &&Function| {
            let row = element_type(&function.returns)?;
            let row = self.complex_types.get(row).or(self.entities.get(row))?;
            Some(self.keyless_table(&function.name, row, &[]))
        };
        self.functions.get(object).into_iter().flatten().filter_map(table).collect()
    }

    /// Only totals tell resources from other numbers: `Сумма` is one if `СуммаTurnover` exists,
    /// and `КоличествоDr` if `КоличествоTurnoverDr` does.
    fn find_resources(&self, table: &mut Table) {
        let results = ["Balance", "Turnover", "DrCrTurnover"].iter();
        let results =
            results.filter_map(|end| self.complex_types.get(&*format!("{}_{end}", table.name)));
        let totals: HashSet<_> =
            results.flat_map(|t| &t.properties).map(|(name, _)| name).collect();
        for (index, column) in table.columns.iter_mut().enumerate() {
            let name = column.name.as_str();
            let stem = name.strip_suffix("Dr").or(name.strip_suffix("Cr")).unwrap_or(name);
            let side = &name[stem.len()..];
            let has_total = |total| totals.contains(&format!("{stem}{total}{side}"));
            column.is_resource = column.kind.is_numeric()
                && !table.key.contains(&index)
                && TOTALS.into_iter().any(has_total);
        }
    }
}

/// `None` for a stream, whose content comes as `_Base64Data`.
fn column_type(declared: &str) -> Option<ColumnType> {
    Some(match declared.strip_prefix("Edm.") {
        None => ColumnType::Json,
        Some("Stream") => return None,
        Some("Guid") => ColumnType::Uuid,
        Some("Boolean") => ColumnType::Boolean,
        Some("Byte" | "SByte" | "Int16") => ColumnType::Int16,
        Some("Int32") => ColumnType::Int32,
        Some("Int64") => ColumnType::Int64,
        Some("Double" | "Single" | "Decimal") => ColumnType::Number,
        Some("DateTime") => ColumnType::DateTime,
        Some(_) => ColumnType::Text,
    })
}

fn date_column(object: &Object) -> Option<usize> {
    let table = object.table();
    let date =
        |name| table.position(name).filter(|&at| table.columns[at].kind == ColumnType::DateTime);
    match object.shape {
        // A catalog's own attribute called `Date` is null in its folders, and no window has null.
        Shape::Item => date("Date").filter(|_| table.position("IsFolder").is_none()),
        Shape::RecordSet => date("RegistrationPeriod").or(date("Period")),
        Shape::Record => {
            date("Period").filter(|column| table.key.contains(column)).or(date("Date"))
        }
    }
}
