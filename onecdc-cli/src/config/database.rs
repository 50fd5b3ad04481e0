//! `[database]`.

use std::time::Duration;

use onecdc_sink_postgres::{Database, DatabaseBuilder};
use serde::Deserialize;

use super::values::Secret;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DatabaseConfig {
    /// With none, a private server is started.
    pub(crate) url: Option<Secret>,
    /// With none, the database's default schema.
    pub(super) queue_schema: Option<String>,
    max_connections: Option<u32>,
    pub(super) log_retention_days: Option<u32>,
}

impl Default for DatabaseConfig {
    fn default() -> Self {
        let queue_schema = Some("onecdc".to_owned());
        Self { url: None, queue_schema, max_connections: None, log_retention_days: None }
    }
}

impl DatabaseConfig {
    pub(crate) fn builder(&self, url: &str) -> DatabaseBuilder {
        let mut builder = Database::builder(url);
        if let Some(schema) = &self.queue_schema {
            builder = builder.queue_schema(schema);
        }
        if let Some(connections) = self.max_connections {
            builder = builder.max_connections(connections);
        }
        if let Some(days) = self.log_retention_days {
            // More than a thousand years would overflow the database's timestamps.
            let retention = Duration::from_hours(24 * u64::from(days));
            builder = builder.retention((1..=366_000).contains(&days).then_some(retention));
        }
        builder
    }
}
