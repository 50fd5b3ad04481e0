//! A stand with a queue of its own.

use lapin::message::Delivery;
use onecdc_sim::{Base, Record};
use onecdc_tests::rabbitmq::{Addresses, Client};
use onecdc_tests::{Program, SCHEMA, Stand, wait_until};
use serde_json::{Value as Json, json};
use uuid::Uuid;

pub(crate) struct Bus {
    pub(crate) stand: Stand,
    pub(crate) addresses: Addresses,
    pub(crate) client: Client,
    /// The name of the test's queue, and of its exchange.
    pub(crate) name: String,
}

impl Bus {
    /// The queue exists already, with no arguments, and is bound to nothing.
    pub(crate) async fn new() -> Option<Self> {
        let (addresses, stand) = (Addresses::shared()?, Stand::new(Base::trading()).await?);
        let (client, name) = (Client::connect(&addresses.url).await, Uuid::new_v4().to_string());
        client.declare(&name, Default::default()).await;
        Some(Self { stand, addresses, client, name })
    }

    pub(crate) fn with_output(&self, settings: &str) -> Program {
        self.stand.with_settings(&output(&self.addresses.url, &self.name, settings))
    }

    pub(crate) fn with_inbox(&self, settings: &str) -> Program {
        self.stand.with_nodes(&[], &inbox(&self.addresses.url, &self.name, settings))
    }

    pub(crate) async fn send(&self, messages: impl IntoIterator<Item = Json>) {
        self.client.send(&self.name, messages.into_iter().map(|json| json.to_string())).await;
    }

    pub(crate) async fn received(&self) -> Vec<Json> {
        self.client.drain(&self.name).await.iter().map(body).collect()
    }

    pub(crate) fn entry(&self, object: &str, number: usize) -> Option<Record> {
        let keys = self.stand.base.keys(object);
        self.stand.base.get(keys.iter().find(|key| key.guid() == guid(number))?)
    }

    pub(crate) async fn wait_for(&self, object: &str, number: usize, field: &str, value: &str) {
        let has_it =
            async || self.entry(object, number).is_some_and(|e| e.text(field) == Some(value));
        wait_until(&format!("{field} of entry {number} to be {value}"), has_it).await;
    }
}

pub(crate) fn output(url: &str, exchange: &str, settings: &str) -> String {
    format!(
        "[outputs.bus]\nrabbitmq = '{url}'\nexchange = '{exchange}'\n\
         tables = ['{SCHEMA}.Catalog_Номенклатура']\n{settings}\n"
    )
}

pub(crate) fn inbox(url: &str, queue: &str, settings: &str) -> String {
    format!(
        "[inboxes.in]\nrabbitmq = '{url}'\nqueue = '{queue}'\nsource = '{SCHEMA}'\n{settings}\n"
    )
}

pub(crate) fn guid(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

/// A message that names a catalog's entry.
pub(crate) fn named(number: usize, name: &str) -> Json {
    json!({ "Ref_Key": guid(number), "Description": name })
}

pub(crate) fn body(message: &Delivery) -> Json {
    serde_json::from_slice(&message.data).unwrap()
}

pub(crate) async fn dead_messages(onecdc: &Program) -> Vec<Json> {
    let listed = onecdc.run(&["inboxes", "dead", "in", "--json"]).await.expect_code(0);
    serde_json::from_str(&listed.stdout).unwrap()
}
