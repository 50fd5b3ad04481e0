//! One connection, and publishing on it with confirms.

use std::time::Duration;

use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::protocol::AMQPSoftError;
use lapin::types::ShortString;
use lapin::{BasicProperties, Channel, Confirmation, Connection, PublisherConfirm};
use onecdc_core::{Error, Kind, Result};
use tokio::time::timeout;

use crate::Broker;
use crate::broker::{explain, refusal};

/// A broker that is short of memory or disk stops reading, and says nothing more.
const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const CLOSE_WITHIN: Duration = Duration::from_secs(3);
const PERSISTENT: u8 = 2;

/// A connection with a channel in confirm mode. After any error, open another.
pub(crate) struct Link {
    connection: Connection,
    pub(crate) channel: Channel,
}

impl Link {
    pub(crate) async fn open(broker: &Broker, purpose: &str) -> Result<Self> {
        let connection = broker.connect(purpose).await?;
        let channel = connection.create_channel().await.map_err(explain)?;
        channel.confirm_select(ConfirmSelectOptions::default()).await.map_err(explain)?;
        Ok(Self { connection, channel })
    }

    pub(crate) fn is_open(&self) -> bool {
        self.channel.status().connected()
    }

    /// Asks on a spare channel, because a refusal closes it. `None` is the `expected` refusal.
    pub(crate) async fn probe<T, F: Future<Output = lapin::Result<T>>>(
        &self,
        expected: AMQPSoftError,
        ask: impl FnOnce(Channel) -> F,
    ) -> Result<Option<T>> {
        let channel = self.connection.create_channel().await.map_err(explain)?;
        match ask(channel).await {
            Ok(answer) => Ok(Some(answer)),
            Err(error) if refusal(&error) == Some(&expected) => Ok(None),
            Err(error) => Err(explain(error)),
        }
    }

    /// Sends a persistent message, which comes back if no queue takes it.
    pub(crate) async fn publish(
        &self,
        exchange: ShortString,
        routing_key: ShortString,
        body: &[u8],
        properties: BasicProperties,
    ) -> Result<Receipt> {
        let options = BasicPublishOptions { mandatory: true, immediate: false };
        let properties = properties.with_delivery_mode(PERSISTENT);
        let sent = self.channel.basic_publish(exchange, routing_key, options, body, properties);
        sent.await.map(Receipt).map_err(explain)
    }

    /// Gives up on `work` if the broker leaves it waiting.
    pub(crate) async fn promptly<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        timeout(ANSWER_WITHIN, work).await.unwrap_or_else(|_| {
            Err(match self.connection.status().blocked() {
                true => Error::new(Kind::Busy, "RabbitMQ is blocking publishers")
                    .with_remedy("Clear its memory or disk alarm"),
                false => Error::new(Kind::Timeout, "RabbitMQ did not answer in time"),
            })
        })
    }

    /// Returns once the broker has read all that was sent, acknowledgements included.
    pub(crate) async fn close(&self) {
        let close = async {
            self.channel.close(200, "done".into()).await.ok();
            self.connection.close(200, "done".into()).await.ok();
        };
        timeout(CLOSE_WITHIN, close).await.ok();
    }
}

/// The broker's word on one message.
///
/// lapin can attach a returned message to the confirm of another that is in flight with it. So none
/// of them is safe until all are.
#[must_use]
pub(crate) struct Receipt(PublisherConfirm);

impl Receipt {
    pub(crate) async fn confirmed(self) -> Result<()> {
        match self.0.await.map_err(explain)? {
            Confirmation::Ack(None) => Ok(()),
            Confirmation::Ack(Some(returned)) => {
                let key = &returned.routing_key;
                Err(Error::new(Kind::Rejected, format!("no queue takes the routing key {key}"))
                    .with_remedy(
                        "Bind a queue to the exchange, or leave the table out of `tables`",
                    ))
            }
            Confirmation::Nack(_) | Confirmation::NotRequested => {
                Err(Error::new(Kind::Busy, "RabbitMQ refused a message")
                    .with_remedy("Look for a queue that is full or has failed"))
            }
        }
    }
}
