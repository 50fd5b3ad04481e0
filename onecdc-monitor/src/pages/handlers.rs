//! Marts, outputs and other handlers, the unwell first.

use std::cmp::Reverse;

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};
use onecdc_sink_postgres::HandlerStatus;

use super::errors::error_row;
use super::graph::graph;
use super::widgets::{Button, Tone, ago, badge, duration, row_id, table};
use super::words::handler_state;
use super::{Tab, page};
use crate::HandlerState;
use crate::language::{phrase, say};
use crate::problems::of_handler;
use crate::site::Shared;

pub(crate) async fn handlers(State(site): Shared) -> Response {
    let title = say("Marts and outputs", "Витрины и выгрузки");
    let content = async {
        let handlers = site.operations().handlers().await?;
        let mut sorted = Vec::from_iter(&handlers);
        sorted.sort_by_key(|handler| Reverse(HandlerState::of(handler)));
        let header = say(
            ["Name", "State", "Lag", "Last run", "Last rebuild", "Worker", ""],
            [
                "Имя",
                "Состояние",
                "Отставание",
                "Последний запуск",
                "Последнее перестроение",
                "Процесс",
                "",
            ],
        );
        let none = say(
            "The settings have no mart and no output.",
            "В настройках нет ни витрин, ни выгрузок.",
        );
        Ok(html! {
            h1 { (title) }
            (table(&header, sorted.into_iter().map(row), none))
            @if !handlers.is_empty() { .scroll.card #graph { (graph(&handlers)) } }
        })
    };
    page(&site, Tab::Marts, title, content).await
}

fn row(handler: &HandlerStatus) -> Markup {
    let (name, state) = (&handler.name, HandlerState::of(handler));
    let question = phrase!(
        "Rebuild {name}? It starts again from nothing, and goes through every row of its tables.",
        "Перестроить {name}? Работа начнётся с нуля, и все строки таблиц будут обработаны заново."
    );
    html! {
        tr id=(row_id("handler", name)) {
            td { (name) }
            td {
                (badge(Tone::of_handler(state), handler_state(state)))
                @if let Some(table) = &handler.waits_for { " " (say("for", "таблицу")) " " code { (table) } }
            }
            td { (duration(handler.lag_seconds)) }
            td { (ago(handler.last_run_at)) }
            td.rebuilt {
                (ago(handler.last_rebuild_at))
                @if let Some(took) = handler.last_rebuild_seconds { ", " (say("took", "за")) " " (duration(took)) }
            }
            td.faint { (handler.worker.as_deref().unwrap_or("–")) }
            td { (Button::new(say("Rebuild", "Перестроить"), "rebuild", &[("name", name)]).asking(&question)) }
        }
        (error_row(of_handler(handler).map(|problem| problem.text).as_ref()))
    }
}
