//! A write, as the runtime sees it.

use std::sync::Arc;

use async_trait::async_trait;
use onecdc_core::{DeadLetter, Entry, Key, Kind, Object, Result, Summary, Transaction};

use super::commit::commit;
use super::preparing;
use super::staging::{Staging, without_nul};

#[async_trait]
impl Transaction for Staging {
    async fn put(&mut self, entry: &Entry) -> Result<()> {
        self.stage(&entry.object, &entry.key, Some(&entry.rows)).await
    }

    async fn delete(&mut self, object: &Arc<Object>, key: &Key) -> Result<()> {
        self.stage(object, key, None).await
    }

    async fn park(&mut self, letter: &DeadLetter) -> Result<()> {
        let row = self.begin_change(letter.id(), &letter.key);
        row.field(without_nul(&letter.cause).as_bytes());
        match &letter.evidence[..] {
            [] => row.null(),
            xml => row.field(without_nul(&String::from_utf8_lossy(xml)).as_bytes()),
        };
        self.flush_if(false).await
    }

    async fn prepare_meanwhile(&mut self, object: &Arc<Object>) -> bool {
        preparing::begin(self, object).await
    }

    async fn finish_preparing(&mut self) -> Result<bool> {
        preparing::finish(self).await
    }

    async fn commit(mut self: Box<Self>) -> Result<Summary> {
        // After `false`, the flush fails.
        self.finish_preparing().await?;
        self.flush(0).await?;
        let mut session = self.session().await?;
        let outcome = commit(&mut session, &self).await;
        match &outcome {
            Ok(_) => session.recycle(),
            Err(error) if error.kind() == Kind::Stale => self.replica.forget_tables().await,
            Err(_) => {}
        }
        outcome
    }
}
