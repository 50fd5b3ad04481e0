//! Ctrl-C and SIGTERM.

use std::io;

use futures::stream::{self, Stream, StreamExt};
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::CancellationToken;

use crate::exit::Exit;

/// A token that the first signal cancels. The second ends the process, which is as safe as a crash.
pub(crate) fn stop_token() -> Result<CancellationToken> {
    let signals = signals()
        .map_err(|error| Error::new(Kind::Failed, format!("cannot listen for signals: {error}")))?;
    let stop = CancellationToken::new();
    let cancelled = stop.clone();
    tokio::spawn(async move {
        let mut signals = std::pin::pin!(signals);
        signals.next().await;
        tracing::info!("stopping; a second signal exits at once");
        cancelled.cancel();
        signals.next().await;
        std::process::exit(Exit::Failed.code().into());
    });
    Ok(stop)
}

#[cfg(unix)]
fn signals() -> io::Result<impl Stream<Item = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let listen = |kind| signal(kind).map(|mut each| stream::poll_fn(move |cx| each.poll_recv(cx)));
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
