//! What the replica has, as the model of `onecdc-query` needs to know it.

use std::sync::Arc;

use onecdc_core::{ColumnType, Metadata, Object, Result};
use onecdc_query::{Model, Stored, StoredColumn, StoredTable};

use crate::Replica;
use crate::failure::Explain;
use crate::replica::tables::StoredObject;
use crate::schema::Schema;

type Listed = (String, String, String, i32, Vec<String>, Vec<String>, Vec<String>);

impl Replica {
    /// The objects of `metadata` under 1C's names, tied to the tables that exist now.
    pub async fn model(&self, metadata: Arc<Metadata>) -> Result<Model> {
        Ok(Model::new(metadata, &self.stored_tables().await?))
    }

    pub(crate) async fn stored_tables(&self) -> Result<Stored> {
        let listed = self.schema.rows::<Listed>(include_str!("stored.sql")).bind(self.schema());
        let mut stored = Stored { schema: self.schema().to_owned(), ..Stored::default() };
        for (table, name, gone_on, retirements, declared, names, types) in
            listed.fetch_all(self.pool()).await.explain()?
        {
            let column = |((declared, name), kind): ((String, String), String)| {
                Some((declared, StoredColumn { name, kind: column_type(&kind)? }))
            };
            let columns = declared.into_iter().zip(names).zip(types).filter_map(column).collect();
            stored.tables.insert(table, StoredTable { name, gone_on, retirements, columns });
        }
        Ok(stored)
    }
}

/// The model of one register alone, for its totals.
pub(super) fn model_of(
    schema: &Schema,
    StoredObject { object, tables, .. }: &StoredObject,
) -> Model {
    let own = &tables[0];
    let existing = own.declared.columns.iter().zip(&own.columns).zip(&own.capacities);
    let columns = existing.filter(|it| it.1.is_some()).map(|((declared, name), _)| {
        (declared.name.clone(), StoredColumn { name: name.clone(), kind: declared.kind })
    });
    let table = StoredTable {
        name: own.name.clone(),
        columns: columns.collect(),
        ..StoredTable::default()
    };
    let stored =
        Stored { schema: schema.name().to_owned(), tables: [(object.name.clone(), table)].into() };
    Model::new(Arc::new(Metadata::new(object.version, [Object::clone(object)])), &stored)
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
