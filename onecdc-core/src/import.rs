//! Where imported files go, and the journal of what has gone there.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use futures::stream::BoxStream;
use md5::{Digest, Md5};

use crate::Result;

/// The column that every imported table has: the day in the name of the row's file.
pub const FILE_DATE: &str = "file_date";

/// The comment by which a target knows a column of [`FieldType::Unknown`].
pub const NO_VALUES_YET: &str = "onecdc: no values yet";

/// A database that holds the tables of one import.
///
/// Every call may be repeated after a failure or a crash.
#[async_trait]
pub trait Target: Send + Sync {
    /// What a table is called here: the file's own name, if the database allows it.
    fn table_name(&self, in_file: &str) -> String;

    /// What a column is called here.
    fn column_name(&self, in_file: &str) -> String;

    /// Begins a run. Whatever earlier runs have staged is discarded, or commits before anything of
    /// this run does.
    async fn open(&self) -> Result<()>;

    /// The columns of a table, apart from [`FILE_DATE`]. `None` if there is no such table, and an
    /// error if it is not this import's.
    async fn fields(&self, table: &str) -> Result<Option<Vec<Field>>>;

    /// Creates the table or the columns, or widens them to hold these types besides their values.
    async fn widen(&self, table: &str, fields: &[Field]) -> Result<()>;

    /// Appends a cell that fits a column of this type, as [`Target::fields`] gave it.
    fn encode(&self, kind: FieldType, cell: Cell<'_>, out: &mut Vec<u8>);

    /// Ends a row of the file of this day.
    fn end_row(&self, day: Option<NaiveDate>, out: &mut Vec<u8>);

    /// Takes rows of `fields` for a slot, and shows them to nobody yet.
    async fn stage(&self, slot: &Slot, fields: &[Field], rows: Encoded) -> Result<Box<dyn Staged>>;

    /// Follows the last slot of a run, unless that is dropped, and frees what [`Target::stage`] has kept.
    async fn close(&self) -> Result<()> {
        Ok(())
    }

    /// Runs the statements of a script, in order, up to the first that fails.
    async fn run_script(&self, sql: &str) -> Result<()>;
}

/// Rows that wait to replace a slot.
#[async_trait]
pub trait Staged: Send {
    /// Readers see all of the old rows or all of the new; after an error, either.
    async fn replace(self: Box<Self>) -> Result<()>;
}

/// Rows in a target's own format.
pub struct Encoded {
    /// How many there are.
    pub rows: u64,
    /// How much room they take.
    pub bytes: u64,
    /// The rows, cut anywhere.
    pub chunks: BoxStream<'static, Result<Vec<u8>>>,
}

/// The name itself if it `fits`. Otherwise as much of it as does, with a checksum of the whole.
pub fn shorten(name: &str, fits: impl Fn(&str) -> bool) -> String {
    if fits(name) {
        return name.to_owned();
    }
    let digest = Md5::digest(name.to_lowercase());
    let cut = |(end, _)| format!("{}_{:02x}{:02x}", &name[..end], digest[0], digest[1]);
    name.char_indices().map(cut).take_while(|cut| fits(cut)).last().unwrap_or_default()
}

/// What one file replaces.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The table, by its name in the target.
    pub table: String,
    /// One day of it, or all of it.
    pub day: Option<NaiveDate>,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.day {
            Some(day) => write!(f, "{day} of {}", self.table),
            None => write!(f, "all of {}", self.table),
        }
    }
}

/// A column of an imported table. Any of its cells may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// Its name in the target.
    pub name: String,
    /// What it holds.
    pub kind: FieldType,
}

/// What a column of an imported table holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldType {
    /// Nothing so far. It is stored as text, and takes the type of its first values.
    Unknown,
    /// 64-bit integers.
    Integer,
    /// Exact decimals.
    Decimal(Digits),
    /// Days.
    Date,
    /// Dates and times with no zone, to the microsecond.
    DateTime,
    /// Anything.
    Text,
}

/// The room that decimals take, or that a column has for them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Digits {
    /// Digits before the point.
    pub whole: u32,
    /// Digits after the point.
    pub scale: u32,
}

impl Digits {
    /// The least room that holds both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), scale: self.scale.max(other.scale) }
    }

    /// Whether this is room enough for `other`.
    pub fn holds(self, other: Self) -> bool {
        self.union(other) == self
    }
}

/// A value from a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell<'a> {
    /// No value.
    Empty,
    /// A number.
    Number {
        /// Its digits, with its sign.
        units: i128,
        /// How many of them come after the point.
        scale: u32,
    },
    /// A date, with or without a time.
    Moment(NaiveDateTime),
    /// Text.
    Text(&'a str),
}

/// What one import has done. A record is made after the work, so a crash repeats work.
///
/// Every call that writes fails with [`Kind::Fenced`](crate::Kind::Fenced) once the import's job
/// has a later worker.
#[async_trait]
pub trait Journal: Send + Sync {
    /// The version of each file that was last loaded with no error.
    async fn finished_files(&self) -> Result<HashMap<String, FileVersion>>;

    /// Records how loading a version of a file ended.
    async fn record_file(
        &self,
        name: &str,
        version: FileVersion,
        error: Option<&str>,
    ) -> Result<()>;

    /// What fills each slot.
    async fn loads(&self) -> Result<HashMap<Slot, Load>>;

    /// Records that a slot is about to be replaced, so that its fingerprint no longer holds.
    async fn begin_load(&self, slot: &Slot) -> Result<()>;

    /// Records that a slot was replaced, which for a whole table ends its other slots. Every
    /// script becomes due.
    async fn record_load(&self, slot: &Slot, load: &Load, rows: u64) -> Result<()>;

    /// Tells operators that the rows just loaded into a slot may be misread, until they are replaced.
    async fn record_doubt(&self, _slot: &Slot, _message: &str) -> Result<()> {
        Ok(())
    }

    /// Records that a newer file holds what a slot already has.
    async fn confirm_load(&self, slot: &Slot, load: &Load) -> Result<()>;

    /// Forgets a table that is gone, so that its files are loaded again.
    async fn forget(&self, table: &str) -> Result<()>;

    /// Those of `scripts` that have not succeeded since the last load.
    async fn due_scripts(&self, scripts: &[String]) -> Result<Vec<String>>;

    /// Records a run of a script.
    async fn record_script(&self, name: &str, took: Duration, error: Option<&str>) -> Result<()>;
}

/// What tells one upload of a file from the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileVersion {
    /// When it was last written, to the microsecond at most.
    pub modified_at: DateTime<Utc>,
    /// Its size in bytes.
    pub size: u64,
}

/// Where the rows of a slot came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Load {
    /// The file or archive that was dropped.
    pub file: String,
    /// When that was last written.
    pub modified_at: DateTime<Utc>,
    /// A checksum of the unpacked file. Empty if the slot may since have been replaced, or if
    /// its rows are in doubt.
    pub fingerprint: String,
}
