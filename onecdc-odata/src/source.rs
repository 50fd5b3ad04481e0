//! The client as a [`ChangeSource`].

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use onecdc_core::extract::{QueryResult, RowQuery};
use onecdc_core::watch::{Grouping, Slice, Totals};
use onecdc_core::{
    ChangeSource, Committed, Count, Key, Lookup, MessageNo, Metadata, Node, NodeName, Object, Page,
    Period, Reply, Result, SelectError,
};
use reqwest::Method;

use crate::address::{Resource, Root};
use crate::atom::flag_column;
use crate::failure::{Failure, gives_no_count};
use crate::metadata::{download, parse_shared};
use crate::query::flat_set;
use crate::reply::{AtomReply, crashed};
use crate::{Client, Query, field};

#[async_trait]
impl ChangeSource for Client {
    fn address(&self) -> String {
        self.0.http.root.identity()
    }

    async fn fetch_metadata(&self) -> Result<Bytes> {
        download(self).await.map_err(|error| error.within("$metadata"))
    }

    async fn parse_metadata(&self, document: Bytes) -> Result<Arc<Metadata>> {
        let with_subconto = self.0.has_subconto;
        let parsed = tokio::task::spawn_blocking(move || parse_shared(&document, with_subconto));
        parsed.await.map_err(crashed)?.map_err(|error| error.within("$metadata"))
    }

    async fn node(&self, name: &NodeName) -> Result<Node> {
        self.find_node(name).await
    }

    async fn select(&self, node: &Node, no: MessageNo) -> Result<Arc<dyn Reply>, SelectError> {
        let http = &self.0.http;
        let select = async {
            let action = exchange("SelectChanges", &http.root, node, no);
            let wait_limit = http.timeout.max(self.0.limits.selection_timeout);
            AtomReply::begin(self, http.send(Method::POST, &action, wait_limit).await?).await
        };
        match select.await {
            Ok(reply) => Ok(Arc::new(reply)),
            Err(Failure { error, has_ended }) => {
                Err(Failure { error: error.within("SelectChanges"), has_ended }.into())
            }
        }
    }

    async fn acknowledge(&self, committed: Committed) -> Result<()> {
        let http = &self.0.http;
        let acknowledge = async {
            let action =
                exchange("NotifyChangesReceived", &http.root, committed.node(), committed.no());
            http.expect_no_page(http.send(Method::POST, &action, http.timeout).await?).await
        };
        acknowledge.await.map_err(|failure: Failure| failure.error.within("NotifyChangesReceived"))
    }

    async fn count(&self, object: &Object, period: Period, count: Count) -> Result<Option<u64>> {
        // Counting record sets would make 1C load them all.
        let rows = Query::of_rows(self, &flat_set(object), object.table());
        let mut rows = within(rows, object, period);
        if let (Count::Live, Some((column, flags_when))) = (count, flag_column(object)) {
            rows = rows.filter(field(&object.table().columns[column].name).eq(!flags_when));
        }
        match rows.count().await {
            Ok(count) => Ok(Some(count)),
            // If the object itself is at fault, its first page will say so.
            Err(error) if gives_no_count(&error) => {
                tracing::debug!(%error, "1C does not count");
                Ok(None)
            }
            Err(error) => Err(error),
        }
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
        let query = within(Query::for_replica(self, object, wanted), object, page.period);
        query.reply_to(page).await
    }

    async fn partial_lookup(&self, object: &Object, wanted: &Object, key: &Key) -> Result<Lookup> {
        Query::for_replica(self, object, wanted).look_up(key).await
    }

    async fn has_more_rows(
        &self,
        object: &Object,
        period: Period,
        rows: u64,
    ) -> Result<Option<bool>> {
        within(Query::for_replica(self, object, object), object, period).has_more_rows(rows).await
    }

    async fn filters_by_date(&self, object: &Object) -> Result<bool> {
        Ok(object.date.is_some()
            && Query::for_replica(self, object, object).can_be_filtered().await?)
    }

    fn rows(&self, metadata: &Metadata, query: &RowQuery) -> Result<QueryResult> {
        self.flat_rows(metadata, query)
    }

    fn list(&self, object: &Object, columns: &[String], slice: &Slice) -> Result<QueryResult> {
        let mut rows =
            within(Query::of_object(self, Arc::new(object.clone())), object, slice.period);
        if let Some((column, keys)) = &slice.references {
            rows = rows.filter(field(column).is_in(keys.iter().copied()));
        }
        rows.list(columns)
    }

    async fn find(
        &self,
        object: &Object,
        wanted: &Object,
        keys: &[Key],
    ) -> Result<Option<Arc<dyn Reply>>> {
        let query = Query::for_replica(self, object, wanted);
        Ok(Some(query.reply_of(query.read_by_filter(keys).await?)))
    }

    async fn totals(
        &self,
        register: &Object,
        grouping: &Grouping,
        period: Period,
    ) -> Result<Option<Totals>> {
        self.read_totals(register, grouping, Some(period)).await
    }

    async fn balances(&self, register: &Object, grouping: &Grouping) -> Result<Option<Totals>> {
        self.read_totals(register, grouping, None).await
    }

    fn busy_for(&self) -> Duration {
        self.0.http.waits.total()
    }

    fn waiting_for(&self) -> Duration {
        self.0.http.waits.longest()
    }
}

fn within(mut query: Query, object: &Object, period: Period) -> Query {
    if let Some(date) = object.date.map(|column| field(&object.table().columns[column].name)) {
        let bounds =
            [period.from.map(|at| date.clone().ge(at)), period.until.map(|at| date.lt(at))];
        query = bounds.into_iter().flatten().fold(query, Query::filter);
    }
    query
}

fn exchange(action: &str, root: &Root, node: &Node, no: MessageNo) -> Resource {
    let root = percent_encoding::percent_decode_str(root.as_str()).decode_utf8_lossy();
    let point = format!("'{root}/ExchangePlan_{}(guid'{}')'", node.plan, node.key);
    Resource::new(action).with("DataExchangePoint", point).with("MessageNo", no)
}
