//! The `ONECDC_*` variables, which mean what they mean to `onecdc`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use onecdc_core::NodeName;
use onecdc_odata::Client;
use onecdc_runtime::Settings;

/// An empty variable counts as unset.
fn text(name: &str) -> Option<String> {
    std::env::var(format!("ONECDC_{name}")).ok().filter(|text| !text.trim().is_empty())
}

fn required(name: &str) -> Result<String> {
    text(name).with_context(|| format!("ONECDC_{name} is not set"))
}

/// Whether the variable is one of the words `yes`. It may otherwise be only one of `no`.
fn choice(name: &str, yes: &[&str], no: &[&str]) -> Result<Option<bool>> {
    let Some(word) = text(name).map(|word| word.trim().to_lowercase()) else { return Ok(None) };
    if !yes.contains(&&*word) && !no.contains(&&*word) {
        bail!("ONECDC_{name} must be {} or {}", yes[0], no[0]);
    }
    Ok(Some(yes.contains(&&*word)))
}

fn duration(name: &str) -> Result<Option<Duration>> {
    let parse = |text: String| match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    let is_sane = |duration: &Duration| *duration <= Duration::from_hours(365 * 24);
    let wrong = || format!("ONECDC_{name} must be seconds or a duration such as 15m, up to a year");
    text(name).map(|text| parse(text).filter(is_sane).with_context(wrong)).transpose()
}

pub(crate) fn is_once() -> Result<bool> {
    Ok(choice("MODE", &["once"], &["loop"])?.unwrap_or(false))
}

pub(crate) fn client() -> Result<Client> {
    let mut client = Client::builder(&required("ODATA_URL")?);
    if let Some(user) = text("ODATA_USER") {
        client = client.credentials(&user, &text("ODATA_PASSWORD").unwrap_or_default());
    }
    if let Some(file) = text("CA_FILE") {
        client = client.trust(std::fs::read(file).context("ONECDC_CA_FILE")?);
    }
    Ok(client.build()?)
}

pub(crate) fn source() -> Result<Settings> {
    let mut settings = Settings::default();
    settings.nodes.push(NodeName::new(&required("EXCHANGE_NAME")?, &required("QUEUE_GUID")?));
    settings.poll = duration("POLL_INTERVAL")?.unwrap_or(settings.poll);
    settings.settle = duration("SETTLE")?.unwrap_or(settings.settle);
    let (yes, no) = (["true", "1", "yes", "on"], ["false", "0", "no", "off"]);
    settings.automatic_full_load = choice("AUTOMATIC_FULL_LOAD", &yes, &no)?.unwrap_or(true);
    if let Some(workers) = text("FULL_LOAD_WORKERS") {
        let workers = workers.trim().parse().ok().filter(|workers| *workers > 0);
        settings.max_jobs = workers.context("ONECDC_FULL_LOAD_WORKERS must be 1 or more")?;
    }
    Ok(settings)
}
