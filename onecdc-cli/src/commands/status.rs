//! `onecdc status`.

use chrono::{DateTime, Utc};
use indicatif::HumanDuration;
use onecdc_core::Result;
use onecdc_monitor::{Health, SourceStatus, Status};

use super::{Context, jobs};
use crate::app::App;
use crate::exit::Exit;
use crate::output::{or_dash, plain, table};

pub(super) async fn perform(context: &Context) -> Result<Exit> {
    let show = async |app: &App| {
        let mut status = app.operations().status().await?;
        if let Some(pattern) = &context.only_sources {
            status.jobs.retain(|job| pattern.matches(&job.status.source));
        }
        context.output.print(&status, describe);
        let is_well = status.sources.iter().all(|source| source.health == Health::Healthy)
            && errors(&status).next().is_none();
        Ok(if is_well { Exit::Done } else { Exit::NeedsPerson })
    };
    context.with_app(show).await
}

fn describe(status: &Status) -> String {
    let header = ["source", "node", "state", "last poll", "last packet", "dead letters", "reader"];
    let mut parts = vec![table(header, status.sources.iter().flat_map(node_rows))];
    if !status.jobs.is_empty() {
        parts.push(jobs::describe(&Vec::from_iter(
            status.jobs.iter().map(|job| job.status.clone()),
        )));
    }
    if !status.handlers.is_empty() {
        let rows = status.handlers.iter().map(|handler| {
            let lag = format!("{:.0} s", handler.lag_seconds);
            [handler.name.clone(), lag, ago(handler.last_run_at), or_dash(handler.worker.as_ref())]
        });
        parts.push(table(["handler", "lag", "last run", "worker"], rows));
    }
    parts.extend(errors(status).map(|(place, error)| plain(&format!("{place}: {error}"))));
    parts.join("\n\n")
}

fn node_rows(source: &SourceStatus) -> Vec<[String; 7]> {
    let (name, letters) = (&source.name, source.dead_letters.to_string());
    if source.nodes.is_empty() {
        return vec![
            [name, "-", &source.health.to_string(), "-", "-", &letters, "-"].map(str::to_owned),
        ];
    }
    let rows = source.nodes.iter().map(|node| {
        let status = &node.status;
        let packet =
            status.last_packet_no.map(|no| format!("{no}, {}", ago(status.last_packet_at)));
        [
            name.clone(),
            status.code.clone().unwrap_or(node.node.clone()),
            node.health.to_string(),
            ago(status.last_poll_at),
            or_dash(packet),
            letters.clone(),
            or_dash(status.reader.as_ref()),
        ]
    });
    rows.collect()
}

/// Each with the source or handler that it belongs to.
fn errors(status: &Status) -> impl Iterator<Item = (&String, &String)> {
    let sources = status.sources.iter().map(|source| (&source.name, &source.error));
    let jobs = status.jobs.iter().map(|job| (&job.status.source, &job.status.error));
    let handlers = status.handlers.iter().map(|handler| (&handler.name, &handler.last_error));
    sources.chain(jobs).chain(handlers).filter_map(|(place, error)| Some((place, error.as_ref()?)))
}

fn ago(moment: Option<DateTime<Utc>>) -> String {
    let age = moment.map(|moment| (Utc::now() - moment).to_std().unwrap_or_default());
    age.map_or("never".to_owned(), |age| format!("{} ago", HumanDuration(age)))
}
