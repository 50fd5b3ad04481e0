//! The `rabbitmq` output.

mod message;

use async_trait::async_trait;
use futures::{StreamExt, future};
use lapin::ExchangeKind;
use lapin::options::ExchangeDeclareOptions;
use lapin::protocol::AMQPSoftError::NOTFOUND;
use lapin::types::{FieldTable, ShortString};
use onecdc_core::handler::{
    BatchSize, ChangedRow, FollowedTable, Handler, Options, Span, TablePattern, Window,
};
use onecdc_core::{Error, Kind, Result};
use serde::Serialize;
use tokio::sync::Mutex;

use crate::Broker;
use crate::broker::{explain, short};
use crate::counter::Counter;
use crate::link::Link;

/// The most that is unconfirmed, and so the most that a failure repeats.
const BATCH: BatchSize = BatchSize::new(5_000, 4 << 20);

/// Sends one persistent JSON message for each changed row to a topic exchange.
///
/// A cursor moves only past rows that the broker has confirmed and routed.
pub struct Publisher {
    name: String,
    broker: Broker,
    exchange: ShortString,
    tables: Vec<TablePattern>,
    options: Options,
    sends_history: bool,
    /// Empty during a run, so that one that fails or is cancelled takes its connection with it.
    idle_link: Mutex<Option<Link>>,
    published: Counter,
    confirmed: Counter,
}

/// What a [`Publisher`] has done in this process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PublisherCounts {
    /// Messages sent, repeats included.
    pub published: u64,
    /// Those that the broker confirmed.
    pub confirmed: u64,
}

impl Publisher {
    /// The handler `name`. It declares `exchange` if that is missing.
    pub fn new(
        name: &str,
        broker: Broker,
        exchange: &str,
        tables: Vec<TablePattern>,
    ) -> Result<Self> {
        if exchange.trim().is_empty() {
            return Err(Error::new(Kind::Config, "the exchange has no name"));
        }
        Ok(Self {
            name: name.to_owned(),
            broker,
            exchange: short(exchange)?,
            tables,
            options: Options::default(),
            sends_history: false,
            idle_link: Mutex::default(),
            published: Counter::default(),
            confirmed: Counter::default(),
        })
    }

    /// Sets when it runs.
    #[must_use]
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Also sends the rows that a load adds. Without this, only a rebuild does.
    #[must_use]
    pub fn with_history(self, sends_history: bool) -> Self {
        Self { sends_history, ..self }
    }

    /// Its counts so far.
    pub fn counts(&self) -> PublisherCounts {
        PublisherCounts { published: self.published.get(), confirmed: self.confirmed.get() }
    }

    async fn connect(&self) -> Result<Link> {
        let link = Link::open(&self.broker, &format!("output {}", self.name)).await?;
        let declare = async |channel: lapin::Channel, passive| {
            let options = ExchangeDeclareOptions { passive, durable: true, ..Default::default() };
            let (name, arguments) = (self.exchange.clone(), FieldTable::default());
            channel.exchange_declare(name, ExchangeKind::Topic, options, arguments).await
        };
        if link.probe(NOTFOUND, |channel| declare(channel, true)).await?.is_none() {
            declare(link.channel.clone(), false).await.map_err(explain)?;
        }
        Ok(link)
    }

    async fn send_span(&self, link: &Link, window: &Window, span: &Span) -> Result<()> {
        // A load that changes or flags a known row has found a change, and that is not history.
        let sends_history = self.sends_history || window.is_rebuild();
        let is_wanted = |row: &ChangedRow| sends_history || !(row.is_from_load && row.is_new);
        let mut batches = window.read(span, BATCH);
        let mut next = batches.next().await;
        while let Some(mut batch) = next.transpose()? {
            batch.rows.retain(is_wanted);
            let send = async {
                link.promptly(self.send_rows(link, &span.table, &batch.rows)).await?;
                window.save(&batch.progress).await
            };
            let sent;
            (sent, next) = future::join(send, batches.next()).await;
            sent?;
        }
        Ok(())
    }

    async fn send_rows(
        &self,
        link: &Link,
        table: &FollowedTable,
        rows: &[ChangedRow],
    ) -> Result<()> {
        let routing_key = short(&table.name.to_string())?;
        let (mut body, mut receipts) = (Vec::new(), Vec::with_capacity(rows.len()));
        let mut sent = Ok(());
        for row in rows {
            let properties = message::write(&mut body, table, row)?;
            let (exchange, key) = (self.exchange.clone(), routing_key.clone());
            match link.publish(exchange, key, &body, properties).await {
                Ok(receipt) => receipts.push(receipt),
                Err(error) => {
                    // An earlier receipt has the broker's reason for closing the channel.
                    sent = Err(error);
                    break;
                }
            }
            self.published.raise();
        }
        for receipt in receipts {
            receipt.confirmed().await?;
            self.confirmed.raise();
        }
        sent
    }
}

#[async_trait]
impl Handler for Publisher {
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
        let connection = self.broker.connect(&self.name).await?;
        connection.close(200, "checked".into()).await.map_err(explain)
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        let idle = self.idle_link.lock().await.take();
        let link = match idle.filter(Link::is_open) {
            Some(link) => link,
            None => self.connect().await?,
        };
        for span in window.spans() {
            let sent = self.send_span(&link, window, span).await;
            sent.map_err(|error| error.within(&span.table.name))?;
        }
        *self.idle_link.lock().await = Some(link);
        Ok(())
    }
}
