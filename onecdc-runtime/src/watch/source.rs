//! Which objects of a source are watched, and what its loads and comparisons owe them.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use onecdc_core::{Error, Kind, Metadata, Object, Pattern, Result};
use tokio::time::sleep;

use super::check::Watched;
use crate::Source;

const LOOK_EVERY: Duration = Duration::from_millis(200);

impl Source {
    pub(crate) fn is_watched(&self, object: &str) -> bool {
        self.settings.watches(object)
    }

    pub(crate) fn watched_objects<'a>(&self, metadata: &'a Metadata) -> Vec<&'a Arc<Object>> {
        metadata.objects().iter().filter(|object| self.is_watched(&object.name)).collect()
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

    /// Waits until a poll of the object has begun and ended, if a process is watching it.
    pub(crate) async fn await_watcher(&self, object: &str) -> Result<()> {
        let since = Some(Utc::now());
        let Some(store) = self.ledger.watch_store().filter(|_| self.is_watched(object)) else {
            return Ok(());
        };
        while store.has_watcher().await? && self.is_loaded(object).await? {
            let state = store.states().await?.into_iter().find(|state| state.object == object);
            if state.is_none_or(|state| state.polled_at >= since || state.poll_error.is_some()) {
                break;
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(())
    }

    /// No poll comes while a load is wanted.
    async fn is_loaded(&self, object: &str) -> Result<bool> {
        let states = self.ledger.objects().await?;
        Ok(states.iter().any(|it| it.name == object && it.loaded_ago.is_some() && !it.needs_load))
    }
}
