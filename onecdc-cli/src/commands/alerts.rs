//! `onecdc alerts`.

use clap::Subcommand;
use onecdc_core::{Error, Kind, Result};

use crate::context::Context;
use crate::exit::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Send a sample alert, and call the heartbeat once. It needs no database
    Test,
}

pub(super) async fn perform(Command::Test: Command, context: &Context) -> Result<Exit> {
    let alerts = context.settings()?.alerts()?.ok_or_else(|| {
        Error::new(Kind::Config, "the settings have no [alerts]")
            .with_remedy("Add that table, with `webhook`, `command` or `heartbeat`")
    })?;
    let outcome = context.unless_stopped(alerts.test()).await?;
    context.output.print(&outcome, |outcome| {
        let sent =
            outcome.alert.iter().map(|alert| format!("The sample {} was delivered.\n", alert.id));
        sent.chain(outcome.is_heartbeat_called.then(|| "The heartbeat was called.".into()))
            .collect()
    });
    Ok(Exit::Done)
}
