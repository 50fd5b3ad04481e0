//! The front page: every problem, and every base at a glance, the worst first.

use std::cmp::Reverse;

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

use super::chart::{charts, spark};
use super::widgets::{Tone, count, duration, row_id, source_path};
use super::{Tab, errors, page, words};
use crate::history::{History, Series};
use crate::language::{phrase, say};
use crate::site::Shared;
use crate::{Health, Problem, SourceStatus, Status, Topic};

/// With more bases, those that are well get small tiles.
const MOST_LARGE_TILES: usize = 24;
/// A chain's jobs can fail by the thousand.
const MOST_OTHER_PROBLEMS: usize = 50;

pub(crate) async fn overview(State(site): Shared) -> Response {
    let content = async { Ok(render(&*site.status()?, &site.history.read())) };
    page(&site, Tab::Bases, Tab::Bases.title(), content).await
}

fn render(status: &Status, history: &History) -> Markup {
    let mut sources: Vec<_> = status.sources.iter().collect();
    sources.sort_by_key(|source| Reverse(source.health));
    let (ill, well) =
        sources.split_at(sources.partition_point(|source| source.health > Health::Healthy));
    let problems = status.problems();
    let mut others =
        Vec::from_iter(problems.iter().filter(|it| it.source.is_none() || it.topic == Topic::Job));
    others.sort_by_key(|problem| problem.topic == Topic::Job);
    let unshown = others.len().saturating_sub(MOST_OTHER_PROBLEMS);
    html! {
        (headlines(status, &problems, &history.total))
        (charts(&history.total, &status.sources))
        @if !problems.is_empty() { section #problems {
            h2 { (say("Need attention", "Требуют внимания")) }
            .tiles.wide {
                @for source in ill { (tile(source, None)) }
                @for problem in others.iter().take(MOST_OTHER_PROBLEMS) { (card(problem)) }
            }
            @if unshown > 0 { p.empty { (phrase!("And {unshown} more: see `onecdc status`.", "И ещё {unshown}: см. `onecdc status`.")) } }
        } }
        @if !well.is_empty() { section #well {
            h2 { (say("In step", "В порядке")) }
            .tiles.dense[well.len() > MOST_LARGE_TILES] {
                @for source in well {
                    (tile(source, history.sources.get(&source.name).filter(|_| well.len() <= MOST_LARGE_TILES)))
                }
            }
        } }
    }
}

fn headlines(status: &Status, problems: &[Problem], total: &Series) -> Markup {
    let Status { sources, jobs, handlers, .. } = status;
    let well = sources.iter().filter(|source| source.health == Health::Healthy).count();
    let worst = sources.iter().map(|source| source.health).max();
    let lag = sources.iter().filter_map(SourceStatus::lag).reduce(f64::max);
    let letters: u64 = sources.iter().map(|source| source.dead_letters).sum();
    let of_topic = |topic| problems.iter().filter(|problem| problem.topic == topic).count();
    let unwell = of_topic(Topic::Handler) + of_topic(Topic::PythonHandler);
    let figure = |tab: Tab, title: &str, tone: Tone, value: String| {
        html! { a.card.(tone.class()) href=(tab.path()) { strong { (value) } span { (title) } } }
    };
    let alarm = |is_raised, tone| if is_raised { tone } else { Tone::Quiet };
    let share = |part: usize, all: usize| phrase!("{part} of {all}", "{part} из {all}");
    let queued = jobs.iter().filter(|job| job.finished_at.is_none()).count();
    html! {
        section.headlines {
            (figure(Tab::Bases, say("bases in step", "баз в порядке"), worst.map_or(Tone::Good, Tone::of), share(well, sources.len())))
            (figure(Tab::Bases, say("worst known lag", "наибольшее известное отставание"), Tone::Quiet, lag.map_or("–".to_owned(), duration)))
            (figure(Tab::Bases, say("rows a minute", "строк в минуту"), Tone::Quiet, count(total.recent_throughput() as u64)))
            (figure(Tab::Queue, say("jobs in the queue", "заданий в очереди"), alarm(of_topic(Topic::Job) > 0, Tone::Bad), count(queued as u64)))
            (figure(Tab::Marts, say("marts and outputs are well", "витрин и выгрузок в порядке"), alarm(unwell > 0, Tone::Bad), share(handlers.len() - unwell, handlers.len())))
            (figure(Tab::Letters, say("dead letters", "отложенных записей"), alarm(letters > 0, Tone::Warning), count(letters)))
        }
    }
}

fn tile(source: &SourceStatus, series: Option<&Series>) -> Markup {
    let lag = source.lag().map_or(say("unknown", "неизвестно").to_owned(), duration);
    html! {
        a.tile.card.(Tone::of(source.health).class()) id=(row_id("base", &source.name)) href=(source_path(&source.name)) {
            strong { (source.name) }
            span.facts {
                span.state { (words::health(source.health)) }
                @if !source.nodes.is_empty() { span { span.label { (say("lag ", "отставание ")) } (lag) } }
            }
            @if let Some(problem) = source.problems().first() { (errors::brief(&problem.text)) }
            @if let Some(series) = series { (spark(series)) }
        }
    }
}

fn card(Problem { topic, subject, text, .. }: &Problem) -> Markup {
    let (what, tab) = match topic {
        Topic::Job => (say("a job has failed", "ошибка задания"), Some(Tab::Queue)),
        Topic::Run => (say("a run has failed", "ошибка запуска"), Some(Tab::Queue)),
        Topic::Handler | Topic::PythonHandler => {
            (say("does not work", "не работает"), Some(Tab::Marts))
        }
        Topic::Notice => (say("a notice", "замечание"), None),
        Topic::Settings => (say("settings are not applied", "настройки не применены"), None),
        Topic::Alerts => (say("not delivered", "оповещения не доставлены"), None),
        Topic::Reading | Topic::Doubt | Topic::DeadLetters => (say("a base", "база"), None),
    };
    html! {
        .tile.card.(if *topic == Topic::Notice { Tone::Warning } else { Tone::Bad }.class()) {
            strong { @match tab { Some(tab) => a href=(tab.path()) { (subject) }, None => (subject) } }
            span.facts { span.state { (what) } }
            (errors::whole(text))
        }
    }
}
