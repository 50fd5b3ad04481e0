//! One handler, while this process holds it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::{self, BoxStream, StreamExt};
use onecdc_core::handler::{
    BatchSize, HandlerLease, Options, PendingWork, Progress, RowBatch, Span, TableName,
    TablePattern,
};
use onecdc_core::ledger::Stamp;
use onecdc_core::{Error, Kind, Result};
use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, PgPool};
use tokio::sync::broadcast::Receiver;

use super::catalog::{Catalog, StampedTable, refuse_unstamped};
use super::cursors::{self, TableCursor};
use super::layout::{Layout, describe};
use super::read::read;
use crate::Database;
use crate::database::hints::Hint;
use crate::failure::Explain;
use crate::sql::{Statement, storable};

pub(super) struct HeldLease {
    database: Database,
    handler: String,
    epoch: i64,
    hints: tokio::sync::Mutex<Receiver<Hint>>,
    catalog: tokio::sync::Mutex<Option<Catalog>>,
    /// As stored, or behind that after a write whose outcome is unknown.
    places: Mutex<HashMap<TableName, TableCursor>>,
    /// Of the spans of the last look.
    layouts: Mutex<HashMap<TableName, Arc<Layout>>>,
}

impl HeldLease {
    pub(super) async fn open(
        database: Database,
        handler: &str,
        epoch: i64,
        hints: Receiver<Hint>,
    ) -> Result<Self> {
        let places = cursors::load(&database, handler).await.explain()?.into();
        let (catalog, layouts) = Default::default();
        let (handler, hints) = (handler.to_owned(), hints.into());
        Ok(Self { database, handler, epoch, hints, catalog, places, layouts })
    }

    /// A statement whose `$1` and `$2` are the handler and the epoch.
    fn statement(&self, sql: &'static str) -> Statement {
        self.database.queue().query(sql).bind(&self.handler).bind(self.epoch)
    }

    async fn write(&self, statement: Statement, pool: &PgPool) -> Result<()> {
        let written = statement.execute(pool).await.explain()?.rows_affected();
        if written == 0 { Err(fenced()) } else { Ok(()) }
    }

    /// Reads what operators have set, and takes up a request for a rebuild.
    async fn controls(&self) -> Result<PendingWork> {
        let controls = self.database.queue().rows::<(bool, bool, bool, bool)>(
            "select enabled, full_rebuild_is_required, rebuild_started_at is not null,
                behind_since is not null
             from @.onecdc_handlers where name = $1 and epoch = $2",
        );
        let controls = controls.bind(&self.handler).bind(self.epoch);
        let controls = controls.fetch_optional(self.database.pool()).await.explain()?;
        let (is_enabled, is_asked, is_rebuild, is_unfinished) = controls.ok_or_else(fenced)?;
        let is_rebuild_new = is_asked && is_enabled;
        if is_rebuild_new {
            self.places.lock().clear();
            let start = self.statement(
                "with held as (
                    update @.onecdc_handlers
                    set full_rebuild_is_required = false, rebuild_started_at = now(),
                        last_error = null
                    where name = $1 and epoch = $2 returning name
                 ), forgotten as (
                    delete from @.onecdc_cursors where handler in (table held)
                 ), withdrawn as (
                    delete from @.onecdc_notices where owner in (table held)
                 )
                 select from held",
            );
            self.write(start, self.database.pool()).await?;
        }
        let mut pending = PendingWork::default();
        (pending.is_enabled, pending.is_unfinished) = (is_enabled, is_unfinished);
        (pending.is_rebuild, pending.is_rebuild_new) =
            (is_rebuild || is_rebuild_new, is_rebuild_new);
        Ok(pending)
    }

    async fn chosen(
        &self,
        patterns: &[TablePattern],
        options: Options,
    ) -> Result<Vec<StampedTable>> {
        let mut known = self.catalog.lock().await;
        // It is put back only after a success, so that an error starts it afresh.
        let mut catalog = match known.take() {
            Some(catalog) if catalog.patterns == patterns => catalog,
            _ => {
                let show = self.statement(
                    "update @.onecdc_handlers set update_on = $3::text[], on_full_load = $4
                     where name = $1 and epoch = $2",
                );
                let texts: Vec<_> = patterns.iter().map(ToString::to_string).collect();
                let show = show.bind(texts).bind(options.wake_on_loads);
                self.write(show, self.database.pool()).await?;
                Catalog::new(patterns)
            }
        };
        let tables = catalog.tables(&self.database).await?;
        *known = Some(catalog);
        Ok(tables.into_values().collect())
    }

    /// Comes before a run replaces the former cursors, so that a crash loses no notice.
    async fn report_restarts(&self, layouts: &[Layout]) -> Result<()> {
        for Layout { table, key_shape, .. } in layouts {
            let former = self.places.lock().get(&table.name).cloned();
            let former = former.filter(|it| it.key_shape != *key_shape);
            let Some(former) = former.filter(|it| it.until != Stamp::default()) else { continue };
            // The stamp makes each restart's message new, so that one dismissal hides no other.
            let (name, until) = (&table.name, former.until);
            let message = format!(
                "{name} has started anew, so no deletions will come for the rows that it had up \
                 to {until}. Remove that table's rows at the destination, and then set \
                 full_rebuild_is_required for {} in onecdc_handlers",
                self.handler
            );
            self.set_notice(&format!("former rows of {name}"), Some(&message)).await?;
        }
        Ok(())
    }

    fn layout(&self, table: &TableName) -> Result<Arc<Layout>> {
        let layout = self.layouts.lock().get(table).cloned();
        layout.ok_or_else(|| Error::new(Kind::Stale, format!("{table} is not in this window")))
    }

    async fn store(
        &self,
        places: Vec<(TableName, TableCursor)>,
        has_succeeded: bool,
    ) -> Result<()> {
        let store = self.statement(include_str!("store.sql"));
        let store = store.bind(cursors::to_json(&places)).bind(has_succeeded);
        self.write(store, self.database.pool()).await?;
        self.places.lock().extend(places);
        Ok(())
    }

    async fn store_spans(&self, spans: &[Span], has_succeeded: bool) -> Result<()> {
        let place = |span: &Span| {
            let key_shape = self.layout(&span.table.name)?.key_shape.clone();
            let after = if has_succeeded { Some(span.end().cursor) } else { span.after.clone() };
            Ok((span.table.name.clone(), TableCursor { key_shape, after, until: span.until }))
        };
        self.store(spans.iter().map(place).collect::<Result<_>>()?, has_succeeded).await
    }
}

#[async_trait]
impl HandlerLease for HeldLease {
    async fn renew(&self, term: Duration) -> Result<()> {
        let renew = self.statement(
            "update @.onecdc_handlers
             set lease_heartbeat_at = now(), lease_until = now() + make_interval(secs => $3)
             where name = $1 and epoch = $2",
        );
        self.write(renew.bind(term.as_secs_f64()), self.database.leases()).await
    }

    async fn release(&self) -> Result<()> {
        let release = self.statement(
            "update @.onecdc_handlers set lease_owner = null, lease_until = null
             where name = $1 and epoch = $2",
        );
        self.write(release, self.database.leases()).await
    }

    async fn look(&self, patterns: &[TablePattern], options: Options) -> Result<PendingWork> {
        // This look answers every hint so far.
        let mut hints = self.hints.lock().await;
        *hints = hints.resubscribe();
        drop(hints);

        let mut pending = self.controls().await?;
        let tables = self.chosen(patterns, options).await?;
        let is_unmatched = |pattern: &&TablePattern| !tables.iter().any(|t| t.matches(pattern));
        pending.unmatched = patterns.iter().filter(is_unmatched).cloned().collect();
        if !pending.unmatched.is_empty() {
            refuse_unstamped(self.database.pool(), &pending.unmatched).await?;
        }

        // A head that has fallen can mean that the table was emptied, and starts from nothing.
        let is_behind = |table: &&StampedTable| {
            let places = self.places.lock();
            places.get(&table.name).is_none_or(|at| !at.is_at_end() || at.until != table.head)
        };
        let behind: Vec<_> = tables.iter().filter(is_behind).collect();
        let heads: HashMap<_, _> = behind.iter().map(|table| (&table.name, table.head)).collect();
        // After the heads, so that no row up to a head has a column that is not described.
        let described = describe(self.database.pool(), &behind).await?;
        if options.needs_deletions {
            self.report_restarts(&described).await?;
        }
        let (places, mut layouts) = (self.places.lock(), self.layouts.lock());
        layouts.clear();
        for layout in described {
            let name = &layout.table.name;
            let place = places.get(name).filter(|place| place.key_shape == layout.key_shape);
            if place.is_some_and(|place| place.is_at_end() && place.until >= heads[name]) {
                continue;
            }
            let begun = place.filter(|place| !place.is_at_end());
            let until = begun.map_or(heads[name], |place| place.until);
            pending.has_more |= until < heads[name];
            let after = place.and_then(|place| place.after.clone());
            pending.spans.push(Span::new(layout.table.clone(), after, until));
            layouts.insert(name.clone(), Arc::new(layout));
        }
        Ok(pending)
    }

    async fn hint(&self, patterns: &[TablePattern]) {
        let mut hints = self.hints.lock().await;
        while let Ok(schema) = hints.recv().await {
            if schema.is_empty() || patterns.iter().any(|pattern| pattern.matches_schema(&schema)) {
                return;
            }
        }
    }

    async fn has_news(&self, span: &Span, after: Stamp) -> Result<bool> {
        let Layout { storage, service, .. } = &*self.layout(&span.table.name)?;
        let (stamp, is_from_load) = (service.stamp, service.is_from_load);
        let news = sqlx::query(AssertSqlSafe(format!(
            "select from {storage}
             where {stamp} > $1 and {stamp} <= $2 and ({is_from_load}) is not true
             order by {stamp} limit 1"
        )));
        let news = news.bind(after.time()).bind(span.until.time());
        Ok(news.fetch_optional(self.database.pool()).await.explain()?.is_some())
    }

    async fn begin(&self, spans: &[Span]) -> Result<()> {
        self.store_spans(spans, false).await
    }

    fn read(&self, span: &Span, size: BatchSize) -> BoxStream<'static, Result<RowBatch>> {
        match self.layout(&span.table.name) {
            Ok(layout) => read(self.database.clone(), layout, span.clone(), size),
            Err(error) => stream::iter([Err(error)]).boxed(),
        }
    }

    async fn save(&self, Progress { table, cursor }: &Progress) -> Result<()> {
        let key_shape = self.layout(table)?.key_shape.clone();
        let until = self.places.lock().get(table).map_or(cursor.stamp, |place| place.until);
        let place = TableCursor { key_shape, after: Some(cursor.clone()), until };
        self.store(vec![(table.clone(), place)], false).await
    }

    async fn finish(&self, spans: &[Span]) -> Result<()> {
        self.store_spans(spans, true).await
    }

    async fn fail(&self, error: &str) -> Result<()> {
        let fail = self.statement(
            "update @.onecdc_handlers
             set last_error = $3, behind_since = coalesce(behind_since, now())
             where name = $1 and epoch = $2",
        );
        self.write(fail.bind(storable(error)), self.database.pool()).await
    }

    async fn notices(&self) -> Result<Vec<String>> {
        self.database.notice_subjects(&self.handler).await
    }

    async fn set_notice(&self, subject: &str, message: Option<&str>) -> Result<()> {
        let check = self.statement("select from @.onecdc_handlers where name = $1 and epoch = $2");
        self.write(check, self.database.pool()).await?;
        self.database.set_notice(&self.handler, subject, message).await
    }
}

fn fenced() -> Error {
    Error::new(Kind::Fenced, "another process has taken this handler over")
}
