//! Which objects are stored, and which of them hold a document's movements.

use std::slice;
use std::sync::Arc;

use onecdc_core::{Metadata, Object, Shape};
use sqlx::{AssertSqlSafe, PgConnection};

use crate::replica::tables::{describe_on, naming_columns};
use crate::replica::versions::Versioned;
use crate::{EntryName, Replica};

impl Replica {
    /// The published objects that have tables.
    pub(crate) async fn stored_objects(
        &self,
        connection: &mut PgConnection,
        metadata: &Metadata,
    ) -> sqlx::Result<Vec<Arc<Object>>> {
        let names = self.schema.scalar::<String>(
            "select owner_name from @.onecdc_metadata_objects
             where owner_name = object_full_name and (declaration is not null or is_adopted) order by 1",
        );
        let names = names.fetch_all(connection).await?;
        Ok(names.iter().filter_map(|name| metadata.object(name).cloned()).collect())
    }

    /// The registers in which `entry` has movements, or has had. Only a document does.
    pub(crate) async fn registers_of(
        &self,
        connection: &mut PgConnection,
        metadata: &Metadata,
        entry: &EntryName,
    ) -> sqlx::Result<Vec<Arc<Object>>> {
        let mut found = Vec::new();
        if entry.object.class() != "Document" {
            return Ok(found);
        }
        let has_recorder = |it: &Arc<Object>| {
            it.shape == Shape::RecordSet && naming_columns(it.table()).len() == 1
        };
        for register in
            self.stored_objects(connection, metadata).await?.into_iter().filter(has_recorder)
        {
            let stored = describe_on(connection, &self.schema, &register).await?;
            let own = &stored.tables[0];
            let mut holders = Vec::from_iter(own.exists().then(|| own.qualified_name()));
            for versioned in Versioned::list(connection, &self.schema, Some(&register.name)).await?
            {
                let is_kept = versioned.table == own.name && versioned.known_since().is_some();
                holders.extend(is_kept.then(|| versioned.images().qualified()));
            }
            let is_its = own.belongs_to(slice::from_ref(&entry.parts));
            let has = |table| format!(" or exists (select from {table} where {is_its})");
            let has = AssertSqlSafe(format!(
                "select false {}",
                String::from_iter(holders.iter().map(has))
            ));
            if sqlx::query_scalar(has).persistent(false).fetch_one(&mut *connection).await? {
                found.push(register);
            }
        }
        Ok(found)
    }
}
