//! What happens in one run.

use proptest::prelude::*;

use crate::base::{ENTRIES, Habits};

/// No pause, delay or freeze is longer. It is twice `settle`, and four leases.
pub(crate) const LONGEST_MILLIS: u64 = 8000;

#[derive(Debug, Clone)]
pub(crate) struct Schedule {
    pub(crate) habits: Habits,
    /// Whether the base starts with entries that only a load can find, and loads are run.
    pub(crate) has_history: bool,
    /// Drives latencies and the runtime's jitter.
    pub(crate) seed: u64,
    /// Each after a pause in milliseconds.
    pub(crate) steps: Vec<(u64, Step)>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Step {
    /// A user creates, edits, renames or moves an entry. `nodes` has a bit for each that hears of it.
    Put {
        entry: u8,
        name: u8,
        days_ago: u8,
        nodes: u8,
    },
    Delete {
        entry: u8,
        nodes: u8,
    },
    /// Somebody asks for a load of all time, or of the last so many days.
    Load(Option<u8>),
    /// The next call of this kind, by either process, goes wrong.
    Trap(Call, Mishap),
    Crash(usize),
    Stop(usize),
    Freeze(usize, u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    Select,
    Acknowledge,
    /// A page, a count or a read by key.
    Query,
    Note,
    Commit,
    /// Calls that only freezes and crashes disturb.
    Other,
}

/// Before and after are relative to the call's effect.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Mishap {
    LostRequest,
    LostReply,
    /// The caller gets an error at once, and the call has its effect later.
    Late(u64),
    SlowRequest(u64),
    SlowReply(u64),
    FreezeBefore(u64),
    FreezeAfter(u64),
    /// The caller dies, and its call has its effect later.
    Crash(u64),
}

pub(crate) fn schedules() -> impl Strategy<Value = Schedule> {
    let steps = prop::collection::vec((0..600_u64, step()), 5..70);
    (any::<([bool; 5], bool, u64)>(), steps).prop_map(|((habits, has_history, seed), steps)| {
        Schedule { habits: Habits::new(habits), has_history, seed, steps }
    })
}

fn step() -> impl Strategy<Value = Step> {
    let (entry, nodes, process) = (0..ENTRIES, 1..=3_u8, 0..2_usize);
    let call = prop::sample::select(
        &[Call::Select, Call::Acknowledge, Call::Query, Call::Note, Call::Commit][..],
    );
    prop_oneof![
        24 => (entry.clone(), any::<u8>(), 0..40_u8, nodes.clone())
            .prop_map(|(entry, name, days_ago, nodes)| Step::Put { entry, name, days_ago, nodes }),
        4 => (entry, nodes).prop_map(|(entry, nodes)| Step::Delete { entry, nodes }),
        2 => prop::option::of(0..40_u8).prop_map(Step::Load),
        12 => (call, mishap()).prop_map(|(call, mishap)| Step::Trap(call, mishap)),
        1 => process.clone().prop_map(Step::Crash),
        1 => process.clone().prop_map(Step::Stop),
        1 => (process, millis()).prop_map(|(process, millis)| Step::Freeze(process, millis)),
    ]
}

fn mishap() -> impl Strategy<Value = Mishap> {
    prop_oneof![
        Just(Mishap::LostRequest),
        Just(Mishap::LostReply),
        millis().prop_map(Mishap::Late),
        millis().prop_map(Mishap::SlowRequest),
        millis().prop_map(Mishap::SlowReply),
        millis().prop_map(Mishap::FreezeBefore),
        millis().prop_map(Mishap::FreezeAfter),
        millis().prop_map(Mishap::Crash),
    ]
}

fn millis() -> impl Strategy<Value = u64> {
    prop_oneof![0..2000_u64, 0..LONGEST_MILLIS]
}
