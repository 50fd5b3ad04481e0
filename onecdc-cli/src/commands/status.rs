//! `onecdc status`.

use chrono::{DateTime, Utc};
use indicatif::HumanDuration;
use onecdc::Installation;
use onecdc_core::Result;
use onecdc_monitor::{HandlerState, Health, Problem, SourceStatus, Status};
use serde::Serialize;

use super::jobs;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{or_dash, plain, table};

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: Status,
    problems: Vec<Problem>,
}

pub(super) async fn perform(context: &Context) -> Result<Exit> {
    let show = async |installation: &Installation| {
        let mut status = installation.operations().status().await?;
        if let Some(pattern) = &context.only_sources {
            status.jobs.retain(|job| pattern.matches(&job.status.source));
        }
        let report = Report { problems: status.problems(), status };
        context.output.print(&report, describe);
        Ok(Exit::needs_person_if(!report.problems.is_empty()))
    };
    context.with_installation(show).await
}

fn describe(Report { status, problems }: &Report) -> String {
    let header = ["source", "node", "state", "last poll", "last packet", "dead letters", "worker"];
    let mut parts = vec![table(header, status.sources.iter().flat_map(node_rows))];
    if status.sources.iter().any(|source| !source.watched.is_empty()) {
        let header = ["source", "watched object", "state", "last poll", "last sweep"];
        parts.push(table(header, status.sources.iter().flat_map(watched_rows)));
    }
    if !status.jobs.is_empty() {
        parts.push(jobs::describe(&Vec::from_iter(
            status.jobs.iter().map(|job| job.status.clone()),
        )));
    }
    if !status.handlers.is_empty() {
        let rows = status.handlers.iter().map(|handler| {
            let lag = format!("{:.0} s", handler.lag_seconds);
            let state = match (HandlerState::of(handler), &handler.waits_for) {
                (HandlerState::Waiting, Some(table)) => format!("waiting for {table}"),
                (state, _) => state.to_string(),
            };
            let worker = or_dash(handler.worker.as_ref());
            [handler.name.clone(), state, lag, ago(handler.last_run_at), worker]
        });
        parts.push(table(["handler", "state", "lag", "last run", "worker"], rows));
    }
    parts.extend(problems.iter().map(|it| plain(&format!("{}: {}", it.subject, it.text))));
    parts.join("\n\n")
}

fn node_rows(source: &SourceStatus) -> Vec<[String; 7]> {
    let (name, letters) = (&source.name, source.dead_letters.to_string());
    if source.nodes.is_empty() {
        return vec![
            [name, "-", &source.health.to_string(), "-", "-", &letters, "-"].map(str::to_owned),
        ];
    }
    let doubt = if source.doubts.is_empty() { Health::Healthy } else { Health::InDoubt };
    let rows = source.nodes.iter().map(|node| {
        let status = &node.status;
        let packet =
            status.last_packet_no.map(|no| format!("{no}, {}", ago(status.last_packet_at)));
        [
            name.clone(),
            status.code.clone().unwrap_or(node.node.clone()),
            node.health.max(doubt).to_string(),
            ago(status.last_poll_at),
            or_dash(packet),
            letters.clone(),
            or_dash(status.worker.as_ref()),
        ]
    });
    rows.collect()
}

fn watched_rows(source: &SourceStatus) -> impl Iterator<Item = [String; 5]> {
    source.watched.iter().map(|it| {
        let state = match (&it.error, it.last_poll_at) {
            (Some(_), _) => "failing",
            (None, None) => "not loaded",
            (None, Some(_)) => "watched",
        };
        let (poll, sweep) = (ago(it.last_poll_at), ago(it.last_sweep_at));
        [source.name.clone(), it.object.clone(), state.to_owned(), poll, sweep]
    })
}

fn ago(moment: Option<DateTime<Utc>>) -> String {
    let age = moment.map(|moment| (Utc::now() - moment).to_std().unwrap_or_default());
    age.map_or("never".to_owned(), |age| format!("{} ago", HumanDuration(age)))
}
