//! Writes a packet or a page as one transaction, parking the entries that cannot be stored.

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryStreamExt;
use onecdc_core::ledger::Write;
use onecdc_core::{
    Change, DeadLetter, Kind, Metadata, Object, Reply, Result, Summary, Transaction,
};
use tokio::time::Instant;

use crate::{Observation, Source};

impl Source {
    /// Commits a packet whose reply began at `began`. `None` if it is empty.
    pub(crate) async fn write_packet(
        &self,
        metadata: &Arc<Metadata>,
        write: &Write,
        reply: &dyn Reply,
        began: Instant,
    ) -> Result<Option<Summary>> {
        let mut writer = Writer::new(self, write);
        loop {
            let mut batches = self.decode(reply, began, metadata);
            while let Some(changes) = batches.try_next().await? {
                writer.add(&changes).await?;
            }
            if writer.position == 0 && !reply.has_withheld_entries() {
                return Ok(None);
            }
            let withheld = reply.withheld_objects();
            if !withheld.is_empty() {
                self.ledger.note_withheld(&withheld).await?;
            }
            if let Some(summary) = writer.commit().await? {
                return Ok(Some(summary));
            }
        }
    }

    /// Creates or alters the object's tables. If none can hold it, parks it and gives `false`.
    pub async fn prepare(&self, object: &Arc<Object>) -> Result<bool> {
        let Err(cause) = own_fault(self.ledger.sink().prepare(object).await)? else {
            return Ok(true);
        };
        let parked = Change::Park(DeadLetter::of_object(object, cause));
        self.write_page(Write::page(self.ledger.mark().await?, None), &[parked])
            .await
            .map(|_| false)
    }

    pub(crate) async fn write_page(&self, write: Write, changes: &[Change]) -> Result<Summary> {
        let mut writer = Writer::new(self, &write);
        loop {
            writer.add(changes).await?;
            if let Some(summary) = writer.commit().await? {
                return Ok(summary);
            }
        }
    }
}

struct Writer<'a> {
    source: &'a Source,
    write: &'a Write,
    transaction: Option<Box<dyn Transaction>>,
    position: u64,
    /// Whether an object's tables must be ready before its first change.
    waits_for_tables: bool,
    /// The objects so far, and why no table can hold one, if none can.
    prepared: HashMap<String, Result<(), String>>,
    /// Why the database refused the change at each of these positions.
    refused: HashMap<u64, String>,
    first_parked: Option<String>,
}

impl<'a> Writer<'a> {
    fn new(source: &'a Source, write: &'a Write) -> Self {
        let (transaction, position, waits_for_tables, prepared, refused, first_parked) =
            Default::default();
        Self {
            source,
            write,
            transaction,
            position,
            waits_for_tables,
            prepared,
            refused,
            first_parked,
        }
    }

    async fn transaction(&mut self) -> Result<Box<dyn Transaction>> {
        match self.transaction.take() {
            Some(transaction) => Ok(transaction),
            None => self.source.ledger.begin(self.write.clone()).await,
        }
    }

    async fn add(&mut self, changes: &[Change]) -> Result<()> {
        let mut transaction = self.transaction().await?;
        for change in changes {
            let mut unfit = None;
            if let Some(object) = change.object() {
                if !self.prepared.contains_key(&object.name) {
                    let prepared = self.prepare(&mut *transaction, object).await?;
                    self.prepared.insert(object.name.clone(), prepared);
                }
                unfit = self.prepared[&object.name].as_ref().err();
            }
            let written = match (change, unfit.or(self.refused.get(&self.position))) {
                (_, Some(cause)) => Err(cause.clone()),
                (Change::Park(letter), _) => Err(letter.cause.clone()),
                (Change::Put(entry), _) => own_fault(transaction.put(entry).await)?,
                (Change::Delete(object, key), _) => {
                    own_fault(transaction.delete(object, key).await)?
                }
            };
            if let Err(cause) = written {
                transaction.park(&change.to_dead_letter(&cause)).await?;
                self.first_parked.get_or_insert(cause);
            }
            self.position += 1;
        }
        self.transaction = Some(transaction);
        Ok(())
    }

    async fn prepare(
        &mut self,
        transaction: &mut dyn Transaction,
        object: &Arc<Object>,
    ) -> Result<Result<(), String>> {
        if !self.waits_for_tables && transaction.prepare_meanwhile(object).await {
            return Ok(Ok(()));
        }
        own_fault(self.source.ledger.sink().prepare(object).await)
    }

    /// `None` if some entries may not fit, or the database refused them. Add all the changes again,
    /// to have those parked.
    async fn commit(&mut self) -> Result<Option<Summary>> {
        let mut transaction = self.transaction().await?;
        if !transaction.finish_preparing().await? {
            *self = Self { waits_for_tables: true, ..Self::new(self.source, self.write) };
            return Ok(None);
        }
        let error = match transaction.commit().await {
            Ok(summary) => {
                self.source.tell(Observation::Commit(&summary));
                if let (1.., Some(cause)) = (summary.parked, &self.first_parked) {
                    let count = summary.parked;
                    tracing::warn!("entries parked as dead letters: {count}. The first: {cause}");
                }
                return Ok(Some(summary));
            }
            Err(error) => error,
        };
        let known = self.refused.len();
        self.refused.extend(error.refusals().iter().map(|r| (r.position, r.cause.clone())));
        self.position = 0;
        if self.refused.len() > known { Ok(None) } else { Err(error) }
    }
}

/// Tells an entry's own fault, for which it is parked, from one that fails the whole write.
fn own_fault(outcome: Result<()>) -> Result<Result<(), String>> {
    match outcome {
        Err(error) if error.kind() == Kind::BadEntry => Ok(Err(error.to_string())),
        outcome => outcome.map(Ok),
    }
}
