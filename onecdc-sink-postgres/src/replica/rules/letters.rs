//! The XML of dead letters, which can hold properties that `$metadata` has never declared.

use onecdc_core::rules::{Rules, Treatment};
use sqlx::PgConnection;

use crate::schema::Schema;

/// Clears the XML of an object's letters, if any of it names something that the rules take.
pub(super) async fn clear_undeclared(
    connection: &mut PgConnection,
    schema: &Schema,
    rules: &Rules,
) -> sqlx::Result<()> {
    let Some(personal) = &rules.personal else { return Ok(()) };
    // Each opening tag, and the row that follows it if it is a section's.
    let named = schema.rows::<(String, Vec<String>, Vec<String>)>(
        r"select object, array_agg(distinct tag[1]),
            coalesce(array_agg(distinct tag[1]) filter (where tag[2] is not null), '{}')
          from @.onecdc_dead_letters,
            regexp_matches(xml, '<(?:\w+:)?([^\s<>/:]+)[^<]*(<(?:\w+:)?element)?', 'g') as tag
          group by object",
    );
    let mut objects = Vec::new();
    for (object, names, sections) in named.fetch_all(&mut *connection).await? {
        let sections = sections.iter().map(|section| format!("{object}_{section}"));
        let is_taken = |table: String| {
            let is_kept =
                |name: &String| matches!(personal.treatment(&table, name, false), Treatment::Kept);
            personal.excludes(&object, &table) || !names.iter().all(is_kept)
        };
        if sections.chain([object.clone()]).any(is_taken) {
            objects.push(object);
        }
    }
    let clear = schema.query("update @.onecdc_dead_letters set xml = null where object = any($1)");
    clear.bind(objects).execute(connection).await.map(drop)
}
