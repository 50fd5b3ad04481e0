//! Personal data that was stored before its rule, and is still there.

use onecdc_query::sql::qualified;
use sqlx::AssertSqlSafe;

use super::rewrite::HASH;
use crate::Replica;
use crate::schema::{identifier, literal};

/// Says where each is, with the statement that removes it.
pub(crate) async fn leftovers(replica: &Replica) -> sqlx::Result<Vec<String>> {
    let noted = replica.schema.rows::<(String, String, String, String, Option<i64>)>(
        "select schema_name, table_name, column_name, source, last_run
         from @.onecdc_leftovers, to_regclass(format('%I.%I', schema_name, table_name)) as found
         where found is not null and last_run is distinct from 0 and (
            column_name = ''
            or exists (select from pg_attribute where attrelid = found and attname = column_name)
         )
         order by 1, 2, 3",
    );
    let mut found = Vec::new();
    for (schema, name, column, source, last_run) in noted.fetch_all(replica.pool()).await? {
        let (table, quoted) = (qualified(&schema, &name), identifier(&column));
        let statement = match last_run {
            None if column.is_empty() => format!("drop table {table}"),
            None => format!("alter table {table} drop {quoted}"),
            Some(last_run) => {
                let rows = format!("source = {} and run_id <= {last_run}", literal(&source));
                let clear = format!(
                    "select pg_typeof({quoted}) = 'uuid'::regtype from {table}
                     where {rows} and {quoted}::text !~ {HASH} limit 1"
                );
                let clear = sqlx::query_scalar(AssertSqlSafe(clear)).persistent(false);
                let Some(are_guids) = clear.fetch_optional(replica.pool()).await? else {
                    // The search can be long, so it is not made again.
                    let settle = replica.schema.query(
                        "update @.onecdc_leftovers set last_run = 0
                         where (schema_name, table_name, column_name, source) = ($1, $2, $3, $4)",
                    );
                    let settle = settle.bind(schema).bind(name).bind(column).bind(source);
                    settle.execute(replica.pool()).await?;
                    continue;
                };
                let erase = format!("update {table} set {quoted} = null where {rows}");
                // The first release did not note what it hashed, and a hashed GUID is a GUID.
                if are_guids {
                    let (noted, key) =
                        (replica.schema.qualify("onecdc_leftovers"), [&name, &column]);
                    let key = key.map(|part| literal(part)).join(", ");
                    found.push(format!(
                        "{table} may hold GUIDs from before their rule, up to run {last_run}. If the \
                         rule is older than those runs, run: update {noted} set last_run = 0 where \
                         (table_name, column_name) = ({key});\nOtherwise, run: {erase};"
                    ));
                    continue;
                }
                erase
            }
        };
        found.push(format!(
            "{table} may still hold values that the settings now keep out. To remove them, run: {statement};"
        ));
    }
    Ok(found)
}
