//! Gathers the scheduled tables, whose names `jobs run` takes.

use std::sync::Arc;

use onecdc_core::Result;
use onecdc_runtime::{Extract, Pattern, Routine, Schedule};
use toml::Spanned;

use super::Settings;
use super::values::{List, Parsed};

/// One scheduled table, checked.
pub(crate) struct ScheduledRoutine {
    pub(crate) name: Spanned<String>,
    pub(crate) schedule: Schedule,
    pub(crate) routine: Arc<dyn Routine>,
    /// The same routine, if it is an extract.
    pub(crate) extract: Option<Arc<Extract>>,
}

impl Settings {
    /// Call it while all sources are there, so that a firing is the same in every process.
    pub(super) fn gather_routines(&self) -> Result<Vec<ScheduledRoutine>> {
        let mut routines = Vec::new();
        let mut add = |name: &Spanned<String>, schedule, routine: Arc<dyn Routine>, extract| {
            routines.push(ScheduledRoutine { name: name.clone(), schedule, routine, extract });
        };
        for (name, table) in &self.reloads {
            add(name, table.schedule(&self.file)?, Arc::new(table.reload(name, self)?), None);
        }
        for (name, table) in &self.extracts {
            let schedule = table.schedule(&self.file)?;
            let extract = Arc::new(table.extract(name, self)?);
            add(name, schedule, extract.clone(), Some(extract));
        }
        #[cfg(feature = "imports")]
        for (name, table) in &self.imports {
            let job = super::import::job(name.get_ref(), table.priority());
            add(name, table.schedule(&self.file)?, Arc::new(vec![job]), None);
        }

        routines.sort_by_key(|routine| (routine.name.clone(), routine.name.span().start));
        match routines.windows(2).find(|pair| pair[0].name == pair[1].name) {
            Some([_, ScheduledRoutine { name, .. }]) => {
                let problem = format!("another scheduled table is also named {name}");
                Err(self.file.error(name.span(), problem).with_remedy("Rename one"))
            }
            _ => Ok(routines),
        }
    }

    /// The extracts that read this source, with their names.
    pub(crate) fn extracts_of(&self, source: &str) -> Vec<(&str, &Extract)> {
        let routines = self.routines.iter();
        let all = routines
            .filter_map(|each| Some((each.name.get_ref().as_str(), each.extract.as_deref()?)));
        all.filter(|(_, extract)| extract.sources.iter().any(|name| name == source)).collect()
    }

    /// The names of the sources that the table `owner` asks for. It need not name an only source.
    pub(super) fn sources_matching(
        &self,
        owner: &Spanned<String>,
        patterns: Option<&Spanned<List<Parsed<Pattern>>>>,
    ) -> Result<Vec<String>> {
        let mut names: Vec<_> = self.sources.keys().map(|name| name.get_ref().clone()).collect();
        let Some(given) = patterns.filter(|patterns| !patterns.get_ref().0.is_empty()) else {
            let problem = format!("{owner} needs `sources`, such as [\"*\"] for all");
            let is_clear = names.len() == 1 && patterns.is_none();
            return if is_clear { Ok(names) } else { Err(self.file.error(owner.span(), problem)) };
        };
        let patterns = given.get_ref().values();
        if let Some(idle) = patterns.iter().find(|p| !names.iter().any(|name| p.matches(name))) {
            return Err(self.file.error(given.span(), format!("no source matches {idle}")));
        }
        names.retain(|name| patterns.iter().any(|pattern| pattern.matches(name)));
        Ok(names)
    }
}
