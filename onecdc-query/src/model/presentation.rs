//! How a reference is shown to people. It uses only immutable functions, as marts need.

use super::{Class, Field, FieldType, Model, Table};
use crate::sql::{literal, qualified};

const TARGET: &str = "\"the target\"";

impl Table {
    /// The presentation of the row `alias`, or null if an outer join found none: an item's
    /// description, an account's code, or `Заказ 000017 от 05.02.2026 14:30:00`.
    pub(crate) fn presentation(&self, alias: &str) -> String {
        let field = |name| self.standard(name).filter(|field| field.is_stored);
        let text = |name| field(name).map(|field| format!("{}::text", field.value.sql(alias)));
        if matches!(self.class, Class::Document | Class::BusinessProcess) {
            let number = text("Number").map(|number| format!("coalesce(' ' || {number}, '')"));
            let date_text = qualified(&self.schema, "onecdc_date_text");
            let date = field("Date").filter(|date| date.kind == FieldType::Date);
            let date = date.map(|date| format!("' от ' || {date_text}({})", date.value.sql(alias)));
            let parts = Vec::from_iter([literal(&self.name)].into_iter().chain(number).chain(date));
            let own = field("Ref").map_or("null".to_owned(), |own| own.value.sql(alias));
            return format!("case when {own} is not null then {} end", parts.join(" || "));
        }
        let order = match self.class {
            Class::ChartOfAccounts => ["Code", "Description"],
            Class::Task => ["Description", "Number"],
            _ => ["Description", "Code"],
        };
        match &Vec::from_iter(order.into_iter().filter_map(text))[..] {
            [] => "null::text".to_owned(),
            [one] => one.clone(),
            both => format!("coalesce({})", both.join(", ")),
        }
    }

    /// A subquery for the presentation of the row that `reference` points at.
    pub(crate) fn presentation_of(&self, reference: &str) -> String {
        let (text, condition) = (self.presentation(TARGET), self.is_target(TARGET, reference));
        format!("(select {text} from {} as {TARGET} where {condition})", self.relation())
    }
}

impl Model {
    /// The presentation of a field of the row `alias`. It is null for a reference that is empty or
    /// unknown. Any other value is its own presentation.
    ///
    /// For a composite it names each of [`Model::targets`].
    pub(crate) fn presentation(&self, field: &Field, alias: &str) -> String {
        let Some(reference) = field.reference().map(|column| column.sql(alias)) else {
            return format!("{}::text", field.value.sql(alias));
        };
        let mut targets = self.targets(field).into_iter().filter(|table| table.is_stored());
        let found = match &field.type_name {
            None => targets.next().map(|target| target.presentation_of(&reference)),
            Some(type_name) => {
                let case = |it: &Table| {
                    format!(" when {} then {}", literal(&it.object), it.presentation_of(&reference))
                };
                let cases = String::from_iter(targets.map(case));
                (!cases.is_empty()).then(|| format!("case {}{cases} end", type_name.sql(alias)))
            }
        };
        field.presentation_given(alias, found.as_deref().unwrap_or("null::text"))
    }
}

impl Field {
    /// Its presentation, given that of the reference that it may hold.
    pub(crate) fn presentation_given(&self, alias: &str, of_reference: &str) -> String {
        let Some(guid) = &self.guid else { return of_reference.to_owned() };
        format!(
            "case when {} is not null then {of_reference} \
             else nullif(nullif({}::text, ''), '00000000-0000-0000-0000-000000000000') end",
            guid.sql(alias),
            self.value.sql(alias)
        )
    }
}
