//! `onecdc objects drop`.

use clap::Args;
use onecdc::{Installation, Replication, odata_name};
use onecdc_core::{Error, Kind, Result};
use onecdc_sink_postgres::ObjectDrop;

use super::entries::{self, OfSource};
use crate::consent::Consent;
use crate::context::Context;
use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The object, named as in 1C or as in the database
    object: String,
    #[command(flatten)]
    consent: Consent,
}

pub(super) async fn perform(
    Arguments { object, consent }: Arguments,
    context: &Context,
) -> Result<Exit> {
    let object = odata_name(&object);
    let plan = async |replication: &Replication| {
        let plan = replication.replica.plan_drop(&object).await?;
        let problem = format!("the replica has nothing of {}", plan.object);
        if plan.is_empty() { Err(Error::new(Kind::NotFound, problem)) } else { Ok(plan) }
    };
    let drop = async |installation: &Installation| {
        let plans = entries::in_sources(installation, plan).await?;
        entries::refuse_several(&plans, context.only_sources.is_some())?;
        consent.ask(&plans.iter().map(describe).collect::<String>(), context).await?;
        let (mut exit, mut done) = (Exit::Done, Vec::new());
        for (replication, plan) in plans {
            let dropped = installation.drop_object(&replication, &plan).await;
            let dropped = dropped.map_err(|error| error.within(replication.source.name()));
            done.extend(exit.check(dropped).map(|()| OfSource::new(&replication, plan)));
        }
        let report = |OfSource { source, it }: &OfSource<ObjectDrop>| {
            format!("{source}: {} is dropped.\n", it.object)
        };
        context.output.print_each(&done, report);
        Ok(exit)
    };
    context.with_installation_unless_stopped(drop).await
}

fn describe((of, plan): &(Replication, ObjectDrop)) -> String {
    let ObjectDrop { object, tables, rows, versions, dead_letters, outputs, is_published, .. } =
        plan;
    let mut text = format!(
        "{}: {object} will be dropped.\n  tables: {}\n  rows: {rows}, earlier versions: {versions}, \
         dead letters: {dead_letters}\n",
        of.source.name(),
        tables.join(", ")
    );
    if !outputs.is_empty() {
        text +=
            &format!("  {} get no deletions: remove their copies yourself\n", outputs.join(", "));
    }
    if *is_published {
        text += "  it comes back with its next change or load, unless you name it in `exclude`\n";
    }
    text
}
