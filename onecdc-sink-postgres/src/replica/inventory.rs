//! Reads the replica back, without creating or altering anything.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use onecdc_core::names::IS_DELETED_OR_EMPTY;
use onecdc_core::watch::{Grouping, Slice, Totals};
use onecdc_core::{ColumnType, Entry, Inventory, Key, Object, Period, Result, Row, Value};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, PgConnection, Row as _};

use crate::Replica;
use crate::connection::sessions::Session;
use crate::failure::Explain;
use crate::replica::tables::{StoredObject, StoredTable, describe};
use crate::schema::{identifier, literal};

const ROWS_PER_BATCH: usize = 10_000;
const FILES_PER_BATCH: usize = 20;

/// Which rows of a table are meant.
#[derive(Clone, Copy)]
enum Scope {
    /// Those that are not flagged.
    Live,
    /// Those that are not known to be gone from 1C.
    Existing,
    All,
}

#[async_trait]
impl Inventory for Replica {
    fn live_keys(&self, object: &Arc<Object>, period: Period) -> BoxStream<'_, Result<Vec<Key>>> {
        self.keys(object, Scope::Live, period)
    }

    fn existing_keys(
        &self,
        object: &Arc<Object>,
        period: Period,
    ) -> BoxStream<'_, Result<Vec<Key>>> {
        self.keys(object, Scope::Existing, period)
    }

    async fn live_rows(&self, object: &Arc<Object>, period: Period) -> Result<u64> {
        let stored = describe(self, object).await?;
        if !stored.tables[0].exists() {
            return Ok(0);
        }
        let rows = rows_in(object, &stored.tables[0], Scope::Live, period);
        let count = sqlx::query_scalar::<_, i64>(AssertSqlSafe(format!("select count(*) {rows}")));
        let stored = count.fetch_one(self.pool()).await.explain()? as u64;
        Ok(stored + self.purged_rows(object, period).await.explain()?)
    }

    async fn entries(&self, object: &Arc<Object>, keys: &[Key]) -> Result<Vec<Entry>> {
        self.read_entries(&describe(self, object).await?, Scope::All, keys).await
    }

    async fn existing_entries(
        &self,
        object: &Arc<Object>,
        keys: &[Key],
    ) -> Result<Option<Vec<Entry>>> {
        let stored = describe(self, object).await?;
        if stored.tables.iter().any(|table| table.exists() && table.gone_on.is_none()) {
            return Ok(None);
        }
        self.read_entries(&stored, Scope::Existing, keys).await.map(Some)
    }

    fn own_rows<'a>(
        &'a self,
        object: &'a Arc<Object>,
        slice: &'a Slice,
        columns: &'a [usize],
    ) -> BoxStream<'a, Result<Vec<Row>>> {
        let select = move |stored: &StoredObject| {
            let table = &stored.tables[0];
            let list = select_list(table, columns.iter().copied());
            let rows = rows_in(object, table, Scope::Existing, slice.period);
            let mut select = format!("select {list}, {IS_DELETED_OR_EMPTY} {rows}");
            if let Some((name, keys)) = &slice.references {
                let keys = Vec::from_iter(keys.iter().map(|key| format!("'{key}'"))).join(",");
                let (column, nil) = (named(table, name), uuid::Uuid::nil());
                select += &format!(" and coalesce({column}::text, '{nil}') in ({keys})");
            }
            select
        };
        let has_files = columns.iter().any(|&at| object.table().columns[at].is_storage());
        let batch = if has_files { FILES_PER_BATCH } else { ROWS_PER_BATCH };
        let kinds = || columns.iter().map(|&at| object.table().columns[at].kind);
        let read = move |rows: Vec<PgRow>| rows.iter().map(|row| read_row(row, kinds())).collect();
        self.cursor(object, batch, select).map(move |rows| read(rows?)).boxed()
    }

    async fn totals(
        &self,
        register: &Arc<Object>,
        grouping: &Grouping,
        period: Period,
    ) -> Result<Option<Totals>> {
        self.add_up(register, grouping, Some(period)).await
    }

    async fn balances(
        &self,
        register: &Arc<Object>,
        grouping: &Grouping,
    ) -> Result<Option<Totals>> {
        self.add_up(register, grouping, None).await
    }
}

impl Replica {
    /// Turnovers, or with no period the balance.
    async fn add_up(
        &self,
        register: &Arc<Object>,
        grouping: &Grouping,
        period: Option<Period>,
    ) -> Result<Option<Totals>> {
        let (stored, mut totals) = (describe(self, register).await?, Totals::new());
        if !stored.tables[0].exists() {
            return Ok(Some(totals));
        }
        let model = super::stored::model_of(&self.schema, &stored);
        let Some((select, kinds)) = model.totals(&register.name, grouping, period) else {
            return Ok(None);
        };
        for row in fetch(&mut *self.pool().acquire().await.explain()?, select).await? {
            if !grouping.add(&mut totals, values(&row, kinds.iter().copied())?) {
                return Ok(None);
            }
        }
        Ok(Some(totals))
    }

    fn keys(
        &self,
        object: &Arc<Object>,
        scope: Scope,
        period: Period,
    ) -> BoxStream<'_, Result<Vec<Key>>> {
        let select = move |StoredObject { object, tables, .. }: &StoredObject| {
            // A section's row that has no owner belongs to no period.
            let tables = &tables[..if period == Period::ALL { tables.len() } else { 1 }];
            let owners = tables.iter().filter(|table| table.exists()).map(|table| {
                let owner = select_list(table, table.declared.owner.iter().copied());
                format!("select distinct {owner} {}", rows_in(object, table, scope, period))
            });
            owners.collect::<Vec<_>>().join(" union ")
        };
        let (batches, object) = (self.cursor(object, ROWS_PER_BATCH, select), object.clone());
        let key = move |row: &PgRow| {
            Ok(Key::new(&object, &values(row, object.key_columns().map(|column| column.kind))?))
        };
        batches.map(move |rows| rows?.iter().map(&key).collect()).boxed()
    }

    /// The rows of a query on the object's tables, in batches. None if it has no tables.
    fn cursor<'a>(
        &'a self,
        object: &Arc<Object>,
        batch: usize,
        select: impl FnOnce(&StoredObject) -> String + Send + 'a,
    ) -> BoxStream<'a, Result<Vec<PgRow>>> {
        let object = object.clone();
        let open = async move {
            let (stored, mut session) = (describe(self, &object).await?, None);
            if stored.tables[0].exists() {
                // Held, so that no transaction stays open while the caller works.
                let declare = format!("declare live cursor with hold for {}", select(&stored));
                let session = session.insert(self.database.0.sessions.take_for_cursor().await?);
                fetch(&mut session.connection, declare).await?;
            }
            Result::Ok(stream::try_unfold(session, move |session| next_batch(session, batch)))
        };
        stream::once(open).map(|opened: Result<_>| opened).try_flatten().boxed()
    }

    async fn read_entries(
        &self,
        stored: &StoredObject,
        scope: Scope,
        keys: &[Key],
    ) -> Result<Vec<Entry>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let object = &stored.object;
        let mut snapshot = self.snapshot().await?;
        let mut entries = BTreeMap::<Key, Vec<Vec<Row>>>::new();
        for (index, table) in stored.tables.iter().enumerate().filter(|(_, table)| table.exists()) {
            for row in rows_of(&mut snapshot, table, scope, keys).await? {
                let key = Key::new(object, &row.project(&table.declared.owner));
                let rows = entries.entry(key).or_insert_with(|| vec![vec![]; stored.tables.len()]);
                rows[index].push(row);
            }
        }
        snapshot.commit().await.explain()?;
        let entry = |(key, mut rows): (Key, Vec<Vec<Row>>)| {
            restore_json(object, &mut rows);
            Entry::new(object.clone(), key, rows)
        };
        Ok(entries.into_iter().map(entry).collect())
    }
}

async fn next_batch(
    session: Option<Session>,
    rows: usize,
) -> Result<Option<(Vec<PgRow>, Option<Session>)>> {
    let Some(mut session) = session else { return Ok(None) };
    let rows = fetch(&mut session.connection, format!("fetch {rows} from live")).await?;
    if rows.is_empty() {
        fetch(&mut session.connection, "close live".to_owned()).await?;
        session.recycle();
        return Ok(None);
    }
    Ok(Some((rows, Some(session))))
}

async fn rows_of(
    connection: &mut PgConnection,
    table: &StoredTable,
    scope: Scope,
    keys: &[Key],
) -> Result<Vec<Row>> {
    let declared = &table.declared;
    let typed = |(&column, part): (&usize, &String)| {
        let cast = match declared.columns[column].kind {
            ColumnType::Uuid => "uuid",
            ColumnType::Boolean => "boolean",
            ColumnType::DateTime => "timestamp",
            ColumnType::Text | ColumnType::Json => "text",
            ColumnType::Number => "numeric",
            ColumnType::Int16 | ColumnType::Int32 | ColumnType::Int64 => "bigint",
        };
        format!("{}::{cast}", literal(part))
    };
    let tuple =
        |key: &Key| declared.owner.iter().zip(&key.parts).map(typed).collect::<Vec<_>>().join(",");
    let select = format!(
        "select {}, {IS_DELETED_OR_EMPTY} from {} where {} and ({}) in (values ({}))",
        select_list(table, 0..table.columns.len()),
        table.qualified_name(),
        scope.condition(table),
        select_list(table, declared.owner.iter().copied()),
        keys.iter().map(tuple).collect::<Vec<_>>().join("),("),
    );
    let read = |row| read_row(row, declared.columns.iter().map(|column| column.kind));
    fetch(connection, select).await?.iter().map(read).collect()
}

/// Its values, and then its flag.
fn read_row(row: &PgRow, kinds: impl Iterator<Item = ColumnType>) -> Result<Row> {
    let values = values(row, kinds)?;
    let flag: Option<bool> = row.try_get(values.len()).explain()?;
    Ok(Row { values, is_flagged: flag.unwrap_or(false) })
}

/// Through the simple protocol, in which every value comes as text.
async fn fetch(connection: &mut PgConnection, sql: String) -> Result<Vec<PgRow>> {
    sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(connection).await.explain()
}

fn values(row: &PgRow, kinds: impl Iterator<Item = ColumnType>) -> Result<Vec<Value>> {
    let value = |(at, kind): (usize, _)| Ok(read_value(kind, row.try_get_unchecked(at).explain()?));
    kinds.enumerate().map(value).collect()
}

/// What we cannot have written, such as `NaN`, is kept as text, and so differs from anything.
pub(crate) fn read_value(kind: ColumnType, text: Option<&str>) -> Value {
    let Some(text) = text else { return Value::Null };
    let value = match kind {
        ColumnType::Boolean => Some(Value::Boolean(text == "t")),
        ColumnType::DateTime if text.contains(' ') => kind.parse(&text.replace(' ', "T")),
        ColumnType::DateTime => kind.parse(&format!("{text}T00:00:00")),
        // `char(n)` pads.
        ColumnType::Text => kind.parse(text.trim_end_matches(' ')),
        _ => kind.parse(text),
    };
    value.unwrap_or_else(|| text.into())
}

/// In a column that Python made, a structured value is stored as text.
fn restore_json(object: &Object, rows: &mut [Vec<Row>]) {
    for (table, rows) in object.tables.iter().zip(rows) {
        let cells = rows.iter_mut().flat_map(|row| table.columns.iter().zip(&mut row.values));
        for (_, value) in cells.filter(|(column, _)| column.kind == ColumnType::Json) {
            if let Some(json) = value.as_text().and_then(|text| ColumnType::Json.parse(text)) {
                *value = json;
            }
        }
    }
}

fn select_list(table: &StoredTable, columns: impl Iterator<Item = usize>) -> String {
    let name = |at: usize| {
        table.capacities[at].map_or("null".to_owned(), |_| identifier(&table.columns[at]))
    };
    columns.map(name).collect::<Vec<_>>().join(", ")
}

/// The column with this name in 1C.
fn named(table: &StoredTable, name: &str) -> String {
    select_list(table, table.declared.position(name).into_iter())
}

impl Scope {
    fn condition(self, table: &StoredTable) -> String {
        match (self, &table.gone_on) {
            (Self::All, _) => "true".to_owned(),
            (Self::Existing, Some(gone_on)) => format!("{} is null", identifier(gone_on)),
            (Self::Live | Self::Existing, _) => format!("{IS_DELETED_OR_EMPTY} is not true"),
        }
    }
}

fn rows_in(object: &Object, table: &StoredTable, scope: Scope, period: Period) -> String {
    let mut sql = format!("from {} where {}", table.qualified_name(), scope.condition(table));
    for (bound, operator) in [(period.from, ">="), (period.until, "<")] {
        if let Some((date, bound)) = object.date.zip(bound) {
            sql += &format!(
                " and {} {operator} timestamp '{bound}'",
                select_list(table, [date].into_iter())
            );
        }
    }
    sql
}
