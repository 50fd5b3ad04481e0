//! Reads a span's rows at the database's pace, whatever the handler's.
//!
//! One `COPY` takes whole stamps, about [`ROWS_PER_COPY`] rows of them, so each stamp is sorted by
//! key only once. Between two of them nothing is held.

use std::mem;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use onecdc_core::handler::{BatchSize, Cursor, RowBatch, Span};
use onecdc_core::ledger::Stamp;
use onecdc_core::{Error, Result};
use sqlx::{AssertSqlSafe, PgConnection};

use super::layout::Layout;
use super::{backlog, decode};
use crate::Database;
use crate::failure::Explain;
use crate::schema::literal;
use crate::sql::run;

const ROWS_PER_COPY: usize = 100_000;
const HEADER_BYTES: usize = 19;
const TRAILER: &[u8] = &[0xff, 0xff];

/// A table that has just been loaded has no statistics, and the planner would scan and sort it.
const BEGIN: &str = "begin read only; set local enable_seqscan = off; \
    set local enable_bitmapscan = off; set local enable_sort = off; set local work_mem = '32MB'; \
    set local max_parallel_workers_per_gather = 0; set local extra_float_digits = 1";

pub(super) fn read(
    database: Database,
    layout: Arc<Layout>,
    span: Span,
    size: BatchSize,
) -> BoxStream<'static, Result<RowBatch>> {
    let (pieces, receiver) = backlog::channel(database.0.spool_dir.clone());
    let reader = Reader { layout: layout.clone(), size, pieces, bytes: Vec::new(), rows: 0 };
    let reading = tokio::spawn(reader.run(database, span.clone()));
    let next = move |state: Option<(backlog::Receiver, tokio::task::JoinHandle<_>)>| {
        let (layout, end) = (layout.clone(), span.end());
        async move {
            let Some((mut receiver, reading)) = state else { return Ok(None) };
            if let Some(piece) = receiver.receive().await {
                let batch = decode(layout, piece).await?;
                return Ok(Some((batch, Some((receiver, reading)))));
            }
            let rest: Result<Vec<u8>> = reading.await.map_err(|_| Error::stopped())?;
            let Some(rest) = Some(rest?).filter(|rest| !rest.is_empty()) else { return Ok(None) };
            let last = decode(layout, backlog::Piece::InMemory(rest)).await?;
            Ok(Some((RowBatch::new(last.rows, end), None)))
        }
    };
    stream::try_unfold(Some((receiver, reading)), next).boxed()
}

async fn decode(layout: Arc<Layout>, piece: backlog::Piece) -> Result<RowBatch> {
    let decode = move || decode::batch(&layout, &piece.into_bytes()?);
    tokio::task::spawn_blocking(decode).await.map_err(|_| Error::stopped())?
}

/// Cuts rows into batches by their size alone, so that a window read again has the same batches.
struct Reader {
    layout: Arc<Layout>,
    size: BatchSize,
    pieces: backlog::Sender,
    bytes: Vec<u8>,
    rows: usize,
}

impl Reader {
    /// Sends every batch but the last, which it returns.
    async fn run(mut self, database: Database, span: Span) -> Result<Vec<u8>> {
        let mut after = span.after.unwrap_or(Cursor { stamp: Stamp::default(), key: None });
        while after.stamp < span.until || after.key.is_some() {
            self.pieces.drain().await?;
            let _turn = database.0.reader_turns.acquire().await;
            let mut connection = database.pool().acquire().await.explain()?;
            let copied = self.copy(&mut connection, &after, span.until).await;
            after =
                Cursor { stamp: copied.inspect_err(|_| connection.close_on_drop())?, key: None };
        }
        Ok(self.bytes)
    }

    /// Gives the last stamp that it took.
    async fn copy(
        &mut self,
        connection: &mut PgConnection,
        after: &Cursor,
        until: Stamp,
    ) -> Result<Stamp> {
        let layout = self.layout.clone();
        let Layout { storage, select_list, service, order, .. } = &*layout;
        let stamp = service.stamp;
        let time = |stamp: Stamp| literal(&stamp.to_string());
        let from = time(after.stamp);
        run(connection, BEGIN).await.explain()?;
        let last = sqlx::query_scalar::<_, DateTime<Utc>>(AssertSqlSafe(format!(
            "select {stamp} from {storage} where {stamp} > $1 and {stamp} <= $2
             order by {stamp} offset {ROWS_PER_COPY} limit 1"
        )));
        let last = last.bind(after.stamp.time()).bind(until.time());
        let last =
            last.fetch_optional(&mut *connection).await.explain()?.map_or(until, Stamp::from);

        // Qualified, or `order by` would mean the cast columns of the same names.
        let key: Vec<_> = order.iter().map(|(name, _)| format!("stored.{name}")).collect();
        let key = key.join(", ");
        let is_unseen = match &after.key {
            None => format!("{stamp} > {from}"),
            Some(parts) => {
                let parts = parts.iter().map(|part| literal(part)).collect::<Vec<_>>().join(", ");
                format!("{stamp} >= {from} and ({stamp} > {from} or ({key}) > ({parts}))")
            }
        };
        let copy = format!(
            "copy (select {select_list} from {storage} as stored
                where {is_unseen} and {stamp} <= {} order by stored.{stamp}, {key}
             ) to stdout (format binary)",
            time(last)
        );
        // The protocol promises one message for each row. The header comes with the first.
        let mut messages = connection.copy_out_raw(&copy).await.explain()?;
        let mut header = HEADER_BYTES;
        while let Some(message) = messages.try_next().await.explain()? {
            let row = message.get(mem::take(&mut header)..).unwrap_or_default();
            if row.len() > TRAILER.len() {
                self.push(row).await?;
            }
        }
        drop(messages);
        run(connection, "commit").await.explain()?;
        Ok(last)
    }

    async fn push(&mut self, row: &[u8]) -> Result<()> {
        let is_full = self.rows >= self.size.rows || self.bytes.len() + row.len() > self.size.bytes;
        if is_full && self.rows > 0 {
            let next = Vec::with_capacity(self.bytes.len() + row.len());
            self.pieces.send(mem::replace(&mut self.bytes, next)).await?;
            self.rows = 0;
        }
        self.bytes.extend_from_slice(row);
        self.rows += 1;
        Ok(())
    }
}
