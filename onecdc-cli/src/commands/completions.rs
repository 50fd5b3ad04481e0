//! `onecdc completions`.

use std::io::{self, Write};

use clap::{Args, CommandFactory};
use clap_complete::{Shell, generate};

use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    shell: Shell,
}

pub(super) fn perform(arguments: &Arguments) -> Exit {
    // `generate` panics if its reader has gone.
    let mut script = Vec::new();
    generate(arguments.shell, &mut crate::Arguments::command(), "onecdc", &mut script);
    io::stdout().write_all(&script).map_or(Exit::Failed, |()| Exit::Done)
}
