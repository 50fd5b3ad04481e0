//! `[sources.NAME]`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use onecdc_core::{ChangeSource, Error, Kind, NodeName, Result};
use onecdc_odata::Client;
use onecdc_runtime::{Hours, Pattern, Privacy, Rule};
use onecdc_sink_postgres::Replica;
use serde::Deserialize;
use toml::Spanned;

use super::file::File;
use super::values::{
    DateSpan, Interval, IntervalOrEver, IntervalOrNever, List, Parsed, Secret, Size,
};

/// What is absent keeps the default of the library that it goes to.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SourceTable {
    pub(super) url: Option<Secret>,
    pub(super) user: Option<String>,
    pub(super) password: Option<Secret>,
    /// With none, the database's default schema. Only the variables can leave it so.
    pub(crate) schema: Option<String>,
    pub(super) moved_from: Option<Secret>,
    pub(super) nodes: Vec<NodeTable>,
    watch: List<Parsed<Pattern>>,
    recent: Option<Interval>,
    sweep: Option<Interval>,
    since: Option<DateSpan>,
    pub(super) include: Option<Spanned<List<Parsed<Pattern>>>>,
    load_hours: Option<Parsed<Hours>>,
    load: Vec<Parsed<Pattern>>,
    pub(super) automatic_full_load: Option<bool>,
    rescan: Option<Parsed<IntervalOrNever>>,
    subconto: bool,
    pub(super) exclude: Vec<Spanned<Parsed<Rule>>>,
    pub(super) hash: Vec<Spanned<Parsed<Rule>>>,
    pub(super) hash_key: Option<Spanned<Secret>>,
    /// What those three and `include` come to.
    #[serde(skip)]
    pub(crate) privacy: Arc<Privacy>,
    keep_versions: List<Parsed<Pattern>>,
    keep_versions_for: Option<Parsed<IntervalOrEver>>,
    pub(super) poll: Option<Interval>,
    pub(super) settle: Option<Interval>,
    lease: Option<Interval>,
    metadata_refresh: Option<Interval>,
    timeout: Option<Interval>,
    pub(super) ca_file: Option<PathBuf>,
    requests_per_second: Option<NonZeroU32>,
    max_queries: Option<NonZeroUsize>,
    pub(super) max_jobs: Option<NonZeroU32>,
    parallel_windows: Option<NonZeroUsize>,
    page_size: Option<Size>,
    max_entry_size: Option<Size>,
    max_reply_size: Option<Size>,
    pub(super) spool_dir: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NodeTable {
    pub(super) plan: String,
    /// With none, reading fails with a list of the plan's nodes.
    #[serde(default)]
    pub(super) node: String,
}

impl SourceTable {
    pub(crate) fn settings(&self) -> onecdc_runtime::Settings {
        let or = |given: Option<Interval>, usual| given.map_or(usual, |given| given.0);
        let mut settings = onecdc_runtime::Settings::default();
        for node in self.nodes.iter().map(|node| NodeName::new(&node.plan, &node.node)) {
            if !settings.nodes.contains(&node) {
                settings.nodes.push(node);
            }
        }
        settings.watch = self.watch.values();
        settings.recent = or(self.recent, settings.recent);
        settings.sweep = or(self.sweep, settings.sweep);
        settings.since = self.since.map(|since| since.from);
        settings.load_hours = self.load_hours.as_ref().map(|hours| hours.0);
        settings.load = self.load.iter().map(|pattern| pattern.0.clone()).collect();
        settings.automatic_full_load =
            self.automatic_full_load.unwrap_or(settings.automatic_full_load);
        settings.rescan = self.rescan.as_ref().map_or(settings.rescan, |rescan| rescan.0.0);
        settings.poll = or(self.poll, settings.poll);
        settings.settle = or(self.settle, settings.settle);
        settings.lease = or(self.lease, settings.lease);
        settings.metadata_refresh = or(self.metadata_refresh, settings.metadata_refresh);
        settings.max_jobs = self.max_jobs.map_or(settings.max_jobs, NonZeroU32::get);
        settings.parallel_windows =
            self.parallel_windows.map_or(settings.parallel_windows, NonZeroUsize::get);
        settings.page_size = self.page_size.map_or(settings.page_size, |size| size.0);
        settings
    }

    pub(crate) fn client(&self, file: &File) -> Result<Client> {
        let url = self.url.as_ref().ok_or_else(|| Error::new(Kind::Config, "it has no `url`"))?;
        let mut builder = Client::builder(url.expose())
            .selection_timeout(self.settings().settle)
            .subconto(self.subconto);
        match (&self.user, &self.password) {
            (Some(user), password) => {
                builder = builder.credentials(user, password.as_ref().map_or("", Secret::expose));
            }
            (None, Some(_)) => tracing::warn!("the password is not used, as there is no user"),
            (None, None) => {}
        }
        if let Some(path) = &self.ca_file {
            builder = builder.trust(file.bytes_of(path)?);
        }
        if let Some(Interval(timeout)) = self.timeout {
            builder = builder.timeout(timeout);
        }
        if let Some(rate) = self.requests_per_second {
            builder = builder.requests_per_second(rate.get());
        }
        if let Some(queries) = self.max_queries {
            builder = builder.max_queries(queries.get());
        }
        if let Some(Size(bytes)) = self.max_entry_size {
            builder = builder.max_entry_size(bytes.try_into().unwrap_or(usize::MAX));
        }
        if let Some(Size(bytes)) = self.max_reply_size {
            builder = builder.max_reply_size(bytes);
        }
        if let Some(folder) = &self.spool_dir {
            builder = builder.spool_dir(file.resolve(folder));
        }
        builder.build()
    }

    /// Tells the replica which versions to keep.
    pub(crate) fn with_versions(&self, replica: Replica) -> Replica {
        let period = self.keep_versions_for.as_ref().and_then(|Parsed(period)| period.0);
        replica.keep_versions(self.keep_versions.values(), period)
    }

    /// The base's former address, spelt as the ledger keeps it.
    pub(crate) fn former_address(&self) -> Result<Option<String>> {
        let address = |url: &Secret| Ok(Client::builder(url.expose()).build()?.address());
        self.moved_from.as_ref().map(address).transpose().map_err(|e: Error| e.within("moved_from"))
    }
}
