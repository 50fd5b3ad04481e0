//! A replica as a [`Sink`] and a [`Ledger`].

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, NaiveDateTime, Utc};
use onecdc_core::ledger::{
    Acquired, CycleStep, Lease, Ledger, ObjectState, Position, Stamp, StoredMetadata, Watermark,
    Write,
};
use onecdc_core::watch::WatchStore;
use onecdc_core::{
    EntryId, Error, Inventory, Key, MessageNo, Metadata, Node, NodeName, Object, Result, Sink,
    Transaction,
};
use sqlx::types::Json;

use crate::Replica;
use crate::failure::Explain;
use crate::replica::entries::confirmed_since;
use crate::replica::ledger::{metadata, nodes, objects};
use crate::replica::lock::ask_for_loads;
use crate::replica::rules;
use crate::replica::tables::Extent;
use crate::replica::versions::shortfalls;
use crate::replica::write::Staging;
use crate::sql::storable;

#[async_trait]
impl Sink for Replica {
    async fn prepare(&self, object: &Arc<Object>) -> Result<()> {
        self.stored(object, Extent::Whole).await.map(drop)
    }

    async fn begin(&self, no: MessageNo) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(Staging::new(self.clone(), no, None)))
    }
}

#[async_trait]
impl Ledger for Replica {
    fn sink(&self) -> &dyn Sink {
        self
    }

    fn inventory(&self) -> Option<&dyn Inventory> {
        Some(self)
    }

    fn watch_store(&self) -> Option<&dyn WatchStore> {
        Some(self)
    }

    async fn metadata(&self, address: &str) -> Result<Option<StoredMetadata>> {
        metadata::read(self, address).await
    }

    async fn store_metadata(
        &self,
        address: &str,
        stored: &StoredMetadata,
        metadata: &Metadata,
    ) -> Result<()> {
        metadata::store(self, address, stored, metadata).await
    }

    fn use_metadata(&self, metadata: &Arc<Metadata>) {
        self.rules.use_metadata(metadata);
    }

    async fn adopt_rules(&self) -> Result<()> {
        rules::adopt(self).await
    }

    fn is_superseded(&self) -> bool {
        self.rules.is_superseded()
    }

    async fn acquire(&self, node: &Node, term: Duration) -> Result<Acquired> {
        if let Some(holder) = nodes::still_held_by(self, node, term).await {
            return Ok(Acquired::HeldBy(holder));
        }
        rules::adopt(self).await?;
        nodes::acquire(self, node, term).await.explain()
    }

    async fn renew(&self, lease: Lease, term: Duration) -> Result<()> {
        nodes::renew(self, lease, term).await
    }

    async fn release(&self, lease: Lease) -> Result<()> {
        nodes::release(self, lease).await
    }

    async fn position(&self, lease: Lease) -> Result<Position> {
        self.stand_aside()?;
        nodes::position(self, lease).await
    }

    async fn record(&self, lease: Lease, note: &CycleStep) -> Result<()> {
        nodes::record(self, lease, note).await?;
        if let CycleStep::Done { .. } = note { self.prune().await } else { Ok(()) }
    }

    async fn note_error(&self, node: Option<&NodeName>, error: &Error) -> Result<()> {
        let note = self.schema.query(
            "insert into @.onecdc_errors values ($1, $2, now())
             on conflict (node) do update set error = $2, noted_at = now()",
        );
        let note = note.bind(node.map(NodeName::to_string).unwrap_or_default());
        note.bind(storable(&error.to_string())).execute(self.pool()).await.map(drop).explain()
    }

    async fn clear_error(&self) -> Result<()> {
        let clear = self.schema.query("delete from @.onecdc_errors where node = ''");
        clear.execute(self.pool()).await.map(drop).explain()
    }

    async fn mark(&self) -> Result<Watermark> {
        let last = self.schema.scalar::<DateTime<Utc>>("select stamp from @.onecdc_source");
        Ok(Watermark::new(last.fetch_one(self.pool()).await.explain()?.into()))
    }

    async fn yield_to_packets(&self) -> Result<()> {
        nodes::yield_to_packets(self).await.explain()
    }

    async fn await_next_poll(&self) -> Result<()> {
        nodes::await_next_poll(self).await.explain()
    }

    async fn begin(&self, write: Write) -> Result<Box<dyn Transaction>> {
        self.adopt_rules_once().await?;
        Ok(Box::new(Staging::new(self.clone(), write.message_no(), Some(write))))
    }

    async fn confirmed_since(&self, stamp: Stamp, entries: &[EntryId]) -> Result<HashSet<EntryId>> {
        let mut connection = self.pool().acquire().await.explain()?;
        let confirmed = confirmed_since(&mut connection, &self.schema, stamp, entries);
        let mut confirmed = confirmed.await.explain()?;
        // The replica has all that it should of these, at any time.
        confirmed.extend(self.purged_among(&mut connection, entries).await.explain()?);
        Ok(confirmed)
    }

    async fn rereads(&self) -> Result<Vec<Key>> {
        let due = self.schema.rows::<(String, Json<Vec<String>>)>(
            "select object, key from @.onecdc_rereads where due_at <= now() order by due_at limit 100",
        );
        let due = due.fetch_all(self.pool()).await.explain()?;
        Ok(due.into_iter().map(|(object, Json(parts))| Key { object, parts }).collect())
    }

    async fn ask_for_reread(&self, key: &Key, delay: Duration) -> Result<()> {
        let ask = self.schema.query(
            "insert into @.onecdc_rereads values ($1, $2, $3, now() + make_interval(secs => $4))
             on conflict (entry_id) do update set due_at = excluded.due_at",
        );
        let ask = ask.bind(key.id().0).bind(&key.object).bind(Json(&key.parts));
        ask.bind(delay.as_secs_f64()).execute(self.pool()).await.map(drop).explain()
    }

    async fn objects(&self) -> Result<Vec<ObjectState>> {
        objects::states(self).await.explain()
    }

    async fn ask_for_loads(&self) -> Result<()> {
        let (mut transaction, lock) = self.lock().await.explain()?;
        ask_for_loads(&mut transaction, &self.schema, lock.stamp, None).await.explain()?;
        transaction.commit().await.explain()
    }

    async fn withdraw_load_asked_by(&self, object: &str, time: DateTime<Utc>) -> Result<()> {
        objects::withdraw_load(self, object, time).await.explain()
    }

    async fn loaded(&self, object: &str, started: Stamp) -> Result<()> {
        shortfalls::close(self, object, started).await.explain()?;
        self.recount_purged(object, started).await.explain()?;
        objects::loaded(self, object, started).await.explain()?;
        self.prune().await
    }

    async fn loaded_since(&self, object: &str, since: Option<NaiveDateTime>) -> Result<()> {
        shortfalls::move_history(self, object, since).await.explain()?;
        objects::loaded_since(self, object, since).await.explain()
    }

    async fn note_withheld(&self, objects: &[String]) -> Result<()> {
        objects::note_withheld(self, objects).await.explain()
    }

    async fn doubt(&self, object: Option<&str>, cause: &str) -> Result<()> {
        objects::doubt(self.pool(), &self.schema, object, cause).await.explain()
    }

    async fn verified(&self, object: &str, started: Stamp) -> Result<()> {
        objects::settle_doubts(self, object, started).await.explain()
    }
}
