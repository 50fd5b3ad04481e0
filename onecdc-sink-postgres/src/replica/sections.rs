//! Tabular sections whose name a `hash` rule matches. Only columns are hashed, so they are stored
//! in the clear. The first release accepted such a rule, so it is a problem and is not refused.

use onecdc_core::Metadata;
use sqlx::PgConnection;

use crate::Replica;
use crate::schema::Schema;

/// Stands for the column in such a section's row of `onecdc_leftovers`.
const UNHASHED: &str = "*";

/// Notes those of `metadata`, whose tables have just been listed.
pub(crate) async fn note_unhashed(
    connection: &mut PgConnection,
    schema: &Schema,
    metadata: &Metadata,
) -> sqlx::Result<()> {
    let mut names = Vec::new();
    if let Some(rules) = &metadata.rules().personal {
        for object in metadata.objects() {
            let sections = object.tables.iter().skip(1);
            let unhashed = sections.filter(|it| rules.leaves_unhashed(&object.name, it));
            names.extend(unhashed.map(|section| section.name.as_str()));
        }
    }
    let forget = schema.query("delete from @.onecdc_leftovers where column_name = $1");
    forget.bind(UNHASHED).execute(&mut *connection).await?;
    let note = schema.query(
        "insert into @.onecdc_leftovers (schema_name, table_name, column_name, source)
         select $1, object_full_name_en, $2, '' from @.onecdc_metadata_objects
         where object_full_name = any($3)",
    );
    note.bind(schema.name()).bind(UNHASHED).bind(names).execute(connection).await.map(drop)
}

/// Says what to do about each that has a table.
pub(crate) async fn unhashed(replica: &Replica) -> sqlx::Result<Vec<String>> {
    let noted = replica.schema.scalar::<String>(
        "select owner_name || '.' || substr(object_full_name, length(owner_name) + 2)
         from @.onecdc_leftovers join @.onecdc_metadata_objects on object_full_name_en = table_name
         where column_name = $1 and to_regclass(format('%I.%I', schema_name, table_name)) is not null
         order by 1",
    );
    let problem = |section| {
        format!(
            "a `hash` rule matches the tabular section {section}, which is stored in the clear, \
             because only columns are hashed. Add {section}.COLUMN to `hash`, add the section to \
             `exclude`, or narrow the rule"
        )
    };
    Ok(noted.bind(UNHASHED).fetch_all(replica.pool()).await?.into_iter().map(problem).collect())
}
