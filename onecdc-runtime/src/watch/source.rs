//! Which objects of a source are watched.

use std::sync::Arc;

use onecdc_core::{Error, Kind, Metadata, Object, Pattern, Result};

use super::check::Watched;
use crate::Source;

impl Source {
    pub(crate) fn watched_objects<'a>(&self, metadata: &'a Metadata) -> Vec<&'a Arc<Object>> {
        metadata.objects().iter().filter(|object| self.settings.watches(&object.name)).collect()
    }

    /// The watched registers that have a recorder.
    pub(super) fn watched_registers(&self, metadata: &Metadata) -> Vec<Arc<Object>> {
        let objects = metadata.objects().iter();
        objects.filter(|object| self.settings.watches_movements(object)).cloned().collect()
    }

    pub(super) fn watched(&self) -> Result<Watched<'_>> {
        let problem = "`watch` needs a ledger with an inventory and a watch store";
        let parts = self.ledger.inventory().zip(self.ledger.watch_store());
        let (inventory, store) = parts.ok_or_else(|| Error::new(Kind::Config, problem))?;
        Ok(Watched { source: self, inventory, store })
    }

    /// Refuses a pattern of `watch` that has never matched anything. The stored `$metadata` may be
    /// older than the object's publication.
    pub(crate) async fn check_patterns(&self, may_be_stale: bool) -> Result<()> {
        if self.settings.watch.is_empty() {
            return Ok(());
        }
        let unmatched = |metadata: Arc<Metadata>| {
            let names = || metadata.objects().iter().map(|object| &object.name);
            let patterns = self.settings.watch.iter();
            Vec::from_iter(patterns.filter(|it| !names().any(|name| it.matches_object(name))))
        };
        let mut patterns = unmatched(self.metadata().await?);
        if patterns.is_empty() {
            return Ok(());
        }
        let states = self.watched()?.store.states().await?;
        let is_new = |it: &&Pattern| !states.iter().any(|state| it.matches_object(&state.object));
        if may_be_stale && patterns.iter().any(is_new) {
            patterns = unmatched(self.fresh_metadata().await?);
        }
        let Some(pattern) = patterns.into_iter().find(is_new) else { return Ok(()) };
        let nearest = self.metadata().await?.find(&pattern.to_string()).err();
        let guess =
            nearest.filter(|_| pattern.is_literal()).and_then(|it| it.remedy().map(str::to_owned));
        Err(Error::new(Kind::Config, format!("the `watch` pattern {pattern} matches no object"))
            .with_remedy(guess.unwrap_or("`onecdc objects` lists those that are published".into())))
    }
}
