use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::{BoxStream, StreamExt, TryStreamExt};
use serde::Serialize;

use crate::Change;
use crate::watch::{Grouping, Slice, Totals};
use crate::{DeadLetter, Entry, Error, Key, Kind, MessageNo, Object, Period, Result, Row, Value};

/// A database that holds the replica of one source. This is all that a new database implements.
///
/// The `testing` feature has a conformance suite that checks the contract.
#[async_trait]
pub trait Sink: Send + Sync {
    /// Durably creates or widens the object's tables. Nothing is ever dropped.
    ///
    /// It is called before a transaction's first change to the object, while that transaction is
    /// open, so a repeat must be cheap. It can run at the same time as any other call.
    async fn prepare(&self, object: &Arc<Object>) -> Result<()>;

    /// Starts to write packet `no`, a page if `no` is 0, or what watching has found if it is -1.
    async fn begin(&self, no: MessageNo) -> Result<Box<dyn Transaction>>;
}

/// The changes of one packet or page. Nobody sees them before [`Transaction::commit`], and
/// dropping the transaction discards them.
///
/// Of two changes to one entry the later wins. Writing the same changes again changes no row.
/// After a call that was cancelled, or that failed for any cause but its own entry, drop it.
#[async_trait]
pub trait Transaction: Send {
    /// Replaces all of the entry's rows. Stored rows that it no longer has are flagged and lose
    /// their resources. A row that differs only in `DataVersion` is left alone.
    ///
    /// A set's rows are those of its recorder's GUID, whatever the recorder's type is called: see
    /// [`Table::owning_document`](crate::Table::owning_document). A sink that can ask 1C whether
    /// the set under another name still exists may keep it until then.
    ///
    /// [`Kind::BadEntry`] means that it cannot be stored exactly. The call
    /// then counts as never made, and the transaction goes on.
    async fn put(&mut self, entry: &Entry) -> Result<()>;

    /// Flags all of the entry's rows. It is no error if there are none.
    async fn delete(&mut self, object: &Arc<Object>, key: &Key) -> Result<()>;

    /// Keeps a dead letter, until a later put or delete of its entry. Touches no row.
    async fn park(&mut self, letter: &DeadLetter) -> Result<()>;

    /// The records that commit together with these changes. A durable
    /// [`StateLedger`](crate::state::StateLedger) needs them. By default there are none.
    ///
    /// The first call waits until no other transaction has them, in any process. This one then has
    /// them until it is dropped or its commit has landed, and sees all that was committed before.
    /// A transaction that has not made the call must hold up none that has.
    async fn lock_state(&mut self) -> Result<&mut dyn StateStore> {
        Err(Error::new(Kind::Config, "the sink keeps no state")
            .with_remedy("Implement `Transaction::lock_state`, or use `LocalLedger::new`"))
    }

    /// Whether it will prepare the object itself while it takes its changes, in place of
    /// [`Sink::prepare`]. It may leave what one write does not need for later, and then lists the
    /// object as outdated.
    #[doc(hidden)]
    async fn prepare_meanwhile(&mut self, _object: &Arc<Object>) -> bool {
        false
    }

    /// Waits for those objects. `false` if their tables do not suit what it has taken: drop it,
    /// call [`Sink::prepare`], and write again.
    #[doc(hidden)]
    async fn finish_preparing(&mut self) -> Result<bool> {
        Ok(true)
    }

    /// Makes everything visible together.
    ///
    /// `Ok`: it survives a crash. `Err` or cancellation: all of it or none of it was stored, and
    /// the caller cannot tell which. [`Error::refused`] means none, and
    /// names the changes to park when writing again.
    async fn commit(self: Box<Self>) -> Result<Summary>;
}

/// Reads the replica back. With it, full loads find what is gone and `verify` can compare.
#[async_trait]
pub trait Inventory: Send + Sync {
    /// The keys of entries with an unflagged own row in `period`, each once, in batches. For all of
    /// time, it may add those that have unflagged rows only in a tabular section.
    fn live_keys(&self, object: &Arc<Object>, period: Period) -> BoxStream<'_, Result<Vec<Key>>>;

    /// Likewise, but with the entries that are flagged and still exist in 1C: those marked for
    /// deletion, and inactive sets. By default, only the live ones.
    fn existing_keys(
        &self,
        object: &Arc<Object>,
        period: Period,
    ) -> BoxStream<'_, Result<Vec<Key>>> {
        self.live_keys(object, period)
    }

    /// How many unflagged rows of the object's own table lie in `period`.
    async fn live_rows(&self, object: &Arc<Object>, period: Period) -> Result<u64>;

    /// Those of these entries that have stored rows, flagged ones too, as of one commit.
    async fn entries(&self, object: &Arc<Object>, keys: &[Key]) -> Result<Vec<Entry>>;

    /// Likewise, but without the rows that are gone from 1C. `None`, the default, if the sink
    /// cannot tell those from rows that are marked for deletion or inactive.
    async fn existing_entries(
        &self,
        _object: &Arc<Object>,
        _keys: &[Key],
    ) -> Result<Option<Vec<Entry>>> {
        Ok(None)
    }

    /// These columns of the own rows in `slice` that are not known to be gone, in batches. By
    /// default it reads their entries whole.
    fn own_rows<'a>(
        &'a self,
        object: &'a Arc<Object>,
        slice: &'a Slice,
        columns: &'a [usize],
    ) -> BoxStream<'a, Result<Vec<Row>>> {
        let is_inside = move |row: &Row| {
            let date = object.date.and_then(|date| row.values[date].as_date_time());
            let is_named = slice.references.as_ref().is_none_or(|(column, keys)| {
                match object.table().position(column).map(|at| &row.values[at]) {
                    Some(Value::Uuid(key)) => keys.contains(key),
                    _ => keys.contains(&uuid::Uuid::nil()),
                }
            });
            is_named && date.is_none_or(|date| slice.period.contains(date))
        };
        let read = move |keys: Vec<Key>| async move {
            let entries = self.entries_not_gone(object, &keys).await?;
            let rows = entries.iter().flat_map(|entry| &entry.rows[0]).filter(|row| is_inside(row));
            Ok(rows.map(|row| Row { values: row.project(columns), ..*row }).collect())
        };
        self.existing_keys(object, slice.period).and_then(read).boxed()
    }

    /// The totals of the register's unflagged rows in `period`. `None`, the default, makes watching
    /// compare the rows themselves, which costs 1C more.
    async fn totals(
        &self,
        _register: &Arc<Object>,
        _grouping: &Grouping,
        _period: Period,
    ) -> Result<Option<Totals>> {
        Ok(None)
    }

    /// The balances of all of the register's unflagged rows. `None`, the default, if it cannot tell.
    async fn balances(
        &self,
        _register: &Arc<Object>,
        _grouping: &Grouping,
    ) -> Result<Option<Totals>> {
        Ok(None)
    }

    /// [`Inventory::existing_entries`] or, where the sink cannot tell, the unflagged rows.
    #[doc(hidden)]
    async fn entries_not_gone(&self, object: &Arc<Object>, keys: &[Key]) -> Result<Vec<Entry>> {
        if let Some(entries) = self.existing_entries(object, keys).await? {
            return Ok(entries);
        }
        let mut entries = self.entries(object, keys).await?;
        let tables = entries.iter_mut().flat_map(|entry| &mut entry.rows);
        tables.for_each(|rows| rows.retain(|row| !row.is_flagged));
        entries.retain(|entry| !entry.rows[0].is_empty());
        Ok(entries)
    }
}

/// What a commit did.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The tables of the objects that it wrote to.
    pub tables: Vec<TableSummary>,
    /// Entries that became dead letters.
    pub parked: u64,
    /// Entries of a packet that must be read again, because another commit raced with it.
    pub doubtful: u64,
}

/// What a commit did to one table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TableSummary {
    /// The table's name in 1C.
    pub table: String,
    /// New rows.
    pub inserted: u64,
    /// Rows with a changed value.
    pub updated: u64,
    /// Rows that left their entry, or whose entry is gone.
    pub flagged: u64,
}

impl TableSummary {
    /// That of a commit that has changed no row of this table.
    pub fn new(table: &str) -> Self {
        Self { table: table.to_owned(), inserted: 0, updated: 0, flagged: 0 }
    }
}

impl Summary {
    /// Rows inserted, updated or flagged.
    pub fn rows_changed(&self) -> u64 {
        self.tables.iter().map(|table| table.inserted + table.updated + table.flagged).sum()
    }
}

/// Text records under keys, inside one [`Transaction`]. They are committed
/// with its rows, or discarded with them.
///
/// A key is at most 64 characters of `a-z`, `0-9` and `/`. A value is at most about 1 MB of text,
/// with no NUL. There is one record for each entry of the replica, so no method may scan them all.
#[async_trait]
pub trait StateStore: Send {
    /// Those of these records that exist, in any order, with what this transaction has set. It is
    /// given from 1 to 500 keys.
    async fn get(&mut self, keys: &[String]) -> Result<Vec<(String, String)>>;

    /// Stores each record, or removes it if its value is `None`. It is given from 1 to 500
    /// records, with no key twice.
    async fn set(&mut self, records: &[(String, Option<String>)]) -> Result<()>;

    /// The records whose keys begin with `prefix`, in any order, with what this transaction has set.
    async fn list(&mut self, prefix: &str) -> Result<Vec<(String, String)>>;
}

impl Change {
    /// Puts, deletes or parks its entry.
    #[doc(hidden)]
    pub async fn write_to(&self, transaction: &mut dyn Transaction) -> Result<()> {
        match self {
            Self::Put(entry) => transaction.put(entry).await,
            Self::Delete(object, key) => transaction.delete(object, key).await,
            Self::Park(letter) => transaction.park(letter).await,
        }
    }
}
