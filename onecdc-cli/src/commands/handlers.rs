//! `onecdc handlers`.

use clap::Subcommand;
use onecdc::Installation;
use onecdc_core::Result;

use crate::context::Context;
use crate::exit::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Forget a stopped handler of your own, in Rust or Python. If it runs again, it starts from nothing
    Remove {
        /// Its name, as `status` shows it
        name: String,
    },
}

pub(super) async fn perform(Command::Remove { name }: Command, context: &Context) -> Result<Exit> {
    let remove = async |installation: &Installation| {
        let removed = installation.operations().remove_handler(&name).await?;
        context.output.print(&removed, |_| format!("Removed {name}."));
        Ok(Exit::Done)
    };
    context.with_installation(remove).await
}
