//! The history of runs, down to each attempt's error.

use axum::extract::{Path, State};
use axum::response::Response;
use maud::{Markup, html};
use onecdc_core::queue::{JobState, JobStatus, Queue};
use onecdc_core::runs::{RunId, Runs};
use onecdc_core::{Error, Kind};
use onecdc_sink_postgres::{Attempt, ListedRun, Script};

use super::errors::error_row;
use super::widgets::{Tone, ago, badge, count, duration, job_state, progress, row_id, table};
use super::{Tab, page, words};
use crate::language::{phrase, say};
use crate::site::Shared;

const RUNS_OF_EACH: u32 = 20;

pub(crate) async fn runs(State(site): Shared) -> Response {
    let content = async {
        let runs = site.operations().database.last_runs(None, RUNS_OF_EACH).await?;
        let header = say(
            ["Run", "Of", "Started", "By", "Took", "Rows", "Items"],
            ["Запуск", "Имя", "Начат", "Кем", "Длился", "Строки", "Задания"],
        );
        let none = say(
            "No reload, extract or import has run yet.",
            "Перезагрузки, выборки и импорты ещё не запускались.",
        );
        Ok(html! { h1 { (Tab::Runs.title()) } (table(&header, runs.iter().rev().map(row), none)) })
    };
    page(&site, Tab::Runs, Tab::Runs.title(), content).await
}

pub(crate) async fn run(State(site): Shared, Path(id): Path<i64>) -> Response {
    let (database, id) = (&site.operations().database, RunId(id));
    let title = phrase!("Run {id}", "Запуск {id}");
    let content = async {
        let missing = || Error::new(Kind::NotFound, format!("there is no run {id}"));
        let run = database.run(id).await?.ok_or_else(missing)?;
        let attempts = database.attempts(id).await?;
        let scripts = database.scripts(id).await?;
        let mut items = database.statuses(&database.items(id).await?).await?;
        items.sort_by_key(|item| (item.error.is_none(), item.state == JobState::Done));
        let header = say(
            ["Source", "Item", "State", "Rows", "Attempt", "Took", "Worker"],
            ["База", "Задание", "Состояние", "Строки", "Попытка", "Длилась", "Процесс"],
        );
        let none = say("It had nothing to do.", "Делать было нечего.");
        Ok(html! {
            h1 { (title) (say(" of ", ": ")) (run.routine) " " (tally(&run)) }
            p.faint { (say("Started ", "Начат ")) (ago(Some(run.started_at))) (say(" by ", ", запустил: ")) (words::term(&run.started_by)) }
            (table(&header, items.iter().map(|each| item(each, &attempts)), none))
            @if !scripts.is_empty() {
                (table(&say(["Script", "Took"], ["Скрипт", "Длился"]), scripts.iter().map(script), ""))
            }
        })
    };
    page(&site, Tab::Runs, &title, content).await
}

pub(super) fn run_link(run: &ListedRun) -> Markup {
    html! { a href={ "/runs/" (run.id) } { "№\u{a0}" (run.id) } }
}

pub(super) fn tally(run: &ListedRun) -> Markup {
    let (ListedRun { items, done, cancelled, .. }, failed) = (run, run.failures());
    if failed > 0 {
        badge(Tone::Bad, phrase!("{failed} of {items} failed", "с ошибкой: {failed} из {items}"))
    } else if *cancelled > 0 {
        badge(
            Tone::Quiet,
            phrase!("{cancelled} of {items} cancelled", "отменено: {cancelled} из {items}"),
        )
    } else {
        let tone = if run.finished_at.is_some() { Tone::Good } else { Tone::Quiet };
        badge(tone, phrase!("{done} of {items} done", "готово: {done} из {items}"))
    }
}

fn row(run: &ListedRun) -> Markup {
    let took = run.finished_at.map(|end| duration((end - run.started_at).as_seconds_f64()));
    html! {
        tr id=(row_id("run", &run.id.to_string())) {
            td { (run_link(run)) }
            td { (run.routine) }
            td { (ago(Some(run.started_at))) }
            td { (words::term(&run.started_by)) }
            td { (took.as_deref().unwrap_or("–")) }
            td { (count(run.rows as u64)) }
            td { (tally(run)) }
        }
    }
}

fn script(Script { name, duration_seconds, error, .. }: &Script) -> Markup {
    html! { tr { td { (name) } td { (duration(*duration_seconds)) } } (error_row(error.as_ref())) }
}

fn item(item: &JobStatus, attempts: &[Attempt]) -> Markup {
    let mut attempts = attempts.iter().rev().filter(|attempt| attempt.job == item.id);
    let cells = |attempt: &Attempt| {
        html! {
            td { (attempt.attempt) }
            td { (attempt.duration_seconds.map(duration).as_deref().unwrap_or("–")) }
            td.faint { (attempt.worker) }
        }
    };
    html! {
        tr {
            td { (item.source) }
            td { (item.name) }
            td { (job_state(item)) }
            td { (progress(item)) }
            @match attempts.next() { Some(last) => (cells(last)), None => td colspan="3" {} }
        }
        (error_row(item.error.as_ref()))
        @for earlier in attempts {
            tr.cause { td colspan="4" {} (cells(earlier)) }
            (error_row(earlier.error.as_ref()))
        }
    }
}
