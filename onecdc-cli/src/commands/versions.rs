//! `onecdc versions`.

use clap::Args;
use onecdc::{Installation, Replication};
use onecdc_core::Result;
use onecdc_sink_postgres::Story;

use super::entries::{self, OfSource};
use crate::context::Context;
use crate::exit::Exit;
use crate::output::local;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The object, named as in 1C or as in the database
    object: String,
    /// The entry: a GUID, or each part of a record's key
    #[arg(required = true, allow_negative_numbers = true)]
    key: Vec<String>,
}

pub(super) async fn perform(
    Arguments { object, key }: Arguments,
    context: &Context,
) -> Result<Exit> {
    let tell = async |replication: &Replication| {
        let (metadata, entry) = entries::named(replication, &object, &key).await?;
        replication.replica.story(&metadata, &entry).await
    };
    let print = async |installation: &Installation| {
        let found = entries::in_sources(installation, tell).await?;
        let stories =
            Vec::from_iter(found.into_iter().map(|(of, story)| OfSource::new(&of, story)));
        context.output.print_each(&stories, describe);
        Ok(Exit::Done)
    };
    context.with_installation_unless_stopped(print).await
}

fn describe(OfSource { source, it: story }: &OfSource<Story>) -> String {
    let mut text = format!("{source}: {}, known since {}\n", story.key, local(story.known_since));
    for revision in &story.revisions {
        let (time, event, origin) = (local(revision.at), revision.event, revision.origin());
        text += &format!("\n{time}  {} {event}, by {origin}\n", revision.key.object);
        text.extend(revision.rows.iter().map(|row| format!("    {row}\n")));
    }
    for register in &story.registers_without_versions {
        text += &format!("\nIts movements in {register} keep no versions.\n");
    }
    text + "\n"
}
