//! Schedules on a virtual clock, against the real queue.

use std::sync::Arc;
use std::time::Duration;

use onecdc_core::extract::{Mode, Target};
use onecdc_core::queue::{Claim, Job, NewJob, Outcome, Queue};
use onecdc_core::runs::RoutineState;
use onecdc_runtime::{Extract, Reload, Routine, Runtime, Schedule, Tz};
use onecdc_sink_postgres::Database;
use sqlx::types::chrono::{DateTime, Utc};

const HOUR: Duration = Duration::from_hours(1);

fn utc(text: &str) -> DateTime<Utc> {
    format!("{text}:00Z").parse().unwrap()
}

fn cron(line: &str) -> Schedule {
    Schedule::cron(line).unwrap().in_zone(Tz::Europe__Berlin)
}

fn every(interval: Duration) -> Schedule {
    Schedule::every(interval).unwrap().in_zone(Tz::Europe__Berlin)
}

/// The first firings of a schedule that is first seen at `from`, by Berlin's clocks.
fn firings(schedule: &Schedule, from: &str, count: usize) -> String {
    let mut state = RoutineState::new(utc(from));
    let next = || {
        let firing = schedule.next_firing(&state)?;
        state.fired_through = Some(firing + Duration::from_millis(700));
        Some(firing.with_timezone(&schedule.zone()).format("%d %R%:::z").to_string())
    };
    std::iter::from_fn(next).take(count).collect::<Vec<_>>().join(", ")
}

// Berlin's clocks go from 02:00 to 03:00 on 31 March 2030, and from 03:00 to 02:00 on 27 October.
const SPRING: &str = "2030-03-30T22:30";
const AUTUMN: &str = "2030-10-26T22:30";

#[test]
fn a_clock_change_neither_skips_nor_doubles_a_firing() {
    let nightly = every(24 * HOUR).starting(utc("2030-01-01T02:30").naive_utc());
    for (schedule, from, expected) in [
        (cron("30 2 * * *"), SPRING, "31 03:00+02, 01 02:30+02, 02 02:30+02"),
        (cron("30 2 * * *"), AUTUMN, "27 02:30+02, 28 02:30+01, 29 02:30+01"),
        (cron("0 */2 * * *"), SPRING, "31 00:00+01, 31 03:00+02, 31 04:00+02"),
        (cron("0 */2 * * *"), AUTUMN, "27 02:00+02, 27 04:00+01, 27 06:00+01"),
        (cron("30 2,14 * * *"), AUTUMN, "27 02:30+02, 27 14:30+01, 28 02:30+01"),
        (cron("15 * * * *"), SPRING, "31 00:15+01, 31 01:15+01, 31 03:15+02"),
        (cron("15 * * * *"), AUTUMN, "27 01:15+02, 27 02:15+02, 27 02:15+01"),
        (nightly.clone(), SPRING, "31 03:00+02, 01 02:30+02, 02 02:30+02"),
        (nightly, AUTUMN, "27 02:30+02, 28 02:30+01, 29 02:30+01"),
        (every(72 * HOUR), SPRING, "30 23:30+01, 02 23:30+02, 05 23:30+02"),
        (every(2 * HOUR), AUTUMN, "27 00:30+02, 27 02:30+02, 27 03:30+01"),
    ] {
        assert_eq!(firings(&schedule, from, 3), expected, "{schedule} from {from}");
    }
}

#[test]
fn nothing_fires_before_the_start_or_after_the_end() {
    let (start, end) = (utc("2030-06-10T00:00").naive_utc(), utc("2030-06-16T00:00").naive_utc());
    let bounded = |schedule: Schedule| firings(&schedule.starting(start).ending(end), SPRING, 9);
    assert_eq!(bounded(every(72 * HOUR)), "10 00:00+02, 13 00:00+02, 16 00:00+02");
    assert_eq!(bounded(cron("0 9 * * MON,sat")), "10 09:00+02, 15 09:00+02");
}

/// Three processes that have one routine, with an item on each of `sources`.
struct Processes {
    runtimes: Vec<Runtime>,
    queue: Database,
    db: onecdc_tests::Database,
}

impl Processes {
    async fn new(schedule: Schedule, sources: &[&str]) -> Option<Self> {
        let item = |source: &&str| NewJob::new(source, "test", "item", serde_json::Value::Null, 0);
        Self::with(schedule, Arc::new(Vec::from_iter(sources.iter().map(item)))).await
    }

    async fn with(schedule: Schedule, routine: Arc<dyn Routine>) -> Option<Self> {
        let db = onecdc_tests::Database::fresh().await?;
        let connect = async || Database::builder(db.url()).connect().await.unwrap();
        let mut runtimes = Vec::new();
        for _ in 0..3 {
            let mut runtime = Runtime::new(Arc::new(connect().await));
            runtime.add_routine("nightly", schedule.clone(), routine.clone());
            runtimes.push(runtime);
        }
        Some(Self { runtimes, queue: connect().await, db })
    }

    /// How many runs they start between them.
    async fn fire(&self, now: DateTime<Utc>) -> usize {
        let fire = async |process: usize| self.runtimes[process].fire_schedules(now).await.unwrap();
        let started = tokio::join!(fire(0), fire(1), fire(2));
        started.0.len() + started.1.len() + started.2.len()
    }

    async fn claim(&self, source: &str) -> Option<Job> {
        let (sources, kinds) = (vec![(source.to_owned(), 9)], vec!["test".to_owned()]);
        self.queue.claim(&Claim::new(sources, kinds, HOUR)).await.unwrap()
    }

    async fn finish(&self, job: Job) {
        self.queue.finish(job.lease, &Outcome::Done).await.unwrap();
    }

    async fn work_off(&self, source: &str) {
        while let Some(job) = self.claim(source).await {
            self.finish(job).await;
        }
    }
}

#[tokio::test]
async fn three_processes_queue_each_firing_once_across_a_clock_change() {
    for (from, expected) in
        [(SPRING, ["03-31 01:00", "04-01 00:30"]), (AUTUMN, ["10-27 00:30", "10-28 01:30"])]
    {
        let Some(processes) = Processes::new(cron("30 2 * * *"), &["a"]).await else { return };
        for half_hours in 0..60 {
            processes.fire(utc(from) + Duration::from_mins(30 * half_hours)).await;
            processes.work_off("a").await;
        }
        let started = "select to_char(started_at at time zone 'UTC', 'MM-DD HH24:MI')
                       from onecdc_runs order by id";
        assert_eq!(processes.db.rows(started).await, expected);
    }
}

#[tokio::test]
async fn missed_firings_run_once_and_a_clock_that_is_put_back_repeats_none() {
    let Some(processes) = Processes::new(cron("0 * * * *"), &["a"]).await else { return };
    for (now, runs) in [
        ("2030-06-01T10:30", 0),
        ("2030-06-09T10:30", 1),
        ("2030-06-09T10:59", 0),
        ("2030-06-09T11:00", 1),
        ("2030-06-09T09:59", 0),
        ("2030-06-09T11:00", 0),
        ("2030-06-09T12:00", 1),
    ] {
        assert_eq!(processes.fire(utc(now)).await, runs, "at {now}");
        processes.work_off("a").await;
    }
}

#[tokio::test]
async fn runs_take_turns_on_a_slow_source_and_go_on_at_the_others() {
    let Some(processes) = Processes::new(every(HOUR), &["slow", "quick"]).await else { return };
    processes.fire(utc(SPRING)).await;
    let first = processes.claim("slow").await.unwrap();
    for hours in 1..=4 {
        processes.work_off("quick").await;
        assert_eq!(processes.fire(utc(SPRING) + Duration::from_hours(hours)).await, 1);
        assert!(processes.claim("slow").await.is_none());
    }
    processes.finish(first).await;
    processes.work_off("slow").await;
    processes.work_off("quick").await;
    let states = "select string_agg(state, ' ' order by run_id) from onecdc_jobs
                  group by source order by source";
    let expected = ["done done done done done", "done done cancelled cancelled cancelled"];
    assert_eq!(processes.db.rows(states).await, expected);
}

#[tokio::test]
async fn a_firing_on_a_busy_source_goes_unrecorded_only_if_a_waiting_job_does_its_work() {
    let extract = |query: &str, mode| -> Arc<dyn Routine> {
        let target = Target::new("extracts".into(), "sales".into(), mode);
        let mut extract = Extract::new(query.parse().unwrap(), target);
        extract.sources = vec!["busy".into()];
        Arc::new(extract)
    };
    let mut reload = Reload::default();
    (reload.sources, reload.last) = (vec!["busy".into()], Some(HOUR));
    let recorded = ["waiting", "waiting", "cancelled", "cancelled"].as_slice();
    for (routine, expected) in [
        (extract("Sales", Mode::Append), recorded),
        (extract("Sales/Balance(Period={hour})", Mode::Replace), recorded),
        (extract("Sales", Mode::Replace), ["waiting"].as_slice()),
        (Arc::new(reload), ["waiting"].as_slice()),
    ] {
        let Some(processes) = Processes::with(every(HOUR), routine).await else { return };
        for hours in 0..4 {
            processes.fire(utc(SPRING) + Duration::from_hours(hours)).await;
        }
        let states = processes.db.rows("select state from onecdc_jobs order by run_id").await;
        assert_eq!(states, expected);
        let items = processes.runtimes[0].routine_items(utc(SPRING));
        let failed = processes.queue.failed_runs(&items).await.unwrap();
        assert_eq!(failed.len(), usize::from(expected == recorded));
    }
}
