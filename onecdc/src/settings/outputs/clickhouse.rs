//! An output with `clickhouse`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use onecdc_clickhouse::{Output, Partitioning, Server};
use onecdc_core::Result;
use onecdc_core::handler::{Handler, TablePattern};
use serde::Deserialize;

use super::CommonSettings;
use crate::settings::File;
use crate::settings::values::{Interval, List, Secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClickHouseTable {
    clickhouse: Secret,
    #[serde(default)]
    compression: bool,
    cluster: Option<String>,
    #[serde(default)]
    partition: Partitioning,
    #[serde(default)]
    order_by: BTreeMap<String, List<String>>,
    timeout: Option<Interval>,
    ca_file: Option<PathBuf>,
}

impl ClickHouseTable {
    pub(super) fn handler(&self, common: CommonSettings) -> Result<Arc<dyn Handler>> {
        let CommonSettings { name, tables, mut options, file, .. } = common;
        let mut output = Output::new(name, self.server(file)?, tables);
        if options.min_interval.is_zero() {
            options.min_interval = output.options().min_interval;
        }
        for (tables, List(columns)) in &self.order_by {
            output = output.with_order(tables.parse()?, columns.clone());
        }
        Ok(Arc::new(output.with_options(options).with_partitioning(self.partition)))
    }

    /// The keys of `order_by` that cannot mean any of `tables`.
    pub(crate) fn unused_orders(&self, tables: &[TablePattern]) -> Vec<&str> {
        let is_used = |key: &&str| {
            let (schema, table) = key.split_once('.').unwrap_or(("", key));
            let [schema, table] = [schema, table].map(|part| part.trim().trim_matches('"'));
            let is_wide = |part: &str| part.contains(['*', '?', '[']);
            tables.iter().any(|followed| match is_wide(table) {
                _ if is_wide(schema) => true,
                true => followed.matches_schema(schema),
                false => followed.matches(schema, table),
            })
        };
        self.order_by.keys().map(String::as_str).filter(|key| !is_used(key)).collect()
    }

    pub(crate) fn server(&self, file: &File) -> Result<Server> {
        let mut server = Server::builder(self.clickhouse.expose()).compression(self.compression);
        if let Some(cluster) = &self.cluster {
            server = server.cluster(cluster);
        }
        if let Some(Interval(timeout)) = self.timeout {
            server = server.timeout(timeout);
        }
        if let Some(path) = &self.ca_file {
            server = server.trust(file.text_of(path)?.into());
        }
        server.build()
    }
}
