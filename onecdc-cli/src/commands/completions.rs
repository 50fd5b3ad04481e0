//! `onecdc completions`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::{Shell, generate};

use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    shell: Shell,
}

pub(super) fn perform(arguments: &Arguments) -> Exit {
    // The wheel installs the binary as `onecdc-rs`.
    let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let name = program.file_stem().and_then(|name| name.to_str()).unwrap_or("onecdc");
    // With a hyphen in the name, the script for bash would complete no flags of a command.
    let plain_name = name.replace('-', "_");
    // `generate` panics if its reader has gone.
    let mut script = Vec::new();
    generate(arguments.shell, &mut crate::Arguments::command(), &plain_name, &mut script);
    let script = String::from_utf8_lossy(&script).replace(&plain_name, name);
    io::stdout().write_all(script.as_bytes()).map_or(Exit::Failed, |()| Exit::Done)
}
