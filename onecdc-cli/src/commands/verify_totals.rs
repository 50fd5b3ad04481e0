//! `onecdc verify --totals`.

use std::sync::Arc;

use onecdc::Installation;
use onecdc_core::rules::Rules;
use onecdc_core::{Object, Result};
use onecdc_runtime::{Source, TotalsDifference, TotalsVerdict, missing_totals};
use serde::Serialize;

use crate::context::Context;
use crate::output::table;

const SHOWN_EXAMPLES: usize = 20;

#[derive(Serialize)]
pub(super) struct Checked {
    source: String,
    object: String,
    #[serde(flatten)]
    found: TotalsVerdict,
    /// With `--repair`, whether the differences found are gone.
    repaired: Option<bool>,
}

impl Checked {
    pub(super) fn differs(&self) -> bool {
        self.found.differing > 0 && self.repaired != Some(true)
    }
}

/// Warns of a register that has none.
pub(super) fn has_totals(source: &Source, object: &Object, rules: &Rules) -> bool {
    let Some(gap) = missing_totals(object, rules) else { return true };
    if matches!(object.class(), "AccumulationRegister" | "AccountingRegister") {
        tracing::warn!("{}: {} is left out: {gap}", source.name(), object.name);
    }
    false
}

pub(super) async fn check(
    installation: &Installation,
    (source, register): (&Source, &Arc<Object>),
    repair: bool,
    context: &Context,
) -> Result<Checked> {
    let (found, repaired) = match repair {
        true => installation.runtime().repair_totals(source, register, &context.stop).await?,
        false => (context.unless_stopped(source.verify_totals(register)).await?, None),
    };
    Ok(Checked { source: source.name().to_owned(), object: register.name.clone(), found, repaired })
}

pub(super) fn state(is_equal: bool, repaired: Option<bool>) -> &'static str {
    match repaired {
        Some(true) => "repaired",
        Some(false) => "still differs",
        None if is_equal => "equal",
        None => "differs",
    }
}

pub(super) fn describe(results: &[Checked]) -> String {
    let (mut states, mut examples) = (Vec::new(), Vec::new());
    for Checked { source, object, found, repaired } in results {
        let state = state(found.differing == 0, *repaired);
        states.push([
            source.clone(),
            object.clone(),
            found.differing.to_string(),
            state.to_owned(),
        ]);
        for TotalsDifference { period, dimensions, sums, .. } in
            found.examples.iter().take(SHOWN_EXAMPLES)
        {
            let period = period
                .map_or("the balance".to_owned(), |it| it.to_string().replace(" 00:00:00", ""));
            let dimensions =
                Vec::from_iter(dimensions.iter().map(|(name, value)| format!("{name}={value}")));
            for (name, sum) in sums {
                let (there, here) = (sum.in_source.clone(), sum.in_replica.clone());
                examples.push([
                    object.clone(),
                    period.clone(),
                    dimensions.join(", "),
                    name.clone(),
                    there,
                    here,
                ]);
            }
        }
    }
    let mut text = table(["source", "object", "totals that differ", "state"], states);
    if !examples.is_empty() {
        text += "\n\n";
        text += &table(["object", "period", "dimensions", "sum", "in 1c", "in replica"], examples);
    }
    if results.iter().any(|it| it.found.examples.len() > SHOWN_EXAMPLES) {
        text += &format!(
            "\n\nThese are the first {SHOWN_EXAMPLES} of each object. `--json` lists more."
        );
    }
    let can_repair = |it: &Checked| it.found.examples.iter().any(|it| it.period.is_some());
    if results.iter().any(|it| it.repaired.is_none() && can_repair(it)) {
        text += "\n\nTo read those records again, add `--repair`.";
    }
    if results.iter().flat_map(|it| &it.found.examples).any(|it| it.period.is_none()) {
        text += "\n\nA balance differs although its turnovers agree. Recalculate that register's totals in 1C.";
    }
    text
}
