//! What every command is given.

use std::path::PathBuf;

use clap::ValueEnum;
use onecdc::{CancellationToken, Installation, Settings};
use onecdc_core::{Error, Kind, Pattern, Result};

use crate::exit::Exit;
use crate::output::Output;

pub(crate) struct Context {
    pub(crate) config_file: Option<PathBuf>,
    pub(crate) only_sources: Option<Pattern>,
    pub(crate) output: Output,
    pub(crate) stop: CancellationToken,
}

impl Context {
    /// With only the sources that `--source` names.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let settings = Settings::load(self.config_file.as_deref())?;
        self.only_sources.iter().try_fold(settings, Settings::only_sources)
    }

    /// Runs `work`, which watches `stop` itself because it has leases to give back.
    pub(crate) async fn with_installation(
        &self,
        work: impl AsyncFnOnce(&Installation) -> Result<Exit>,
    ) -> Result<Exit> {
        let installation = Installation::open(self.settings()?).await?;
        let (outcome, left_out) = (work(&installation).await, installation.left_out());
        let closed = installation.close().await;
        let exit = left_out.iter().map(Exit::of).fold(outcome?, Exit::max);
        closed.map(|()| exit)
    }

    /// Likewise, for `work` that holds no lease, and so can be dropped at a stop.
    pub(crate) async fn with_installation_unless_stopped(
        &self,
        work: impl AsyncFnOnce(&Installation) -> Result<Exit>,
    ) -> Result<Exit> {
        self.with_installation(async |it| self.unless_stopped(work(it)).await).await
    }

    /// Drops `work` when the process is asked to stop.
    pub(crate) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        onecdc_runtime::unless_stopped(&self.stop, work).await
    }
}

/// The variable `ONECDC_<name>`, which holds one of a few words, in any case.
pub(crate) fn choice<T: ValueEnum>(name: &str) -> Result<Option<T>> {
    let words = T::value_variants().iter().filter_map(T::to_possible_value);
    let words = words.map(|word| word.get_name().to_owned()).collect::<Vec<_>>().join(", ");
    let wrong =
        |text| Error::new(Kind::Config, format!("ONECDC_{name}: {text:?} is none of {words}"));
    let choose = |text: String| T::from_str(text.trim(), true).map_err(|_| wrong(text));
    onecdc::variable(name).map(choose).transpose()
}
