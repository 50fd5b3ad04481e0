//! Changes wait in temporary tables, which lock nothing, until the commit merges them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use onecdc_core::state::{StateStore, keep_namesakes};
use onecdc_core::{
    DeadLetter, Entry, EntryId, Error, Key, Kind, MessageNo, Object, Result, Summary, TableSummary,
    Transaction, Value,
};
use sea_query::Expr;
use serde_json::json;

use super::SqlSink;
use super::session::{STATEMENT_BYTES, Session};
use super::tables::StoredObject;
use crate::dialect::MYSQL_DIGITS;
use crate::{Dialect, Merge, POSITION, Target};

const LETTERS: &str = "onecdc_staged_letters";

pub(super) struct SqlTransaction {
    sink: SqlSink,
    session: Session,
    no: MessageNo,
    objects: BTreeMap<String, Arc<StoredObject>>,
    /// The rows that wait to be sent to each staging table.
    buffers: BTreeMap<String, Vec<String>>,
    buffered_bytes: usize,
    /// The position of each entry's last change, and those of the changes that it replaced.
    positions: HashMap<EntryId, usize>,
    replaced: Vec<String>,
}

impl SqlTransaction {
    pub(super) fn new(sink: SqlSink, session: Session, no: MessageNo) -> Self {
        let (objects, buffers, positions) = (BTreeMap::new(), BTreeMap::new(), HashMap::new());
        Self { sink, session, no, objects, buffers, buffered_bytes: 0, positions, replaced: vec![] }
    }

    async fn create(&mut self, table: String, sql: String) -> Result<()> {
        self.session.has_temporary_tables = true;
        self.buffers.insert(table, Vec::new());
        self.session.connection.execute(&sql).await.map(drop)
    }

    async fn stored(&mut self, object: &Arc<Object>) -> Result<Arc<StoredObject>> {
        if let Some(stored) = self.objects.get(&object.name).filter(|s| s.object == *object) {
            return Ok(stored.clone());
        }
        let stored =
            self.sink.prepared(object).filter(|_| !self.objects.contains_key(&object.name));
        let stale =
            || Error::new(Kind::Stale, format!("the tables of {} have changed", object.name));
        let (stored, dialect) = (stored.ok_or_else(stale)?, self.session.dialect);
        let keys = staging(stored.target(0), "keys");
        self.create(keys.clone(), dialect.ddl(&stored.target(0).create_staged_keys(&keys))).await?;
        for table in 0..object.tables.len() {
            let (target, rows) = (stored.target(table), staging(stored.target(table), "rows"));
            self.create(rows.clone(), dialect.ddl(&target.create_staged_rows(&rows))).await?;
        }
        self.objects.insert(object.name.clone(), stored.clone());
        Ok(stored)
    }

    /// Adds one change, as lists of literals with their staging tables.
    async fn stage(&mut self, id: EntryId, rows: Vec<(String, Vec<String>)>) -> Result<()> {
        let position = self.positions.len() + self.replaced.len();
        self.replaced.extend(self.positions.insert(id, position).map(|old| old.to_string()));
        for (table, literals) in rows {
            let row = format!("({position},{})", literals.join(","));
            self.buffered_bytes += row.len();
            self.buffers.entry(table).or_default().push(row);
        }
        if self.buffered_bytes < STATEMENT_BYTES { Ok(()) } else { self.flush().await }
    }

    async fn flush(&mut self) -> Result<()> {
        self.buffered_bytes = 0;
        for (table, rows) in &mut self.buffers {
            let insert = format!("insert into {table} values ");
            self.session.execute_for(&insert, &std::mem::take(rows), "").await?;
        }
        Ok(())
    }

    async fn merge(&mut self) -> Result<Summary> {
        let (session, mut summary) = (&mut self.session, Summary::default());
        let (dialect, now) = (session.dialect, chrono::Utc::now().format("%F %T%.6f").to_string());
        for stored in self.objects.values() {
            for target in Vec::from_iter(stored.targets()) {
                let (rows, keys) = (staging(target, "rows"), staging(stored.target(0), "keys"));
                let mut merge = Merge::new(target, &rows, &keys, Expr::val(now.clone()), self.no);
                if let Some(prepare) = merge.prepare_rows() {
                    session.connection.execute(&prepare).await?;
                }
                if let Some(query) = merge.meetings() {
                    let rows = session.connection.query(&dialect.query(&query)).await?;
                    let meeting = |row: &Vec<Option<String>>| {
                        merge.meeting(row.iter().flatten().map(String::as_str))
                    };
                    let meetings = rows.iter().filter_map(meeting).collect();
                    merge.namesakes = keep_namesakes(session, meetings).await?;
                }
                if target.declared.has_movable_rows() {
                    session.connection.execute(&dialect.query(&merge.keep_latest_rows())).await?;
                }
                let mut done = TableSummary::new(&target.declared.name);
                done.flagged = session.connection.execute(&dialect.query(&merge.flag())).await?;
                done.updated = session.connection.execute(&dialect.query(&merge.update())).await?;
                done.inserted =
                    session.connection.execute(&dialect.query(&merge.insert(false))).await?;
                summary.tables.push(done);
            }
        }
        let ids = Vec::from_iter(self.positions.keys().map(|id| format!("'{}'", id.0)));
        session
            .execute_for("delete from onecdc_dead_letters where entry_id in (", &ids, ")")
            .await?;
        if self.buffers.contains_key(LETTERS) {
            let key = dialect.name("key");
            let park = format!(
                "insert into onecdc_dead_letters select entry_id, object, {key}, cause, xml from {LETTERS}"
            );
            summary.parked = session.connection.execute(&park).await?;
        }
        Ok(summary)
    }
}

#[async_trait]
impl Transaction for SqlTransaction {
    async fn put(&mut self, entry: &Entry) -> Result<()> {
        let stored = self.stored(&entry.object).await?;
        let (own, key) = (stored.target(0), entry.key.values(&entry.object)?);
        let key = own.declared.owner.iter().zip(&key).map(|(&at, value)| literal(own, at, value));
        let mut staged = vec![(staging(own, "keys"), key.collect::<Result<_>>()?)];
        for (target, rows) in stored.targets().zip(&entry.rows) {
            let table = staging(target, "rows");
            for row in rows {
                let values = row.values.iter().enumerate().map(|(at, v)| literal(target, at, v));
                let literals = [Ok(row.is_flagged.to_string())].into_iter().chain(values);
                staged.push((table.clone(), literals.collect::<Result<_>>()?));
            }
        }
        self.stage(entry.key.id(), staged).await
    }

    async fn delete(&mut self, object: &Arc<Object>, key: &Key) -> Result<()> {
        self.put(&Entry::new(object.clone(), key.clone(), Vec::new())).await
    }

    async fn park(&mut self, letter: &DeadLetter) -> Result<()> {
        let dialect = self.session.dialect;
        if !self.buffers.contains_key(LETTERS) {
            let create = format!(
                "create temporary table {LETTERS} as select 0 as {}, onecdc_dead_letters.*
                 from onecdc_dead_letters limit 0",
                dialect.name(POSITION)
            );
            self.create(LETTERS.to_owned(), create).await?;
        }
        let (id, parts) = (letter.id(), json!(letter.key.parts).to_string());
        let texts = [&id.0.to_string(), &letter.key.object, &parts, &letter.cause];
        let mut literals = Vec::from(texts.map(|text| dialect.text(&text.replace('\0', ""))));
        literals.push(dialect.bytes(&letter.evidence));
        self.stage(id, vec![(LETTERS.to_owned(), literals)]).await
    }

    async fn lock_state(&mut self) -> Result<&mut dyn StateStore> {
        self.session.lock().await?;
        Ok(&mut self.session)
    }

    async fn commit(mut self: Box<Self>) -> Result<Summary> {
        self.flush().await?;
        for table in self.buffers.keys() {
            let unstage =
                format!("delete from {table} where {} in (", self.session.dialect.name(POSITION));
            self.session.execute_for(&unstage, &self.replaced, ")").await?;
        }
        self.session.lock().await?;
        let summary = self.merge().await?;
        self.session.finish().await.map(|()| summary)
    }
}

fn staging(target: Target, what: &str) -> String {
    format!("onecdc_{what}_{}", onecdc_core::Version::of(target.name.as_bytes()).0.simple())
}

/// Fails with [`Kind::BadEntry`] unless the column holds the value exactly.
fn literal(target: Target, column: usize, value: &Value) -> Result<String> {
    let is_too_long = |text: &str| target.width(column).is_some_and(|w| text.chars().count() > w);
    let fault = match value {
        Value::Text(text) if text.contains('\0') => "a NUL character",
        Value::Text(text) if is_too_long(text) => "a text that is too long for a key of MySQL",
        Value::Number(number)
            if target.dialect == Dialect::MySql
                && (number.digits().0.len() > MYSQL_DIGITS.0
                    || number.digits().1.len() > MYSQL_DIGITS.1) =>
        {
            "more digits than a decimal of MySQL has"
        }
        _ => return Ok(target.dialect.literal(value)),
    };
    let (table, column) = (&target.declared.name, &target.declared.columns[column].name);
    Err(Error::new(Kind::BadEntry, format!("{table}: {column} has {fault}")))
}
