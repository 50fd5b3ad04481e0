//! The page's buttons. Each answers with a sentence.

use axum::extract::{Form, State};
use axum::response::{IntoResponse, Response};
use chrono::TimeDelta;
use onecdc_core::Error;
use onecdc_core::queue::JobId;
use onecdc_core::runs::Runs;
use onecdc_runtime::Load;
use serde::Deserialize;

use crate::error_text::ErrorText;
use crate::language::phrase;
use crate::site::{Answer, Shared};

pub(crate) const STARTER: &str = "the monitor";
/// A second press within this time is taken for the same one.
const SAME_PRESS: TimeDelta = TimeDelta::seconds(3);
/// Marks the answer of an action that was taken, and did not help.
const DID_NOT_HELP: (&str, &str) = ("onecdc-outcome", "failed");

/// Each action reads the fields that it needs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Target {
    source: String,
    name: String,
    id: Option<i64>,
}

pub(crate) async fn run(
    State(site): Shared,
    Form(Target { name, .. }): Form<Target>,
) -> Answer<String> {
    let (operations, _turn) = (site.operations(), site.starting.lock().await);
    let last = operations.database.last_runs(Some(&name), 1).await?.pop();
    let now = operations.database.now().await?;
    let is_cancelled = last.as_ref().is_some_and(|run| run.cancelled > 0);
    let run =
        match last.filter(|run| run.started_by == STARTER && now - run.started_at < SAME_PRESS) {
            Some(run) if !is_cancelled => run.id,
            _ => operations.runtime.start_run(&name, STARTER).await?,
        };
    Ok(phrase!("Started run {run} of {name}.", "Начат запуск {run}: {name}."))
}

pub(crate) async fn reload(State(site): Shared, Form(target): Form<Target>) -> Answer<String> {
    let source = site.operations().source(&target.source)?.source;
    let object = &source.find_object(&target.name).await?.name;
    let job = source.queue_load(&Load::new(object)).await?;
    Ok(phrase!(
        "Queued job {job}, a load of {object}.",
        "В очередь добавлено задание {job}: загрузка {object}."
    ))
}

pub(crate) async fn rebuild(
    State(site): Shared,
    Form(Target { name, .. }): Form<Target>,
) -> Answer<String> {
    site.operations().ask_for_rebuild(&name).await?;
    Ok(phrase!("Asked for a rebuild of {name}.", "Запрошено перестроение: {name}."))
}

pub(crate) async fn cancel(State(site): Shared, Form(target): Form<Target>) -> Answer<String> {
    let job = JobId(target.id.unwrap_or_default());
    site.operations().cancel(job).await?;
    Ok(phrase!("Cancelled job {job}.", "Задание {job} отменено."))
}

/// With no `id`, all of the source's letters.
pub(crate) async fn retry(State(site): Shared, Form(target): Form<Target>) -> Answer<Response> {
    let monitored = site.operations().source(&target.source)?;
    let open = async || {
        let mut letters = monitored.replica.dead_letters().await?;
        letters.retain(|letter| target.id.is_none_or(|id| id == letter.id));
        Ok::<_, Error>(letters)
    };
    let tried = open().await?;
    monitored.retry(&tried).await?;
    let still_open = open().await?;
    let (closed, left) = (tried.len().saturating_sub(still_open.len()), still_open.len());
    let tally =
        phrase!("{closed} closed, {left} still open", "Закрыто: {closed}, осталось: {left}");
    Ok(match still_open.first() {
        None => format!("{tally}.").into_response(),
        Some(letter) => {
            let cause = ErrorText::new(&letter.cause).in_short();
            ([DID_NOT_HELP], format!("{tally}: {cause}")).into_response()
        }
    })
}
