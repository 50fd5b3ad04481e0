//! What has failed, the schedules, and the queue by schedule and source.

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};
use onecdc_core::queue::JobState;
use onecdc_sink_postgres::ListedJob;

use super::errors::error_row;
use super::runs::{run_link, tally};
use super::widgets::{Button, ago, job_state, progress, row_id, table};
use super::{Tab, page, words};
use crate::ListedRoutine;
use crate::language::say;
use crate::operations::FAILURES_SHOW_FOR;
use crate::site::Shared;

const ENDED_JOBS: u32 = 20;

pub(crate) async fn jobs(State(site): Shared) -> Response {
    let content = async {
        let operations = site.operations();
        let mut routines = operations.routines().await?;
        routines.sort_by_key(|it| it.failed_runs.is_empty());
        let mut jobs = operations.database.given_up_jobs(FAILURES_SHOW_FOR).await?;
        jobs.extend(operations.database.jobs(ENDED_JOBS).await?);
        jobs.sort_by_key(|job| job.status.id.0);
        jobs.dedup_by_key(|job| job.status.id);
        let is_unwell = |job: &&ListedJob| {
            job.status.state == JobState::Failed
                || job.finished_at.is_none() && job.status.error.is_some()
        };
        let (unwell, well): (Vec<_>, Vec<_>) = jobs.iter().partition(is_unwell);
        let (mut open, ended): (Vec<_>, Vec<_>) =
            well.into_iter().partition(|job| job.finished_at.is_none());
        open.sort_by_key(|job| {
            (&job.routine, job.status.state != JobState::Running, &job.status.source)
        });
        let header = say(
            ["Source", "Job", "State", "Rows", "Priority", "Attempts", "Worker", "Queued", ""],
            [
                "База",
                "Задание",
                "Состояние",
                "Строки",
                "Приоритет",
                "Попытки",
                "Процесс",
                "Добавлено",
                "",
            ],
        );
        Ok(html! {
            h1 { (Tab::Queue.title()) }
            @if !unwell.is_empty() { section #failed {
                h2 { (say("Failed", "С ошибками")) }
                (table(&header, unwell.into_iter().rev().map(job), ""))
            } }
            section #schedules {
                h2 { (say("Schedules", "Расписания")) }
                (table(
                    &say(
                        ["Name", "Schedule", "Next firing", "Last run", ""],
                        ["Имя", "Расписание", "Следующий запуск", "Последний запуск", ""],
                    ),
                    routines.iter().map(routine),
                    say("The settings have no reload, extract or import.", "В настройках нет перезагрузок, выборок и импортов."),
                ))
            }
            section #open {
                @for group in open.chunk_by(|one, other| one.routine == other.routine) {
                    h2 { (group[0].routine.as_deref().unwrap_or(say("Loads", "Загрузки"))) ": " (group.len()) (say(" in the queue", " в очереди")) }
                    (table(&header, group.iter().copied().map(job), ""))
                }
                @if open.is_empty() {
                    h2 { (say("In the queue", "В очереди")) }
                    p.empty { (say("No other job waits or runs.", "Других заданий в очереди нет.")) }
                }
            }
            section #ended {
                h2 { (say("Last ended", "Последние завершённые")) }
                (table(&header, ended.into_iter().rev().map(job), say("There are none yet.", "Их пока нет.")))
            }
        })
    };
    page(&site, Tab::Queue, Tab::Queue.title(), content).await
}

fn routine(routine: &ListedRoutine) -> Markup {
    html! {
        tr id=(row_id("routine", &routine.name)) {
            td { (routine.name) }
            td { (words::term(&routine.schedule)) }
            td { @match routine.next_firing_at { Some(next) => (next.format("%F %T %:z")), None => "–" } }
            td { @match &routine.last_run { Some(run) => { (run_link(run)) " " (tally(run)) } None => "–" } }
            td { (Button::new(say("Run now", "Запустить"), "run", &[("name", &routine.name)])) }
        }
    }
}

fn job(job: &ListedJob) -> Markup {
    let (status, id) = (&job.status, job.status.id.to_string());
    html! {
        tr id=(row_id("job", &id)) {
            td { (status.source) }
            td { (status.name) }
            td { (job_state(status)) }
            td { (progress(status)) }
            td { (job.priority) }
            td { (job.attempt_count) }
            td.faint { (job.worker.as_deref().unwrap_or("–")) }
            td { (ago(Some(job.queued_at))) }
            td { @if job.finished_at.is_none() { (Button::new(say("Cancel", "Отменить"), "cancel", &[("id", &id)])) } }
        }
        (error_row(status.error.as_ref()))
    }
}
