//! The columns that a query reads. Rules for personal data know only those that `$metadata` gives a
//! table, so a field of a virtual table counts as the columns that it is made of.

use super::Compiler;
use crate::model::SIDES;
use crate::{Field, FieldType, Name, Role, Table};

impl Compiler<'_> {
    pub(super) fn note_read(&mut self, table: &Table, field: Option<&Field>) {
        let columns = match field {
            Some(field) => origins(table, field).into_iter().map(declared_name).collect(),
            None => vec![String::new()],
        };
        self.reads.extend(columns.into_iter().map(|column| (table.declared_name.clone(), column)));
    }

    /// Notes that the query reads the fields of which a presentation or a point in time is made.
    pub(super) fn note_presented(&mut self, table: &Table) {
        for name in ["Description", "Code", "Number", "Date", "Period"] {
            self.note_read(table, table.standard(name));
        }
    }
}

/// The table's own fields that give `field` its values. What is made of postings can come from
/// either side.
fn origins<'t>(table: &'t Table, field: &Field) -> Vec<&'t Field> {
    let named = |name: &str| table.fields.iter().find(|it| it.name.english == name);
    if let Some(own) = named(&field.name.english).filter(|_| field.role != Role::Total) {
        return vec![own];
    }
    let stem = stem(&field.name);
    let sides = SIDES.iter().map(|side| side.0).chain([""]);
    sides.filter_map(|side| named(&format!("{stem}{side}"))).collect()
}

/// The name of the register's field, less its side, behind this name in a virtual table.
fn stem(Name { russian, english }: &Name) -> String {
    match english.strip_prefix("Balanced").unwrap_or(english) {
        "Account" => "Account".to_owned(),
        name if name.starts_with("ExtDimension") => "ExtDimensions".to_owned(),
        // Only the ending is translated: `ДолгОстаток` is `ДолгBalance`.
        _ => {
            let letters = russian.chars().zip(english.chars());
            letters.map_while(|(one, other)| (one == other).then_some(one)).collect()
        }
    }
}

fn declared_name(field: &Field) -> String {
    match field.kind {
        FieldType::Reference(_) => format!("{}_Key", field.name.english),
        FieldType::Storage => format!("{}_Base64Data", field.name.english),
        _ => field.name.english.clone(),
    }
}
