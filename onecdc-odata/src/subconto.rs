//! The analytics of accounting postings, which 1C sends only through a virtual table.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use futures::TryStreamExt;
use onecdc_core::{Change, Column, ColumnType, Entry, Metadata, Object, Result, Row, Value};
use serde_json::{Map, json};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::{Client, Query, field};

const FUNCTION: &str = "RecordsWithExtDimensions";

/// Knows the names of the kinds of subconto.
#[derive(Default)]
pub(crate) struct Subconto {
    kinds: Mutex<HashMap<Uuid, String>>,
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

impl Subconto {
    /// Sets the subconto columns of the postings among `changes`.
    pub(crate) async fn fill(
        &self,
        client: &Client,
        metadata: &Metadata,
        changes: &mut [Change],
    ) -> Result<()> {
        let mut registers = BTreeMap::<String, (Arc<Object>, Vec<&mut Row>)>::new();
        for change in changes {
            if let Change::Put(Entry { object, rows, .. }) = change
                && !sides(object).is_empty()
            {
                let register = registers.entry(object.name.clone());
                register.or_insert_with(|| (object.clone(), Vec::new())).1.extend(&mut rows[0]);
            }
        }
        for (register, rows) in registers.into_values() {
            self.fill_register(client, metadata, &register, rows).await?;
        }
        Ok(())
    }

    /// Filters by recorder and `$skip` are unreliable on this table, so it is read by period: for
    /// each day, from the first wanted posting to the last.
    async fn fill_register(
        &self,
        client: &Client,
        metadata: &Metadata,
        register: &Arc<Object>,
        rows: Vec<&mut Row>,
    ) -> Result<()> {
        let table = register.table();
        let mut days = BTreeMap::<NaiveDate, (NaiveDateTime, NaiveDateTime)>::new();
        for moment in rows.iter().filter_map(|row| row.values[register.date?].as_date_time()) {
            let (first, last) = days.entry(moment.date()).or_insert((moment, moment));
            (*first, *last) = (moment.min(*first), moment.max(*last));
        }
        let mut wanted: HashMap<_, _> =
            rows.into_iter().map(|r| (r.project(&table.key), r)).collect();
        let sides = sides(register);
        for (first, last) in days.into_values() {
            // Whether `EndPeriod` itself is included is not documented.
            let mut postings = Query::of_virtual_table(client, register, FUNCTION)?
                .parameter("StartPeriod", first)
                .parameter("EndPeriod", last + TimeDelta::seconds(1))
                .entries();
            while let Some(posting) = postings.try_next().await? {
                let part = |&at: &usize| posting.get(&table.columns[at].name).cloned();
                let key: Option<Vec<_>> = table.key.iter().map(part).collect();
                let Some(row) = key.and_then(|key| wanted.remove(&key)) else { continue };
                for side in &sides {
                    if let Some(column) = table.position(&format!("ExtDimensions{side}")) {
                        row.values[column] =
                            self.analytics(client, metadata, &posting, side).await?;
                    }
                }
            }
        }
        Ok(())
    }

    async fn analytics(
        &self,
        client: &Client,
        metadata: &Metadata,
        posting: &Entry,
        side: &str,
    ) -> Result<Value> {
        let text = |name: String| posting.get(&name).filter(|v| !v.is_null()).map(Value::to_string);
        let mut analytics = Map::new();
        for (slot, kind) in (1..).map_while(|at| Some((at, posting.get(&kind_column(side, at))?))) {
            if let Value::Uuid(kind) = kind {
                let name = format!("ExtDimension{side}{slot}");
                let value = text(name.clone()).or_else(|| text(format!("{name}_Key")));
                let entry = json!({ "value": value, "type": text(format!("{name}_Type")) });
                analytics.insert(self.kind_name(client, metadata, *kind).await?, entry);
            }
        }
        Ok(Value::json(&analytics.into()))
    }

    /// A kind's predefined name, or else its GUID. `$metadata` does not say which chart holds it.
    async fn kind_name(&self, client: &Client, metadata: &Metadata, kind: Uuid) -> Result<String> {
        const NAME: &str = "PredefinedDataName";
        let mut kinds = self.kinds.lock().await;
        if let Some(name) = kinds.get(&kind) {
            return Ok(name.clone());
        }
        let mut name = None;
        let has = |object: &Object, column| object.table().position(column).is_some();
        for chart in metadata.objects().iter().filter(|o| has(o, "ValueType") && has(o, NAME)) {
            let query = Query::of_object(client, chart.clone()).filter(field("Ref_Key").eq(kind));
            if let Some(entry) = query.select([NAME]).entries().try_next().await? {
                name = entry.get(NAME).and_then(Value::as_text).map(str::to_owned);
                break;
            }
        }
        Ok(kinds.entry(kind).or_insert(name.unwrap_or_else(|| kind.to_string())).clone())
    }
}
