//! Compares an object with 1C, and reads again what differs.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::{Key, Object, Period, Result};
use serde::Serialize;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::another_base::FEWEST_IN_MASS_DELETION;
use crate::retry::unless_stopped;
use crate::{Load, Runtime, Source, Verdict};

const REMIND_EVERY: Duration = Duration::from_secs(5);

/// How closely [`Source::compare`] looks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// At every cell, as [`Source::verify`] does.
    Entries,
    /// At the numbers of rows, as [`Source::verify_counts`] does.
    Counts,
}

/// What [`Source::compare`] found.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Comparison {
    /// At [`Depth::Entries`].
    Entries(Verdict),
    /// At [`Depth::Counts`].
    Counts {
        /// Live rows in 1C.
        rows_in_source: u64,
        /// Live rows in the replica.
        rows_in_replica: u64,
    },
}

impl Comparison {
    /// Whether the two agree.
    pub fn is_equal(&self) -> bool {
        match self {
            Self::Entries(verdict) => verdict.differences() == 0,
            Self::Counts { rows_in_source, rows_in_replica } => rows_in_source == rows_in_replica,
        }
    }
}

impl Source {
    /// Compares an object's replica with 1C, and logs that it does.
    pub async fn compare(&self, object: &Arc<Object>, depth: Depth) -> Result<Comparison> {
        let compare = async {
            if depth == Depth::Entries {
                return self.verify(object).await.map(Comparison::Entries);
            }
            let counts = self.verify_counts(object).await?;
            Ok(Comparison::Counts {
                rows_in_source: counts.source,
                rows_in_replica: counts.replica,
            })
        };
        self.announce(object, "comparing", compare).await
    }

    /// Logs a step, and again and again while it lasts: it may wait for 1C, or for the next poll.
    pub(crate) async fn announce<T>(
        &self,
        object: &Object,
        step: &str,
        work: impl Future<Output = T>,
    ) -> T {
        let place = format!("{}: {}", self.name, object.name);
        tracing::info!("{place}: {step}");
        let (mut work, began) = (pin!(work), Instant::now());
        loop {
            if let Ok(outcome) = timeout(REMIND_EVERY, &mut work).await {
                return outcome;
            }
            tracing::info!("{place}: still {step}, for {} s", began.elapsed().as_secs());
        }
    }
}

impl Runtime {
    /// Compares an object, and reads again what differs: by key, or else by a load. Gives what it
    /// found at first and, if that was a difference, whether it is gone. Refuses if 1C lacks most
    /// of the stored entries.
    pub async fn repair(
        &self,
        source: &Source,
        object: &Arc<Object>,
        depth: Depth,
        stop: &CancellationToken,
    ) -> Result<(Comparison, Option<bool>)> {
        // A table from before `gone_on` cannot show which of its flagged rows to ask about.
        unless_stopped(stop, source.prepare(object)).await?;
        let found = unless_stopped(stop, source.compare(object, depth)).await?;
        let keys = match &found {
            _ if found.is_equal() => return Ok((found, None)),
            Comparison::Entries(all) if all.examples.len() as u64 == all.differences() => {
                Some(all.examples.iter().map(|example| example.key.clone()).collect())
            }
            _ => None,
        };
        match &found {
            // A set that is gone can count as differing, because 1C answers with an empty one.
            Comparison::Entries(all) if all.extra + all.differing < FEWEST_IN_MASS_DELETION => {}
            _ => unless_stopped(stop, source.guard_against_another_base(object)).await?,
        }
        self.read_again(source, object, keys, Period::ALL, stop).await?;
        let again = unless_stopped(stop, source.compare(object, depth)).await?;
        Ok((found, Some(again.is_equal())))
    }

    /// Reads the entries by key. If the keys are not known, or that is not enough, loads the period.
    pub(crate) async fn read_again(
        &self,
        source: &Source,
        object: &Object,
        keys: Option<Vec<Key>>,
        period: Period,
        stop: &CancellationToken,
    ) -> Result<()> {
        if let Some(keys) = keys {
            let entries = if keys.len() == 1 { "entry" } else { "entries" };
            let step = format!("reading {} {entries} again", keys.len());
            let reread = source.announce(object, &step, source.reread(&keys));
            // Only a load can flag what 1C will not say is gone.
            if unless_stopped(stop, reread).await?.is_empty() {
                return Ok(());
            }
        }
        let mut load = Load::new(&object.name);
        load.period = period;
        let job = source.queue_load(&load).await?;
        source.announce(object, "loading", self.run_jobs(&[job], stop)).await.map(drop)
    }
}
