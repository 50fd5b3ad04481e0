//! A folder of marts.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::handler::Handler;
use onecdc_core::{Error, Kind, Result};
use onecdc_sink_postgres::Database;
use onecdc_sink_postgres::extension::Images;
use parking_lot::Mutex;
use sqlx::AssertSqlSafe;

use crate::failure::Explain;
use crate::home::{Home, files};
use crate::{Mart, Status, indexes, refresh};

const OLDEST_SERVER: u32 = 15;
const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/marts_001.sql"), include_str!("../migrations/marts_002.sql")];
const TEND_AGAIN_AFTER: Duration = Duration::from_secs(30);
/// What is left of 63 bytes after the prefix of the schema behind it.
const MAX_SCHEMA_BYTES: usize = 56;

/// A folder in which `NAME.sql` defines the mart `marts.NAME`.
pub struct Marts {
    home: Arc<Home>,
    known: Mutex<BTreeMap<String, Arc<Mart>>>,
}

/// The settings of [`Marts`].
#[must_use]
pub struct MartsBuilder {
    folder: PathBuf,
    schema: String,
    connections: u32,
    creates_indexes: bool,
}

impl Marts {
    /// The marts in this folder.
    pub fn builder(folder: impl Into<PathBuf>) -> MartsBuilder {
        MartsBuilder {
            folder: folder.into(),
            schema: "marts".to_owned(),
            connections: 4,
            creates_indexes: true,
        }
    }

    /// The schema of their views.
    pub fn schema(&self) -> &str {
        &self.home.schema
    }

    /// The marts whose files are there now, by name. A mart stays the same object between calls.
    pub fn scan(&self) -> Result<Vec<Arc<Mart>>> {
        let (files, mut known) = (files(&self.home.folder)?, self.known.lock());
        known.retain(|name, mart| files.get(name).is_some_and(|paths| paths == mart.paths()));
        for (name, paths) in files {
            let new = |name: &String| Arc::new(Mart::new(self.home.clone(), name.clone(), paths));
            known.entry(name).or_insert_with_key(new);
        }
        Ok(known.values().cloned().collect())
    }

    /// The marts in tiers, each of which reads only those before it. Cycles come last.
    pub async fn in_order(&self) -> Result<Vec<Vec<Arc<Mart>>>> {
        let mut left = Vec::new();
        for mart in self.scan()? {
            left.push((mart.upstream().await, mart));
        }
        let mut tiers = Vec::new();
        while !left.is_empty() {
            let names: Vec<_> = left.iter().map(|(_, mart)| mart.short_name().to_owned()).collect();
            let is_free = |reads: &[String]| !reads.iter().any(|read| names.contains(read));
            let is_stuck = !left.iter().any(|(reads, _)| is_free(reads));
            let tier = left.extract_if(.., |(reads, _)| is_stuck || is_free(reads));
            tiers.push(tier.map(|(_, mart)| mart).collect());
        }
        Ok(tiers)
    }

    /// Hides from outputs the marts that hold what the rules no longer allow. Each mart does so itself when
    /// it runs: call this before outputs start, so that none comes first.
    pub async fn withhold_excluded(&self) -> Result<()> {
        for mart in self.in_order().await?.into_iter().flatten() {
            // Whatever else is wrong with it is reported when it runs.
            if let Err(error) = mart.revision().await
                && error.is_transient()
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// The marts that the database holds, whether or not they still have a file.
    pub async fn statuses(&self) -> Result<Vec<Status>> {
        // From the planner's figures, because measuring a table would wait for its build.
        let statuses = sqlx::query_as(self.home.database.sql(include_str!("statuses.sql")));
        statuses.bind(&self.home.schema).fetch_all(self.home.database.pool()).await.explain()
    }

    /// Drops a mart whose file is gone.
    pub async fn remove(&self, name: &str) -> Result<()> {
        let table = self.home.table(name);
        if let Some(paths) = files(&self.home.folder)?.get(name) {
            let problem = format!("{table} would only be built again");
            let remedy = format!("Delete {} first", paths[0].display());
            return Err(Error::new(Kind::Config, problem).with_remedy(remedy));
        }
        match refresh::remove(&self.home, name).await.map_err(|error| error.within(&table))? {
            true => {
                tracing::info!("{table} dropped");
                for reader in self.scan()? {
                    if reader.upstream().await.iter().any(|read| read == name) {
                        tracing::warn!(
                            "{} reads it, and keeps its old rows until it is back",
                            reader.name()
                        );
                    }
                }
                self.tend().await;
                Ok(())
            }
            false => Err(Error::new(Kind::Config, format!("there is no mart {table}"))),
        }
    }

    /// Creates the indexes that refreshes need, and removes the indexes and images that no mart needs
    /// any more. It blocks no writer. What fails is logged and makes this `false`: marts are right
    /// without it.
    pub async fn tend(&self) -> bool {
        let tend = async {
            let ended = self.end_needless_images().await;
            if self.home.creates_indexes {
                indexes::tend(&self.home).await.and(ended)
            } else {
                ended
            }
        };
        match tend.await {
            Ok(()) => return true,
            Err(error) if error.kind() == Kind::Stale => {
                tracing::debug!("the marts' indexes: {error}")
            }
            Err(error) if error.is_transient() => {
                tracing::info!("the marts' indexes and images must wait: {error}")
            }
            Err(error) => {
                tracing::warn!("the marts' indexes and images are not in order yet: {error}")
            }
        }
        false
    }

    async fn end_needless_images(&self) -> Result<()> {
        let (home, pool) = (&self.home, self.home.database.pool());
        home.find_readers().await?;
        let of_marts = "select name, images from @.onecdc_marts where schema_name = $1 and to_regclass(images) is not null";
        let of_marts =
            sqlx::query_as::<_, (String, String)>(home.database.sql(of_marts)).bind(&home.schema);
        for (mart, images) in of_marts.fetch_all(pool).await.explain()? {
            let delete = Images::delete(&images, &home.passed(&home.view(&mart)));
            sqlx::raw_sql(AssertSqlSafe(delete)).execute(pool).await.explain()?;
        }
        let followed = format!(
            "select jsonb_object_keys(positions) from ({}) as readers",
            home.readers.lock()
        );
        let followed: Vec<String> =
            sqlx::query_scalar(AssertSqlSafe(followed)).fetch_all(pool).await.explain()?;
        home.database.end_images_except(&followed).await
    }

    /// Calls [`Marts::tend`] now, after each build, and again after a failure.
    pub async fn keep_tending(&self) -> Infallible {
        loop {
            let (is_done, changed) = (self.tend().await, self.home.needs_changed.notified());
            let _ = tokio::time::timeout(
                if is_done { Duration::MAX } else { TEND_AGAIN_AFTER },
                changed,
            )
            .await;
        }
    }

    /// Says goodbye on every idle connection.
    pub async fn close(&self) {
        let closed = self.home.connections.close();
        let _ = tokio::time::timeout(Duration::from_secs(1), closed).await;
    }
}

impl MartsBuilder {
    /// The schema of the views: `marts` by default. Their tables are in `onecdc_` and that name.
    pub fn schema(self, schema: &str) -> Self {
        Self { schema: schema.to_owned(), ..self }
    }

    /// How many marts may refresh at once, each on a connection of its own: 4 by default.
    pub fn max_connections(self, connections: NonZeroU32) -> Self {
        Self { connections: connections.get(), ..self }
    }

    /// Whether [`Marts::tend`] creates and drops indexes, as it does by default.
    pub fn create_indexes(self, creates_indexes: bool) -> Self {
        Self { creates_indexes, ..self }
    }

    /// Checks the settings, with no database.
    pub fn check(&self) -> Result<()> {
        if !(1..=MAX_SCHEMA_BYTES).contains(&self.schema.len()) || self.schema.contains('\0') {
            let problem = format!("the schema of marts must have 1 to {MAX_SCHEMA_BYTES} bytes");
            return Err(Error::new(Kind::Config, problem));
        }
        files(&self.folder).map(drop)
    }

    /// Creates or migrates the table `onecdc_marts`.
    pub async fn open(self, database: &Database) -> Result<Marts> {
        self.check()?;
        let version = database.pool().acquire().await.explain()?.server_version_num();
        if let Some(version @ ..OLDEST_SERVER) = version.map(|number| number / 10_000) {
            let problem =
                format!("PostgreSQL {version} is too old: marts need {OLDEST_SERVER} or later");
            return Err(Error::new(Kind::Config, problem)
                .with_remedy("Upgrade the server, or remove [marts] from the settings"));
        }
        database.migrate("marts", MIGRATIONS).await?;
        let connections = refresh::connections(database.pool(), self.connections);
        let (Self { folder, schema, creates_indexes, .. }, needs_changed) =
            (self, tokio::sync::Notify::new());
        let home = Arc::new(Home {
            database: database.clone(),
            connections,
            folder,
            schema,
            creates_indexes,
            needs_changed,
            readers: Mutex::default(),
        });
        home.find_readers().await?;
        Ok(Marts { home, known: Mutex::default() })
    }
}
