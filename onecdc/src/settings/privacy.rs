//! `include`, `exclude`, `hash` and `hash_key` of `[sources.NAME]`.

use std::collections::HashMap;
use std::sync::Arc;

use onecdc_core::Result;
use onecdc_runtime::Privacy;
use toml::Spanned;

use super::{File, Settings, SourceTable};

impl Settings {
    /// Sources whose rules all come from `[defaults]` share them, and the memory that they take.
    pub(super) fn build_privacy(&mut self) -> Result<()> {
        let mut by_spans = HashMap::<Vec<_>, Arc<Privacy>>::new();
        for source in self.sources.values_mut() {
            let rules = source.exclude.iter().chain(&source.hash).map(Spanned::span);
            let rules = rules.chain(source.include.as_ref().map(Spanned::span));
            let spans = rules.chain(source.hash_key.as_ref().map(Spanned::span)).collect();
            let own = Arc::new(privacy(source, &self.file)?);
            source.privacy = by_spans.entry(spans).or_insert(own).clone();
        }
        Ok(())
    }
}

fn privacy(source: &SourceTable, file: &File) -> Result<Privacy> {
    let mut privacy = Privacy::default();
    if let Some(include) = &source.include {
        let patterns = include.get_ref().values();
        if patterns.is_empty() {
            let empty = file.error(include.span(), "`include` names no object");
            return Err(empty.with_remedy("To replicate all objects, leave it out"));
        }
        patterns.into_iter().for_each(|it| privacy.include(it, &file.place(include.span())));
    }
    for rule in &source.exclude {
        privacy.exclude(rule.get_ref().0.clone(), &file.place(rule.span()));
    }
    let key = source.hash_key.as_ref().map_or("", |key| key.get_ref().expose());
    if let Some(given) = source.hash_key.as_ref().filter(|_| !source.hash.is_empty()) {
        Privacy::check_key(key.as_bytes()).map_err(|error| file.blame(given.span(), error))?;
    }
    for rule in &source.hash {
        privacy.hash(rule.get_ref().0.clone(), key.as_bytes(), &file.place(rule.span()))?;
    }
    Ok(privacy)
}
