//! A source's `$metadata`: kept in the ledger, and fetched again when it may have changed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{BoxStream, StreamExt, TryStreamExt};
use onecdc_core::ledger::StoredMetadata;
use onecdc_core::{Batch, Change, Error, Kind, Metadata, Object, Reply, Result, Version};
use tokio::time::Instant;

use crate::Source;
use crate::metadata_cache::Known;

impl Source {
    /// How often work begins again because `$metadata` has changed under it.
    pub(crate) const MAX_RESTARTS: u32 = 4;

    /// The last good `$metadata`. It is fetched only if the ledger has none.
    pub async fn metadata(&self) -> Result<Arc<Metadata>> {
        if let Some(metadata) = self.metadata.metadata() {
            return Ok(metadata);
        }
        let _turn = self.metadata.turn.lock().await;
        match self.metadata.metadata() {
            Some(metadata) => Ok(metadata),
            None => self.recall().await,
        }
    }

    /// `$metadata` as 1C has it now. The ledger keeps it.
    pub async fn fresh_metadata(&self) -> Result<Arc<Metadata>> {
        let wanted_at = Instant::now();
        self.metadata().await?;
        self.metadata_since(wanted_at, Vec::new()).await
    }

    /// The object that a person means by `name`. An unknown one may be newly published.
    pub async fn find_object(&self, name: &str) -> Result<Arc<Object>> {
        let wanted_at = Instant::now();
        match self.metadata().await?.find(name) {
            Err(error) if error.kind() == Kind::NotFound => {
                self.metadata_since(wanted_at, Vec::new()).await?.find(name).cloned()
            }
            found => found.cloned(),
        }
    }

    /// Stores this process's rules for personal data and subconto with the tables, and hashes or
    /// hides what is already stored. It asks 1C nothing.
    ///
    /// The first write does this too. Call it before handlers start, so that none is given a column
    /// that is now excluded.
    pub async fn adopt_rules(&self) -> Result<()> {
        self.check_stored().await?;
        self.ledger.adopt_rules().await
    }

    /// Fails if the replica is another base's, or the rules do not fit its stored `$metadata`. It
    /// asks 1C nothing, and stores nothing.
    pub async fn check_stored(&self) -> Result<()> {
        let _turn = self.metadata.turn.lock().await;
        if self.metadata.metadata().is_none() {
            self.recall_stored().await?;
        }
        Ok(())
    }

    /// Whether a process that started later has stored other rules, so that this one stands aside.
    pub fn is_superseded(&self) -> bool {
        self.ledger.is_superseded()
    }

    /// Does `work` again whenever it finds that `$metadata` or a table has changed under it.
    pub(crate) async fn with_metadata<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl Fn(Arc<Metadata>) -> F,
    ) -> Result<T> {
        for _ in 0..Self::MAX_RESTARTS {
            let metadata = self.metadata().await?;
            match work(metadata.clone()).await {
                Err(error) if error.kind() == Kind::Stale => {
                    self.recall_unless_replaced(&metadata).await?;
                }
                outcome => return outcome,
            }
        }
        work(self.metadata().await?).await
    }

    /// After [`Kind::Stale`]: another process may have stored a newer `$metadata` than `used`.
    pub(crate) async fn recall_unless_replaced(&self, used: &Metadata) -> Result<()> {
        if self.metadata().await?.version() == used.version() {
            self.recall_metadata().await?;
        }
        Ok(())
    }

    /// Takes up the document that another process has stored.
    pub(crate) async fn recall_metadata(&self) -> Result<()> {
        let _turn = self.metadata.turn.lock().await;
        self.recall().await.map(drop)
    }

    pub(crate) async fn refresh_old_metadata(&self) -> Result<()> {
        let is_old =
            || self.metadata.known().as_ref().is_none_or(|k| k.expires_at <= Instant::now());
        if is_old() {
            self.recall_metadata().await?;
        }
        if is_old() {
            self.fresh_metadata().await?;
        }
        Ok(())
    }

    /// The changes of a reply that began at `began`. If they show that `metadata` is out of date,
    /// it is replaced, and they end with [`Kind::Stale`].
    pub(crate) fn decode(
        &self,
        reply: &dyn Reply,
        began: Instant,
        metadata: &Arc<Metadata>,
    ) -> BoxStream<'_, Result<Vec<Change>>> {
        let version = metadata.version();
        let check = move |Batch { changes, mismatches, .. }| async move {
            self.settle_mismatches(version, began, mismatches).await.map(|()| changes)
        };
        reply.changes(metadata.clone()).and_then(check).boxed()
    }

    /// Fails with [`Kind::Stale`] if 1C has a newer `$metadata` than `version`.
    pub(crate) async fn settle_mismatches(
        &self,
        version: Version,
        began: Instant,
        mut mismatches: Vec<String>,
    ) -> Result<()> {
        if let Some(known) =
            self.metadata.known().as_ref().filter(|k| k.metadata.version() == version)
        {
            mismatches.retain(|mismatch| !known.accepted.contains(mismatch));
        }
        let Some(first) = mismatches.first() else { return Ok(()) };
        tracing::debug!("{first}: checking $metadata");
        if self.metadata_since(began, mismatches).await?.version() == version {
            return Ok(());
        }
        Err(Error::new(Kind::Stale, "$metadata keeps changing"))
    }

    /// A document that 1C was asked for after `moment`. If it is the one that we had, `mismatches`
    /// are accepted, and never cause a fetch again.
    pub(crate) async fn metadata_since(
        &self,
        moment: Instant,
        mismatches: Vec<String>,
    ) -> Result<Arc<Metadata>> {
        let _turn = self.metadata.turn.lock().await;
        let fresh = self.metadata.known().clone().filter(|known| known.asked_at > Some(moment));
        match fresh {
            Some(known) => Ok(known.metadata),
            None => self.fetch(mismatches).await,
        }
    }

    async fn recall(&self) -> Result<Arc<Metadata>> {
        match self.recall_stored().await? {
            Some(metadata) => Ok(metadata),
            None => self.fetch(Vec::new()).await,
        }
    }

    async fn recall_stored(&self) -> Result<Option<Arc<Metadata>>> {
        let _turn = self.shared.documents.acquire().await;
        let Some(stored) = self.ledger.metadata(&self.base.address()).await? else {
            return Ok(None);
        };
        let metadata = self.base.parse_metadata(stored.document).await?;
        let expires_at = Instant::now() + self.settings.metadata_refresh.saturating_sub(stored.age);
        let accepted = stored.mismatches.into_iter().collect();
        let known = Known { metadata: metadata.clone(), asked_at: None, expires_at, accepted };
        self.ledger.use_metadata(&metadata);
        *self.metadata.known() = Some(known);
        Ok(Some(metadata))
    }

    async fn fetch(&self, mismatches: Vec<String>) -> Result<Arc<Metadata>> {
        let asked_at = Instant::now();
        let document = self.base.fetch_metadata().await?;
        let _turn = self.shared.documents.acquire().await;
        let metadata = self.base.parse_metadata(document.clone()).await?;
        let before = self.metadata.known().clone();
        let mut accepted = BTreeSet::new();
        match before {
            Some(before) if before.metadata.version() == metadata.version() => {
                accepted.extend(before.accepted.into_iter().chain(mismatches));
            }
            Some(_) => tracing::info!("$metadata has changed"),
            None => {}
        }
        let mismatches = accepted.iter().cloned().collect();
        let stored = StoredMetadata::new(document, Duration::ZERO, mismatches);
        self.ledger.store_metadata(&self.base.address(), &stored, &metadata).await?;
        let (asked_at, expires_at) =
            (Some(asked_at), Instant::now() + self.settings.metadata_refresh);
        self.ledger.use_metadata(&metadata);
        *self.metadata.known() =
            Some(Known { metadata: metadata.clone(), asked_at, expires_at, accepted });
        self.committed.notify_one();
        Ok(metadata)
    }
}
