//! One run of a program, whose output goes to the log. An error has the end of its standard error.

use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::{Error, Kind, Result};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::secrets::Secrets;
use crate::tail::Tail;

/// A longer line is logged in parts.
const MAX_LINE_BYTES: u64 = 16 << 10;
/// Something that the program left running may keep its output open for ever.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Dropping the future kills the program.
pub(crate) async fn run(
    mut command: Command,
    name: &str,
    limit: Duration,
    secrets: Secrets,
    tail: Tail,
) -> Result<()> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    #[cfg(unix)]
    command.process_group(0);
    let mut running = Running(command.spawn().map_err(|error| {
        Error::new(Kind::Rejected, format!("cannot start it: {error}")).with_remedy(
            match error.kind() {
                ErrorKind::PermissionDenied => "Make it executable, as with `chmod +x`",
                _ => "Check `command` and `dir`",
            },
        )
    })?);
    let (mut logs, tail) = (JoinSet::new(), Arc::new(tail));
    if let Some(output) = running.0.stdout.take() {
        logs.spawn(log_lines(output, name.to_owned(), secrets.clone(), None));
    }
    if let Some(output) = running.0.stderr.take() {
        logs.spawn(log_lines(output, name.to_owned(), secrets, Some(tail.clone())));
    }

    let Ok(ended) = timeout(limit, running.0.wait()).await else {
        return Err(Error::new(Kind::Timeout, format!("it was killed after {limit:?}"))
            .with_remedy(tail.after("If it is only slow, raise `timeout`")));
    };
    let _ = timeout(LAST_WORDS, logs.join_all()).await;
    match ended {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::new(Kind::Failed, format!("it ended with {status}"))
            .with_remedy(tail.after("Its output is in the log"))),
        Err(error) => Err(Error::new(Kind::Failed, error.to_string())),
    }
}

struct Running(Child);

/// What a script has started must not go on beside the next run.
#[cfg(unix)]
impl Drop for Running {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // There is an id only until the program is reaped, so it cannot be somebody else's.
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

async fn log_lines(
    output: impl AsyncRead + Unpin,
    name: String,
    secrets: Secrets,
    tail: Option<Arc<Tail>>,
) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
        let text = String::from_utf8_lossy(&line);
        tracing::info!("{name}: {}", secrets.hide_in(text.trim_end()));
        tail.iter().for_each(|tail| tail.add(text.trim_end()));
        line.clear();
    }
}
