//! The PostgreSQL sink against the suites that every sink must pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use onecdc_core::extract::ExtractStore;
use onecdc_core::state::StateLedger;
use onecdc_core::testing::*;
use onecdc_core::{
    Column, ColumnType, Entry, Key, MessageNo, Object, Result, Row, Shape, Sink, Table, Value,
};
use onecdc_sink_postgres::Replica;
use onecdc_sql::{Dialect, SqlSink};
use onecdc_tests::{Database, Names, SCHEMA};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row as _};

struct Postgres(Replica, Database);

#[tokio::test]
async fn the_postgres_sink_conforms() {
    let Some(db) = Database::fresh().await else { return };
    let connect =
        || onecdc_sink_postgres::Database::builder(db.url()).queue_schema(SCHEMA).connect();
    let (database, rival) = (connect().await.unwrap(), connect().await.unwrap());
    let subject = Postgres(Replica::open(&database, SCHEMA).await.unwrap(), db);
    conform(&subject).await;
    conform_inventory(&subject.0, &subject.0).await;
    conform_queue(&database).await;
    conform_runs(&database).await;
    conform_handler_store(&database, &rival, &subject.0).await;
    conform_extracts(&Extracts(&database, &subject.1), &database).await;
    conform_ledger(&subject, &subject.0, &database).await;
}

/// Counts decide which of a merge's statements run, and one set can gain what another loses.
#[tokio::test]
async fn sets_end_with_their_last_lines_however_those_are_numbered() {
    let Some(db) = Database::fresh().await else { return };
    let database = onecdc_sink_postgres::Database::builder(db.url()).connect().await.unwrap();
    let replica = Replica::open(&database, SCHEMA).await.unwrap();
    let columns = ["Owner", "Line"].map(|name| Column::new(name, ColumnType::Int64));
    let table = Table::new("Sets", columns.into(), vec![0, 1], vec![0]);
    let object = Arc::new(Object::new(Shape::RecordSet, table));
    replica.prepare(&object).await.unwrap();
    let numberings: [&[i64]; 8] = [&[], &[1], &[1, 2], &[1, 2, 3], &[2], &[0], &[2, 1], &[1, 3]];
    let (mut dice, mut expected) = (fastrand::Rng::with_seed(1), BTreeMap::new());
    for no in 1..=400 {
        if no % 4 == 0 {
            db.execute(&format!(r#"delete from {SCHEMA}."Sets" where gone_on is not null"#)).await;
        }
        let mut transaction = replica.begin(MessageNo(no)).await.unwrap();
        for _ in 0..dice.u8(1..4) {
            let (owner, lines) = (dice.i64(1..=3), *dice.choice(&numberings).unwrap());
            let row =
                |&line| Row { values: [owner, line].map(Value::Integer).into(), is_flagged: false };
            let key = Key::new(&object, &[Value::Integer(owner)]);
            let entry = Entry::new(object.clone(), key, vec![lines.iter().map(row).collect()]);
            transaction.put(&entry).await.unwrap();
            expected.insert(owner, BTreeSet::from_iter(lines));
        }
        transaction.commit().await.unwrap();
        let lines = expected
            .iter()
            .flat_map(|(owner, lines)| lines.iter().map(move |line| format!("{owner}|{line}")));
        let live = format!(
            r#"select "Owner", "Line" from {SCHEMA}."Sets" where not is_deleted_or_empty order by 1, 2"#
        );
        assert_eq!(db.rows(&live).await, Vec::from_iter(lines), "packet {no}");
    }
}

struct Extracts<'a>(&'a onecdc_sink_postgres::Database, &'a Database);

#[async_trait]
impl ExtractSubject for Extracts<'_> {
    fn store(&self) -> &dyn ExtractStore {
        self.0
    }

    async fn numbers(&self, table: &str) -> Vec<i64> {
        let rows = self.1.try_rows(&format!("select number from test.{table} order by 1")).await;
        rows.unwrap()
            .into_iter()
            .flatten()
            .flatten()
            .map(|number| number.parse().unwrap())
            .collect()
    }
}

#[tokio::test]
async fn the_portable_sink_conforms_on_postgres() {
    let Some(db) = Database::fresh().await else { return };
    let url = db.url().to_owned();
    let connect = move || {
        let url = url.clone();
        async move { Ok(Session(PgConnection::connect(&url).await.unwrap())) }
    };
    let sink = Arc::new(SqlSink::open(Dialect::Postgres, connect).await.unwrap());
    conform(&*sink).await;
    conform_inventory(&*sink, &*sink).await;
    conform_state(&*sink).await;
    let ledger = StateLedger::durable(sink.clone(), std::time::SystemTime::now);
    conform_ledger(&*sink, &ledger, &*ledger.queue()).await;
}

struct Session(PgConnection);

#[async_trait]
impl onecdc_sql::Connection for Session {
    async fn execute(&mut self, sql: &str) -> Result<u64> {
        Ok(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.0).await.unwrap().rows_affected())
    }

    async fn query(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut self.0).await.unwrap();
        Ok(rows
            .iter()
            .map(|row| (0..row.len()).map(|at| row.get_unchecked(at)).collect())
            .collect())
    }
}

#[tokio::test]
async fn a_transaction_that_lost_its_connection_never_commits_the_rest() {
    let Some(db) = Database::fresh().await else { return };
    let database = onecdc_sink_postgres::Database::builder(db.url()).connect().await.unwrap();
    let replica = Replica::open(&database, SCHEMA).await.unwrap();
    let columns =
        vec![Column::new("Key", ColumnType::Int64), Column::new("Text", ColumnType::Text)];
    let table = Table::new("InformationRegister_Large", columns, vec![0], vec![0]);
    let object = Arc::new(Object::new(Shape::Record, table));
    let mut entries = (0..100).map(|number| {
        let values = vec![Value::Integer(number), Value::Text("x".repeat(1 << 20).into())];
        let key = Key::new(&object, &values[..1]);
        Entry::new(object.clone(), key, vec![vec![Row { values, is_flagged: false }]])
    });
    let mut transaction = replica.begin(MessageNo(1)).await.unwrap();
    // More than is ever buffered, so that some has been copied.
    for entry in entries.by_ref().take(12) {
        transaction.put(&entry).await.unwrap();
    }
    db.execute(
        "select pg_terminate_backend(pid, 10000) from pg_stat_activity
         where datname = current_database() and query like 'copy onecdc_staged%'",
    )
    .await;
    while transaction.put(&entries.next().expect("a put fails")).await.is_ok() {}

    assert!(transaction.commit().await.is_err());
    assert_eq!(db.count(r#"onecdc."InformationRegister_Large""#).await, 0);
}

#[async_trait]
impl Subject for Postgres {
    fn sink(&self) -> &dyn Sink {
        &self.0
    }

    async fn rows(&self, object: &Arc<Object>, table: usize) -> Result<Vec<Row>> {
        let (names, table) = (Names::read(&self.1, SCHEMA).await.unwrap(), &object.tables[table]);
        let columns = table.columns.iter().map(|c| names.column(&table.name, &c.name).unwrap());
        let (columns, from) =
            (Vec::from_iter(columns).join(","), names.table(&table.name).unwrap());
        let select = format!("select is_deleted_or_empty, {columns} from {from}");
        let row = |cells: Vec<Option<String>>| Row {
            values: table
                .columns
                .iter()
                .zip(&cells[1..])
                .map(|(c, text)| value(c.kind, text))
                .collect(),
            is_flagged: cells[0].as_deref() == Some("t"),
        };
        Ok(self.1.try_rows(&select).await.unwrap().into_iter().map(row).collect())
    }

    async fn dead_letters(&self) -> Result<Vec<Key>> {
        Ok(self.0.dead_letters().await?.into_iter().map(|letter| letter.key).collect())
    }
}

fn value(kind: ColumnType, text: &Option<String>) -> Value {
    match (kind, text) {
        (_, None) => Value::Null,
        (ColumnType::Boolean, Some(text)) => Value::Boolean(text == "t"),
        (ColumnType::DateTime, Some(text)) => kind.parse(&text.replace(' ', "T")).unwrap(),
        (_, Some(text)) => kind.parse(text).unwrap(),
    }
}
