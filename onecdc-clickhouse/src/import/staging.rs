//! The tables in which a file's rows wait to replace a day.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use onecdc_core::Result;
use onecdc_core::import::{Encoded, FILE_DATE, Slot, Staged};
use parking_lot::Mutex;
use uuid::Uuid;

use super::ImportTarget;
use crate::Server;
use crate::sql::{list, literal};

pub(super) const STAGING: &str = "onecdc_staging_";
/// Creating and dropping a table costs as much as a small file's rows, so one takes several days.
/// These keep it too small for ClickHouse to spend much on merging it.
const MOST_BYTES: u64 = 64 << 20;
const MOST_DAYS: usize = 32;
const MOST_SPARES: usize = 16;

/// The staging tables that can take another day, by the table that they were made like.
pub(super) type Spares = Arc<Mutex<HashMap<String, Staging>>>;

pub(super) struct Staging {
    name: String,
    /// The days that it has rows of. It never takes one twice.
    days: HashSet<Option<NaiveDate>>,
    bytes: u64,
}

struct StagedSlot {
    server: Server,
    spares: Spares,
    staging: Staging,
    slot: Slot,
    is_empty: bool,
}

impl ImportTarget {
    /// Also those that other processes have left.
    pub(super) async fn drop_stagings(&self) -> Result<()> {
        self.spares.lock().clear();
        let found = self.server.tables(&format!("startsWith(name, '{STAGING}')")).await?;
        for (name, _) in found.iter().filter(|(_, comment)| *comment == self.mark) {
            drop_table(&self.server, name).await?;
        }
        Ok(())
    }

    pub(super) async fn drop_spares(&self) -> Result<()> {
        let spares = std::mem::take(&mut *self.spares.lock());
        for spare in spares.values() {
            drop_table(&self.server, &spare.name).await?;
        }
        Ok(())
    }

    /// `columns` are the names and types of the rows' cells.
    pub(super) async fn fill_staging(
        &self,
        slot: &Slot,
        columns: &[(String, String)],
        rows: Encoded,
    ) -> Result<Box<dyn Staged>> {
        let spare = self.spares.lock().remove(&slot.table);
        let mut staging = match spare {
            Some(spare) if slot.day.is_some() && !spare.days.contains(&slot.day) => spare,
            Some(spare) => {
                drop_table(&self.server, &spare.name).await?;
                self.create_staging(&slot.table).await?
            }
            None => self.create_staging(&slot.table).await?,
        };
        staging.days.insert(slot.day);
        staging.bytes += rows.bytes;
        self.server.insert(&staging.name, columns, rows.bytes, rows.chunks).await?;
        let (server, spares) = (self.server.clone(), self.spares.clone());
        let (slot, is_empty) = (slot.clone(), rows.rows == 0);
        Ok(Box::new(StagedSlot { server, spares, staging, slot, is_empty }))
    }

    async fn create_staging(&self, like: &str) -> Result<Staging> {
        let (server, name) = (&self.server, format!("{STAGING}{}", Uuid::new_v4().simple()));
        // Replicas fetch the parts when they reach the table itself.
        let local = format!("ENGINE = MergeTree PARTITION BY {FILE_DATE} ORDER BY tuple()");
        let create = format!(
            "CREATE TABLE {} AS {} {} COMMENT {}",
            server.qualify(&name),
            server.qualify(like),
            if server.is_cluster() { &local } else { "" },
            literal(&self.mark),
        );
        server.execute(&create).await?;
        Ok(Staging { name, days: HashSet::new(), bytes: 0 })
    }
}

#[async_trait]
impl Staged for StagedSlot {
    async fn replace(self: Box<Self>) -> Result<()> {
        let Self { server, spares, staging, slot, is_empty } = *self;
        let (table, staged) = (server.qualify(&slot.table), server.qualify(&staging.name));
        let mut other_days: Vec<(String,)> = Vec::new();
        if slot.day.is_none() {
            let is_a_day = format!("{FILE_DATE} > '1970-01-01'");
            let sql = format!("SELECT DISTINCT {FILE_DATE} FROM {table} WHERE {is_a_day}");
            other_days = server.rows(&sql).await?;
        }
        let day = slot.day.unwrap_or_default();
        let own = match is_empty {
            true => format!("DROP PARTITION '{day}'"),
            false => format!("REPLACE PARTITION '{day}' FROM {staged}"),
        };
        let sql = if other_days.is_empty() || server.is_cluster() {
            let others = other_days.iter().map(|(day,)| format!("DROP PARTITION {}", literal(day)));
            format!("ALTER TABLE {table} {}", list([own].into_iter().chain(others)))
        } else {
            format!("EXCHANGE TABLES {table} AND {staged}")
        };
        server.execute(&sql).await?;
        let Some(unwanted) = keep_spare(&spares, staging, slot) else { return Ok(()) };
        drop_table(&server, &unwanted.name).await
    }
}

/// Keeps it for another day if it has room. Gives the table that is then no longer wanted.
fn keep_spare(spares: &Spares, staging: Staging, slot: Slot) -> Option<Staging> {
    let has_room = staging.bytes < MOST_BYTES && staging.days.len() < MOST_DAYS;
    let mut spares = spares.lock();
    let is_kept = slot.day.is_some() && has_room && spares.len() < MOST_SPARES;
    if is_kept { spares.insert(slot.table, staging) } else { Some(staging) }
}

async fn drop_table(server: &Server, name: &str) -> Result<()> {
    server.execute(&format!("DROP TABLE IF EXISTS {}", server.qualify(name))).await
}
