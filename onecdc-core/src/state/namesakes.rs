//! What tells a recorder's [namesake](crate::namesakes) from its former name.

use std::collections::{BTreeSet, HashMap};
use std::time::SystemTime;

use super::StateStore;
use super::records::STAMP;
use super::schema::{Reread, reread_key};
use super::transaction::{Confirmation, entry_key};
use crate::ledger::Stamp;
use crate::namesakes::{DocumentTypes, Meeting, Namesakes};
use crate::{Metadata, Result};

const DOCUMENT_TYPES: &str = "document_types";

pub(super) async fn note_types(state: &mut dyn StateStore, metadata: &Metadata) -> Result<()> {
    let known: DocumentTypes = state.read(DOCUMENT_TYPES).await?.unwrap_or_default();
    let now: Stamp = state.read(STAMP).await?.unwrap_or_default();
    let since = |name: &String| (name.clone(), known.get(name).copied().unwrap_or(now));
    let types = DocumentTypes::from_iter(metadata.document_types().iter().map(since));
    state.write(DOCUMENT_TYPES, &types).await
}

/// For a sink's commit. Gives the positions of the changes that must leave the other sets alone,
/// and asks for the doubtful sets to be read again.
pub async fn keep_namesakes(
    state: &mut dyn StateStore,
    mut meetings: Vec<Meeting>,
) -> Result<BTreeSet<i64>> {
    if meetings.is_empty() {
        return Ok(BTreeSet::new());
    }
    let keys = Vec::from_iter(meetings.iter().map(|it| entry_key(it.stored.key.id())));
    let confirmed: HashMap<_, Confirmation> = state.read_many(&keys).await?.into_iter().collect();
    for (meeting, key) in meetings.iter_mut().zip(&keys) {
        meeting.confirmed_at = confirmed.get(key).map(|(stamp, _)| *stamp);
    }
    let types = state.read(DOCUMENT_TYPES).await?.unwrap_or_default();
    let now = state.read(STAMP).await?.unwrap_or_default();
    // A sink is not told when 1C was asked.
    let Namesakes { positions, doubtful } =
        Namesakes::among(&meetings, &types, Stamp::default(), now);
    for key in doubtful {
        state.write(&reread_key(key.id()), &Reread { key, due_at: SystemTime::UNIX_EPOCH }).await?;
    }
    Ok(positions)
}
