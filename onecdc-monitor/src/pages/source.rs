//! One base: its nodes and its objects.

use std::collections::HashMap;

use axum::extract::{Path, State};
use axum::response::Response;
use chrono::{DateTime, Utc};
use maud::{Markup, html};
use onecdc_sink_postgres::{ListedJob, TableStatus, WatchedObject};

use super::chart::charts;
use super::errors::{banner, error_row};
use super::widgets::{
    Button, Tone, ago, badge, count, duration, job_state, progress, row_id, table_of_all,
};
use super::{Tab, letters, page, words};
use crate::language::say;
use crate::site::Shared;
use crate::{SourceStatus, Topic, WatchedNode};

type LastChanges = HashMap<String, DateTime<Utc>>;

pub(crate) async fn source(State(site): Shared, Path(name): Path<String>) -> Response {
    let content = async {
        let (operations, status) = (site.operations(), site.status()?);
        let source = status.sources.iter().find(|source| source.name == name);
        let replica = match (operations.source(&name), source) {
            // It is left out, and says why.
            (Err(_), Some(source)) => return Ok(summary(source)),
            (found, _) => found?.replica,
        };
        let (tables, changes) = (replica.tables().await?, replica.last_changes().await?);
        let mut jobs = operations.database.jobs(0).await?;
        jobs.retain(|job| job.status.source == name);
        let objects = tables.chunk_by(|one, other| one.object == other.object);
        let search = say("Find an object or a table", "Найти объект или таблицу");
        Ok(html! {
            @if let Some(source) = source {
                (summary(source))
                @if let Some(series) = site.history.read().sources.get(&name) {
                    (charts(series, std::slice::from_ref(source)))
                }
                @if !source.watched.is_empty() { section #watched {
                    h2 { (say("Watched objects", "Наблюдаемые объекты")) }
                    (table_of_all(
                        &say(
                            ["In 1C", "Last poll", "Its cost to 1C", "Last sweep"],
                            ["В 1С", "Последний опрос", "Его цена для 1С", "Последняя полная сверка"],
                        ),
                        source.watched.iter().map(watched),
                        "",
                    ))
                } }
            }
            section #objects {
                .heading {
                    h2 { (say("Objects in the schema ", "Объекты в схеме ")) (replica.schema()) }
                    input #search type="search" placeholder=(search) aria-label=(search);
                }
                (table_of_all(
                    &say(
                        ["In 1C", "Table", "Rows, about", "Last change", "Feed", "History", ""],
                        ["В 1С", "Таблица", "Строк, примерно", "Последнее изменение", "В обмене", "История", ""],
                    ),
                    objects.map(|tables| object(&name, tables, &changes, &jobs)),
                    say("No packet or load has brought an object yet.", "Ни пакет, ни загрузка ещё не принесли объектов."),
                ))
                p.empty #unmatched hidden { (say("No object has such a name.", "Объектов с таким именем нет.")) }
            }
        })
    };
    page(&site, Tab::Bases, &name, content).await
}

fn summary(source: &SourceStatus) -> Markup {
    let errors = source.nodes.iter().map(|it| &it.status.last_error);
    let in_rows = Vec::from_iter(errors.chain(source.watched.iter().map(|it| &it.error)).flatten());
    html! {
        section #summary {
            h1 { (source.name) " " (badge(Tone::of(source.health), words::health(source.health))) }
            @for problem in source.problems().iter().filter(|it| !in_rows.contains(&&it.text)) {
                @if problem.topic == Topic::DeadLetters {
                    a.card.tile.warning #letters href=(letters::path_of(&source.name)) {
                        (Tab::Letters.title()) ": " (count(source.dead_letters)) " →"
                    }
                } @else {
                    (banner(&problem.text))
                }
            }
            (table_of_all(
                &say(
                    ["Node", "State", "Last poll", "Last packet", "Reader"],
                    ["Узел", "Состояние", "Последний опрос", "Последний пакет", "Процесс"],
                ),
                source.nodes.iter().map(node),
                say("It has no node, and is only loaded.", "Узлов нет: база только загружается."),
            ))
        }
    }
}

fn node(WatchedNode { node, health, status, .. }: &WatchedNode) -> Markup {
    html! {
        tr {
            td {
                @if let Some(plan) = status.plan.as_ref().filter(|plan| !plan.is_empty()) { (plan) " / " }
                (status.code.as_ref().unwrap_or(node))
            }
            td { (badge(Tone::of(*health), words::health(*health))) }
            td { (ago(status.last_poll_at)) }
            td { @if let Some(no) = status.last_packet_no { "№\u{a0}" (no) ", " } (ago(status.last_packet_at)) }
            td.faint { (status.worker.as_deref().unwrap_or(say("nobody", "нет"))) }
        }
        (error_row(status.last_error.as_ref()))
    }
}

fn watched(object: &WatchedObject) -> Markup {
    html! {
        tr {
            td { (object.object) }
            td { (ago(object.last_poll_at)) }
            td { (duration(object.poll_seconds)) }
            td { (ago(object.last_sweep_at)) }
        }
        (error_row(object.error.as_ref()))
    }
}

fn object(
    source: &str,
    tables: &[TableStatus],
    changes: &LastChanges,
    jobs: &[ListedJob],
) -> Markup {
    let own = &tables[0];
    let is_its_load = |job: &&ListedJob| job.object.as_ref() == Some(&own.object);
    let load = jobs.iter().find(is_its_load).map(|job| &job.status);
    let names: String = tables.iter().map(|it| format!("{} {} ", it.name, it.table)).collect();
    let changed = |tables: &[TableStatus]| {
        let last = tables.iter().filter_map(|it| changes.get(&it.table)).max();
        html! { @if last.is_some() { (ago(last.copied())) } @else { "–" } }
    };
    html! {
        tr id=(row_id("object", &own.table)) data-names=(names) {
            td { (own.name) }
            td { code { (own.table) } }
            td { (count(own.rows)) }
            td.changed { (changed(tables)) }
            td { @if own.is_in_feed { (say("yes", "да")) } @else { "–" } }
            td {
                @match (load, own.loaded_at) {
                    (Some(job), _) => { (job_state(job)) " " (progress(job)) }
                    (None, Some(at)) => { (say("loaded ", "загружена ")) (ago(Some(at))) }
                    (None, None) => (say("not loaded", "не загружена")),
                }
            }
            td { (Button::new(say("Reload", "Перезагрузить"), "reload", &[("source", source), ("name", &own.object)])) }
        }
        (error_row(load.and_then(|job| job.error.as_ref())))
        @for section in &tables[1..] {
            tr.cause.faint {
                td { "↳ " (section.name.strip_prefix(&own.name).unwrap_or(&section.name).trim_start_matches('_')) }
                td { code { (section.table) } }
                td { (count(section.rows)) }
                td colspan="4" { (changed(std::slice::from_ref(section))) }
            }
        }
    }
}
