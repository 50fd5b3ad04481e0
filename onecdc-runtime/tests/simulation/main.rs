//! The real runtime, in two processes on a virtual clock, through random schedules of faults.
//!
//! `SIMULATION_SEED` and `SIMULATION_SCHEDULES` choose the schedules. A debug build runs few.

mod base;
mod link;
mod process;
mod schedule;
mod world;

use std::env;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use crate::base::Habits;
use crate::schedule::{Call, Mishap, Schedule, Step, schedules};
use crate::world::{Invariant, play};

const SCHEDULES: u32 = if cfg!(debug_assertions) { 200 } else { 10_000 };

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().expect("a number"))
}

fn runner(seed: u64, cases: u32, max_shrink_iters: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(seed);
    let failure_persistence = None;
    TestRunner::new(Config {
        cases,
        rng_seed,
        max_shrink_iters,
        failure_persistence,
        ..Config::default()
    })
}

fn search(mut runner: TestRunner, without: Option<Invariant>) -> Result<(), TestError<Schedule>> {
    runner.run(&schedules(), |schedule| {
        play(&schedule, without).map(drop).map_err(TestCaseError::fail)
    })
}

#[test]
fn after_draining_the_replica_equals_the_source() {
    let seed = setting("SIMULATION_SEED").unwrap_or(1);
    let cases = setting("SIMULATION_SCHEDULES").map_or(SCHEDULES, |cases| cases as u32);
    // Each half takes a core of its own.
    std::thread::scope(|scope| {
        for seed in [seed, seed.wrapping_add(1)] {
            scope.spawn(move || {
                if let Err(failure) = search(runner(seed, cases.div_ceil(2), 3000), None) {
                    panic!("with SIMULATION_SEED={seed}: {failure}");
                }
            });
        }
    });
}

#[test]
fn it_fails_without_any_one_invariant() {
    use Invariant::*;
    for invariant in [FreshNumbers, Settling, Epochs, FeedBeatsPage, DoubtfulPackets] {
        let outcome = search(runner(1, 10_000, 0), Some(invariant));
        let Err(TestError::Fail(damage, schedule)) = outcome else {
            panic!("no schedule needs {invariant:?}");
        };
        println!("without {invariant:?}: {damage}");
        assert!(play(&schedule, None).is_ok(), "{schedule:?} fails with {invariant:?} too");
    }
}

#[test]
fn a_schedule_always_plays_out_the_same() {
    let mut runner = runner(1, 1, 0);
    for _ in 0..20 {
        let schedule = schedules().new_tree(&mut runner).unwrap().current();
        assert_eq!(play(&schedule, None), play(&schedule, None));
    }
}

#[test]
fn a_step_that_the_ledger_stores_late_loses_no_change() {
    let put = |entry, nodes| Step::Put { entry, name: 0, days_ago: 0, nodes };
    let mut steps = vec![(481, put(0, 2)), (437, put(1, 1)), (426, put(0, 2)), (376, put(0, 1))];
    steps.extend([
        (595, Step::Trap(Call::Note, Mishap::Late(1021))),
        (103, Step::Trap(Call::Note, Mishap::Crash(1893))),
        (0, Step::Trap(Call::Acknowledge, Mishap::LostRequest)),
        (0, Step::Trap(Call::Select, Mishap::Late(1727))),
    ]);
    steps.extend([246, 560, 320, 424, 497].map(|pause| (pause, put(0, 1))));
    steps.extend([(156, Step::Stop(0)), (216, put(0, 2)), (120, put(1, 2))]);
    let (habits, seed) = (Habits::new([false; 5]), 4047041016913007519);
    play(&Schedule { habits, has_history: false, seed, steps }, None).unwrap();
}
