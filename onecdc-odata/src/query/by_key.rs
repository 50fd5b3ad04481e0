//! Reads entries whose keys are known: many in a request where a filter can name them.

use std::collections::BTreeSet;

use futures::FutureExt;
use onecdc_core::{Batch, Change, ColumnType, Error, Key, Kind, Page, Result, Value};
use uuid::Uuid;

use super::Query;
use super::gathering::{Gathering, MOST_FAILURES_WITH_NO_SUCCESS, is_entrys_fault};
use super::refusals::FILTER;
use super::segment::segment;
use crate::address::Resource;
use crate::failure::{NO_SUCH_ENTRY, is_forbidden_character, may_be_requests_fault};
use crate::memory::Listed;
use crate::{Filter, field};

/// Some servers take a filter by date, but none by key.
const KEY_FILTER: &str = "a filter by key";
/// An entry whose fields take several requests can change between them.
const MOST_READS: u32 = 3;
const MOST_FRUITLESS_FILTERS: u32 = 3;

impl Query {
    /// The inner error says that a filter cannot tell.
    pub(crate) async fn search(&self, key: &Key) -> Result<Result<Batch>> {
        let Some(filter) = self.key_filter(key) else { return Ok(Err(ignored_filter())) };
        let resource = self.by_filter(&[(key, filter)])?;
        let search = || async {
            // A server that ignores the filter must not send everything.
            let resource = self.at_most(resource.clone(), 2);
            match &self.read_keys(resource.clone()).await?[..] {
                [] => Ok(Ok(Batch::default())),
                [Listed::Key(only)] if only == key => self.read_entry(&resource).await.map(Ok),
                _ => Ok(Err(ignored_filter())),
            }
        };
        match self.adapting(|| search().boxed()).await {
            Err(error) if may_be_requests_fault(&error) => Ok(Err(error)),
            outcome => outcome,
        }
    }

    /// Tries for all that the query matches in one request, which is known to be a small one.
    pub(super) async fn gather_at_once(&self, gathering: &mut Gathering) -> Result<()> {
        if self.is_whole_register() || (self.filter.is_some() && self.refuses(FILTER)) {
            return Ok(());
        }
        match self.read(&self.unordered()?).await {
            Ok(batch) => gathering.add(batch),
            Err(error) if may_be_requests_fault(&error) => {
                tracing::debug!(%error, "reading by key")
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Adds the listed entries that `gathering` lacks, unless they are gone.
    pub(super) async fn gather(
        &self,
        listed: &[Listed],
        gathering: &mut Gathering,
        page: Page,
    ) -> Result<()> {
        let keys = lacking(listed, gathering);
        let has_failed = keys.len() > 1 && !self.gather_by_filter(&keys, gathering).await?;
        let before = gathering.entries.len();
        self.gather_one_by_one(listed, gathering, page).await?;
        let works_alone = gathering.entries.values().all(|change| change.object().is_some());
        if has_failed && gathering.entries.len() > before && works_alone {
            self.note(KEY_FILTER, true);
        }
        Ok(())
    }

    /// Those of these entries that filters by key bring.
    pub(crate) async fn read_by_filter(&self, keys: &[Key]) -> Result<Batch> {
        let mut gathering = Gathering::default();
        self.gather_by_filter(&Vec::from_iter(keys), &mut gathering).await?;
        Ok(gathering.into_batch(&Vec::from_iter(keys.iter().cloned().map(Listed::Key))))
    }

    /// `false` if it gave up, because several requests in a row brought nothing.
    async fn gather_by_filter(&self, keys: &[&Key], gathering: &mut Gathering) -> Result<bool> {
        let with_filter = |&key| Some((key, self.key_filter(key)?));
        let named: Vec<_> = keys.iter().filter_map(with_filter).collect();
        let mut rest = &named[..];
        let mut failures = 0;
        while !rest.is_empty() && !self.refuses(FILTER) && !self.refuses(KEY_FILTER) {
            let fits = |count: &usize| {
                self.by_filter(&rest[..*count])
                    .is_ok_and(|url| self.leaves_room_for_selection(&url))
            };
            let count = (2..=rest.len()).take_while(fits).last().unwrap_or(1);
            let (some, others) = rest.split_at(count);
            rest = others;
            match self.adapting(|| self.read_named(some).boxed()).await {
                Ok(batch) if batch.changes.is_empty() => failures += 1,
                Ok(batch) => {
                    failures = 0;
                    gathering.add(batch);
                }
                Err(error) if is_forbidden_character(&error) => {}
                Err(error) if may_be_requests_fault(&error) => failures += 1,
                Err(error) => return Err(error),
            }
            if failures == MOST_FRUITLESS_FILTERS {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a filter by key finds entries that exist, so that one that it misses is gone.
    pub(crate) async fn is_search_reliable(&self) -> Result<bool> {
        let some = match self.some_keys().await {
            Err(error) if may_be_requests_fault(&error) => return Ok(false),
            some => some?,
        };
        let Some(key) = some.iter().find(|key| self.key_filter(key).is_some()) else {
            return Ok(some.is_empty());
        };
        Ok(self.search(key).await?.is_ok_and(|found| !found.changes.is_empty()))
    }

    /// Reads these entries by one filter. One more is asked for, to show a server that ignores it.
    async fn read_named(&self, keys: &[(&Key, Filter)]) -> Result<Batch> {
        let resource = self.at_most(self.by_filter(keys)?, keys.len() + 1);
        let (sent, batch) = self.read_parts(&resource, &self.selected_parts(&resource)).await?;
        let is_asked_for = |sent: &Key| keys.iter().any(|(key, _)| *key == sent);
        if !sent.iter().filter_map(Listed::key).all(is_asked_for) {
            return Err(ignored_filter());
        }
        Ok(batch)
    }

    /// [`Query::gather`] with a request for each entry. One that 1C cannot send is parked.
    pub(super) async fn gather_one_by_one(
        &self,
        listed: &[Listed],
        gathering: &mut Gathering,
        page: Page,
    ) -> Result<()> {
        let mut failed = Vec::new();
        for key in lacking(listed, gathering) {
            let entry = self.entry(key)?;
            let outcome = match self.adapting(|| self.read_entry(&entry).boxed()).await {
                // A lock conflict looks the same as an entry's own fault, but it passes.
                Err(error) if error.kind() == Kind::Failed && page.has_failed => {
                    self.read_entry(&entry).await
                }
                outcome => outcome,
            };
            match outcome {
                Ok(mut batch) => {
                    // 1C may answer a key that it does not know with an empty set.
                    batch
                        .changes
                        .retain(|own| !matches!(own, Change::Put(set) if set.rows[0].is_empty()));
                    gathering.mismatches.extend(batch.mismatches);
                    gathering.entries.extend(batch.changes.pop().map(|change| (key.id(), change)));
                }
                Err(error) if error.code() == Some(NO_SUCH_ENTRY) => {}
                // The web server's own 404 can also mean that it dislikes the URL.
                Err(error) if (error.status(), error.code()) == (Some(404), None) => {
                    match self.search(key).await? {
                        Ok(batch) => gathering.add(batch),
                        Err(_) => failed.push((key, error)),
                    }
                }
                Err(error) if is_forbidden_character(&error) => gathering.park(key, &error),
                Err(error) if is_entrys_fault(&error, page) => failed.push((key, error)),
                Err(error) => return Err(error),
            }
            if failed.len() >= MOST_FAILURES_WITH_NO_SUCCESS && gathering.entries.is_empty() {
                return Err(failed.swap_remove(0).1);
            }
        }
        let has_success = gathering.entries.values().any(|change| change.object().is_some());
        if !failed.is_empty() && !has_success && self.fails_on_every_entry(&failed).await? {
            return Err(failed.swap_remove(0).1);
        }
        for (key, error) in failed {
            gathering.park(key, &error);
        }
        Ok(())
    }

    /// Whether the fault is the object's. A page may hold only the entries that have `failed`, so
    /// others are tried.
    async fn fails_on_every_entry(&self, failed: &[(&Key, Error)]) -> Result<bool> {
        let mut others = match self.some_keys().await {
            Err(error) if is_forbidden_character(&error) => BTreeSet::new(),
            outcome => outcome?,
        };
        failed.iter().for_each(|(key, _)| _ = others.remove(*key));
        let mut failures = failed.len();
        for key in others.iter().take(MOST_FAILURES_WITH_NO_SUCCESS) {
            match self.read_entry(&self.entry(key)?).await {
                Ok(_) => return Ok(false),
                Err(error) if is_forbidden_character(&error) || error.status() == Some(404) => {}
                Err(error) if may_be_requests_fault(&error) => failures += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(failures > 1)
    }

    pub(crate) fn entry(&self, key: &Key) -> Result<Resource> {
        Ok(Resource::new(&segment(&self.object, key)?))
    }

    pub(crate) async fn read_entry(&self, entry: &Resource) -> Result<Batch> {
        for _ in 0..MOST_READS {
            let batch = self.read(entry).await?;
            if !batch.changes.is_empty() {
                return Ok(batch);
            }
        }
        Err(Error::new(Kind::Failed, "an entry keeps changing while its fields are read"))
    }

    /// A record set has its recorder as a field of its own, so this needs no lambda.
    fn by_filter(&self, keys: &[(&Key, Filter)]) -> Result<Resource> {
        let filter = Filter::any_of(keys.iter().map(|(_, filter)| filter.clone()));
        let filter = filter.render(self.object.table(), "")?;
        Ok(self.path.clone().with(FILTER, filter))
    }

    /// `None` if a filter cannot name it, as when it holds a reference of an unpublished type.
    fn key_filter(&self, key: &Key) -> Option<Filter> {
        let values = key.values(&self.object).ok()?;
        let pairs: Vec<_> = self.object.key_columns().zip(values).collect();
        let value_of =
            |name: &str| pairs.iter().find(|(own, _)| own.name == name).map(|(_, value)| value);
        let mut terms = Vec::new();
        for (column, value) in &pairs {
            if column.name.strip_suffix("_Type").and_then(value_of).is_some() {
                continue;
            }
            terms.push(match value_of(&format!("{}_Type", column.name)).and_then(Value::as_text) {
                Some(object) if object.contains('_') && !object.contains('.') => {
                    field(&column.name).refers_to(object, Uuid::try_parse(&value.to_string()).ok()?)
                }
                Some(_) => return None,
                None if column.kind == ColumnType::Json => return None,
                None => field(&column.name).eq(value.clone()),
            });
        }
        terms.into_iter().reduce(Filter::and)
    }
}

fn ignored_filter() -> Error {
    Error::new(Kind::Rejected, "the server ignores $filter")
        .with_remedy("Check that the web server or proxy passes the query on unchanged")
}

fn lacking<'a>(listed: &'a [Listed], gathering: &Gathering) -> Vec<&'a Key> {
    let keys = listed.iter().filter_map(Listed::key);
    keys.filter(|key| !gathering.entries.contains_key(&key.id())).collect()
}
