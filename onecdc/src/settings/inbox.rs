//! `[inboxes.NAME]`.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onecdc_amqp::{Broker, Inbox, InboxSettings, Queues};
use onecdc_core::delivery::Recipient;
use onecdc_core::{Error, Kind, Result};
use onecdc_odata::{Client, ObjectRecipient, ServiceRecipient};
use serde::Deserialize;
use toml::Spanned;

use super::values::{Interval, Secret};
use super::{File, Settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InboxTable {
    rabbitmq: Secret,
    ca_file: Option<PathBuf>,
    pub(crate) queue: String,
    pub(crate) source: Spanned<String>,
    pub(crate) object: Option<String>,
    #[serde(default)]
    pub(crate) post: bool,
    http_service: Option<String>,
    key: Option<String>,
    prefetch: Option<NonZeroU16>,
    attempts: Option<NonZeroU32>,
    settle: Option<Interval>,
}

impl InboxTable {
    pub(crate) fn queues(&self, file: &File) -> Result<Queues> {
        Queues::new(broker(&self.rabbitmq, self.ca_file.as_deref(), file)?, &self.queue)
    }

    /// Checks the settings, and connects to nothing.
    pub(crate) fn inbox(&self, file: &File, client: &Client) -> Result<Inbox> {
        let usual = InboxSettings::default();
        let mut settings = usual.clone();
        settings.prefetch = self.prefetch.unwrap_or(usual.prefetch);
        settings.attempts = self.attempts.unwrap_or(usual.attempts);
        settings.settle = self.settle.map_or(usual.settle, |given| given.0);
        settings.key = self.key.clone().unwrap_or(usual.key);
        Ok(Inbox::new(self.queues(file)?, self.recipient(client)?, settings))
    }

    fn recipient(&self, client: &Client) -> Result<Arc<dyn Recipient>> {
        let wrong = |problem| Err(Error::new(Kind::Config, problem));
        match (&self.object, &self.http_service) {
            (Some(_), None) if self.key.is_some() => wrong("the `key` of an `object` is Ref_Key"),
            (Some(name), None) => {
                Ok(Arc::new(ObjectRecipient::new(client, name).posting(self.post)))
            }
            (None, Some(_)) if self.post => {
                wrong("`post` needs `object`: a service posts for itself")
            }
            (None, Some(path)) => Ok(Arc::new(ServiceRecipient::new(client, path)?)),
            _ => wrong("it needs exactly one of: object, http_service"),
        }
    }
}

impl Settings {
    /// Each inbox's name, the name of its queue, and the way to that. It connects to nothing.
    pub fn inbox_queues(&self) -> Result<Vec<(&str, &str, Queues)>> {
        let mut all = Vec::new();
        for (name, inbox) in &self.inboxes {
            let queues = inbox.queues(&self.file).map_err(|error| error.within(name))?;
            all.push((name.get_ref().as_str(), inbox.queue.as_str(), queues));
        }
        Ok(all)
    }

    /// Runs before `--source` leaves some sources out.
    pub(super) fn check_inboxes(&self) -> Result<()> {
        for (name, InboxTable { source, .. }) in &self.inboxes {
            if !self.sources.contains_key(source.get_ref().as_str()) {
                let problem = format!("inboxes.{name}: there is no source {source}");
                return Err(self.file.error(source.span(), problem));
            }
        }
        Ok(())
    }
}

pub(super) fn broker(url: &Secret, ca_file: Option<&Path>, file: &File) -> Result<Broker> {
    let broker = Broker::new(url.expose())?;
    match ca_file {
        Some(path) => broker.trust(&file.text_of(path)?),
        None => Ok(broker),
    }
}
