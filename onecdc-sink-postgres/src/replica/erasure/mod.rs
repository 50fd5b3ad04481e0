//! Removes data for good: one entry, the rows that are gone, or a whole object.
//!
//! Each has a `plan_…` that only tells what would go. A row is deleted only after every handler has
//! been told that it is gone, and the marts that read its table learn of it by its image. A purged
//! entry leaves none, so they are rebuilt.

mod entry;
mod followers;
mod gone;
mod object;

pub use entry::EntryPurge;
pub use gone::GoneRows;
pub use object::ObjectDrop;

use onecdc_core::names::is_retired_name;
use sqlx::PgConnection;

use crate::schema::Schema;

/// An object's tables that exist, with those that 1C has dropped or that were set aside.
async fn all_tables(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &str,
) -> sqlx::Result<Vec<String>> {
    let listed = schema.rows::<(String, bool)>(
        "select object_full_name_en, coalesce(owner_name, object_full_name) = $1
         from @.onecdc_metadata_objects where object_full_name_en is not null",
    );
    let listed = listed.bind(object).fetch_all(&mut *connection).await?;
    let existing = sqlx::query_as::<_, (String, Option<String>)>(
        "select relname::text, obj_description(oid, 'pg_class') from pg_class
         where relnamespace = to_regnamespace(quote_ident($1)) and relkind in ('r', 'p') order by 1",
    );
    let existing = existing.bind(schema.name()).fetch_all(&mut *connection).await?;
    let names = schema.scalar::<String>(
        "select object_full_name from @.onecdc_metadata_objects
         where coalesce(owner_name, object_full_name) = $1",
    );
    let names_in_1c = names.bind(object).fetch_all(connection).await?;
    let is_its = |(table, comment): &(String, Option<String>)| {
        if let Some((_, is_own)) = listed.iter().find(|(name, _)| name == table) {
            return *is_own;
        }
        // Long names are cut, so tables of two objects can be set aside under like names.
        let origins = || listed.iter().filter(|(name, _)| is_retired_name(table, name));
        let is_commented_so = comment.as_ref().is_some_and(|it| names_in_1c.contains(it));
        origins().any(|it| it.1) && (origins().all(|it| it.1) || is_commented_so)
    };
    Ok(existing.into_iter().filter(is_its).map(|(table, _)| table).collect())
}
