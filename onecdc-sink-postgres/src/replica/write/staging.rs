//! Buffers changes, and copies them into the session's staging tables as the buffers fill.

use std::collections::HashMap;
use std::iter::once;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use onecdc_core::ledger::Write;
use onecdc_core::{EntryId, Error, Key, Kind, MessageNo, Object, Result, Row};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::binary::{HEADER, Rows, TRAILER};
use crate::Replica;
use crate::connection::sessions::Session;
use crate::failure::Explain;
use crate::replica::tables::{Extent, StagingTable, StoredObject, StoredTable};

/// A buffer this full is worth a `COPY` of its own.
const FULL_BUFFER_BYTES: usize = 256 * 1024;
/// All buffers together, however many tables a packet has. As much again may be on its way.
const MAX_BUFFERED_BYTES: usize = 4 << 20;
/// The driver and the server each hold a message whole, and the server parses none of it till then.
const COPY_MESSAGE_BYTES: usize = 60 * 1024;

/// One row for each change. Only a dead letter has a cause.
pub(super) const CHANGES: &str = "onecdc_staged_changes";
const CREATE_CHANGES: &str = "create temporary table onecdc_staged_changes \
    (position bigint, entry_id uuid, object text, key jsonb, cause text, xml text)";

/// A transaction that has not reached the write lock yet.
pub(crate) struct Staging {
    pub(super) replica: Replica,
    pub(super) no: MessageNo,
    /// `None` when used as a plain sink, with no ledger to write.
    pub(super) write: Option<Write>,
    pub(super) began: Instant,
    pub(super) objects: Vec<StagedObject>,
    /// Those of its changes. They start at random, so that no other write's rows pass for its own.
    pub(super) positions: Range<i64>,
    /// While there is one, some of the objects are only assumed.
    pub(super) preparing: Option<Preparing>,
    places: HashMap<String, usize>,
    /// How many objects another had followed at the last flush.
    followed: usize,
    changes: Buffer,
    buffered: usize,
    copying: Copying,
}

/// Gives objects' tables, each with the object's place. Dropping it rolls back the DDL in hand.
pub(super) type Preparing = AbortOnDropHandle<Result<Vec<(usize, Arc<StoredObject>)>>>;

/// Where the session is, and with it all that has been flushed.
enum Copying {
    /// There is none yet, so that a small packet holds no connection while it arrives.
    NotBegun,
    /// The latest flush has it, and runs while the buffers fill again.
    Begun(AbortOnDropHandle<Result<Session>>),
    /// It failed or was given up, or a wait for it was cancelled. What is left must never be committed.
    Lost,
}

pub(super) struct StagedObject {
    pub(super) stored: Arc<StoredObject>,
    pub(super) has_deletions: bool,
    pub(super) keys: Buffer,
    pub(super) tables: Vec<Buffer>,
}

pub(super) struct Buffer {
    table: StagingTable,
    pub(super) rows: Rows,
    /// Rows written to it, whether or not they have been copied.
    pub(super) count: u64,
    /// The column that has numbered the rows of each entry from 1, if one has.
    pub(super) numbered_by: Option<usize>,
    is_section: bool,
}

impl Buffer {
    fn new(table: &StagingTable) -> Self {
        Self {
            table: table.clone(),
            rows: Rows::default(),
            count: 0,
            numbered_by: None,
            is_section: false,
        }
    }

    /// Most tabular sections get no rows, and a table is costly to make.
    pub(super) fn has_table(&self) -> bool {
        self.count > 0 || !self.is_section
    }

    fn len(&self) -> usize {
        self.rows.0.len()
    }

    fn take(&mut self, at_least: usize) -> Option<(StagingTable, Rows)> {
        let is_due = self.len() >= at_least && self.has_table();
        is_due.then(|| (self.table.clone(), std::mem::take(&mut self.rows)))
    }
}

async fn copy(session: &mut Session, buffers: Vec<(StagingTable, Rows)>) -> sqlx::Result<()> {
    let tables = buffers.iter().map(|(table, rows)| (&*table.name, &*table.create, rows.0.len()));
    session.stage(&Vec::from_iter(tables)).await?;
    for (table, Rows(mut rows)) in buffers {
        if !rows.is_empty() {
            let statement = format!("copy {} from stdin (format binary)", table.name);
            let mut copy = session.connection.copy_in_raw(&statement).await?;
            rows.extend_from_slice(TRAILER);
            for message in once(HEADER).chain(rows.chunks(COPY_MESSAGE_BYTES)) {
                copy.send(message).await?;
            }
            copy.finish().await?;
        }
    }
    Ok(())
}

impl Staging {
    pub(crate) fn new(replica: Replica, no: MessageNo, write: Option<Write>) -> Self {
        let changes = StagingTable { name: CHANGES.to_owned(), create: CREATE_CHANGES.to_owned() };
        let first = (Uuid::new_v4().as_u64_pair().0 >> 3) as i64;
        Self {
            replica,
            no,
            write,
            began: Instant::now(),
            objects: Vec::new(),
            positions: first..first,
            preparing: None,
            places: HashMap::new(),
            followed: 0,
            changes: Buffer::new(&changes),
            buffered: 0,
            copying: Copying::NotBegun,
        }
    }

    /// Stages all of a put or, with no `rows`, a delete. If it fails, it has staged nothing.
    pub(super) async fn stage(
        &mut self,
        object: &Arc<Object>,
        key: &Key,
        rows: Option<&[Vec<Row>]>,
    ) -> Result<()> {
        let place = match self.places.get(&object.name) {
            Some(&place) => place,
            None => self.add_object(self.replica.stored(object, Extent::Whole).await?),
        };
        let staged = &mut self.objects[place];
        if staged.stored.object != *object {
            return Err(Error::new(Kind::Stale, format!("{} changed during a write", object.name)));
        }
        let marks: Vec<_> = staged.buffers().map(|buffer| (buffer.len(), buffer.count)).collect();
        if let Err(error) = staged.encode(self.positions.end, key, rows) {
            for (buffer, (length, count)) in staged.buffers().zip(marks) {
                buffer.rows.0.truncate(length);
                buffer.count = count;
            }
            return Err(error);
        }
        let grown = staged.buffers().zip(marks).map(|(buffer, (before, _))| buffer.len() - before);
        self.buffered += grown.sum::<usize>();
        let has_full_buffer = staged.buffers().any(|buffer| buffer.len() >= FULL_BUFFER_BYTES);
        self.begin_change(key.id(), key).null().null();
        self.flush_if(has_full_buffer).await
    }

    /// Gives its place among the objects.
    pub(super) fn add_object(&mut self, stored: Arc<StoredObject>) -> usize {
        self.places.insert(stored.object.name.clone(), self.objects.len());
        let buffer = |(table, at): (&StoredTable, usize)| Buffer {
            numbered_by: table.line_number(),
            is_section: at > 0,
            ..Buffer::new(&table.staged_rows)
        };
        self.objects.push(StagedObject {
            has_deletions: false,
            keys: Buffer::new(&stored.staged_keys),
            tables: stored.tables.iter().zip(0..).map(buffer).collect(),
            stored,
        });
        self.objects.len() - 1
    }

    /// The caller adds the cause and the XML.
    pub(super) fn begin_change(&mut self, id: EntryId, key: &Key) -> &mut Rows {
        let is_storable = key.parts.iter().all(|part| !part.contains('\0'));
        let parts = serde_json::Value::from(if is_storable { &key.parts[..] } else { &[] });
        let rows = self.changes.rows.begin_row(6).integer(self.positions.end);
        self.positions.end += 1;
        self.changes.count += 1;
        rows.field(id.0.as_bytes())
            .field(without_nul(&key.object).as_bytes())
            .jsonb(&parts.to_string())
    }

    pub(super) async fn flush_if(&mut self, has_full_buffer: bool) -> Result<()> {
        let is_idle = !matches!(&self.copying, Copying::Begun(task) if !task.is_finished());
        if self.buffered + self.changes.len() >= MAX_BUFFERED_BYTES {
            self.flush(1).await
        } else if is_idle && (has_full_buffer || self.changes.len() >= FULL_BUFFER_BYTES) {
            self.flush(FULL_BUFFER_BYTES).await
        } else {
            Ok(())
        }
    }

    /// Starts to copy the buffers of at least this size. Entries come grouped by their object, so
    /// it also copies what is left of each object that another has followed, which the commit
    /// would wait for.
    pub(super) async fn flush(&mut self, at_least: usize) -> Result<()> {
        let mut session = self.session().await?;
        let followed = self.followed..self.objects.len().saturating_sub(1);
        let mut full = Vec::new();
        for (place, object) in self.objects.iter_mut().enumerate() {
            let at_least = if followed.contains(&place) { 0 } else { at_least };
            full.extend(object.buffers().filter_map(|buffer| buffer.take(at_least)));
        }
        full.extend(self.changes.take(at_least));
        self.followed = followed.end;
        self.buffered =
            self.objects.iter_mut().flat_map(StagedObject::buffers).map(|left| left.len()).sum();
        let task = tokio::spawn(async move {
            // No one entry can be blamed for a `COPY` that fails.
            let blameless = |error: Error| match error.kind() {
                Kind::BadEntry => Error::new(Kind::Rejected, error.message()),
                _ => error,
            };
            copy(&mut session, full).await.explain().map_err(blameless).map(|()| session)
        });
        self.copying = Copying::Begun(AbortOnDropHandle::new(task));
        Ok(())
    }

    /// Each staging table, and how many rows this write has put there.
    pub(super) fn staged_counts(&self) -> impl Iterator<Item = (&str, u64)> {
        let buffers =
            self.objects.iter().flat_map(|staged| staged.tables.iter().chain([&staged.keys]));
        let buffers = buffers.chain([&self.changes]).filter(|buffer| buffer.has_table());
        buffers.map(|buffer| (buffer.table.name.as_str(), buffer.count))
    }

    /// The session, once all that was flushed is copied.
    pub(super) async fn session(&mut self) -> Result<Session> {
        let lost = || Error::new(Kind::Unavailable, "a part of this transaction was not staged");
        match std::mem::replace(&mut self.copying, Copying::Lost) {
            Copying::NotBegun => self.replica.database.0.sessions.take().await,
            Copying::Begun(task) => task.await.map_err(|_| lost())?,
            Copying::Lost => Err(lost()),
        }
    }

    pub(super) fn has_session(&self) -> bool {
        matches!(self.copying, Copying::Begun(_))
    }

    pub(super) fn give_up(&mut self) {
        self.copying = Copying::Lost;
    }
}

impl StagedObject {
    fn buffers(&mut self) -> impl Iterator<Item = &mut Buffer> + Send {
        self.tables.iter_mut().chain([&mut self.keys])
    }
}

pub(super) fn without_nul(text: &str) -> String {
    text.replace('\0', "&#0;")
}
