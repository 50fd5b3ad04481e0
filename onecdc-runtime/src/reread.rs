//! Reads entries by key: those of doubtful packets, dead letters, and what a load did not meet.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use onecdc_core::ledger::Watermark;
use onecdc_core::queue::{Checkpoint, JobLease};
use onecdc_core::{Change, DeadLetter, Error, Key, Kind, Lookup, Metadata, Object, Result};
use tokio::time::Instant;

use crate::Source;

/// Entries in one page. Each may be large.
const KEYS_PER_PAGE: usize = 20;
/// Entries that are asked for by filter, and committed together. A URL names about 30.
pub(crate) const KEYS_PER_SEARCH: usize = 90;

impl Source {
    /// Makes these entries what 1C has now. Gives those about which 1C told nothing, and why.
    pub async fn reread(&self, keys: &[Key]) -> Result<Vec<(Key, Error)>> {
        self.reread_for(None, keys).await
    }

    /// Reads again all the entries that the ledger says are due.
    pub(crate) async fn reread_due(&self) -> Result<()> {
        let delay =
            (self.settings.poll * 5).clamp(Duration::from_secs(1), Duration::from_secs(300));
        let (mut tried, mut outcome) = (BTreeSet::new(), Ok(()));
        loop {
            let mut keys = self.ledger.rereads().await?;
            keys.retain(|key| tried.insert(key.id()));
            if keys.is_empty() {
                return outcome;
            }
            // Other processes then leave them to us, and one that fails holds up no other.
            for key in &keys {
                self.ledger.ask_for_reread(key, delay).await?;
            }
            keys.sort();
            for keys in keys.chunk_by(|one, other| one.object == other.object) {
                match self.search_and_reread(keys).await.map(|mut unknown| unknown.pop()) {
                    Ok(None) => {}
                    Ok(Some((key, cause))) => {
                        let remedy = format!("A full load of {} settles it", key.object);
                        outcome =
                            Err(cause.within("cannot read an entry again").with_remedy(remedy));
                    }
                    Err(error) if error.is_transient() && error.kind() != Kind::Failed => {
                        return Err(error);
                    }
                    Err(error) => outcome = Err(error),
                }
            }
        }
    }

    /// Like [`Source::reread`] for one object, but asks by key only for what no filter brings.
    async fn search_and_reread(&self, keys: &[Key]) -> Result<Vec<(Key, Error)>> {
        let [first, _, ..] = keys else { return self.reread(keys).await };
        match self.reread_by_filter(None, &first.object, keys).await {
            Ok(left) => self.reread(&left).await,
            Err(error) if error.is_transient() && error.kind() != Kind::Failed => Err(error),
            // Single requests tell whose fault it is, and park what is no longer published.
            Err(_) => self.reread(keys).await,
        }
    }

    /// Like [`Source::reread`], but commits only under a job's lease.
    pub(crate) async fn reread_for(
        &self,
        job: Option<JobLease>,
        keys: &[Key],
    ) -> Result<Vec<(Key, Error)>> {
        let mut unknown = Vec::new();
        for keys in keys.chunks(KEYS_PER_PAGE) {
            unknown.extend(
                self.with_metadata(|metadata| self.reread_page(metadata, job, keys)).await?,
            );
        }
        Ok(unknown)
    }

    async fn reread_page(
        &self,
        metadata: Arc<Metadata>,
        job: Option<JobLease>,
        keys: &[Key],
    ) -> Result<Vec<(Key, Error)>> {
        let mark = self.ledger.mark().await?;
        let lookups: Vec<_> = keys.iter().map(|key| self.look_up(&metadata, key)).collect();
        let answers = stream::iter(lookups).buffered(self.settings.parallel_windows.max(1));
        let (mut changes, mut unknown) = (Vec::new(), Vec::new());
        for (key, answer) in keys.iter().zip(answers.try_collect::<Vec<_>>().await?) {
            match answer {
                Ok(found) => changes.extend(found),
                Err(cause) => unknown.push((key.clone(), cause)),
            }
        }
        self.store_reread(mark, job, &changes).await.map(|()| unknown)
    }

    /// Makes those of the entries what 1C has now that its filters bring, in few requests. Gives the
    /// others.
    pub(crate) async fn reread_by_filter(
        &self,
        job: Option<JobLease>,
        object: &str,
        keys: &[Key],
    ) -> Result<Vec<Key>> {
        let mut left = Vec::new();
        for keys in keys.chunks(KEYS_PER_SEARCH) {
            let search = |metadata: Arc<Metadata>| async move {
                let (object, mark) = (metadata.find(object)?, self.ledger.mark().await?);
                let changes = self.search(&metadata, object, keys).await?;
                self.store_reread(mark, job, &changes).await?;
                Ok(changes.iter().map(Change::id).collect::<HashSet<_>>())
            };
            let found = self.with_metadata(search).await?;
            left.extend(keys.iter().filter(|key| !found.contains(&key.id())).cloned());
        }
        Ok(left)
    }

    async fn store_reread(
        &self,
        mark: Watermark,
        job: Option<JobLease>,
        changes: &[Change],
    ) -> Result<()> {
        for page in changes.chunk_by(|one, next| one.key().object == next.key().object) {
            self.ledger.yield_to_packets().await?;
            self.store_page(mark.clone(), job.map(Checkpoint::new), page).await?;
        }
        Ok(())
    }

    /// Those of these entries that 1C's filters bring. That a key is not among them proves nothing.
    pub(crate) async fn search(
        &self,
        metadata: &Arc<Metadata>,
        object: &Object,
        keys: &[Key],
    ) -> Result<Vec<Change>> {
        let Some(reply) = self.base.find(object, object, keys).await? else { return Ok(vec![]) };
        self.decode(&*reply, Instant::now(), metadata).try_concat().await
    }

    /// The inner error concerns this key alone.
    pub(crate) async fn look_up(
        &self,
        metadata: &Arc<Metadata>,
        key: &Key,
    ) -> Result<Result<Vec<Change>>> {
        let object =
            metadata.find(&key.object).and_then(|object| key.values(object).map(|_| object));
        let Ok(object) = object else {
            let cause = format!("{} is not published, or has another key now", key.object);
            let letter = DeadLetter::new(key.clone(), cause, Default::default());
            return Ok(Ok(vec![Change::Park(letter)]));
        };
        match self.base.lookup(object, key).await {
            Ok(Lookup::Found(reply)) => {
                let mut found = self.decode(&*reply, Instant::now(), metadata).try_concat().await?;
                // A type in its key has another name now.
                if matches!(&found[..], [Change::Put(entry)] if is_renamed(key, &entry.key, object))
                {
                    found.insert(0, Change::Delete(object.clone(), key.clone()));
                }
                Ok(Ok(found))
            }
            Ok(Lookup::Gone) => Ok(Ok(vec![Change::Delete(object.clone(), key.clone())])),
            Ok(Lookup::Unknown(cause)) => Ok(Err(cause)),
            Err(error) => Err(error.within(&key.object)),
        }
    }
}

/// Whether two keys differ, and only in the names of types.
fn is_renamed(asked: &Key, found: &Key, object: &Object) -> bool {
    let mut parts = object.key_columns().zip(asked.parts.iter().zip(&found.parts));
    asked != found
        && asked.object == found.object
        && parts.all(|(column, (asked, found))| asked == found || column.name.ends_with("_Type"))
}
