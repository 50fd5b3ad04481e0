//! A replica that is written through the library, and a handler that records what it is given.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::TryStreamExt;
use onecdc_core::handler::{BatchSize, Handler, Options, TablePattern, Window};
use onecdc_core::{
    Column, ColumnType, Entry, Error, Key, Kind, MessageNo, Object, Result, Row, Shape, Sink,
    Table, Value,
};
use onecdc_runtime::{CaughtUp, Follower};
use onecdc_sink_postgres::{Database, Replica};
use tokio_util::sync::CancellationToken;

pub(crate) const LOAD: MessageNo = MessageNo(0);
pub(crate) const PACKET: MessageNo = MessageNo(1);

pub(crate) struct Shop {
    pub(crate) database: Database,
    replica: Replica,
    pub(crate) db: onecdc_tests::Database,
}

/// A register whose key is its first column.
pub(crate) fn register(name: &str, kinds: &[ColumnType]) -> Arc<Object> {
    let column = |(at, kind): (usize, &ColumnType)| Column::new(&format!("c{at}"), *kind);
    let columns = kinds.iter().enumerate().map(column).collect();
    Arc::new(Object::new(Shape::Record, Table::new(name, columns, vec![0], vec![0])))
}

pub(crate) fn prices() -> Arc<Object> {
    register("InformationRegister_Цены", &[ColumnType::Text, ColumnType::Number])
}

impl Shop {
    pub(crate) async fn open() -> Option<Self> {
        let db = onecdc_tests::Database::fresh().await?;
        let database = Database::builder(db.url()).connect().await.unwrap();
        Some(Self { replica: Replica::open(&database, "shop").await.unwrap(), database, db })
    }

    /// Commits rows written as `a|1`. `-` is null, and a leading `!` flags the row.
    pub(crate) async fn put(&self, no: MessageNo, object: &Arc<Object>, rows: &[&str]) {
        self.replica.prepare(object).await.unwrap();
        let mut transaction = self.replica.begin(no).await.unwrap();
        for text in rows {
            let value = |(column, text): (&Column, &str)| match text {
                "-" => Value::Null,
                _ => column.kind.parse(text).unwrap(),
            };
            let cells = text.trim_start_matches('!').split('|');
            let values: Vec<_> = object.table().columns.iter().zip(cells).map(value).collect();
            let key = Key::new(object, &values[..1]);
            let row = Row { values, is_flagged: text.starts_with('!') };
            transaction.put(&Entry::new(object.clone(), key, vec![vec![row]])).await.unwrap();
        }
        transaction.commit().await.unwrap();
    }

    /// After which the replica deletes what has outlived its limits.
    pub(crate) async fn end_load(&self, object: &Object) {
        use onecdc_core::ledger::Ledger;
        self.replica.loaded(&object.name, self.replica.mark().await.unwrap().stamp).await.unwrap();
    }

    pub(crate) fn follower(&self, probe: &Arc<Probe>) -> Follower {
        Follower::new(Arc::new(self.database.clone()), probe.clone())
    }

    pub(crate) async fn catch_up(&self, probe: &Arc<Probe>) -> Result<CaughtUp> {
        self.follower(probe).catch_up(&CancellationToken::new()).await
    }

    /// What one successful catch-up gives the probe.
    pub(crate) async fn news(&self, probe: &Arc<Probe>) -> Vec<String> {
        assert_eq!(self.catch_up(probe).await.unwrap(), CaughtUp::Done);
        probe.take()
    }
}

pub(crate) struct Probe {
    pub(crate) name: &'static str,
    pub(crate) pattern: &'static str,
    pub(crate) options: Options,
    pub(crate) size: BatchSize,
    /// It fails when it is given a batch after this many more.
    pub(crate) batches_left: Mutex<usize>,
    pub(crate) seen: Mutex<Vec<String>>,
}

impl Default for Probe {
    fn default() -> Self {
        let (options, size, seen) = Default::default();
        let batches_left = usize::MAX.into();
        Self { name: "probe", pattern: "shop.*", options, size, batches_left, seen }
    }
}

impl Probe {
    /// The rows since the last call, written as for [`Shop::put`].
    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    pub(crate) fn fail_after(&self, batches: usize) {
        *self.batches_left.lock().unwrap() = batches;
    }
}

#[async_trait]
impl Handler for Probe {
    fn name(&self) -> &str {
        self.name
    }

    fn tables(&self) -> Vec<TablePattern> {
        vec![self.pattern.parse().unwrap()]
    }

    fn options(&self) -> Options {
        self.options
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        for span in window.spans() {
            let mut batches = window.read(span, self.size);
            while let Some(batch) = batches.try_next().await? {
                assert!((1..=self.size.rows).contains(&batch.rows.len()));
                let left = self.batches_left.lock().unwrap().checked_sub(1);
                self.fail_after(left.ok_or_else(|| Error::new(Kind::Unavailable, "out of order"))?);
                for row in &batch.rows {
                    let cell = |value: &Value| match value {
                        Value::Null => "-".to_owned(),
                        _ => value.to_string(),
                    };
                    let cells: Vec<_> = row.values.iter().map(cell).collect();
                    let flag = if row.is_deleted { "!" } else { "" };
                    self.seen.lock().unwrap().push(format!("{flag}{}", cells.join("|")));
                }
                window.save(&batch.progress).await?;
            }
        }
        Ok(())
    }
}
