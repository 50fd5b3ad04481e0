//! `[views.NAME]`.

use std::collections::HashMap;

use onecdc_core::{Pattern, Result};
use onecdc_query::Prefix;
use serde::Deserialize;
use toml::Spanned;

use super::Settings;
use super::values::{List, Parsed};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ViewsTable {
    #[serde(alias = "source")]
    sources: Option<Spanned<List<Parsed<Pattern>>>>,
    prefix: Option<Spanned<String>>,
}

/// What one such table comes to.
#[derive(Clone)]
pub(crate) struct ViewSettings {
    /// As in `views.main`.
    pub(crate) name: String,
    pub(crate) prefix: Prefix,
    /// With those that `--source` leaves out.
    pub(crate) sources: Vec<String>,
}

impl Settings {
    pub(super) fn gather_views(&self) -> Result<Vec<ViewSettings>> {
        let (mut sets, mut owners) = (Vec::new(), HashMap::new());
        for (key, table) in &self.views {
            let name = format!("views.{key}");
            let wrong = |span, problem: &str| self.file.error(span, format!("{name}: {problem}"));
            let prefix = match &table.prefix {
                Some(it) => {
                    Prefix::new(it.get_ref()).map_err(|error| wrong(it.span(), error.message()))?
                }
                None => Prefix::default(),
            };
            if let Some(owner) = owners.insert(prefix.as_str().to_owned(), key) {
                let problem =
                    format!("views.{owner} has the same schemas. Give each set its own `prefix`");
                return Err(wrong(key.span(), &problem));
            }
            let sources = self.sources_matching(key, table.sources.as_ref())?;
            sets.push(ViewSettings { name, prefix, sources });
        }
        Ok(sets)
    }
}
