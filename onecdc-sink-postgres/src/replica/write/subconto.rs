//! Postings store each subconto under the name of its kind, which the configuration can change.

use sea_query::PostgresQueryBuilder as Postgres;
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::merge::Work;
use crate::schema::Schema;

/// Puts the registers with subconto in doubt if this write takes a kind's name away.
pub(super) async fn doubt_if_renamed(
    connection: &mut PgConnection,
    schema: &Schema,
    work: &[Work<'_>],
) -> sqlx::Result<()> {
    for Work { merge, .. } in work {
        let chart = merge.target.declared;
        // `$metadata` need not say which chart holds the kinds.
        let holds_kinds =
            chart.name.strip_prefix("ChartOfCharacteristicTypes_").is_some_and(|name| {
                ["субконто", "dimension"].iter().any(|word| name.to_lowercase().contains(word))
            });
        let Some(name) = chart.position("PredefinedDataName").filter(|_| holds_kinds) else {
            continue;
        };
        let former = sqlx::raw_sql(AssertSqlSafe(merge.replaced_values(name).to_string(Postgres)));
        let Some(former) = former.fetch_all(&mut *connection).await?.pop() else { continue };
        let doubt = schema.query(
            "update @.onecdc_metadata_objects
             set doubt = format('the kind of subconto %s has another name now', $1::text), doubted_at = null
             where declaration is not null and object_type = 'AccountingRegister'
                and fields ?| array['ExtDimensionsDr', 'ExtDimensions']",
        );
        doubt.bind(former.try_get::<String, _>(0)?).execute(&mut *connection).await?;
    }
    Ok(())
}
