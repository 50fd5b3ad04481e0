//! What a watcher asks at each poll: a few columns of many rows, and a register's totals.

use std::sync::Arc;

use chrono::TimeDelta;
use futures::{StreamExt, TryStreamExt};
use onecdc_core::extract::QueryResult;
use onecdc_core::watch::{Grouping, Totals};
use onecdc_core::{Batch, Change, Object, Period, Result};

use super::{DEFAULT_PAGE_ENTRIES, Query};
use crate::Client;
use crate::failure::may_be_requests_fault;

/// 1C sorts all that matches for each page, so pages are long. This many values make about 25 MB.
const VALUES_PER_PAGE: usize = 80_000;

impl Query {
    /// These columns of the own rows that it matches, each row under the key of its entry.
    pub(crate) fn list(self, columns: &[String]) -> Result<QueryResult> {
        let entries = (VALUES_PER_PAGE / columns.len().max(1)) as u64;
        let mut rows = self.own_rows().select(columns);
        (rows.is_listing, rows.page_entries) = (true, entries.max(DEFAULT_PAGE_ENTRIES));
        let (object, batches) = (rows.object()?, rows.clone().batches());
        let name_entries = move |mut batch: Batch| {
            for change in &mut batch.changes {
                let key = match change {
                    Change::Put(entry) => &mut entry.key,
                    Change::Park(letter) => &mut letter.key,
                    Change::Delete(_, key) => key,
                };
                *key = self.entry_of_row(&rows, key);
            }
            batch
        };
        Ok(QueryResult::new(object, batches.map_ok(name_entries).boxed()))
    }
}

impl Client {
    /// Turnovers, or with no period the balance, in one request. A result that is cut short differs
    /// from the replica's, as a changed one does.
    pub(crate) async fn read_totals(
        &self,
        register: &Object,
        grouping: &Grouping,
        period: Option<Period>,
    ) -> Result<Option<Totals>> {
        let (function, sums) = match period {
            Some(_) => ("Turnovers", grouping.turnover_names()),
            None => ("Balance", grouping.balance_names()),
        };
        let names = [grouping.columns.clone(), sums].concat();
        let mut query = Query::of_virtual_table(self, &Arc::new(register.clone()), function)?;
        let Ok(result) = query.clone().select(&names).object() else { return Ok(None) };
        let is_type = |name: &&String| {
            name.strip_suffix("_Type").is_some_and(|of| grouping.columns.iter().any(|it| it == of))
        };
        let dimensions = grouping.columns.iter().filter(|name| !is_type(name));
        let dimensions = Vec::from_iter(dimensions.map(|it| it.strip_suffix("_Key").unwrap_or(it)));
        if grouping.is_by_account {
            // Whether `Dimensions` takes the account is not known.
            query = query.select(&names);
        } else if !dimensions.is_empty() {
            query = query.parameter("Dimensions", dimensions.join(",").as_str());
        }
        let period = period.unwrap_or_default();
        let last_moment = period.until.map(|until| until - TimeDelta::seconds(1));
        for (name, moment) in [("StartPeriod", period.from), ("EndPeriod", last_moment)] {
            query = moment.into_iter().fold(query, |query, at| query.parameter(name, at));
        }
        let reply = match query.first_reply().await {
            Err(error) if may_be_requests_fault(&error) || error.status() == Some(404) => {
                tracing::debug!(%error, "1C gives no totals");
                return Ok(None);
            }
            reply => reply?,
        };
        let places = Vec::from_iter(names.iter().filter_map(|name| result.table().position(name)));
        let (mut rows, mut totals) = (reply.changes_of(result), Totals::new());
        while let Some(change) = rows.try_next().await? {
            let Change::Put(entry) = change else { return Ok(None) };
            // A group comes twice from a server that ignores `Dimensions`.
            if !entry.rows[0].iter().all(|row| grouping.add(&mut totals, row.project(&places))) {
                return Ok(None);
            }
        }
        Ok(Some(totals))
    }
}
