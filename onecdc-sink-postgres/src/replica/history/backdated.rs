//! The documents and movements of a closed period that have changed since.

use std::collections::BTreeMap;

use chrono::{NaiveDateTime, Utc};
use onecdc_core::{Error, Kind, Metadata, Object, Result, Shape};
use serde::Serialize;
use sqlx::PgConnection;

use super::effect::{Effect, Terms, add_up};
use super::reader::{VersionReader, local, no_versions};
use super::search::{BackdatedEntry, Backdating, Search};
use crate::Replica;
use crate::failure::Explain;
use crate::replica::Time;
use crate::replica::versions::shortfalls::{Lack, Shortfall};

const UNKEPT: &str = "these keep no versions, and were not checked";
const UNPUBLISHED: &str = "these are no longer published, or are excluded, and were not checked";
const DROPPED: &str = "these were dropped, and have no table to check";
const UNLOADED: &str = "the replica lacks some of the period's entries of these, because of `since` \
                        or an unfinished first load, and sees only some changes of such entries";
const LOADED_LATER: &str = "the replica got some entries of these only after that time, and may not \
                            have seen their changes until then";
const UNFILLED: &str =
    "these await a load of a new column or section, in which no change counts until then";
const PARKED: &str = "these have open dead letters, whose changes are not stored";
const NO_EFFECT: &str =
    "the totals of these leave out the movements that were \"added or changed\"";

/// How a closed period has changed.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Backdated {
    /// In the objects that were checked, every change after this moment is here.
    pub since: Time,
    /// By date.
    pub entries: Vec<BackdatedEntry>,
    /// What they add up to, for each register among them.
    pub totals: BTreeMap<String, Effect>,
    /// What this answer does not cover, in sentences.
    pub limits: Vec<String>,
}

impl Replica {
    /// What was dated before `before`, and has changed after `since`, or else since versions began.
    ///
    /// Fails with [`Kind::Config`] if no versions are kept, or if it finds nothing while some do not
    /// go back to `since`.
    pub async fn backdated(
        &self,
        metadata: &Metadata,
        before: NaiveDateTime,
        since: Option<Time>,
    ) -> Result<Backdated> {
        let mut snapshot = self.snapshot().await?;
        let stored = self.stored_objects(&mut snapshot, metadata).await.explain()?;
        let parked = self.schema.scalar::<String>(
            "select distinct object from @.onecdc_dead_letters where closed_at is null",
        );
        let parked = parked.fetch_all(&mut *snapshot).await.explain()?;
        let (mut entries, mut youngest) = (Vec::new(), None);
        let mut limits = BTreeMap::<&str, Vec<String>>::new();
        for object in stored.iter().filter(|object| can_be_backdated(object)) {
            let mut note = |limit| limits.entry(limit).or_default().push(object.name.clone());
            let Some(reader) = VersionReader::open(&mut snapshot, &self.schema, object).await?
            else {
                note(UNKEPT);
                continue;
            };
            youngest = youngest.max(Some((reader.known_since, &object.name)));
            let open = Vec::from_iter(
                reader.shortfalls.iter().filter(|shortfall| shortfall.closed_at.is_none()),
            );
            let lacks_entries =
                |shortfall: &&Shortfall| matches!(shortfall.lack, Lack::Entries | Lack::History(_));
            if open.iter().any(lacks_entries) {
                note(UNLOADED);
            }
            let ends_later = |shortfall: &Shortfall| since.is_some() && shortfall.closed_at > since;
            if reader.shortfalls.iter().filter(lacks_entries).any(ends_later) {
                note(LOADED_LATER);
            }
            if !open.iter().all(lacks_entries) {
                note(UNFILLED);
            }
            if parked.contains(&object.name) {
                note(PARKED);
            }
            let since = since.unwrap_or_default().max(reader.known_since);
            let found = Search { reader, before, since }.run(&mut snapshot).await?;
            let is_unknown = |entry: &BackdatedEntry| entry.change == Backdating::AddedOrChanged;
            if object.shape == Shape::RecordSet && found.iter().any(is_unknown) {
                note(NO_EFFECT);
            }
            entries.extend(found);
        }
        let Some((known_since, object)) = youngest else {
            return Err(no_versions("no document or register keeps versions".to_owned()));
        };
        let kept = self.schema.rows::<(String, bool)>(
            "select object, bool_or(started_at is not null) from @.onecdc_versions
             where object ~ '^Document_|^[A-Za-z]+Register_' group by 1 order by 1",
        );
        for (name, is_kept) in kept.fetch_all(&mut *snapshot).await.explain()? {
            let limit = match metadata.object(&name) {
                None if is_kept => UNPUBLISHED,
                Some(it) if can_be_backdated(it) && stored.iter().all(|it| it.name != name) => {
                    DROPPED
                }
                _ => continue,
            };
            limits.entry(limit).or_default().push(name);
        }

        let sentence = |(limit, objects): (_, Vec<_>)| format!("{limit}: {}", objects.join(", "));
        let mut limits = Vec::from_iter(limits.into_iter().map(sentence));
        if since.is_some_and(|since| since < known_since) {
            let limit = format!(
                "the versions of {object} begin at {}, so earlier changes are not known",
                local(known_since)
            );
            if entries.is_empty() {
                return Err(Error::new(Kind::Config, limit).with_remedy("Ask since that time"));
            }
            limits.insert(0, limit);
        }
        if since > Some(Utc::now()) {
            limits.insert(0, "that time is in the future, so nothing has changed since".to_owned());
        }
        entries.sort_by(|a, b| (a.date, &a.key.parts).cmp(&(b.date, &b.key.parts)));
        let totals = totals(&mut snapshot, &entries).await?;
        Ok(Backdated { since: known_since.max(since.unwrap_or_default()), entries, totals, limits })
    }
}

fn can_be_backdated(object: &Object) -> bool {
    object.date.is_some() && (object.class() == "Document" || object.shape == Shape::RecordSet)
}

async fn totals(
    connection: &mut PgConnection,
    entries: &[BackdatedEntry],
) -> Result<BTreeMap<String, Effect>> {
    let mut terms = BTreeMap::<String, Terms>::new();
    for BackdatedEntry { key, effect, .. } in entries {
        for (resource, growth) in &effect.0 {
            let of_register = terms.entry(key.object.clone()).or_default();
            of_register.entry(resource.clone()).or_default().push(growth.to_string());
        }
    }
    let (registers, terms): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
    Ok(registers.into_iter().zip(add_up(connection, &terms).await?).collect())
}
