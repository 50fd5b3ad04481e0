//! The commands, one to a file.

mod alerts;
mod backdated;
mod completions;
mod dead_letters;
mod demo;
mod doctor;
mod drop_object;
mod entries;
mod handlers;
mod imports;
mod inboxes;
mod init;
mod jobs;
mod load;
mod marts;
mod nodes;
mod objects;
mod progress;
mod purge;
mod query;
mod record;
mod runs;
mod selection;
#[cfg(windows)]
mod service;
mod settings;
mod status;
mod sync;
mod verify;
mod versions;

use clap::{Subcommand, ValueEnum};
use onecdc_core::Result;

use crate::context::{Context, choice};
use crate::exit::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Do everything that is configured, until stopped
    Run,
    /// Read one packet from each node, do the work that is due, and exit
    Sync(sync::Arguments),
    /// Load objects in full, or over a period
    Load(load::Arguments),
    /// Compare the replica with 1C
    Verify(verify::Arguments),
    /// Show how every node, job and handler stands
    Status,
    /// Run a query in 1C's language on the replica, or check some
    Query(query::Arguments),
    /// Tell when and how one entry has changed
    Versions(versions::Arguments),
    /// List what has changed in a closed period
    Backdated(backdated::Arguments),
    /// Erase one entry for good, or the rows that are gone from 1C
    Purge(purge::Arguments),
    /// List the objects that 1C publishes and their tables, or drop one
    Objects(objects::Arguments),
    /// List the nodes of exchange plans, or make one
    Nodes(nodes::Arguments),
    /// Look at, retry or drop the entries that could not be stored
    #[command(subcommand)]
    DeadLetters(dead_letters::Command),
    /// Look at, start or cancel loads, extracts and other jobs
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// Look at, explain or rebuild marts
    #[command(subcommand)]
    Marts(marts::Command),
    /// Forget a handler that no longer runs
    #[command(subcommand)]
    Handlers(handlers::Command),
    /// Try the way of alerts
    #[command(subcommand)]
    Alerts(alerts::Command),
    /// See how an import would read a file
    #[command(subcommand)]
    Imports(imports::Command),
    /// Look at the queues that feed 1C, and send their dead messages back
    #[command(subcommand)]
    Inboxes(inboxes::Command),
    /// Change the settings of running processes
    #[command(subcommand)]
    Settings(settings::Command),
    /// Install or remove the service of Windows that does `run`
    #[cfg(windows)]
    #[command(subcommand)]
    Service(service::Command),
    /// Write a commented onecdc.toml for a base
    Init(init::Arguments),
    /// Check the whole path, and say how to fix what is wrong. It changes nothing
    Doctor,
    /// Save $metadata and a packet for a bug report, without acknowledging it
    Record(record::Arguments),
    /// Replicate a simulated base into a private PostgreSQL, and query it
    Demo(demo::Arguments),
    /// Print the script that completes commands in a shell
    Completions(completions::Arguments),
}

#[derive(Clone, ValueEnum)]
enum Mode {
    Loop,
    Once,
}

pub(crate) async fn perform(command: Option<Command>, context: &Context) -> Result<Exit> {
    let Some(command) = command else {
        return match choice("MODE")? {
            Some(Mode::Loop) | None => run(context).await,
            Some(Mode::Once) => sync::once(context).await,
        };
    };
    match command {
        Command::Run => run(context).await,
        Command::Sync(arguments) => sync::perform(arguments, context).await,
        Command::Load(arguments) => load::perform(arguments, context).await,
        Command::Verify(arguments) => verify::perform(arguments, context).await,
        Command::Status => status::perform(context).await,
        Command::Query(arguments) => query::perform(arguments, context).await,
        Command::Versions(arguments) => versions::perform(arguments, context).await,
        Command::Backdated(arguments) => backdated::perform(arguments, context).await,
        Command::Purge(arguments) => purge::perform(arguments, context).await,
        Command::Objects(arguments) => objects::perform(arguments, context).await,
        Command::Nodes(arguments) => nodes::perform(arguments, context).await,
        Command::DeadLetters(command) => dead_letters::perform(command, context).await,
        Command::Jobs(command) => jobs::perform(command, context).await,
        Command::Marts(command) => marts::perform(command, context).await,
        Command::Handlers(command) => handlers::perform(command, context).await,
        Command::Alerts(command) => alerts::perform(command, context).await,
        Command::Imports(command) => imports::perform(command, context).await,
        Command::Inboxes(command) => inboxes::perform(command, context).await,
        Command::Settings(command) => settings::perform(command, context).await,
        #[cfg(windows)]
        Command::Service(command) => service::perform(command, context).await,
        Command::Init(arguments) => init::perform(arguments, context).await,
        Command::Doctor => doctor::perform(context).await,
        Command::Record(arguments) => record::perform(arguments, context).await,
        Command::Demo(arguments) => demo::perform(arguments, context).await,
        Command::Completions(arguments) => Ok(completions::perform(&arguments)),
    }
}

async fn run(context: &Context) -> Result<Exit> {
    onecdc::run(context.settings()?, &context.stop).await.map(|()| Exit::Done)
}
