//! The process of the service: it does `run`, and tells Windows how that stands.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;
use std::{io, thread};

use onecdc::CancellationToken;
use onecdc_core::{Error, Result};
use tokio::sync::{Notify, oneshot};
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{
    self, ServiceControlHandlerResult, ServiceStatusHandle,
};
use windows_service::service_dispatcher;

use super::{ACCESS_DENIED, Service, settings_place};
use crate::context::Context;
use crate::exit::Exit;
use crate::logging;

const LOG_DAYS: usize = 30;
const REPORT_EVERY: Duration = Duration::from_secs(2);
/// Windows takes a stop for hung after so long with no report.
const WAIT_HINT: Duration = Duration::from_secs(30);

static STARTED: Notify = Notify::const_new();

pub(super) async fn run(service: &Service, context: &Context) -> Result<Exit> {
    let (_, folder) = settings_place(context)?;
    let status = connect(service, &context.stop).await?;
    if let Err(error) = enter(&folder, &service.log_folder(&folder)) {
        // With no log, only Windows can tell the cause.
        let code = error.raw_os_error().unwrap_or(ACCESS_DENIED).unsigned_abs();
        status.stopped(ServiceExitCode::Win32(code));
        return Ok(Exit::Failed);
    }
    tracing::info!("the service {} starts, version {}", service.name, env!("CARGO_PKG_VERSION"));
    let work = async {
        let settings = context.settings()?;
        status.report(ServiceState::Running, 0, ServiceExitCode::NO_ERROR);
        onecdc::run(settings, &context.stop).await
    };
    let exit = tokio::select! {
        ended = work => ended.map_or_else(|error| Exit::report(&error), |()| Exit::Done),
        never = status.report_stopping(&context.stop) => match never {},
    };
    tracing::info!("the service has stopped");
    match exit {
        Exit::Done => status.stopped(ServiceExitCode::NO_ERROR),
        // Windows restarts a service that ends with no report. That cannot mend wrong settings.
        Exit::Failed if !context.stop.is_cancelled() => {}
        _ => status.stopped(ServiceExitCode::ServiceSpecific(exit.code().into())),
    }
    Ok(exit)
}

/// From here on, a stop of the service or a shutdown of Windows cancels `stop`, as Ctrl-C does.
async fn connect(service: &Service, stop: &CancellationToken) -> Result<Status> {
    let (name, (sender, dispatched)) = (service.name.clone(), oneshot::channel());
    thread::spawn(move || sender.send(service_dispatcher::start(name, service_main)));
    tokio::select! {
        () = STARTED.notified() => {}
        ended = dispatched => {
            let refusal = ended.ok().and_then(Result::err);
            return Err(refusal.map_or_else(Error::stopped, |error| service.explain(error)));
        }
    }
    let stop = stop.clone();
    let handler = move |control| match control {
        ServiceControl::Stop | ServiceControl::Preshutdown => {
            stop.cancel();
            ServiceControlHandlerResult::NoError
        }
        ServiceControl::Interrogate => ServiceControlHandlerResult::NoError,
        _ => ServiceControlHandlerResult::NotImplemented,
    };
    let handle = service_control_handler::register(&service.name, handler);
    handle.map(Status).map_err(|error| service.explain(error))
}

/// Windows calls this on a thread with a small stack, so the work stays on ours.
extern "system" fn service_main(_count: u32, _arguments: *mut *mut u16) {
    STARTED.notify_one();
    loop {
        thread::park();
    }
}

/// Makes `folder` the working one, and sends the log to a file for each day.
fn enter(folder: &Path, log_folder: &Path) -> io::Result<()> {
    std::env::set_current_dir(folder)?;
    std::fs::create_dir_all(log_folder)?;
    let files = RollingFileAppender::builder().rotation(Rotation::DAILY).filename_suffix("log");
    logging::redirect(files.max_log_files(LOG_DAYS).build(log_folder).map_err(io::Error::other)?);
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

struct Status(ServiceStatusHandle);

impl Status {
    /// A stop can take minutes.
    async fn report_stopping(&self, stop: &CancellationToken) -> Infallible {
        stop.cancelled().await;
        tracing::info!("stopping, as Windows asks");
        let mut checkpoint = 0;
        loop {
            checkpoint += 1;
            self.report(ServiceState::StopPending, checkpoint, ServiceExitCode::NO_ERROR);
            tokio::time::sleep(REPORT_EVERY).await;
        }
    }

    /// After this, Windows may end the process at any moment.
    fn stopped(&self, code: ServiceExitCode) {
        self.report(ServiceState::Stopped, 0, code);
    }

    fn report(&self, state: ServiceState, checkpoint: u32, exit_code: ServiceExitCode) {
        let status = ServiceStatus {
            service_type: ServiceType::OWN_PROCESS,
            current_state: state,
            controls_accepted: match state {
                ServiceState::Running => {
                    ServiceControlAccept::STOP | ServiceControlAccept::PRESHUTDOWN
                }
                _ => ServiceControlAccept::empty(),
            },
            exit_code,
            checkpoint,
            wait_hint: if state == ServiceState::StopPending { WAIT_HINT } else { Duration::ZERO },
            process_id: None,
        };
        if let Err(error) = self.0.set_service_status(status) {
            tracing::warn!("cannot tell Windows the state of the service: {error:?}");
        }
    }
}
