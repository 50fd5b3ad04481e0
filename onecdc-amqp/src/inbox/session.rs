//! Consuming on one connection.

use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use lapin::Consumer;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicCancelOptions, BasicConsumeOptions, BasicQosOptions};
use lapin::types::{FieldTable, ShortString};
use onecdc_core::delivery::{Message, Undelivered};
use onecdc_core::{Backoff, Error, Kind, Result};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Inbox;
use super::lanes::{Key, Lanes, key_of};
use crate::broker::explain;
use crate::link::Link;

const RETRY: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(30));
const LOCK_TRUSTED_FOR: Duration = Duration::from_millis(500);
const MAX_BODY_BYTES: usize = 32 << 20;
const CONSUMER_TAG: &str = "onecdc";

/// Dropping it, as after any error, leaves its unacknowledged messages to the next one.
pub(super) struct Session<'a> {
    inbox: &'a Inbox,
    link: &'a Link,
    /// When whatever an earlier consumer asked of 1C has ended.
    settled_at: Instant,
    /// Requests and dead copies take turns on the channel, so that each gets its own answer.
    /// It holds when the broker last agreed that the lock is ours.
    turn: Mutex<Option<Instant>>,
}

impl<'a> Session<'a> {
    pub(super) fn new(inbox: &'a Inbox, link: &'a Link) -> Self {
        let settled_at = Instant::now() + inbox.settings.settle;
        Self { inbox, link, settled_at, turn: Mutex::new(None) }
    }

    /// After `stop`, it takes no more messages, and ends when it has finished those that it holds.
    pub(super) async fn consume(&self, stop: &CancellationToken) -> Result<()> {
        let mut consumer = self.subscribe().await.map_err(explain)?;
        let mut cancel = pin!(self.cancel_at(stop));
        let (mut lanes, mut under_way) = (Lanes::new(), FuturesUnordered::new());
        let (mut is_subscribed, mut is_cancelled) = (true, false);
        while is_subscribed || !under_way.is_empty() {
            tokio::select! {
                cancelled = &mut cancel, if !is_cancelled => {
                    cancelled?;
                    is_cancelled = true;
                }
                delivery = consumer.next(), if is_subscribed => match delivery {
                    Some(delivery) => {
                        let delivery = delivery.map_err(explain)?;
                        self.inbox.counts.lock().unacknowledged += 1;
                        let key = self.key_of(&delivery);
                        let first = lanes.enter(&key, delivery);
                        under_way.extend(first.map(|first| self.finish(key, first)));
                    }
                    None if stop.is_cancelled() => is_subscribed = false,
                    None => {
                        let problem = "RabbitMQ ended the subscription, as when a queue is deleted";
                        return Err(Error::new(Kind::Unavailable, problem));
                    }
                },
                Some(finished) = under_way.next() => {
                    let key = finished?;
                    under_way.extend(lanes.leave(&key).map(|next| self.finish(key, next)));
                }
            }
        }
        Ok(())
    }

    async fn subscribe(&self) -> lapin::Result<Consumer> {
        let (channel, Inbox { queues, settings, .. }) = (&self.link.channel, self.inbox);
        channel.basic_qos(settings.prefetch.get(), BasicQosOptions::default()).await?;
        let (options, arguments) = (BasicConsumeOptions::default(), FieldTable::default());
        channel.basic_consume(queues.main.clone(), CONSUMER_TAG.into(), options, arguments).await
    }

    async fn cancel_at(&self, stop: &CancellationToken) -> Result<()> {
        stop.cancelled().await;
        let _turn = self.turn.lock().await;
        let options = BasicCancelOptions::default();
        self.link.channel.basic_cancel(CONSUMER_TAG.into(), options).await.map_err(explain)
    }

    fn key_of(&self, delivery: &Delivery) -> Key {
        let body = Some(&delivery.data).filter(|body| body.len() <= MAX_BODY_BYTES)?;
        key_of(body, &self.inbox.settings.key)
    }

    /// Acknowledges the message once it is in 1C or among the dead.
    async fn finish(&self, key: Key, delivery: Delivery) -> Result<Key> {
        let Inbox { queues, counts, .. } = self.inbox;
        match self.apply(&delivery).await? {
            Fate::Applied => counts.lock().applied += 1,
            Fate::Dead(why) => {
                let _turn = self.turn.lock().await;
                queues.bury(self.link, &delivery, &why).await?;
                counts.lock().dead_lettered += 1;
                let id = text(delivery.properties.message_id());
                tracing::warn!(id, "a message went to {}: {why}", queues.dead);
            }
        }
        delivery.ack(BasicAckOptions::default()).await.map_err(explain)?;
        counts.lock().unacknowledged -= 1;
        Ok(key)
    }

    async fn apply(&self, delivery: &Delivery) -> Result<Fate> {
        let Inbox { recipient, settings, counts, .. } = self.inbox;
        if delivery.data.len() > MAX_BODY_BYTES {
            return Ok(Fate::Dead(Error::new(Kind::BadEntry, "the message is larger than 32 MiB")));
        }
        let mut message = Message::new(&delivery.data);
        message.id = text(delivery.properties.message_id());
        message.content_type = text(delivery.properties.content_type());
        if delivery.redelivered {
            sleep_until(self.settled_at).await;
        }
        let (mut failures, mut attempts) = (0u32, 0);
        loop {
            self.check_lock().await?;
            let (error, least_pause) = match recipient.deliver(message).await {
                Ok(()) => return Ok(Fate::Applied),
                Err(Undelivered::Lasting(error)) => return Ok(Fate::Dead(error)),
                Err(Undelivered::Passing(error)) => (error, Duration::ZERO),
                Err(Undelivered::Lost(error)) => (error, settings.settle),
                Err(Undelivered::Doubtful(error)) => {
                    attempts += 1;
                    if attempts == settings.attempts.get() {
                        let place = format_args!("attempt {attempts} of {attempts}");
                        return Ok(Fate::Dead(error.within(place)));
                    }
                    (error, Duration::ZERO)
                }
            };
            failures = failures.saturating_add(1);
            counts.lock().retried += 1;
            let pause = RETRY.pause(failures, fastrand::f64()).max(least_pause);
            if failures.is_power_of_two() {
                tracing::warn!(id = message.id, "{error} (next try in {pause:.0?})");
            }
            sleep(pause).await;
        }
    }

    /// A process that was frozen or cut off must not write what its successor has overwritten.
    async fn check_lock(&self) -> Result<()> {
        let mut checked_at = self.turn.lock().await;
        if checked_at.is_none_or(|at| at.elapsed() > LOCK_TRUSTED_FOR) {
            let (now, lock) = (Instant::now(), self.inbox.queues.lock(self.link.channel.clone()));
            self.link.promptly(async { lock.await.map_err(explain) }).await?;
            *checked_at = Some(now);
        }
        Ok(())
    }
}

enum Fate {
    Applied,
    Dead(Error),
}

fn text(property: &Option<ShortString>) -> Option<&str> {
    property.as_ref().map(ShortString::as_str).filter(|text| !text.is_empty())
}
