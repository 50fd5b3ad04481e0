use std::time::Duration;

use onecdc_sim::{
    Base, CUSTOMERS, Fault, Gate, ITEMS, NODE, PLAN, Record, Request, Throttle, Times, Workload,
};
use onecdc_tests::{Stand, wait_until};

const OUTBOXES: [&str; 3] = ["CDC1", "CDC2", "CDC3"];

/// The base's first node collects.
fn throttle(base: &Base, limit: usize) -> Throttle {
    let add = |throttle: Throttle, code| throttle.outbox(PLAN, code, limit);
    OUTBOXES.into_iter().fold(Throttle::new(base, NODE), add)
}

fn backlogs(base: &Base) -> [usize; 3] {
    OUTBOXES.map(|code| base.node(code).registered)
}

#[test]
fn a_change_made_during_a_move_is_moved_next_and_to_the_same_outbox() {
    let base = Base::trading();
    let (throttle, item) = (throttle(&base, 5), base.put(ITEMS, Record::new()));
    assert_eq!(throttle.run_with(|| base.touch(&item)), 1);
    assert_eq!((base.node(NODE).registered, backlogs(&base)), (1, [1, 0, 0]));
    assert_eq!(throttle.run(), 1);
    assert_eq!((base.node(NODE).registered, backlogs(&base)), (0, [1, 0, 0]));
}

#[test]
fn full_outboxes_take_nothing_and_a_flood_of_one_object_does_not_delay_another() {
    let base = Base::trading();
    let throttle = throttle(&base, 2);
    for object in [CUSTOMERS; 20].into_iter().chain([ITEMS]) {
        base.put(object, Record::new());
    }
    assert_eq!([throttle.run(), throttle.run()], [6, 0]);
    assert_eq!(backlogs(&base), [2, 2, 2]);
    base.remove(CUSTOMERS);
    assert_eq!(base.node(NODE).registered, 0, "the item is still waiting");
}

#[tokio::test]
async fn three_outboxes_are_read_in_parallel_while_users_write() {
    const LIMIT: usize = 40;
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (base, gate) = (&stand.base, Gate::new());
    let throttle = throttle(base, LIMIT);
    let mut users = Workload::new(base, 9);
    users.steps(500);
    throttle.run();
    assert_eq!(backlogs(base), [LIMIT; 3]);

    base.inject(Request::Select, Times::Next(3), Fault::HoldAfter(gate.clone()));
    // With no loads, whatever reaches the replica came through an outbox.
    let onecdc = stand.with_nodes(&OUTBOXES, "poll = '50ms'\nautomatic_full_load = false");
    let _process = onecdc.spawn(&["run"]);
    wait_until("three selections at once", async || gate.arrivals() == 3).await;
    gate.release();

    let run_job = |meanwhile: &mut dyn FnMut()| {
        throttle.run_with(meanwhile);
        assert_eq!(throttle.overlaps(), 0);
        assert!(backlogs(base).iter().all(|backlog| *backlog <= LIMIT));
    };
    for _ in 0..100 {
        run_job(&mut || users.steps(5));
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    wait_until("every node to be empty", async || {
        run_job(&mut || ());
        base.node(NODE).registered == 0 && backlogs(base) == [0; 3]
    })
    .await;
    // A packet that raced another one is settled by a re-read.
    wait_until("the replica to equal 1C", async || stand.differences().await.is_empty()).await;
    let stats = base.stats();
    assert_eq!(stats.overlapping_selections, 0);
    for code in OUTBOXES {
        assert!(stats.acknowledgements.iter().filter(|ack| ack.node == code).count() > 1, "{code}");
    }
}
