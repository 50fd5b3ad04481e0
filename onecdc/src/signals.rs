//! Ctrl-C, SIGTERM and SIGHUP.

use std::io;

use futures::stream::{self, Stream, StreamExt};
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::CancellationToken;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

/// A token that the first Ctrl-C or SIGTERM cancels. The second ends the process with status 1,
/// which is as safe as a crash.
pub fn stop_on_signal() -> Result<CancellationToken> {
    let signals = signals().map_err(cannot_listen)?;
    let stop = CancellationToken::new();
    let cancelled = stop.clone();
    tokio::spawn(async move {
        let mut signals = std::pin::pin!(signals);
        signals.next().await;
        tracing::info!("stopping; a second signal exits at once");
        cancelled.cancel();
        signals.next().await;
        std::process::exit(1);
    });
    Ok(stop)
}

pub(crate) fn hangups() -> Result<impl Stream<Item = ()> + Unpin> {
    #[cfg(unix)]
    return listen(SignalKind::hangup()).map_err(cannot_listen);
    #[cfg(not(unix))]
    Ok(stream::empty())
}

fn cannot_listen(error: io::Error) -> Error {
    Error::new(Kind::Failed, format!("cannot listen for signals: {error}"))
}

#[cfg(unix)]
fn listen(kind: SignalKind) -> io::Result<impl Stream<Item = ()> + Unpin> {
    signal(kind).map(|mut each| stream::poll_fn(move |cx| each.poll_recv(cx)))
}

#[cfg(unix)]
fn signals() -> io::Result<impl Stream<Item = ()>> {
    Ok(stream::select(listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?))
}

#[cfg(windows)]
fn signals() -> io::Result<impl Stream<Item = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c};

    let (mut interrupt, mut terminate) = (ctrl_c()?, ctrl_break()?);
    Ok(stream::select(
        stream::poll_fn(move |cx| interrupt.poll_recv(cx)),
        stream::poll_fn(move |cx| terminate.poll_recv(cx)),
    ))
}
