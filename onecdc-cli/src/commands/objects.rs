//! `onecdc objects`.

use std::collections::HashMap;

use clap::{Args, Subcommand};
use onecdc::{Installation, Replication};
use onecdc_core::Result;
use onecdc_core::names::preferred_table_name;
use onecdc_runtime::{Pattern, missing_subconto};
use serde::Serialize;

use super::drop_object;
use crate::context::Context;
use crate::exit::Exit;

#[derive(Args)]
#[command(disable_help_subcommand = true)]
pub(crate) struct Arguments {
    /// Only the objects that match, such as `Document_*`
    pattern: Option<Pattern>,
    /// Print the stored tables and the views as a `sources.yml` for dbt
    #[arg(long)]
    dbt: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Remove an object's tables, versions and dead letters
    Drop(drop_object::Arguments),
}

#[derive(Serialize)]
struct Listed {
    source: String,
    object: String,
    schema: String,
    table: String,
    sections: Vec<String>,
    is_in_feed: bool,
    is_loaded: bool,
    needs_load: bool,
    lacks_subconto: bool,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    if let Some(Command::Drop(arguments)) = arguments.command {
        return drop_object::perform(arguments, context).await;
    }
    let list = async |installation: &Installation| {
        if arguments.dbt {
            let sources = installation.dbt_sources(arguments.pattern.as_ref()).await?;
            context.output.print(&sources, String::clone);
            return Ok(Exit::Done);
        }
        let (mut exit, mut objects) = (Exit::Done, Vec::new());
        for replication in &installation.sources() {
            let listed = objects_of(replication)
                .await
                .map_err(|error| error.within(replication.source.name()));
            objects.extend(exit.check(listed).unwrap_or_default());
        }
        if let Some(pattern) = &arguments.pattern {
            objects.retain(|listed| pattern.matches_object(&listed.object));
        }
        let header = ["source", "object", "table", "sections", "in feed", "history"];
        context.output.print_rows(&objects, header, cells);
        if objects.iter().any(|listed| listed.lacks_subconto) {
            tracing::warn!(
                "accounting registers are read without their subconto, so their postings have no \
                 analytics. To have them, set `subconto = true` for the source"
            );
        }
        Ok(exit)
    };
    context.with_installation_unless_stopped(list).await
}

async fn objects_of(Replication { source, replica, .. }: &Replication) -> Result<Vec<Listed>> {
    let metadata = source.fresh_metadata().await?;
    let claimed = replica.table_names().await?;
    let table =
        |name: &str| claimed.get(name).cloned().unwrap_or_else(|| preferred_table_name(name));
    let states = source.object_states().await?;
    let states: HashMap<_, _> = states.iter().map(|state| (&state.name, state)).collect();
    let listed = metadata.objects().iter().map(|object| {
        let state = states.get(&object.name);
        Listed {
            source: source.name().to_owned(),
            object: object.name.clone(),
            schema: replica.schema().to_owned(),
            table: table(&object.name),
            sections: object.tables[1..].iter().map(|section| table(&section.name)).collect(),
            is_in_feed: state.is_some_and(|state| state.is_in_feed),
            is_loaded: state.is_some_and(|state| state.loaded_ago.is_some()),
            needs_load: state.is_some_and(|state| state.needs_load),
            lacks_subconto: missing_subconto(object).is_some(),
        }
    });
    Ok(listed.collect())
}

fn cells(listed: &Listed) -> [String; 6] {
    let history = match (listed.needs_load, listed.is_loaded) {
        (true, _) => "needs a load",
        (false, true) => "loaded",
        (false, false) => "-",
    };
    [
        listed.source.clone(),
        listed.object.clone(),
        format!("{}.\"{}\"", listed.schema, listed.table),
        listed.sections.len().to_string(),
        if listed.is_in_feed { "yes" } else { "-" }.to_owned(),
        if listed.lacks_subconto { format!("{history}, no subconto") } else { history.to_owned() },
    ]
}
