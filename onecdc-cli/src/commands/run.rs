//! `onecdc run`.

use onecdc_core::{Kind, Result};

use super::Context;
use crate::app::{App, Patience, Wired};
use crate::exit::Exit;

pub(super) async fn perform(context: &Context) -> Result<Exit> {
    let run = async |app: &App| {
        context.unless_stopped(refuse_unnamed_nodes(app)).await?;
        app.runtime.run(&context.stop).await;
        Ok(Exit::Done)
    };
    match App::with(&context.config()?, Patience::WaitUntil(&context.stop), run).await {
        Err(error) if error.kind() == Kind::Stopped => Ok(Exit::Done),
        outcome => outcome,
    }
}

/// Waiting cannot cure a plan with no node. The error lists the nodes to choose from.
async fn refuse_unnamed_nodes(app: &App) -> Result<()> {
    for Wired { source, .. } in &app.sources {
        for unnamed in source.settings().nodes.iter().filter(|name| name.node.is_empty()) {
            source.base().node(unnamed).await.map_err(|error| error.within(source.name()))?;
        }
    }
    Ok(())
}
