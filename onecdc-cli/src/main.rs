//! The `onecdc` binary: arguments and output.

mod commands;
mod consent;
mod context;
mod exit;
mod logging;
mod output;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use onecdc_core::Result;
use onecdc_runtime::Pattern;

use crate::commands::Command;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::Output;

/// Keeps a warehouse in step with 1C:Enterprise.
///
/// Settings come from onecdc.toml, or from the ONECDC_* variables. With no command, it does what
/// ONECDC_MODE says: `loop` (as `run`, the default) or `once` (one packet).
#[derive(Parser)]
#[command(name = "onecdc", version, after_help = exit::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The settings file [default: onecdc.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common options")]
    config: Option<PathBuf>,
    /// Only the sources that match, such as `trade` or `shop_*`
    #[arg(long, global = true, value_name = "PATTERN", help_heading = "Common options")]
    source: Option<Pattern>,
    /// Print results as JSON
    #[arg(long, global = true, help_heading = "Common options")]
    json: bool,
    #[command(flatten, next_help_heading = "Common options")]
    logging: logging::Options,
}

fn main() -> ExitCode {
    if cfg!(windows) {
        // There the main thread has 1 MB of stack. Our limits on nesting assume what Linux gives.
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(start);
        return thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(ExitCode::FAILURE);
    }
    start()
}

#[tokio::main]
async fn start() -> ExitCode {
    let arguments = Arguments::parse();
    let exit = perform(arguments).await.unwrap_or_else(|error| Exit::report(&error));
    ExitCode::from(exit.code())
}

async fn perform(arguments: Arguments) -> Result<Exit> {
    logging::start(&arguments.logging)?;
    let context = Context {
        config_file: arguments.config,
        only_sources: arguments.source,
        output: Output { is_json: arguments.json },
        stop: onecdc::stop_on_signal()?,
    };
    commands::perform(arguments.command, &context).await
}
