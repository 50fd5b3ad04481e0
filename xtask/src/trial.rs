//! Long runs under faults.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use onecdc_tests::chaos;

use crate::postgres::interruption;
use crate::shell::build_release;

#[derive(Args)]
pub(crate) struct Options {
    /// The seed of the faults and writes [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Use this binary instead of building the release one
    #[arg(long)]
    binary: Option<PathBuf>,
}

impl Options {
    pub(crate) async fn chaos(self, faults: usize) -> Result<()> {
        self.run(async |binary, seed| chaos::run(binary, faults, seed).await).await
    }

    #[cfg(target_os = "linux")]
    pub(crate) async fn soak(self, minutes: u64) -> Result<()> {
        crate::install::rabbitmq()?;
        let (python, time) =
            (crate::install::test_servers()?, std::time::Duration::from_mins(minutes));
        self.run(async |binary, seed| chaos::soak(binary, &python, time, seed).await).await
    }

    async fn run<R: Display>(self, trial: impl AsyncFnOnce(&Path, u64) -> Result<R>) -> Result<()> {
        let binary =
            self.binary.map_or_else(|| build_release(&[]), |path| Ok(path.canonicalize()?))?;
        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
        eprintln!("Dealing faults with --seed {seed}");
        tokio::select! {
            report = trial(&binary, seed) => println!("{}", report?),
            error = interruption() => return Err(error),
        }
        Ok(())
    }
}
