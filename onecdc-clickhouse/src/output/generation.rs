//! The tables behind one view.
//!
//! Rows go to the latest generation, `onecdc_<view>_v<number>`. Starting from nothing makes a new
//! one, and the view stays on the old until the new has caught up. Any step may be repeated.

use std::collections::HashMap;

use futures::stream::BoxStream;
use onecdc_core::handler::Cursor;
use onecdc_core::ledger::Stamp;
use onecdc_core::names::MERGED_ON;
use onecdc_core::{Error, Kind, Result};

use super::before;
use super::shape::{Column, Shape};
use crate::Server;
use crate::sql::{list, literal};
use crate::types::{Type, WIDEST};

pub(super) struct Generation<'a> {
    server: &'a Server,
    shape: Shape,
    number: u64,
    /// Whether the view shows this generation.
    is_published: bool,
    older: Vec<u64>,
}

impl<'a> Generation<'a> {
    /// The latest generation with any columns that it lacks, or a new one if that cannot serve.
    pub(super) async fn open(server: &'a Server, shape: Shape, afresh: bool) -> Result<Self> {
        let (view, prefix) = (shape.view(), prefix(&shape));
        let ours = format!("name = {} OR startsWith(name, {})", literal(&view), literal(&prefix));
        let (mut shown, mut generations) = (None, Vec::new());
        for (name, comment) in server.tables(&ours).await? {
            let number = name.strip_prefix(&prefix).and_then(|number| number.parse::<u32>().ok());
            match (comment.strip_prefix(&shape.mark()), number) {
                (Some(table), _) if name == view => shown = Some(table.to_owned()),
                (Some(_), Some(number)) => generations.push((u64::from(number), comment)),
                _ if name == view || number.is_some() => return Err(taken(&name)),
                _ => {}
            }
        }
        generations.sort();
        let (number, signature) = generations.pop().unwrap_or_default();
        let older = generations.into_iter().map(|(number, _)| number).collect();
        let mut latest = Self { server, shape, number, is_published: false, older };
        latest.is_published = shown == Some(latest.name());
        if afresh || signature != latest.shape.signature() || !latest.adapt().await? {
            latest.succeed().await?;
        }
        Ok(latest)
    }

    pub(super) fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The cursor, unless the table lacks what that vouches for: it is new, or was emptied or
    /// restored from a backup. Rows arrive in the order of stamps, so its latest says what it has.
    pub(super) async fn resume_point(&self, cursor: Option<Cursor>) -> Result<Cursor> {
        let Some(cursor) = cursor else { return Ok(before(Stamp::default())) };
        if self.latest_stamp_from(cursor.stamp).await? >= cursor.stamp {
            return Ok(cursor);
        }
        Ok(before(self.latest_stamp_from(Stamp::default()).await?))
    }

    pub(super) async fn insert(
        &self,
        bytes: u64,
        chunks: BoxStream<'static, Result<Vec<u8>>>,
    ) -> Result<()> {
        self.server.insert(&self.name(), &self.shape.stored(), bytes, chunks).await
    }

    /// Makes room in a column for a number that has none.
    pub(super) async fn widen(&mut self, at: usize) -> Result<()> {
        let column = &mut self.shape.columns[at];
        if !column.can_widen() {
            let Column { name, kind, .. } = column;
            let message = format!("{name} holds a value that {kind} cannot hold exactly");
            return Err(Error::new(Kind::Rejected, message)
                .with_remedy("Round it in the mart, or cast it to double precision or text"));
        }
        column.kind = Type::Decimal(WIDEST);
        tracing::info!("{}.{} becomes {}", self.shape.source, column.name, column.kind);
        let change = format!("MODIFY COLUMN {}", column.definition());
        // ClickHouse cannot alter a column of the key.
        if self.shape.is_in_key(at) {
            return self.succeed().await;
        }
        self.alter(change).await?;
        if self.is_published { self.create_view().await } else { Ok(()) }
    }

    /// Points the view here, and drops the older generations.
    pub(super) async fn publish(self) -> Result<()> {
        if !self.is_published {
            self.create_view().await?;
        }
        for number in &self.older {
            let table = self.server.everywhere(&format!("{}{number}", prefix(&self.shape)));
            self.server.execute(&format!("DROP TABLE IF EXISTS {table}")).await?;
        }
        Ok(())
    }

    /// Adds new columns. False if the stored rows cannot be brought to the shape that way.
    async fn adapt(&mut self) -> Result<bool> {
        let stored = self.server.columns(&self.name()).await?.into_iter();
        let mut stored: HashMap<_, _> = stored.map(|(name, kind, _)| (name, kind)).collect();
        self.shape.keep_widths(|name, kind| stored.get(name).is_some_and(|found| found == kind));
        let mut missing = Vec::new();
        for (at, (name, kind)) in self.shape.stored().into_iter().enumerate() {
            // A retired column has values in rows that were copied under its former name.
            let is_empty = |column: &&Column| column.is_nullable && !name.contains("_Old_");
            match (stored.remove(&name), self.shape.columns.get(at).filter(is_empty)) {
                (Some(found), _) if found == kind => {}
                (None, Some(column)) => missing.push(column.definition()),
                _ => return Ok(false),
            }
        }
        if !stored.is_empty() {
            return Ok(false);
        }
        if !missing.is_empty() {
            let add = |definition| format!("ADD COLUMN IF NOT EXISTS {definition}");
            self.alter(list(missing.into_iter().map(add))).await?;
        }
        // A view that was left with a narrower type would round.
        if self.is_published {
            let shown = self.server.columns(&self.shape.view()).await?.into_iter();
            if !shown.map(|(name, kind, _)| (name, kind)).eq(self.shape.shown()) {
                self.create_view().await?;
            }
        }
        Ok(true)
    }

    /// Becomes the next generation, which is empty.
    async fn succeed(&mut self) -> Result<()> {
        self.older.extend(Some(self.number).filter(|number| *number > 0));
        (self.number, self.is_published) = (self.number + 1, false);
        tracing::info!("copying {} into {} from nothing", self.shape.source, self.name());
        self.server.execute(&self.shape.create_table(self.server, &self.name())).await
    }

    async fn latest_stamp_from(&self, stamp: Stamp) -> Result<Stamp> {
        let sql = format!(
            "SELECT toString(toUnixTimestamp64Micro(max({MERGED_ON}))) FROM {} \
             WHERE {MERGED_ON} >= fromUnixTimestamp64Micro(toInt64({}), 'UTC')",
            self.server.qualify(&self.name()),
            stamp.0,
        );
        let latest = self.server.rows::<(String,)>(&sql).await?.pop();
        Ok(Stamp(latest.and_then(|(micros,)| micros.parse().ok()).unwrap_or_default()))
    }

    async fn alter(&self, changes: String) -> Result<()> {
        let table = self.server.everywhere(&self.name());
        self.server.execute(&format!("ALTER TABLE {table} {changes}")).await
    }

    async fn create_view(&self) -> Result<()> {
        self.server.execute(&self.shape.create_view(self.server, &self.name())).await
    }

    fn name(&self) -> String {
        format!("{}{}", prefix(&self.shape), self.number)
    }
}

fn prefix(shape: &Shape) -> String {
    format!("onecdc_{}_v", shape.view())
}

fn taken(name: &str) -> Error {
    Error::new(Kind::Rejected, format!("ClickHouse has a table {name} that is not its copy"))
        .with_remedy("Rename that table, or give the output another database")
}
