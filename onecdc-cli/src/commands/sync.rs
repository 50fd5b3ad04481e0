//! `onecdc sync`, and `ONECDC_MODE=once`.

use std::time::Duration;

use clap::Args;
use onecdc::Installation;
use onecdc_core::queue::JobStatus;
use onecdc_core::{Error, NodeName, Result};
use onecdc_runtime::{Ending, NodeReport, SyncOptions};
use serde::Serialize;

use super::{dead_letters, jobs};
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{cells, table};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Store the packet, but leave its changes in 1C's queue
    #[arg(long, conflicts_with = "until_empty")]
    no_ack: bool,
    /// Go on until each node is empty
    #[arg(long)]
    until_empty: bool,
    /// Compare watched objects over all time, and not only their recent part
    #[arg(long)]
    sweep: bool,
}

#[derive(Serialize)]
struct Summary {
    nodes: Vec<NodeSummary>,
    jobs: Vec<JobStatus>,
}

#[derive(Serialize)]
struct NodeSummary {
    source: String,
    plan: String,
    node: String,
    packets: u64,
    rows_changed: u64,
    parked: u64,
    state: &'static str,
    detail: Option<String>,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let mut options = SyncOptions::default();
    (options.acknowledge, options.until_empty) = (!arguments.no_ack, arguments.until_empty);
    options.sweep = arguments.sweep;
    context.with_installation(async |installation| sync(installation, options, context).await).await
}

/// One packet and no loads, as the Python product does.
pub(super) async fn once(context: &Context) -> Result<Exit> {
    let mut options = SyncOptions::default();
    options.jobs = false;
    context.with_installation(async |installation| sync(installation, options, context).await).await
}

pub(super) async fn sync(
    installation: &Installation,
    options: SyncOptions,
    context: &Context,
) -> Result<Exit> {
    let letters_before = dead_letters::open_letters(installation).await?;
    let report = installation.sync(options, &context.stop).await?;
    let mut exit = Exit::after_jobs(&report.jobs);
    report.errors.iter().for_each(|error| exit.add(Exit::report(error)));
    let nodes = report.nodes.into_iter().map(|node| summarise(node, &mut exit)).collect();
    context.output.print(&Summary { nodes, jobs: report.jobs }, describe);
    if exit < Exit::Failed {
        exit.add(dead_letters::exit_after(installation, &letters_before).await?);
    }
    Ok(exit)
}

fn summarise(report: NodeReport, exit: &mut Exit) -> NodeSummary {
    let NodeReport { source, node, packets, rows_changed, parked, ending, .. } = report;
    let (state, detail, ended) = match ending {
        Ending::HeldBy(holder) => ("held", Some(format!("by {holder}")), Exit::NeedsPerson),
        Ending::Settling(left) => {
            let left = humantime::format_duration(Duration::from_secs(left.as_secs() + 1));
            ("settling", Some(format!("for {left} more")), Exit::NeedsPerson)
        }
        Ending::Failed(error) => {
            let error: Error = error.within(&source);
            ("failed", Some(error.to_string()), Exit::report(&error))
        }
        _ => ("done", None, Exit::Done),
    };
    exit.add(ended);
    NodeSummary {
        source,
        plan: node.plan,
        node: node.node,
        packets,
        rows_changed,
        parked,
        state,
        detail,
    }
}

fn describe(summary: &Summary) -> String {
    let row = |node: &NodeSummary| {
        // The log has just told the error.
        let detail = node.detail.as_deref().filter(|_| node.state != "failed").unwrap_or("");
        let name = NodeName::new(&node.plan, &node.node);
        let state = format!("{} {detail}", node.state);
        cells([&node.source, &name, &node.packets, &node.rows_changed, &node.parked, &state])
    };
    let header = ["source", "node", "packets", "rows changed", "parked", "state"];
    let nodes = table(header, summary.nodes.iter().map(row));
    match (summary.nodes.is_empty(), summary.jobs.is_empty()) {
        (true, true) => "No packet or job was due.".to_owned(),
        (true, false) => jobs::describe(&summary.jobs),
        (false, true) => nodes,
        (false, false) => format!("{nodes}\n\n{}", jobs::describe(&summary.jobs)),
    }
}
