//! `onecdc inboxes`.

use clap::Subcommand;
use onecdc::Settings;
use onecdc_amqp::{Backlog, DeadMessage, Queues};
use onecdc_core::{Error, Kind, Result};
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::exit::Exit;
use crate::output::{cells, or_dash};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Count the waiting and the dead messages of each inbox
    List,
    /// Show an inbox's dead messages and why they died; with --json, their bodies too
    Dead {
        /// The inbox
        name: String,
        /// Show at most this many, the oldest first
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Send dead messages back to the end of the inbox's queue
    Retry {
        /// The inbox
        name: String,
        /// The ids that `inboxes dead` shows
        #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<String>,
        /// All that are dead
        #[arg(long)]
        all: bool,
    },
}

#[derive(Serialize)]
struct Row<'a> {
    inbox: &'a str,
    queue: &'a str,
    #[serde(flatten)]
    backlog: Backlog,
}

pub(super) async fn perform(command: Command, context: &Context) -> Result<Exit> {
    let settings = context.settings()?;
    let work = async {
        match command {
            Command::List => list(&settings, context).await,
            Command::Dead { name, limit } => dead(&queues(&settings, &name)?, limit, context).await,
            Command::Retry { name, ids, .. } => {
                retry(&queues(&settings, &name)?, &ids, context).await
            }
        }
    };
    context.unless_stopped(work).await
}

async fn list(settings: &Settings, context: &Context) -> Result<Exit> {
    let (mut exit, mut rows) = (Exit::Done, Vec::new());
    for (inbox, queue, queues) in settings.inbox_queues()? {
        let backlog = exit.check(queues.backlog().await.map_err(|error| error.within(inbox)));
        rows.extend(backlog.map(|backlog| Row { inbox, queue, backlog }));
    }
    context.output.print_rows(&rows, ["inbox", "queue", "waiting", "dead", "consumers"], |row| {
        let Backlog { waiting, dead, consumers, .. } = row.backlog;
        cells([&row.inbox, &row.queue, &waiting, &dead, &consumers])
    });
    Ok(exit)
}

async fn dead(queues: &Queues, limit: u32, context: &Context) -> Result<Exit> {
    let messages = queues.dead_messages(limit).await?;
    context.output.print_rows(&messages, ["id", "died at", "cause"], |message| {
        [&message.id, &message.died_at, &message.cause].map(|cell| or_dash(cell.as_ref()))
    });
    Ok(Exit::Done)
}

async fn retry(queues: &Queues, ids: &[String], context: &Context) -> Result<Exit> {
    let is_named = |message: &DeadMessage| message.id.as_ref().is_some_and(|id| ids.contains(id));
    let moved = queues.send_back(|message| ids.is_empty() || is_named(message)).await?;
    if moved == 0 && !ids.is_empty() {
        return Err(Error::new(Kind::NotFound, "no dead message has such an id"));
    }
    context
        .output
        .print(&json!({ "sent_back": moved }), |_| format!("Messages sent back: {moved}"));
    Ok(Exit::Done)
}

fn queues(settings: &Settings, name: &str) -> Result<Queues> {
    let found = settings.inbox_queues()?.into_iter().find(|(inbox, ..)| *inbox == name);
    found.map(|(.., queues)| queues).ok_or_else(|| {
        Error::new(Kind::Config, format!("there is no inbox {name}"))
            .with_remedy("`onecdc inboxes list` names them")
    })
}
