//! One entry's story, and the changes of a closed period. Both are computed when asked for.

use axum::Form;
use axum::extract::State;
use axum::response::Response;
use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, Utc};
use maud::{Markup, html};
use onecdc_core::{Error, Key, Kind, Result};
use onecdc_sink_postgres::{Backdated, BackdatedEntry, EntryName, Revision, Story};
use serde::Deserialize;

use super::widgets::{segment, table};
use super::{Tab, errors, page, words};
use crate::MonitoredSource;
use crate::language::say;
use crate::site::{Shared, Site};

/// The fields of both forms. What is not asked is empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Question {
    source: String,
    object: String,
    key: String,
    before: String,
    since: String,
}

pub(crate) async fn versions(State(site): Shared, Form(question): Form<Question>) -> Response {
    let answer = async {
        if question.object.is_empty() {
            return Ok(html! {});
        }
        let MonitoredSource { source, replica } = question.source(&site)?;
        let metadata = source.metadata().await?;
        let key = std::slice::from_ref(&question.key);
        let entry = EntryName::parse(metadata.find(&question.object)?, key)?;
        Ok(story(&replica.story(&metadata, &entry).await?))
    };
    under_forms(&site, &question, answer.await).await
}

pub(crate) async fn backdated(State(site): Shared, Form(question): Form<Question>) -> Response {
    let answer = async {
        if question.before.is_empty() {
            return Ok(html! {});
        }
        let MonitoredSource { source, replica } = question.source(&site)?;
        let (before, since) = question.times()?;
        let found = replica.backdated(&*source.metadata().await?, before, since).await?;
        Ok(changes(source.name(), &found))
    };
    under_forms(&site, &question, answer.await).await
}

impl Question {
    fn source(&self, site: &Site) -> Result<MonitoredSource> {
        match &site.operations().sources[..] {
            [only] if self.source.is_empty() => Ok(only.clone()),
            _ => site.operations().source(&self.source),
        }
    }

    /// As a browser sends a date and a local time.
    fn times(&self) -> Result<(NaiveDateTime, Option<DateTime<Utc>>)> {
        let wrong = |form| Error::new(Kind::Config, format!("write {form}"));
        let before =
            self.before.parse::<NaiveDate>().map_err(|_| wrong("the date like 2024-04-01"))?;
        let moment = |text: &str| {
            let time = NaiveDateTime::parse_from_str(text, "%FT%R").or_else(|_| text.parse());
            let time = time.ok().and_then(|time| time.and_local_timezone(Local).earliest());
            time.map(|time| time.to_utc()).ok_or_else(|| wrong("the time like 2024-04-10T18:00"))
        };
        let since = Some(self.since.as_str()).filter(|since| !since.is_empty());
        Ok((before.into(), since.map(moment).transpose()?))
    }
}

/// The forms stay after a mistake, so that it can be corrected.
async fn under_forms(site: &Site, question: &Question, answer: Result<Markup>) -> Response {
    let sources = html! {
        label { (say("Base", "База")) select name="source" {
            @for MonitoredSource { source, .. } in &site.operations().sources {
                option selected[source.name() == question.source] { (source.name()) }
            }
        } }
    };
    let content = html! {
        h1 data-still { (Tab::Versions.title()) }
        form.question action="/backdated" {
            (sources)
            label { (say("Dated before", "С датой до")) input type="date" name="before" value=(question.before) required; }
            label { (say("Changed since", "Изменено после")) input type="datetime-local" name="since" value=(question.since); }
            button { (say("Find backdated changes", "Найти изменения задним числом")) }
        }
        form.question action=(Tab::Versions.path()) {
            (sources)
            label { (say("Object", "Объект")) input name="object" value=(question.object) required; }
            label { (say("Key", "Ключ")) input name="key" value=(question.key) required; }
            button { (say("Show its story", "Показать историю")) }
        }
        @match &answer {
            Ok(answer) => (answer),
            Err(error) => (errors::banner(&error.to_string())),
        }
        p.empty { (say("Times are those of the server, now ", "Время указано по серверу, сейчас это ")) (Local::now().format("UTC%:z")) "." }
    };
    let mut response =
        page(site, Tab::Versions, Tab::Versions.title(), async { Ok(content) }).await;
    if let Err(error) = answer {
        *response.status_mut() = crate::site::Refusal(error).status();
    }
    response
}

fn story(story: &Story) -> Markup {
    let row = |revision: &Revision| {
        html! {
            tr {
                td { (local(revision.at)) }
                td { (revision.key.object) }
                td { (words::term(revision.event)) }
                td { (words::term(revision.origin())) }
            }
            tr.cause { td colspan="4" { @for row in &revision.rows { p.change { (row) } } } }
        }
    };
    html! {
        h2 { (story.key) }
        p.empty { (say("Known since ", "Известно с ")) (local(story.known_since)) (say(". The latest comes first.", ". Сначала последние.")) }
        @for register in &story.registers_without_versions {
            p.banner { (say("Its movements in ", "Версии его движений в ")) (register) (say(" keep no versions.", " не хранятся.")) }
        }
        (table(&say(["Seen", "Object", "What", "By"], ["Замечено", "Объект", "Что", "Откуда"]), story.revisions.iter().rev().map(row), ""))
    }
}

fn changes(source: &str, found: &Backdated) -> Markup {
    let row = |entry: &BackdatedEntry| {
        html! {
            tr {
                td { (entry.date) }
                td { a href=(story_path(source, &entry.key)) { (entry.key.object) " " (entry.number.as_deref().unwrap_or_default()) } }
                td { (words::term(entry.change)) }
                td { (local(entry.at)) }
                td { (entry.effect) }
            }
        }
    };
    html! {
        h2 { (say("Backdated changes since ", "Изменения задним числом после ")) (local(found.since)) }
        @for limit in &found.limits { p.banner { (say("Note: ", "Примечание: ")) (limit) } }
        @for (register, effect) in &found.totals { p { (say("The totals of ", "Итоги ")) (register) (say(" moved: ", " изменились: ")) (effect) } }
        (table(
            &say(["Date", "Entry", "Change", "Seen", "Effect"], ["Дата", "Запись", "Изменение", "Замечено", "Влияние"]),
            found.entries.iter().map(row),
            say("Nothing dated before that day has changed.", "Записи с датой до этого дня не менялись."),
        ))
    }
}

fn story_path(source: &str, key: &Key) -> String {
    let [source, object, key] = [source, &key.object, &key.parts.join(",")].map(segment);
    format!("{}?source={source}&object={object}&key={key}", Tab::Versions.path())
}

fn local(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%F %T").to_string()
}
