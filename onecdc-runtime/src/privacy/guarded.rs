//! A source behind the rules.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use onecdc_core::extract::{QueryResult, RowQuery};
use onecdc_core::watch::{Grouping, Slice, Totals};
use onecdc_core::{
    Batch, ChangeSource, Committed, Count, Error, Key, Kind, Lookup, MessageNo, Metadata, Node,
    NodeName, Object, Page, Paging, Period, Reply, Result, SelectError, Version,
};
use parking_lot::Mutex;

use super::Privacy;
use super::mask::{Mask, Masks};
use super::undeclared::Undeclared;

pub(super) struct Guarded {
    base: Arc<dyn ChangeSource>,
    view: Arc<View>,
}

struct View {
    privacy: Arc<Privacy>,
    /// Of the last `$metadata`. Work that was begun under an earlier one starts again.
    masks: Mutex<Option<Arc<Masks>>>,
}

struct GuardedReply {
    reply: Arc<dyn Reply>,
    view: Arc<View>,
    /// The objects whose entries were left out.
    withheld: Arc<Mutex<BTreeSet<String>>>,
}

impl View {
    fn masks(&self, version: Version) -> Result<Arc<Masks>> {
        let masks = self.masks.lock().clone();
        let masks = masks.filter(|masks| masks.visible.version() == version);
        masks.ok_or_else(stale)
    }

    fn published(&self, visible: &Object) -> Result<Arc<Object>> {
        self.masks(visible.version)?.published.object(&visible.name).cloned().ok_or_else(stale)
    }
}

fn stale() -> Error {
    Error::new(Kind::Stale, "$metadata has changed")
}

fn masked(batches: BoxStream<'static, Result<Batch>>, mask: Mask) -> QueryResult {
    let object = mask.object.clone();
    let batches = batches.map_ok(move |mut batch| {
        batch.changes = batch.changes.into_iter().map(|change| mask.apply(change)).collect();
        batch
    });
    QueryResult::new(object, batches.boxed())
}

impl Guarded {
    pub(super) fn new(base: Arc<dyn ChangeSource>, privacy: Arc<Privacy>) -> Self {
        Self { base, view: Arc::new(View { privacy, masks: Mutex::default() }) }
    }

    fn guard(&self, reply: Arc<dyn Reply>) -> Arc<dyn Reply> {
        Arc::new(GuardedReply { reply, view: self.view.clone(), withheld: Arc::default() })
    }
}

// A method that is left to its default would hide what the source can do.
#[deny(clippy::missing_trait_methods)]
#[async_trait]
impl ChangeSource for Guarded {
    fn address(&self) -> String {
        self.base.address()
    }

    async fn fetch_metadata(&self) -> Result<Bytes> {
        self.base.fetch_metadata().await
    }

    async fn parse_metadata(&self, document: Bytes) -> Result<Arc<Metadata>> {
        let published = self.base.parse_metadata(document).await?;
        let privacy = self.view.privacy.clone();
        let masks = tokio::task::spawn_blocking(move || privacy.masks(published)).await;
        let masks = masks.map_err(|_| Error::stopped())??;
        *self.view.masks.lock() = Some(masks.clone());
        Ok(masks.visible.clone())
    }

    async fn node(&self, name: &NodeName) -> Result<Node> {
        self.base.node(name).await
    }

    async fn select(&self, node: &Node, no: MessageNo) -> Result<Arc<dyn Reply>, SelectError> {
        Ok(self.guard(self.base.select(node, no).await?))
    }

    async fn acknowledge(&self, committed: Committed) -> Result<()> {
        self.base.acknowledge(committed).await
    }

    async fn count(&self, object: &Object, period: Period, count: Count) -> Result<Option<u64>> {
        self.base.count(&*self.view.published(object)?, period, count).await
    }

    async fn page(&self, object: &Object, page: Page) -> Result<Arc<dyn Reply>> {
        self.partial_page(object, object, page).await
    }

    async fn lookup(&self, object: &Object, key: &Key) -> Result<Lookup> {
        self.partial_lookup(object, object, key).await
    }

    async fn partial_page(
        &self,
        object: &Object,
        wanted: &Object,
        page: Page,
    ) -> Result<Arc<dyn Reply>> {
        Ok(self.guard(self.base.partial_page(&*self.view.published(object)?, wanted, page).await?))
    }

    async fn partial_lookup(&self, object: &Object, wanted: &Object, key: &Key) -> Result<Lookup> {
        Ok(match self.base.partial_lookup(&*self.view.published(object)?, wanted, key).await? {
            Lookup::Found(reply) => Lookup::Found(self.guard(reply)),
            other => other,
        })
    }

    async fn has_more_rows(
        &self,
        object: &Object,
        period: Period,
        rows: u64,
    ) -> Result<Option<bool>> {
        self.base.has_more_rows(&*self.view.published(object)?, period, rows).await
    }

    async fn filters_by_date(&self, object: &Object) -> Result<bool> {
        Ok(object.date.is_some()
            && self.base.filters_by_date(&*self.view.published(object)?).await?)
    }

    fn rows(&self, metadata: &Metadata, query: &RowQuery) -> Result<QueryResult> {
        let masks = self.view.masks(metadata.version())?;
        let QueryResult { object, batches, .. } = self.base.rows(&masks.published, query)?;
        let origin = object.name.split('/').next().unwrap_or_default();
        let excluded = |what| Error::new(Kind::Rejected, format!("{what} is excluded as personal"));
        let is_allowed = |it: &Arc<Object>| {
            let is_excluded = |table| self.view.privacy.excludes(it, table);
            !is_excluded(it.table())
                && it.tables.iter().any(|own| own.name == origin && !is_excluded(own))
        };
        if !masks.published.objects().iter().any(is_allowed) {
            return Err(excluded(origin));
        }
        let mask = Mask::of_result(&self.view.privacy, &object, origin);
        let left = &mask.object.table().columns;
        if query.fields.is_empty() && !left.is_empty() && left.len() < object.table().columns.len()
        {
            let mut query = query.clone();
            query.fields =
                left.iter().filter(|own| !own.is_derived).map(|own| own.name.clone()).collect();
            return self.rows(metadata, &query);
        }
        let table = mask.object.table();
        if let Some(field) = query.fields.iter().find(|field| table.position(field).is_none()) {
            return Err(excluded(field));
        }
        Ok(masked(batches, mask))
    }

    fn list(&self, object: &Object, columns: &[String], slice: &Slice) -> Result<QueryResult> {
        let listed = self.base.list(&*self.view.published(object)?, columns, slice)?;
        let mask = Mask::of_result(&self.view.privacy, &listed.object, &object.name);
        Ok(masked(listed.batches, mask))
    }

    async fn find(
        &self,
        object: &Object,
        wanted: &Object,
        keys: &[Key],
    ) -> Result<Option<Arc<dyn Reply>>> {
        let found = self.base.find(&*self.view.published(object)?, wanted, keys).await?;
        Ok(found.map(|reply| self.guard(reply)))
    }

    /// No [`Grouping`] names a column that is excluded or hashed.
    async fn totals(
        &self,
        register: &Object,
        grouping: &Grouping,
        period: Period,
    ) -> Result<Option<Totals>> {
        self.base.totals(&*self.view.published(register)?, grouping, period).await
    }

    async fn balances(&self, register: &Object, grouping: &Grouping) -> Result<Option<Totals>> {
        self.base.balances(&*self.view.published(register)?, grouping).await
    }

    fn busy_for(&self) -> Duration {
        self.base.busy_for()
    }

    fn waiting_for(&self) -> Duration {
        self.base.waiting_for()
    }
}

#[deny(clippy::missing_trait_methods)]
#[async_trait]
impl Reply for GuardedReply {
    fn changes(&self, metadata: Arc<Metadata>) -> BoxStream<'static, Result<Batch>> {
        let masks = match self.view.masks(metadata.version()) {
            Ok(masks) => masks,
            Err(error) => return stream::iter([Err(error)]).boxed(),
        };
        let (privacy, withheld) = (self.view.privacy.clone(), self.withheld.clone());
        let batches = self.reply.changes(masks.published.clone());
        let mut undeclared = Undeclared::default();
        let mask = move |mut batch: Batch| {
            let apply = |change| {
                let masked = masks.apply(&privacy, change);
                masked.map_err(|object| withheld.lock().insert(object)).ok()
            };
            batch.changes = batch.changes.into_iter().filter_map(apply).collect();
            undeclared.withhold(&privacy.clauses, &mut batch);
            batch
        };
        batches.map_ok(mask).boxed()
    }

    async fn size(&self) -> Result<u64> {
        self.reply.size().await
    }

    /// What the source sent holds the personal data.
    fn bytes(&self) -> Option<Box<dyn std::io::Read + Send>> {
        None
    }

    fn has_withheld_entries(&self) -> bool {
        !self.withheld.lock().is_empty() || self.reply.has_withheld_entries()
    }

    fn withheld_objects(&self) -> Vec<String> {
        let mut objects = self.withheld.lock().clone();
        objects.extend(self.reply.withheld_objects());
        objects.into_iter().collect()
    }

    fn paging(&self) -> Paging {
        self.reply.paging()
    }
}
