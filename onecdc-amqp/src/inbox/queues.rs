//! The queues of one inbox.

use lapin::options::QueueDeclareOptions;
use lapin::protocol::AMQPSoftError::{NOTFOUND, RESOURCELOCKED};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{Channel, Queue};
use onecdc_core::{Error, Kind, Result};
use serde::Serialize;

use crate::Broker;
use crate::broker::{explain, short};
use crate::link::Link;

/// An inbox's queue, and its dead-letter queue `<queue>.dead`.
#[derive(Debug, Clone)]
pub struct Queues {
    pub(super) broker: Broker,
    pub(super) main: ShortString,
    pub(super) dead: ShortString,
    /// Exclusive to the connection that consumes, and always empty. An exclusive consumer would not
    /// do: quorum queues have none.
    lock: ShortString,
}

/// What the broker holds for an inbox. A missing queue holds nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Backlog {
    /// Messages that no consumer has been given yet.
    pub waiting: u32,
    /// Messages in the dead-letter queue.
    pub dead: u32,
    /// Consumers of the queue: 1 while the inbox runs.
    pub consumers: u32,
}

impl Queues {
    /// Names them. Nothing connects yet.
    pub fn new(broker: Broker, queue: &str) -> Result<Self> {
        if queue.trim().is_empty() {
            return Err(Error::new(Kind::Config, "the queue has no name"));
        }
        let (dead, lock) = (short(&format!("{queue}.dead"))?, short(&format!("{queue}.lock"))?);
        Ok(Self { broker, main: short(queue)?, dead, lock })
    }

    /// Asks the broker, and changes nothing.
    pub async fn backlog(&self) -> Result<Backlog> {
        let link = self.open().await?;
        let (main, dead) = (find(&link, &self.main).await?, find(&link, &self.dead).await?);
        link.close().await;
        Ok(Backlog {
            waiting: main.as_ref().map_or(0, Queue::message_count),
            dead: dead.as_ref().map_or(0, Queue::message_count),
            consumers: main.as_ref().map_or(0, Queue::consumer_count),
        })
    }

    pub(super) async fn open(&self) -> Result<Link> {
        Link::open(&self.broker, &format!("inbox {}", self.main)).await
    }

    /// Declares what is missing, and says whether `link` is now the only one that may consume.
    pub(super) async fn claim(&self, link: &Link) -> Result<bool> {
        if link.probe(RESOURCELOCKED, |channel| self.lock(channel)).await?.is_none() {
            return Ok(false);
        }
        let mut arguments = FieldTable::default();
        for (name, value) in [("exchange", ""), ("routing-key", self.dead.as_str())] {
            let value = AMQPValue::LongString(value.into());
            arguments.insert(format!("x-dead-letter-{name}").into(), value);
        }
        provide(link, &self.dead, FieldTable::default()).await?;
        // While the last holder still counts, its messages have not returned to their places.
        Ok(provide(link, &self.main, arguments).await?.consumer_count() == 0)
    }

    /// Succeeds for one connection, any number of times, until that is closed.
    pub(super) async fn lock(&self, channel: Channel) -> lapin::Result<Queue> {
        let options = QueueDeclareOptions::exclusive();
        channel.queue_declare(self.lock.clone(), options, FieldTable::default()).await
    }
}

pub(super) async fn find(link: &Link, name: &ShortString) -> Result<Option<Queue>> {
    let (name, options) = (name.clone(), QueueDeclareOptions::default().passive());
    let ask = async |on: Channel| on.queue_declare(name, options, FieldTable::default()).await;
    link.probe(NOTFOUND, ask).await
}

/// Declaring a queue that exists would fail on any difference in its arguments.
async fn provide(link: &Link, name: &ShortString, arguments: FieldTable) -> Result<Queue> {
    if let Some(queue) = find(link, name).await? {
        return Ok(queue);
    }
    let options = QueueDeclareOptions::durable();
    link.channel.queue_declare(name.clone(), options, arguments).await.map_err(explain)
}
