//! One source's schema. Each of these modules uses only those before it: `lock`, `entries`,
//! `document_types`, `images`, `followed`, `versions`, `retention`, `tables`, `entry_name`, `purged`,
//! `movements`, `ledger`, `stored`, `inventory`, `rules`, `write`, `traits`,
//! `history` and `erasure`.

pub(crate) mod conflicts;
pub(crate) mod dead_letters;
mod document_types;
mod entries;
pub(crate) mod entry_name;
pub(crate) mod erasure;
pub(crate) mod followed;
pub(crate) mod history;
mod images;
mod inventory;
pub(crate) mod ledger;
mod lock;
mod movements;
mod purged;
mod retention;
pub(crate) mod rules;
mod sections;
pub(crate) mod status;
mod stored;
mod tables;
mod traits;
mod versions;
mod write;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use onecdc_core::{Object, Result};
use onecdc_sql::Target;
use sqlx::{Postgres, Transaction};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::Database;
use crate::database::migrations::{self, Component};
use crate::failure::Explain;
use crate::schema::Schema;
use rules::OwnRules;
use tables::{Extent, StoredObject};

type Time = chrono::DateTime<chrono::Utc>;

const REPLICA: Component = Component {
    name: "replica",
    scripts: &[
        include_str!("../../migrations/replica_001.sql"),
        include_str!("../../migrations/replica_002.sql"),
    ],
};
const VERSIONS: Component =
    Component { name: "versions", scripts: &[include_str!("../../migrations/versions_001.sql")] };
const QUERY: Component =
    Component { name: "query", scripts: &[include_str!("../../migrations/query_001.sql")] };
const PYTHON: Component =
    Component { name: "python", scripts: &[include_str!("../../migrations/python_001.sql")] };

/// The schema that holds one source's tables and ledger. Clones are the same replica.
#[derive(Clone)]
pub struct Replica {
    pub(crate) database: Database,
    pub(crate) schema: Schema,
    /// The address of a base whose replica this was, and which may hand it to another address.
    pub(crate) moved_from: Option<Arc<str>>,
    pub(crate) rules: Arc<OwnRules>,
    /// `None` leaves versions as they are.
    versions: Option<Arc<versions::OwnSettings>>,
    pub(crate) prepared: Arc<Mutex<HashMap<String, Arc<StoredObject>>>>,
    pruned_at: Arc<Mutex<Option<Instant>>>,
    /// The nodes that another process held at the last look.
    held_elsewhere: Arc<parking_lot::Mutex<HashSet<Uuid>>>,
}

impl Replica {
    /// Creates or migrates the service tables of `schema`, which the Python `onecdc` may have made.
    pub async fn open(database: &Database, schema: &str) -> Result<Self> {
        let schema = Schema::new(schema)?;
        let mut connection = database.pool().acquire().await.explain()?;
        for component in [&REPLICA, &VERSIONS, &QUERY, &PYTHON] {
            migrations::apply(&mut connection, &schema, component).await?;
        }
        let rules = Arc::new(OwnRules::open(&mut connection, &schema).await.explain()?);
        Ok(Self {
            database: database.clone(),
            schema,
            moved_from: None,
            rules,
            versions: None,
            prepared: Arc::default(),
            pruned_at: Arc::default(),
            held_elsewhere: Arc::default(),
        })
    }

    /// Says that the base used to be at this
    /// [address](onecdc_core::ChangeSource::address), so that it may keep its replica.
    #[must_use]
    pub fn moved_from(self, address: &str) -> Self {
        Self { moved_from: Some(address.into()), ..self }
    }

    pub(crate) fn restamps_loaded_rows_of(&self, table: &Target) -> bool {
        let restamped = self.database.0.restamped.lock();
        let is_named = |name| restamped.iter().any(|it| it.matches(self.schema(), name));
        is_named(table.name) || is_named(&table.declared.name)
    }

    /// The schema's name.
    pub fn schema(&self) -> &str {
        self.schema.name()
    }

    pub(crate) fn pool(&self) -> &sqlx::PgPool {
        self.database.pool()
    }

    /// A transaction that only reads, and sees all as of one commit.
    async fn snapshot(&self) -> Result<Transaction<'static, Postgres>> {
        self.pool().begin_with("begin isolation level repeatable read read only").await.explain()
    }

    /// The object's tables, which it creates or alters if they must be.
    pub(crate) async fn stored(
        &self,
        object: &Arc<Object>,
        extent: Extent,
    ) -> Result<Arc<StoredObject>> {
        match self.known(object).await {
            Some(known) => Ok(known),
            None => self.prepare_anew(object, extent).await,
        }
    }

    pub(crate) async fn known(&self, object: &Arc<Object>) -> Option<Arc<StoredObject>> {
        let known = self.prepared.lock().await.get(&object.name).cloned();
        known.filter(|known| known.object == *object)
    }

    async fn prepare_anew(
        &self,
        object: &Arc<Object>,
        extent: Extent,
    ) -> Result<Arc<StoredObject>> {
        self.adopt_rules_once().await?;
        let prepared = tables::prepare(self, object, extent).await;
        let prepared = Arc::new(prepared.map_err(|error| error.about(&object.name))?);
        if prepared.extent == Extent::Whole {
            self.prepared.lock().await.insert(object.name.clone(), prepared.clone());
        }
        Ok(prepared)
    }

    /// Makes the next write look at the tables afresh.
    pub(crate) async fn forget_tables(&self) {
        self.prepared.lock().await.clear();
    }
}
