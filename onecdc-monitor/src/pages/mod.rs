//! The pages. `maud` escapes whatever is put into them.
//!
//! The script keeps an element with an `id` through a refresh, wherever it moves among its siblings.

mod chart;
mod errors;
mod graph;
mod handlers;
mod jobs;
mod letters;
mod overview;
mod runs;
mod source;
mod versions;
mod widgets;
mod words;

use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use onecdc_core::Result;

pub(crate) use handlers::handlers;
pub(crate) use jobs::jobs;
pub(crate) use letters::{letter, letters};
pub(crate) use overview::overview;
pub(crate) use runs::{run, runs};
pub(crate) use source::source;
pub(crate) use versions::{backdated, versions};

use crate::language::{phrase, say};
use crate::site::{Refusal, Site};

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Bases,
    Queue,
    Runs,
    Marts,
    Versions,
    Letters,
}

impl Tab {
    const ALL: [Self; 6] =
        [Self::Bases, Self::Queue, Self::Runs, Self::Marts, Self::Versions, Self::Letters];

    fn path(self) -> &'static str {
        match self {
            Self::Bases => "/",
            Self::Queue => "/jobs",
            Self::Runs => "/runs",
            Self::Marts => "/handlers",
            Self::Versions => "/versions",
            Self::Letters => "/dead-letters",
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Bases => say("Bases", "Базы"),
            Self::Queue => say("Queue", "Очередь"),
            Self::Runs => say("Runs", "Запуски"),
            Self::Marts => say("Marts", "Витрины"),
            Self::Versions => say("Versions", "Версии"),
            Self::Letters => say("Dead letters", "Отложенные записи"),
        }
    }
}

/// An error takes the place of a page's content, and it goes on refreshing.
async fn page(
    site: &Site,
    tab: Tab,
    title: &str,
    content: impl Future<Output = Result<Markup>>,
) -> Response {
    match content.await.map_err(Refusal) {
        Ok(content) => frame(site, tab, title, content).into_response(),
        Err(refusal) => {
            let content = errors::banner(&refusal.0.to_string());
            (refusal.status(), frame(site, tab, title, content)).into_response()
        }
    }
}

fn frame(site: &Site, tab: Tab, title: &str, content: Markup) -> Markup {
    let trouble = match site.status().map(|status| status.problems().len()) {
        Ok(0) => None,
        Ok(count) => Some(phrase!("Problems: {count}", "Проблем: {count}")),
        Err(_) => Some(say("No database", "Нет связи с PostgreSQL").to_owned()),
    };
    let silent = say("No answer", "Нет ответа");
    html! {
        (DOCTYPE)
        html lang=(say("en", "ru")) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title data-offline={ "⚠ " (title) " · " (silent) " · onecdc" } {
                    @match &trouble {
                        Some(trouble) => { "⚠ " (title) " · " (trouble) }
                        None => (title),
                    }
                    " · onecdc"
                }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/style.css";
                script defer src="/live.js" {}
            }
            body {
                header {
                    a.brand href="/" { img src="/icon.svg" alt=""; "onecdc" }
                    nav {
                        @for each in Tab::ALL {
                            a href=(each.path()) aria-current=[(each == tab).then_some("page")] { (each.title()) }
                        }
                    }
                    span #trouble { @if let Some(trouble) = trouble { a.badge.bad href="/" { (trouble) } } }
                }
                p #offline .banner hidden {
                    (say("onecdc does not answer. What is below is out of date.", "onecdc не отвечает. Данные ниже устарели."))
                }
                main { (content) }
                p #paused .warning role="status" hidden {
                    (say("Paused while text is selected", "Обновление на паузе, пока выделен текст"))
                }
            }
        }
    }
}
