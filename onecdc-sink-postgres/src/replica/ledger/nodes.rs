//! Who reads each node, and where it stands: `onecdc_exchange_nodes`.
//!
//! Every statement of a holder names its epoch and itself, because a Python reader that takes a
//! node over changes only the owner.

use std::time::Duration;

use chrono::{DateTime, Utc};
use onecdc_core::ledger::{Acquired, CycleStep, Lease, Position, Selection};
use onecdc_core::{Error, Kind, MessageNo, Node, Result, watch};
use sqlx::{PgConnection, PgExecutor, Row};

use super::objects::doubt;
use crate::Replica;
use crate::database::WORKER_PREFIX;
use crate::failure::{Explain, LOCK_NOT_AVAILABLE, code};
use crate::replica::lock::ask_for_loads;
use crate::schema::literal;
use crate::sql::{Statement, age, storable};

/// Ends a statement so that it applies only under the lease bound by [`under`].
macro_rules! leased {
    ($statement:literal) => {
        concat!($statement, " where queue_guid = $1 and epoch = $2 and reader_owner = $3")
    };
}

fn under(replica: &Replica, lease: Lease, statement: &'static str) -> Statement {
    let statement = replica.schema.query(statement).bind(lease.node.to_string());
    statement.bind(lease.epoch).bind(replica.database.worker())
}

async fn execute(executor: impl PgExecutor<'_>, statement: Statement) -> Result<()> {
    let has_applied = statement.execute(executor).await.explain()?.rows_affected() > 0;
    if has_applied { Ok(()) } else { Err(fenced()) }
}

fn fenced() -> Error {
    Error::new(Kind::Fenced, "another process has taken the node over")
}

/// How long a statement on a lease may wait for those of other nodes.
fn gathering_time(term: Duration) -> Duration {
    (term / 24).min(Duration::from_millis(500))
}

/// A standby's cheap look. `None` if the node may be free.
pub(crate) async fn still_held_by(
    replica: &Replica,
    node: &Node,
    term: Duration,
) -> Option<String> {
    replica.held_elsewhere.lock().get(&node.key)?;
    let holder = format!(
        "select reader_owner::text from {} where queue_guid = '{}'
            and starts_with(reader_owner, '{WORKER_PREFIX}') and lease_until > now()",
        replica.schema.qualify("onecdc_exchange_nodes"),
        node.key,
    );
    replica.database.0.gatherer.ask(holder, gathering_time(term)).await
}

pub(crate) async fn acquire(
    replica: &Replica,
    node: &Node,
    term: Duration,
) -> sqlx::Result<Acquired> {
    let (database, key) = (&replica.database, node.key.to_string());
    let holder = replica.schema.rows::<(i64, Option<String>, bool)>(
        "select epoch, reader_owner, coalesce(case
            when starts_with(reader_owner, $2) then lease_until > now()
            else reader_owner is not null and reader_heartbeat_at > now() - interval '15 minutes'
         end, false)
         from @.onecdc_exchange_nodes where queue_guid = $1",
    );
    let holder = holder.bind(&key).bind(WORKER_PREFIX).fetch_optional(database.leases()).await?;
    if holder.is_none() {
        doubt_if_made_anew(replica, node).await?;
    }
    let (epoch, owner, is_held) = holder.unwrap_or_default();
    if is_held {
        replica.held_elsewhere.lock().insert(node.key);
        let owner = owner.unwrap_or_default();
        let is_ours = owner.starts_with(WORKER_PREFIX);
        return Ok(Acquired::HeldBy(if is_ours {
            owner
        } else {
            format!("the Python onecdc {owner}")
        }));
    }
    replica.held_elsewhere.lock().remove(&node.key);
    database.evict(owner.as_slice()).await;
    let take = replica.schema.scalar(include_str!("acquire.sql"));
    let take = take.bind(key).bind(&node.plan).bind(&node.code).bind(database.worker());
    let take = take.bind(term.as_secs_f64()).bind(epoch).bind(owner).bind(WORKER_PREFIX);
    let taken = match take.fetch_optional(database.leases()).await {
        // The last holder's commit is still under way.
        Err(error) if code(&error) == LOCK_NOT_AVAILABLE => None,
        taken => taken?,
    };
    Ok(match taken {
        Some(epoch) => Acquired::Leased(Lease { node: node.key, epoch }),
        None => Acquired::HeldBy("another process".to_owned()),
    })
}

/// A node that takes another's code lacks the changes that were waiting there.
async fn doubt_if_made_anew(replica: &Replica, node: &Node) -> sqlx::Result<()> {
    let Node { plan, code, key, .. } = node;
    let former = replica.schema.query(
        "select from @.onecdc_exchange_nodes
         where exchange_name = $1 and code = $2 and code <> '' and queue_guid <> $3",
    );
    let former = former.bind(plan).bind(code).bind(key.to_string());
    if former.fetch_optional(replica.pool()).await?.is_none() {
        return Ok(());
    }
    let cause = format!("the node {code} was made anew in 1C, so changes may be lost");
    tracing::warn!("{cause}. Run full loads");
    doubt(replica.pool(), &replica.schema, None, &cause).await
}

pub(crate) async fn renew(replica: &Replica, lease: Lease, term: Duration) -> Result<()> {
    let (database, nodes) = (&replica.database, replica.schema.qualify("onecdc_exchange_nodes"));
    let unless_locked = format!(
        "update {nodes}
         set reader_heartbeat_at = now(), lease_until = now() + make_interval(secs => {})
         where queue_guid = (
            select queue_guid from {nodes}
            where queue_guid = '{}' and epoch = {} and reader_owner = {} for update skip locked
         )
         returning ''::text",
        term.as_secs_f64(),
        lease.node,
        lease.epoch,
        literal(database.worker()),
    );
    if database.0.gatherer.ask(unless_locked, gathering_time(term)).await.is_some() {
        return Ok(());
    }
    let renew = leased!(
        "update @.onecdc_exchange_nodes
         set reader_heartbeat_at = now(), lease_until = now() + make_interval(secs => $4)"
    );
    execute(database.leases(), under(replica, lease, renew).bind(term.as_secs_f64())).await
}

pub(crate) async fn release(replica: &Replica, lease: Lease) -> Result<()> {
    let release = leased!(
        "update @.onecdc_exchange_nodes
         set reader_owner = null, reader_heartbeat_at = null, lease_until = null, packet_since = null"
    );
    execute(replica.database.leases(), under(replica, lease, release)).await
}

pub(crate) async fn position(replica: &Replica, lease: Lease) -> Result<Position> {
    // A commit whose reply was lost holds the row until it has landed.
    let read = concat!(
        leased!(
            "select committed_no, received_no, extract(epoch from now() - selecting_since)::float8
             from @.onecdc_exchange_nodes"
        ),
        " for share"
    );
    let row = under(replica, lease, read).fetch_optional(replica.pool()).await.explain()?;
    let row = row.ok_or_else(fenced)?;
    let number = |at| row.try_get::<Option<i64>, _>(at).map(|no| no.map(MessageNo)).explain();
    let mut position = Position::default();
    (position.committed, position.received) = (number(0)?, number(1)?);
    position.selecting_for = row.try_get::<Option<f64>, _>(2).explain()?.map(age);
    Ok(position)
}

pub(crate) async fn record(replica: &Replica, lease: Lease, note: &CycleStep) -> Result<()> {
    let under = |statement| under(replica, lease, statement);
    let statement = match note {
        CycleStep::Selecting { received, .. } => under(leased!(
            "update @.onecdc_exchange_nodes
             set selecting_since = clock_timestamp(), packet_since = clock_timestamp(),
                received_no = $4, committed_no = greatest(committed_no, $4)"
        ))
        .bind(received.0),
        CycleStep::Replied => under(leased!("update @.onecdc_exchange_nodes set selecting_since = null")),
        CycleStep::Done { acknowledged } => under(leased!(
            "update @.onecdc_exchange_nodes
             set polled_at = coalesce(packet_since, polled_at), packet_since = null,
                received_no = coalesce($4, received_no), last_error = null"
        ))
        .bind(acknowledged.map(|no| no.0)),
        CycleStep::Failed { selection, error } => under(leased!(
            "update @.onecdc_exchange_nodes
             set selecting_since = case when $4 then clock_timestamp() when $5 then selecting_since end,
                packet_since = null, last_error = coalesce($6, last_error)"
        ))
        .bind(*selection == Selection::Lost)
        .bind(*selection == Selection::NotMade)
        .bind(error.as_deref().map(storable)),
    };
    if !matches!(note, CycleStep::Selecting { ask_for_loads: true, .. }) {
        return execute(replica.pool(), statement).await;
    }
    let (mut transaction, lock) = replica.lock().await.explain()?;
    ask_for_loads(&mut transaction, &replica.schema, lock.stamp, None).await.explain()?;
    execute(&mut *transaction, statement).await?;
    transaction.commit().await.explain()
}

/// Checks the epoch and moves the position, in the packet's transaction. The row stays locked
/// until the commit, so no successor can come between the two.
pub(crate) async fn advance(
    connection: &mut PgConnection,
    replica: &Replica,
    lease: Lease,
    no: MessageNo,
) -> Result<()> {
    if no == watch::MESSAGE_NO {
        let note = leased!("update @.onecdc_exchange_nodes set last_packet_at = clock_timestamp()");
        return execute(connection, under(replica, lease, note)).await;
    }
    let advance = leased!(
        "update @.onecdc_exchange_nodes
         set committed_no = $4, last_packet_at = clock_timestamp(),
            polled_at = coalesce(packet_since, polled_at), packet_since = null,
            first_packet_stamp = case when $4 > 0 and coalesce(polled_at, last_packet_at) is null
                then (select stamp from @.onecdc_source) else first_packet_stamp end"
    );
    execute(connection, under(replica, lease, advance).bind(no.0)).await
}

pub(crate) async fn yield_to_packets(replica: &Replica) -> sqlx::Result<()> {
    let (mut since, mut pause) = (None::<DateTime<Utc>>, Duration::from_millis(5));
    loop {
        let on_their_way = replica.schema.rows::<(DateTime<Utc>, String, bool)>(
            "select now(), coalesce(reader_owner, ''), (lease_until > now()) is not true
             from @.onecdc_exchange_nodes where packet_since <= coalesce($1, now())",
        );
        let on_their_way = on_their_way.bind(since).fetch_all(replica.pool()).await?;
        let Some((now, ..)) = on_their_way.first() else { return Ok(()) };
        since = since.or(Some(*now));
        let silent: Vec<_> =
            on_their_way.into_iter().filter(|row| row.2).map(|row| row.1).collect();
        if !silent.is_empty() {
            // With no standby, nobody else would make sure that these packets never commit.
            replica.database.evict(&silent).await;
            let fence = replica.schema.query(
                "update @.onecdc_exchange_nodes set epoch = epoch + 1, packet_since = null
                 where packet_since is not null and (lease_until > now()) is not true",
            );
            fence.execute(replica.pool()).await?;
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}

pub(crate) async fn await_next_poll(replica: &Replica) -> sqlx::Result<()> {
    let since: DateTime<Utc> = sqlx::query_scalar("select now()").fetch_one(replica.pool()).await?;
    loop {
        let behind = replica.schema.query(
            "select from @.onecdc_exchange_nodes
             where lease_until > now() and last_error is null and (polled_at >= $1) is not true
                and queue_guid <> $2",
        );
        let behind = behind.bind(since).bind(watch::node().key.to_string());
        if behind.fetch_optional(replica.pool()).await?.is_none() {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
