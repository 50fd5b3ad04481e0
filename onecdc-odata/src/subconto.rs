//! The analytics of accounting postings, which 1C sends only through a virtual table.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{NaiveDateTime, TimeDelta};
use futures::stream::{BoxStream, StreamExt, TryStreamExt};
use onecdc_core::{
    Batch, Change, Column, ColumnType, Entry, EntryId, Key, Metadata, Object, Result, Row, Shape,
    Table, Value,
};
use serde_json::{Map, json};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::failure::is_forbidden_character;
use crate::query::is_cut_short;
use crate::reply::changes_in;
use crate::{Client, Query, field};

const FUNCTION: &str = "RecordsWithExtDimensions";
const FORBIDDEN: &str = "a value holds a character that XML forbids. Remove the character in 1C";
const KIND_NAME: &str = "PredefinedDataName";
/// An update of the configuration can rename a kind, and only one process may see its entry change.
const KIND_NAME_LASTS: Duration = Duration::from_secs(3600);
/// With more, they are forgotten before the next batch. Each takes about 500 bytes.
const MOST_KEPT_POSTINGS: usize = 200_000;

/// Reads the subconto for the postings of one reply.
struct Reader {
    client: Client,
    metadata: Arc<Metadata>,
    fetched: Fetched,
}

/// What has been read for one reply. At a month's close, batch after batch wants the same second.
#[derive(Default)]
struct Fetched {
    /// For each register and way of reading.
    periods: HashMap<(String, Reading), Vec<RangeInclusive<NaiveDateTime>>>,
    /// For each posting, a value for each side, or why it cannot be read.
    postings: HashMap<EntryId, Result<Vec<Value>, String>>,
    /// Why the postings of a register's second cannot be read.
    failures: BTreeMap<(String, NaiveDateTime), String>,
}

/// A reply that lacks a posting may have been cut short. Finding out costs 1C as much again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    OneReply,
    Whole,
}

/// Adds the subconto of postings, if the client is to.
pub(crate) fn with_subconto(
    client: &Client,
    batches: BoxStream<'static, Result<Batch>>,
    metadata: Arc<Metadata>,
) -> BoxStream<'static, Result<Batch>> {
    if !client.0.has_subconto {
        return batches;
    }
    let reader = Reader { client: client.clone(), metadata, fetched: Fetched::default() };
    let reader = Arc::new(Mutex::new(reader));
    let fill = move |mut batch: Batch| {
        let reader = reader.clone();
        async move { reader.lock().await.fill(&mut batch.changes).await.map(|()| batch) }
    };
    batches.and_then(fill).boxed()
}

/// Gives an accounting register a column for each side of its postings.
pub(crate) fn add_columns(object: &mut Object) {
    for side in sides(object) {
        let mut column = Column::new(&format!("ExtDimensions{side}"), ColumnType::Json);
        column.is_derived = true;
        object.tables[0].columns.push(column);
    }
}

/// A register without correspondence has one side, which has no name.
fn sides(object: &Object) -> Vec<&'static str> {
    let postings = object.virtual_tables.iter().find(|table| table.name == FUNCTION);
    let has = |side: &&str| postings.is_some_and(|t| t.position(&kind_column(side, 1)).is_some());
    ["Dr", "Cr", ""].into_iter().filter(has).collect()
}

fn kind_column(side: &str, slot: usize) -> String {
    format!("ExtDimensionType{side}{slot}_Key")
}

/// Only the key and the subconto, so that a flaw in another field of a posting does not matter.
fn postings_of(register: &Object, declared: &Table) -> Arc<Object> {
    let own = register.table();
    let mut columns: Vec<_> = own.key.iter().map(|&at| own.columns[at].clone()).collect();
    let key = Vec::from_iter(0..columns.len());
    columns.extend(declared.columns.iter().filter(|c| c.name.starts_with("ExtDimension")).cloned());
    Arc::new(Object::new(Shape::Record, Table::new(&declared.name, columns, key.clone(), key)))
}

fn posting_id(register: &Object, row: &Row) -> EntryId {
    Key::new(register, &row.project(&register.table().key)).id()
}

/// The seconds of `period` that have postings among `changes`, in order.
fn moments(
    changes: &[Change],
    register: &Object,
    period: &RangeInclusive<NaiveDateTime>,
) -> Vec<NaiveDateTime> {
    let rows = changes.iter().flat_map(|change| match change {
        Change::Put(entry) if entry.object.name == register.name => &entry.rows[0][..],
        _ => &[],
    });
    let moments = rows.filter_map(|row| row.values[register.date?].as_date_time());
    moments.filter(|at| period.contains(at)).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Fetched {
    /// For each register and day, from the first posting that has not been read to the last. A second
    /// that cannot be read divides the day, because it fails any request that includes it.
    fn lacking(
        &self,
        changes: &[Change],
        reading: Reading,
    ) -> Vec<(Arc<Object>, RangeInclusive<NaiveDateTime>)> {
        let mut days = BTreeMap::new();
        for change in changes {
            let Change::Put(Entry { object, rows, .. }) = change else { continue };
            let Some(date) = object.date.filter(|_| !sides(object).is_empty()) else { continue };
            let periods = self.periods.get(&(object.name.clone(), reading));
            let periods = periods.map_or(&[][..], Vec::as_slice);
            let is_unread = |row: &&Row| !self.postings.contains_key(&posting_id(object, row));
            let moments =
                rows[0].iter().filter(is_unread).filter_map(|row| row.values[date].as_date_time());
            for at in moments.filter(|at| !periods.iter().rev().any(|period| period.contains(at))) {
                let second = (object.name.clone(), at);
                let last_failure = self.failures.range(..=&second).next_back().map(|it| it.0);
                if last_failure == Some(&second) {
                    continue;
                }
                let day = days.entry((&object.name, at.date(), last_failure));
                let day = day.or_insert((object.clone(), at..=at));
                day.1 = at.min(*day.1.start())..=at.max(*day.1.end());
            }
        }
        days.into_values().collect()
    }

    /// A posting that 1C no longer lists keeps no subconto: a later packet brings its change.
    fn complete(&self, Entry { object, rows, .. }: &mut Entry) -> Result<(), String> {
        let table = object.table();
        let column = |side| table.position(&format!("ExtDimensions{side}"));
        let columns: Vec<_> = sides(object).into_iter().filter_map(column).collect();
        for row in rows[0].iter_mut().filter(|_| !columns.is_empty()) {
            let moment = object.date.and_then(|date| row.values[date].as_date_time());
            let failure = moment.and_then(|at| self.failures.get(&(object.name.clone(), at)));
            let values = match (self.postings.get(&posting_id(object, row)), failure) {
                (None, Some(cause)) => return Err(cause.clone()),
                (values, _) => values.cloned().transpose()?.unwrap_or_default(),
            };
            columns.iter().zip(values).for_each(|(&column, value)| row.values[column] = value);
        }
        Ok(())
    }
}

impl Reader {
    /// Sets the subconto columns of the postings among `changes`, or parks their entries.
    async fn fill(&mut self, changes: &mut [Change]) -> Result<()> {
        if self.fetched.postings.len() > MOST_KEPT_POSTINGS {
            self.fetched.postings.clear();
            self.fetched.periods.clear();
        }
        self.note_renamed_kinds(changes).await;
        for reading in [Reading::OneReply, Reading::Whole] {
            let mut lacking = self.fetched.lacking(changes, reading);
            while let Some((register, period)) = lacking.pop() {
                let error = match self.fetch(&register, period.clone(), reading).await {
                    Ok(()) => continue,
                    Err(error) if is_forbidden_character(&error) || is_cut_short(&error) => error,
                    Err(error) => return Err(error),
                };
                // Narrower periods leave the fault to the postings of one second.
                match &moments(changes, &register, &period)[..] {
                    [] => {}
                    &[at] if period.start() == period.end() => {
                        let cause = if is_cut_short(&error) { error.message() } else { FORBIDDEN };
                        let cause = format!("the subconto of {at} cannot be read: {cause}");
                        self.fetched.failures.insert((register.name.clone(), at), cause);
                    }
                    moments => {
                        let halves = moments.chunks(moments.len().div_ceil(2));
                        lacking.extend(
                            halves.map(|half| (register.clone(), half[0]..=half[half.len() - 1])),
                        );
                    }
                }
            }
        }
        for change in changes {
            if let Change::Put(entry) = change
                && let Err(cause) = self.fetched.complete(entry)
            {
                *change = Change::Park(change.to_dead_letter(&cause));
            }
        }
        Ok(())
    }

    async fn note_renamed_kinds(&self, changes: &[Change]) {
        for change in changes {
            if let Change::Put(entry) = change
                && entry.object.class() == "ChartOfCharacteristicTypes"
                && let Some(Value::Uuid(kind)) = entry.get("Ref_Key")
                && let Some(name) = entry.get(KIND_NAME)
                && let Some(known) = self.client.0.kind_names.lock().await.get_mut(kind)
            {
                known.0 = name.as_text().map_or_else(|| kind.to_string(), str::to_owned);
            }
        }
    }

    /// Filters by recorder and `$skip` are unreliable on this table, so it is read by period.
    async fn fetch(
        &mut self,
        register: &Arc<Object>,
        period: RangeInclusive<NaiveDateTime>,
        reading: Reading,
    ) -> Result<()> {
        // Whether `EndPeriod` itself is included is not documented.
        let query = Query::of_virtual_table(&self.client, register, FUNCTION)?
            .parameter("StartPeriod", *period.start())
            .parameter("EndPeriod", *period.end() + TimeDelta::seconds(1));
        let declared = query.object()?;
        let subject = postings_of(register, declared.table());
        let names = subject.table().columns.iter().filter(|column| !column.is_derived);
        let query = query.select(
            names.map(|own| &own.name).filter(|name| declared.table().position(name).is_some()),
        );
        let batches = match reading {
            Reading::OneReply => query.first_reply().await?.batches_of(subject),
            Reading::Whole => query.computed(subject).await?,
        };
        let mut postings = changes_in(batches);
        while let Some(posting) = postings.try_next().await? {
            let mut values = Vec::new();
            if let Change::Put(posting) = &posting {
                for side in sides(register) {
                    values.push(self.analytics(posting, side).await?);
                }
            }
            let key = Key { object: register.name.clone(), parts: posting.key().parts.clone() };
            let analytics =
                if let Change::Park(letter) = posting { Err(letter.cause) } else { Ok(values) };
            self.fetched.postings.insert(key.id(), analytics);
        }
        self.fetched.periods.entry((register.name.clone(), reading)).or_default().push(period);
        Ok(())
    }

    async fn analytics(&self, posting: &Entry, side: &str) -> Result<Value> {
        let text = |name: String| posting.get(&name).filter(|v| !v.is_null()).map(Value::to_string);
        let mut analytics = Map::new();
        for (slot, kind) in (1..).map_while(|at| Some((at, posting.get(&kind_column(side, at))?))) {
            if let Value::Uuid(kind) = kind {
                let name = format!("ExtDimension{side}{slot}");
                let value = text(name.clone()).or_else(|| text(format!("{name}_Key")));
                let entry = json!({ "value": value, "type": text(format!("{name}_Type")) });
                analytics.insert(self.kind_name(*kind).await?, entry);
            }
        }
        Ok(Value::json(&analytics.into()))
    }

    /// A kind's predefined name, or else its GUID.
    async fn kind_name(&self, kind: Uuid) -> Result<String> {
        let mut kinds = self.client.0.kind_names.lock().await;
        if let Some((name, _)) =
            kinds.get(&kind).filter(|known| known.1.elapsed() < KIND_NAME_LASTS)
        {
            return Ok(name.clone());
        }
        let mut name = None;
        for chart in self.metadata.subconto_charts() {
            let query =
                Query::of_object(&self.client, chart.clone()).filter(field("Ref_Key").eq(kind));
            if let Some(entry) = query.select([KIND_NAME]).entries().try_next().await? {
                name = entry.get(KIND_NAME).and_then(Value::as_text).map(str::to_owned);
                break;
            }
        }
        let name = name.unwrap_or_else(|| kind.to_string());
        kinds.insert(kind, (name.clone(), Instant::now()));
        Ok(name)
    }
}
