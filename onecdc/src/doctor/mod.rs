//! Checks the whole path. It changes nothing, in 1C or in the database, and never selects changes.

mod base;
mod checks;
#[cfg(feature = "imports")]
mod imports;
mod nodes;
#[cfg(feature = "rabbitmq")]
mod queues;
mod requests;
mod watching;

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use onecdc_core::{ChangeSource, Result};
use onecdc_sink_postgres::server_programs;

use checks::Checks;
pub use checks::{Check, Verdict};

use crate::{Base, Settings, parts};

const SOURCES_AT_ONCE: usize = 16;

/// Makes every check. It fails only if the settings are wrong in themselves.
pub async fn examine(settings: &Settings) -> Result<Vec<Check>> {
    let bases = parts::check(settings)?;
    let sources = settings.sources.values().zip(&bases);
    let sources = sources.map(|(table, it)| base::examine(&it.name, table, &it.client, settings));
    let mut all: Vec<_> = stream::iter(sources).buffered(SOURCES_AT_ONCE).collect().await;
    all.push(database(settings, &bases).await);
    #[cfg(feature = "imports")]
    for (name, import) in &settings.imports {
        all.push(imports::examine(name.get_ref(), &import.import(&settings.file)?).await);
    }
    #[cfg(feature = "rabbitmq")]
    for (name, _, queues) in settings.inbox_queues()? {
        all.push(queues::examine(name, &queues).await);
    }
    let outputs = settings.outputs("")?.into_iter().map(|output| output.handler);
    for handler in outputs.chain(settings.handlers.clone()) {
        let mut checks = Checks::of(handler.name());
        checks.add("output", handler.check().await, "it can be reached");
        all.push(checks);
    }
    Ok(all.into_iter().flat_map(|checks| checks.made).collect())
}

async fn database(settings: &Settings, bases: &[Base]) -> Checks {
    let mut checks = Checks::of("database");
    let Some(url) = &settings.database.url else {
        checks.add("server", server_programs(), "a private PostgreSQL can be started");
        return checks;
    };
    let inspector = settings.database.builder(url.expose()).inspect().await;
    let Some(mut inspector) = checks.add("connection", inspector, "it takes connections") else {
        return checks;
    };
    checks.add("rights", inspector.check_queue().await, "it can stage rows and keep the job queue");
    let mut all_addresses = Vec::new();
    for (source, Base { name, client, nodes }) in settings.sources.values().zip(bases) {
        let addresses = [Some(client.address()), source.former_address().unwrap_or_default()];
        let addresses = Vec::from_iter(addresses.into_iter().flatten());
        let schema = source.schema.as_deref();
        let replica = inspector.check_replica(schema, &addresses).await;
        let replica = replica.and(inspector.check_nodes(schema, &addresses, nodes).await);
        checks.add(
            "schema",
            replica.map_err(|e| e.within(name)),
            format!("{name} can write its own"),
        );
        all_addresses.extend(addresses);
    }
    // Any of the sources may keep its replica in such a schema too.
    for (routine, schema) in routine_schemas(settings) {
        let rights = inspector.check_replica(Some(&schema), &all_addresses).await;
        let if_ok = format!("{routine} can write to {schema}");
        checks.add("schema", rights.map_err(|error| error.within(&routine)), if_ok);
    }
    checks
}

/// The extracts and imports that write to PostgreSQL, each with its schema.
fn routine_schemas(settings: &Settings) -> BTreeSet<(String, String)> {
    let extracts = settings.sources.keys().flat_map(|name| settings.extracts_of(name.get_ref()));
    let all = extracts.map(|(name, it)| (format!("extracts.{name}"), it.target.schema.clone()));
    #[cfg(feature = "imports")]
    let all = all.chain(settings.imports.iter().filter_map(|(name, import)| {
        match import.place(name.get_ref(), settings) {
            Ok(crate::settings::import::Place::Schema(it)) => Some((format!("imports.{name}"), it)),
            _ => None,
        }
    }));
    all.collect()
}
