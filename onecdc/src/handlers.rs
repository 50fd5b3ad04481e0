//! Runs the marts, the outputs and the program's own handlers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use onecdc_core::handler::{Handler, TablePattern, Window};
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::{CancellationToken, CaughtUp, Follower, supervise};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::Installation;
use crate::parts::Parts;

const SCAN_EVERY: Duration = Duration::from_secs(2);
const ASK_HOLDER_EVERY: Duration = Duration::from_millis(250);

type Handlers = Vec<Arc<dyn Handler>>;

/// A handler with this name, which gives the changes of these tables to a function.
pub fn handler_fn<F: Future<Output = Result<()>> + Send>(
    name: &str,
    tables: Vec<TablePattern>,
    handle: impl Fn(Window) -> F + Send + Sync,
) -> impl Handler {
    FunctionHandler { name: name.to_owned(), tables, handle }
}

struct FunctionHandler<H> {
    name: String,
    tables: Vec<TablePattern>,
    handle: H,
}

#[async_trait]
impl<F: Future<Output = Result<()>> + Send, H: Fn(Window) -> F + Send + Sync> Handler
    for FunctionHandler<H>
{
    fn name(&self) -> &str {
        &self.name
    }

    fn tables(&self) -> Vec<TablePattern> {
        self.tables.clone()
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        (self.handle)(window.clone()).await
    }
}

impl Installation {
    /// Makes a handler start from nothing, here or in the process that runs it, and waits for that.
    pub async fn rebuild(&self, handler: Arc<dyn Handler>, stop: &CancellationToken) -> Result<()> {
        let (follower, name) = (self.follower(handler.clone()), handler.name());
        let failed = |problem: &str| Err(Error::new(Kind::Rejected, problem).within(name));
        self.database.ask_for_rebuild(name).await?;
        loop {
            match follower.catch_up(stop).await? {
                CaughtUp::Done => return Ok(()),
                CaughtUp::Disabled => return failed("it is switched off in onecdc_handlers"),
                _ => sleep(ASK_HOLDER_EVERY).await,
            }
            match self.database.handlers().await?.iter().find(|it| it.name == name) {
                Some(it) if !it.is_rebuilding => return Ok(()),
                Some(it) if !it.is_enabled => {
                    return failed("it is switched off in onecdc_handlers");
                }
                Some(it) if let Some(error) = &it.last_error => return failed(error),
                _ => {}
            }
        }
    }

    /// Gives each what it has not seen: the marts in order, and then the others.
    pub(crate) async fn catch_up(&self, stop: &CancellationToken) -> Vec<Error> {
        let (mut errors, mut tiers) = (Vec::new(), Vec::<Handlers>::new());
        #[cfg(feature = "marts")]
        if let Some(marts) = self.marts() {
            for tier in marts.in_order().await.map_err(|e| errors.push(e)).unwrap_or_default() {
                tiers.push(tier.into_iter().map(|mart| mart as _).collect());
            }
        }
        for tier in tiers.into_iter().chain([self.parts().outputs()]) {
            let followers = Vec::from_iter(tier.into_iter().map(|it| self.follower(it)));
            let ends = join_all(Vec::from_iter(followers.iter().map(|it| it.catch_up(stop)))).await;
            for (name, end) in followers.iter().map(Follower::name).zip(ends) {
                match end {
                    Ok(CaughtUp::Disabled) => tracing::info!("{name} is switched off"),
                    Ok(CaughtUp::HeldBy(holder)) => tracing::info!("{name} is run by {holder}"),
                    other => errors.extend(other.err()),
                }
            }
        }
        #[cfg(feature = "marts")]
        if let Some(marts) = self.marts() {
            stop.run_until_cancelled(marts.tend()).await;
        }
        errors
    }

    /// Follows until `stop`. Handlers come and go with reloads, and marts with their files.
    pub(crate) async fn run_handlers(&self, stop: &CancellationToken) {
        let (wanted, mut latest) = (watch::Sender::default(), self.parts.subscribe());
        let list = async {
            let mut before = self.parts();
            loop {
                let parts = latest.borrow_and_update().clone();
                // As at a start, they wait until the stored values obey the new rules.
                if parts.settings.has_other_rules_than(&before.settings) {
                    wanted.send_replace(Handlers::new());
                }
                tokio::select! {
                    _ = latest.changed() => {}
                    never = list_handlers(&parts, &wanted) => match never {},
                    never = tend_marts(&parts) => match never {},
                }
                before = parts;
            }
        };
        let run = |handler, retire| {
            let follower = self.follower(handler);
            async move { follower.run(&retire).await }
        };
        let run = supervise(wanted.subscribe(), Vec::clone, |a, b| a.name() == b.name(), stop, run);
        tokio::join!(stop.run_until_cancelled(list), run);
    }

    fn follower(&self, handler: Arc<dyn Handler>) -> Follower {
        Follower::new(Arc::new(self.database.clone()), handler)
    }
}

async fn tend_marts(_parts: &Parts) -> Infallible {
    #[cfg(feature = "marts")]
    if let Some(marts) = &_parts.marts {
        return marts.keep_tending().await;
    }
    std::future::pending().await
}

async fn list_handlers(parts: &Parts, wanted: &watch::Sender<Handlers>) -> Infallible {
    // No output may start before it is kept from what is now excluded.
    let apply_rules = async || {
        parts.adopt_rules().await?;
        #[cfg(feature = "marts")]
        if let Some(marts) = &parts.marts {
            marts.withhold_excluded().await?;
        }
        Ok(())
    };
    while let Some(error) = apply_rules().await.err().filter(Error::is_transient) {
        tracing::warn!("{error}");
        sleep(SCAN_EVERY).await;
    }
    let mut was_readable = true;
    loop {
        let marts = parts.marts();
        if let (Err(error), true) = (&marts, was_readable) {
            tracing::warn!("{error}");
        }
        was_readable = marts.is_ok();
        wanted.send_replace([marts.unwrap_or_default(), parts.outputs()].concat());
        sleep(SCAN_EVERY).await;
    }
}
