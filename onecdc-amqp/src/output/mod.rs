//! The `rabbitmq` output.

mod message;
mod run;

use async_trait::async_trait;
use lapin::ExchangeKind;
use lapin::options::ExchangeDeclareOptions;
use lapin::protocol::AMQPSoftError::NOTFOUND;
use lapin::types::{FieldTable, ShortString};
use onecdc_core::handler::{Handler, Options, TablePattern, Window};
use onecdc_core::{Error, Kind, Result};
use parking_lot::Mutex;
use serde::Serialize;

use self::run::Run;
use crate::Broker;
use crate::broker::{explain, short};
use crate::link::Link;

/// Sends one persistent JSON message for each changed row to a topic exchange.
///
/// A cursor moves only past rows that the broker has confirmed and routed. A row that is too
/// large for the broker is left out, with a notice.
pub struct Publisher {
    name: String,
    broker: Broker,
    exchange: ShortString,
    tables: Vec<TablePattern>,
    options: Options,
    sends_history: bool,
    /// Empty during a run, so that one that fails or is cancelled takes its connection with it.
    idle_link: Mutex<Option<Link>>,
    counts: Mutex<PublisherCounts>,
}

/// What a [`Publisher`] has done in this process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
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
            counts: Mutex::default(),
        })
    }

    /// Sets when it runs.
    #[must_use]
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Also sends the history that a load adds. Without this, only a rebuild does, and the replica
    /// should be told so with `Database::restamp_loaded_rows`.
    #[must_use]
    pub fn with_history(self, sends_history: bool) -> Self {
        Self { sends_history, ..self }
    }

    /// Its counts so far.
    pub fn counts(&self) -> PublisherCounts {
        *self.counts.lock()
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
        self.options.with_needs_deletions(true)
    }

    async fn check(&self) -> Result<()> {
        let connection = self.broker.connect(&self.name).await?;
        connection.close(200, "checked".into()).await.map_err(explain)
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        let idle = self.idle_link.lock().take();
        let mut run = Run::new(self, window, idle).await?;
        let (mut done, mut refusal) = (Vec::new(), None);
        for span in window.spans() {
            match run.send_span(span).await.map_err(|error| error.within(&span.table.name)) {
                Err(error) if error.kind() == Kind::Rejected => {
                    refusal.get_or_insert(error);
                    run.reconnect().await?;
                }
                sent => done.push(sent.map(|()| span)?),
            }
        }
        *self.idle_link.lock() = Some(run.into_link());
        let Some(refusal) = refusal else { return Ok(()) };
        // A table that no queue takes holds up no other.
        for span in done {
            window.save(&span.end()).await?;
        }
        Err(refusal)
    }
}
