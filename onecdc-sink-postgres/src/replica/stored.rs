//! What the replica has, as the model of `onecdc-query` needs to know it.

use std::sync::Arc;

use onecdc_core::{ColumnType, Metadata, Result};
use onecdc_query::{Model, Stored, StoredColumn, StoredTable};

use crate::Replica;
use crate::failure::Explain;

type Listed = (String, String, String, Vec<String>, Vec<String>, Vec<String>);

impl Replica {
    /// The objects of `metadata` under 1C's names, tied to the tables that exist now.
    pub async fn model(&self, metadata: Arc<Metadata>) -> Result<Model> {
        Ok(Model::new(metadata, &self.stored_tables().await?))
    }

    pub(crate) async fn stored_tables(&self) -> Result<Stored> {
        let listed = self.schema.rows::<Listed>(include_str!("stored.sql")).bind(self.schema());
        let mut stored = Stored { schema: self.schema().to_owned(), ..Stored::default() };
        for (table, name, gone_on, declared, names, types) in
            listed.fetch_all(self.pool()).await.explain()?
        {
            let column = |((declared, name), kind): ((String, String), String)| {
                Some((declared, StoredColumn { name, kind: column_type(&kind)? }))
            };
            let columns = declared.into_iter().zip(names).zip(types).filter_map(column).collect();
            stored.tables.insert(table, StoredTable { name, gone_on, columns });
        }
        Ok(stored)
    }
}

fn column_type(name: &str) -> Option<ColumnType> {
    Some(match name {
        "uuid" => ColumnType::Uuid,
        "character varying" | "text" | "character" => ColumnType::Text,
        "boolean" => ColumnType::Boolean,
        "smallint" => ColumnType::Int16,
        "integer" => ColumnType::Int32,
        "bigint" => ColumnType::Int64,
        "numeric" => ColumnType::Number,
        "timestamp without time zone" | "date" => ColumnType::DateTime,
        "jsonb" => ColumnType::Json,
        _ => return None,
    })
}
