//! Pages for a server that cannot make them: all the keys are listed, and entries are read by key.

use std::collections::BTreeSet;

use futures::FutureExt;
use onecdc_core::{Change, Entry, Error, Key, Kind, Page, Pager, Paging, Result, Turn};

use super::Query;
use super::gathering::{Contents, Gathering};
use super::refusals::SKIP;
use crate::memory::{KeyList, Listed};

const KEYS_PER_PAGE: u64 = 10_000;
/// Replies that are cut short and come in a random order miss a third of the keys in each pass.
const MOST_PASSES: u64 = 30;
/// The share of keys that any pass of several replies is taken to miss, as deletions shift them.
const LEAST_MISSED_SHARE: f64 = 0.01;
/// The chance of a missed key at which passes end.
const NEGLIGIBLE: f64 = 1e-4;

/// One reading of all the keys, from a server that gives them in no order.
#[derive(Default)]
struct Pass {
    keys: BTreeSet<Key>,
    unreadable: Vec<Listed>,
    replies: u64,
    /// How many rows there are, by 1C's count or by where the replies ended.
    expected: u64,
}

impl Query {
    pub(super) async fn page_by_key_list(
        &self,
        page: Page,
        list: &mut KeyList,
    ) -> Result<Contents> {
        let list = match list {
            Some(list) if page.skip > 0 => list,
            _ => list.insert(self.list_keys().await?),
        };
        let start = usize::try_from(page.skip).unwrap_or(usize::MAX).min(list.len());
        let top = usize::try_from(page.top).unwrap_or(usize::MAX);
        let mut gathering = Gathering::default();
        if start == 0 && (2..=top).contains(&list.len()) {
            self.gather_at_once(&mut gathering).await?;
        }
        // Entries that are gone leave the list, so that places in it are places in pages.
        let mut end = start;
        while end - start < top && end < list.len() {
            let more = end..start.saturating_add(top).min(list.len());
            self.gather(&list[more.clone()], &mut gathering, page).await?;
            let is_there = |listed: &&Listed| {
                listed.key().is_none_or(|key| gathering.entries.contains_key(&key.id()))
            };
            let found: Vec<_> = list[more.clone()].iter().filter(is_there).cloned().collect();
            end += found.len();
            list.splice(more, found);
        }
        let paging = Paging::ByKeyList { is_last: end == list.len() };
        Ok(Contents::Gathered(gathering.into_batch(&list[start..end]), paging))
    }

    /// In the order of keys, which every process finds the same.
    pub(super) async fn list_keys(&self) -> Result<Vec<Listed>> {
        let rows = self.own_rows();
        let (mut keys, mut unreadable) = (BTreeSet::new(), Vec::new());
        let mut add = |listed| match listed {
            Listed::Key(key) => _ = keys.insert(self.entry_of_row(&rows, &key)),
            Listed::Unreadable(mut letter) => {
                letter.key = self.no_key();
                unreadable.push(Listed::Unreadable(letter));
            }
        };
        if !rows.list_by_pages(&mut add).await? {
            rows.adapting(|| rows.list_in_no_order().boxed()).await?.into_iter().for_each(add);
        }
        Ok(keys.into_iter().map(Listed::Key).chain(unreadable).collect())
    }

    /// Tells whether the server could page to the end.
    async fn list_by_pages(&self, add: &mut (dyn FnMut(Listed) + Send)) -> Result<bool> {
        let (mut pager, object) = (Pager::default(), self.key_object());
        loop {
            let skip = pager.skip();
            let slice = || async move {
                match self.can_be_paged() {
                    true => self.list_slice(skip, KEYS_PER_PAGE).await.map(Some),
                    false => Ok(None),
                }
            };
            let Some(slice) = self.adapting(|| slice().boxed()).await? else { return Ok(false) };
            let change = |listed: &Listed| match listed {
                Listed::Key(key) => {
                    Change::Put(Entry::new(object.clone(), key.clone(), Vec::new()))
                }
                Listed::Unreadable(letter) => Change::Park(*letter.clone()),
            };
            let page: Vec<_> = slice.iter().map(change).collect();
            match pager.follow(&page, Paging::ByServer, page.len() as u64 >= KEYS_PER_PAGE)? {
                Turn::Next(first_new) => slice.into_iter().skip(first_new).for_each(&mut *add),
                Turn::Last(first_new) => {
                    slice.into_iter().skip(first_new).for_each(add);
                    return Ok(true);
                }
                Turn::Shifted => {}
            }
        }
    }

    /// One reply has all the keys, unless the server cuts it short. Replies with no order can then
    /// repeat some keys and miss others, so they are read again and again. As many keys as there
    /// are rows prove little, because some of them may have been deleted since they came.
    async fn list_in_no_order(&self) -> Result<Vec<Listed>> {
        let (mut keys, mut expected, mut first_expected) = (BTreeSet::new(), 0, None);
        let (mut missed_share, mut is_steady) = (1.0, true);
        for number in 1..=MOST_PASSES {
            let (pass, known) = (self.pass().await?, keys.len());
            let seen = (pass.keys.len() + pass.unreadable.len()) as u64;
            expected = pass.expected;
            keys.extend(pass.keys);
            let found = (keys.len() + pass.unreadable.len()) as u64;
            is_steady &= *first_expected.get_or_insert(expected) == expected && found <= expected;
            missed_share *= (1.0 - seen as f64 / expected.max(1) as f64).max(LEAST_MISSED_SHARE);
            let is_whole = (seen >= expected && (pass.replies <= 1 || keys.len() == known))
                || missed_share * (expected as f64) < NEGLIGIBLE
                || (is_steady && number == MOST_PASSES);
            if found >= expected && is_whole {
                return Ok(keys.into_iter().map(Listed::Key).chain(pass.unreadable).collect());
            } else if found < expected && keys.len() == known && self.refuses(SKIP) {
                break;
            }
        }
        let message = match keys.len() as u64 {
            listed if listed < expected => {
                format!("1C has {expected} rows, but lists only {listed} of them")
            }
            _ => format!("1C has {expected} rows, and they change faster than it lists them"),
        };
        Err(Error::new(Kind::Failed, message).with_remedy(
            "The server cuts its replies short and cannot page. Lift the limit on replies in the \
             web server or proxy",
        ))
    }

    async fn pass(&self) -> Result<Pass> {
        let (mut pass, mut rows, mut last_reply) = (Pass::default(), 0, Vec::new());
        let count = self.count_if_able().await?;
        pass.expected = loop {
            let rest = self.unordered()?.skip(rows);
            let reply = self.read_keys(rest).await?;
            let sent: Vec<_> = reply.iter().filter_map(Listed::key).cloned().collect();
            if reply.is_empty() {
                break rows;
            } else if rows > 0 && sent == last_reply {
                // `$skip` is ignored.
                break count.unwrap_or(rows);
            }
            rows += reply.len() as u64;
            pass.replies += 1;
            pass.keys.extend(sent.iter().cloned());
            pass.unreadable.extend(reply.into_iter().filter(|listed| listed.key().is_none()));
            if count == Some(rows) || self.refuses(SKIP) {
                break count.unwrap_or(rows);
            } else if rows > MOST_PASSES * pass.keys.len() as u64 {
                break rows;
            }
            last_reply = sent;
        };
        Ok(pass)
    }
}
