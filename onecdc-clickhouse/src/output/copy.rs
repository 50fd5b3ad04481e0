//! Sends the rows of one span to a generation.

use std::sync::Arc;

use futures::stream::{self, StreamExt, TryStreamExt};
use onecdc_core::handler::{BatchSize, Progress, Span, Window};
use onecdc_core::{Error, Result};
use tokio::sync::mpsc;

use super::encode::{self, Misfit};
use super::generation::Generation;

/// Each insert makes a part that ClickHouse must merge, so batches are sent together.
const INSERT_BYTES: usize = 16 << 20;
/// Small enough to be still in the processor's cache when it is encoded.
const BATCH: BatchSize = BatchSize::new(2000, 1 << 20);

/// Consecutive rows that go in one request.
struct Insert {
    chunks: Vec<Vec<u8>>,
    bytes: usize,
    rows: usize,
    has_large_numbers: bool,
    progress: Progress,
}

/// How a [`copy`] ended.
pub(super) struct Copied {
    /// The value at which it stopped early.
    pub(super) misfit: Option<Misfit>,
    pub(super) has_large_numbers: bool,
}

/// Inserts the rows of `rest`, and moves its start past them, up to a number that has no room.
/// While one insert is on its way, the next is read.
pub(super) async fn copy(
    window: &Window,
    rest: &mut Span,
    into: &Generation<'_>,
) -> Result<Copied> {
    let (inserts, mut waiting) = mpsc::channel(1);
    let (mut batches, end) = (window.read(rest, BATCH), rest.end());
    let shape = Arc::new(into.shape().clone());
    let read = tokio::spawn(async move {
        // The place is taken first, so that no more than two inserts are held at a time.
        while let Ok(place) = inserts.reserve().await {
            let (mut chunks, mut bytes, mut rows, mut progress) = (Vec::new(), 0, 0, None);
            let mut has_large_numbers = false;
            while bytes < INSERT_BYTES
                && let Some(batch) = batches.try_next().await?
            {
                let chunk = match encode::rows(&shape, &batch.rows) {
                    Ok(chunk) => chunk,
                    Err(misfit) => return Ok(Some(misfit)),
                };
                (bytes, rows) = (bytes + chunk.len(), rows + batch.rows.len());
                has_large_numbers |= encode::has_large_numbers(&shape, &batch.rows);
                chunks.push(chunk);
                progress = Some(batch.progress);
            }
            let Some(progress) = progress else { break };
            place.send(Insert { chunks, bytes, rows, has_large_numbers, progress });
            if bytes < INSERT_BYTES {
                break;
            }
        }
        Ok(None)
    });
    let mut has_large_numbers = false;
    while let Some(insert) = waiting.recv().await {
        has_large_numbers |= insert.has_large_numbers;
        let Insert { chunks, bytes, rows, progress, .. } = insert;
        into.insert(bytes as u64, stream::iter(chunks).map(Ok).boxed()).await?;
        tracing::debug!(table = %progress.table, rows, "sent rows to ClickHouse");
        // The end is saved only once the rows are published.
        if progress != end {
            window.save(&progress).await?;
            rest.after = Some(progress.cursor);
        }
    }
    let misfit: Result<_> = read.await.map_err(|_| Error::stopped())?;
    Ok(Copied { misfit: misfit?, has_large_numbers })
}
