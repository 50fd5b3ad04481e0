//! `[alerts]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::{Error, Kind, Result};
use onecdc_hooks::{Command, Webhook};
use onecdc_monitor::{Alert, Alerts, Heartbeat, Receiver};
use serde::Deserialize;

use super::outputs::command::{Words, with_variables};
use super::outputs::webhook::with_access;
use super::values::{Interval, Secret};
use super::{File, Settings};

const NAME: &str = "alerts";
const USUAL_AFTER: Duration = Duration::from_mins(5);
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const USUAL_HEARTBEAT: Duration = Duration::from_mins(1);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AlertsTable {
    webhook: Option<Secret>,
    headers: BTreeMap<String, Secret>,
    ca_file: Option<PathBuf>,
    command: Option<Words>,
    dir: Option<PathBuf>,
    env: BTreeMap<String, Secret>,
    after: Option<Interval>,
    timeout: Option<Interval>,
    heartbeat: Option<Secret>,
    heartbeat_every: Option<Interval>,
}

struct Url(Webhook);
struct Program(Command);

impl Settings {
    /// What `[alerts]` describes, if the settings have it.
    pub fn alerts(&self) -> Result<Option<Alerts>> {
        let Some(table) = &self.alerts else { return Ok(None) };
        let alerts = table.get_ref().build(&self.file);
        alerts.map(Some).map_err(|error| self.file.blame(table.span(), error.within(NAME)))
    }
}

impl AlertsTable {
    fn build(&self, file: &File) -> Result<Alerts> {
        self.check()?;
        let or = |interval: Option<Interval>, usual| interval.map_or(usual, |it| it.0);
        let timeout = or(self.timeout, USUAL_TIMEOUT);
        let url = |url: &Secret, headers| {
            let builder = Webhook::builder(NAME, url.expose(), Vec::new()).timeout(timeout);
            with_access(builder, headers, self.ca_file.as_deref(), file)?.build().map(Url)
        };
        let mut alerts = Alerts::new(or(self.after, USUAL_AFTER), timeout);
        if let Some(webhook) = &self.webhook {
            alerts = alerts.with_receiver(url(webhook, &self.headers)?);
        }
        if let Some(words) = &self.command {
            let dir = self.dir.clone().unwrap_or_default();
            let command = words.command(NAME, Vec::new(), &dir, file)?.timeout(timeout);
            alerts = alerts.with_receiver(Program(with_variables(command, &self.env)));
        }
        // The webhook's headers are not for another server.
        let no_headers = BTreeMap::new();
        if let Some(heartbeat) = &self.heartbeat {
            let heartbeat = url(heartbeat, &no_headers).map_err(|it| it.within("heartbeat"))?;
            alerts = alerts.with_heartbeat(heartbeat, or(self.heartbeat_every, USUAL_HEARTBEAT));
        }
        Ok(alerts)
    }

    fn check(&self) -> Result<()> {
        let (webhook, command) = (self.webhook.is_some(), self.command.is_some());
        let heartbeat = self.heartbeat.is_some();
        let mistakes = [
            (webhook && command, "give `webhook` or `command`, not both"),
            (!webhook && !command && !heartbeat, "give `webhook`, `command` or `heartbeat`"),
            (!webhook && !self.headers.is_empty(), "`headers` needs `webhook`"),
            (
                !command && (self.dir.is_some() || !self.env.is_empty()),
                "`dir` and `env` need `command`",
            ),
            (!heartbeat && self.heartbeat_every.is_some(), "`heartbeat_every` needs `heartbeat`"),
        ];
        let mistake = mistakes.into_iter().find(|(is_made, _)| *is_made);
        mistake.map_or(Ok(()), |(_, words)| Err(Error::new(Kind::Config, words)))
    }
}

#[async_trait]
impl Receiver for Url {
    async fn send(&self, alert: &Alert) -> Result<()> {
        self.0.post_under(&alert.id, alert.json()).await.map_err(without_batches)
    }
}

#[async_trait]
impl Heartbeat for Url {
    async fn beat(&self) -> Result<()> {
        self.0.call().await.map_err(without_batches)
    }
}

#[async_trait]
impl Receiver for Program {
    async fn send(&self, alert: &Alert) -> Result<()> {
        let variables = [
            ("ONECDC_ALERT_ID", alert.id.as_str()),
            ("ONECDC_ALERT_STATE", alert.state.as_str()),
            ("ONECDC_ALERT_TEXT", alert.text.as_str()),
        ];
        self.0.run_with(&variables, &alert.json()).await
    }
}

/// A webhook's own advice is about batches of rows.
fn without_batches(error: Error) -> Error {
    match (error.kind(), error.status()) {
        (Kind::Timeout, _) => error.with_remedy("If it is only slow, raise `timeout`"),
        (_, Some(408 | 429 | 500..)) => error.with_remedy("If this lasts, check that server"),
        (_, Some(400 | 402 | 404..)) => error.with_remedy("Check the URL under [alerts]"),
        _ => error,
    }
}
