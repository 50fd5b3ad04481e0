//! The tables in which a file's rows wait to replace a day.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use onecdc_core::Result;
use onecdc_core::import::{Encoded, FILE_DATE, Slot, Staged};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::Server;
use crate::sql::{list, literal};

pub(crate) const STAGING: &str = "onecdc_staging_";
/// Creating and dropping a table costs as much as a small file's rows, so one takes several days.
/// These keep it too small for ClickHouse to spend much on merging it.
const MOST_BYTES: u64 = 64 << 20;
const MOST_DAYS: usize = 32;
const MOST_SPARES: usize = 16;

/// The staging tables of one import.
pub(crate) struct Stagings {
    server: Server,
    /// Their comment.
    mark: String,
    /// Those that can take another day, by the table that they were made like.
    spares: Mutex<HashMap<String, Staging>>,
}

struct Staging {
    name: String,
    /// The days that it has rows of. It never takes one twice.
    days: HashSet<Option<NaiveDate>>,
    bytes: u64,
}

struct StagedSlot {
    home: Arc<Stagings>,
    staging: Staging,
    slot: Slot,
    is_empty: bool,
}

impl Stagings {
    pub(crate) fn new(server: Server, mark: String) -> Self {
        Self { server, mark, spares: Mutex::default() }
    }

    /// Also those that other processes have left.
    pub(crate) async fn drop_all(&self) -> Result<()> {
        self.spares.lock().clear();
        let found = self.server.tables(&format!("startsWith(name, '{STAGING}')")).await?;
        for (name, _) in found.iter().filter(|(_, comment)| *comment == self.mark) {
            self.drop_table(name).await?;
        }
        Ok(())
    }

    pub(crate) async fn drop_spares(&self) -> Result<()> {
        let spares = std::mem::take(&mut *self.spares.lock());
        for spare in spares.values() {
            self.drop_table(&spare.name).await?;
        }
        Ok(())
    }

    /// `columns` are the names and types of the rows' cells.
    pub(crate) async fn stage(
        self: &Arc<Self>,
        slot: &Slot,
        columns: &[(String, String)],
        rows: Encoded,
    ) -> Result<Box<dyn Staged>> {
        let spare = self.spares.lock().remove(&slot.table);
        let mut staging = match spare {
            Some(spare) if slot.day.is_some() && !spare.days.contains(&slot.day) => spare,
            Some(spare) => {
                self.drop_table(&spare.name).await?;
                self.create(&slot.table).await?
            }
            None => self.create(&slot.table).await?,
        };
        staging.days.insert(slot.day);
        staging.bytes += rows.bytes;
        self.server.insert(&staging.name, columns, rows.bytes, rows.chunks).await?;
        let (home, slot) = (self.clone(), slot.clone());
        Ok(Box::new(StagedSlot { home, staging, slot, is_empty: rows.rows == 0 }))
    }

    async fn create(&self, like: &str) -> Result<Staging> {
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

    /// Keeps it for another day, or drops it.
    async fn put_back(&self, staging: Staging, slot: Slot) -> Result<()> {
        let has_room = staging.bytes < MOST_BYTES && staging.days.len() < MOST_DAYS;
        let unwanted = match self.spares.lock() {
            mut spares if slot.day.is_some() && has_room && spares.len() < MOST_SPARES => {
                spares.insert(slot.table, staging)
            }
            _ => Some(staging),
        };
        let Some(unwanted) = unwanted else { return Ok(()) };
        self.drop_table(&unwanted.name).await
    }

    async fn drop_table(&self, name: &str) -> Result<()> {
        self.server.execute(&format!("DROP TABLE IF EXISTS {}", self.server.qualify(name))).await
    }
}

#[async_trait]
impl Staged for StagedSlot {
    async fn replace(self: Box<Self>) -> Result<()> {
        let Self { home, staging, slot, is_empty } = *self;
        let server = &home.server;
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
        home.put_back(staging, slot).await
    }
}
