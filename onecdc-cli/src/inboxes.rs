//! The inboxes that the settings describe.

use std::sync::Arc;

use onecdc_amqp::{Inbox, InboxCounts};
use onecdc_core::Result;
use onecdc_monitor::{Tallies, Tally};
use onecdc_odata::Client;
use onecdc_runtime::CancellationToken;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::config::Config;

/// Everything that writes to 1C, by name.
pub(crate) struct Inboxes(Vec<(String, Arc<Inbox>)>);

impl Inboxes {
    /// `clients` are those of the sources, in their order. Writes share their limits.
    pub(crate) fn new(config: &Config, clients: &[Client]) -> Result<Self> {
        let mut inboxes = Vec::new();
        for (source, client) in config.sources.keys().zip(clients) {
            for (name, inbox) in config.inboxes.iter().filter(|(_, own)| own.source == *source) {
                let inbox = inbox.inbox(&config.file, client).map_err(|error| {
                    config.file.blame(name.span(), error.within(format_args!("inboxes.{name}")))
                })?;
                inboxes.push((name.to_string(), Arc::new(inbox)));
            }
        }
        Ok(Self(inboxes))
    }

    pub(crate) fn count_in(&self, tallies: &mut Tallies) {
        for (name, inbox) in &self.0 {
            let mut add = |tally, pick: fn(InboxCounts) -> u64| {
                let inbox = inbox.clone();
                tallies.add(tally, name, move || pick(inbox.counts()));
            };
            let counter = |name, help| Tally::counter(name, "inbox", help);
            add(counter("inbox_applied", "Messages that 1C took"), |all| all.applied);
            add(counter("inbox_retried", "Deliveries to be tried again"), |all| all.retried);
            add(counter("inbox_dead_lettered", "Messages given up on"), |all| all.dead_lettered);
            let in_hand = Tally::gauge("inbox_unacknowledged", "inbox", "Messages in hand");
            add(in_hand, |all| all.unacknowledged);
        }
    }

    /// Consumes until `stop`.
    pub(crate) async fn run(&self, stop: &CancellationToken) {
        let mut tasks = JoinSet::new();
        for (name, inbox) in &self.0 {
            let (inbox, stop) = (inbox.clone(), stop.clone());
            let run = async move {
                inbox.run(&stop).await;
                let counts = inbox.counts();
                tracing::info!(
                    "stopped, with {} applied, {} retried and {} dead-lettered",
                    counts.applied,
                    counts.retried,
                    counts.dead_lettered
                );
            };
            tasks.spawn(run.instrument(tracing::error_span!("inbox", inbox = name)));
        }
        tasks.join_all().await;
    }
}
