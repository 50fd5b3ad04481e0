//! The client as a [`ChangeSource`].

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;
use onecdc_core::extract::{QueryResult, RowQuery};
use onecdc_core::{
    ChangeSource, Committed, Count, Error, Key, Kind, Lookup, MessageNo, Metadata, Node, NodeName,
    Object, Page, Period, Reply, Result, SelectError, Shape,
};
use reqwest::Method;

use crate::address::{Resource, Root};
use crate::atom::flag_column;
use crate::failure::{ACCESS_DENIED, Failure, NO_SUCH_ENTRY};
use crate::metadata::{download, parse_shared};
use crate::reply::{AtomReply, crashed};
use crate::{Client, Query, field, locator};

#[async_trait]
impl ChangeSource for Client {
    fn address(&self) -> String {
        self.0.http.root.identity()
    }

    async fn fetch_metadata(&self) -> Result<Bytes> {
        download(self).await.map_err(|error| error.within("$metadata"))
    }

    async fn parse_metadata(&self, document: Bytes) -> Result<Arc<Metadata>> {
        let with_subconto = self.0.subconto.is_some();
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
            let patience = http.timeout.max(self.0.limits.selection_timeout);
            AtomReply::begin(self, http.send(Method::POST, &action, patience).await?).await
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
        let suffix = if object.shape == Shape::RecordSet { "_RecordType" } else { "" };
        let rows = Query::of_rows(self, &format!("{}{suffix}", object.name), object.table());
        let mut rows = within(rows, object, period);
        if let (Count::Live, Some((column, flags_when))) = (count, flag_column(object)) {
            rows = rows.filter(field(&object.table().columns[column].name).eq(!flags_when));
        }
        match rows.count().await {
            Ok(count) => Ok(Some(count)),
            // If the object itself is at fault, its first page will say so.
            Err(error)
                if matches!(error.kind(), Kind::Rejected | Kind::NotFound | Kind::Failed) =>
            {
                tracing::debug!(%error, "1C does not count");
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn page(&self, object: &Object, page: Page) -> Result<Arc<dyn Reply>> {
        let query = within(self.entries_query(object), object, page.period);
        Ok(Arc::new(query.page(page.skip, page.top).await?))
    }

    async fn lookup(&self, object: &Object, key: &Key) -> Result<Lookup> {
        let segment = locator::segment(object, key)?;
        let error = match self.0.http.query(&Resource::new(&segment)).await {
            Ok(response) => {
                return Ok(Lookup::Found(Arc::new(AtomReply::begin(self, response).await?)));
            }
            Err(failure) => failure.error,
        };
        match (error.status(), error.code()) {
            (Some(404), Some(NO_SUCH_ENTRY)) => Ok(Lookup::Gone),
            // IIS hides 1C's 404 behind its own, but it passes an empty result on.
            (Some(404), None) if object.shape == Shape::Item => self.search(object, key).await,
            (Some(404), None) => Ok(Lookup::Unknown(error)),
            // 1C cannot or will not give this one entry. That must not hold up others.
            (Some(400 | 500), _) | (_, Some(ACCESS_DENIED)) => Ok(Lookup::Unknown(error)),
            _ => Err(error),
        }
    }

    fn rows(&self, metadata: &Metadata, query: &RowQuery) -> Result<QueryResult> {
        self.flat_rows(metadata, query)
    }

    fn waiting_for(&self) -> Duration {
        self.0.http.waits.longest()
    }
}

impl Client {
    /// Only the request is wanted of this query, so its object needs no sections.
    fn entries_query(&self, object: &Object) -> Query {
        Query::of_object(self, Arc::new(Object::new(object.shape, object.table().clone())))
    }

    async fn search(&self, object: &Object, key: &Key) -> Result<Lookup> {
        let parts = object.key_columns().zip(key.values(object)?);
        let query = parts.fold(self.entries_query(object), |query, (column, value)| {
            query.filter(field(&column.name).eq(value))
        });
        let reply = query.page(0, 2).await?;
        let found: Vec<_> = reply.changes_of(query.object()?).try_collect().await?;
        Ok(match &found[..] {
            [] => Lookup::Gone,
            [only] if only.key() == key => Lookup::Found(Arc::new(reply)),
            _ => Lookup::Unknown(Error::new(Kind::Rejected, "the server ignores $filter")),
        })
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
