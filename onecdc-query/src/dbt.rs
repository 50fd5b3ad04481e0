//! The replica and its views, described as sources of dbt.

use std::collections::BTreeMap;

use onecdc_core::ColumnType;
use serde_json::{Value, json};

use crate::sql::{list, literal, qualified};
use crate::{Definition, FieldType, Model, Table, ViewColumn, ViewSource};

/// The text of a dbt `sources.yml`.
#[derive(Debug, Default)]
pub struct DbtSources {
    /// The lines of each schema's tables.
    schemas: BTreeMap<String, (String, String)>,
    /// The tables and columns whose names dbt would take for a template, or fail to quote.
    pub left_out: Vec<String>,
}

impl DbtSources {
    /// Adds a table of a source's replica, if it is stored. dbt's source has the source's name.
    pub fn add_table(&mut self, source: &ViewSource, table: &Table) {
        let Some(name) = table.stored_name() else { return };
        let mut columns = Vec::new();
        for field in table.fields.iter().filter(|field| field.is_stored) {
            let target = match &field.kind {
                FieldType::Reference(Some(target)) => source.model.object(target),
                _ => None,
            };
            let own = target.map_or(field.name.to_string(), |it| format!("{} → {it}", field.name));
            let parts = [
                (Some(&field.value), ""),
                (field.type_name.as_ref(), ": тип"),
                (field.guid.as_ref(), ": ссылка"),
            ];
            for (at, (column, part)) in parts.into_iter().enumerate() {
                let (title, is_key) = (format!("{own}{part}"), field.is_key && at < 2);
                columns.extend(column.map(|it| ViewColumn {
                    name: it.name.clone(),
                    title,
                    kind: it.kind,
                    is_key,
                }));
            }
        }
        let service = [
            (
                "is_deleted_or_empty",
                ColumnType::Boolean,
                "The row is marked for deletion, inactive or gone",
            ),
            ("merged_on", ColumnType::DateTime, "When the row last changed"),
        ];
        columns.extend(service.map(|(name, kind, title)| ViewColumn {
            name: name.to_owned(),
            title: title.to_owned(),
            kind,
            is_key: false,
        }));
        let freshness = last_poll(&source.model, &table.object);
        self.add(
            (&source.name, source.model.schema()),
            name,
            &table.to_string(),
            &columns,
            Some(freshness),
        );
    }

    /// Adds a view over these sources. dbt's source has the name of its schema.
    pub fn add_view(&mut self, sources: &[ViewSource], view: &Definition) {
        if view.is_function() {
            return;
        }
        let freshness = view.object.as_ref().map(|object| {
            let own = sources.iter().filter(|it| it.model.object(object).is_some());
            format!("least({})", list(own.map(|it| last_poll(&it.model, object))))
        });
        self.add((&view.schema, &view.schema), &view.name, &view.subject, &view.columns, freshness);
    }

    /// It needs dbt 1.10.5 or later.
    pub fn yaml(&self) -> String {
        let mut text =
            format!("version: 2\nsources:{}", if self.schemas.is_empty() { " []" } else { "" });
        for (name, (schema, tables)) in &self.schemas {
            text += &format!(
                "\n  - name: {}\n    schema: {}\n    quoting: {{schema: true, identifier: true}}\n    tables:{tables}",
                json!(name),
                json!(schema)
            );
        }
        text
    }

    /// JSON is YAML, so it quotes every text.
    fn add(
        &mut self,
        (source, schema): (&str, &str),
        table: &str,
        subject: &str,
        columns: &[ViewColumn],
        last_poll: Option<String>,
    ) {
        if ![source, schema, table, subject].into_iter().all(is_plain) {
            return self.left_out.push(subject.to_owned());
        }
        let key = Vec::from_iter(columns.iter().filter(|it| it.is_key).map(|it| &it.name));
        let key = if key.iter().all(|name| is_plain(name)) { key } else { Vec::new() };
        let mut text = format!(
            "\n      - name: {}\n        description: {}\n        config:\n          meta: {{primary_key: {}}}",
            json!(table),
            json!(subject),
            json!(key)
        );
        if let Some(last_poll) = last_poll {
            text += &format!(
                "\n          freshness: {{warn_after: {{count: 2, period: hour}}, error_after: {{count: 2, period: day}}}}\
                 \n          loaded_at_query: {}",
                Value::from(format!("select {last_poll}"))
            );
        }
        text += "\n        columns:";
        for ViewColumn { name, title: description, is_key, .. } in columns {
            if !is_plain(name) || !is_plain(description) {
                self.left_out.push(format!("{subject}.{description}"));
                continue;
            }
            // dbt's own names for tests leave Russian letters out, and so collide.
            let test = |kind| {
                format!(
                    "{{{kind}: {{name: {}}}}}",
                    json!(format!("{kind}_{source}_{table}_{name}").replace('/', "_"))
                )
            };
            let tests = match (is_key, key.len()) {
                (true, 1) => format!(", data_tests: [{}, {}]", test("not_null"), test("unique")),
                (true, _) => format!(", data_tests: [{}]", test("not_null")),
                (false, _) => String::new(),
            };
            text += &format!(
                "\n          - {{name: {}, description: {}, quote: true{tests}}}",
                json!(name),
                json!(description)
            );
        }
        self.schemas
            .entry(source.to_owned())
            .or_insert_with(|| (schema.to_owned(), String::new()))
            .1 += &text;
    }
}

fn is_plain(text: &str) -> bool {
    !text.contains(|letter: char| letter.is_control() || "{}\"'\\".contains(letter))
}

/// When onecdc last knew the object to be current. `merged_on` would call a quiet table stale.
fn last_poll(model: &Model, object: &str) -> String {
    format!("{}({})", qualified(model.schema(), "onecdc_last_poll"), literal(object))
}
