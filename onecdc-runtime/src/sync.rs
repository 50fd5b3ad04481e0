//! One pass over everything, for cron and for people.

use std::sync::Arc;

use futures::future::join_all;
use onecdc_core::queue::{JobId, JobState, JobStatus};
use onecdc_core::{Error, Result};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::feed::Reader;
use crate::maintenance::Maintenance;
use crate::retry::unless_stopped;
use crate::runtime::{node_span, source_span};
use crate::watch::Pass;
use crate::{Ending, NodeReport, Runtime, Source, SyncOptions};

/// Watched registers are loaded after documents, and a load can ask for another if `$metadata`
/// changes meanwhile, but not for ever.
const MAX_JOB_ROUNDS: usize = 4;

/// What [`Runtime::sync`] did.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// On each node.
    pub nodes: Vec<NodeReport>,
    /// How the jobs that it ran or waited for stand.
    pub jobs: Vec<JobStatus>,
    /// What else failed.
    pub errors: Vec<Error>,
}

impl Runtime {
    /// Reads every node and polls every watched object once. Then it does the re-reads, firings and
    /// jobs that are due.
    pub async fn sync(&self, options: SyncOptions, stop: &CancellationToken) -> Report {
        let mut tasks = JoinSet::new();
        for (place, source) in self.sources.iter().enumerate() {
            let read = read_nodes(source.clone(), options, stop.clone());
            tasks.spawn(async move { (place, read.await) });
        }
        let mut read = tasks.join_all().await;
        read.sort_by_key(|(place, _)| *place);

        let (mut report, mut maintained) = (Report::default(), Vec::new());
        for (source, (_, (nodes, pass))) in self.sources.iter().zip(&read) {
            // A source whose nodes have all failed would only repeat their error.
            let nodes = Vec::from_iter(nodes.iter().chain(pass.iter().map(|pass| &pass.report)));
            let has_failed = |node: &&NodeReport| matches!(node.ending, Ending::Failed(_));
            if nodes.is_empty() || !nodes.iter().all(has_failed) {
                maintained.push((source, Maintenance::new(source, true)));
            }
        }
        if options.jobs {
            report.errors.extend(self.routines.fire_due().await.err());
        }
        for round in 0..MAX_JOB_ROUNDS {
            let maintain = maintained.iter_mut().map(|(source, maintenance)| {
                unless_stopped(stop, maintain(source, maintenance, options))
                    .instrument(source_span(source))
            });
            let mut jobs = Vec::new();
            for outcome in join_all(maintain.collect::<Vec<_>>()).await {
                match outcome {
                    Ok(queued) => jobs.extend(queued),
                    Err(error) => report.errors.push(error),
                }
            }
            jobs.retain(|job| report.jobs.iter().all(|tried| tried.id != *job));
            if !options.jobs || (round > 0 && jobs.is_empty()) {
                break;
            }
            match self.workers(stop).finish(&jobs, true).await {
                Ok(jobs) => {
                    report.jobs.retain(|earlier| jobs.iter().all(|job| job.id != earlier.id));
                    report.jobs.extend(jobs);
                }
                Err(error) => report.errors.push(error),
            }
            let has_failed = report.jobs.iter().any(|job| job.state != JobState::Done);
            let has_deferred = maintained.iter().any(|(_, it)| it.has_deferred_loads);
            if !report.errors.is_empty() || (has_failed && !has_deferred) {
                break;
            }
        }
        report.jobs.retain(|job| !self.waits_for_load_hours(job));
        for (source, (_, (nodes, pass))) in self.sources.iter().zip(read) {
            report.nodes.extend(nodes);
            let Some(mut pass) = pass else { continue };
            if pass.owes_sweeps() && !stop.is_cancelled() {
                source.sync_watched(&mut pass, stop).instrument(source_span(source)).await;
            }
            report.nodes.push(pass.report);
            report.errors.extend(pass.errors);
        }
        report
    }

    fn waits_for_load_hours(&self, job: &JobStatus) -> bool {
        let source = self.sources.iter().find(|source| source.name == job.source);
        job.state == JobState::Waiting
            && job.error.is_none()
            && source.is_some_and(|source| source.closed_to_loads_for().is_some())
    }
}

/// Also looks at the watched objects, if there are any.
async fn read_nodes(
    source: Arc<Source>,
    options: SyncOptions,
    stop: CancellationToken,
) -> (Vec<NodeReport>, Option<Pass>) {
    let read =
        |node| Reader::new(&source, node, &stop).sync(options).instrument(node_span(&source, node));
    let nodes = join_all(source.settings.nodes.iter().map(read).collect::<Vec<_>>()).await;
    if source.settings.watch.is_empty() {
        return (nodes, None);
    }
    // After the nodes, whose changes it then need not look for.
    let mut pass = Pass::new(&source, options.sweep);
    source.sync_watched(&mut pass, &stop).instrument(source_span(&source)).await;
    (nodes, Some(pass))
}

async fn maintain(
    source: &Source,
    maintenance: &mut Maintenance,
    options: SyncOptions,
) -> Result<Vec<JobId>> {
    let maintain = async {
        source.refresh_old_metadata().await?;
        source.ledger.adopt_rules().await?;
        maintenance.probe().await?;
        match source.reread_due().await {
            // The request stays, and the loads that follow may well settle it.
            Err(error) if !error.is_transient() => tracing::warn!("{error}"),
            outcome => outcome?,
        }
        match options.jobs {
            true => maintenance.queue_loads().await,
            // The versions of new tables begin here.
            false => maintenance.update_tables().await.map(|_| Vec::new()),
        }
    };
    match maintain.await {
        Ok(jobs) => source.ledger.clear_error().await.map(|()| jobs),
        Err(error) => {
            source.note_error(None, &error).await;
            Err(error.within(&source.name))
        }
    }
}
