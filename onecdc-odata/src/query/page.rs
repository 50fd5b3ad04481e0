//! One page of entries: in one request where 1C allows it, and gathered from several where not.

use futures::{FutureExt, TryStreamExt};
use onecdc_core::{Batch, Change, Error, Metadata, Page, Paging, Result, Shape};

use super::gathering::{
    Contents, Gathering, MOST_FAILURES_WITH_NO_SUCCESS, is_entrys_fault, unsendable,
};
use super::refusals::{FILTER, ORDER, SELECT, SKIP, TOP};
use super::selection::Part;
use super::{DEFAULT_PAGE_ENTRIES, Query};
use crate::address::Resource;
use crate::atom::Subject;
use crate::failure::is_forbidden_character;
use crate::memory::{KeyList, Listed};
use crate::reply::AtomReply;

impl Query {
    pub(crate) async fn page(&self, page: Page, list: &mut KeyList) -> Result<Contents> {
        let by_server = self.adapting(|| self.page_by_server(page).boxed()).await;
        match by_server {
            Ok(Some(contents)) => Ok(contents),
            Ok(None) => self.page_by_key_list(page, list).await,
            Err(error) if is_entrys_fault(&error, page) && !self.is_outage(&error) => {
                self.page_around_faults(page, error).await
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn can_be_paged(&self) -> bool {
        let needs = if self.object.shape == Shape::RecordSet { FILTER } else { ORDER };
        !self.is_whole_register() && ![TOP, SKIP, needs].iter().any(|option| self.refuses(option))
    }

    pub(super) fn slice(&self, skip: u64, top: u64) -> Result<Resource> {
        Ok(self.listing()?.with(TOP, top).skip(skip))
    }

    async fn page_by_server(&self, page: Page) -> Result<Option<Contents>> {
        if !self.can_be_paged() {
            return Ok(None);
        }
        // A listing's long pages are meant for a few fields. A short one is taken as cut short.
        let is_too_wide = self.is_listing && self.lacks_its_selection();
        let top = if is_too_wide { page.top.min(DEFAULT_PAGE_ENTRIES) } else { page.top };
        let slice = self.slice(page.skip, top)?;
        let parts = self.selected_parts(&slice);
        if parts.len() <= 1 {
            return Ok(Some(Contents::Reply(self.send_part(&slice, parts.first()).await?)));
        }
        let (listed, batch) = self.read_parts(&slice, &parts).await?;
        let mut gathering = Gathering::default();
        gathering.add(batch);
        self.gather_one_by_one(&listed, &mut gathering, page).await?;
        Ok(Some(Contents::Gathered(gathering.into_batch(&listed), Paging::ByServer)))
    }

    /// One entry that 1C cannot send fails every reply that holds it. So the page is halved until
    /// the rest has come. Its keys are listed first: the halves share no snapshot, and could miss one.
    async fn page_around_faults(&self, page: Page, cause: Error) -> Result<Contents> {
        let listed = self.adapting(|| self.list_slice(page.skip, page.top).boxed()).await?;
        let mut gathering = Gathering::default();
        let (mut slices, mut failures) = (halves(page.skip, listed.len() as u64), 0);
        while let Some((skip, top)) = slices.pop() {
            match self.read(&self.slice(skip, top)?).await {
                Ok(batch) => gathering.add(batch),
                Err(error) if is_entrys_fault(&error, page) => {
                    failures += usize::from(top == 1 && !is_forbidden_character(&error));
                    if failures >= MOST_FAILURES_WITH_NO_SUCCESS && gathering.entries.is_empty() {
                        return Err(cause);
                    }
                    slices.extend(halves(skip, top));
                }
                Err(error) => return Err(error),
            }
        }
        self.gather_one_by_one(&listed, &mut gathering, page).await?;
        Ok(Contents::Gathered(gathering.into_batch(&listed), Paging::ByServer))
    }

    /// The keys of one page. A key that 1C cannot send leaves only its place.
    pub(super) async fn list_slice(&self, skip: u64, top: u64) -> Result<Vec<Listed>> {
        let (mut listed, mut slices) = (Vec::new(), vec![(skip, top)]);
        while let Some((skip, top)) = slices.pop() {
            match self.read_keys(self.slice(skip, top)?).await {
                Ok(keys) => {
                    // After a reply that was cut short, later places would leave a hole.
                    let is_short = (keys.len() as u64) < top;
                    listed.extend(keys);
                    if is_short {
                        break;
                    }
                }
                Err(error) if is_forbidden_character(&error) && top == 1 => {
                    listed.push(Listed::Unreadable(unsendable(self.no_key(), &error).into()));
                }
                Err(error) if is_forbidden_character(&error) => slices.extend(halves(skip, top)),
                Err(error) => return Err(error),
            }
        }
        Ok(listed)
    }

    /// The wanted fields of what `resource` names. An entry that changes between the requests for
    /// its fields is left out.
    pub(super) async fn read(&self, resource: &Resource) -> Result<Batch> {
        Ok(self.read_parts(resource, &self.selected_parts(resource)).await?.1)
    }

    /// Also gives what the first request listed.
    pub(super) async fn read_parts(
        &self,
        resource: &Resource,
        parts: &[Part],
    ) -> Result<(Vec<Listed>, Batch)> {
        let mut batch = self.decode(&self.send_part(resource, parts.first()).await?).await?;
        let listed = batch.changes.iter().map(Listed::of).collect();
        for (at, part) in parts.iter().enumerate().skip(1) {
            let mut more = Gathering::default();
            more.add(self.decode(&self.send_part(resource, Some(part)).await?).await?);
            let join = |change: Change| {
                let more = more.entries.remove(&change.id())?;
                part.join(&parts[..at], change, more)
            };
            batch.changes = batch.changes.into_iter().filter_map(join).collect();
            batch.mismatches.extend(more.mismatches);
        }
        Ok((listed, batch))
    }

    pub(super) async fn send_part(
        &self,
        resource: &Resource,
        part: Option<&Part>,
    ) -> Result<AtomReply> {
        let reply = self.send(resource.clone().with_some(SELECT, part.map(Part::text))).await?;
        Ok(reply.partial(part.is_some()))
    }

    pub(super) async fn decode(&self, reply: &AtomReply) -> Result<Batch> {
        let subject = match self.is_for_replica {
            true => {
                Subject::Any(Metadata::new(self.object.version, [(*self.object).clone()]).into())
            }
            false => Subject::Only(self.object()?),
        };
        let (mut whole, mut batches) = (Batch::default(), reply.decode(subject));
        while let Some(batch) = batches.try_next().await? {
            // A listed row is never stored, and its XML is far larger than its few values.
            whole.changes.extend(batch.changes.into_iter().map(|change| match change {
                Change::Put(_) if self.is_listing => change.without_evidence(),
                change => change,
            }));
            whole.mismatches.extend(batch.mismatches);
        }
        Ok(whole)
    }
}

/// The second half first, for a stack. None of a single entry.
fn halves(skip: u64, top: u64) -> Vec<(u64, u64)> {
    if top < 2 { Vec::new() } else { vec![(skip + top / 2, top - top / 2), (skip, top / 2)] }
}
