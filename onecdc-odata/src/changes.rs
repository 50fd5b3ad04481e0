//! Pages, lookups and packets as the replica takes them: replies whose postings get their subconto.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::stream::{self, BoxStream, StreamExt};
use onecdc_core::{
    Batch, Change, Error, Key, Kind, Lookup, Metadata, Page, Paging, Reply, Result, Shape,
};

use crate::atom::Subject;
use crate::failure::{ACCESS_DENIED, NO_SUCH_ENTRY, is_forbidden_character};
use crate::query::{Contents, unsendable};
use crate::reply::AtomReply;
use crate::subconto::with_subconto;
use crate::{Client, Query};

/// What several requests have brought, as a page or an entry of the replica.
struct GatheredReply {
    client: Client,
    batch: Batch,
    paging: Paging,
}

impl Query {
    /// A page for the replica. The client keeps the list of keys between pages, if one is needed.
    pub(crate) async fn reply_to(&self, page: Page) -> Result<Arc<dyn Reply>> {
        let (lists, name) = (&self.client.0.key_lists, self.unordered()?);
        let mut list = lists.take(&name);
        let contents = self.page(page, &mut list).await;
        if !matches!(contents, Ok(Contents::Gathered(_, Paging::ByKeyList { is_last: true }))) {
            lists.keep(name, list);
        }
        Ok(match contents? {
            Contents::Reply(reply) => Arc::new(reply),
            Contents::Gathered(batch, paging) => {
                Arc::new(GatheredReply { client: self.client.clone(), batch, paging })
            }
        })
    }

    pub(crate) fn reply_of(&self, batch: Batch) -> Arc<dyn Reply> {
        Arc::new(GatheredReply { client: self.client.clone(), batch, paging: Paging::ByServer })
    }

    /// What 1C says of one key, for the replica.
    pub(crate) async fn look_up(&self, key: &Key) -> Result<Lookup> {
        let found = |batch| Ok(Lookup::Found(self.reply_of(batch)));
        let entry = self.entry(key)?;
        let outcome = match self.selection {
            None => match self.send(entry).await {
                Ok(reply) => return Ok(Lookup::Found(Arc::new(reply))),
                Err(error) => Err(error),
            },
            Some(_) => self.adapting(|| self.read_entry(&entry).boxed()).await,
        };
        let error = match outcome {
            Ok(batch) => return found(batch),
            Err(error) => error,
        };
        match (error.status(), error.code()) {
            (Some(404), Some(NO_SUCH_ENTRY)) => Ok(Lookup::Gone),
            // IIS hides 1C's 404 behind its own, but it passes an empty result on.
            (Some(404), None) => match self.search(key).await? {
                Ok(batch) if !batch.changes.is_empty() => found(batch),
                // A filter on a composite can match nothing in silence.
                Ok(_) if self.object.shape == Shape::Item || self.is_search_reliable().await? => {
                    Ok(Lookup::Gone)
                }
                Ok(_) => Ok(Lookup::Unknown(error)),
                Err(error) => Ok(Lookup::Unknown(error)),
            },
            _ if is_forbidden_character(&error) => {
                found(vec![Change::Park(unsendable(key.clone(), &error))].into())
            }
            // 1C cannot or will not give this one entry. That must not hold up others.
            (Some(400 | 500), _) | (_, Some(ACCESS_DENIED)) => Ok(Lookup::Unknown(error)),
            _ => Err(error),
        }
    }
}

#[async_trait]
impl Reply for GatheredReply {
    fn changes(&self, metadata: Arc<Metadata>) -> BoxStream<'static, Result<Batch>> {
        let mut objects = self.batch.changes.iter().filter_map(Change::object);
        if objects.any(|object| object.version != metadata.version()) {
            return stream::iter([Err(Error::new(Kind::Stale, "$metadata has changed"))]).boxed();
        }
        let mut batch = Batch::from(self.batch.changes.clone());
        batch.mismatches.clone_from(&self.batch.mismatches);
        with_subconto(&self.client, stream::iter([Ok(batch)]).boxed(), metadata)
    }

    async fn size(&self) -> Result<u64> {
        Ok(self.batch.changes.iter().map(|change| change.size() as u64).sum())
    }

    fn paging(&self) -> Paging {
        self.paging
    }
}

#[async_trait]
impl Reply for AtomReply {
    fn changes(&self, metadata: Arc<Metadata>) -> BoxStream<'static, Result<Batch>> {
        with_subconto(&self.client, self.decode(Subject::Any(metadata.clone())), metadata)
    }

    async fn size(&self) -> Result<u64> {
        self.download.size.clone().await
    }

    fn bytes(&self) -> Option<Box<dyn std::io::Read + Send>> {
        Some(Box::new(self.download.reader()))
    }
}
