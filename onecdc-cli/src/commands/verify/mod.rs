//! `onecdc verify`.

mod checked;
mod totals;

use std::sync::Arc;

use clap::Args;
use onecdc::{Installation, Replication};
use onecdc_core::{Error, Object, Result};
use onecdc_runtime::{Comparison, Depth, Source};

use super::selection;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{cells, or_dash, table};
use checked::{Checked, state};

const SHOWN_EXAMPLES: usize = 5;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Objects, named as in 1C or as in the database; `*` is a wildcard [default: all that have tables]
    #[arg(value_name = "OBJECT")]
    objects: Vec<String>,
    /// Compare only the numbers of rows, which is cheap
    #[arg(long)]
    counts: bool,
    /// Compare only the balances and turnovers of registers, which is cheap too
    #[arg(long, conflicts_with = "counts")]
    totals: bool,
    /// Read again what differs, and then compare again
    #[arg(long)]
    repair: bool,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let verify = async |installation: &Installation| {
        let (mut exit, mut results, mut registers) = (Exit::Done, Vec::new(), Vec::new());
        for Replication { source, .. } in &installation.sources() {
            let objects = async { Ok(objects(source, &arguments, &mut exit).await) };
            for object in context.unless_stopped(objects).await? {
                let within =
                    |error: Error| error.within(format!("{}: {}", source.name(), object.name));
                if arguments.totals {
                    let checked =
                        totals::check(installation, source, &object, arguments.repair, context);
                    registers.extend(exit.check(checked.await.map_err(within)));
                } else {
                    let checked = check(installation, source, &object, &arguments, context).await;
                    results.extend(exit.check(checked.map_err(within)));
                }
                if context.stop.is_cancelled() {
                    return Ok(Exit::Failed);
                }
            }
        }
        match arguments.totals {
            true => context.output.print(&registers, |all| totals::describe(all)),
            false => context.output.print(&results, |results| describe(results, arguments.counts)),
        }
        let differs = results.iter().any(|it| !it.found.is_equal() && it.repaired != Some(true))
            || registers.iter().any(|it| it.found.differing > 0 && it.repaired != Some(true));
        Ok(exit.max(Exit::needs_person_if(differs)))
    };
    context.with_installation(verify).await
}

async fn objects(source: &Source, arguments: &Arguments, exit: &mut Exit) -> Vec<Arc<Object>> {
    let Arguments { objects: names, totals, .. } = arguments;
    let mut objects = match names.is_empty() {
        true => selection::objects(source, &["*".to_owned()], exit).await,
        false => selection::objects(source, names, exit).await,
    };
    if names.is_empty() {
        let states = exit.check(source.object_states().await).unwrap_or_default();
        objects.retain(|object| states.iter().any(|state| state.name == object.name));
    }
    // An object that is named alone, and has no totals, is refused later.
    if *totals
        && (names.is_empty() || names.iter().any(|name| selection::is_pattern(name)))
        && !objects.is_empty()
        && let Some(metadata) = exit.check(source.metadata().await)
    {
        objects.retain(|object| totals::has_totals(source, object, metadata.rules()));
    }
    if objects.is_empty() && *exit == Exit::Done {
        let what = if *totals { "nothing with totals" } else { "nothing" };
        tracing::warn!("{}: {what} has been replicated yet", source.name());
        exit.add(Exit::NeedsPerson);
    }
    objects
}

async fn check(
    installation: &Installation,
    source: &Source,
    object: &Arc<Object>,
    arguments: &Arguments,
    context: &Context,
) -> Result<Checked<Comparison>> {
    let depth = if arguments.counts { Depth::Counts } else { Depth::Entries };
    let (found, repaired) = match arguments.repair {
        true => installation.runtime().repair(source, object, depth, &context.stop).await?,
        false => (context.unless_stopped(source.compare(object, depth)).await?, None),
    };
    Ok(Checked::new(source, object, found, repaired))
}

fn describe(results: &[Checked<Comparison>], is_counts: bool) -> String {
    let (mut counts, mut entries, mut examples) = (Vec::new(), Vec::new(), Vec::new());
    for Checked { source, object, found, repaired } in results {
        let state = state(found.is_equal(), *repaired);
        match found {
            Comparison::Counts { rows_in_source, rows_in_replica } => {
                counts.push(cells([source, object, rows_in_source, rows_in_replica, &state]));
            }
            Comparison::Entries(verdict) => {
                examples.extend(verdict.examples.iter().take(SHOWN_EXAMPLES).map(|example| {
                    let difference = format!("{:?}", example.difference).to_lowercase();
                    [difference, example.key.to_string(), or_dash(example.detail.as_ref())]
                }));
                let (all, missing) = (&verdict.entries, &verdict.missing);
                let (extra, differing) = (&verdict.extra, &verdict.differing);
                entries.push(cells([source, object, all, missing, extra, differing, &state]));
            }
        }
    }
    if is_counts {
        return table(["source", "object", "rows in 1c", "rows in replica", "state"], counts);
    }
    let header = ["source", "object", "entries", "missing", "extra", "differing", "state"];
    let mut text = table(header, entries);
    if !examples.is_empty() {
        text += &format!("\n\n{}", table(["example", "entry", "where"], examples));
        if results.iter().all(|result| result.repaired.is_none()) {
            text += "\n\nTo read those entries again, add `--repair`.";
        }
    }
    text
}
