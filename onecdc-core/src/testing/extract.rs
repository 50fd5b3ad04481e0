use async_trait::async_trait;
use futures::stream::{self, StreamExt};

use super::promise::{expect_error, promises};
use super::queue;
use crate::extract::{ExtractStore, ExtractedRows, Mode, Target};
use crate::queue::{Checkpoint, Job, Outcome, Queue};
use crate::runs::RunId;
use crate::{Column, ColumnType, Error, Kind, Result};

/// An [`ExtractStore`] under test, with the means to see what it holds.
#[async_trait]
pub trait ExtractSubject: Sync {
    /// The store.
    fn store(&self) -> &dyn ExtractStore;

    /// The committed values of the integer column `number` of a table in the schema `test`, in
    /// rising order.
    async fn numbers(&self, table: &str) -> Vec<i64>;
}

/// Checks an [`ExtractStore`] against its contract. `queue` is the one that it commits to.
///
/// # Panics
/// At the first promise that it breaks, with its name.
pub async fn conform_extracts(subject: &dyn ExtractSubject, queue: &dyn Queue) {
    promises!(Suite(subject, queue::Suite(queue));
        the_mode_decides_the_fate_of_the_same_sources_rows,
        a_cut_read_or_a_former_worker_changes_nothing,
    );
}

/// Each promise has a table of its own, and a job of the same name.
struct Suite<'a>(&'a dyn ExtractSubject, queue::Suite<'a>);

impl Suite<'_> {
    async fn job(&self, table: &str) -> Job {
        self.1.enqueue(table, table, 0).await;
        self.1.take(table).await.expect("a job")
    }

    /// `None` stands for a failed read.
    async fn store(
        &self,
        job: &Job,
        source: &str,
        mode: Mode,
        rows: &[Option<i64>],
    ) -> Result<u64> {
        let cut = || Error::new(Kind::Unavailable, "the read was cut");
        let rows = Vec::from_iter(rows.iter().map(|n| Ok(vec![vec![n.ok_or_else(cut)?.into()]])));
        let columns = vec![Column::new("number", ColumnType::Int64)];
        let extracted = ExtractedRows::new(source, RunId(1), columns, stream::iter(rows).boxed());
        let target = Target::new("test".to_owned(), job.work.name.clone(), mode);
        self.0.store().store(&target, extracted, Checkpoint::new(job.lease)).await
    }

    async fn the_mode_decides_the_fate_of_the_same_sources_rows(&self) {
        let job = self.job("modes").await;
        for (source, mode, number, stored) in [
            ("a", Mode::Append, 1, &[1][..]),
            ("a", Mode::Append, 2, &[1, 2]),
            ("b", Mode::Replace, 3, &[1, 2, 3]),
            ("a", Mode::Replace, 4, &[3, 4]),
            ("b", Mode::Archive, 5, &[4, 5]),
        ] {
            assert_eq!(self.store(&job, source, mode, &[Some(number)]).await.expect("store"), 1);
            assert_eq!(self.0.numbers("modes").await, stored, "after {mode:?} of {source}");
        }
        assert_eq!(self.0.numbers("modes_history").await, [3], "the history");
    }

    async fn a_cut_read_or_a_former_worker_changes_nothing(&self) {
        let job = self.job("whole").await;
        self.store(&job, "a", Mode::Replace, &[Some(1)]).await.expect("store");
        let cut = self.store(&job, "a", Mode::Replace, &[Some(2), None]).await;
        expect_error(Kind::Unavailable, "a cut read", cut);
        self.1.finish(&job, Outcome::Interrupted).await;
        let late = self.store(&job, "a", Mode::Replace, &[Some(3)]).await;
        expect_error(Kind::Fenced, "a former worker's store", late);
        assert_eq!(self.0.numbers("whole").await, [1]);
    }
}
