//! Reads one node: holds its lease, and performs what its [`Cycle`] decides.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use onecdc_core::cycle::{Action, Cycle, Event, Gap, Policy, Round};
use onecdc_core::ledger::{Acquired, CycleStep, Lease, Watermark, Write};
use onecdc_core::{Committed, Error, Kind, MessageNo, Node, NodeName, Reply, Result, SelectError};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::lease::{self, OnLoss, STANDBY_POLL};
use crate::retry::{Retries, rest, unless_stopped};
use crate::{Ending, NodeReport, Observation, Source, Stage, SyncOptions};

/// How long a stop waits for a request whose outcome does no harm either way.
const GRACE: Duration = Duration::from_secs(1);
const SMALL_PACKET_BYTES: u64 = 1 << 20;

pub(crate) struct Reader {
    source: Arc<Source>,
    /// No packet is selected after this.
    stop: CancellationToken,
    /// A packet in hand is given up at this.
    abandon: CancellationToken,
    /// `None` reads until stopped.
    sync: Option<SyncOptions>,
    node: Option<Node>,
    retries: Retries,
    report: NodeReport,
    /// If set, the first reply is sent here, and neither stored nor acknowledged.
    peek: Option<oneshot::Sender<Arc<dyn Reply>>>,
}

/// What one round has gathered.
#[derive(Default)]
struct InFlight {
    mark: Option<Watermark>,
    reply: Option<(Arc<dyn Reply>, Instant)>,
}

impl Source {
    /// Selects the node's next packet under its lease, and neither stores nor acknowledges it: it
    /// comes again. The error says why there is none.
    pub async fn peek(
        self: &Arc<Self>,
        node: &NodeName,
        stop: &CancellationToken,
    ) -> Result<Arc<dyn Reply>, Ending> {
        let mut reader = Reader::new(self, node, stop);
        let (peek, mut peeked) = oneshot::channel();
        reader.peek = Some(peek);
        let report = reader.sync(SyncOptions::default()).await;
        peeked.try_recv().map_err(|_| report.ending)
    }
}

impl Reader {
    pub(crate) fn new(source: &Arc<Source>, node: &NodeName, stop: &CancellationToken) -> Self {
        let report = NodeReport::new(&source.name, node);
        Self {
            source: source.clone(),
            stop: stop.clone(),
            abandon: stop.clone(),
            sync: None,
            node: None,
            retries: Retries::default(),
            report,
            peek: None,
        }
    }

    /// After its stop, it stores and acknowledges the packet in hand, unless `abandon` comes too.
    pub(crate) fn finishing_until(self, abandon: &CancellationToken) -> Self {
        Self { abandon: abandon.clone(), ..self }
    }

    /// Reads the node, or stands by for it, until stopped.
    pub(crate) async fn follow(mut self) {
        let mut holder = None;
        loop {
            let pause = match self.try_to_hold().await {
                Ending::HeldBy(other) => {
                    self.retries.succeeded();
                    if holder.as_ref() != Some(&other) {
                        tracing::info!("standing by: the node is read by {other}");
                        holder = Some(other);
                    }
                    STANDBY_POLL
                }
                // A takeover must not wait out the backoff of an outage that has ended.
                Ending::Failed(error) if self.node.is_some() && error.is_transient() => {
                    self.retries.failed(&error).min(self.source.settings.lease / 4)
                }
                Ending::Failed(error) => self.retries.failed(&error),
                Ending::Done | Ending::Settling(_) => Duration::ZERO,
            };
            if !rest(&self.stop, pause).await {
                return;
            }
        }
    }

    pub(crate) async fn sync(mut self, options: SyncOptions) -> NodeReport {
        self.sync = Some(options);
        let ending = self.try_to_hold().await;
        NodeReport { ending, ..self.report }
    }

    async fn try_to_hold(&mut self) -> Ending {
        let outcome = self.hold().await;
        self.source.ending(&self.report.node, outcome).await
    }

    async fn hold(&mut self) -> Result<Ending> {
        let source = self.source.clone();
        let node = match self.node.take() {
            Some(node) => node,
            None => unless_stopped(&self.stop, self.find_node()).await?,
        };
        self.node = Some(node.clone());
        let (ledger, term) = (&source.ledger, source.settings.lease);
        let lease = match unless_stopped(&self.stop, ledger.acquire(&node, term)).await? {
            Acquired::Leased(lease) => lease,
            Acquired::HeldBy(other) => return Ok(Ending::HeldBy(other)),
        };
        if self.sync.is_none() {
            tracing::info!("reading the node");
        }
        // Losing the lease only cuts a rest short: a selection must never be abandoned.
        let lost = Notify::new();
        let drive = async { Ok(self.drive(&node, lease, &lost).await) };
        let ending =
            lease::hold(term, || ledger.renew(lease, term), OnLoss::Tell(&lost), drive).await;
        // If this fails, the lease runs out by itself.
        let _ = timeout(term, ledger.release(lease)).await;
        ending
    }

    /// `$metadata` comes before any lease, because it tells whether the replica is this base's.
    async fn find_node(&self) -> Result<Node> {
        let node = self.source.base.node(&self.report.node).await?;
        self.source.metadata().await.map(|_| node)
    }

    async fn drive(&mut self, node: &Node, lease: Lease, lost: &Notify) -> Ending {
        let source = self.source.clone();
        let settings = &source.settings;
        let mut policy = Policy::new(settings.poll, settings.settle);
        policy.acknowledge = self.sync.is_none_or(|options| options.acknowledge);
        policy.automatic_full_load = settings.automatic_full_load;
        let mut cycle = Cycle::new(policy, Instant::now().into_std(), fastrand::u64(..));
        let (mut event, mut flight) = (Event::Done, InFlight::default());
        loop {
            let outcome = match cycle.step(Instant::now().into_std(), event) {
                Action::ReadPosition => {
                    unless_stopped(&self.stop, self.look(node, lease, &mut flight)).await
                }
                Action::Record(note, gap) => {
                    self.record(lease, &note, gap).await.map(|()| Event::Done)
                }
                Action::Select(no) => {
                    let select = self.select(node, no, &mut flight);
                    Ok(Event::Selected(source.timed(Stage::Select, select).await))
                }
                Action::Apply(no) => {
                    let (abandon, flight) = (self.abandon.clone(), std::mem::take(&mut flight));
                    let apply = unless_stopped(&abandon, self.apply(node, lease, no, flight));
                    source.timed(Stage::Apply, apply).await
                }
                Action::Acknowledge(committed) => {
                    source.timed(Stage::Acknowledge, self.acknowledge(committed)).await
                }
                Action::AskForLoads => {
                    self.source.ledger.ask_for_loads().await.map(|()| Event::Done)
                }
                Action::Rest(round, until) => {
                    flight = InFlight::default();
                    if let Some(ending) = self.end_round(round, until.into(), lost).await {
                        return ending;
                    }
                    Ok(Event::Done)
                }
            };
            event = outcome.unwrap_or_else(Event::Failed);
        }
    }

    async fn look(&self, node: &Node, lease: Lease, flight: &mut InFlight) -> Result<Event> {
        let position = self.source.ledger.position(lease).await?;
        let by_key = NodeName::new(&node.plan, &node.key.to_string());
        let received = self.source.base.node(&by_key).await?.received_no;
        flight.mark = Some(self.source.ledger.mark_packet().await?);
        Ok(Event::Position(position, received))
    }

    async fn record(&self, lease: Lease, note: &CycleStep, gap: Option<Gap>) -> Result<()> {
        let Source { ledger, settings, .. } = &*self.source;
        if let Some(gap) = gap {
            let problem = describe(gap);
            if settings.automatic_full_load {
                tracing::warn!("{problem}. Full loads follow");
            } else {
                tracing::warn!("{problem}. Run full loads");
                // Before the note, after which the gap no longer shows.
                ledger.doubt(None, &problem).await?;
            }
        }
        ledger.record(lease, note).await
    }

    async fn select(
        &self,
        node: &Node,
        no: MessageNo,
        flight: &mut InFlight,
    ) -> Result<(), SelectError> {
        if self.stop.is_cancelled() {
            return Err(SelectError::Ended(Error::stopped()));
        }
        let explain_wait = async {
            self.stop.cancelled().await;
            sleep(GRACE).await;
            tracing::info!("waiting for 1C to end its selection, so that the node need not settle");
            std::future::pending::<Infallible>().await
        };
        let reply = tokio::select! {
            biased;
            reply = self.source.base.select(node, no) => reply?,
            never = explain_wait => match never {},
        };
        flight.reply = Some((reply, Instant::now()));
        Ok(())
    }

    async fn apply(
        &mut self,
        node: &Node,
        lease: Lease,
        no: MessageNo,
        flight: InFlight,
    ) -> Result<Event> {
        let (Some(mark), Some((reply, began))) = (flight.mark, flight.reply) else {
            unreachable!("the cycle looks and selects before it applies");
        };
        if let Some(peek) = self.peek.take() {
            let _ = peek.send(reply);
            return Err(Error::stopped());
        }
        let source = &self.source;
        let _turn = match source.shared.arriving_packets.try_acquire() {
            Ok(turn) => Some(turn),
            Err(_) if reply.size().await? <= SMALL_PACKET_BYTES => None,
            Err(_) => source.shared.large_packets.acquire().await.ok(),
        };
        let automatic_full_load = source.settings.automatic_full_load;
        let write = Write::packet(lease, no, mark, automatic_full_load);
        let (write, reply) = (&write, &*reply);
        let store = |metadata| async move {
            source.take_watched_movements(lease, &metadata, reply, began).await?;
            source.write_packet(&metadata, write, reply, began).await
        };
        let written = Committed::by(node, no, source.with_metadata(store)).await;
        let (committed, summary) = written.map_err(|error| error.within(format!("packet {no}")))?;
        let Some(summary) = summary else { return Ok(Event::Applied(None)) };

        let (rows_changed, seconds) = (summary.rows_changed(), began.elapsed().as_secs_f64());
        tracing::info!(packet = no.0, rows_changed, "committed in {seconds:.2} s");
        source.count_packet(&mut self.report, &summary);
        Ok(Event::Applied(Some(committed)))
    }

    async fn acknowledge(&self, committed: Committed) -> Result<Event> {
        tokio::select! {
            biased;
            outcome = self.source.base.acknowledge(committed) => outcome.map(|()| Event::Done),
            () = self.abandon.cancelled().then(|()| sleep(GRACE)) => Err(Error::stopped()),
        }
    }

    /// Rests, and gives an ending if there is to be no next round.
    async fn end_round(&mut self, round: Round, until: Instant, lost: &Notify) -> Option<Ending> {
        if let Round::Failed(error) = &round {
            self.source.tell(Observation::Failure(error.kind()));
        }
        match (round, self.sync) {
            (Round::Packet(_), Some(options)) if options.until_empty && options.acknowledge => {
                return None;
            }
            (Round::Empty | Round::Packet(_), Some(_)) => return Some(Ending::Done),
            (Round::Settling(left), Some(_)) => return Some(Ending::Settling(left)),
            (Round::Failed(error), sync) if sync.is_some() || error.kind() == Kind::Fenced => {
                return Some(Ending::Failed(error));
            }
            (Round::Failed(error), _) => _ = self.retries.failed(&error),
            (Round::Settling(Duration::ZERO), None) => {}
            (Round::Settling(left), None) => tracing::warn!(
                "settling for {:.0} s: 1C may still be working on a selection whose reply was lost",
                left.as_secs_f64().ceil()
            ),
            (Round::Empty | Round::Packet(_), None) if self.source.is_superseded() => {
                return Some(Ending::Done);
            }
            (Round::Empty | Round::Packet(_), None) => self.retries.succeeded(),
        }
        tokio::select! {
            biased;
            () = self.stop.cancelled() => Some(Ending::Done),
            () = lost.notified() => None,
            () = sleep_until(until) => None,
        }
    }
}

fn describe(Gap { received, expected }: Gap) -> String {
    let cause = if received > expected {
        "another reader uses the node, or the warehouse was restored"
    } else {
        "1C was restored"
    };
    format!(
        "a gap: 1C's ReceivedNo is {received}, not {expected}, so {cause}, and changes may be \
         missing"
    )
}
