//! Handlers' leases and cursors, and the reading of changed rows.

mod backlog;
mod catalog;
mod cursors;
pub(crate) mod decode;
mod layout;
mod lease;
mod new_in_1c;
mod notices;
mod python;
mod read;
mod status;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::Result;
use onecdc_core::handler::{HandlerClaim, HandlerStore};

use crate::Database;
use crate::failure::Explain;
use lease::HeldLease;
pub use notices::Notice;
pub use status::{HandlerKind, HandlerStatus};

#[async_trait]
impl HandlerStore for Database {
    async fn take(&self, handler: &str, term: Duration) -> Result<HandlerClaim> {
        let (schema, leases) = (self.queue(), self.leases());
        let hints = self.0.hints.subscribe();
        loop {
            let holder = schema.rows::<(i64, Option<String>, bool)>(include_str!("holder.sql"));
            let Some((epoch, owner, is_alive)) =
                holder.bind(handler).fetch_optional(leases).await.explain()?
            else {
                let register = schema.query(
                    "insert into @.onecdc_handlers (name, enabled) values ($1, true)
                     on conflict do nothing",
                );
                register.bind(handler).execute(leases).await.explain()?;
                continue;
            };
            match owner {
                Some(owner) if is_alive && owner != self.worker() => {
                    return Ok(HandlerClaim::HeldBy(owner));
                }
                owner => self.evict(owner.as_slice()).await,
            }
            let take = schema.query(
                "update @.onecdc_handlers
                 set epoch = epoch + 1, lease_owner = $3, lease_heartbeat_at = now(),
                    lease_until = now() + make_interval(secs => $4)
                 where name = $1 and epoch = $2",
            );
            let take = take.bind(handler).bind(epoch).bind(self.worker()).bind(term.as_secs_f64());
            if take.execute(leases).await.explain()?.rows_affected() > 0 {
                let lease = HeldLease::open(self.clone(), handler, epoch + 1, hints).await?;
                return Ok(HandlerClaim::Seat(Arc::new(lease)));
            }
        }
    }
}
