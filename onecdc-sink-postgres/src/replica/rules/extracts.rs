//! What extracts stored before a rule. It is history that 1C cannot give again, so it is left to a
//! person.

use std::collections::HashMap;

use onecdc_core::names::preferred_table_name;
use onecdc_core::rules::{Rules, Treatment};
use serde_json::json;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::Replica;

/// Notes the columns of this source's extracts that the rules take. A column that is already
/// noted keeps its last run: later ones were under a rule.
pub(super) async fn note_leftovers(
    connection: &mut PgConnection,
    replica: &Replica,
    rules: &Rules,
) -> sqlx::Result<()> {
    // Any column of a rule's result can come from any column that it has read.
    let extracted = replica
        .database
        .queue()
        .rows::<(String, String, String, String, String, String, i64)>(
        "select source, coalesce(read ->> 0, arguments #>> '{query,set}'), schema_name, table_name,
            coalesce(read ->> 1, source_name), identifier, max(run_id)
         from @.onecdc_jobs join @.onecdc_extract_columns
            on schema_name = arguments #>> '{target,schema}'
                and table_name = arguments #>> '{target,table}'
         left join jsonb_array_elements(progress -> 'read') as read on true
         where kind = 'extract' and row_count > 0
            and (progress -> 'hashed' ? source_name) is not true
            and source in (select name from @.onecdc_source_names where schema_name = $1)
         group by 1, 2, 3, 4, 5, 6",
    );
    let tables = listed_tables(connection, replica).await?;
    let mut taken = Vec::new();
    for (source, query, schema, table, field, column, last_run) in
        extracted.bind(replica.schema()).fetch_all(&mut *connection).await?
    {
        let origin = query.split('/').next().unwrap_or_default().trim_end_matches("_RecordType");
        let (origin, is_excluded) = match tables.get(&origin.to_lowercase()) {
            Some((name, object)) => (name.as_str(), rules.excludes(object, name)),
            None => (origin, possible_objects(origin).any(|it| rules.excludes(it, origin))),
        };
        let treatment = rules.treatment(origin, &field, query.contains('/'));
        if is_excluded || !matches!(treatment, Treatment::Kept) {
            taken.extend([format!("{table}_history"), table].map(|table| {
                json!({
                    "schema_name": schema, "table_name": table, "column_name": column,
                    "source": source, "last_run": last_run,
                })
            }));
        }
    }
    let note = replica.schema.query(
        "with taken as (
            select schema_name, table_name, column_name, source, max(last_run) as last_run
            from jsonb_populate_recordset(null::@.onecdc_leftovers, $1) group by 1, 2, 3, 4
         ), freed as (
            delete from @.onecdc_leftovers
            where source <> '' and (schema_name, table_name, column_name, source) not in (
                select schema_name, table_name, column_name, source from taken
            )
         )
         insert into @.onecdc_leftovers table taken on conflict do nothing",
    );
    note.bind(Json(taken)).execute(connection).await.map(drop)
}

/// Each table's name in 1C and its object, by the names that a `query` can give it, in lower case.
async fn listed_tables(
    connection: &mut PgConnection,
    replica: &Replica,
) -> sqlx::Result<HashMap<String, (String, String)>> {
    let listed = replica.schema.rows::<(String, String)>(
        "select object_full_name, coalesce(owner_name, object_full_name)
         from @.onecdc_metadata_objects",
    );
    let listed = listed.fetch_all(connection).await?;
    let in_latin = listed.iter().map(|it| (preferred_table_name(&it.0).to_lowercase(), it.clone()));
    Ok(in_latin.chain(listed.iter().map(|it| (it.0.to_lowercase(), it.clone()))).collect())
}

/// An extract can read what `include` keeps out of the ledger. Only its name then tells whose
/// section it may be.
fn possible_objects(table: &str) -> impl Iterator<Item = &str> {
    table.match_indices('_').skip(1).map(|(at, _)| &table[..at]).chain([table])
}
