//! `[reloads.NAME]`.

use onecdc_core::Result;
use onecdc_runtime::{Pattern, Reload};
use toml::Spanned;

use super::Settings;
use super::schedule::scheduled_table;
use super::values::{Interval, List, Parsed};

scheduled_table! {
    pub(super) struct ReloadTable {
        #[serde(alias = "source")]
        sources: Option<Spanned<List<Parsed<Pattern>>>>,
        objects: Spanned<List<Parsed<Pattern>>>,
        last: Option<Interval>,
    }
}

impl ReloadTable {
    pub(super) fn reload(&self, name: &Spanned<String>, settings: &Settings) -> Result<Reload> {
        let mut reload = Reload::default();
        reload.sources = settings.sources_matching(name, self.sources.as_ref())?;
        reload.objects = self.objects.get_ref().values();
        if reload.objects.is_empty() {
            return Err(settings.file.error(self.objects.span(), "`objects` names no object"));
        }
        reload.last = self.last.map(|last| last.0);
        reload.priority = self.priority();
        Ok(reload)
    }
}

impl Settings {
    /// The patterns of the objects that this source watches, or loads up front or on a schedule.
    pub(crate) fn loaded_patterns(&self, source: &str) -> Vec<Pattern> {
        let reloads = self.reloads.iter().filter_map(|(name, each)| each.reload(name, self).ok());
        let reloads = reloads.filter(|reload| reload.sources.iter().any(|name| name == source));
        let own = self.sources.get(source).map(|source| source.settings()).unwrap_or_default();
        let reloaded = reloads.flat_map(|reload| reload.objects);
        own.watch.into_iter().chain(own.load).chain(reloaded).collect()
    }
}
