//! One run of an import.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onecdc_core::import::{Journal, Target};
use onecdc_core::{Error, Result};
use tokio::sync::mpsc;

use crate::arrivals::Arrivals;
use crate::load::{self, Reader, Report};
use crate::names::fold;
use crate::package::{is_wanted, is_whole_table, table_of};
use crate::tables::Tables;
use crate::{Import, bad_file, scripts};

impl Import {
    /// The names of the files that it would look at now. It only lists the location.
    pub async fn list_files(&self) -> Result<Vec<String>> {
        let listed = self.location.visit().list(&|name| is_wanted(name, &self.pattern)).await?;
        Ok(listed.into_keys().collect())
    }

    /// Loads the files that are new or changed, once they are uploaded, and runs the scripts that
    /// are due. An error that belongs to one file or script is in the report.
    ///
    /// The future may be dropped at any point. No two runs of one import may overlap.
    pub async fn run(&self, target: Arc<dyn Target>, journal: &dyn Journal) -> Result<Report> {
        target.open().await?;
        let tables = Tables::read(&*target, journal).await?;
        let (steps, taken) = mpsc::channel(2);
        let reader = Reader { import: self, target: &target, tables, named: HashSet::new(), steps };
        // If reading fails, what has been read is still written.
        let read = async { Ok(self.read(reader, journal).await) };
        let outcome = tokio::try_join!(read, load::write(taken, &*target, journal));
        let closed = target.close().await;
        let (late, mut report) = outcome?;
        report.failures.extend(late?);
        closed?;
        if let Some(folder) = &self.after {
            match scripts::run_due(folder, &*target, journal).await {
                Err(error) if error.is_transient() => return Err(error),
                outcome => report.failures.extend(outcome.err()),
            }
        }
        Ok(report)
    }

    /// Gives an error for each file that it has waited for in vain.
    async fn read(&self, mut reader: Reader<'_>, journal: &dyn Journal) -> Result<Vec<Error>> {
        let (mut visit, mut arrivals) = (self.location.visit(), Arrivals::new(self.quiet));
        let finished = journal.finished_files().await?;
        let listed = visit.list(&|name| is_wanted(name, &self.pattern)).await?;
        let (mut listed_at, mut waited) = (Instant::now(), Duration::ZERO);
        for (name, version) in listed {
            reader.named.extend(table_of(&name, &self.pattern).as_deref().map(fold));
            if finished.get(&name) != Some(&version) {
                arrivals.add(name, version, visit.age(version), listed_at);
            }
        }
        loop {
            let mut ready = arrivals.take_ready(listed_at);
            // FTP gives many files one time, and a whole table would erase the days before it.
            ready.sort_by_key(|(name, it)| (it.modified_at, !is_whole_table(name, &self.pattern)));
            for (name, version) in ready {
                let outcome = reader.file(&mut *visit, &name, version).await;
                if !outcome.map_err(|error| error.within(&name))? {
                    arrivals.add(name, version, Duration::ZERO, Instant::now());
                }
            }
            let Some(ready_at) = arrivals.ready_at().filter(|_| waited < self.max_wait) else {
                break;
            };
            let (first, count) = (arrivals.names().next(), arrivals.names().count());
            tracing::info!(files = count, first, "waiting until uploads have ended");
            let pause = ready_at.saturating_duration_since(Instant::now());
            tokio::time::sleep(pause).await;
            (listed_at, waited) = (Instant::now(), waited + pause);
            arrivals.update(&visit.list(&|name| arrivals.contains(name)).await?, Instant::now());
        }
        let late = |name| {
            bad_file(format!("{name}: it is still being written after {:?}", self.max_wait))
                .with_remedy("If the upload is only slow, raise `max_wait`")
        };
        Ok(arrivals.names().map(late).collect())
    }
}
