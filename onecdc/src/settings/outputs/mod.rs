//! `[outputs.NAME]`.
//!
//! Each kind of output has a file here, a variant in [`Destination`] and a word in [`KINDS`].

#[cfg(feature = "clickhouse")]
mod clickhouse;
#[cfg(feature = "hooks")]
pub(super) mod command;
#[cfg(feature = "rabbitmq")]
mod rabbitmq;
#[cfg(feature = "hooks")]
pub(super) mod webhook;

use std::sync::Arc;

use onecdc_core::handler::{Handler, Options, TablePattern};
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::Meter;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::values::Interval;
use super::{File, Settings};

/// The keys that say where an output goes.
const KINDS: &[&str] = &["clickhouse", "rabbitmq", "webhook", "command"];
/// The keys of [`OutputTable`]. All others belong to the destination.
const COMMON_KEYS: [&str; 3] = ["tables", "min_interval", "wake_on_loads"];

#[derive(Deserialize)]
pub(crate) struct OutputTable {
    #[serde(default)]
    pub(crate) tables: Vec<TablePattern>,
    min_interval: Option<Interval>,
    wake_on_loads: Option<bool>,
    /// [`nest_destination_keys`] has put it there.
    pub(crate) destination: Destination,
}

/// Each holds the key that it is named after, and whichever others only it has.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Destination {
    #[cfg(feature = "clickhouse")]
    ClickHouse(clickhouse::ClickHouseTable),
    #[cfg(feature = "rabbitmq")]
    Rabbitmq(rabbitmq::RabbitmqTable),
    #[cfg(feature = "hooks")]
    Webhook(webhook::WebhookTable),
    #[cfg(feature = "hooks")]
    Command(command::CommandTable),
}

/// What an output of any kind is made from.
struct CommonSettings<'a> {
    /// The handler's name: `outputs.NAME`.
    name: &'a str,
    tables: Vec<TablePattern>,
    options: Options,
    file: &'a File,
    database_url: &'a str,
    meters: &'a mut Vec<Meter>,
}

/// An output that is ready to run.
#[derive(Clone)]
pub(crate) struct Output {
    pub(crate) handler: Arc<dyn Handler>,
    pub(crate) meters: Vec<Meter>,
}

impl Settings {
    /// The tables of which an output leaves out the rows that a load brings.
    pub(crate) fn tables_without_history(&self) -> Vec<TablePattern> {
        let outputs = self.outputs.values().filter(|output| match output.destination {
            #[cfg(feature = "rabbitmq")]
            Destination::Rabbitmq(ref table) => !table.history,
            _ => false,
        });
        outputs.flat_map(|output| output.tables.clone()).collect()
    }

    /// Making them checks the settings, and connects to nothing.
    pub(crate) fn outputs(&self, database_url: &str) -> Result<Vec<Output>> {
        let mut outputs = Vec::from_iter(&self.outputs);
        #[cfg(feature = "imports")]
        outputs.retain(|(name, output)| {
            let is_target = |to: &String| to == name.get_ref();
            !output.tables.is_empty() || !self.imports.values().flat_map(|it| &it.to).any(is_target)
        });
        outputs.iter().map(|(name, output)| output.make(name, &self.file, database_url)).collect()
    }
}

impl OutputTable {
    #[cfg(feature = "clickhouse")]
    pub(super) fn warn_of_unused(&self, name: &str) {
        let Destination::ClickHouse(table) = &self.destination else { return };
        for key in table.unused_orders(&self.tables) {
            tracing::warn!(
                "outputs.{name}: `order_by` names {key}, which is not among its `tables`, so it \
                 has no effect. Imported tables are not sorted"
            );
        }
    }

    fn make(&self, name: &Spanned<String>, file: &File, database_url: &str) -> Result<Output> {
        let (span, name) = (name.span(), &format!("outputs.{name}"));
        let options = Options::default()
            .with_min_interval(self.min_interval.map(|given| given.0).unwrap_or_default())
            .with_wake_on_loads(self.wake_on_loads.unwrap_or(true));
        let (tables, mut meters) = (self.tables.clone(), Vec::new());
        let common =
            CommonSettings { name, tables, options, file, database_url, meters: &mut meters };
        let handler = match self.destination {
            _ if self.tables.is_empty() => {
                Err(Error::new(Kind::Config, "`tables` is missing or empty"))
            }
            #[cfg(feature = "clickhouse")]
            Destination::ClickHouse(ref table) => table.handler(common),
            #[cfg(feature = "rabbitmq")]
            Destination::Rabbitmq(ref table) => table.handler(common),
            #[cfg(feature = "hooks")]
            Destination::Webhook(ref table) => table.handler(common),
            #[cfg(feature = "hooks")]
            Destination::Command(ref table) => table.handler(common),
        };
        let handler = handler.map_err(|error| file.blame(span, error.within(name)))?;
        Ok(Output { handler, meters })
    }
}

/// Moves each output's own keys under `destination.KIND`. Flattening them in serde instead would
/// lose their lines, and let unknown keys pass.
pub(super) fn nest_destination_keys(root: &mut DeTable, file: &File) -> Result<()> {
    let Some(DeValue::Table(outputs)) = root.get_mut("outputs").map(Spanned::get_mut) else {
        return Ok(());
    };
    for (name, output) in outputs.iter_mut() {
        let span = output.span();
        let DeValue::Table(keys) = output.get_mut() else { continue };
        let mut kinds = KINDS.iter().filter(|kind| keys.contains_key(**kind));
        let (Some(&kind), None) = (kinds.next(), kinds.next()) else {
            let problem = format!("the output {name} needs exactly one of: {}", KINDS.join(", "));
            return Err(file.error(name.span(), problem));
        };
        let (common, own): (Vec<_>, Vec<_>) = std::mem::take(keys)
            .into_iter()
            .partition(|(key, _)| COMMON_KEYS.contains(&key.get_ref().as_ref()));
        let under = |key: &'static str, entries: Vec<_>| {
            let table = DeValue::Table(entries.into_iter().collect());
            (Spanned::new(span.clone(), key.into()), Spanned::new(span.clone(), table))
        };
        *keys = common.into_iter().chain([under("destination", vec![under(kind, own)])]).collect();
    }
    Ok(())
}
