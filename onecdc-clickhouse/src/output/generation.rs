//! The tables behind one view.
//!
//! Rows go to the latest generation, `onecdc_<view>_v<number>`. Starting from nothing makes a new
//! one, and the view stays on the old until the new has caught up. Any step may be repeated.

use std::collections::HashMap;

use futures::stream::BoxStream;
use onecdc_core::handler::Cursor;
use onecdc_core::import::Digits;
use onecdc_core::ledger::Stamp;
use onecdc_core::names::MERGED_ON;
use onecdc_core::{Error, Kind, Result};

use super::encode::Misfit;
use super::shape::{Column, Shape};
use super::view;
use crate::Server;
use crate::sql::{SqlColumn, list, literal};
use crate::types::{Type, WIDEST, decimal_digits, has_long_scale};

pub(super) struct Generation<'a> {
    server: &'a Server,
    shape: Shape,
    number: u64,
    /// Whether the view shows this generation.
    is_published: bool,
    older: Vec<u64>,
    /// The scales of numbers that are yet to be inserted, by column.
    coming_scales: HashMap<String, u32>,
    /// Whether the view has been given other types than its rows were measured against.
    is_retyped: bool,
}

impl<'a> Generation<'a> {
    /// The latest generation with any columns that it lacks, or a new one if that cannot serve.
    pub(super) async fn open(server: &'a Server, shape: Shape, afresh: bool) -> Result<Self> {
        let (view, prefix) = (view::name(&shape.source), prefix(&shape));
        let ours = format!("name = {} OR startsWith(name, {})", literal(&view), literal(&prefix));
        let (mut shown, mut generations) = (None, Vec::new());
        for (name, comment) in server.tables(&ours).await? {
            let number = name.strip_prefix(&prefix).and_then(|number| number.parse::<u32>().ok());
            match (comment.strip_prefix(&view::mark(&shape.source)), number) {
                (Some(table), _) if name == view => shown = Some(table.to_owned()),
                (Some(_), Some(number)) => generations.push((u64::from(number), comment)),
                _ if name == view || number.is_some() => return Err(taken(&name)),
                _ => {}
            }
        }
        generations.sort();
        let (number, signature) = generations.pop().unwrap_or_default();
        let older = generations.into_iter().map(|(number, _)| number).collect();
        let mut latest = Self {
            server,
            shape,
            number,
            is_published: false,
            older,
            coming_scales: HashMap::new(),
            is_retyped: false,
        };
        latest.is_published = shown == Some(latest.name());
        if afresh || signature != latest.shape.signature() || !latest.adapt().await? {
            latest.start_next().await?;
        }
        Ok(latest)
    }

    pub(super) fn shape(&self) -> &Shape {
        &self.shape
    }

    pub(super) fn is_published(&self) -> bool {
        self.is_published
    }

    pub(super) fn is_retyped(&self) -> bool {
        self.is_retyped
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

    /// Makes room for a number that has none, in its column and in the view.
    pub(super) async fn widen(&mut self, Misfit { column: at, digits }: Misfit) -> Result<()> {
        let column = &mut self.shape.columns[at];
        let holds = |room| digits.is_some_and(|digits| Digits::holds(room, digits));
        let is_held = matches!(column.kind, Type::Decimal(room) if holds(room));
        if !(is_held || column.can_widen() && holds(WIDEST)) {
            let kind = if column.can_widen() { Type::Decimal(WIDEST) } else { column.kind };
            let message = format!("{} holds a value that {kind} cannot hold exactly", column.name);
            return Err(Error::new(Kind::Rejected, message)
                .with_remedy("Round it in the mart, or cast it to double precision or text"));
        }
        self.coming_scales.insert(column.name.clone(), digits.unwrap_or_default().scale);
        if !is_held {
            column.kind = Type::Decimal(WIDEST);
            tracing::info!("{}.{} is stored as {}", self.shape.source, column.name, column.kind);
            let change = format!("MODIFY COLUMN {}", column.definition());
            // ClickHouse cannot alter a column of the key.
            if self.shape.is_in_key(at) {
                return self.start_next().await;
            }
            self.server.alter(&self.name(), &change).await?;
        }
        if self.is_published { self.show().await } else { Ok(()) }
    }

    /// Points the view here, with the types that the rows need now.
    pub(super) async fn show(&mut self) -> Result<()> {
        let view = self.shape.view(&self.name());
        let types = view.types(self.server, &self.coming_scales).await?;
        let names = view.columns.iter().map(|column| column.name.clone());
        if !self.is_published || !names.zip(types.clone()).eq(self.shown().await?) {
            self.server.execute(&view.create(self.server, &types)).await?;
            self.is_retyped |= self.is_published || types.iter().any(|kind| has_long_scale(kind));
        }
        self.is_published = true;
        self.note_shown_scales(&types);
        Ok(())
    }

    /// Drops the generations that the view has left.
    pub(super) async fn drop_older(&self) -> Result<()> {
        for number in &self.older {
            let table = self.server.everywhere(&format!("{}{number}", prefix(&self.shape)));
            self.server.execute(&format!("DROP TABLE IF EXISTS {table}")).await?;
        }
        Ok(())
    }

    /// Adds new columns. False if the stored rows cannot be brought to the shape that way.
    async fn adapt(&mut self) -> Result<bool> {
        let stored = self.server.columns(&self.name()).await?.into_iter();
        let mut stored: HashMap<_, _> = stored.map(|it| (it.name, it.sql_type)).collect();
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
            self.server.alter(&self.name(), &list(missing.into_iter().map(add))).await?;
        }
        if self.is_published {
            let (shown, view) = (self.shown().await?, self.shape.view(&self.name()));
            // Rows that need more digits than it shows come as misfits.
            let fits = |((name, kind), stored): (&(String, String), &SqlColumn)| {
                let are_decimals =
                    decimal_digits(kind).and(decimal_digits(&stored.sql_type)).is_some();
                *name == stored.name && (*kind == stored.sql_type || are_decimals)
            };
            if shown.len() == view.columns.len() && shown.iter().zip(&view.columns).all(fits) {
                self.note_shown_scales(&Vec::from_iter(shown.into_iter().map(|(_, kind)| kind)));
            } else {
                self.show().await?;
            }
        }
        Ok(true)
    }

    async fn shown(&self) -> Result<Vec<(String, String)>> {
        let columns = self.server.columns(&view::name(&self.shape.source)).await?;
        Ok(columns.into_iter().map(|column| (column.name, column.sql_type)).collect())
    }

    fn note_shown_scales(&mut self, types: &[String]) {
        for (column, kind) in self.shape.columns.iter_mut().zip(types) {
            column.shown_scale = decimal_digits(kind).map(|digits| digits.scale);
        }
    }

    /// Becomes the next generation, which is empty.
    async fn start_next(&mut self) -> Result<()> {
        self.older.extend(Some(self.number).filter(|number| *number > 0));
        (self.number, self.is_published) = (self.number + 1, false);
        self.shape.columns.iter_mut().for_each(|column| column.shown_scale = None);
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

    fn name(&self) -> String {
        format!("{}{}", prefix(&self.shape), self.number)
    }
}

fn prefix(shape: &Shape) -> String {
    format!("onecdc_{}_v", view::name(&shape.source))
}

fn taken(name: &str) -> Error {
    Error::new(Kind::Rejected, format!("ClickHouse has a table {name} that is not its copy"))
        .with_remedy("Rename that table, or give the output another database")
}

/// The place before every row with this stamp or a later one.
fn before(stamp: Stamp) -> Cursor {
    Cursor { stamp: Stamp((stamp.0 - 1).max(0)), key: None }
}
