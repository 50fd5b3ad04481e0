//! A reply on disk, readable from its start while the rest still arrives.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use onecdc_core::{Error, Kind, Result};
use parking_lot::{Condvar, Mutex};
use tempfile::SpooledTempFile;

/// A smaller reply, such as the empty packet of a quiet base, never touches the disk.
pub(crate) const IN_MEMORY_BYTES: usize = 64 * 1024;

/// The file has no name, so the system frees it even if the process is killed.
pub(crate) struct Spool {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    file: SpooledTempFile,
    size: u64,
    end: Option<Result<()>>,
}

/// Blocks where it catches up with the writer. Its errors wrap an [`Error`].
pub(crate) struct SpoolReader {
    spool: Arc<Spool>,
    offset: u64,
}

impl Spool {
    pub(crate) fn new(folder: &Path) -> Arc<Self> {
        let file = tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, folder);
        let state = Mutex::new(State { file, size: 0, end: None });
        Arc::new(Self { state, changed: Condvar::new() })
    }

    pub(crate) fn append(&self, bytes: &[u8]) -> Result<()> {
        let mut state = self.state.lock();
        let written = state.file.seek(SeekFrom::End(0)).and_then(|_| state.file.write_all(bytes));
        written.map_err(cannot_spool)?;
        state.size += bytes.len() as u64;
        self.changed.notify_all();
        Ok(())
    }

    /// Says that nothing more comes, and why. Only the first call counts.
    pub(crate) fn close(&self, end: Result<()>) {
        self.state.lock().end.get_or_insert(end);
        self.changed.notify_all();
    }

    pub(crate) fn reader(self: &Arc<Self>) -> SpoolReader {
        SpoolReader { spool: self.clone(), offset: 0 }
    }
}

pub(crate) fn cannot_spool(error: io::Error) -> Error {
    Error::new(Kind::Unavailable, format!("cannot spool the reply to disk: {error}"))
        .with_remedy("Free some space, or name another folder in `spool_dir`")
}

impl Read for SpoolReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_ahead = |state: &mut State| state.end.is_none() && state.size <= self.offset;
        let mut state = self.spool.state.lock();
        self.spool.changed.wait_while(&mut state, is_ahead);
        if let Some(Err(error)) = &state.end {
            return Err(io::Error::other(error.clone()));
        }
        state.file.seek(SeekFrom::Start(self.offset))?;
        let count = state.file.read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}
