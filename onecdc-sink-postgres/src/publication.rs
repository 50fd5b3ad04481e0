//! Tables with no primary key, in a database that has a publication.

use sqlx::PgExecutor;

/// The statement without which a publication would refuse updates and deletes in `table`, if one is
/// needed. `table` is a quoted name, and need not exist.
pub(crate) async fn missing_replica_identity(
    executor: impl PgExecutor<'_>,
    table: &str,
) -> sqlx::Result<Option<String>> {
    let lacks_identity = sqlx::query(
        "select from pg_class
         where oid = to_regclass($1) and relreplident = 'd' and exists (select from pg_publication)
            and not exists (select from pg_index where indrelid = pg_class.oid and indisprimary)",
    );
    let found = lacks_identity.bind(table).fetch_optional(executor).await?;
    Ok(found.map(|_| format!("alter table {table} replica identity full")))
}
