//! The kinds of subconto that accounts have, and the names under which postings store them.

use crate::sql::{literal, qualified};
use crate::{Model, Table};

/// What to load when no replicated chart holds a kind.
const ANY_CHART: &str = "ChartOfCharacteristicTypes_*";

/// The kinds of one chart of accounts.
pub(super) struct Kinds<'a> {
    model: &'a Model,
    register: &'a Table,
    /// The section that lists each account's kinds.
    pub(super) lines: &'a Table,
    /// The chart of the kinds, if `$metadata` links to it or publishes no other.
    pub(super) only_chart: Option<&'a Table>,
    is_linked: bool,
    /// A query of each kind's `key` and `name`, with its `chart`, and that chart's `items` and
    /// `retirements`.
    names: String,
}

impl<'a> Kinds<'a> {
    /// `None` unless the replica has the accounts' kinds, and a chart that may name them.
    pub(super) fn new(model: &'a Model, register: &'a Table, accounts: &'a Table) -> Option<Self> {
        let lines = model.section(accounts, "ExtDimensionTypes")?;
        let kind = lines.standard("ExtDimensionType").filter(|field| field.is_stored)?;
        let mut charts = model.targets(kind);
        let is_linked = !charts.is_empty();
        if !is_linked {
            let all = model.metadata().subconto_charts();
            charts.extend(all.iter().filter_map(|chart| model.object(&chart.name)));
        }
        let selects = Vec::from_iter(charts.iter().enumerate().filter_map(select_names));
        let names = match &selects[..] {
            [] => return None,
            [only] => only.clone(),
            // A GUID that two charts hold would otherwise double the postings.
            _ => format!(
                "select distinct on (key) * from ({}) as kind order by key, place",
                selects.join(" union all ")
            ),
        };
        let only_chart = charts.pop().filter(|_| charts.is_empty());
        Some(Self { model, register, lines, only_chart, is_linked, names })
    }

    /// The guards of the tables that any answer needs.
    pub(super) fn guards(&self) -> impl Iterator<Item = String> {
        [self.lines].into_iter().chain(self.only_chart).map(|table| table.guard(None))
    }

    /// Joins the kind whose GUID is `key`, as `alias`.
    pub(super) fn join(&self, alias: &str, key: &str) -> String {
        format!("left join ({}) as {alias} on {alias}.key = {key}", self.names)
    }

    /// That kind's subconto among those that a posting has `stored`. It is the account's `nth`.
    pub(super) fn find(&self, alias: &str, key: &str, nth: &str, stored: &str) -> String {
        // A kind goes by its GUID if it had no name, or its chart was not published, when the
        // posting was stored.
        let mut ways = format!("{stored}::jsonb -> {alias}.name, {stored}::jsonb -> {key}::text");
        if !self.is_linked {
            // Only the kind tells which chart must be loaded, and only a miss needs to know.
            let guard = qualified(self.model.schema(), "onecdc_require_loaded");
            let chart = format!("coalesce({alias}.chart, {})", literal(ANY_CHART));
            ways += &format!(
                ", case when {key} is null then null \
                 when {guard}({chart}, null, {alias}.retirements) then null::jsonb end"
            );
        }
        // A posting that has enough subconto, but not this one, may have it under another name.
        let require = qualified(self.model.schema(), "onecdc_require_kinds");
        let register = literal(&self.register.object);
        format!(
            "coalesce({ways}, \
             case when jsonb_array_length(jsonb_path_query_array({stored}::jsonb, '$.*')) >= {nth} \
             then {require}({register}, {alias}.chart, {alias}.items, {stored}::jsonb) end)"
        )
    }
}

fn select_names((place, chart): (usize, &&Table)) -> Option<String> {
    let column =
        |name| chart.standard(name).filter(|it| it.is_stored).map(|it| it.value.sql("own"));
    Some(format!(
        "select {} as key, {}::text as name, {}::text as chart, {}::text as items, \
         {} as retirements, {place} as place from {} as own where {}",
        column("Ref")?,
        column("PredefinedDataName")?,
        literal(&chart.object),
        literal(&chart.relation()),
        chart.retirements,
        chart.relation(),
        chart.is_shown("own"),
    ))
}
