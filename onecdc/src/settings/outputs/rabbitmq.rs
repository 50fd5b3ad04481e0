//! An output with `rabbitmq`.

use std::path::PathBuf;
use std::sync::Arc;

use onecdc_amqp::Publisher;
use onecdc_core::Result;
use onecdc_core::handler::Handler;
use onecdc_runtime::Meter;
use serde::Deserialize;

use super::CommonSettings;
use crate::settings::inbox::broker;
use crate::settings::values::Secret;

const PUBLISHED: (&str, &str) = ("output_published", "Messages sent to RabbitMQ");
const CONFIRMED: (&str, &str) = ("output_confirmed", "Messages that it confirmed");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RabbitmqTable {
    rabbitmq: Secret,
    exchange: Option<String>,
    #[serde(default)]
    pub(super) history: bool,
    ca_file: Option<PathBuf>,
}

impl RabbitmqTable {
    pub(super) fn handler(&self, common: CommonSettings) -> Result<Arc<dyn Handler>> {
        let CommonSettings { name, tables, options, file, meters, .. } = common;
        let broker = broker(&self.rabbitmq, self.ca_file.as_deref(), file)?;
        let exchange = self.exchange.as_deref().unwrap_or("onecdc");
        let publisher = Publisher::new(name, broker, exchange, tables)?;
        let publisher = Arc::new(publisher.with_options(options).with_history(self.history));
        let (sender, waiter) = (publisher.clone(), publisher.clone());
        meters
            .push(Meter::counter(PUBLISHED, ("handler", name), move || sender.counts().published));
        meters
            .push(Meter::counter(CONFIRMED, ("handler", name), move || waiter.counts().confirmed));
        Ok(publisher)
    }
}
