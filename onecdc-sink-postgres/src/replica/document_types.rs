//! `onecdc_document_types`, which tells a recorder's namesake from its former name.

use chrono::{DateTime, Utc};
use onecdc_core::Metadata;
use onecdc_core::namesakes::DocumentTypes;
use sqlx::PgConnection;

use crate::schema::Schema;

/// Under the write lock. Until rules are stored, the tables may be an older release's or Python's,
/// which claimed a type's name when they first saw it.
pub(super) async fn store(
    connection: &mut PgConnection,
    schema: &Schema,
    metadata: &Metadata,
) -> sqlx::Result<()> {
    let store = schema.query(
        "with withdrawn as (delete from @.onecdc_document_types where name <> all ($1))
         insert into @.onecdc_document_types
         select name, case when rules is null then coalesce(claimed_at, 'epoch') else stamp end
         from @.onecdc_source, unnest($1) as name
         left join @.onecdc_name_claims on (scope, source_name) = ('object', name)
         on conflict do nothing",
    );
    store.bind(metadata.document_types()).execute(connection).await.map(drop)
}

pub(super) async fn read(
    connection: &mut PgConnection,
    schema: &Schema,
) -> sqlx::Result<DocumentTypes> {
    let types = schema.rows::<(String, DateTime<Utc>)>("table @.onecdc_document_types");
    let types = types.fetch_all(connection).await?;
    Ok(types.into_iter().map(|(name, since)| (name, since.into())).collect())
}
