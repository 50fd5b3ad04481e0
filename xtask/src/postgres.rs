//! A PostgreSQL that lasts for one task.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::{fmt, io};

use anyhow::{Error, Result, anyhow};
use futures::FutureExt;
use onecdc_sink_postgres::PrivateServer;
use tempfile::TempDir;

/// Runs `task` with the URL of a new server, and removes the server however the task ends.
pub(crate) async fn with_server(task: impl AsyncFnOnce(&str) -> Result<()>) -> Result<()> {
    // Not under `target`: started by root, the server runs as a user who may not reach that.
    let folder = TempDir::with_prefix("onecdc-xtask-")?;
    let server = PrivateServer::start(&folder.path().join("postgres")).await?;
    let url = server.url().to_owned();
    let outcome = tokio::select! {
        biased;
        error = interruption() => Ok(Err(error)),
        outcome = AssertUnwindSafe(task(&url)).catch_unwind() => outcome,
    };
    server.stop().await?;
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

/// The error of a task that was told to stop.
#[derive(Debug)]
pub(crate) struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("interrupted")
    }
}

/// Waits for Ctrl-C or SIGTERM.
pub(crate) async fn interruption() -> Error {
    stop_signal().await.map_or_else(Error::from, |()| anyhow!(Interrupted))
}

#[cfg(unix)]
async fn stop_signal() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        pressed = tokio::signal::ctrl_c() => pressed,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}
