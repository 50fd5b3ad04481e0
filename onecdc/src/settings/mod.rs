//! The settings: `onecdc.toml`, and the `ONECDC_*` variables for what it leaves out.

#[cfg(feature = "alerts")]
mod alerts;
mod database;
mod digests;
pub(crate) mod environment;
mod extract;
mod features;
mod file;
#[cfg(feature = "imports")]
pub(crate) mod import;
#[cfg(feature = "rabbitmq")]
mod inbox;
#[cfg(feature = "marts")]
mod marts;
#[cfg(feature = "monitor")]
mod monitor;
mod outputs;
mod privacy;
mod references;
mod reload;
mod routines;
mod schedule;
mod source;
mod spools;
pub(crate) mod values;
mod views;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use onecdc_core::handler::Handler;
use onecdc_core::{Error, Kind, Pattern, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use digests::Digests;
pub(crate) use file::File;
pub(crate) use outputs::Output;
pub(crate) use source::SourceTable;
pub(crate) use views::ViewSettings;

/// The file that is read if none is named.
pub const USUAL_FILE: &str = "onecdc.toml";

/// The settings of one process: `onecdc.toml`, and the `ONECDC_*` variables.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How many jobs this process runs at once.
    pub(crate) workers: Option<std::num::NonZeroUsize>,
    spool_dir: Option<PathBuf>,
    pub(crate) database: database::DatabaseTable,
    #[cfg(feature = "monitor")]
    pub(crate) monitor: monitor::MonitorTable,
    #[cfg(feature = "alerts")]
    alerts: Option<Spanned<alerts::AlertsTable>>,
    /// [`File::tables`] has copied these into every source.
    #[serde(rename = "defaults")]
    _defaults: IgnoredAny,
    pub(crate) sources: BTreeMap<Spanned<String>, SourceTable>,
    reloads: BTreeMap<Spanned<String>, reload::ReloadTable>,
    extracts: BTreeMap<Spanned<String>, extract::ExtractTable>,
    #[cfg(feature = "imports")]
    pub(crate) imports: BTreeMap<Spanned<String>, import::ImportTable>,
    #[cfg(feature = "marts")]
    pub(crate) marts: Option<Spanned<marts::MartsTable>>,
    outputs: BTreeMap<Spanned<String>, outputs::OutputTable>,
    #[cfg(feature = "rabbitmq")]
    pub(crate) inboxes: BTreeMap<Spanned<String>, inbox::InboxTable>,
    views: BTreeMap<Spanned<String>, views::ViewsTable>,
    /// What `views` comes to.
    #[serde(skip)]
    pub(crate) view_sets: Vec<ViewSettings>,
    /// Those that `--source` leaves out too.
    #[serde(skip)]
    pub(crate) source_names: Vec<String>,
    /// What the scheduled tables come to.
    #[serde(skip)]
    pub(crate) routines: Vec<routines::ScheduledRoutine>,
    /// Where these settings were written.
    #[serde(skip)]
    pub(crate) file: File,
    #[serde(skip)]
    digests: Digests,
    #[serde(skip)]
    only_sources: Vec<Pattern>,
    #[serde(skip)]
    pub(crate) handlers: Vec<Arc<dyn Handler>>,
}

impl Settings {
    /// Reads the named file, or `onecdc.toml` if there is one. Variables give what it leaves out.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let mut settings = Self::decode(Self::find(named)?)?;
        let has_sources = !settings.sources.is_empty();
        environment::complete(&mut settings, has_sources)?;
        settings.checked()
    }

    /// Reads the text of a file, and no `ONECDC_*` variable. Such settings cannot be reloaded.
    pub fn parse(text: &str) -> Result<Self> {
        Self::decode(File::unnamed(text))?.checked()
    }

    /// Leaves out the sources that do not match, and their inboxes.
    pub fn only_sources(mut self, pattern: &Pattern) -> Result<Self> {
        self.sources.retain(|name, _| pattern.matches(name.get_ref()));
        if self.sources.is_empty() {
            return Err(Error::new(Kind::Config, format!("no source matches {pattern}")));
        }
        #[cfg(feature = "rabbitmq")]
        self.inboxes.retain(|_, inbox| self.sources.contains_key(&inbox.source));
        self.only_sources.push(pattern.clone());
        Ok(self)
    }

    /// Adds a handler of your own, which runs beside the marts and outputs.
    #[must_use]
    pub fn with_handler(mut self, handler: impl Handler + 'static) -> Self {
        self.handlers.push(Arc::new(handler));
        self
    }

    /// Enough to reach the database, from a file that may be wrong elsewhere.
    pub(crate) fn database_alone(named: Option<&Path>) -> Result<Self> {
        let file = Self::find(named)?;
        let mut settings: Self = file.decode(file.only("database")?)?;
        environment::complete(&mut settings, file.has("sources"))?;
        Ok(Self { file, ..settings })
    }

    /// The same file as it is now.
    pub(crate) fn reloaded(&self) -> Result<Self> {
        let no_file = || Error::new(Kind::Config, "the settings of this process came from no file");
        let settings = Self::load(Some(self.file.path.as_deref().ok_or_else(no_file)?))?;
        let settings = self.only_sources.iter().try_fold(settings, Self::only_sources)?;
        Ok(Self { handlers: self.handlers.clone(), ..settings })
    }

    /// Whether both have the same under a name such as `marts` or `sources.trade`.
    pub(crate) fn agree_on(&self, other: &Self, name: &str) -> bool {
        self.digests.get(name) == other.digests.get(name)
    }

    /// The keys that were added, changed or removed.
    pub(crate) fn changes_since<'a>(&'a self, earlier: &'a Self) -> Vec<&'a str> {
        self.digests.differences(&earlier.digests).into_iter().collect()
    }

    /// Whether a source of both has other rules for personal data, subconto or `include`.
    pub(crate) fn has_other_rules_than(&self, other: &Self) -> bool {
        let shared = self.sources.keys().filter(|name| other.sources.contains_key(*name));
        let keys = ["exclude", "hash", "hash_key", "subconto", "include"];
        let mut rules = shared.flat_map(|name| keys.map(|key| format!("sources.{name}.{key}")));
        !rules.all(|rule| self.agree_on(other, &rule))
    }

    fn find(named: Option<&Path>) -> Result<File> {
        let path = named.or(Some(Path::new(USUAL_FILE)).filter(|usual| usual.exists()));
        path.map_or(Ok(File::default()), File::read)
    }

    fn decode(file: File) -> Result<Self> {
        let mut tables = file.tables()?;
        features::check(tables.get_ref(), &file)?;
        let digests = Digests::of(tables.get_ref(), &file);
        outputs::nest_destination_keys(tables.get_mut(), &file)?;
        let decoded = file.decode(tables)?;
        let mut settings = Self { file, digests, ..decoded };
        for (name, source) in &mut settings.sources {
            source.schema.get_or_insert_with(|| name.get_ref().clone());
            source.spool_dir = source.spool_dir.take().or(settings.spool_dir.clone());
        }
        settings.check_schemas()?;
        settings.build_privacy()?;
        Ok(settings)
    }

    fn checked(mut self) -> Result<Self> {
        let has_work = ["imports", "marts", "outputs"].map(|name| self.digests.get(name).is_some());
        if self.sources.is_empty() && !has_work.contains(&true) {
            // Notepad adds `.txt`, and Explorer hides it.
            let is_misnamed = self.file.path.is_none() && Path::new("onecdc.toml.txt").exists();
            let remedy = if is_misnamed {
                "Rename onecdc.toml.txt to onecdc.toml"
            } else {
                "Describe one in onecdc.toml, or set ONECDC_ODATA_URL, ONECDC_EXCHANGE_NAME and \
                 ONECDC_QUEUE_GUID. `onecdc demo` needs no settings"
            };
            return Err(Error::new(Kind::Config, "no source is configured").with_remedy(remedy));
        }
        let next_year = (Utc::now() + TimeDelta::days(366)).naive_utc();
        let is_mistyped = |(_, it): &(_, &SourceTable)| it.settings().since > Some(next_year);
        if let Some((name, _)) = self.sources.iter().find(is_mistyped) {
            return Err(Error::new(Kind::Config, "`since` is more than a year in the future")
                .with_remedy("Correct it: nothing before that date would be read")
                .within(name));
        }
        #[cfg(feature = "rabbitmq")]
        self.check_inboxes()?;
        #[cfg(feature = "clickhouse")]
        self.outputs.iter().for_each(|(name, output)| output.warn_of_unused(name.get_ref()));
        self.view_sets = self.gather_views()?;
        self.source_names = self.sources.keys().map(|name| name.get_ref().clone()).collect();
        self.routines = self.gather_routines()?;
        Ok(self)
    }

    fn check_schemas(&self) -> Result<()> {
        let mut owners = HashMap::new();
        for (name, source) in &self.sources {
            if let Some((owner, schema)) =
                owners.insert(&source.schema, name).zip(source.schema.as_ref())
            {
                let problem = format!("the sources {owner} and {name} share the schema {schema}");
                let later = std::cmp::max_by_key(owner.span(), name.span(), |span| span.start);
                return Err(self.file.error(later, problem).with_remedy("Give each its own"));
            }
        }
        Ok(())
    }
}
