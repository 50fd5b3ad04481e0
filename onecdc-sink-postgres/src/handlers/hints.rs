//! One `LISTEN` for all the handlers of a process.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::sync::broadcast::{self, Receiver, Sender};
use tokio::task::AbortHandle;

const CHANNEL: &str = "onecdc";
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// The schema in which something was committed. Empty if it concerns everyone.
pub(super) type Hint = Arc<str>;

pub(super) struct Hints {
    options: PgConnectOptions,
    sender: Sender<Hint>,
    listener: OnceLock<AbortHandle>,
}

impl Hints {
    pub(super) fn new(options: PgConnectOptions) -> Self {
        Self { options, sender: broadcast::channel(256).0, listener: OnceLock::new() }
    }

    /// The first call opens the connection.
    pub(super) fn subscribe(&self) -> Receiver<Hint> {
        let receiver = self.sender.subscribe();
        self.listener.get_or_init(|| {
            let (options, sender) = (self.options.clone(), self.sender.clone());
            let keep_listening = async move {
                loop {
                    let Err(error) = listen(&options, &sender).await;
                    tracing::debug!(%error, "cannot listen for commits");
                    tokio::time::sleep(RECONNECT_AFTER).await;
                }
            };
            tokio::spawn(keep_listening).abort_handle()
        });
        receiver
    }
}

impl Drop for Hints {
    fn drop(&mut self) {
        self.listener.get().inspect(|listener| listener.abort());
    }
}

async fn listen(options: &PgConnectOptions, sender: &Sender<Hint>) -> sqlx::Result<Infallible> {
    let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(options.clone());
    let mut listener = PgListener::connect_with(&pool).await?;
    listener.listen(CHANNEL).await?;
    // Whatever was announced while there was no connection is lost.
    let mut hint = Hint::default();
    loop {
        let _ = sender.send(hint);
        hint = listener.try_recv().await?.map(|heard| heard.payload().into()).unwrap_or_default();
    }
}
