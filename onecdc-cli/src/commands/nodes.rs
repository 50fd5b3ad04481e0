//! `onecdc nodes`. It needs no database.

use std::collections::BTreeSet;

use clap::Args;
use onecdc_core::{Error, Kind, Node, Result};
use onecdc_odata::Client;
use serde::Serialize;

use super::Context;
use crate::app;
use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The exchange plan [default: those in the settings, or else all that are published]
    #[arg(long)]
    plan: Option<String>,
}

#[derive(Serialize)]
struct Listed<'a> {
    source: &'a str,
    #[serde(flatten)]
    node: Node,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let config = context.config()?;
    let (mut exit, mut listed) = (Exit::Done, Vec::new());
    for ((name, source), client) in config.sources.iter().zip(app::clients(&config)?) {
        let plans = match &arguments.plan {
            Some(plan) => [plan.clone()].into(),
            None => source.settings().nodes.into_iter().map(|node| node.plan).collect(),
        };
        let nodes = context.unless_stopped(nodes_of(&client, plans)).await;
        let nodes = exit.check(nodes.map_err(|error| error.within(name))).unwrap_or_default();
        for wanted in source.settings().nodes.iter().filter(|wanted| !wanted.node.is_empty()) {
            let mut of_its_plan = nodes.iter().filter(|node| node.plan == wanted.plan).peekable();
            if of_its_plan.peek().is_some() && !of_its_plan.any(|n| wanted.means(n.key, &n.code)) {
                tracing::warn!("{name}: the settings name the node {wanted}, which 1C lacks");
                exit.add(Exit::NeedsPerson);
            }
        }
        listed.extend(nodes.into_iter().map(|node| Listed { source: name.get_ref(), node }));
    }
    let header = ["source", "plan", "code", "key", "description", "sent", "received"];
    context.output.print_rows(&listed, header, |Listed { source, node }| {
        [
            source.to_string(),
            node.plan.clone(),
            node.code.clone(),
            node.key.to_string(),
            node.description.clone(),
            node.sent_no.to_string(),
            node.received_no.to_string(),
        ]
    });
    Ok(exit)
}

async fn nodes_of(client: &Client, mut plans: BTreeSet<String>) -> Result<Vec<Node>> {
    if plans.is_empty() {
        let metadata = client.metadata().await?;
        let published = metadata.objects().iter().filter(|object| object.class() == "ExchangePlan");
        plans.extend(published.map(|plan| plan.name.clone()));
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
