//! One life of a process. All that it does to the world passes through [`Process::call`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use onecdc_core::{Error, Kind, NodeName, Result};
use onecdc_runtime::{CancellationToken, Runtime, Settings};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, sleep_until};
use uuid::Uuid;

use crate::base::ENTRY_BYTES;
use crate::link::Link;
use crate::schedule::{Call, Mishap};
use crate::world::{SOURCE, World};

pub(crate) const SETTLE: Duration = Duration::from_secs(4);

pub(crate) struct Process {
    pub(crate) world: Arc<World>,
    /// When it last announced a selection on each node.
    pub(crate) announced: Mutex<HashMap<Uuid, Instant>>,
    /// It has sent a selection later than `settle` allows, and so must live to ask for loads.
    pub(crate) has_overrun: CancellationToken,
    commits: [Arc<tokio::sync::Mutex<()>>; 2],
    frozen_until: Mutex<Instant>,
    killed: CancellationToken,
    stop: CancellationToken,
}

impl Process {
    pub(crate) fn new(world: &Arc<World>) -> Arc<Self> {
        let (announced, has_overrun, commits, killed, stop) = Default::default();
        let (world, frozen_until) = (world.clone(), Mutex::new(Instant::now()));
        Arc::new(Self { world, announced, has_overrun, commits, frozen_until, killed, stop })
    }

    /// A commit holds this until it has landed, as it holds the node's row in PostgreSQL.
    pub(crate) async fn lock_node(&self, node: Uuid) -> OwnedMutexGuard<()> {
        self.commits[node.as_u128() as usize].clone().lock_owned().await
    }

    /// Runs until it is killed or stopped.
    pub(crate) async fn live(self: &Arc<Self>) {
        let mut settings = Settings::default();
        let node = |key| NodeName::new("План", &Uuid::from_u128(key).to_string());
        settings.nodes = vec![node(0), node(1)];
        // A load after every gap would hide what the feed has lost.
        settings.automatic_full_load = false;
        (settings.poll, settings.lease) = (Duration::from_secs(1), Duration::from_secs(2));
        (settings.settle, settings.page_size) = (SETTLE, 2 * ENTRY_BYTES as u64);
        let link = Arc::new(Link(self.clone()));
        let mut runtime = Runtime::new(link.clone());
        runtime.add_source(SOURCE, link.clone(), link, settings);
        self.killed.run_until_cancelled(runtime.run(&self.stop)).await;
    }

    pub(crate) fn kill(&self) {
        if !self.has_overrun.is_cancelled() {
            self.killed.cancel();
        }
    }

    pub(crate) fn stop(&self) {
        if !self.has_overrun.is_cancelled() && *self.frozen_until.lock().unwrap() <= Instant::now()
        {
            self.stop.cancel();
        }
    }

    pub(crate) fn freeze(&self, millis: u64) {
        let mut until = self.frozen_until.lock().unwrap();
        *until = until.max(Instant::now() + Duration::from_millis(millis));
    }

    /// Sends a request whose `effect` follows even if the process dies, and no later than
    /// `deadline` unless the process itself was frozen past that.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: Call,
        deadline: Option<Instant>,
        effect: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let mut mishap = self.world.spring_trap(call);
        if let Some(Mishap::FreezeBefore(millis)) = mishap {
            self.freeze(millis);
        }
        self.awake().await;
        if deadline.is_some_and(|deadline| deadline < Instant::now()) {
            self.has_overrun.cancel();
            mishap = None;
        }
        let lost = || Err(Error::new(Kind::Timeout, "no reply came"));
        let delay = match mishap {
            Some(Mishap::LostRequest) => return lost(),
            Some(Mishap::Late(millis) | Mishap::SlowRequest(millis) | Mishap::Crash(millis)) => {
                millis
            }
            _ => latency(call),
        };
        let at = Instant::now() + Duration::from_millis(delay);
        let reply = tokio::spawn(async move {
            sleep_until(deadline.map_or(at, |deadline| at.min(deadline))).await;
            effect.await
        });
        if let Some(Mishap::Late(_) | Mishap::Crash(_)) = mishap {
            if let Some(Mishap::Crash(_)) = mishap {
                self.kill();
                self.awake().await;
            }
            return lost();
        }
        let reply = reply.await.unwrap();
        match mishap {
            Some(Mishap::LostReply) => return lost(),
            Some(Mishap::FreezeAfter(millis)) => self.freeze(millis),
            Some(Mishap::SlowReply(millis)) => sleep(Duration::from_millis(millis)).await,
            _ => sleep(Duration::from_millis(latency(call))).await,
        }
        self.awake().await;
        reply
    }

    async fn awake(&self) {
        loop {
            let until = *self.frozen_until.lock().unwrap();
            if self.killed.is_cancelled() {
                std::future::pending().await
            } else if until > Instant::now() {
                sleep_until(until).await;
            } else {
                return;
            }
        }
    }
}

fn latency(call: Call) -> u64 {
    match call {
        Call::Select | Call::Acknowledge | Call::Query | Call::Commit => fastrand::u64(..150),
        Call::Note | Call::Other => fastrand::u64(..5),
    }
}
