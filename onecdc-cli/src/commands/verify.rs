//! `onecdc verify`.

use std::sync::Arc;

use clap::Args;
use onecdc::{Installation, Replication};
use onecdc_core::{Error, Object, Result};
use onecdc_runtime::{Comparison, Depth, Source};
use serde::Serialize;

use super::{selection, verify_totals};
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{or_dash, table};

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

#[derive(Serialize)]
struct Checked {
    source: String,
    object: String,
    #[serde(flatten)]
    found: Comparison,
    /// With `--repair`, whether the differences found are gone.
    repaired: Option<bool>,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let verify = async |installation: &Installation| {
        let (mut exit, mut results, mut totals) = (Exit::Done, Vec::new(), Vec::new());
        for Replication { source, .. } in &installation.sources() {
            let objects = async { Ok(objects(source, &arguments, &mut exit).await) };
            for object in context.unless_stopped(objects).await? {
                let within =
                    |error: Error| error.within(format!("{}: {}", source.name(), object.name));
                if arguments.totals {
                    let checked = verify_totals::check(
                        installation,
                        (source, &object),
                        arguments.repair,
                        context,
                    );
                    totals.extend(exit.check(checked.await.map_err(within)));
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
            true => context.output.print(&totals, |totals| verify_totals::describe(totals)),
            false => context.output.print(&results, |results| describe(results, arguments.counts)),
        }
        let differs = |result: &Checked| !result.found.is_equal() && result.repaired != Some(true);
        let differs =
            results.iter().any(differs) || totals.iter().any(verify_totals::Checked::differs);
        Ok(exit.max(if differs { Exit::NeedsPerson } else { Exit::Done }))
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
        objects.retain(|object| verify_totals::has_totals(source, object, metadata.rules()));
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
) -> Result<Checked> {
    let depth = if arguments.counts { Depth::Counts } else { Depth::Entries };
    let (found, repaired) = match arguments.repair {
        true => installation.runtime().repair(source, object, depth, &context.stop).await?,
        false => (context.unless_stopped(source.compare(object, depth)).await?, None),
    };
    Ok(Checked { source: source.name().to_owned(), object: object.name.clone(), found, repaired })
}

fn describe(results: &[Checked], is_counts: bool) -> String {
    let (mut counts, mut entries, mut examples) = (Vec::new(), Vec::new(), Vec::new());
    for Checked { source, object, found, repaired } in results {
        let state = verify_totals::state(found.is_equal(), *repaired);
        let [source, object, state] = [source, object, state].map(str::to_owned);
        match found {
            Comparison::Counts { rows_in_source, rows_in_replica } => {
                let [there, here] = [rows_in_source, rows_in_replica].map(u64::to_string);
                counts.push([source, object, there, here, state]);
            }
            Comparison::Entries(verdict) => {
                examples.extend(verdict.examples.iter().take(SHOWN_EXAMPLES).map(|example| {
                    let difference = format!("{:?}", example.difference).to_lowercase();
                    [difference, example.key.to_string(), or_dash(example.detail.as_ref())]
                }));
                let [all, missing, extra, differing] =
                    [verdict.entries, verdict.missing, verdict.extra, verdict.differing]
                        .map(|count| count.to_string());
                entries.push([source, object, all, missing, extra, differing, state]);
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
