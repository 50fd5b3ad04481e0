//! `sqlite-sink FILE` replicates the base that the `ONECDC_*` variables describe into SQLite.

mod settings;

use std::fs::{File, TryLockError};
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use onecdc_core::queue::JobState;
use onecdc_core::state::StateLedger;
use onecdc_runtime::{CancellationToken, Ending, Report, Runtime, SyncOptions};

const USAGE: &str = "usage: sqlite-sink FILE
Set ONECDC_ODATA_URL, ONECDC_EXCHANGE_NAME and ONECDC_QUEUE_GUID, as for onecdc";

#[tokio::main]
async fn main() -> Result<()> {
    tracing_subscriber::fmt().with_writer(stderr).with_ansi(stderr().is_terminal()).init();
    let path = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [path] if !path.as_encoded_bytes().starts_with(b"-") => PathBuf::from(path),
        _ => bail!(USAGE),
    };
    let (client, source, is_once) =
        (settings::client()?, settings::source()?, settings::is_once()?);
    let stop = stop_on_signal()?;

    let _lock = lock(&path)?;
    let sink = Arc::new(sqlite_sink::open(&path).await.context(path.display().to_string())?);
    let ledger = StateLedger::durable(sink.clone(), SystemTime::now).with_inventory(sink);
    // We hold the lock, so any lease belongs to a process that has died.
    ledger.end_leases().await?;

    let mut runtime = Runtime::new(ledger.queue());
    runtime.add_source("default", Arc::new(client), Arc::new(ledger), source);
    if is_once {
        return check(runtime.sync(SyncOptions::default(), &stop).await);
    }
    runtime.run(&stop).await;
    Ok(())
}

/// Keeps other copies of this program away, until the file is dropped or the process dies.
fn lock(replica: &Path) -> Result<File> {
    let path = replica.with_added_extension("lock");
    let file = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another sqlite-sink uses {}", replica.display()),
        outcome => Ok(outcome.map(|()| file)?),
    }
}

/// A stop waits for 1C to end its selection, so that the next start need not settle.
fn stop_on_signal() -> Result<CancellationToken> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    let stop = CancellationToken::new();
    let stopper = stop.clone();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        stopper.cancel();
    });
    Ok(stop)
}

fn check(report: Report) -> Result<()> {
    for node in report.nodes {
        match node.ending {
            Ending::Failed(error) => return Err(error.into()),
            Ending::Settling(left) => bail!(
                "settling for {} s more: 1C may still be working on a selection whose reply was lost",
                left.as_secs() + 1
            ),
            _ => {}
        }
    }
    if let Some(job) = report.jobs.into_iter().find(|job| job.state != JobState::Done) {
        bail!("{}: {}", job.name, job.error.unwrap_or_else(|| "it is not finished".to_owned()));
    }
    report.errors.into_iter().next().map_or(Ok(()), |error| Err(error.into()))
}
