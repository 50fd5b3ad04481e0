//! Downloads a reply into a spool, and decodes it on another thread meanwhile.

use std::io::{self, BufRead};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt, Shared};
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use onecdc_core::{Batch, Change, Entry, Error, Kind, Object, Result};
use onecdc_io::Spool;
use reqwest::Response;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use crate::Client;
use crate::atom::{Feed, OMITTED, Subject, WINDOW_BYTES, has_odata_root};
use crate::failure::Failure;
use crate::http::MAX_ERROR_BYTES;
use crate::packed::{Packer, Unpacker};

/// Decoded batches that may wait for the consumer.
const BATCHES_AHEAD: usize = 12;
/// A decoder waits for its reply, so one that had to queue could wait for another base.
const MOST_DECODERS: usize = 10_000;

/// glibc keeps a page's worth of memory for each thread that has decoded one, and hands it to the
/// next thread that starts. So decoders have threads of their own, and no more than work at once.
static DECODERS: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let mut threads = Builder::new_current_thread();
    threads.thread_name("onecdc-decoder").max_blocking_threads(MOST_DECODERS).build()
});

/// A reply that is known to be 1C's own.
#[derive(Clone)]
pub(crate) struct AtomReply {
    pub(crate) client: Client,
    pub(crate) download: Arc<Download>,
    /// Only some fields were asked for, so the lack of others is no mismatch.
    is_partial: bool,
}

/// Ends when nobody can read it any more.
pub(crate) struct Download {
    spool: Spool,
    pub(crate) size: Shared<BoxFuture<'static, Result<u64>>>,
    task: AbortHandle,
}

impl Download {
    /// The reply from its start. It blocks where it catches up with the download.
    pub(crate) fn reader(&self) -> impl BufRead + Send + use<> {
        Unpacker::new(self.spool.reader())
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.task.abort();
        self.spool.close(Err(Error::stopped()));
    }
}

impl AtomReply {
    /// Reads as far as the root element, then lets the rest download in the background.
    pub(crate) async fn begin(client: &Client, mut response: Response) -> Result<Self, Failure> {
        let http = &client.0.http;
        let mut head = Vec::new();
        loop {
            let chunk = http.chunk(&mut response).await?;
            head.extend_from_slice(chunk.as_deref().unwrap_or_default());
            match has_odata_root(&head) {
                Some(true) => break,
                None if chunk.is_some() && head.len() < MAX_ERROR_BYTES => {}
                _ => {
                    let _ = http.read_into(&mut head, &mut response, MAX_ERROR_BYTES).await;
                    return Err(Failure::of_reply(response.status().as_u16(), &head));
                }
            }
        }
        let spool = Spool::new(&client.0.limits.spool_dir);
        let (owner, writer) = (client.clone(), spool.clone());
        let task = tokio::spawn(async move {
            let size = download(&owner, response, head.into(), &writer).await;
            writer.close(size.clone().map(drop));
            size
        });
        let abort = task.abort_handle();
        let size = task.map(|joined| joined.unwrap_or_else(|_| Err(Error::stopped())));
        let download = Download { spool, size: size.boxed().shared(), task: abort };
        Ok(Self { client: client.clone(), download: Arc::new(download), is_partial: false })
    }

    pub(crate) fn partial(self, is_partial: bool) -> Self {
        Self { is_partial, ..self }
    }

    /// Reads everything as an entry of `object`, passing over the properties that it lacks.
    pub(crate) fn changes_of(&self, object: Arc<Object>) -> BoxStream<'static, Result<Change>> {
        changes_in(self.batches_of(object))
    }

    /// The changes in batches, which also tell of those properties.
    pub(crate) fn batches_of(&self, object: Arc<Object>) -> BoxStream<'static, Result<Batch>> {
        self.decode(Subject::Only(object))
    }

    pub(crate) fn decode(&self, subject: Subject) -> BoxStream<'static, Result<Batch>> {
        let limit = self.client.0.limits.max_entry_bytes;
        let feed = Feed::new(self.download.reader(), subject, limit);
        let (sender, receiver) = mpsc::channel(BATCHES_AHEAD);
        let is_partial = self.is_partial;
        let decode = move || {
            feed.take_while(|_| !sender.is_closed()).try_for_each(|batch| {
                let mut batch = batch?;
                batch.mismatches.retain(|mismatch| !(is_partial && mismatch.ends_with(OMITTED)));
                let _ = sender.blocking_send(batch);
                Ok(())
            })
        };
        let decoder = match &*DECODERS {
            Ok(threads) => threads.spawn_blocking(decode),
            Err(error) => return stream::iter([Err(crashed(error))]).boxed(),
        };
        let state = (receiver, decoder, self.download.clone());
        let batches = stream::try_unfold(state, |(mut receiver, decoder, download)| async move {
            match receiver.recv().await {
                Some(batch) => Ok(Some((batch, (receiver, decoder, download)))),
                // A decoder that died must not pass for the end of the reply.
                None => decoder.await.map_err(crashed)?.map(|()| None),
            }
        });
        batches.boxed()
    }
}

async fn download(
    client: &Client,
    mut response: Response,
    head: Bytes,
    spool: &Spool,
) -> Result<u64> {
    let limit = client.0.limits.max_reply_bytes;
    let announced = response.content_length().unwrap_or(0);
    let (mut size, mut next, mut packer) = (0, Some(head), Packer::default());
    let (mut blocks, mut spooled) = (Vec::new(), 0);
    while let Some(chunk) = next {
        size += chunk.len() as u64;
        if size.max(announced) > limit {
            return Err(Error::new(Kind::Rejected, format!("the reply is over {limit} bytes"))
                .with_remedy("Raise `max_reply_size`, if the spool folder has the room"));
        }
        packer.add_block(&chunk, &mut blocks);
        // The decoder takes a window at a time, so smaller writes would gain it little.
        if size - spooled >= WINDOW_BYTES as u64 {
            spool.push(std::mem::take(&mut blocks)).await?;
            spooled = size;
        }
        drop(chunk);
        next = client.0.http.chunk(&mut response).await?;
    }
    spool.push(blocks).await?;
    Ok(size)
}

pub(crate) fn changes_in(batches: BoxStream<'_, Result<Batch>>) -> BoxStream<'_, Result<Change>> {
    batches.map_ok(|batch| stream::iter(batch.changes).map(Ok)).try_flatten().boxed()
}

/// For callers that have nowhere to park what cannot be read.
pub(crate) fn into_entry(change: Change) -> Result<Entry> {
    match change {
        Change::Put(entry) => Ok(entry),
        Change::Park(letter) => Err(Error::new(Kind::BadEntry, letter.cause).within(letter.key)),
        Change::Delete(_, key) => Err(Error::new(Kind::BadEntry, "is a tombstone").within(key)),
    }
}

pub(crate) fn crashed(error: impl std::fmt::Display) -> Error {
    Error::new(Kind::Unavailable, format!("a worker thread ended early: {error}"))
}
