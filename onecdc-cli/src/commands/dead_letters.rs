//! `onecdc dead-letters`.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use clap::{Args, Subcommand};
use onecdc::{Installation, Replication};
use onecdc_core::{Error, Kind, Result};
use onecdc_sink_postgres::StoredLetter;
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::output::{cells, plain};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the open dead letters
    List,
    /// Show one, with the XML that 1C sent
    Show {
        /// The number that `dead-letters list` shows
        id: i64,
    },
    /// Read their entries from 1C again, and list those that are still open
    Retry(Choice),
    /// Close them without storing their entries
    Drop(Choice),
}

#[derive(Args)]
pub(crate) struct Choice {
    /// The numbers that `dead-letters list` shows
    #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
    ids: Vec<i64>,
    /// All that are open
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Letter {
    #[serde(skip)]
    replication: Replication,
    source: String,
    #[serde(flatten)]
    stored: StoredLetter,
    #[serde(skip_serializing_if = "Option::is_none")]
    xml: Option<String>,
}

pub(super) async fn perform(command: Command, context: &Context) -> Result<Exit> {
    let work = async |installation: &Installation| match command {
        Command::List => {
            print(&open(installation).await?, context);
            Ok(Exit::Done)
        }
        Command::Show { id } => show(installation, id, context).await,
        Command::Retry(choice) => retry(installation, &choice, context).await,
        Command::Drop(choice) => close(installation, &choice, context).await,
    };
    context.with_installation_unless_stopped(work).await
}

/// The source, number and time of parking of each.
type OpenLetters = HashSet<(String, i64, DateTime<Utc>)>;

/// To tell afterwards whether a command has parked any.
pub(super) async fn open_letters(installation: &Installation) -> Result<OpenLetters> {
    let letters = open(installation).await?.into_iter();
    Ok(letters.map(|it| (it.source, it.stored.id, it.stored.parked_at)).collect())
}

/// The exit status of a command before which these letters were open.
pub(super) async fn exit_after(installation: &Installation, before: &OpenLetters) -> Result<Exit> {
    match open_letters(installation).await?.difference(before).count() {
        0 => Ok(Exit::Done),
        new => {
            tracing::warn!("new dead letters: {new}. See `onecdc dead-letters list`");
            Ok(Exit::NeedsPerson)
        }
    }
}

async fn show(installation: &Installation, id: i64, context: &Context) -> Result<Exit> {
    for mut letter in chosen(installation, &Choice { ids: vec![id], all: false }).await? {
        letter.xml = letter.replication.replica.evidence(id).await?;
        context.output.print(&letter, |Letter { source, stored, xml, .. }| {
            let StoredLetter { key, cause, message_no, parked_at, first_parked_at, .. } = stored;
            plain(&format!(
                "Source:  {source}\nEntry:   {key}\nParked:  {first_parked_at}\n\
                 Last:    {parked_at}, in message {message_no}\n\
                 Cause:   {cause}\n\n{}",
                xml.as_deref().unwrap_or("No XML was kept.")
            ))
        });
    }
    Ok(Exit::Done)
}

async fn retry(installation: &Installation, choice: &Choice, context: &Context) -> Result<Exit> {
    let (mut exit, letters) = (Exit::Done, chosen(installation, choice).await?);
    for letters in letters.chunk_by(|a, b| a.source == b.source) {
        let keys = letters.iter().map(|letter| letter.stored.key.clone());
        exit.check(letters[0].replication.source.retry(keys).await);
    }
    let tried: HashSet<_> =
        letters.iter().map(|letter| (letter.source.clone(), letter.stored.id)).collect();
    let mut left = open(installation).await?;
    left.retain(|letter| tried.contains(&(letter.source.clone(), letter.stored.id)));
    tracing::info!("{} closed, {} still open", letters.len() - left.len(), left.len());
    print(&left, context);
    Ok(exit.max(Exit::needs_person_if(!left.is_empty())))
}

async fn close(installation: &Installation, choice: &Choice, context: &Context) -> Result<Exit> {
    let letters = chosen(installation, choice).await?;
    for letters in letters.chunk_by(|a, b| a.source == b.source) {
        let ids: Vec<_> = letters.iter().map(|letter| letter.stored.id).collect();
        letters[0].replication.replica.drop_dead_letters(&ids).await?;
    }
    tracing::info!("{} dropped", letters.len());
    print(&letters, context);
    Ok(Exit::Done)
}

async fn open(installation: &Installation) -> Result<Vec<Letter>> {
    let mut letters = Vec::new();
    for replication in &installation.sources() {
        let letter = |stored| Letter {
            replication: replication.clone(),
            source: replication.source.name().to_owned(),
            stored,
            xml: None,
        };
        letters.extend(replication.replica.dead_letters().await?.into_iter().map(letter));
    }
    Ok(letters)
}

async fn chosen(installation: &Installation, choice: &Choice) -> Result<Vec<Letter>> {
    let mut letters = open(installation).await?;
    letters.retain(|letter| choice.all || choice.ids.contains(&letter.stored.id));
    for id in &choice.ids {
        match letters.iter().filter(|letter| letter.stored.id == *id).count() {
            0 => return Err(Error::new(Kind::NotFound, format!("no dead letter {id} is open"))),
            1 => {}
            _ => {
                let problem = format!("several sources have a letter {id}");
                return Err(Error::new(Kind::Config, problem).with_remedy("Name one with --source"));
            }
        }
    }
    Ok(letters)
}

fn print(letters: &[Letter], context: &Context) {
    let header = ["id", "source", "entry", "parked (utc)", "cause"];
    context.output.print_rows(letters, header, |Letter { source, stored, .. }| {
        let parked = stored.first_parked_at.format("%F %T");
        cells([&stored.id, source, &stored.key, &parked, &stored.cause])
    });
}
