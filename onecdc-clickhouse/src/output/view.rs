//! The view that people query. It gives decimals the types on which [arithmetic] is right.

use std::collections::HashMap;

use onecdc_core::Result;
use onecdc_core::handler::TableName;
use onecdc_core::import::Digits;
use onecdc_core::names::IS_DELETED_OR_EMPTY;

use crate::sql::{SqlColumn, definition, identifier, list, literal};
use crate::types::{MOST_DIGITS, Type, USUAL, decimal_digits, has_long_scale};
use crate::{Server, arithmetic};

const MARK: &str = "onecdc: ";

/// The live rows of one generation.
pub(super) struct View {
    pub(super) source: TableName,
    pub(super) table: String,
    /// With the types that they have in the generation.
    pub(super) columns: Vec<SqlColumn>,
}

impl View {
    /// The views that an earlier release made, which show decimals as they are stored.
    pub(super) async fn outdated(server: &Server) -> Result<Vec<Self>> {
        let is_outdated = format!(
            "engine = 'View' AND startsWith(comment, '{MARK}') \
             AND position(create_table_query, 'Decimal(') > 0 AND position(as_select, 'CAST(') = 0"
        );
        let mut views = Vec::new();
        for (view, comment) in server.tables(&is_outdated).await? {
            let parts = comment.strip_prefix(MARK).and_then(|rest| rest.split_once("; "));
            let Some((source, table)) = parts else { continue };
            let Some((schema, source)) = source.split_once('.') else { continue };
            let source = TableName::new(schema, source);
            let (mut columns, stored) =
                (server.columns(&view).await?, server.columns(table).await?);
            for column in &mut columns {
                if let Some(stored) = stored.iter().find(|stored| stored.name == column.name) {
                    column.sql_type.clone_from(&stored.sql_type);
                }
            }
            let has_decimals = columns.iter().any(|it| decimal_digits(&it.sql_type).is_some());
            if has_decimals && !stored.is_empty() && name(&source) == view {
                views.push(Self { source, table: table.to_owned(), columns });
            }
        }
        Ok(views)
    }

    /// The types that show every stored row exactly, and also rows with these `coming` scales.
    pub(super) async fn types(
        &self,
        server: &Server,
        coming: &HashMap<String, u32>,
    ) -> Result<Vec<String>> {
        let is_long = |column: &&SqlColumn| has_long_scale(&column.sql_type);
        let long = Vec::from_iter(self.columns.iter().filter(is_long).map(|it| it.name.as_str()));
        let used = arithmetic::used_scales(server, &self.rows(server), &long).await?;
        let need = |(name, used): (&'_ str, u32)| coming.get(name).map_or(used, |it| used.max(*it));
        let needs: HashMap<_, _> = long.into_iter().zip(used).map(|it| (it.0, need(it))).collect();
        let shared = arithmetic::shared_scale(needs.values().copied(), USUAL.scale);
        let shown = |SqlColumn { name, sql_type: kind, .. }: &SqlColumn| {
            let Some(stored) = decimal_digits(kind) else { return kind.clone() };
            let scale = needs.get(name.as_str()).map_or(shared, |need| shared.max(*need));
            let scale = scale.min(MOST_DIGITS - stored.whole);
            let shown = Type::Decimal(Digits { whole: MOST_DIGITS - scale, scale });
            kind.replace(&Type::Decimal(stored).to_string(), &shown.to_string())
        };
        Ok(self.columns.iter().map(shown).collect())
    }

    /// The statement that makes it, with these [`View::types`].
    pub(super) fn create(&self, server: &Server, types: &[String]) -> String {
        let (mut definitions, mut values) = (Vec::new(), Vec::new());
        for (column, kind) in self.columns.iter().zip(types) {
            let name = identifier(&column.name);
            definitions.push(definition(&column.name, kind, &column.comment));
            values.push(match decimal_digits(kind) {
                Some(_) => format!("CAST({name}, {}) AS {name}", literal(kind)),
                None => name,
            });
        }
        format!(
            "CREATE OR REPLACE VIEW {} ({}) AS (SELECT {} FROM {}) COMMENT {}",
            server.everywhere(&name(&self.source)),
            list(definitions),
            list(values),
            self.rows(server),
            literal(&(mark(&self.source) + &self.table)),
        )
    }

    fn rows(&self, server: &Server) -> String {
        format!("{} FINAL WHERE NOT {IS_DELETED_OR_EMPTY}", server.qualify(&self.table))
    }
}

/// The name that people query.
pub(super) fn name(source: &TableName) -> String {
    format!("{}_{}", source.schema, source.table)
}

/// How the comments of a table's view and generations begin.
pub(super) fn mark(source: &TableName) -> String {
    format!("{MARK}{source}; ")
}
