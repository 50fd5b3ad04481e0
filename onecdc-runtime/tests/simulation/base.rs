//! A model of 1C: one object, and two nodes with their registrations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{Days, Local, NaiveDateTime};
use futures::stream::{self, BoxStream, StreamExt};
use onecdc_core::{
    Batch, Change, Column, ColumnType, Entry, Key, MessageNo, Metadata, Node, Object, Page, Period,
    Reply, Result, Row, Shape, Table, Value, Version,
};
use uuid::Uuid;

pub(crate) const ENTRIES: u8 = 16;
pub(crate) const OBJECT: &str = "Document_Заказ";
pub(crate) const ENTRY_BYTES: usize = 100;

/// What a real server may do either way.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Habits {
    earlier_numbers_return: bool,
    earlier_numbers_restamped: bool,
    received_no_can_fall: bool,
    counts: bool,
    has_dates: bool,
}

pub(crate) struct Base {
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) entries: BTreeMap<u8, Item>,
    pub(crate) ever_deleted: BTreeSet<u8>,
    habits: Habits,
    nodes: [Registrations; 2],
    writes: i64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Item {
    pub(crate) version: i64,
    name: u8,
    date: NaiveDateTime,
}

#[derive(Default)]
struct Registrations {
    numbers: BTreeMap<u8, Option<MessageNo>>,
    received: MessageNo,
}

struct Changes(Vec<Change>);

impl Habits {
    pub(crate) fn new(switches: [bool; 5]) -> Self {
        let [
            earlier_numbers_return,
            earlier_numbers_restamped,
            received_no_can_fall,
            counts,
            has_dates,
        ] = switches;
        Self {
            earlier_numbers_return,
            earlier_numbers_restamped,
            received_no_can_fall,
            counts,
            has_dates,
        }
    }
}

pub(crate) fn day(days_ago: u8) -> NaiveDateTime {
    (Local::now().date_naive() - Days::new(days_ago.into())).into()
}

/// The entry and the version in a stored row.
pub(crate) fn read(row: &Row) -> (u8, i64) {
    (entry_of(&row.values[0].to_string()), row.values[1].to_string().parse().unwrap())
}

fn entry_of(guid: &str) -> u8 {
    Uuid::parse_str(guid).unwrap().as_u128() as u8
}

impl Base {
    pub(crate) fn new(habits: Habits) -> Self {
        let columns = [
            Column::new("Ref_Key", ColumnType::Uuid),
            Column::new("Версия", ColumnType::Int64),
            Column::new("Date", ColumnType::DateTime),
        ];
        let mut object =
            Object::new(Shape::Item, Table::new(OBJECT, columns.into(), vec![0], vec![0]));
        object.date = habits.has_dates.then_some(2);
        let metadata = Arc::new(Metadata::new(Version::default(), [object]));
        let (entries, ever_deleted, nodes) = Default::default();
        Self { metadata, entries, ever_deleted, habits, nodes, writes: 0 }
    }

    pub(crate) fn object(&self) -> &Arc<Object> {
        &self.metadata.objects()[0]
    }

    pub(crate) fn put(&mut self, entry: u8, name: u8, days_ago: u8, nodes: u8) {
        self.writes += 1;
        self.entries.insert(entry, Item { version: self.writes, name, date: day(days_ago) });
        self.register(entry, nodes);
    }

    pub(crate) fn delete(&mut self, entry: u8, nodes: u8) {
        if self.entries.remove(&entry).is_some() {
            self.ever_deleted.insert(entry);
            self.register(entry, nodes);
        }
    }

    pub(crate) fn node(&self, key: Uuid) -> Node {
        let mut node = Node::new("План", key);
        node.received_no = self.nodes[key.as_u128() as usize].received;
        node
    }

    pub(crate) fn select(&mut self, node: Uuid, no: MessageNo) -> Arc<dyn Reply> {
        let mut selected = Vec::new();
        for (entry, number) in &mut self.nodes[node.as_u128() as usize].numbers {
            let is_earlier = number.is_some_and(|number| number < no);
            if is_earlier && !self.habits.earlier_numbers_return {
                continue;
            }
            if number.is_none() || (is_earlier && self.habits.earlier_numbers_restamped) {
                *number = Some(no);
            }
            selected.push(*entry);
        }
        self.reply(selected)
    }

    pub(crate) fn acknowledge(&mut self, node: Uuid, no: MessageNo) {
        let node = &mut self.nodes[node.as_u128() as usize];
        node.numbers.retain(|_, number| number.is_none_or(|number| number > no));
        node.received = if self.habits.received_no_can_fall { no } else { no.max(node.received) };
    }

    pub(crate) fn count(&self, period: Period) -> Option<u64> {
        self.habits.counts.then(|| self.within(period).len() as u64)
    }

    pub(crate) fn page(&self, Page { period, skip, top, .. }: Page) -> Arc<dyn Reply> {
        self.reply(self.within(period).into_iter().skip(skip as usize).take(top as usize))
    }

    pub(crate) fn look_up(&self, key: &Key) -> Option<Arc<dyn Reply>> {
        let entry = entry_of(&key.parts[0]);
        self.entries.contains_key(&entry).then(|| self.reply([entry]))
    }

    fn register(&mut self, entry: u8, nodes: u8) {
        for node in (0..2).filter(|node| nodes >> node & 1 == 1) {
            self.nodes[node].numbers.insert(entry, None);
        }
    }

    /// In the order of names, so that a rename moves an entry between pages.
    fn within(&self, period: Period) -> Vec<u8> {
        let mut entries: Vec<_> = self.entries.keys().copied().collect();
        entries.retain(|entry| period.contains(self.entries[entry].date));
        entries.sort_by_key(|entry| self.entries[entry].name);
        entries
    }

    fn reply(&self, entries: impl IntoIterator<Item = u8>) -> Arc<dyn Reply> {
        Arc::new(Changes(entries.into_iter().map(|entry| self.change(entry)).collect()))
    }

    fn change(&self, entry: u8) -> Change {
        let (object, guid) = (self.object().clone(), Value::from(Uuid::from_u128(entry.into())));
        let key = Key::new(&object, [&guid]);
        let Some(item) = self.entries.get(&entry) else { return Change::Delete(object, key) };
        let values = vec![guid, item.version.into(), item.date.into()];
        let mut entry = Entry::new(object, key, vec![vec![Row { values, is_flagged: false }]]);
        entry.evidence = Bytes::from_static(&[0; ENTRY_BYTES]);
        Change::Put(entry)
    }
}

#[async_trait]
impl Reply for Changes {
    fn changes(&self, _: Arc<Metadata>) -> BoxStream<'static, Result<Batch>> {
        stream::iter(self.0.clone()).map(|change| Ok(vec![change].into())).boxed()
    }

    async fn size(&self) -> Result<u64> {
        Ok((self.0.len() * ENTRY_BYTES) as u64)
    }
}
