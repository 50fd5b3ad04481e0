//! The handler that copies followed tables.

mod encode;
mod generation;
mod shape;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::{self, StreamExt, TryStreamExt};
use onecdc_core::handler::{
    BatchSize, Cursor, FollowedTable, Handler, Options, Progress, Span, TablePattern, Window,
};
use onecdc_core::ledger::Stamp;
use onecdc_core::{Error, Kind, Result};
use serde::Deserialize;
use tokio::sync::mpsc;

use self::encode::Misfit;
use self::generation::Generation;
use self::shape::Shape;
use crate::Server;

/// Each insert makes a part that ClickHouse must merge, so batches are sent together.
const INSERT_BYTES: usize = 16 << 20;
/// Small enough to be still in the processor's cache when it is encoded.
const BATCH: BatchSize = BatchSize::new(2000, 1 << 20);

/// Keeps `<schema>_<table>` in ClickHouse equal to the live rows of each followed table.
#[must_use]
pub struct Output {
    name: String,
    server: Server,
    tables: Vec<TablePattern>,
    options: Options,
    partitioning: Partitioning,
    orders: Vec<(TablePattern, Vec<String>)>,
}

/// How a table is partitioned whose key has a date. Any other has one partition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Partitioning {
    /// It has one partition too.
    None,
    /// By the year of that date.
    #[default]
    Year,
    /// By its month.
    Month,
}

/// Consecutive rows that go in one request.
struct Insert {
    chunks: Vec<Vec<u8>>,
    bytes: usize,
    rows: usize,
    progress: Progress,
}

impl Output {
    /// An output that is known as `name` among the handlers, and runs at most once a second.
    pub fn new(name: &str, server: Server, tables: Vec<TablePattern>) -> Self {
        let options = Options::default().with_min_interval(Duration::from_secs(1));
        let (partitioning, orders) = Default::default();
        Self { name: name.to_owned(), server, tables, options, partitioning, orders }
    }

    /// Sets when it runs.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Sets how tables are partitioned.
    pub fn with_partitioning(self, partitioning: Partitioning) -> Self {
        Self { partitioning, ..self }
    }

    /// Sorts these tables by these columns of their key first. The first call that matches counts.
    pub fn with_order(mut self, tables: TablePattern, columns: Vec<String>) -> Self {
        self.orders.push((tables, columns));
        self
    }

    async fn follow(&self, window: &Window, span: &Span) -> Result<()> {
        let shape = Shape::new(&span.table, self.order_of(&span.table), self.partitioning)?;
        let mut generation = Generation::open(&self.server, shape, span.after.is_none()).await?;
        let mut rest = span.clone();
        loop {
            let after = generation.resume_point(rest.after.clone()).await?;
            if rest.after.as_ref() != Some(&after) {
                // Or after a crash the old cursor would vouch for rows that are not there yet.
                window
                    .save(&Progress { table: span.table.name.clone(), cursor: after.clone() })
                    .await?;
                rest.after = Some(after);
            }
            match copy(window, &mut rest, &generation).await? {
                Some(Misfit { column }) => generation.widen(column).await?,
                None => break,
            }
        }
        generation.publish().await
    }

    fn order_of(&self, table: &FollowedTable) -> &[String] {
        let is_for_it = |(pattern, _): &&(TablePattern, _)| {
            let mut names = table.name_in_1c.iter().chain([&table.name.table]);
            names.any(|name| pattern.matches(&table.name.schema, name))
        };
        self.orders.iter().find(is_for_it).map_or(&[], |(_, columns)| columns)
    }
}

#[async_trait]
impl Handler for Output {
    fn name(&self) -> &str {
        &self.name
    }

    fn tables(&self) -> Vec<TablePattern> {
        self.tables.clone()
    }

    fn options(&self) -> Options {
        self.options
    }

    async fn check(&self) -> Result<()> {
        self.server.check().await.map(drop)
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        self.server.prepare().await?;
        let (mut done, mut refusal) = (Vec::new(), None);
        for span in window.spans() {
            match self.follow(window, span).await.map_err(|error| error.within(&span.table.name)) {
                Ok(()) => done.push(span),
                Err(error) if error.is_passing() && error.kind() != Kind::Stale => {
                    return Err(error);
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        let Some(refusal) = refusal else { return Ok(()) };
        // A table that needs a person holds up no other.
        for span in done {
            window.save(&span.end()).await?;
        }
        Err(refusal)
    }
}

/// Inserts the rows of `rest`, and moves its start past them, up to a number that has no room.
/// While one insert is on its way, the next is read.
async fn copy(window: &Window, rest: &mut Span, into: &Generation<'_>) -> Result<Option<Misfit>> {
    let (inserts, mut waiting) = mpsc::channel(1);
    let (mut batches, end) = (window.read(rest, BATCH), rest.end());
    let shape = Arc::new(into.shape().clone());
    let read = tokio::spawn(async move {
        // The place is taken first, so that no more than two inserts are held at a time.
        while let Ok(place) = inserts.reserve().await {
            let (mut chunks, mut bytes, mut rows, mut progress) = (Vec::new(), 0, 0, None);
            while bytes < INSERT_BYTES
                && let Some(batch) = batches.try_next().await?
            {
                let chunk = match encode::rows(&shape, &batch.rows) {
                    Ok(chunk) => chunk,
                    Err(misfit) => return Ok(Some(misfit)),
                };
                (bytes, rows) = (bytes + chunk.len(), rows + batch.rows.len());
                chunks.push(chunk);
                progress = Some(batch.progress);
            }
            let Some(progress) = progress else { break };
            place.send(Insert { chunks, bytes, rows, progress });
            if bytes < INSERT_BYTES {
                break;
            }
        }
        Ok(None)
    });
    while let Some(Insert { chunks, bytes, rows, progress }) = waiting.recv().await {
        into.insert(bytes as u64, stream::iter(chunks).map(Ok).boxed()).await?;
        tracing::debug!(table = %progress.table, rows, "sent rows to ClickHouse");
        // The end is saved only once the rows are published.
        if progress != end {
            window.save(&progress).await?;
            rest.after = Some(progress.cursor);
        }
    }
    read.await.map_err(|_| Error::stopped())?
}

/// The place before every row with this stamp or a later one.
fn before(stamp: Stamp) -> Cursor {
    Cursor { stamp: Stamp((stamp.0 - 1).max(0)), key: None }
}
