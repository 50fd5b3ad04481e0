//! Adds the service to Windows, and removes it.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use clap::CommandFactory;
use onecdc::Settings;
use onecdc_core::Result;
use serde_json::json;
use windows_service::service::{
    ServiceAccess, ServiceAction, ServiceActionType, ServiceErrorControl, ServiceFailureActions,
    ServiceFailureResetPeriod, ServiceInfo, ServiceStartType, ServiceState, ServiceType,
};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};

use super::{Service, settings_place};
use crate::context::Context;
use crate::exit::Exit;

const RESTART_AFTER: Duration = Duration::from_secs(5);
/// A stop waits for 1C to answer a selection in progress.
const SHUTDOWN_WAIT: Duration = Duration::from_mins(15);
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub(super) fn install(service: &Service, context: &Context) -> Result<Exit> {
    let (file, folder) = settings_place(context)?;
    context.only_sources.iter().try_fold(Settings::load(Some(&file))?, Settings::only_sources)?;
    // Windows makes this account by itself. It has no password, and few rights.
    let (name, account) = (&service.name, format!("NT SERVICE\\{}", service.name));
    register(name, &account, &file).map_err(|error| service.explain(error))?;
    let log = service.log_folder(&folder);
    let (folder, log) = (folder.display(), log.display().to_string());
    context.output.print(&json!({ "service": name, "account": account, "log": log }), |_| {
        format!(
            "The service {name} is installed. Let it use its folder, and start it:\n\n  \
             icacls \"{folder}\" /grant \"{account}:(OI)(CI)M\"\n  net start {name}\n\n\
             Its log will be in {log}.\n\
             It does not see the variables of this console: put every setting in the file."
        )
    });
    Ok(Exit::Done)
}

pub(super) async fn uninstall(service: &Service, context: &Context) -> Result<Exit> {
    let name = &service.name;
    context.unless_stopped(async { remove(name).await.map_err(|it| service.explain(it)) }).await?;
    context
        .output
        .print(&json!({ "service": name }), |_| format!("The service {name} is removed."));
    Ok(Exit::Done)
}

fn register(name: &str, account: &str, settings_file: &Path) -> windows_service::Result<()> {
    let description = ServiceInfo {
        name: name.into(),
        display_name: name.into(),
        service_type: ServiceType::OWN_PROCESS,
        start_type: ServiceStartType::AutoStart,
        error_control: ServiceErrorControl::Normal,
        executable_path: std::env::current_exe().map_err(windows_service::Error::Winapi)?,
        launch_arguments: launch_arguments(name, settings_file),
        dependencies: Vec::new(),
        account_name: Some(account.into()),
        account_password: None,
    };
    let manager =
        ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CREATE_SERVICE)?;
    // To ask for restarts takes the right to start it.
    let rights = ServiceAccess::CHANGE_CONFIG | ServiceAccess::START;
    let service = manager.create_service(&description, rights)?;
    service.set_description("Keeps a warehouse in step with 1C:Enterprise")?;
    service.set_preshutdown_timeout(SHUTDOWN_WAIT)?;
    service.update_failure_actions(ServiceFailureActions {
        reset_period: ServiceFailureResetPeriod::Never,
        reboot_msg: None,
        command: None,
        // Windows repeats the last action for every later failure.
        actions: Some(vec![ServiceAction {
            action_type: ServiceActionType::Restart,
            delay: RESTART_AFTER,
        }]),
    })
}

/// The service gets the common options that `install` was given.
fn launch_arguments(name: &str, settings_file: &Path) -> Vec<OsString> {
    let mut arguments = Vec::from(["service", "run", "--config"].map(OsString::from));
    arguments.extend([settings_file.into(), format!("--name={name}").into()]);
    let given = crate::Arguments::command().get_matches();
    for option in ["source", "log_level", "log_format"] {
        let flag = option.replace('_', "-");
        let values = given.get_raw(option).into_iter().flatten();
        arguments.extend(values.map(|value| format!("--{flag}={}", value.display()).into()));
    }
    arguments
}

async fn remove(name: &str) -> windows_service::Result<()> {
    let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)?;
    let rights = ServiceAccess::QUERY_STATUS | ServiceAccess::STOP | ServiceAccess::DELETE;
    let service = manager.open_service(name, rights)?;
    loop {
        match service.query_status()?.current_state {
            ServiceState::Stopped => return service.delete(),
            ServiceState::Running => {
                tracing::info!("waiting for the service to stop");
                service.stop()?;
            }
            _ => {}
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
