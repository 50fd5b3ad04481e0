//! Keeps the views and functions of `onecdc-query` in line with the replicas.
//!
//! It never takes a schema's write lock, and holds a table only for one short statement, so the
//! feed does not wait for it.

mod keeper;

use std::sync::Arc;

use onecdc_core::{Error, Kind, Metadata, Result, Version};
use onecdc_query::{Claim, Model, Prefix, ViewSource, Views};
use uuid::Uuid;

use crate::database::migrations::Component;
use crate::failure::Explain;
use crate::{Database, Replica};
use keeper::Keeper;

const VIEWS: Component =
    Component { name: "views", scripts: &[include_str!("../../migrations/views_001.sql")] };

/// The first that has functions in `BEGIN ATOMIC`.
const OLDEST_SERVER: u32 = 14;

/// One set of views, and its sources.
#[derive(Clone)]
pub struct ViewSet {
    /// The owner of its notices, such as `views.main`.
    pub name: String,
    /// What goes before the names of its schemas.
    pub prefix: Prefix,
    /// Each source's name, its replica, and its `$metadata` if that is stored.
    pub sources: Vec<(String, Replica, Option<Arc<Metadata>>)>,
    /// A source and an object of it that is about to be dropped, and so must be in no view.
    pub dropped: Option<(String, String)>,
}

impl Replica {
    /// The version of the stored `$metadata`, and a text that changes whenever views over this
    /// replica may have to.
    #[doc(hidden)]
    pub async fn signature(&self) -> Result<(Option<Version>, String)> {
        let read = self.schema.rows::<(Option<Uuid>, String)>(include_str!("signature.sql"));
        let (version, tables) = read.bind(self.schema()).fetch_one(self.pool()).await.explain()?;
        Ok((version.map(Version), tables))
    }
}

#[doc(hidden)]
impl Database {
    /// Fails if the server is too old for views.
    pub async fn check_views(&self) -> Result<()> {
        let version = self.pool().acquire().await.explain()?.server_version_num();
        if let Some(version @ ..OLDEST_SERVER) = version.map(|number| number / 10_000) {
            let problem =
                format!("PostgreSQL {version} is too old: views need {OLDEST_SERVER} or later");
            return Err(Error::new(Kind::Config, problem)
                .with_remedy("Upgrade the server, or remove [views] from the settings"));
        }
        Ok(())
    }

    /// A text that changes when somebody drops a view or a function of a set.
    pub async fn views_signature(&self, prefix: &Prefix) -> Result<String> {
        let read = sqlx::query_scalar(
            "with own as (
                select objoid from pg_description join pg_namespace on pg_namespace.oid = objoid
                where classoid = 'pg_namespace'::regclass and description = $1
             )
             select concat_ws(
                ' ', (select sum(oid::bigint) from pg_class where relnamespace in (table own)),
                (select sum(oid::bigint) from pg_proc where pronamespace in (table own))
             )",
        );
        read.bind(self.schema_comment(prefix)).fetch_one(self.pool()).await.explain()
    }

    /// What the set must have now, and the models that it is made of. It creates none of that.
    pub async fn plan_views(&self, set: &ViewSet) -> Result<(Vec<ViewSource>, Views)> {
        self.migrate_component(&VIEWS).await?;
        let claims = self
            .queue()
            .rows("select scope, subject, name from @.onecdc_view_names where prefix = $1");
        let claims = claims.bind(set.prefix.as_str()).fetch_all(self.pool()).await.explain()?;
        let claims = claims
            .into_iter()
            .map(|(scope, subject, name)| Claim { scope, subject, name })
            .collect();
        let mut sources = Vec::new();
        for (name, replica, metadata) in &set.sources {
            let mut stored = replica.stored_tables().await?;
            if let Some((source, object)) = &set.dropped
                && source == name
                && let Some(object) = metadata.as_ref().and_then(|it| it.object(object))
            {
                for table in &object.tables {
                    stored.tables.remove(&table.name);
                }
            }
            sources.push((name.clone(), metadata.clone(), stored));
        }
        let prefix = set.prefix.clone();
        let plan = move || {
            let sources =
                Vec::from_iter(sources.into_iter().map(|(name, metadata, stored)| ViewSource {
                    name,
                    is_known: metadata.is_some(),
                    model: Model::new(metadata.unwrap_or_default(), &stored),
                }));
            let views = Views::new(&prefix, &sources, claims);
            (sources, views)
        };
        tokio::task::spawn_blocking(plan)
            .await
            .map_err(|error| Error::new(Kind::Failed, error.to_string()))
    }

    /// Creates, replaces and drops what it must. Gives what failed, which holds up nothing else.
    /// What needs a person also becomes a notice.
    pub async fn keep_views(&self, set: &ViewSet) -> Result<Vec<Error>> {
        let mut keeper = Keeper::open(self, set).await?;
        let (_, views) = self.plan_views(set).await?;
        let errors = keeper.apply(views).await.explain()?;
        let mut notices = keeper.outdated().await.explain()?;
        let lasting = errors.iter().filter(|error| !error.is_transient() && set.dropped.is_none());
        notices.extend(lasting.map(|error| (error.message().to_owned(), error.to_string())));
        for subject in self.notice_subjects(&set.name).await? {
            if notices.iter().all(|notice| notice.0 != subject) {
                self.set_notice(&set.name, &subject, None).await?;
            }
        }
        for (subject, message) in &notices {
            self.set_notice(&set.name, subject, Some(message)).await?;
        }
        keeper.close().await;
        Ok(errors)
    }

    /// Tells a set's schemas from other people's, also after a dump is restored.
    fn schema_comment(&self, prefix: &Prefix) -> String {
        let (queue, prefix) = (self.queue().name(), prefix.as_str());
        format!(
            "Made by onecdc, whose queue is in {queue}, for the prefix '{prefix}'. Keep this comment"
        )
    }
}
