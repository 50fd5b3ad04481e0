//! Documents that a packet brings, whose movements are watched. Once such a document is stored,
//! watching would never see that it has changed.

use std::sync::Arc;

use futures::TryStreamExt;
use onecdc_core::ledger::Lease;
use onecdc_core::{Change, Metadata, Object, Reply, Result, watch};
use tokio::time::Instant;

use super::check::Check;
use super::movements::is_recorder;
use crate::{NodeReport, Source};

impl Source {
    /// The watched registers whose changes no node brings.
    pub(super) async fn unfed_registers(&self, metadata: &Metadata) -> Result<Vec<Arc<Object>>> {
        let mut registers = self.watched_registers(metadata);
        if !registers.is_empty() {
            let states = self.ledger.objects().await?;
            registers.retain(|it| states.iter().any(|own| own.name == it.name && !own.is_in_feed));
        }
        Ok(registers)
    }

    /// Commits the watched movements of a packet's documents. Call it before the packet is stored.
    pub(crate) async fn take_watched_movements(
        &self,
        lease: Lease,
        metadata: &Arc<Metadata>,
        packet: &dyn Reply,
        began: Instant,
    ) -> Result<()> {
        let registers = self.unfed_registers(metadata).await?;
        if registers.is_empty() {
            return Ok(());
        }
        let mut batches = self.decode(packet, began, metadata);
        let mut report = NodeReport::new(&self.name, &watch::node_name());
        while let Some(changes) = batches.try_next().await? {
            for (object, changes) in documents(&changes) {
                let keys = Vec::from_iter(changes.iter().map(|change| change.key().clone()));
                let (watched, metadata) = (self.watched()?, metadata.clone());
                let (object, registers) = (object.clone(), registers.clone());
                let mut check =
                    Check::new(watched, lease, metadata, object, registers, &mut report);
                check.take_movements(&keys).await?;
            }
        }
        Ok(())
    }
}

/// Each run of changes of one type of document.
pub(super) fn documents(changes: &[Change]) -> Vec<(&Arc<Object>, &[Change])> {
    let runs = changes.chunk_by(|one, next| one.key().object == next.key().object);
    let runs = runs.filter_map(|run| Some((run.iter().find_map(Change::object)?, run)));
    runs.filter(|(object, _)| is_recorder(&object.name)).collect()
}
