//! `onecdc nodes`. It needs no database.

use std::collections::BTreeSet;

use clap::{Args, Subcommand};
use onecdc::Base;
use onecdc_core::{Error, Kind, Metadata, Node, NodeName, Result};
use onecdc_odata::Client;

use super::entries::OfSource;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::cells;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The exchange plan [default: those in the settings or, for the list, all that are published]
    #[arg(long, global = true)]
    plan: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Make a node, unless one has this code. 1C registers changes for it from then on
    Create {
        /// Its code, such as CDC
        code: String,
        /// Its name in 1C's lists
        #[arg(long, default_value = "onecdc")]
        description: String,
    },
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let bases = context.settings()?.bases()?;
    if arguments.command.is_some() && bases.len() > 1 && context.only_sources.is_none() {
        return Err(Error::new(Kind::Config, "say in which bases with --source"));
    }
    let (mut exit, mut listed) = (Exit::Done, Vec::new());
    for Base { name, client, nodes: named, .. } in &bases {
        let plans = match &arguments.plan {
            Some(plan) => [plan.clone()].into(),
            None => named.iter().map(|node| node.plan.clone()).collect(),
        };
        let nodes = match &arguments.command {
            Some(Command::Create { code, description }) => {
                create(client, plans, code.trim(), description).await.map(|node| vec![node])
            }
            None => context.unless_stopped(nodes_of(client, plans)).await,
        };
        let nodes = exit.check(nodes.map_err(|error| error.within(name))).unwrap_or_default();
        let is_checked =
            |wanted: &&NodeName| !wanted.node.is_empty() && arguments.command.is_none();
        for wanted in named.iter().filter(is_checked) {
            let mut of_its_plan = nodes.iter().filter(|node| node.plan == wanted.plan).peekable();
            if of_its_plan.peek().is_some() && !of_its_plan.any(|n| wanted.means(n.key, &n.code)) {
                tracing::warn!("{name}: the settings name the node {wanted}, which 1C lacks");
                exit.add(Exit::NeedsPerson);
            }
        }
        listed.extend(nodes.into_iter().map(|it| OfSource { source: name.clone(), it }));
    }
    let header = ["source", "plan", "code", "key", "description", "sent", "received"];
    context.output.print_rows(&listed, header, |OfSource { source, it: node }| {
        let Node { plan, code, key, sent_no, received_no, .. } = node;
        let about = node.description.clone() + if node.is_own { " (the base's own)" } else { "" };
        cells([source, plan, code, key, &about, sent_no, received_no])
    });
    Ok(exit)
}

async fn create(client: &Client, plans: BTreeSet<String>, code: &str, about: &str) -> Result<Node> {
    let plans = Vec::from_iter(plans);
    let ([plan], false) = (&plans[..], code.is_empty()) else {
        let problem = "give the node a code, and name its plan with --plan";
        return Err(Error::new(Kind::Config, problem));
    };
    let name = NodeName::new(plan, code);
    match client.nodes(plan).await?.into_iter().find(|node| name.means(node.key, &node.code)) {
        Some(node) => {
            tracing::warn!("{name} exists already. Make sure that nothing else reads it");
            Ok(node)
        }
        None => client.create_node(plan, code, about).await.inspect(|_| {
            tracing::info!(
                "{name} gets changes from now on. After a `sync`, load again what you loaded before"
            )
        }),
    }
}

/// Those of `plans` or, if there are none, of every published plan.
pub(super) async fn nodes_of(client: &Client, mut plans: BTreeSet<String>) -> Result<Vec<Node>> {
    if plans.is_empty() {
        plans = published_plans(&*client.metadata().await?);
    }
    if plans.is_empty() {
        return Err(Error::new(Kind::NotFound, "the base publishes no exchange plan")
            .with_remedy("Add one to the standard OData interface"));
    }
    let mut nodes = Vec::new();
    for plan in plans {
        nodes.extend(client.nodes(&plan).await?);
    }
    Ok(nodes)
}

pub(super) fn published_plans(metadata: &Metadata) -> BTreeSet<String> {
    let plans = metadata.objects().iter().filter(|object| object.class() == "ExchangePlan");
    plans.map(|plan| plan.name.clone()).collect()
}
