//! Drives the state machine of a node by hand, with no 1C and no database, and prints each step.

use std::time::{Duration, Instant};

use futures::executor::block_on;
use onecdc_core::cycle::{Action, Cycle, Event, Policy, Round};
use onecdc_core::ledger::Position;
use onecdc_core::{Committed, MessageNo, Node};

fn main() {
    let node = Node::new("ДляODATA", Default::default());
    let (mut position, mut received) = (Position::default(), MessageNo(41));
    // An earlier process died during a selection, a minute ago.
    position.selecting_for = Some(Duration::from_secs(60));

    let (began, mut event) = (Instant::now(), Event::Done);
    let policy = Policy::new(Duration::from_secs(60), Duration::from_secs(900));
    let (mut cycle, mut now) = (Cycle::new(policy, began, 0), began);
    loop {
        let action = cycle.step(now, event);
        println!("{:>4} s  {:?}", (now - began).as_secs(), cycle.state());
        event = match action {
            Action::ReadPosition => Event::Position(position, received),
            // A real driver calls `Ledger::record`, `Ledger::ask_for_loads` and `ChangeSource::select`.
            Action::Record(..) | Action::AskForLoads => Event::Done,
            Action::Select(_) => Event::Selected(Ok(())),
            // Only a commit that succeeds gives the proof that can be acknowledged.
            Action::Apply(no) => match block_on(Committed::by(&node, no, async { Ok(()) })) {
                Ok((committed, ())) => Event::Applied(Some(committed)),
                Err(error) => Event::Failed(error),
            },
            Action::Acknowledge(committed) => {
                received = committed.no();
                Event::Done
            }
            Action::Rest(Round::Packet(_), _) => break,
            Action::Rest(_, until) => {
                position.selecting_for = position.selecting_for.map(|age| age + (until - now));
                now = until;
                Event::Done
            }
        };
    }
    // It waited out the rest of `settle`, and then read the next packet.
    assert_eq!((now - began, received), (Duration::from_secs(840), MessageNo(42)));
}
