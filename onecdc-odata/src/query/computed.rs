//! Virtual tables. 1C computes all of one for any request, so one reply is cheapest.

use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use onecdc_core::{Batch, Change, Error, Kind, Object, Result, Row};

use super::Query;
use crate::failure::{may_be_refusal, may_be_requests_fault};
use crate::reply::AtomReply;

const CUT_SHORT: &str = "the server cuts the result short, and will not send the rest in order";
const MOST_ATTEMPTS: u32 = 3;

/// One reply. Its rows have no key, so only their values tell where it stands in the result.
struct Piece {
    reply: AtomReply,
    rows: u64,
    first: Option<Vec<Vec<Row>>>,
    last: Option<Vec<Vec<Row>>>,
    /// Its first row is the last of the piece before.
    overlaps: bool,
}

impl Query {
    /// The whole result as entries of `subject`, even from a server that cuts replies short.
    pub(crate) async fn computed(
        &self,
        subject: Arc<Object>,
    ) -> Result<BoxStream<'static, Result<Batch>>> {
        let mut earlier_rows = None;
        for _ in 0..MOST_ATTEMPTS {
            let first = self.piece(0, &subject).await?;
            // The result of a busy base keeps growing, and a longer reply shows that none was cut.
            let has_grown = earlier_rows.replace(first.rows).is_some_and(|rows| rows < first.rows);
            let pieces =
                if has_grown { Some(vec![first]) } else { self.complete(first, &subject).await? };
            let Some(pieces) = pieces else { continue };
            let batches = move |Piece { reply, mut overlaps, .. }| {
                reply.batches_of(subject.clone()).map_ok(move |mut batch| {
                    batch.changes.drain(..usize::from(std::mem::take(&mut overlaps)));
                    batch
                })
            };
            return Ok(stream::iter(pieces).flat_map(batches).boxed());
        }
        Err(Error::new(Kind::Rejected, CUT_SHORT).with_remedy(
            "Ask for less at once, or lift the limit on replies in the web server or proxy",
        ))
    }

    /// One reply, with no check that it is whole.
    pub(crate) async fn first_reply(&self) -> Result<AtomReply> {
        self.narrowed()?.rows_after(0).await
    }

    /// Adds the replies that follow `first`. `None` if the result has changed meanwhile.
    async fn complete(&self, first: Piece, subject: &Arc<Object>) -> Result<Option<Vec<Piece>>> {
        let (mut total, start, mut pieces) = (first.rows, first.first.clone(), vec![first]);
        while total > 0 {
            let mut rest = self.piece(total, subject).await;
            if rest.as_ref().is_err_and(may_pass) {
                self.first_reply().await?;
                rest = self.piece(total, subject).await;
            }
            let rest = match rest {
                Ok(rest) if rest.rows == 0 => break,
                Ok(rest) if rest.first != start || rest.last != pieces[0].last => rest,
                Err(error) if !may_be_refusal(&error) => return Err(error),
                // `$skip` is refused or ignored, so only a count can tell.
                _ if self.count_if_able().await?.is_some_and(|count| count > total) => {
                    return Ok(None);
                }
                Err(error) if pieces.len() > 1 => return Err(error),
                _ => break,
            };
            let overlapping = self.piece(total - 1, subject).await?;
            if pieces.last().is_some_and(|piece| piece.last != overlapping.first) {
                return Ok(None);
            }
            let next =
                if overlapping.rows > 1 { Piece { overlaps: true, ..overlapping } } else { rest };
            total += next.rows - u64::from(next.overlaps);
            pieces.push(next);
        }
        Ok(Some(pieces))
    }

    async fn piece(&self, skip: u64, subject: &Arc<Object>) -> Result<Piece> {
        let reply = self.narrowed()?.rows_after(skip).await?;
        let mut changes = reply.changes_of(subject.clone());
        let mut piece = Piece { reply, rows: 0, first: None, last: None, overlaps: false };
        while let Some(change) = changes.try_next().await? {
            piece.last = if let Change::Put(entry) = change { Some(entry.rows) } else { None };
            if piece.rows == 0 {
                piece.first.clone_from(&piece.last);
            }
            piece.rows += 1;
        }
        Ok(piece)
    }

    /// Replies with no key cannot be joined, so a list of fields that is too long is not sent.
    async fn rows_after(&self, skip: u64) -> Result<AtomReply> {
        let resource = self.unordered()?.skip(skip);
        let parts = self.selected_parts(&resource);
        let ([part], Some(selection)) = (&parts[..], &self.selection) else {
            return self.send(resource).await;
        };
        match self.send_part(&resource, Some(part)).await {
            Err(error) if skip == 0 && may_be_refusal(&error) => {
                let may_pass = may_pass(&error);
                let reply = self.send(resource.clone()).await.map_err(|_| error)?;
                if may_pass {
                    match self.send_part(&resource, Some(part)).await {
                        Err(error) if may_be_requests_fault(&error) => {}
                        outcome => return outcome,
                    }
                }
                self.note(&selection.label(), true);
                Ok(reply)
            }
            outcome => outcome,
        }
    }
}

/// An overload looks like a refusal with 500. That is believed only if the request then succeeds
/// without the option, and fails again with it.
fn may_pass(error: &Error) -> bool {
    error.kind() == Kind::Failed && may_be_requests_fault(error)
}

/// Whether [`Query::computed`] failed on a result that a narrower query may get whole.
pub(crate) fn is_cut_short(error: &Error) -> bool {
    error.message() == CUT_SHORT
}
