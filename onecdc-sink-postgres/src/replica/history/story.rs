//! All that is known of one entry.

use std::slice;

use chrono::{DateTime, Utc};
use onecdc_core::{Error, Key, Kind, Metadata, Result};
use serde::Serialize;

use super::reader::{VersionReader, local, no_versions};
use super::revision::Revision;
use crate::failure::Explain;
use crate::{EntryName, Replica};

/// What happened to one entry and, if it is a document, to its movements.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Story {
    /// The entry.
    pub key: Key,
    /// Every change of it after this moment is here.
    pub known_since: DateTime<Utc>,
    /// Oldest first.
    pub revisions: Vec<Revision>,
    /// The registers in which it has movements, and that keep no versions.
    pub registers_without_versions: Vec<String>,
}

impl Replica {
    /// Fails with [`Kind::Config`] if the object keeps no versions, and with [`Kind::NotFound`] if
    /// the entry has none.
    pub async fn story(&self, metadata: &Metadata, entry: &EntryName) -> Result<Story> {
        let mut snapshot = self.snapshot().await?;
        let reader = VersionReader::open(&mut snapshot, &self.schema, &entry.object).await?;
        let reader = reader
            .ok_or_else(|| no_versions(format!("{} keeps no versions", entry.object.name)))?;
        let (mut known_since, name) = (reader.known_since, slice::from_ref(&entry.parts));
        let mut revisions = reader.revisions(&mut snapshot, name).await?.concat();
        if revisions.is_empty() {
            let problem = match self.was_purged(&mut snapshot, entry).await.explain()? {
                true => format!("{entry} was purged"),
                false => format!(
                    "{entry} has not been seen since versions began, at {}",
                    local(known_since)
                ),
            };
            return Err(Error::new(Kind::NotFound, problem));
        }
        let mut registers_without_versions = Vec::new();
        for register in self.registers_of(&mut snapshot, metadata, entry).await.explain()? {
            match VersionReader::open(&mut snapshot, &self.schema, &register).await? {
                Some(reader) => {
                    known_since = known_since.max(reader.known_since);
                    revisions.extend(reader.revisions(&mut snapshot, name).await?.concat());
                }
                None => registers_without_versions.push(register.name.clone()),
            }
        }
        revisions.sort_by_key(|revision| revision.at);
        Ok(Story { key: entry.key(), known_since, revisions, registers_without_versions })
    }
}
