//! Dead letters.

use axum::extract::{Path, State};
use axum::response::Response;
use maud::{Markup, html};
use onecdc_sink_postgres::StoredLetter;

use super::errors::error_row;
use super::widgets::{Button, ago, row_id, segment, source_link, table};
use super::{Tab, page};
use crate::language::{phrase, say};
use crate::site::Shared;

/// An entry with an attachment would stall the browser.
const MOST_XML_BYTES: usize = 200_000;

pub(crate) async fn letters(State(site): Shared) -> Response {
    let content = async {
        let mut open = Vec::new();
        for source in site.status()?.sources.iter().filter(|source| source.dead_letters > 0) {
            let letters = site.operations().source(&source.name)?.replica.dead_letters().await?;
            open.extend((!letters.is_empty()).then(|| (source.name.clone(), letters)));
        }
        Ok(html! {
            h1 { (Tab::Letters.title()) }
            @for (source, letters) in &open { section id=(row_id("letters", source)) {
                .heading {
                    h2 { (source_link(source)) ": " (letters.len()) (say(" open", "")) }
                    (Button::new(say("Retry all", "Повторить все"), "retry", &[("source", source)]))
                }
                (table(&header(), letters.iter().map(|letter| row(source, letter)), ""))
            } }
            @if open.is_empty() { p.empty { (say("Every entry has been stored.", "Все записи сохранены.")) } }
        })
    };
    page(&site, Tab::Letters, Tab::Letters.title(), content).await
}

pub(crate) async fn letter(
    State(site): Shared,
    Path((source, id)): Path<(String, i64)>,
) -> Response {
    let start = phrase!("Dead letter {id} of", "Отложенная запись {id} базы");
    let content = async {
        let replica = site.operations().source(&source)?.replica;
        let letter = replica.dead_letters().await?.into_iter().find(|letter| letter.id == id);
        let xml = replica.evidence(id).await?.filter(|_| letter.is_some());
        let rows = letter.iter().map(|letter| row(&source, letter));
        Ok(html! {
            h1 { (start) " " (source_link(&source)) }
            (table(&header(), rows, say("It is not open.", "Она закрыта.")))
            @if let Some(xml) = xml {
                h2 { (say("What 1C sent", "Что прислала 1С")) }
                pre.card { (xml[..xml.floor_char_boundary(MOST_XML_BYTES)].replace("><", ">\n<")) }
                @if xml.len() > MOST_XML_BYTES {
                    p.empty { (say("This is its start. For all of it, run ", "Это только начало. Полный текст: ")) code { "onecdc dead-letters show" } }
                }
            }
        })
    };
    page(&site, Tab::Letters, &format!("{start} {source}"), content).await
}

/// Where the dead letters of this source are listed.
pub(super) fn path_of(source: &str) -> String {
    format!("{}#{}", Tab::Letters.path(), row_id("letters", source))
}

fn header() -> [&'static str; 5] {
    say(
        ["Letter", "Entry", "Parked", "Last tried", ""],
        ["Номер", "Запись", "Отложена", "Последняя попытка", ""],
    )
}

fn row(source: &str, letter: &StoredLetter) -> Markup {
    let id = letter.id.to_string();
    html! {
        tr id=(row_id(&format!("letter-{id}"), source)) {
            td { a href={ "/dead-letters/" (segment(source)) "/" (id) } { "№\u{a0}" (id) } }
            td { (letter.key) }
            td { (ago(Some(letter.first_parked_at))) }
            td { (ago(Some(letter.parked_at))) }
            td { (Button::new(say("Retry", "Повторить"), "retry", &[("source", source), ("id", &id)])) }
        }
        (error_row(Some(&letter.cause)))
    }
}
