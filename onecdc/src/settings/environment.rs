//! The `ONECDC_*` variables: those of the Python `onecdc`, and a few more.

use std::env;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use onecdc_core::{Error, Kind, Result};
use toml::Spanned;

use super::database::Retention;
use super::source::NodeTable;
use super::values::Parsed;
use super::{Settings, SourceTable};

const PREFIX: &str = "ONECDC_";
const NAMES: &[&str] = &[
    "AUTOMATIC_FULL_LOAD",
    "CA_FILE",
    "DB_SCHEMA",
    "DB_TEMP_SCHEMA",
    "DB_URL",
    "EXCHANGE_NAME",
    "FULL_LOAD_WORKERS",
    "LOG_FORMAT",
    "LOG_LEVEL",
    "LOG_RETENTION_DAYS",
    "MODE",
    "MONITOR",
    "MONITOR_TOKEN",
    "MOVED_FROM",
    "ODATA_PASSWORD",
    "ODATA_URL",
    "ODATA_USER",
    "POLL_INTERVAL",
    "QUEUE_GUID",
    "SETTLE",
];

/// Fills in what the file has left out. The variables' source counts only if the file has none.
pub(super) fn complete(settings: &mut Settings, has_sources: bool) -> Result<()> {
    warn_of_misspellings();
    #[cfg(feature = "monitor")]
    {
        let monitor = &mut settings.monitor;
        monitor.listen = monitor.listen.take().or(parsed("MONITOR")?.map(Parsed));
        monitor.token = monitor.token.take().or(text("MONITOR_TOKEN").map(Into::into));
    }
    let database = &mut settings.database;
    database.url = database.url.take().or(text("DB_URL").map(Into::into));
    let days = |days: u32| (days > 0).then(|| Duration::from_hours(24 * u64::from(days)));
    let retention = parsed("LOG_RETENTION_DAYS")?.map(days).map(Retention).map(Parsed);
    database.retention = database.retention.take().or(retention);
    if !has_sources && text("ODATA_URL").is_some() {
        let mut source = source()?;
        source.spool_dir.clone_from(&settings.spool_dir);
        // The Python product's users may have rights on that one schema only.
        database.queue_schema.clone_from(&source.schema);
        let name = source.schema.clone().unwrap_or("default".to_owned());
        settings.sources.insert(Spanned::new(0..0, name), source);
    }
    Ok(())
}

fn source() -> Result<SourceTable> {
    let node = text("QUEUE_GUID");
    let plan = text("EXCHANGE_NAME");
    if plan.is_none() && node.is_some() {
        return Err(wrong("EXCHANGE_NAME", "it is not set, although ONECDC_QUEUE_GUID is"));
    }
    let mut source = SourceTable::default();
    source.url = text("ODATA_URL").map(Into::into);
    source.user = text("ODATA_USER");
    source.password = text("ODATA_PASSWORD").map(Into::into);
    source.schema = text("DB_SCHEMA").map(|schema| schema.trim().to_owned());
    source.moved_from = text("MOVED_FROM").map(Into::into);
    source.nodes.extend(plan.map(|plan| NodeTable { plan, node: node.unwrap_or_default() }));
    source.automatic_full_load = flag("AUTOMATIC_FULL_LOAD")?;
    source.poll = parsed("POLL_INTERVAL")?;
    source.settle = parsed("SETTLE")?;
    source.ca_file = text("CA_FILE").map(Into::into);
    source.max_jobs = parsed("FULL_LOAD_WORKERS")?;
    Ok(source)
}

fn flag(name: &str) -> Result<Option<bool>> {
    let read = |text: String| match text.trim().to_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err(wrong(name, format!("{text:?} is none of true, false"))),
    };
    text(name).map(read).transpose()
}

/// The variable `ONECDC_<name>`. An empty one counts as unset.
pub fn text(name: &str) -> Option<String> {
    env::var(format!("{PREFIX}{name}")).ok().filter(|text| !text.trim().is_empty())
}

fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    text(name).map(|text| text.trim().parse().map_err(|error| wrong(name, error))).transpose()
}

fn wrong(name: &str, problem: impl Display) -> Error {
    Error::new(Kind::Config, format!("{PREFIX}{name}: {problem}"))
}

/// Only a warning, and only for a near miss: Kubernetes and users make such variables of their own.
fn warn_of_misspellings() {
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        let Some(given) = name.strip_prefix(PREFIX).filter(|name| !NAMES.contains(name)) else {
            continue;
        };
        if let Some(meant) = NAMES.iter().find(|meant| strsim::osa_distance(meant, given) <= 2) {
            tracing::warn!("{name} is not a setting. Did you mean {PREFIX}{meant}?");
        }
    }
}
