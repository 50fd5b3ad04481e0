//! The view `<schema>_versions."<table>"`: a table's images, and its present rows.
//!
//! Users build on it, so it is replaced and never dropped. A column that it may no longer show is
//! null there.

use onecdc_core::Version;
use onecdc_query::sql::qualified;
use sqlx::PgConnection;

use super::Versioned;
use crate::database::migrations::ensure_schema;
use crate::schema::{Schema, identifier, literal};
use crate::sql::{exists, run};

/// The schema of the views. It is too long for a source whose own has more than 54 bytes.
pub(crate) fn view_schema(schema: &Schema) -> String {
    format!("{}_versions", schema.name())
}

pub(crate) fn view_name(schema: &Schema, table: &str) -> String {
    qualified(&view_schema(schema), table)
}

/// A row of `view.sql`.
struct Column {
    name: String,
    kind: String,
    is_in_images: bool,
    is_in_table: bool,
}

impl Versioned {
    /// Brings the images and the view in line with the table. If they are, it locks nothing.
    pub(super) async fn update_view(&mut self, connection: &mut PgConnection) -> sqlx::Result<()> {
        if !self.images().state(connection).await?.has_storage {
            return Ok(());
        }
        let hidden = self.schema.scalar::<String>(
            "select column_name from @.onecdc_leftovers where table_name = $1 and source = ''",
        );
        let hidden = hidden.bind(&self.table).fetch_all(&mut *connection).await?;
        let view = view_name(&self.schema, &self.table);
        self.images().mirror(connection, &hidden).await?;

        let columns = sqlx::query_as(include_str!("view.sql")).bind(&view);
        let columns =
            columns.bind(self.images().qualified()).bind(self.schema.qualify(&self.table));
        let column = |(name, kind, is_in_images, is_in_table)| Column {
            name,
            kind,
            is_in_images,
            is_in_table,
        };
        let columns = columns.fetch_all(&mut *connection).await?;
        let definition = self.definition(&Vec::from_iter(columns.into_iter().map(column)), &hidden);
        let digest = Some(Version::of(definition.as_bytes()).0);
        if exists(connection, &view).await? && digest == self.view_digest {
            return Ok(());
        }
        ensure_schema(connection, &Schema::unchecked(&view_schema(&self.schema))).await?;
        run(connection, &format!("create or replace view {view} as {definition}")).await?;
        self.view_digest = digest;
        self.store(connection).await
    }

    fn definition(&self, columns: &[Column], hidden: &[String]) -> String {
        let values = |has: fn(&Column) -> bool| {
            let value = |column @ Column { name, kind, .. }: &Column| {
                let is_shown = has(column) && !hidden.contains(name);
                let value = if is_shown { identifier(name) } else { "null".to_owned() };
                format!(", {value}::{kind} as {}", identifier(name))
            };
            columns.iter().map(value).collect::<String>()
        };
        // An empty name stands for the whole table.
        if hidden.iter().any(String::is_empty) {
            let nothing = values(|_| false);
            return format!(
                "select null::timestamptz as valid_from, null::timestamptz as valid_to {nothing} where false"
            );
        }
        let (listed, name) = (self.schema.qualify("onecdc_versions"), literal(&self.table));
        let own = |what: &str| format!("(select {what} from {listed} where table_name = {name})");
        let complete_since = own("complete_since");
        let past = format!(
            "select greatest(onecdc_from, {complete_since}) as valid_from, onecdc_to as valid_to {}
             from {} where onecdc_to > {complete_since}",
            values(|column| column.is_in_images),
            self.images().qualified(),
        );
        if self.started_at.is_none() || !columns.iter().any(|column| column.is_in_table) {
            return past;
        }
        format!(
            "{past} union all select greatest(merged_on, {}), null {} from {}",
            own("greatest(started_at, complete_since)"),
            values(|column| column.is_in_images && column.is_in_table),
            self.schema.qualify(&self.table),
        )
    }
}
