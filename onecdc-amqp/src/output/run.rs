//! Sending one window.

use std::collections::HashSet;

use futures::{StreamExt, future};
use onecdc_core::Result;
use onecdc_core::handler::{BatchSize, ChangedRow, FollowedTable, Span, Window};

use super::{Publisher, message};
use crate::broker::{short, size_limit};
use crate::link::Link;

/// The most that is unconfirmed, and so the most that a failure repeats.
const BATCH: BatchSize = BatchSize::new(5_000, 4 << 20);

pub(super) struct Run<'a> {
    publisher: &'a Publisher,
    window: &'a Window,
    link: Link,
    /// Known once the broker has refused a message. The next run tries again, as it may be raised.
    max_bytes: usize,
    /// The subjects of the notices about rows that were left out.
    reported: HashSet<String>,
}

/// The place of a row in its batch, and the size of its message.
type Oversized = (usize, usize);

impl<'a> Run<'a> {
    pub(super) async fn new(
        publisher: &'a Publisher,
        window: &'a Window,
        idle: Option<Link>,
    ) -> Result<Self> {
        let link = match idle.filter(Link::is_open) {
            Some(link) => link,
            None => publisher.connect().await?,
        };
        let reported = window.notices().await?.into_iter().collect();
        Ok(Self { publisher, window, link, max_bytes: usize::MAX, reported })
    }

    pub(super) async fn reconnect(&mut self) -> Result<()> {
        self.link = self.publisher.connect().await?;
        Ok(())
    }

    pub(super) fn into_link(self) -> Link {
        self.link
    }

    pub(super) async fn send_span(&mut self, span: &Span) -> Result<()> {
        let window = self.window;
        // A load that changes or flags a known row has found a change, and that is not history.
        let sends_history = self.publisher.sends_history || window.is_rebuild();
        let is_wanted = |row: &ChangedRow| {
            sends_history || row.is_new_in_1c || !(row.is_from_load && row.is_new)
        };
        let mut batches = window.read(span, BATCH);
        let mut next = batches.next().await;
        while let Some(mut batch) = next.transpose()? {
            batch.rows.retain(is_wanted);
            let send = async {
                let oversized = self.send_batch(&span.table, &batch.rows).await?;
                self.report(&span.table, &batch.rows, &oversized).await?;
                window.save(&batch.progress).await
            };
            let sent;
            (sent, next) = future::join(send, batches.next()).await;
            sent?;
        }
        Ok(())
    }

    async fn send_batch(
        &mut self,
        table: &FollowedTable,
        rows: &[ChangedRow],
    ) -> Result<Vec<Oversized>> {
        loop {
            let sent = self.link.promptly(self.send_rows(table, rows)).await;
            match sent.as_ref().err().and_then(size_limit) {
                Some(limit) if limit < self.max_bytes => self.max_bytes = limit,
                _ => return sent,
            }
            self.reconnect().await?;
        }
    }

    async fn send_rows(
        &self,
        table: &FollowedTable,
        rows: &[ChangedRow],
    ) -> Result<Vec<Oversized>> {
        let Publisher { exchange, counts, .. } = self.publisher;
        let routing_key = short(&table.name.to_string())?;
        let (mut body, mut receipts) = (Vec::new(), Vec::with_capacity(rows.len()));
        let (mut sent, mut oversized) = (Ok(()), Vec::new());
        for (at, row) in rows.iter().enumerate() {
            let properties = message::write(&mut body, table, row)?;
            if body.len() > self.max_bytes {
                oversized.push((at, body.len()));
                continue;
            }
            match self.link.publish(exchange.clone(), routing_key.clone(), &body, properties).await
            {
                Ok(receipt) => receipts.push(receipt),
                Err(error) => {
                    // An earlier receipt has the broker's reason for closing the channel.
                    sent = Err(error);
                    break;
                }
            }
            counts.lock().published += 1;
        }
        for receipt in receipts {
            receipt.confirmed().await?;
            counts.lock().confirmed += 1;
        }
        sent.map(|()| oversized)
    }

    /// Keeps a notice for each row that was left out, until a later version of it is sent.
    async fn report(
        &mut self,
        table: &FollowedTable,
        rows: &[ChangedRow],
        oversized: &[Oversized],
    ) -> Result<()> {
        if oversized.is_empty() && self.reported.is_empty() {
            return Ok(());
        }
        let mut oversized = oversized.iter().peekable();
        for (at, row) in rows.iter().enumerate() {
            let key = serde_json::to_string(&table.key_json(row)).unwrap_or_default();
            let subject = format!("{} {key}", table.name);
            if let Some((_, bytes)) = oversized.next_if(|(place, _)| *place == at) {
                let message = format!(
                    "the row {subject} of {} was not sent: its message has {bytes} bytes, and \
                     RabbitMQ takes at most {}. Make it smaller in 1C. Or raise the broker's \
                     max_message_size, or `exclude` the large field, and then rebuild the output",
                    row.stamp, self.max_bytes,
                );
                self.window.raise_notice(&subject, &message).await?;
                self.reported.insert(subject);
            } else if self.reported.remove(&subject) {
                self.window.withdraw_notice(&subject).await?;
            }
        }
        Ok(())
    }
}
