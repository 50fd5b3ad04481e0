//! The rules for personal data and subconto, as they are stored with the tables.
//!
//! A process may replace only the rules that it found at its start. So the latest start wins, and
//! a process that was already running stands aside.

mod change;
mod extracts;
mod leftovers;
mod letters;
mod rewrite;

use std::sync::Arc;

use onecdc_core::rules::Rules;
use onecdc_core::{Error, Kind, Metadata, Result};
use parking_lot::Mutex;
use sqlx::PgConnection;

pub(crate) use leftovers::leftovers;

use crate::Replica;
use crate::failure::Explain;
use crate::replica::ledger::list_tables;
use crate::replica::lock::SchemaLock;
use crate::replica::versions;
use crate::schema::Schema;

/// What one process knows of its rules.
pub(crate) struct OwnRules {
    state: Mutex<State>,
    /// Or one task could take what another is just replacing for a later process's rules.
    adopting: tokio::sync::Mutex<()>,
}

struct State {
    /// `None` for a plain sink, which is never told.
    metadata: Option<Arc<Metadata>>,
    id: String,
    /// The stored rules that it may replace.
    replaceable: Option<String>,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Unknown,
    InForce,
    Superseded,
}

impl OwnRules {
    pub(crate) async fn open(connection: &mut PgConnection, schema: &Schema) -> sqlx::Result<Self> {
        let replaceable =
            schema.scalar("select rules from @.onecdc_source").fetch_one(connection).await?;
        let standing = Standing::Unknown;
        let state = State { metadata: None, id: String::new(), replaceable, standing };
        Ok(Self { state: state.into(), adopting: Default::default() })
    }

    pub(crate) fn use_metadata(&self, metadata: &Arc<Metadata>) {
        let mut state = self.state.lock();
        (state.metadata, state.id) = (Some(metadata.clone()), metadata.rules().id());
    }

    pub(crate) fn get(&self) -> Rules {
        let state = self.state.lock();
        state.metadata.as_ref().map(|metadata| metadata.rules().clone()).unwrap_or_default()
    }

    pub(crate) fn is_superseded(&self) -> bool {
        self.state.lock().standing == Standing::Superseded
    }

    /// Notes which rules are stored, and tells where that leaves ours.
    fn compare(&self, stored: Option<&str>) -> Standing {
        let mut state = self.state.lock();
        state.standing = if stored == Some(&state.id) {
            state.replaceable = Some(state.id.clone());
            Standing::InForce
        } else if stored == state.replaceable.as_deref() || state.metadata.is_none() {
            Standing::Unknown
        } else {
            Standing::Superseded
        };
        state.standing
    }
}

impl Replica {
    /// Keeps this process's handlers from its tables until the process has stored its rules.
    #[doc(hidden)]
    pub fn withhold_from_handlers(&self) {
        self.database.0.withheld_schemas.lock().insert(self.schema().to_owned());
    }

    /// For each write. The commit checks again, under the lock.
    pub(crate) async fn adopt_rules_once(&self) -> Result<()> {
        if self.rules.state.lock().standing == Standing::InForce && !self.has_versions_to_adopt() {
            return Ok(());
        }
        adopt(self).await.map_err(|error| self.stand_aside().err().unwrap_or(error))
    }

    /// Fails if it is known that other rules are stored, so that the work is given up.
    pub(crate) fn stand_aside(&self) -> Result<()> {
        if self.rules.is_superseded() { Err(superseded(Kind::Fenced)) } else { Ok(()) }
    }

    pub(crate) fn check_rules(&self, lock: &SchemaLock) -> Result<()> {
        self.rules.compare(lock.rules.as_deref());
        self.stand_aside()
    }
}

pub(crate) async fn adopt(replica: &Replica) -> Result<()> {
    let _turn = replica.rules.adopting.lock().await;
    let Some(metadata) = replica.rules.state.lock().metadata.clone() else { return Ok(()) };
    let stored = replica.schema.rows::<(Option<String>, bool)>(
        "select rules, is_listed or metadata_version <> $1 from @.onecdc_source",
    );
    let stored = stored.bind(metadata.version().0).fetch_one(replica.pool());
    let (stored, is_listed) = stored.await.explain()?;
    match replica.rules.compare(stored.as_deref()) {
        Standing::InForce if is_listed => {}
        Standing::Superseded => return Err(superseded(Kind::Config)),
        _ => store(replica, &metadata).await?,
    }
    versions::adopt(replica, &metadata).await?;
    replica.database.0.withheld_schemas.lock().remove(replica.schema());
    Ok(())
}

async fn store(replica: &Replica, metadata: &Metadata) -> Result<()> {
    let (mut transaction, lock) = replica.lock().await.explain()?;
    match replica.rules.compare(lock.rules.as_deref()) {
        Standing::Superseded => return Err(superseded(Kind::Config)),
        Standing::Unknown => {
            change::apply(&mut transaction, replica, &lock, metadata.rules()).await?
        }
        Standing::InForce => {}
    }
    let is_listed = lock.metadata_version == Some(metadata.version().0);
    if is_listed {
        // If they were listed, only the rules can have changed what is visible.
        let changed_at = (!lock.is_listed).then_some(lock.stamp);
        list_tables(&mut transaction, replica, metadata, changed_at).await.explain()?;
    }
    let id = metadata.rules().id();
    let store = replica.schema.query("update @.onecdc_source set rules = $1, is_listed = $2");
    store.bind(&id).bind(is_listed).execute(&mut *transaction).await.explain()?;
    transaction.commit().await.explain()?;
    replica.rules.compare(Some(&id));
    Ok(())
}

/// Fails unless the replica of `source` has the rules `id`, which then stay until the commit.
pub(crate) async fn hold_rules(
    transaction: &mut PgConnection,
    queue: &Schema,
    source: &str,
    id: &str,
) -> Result<()> {
    let schema =
        queue.scalar::<String>("select schema_name from @.onecdc_source_names where name = $1");
    let Some(schema) = schema.bind(source).fetch_optional(&mut *transaction).await.explain()?
    else {
        return Ok(());
    };
    let stored = Schema::new(&schema)?.scalar("select rules from @.onecdc_source for share");
    let stored: Option<String> = stored.fetch_one(transaction).await.explain()?;
    if stored.as_deref() == Some(id) { Ok(()) } else { Err(superseded(Kind::Fenced)) }
}

fn superseded(kind: Kind) -> Error {
    let problem = "a process that started later has stored other rules for `exclude`, `hash`, \
                   `hash_key`, `subconto` or `include`, so this one stands aside";
    Error::new(kind, problem)
        .with_remedy("Restart it with the new settings, or run `onecdc settings reload`")
}
