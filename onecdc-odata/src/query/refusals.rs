//! Finds out which query options a server refuses, and remembers that for a while.
//!
//! A refusal often comes as a bare 500, just like an overload. So after a failure each option is
//! tried alone, in a request for next to nothing.

use std::time::{Duration, Instant};

use chrono::NaiveDate;
use futures::future::BoxFuture;
use onecdc_core::{ColumnType, Error, Kind, Result, Shape, Value};
use uuid::Uuid;

use super::Query;
use crate::address::Resource;
use crate::composite::is_composite;
use crate::failure::{is_forbidden_character, may_be_refusal, may_be_requests_fault};
use crate::{Filter, field};

pub(super) const TOP: &str = "$top";
pub(super) const SKIP: &str = "$skip";
pub(super) const ORDER: &str = "$orderby";
pub(super) const FILTER: &str = "$filter";
pub(super) const SELECT: &str = "$select";
/// Stands for the least of requests. If that fails, the options are not to blame.
const ANYTHING: &str = "anything";

/// An update of the server can mend an option, or break one.
const REFUSAL_LASTS: Duration = Duration::from_secs(3600);
const ACCEPTANCE_LASTS: Duration = Duration::from_secs(60);
const OUTAGE_LASTS: Duration = Duration::from_secs(10);

/// Query options, apart from those that say what is computed.
#[derive(Clone, Default)]
struct Probe {
    filter: Option<Filter>,
    options: Vec<(&'static str, String)>,
}

impl Probe {
    fn with(&self, name: &'static str, value: impl ToString) -> Self {
        let mut probe = self.clone();
        probe.options.retain(|(own, _)| *own != name);
        probe.options.push((name, value.to_string()));
        probe
    }
}

impl Query {
    pub(super) fn refuses(&self, option: &str) -> bool {
        self.verdict(option) == Some(true)
    }

    /// Asks for no more than `top` entries, unless the server refuses that.
    pub(super) fn at_most(&self, resource: Resource, top: usize) -> Resource {
        if self.refuses(TOP) { resource } else { resource.with(TOP, top) }
    }

    /// Runs `attempt`, and again whenever its failure shows an option that it must do without.
    pub(crate) async fn adapting<'a, T>(
        &self,
        attempt: impl Fn() -> BoxFuture<'a, Result<T>>,
    ) -> Result<T> {
        loop {
            let before = self.refused();
            match attempt().await {
                Err(error) if may_be_refusal(&error) => {
                    if !self.is_outage(&error) {
                        self.diagnose().await?;
                    }
                    if self.refused() <= before {
                        return Err(error);
                    }
                }
                outcome => return outcome,
            }
        }
    }

    /// Whether 1C has just failed even the least of requests, so that more would tell nothing.
    pub(super) fn is_outage(&self, error: &Error) -> bool {
        error.kind() == Kind::Failed && self.refuses(ANYTHING)
    }

    /// Whether the object's rows can be filtered at all.
    pub(crate) async fn can_be_filtered(&self) -> Result<bool> {
        let rows = self.own_rows();
        let probe = Probe { filter: rows.nothing(), options: Vec::new() }.with(TOP, 1);
        let probe = rows.of_keys(&probe).unwrap_or(probe);
        if rows.verdict(FILTER).is_none()
            && !rows.refuses(ANYTHING)
            && !rows.answers(&probe).await?
        {
            rows.diagnose().await?;
        }
        Ok(!rows.refuses(FILTER))
    }

    pub(super) fn note(&self, option: &str, is_refused: bool) {
        let lasts = match (option, is_refused) {
            (ANYTHING, _) => OUTAGE_LASTS,
            (_, false) => ACCEPTANCE_LASTS,
            (_, true) => {
                let option = option.split('=').next().unwrap_or(option);
                tracing::info!("1C refuses {option} on {}: reading without it", self.object.name);
                REFUSAL_LASTS
            }
        };
        let mut known = self.client.0.refusals.known.lock();
        let verdicts = known.entry(self.path.clone()).or_default();
        verdicts.retain(|_, (_, until)| *until > Instant::now());
        verdicts.insert(option.to_owned(), (is_refused, Instant::now() + lasts));
    }

    fn verdict(&self, option: &str) -> Option<bool> {
        let known = self.client.0.refusals.known.lock();
        let &(is_refused, until) = known.get(&self.path)?.get(option)?;
        (until > Instant::now()).then_some(is_refused)
    }

    /// How many of the options that this query could use are refused.
    fn refused(&self) -> usize {
        let selections = [Some(self.key_label()), self.selection.as_ref().map(|own| own.label())];
        let options = [TOP, SKIP, ORDER, FILTER].map(str::to_owned);
        options
            .into_iter()
            .chain(selections.into_iter().flatten())
            .filter(|o| self.refuses(o))
            .count()
    }

    async fn diagnose(&self) -> Result<()> {
        let _turn = self.client.0.refusals.turn.lock().await;
        let mut suspects = vec![(TOP.to_owned(), vec![(TOP, "1".to_owned())])];
        suspects.push((SKIP.to_owned(), vec![(SKIP, "1".to_owned())]));
        suspects.extend(self.order().map(|order| (ORDER.to_owned(), vec![(ORDER, order)])));
        suspects.push((self.key_label(), vec![(SELECT, self.key_names())]));
        if let Some(selection) = self.accepted_selection() {
            let beside = Self { filter: self.nothing(), ..self.clone() }.unordered()?;
            let parts = self.selected_parts(&beside);
            suspects
                .push((selection.label(), parts.iter().map(|own| (SELECT, own.text())).collect()));
        }
        suspects.retain(|(label, _)| self.verdict(label).is_none());
        if suspects.is_empty() && self.verdict(FILTER).is_some() {
            return Ok(());
        }
        let Some(control) = self.control().await? else { return self.diagnose_outage().await };
        for (label, options) in suspects {
            let mut is_refused = false;
            for (name, value) in options {
                is_refused =
                    is_refused || self.blames(&control, &control.with(name, value)).await?;
            }
            self.note(&label, is_refused);
        }
        if self.verdict(FILTER).is_none() {
            let filtered = Probe { filter: self.nothing(), ..control.clone() };
            self.note(FILTER, control.filter.is_none() && self.blames(&control, &filtered).await?);
        }
        Ok(())
    }

    /// Record sets cannot be tried without a filter, so their rows stand in for them.
    async fn diagnose_outage(&self) -> Result<()> {
        let is_filter_to_blame = self.object.shape == Shape::RecordSet
            && self.nothing().is_some()
            && self.own_rows().control().await?.is_some()
            && self.control().await?.is_none();
        self.note(if is_filter_to_blame { FILTER } else { ANYTHING }, true);
        Ok(())
    }

    /// A request for next to nothing that succeeds. One that matches no entry is best: no entry's
    /// own fault can then be blamed on an option.
    async fn control(&self) -> Result<Option<Probe>> {
        let filtered = self.nothing().filter(|_| !self.refuses(FILTER));
        let filtered = filtered.map(|filter| Probe { filter: Some(filter), options: Vec::new() });
        // `$top` guards against a server that ignores the filter.
        let filtered = filtered.into_iter().flat_map(|probe| [probe.with(TOP, 1), probe]);
        let first = (self.object.shape != Shape::RecordSet).then(|| Probe::default().with(TOP, 1));
        let probes = filtered.chain(first).flat_map(|probe| [self.of_keys(&probe), Some(probe)]);
        for probe in Vec::from_iter(probes.flatten()) {
            if self.answers(&probe).await? {
                return Ok(Some(probe));
            }
        }
        Ok(None)
    }

    /// The same probe for keys alone, because a field can fail a request that matches no entry.
    fn of_keys(&self, probe: &Probe) -> Option<Probe> {
        let names = self.key_names();
        (!names.is_empty() && !self.refuses(&self.key_label())).then(|| probe.with(SELECT, names))
    }

    /// A passing fault fails one request, and an outage fails the control too.
    async fn blames(&self, control: &Probe, suspect: &Probe) -> Result<bool> {
        Ok(!self.answers(suspect).await?
            && self.answers(control).await?
            && !self.answers(suspect).await?)
    }

    async fn answers(&self, probe: &Probe) -> Result<bool> {
        let resource = Self { filter: probe.filter.clone(), ..self.clone() }.unordered()?;
        let resource =
            probe.options.iter().fold(resource, |url, (name, value)| url.with(name, value));
        match self.send(resource).await {
            Ok(_) => Ok(true),
            Err(error) if may_be_requests_fault(&error) => Ok(is_forbidden_character(&error)),
            Err(error) => Err(error),
        }
    }

    /// A filter that matches no row, by an index where there is one.
    fn nothing(&self) -> Option<Filter> {
        let table = self.object.table();
        if let Some(date) = self.object.date {
            let first_moment = NaiveDate::from_ymd_opt(1, 1, 1)?.and_hms_opt(0, 0, 0)?;
            return Some(field(&table.columns[date].name).lt(first_moment));
        }
        table.key.iter().map(|&at| &table.columns[at]).find_map(|column| {
            let value: Value = match column.kind {
                _ if column.name.ends_with("_Type") || is_composite(table, &column.name) => {
                    return None;
                }
                ColumnType::Uuid | ColumnType::Text => Uuid::max().to_string().as_str().into(),
                kind if kind.is_numeric() => Value::Integer(i16::MIN.into()),
                _ => return None,
            };
            Some(field(&column.name).eq(value))
        })
    }
}
