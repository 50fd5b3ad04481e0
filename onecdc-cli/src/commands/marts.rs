//! `onecdc marts`.

use std::sync::Arc;

use bytesize::ByteSize;
use chrono::{DateTime, Utc};
use clap::Subcommand;
use onecdc::Installation;
use onecdc_core::handler::Handler;
use onecdc_core::{Error, Kind, Result};
use onecdc_marts::{Explanation, Mart, Marts, Strategy};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::output::{local, or_dash};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the marts, how each is kept and how it stands
    List,
    /// Say whether marts are kept incrementally, and why. It checks their files, and builds nothing
    Explain {
        /// By default, all
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Compute marts anew. Their old rows stay readable meanwhile
    Rebuild {
        #[arg(value_name = "NAME", required_unless_present = "all")]
        names: Vec<String>,
        /// Every mart
        #[arg(long, conflicts_with = "names")]
        all: bool,
    },
    /// Drop a mart whose file has been deleted
    Drop { name: String },
}

#[derive(Default, Serialize)]
struct Listed {
    name: String,
    strategy: Option<Strategy>,
    has_incremental_parts: bool,
    state: &'static str,
    /// The error, or what it waits for.
    detail: Option<String>,
    refreshed_at: Option<DateTime<Utc>>,
    refresh_seconds: Option<f64>,
    bytes: Option<i64>,
    lineage_bytes: Option<i64>,
}

pub(super) async fn perform(command: Command, context: &Context) -> Result<Exit> {
    let work = async |installation: &Installation| {
        let marts = &*installation.marts().ok_or_else(|| {
            Error::new(Kind::Config, "no marts are configured")
                .with_remedy("Add a line [marts] to onecdc.toml, and put NAME.sql files in ./marts")
        })?;
        match command {
            Command::List => list(installation, marts, context).await,
            Command::Explain { names } => explain(&choose(marts, &names).await?, context).await,
            Command::Rebuild { names, .. } => {
                let mut exit = Exit::Done;
                for mart in choose(marts, &names).await? {
                    exit.check(rebuild(installation, mart, context).await);
                }
                Ok(exit)
            }
            Command::Drop { name } => {
                marts.remove(&short_name(marts, &name)).await.map(|()| Exit::Done)
            }
        }
    };
    context.with_installation(work).await
}

/// From a mart's name, its table's or its file's.
fn short_name(marts: &Marts, typed: &str) -> String {
    let name = typed.rsplit(['/', '\\']).next().unwrap_or(typed).to_ascii_lowercase();
    let name = name.strip_suffix(".sql").or(name.strip_suffix(".sdbl")).unwrap_or(&name);
    name.strip_prefix(&format!("{}.", marts.schema())).unwrap_or(name).to_owned()
}

/// The named marts, or all, each after those that it reads.
async fn choose(marts: &Marts, typed: &[String]) -> Result<Vec<Arc<Mart>>> {
    let mut all = marts.in_order().await?.concat();
    let known: Vec<_> = all.iter().map(|mart| mart.short_name()).collect();
    let names: Vec<_> = typed.iter().map(|typed| short_name(marts, typed)).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        let problem = format!("there is no file {name}.sql among the marts");
        return Err(Error::new(Kind::Config, problem).with_remedy("`onecdc marts list` shows them"));
    }
    all.retain(|mart| names.is_empty() || names.iter().any(|name| name == mart.short_name()));
    Ok(all)
}

async fn list(installation: &Installation, marts: &Marts, context: &Context) -> Result<Exit> {
    let (handlers, mut listed) = (installation.database().handlers().await?, Vec::new());
    for mart in marts.scan()? {
        let explained = mart.explain().await;
        let strategy = explained.as_ref().ok().map(|explained| explained.strategy);
        let has_incremental_parts = explained.as_ref().is_ok_and(|it| it.has_incremental_parts);
        let (state, detail) = match (explained, handlers.iter().find(|h| h.name == mart.name())) {
            (Err(error), _) => ("failed", Some(error.to_string())),
            (Ok(it), _) if it.strategy == Strategy::Waiting => ("waiting", Some(it.reason)),
            (_, Some(it)) if !it.is_enabled => ("switched off", None),
            (_, Some(it)) if it.last_error.is_some() => ("failed", it.last_error.clone()),
            (_, Some(it)) if it.is_rebuilding => ("rebuilding", None),
            _ => ("not built", None),
        };
        let name = mart.short_name().to_owned();
        listed.push(Listed {
            name,
            strategy,
            has_incremental_parts,
            state,
            detail,
            ..Listed::default()
        });
    }
    for status in marts.statuses().await? {
        let at = listed.iter().position(|mart| mart.name == status.name).unwrap_or_else(|| {
            listed.push(Listed { name: status.name, state: "no file", ..Listed::default() });
            listed.len() - 1
        });
        let mart = &mut listed[at];
        mart.state = if mart.state == "not built" { "built" } else { mart.state };
        (mart.refreshed_at, mart.refresh_seconds) = (status.refreshed_at, status.refresh_seconds);
        (mart.bytes, mart.lineage_bytes) = (status.bytes, status.lineage_bytes);
    }
    let header = ["mart", "kept", "refreshed", "took", "size", "parts", "state"];
    let size = |bytes: Option<i64>| or_dash(bytes.map(|bytes| ByteSize(bytes.unsigned_abs())));
    context.output.print_rows(&listed, header, |mart| {
        [
            mart.name.clone(),
            or_dash(mart.strategy.map(|strategy| match strategy {
                Strategy::Whole if mart.has_incremental_parts => "partly whole".to_owned(),
                _ => format!("{strategy:?}").to_lowercase(),
            })),
            or_dash(mart.refreshed_at.map(local)),
            or_dash(mart.refresh_seconds.map(|seconds| format!("{seconds:.3} s"))),
            size(mart.bytes),
            size(mart.lineage_bytes),
            mart.detail
                .as_ref()
                .map_or(mart.state.into(), |text| format!("{}: {text}", mart.state)),
        ]
    });
    Ok(Exit::Done)
}

async fn explain(marts: &[Arc<Mart>], context: &Context) -> Result<Exit> {
    let (mut exit, mut explained) = (Exit::Done, Vec::new());
    for mart in marts {
        explained.extend(exit.check(mart.explain().await));
    }
    context.output.print_each(&explained, describe);
    Ok(exit)
}

fn describe(explained: &Explanation) -> String {
    let Explanation { name: mart, reason, key, reads, advice, indexes, .. } = explained;
    let how = match explained.strategy {
        Strategy::Waiting => return format!("{mart} waits, because {reason}.\n\n"),
        Strategy::Incremental => "is kept incrementally",
        _ if explained.has_incremental_parts => "is partly recomputed whole",
        _ if explained.is_hourly => "is recomputed whole, after each change and every hour",
        _ => "is recomputed whole after each change",
    };
    let mut text = format!("{mart} {how}, because {reason}.\n");
    if explained.strategy == Strategy::Whole && explained.has_incremental_parts {
        text += "  Its other parts are kept incrementally.\n";
        text +=
            if explained.is_hourly { "  That part is recomputed every hour too.\n" } else { "" };
    }
    text += &format!("  Key: {}\n  Reads: {}\n", key.join(", "), reads.join(", "));
    if !indexes.is_empty() {
        text += "  onecdc makes these indexes for it:\n";
        text.extend(indexes.iter().map(|index| format!("    {index}\n")));
    }
    if !advice.is_empty() {
        text +=
            "  A change in one of its tables can scan another. If that is large, add an index:\n";
        text.extend(advice.iter().map(|index| format!("    {index}\n")));
    }
    text + "\n"
}

async fn rebuild(installation: &Installation, mart: Arc<Mart>, context: &Context) -> Result<()> {
    let explained = mart.explain().await?;
    if explained.strategy == Strategy::Waiting {
        return Err(Error::new(Kind::Rejected, explained.reason).within(mart.name()));
    }
    installation.rebuild(mart, &context.stop).await
}
