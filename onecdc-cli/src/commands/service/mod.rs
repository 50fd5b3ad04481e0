//! `onecdc service`: `run` as a service of Windows.

mod host;
mod registration;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use onecdc_core::{Error, Kind, Result};

use crate::context::Context;
use crate::exit::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add a service that does what `run` does with these settings, and starts with Windows
    Install(Service),
    /// Stop the service, and remove it. Its settings, log and data stay
    Uninstall(Service),
    /// What Windows starts
    #[command(hide = true)]
    Run(Service),
}

#[derive(Args)]
pub(crate) struct Service {
    /// The name of the service
    #[arg(long, default_value = "onecdc", value_parser = parse_name)]
    name: String,
}

pub(super) async fn perform(command: Command, context: &Context) -> Result<Exit> {
    match command {
        Command::Install(service) => registration::install(&service, context),
        Command::Uninstall(service) => registration::uninstall(&service, context).await,
        Command::Run(service) => host::run(&service, context).await,
    }
}

impl Service {
    fn log_folder(&self, settings_folder: &Path) -> PathBuf {
        settings_folder.join(format!("{}-logs", self.name))
    }

    fn explain(&self, error: windows_service::Error) -> Error {
        let (code, cause) = match error {
            windows_service::Error::Winapi(cause) => (cause.raw_os_error(), cause.to_string()),
            other => (None, other.to_string()),
        };
        let remedy = match code {
            Some(ACCESS_DENIED) => "Open the console with \"Run as administrator\"",
            Some(NO_SUCH_SERVICE) => "If it has another name, give that in --name",
            Some(NOT_STARTED_BY_WINDOWS) => "In a console, use `onecdc run`",
            Some(MARKED_FOR_DELETION) => "Close the Services window, and try again",
            Some(SERVICE_EXISTS) => "Uninstall it first, or give another --name",
            _ => "Look at the System log in Event Viewer",
        };
        Error::new(Kind::Failed, format!("the service {}: {cause}", self.name)).with_remedy(remedy)
    }
}

const ACCESS_DENIED: i32 = 5;
const NO_SUCH_SERVICE: i32 = 1060;
const NOT_STARTED_BY_WINDOWS: i32 = 1063;
const MARKED_FOR_DELETION: i32 = 1072;
const SERVICE_EXISTS: i32 = 1073;

/// It also names an account and a folder.
fn parse_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    match is_plain && (1..=64).contains(&name.chars().count()) {
        true => Ok(name.to_owned()),
        false => Err("use 1 to 64 letters, digits, `-` and `_`"),
    }
}

/// The full path of the settings file, and its folder. Windows starts a service in `System32`.
fn settings_place(context: &Context) -> Result<(PathBuf, PathBuf)> {
    let named = context.config_file.as_deref().unwrap_or(onecdc::USUAL_FILE.as_ref());
    let file = std::path::absolute(named)
        .map_err(|error| Error::new(Kind::Config, error.to_string()).within(named.display()))?;
    let folder = file.parent().unwrap_or(&file).to_owned();
    Ok((file, folder))
}
