//! An output with `webhook`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onecdc_core::Result;
use onecdc_core::handler::Handler;
use onecdc_hooks::{Webhook, WebhookBuilder};
use serde::Deserialize;

use super::CommonSettings;
use crate::settings::File;
use crate::settings::values::{Interval, Secret, Size};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WebhookTable {
    webhook: Secret,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    batch_rows: Option<NonZeroUsize>,
    batch_size: Option<Size>,
    timeout: Option<Interval>,
    ca_file: Option<PathBuf>,
}

impl WebhookTable {
    pub(super) fn handler(&self, common: CommonSettings) -> Result<Arc<dyn Handler>> {
        let CommonSettings { name, tables, options, file, .. } = common;
        let builder = Webhook::builder(name, self.webhook.expose(), tables).options(options);
        let mut builder = with_access(builder, &self.headers, self.ca_file.as_deref(), file)?;
        if let Some(rows) = self.batch_rows {
            builder = builder.batch_rows(rows.get());
        }
        if let Some(Size(bytes)) = self.batch_size {
            builder = builder.batch_size(bytes.try_into().unwrap_or(usize::MAX));
        }
        if let Some(Interval(timeout)) = self.timeout {
            builder = builder.timeout(timeout);
        }
        Ok(Arc::new(builder.build()?))
    }
}

pub(crate) fn with_access(
    mut builder: WebhookBuilder,
    headers: &BTreeMap<String, Secret>,
    ca_file: Option<&Path>,
    file: &File,
) -> Result<WebhookBuilder> {
    for (name, value) in headers {
        builder = builder.header(name, value.expose());
    }
    if let Some(path) = ca_file {
        builder = builder.trust(file.bytes_of(path)?);
    }
    Ok(builder)
}
