//! What one source gives to one view or function.

use std::cell::OnceCell;

use onecdc_core::ColumnType;

use super::naming::Wish;
use crate::sql::{identifier, literal, qualified};
use crate::{Arguments, Class, Field, FieldType, Model, Request, Role, Table, VirtualKind};

/// With more possible targets, a composite's presentation is found by a function. A query or a mart
/// locks every table that a view names, even for a column that it does not use.
const MOST_NAMED_TARGETS: usize = 20;
const OWN: &str = "own";

/// One `SELECT`.
pub(super) struct Branch {
    pub(super) cells: Vec<Cell>,
    /// From `FROM` on.
    pub(super) rest: String,
}

pub(super) struct Cell {
    pub(super) wish: Wish,
    pub(super) kind: ColumnType,
    /// `None` if it is not replicated. It still contests names, so that they stay when it comes.
    pub(super) sql: Option<String>,
    pub(super) is_key: bool,
}

/// Writes the branches of one source of a set.
pub(super) struct BranchWriter<'a> {
    name: &'a str,
    model: &'a Model,
    /// The function that finds any presentation.
    lookup: &'a str,
    /// For any composite, and for one that holds a document.
    has_few_targets: [OnceCell<bool>; 2],
}

impl<'a> BranchWriter<'a> {
    pub(super) fn new(name: &'a str, model: &'a Model, lookup: &'a str) -> Self {
        Self { name, model, lookup, has_few_targets: Default::default() }
    }

    pub(super) fn of_table(&self, table: &Table) -> Branch {
        let (cells, joins) = self.cells(&Vec::from_iter(&table.fields), Some(table));
        let rest =
            format!("from {} as {OWN}{joins} where {}", table.relation(), table.is_shown(OWN));
        Branch { cells, rest }
    }

    /// A document's rows in the list of all documents.
    pub(super) fn of_document(&self, table: &Table) -> Branch {
        let cell = |name: &str, kind, sql| Cell {
            wish: Wish::new(name, name),
            kind,
            sql,
            is_key: name == "Ссылка",
        };
        // `hash` makes text of a date or a flag.
        let own = |english| {
            let is_fit = |it: &&Field| it.kind != FieldType::Text || english == "Number";
            table
                .standard(english)
                .filter(|it| it.is_stored && is_fit(it))
                .map(|it| it.value.sql(OWN))
        };
        let cells = vec![
            cell("Ссылка", ColumnType::Uuid, own("Ref")),
            cell("Ссылка_Имя", ColumnType::Text, Some(table.presentation(OWN))),
            cell("Тип", ColumnType::Text, Some(literal(&table.object))),
            cell("Номер", ColumnType::Text, own("Number")),
            cell("Дата", ColumnType::DateTime, own("Date")),
            cell("Проведен", ColumnType::Boolean, own("Posted")),
            cell("ПометкаУдаления", ColumnType::Boolean, own("DeletionMark")),
        ];
        Branch {
            cells,
            rest: format!("from {} as {OWN} where {}", table.relation(), table.is_shown(OWN)),
        }
    }

    /// The dates are the function's arguments. `None` if the register has no such table.
    pub(super) fn of_virtual_table(&self, register: &Table, kind: VirtualKind) -> Option<Branch> {
        let [first, second] = ["$1", "$2"].map(|it| Some(it.to_owned()));
        let arguments = match kind.takes_moment() {
            true => Arguments { moment: first, ..Arguments::default() },
            false => Arguments { start: first, end: second, ..Arguments::default() },
        };
        let table = self.model.virtual_table(register, kind, &arguments, "record").ok()?;
        // `ОборотыДтКт` has the opposite side. At full detail an expanded balance is the plain one.
        let is_left_out = |field: &Field| {
            let word = if field.role == Role::Total { "SplittedBalance" } else { "Balanced" };
            register.class == Class::AccountingRegister
                && field.name.english.contains(word)
                && !field.name.russian.contains(word)
        };
        let fields = Vec::from_iter(table.fields().iter().filter(|field| !is_left_out(field)));
        let stored = fields.iter().copied().filter(|field| field.is_stored).collect();
        let select = table.sql(&Request { fields: stored, ..Request::default() }).ok()?;
        let (cells, joins) = self.cells(&fields, None);
        Some(Branch { cells, rest: format!("from ({select}) as {OWN}{joins}") })
    }

    /// Also gives the joins that find presentations. PostgreSQL drops one that a query does not use.
    fn cells(&self, fields: &[&Field], table: Option<&Table>) -> (Vec<Cell>, String) {
        let (mut cells, mut joins) = (Vec::new(), String::new());
        for (at, field) in fields.iter().enumerate() {
            let wish = Wish::new(&field.name.russian, &field.name.russian);
            let mut add = |suffix: Option<&str>, kind, sql: String| {
                cells.push(Cell {
                    wish: suffix.map_or_else(|| wish.clone(), |it| Wish::added(Some(&wish), it)),
                    kind,
                    sql: field.is_stored.then_some(sql),
                    is_key: field.is_key
                        && table.is_some()
                        && matches!(suffix, None | Some("_Тип")),
                });
            };
            add(None, field.value.kind, field.value.sql(OWN));
            for (suffix, column) in [("_Тип", &field.type_name), ("_Ссылка", &field.guid)]
            {
                column.iter().for_each(|it| add(Some(suffix), it.kind, it.sql(OWN)));
            }
            let Some(reference) = field.reference().map(|column| column.sql(OWN)) else { continue };
            let own = table.filter(|it| it.section.is_none() && it.standard("Ref") == Some(field));
            let presentation = match (&field.kind, own) {
                (FieldType::Composite, _) => self.composite_presentation(field, &reference),
                (_, Some(own)) => own.presentation(OWN),
                _ => match self
                    .model
                    .targets(field)
                    .pop()
                    .filter(|it| it.is_stored() && field.is_stored)
                {
                    Some(target) => {
                        let alias = identifier(&format!("target {at}"));
                        let condition = target.is_target(&alias, &reference);
                        joins +=
                            &format!(" left join {} as {alias} on {condition}", target.relation());
                        target.presentation(&alias)
                    }
                    None => "null".to_owned(),
                },
            };
            add(Some("_Имя"), ColumnType::Text, presentation);
        }
        (cells, joins)
    }

    fn composite_presentation(&self, field: &Field, reference: &str) -> String {
        let has_few = self.has_few_targets[usize::from(field.holds_document())].get_or_init(|| {
            self.model.targets(field).iter().filter(|it| it.is_stored()).count()
                <= MOST_NAMED_TARGETS
        });
        let Some(type_name) = field.type_name.as_ref().filter(|_| !has_few) else {
            return self.model.presentation(field, OWN);
        };
        let found =
            format!("{}({}, {}, {reference})", self.lookup, literal(self.name), type_name.sql(OWN));
        field.presentation_given(OWN, &found)
    }
}

impl Branch {
    /// Of a source that may have the register, and does not replicate it. It only raises an error.
    pub(super) fn missing(schema: &str, source: &str, object: &str) -> Self {
        let guard = qualified(schema, "onecdc_require_table");
        Self {
            cells: Vec::new(),
            rest: format!("where {guard}({}, {})", literal(source), literal(object)),
        }
    }
}
