//! `onecdc verify --totals`.

use std::sync::Arc;

use onecdc::Installation;
use onecdc_core::rules::Rules;
use onecdc_core::{Object, Result};
use onecdc_runtime::{Source, TotalsDifference, TotalsVerdict, missing_totals};

use super::checked::{Checked, state};
use crate::context::Context;
use crate::output::{cells, table};

const SHOWN_EXAMPLES: usize = 20;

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
    source: &Source,
    register: &Arc<Object>,
    repair: bool,
    context: &Context,
) -> Result<Checked<TotalsVerdict>> {
    let (found, repaired) = match repair {
        true => installation.runtime().repair_totals(source, register, &context.stop).await?,
        false => (context.unless_stopped(source.verify_totals(register)).await?, None),
    };
    Ok(Checked::new(source, register, found, repaired))
}

pub(super) fn describe(results: &[Checked<TotalsVerdict>]) -> String {
    let (mut states, mut examples) = (Vec::new(), Vec::new());
    for Checked { source, object, found, repaired } in results {
        let state = state(found.differing == 0, *repaired);
        states.push(cells([source, object, &found.differing, &state]));
        for TotalsDifference { period, dimensions, sums, .. } in
            found.examples.iter().take(SHOWN_EXAMPLES)
        {
            let period = period
                .map_or("the balance".to_owned(), |it| it.to_string().replace(" 00:00:00", ""));
            let dimensions =
                Vec::from_iter(dimensions.iter().map(|(name, value)| format!("{name}={value}")));
            let dimensions = dimensions.join(", ");
            for (name, sum) in sums {
                let (there, here) = (&sum.in_source, &sum.in_replica);
                examples.push(cells([object, &period, &dimensions, name, there, here]));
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
    let can_repair =
        |it: &Checked<TotalsVerdict>| it.found.examples.iter().any(|it| it.period.is_some());
    if results.iter().any(|it| it.repaired.is_none() && can_repair(it)) {
        text += "\n\nTo read those records again, add `--repair`.";
    }
    if results.iter().flat_map(|it| &it.found.examples).any(|it| it.period.is_none()) {
        text += "\n\nA balance differs although its turnovers agree. Recalculate that register's totals in 1C.";
    }
    text
}
