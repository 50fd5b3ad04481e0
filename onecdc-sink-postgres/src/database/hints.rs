//! One `LISTEN` for all the handlers of a process.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::broadcast::{self, Receiver, Sender};
use tokio_util::task::AbortOnDropHandle;

const CHANNEL: &str = "onecdc";
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// The schema in which something was committed. Empty if it concerns everyone.
pub(crate) type Hint = Arc<str>;

pub(crate) struct Hints {
    pool: PgPool,
    sender: Sender<Hint>,
    listener: OnceLock<AbortOnDropHandle<Infallible>>,
}

impl Hints {
    pub(crate) fn new(pool: PgPool) -> Self {
        Self { pool, sender: broadcast::channel(256).0, listener: OnceLock::new() }
    }

    /// The first call opens the connection.
    pub(crate) fn subscribe(&self) -> Receiver<Hint> {
        let receiver = self.sender.subscribe();
        self.listener.get_or_init(|| {
            let (pool, sender) = (self.pool.clone(), self.sender.clone());
            let keep_listening = async move {
                loop {
                    let Err(error) = listen(&pool, &sender).await;
                    tracing::debug!(%error, "cannot listen for commits");
                    tokio::time::sleep(RECONNECT_AFTER).await;
                }
            };
            AbortOnDropHandle::new(tokio::spawn(keep_listening))
        });
        receiver
    }
}

async fn listen(pool: &PgPool, sender: &Sender<Hint>) -> sqlx::Result<Infallible> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(CHANNEL).await?;
    // Whatever was announced while there was no connection is lost.
    let mut hint = Hint::default();
    loop {
        let _ = sender.send(hint);
        hint = listener.try_recv().await?.map(|heard| heard.payload().into()).unwrap_or_default();
    }
}
