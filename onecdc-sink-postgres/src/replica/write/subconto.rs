//! Postings store each subconto under the name of its kind, which the configuration can change.

use sea_query::PostgresQueryBuilder as Postgres;
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::merge::Work;
use crate::replica::ledger::objects::doubt;
use crate::schema::{Schema, identifier};

/// Puts a register in doubt if this write takes away a name under which it has stored subconto.
/// The postings tell that themselves, so no chart of accounts need be replicated.
pub(super) async fn doubt_if_renamed(
    connection: &mut PgConnection,
    schema: &Schema,
    work: &[Work<'_>],
) -> sqlx::Result<()> {
    let mut former_names = Vec::<String>::new();
    for Work { merge, .. } in work.iter().filter(|table| table.unmade.is_none()) {
        let chart = merge.target.declared;
        if chart.name.starts_with("ChartOfCharacteristicTypes_")
            && let Some(name) = chart.position("PredefinedDataName")
        {
            let former = AssertSqlSafe(merge.replaced_values(name).to_string(Postgres));
            for row in sqlx::raw_sql(former).fetch_all(&mut *connection).await? {
                former_names.push(row.try_get(0)?);
            }
        }
    }
    if former_names.is_empty() {
        return Ok(());
    }
    let registers = schema.rows::<(String, String, Vec<String>)>(
        "select object_full_name, object_full_name_en, array_agg(attname::text)
         from @.onecdc_metadata_objects
         join @.onecdc_name_claims on scope = 'field:' || object_full_name and fields ? source_name
         join pg_attribute on attname = identifier::name
            and attrelid = to_regclass(quote_ident($1) || '.' || quote_ident(object_full_name_en))
         where object_type = 'AccountingRegister'
            and source_name in ('ExtDimensionsDr', 'ExtDimensionsCr', 'ExtDimensions')
            and (hashed_columns ? identifier) is not true
         group by 1, 2",
    );
    for (register, table, sides) in
        registers.bind(schema.name()).fetch_all(&mut *connection).await?
    {
        let uses =
            sides.iter().map(|side| format!("posting.{}::jsonb ? kind.name", identifier(side)));
        let used = sqlx::query_scalar::<_, String>(AssertSqlSafe(format!(
            "select kind.name from {} as posting join unnest($1::text[]) as kind (name) on {} limit 1",
            schema.qualify(&table),
            Vec::from_iter(uses).join(" or "),
        )));
        let used = used.bind(&former_names).fetch_optional(&mut *connection).await?;
        let Some(name) = used else { continue };
        let cause = format!("the kind of subconto {name} has another name now");
        doubt(&mut *connection, schema, Some(&register), &cause).await?;
    }
    Ok(())
}
