//! The SQL files that run after a load.

use std::io;
use std::path::Path;
use std::time::Instant;

use onecdc_core::import::{Journal, Target};
use onecdc_core::{Error, Kind, Result};

/// Runs, in name order, the scripts that have not succeeded since the last load.
pub(crate) async fn run_due(
    folder: &Path,
    target: &dyn Target,
    journal: &dyn Journal,
) -> Result<()> {
    let due = journal.due_scripts(&names(folder)?).await?;
    for name in &due {
        let start = Instant::now();
        let outcome = match tokio::fs::read_to_string(folder.join(name)).await {
            Ok(sql) => target.run_script(sql.trim_start_matches('\u{feff}')).await,
            Err(error) => Err(Error::new(Kind::Rejected, format!("cannot read it: {error}"))
                .with_remedy("A script must be readable, and saved as UTF-8")),
        };
        let error = outcome.as_ref().err().map(Error::to_string);
        journal.record_script(name, start.elapsed(), error.as_deref()).await?;
        let outcome = outcome.map_err(|error| error.within(format_args!("script {name}")));
        outcome.inspect_err(|error| tracing::warn!("{error}"))?;
        tracing::info!(script = name, took = ?start.elapsed(), "ran a script");
    }
    Ok(())
}

pub(crate) fn names(folder: &Path) -> Result<Vec<String>> {
    let name =
        |entry: io::Result<std::fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    let names: io::Result<Vec<String>> = folder.read_dir().and_then(|all| all.map(name).collect());
    let mut names = names.map_err(|error| {
        Error::new(Kind::Config, format!("`after`: cannot read {}: {error}", folder.display()))
    })?;
    names.retain(|name| name.to_lowercase().ends_with(".sql") && !name.starts_with('.'));
    names.sort();
    Ok(names)
}
