//! How a replica stands, as operators see it.

use chrono::{DateTime, Utc};
use onecdc_core::Result;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use uuid::Uuid;

use crate::Replica;
use crate::failure::Explain;
use crate::replica::rules::leftovers;

/// How one replica stands.
#[derive(Debug, Clone, Default, Deserialize)]
#[non_exhaustive]
pub struct ReplicaStatus {
    /// The nodes that have ever been read into it.
    pub nodes: Vec<NodeStatus>,
    /// What has kept processes from reading at all.
    pub errors: Vec<NotedError>,
    /// When 1C last gave its `$metadata`.
    pub metadata_at: Option<DateTime<Utc>>,
    /// How many dead letters are open.
    pub dead_letters: u64,
    /// Rows that packets and loads have changed so far, in all processes.
    pub rows_changed: u64,
    /// What may differ from 1C or from the settings until a person acts, each with what to do.
    #[serde(default)]
    pub doubts: Vec<String>,
    /// The objects that have ever been watched.
    #[serde(default)]
    pub watched: Vec<WatchedObject>,
}

/// How one watched object stands.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WatchedObject {
    /// Its name in 1C.
    pub object: String,
    /// When its last successful poll began, or its last load ended.
    pub last_poll_at: Option<DateTime<Utc>>,
    /// How long ago that was.
    pub lag_seconds: Option<f64>,
    /// For how long that poll kept 1C busy.
    pub poll_seconds: f64,
    /// When it was last compared over all time, by a sweep or by a load.
    pub last_sweep_at: Option<DateTime<Utc>>,
    /// Why its last poll or sweep failed, with the remedy.
    pub error: Option<String>,
}

/// How one node stands.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeStatus {
    /// Its exchange plan.
    pub plan: Option<String>,
    /// Its `Ref_Key`.
    pub key: Option<Uuid>,
    /// Its `Code`.
    pub code: Option<String>,
    /// The process that reads it now.
    pub worker: Option<String>,
    /// When the last successful poll began. The replica holds all that the node had then.
    pub last_poll_at: Option<DateTime<Utc>>,
    /// How long ago that was.
    pub lag_seconds: Option<f64>,
    /// When its last packet was committed.
    pub last_packet_at: Option<DateTime<Utc>>,
    /// That packet's number.
    pub last_packet_no: Option<i64>,
    /// Packets that are committed, and that 1C has not confirmed as received.
    pub unacknowledged_packets: i64,
    /// How long ago a selection was lost, if none has been made since.
    #[serde(skip_serializing)]
    pub lost_selection_seconds: Option<f64>,
    /// Why its last poll failed, with the remedy.
    pub last_error: Option<String>,
}

/// An error that came before any lease. It is over once something has succeeded after it.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct NotedError {
    /// The node as the settings name it, `plan/node`, or nothing for the source as a whole.
    pub node: String,
    /// With its remedy.
    pub error: String,
    /// When it last happened.
    pub noted_at: DateTime<Utc>,
}

/// One table of a replica.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableStatus {
    /// Its name in 1C.
    pub name: String,
    /// The object that it belongs to: itself, unless it is a tabular section.
    pub object: String,
    /// Its name in the database.
    pub table: String,
    /// PostgreSQL's estimate of its rows, flagged ones included.
    pub rows: u64,
    /// Whether a packet has ever carried it.
    pub is_in_feed: bool,
    /// When a load of all time last finished.
    pub loaded_at: Option<DateTime<Utc>>,
}

impl Replica {
    /// How it stands now.
    pub async fn status(&self) -> Result<ReplicaStatus> {
        let status = self.schema.scalar::<Json<ReplicaStatus>>(include_str!("status.sql"));
        let Json(mut status) = status.fetch_one(self.pool()).await.explain()?;
        status.doubts.extend(leftovers(self).await.explain()?);
        status.doubts.extend(super::sections::unhashed(self).await.explain()?);
        Ok(status)
    }

    /// The tables that exist, each object's own before its sections.
    pub async fn tables(&self) -> Result<Vec<TableStatus>> {
        let tables = self.schema.scalar::<Json<TableStatus>>(
            "select jsonb_build_object(
                'name', object_full_name, 'object', coalesce(owner_name, object_full_name),
                'table', relname, 'is_in_feed', is_in_feed, 'loaded_at', last_full_load_dt,
                'rows', greatest(pg_stat_get_live_tuples(class.oid), reltuples::bigint)
             )
             from @.onecdc_metadata_objects
             join @.onecdc_name_claims on scope = 'object' and source_name = object_full_name
             join pg_class as class on relname = identifier
             join pg_namespace as home on home.oid = relnamespace and nspname = $1
             order by owner_name, object_full_name",
        );
        let tables = tables.bind(self.schema()).fetch_all(self.pool()).await.explain()?;
        Ok(tables.into_iter().map(|table| table.0).collect())
    }
}
