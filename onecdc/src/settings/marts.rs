//! `[marts]`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use onecdc_marts::{Marts, MartsBuilder};
use serde::Deserialize;

use super::File;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MartsTable {
    dir: PathBuf,
    schema: Option<String>,
    max_connections: Option<NonZeroU32>,
    create_indexes: bool,
}

impl Default for MartsTable {
    fn default() -> Self {
        Self { dir: "marts".into(), schema: None, max_connections: None, create_indexes: true }
    }
}

impl MartsTable {
    pub(crate) fn builder(&self, file: &File) -> MartsBuilder {
        let folder = file.resolve(&self.dir);
        let is_here = folder.as_os_str().is_empty();
        let mut builder = Marts::builder(if is_here { ".".into() } else { folder });
        if let Some(schema) = &self.schema {
            builder = builder.schema(schema);
        }
        if let Some(connections) = self.max_connections {
            builder = builder.max_connections(connections);
        }
        builder.create_indexes(self.create_indexes)
    }
}
