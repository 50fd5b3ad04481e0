//! `keep_versions` and `keep_versions_for`. They are stored, so that every process follows the same
//! ones: those of the latest start.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use onecdc_core::{Error, Kind, Metadata, Pattern, Result};
use sqlx::PgConnection;

use super::{Time, Versioned, view_schema};
use crate::Replica;
use crate::failure::Explain;
use crate::schema::Schema;
use crate::sql::run;

/// What one process was told.
pub(crate) struct OwnSettings {
    objects: Vec<Pattern>,
    keep_for: Option<Duration>,
    are_stored: AtomicBool,
}

impl Replica {
    /// Keeps the versions of these objects and of no others, each for `keep_for` after it was
    /// replaced, or for ever. It takes effect with the first write. Without this call, the replica
    /// goes on as it was last told.
    #[must_use]
    pub fn keep_versions(self, objects: Vec<Pattern>, keep_for: Option<Duration>) -> Self {
        let own = OwnSettings { objects, keep_for, are_stored: AtomicBool::new(false) };
        Self { versions: Some(Arc::new(own)), ..self }
    }

    pub(crate) fn has_versions_to_adopt(&self) -> bool {
        self.versions.as_ref().is_some_and(|own| !own.are_stored.load(Relaxed))
    }
}

/// Stores this process's settings, once.
pub(crate) async fn adopt(replica: &Replica, metadata: &Metadata) -> Result<()> {
    let Some(own) = replica.versions.as_deref().filter(|_| replica.has_versions_to_adopt()) else {
        return Ok(());
    };
    let texts = Vec::from_iter(own.objects.iter().map(Pattern::to_string));
    let seconds = own.keep_for.map(|length| length.as_secs_f64());
    let are_same = replica.schema.scalar::<bool>(
        "select keep_versions = $1 and keep_versions_for is not distinct from make_interval(secs => $2)
         from @.onecdc_source",
    );
    if !are_same.bind(&texts).bind(seconds).fetch_one(replica.pool()).await.explain()? {
        let wanted = own.choose(replica, metadata).await?;
        store(replica, (&texts, seconds), &wanted).await.explain()?;
    }
    if !own.objects.is_empty() {
        ask_for_repairs(replica).await.explain()?;
    }
    own.are_stored.store(true, Relaxed);
    Ok(())
}

/// An object is prepared again if a person has dropped a part of its versions.
async fn ask_for_repairs(replica: &Replica) -> sqlx::Result<()> {
    let mut connection = replica.pool().acquire().await?;
    let mut listed = Versioned::list(&mut connection, &replica.schema, None).await?;
    listed.retain(|versioned| versioned.started_at.is_some() && !versioned.is_intact);
    let damaged = Vec::from_iter(listed.into_iter().map(|versioned| versioned.table));
    let ask = replica.schema.query(
        "update @.onecdc_metadata_objects set is_outdated = true
         where object_full_name_en = any ($1) and declaration is not null",
    );
    ask.bind(damaged).execute(&mut *connection).await.map(drop)
}

impl OwnSettings {
    /// The objects that they name, published now or earlier. Fails if they cannot be honoured.
    async fn choose(&self, replica: &Replica, metadata: &Metadata) -> Result<Vec<String>> {
        let wrong = |problem| Error::new(Kind::Config, format!("keep_versions: {problem}"));
        if !self.objects.is_empty() {
            let views = view_schema(&replica.schema);
            Schema::new(&views).map_err(|error| wrong(error.message().to_owned()))?;
            let may_create = sqlx::query_scalar::<_, bool>(
                "select coalesce(
                    has_schema_privilege(to_regnamespace(quote_ident($1)), 'create'),
                    has_database_privilege(current_database(), 'create')
                 )",
            );
            if !may_create.bind(&views).fetch_one(replica.pool()).await.explain()? {
                return Err(wrong(format!("the database's user may not create views in {views}"))
                    .with_remedy("Create that schema, and make the user its owner"));
            }
        }
        let listed = replica.schema.scalar::<String>(
            "select owner_name from @.onecdc_metadata_objects where owner_name = object_full_name",
        );
        let mut known = listed.fetch_all(replica.pool()).await.explain()?;
        known.extend(metadata.objects().iter().map(|object| object.name.clone()));
        let kept = replica.schema.scalar::<String>(
            "select distinct object from @.onecdc_versions where started_at is not null",
        );
        let kept = kept.fetch_all(replica.pool()).await.explain()?;
        let ended = kept.iter().find(|name| !self.objects.iter().any(|it| it.matches_object(name)));
        for pattern in &self.objects {
            match known.iter().any(|name| pattern.matches_object(name)) {
                true => {}
                false if pattern.is_literal() => {
                    return Err(wrong(format!("the base has no object {pattern}")).with_remedy(
                        "`onecdc objects` lists them. If only some bases have it, end the name with *",
                    ));
                }
                false => match ended {
                    Some(name) => {
                        return Err(wrong(format!(
                            "no object matches {pattern}, and the versions of {name} would end"
                        ))
                        .with_remedy("Correct the pattern, or take it out"));
                    }
                    None => tracing::warn!("keep_versions: no object matches {pattern}"),
                },
            }
        }
        known.retain(|name| self.objects.iter().any(|pattern| pattern.matches_object(name)));
        Ok(known)
    }
}

/// Versions start when their object is next prepared, which comes before any write to it.
async fn store(
    replica: &Replica,
    (patterns, seconds): (&[String], Option<f64>),
    wanted: &[String],
) -> sqlx::Result<()> {
    let schema = &replica.schema;
    let (mut transaction, lock) = replica.lock().await?;
    // Behind a long reader, dropping a trigger would hold up every commit.
    run(&mut transaction, "set local lock_timeout = '5s'").await?;
    let store = schema.query(
        "with outdated as (
            update @.onecdc_metadata_objects set is_outdated = true
            where owner_name = any ($4) and (declaration is not null or is_adopted)
         )
         update @.onecdc_source
         set keep_versions = $1, keep_versions_for = make_interval(secs => $2), keep_versions_stamp = $3",
    );
    let store = store.bind(patterns).bind(seconds).bind(lock.stamp).bind(wanted);
    store.execute(&mut *transaction).await?;
    for mut versioned in Versioned::list(&mut transaction, schema, None).await? {
        if !wanted.contains(&versioned.object) {
            versioned.stop(&mut transaction, lock.stamp).await?;
        }
    }
    transaction.commit().await
}

/// If the stored settings name `object`, the stamp at which they were stored.
pub(super) async fn wanted_since(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &str,
) -> sqlx::Result<Option<Time>> {
    let stored = schema.rows::<(Vec<String>, Option<Time>)>(
        "select keep_versions, keep_versions_stamp from @.onecdc_source",
    );
    let (patterns, stamp) = stored.fetch_one(connection).await?;
    let names_it =
        |text: &String| text.parse::<Pattern>().is_ok_and(|it| it.matches_object(object));
    Ok(stamp.filter(|_| patterns.iter().any(names_it)))
}

/// Deletes the versions that have outlived `keep_versions_for`.
pub(crate) async fn trim(replica: &Replica) -> sqlx::Result<()> {
    let mut connection = replica.pool().acquire().await?;
    let horizon = replica.schema.scalar("select now() - keep_versions_for from @.onecdc_source");
    let Some(horizon): Option<Time> = horizon.fetch_one(&mut *connection).await? else {
        return Ok(());
    };
    for versioned in Versioned::list(&mut connection, &replica.schema, None).await? {
        // First, so that no reader takes a part of an earlier moment for the whole.
        let advance = replica.schema.query(
            "update @.onecdc_versions set complete_since = greatest(complete_since, $2)
             where table_name = $1",
        );
        advance.bind(&versioned.table).bind(horizon).execute(&mut *connection).await?;
        if versioned.images().state(&mut connection).await?.has_storage {
            versioned.images().trim(&mut connection, horizon).await?;
        }
    }
    Ok(())
}
