//! Decides which messages are due. It reads no clock and no database.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Alert, AlertState, AlertedProblem};
use crate::{Problem, Topic};

type Time = DateTime<Utc>;

/// A problem is over once it has been gone for `after`, or for this long.
const LONGEST_CALM: Duration = Duration::from_mins(1);
/// By then a source that no process looks at has been taken out of the settings.
const FORGET_AFTER: Duration = Duration::from_hours(24);

/// A problem that some process has seen, and that is not over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tracked {
    key: String,
    topic: Topic,
    source: Option<String>,
    routine: Option<String>,
    told: AlertedProblem,
    seen_at: Time,
    is_sent: bool,
}

/// One look of one process.
pub(crate) struct Look<'a> {
    pub(crate) problems: &'a [Problem],
    /// Another process may have other sources, of which this one can say nothing.
    pub(crate) sources: &'a [&'a str],
    pub(crate) now: Time,
    pub(crate) after: Duration,
    /// The time between two looks.
    pub(crate) pause: Duration,
}

impl Look<'_> {
    /// Brings `tracked` up to date, and gives the messages that this makes due.
    pub(crate) fn review(&self, tracked: &mut Vec<Tracked>) -> Vec<Alert> {
        self.note_problems(tracked);
        // Another process may see what this one does not, and needs time to say so.
        let grace = self.pause * 3;
        tracked.retain(|it| {
            self.gone_for(it) <= if it.is_sent { FORGET_AFTER } else { grace } || self.has_ended(it)
        });
        let over = self.take_over(tracked, self.after.min(LONGEST_CALM).max(grace));
        let begun = self.mark_begun(tracked);
        let messages = [(AlertState::Over, over), (AlertState::Problem, begun)].into_iter();
        messages
            .filter(|(_, all)| !all.is_empty())
            .map(|(state, all)| Alert::new(state, all))
            .collect()
    }

    fn note_problems(&self, tracked: &mut Vec<Tracked>) {
        let mut seen = BTreeMap::new();
        // A receiver that is down cannot be told so.
        for problem in self.problems.iter().filter(|it| it.topic != Topic::Alerts) {
            seen.entry(key(problem)).or_insert(problem);
        }
        let failed_runs = self.problems.iter().filter(|it| it.topic == Topic::Run);
        let failed_routines: HashSet<_> = failed_runs.map(|it| &it.routine).collect();
        for known in tracked.iter_mut() {
            let problem = seen.remove(&known.key);
            // An item that has been given up has left the queue, but it is not over.
            if problem.is_some() || known.is_sent && failed_routines.contains(&known.routine) {
                known.seen_at = self.now;
            }
            if let Some(problem) = problem.filter(|_| !known.is_sent) {
                known.told = AlertedProblem::new(problem, known.told.since);
            }
        }
        // Also those that only another process reads.
        let unread = (self.problems.iter().map(|it| (it.topic, &it.source)))
            .chain(tracked.iter().map(|it| (it.topic, &it.source)))
            .filter(|(topic, _)| *topic == Topic::Reading);
        let unread: HashSet<_> = unread.map(|(_, source)| source).collect();
        let told_routines: HashSet<_> =
            tracked.iter().filter(|it| it.is_sent).map(|it| &it.routine).collect();
        seen.retain(|_, it| match it.topic {
            // The jobs of a base that is down fail too, which is no news.
            Topic::Job => !unread.contains(&it.source),
            Topic::Run => !told_routines.contains(&it.routine),
            _ => true,
        });
        tracked.extend(seen.into_iter().map(|(key, problem)| Tracked {
            key,
            topic: problem.topic,
            source: problem.source.clone(),
            routine: problem.routine.clone(),
            told: AlertedProblem::new(problem, self.now),
            seen_at: self.now,
            is_sent: false,
        }));
    }

    fn take_over(&self, tracked: &mut Vec<Tracked>, calm: Duration) -> Vec<AlertedProblem> {
        let ended = tracked.iter().filter(|it| self.has_ended(it));
        if !self.are_gathered(ended.map(|it| self.gone_for(it)), calm) {
            return Vec::new();
        }
        let over = tracked.extract_if(.., |it| self.has_ended(it) && self.gone_for(it) >= calm);
        over.map(|it| it.told).collect()
    }

    fn mark_begun(&self, tracked: &mut [Tracked]) -> Vec<AlertedProblem> {
        let age = |it: &Tracked| (self.now - it.told.since).to_std().unwrap_or_default();
        let mut new =
            Vec::from_iter(tracked.iter_mut().filter(|it| !it.is_sent && it.seen_at == self.now));
        if !self.are_gathered(new.iter().map(|it| age(it)), self.after) {
            return Vec::new();
        }
        new.retain(|it| age(it) >= self.after);
        new.iter_mut().for_each(|it| it.is_sent = true);
        new.iter().map(|it| it.told.clone()).collect()
    }

    /// Bases that fail together are polled at different times. So a message waits until the
    /// youngest is due too, but for no longer than `after`.
    fn are_gathered(&self, ages: impl Iterator<Item = Duration> + Clone, due: Duration) -> bool {
        ages.clone().min() >= Some(due) || ages.max() >= Some(due + self.after)
    }

    fn has_ended(&self, it: &Tracked) -> bool {
        // Every process sees a routine's items, and that of an import has no base.
        let source = it.source.as_deref().filter(|_| it.routine.is_none());
        let is_in_sight = source.is_none_or(|source| self.sources.contains(&source));
        it.is_sent && it.seen_at < self.now && is_in_sight
    }

    fn gone_for(&self, it: &Tracked) -> Duration {
        (self.now - it.seen_at).to_std().unwrap_or_default()
    }
}

/// The same for as long as a problem lasts, although its words change: a base that is down is now
/// failing, now settling and now stalled.
fn key(problem: &Problem) -> String {
    let subject = problem.source.as_ref().unwrap_or(&problem.subject);
    // A doubt begins with its table, and may go on with counts.
    let start = problem.text.split(',').next().filter(|_| problem.topic == Topic::Doubt);
    let start = start.unwrap_or_default().split(' ').filter(|word| word.parse::<u64>().is_err());
    let detail = Vec::from_iter(start.chain(problem.routine.as_deref())).join(" ");
    format!("{:?} {subject} {detail}", problem.topic)
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// Looks every 10 seconds, with `after` of 5 minutes. Each outage is a base, a topic and its
    /// seconds. Gives each message as its second, state and subjects.
    fn messages(
        outages: &[(&str, Topic, Range<i64>)],
        sources_at: fn(i64) -> &'static [&'static str],
    ) -> Vec<String> {
        let (mut tracked, mut messages) = (Vec::new(), Vec::new());
        for second in (0..3000).step_by(10) {
            let sources = sources_at(second);
            let lasting = outages.iter().filter(|it| {
                it.2.contains(&second) && (sources.contains(&it.0) || it.1 == Topic::Job)
            });
            let problem = |(base, topic, _): &(&str, Topic, _)| Problem {
                routine: matches!(topic, Topic::Job | Topic::Run).then(|| "nightly".to_owned()),
                ..Problem::new(*topic, base, &format!("{second} failures")).of(base)
            };
            let look = Look {
                problems: &Vec::from_iter(lasting.map(problem)),
                sources,
                now: DateTime::from_timestamp(second, 0).unwrap(),
                after: Duration::from_mins(5),
                pause: Duration::from_secs(10),
            };
            for alert in look.review(&mut tracked) {
                let subjects: String =
                    alert.problems.iter().map(|it| it.subject.as_str()).collect();
                messages.push(format!("{second} {} {subjects}", alert.state.as_str()));
            }
        }
        messages
    }

    const ALL: fn(i64) -> &'static [&'static str] = |_| &["a", "b", "c"];
    const DOWN: Topic = Topic::Reading;

    #[test]
    fn short_problems_are_not_told_and_a_short_recovery_ends_none() {
        assert_eq!(messages(&[("a", DOWN, 0..290), ("a", DOWN, 400..600)], ALL), [""; 0]);
        let told = messages(&[("a", DOWN, 0..500), ("a", DOWN, 540..1000)], ALL);
        assert_eq!(told, ["300 problem a", "1050 over a"]);
    }

    #[test]
    fn bases_that_fail_or_recover_within_a_poll_make_one_message() {
        let outages = [("a", DOWN, 0..1000), ("b", DOWN, 30..1040), ("c", DOWN, 60..1020)];
        assert_eq!(messages(&outages, ALL), ["360 problem abc", "1090 over abc"]);
    }

    #[test]
    fn new_problems_hold_a_message_back_for_a_bounded_time() {
        let outages = [("a", DOWN, 0..9000), ("b", DOWN, 250..500), ("c", DOWN, 450..700)];
        assert_eq!(messages(&outages, ALL), ["600 problem a"]);
    }

    #[test]
    fn a_base_with_dead_letters_is_told_when_it_fails_but_its_jobs_are_not() {
        let outages = [
            ("a", Topic::DeadLetters, 0..9000),
            ("a", DOWN, 1000..2000),
            ("a", Topic::Job, 1700..2100),
        ];
        assert_eq!(messages(&outages, ALL), ["300 problem a", "1300 problem a", "2050 over a"]);
    }

    #[test]
    fn a_process_that_lacks_a_source_gives_no_all_clear_for_it() {
        let told = messages(&[("a", DOWN, 0..9000)], |at| if at < 1000 { &["a"] } else { &["b"] });
        assert_eq!(told, ["300 problem a"]);
    }

    #[test]
    fn a_process_that_lacks_a_source_that_is_down_does_not_tell_of_its_jobs() {
        let outages = [("a", DOWN, 0..9000), ("a", Topic::Job, 1000..9000)];
        let told = messages(&outages, |at| if at < 900 { &["a"] } else { &["b"] });
        assert_eq!(told, ["300 problem a"]);
    }

    #[test]
    fn a_routine_that_is_retried_and_given_up_again_and_again_is_one_problem() {
        let outages = [
            ("a", Topic::Job, 0..400),
            ("b", Topic::Run, 400..2000),
            ("a", Topic::Job, 1000..1400),
        ];
        assert_eq!(messages(&outages, ALL), ["300 problem a", "2050 over a"]);
    }
}
