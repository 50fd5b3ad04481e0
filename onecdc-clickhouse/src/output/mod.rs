//! The handler that copies followed tables.

mod copy;
mod encode;
mod generation;
mod overflow;
mod shape;
mod view;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::handler::{
    Cursor, FollowedTable, Handler, Options, Progress, Span, TablePattern, Window,
};
use onecdc_core::ledger::Stamp;
use onecdc_core::{Kind, Result};
use serde::Deserialize;

use self::copy::copy;
use self::generation::Generation;
use self::overflow::OverflowChecks;
use self::shape::Shape;
use self::view::View;
use crate::{Server, arithmetic};

/// The year 9000, which no commit reaches.
const NO_END: Stamp = Stamp(221_845_392_000_000_000);

/// Keeps `<schema>_<table>` in ClickHouse equal to the live rows of each followed table.
#[must_use]
pub struct Output {
    name: String,
    server: Server,
    tables: Vec<TablePattern>,
    options: Options,
    partitioning: Partitioning,
    orders: Vec<(TablePattern, Vec<String>)>,
    has_mended_views: AtomicBool,
    overflow_checks: OverflowChecks,
}

/// How a table is partitioned whose key has a date. Any other has one partition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Partitioning {
    /// It has one partition too.
    None,
    /// By the year of that date.
    #[default]
    Year,
    /// By its month.
    Month,
}

impl Output {
    /// An output that is known as `name` among the handlers, and runs at most once a second.
    pub fn new(name: &str, server: Server, tables: Vec<TablePattern>) -> Self {
        let options = Options::default().with_min_interval(Duration::from_secs(1));
        Self {
            name: name.to_owned(),
            server,
            tables,
            options,
            partitioning: Partitioning::default(),
            orders: Vec::new(),
            has_mended_views: AtomicBool::new(false),
            overflow_checks: OverflowChecks::default(),
        }
    }

    /// Sets when it runs.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Sets how tables are partitioned.
    pub fn with_partitioning(self, partitioning: Partitioning) -> Self {
        Self { partitioning, ..self }
    }

    /// Sorts these tables by these columns of their key first. The first call that matches counts.
    pub fn with_order(mut self, tables: TablePattern, columns: Vec<String>) -> Self {
        self.orders.push((tables, columns));
        self
    }

    /// Gives today's types to the views of an earlier release, even if their tables never change.
    async fn mend_views(&self, window: &Window) -> Result<()> {
        for view in View::outdated(&self.server).await? {
            if self.tables.iter().any(|pattern| pattern.matches_schema(&view.source.schema)) {
                let types = view.types(&self.server, &HashMap::new()).await?;
                self.server.execute(&view.create(&self.server, &types)).await?;
                self.overflow_checks.report(&self.server, &view.source, window).await?;
            }
        }
        self.has_mended_views.store(true, Relaxed);
        Ok(())
    }

    /// `notices` are the subjects of those that stood when the run began.
    async fn follow(&self, window: &Window, span: &Span, notices: &[String]) -> Result<()> {
        let name = &span.table.name;
        let shape = Shape::new(&span.table, self.order_of(&span.table), self.partitioning)?;
        let mut generation = Generation::open(&self.server, shape, span.after.is_none()).await?;
        let mut rest = span.clone();
        let numbers = arithmetic::subject_prefix(name);
        let was_reported = notices.iter().any(|subject| subject.starts_with(&numbers));
        // A run that was cut short may have inserted large numbers.
        let is_resumed = |after: &Cursor| after.key.is_some() || !generation.is_published();
        if was_reported || span.after.as_ref().is_some_and(is_resumed) {
            self.overflow_checks.request(name);
        }
        loop {
            // A row that changes meanwhile leaves the span, and the view must not move without it.
            // The last read of a span with no end finds all such rows at once. They come again
            // with the next run.
            rest.until = if generation.is_published() { span.until } else { NO_END };
            let after = generation.resume_point(rest.after.clone()).await?;
            if rest.after.as_ref() != Some(&after) {
                // Or after a crash the old cursor would vouch for rows that are not there yet.
                window.save(&Progress { table: name.clone(), cursor: after.clone() }).await?;
                rest.after = Some(after);
            }
            let copied = copy(window, &mut rest, &generation).await?;
            if copied.has_large_numbers {
                self.overflow_checks.request(name);
            }
            let Some(misfit) = copied.misfit else { break };
            generation.widen(misfit).await?;
        }

        // The values that needed a long scale may have been corrected.
        if !generation.is_published() || was_reported && self.overflow_checks.is_due(name) {
            generation.show().await?;
        }
        if generation.is_retyped() {
            self.overflow_checks.request(name);
        }
        if self.overflow_checks.is_due(name) {
            self.overflow_checks.report(&self.server, name, window).await?;
        }

        let subject = format!("former copy of {name}");
        match generation.drop_older().await {
            Err(error) if error.is_transient() => Err(error),
            Err(error) => {
                let error = error.within(format_args!("the {subject} was not dropped"));
                window.raise_notice(&subject, &error.to_string()).await
            }
            Ok(()) if notices.contains(&subject) => window.withdraw_notice(&subject).await,
            Ok(()) => Ok(()),
        }
    }

    fn order_of(&self, table: &FollowedTable) -> &[String] {
        let is_for_it = |(pattern, _): &&(TablePattern, _)| {
            let mut names = table.name_in_1c.iter().chain([&table.name.table]);
            names.any(|name| pattern.matches(&table.name.schema, name))
        };
        self.orders.iter().find(is_for_it).map_or(&[], |(_, columns)| columns)
    }
}

#[async_trait]
impl Handler for Output {
    fn name(&self) -> &str {
        &self.name
    }

    fn tables(&self) -> Vec<TablePattern> {
        self.tables.clone()
    }

    fn options(&self) -> Options {
        self.options
    }

    /// So that it runs once at its start, to mend views.
    async fn revision(&self) -> Result<Option<String>> {
        Ok((!self.tables.is_empty()).then(String::new))
    }

    async fn check(&self) -> Result<()> {
        self.server.check().await.map(drop)
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        self.server.prepare().await?;
        let (mut done, mut refusal) = (Vec::new(), None);
        let mut has_succeeded = |outcome: Result<()>| match outcome {
            Err(error) if error.is_transient() && error.kind() != Kind::Stale => Err(error),
            Err(error) => {
                refusal.get_or_insert(error);
                Ok(false)
            }
            Ok(()) => Ok(true),
        };
        if !self.has_mended_views.load(Relaxed) {
            has_succeeded(self.mend_views(window).await)?;
        }
        let notices = window.notices().await?;
        for span in window.spans() {
            let followed = self.follow(window, span, &notices).await;
            if has_succeeded(followed.map_err(|error| error.within(&span.table.name)))? {
                done.push(span);
            }
        }
        let Some(refusal) = refusal else { return Ok(()) };
        // A table that needs a person holds up no other.
        for span in done {
            window.save(&span.end()).await?;
        }
        Err(refusal)
    }
}
