//! The scheduled job of `1c/OnecdcДозатор.bsl`, step for step.

use std::cmp::Reverse;

use crate::base::Base;
use crate::feed::Node;
use crate::state::State;

/// The only number that the collecting node's registrations ever get.
const MESSAGE_NO: u64 = 1;

/// Moves registrations from a node that nobody reads to outbox nodes, up to a limit each.
#[derive(Clone)]
pub struct Throttle {
    base: Base,
    collector: String,
    /// Each outbox's `Code` and limit.
    outboxes: Vec<(String, usize)>,
}

/// An object's name, and an entry's place among its entries.
type Registered = (String, u64);

impl Throttle {
    /// A throttle for the node with this `Code`.
    pub fn new(base: &Base, collector: &str) -> Self {
        Self { base: base.clone(), collector: collector.to_owned(), outboxes: Vec::new() }
    }

    /// Adds a node to `plan` that registers nothing by itself.
    #[must_use]
    pub fn outbox(mut self, plan: &str, code: &str, limit: usize) -> Self {
        self.base.add_node(plan, code);
        self.base.restrict_node(code, &[]);
        self.outboxes.push((code.to_owned(), limit));
        self
    }

    /// Runs the job once, and returns how many registrations it moved.
    pub fn run(&self) -> usize {
        self.run_with(|| ())
    }

    /// [`Throttle::run`], with `meanwhile` after the outboxes got the registrations and before the
    /// collector loses them. Other threads can write between any two steps, which 1C's locks would
    /// partly prevent.
    pub fn run_with(&self, meanwhile: impl FnOnce()) -> usize {
        let mut room = self.room();
        let batch = self.select(room.iter().sum());
        for registered in &batch {
            self.hand_over(registered, &mut room);
        }
        meanwhile();
        let mut state = self.base.lock();
        let collector = state.node_index(&self.collector);
        state.nodes[collector].remove_up_to(MESSAGE_NO);
        batch.len()
    }

    /// How many entries are registered in more than one outbox.
    pub fn overlaps(&self) -> usize {
        let state = self.base.lock();
        let mut all: Vec<_> = self.nodes(&state).flat_map(registered).collect();
        all.sort();
        all.chunk_by(PartialEq::eq).filter(|copies| copies.len() > 1).count()
    }

    fn nodes<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a Node> {
        self.outboxes.iter().map(|(code, _)| &state.nodes[state.node_index(code)])
    }

    fn room(&self) -> Vec<usize> {
        let free =
            |(code, limit): &(String, usize)| limit.saturating_sub(self.base.node(code).registered);
        self.outboxes.iter().map(free).collect()
    }

    /// Numbers up to `count` registrations, taking from the published objects in turn.
    fn select(&self, count: usize) -> Vec<Registered> {
        let mut state = self.base.lock();
        let collector = state.node_index(&self.collector);
        let State { nodes, stores, .. } = &mut *state;
        let mut waiting = Vec::new();
        for (object, registrations) in &mut nodes[collector].registrations {
            if stores.get(object).is_some_and(|store| store.object.published) {
                let first = registrations.iter_mut().take(count).enumerate();
                waiting.extend(first.map(|(turn, (slot, own))| (turn, object, *slot, own)));
            }
        }
        waiting.sort_by_key(|(turn, ..)| *turn);
        let chosen = waiting.into_iter().take(count).map(|(_, object, slot, registration)| {
            registration.number = Some(MESSAGE_NO);
            (object.clone(), slot)
        });
        chosen.collect()
    }

    /// An entry stays in the outbox that still holds it. Any other goes to the emptiest.
    fn hand_over(&self, (object, slot): &Registered, room: &mut [usize]) {
        let mut state = self.base.lock();
        let find = |node: &Node| Some(node.registrations.get(object)?.get(slot)?.entry.clone());
        let Some(entry) = find(&state.nodes[state.node_index(&self.collector)]) else { return };
        let holder = self.nodes(&state).position(|node| find(node).is_some());
        let outbox = holder.unwrap_or_else(|| {
            let emptiest = (0..room.len()).min_by_key(|&outbox| Reverse(room[outbox]));
            let emptiest = emptiest.expect("a batch is no larger than the room");
            room[emptiest] -= 1;
            emptiest
        });
        let index = state.node_index(&self.outboxes[outbox].0);
        state.nodes[index].enrol(object, &entry);
    }
}

fn registered(node: &Node) -> impl Iterator<Item = (&String, &u64)> {
    let objects = node.registrations.iter();
    objects.flat_map(|(object, slots)| slots.keys().map(move |slot| (object, slot)))
}
